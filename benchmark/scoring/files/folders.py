"""`score`: a folder of predictions against a folder of targets."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.scoring.catalogue import Metric
from benchmark.scoring.protocols import Protocol
from benchmark.scoring.targets import Target
from benchmark.terminal import say
from zoomkit.errors import UserError, first_few
from zoomkit.imaging.files import PICTURE_SUFFIXES, NamedPicture, pictures_in, stem, visible, why_unread
from zoomkit.imaging.images import as_mask, in_common_colours
from zoomkit.imaging.names import Ambiguous, extended, match_names
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.imaging.roles import role_at_end, scale_in, without_target_ending
from zoomkit.imaging.soundness import stretched
from zoomkit.tiling import Box

_MOST_NAMED = 5


def find_targets(folder: Path) -> dict[str, Path]:
    """By name. Where a folder holds inputs too, as RealSR's and City100's do, only the targets count."""
    files = _all_pictures(folder)
    marked, inputs = ([path for path in files if role_at_end(stem(path)) == role] for role in ("target", "input"))
    return _by_stem(marked if marked and len(marked) + len(inputs) == len(files) else files, "targets")


def find_pictures(folder: Path) -> dict[str, Path]:
    """Returns all of a folder's, by name."""
    return _by_stem(_all_pictures(folder), "pictures")


def _all_pictures(folder: Path) -> list[Path]:
    files = _pictures(folder)
    for path in visible(folder):
        why = None if path.suffix.lower() in PICTURE_SUFFIXES | {".mat"} else why_unread(path)
        if why and stem(path) not in map(stem, files):
            raise UserError(f"{path} {why}, or remove it.")
        if path.is_dir() and pictures_in(path):
            say(f"{path} is not scored: only the pictures directly in {folder} are.")
    return files


def _by_stem(files: list[Path], kind: str) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in files:
        if (first := named.setdefault(stem(path), path)) != path:
            raise UserError(f"{first} and {path.name} are two {kind} of one name: remove one.")
    return named


def find_partners(targets: dict[str, Path], folder: Path, kind: str, scale: int | None) -> dict[str, Path]:
    return pair_files(targets, _pictures(folder), str(folder), kind, scale)


def pair_files(
    targets: dict[str, Path], files: Sequence[Path], place: str, kind: str, scale: int | None
) -> dict[str, Path]:
    """For each target, the one file of its name, or of a name that differs from it as the others' do."""
    exact: dict[str, list[Path]] = defaultdict(list)
    folded: dict[str, list[Path]] = defaultdict(list)
    for path in files:
        exact[stem(path)].append(path)
        folded[stem(path).casefold()].append(path)
    wanted = dict.fromkeys(name.casefold() for name in targets)
    # City100's targets end in H.
    bare = {name: without_target_ending(re.sub(r"(?<=\d)h$", "", name)) for name in wanted}
    cores = set(bare.values())
    # A folder may hold the results for several scales. The x2 of a scene called box2 is none.
    scales = {name: scale_in(name.removeprefix(extended(name, cores) or "")) for name in folded}
    free = [name for name in folded if not scale or name in wanted or scales[name] in (None, scale)]
    try:
        paired = match_names(wanted, dict.fromkeys(free))
        renamed = dict.fromkeys(name for name, partner in paired.items() if partner != name)
        rivals = match_names(renamed, dict.fromkeys(sorted(set(free) - set(paired.values()))))
    except Ambiguous as patterns:
        raise UserError(f"{place} has {patterns}, and both could be the {kind}s: keep one kind.") from None
    # Where the names follow no one rule, a file is for the longest target's name that it is or continues.
    continuing: dict[str | None, list[Path]] = defaultdict(list)
    for name in set(free) - set(paired.values()) - wanted.keys():
        continuing[name if name in cores else extended(name, cores)] += folded[name]
    partners: dict[Path, str] = {}
    for name, target in targets.items():
        own = name.casefold()
        matches = exact.get(name) or folded.get(paired.get(own, "")) or sorted(continuing[bare[own]])
        if own in rivals:  # One method's results must not stand in for another's.
            matches = [*matches, *folded[rivals[own]]]
        if len(matches) > 1:
            raise UserError(f"{matches[0]} and {matches[1].name} could both be the {kind} for {target.name}: keep one.")
        if not matches:
            raise UserError(f"{place} has no {kind} for {target.name}: add it.")
        if (other := partners.setdefault(matches[0], name)) != name:
            raise UserError(f"{matches[0]} is the only {kind} for both {other} and {name}: add the missing one.")
    return {name: path for path, name in partners.items()}


def _pictures(folder: Path) -> list[Path]:
    if folder.is_dir() and (files := pictures_in(folder)):
        return files
    below = (
        [str(child) for child in visible(folder) if child.is_dir() and pictures_in(child)] if folder.is_dir() else []
    )
    remedy = f"give the right one of {first_few(below, _MOST_NAMED)}" if below else "correct the path"
    raise UserError(f"{folder} is not a folder with images in it: {remedy}.")


def shown_pair(
    prediction: NamedPicture,
    target: NamedPicture,
    mask: NamedPicture | None,
    protocol: Protocol,
    scale: int | None,
) -> tuple[Target, np.ndarray]:
    """Returns the target and the prediction as the protocol's metrics take them."""
    for named in (prediction, target):
        _check_domain(named, protocol)
    ours, theirs = in_common_colours(prediction.picture, target.picture)
    our_size, their_size = _shown_size(ours, protocol), _shown_size(theirs, protocol)
    divisible = Box(0, 0, *their_size).over(scale or 1).times(scale or 1)
    if our_size not in (their_size, divisible.shape):
        remedy = "correct it" if scale else "correct it, or pass --scale to crop the target to a multiple"
        raise UserError(
            f"{prediction.name} is {_size(our_size)}, but {Path(target.name).name} is {_size(their_size)}: {remedy}."
        )
    counted = as_mask(mask.picture) if mask else None
    if mask and mask.picture.size not in (their_size, their_size if protocol.renders else theirs.size):
        raise UserError(
            f"{mask.name} is {_size(mask.picture.size)}, but its target is {_size(their_size)}: correct the mask."
        )
    scored = Target.of(protocol, theirs, scale or 0, counted).cropped(Box(0, 0, *our_size))
    try:
        return scored, scored.match(ours)
    except UserError as error:
        raise UserError(f"{target.name}: {error}") from error


def measure_named(name: str, target: Target, metric: Metric, prediction: np.ndarray) -> tuple[Any, ...]:
    """Returns a value for each window of the protocol. An error names the picture."""
    try:
        return target.measure(metric, [prediction])[0]
    except UserError as error:
        raise UserError(f"{name}: {error}") from error


def _check_domain(named: NamedPicture, protocol: Protocol) -> None:
    sensor = named.picture.sensor
    if protocol.renders and sensor and not sensor.colour:
        raise UserError(f"{named.name} has no colour facts to render it with: pass --protocol raw.")
    if not protocol.renders and sensor is None:
        raise UserError(f"{named.name} is RGB, but the raw protocol compares RAW with RAW: choose another protocol.")


def _shown_size(picture: Picture, protocol: Protocol) -> tuple[int, ...]:
    return picture.frame.shape if protocol.renders else picture.pixels.shape[1:]


def with_depth(named: NamedPicture, bits: int | None) -> NamedPicture:
    """`bits` says how many of a 16-bit file's count. An 8-bit file beside such files stays as it is."""
    is_8_bit = not (quantise(named.picture.pixels, np.uint16) % 257).any()
    return NamedPicture(named.name, stretched(named.picture, bits, named.name)) if bits and not is_8_bit else named


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"
