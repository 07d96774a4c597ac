"""Aligned inputs and targets wherever they lie, and targets whose inputs are made by bicubic."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmark.datasets.captures import AlignedPair, LoneTarget
from benchmark.datasets.dataset import Candidate, Split
from benchmark.datasets.layouts.hints import is_training_set, says_bicubic, test_sets_in
from benchmark.datasets.layouts.matching import (
    BICUBIC,
    ENLARGED,
    LayoutMatch,
    is_only_a_split,
    scene_name,
    split_folders,
    split_in,
)
from benchmark.datasets.layouts.selfexsr import use_full_size_targets
from benchmark.datasets.layouts.series import (
    SAY_IT,
    FileSeries,
    Link,
    links_among,
    look_alike,
    ratio_of,
    series_among,
    whole_folder,
)
from benchmark.datasets.listing import FileIndex, Folder
from benchmark.datasets.splits import GIVEN
from zoomkit.errors import UserError
from zoomkit.imaging.files import is_raw, stem
from zoomkit.imaging.roles import plain_role_in, scale_in, without_target_ending

ALIGNED, CLASSIC, REDUCED = "aligned LR and HR", "classic test set", "targets reduced by bicubic"


def inputs_and_targets(root: Folder) -> LayoutMatch | None:
    """Names that differ by a folder or an ending, in sizes of a whole ratio: DIV2K, Set5, `lq/` with `gt/`."""
    found = LayoutMatch(ALIGNED, split_origin="user's")
    every = series_among([whole_folder(folder, found) for folder in root.walk()])
    if not pair_series(root, every, found):
        return _near_miss(root, every, found)
    use_full_size_targets(root, found)
    return found


def pair_series(root: Folder, every: list[FileSeries], found: LayoutMatch) -> LayoutMatch | None:
    if not (links := _choose(root, links_among(every, root.index))):
        return None
    sets = {name for link in links for name in test_sets_in(str(link.targets))}
    if sets and not any(split_in(link.targets.folder.parts) for link in links):
        sets |= {str(link.targets) for link in links if not test_sets_in(str(link.targets))}
    if len(sets) > 1:
        raise UserError(f"{root.path} holds several datasets ({', '.join(sorted(sets))}): give each its own --data.")
    whole_name = " ".join((root.path.resolve().name, *(f"{link.inputs} {link.targets}" for link in links[:50])))
    found.simulated = all(says_bicubic(" ".join((root.name, *link.inputs.place))) for link in links)
    found.notes += [BICUBIC] if found.simulated else []
    is_test_only = _is_test_only(root, links, whole_name)
    if is_test_only:
        found.layout, found.is_test_set = CLASSIC, True
    if is_training_set(whole_name) or (is_test_only and (test_sets_in(whole_name) or "srf_" in whole_name.lower())):
        found.split_origin = GIVEN
    shared = set.intersection(*(set(_scene_folders(link)) for link in links))
    for link in links:
        split = split_in(link.targets.folder.parts) or split_in(link.inputs.folder.parts)
        folders = [name for name in _scene_folders(link) if name not in shared or "" in link.names]
        _add_pairs(found, link, folders, "test" if is_test_only else split, root.index)
    linked = {series for link in links for series in (link.inputs, link.targets)}
    used = {file for candidate in found.candidates for file in candidate.capture.files}
    for series in every:
        if series in linked or series.role:
            lacking = "has no target" if series.role == "input" else "has no partner"
            found.problems |= {f: lacking for f in series.files.values() if f not in used and f not in found.problems}
    return found


def _is_test_only(root: Folder, links: list[Link], whole_name: str) -> bool:
    """The classic benchmarks have no splits, and keep their inputs by scale."""
    splits = {split_in((root.name, *link.targets.folder.parts)) for link in links}
    if is_training_set(whole_name):
        return splits == {"validation"}
    if any(split_in(link.targets.folder.parts) for link in links):
        return False
    places = (" ".join((*link.inputs.folder.parts, str(link.inputs.pattern))) for link in links)
    return bool(test_sets_in(whole_name)) or "srf_" in root.name.lower() or all(map(scale_in, places))


def _scene_folders(link: Link) -> list[str]:
    """The folders on both paths that say nothing of role, scale or split, as `day2` in `LR/day2` and `HR/day2`."""
    theirs = {name.lower() for name in link.inputs.folder.parts}
    splits = split_folders(link.targets.folder.parts)
    return [
        name
        for name in link.targets.folder.parts
        if name.lower() in theirs and not (plain_role_in([name]) or scale_in(name) or name in splits)
    ]


def _add_pairs(found: LayoutMatch, link: Link, folders: list[str], split: Split | None, index: FileIndex) -> None:
    for low_name, high_name in sorted(link.names.items()):
        low, high = link.inputs.files[low_name], link.targets.files[high_name]
        if scale := measured_scale(low, high, index, found):
            own = _own_name(stem(high), link.targets, is_shared=low_name == high_name)
            scene = scene_name("/".join(filter(None, (*folders, own))) or link.targets.folder.name, split)
            sensor = "bicubic" if found.simulated else index.header(low).camera
            found.candidates.append(
                Candidate(scene, scene, sensor, AlignedPair(high, input=low), scale if scale > 1 else None, split)
            )


def _own_name(name: str, series: FileSeries, is_shared: bool) -> str:
    """Less what marks it as a target, so that a scene has one name at every scale."""
    if series.pattern.beginning or series.pattern.ending:
        name, is_shared = name[len(series.pattern.beginning) : len(name) - len(series.pattern.ending)], False
    return name if is_shared else without_target_ending(name)


def measured_scale(low: Path, high: Path, index: FileIndex, found: LayoutMatch) -> int:
    """1 for an input that is stored at its target's size. 0 for files that are no pair, which become problems."""
    small, large = index.header(low), index.header(high)
    if scale := ratio_of(small, large):
        if scale == 1 and ENLARGED not in found.notes:
            found.notes.append(ENLARGED)
        return scale
    sizes = "is {}x{}, of which its target's {}x{} is no whole multiple".format(*small[:2], *large[:2])
    found.problems[low] = small.problem or ("has a target that cannot be read" if large.problem else sizes)
    found.problems |= {high: large.problem} if large.problem else {}
    return 0


def _choose(root: Folder, links: list[Link]) -> list[Link]:
    """For each series of inputs, its targets. What names and sizes leave open is asked."""
    if swapped := [link for link in links if (link.inputs.role, link.targets.role) == ("target", "input")]:
        raise UserError(f"{root.path}: {swapped[0].inputs} is smaller than {swapped[0].targets}: swap their names.")
    named = [link for link in links if (link.inputs.role, link.targets.role) == ("input", "target")]
    sized = [link for link in links if link.ratio > 1 and link.targets.role != "input"]
    smaller = {link.inputs for link in sized}
    sized = [link for link in sized if link.targets not in smaller and link.inputs.role != "target"]
    taken = {link.inputs for link in named}
    sized = [link for link in sized if link.inputs not in taken and (link.inputs.role or look_alike(link))]
    rivals: dict[FileSeries, list[Link]] = defaultdict(list)
    for link in named + sized:
        rivals[link.inputs].append(link)
    chosen = [link for own in rivals.values() for link in _best(root, own)]
    if not chosen:
        _ask_about_look_alikes(root, links)
    _refuse_two_kinds_of_input(root, chosen)
    return chosen


def _best(root: Folder, rivals: list[Link]) -> Iterator[Link]:
    """The targets whose folders differ least from the inputs'. Several are kept if they are for different inputs."""

    def nearness(link: Link) -> tuple[bool, bool, int]:
        ours, theirs = ({name.lower() for name in series.folder.parts} for series in (link.inputs, link.targets))
        return link.ratio > 0, link.targets.role == "target", -len(ours ^ theirs)

    kept: list[Link] = []
    for link in sorted(rivals, key=nearness, reverse=True) if len(rivals) > 1 else rivals:
        if not (earlier := next((other for other in kept if other.names.keys() & link.names.keys()), None)):
            kept.append(link)
            yield link
        elif nearness(earlier) == nearness(link):
            raise UserError(
                f"{root.path}: are the targets of {link.inputs} {earlier.targets} or {link.targets}? {SAY_IT}"
            )


def _refuse_two_kinds_of_input(root: Folder, links: list[Link]) -> None:
    """DIV2K has bicubic and unknown inputs for the same targets, and one mean over both would be of neither."""
    seen: dict[tuple[FileSeries, int], list[Link]] = defaultdict(list)
    for link in links:
        for other in seen[link.targets, link.ratio]:
            if set(other.names.values()) & set(link.names.values()):
                raise UserError(
                    f"{root.path} has two sets of inputs for {link.targets}: {other.inputs} and {link.inputs}. "
                    f"Which are meant? {SAY_IT}"
                )
        seen[link.targets, link.ratio].append(link)


def _ask_about_look_alikes(root: Folder, links: list[Link]) -> None:
    for link in links[:20]:
        splits = {split_in(series.folder.parts) for series in (link.inputs, link.targets)}
        is_telling = len(link.names) > 1 or link.inputs.role or link.targets.role
        if len(splits) == 1 and is_telling and link.targets.role != "input" and look_alike(link):
            sizes = "are of one size" if link.ratio else "are in no whole ratio of size"
            raise UserError(
                f"{root.path}: {link.inputs} and {link.targets} show the same things, but {sizes}. "
                f"Are they pairs, and which are the inputs? {SAY_IT}"
            )


def _near_miss(root: Folder, every: list[FileSeries], found: LayoutMatch) -> LayoutMatch | None:
    """A folder with inputs or targets that gave no pair must not pass for loose photographs."""
    inputs, targets = ([series for series in every if series.role == role] for role in ("input", "target"))
    if inputs and targets:
        first, second = (next(iter(series.files.values())).name for series in (inputs[0], targets[0]))
        raise UserError(
            f"{root.path} looks like inputs and targets, but no names correspond in {inputs[0]} and {targets[0]} "
            f"(such as {first} and {second}): rename them, or list the pairs in a CSV file."
        )
    if inputs and any(_is_named(series, r"lr.*|lq|inputs?") for series in inputs):
        raise UserError(
            f"{root.path} looks like inputs and targets, but has no targets for {inputs[0]}: add HR/. "
            f"If there are none, give --data a YAML file that says {{root: {root.path}, inputs: .}}."
        )
    high = root.child("hr", "gtmod12", "gt")
    if not high or not targets or any(is_raw(file) for series in targets for file in series.files.values()):
        return None
    below = set(high.walk())
    others = [series for series in every if series.folder is not root and series.folder not in below]
    if others and {s.folder.name.lower() for s in others} != {"original"}:
        raise UserError(
            f"{root.path} has {high.name}/ beside {others[0].folder.name}/, whose pictures are not its inputs. {SAY_IT}"
        )
    targets = [series for series in targets if series.folder in below]
    if any(split_in(filter(is_only_a_split, series.folder.parts[len(high.parts) :])) for series in targets):
        found.layout = REDUCED
        return reduced_targets(high, targets, found, None)
    found.layout, found.split_origin, found.is_test_set = CLASSIC, GIVEN, True
    return reduced_targets(high, targets, found, "test")


def _is_named(series: FileSeries, pattern: str) -> bool:
    return any(re.fullmatch(pattern, name.lower()) for name in series.folder.parts)


def reduced_targets(top: Folder, targets: Iterable[FileSeries], found: LayoutMatch, split: Split | None) -> LayoutMatch:
    """Each target gets an input by bicubic. Without a `split`, the folders below `top` give it."""
    found.simulated = True
    found.notes.append(BICUBIC)
    for series in targets:
        below = series.folder.parts[len(top.parts) :]
        own = split or split_in(below)
        folders = [name for name in below if not (plain_role_in([name]) or name in split_folders(below))]
        for path in series.files.values():
            scene = scene_name("/".join((*folders, stem(path))), own)
            found.candidates.append(Candidate(scene, scene, "bicubic", LoneTarget(path), None, own))
    return found
