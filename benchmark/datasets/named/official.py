"""Whether a user's folder holds a published test set. Its name and layout prove nothing, so the files are compared."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from benchmark.datasets.dataset import Candidate
from benchmark.datasets.layouts.matching import LayoutMatch
from benchmark.datasets.listing import FileIndex
from benchmark.datasets.named.entries import named_datasets
from benchmark.datasets.splits import GIVEN, OFFICIAL
from benchmark.store.downloads import RemoteFile


@dataclass(frozen=True)
class _TestSet:
    name: str
    files: list[RemoteFile]
    has_inputs: bool

    def count_in(self, pairs: list[Candidate], index: FileIndex) -> tuple[int, int]:
        """Returns how many of its files these pairs have, and how many others. Only files of its sizes are read."""
        paths = [path for pair in pairs for path in (pair.capture.files if self.has_inputs else [pair.capture.target])]
        by_size = defaultdict(list)
        for file in self.files:
            by_size[file.size].append(file)
        own = {
            file.url
            for path in paths
            for file in (*by_size[path.stat().st_size], *by_size[None])
            if file.has_digest(index.digest(path))
        }
        return len(own), len(paths) - len(own)


def compare_with_catalogue(name: str, found: LayoutMatch, index: FileIndex) -> None:
    """Calls a given split official if at each scale its test pictures are all those of one published set."""
    by_scale = defaultdict(list)
    for pair in found.candidates:
        if pair.split == "test":
            by_scale[pair.scale].append(pair)
    if found.split_origin != GIVEN or not by_scale:
        return
    test_sets, whole, partly = list(_test_sets()), Counter[str](), []
    for pairs in by_scale.values():
        counts = [(test_set, *test_set.count_in(pairs, index)) for test_set in test_sets]
        test_set, own, others = max(counts, key=lambda count: (count[1], -len(count[0].files)))
        if own == len(test_set.files) and not others:
            whole[test_set.name] += 1
        elif own:
            besides = f", and {others} others" if others else ""
            partly.append(f"{own} of {test_set.name}'s {len(test_set.files)} files{besides}")
    found.notes += dict.fromkeys(partly)
    if len(by_scale) in whole.values():
        found.split_origin = OFFICIAL
    elif not partly and (namesake := next((own.name for own in test_sets if own.name.lower() == name.lower()), "")):
        found.advice = (
            f"its files are not those that the name {namesake} downloads, so its split is not called official."
        )


def _test_sets() -> Iterator[_TestSet]:
    """The catalogue has no digests of the files in an archive."""
    for dataset in named_datasets():
        if any(file.unpack for file in dataset.files):
            continue
        if not dataset.subsets:
            yield _TestSet(dataset.name, list(dataset.files), has_inputs=True)
        for subset in dataset.subsets:
            if subset.split == "test":
                yield _TestSet(dataset.name, dataset.files_of(subset), bool(subset.inputs))
