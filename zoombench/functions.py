"""The commands as functions. A mistake in the input raises `UserError`, with the command line's message."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmark import api
from benchmark.commands.result import Run
from benchmark.commands.run import read_request
from benchmark.commands.scoring.named_targets import targets_by_name
from benchmark.commands.scoring.score import score as score_pictures
from benchmark.commands.views import find_result
from benchmark.config.values import merge, nest
from benchmark.scoring.files.given import GivenPairs, Pictures
from methods.catalogue import reference_to
from methods.facts import Method
from methods.provenance.loading import fresh_code
from zoomkit.errors import UserError

PathLike = str | os.PathLike


def run(experiment: PathLike | Mapping[str, Any], **options: Any) -> Run:
    """Runs an experiment here: a shipped one, a YAML file, or a dict of what such a file holds.

    The options are those of the `run` command, such as `profile`, `out`, `method` and `model`, with `name` for
    the run's folder and `show=False` to print no tables. Any other is a key of the experiment, as in
    `train={"steps": 500}`. A method may be given as its class. If tasks fail, the result says how many.
    """
    if options.keys() & {"executor", "cluster", "dry_run"}:
        raise UserError("`run` returns finished results: submit to Slurm, or make a dry run, from the command line.")
    with fresh_code():
        options = {key: _plain(value) for key, value in options.items() if value is not None}
        own = {key: options.pop(key) for key in list(options) if key in signature(read_request).parameters}
        asked = read_request(_plain(experiment), merge(*(nest(key, value) for key, value in options.items())), **own)
        if not asked.is_kernel_study:
            # Workers cannot import a class that a script or a notebook defines.
            return Run(api.run(asked.config, asked.store, replace(asked.options, may_spawn=False)).run)
        if study := api.run_kernel_study(asked.config, asked.store, asked.options):
            return Run(study)
    raise RuntimeError("a task of the kernel study failed: see the log that is named above.")


def load(run: PathLike, out: PathLike = "runs") -> Run:
    """A kept run: `NAME` or `NAME@N` in `out`, or a run's folder. Loading it imports no torch."""
    return Run(find_result(os.fspath(run), Path(out).expanduser()))


def score(
    predictions: Pictures,
    targets: Pictures | None = None,
    *,
    protocol: str | None = None,
    scale: int | None = None,
    metrics: str | Sequence[str] | None = None,
    masks: Pictures | None = None,
    bits: int | None = None,
) -> pd.DataFrame:
    """Scores predictions, with one line for each image and metric: image, metric, value, coverage.

    Each side is a folder, a file, an array, or a list or dict of files or arrays. An array is sRGB (H, W, 3) or grey
    (H, W), as uint8, uint16, or floats from 0 to 1. A protocol that scores in windows gives a line for each,
    and a score of the whole set has the image "(whole set)". The metrics are PSNR and SSIM by default, or without
    targets NIQE. One whose weights cannot be had is NaN. The targets may also be a dataset's name, such as "Set5".
    """
    chosen = metrics.split(",") if isinstance(metrics, str) else metrics
    with fresh_code():
        against = targets_by_name(targets, protocol, scale)
        pairs = GivenPairs.of(predictions, against.pictures, masks, against.scale, bits)
        return score_pictures(pairs, against.protocol, against.scale, chosen).values


def zoom(
    source: PathLike | np.ndarray,
    destination: PathLike | None = None,
    *,
    method: str | type[Method] | None = None,
    model: str | None = None,
    scale: int | None = None,
    weights: PathLike | Run | None = None,
    reference: PathLike | np.ndarray | None = None,
    variant: str = "full",
    seed: int = 0,
    train_data: str | None = None,
    profile: str = "quick",
    format: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> np.ndarray | list[Path]:
    """Enlarges a picture. Further keywords are the method's settings.

    With a destination, it works on a file or a folder as the `zoom` command does, and returns the files that it wrote.
    Without one, it takes a file or an array as `score` does, and returns uint8 sRGB (H, W, 3). What is
    transparent then lies on white.
    """
    from benchmark.commands.zoom.job import Job, check_exist

    wide, tele, job = _array_or_path(source), None if reference is None else _array_or_path(reference), None
    check_exist(wide, tele)  # This comes before the seconds that torch takes.
    if destination is not None:
        if isinstance(wide, np.ndarray) or isinstance(tele, np.ndarray):
            raise UserError("an array is enlarged to an array: leave out the destination, or give files.")
        job = Job.of(wide, Path(destination), tele, format, overwrite)

    from benchmark.commands.zoom.choice import Choice
    from benchmark.commands.zoom.files import zoom_files, zoom_picture

    with fresh_code():
        given = Path(weights).expanduser() if weights else None
        choice = Choice(_plain(method), given, variant, seed, train_data, profile, _plain(settings), model)
        return zoom_files(job, choice, scale) if job else zoom_picture(wide, choice, scale, tele)


def _array_or_path(picture: PathLike | np.ndarray) -> Path | np.ndarray:
    return picture if isinstance(picture, np.ndarray) else Path(picture)


def _plain(value: Any) -> Any:
    """What an experiment file would say for it."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, type) and not hasattr(value, "forward"):
        return reference_to(value)
    if callable(value) and hasattr(value, "__qualname__"):  # A network's class, or a loss.
        return f"{value.__module__}:{value.__qualname__}"
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value
