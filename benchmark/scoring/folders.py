"""`score`: a folder of predictions against a folder of targets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmark.scoring.protocols import Protocol, measure
from zoomkit.errors import UserError
from zoomkit.imaging.bayer import fill_frame, pack
from zoomkit.imaging.files import Shot, bare_name, pictures_in, stem, visible
from zoomkit.imaging.images import open_image, read_image
from zoomkit.tiling import Box

_UNREAD = {".avif", ".exr", ".gif", ".hdr", ".heic", ".heif", ".jp2", ".jxl", ".npy", ".pgm", ".ppm", ".psd", ".tga"}


@dataclass(frozen=True)
class Scored:
    values: dict[str, tuple[float, ...]]  # for each metric, one for each window
    coverage: float


def find_targets(folder: Path) -> dict[str, Path]:
    """By name. Where a folder holds inputs too, as RealSR's and City100's do, only the targets count."""
    files = _pictures(folder)
    for path in visible(folder):
        if path.suffix.lower() in _UNREAD and stem(path) not in map(stem, files):
            raise UserError(f"{path} is in a format that cannot be scored: save it as PNG or TIFF, or remove it.")
    marked = [path for path in files if re.search(r"(?i)(_hr|\dh)$", stem(path))]
    inputs = [path for path in files if re.search(r"(?i)(_lr\d?|\dl)$", stem(path))]
    targets: dict[str, Path] = {}
    for path in marked if marked and len(marked) + len(inputs) == len(files) else files:
        if (first := targets.setdefault(stem(path), path)) != path:
            raise UserError(f"{first} and {path.name} are two targets of one name: remove one.")
    return targets


def find_partners(targets: dict[str, Path], folder: Path, kind: str, scale: int | None) -> dict[str, Path]:
    """For each target, the one file of its name: exactly, or else in any case and less endings such as `x4`."""
    keys = (str, str.casefold, lambda name: bare_name(name, scale).casefold())
    indexes: list[dict[str, list[Path]]] = [{} for _ in keys]
    for path in _pictures(folder):
        for key, index in zip(keys, indexes, strict=True):
            index.setdefault(key(stem(path)), []).append(path)
    partners: dict[Path, str] = {}
    for name, target in targets.items():
        matches = next((index[key(name)] for key, index in zip(keys, indexes, strict=True) if key(name) in index), [])
        if len(matches) > 1:
            raise UserError(f"{matches[0]} and {matches[1].name} could both be the {kind} for {target.name}: keep one.")
        if not matches:
            raise UserError(
                f"{folder} has no {kind} for {target.name}: add it, or pass --scale if its name ends in one."
            )
        if (other := partners.setdefault(matches[0], name)) != name:
            raise UserError(f"{matches[0]} is the only {kind} for both {other} and {name}: add the missing one.")
    return {name: path for path, name in partners.items()}


def _pictures(folder: Path) -> list[Path]:
    if not folder.is_dir() or not (files := pictures_in(folder)):
        raise UserError(f"{folder} is not a folder with images in it: correct the path.")
    return files


def score_shots(
    prediction: Shot, target: Shot, mask: Shot | None, protocol: Protocol, metrics: Sequence[str], scale: int | None
) -> Scored:
    ours, theirs = _show(prediction, protocol), _show(target, protocol)
    counted = _counted(mask, theirs, protocol) if mask else None
    if ours.shape != theirs.shape:
        divisible = Box(0, 0, *(side // (scale or 1) * (scale or 1) for side in theirs.shape[1:]))
        if ours.shape[1:] != divisible.shape:
            remedy = "correct it" if scale else "correct it, or pass --scale to crop the target to a multiple"
            raise UserError(
                f"{prediction.name} is {_size(ours)}, but {Path(target.name).name} is {_size(theirs)}: {remedy}."
            )
        theirs, counted = theirs[divisible.index], None if counted is None else counted[divisible.index]
    try:
        ours = protocol.match(ours, theirs, counted)
        values = {metric: measure(protocol, metric, theirs, [ours], counted, scale or 0)[0] for metric in metrics}
    except UserError as error:
        raise UserError(f"{target.name}: {error}") from error
    return Scored(values, 1 if counted is None else float(counted.mean()))


def _show(shot: Shot, protocol: Protocol) -> np.ndarray:
    path, picture = shot.name, shot.picture
    if protocol.renders and picture.sensor and not picture.sensor.colour:
        raise UserError(f"{path} has no colour facts to render it with: pass --protocol raw.")
    if not protocol.renders and picture.sensor is None:
        raise UserError(f"{path} is RGB, but the raw protocol compares RAW with RAW: choose another protocol.")
    shown = protocol.show(picture)
    return fill_frame(shown, picture.frame) if protocol.renders and picture.sensor else shown


def read_mask(path: Path) -> Shot:
    with open_image(path) as image:
        if image.has_transparency_data and np.asarray(image.convert("RGBA"))[..., 3].min() < 255:
            raise UserError(f"{path} is partly transparent: save the mask as white on black, without alpha.")
    return Shot(str(path), read_image(path))


def _counted(mask: Shot, target: np.ndarray, protocol: Protocol) -> np.ndarray:
    """White counts. A mask saved as 0 and 1 counts its ones."""
    path, grey = mask.name, mask.picture.pixels.mean(axis=0)
    counted = grey > 0 if grey.max() < 1.5 / 255 else grey >= 0.5
    if not protocol.renders and counted.shape == (2 * target.shape[1], 2 * target.shape[2]):
        counted = pack(counted).all(axis=0)
    if counted.shape != target.shape[1:]:
        raise UserError(f"{path} is {_size(counted)}, but its target is {_size(target)}: correct the mask.")
    return counted


def _size(image: np.ndarray) -> str:
    return f"{image.shape[-1]}x{image.shape[-2]}"
