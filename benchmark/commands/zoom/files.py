"""Enlarging files and arrays."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from benchmark.commands.zoom.choice import Choice
from benchmark.commands.zoom.job import Job, form_of
from benchmark.commands.zoom.reference import find_references, protect_references, scale_between, views_for
from benchmark.store import atomic
from benchmark.system.memory import keep_freed_memory
from benchmark.system.signals import unwinding_on_termination
from benchmark.terminal import say, stages
from methods.facts import Contract
from methods.inference import usual_tile, zoom_in_pieces
from methods.interface import Zoomer
from zoomkit.errors import UserError, WrongRange
from zoomkit.imaging.files import is_packed, is_raw
from zoomkit.imaging.output.dng import write_dng_rows
from zoomkit.imaging.output.exif import Exif
from zoomkit.imaging.output.original import Original
from zoomkit.imaging.output.rendered import STRIP, Shown
from zoomkit.imaging.output.rows import Pieces, Rows
from zoomkit.imaging.output.writers import write_png, write_tiff
from zoomkit.imaging.packed import write_packed
from zoomkit.seeds import seeded
from zoomkit.tiling import Box

T = TypeVar("T")
_TILE = 384
_MOST_PIXELS = 1_000_000_000
# An output with more pixels is always made of pieces, of at most this side, since a network's last layers hold
# dozens of floats for each.
_LARGE, _LARGEST_PIECE = 100_000_000, 768


def zoom_files(job: Job, choice: Choice, scale: int | None = None) -> list[Path]:
    """Enlarges a file, or every picture in a folder, and returns the files that it wrote.

    A picture that cannot be enlarged does not stop the others. It is raised for once they are written.
    """
    references = find_references(job.inputs, job.reference) if job.reference else {}
    if references and not scale:
        first, its_reference = (Original.read(path).named for path in next(iter(references.items())))
        scale = scale_between(first, its_reference, choice.scales)
    zoomer = replace(choice, is_for_packed=all(map(is_packed, job.inputs))).load(scale)
    method = zoomer.method
    files = job.outputs(
        choice.model or method.facts.name, lambda: method.contract(zoomer.scale, "raw").domain_out == "raw"
    )
    protect_references(references.values(), files)
    written, problems = [], []
    for output, path in files.items():
        try:
            _check_geometry(zoomer, path, choice)
            if is_packed(path):
                _zoom_packed(zoomer, path, output)
            else:
                _zoom_file(zoomer, path, references.get(path), output)
            written.append(output)
        except WrongRange:
            raise
        except UserError as error:
            problems.append(str(error))
    if written:
        say(f"Wrote {len(written)} file{'s' if len(written) > 1 else ''} at x{zoomer.scale} to {job.destination}")
    *others, last = dict.fromkeys(problems) or [""]
    for problem in others:
        say(problem)
    if last:
        raise UserError(last)
    return written


def _read(given: Path | np.ndarray, name: str = "") -> Original:
    """Says what of a file will not reach the output. Messages call an array by `name`."""
    if isinstance(given, np.ndarray):
        return Original.of_array(name, given)
    try:
        with _within_memory(given):
            original = Original.read(given)
    except PermissionError as error:
        raise UserError(f"{given} cannot be opened ({error.strerror}): correct its permissions.") from error
    for note in original.notes:
        say(note)
    return original


def _zoom_file(zoomer: Zoomer, path: Path, reference: Path | None, output: Path) -> None:
    wide, contract = _prepared(zoomer, _read(path))
    tele, exif, form, scale = _read(reference) if reference else None, Exif.read(path), form_of(output), zoomer.scale
    shown = Shown(wide, scale, np.uint16 if form == "tif" or wide.needs_16_bits else np.uint8)
    frame = wide.picture.frame.times(scale)

    def write(pieces: Pieces) -> None:
        if form != "dng":
            writer = write_tiff if form == "tif" else write_png
            writer(scratch, shown, shown.strips(pieces, contract.domain_out == "raw"), exif)
            return
        assert wide.development and wide.picture.sensor
        planes = Rows(pieces, Box(0, 0, *wide.picture.pixels.shape[1:]).times(scale).shape)
        development = replace(wide.development, crop=wide.development.crop.times(scale))
        write_dng_rows(scratch, planes, wide.picture.sensor, frame, development, exif)

    with unwinding_on_termination(), atomic(output) as scratch:
        if form != "png":  # Only a PNG is compressed, so that its size is not known.
            _check_room(output, shown.nbytes if form == "tif" else 2 * frame.shape[0] * frame.shape[1])
        _enlarge(zoomer, contract, wide, tele, write)


def _zoom_packed(zoomer: Zoomer, path: Path, output: Path) -> None:
    """Writes a challenge's submission, which keeps the file's `max_val`."""
    wide, contract = _read(path), zoomer.method.contract(zoomer.scale, "raw")
    if contract.domain_in != "raw":
        raise UserError(f"{path} has no colour facts to render it with: choose a model that takes RAW.")
    _check_size(zoomer, wide)
    assert wide.picture.sensor

    def gather(pieces: Pieces) -> np.ndarray:
        planes = np.empty((4, *Box(0, 0, *wide.picture.pixels.shape[1:]).times(zoomer.scale).shape), np.float32)
        for box, piece in pieces:
            planes[box.index] = piece
        return planes

    with unwinding_on_termination(), atomic(output) as scratch:
        write_packed(scratch, _enlarge(zoomer, contract, wide, None, gather), wide.picture.sensor.white)


def _check_geometry(zoomer: Zoomer, path: Path, choice: Choice) -> None:
    """A model of the other geometry would shift each plane by half a pixel of the mosaic, or more."""
    method = zoomer.method
    if not is_raw(path) or "raw_geometry" in choice.settings or method.contract(zoomer.scale, "raw").domain_in != "raw":
        return
    if is_packed(path) and method.raw_geometry == "bayer":
        raise UserError(
            f"{path} is taken for an NTIRE RAW input, and this model is for Bayer geometry: train it with "
            "--degradation=ntire-raw, or pass --raw_geometry=bayer if the file is a real mosaic."
        )
    if not is_packed(path) and method.raw_geometry == "planes":
        raise UserError(f"{path} is a real mosaic, and this model is for the NTIRE RAW geometry: choose another.")


def _check_room(output: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(output.parent).free):
        raise UserError(
            f"{output} would take {needed / 1e9:.1f} GB, and its disk has {free / 1e9:.1f} GB free: make room."
        )


def zoom_picture(
    source: Path | np.ndarray, choice: Choice, scale: int | None = None, reference: Path | np.ndarray | None = None
) -> np.ndarray:
    """Returns the enlarged picture as 8-bit sRGB (H, W, 3). What is transparent lies on white."""
    wide = _read(source, "the input").in_srgb()
    tele = None if reference is None else _read(reference, "the reference").in_srgb()
    if tele and not scale:
        scale = scale_between(wide.named, tele.named, choice.scales)
    zoomer = choice.load(scale)
    if isinstance(source, Path) and not is_packed(source):
        _check_geometry(zoomer, source, choice)
    if wide.alpha is not None:
        say(f"{wide.name} is partly transparent, and is returned on white: give a destination to keep its alpha.")
    wide, contract = _prepared(zoomer, wide.on_white())
    shown = Shown(wide, zoomer.scale, np.uint8)

    def gather(pieces: Pieces) -> np.ndarray:
        pixels = np.empty(shown.shape, np.uint8)
        for number, strip in enumerate(shown.strips(pieces, contract.domain_out == "raw")):
            pixels[number * STRIP : (number + 1) * STRIP] = strip
        return pixels

    return _enlarge(zoomer, contract, wide, tele, gather)


def _prepared(zoomer: Zoomer, wide: Original) -> tuple[Original, Contract]:
    """Checks that the method can enlarge the picture, and returns that in the domain which the method takes."""
    picture, source = wide.picture, wide.name
    contract = zoomer.method.contract(zoomer.scale, picture.domain)
    if contract.domain_in == "raw" and picture.sensor is None:
        raise UserError(f"{source} is RGB, and this method needs RAW: give a RAW file, or choose a model for RGB.")
    if picture.sensor and not picture.sensor.colour:
        raise UserError(f"{source} has no colour facts to render it with: give the camera's own file.")
    _check_size(zoomer, wide)
    return wide.rendered() if contract.domain_in == "rgb" else wide, contract


def _check_size(zoomer: Zoomer, wide: Original) -> None:
    if _output_pixels(zoomer, wide) > _MOST_PIXELS:
        raise UserError(f"{wide.name} would become over {_MOST_PIXELS // 10**6} megapixels: crop it, or lower --scale.")


def _output_pixels(zoomer: Zoomer, wide: Original) -> int:
    return wide.picture.size[0] * wide.picture.size[1] * zoomer.scale**2


def _enlarge(
    zoomer: Zoomer, contract: Contract, wide: Original, tele: Original | None, take: Callable[[Pieces], T]
) -> T:
    views = views_for(zoomer.method.facts.name, contract, wide, tele, zoomer.scale)
    tile = usual_tile(contract, wide.picture, zoomer.device, _TILE)
    if _output_pixels(zoomer, wide) > _LARGE:
        tile = min(_TILE, _LARGEST_PIECE // zoomer.scale)
    keep_freed_memory()
    with _within_memory(wide.name), stages(Path(wide.name).name) as zoomer.progress, seeded(0):
        return zoom_in_pieces(zoomer, contract, wide.picture, tile, views, take)


@contextmanager
def _within_memory(name: str | Path) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, torch raises no error of its own kind.
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise UserError(f"the memory does not suffice for {name}: crop it, or lower --scale.") from error
        raise
