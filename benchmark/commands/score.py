"""`score`: predictions against targets, as folders, files or arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmark.scoring.availability import fetch_metric
from benchmark.scoring.catalogue import Metric
from benchmark.scoring.finding import find_metrics
from benchmark.scoring.folders import find_partners, find_targets, score_pictures, with_depth
from benchmark.scoring.protocols import PROTOCOLS, Protocol
from benchmark.terminal import working
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.files import NamedPicture, is_packed, stem
from zoomkit.imaging.images import read_mask
from zoomkit.imaging.soundness import check_depth

Picture = str | Path | np.ndarray
Pictures = Picture | Sequence[Picture] | Mapping[str, Picture]


@dataclass(frozen=True)
class FolderScores:
    protocol: Protocol
    values: pd.DataFrame  # One line for each image, metric and window of the protocol.
    metrics: dict[str, Metric]


def score(
    predictions: Pictures,
    targets: Pictures,
    protocol: str | None,
    scale: int | None,
    metrics: Sequence[str],
    masks: Pictures | None,
    bits: int | None = None,
) -> FolderScores:
    wanted = _by_name(targets)
    packed = all(isinstance(target, Path) and is_packed(target) for target in wanted.values())
    if (name := (protocol or ("raw" if packed else "rgb")).lower()) not in PROTOCOLS:
        raise UserError(unknown("protocol", name, PROTOCOLS))
    if PROTOCOLS[name].needs_scale and scale is None:
        raise UserError(f"the {name} protocol shaves a border as wide as the scale: pass --scale.")
    chosen = find_metrics(metrics)
    for metric in chosen.values():
        fetch_metric(metric)
    given = _partners(wanted, predictions, "prediction", scale)
    counted = {} if masks is None else _partners(wanted, masks, "mask", scale)
    lines = []
    for image in working(list(wanted), "score"):
        prediction, target = _read(given[image], f"prediction {image}"), _read(wanted[image], f"target {image}")
        if not bits and isinstance(wanted[image], Path):
            check_depth(target.picture, target.name)
        prediction, target = with_depth(prediction, bits), with_depth(target, bits)
        mask = _read(counted[image], f"mask {image}", _read_mask) if counted else None
        scored = score_pictures(prediction, target, mask, PROTOCOLS[name], list(chosen.values()), scale)
        lines += [(image, *line) for line in scored]
    return FolderScores(PROTOCOLS[name], pd.DataFrame(lines, columns=["image", "metric", "value", "coverage"]), chosen)


def _read_mask(path: Path) -> NamedPicture:
    return NamedPicture.of_array(str(path), read_mask(path).astype(np.float32))


def _is_folder(pictures: Pictures) -> bool:
    return isinstance(pictures, str | Path) and not Path(pictures).is_file()


def _by_name(pictures: Pictures) -> dict[str, Path | np.ndarray]:
    """Those that have no name are numbered."""
    if isinstance(pictures, str | Path):
        return dict(find_targets(Path(pictures))) if _is_folder(pictures) else {stem(Path(pictures)): Path(pictures)}
    if isinstance(pictures, np.ndarray) and pictures.ndim < 4:
        return {"0": pictures}
    named = pictures.items() if isinstance(pictures, Mapping) else enumerate(pictures)
    return {str(name): Path(own) if isinstance(own, str | Path) else np.asarray(own) for name, own in named}


def _partners(
    targets: dict[str, Path | np.ndarray], pictures: Pictures, kind: str, scale: int | None
) -> Mapping[str, Path | np.ndarray]:
    """A folder or a mapping is paired by name, and anything else in order."""
    if isinstance(pictures, str | Path) and _is_folder(pictures):
        files = {name: target if isinstance(target, Path) else Path(name) for name, target in targets.items()}
        return find_partners(files, Path(pictures), kind, scale)
    given = _by_name(pictures)
    if not isinstance(pictures, Mapping) and len(given) == len(targets):
        return dict(zip(targets, given.values(), strict=True))
    if not isinstance(pictures, Mapping) or not given.keys() >= targets.keys():
        raise UserError(
            f"there is not one {kind} for each of the {len(targets)} targets: give as many, under their names."
        )
    return given


def _read(
    picture: Path | np.ndarray, name: str, read: Callable[[Path], NamedPicture] = NamedPicture.read
) -> NamedPicture:
    if isinstance(picture, Path):
        return read(picture)
    return NamedPicture.of_array(name, picture.astype(np.float32) if picture.dtype == bool else picture)
