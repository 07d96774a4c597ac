"""The pairs of a dataset that is given by name, from its files in the cache."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmark.datasets.captures import AlignedPair, Capture, LoneTarget
from benchmark.datasets.dataset import Candidate
from benchmark.datasets.layouts.aligned import ALIGNED, CLASSIC, REDUCED
from benchmark.datasets.layouts.lone_inputs import WITHOUT_TARGETS, lone_inputs
from benchmark.datasets.layouts.matching import BICUBIC, LayoutMatch, by_name, scene_name
from benchmark.datasets.layouts.photographs import photographs
from benchmark.datasets.layouts.recognising import recognise
from benchmark.datasets.listing import FileIndex, Folder, list_folder
from benchmark.datasets.named.entries import NamedDataset, Needed, Subset
from benchmark.datasets.splits import OFFICIAL
from benchmark.store.downloads import RemoteFile, cache_folder, contents, fetch
from zoomkit.errors import UserError
from zoomkit.imaging.files import HIDDEN, PICTURE_SUFFIXES, stem
from zoomkit.imaging.names import Ambiguous, match_names
from zoomkit.imaging.roles import without_target_ending


def read_named(dataset: NamedDataset, needed: Needed, index: FileIndex) -> tuple[Folder, LayoutMatch]:
    """Downloads what the cache lacks. Returns a folder that holds only the dataset's files, and the pairs in it."""
    fetch(bundle := dataset.bundle(needed))
    if not dataset.subsets:
        root = _as_folder([path for file in bundle.files for path in contents(file)], index)
        found = recognise(root) or photographs(root)
    else:
        found = _from_subsets(dataset, needed, index)
        root = Folder(cache_folder(), (), index, _pictures(list(bundle.files)))
    found.split_origin = OFFICIAL
    return root, found


def _as_folder(files: list[Path], index: FileIndex) -> Folder:
    """Whatever else lies among them in the cache is no part of the dataset."""
    root, own = list_folder(Path(os.path.commonpath([file.parent for file in files])), index), set(files)
    for folder in root.walk():
        folder.pictures = [path for path in folder.pictures if path in own]
        folder.others = [path for path in folder.others if path in own]
    return root


def _pictures(files: list[RemoteFile]) -> list[Path]:
    return [
        path
        for file in files
        for path in contents(file)
        if path.suffix.lower() in PICTURE_SUFFIXES
        and not any(name.startswith(HIDDEN) for name in path.relative_to(file.path.parent).parts)
    ]


def _from_subsets(dataset: NamedDataset, needed: Needed, index: FileIndex) -> LayoutMatch:
    if not any(subset.targets for subset in dataset.subsets):
        found = LayoutMatch(WITHOUT_TARGETS)
        files = [file for subset in dataset.subsets_for(needed) for file in dataset.files_of(subset)]
        return lone_inputs(_pictures(list(dict.fromkeys(files))), index, found)
    has_inputs = any(subset.inputs for subset in dataset.subsets)
    is_test_set = all(subset.split == "test" for subset in dataset.subsets)
    found = LayoutMatch(ALIGNED if has_inputs else REDUCED, is_test_set=is_test_set)
    if dataset.bicubic or not has_inputs:
        found.simulated, found.notes = True, [BICUBIC]
        found.layout = CLASSIC if is_test_set else found.layout
    subsets = dataset.subsets_for(needed)
    found.is_for_training = all(subset.split != "test" for subset in subsets)
    for subset in subsets:
        scales = [scale for scale in subset.scales if scale in needed.scales]
        for capture in _captures(dataset, subset, found):
            scene = scene_name(without_target_ending(stem(capture.target)), subset.split)
            sensor = "bicubic" if found.simulated else index.header(capture.first).camera
            pair = Candidate(scene, scene, sensor, capture, split=subset.split)
            found.candidates += [replace(pair, scale=scale) for scale in scales]
    return found


def _captures(dataset: NamedDataset, subset: Subset, found: LayoutMatch) -> Iterator[Capture]:
    inputs, targets = (by_name(_pictures(dataset.matching(role)), found) for role in (subset.inputs, subset.targets))
    if not subset.inputs:
        yield from map(LoneTarget, targets.values())
        return
    try:
        partners = match_names(inputs, targets)
    except Ambiguous as rivals:
        raise UserError(f"{dataset.name} can be paired in two ways, by {rivals}: narrow its subsets.") from None
    yield from (AlignedPair(targets[high], input=inputs[low]) for low, high in sorted(partners.items()))
    found.problems |= {inputs[name]: "has no target" for name in inputs.keys() - partners.keys()}
    found.problems |= {targets[name]: "has no partner" for name in targets.keys() - set(partners.values())}
