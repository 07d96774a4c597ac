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
from benchmark.datasets.layouts.hints import is_training_set, may_be_sub_image, whole_pictures
from benchmark.datasets.layouts.matching import LayoutMatch, split_in
from benchmark.datasets.layouts.photographs import photographs
from benchmark.datasets.listing import FileIndex, Folder, list_folder
from benchmark.datasets.simulated import Simulation
from benchmark.datasets.single_lens import SingleLens
from benchmark.datasets.splits import assign_splits
from zoomkit.errors import UserError
from zoomkit.imaging.files import composed, is_packed, is_raw, why_unread
from zoomkit.imaging.roles import role_in
from zoomkit.settings import Domain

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
    domain = _keep_one_domain(name, found) if found else "raw"
    found = found or photographs(root)
    found.is_for_training |= is_for_training
    _join_sub_images(found, index)
    splits, origin = assign_splits(_given_splits(name, found), found.split_origin, split_file, found.is_for_training)
    candidates = _in_splits(name, found, splits)
    files, problems = _account(root, found, candidates)
    return Collection(
        name=name,
        layout=found.layout,
        domain=domain,
        simulated=found.simulated,
        candidates=candidates,
        splits=splits,
        split_origin=origin,
        notes=found.notes,
        problems=problems,
        files=files,
        index=index,
        advice=found.advice,
        scales=tuple(sorted({pair.scale for pair in candidates if pair.scale})),
        renderable=not any(is_packed(pair.capture.first) for pair in candidates),
        bits=found.bits,
    )


def _recognise(root: Folder) -> LayoutMatch | None:
    plug_ins = [partial(described.from_plug_in, name, layout) for name, layout in described.installed_layouts().items()]
    recognisers: list[Recogniser] = [*plug_ins, *PUBLISHED.values()]
    for _ in range(_WRAPPERS):
        if found := next(filter(None, (recognise(root) for recognise in recognisers)), None):
            _refuse_several(root, found)
            return found
        if root.pictures or len(root.folders) != 1 or split_in(root.folders[0].parts) or role_in(root.folders[0].parts):
            break
        root = root.folders[0]
    return aligned.inputs_and_targets(root)


def _refuse_several(root: Folder, found: LayoutMatch) -> None:
    """A folder of several datasets must not pass for the one that was recognised first."""
    depth = len(root.path.absolute().parts)
    tops = {pair.capture.first.absolute().parts[depth:][:1] for pair in found.candidates}
    own = next((folder for folder in root.folders if tops == {(folder.path.name,)}), None)
    if own is None:
        return
    for other in root.folders:
        matches = (recognise(other) for recognise in PUBLISHED.values())
        if other is not own and any(match and match.layout != found.layout for match in matches):
            raise UserError(
                f"{root.path} holds several datasets, such as {own.name} and {other.name}: give each its own --data."
            )


def _keep_one_domain(name: str, found: LayoutMatch) -> Domain:
    """Returns the domain of most pairs, and makes the others problems."""
    if not found.candidates:
        first, reason = next(iter(found.problems.items()), (Path("it"), "lists none"))
        raise UserError(
            f"{name} looks like {found.layout} but gives no pair ({first.name} {reason}): correct the files."
        )
    raw, rgb = list[Candidate](), list[Candidate]()
    for pair in found.candidates:
        (raw if is_raw(pair.capture.first) else rgb).append(pair)
    domain: Domain = "raw" if len(raw) >= len(rgb) else "rgb"
    found.candidates, others = (raw, rgb) if domain == "raw" else (rgb, raw)
    found.problems |= {pair.capture.first: f"is not {domain.upper()}, as the other pairs are" for pair in others}
    return domain


def _join_sub_images(found: LayoutMatch, index: FileIndex) -> None:
    cut = [pair for pair in found.candidates if pair.scene == pair.name and may_be_sub_image(pair.name)]
    if wholes := whole_pictures({pair.name: index.header(pair.capture.target)[:2] for pair in cut}):
        found.notes.append("sub-images of one picture count as one scene")
        found.candidates = [replace(pair, scene=wholes.get(pair.scene, pair.scene)) for pair in found.candidates]


def _given_splits(name: str, found: LayoutMatch) -> dict[str, Split | None]:
    given: dict[str, Split | None] = {}
    for pair in found.candidates:
        if (first := given.setdefault(pair.scene, pair.split)) != pair.split:
            raise UserError(f"{name} has the scene {pair.scene} in both {first} and {pair.split}: keep it in one.")
    loose = [pair for pair in found.candidates if not pair.split and not isinstance(pair.capture, Photograph)]
    if loose and "test" in given.values():
        raise UserError(
            f"{name} has pairs both in split folders and beside them, as {loose[0].scene}: move it into one."
        )
    # DIV2K's test targets are not public, so the field scores its validation pictures.
    is_like_div2k = is_training_set(f"{name} {found.candidates[0].capture.target.parent.name}")
    if is_like_div2k and "validation" in given.values() and "test" not in given.values():
        found.notes.append("its validation pictures are the test set")
        return {scene: "test" if split == "validation" else split for scene, split in given.items()}
    return given


def _in_splits(name: str, found: LayoutMatch, splits: dict[str, Split]) -> list[Candidate]:
    kept = []
    for pair in found.candidates:
        if pair.scene in splits:
            kept.append(pair)
        else:
            found.unused |= dict.fromkeys(pair.capture.files, "is in no split")
    if twice := [own for (own, _), count in Counter((pair.name, pair.scale) for pair in kept).items() if count > 1]:
        raise UserError(f"{name} holds more than one copy or version of {twice[0]} ({found.layout}): keep or give one.")
    return kept


def _account(root: Folder, found: LayoutMatch, candidates: list[Candidate]) -> tuple[FileCount, dict[str, str]]:
    """Returns what became of the pictures, and the problems by each file's place in the folder."""
    used = {file for candidate in candidates for file in candidate.capture.files}
    pictures = [path for folder in root.walk() for path in folder.pictures]
    others = (path for folder in root.walk() for path in folder.others)
    unread = {path: why for path in others if path not in used and (why := why_unread(path))}
    # Arrays beside a dataset's pictures are more often its kernels or depths.
    problems = found.problems | {
        path: why for path, why in unread.items() if path.suffix.lower() not in (".mat", ".npy")
    }
    is_listed = found.layout == described.LISTED
    otherwise = "is not in the list" if is_listed else f"is no part of the layout ({found.layout})"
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
    return count, by_place(problems)
