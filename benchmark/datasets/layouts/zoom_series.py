"""RAW datasets in which each scene was shot at several focal lengths."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

from benchmark.datasets.captures import UnalignedPair
from benchmark.datasets.dataset import Candidate, Split
from benchmark.datasets.layouts.matching import LayoutMatch, scene_name, split_of
from benchmark.datasets.listing import FileIndex, Folder
from zoomkit.imaging.files import is_packed, is_raw, stem

_LEAST_ZOOM, _NEAR, _MOST_ZOOM = 0.85, 0.93, 1.35  # as shares of the scale
_SR_RAW_TEST_INPUT = 35  # In mm.


@dataclass(frozen=True)
class Shot:
    path: Path
    camera: str
    focal_length: float
    taken: str


def sr_raw(root: Folder) -> LayoutMatch | None:
    """`{train,test}/00134/0000K.ARW`, with the camera's JPEG beside each."""
    found = LayoutMatch("SR-RAW")
    for folder in root.walk(3):
        files = [path for path in folder.pictures if is_raw(path) and path.stem.isdigit()]
        if not folder.name.isdigit() or len(files) < 2:
            continue
        split = split_of(folder.path.absolute().parent, 1)
        scene = scene_name(folder.name, split)
        shots = inputs = _read_shots(files, folder.pictures, found, root.index)
        if split == "test":
            inputs = [shot for shot in shots if abs(shot.focal_length / _SR_RAW_TEST_INPUT - 1) < 0.1]
        pairs = [pair for scale in (2, 4, 8) for pair in _pairs(scene, split, shots, inputs, scale)]
        if split == "test":  # Two targets can be within reach of the one input, and the authors have one.
            pairs = _nearest_at_each_scale(pairs, shots)
        found.candidates += pairs
        if shots and not pairs:
            lacking = "no two focal lengths in the ratio of a scale" if inputs else "no 35 mm shot to test on"
            found.problems[shots[0].path] = f"is in a scene with {lacking}"
    return found if found.candidates or found.problems else None


def _nearest_at_each_scale(pairs: list[Candidate], shots: list[Shot]) -> list[Candidate]:
    lengths = {shot.path: shot.focal_length for shot in shots}

    def distance(pair: Candidate) -> tuple[bool, float]:
        wide, close = pair.capture.files
        share = lengths[close] / lengths[wide] / (pair.scale or 1)
        return share < _NEAR, abs(share - 1)

    return [min(own, key=distance) for _, own in groupby(pairs, lambda pair: pair.scale)]


def realsr_raw(root: Folder) -> LayoutMatch | None:
    """One flat folder of camera files, each scene at 105, 50, 35 and 28 mm in turn."""
    found = LayoutMatch("RealSR RAW originals")
    files = [path for path in root.pictures if is_raw(path) and not is_packed(path)]
    shots = _read_shots(files, [], found, root.index)
    shots.sort(key=lambda shot: (shot.camera, shot.taken, shot.path.name))
    series = [run for _, own in groupby(shots, lambda shot: shot.camera) for run in _runs(list(own))]
    # Otherwise this is somebody's own pictures, taken with a zoom lens.
    if not shots or sum(len(run) for run in series if _is_complete(run) and len(run) > 2) < 0.6 * len(shots):
        return None
    for run in series:
        scene = stem(run[0].path)
        if _is_complete(run):
            found.candidates += [pair for scale in (2, 3, 4) for pair in _pairs(scene, None, run[:1], run, scale)]
        else:
            found.problems |= {shot.path: "belongs to no series that has a 105 mm shot" for shot in run}
    return found


def _is_complete(run: list[Shot]) -> bool:
    return 95 <= run[0].focal_length <= 115 and len(run) > 1


def _read_shots(files: Iterable[Path], pictures: Sequence[Path], found: LayoutMatch, index: FileIndex) -> list[Shot]:
    shots = []
    for path in files:
        header = index.header(path)
        beside = (
            index.header(other).focal_length for other in pictures if other.stem == path.stem and not is_raw(other)
        )
        if not header.problem and (focal_length := header.focal_length or next(beside, 0)):
            shots.append(Shot(path, header.camera, focal_length, header.taken))
        else:
            found.problems[path] = header.problem or "has no focal length in its EXIF"
    return shots


def _runs(shots: list[Shot]) -> list[list[Shot]]:
    """Runs in which the lens zooms one way, each with its longest shot first."""
    steps = [after.focal_length / before.focal_length for before, after in pairwise(shots)]
    outward = sum(step < 1 for step in steps) >= sum(step > 1 for step in steps)
    runs = [shots[:1]]
    for step, shot in zip(steps, shots[1:], strict=True):
        if step < 0.95 if outward else step > 1.05:
            runs[-1].append(shot)
        else:
            runs.append([shot])
    return [run if outward else run[::-1] for run in runs]


def _pairs(scene: str, split: Split | None, targets: list[Shot], inputs: list[Shot], scale: int) -> list[Candidate]:
    """Pairs each target with the wider shot that just reaches the scale, or failing that is just short of it."""
    pairs = []
    for target in targets:
        shares = {wide: target.focal_length / wide.focal_length / scale for wide in inputs}
        enough = [wide for wide, share in shares.items() if _NEAR <= share <= _MOST_ZOOM]
        nearly = [wide for wide, share in shares.items() if _LEAST_ZOOM <= share < _NEAR]
        if enough or nearly:
            wide = min(enough or nearly, key=lambda wide: abs(shares[wide] - 1))
            name = f"{scene}/{stem(wide.path)}-{stem(target.path)}"
            pairs.append(Candidate(name, scene, wide.camera, UnalignedPair(target.path, input=wide.path), scale, split))
    return pairs


LAYOUTS = {"sr-raw": sr_raw, "realsr-raw": realsr_raw}
