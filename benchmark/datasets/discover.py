"""From a `--data` argument to a dataset."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.layouts import own, published, stereo, zoom_series
from benchmark.datasets.layouts.matching import SPLIT_FOLDERS, LayoutMatch, by_name, child, scene_name
from benchmark.datasets.photos import photos
from benchmark.datasets.simulated import Simulation, simulated_dataset
from benchmark.datasets.splits import assign_splits
from zoomkit.errors import UserError
from zoomkit.imaging.files import is_packed, is_raw, pictures_in, stem, visible

BUILT_IN = "photos"
_WRAPPERS = 4  # archives often unpack into a folder of their own
# The first to recognise a folder has it.
LAYOUTS: dict[str, Callable[[Path], LayoutMatch | None]] = {
    "wide-tele": own.wide_and_tele,
    "camerafusion": own.camera_fusion,
    "zedusr": stereo.zedusr,
    "realmcvsr": stereo.real_mcvsr,
    "middlebury": stereo.middlebury,
    "hci": stereo.hci,
    "lr-hr": own.low_and_high,
    "realsr-crop128": published.realsr_crops,
    "classic": published.classic,
    "realsr": published.realsr,
    "drealsr": published.drealsr,
    "city100": published.city100,
    "sr-raw": zoom_series.sr_raw,
    "realsr-raw": zoom_series.realsr_raw,
}


def find_dataset(
    data: str | Path,
    simulation: Simulation,
    scales: Sequence[int],
    split_file: Path | None = None,
    photo_scenes: int | None = None,
) -> Dataset:
    if data == BUILT_IN:
        if split_file:
            raise UserError("the built-in photographs have a fixed split: leave out split_file.")
        return photos(simulation, scales, photo_scenes)
    given = Path(data)
    if not given.is_dir():
        raise UserError(f"{given} is not a folder: give the folder of a dataset, or of RAW files or photographs.")
    name, root = given.resolve().name, given
    for _ in range(_WRAPPERS):
        if found := next(filter(None, (recognise(root) for recognise in LAYOUTS.values())), None):
            _refuse_collection(root, found)
            return _paired(name, found, scales, split_file)
        inner = [path for path in visible(root) if path.is_dir()]
        if pictures_in(root) or len(inner) != 1 or inner[0].name.lower() in SPLIT_FOLDERS:
            break
        root = inner[0]
    return _single(name, given, child(root, "train_raws") or root, simulation, scales, split_file)


def _refuse_collection(root: Path, found: LayoutMatch) -> None:
    """A folder of several datasets must not pass for the one that was recognised first."""
    used = {file.relative_to(root).parts[0] for candidate in found.candidates for file in candidate.files}
    if len(used) == 1 and (folder := root / used.pop()).is_dir():
        for other in (path for path in visible(root) if path.is_dir() and path != folder):
            if any((layout := recognise(other)) and layout.layout != found.layout for recognise in LAYOUTS.values()):
                raise UserError(
                    f"{root} holds several datasets, such as {folder.name} and {other.name}: give each its own --data."
                )


def _paired(name: str, found: LayoutMatch, scales: Sequence[int], split_file: Path | None) -> Dataset:
    candidates, problems = found.candidates, dict(found.problems)
    if not candidates:
        first, reason = next(iter(problems.items()))
        raise UserError(f"{name} looks like {found.layout} but gives no pair ({first} {reason}): correct the files.")
    raw = 2 * sum(is_raw(candidate.files[0]) for candidate in candidates) >= len(candidates)
    for candidate in candidates:
        if is_raw(candidate.files[0]) != raw:
            problems[candidate.name] = f"is not {'RAW' if raw else 'RGB'}, as the other pairs are"
    candidates = [candidate for candidate in candidates if is_raw(candidate.files[0]) == raw]
    splits, origin = assign_splits({c.scene: c.split for c in candidates}, found.split_origin, split_file)
    sources = [
        Source(c.name, c.scene, c.sensor, splits[c.scene], scale, c.files, c.builder)
        for scale in scales
        for c in candidates
        if c.scale in (None, scale) and c.scene in splits
    ]
    names = [(source.name, source.scale) for source in sources]
    if len(set(names)) < len(names):
        raise UserError(f"{name} holds more than one copy or edition of {found.layout}: give the folder of one.")
    return Dataset(
        name=name,
        layout=found.layout,
        domain="raw" if raw else "rgb",
        simulated=found.simulated,
        split_origin=origin,
        sources=sources,
        notes=found.notes,
        problems=problems,
        scales=tuple(sorted({c.scale for c in candidates if c.scale})),
        renderable=not any(is_packed(candidate.files[0]) for candidate in candidates),
    )


def _single(
    name: str, given: Path, folder: Path, simulation: Simulation, scales: Sequence[int], split_file: Path | None
) -> Dataset:
    clashes = LayoutMatch("")
    named = [path for path in visible(folder) if path.name.lower() in SPLIT_FOLDERS and path.is_dir()]
    places = {folder: None} if pictures_in(folder) else {path: SPLIT_FOLDERS[path.name.lower()] for path in named}
    listed = [(path, split) for place, split in places.items() for path in by_name(place, clashes).values()]
    files = {scene_name(stem(path), split): path for path, split in listed}
    if not files:
        raise UserError(
            f"{given} holds no RAW files or photographs, and is no dataset that `list datasets` shows: "
            "give the folder that does."
        )
    splits, origin = assign_splits(
        {scene_name(stem(path), split): split for path, split in listed}, "user's", split_file
    )
    dataset = simulated_dataset(name, files, splits, origin, simulation, scales)
    packed = any(map(is_packed, files.values()))
    layout = "NTIRE RAW" if packed else dataset.layout
    return replace(dataset, layout=layout, renderable=not packed, problems=clashes.problems)
