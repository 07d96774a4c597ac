"""From a `--data` argument to a dataset, with every picture in it accounted for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmark.datasets import photos
from benchmark.datasets.captures import Photograph
from benchmark.datasets.dataset import Candidate, Collection, Dataset, FileCount, Split
from benchmark.datasets.families import join_families
from benchmark.datasets.layouts import described
from benchmark.datasets.layouts.folders import Folders, read_folders
from benchmark.datasets.layouts.hints import is_training_set
from benchmark.datasets.layouts.matching import LayoutMatch
from benchmark.datasets.layouts.photographs import photographs
from benchmark.datasets.layouts.recognising import recognise
from benchmark.datasets.listing import FileIndex, Folder, list_folder
from benchmark.datasets.named.entries import EVERYTHING, Needed, find_named, no_such_data
from benchmark.datasets.named.official import compare_with_catalogue
from benchmark.datasets.named.reading import read_named
from benchmark.datasets.simulated import Simulation
from benchmark.datasets.single_lens import SingleLens
from benchmark.datasets.splits import assign_splits
from zoomkit.errors import UserError
from zoomkit.imaging.files import composed, is_packed, is_raw, why_unread
from zoomkit.settings import Domain

BUILT_IN = photos.NAME


def dataset_name(data: str | Path | Folders) -> str:
    """A folder's name, or a list's. A file with a common name, such as pairs.csv, takes its folder's."""
    if isinstance(data, Folders):
        return data.name
    if named := find_named(data):
        return named.name
    path = Path(data).resolve()
    if not path.is_file():
        return path.name
    return path.parent.name if path.name.lower() in described.OWN_FILES else path.stem


def find_dataset(
    data: str | Path,
    simulation: Simulation,
    scales: Sequence[int],
    index: FileIndex | None = None,
    needed: Needed = EVERYTHING,
) -> Dataset:
    """Returns the dataset that the single-lens track makes of it, for commands that have no experiment."""
    return SingleLens(simulation).datasets(discover(data, index=index, needed=needed), scales)[0]


def discover(
    data: str | Path | Folders,
    split_file: Path | None = None,
    photo_scenes: int | None = None,
    index: FileIndex | None = None,
    is_for_training: bool = False,
    needed: Needed = EVERYTHING,
) -> Collection:
    """Of a dataset that is given by name, only what is `needed` is downloaded and read."""
    if data == BUILT_IN:
        if split_file:
            raise UserError("the built-in photographs have a fixed split: leave out split_file.")
        return photos.photos(photo_scenes)
    index = index or FileIndex()
    found: LayoutMatch | None
    named = None
    if isinstance(data, Folders):
        name, (root, found) = data.name, read_folders(data, index)
    elif named := find_named(data):
        name, (root, found) = named.name, read_named(named, needed, index)
    else:
        name, root, found = _read_path(data, index)
    domain = _keep_one_domain(name, found) if found else "raw"
    found = found or photographs(root)
    if is_for_training:
        _use_for_training(found)
    if not named:
        compare_with_catalogue(name, found, index)
    join_families(found, index)
    if isinstance(data, Folders) and not split_file:
        splits, origin = {pair.scene: data.split for pair in found.candidates}, found.split_origin
    else:
        given = _given_splits(name, found)
        splits, origin = assign_splits(given, found.split_origin, split_file, found.is_for_training)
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
        usual_protocol=named.protocol.lower() if named else "",
        citation=named.citation if named else "",
    )


def _read_path(data: str | Path, index: FileIndex) -> tuple[str, Folder, LayoutMatch | None]:
    """Returns the dataset's name, its folder, and the pairs if it holds any."""
    given, name = Path(data), dataset_name(data)
    if not given.exists():
        raise UserError(no_such_data(given))
    listed = list_folder(given, index) if given.is_dir() else None
    if not (file := described.own_file(listed) if listed else given):
        assert listed is not None
        return name, listed, recognise(listed)
    description = described.read_description(file)
    if not Path(description.root).is_dir():
        raise UserError(f"{file}: {description.root} is not a folder. Correct `root`.")
    root = listed if listed and listed.path == Path(description.root) else list_folder(Path(description.root), index)
    found = described.described_layout(description, file, root, recognise)
    if not found and (description.split or description.sensor or description.bits):
        raise UserError(
            f"{file}: {root.path} holds no pairs. Say what its pictures are, with `targets: .` or `inputs: .`"
        )
    return description.name or name, root, found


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


def _use_for_training(found: LayoutMatch) -> None:
    """A set that is only given for training has no test pictures, unless its folders set some apart."""
    found.is_for_training = True
    if found.is_test_set and all(pair.split == "test" for pair in found.candidates):
        found.candidates = [replace(pair, split="train") for pair in found.candidates]
        found.split_origin = "user's"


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
