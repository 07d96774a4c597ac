"""From a `--data` argument to a dataset, with every picture in it accounted for."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmark.datasets import photos
from benchmark.datasets.captures import Photograph
from benchmark.datasets.dataset import Candidate, Collection, Dataset, FileCount, Split
from benchmark.datasets.layouts import aligned, described, published, two_views, zoom_series
from benchmark.datasets.layouts.matching import SPLIT_FOLDERS, LayoutMatch, by_name, scene_name, split_in
from benchmark.datasets.layouts.roles import is_training_set, may_be_sub_image, role_in, whole_pictures
from benchmark.datasets.listing import FileIndex, Folder, list_folder
from benchmark.datasets.simulated import Simulation
from benchmark.datasets.single_lens import SingleLens
from benchmark.datasets.splits import assign_splits
from zoomkit.errors import UserError
from zoomkit.imaging.files import UNREAD_SUFFIXES, composed, is_packed, is_raw, stem, unread_format

BUILT_IN = photos.NAME
_WRAPPERS = 4  # archives often unpack into a folder of their own
Recogniser = Callable[[Folder], LayoutMatch | None]
# The first to recognise a folder has it.
PUBLISHED: dict[str, Recogniser] = {
    **two_views.PUBLISHED,
    **published.LAYOUTS,
    **zoom_series.LAYOUTS,
    **two_views.USERS_OWN,
}
LAYOUTS = PUBLISHED | {"lr-hr": aligned.inputs_and_targets}


def dataset_name(data: str | Path) -> str:
    """A folder's name, or a list's. A file with a common name, such as pairs.csv, takes its folder's."""
    path = Path(data).resolve()
    if not path.is_file():
        return path.name
    return path.parent.name if path.name.lower() in described.OWN_FILES else path.stem


def find_dataset(
    data: str | Path, simulation: Simulation, scales: Sequence[int], index: FileIndex | None = None
) -> Dataset:
    """Returns the dataset that the single-lens track makes of it, for commands that have no experiment."""
    return SingleLens(simulation).datasets(discover(data, index=index), scales)[0]


def discover(
    data: str | Path,
    split_file: Path | None = None,
    photo_scenes: int | None = None,
    index: FileIndex | None = None,
    is_for_training: bool = False,
) -> Collection:
    if data == BUILT_IN:
        if split_file:
            raise UserError("the built-in photographs have a fixed split: leave out split_file.")
        return photos.photos(photo_scenes)
    given, index, name = Path(data), index or FileIndex(), dataset_name(data)
    if not given.exists():
        raise UserError(f"{given} is not a folder or a list of pairs: correct the path.")
    listed = list_folder(given, index) if given.is_dir() else None
    if file := described.own_file(listed) if listed else given:
        description = described.read_description(file)
        if not Path(description.root).is_dir():
            raise UserError(f"{file}: {description.root} is not a folder. Correct `root`.")
        root = (
            listed if listed and listed.path == Path(description.root) else list_folder(Path(description.root), index)
        )
        found, name = described.described_layout(description, file, root, _recognise), description.name or name
        if not found and (description.split or description.sensor or description.bits):
            raise UserError(f"{file}: {root.path} holds no pairs. If its pictures are targets, add `targets: .`")
    else:
        assert listed is not None
        root, found = listed, _recognise(listed)
    if found:
        found.is_for_training |= is_for_training
        return _accounted(_paired(name, found, split_file, index), root, found)
    found = LayoutMatch("single pictures", is_for_training=is_for_training)
    return _accounted(_single(name, root, found, split_file), root, found)


def _recognise(root: Folder) -> LayoutMatch | None:
    plug_ins: list[Recogniser] = [
        partial(described.from_plug_in, *each) for each in described.installed_layouts().items()
    ]
    for _ in range(_WRAPPERS):
        if found := next(filter(None, (recognise(root) for recognise in (*plug_ins, *PUBLISHED.values()))), None):
            _refuse_collection(root, found)
            return found
        if root.pictures or len(root.folders) != 1 or split_in(root.folders[0].parts) or role_in(root.folders[0].parts):
            break
        root = root.folders[0]
    return aligned.inputs_and_targets(root)


def _refuse_collection(root: Folder, found: LayoutMatch) -> None:
    """A folder of several datasets must not pass for the one that was recognised first."""
    used = {pair.capture.files[0].absolute().parts[len(root.path.absolute().parts) :][:1] for pair in found.candidates}
    if len(used) == 1 and (folder := next((each for each in root.folders if (each.path.name,) in used), None)):
        for other in (each for each in root.folders if each is not folder):
            if any((layout := recognise(other)) and layout.layout != found.layout for recognise in PUBLISHED.values()):
                raise UserError(
                    f"{root.path} holds several datasets, such as {folder.name} and {other.name}: "
                    "give each its own --data."
                )


def _paired(name: str, found: LayoutMatch, split_file: Path | None, index: FileIndex) -> Collection:
    if not found.candidates:
        first, reason = next(iter(found.problems.items()), (Path("it"), "lists none"))
        raise UserError(
            f"{name} looks like {found.layout} but gives no pair ({first.name} {reason}): correct the files."
        )
    are_raw = [is_raw(candidate.capture.files[0]) for candidate in found.candidates]
    raw, candidates = 2 * sum(are_raw) >= len(are_raw), []
    for candidate, is_raw_pair in zip(found.candidates, are_raw, strict=True):
        if is_raw_pair == raw:
            candidates.append(candidate)
        else:
            found.problems[candidate.capture.files[0]] = f"is not {'RAW' if raw else 'RGB'}, as the other pairs are"
    wholes = _sub_images({c.scene: c.capture.target for c in candidates if c.scene == c.name}, index, found)
    candidates = [replace(c, scene=wholes[c.scene]) if c.scene in wholes else c for c in candidates]
    given = _given_splits(name, candidates, found)
    splits, origin = assign_splits(given, found.split_origin, split_file, found.is_for_training)
    for candidate in (candidate for candidate in candidates if candidate.scene not in splits):
        found.unused |= dict.fromkeys(candidate.capture.files, "is in no split")
    candidates = [candidate for candidate in candidates if candidate.scene in splits]
    if twice := [key for key, count in Counter((c.name, c.scale) for c in candidates).items() if count > 1]:
        raise UserError(
            f"{name} holds more than one copy or version of {twice[0][0]} ({found.layout}): keep or give one."
        )
    return Collection(
        name=name,
        layout=found.layout,
        domain="raw" if raw else "rgb",
        simulated=found.simulated,
        split_origin=origin,
        candidates=candidates,
        splits=splits,
        notes=found.notes,
        bits=found.bits,
        scales=tuple(sorted({c.scale for c in candidates if c.scale})),
        renderable=not raw or not any(is_packed(candidate.capture.files[0]) for candidate in candidates),
    )


def _sub_images(files: dict[str, Path], index: FileIndex, found: LayoutMatch) -> dict[str, str]:
    """The scene of each name that is a sub-image."""
    wholes = whole_pictures({name: index.header(path)[:2] for name, path in files.items() if may_be_sub_image(name)})
    if wholes:
        found.notes.append("sub-images of one picture count as one scene")
    return wholes


def _given_splits(name: str, candidates: Sequence[Candidate], found: LayoutMatch) -> dict[str, Split | None]:
    given: dict[str, Split | None] = {}
    for candidate in candidates:
        if (first := given.setdefault(candidate.scene, candidate.split)) != candidate.split:
            raise UserError(
                f"{name} has the scene {candidate.scene} in both {first} and {candidate.split}: keep it in one."
            )
    if (loose := [scene for scene, split in given.items() if not split]) and "test" in given.values():
        raise UserError(f"{name} has pairs both in split folders and beside them, as {loose[0]}: move it into one.")
    return _validation_as_test(given, name, candidates[0].capture.target, found)


def _validation_as_test(
    given: dict[str, Split | None], name: str, file: Path, found: LayoutMatch
) -> dict[str, Split | None]:
    """DIV2K's test targets are not public, so the field scores its validation pictures."""
    if (
        "test" in given.values()
        or "validation" not in given.values()
        or not is_training_set(f"{name} {file.parent.name}")
    ):
        return given
    found.notes.append("its validation pictures are the test set")
    return {scene: "test" if split == "validation" else split for scene, split in given.items()}


def _single(name: str, root: Folder, found: LayoutMatch, split_file: Path | None) -> Collection:
    top = root
    while not top.pictures and len(top.folders) == 1 and not split_in([top.folders[0].name]):
        top = top.folders[0]
    top = top.child("train_raws") or top
    files, given = dict[str, Path](), dict[str, Split | None]()
    for folder in top.walk():
        below = folder.parts[len(top.parts) :]
        named = [place for place in below if place.lower() in SPLIT_FOLDERS or is_training_set(place)]
        for path in by_name(folder.pictures, found).values():
            own = "/".join((*(place for place in below if not split_in([place]) or place not in named), stem(path)))
            scene = scene_name(own, split := split_in(named))
            files[scene], given[scene] = path, split
    if not files:
        others = [path for folder in root.walk() for path in folder.others if path.suffix.lower() in UNREAD_SUFFIXES]
        cause = f" ({others[0].name} {unread_format(others[0])})" if others else ""
        raise UserError(
            f"{root.path} holds no RAW files or photographs{cause}, and is no dataset that `list datasets` shows: "
            "give the folder that does."
        )
    wholes = _sub_images(files, root.index, found)
    given = {wholes.get(own, own): split for own, split in given.items()}
    given = _validation_as_test(given, name, next(iter(files.values())), found)
    splits, origin = assign_splits(given, "user's", split_file, found.is_for_training)
    found.unused |= {path: "is in no split" for own, path in files.items() if wholes.get(own, own) not in splits}
    files = {own: path for own, path in files.items() if wholes.get(own, own) in splits}
    packed = any(map(is_packed, files.values()))
    is_flat_set = not any(map(is_raw, files.values())) and set(given.values()) == {None}
    return Collection(
        name=name,
        layout="NTIRE RAW" if packed else found.layout,
        domain="raw",
        simulated=True,
        candidates=[Candidate(own, wholes.get(own, own), "", Photograph(files[own])) for own in sorted(files)],
        splits=splits,
        split_origin=origin,
        renderable=not packed,
        notes=found.notes,
        advice=_if_they_are_targets(root.path) if is_flat_set else "",
    )


def _if_they_are_targets(folder: Path) -> str:
    return (
        "RAW pairs are simulated from these photographs. If they are a benchmark's targets, to be reduced by bicubic, "
        f"give --data a YAML file that says {{root: {folder}, targets: ., split: test}}."
    )


def _accounted(dataset: Collection, root: Folder, found: LayoutMatch) -> Collection:
    used = {file for candidate in dataset.candidates for file in candidate.capture.files}
    pictures = [path for folder in root.walk() for path in folder.pictures]
    others = (path for folder in root.walk() for path in folder.others)
    unread = {path: unread_format(path) for path in others if path.suffix.lower() in UNREAD_SUFFIXES}
    # Arrays beside a dataset's pictures are more often its kernels or depths.
    problems = found.problems | {
        path: why for path, why in unread.items() if path.suffix.lower() not in (".mat", ".npy")
    }
    otherwise = (
        "is not in the list" if found.layout == described.LISTED else f"is no part of the layout ({dataset.layout})"
    )
    unused = {
        path: found.unused.get(path) or unread.get(path, otherwise)
        for path in (*pictures, *unread)
        if path not in used and path not in problems
    }

    def by_place(reasons: dict[Path, str]) -> dict[str, str]:
        places = (
            path.relative_to(root.path).as_posix() if path.is_relative_to(root.path) else path.name for path in reasons
        )
        return dict(sorted(zip(map(composed, places), reasons.values(), strict=True)))

    count = FileCount(len(used), len(used) + len(unused) + len(problems.keys() - used), by_place(unused))
    return replace(dataset, problems=by_place(problems), files=count, index=root.index)
