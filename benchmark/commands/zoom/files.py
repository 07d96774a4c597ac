"""Enlarging files and arrays."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from benchmark.commands.zoom.choice import Choice
from benchmark.datasets.layouts.matching import LayoutMatch, by_name
from benchmark.store import atomic
from benchmark.system.memory import keep_freed_memory
from benchmark.terminal import say, stages
from methods.inference import usual_tile, zoom
from methods.interface import Zoomer
from zoomkit.errors import UserError, WrongRange, unknown
from zoomkit.imaging.alignment.geometry import Unaligned
from zoomkit.imaging.alignment.pair import LEAST_ZOOM
from zoomkit.imaging.alignment.tele import Tele, locate_tele, place_tele
from zoomkit.imaging.files import Shot, is_packed, is_raw, pictures_in, stem
from zoomkit.imaging.images import in_srgb
from zoomkit.imaging.isp import render
from zoomkit.imaging.output.development import Development, read_for_showing
from zoomkit.imaging.output.dng import write_dng
from zoomkit.imaging.output.exif import Exif
from zoomkit.imaging.output.rendered import shown, write_shown
from zoomkit.imaging.picture import Picture

_TILE = 384
_FORMATS = {"png": "png", "dng": "dng", "tif": "tif", "tiff": "tif"}
_MOST_PIXELS = 1_000_000_000


def find_inputs(source: Path) -> list[Path]:
    if not source.exists():
        raise UserError(f"{source} does not exist: correct the path.")
    if files := pictures_in(source) if source.is_dir() else [source]:
        return files
    raise UserError(f"{source} holds no RAW files or photographs: correct the path.")


@dataclass(frozen=True)
class Source:
    """An input as it is meant to be seen."""

    shot: Shot
    development: Development | None = None

    @classmethod
    def read(cls, path: Path) -> "Source":
        if not path.is_file() or not is_raw(path) or is_packed(path):
            return cls(Shot.read(path))
        picture, development = read_for_showing(path)
        return cls(Shot(str(path), picture), development)


def plan_files(source: Path, destination: Path, zoomer: Zoomer, form: str | None, overwrite: bool) -> dict[Path, Path]:
    """Each output file, with its input. In a folder, RAW stays RAW if the method gives that."""

    def stays_raw(path: Path) -> bool:
        return is_raw(path) and zoomer.method.contract(zoomer.scale, "raw").domain_out == "raw"

    files: dict[Path, Path] = {}
    for path in find_inputs(source):
        named = destination / f"{path.stem}.{form or ('dng' if stays_raw(path) else 'png')}"
        output = named if source.is_dir() or destination.is_dir() else destination
        if (first := files.setdefault(output, path)) != path:
            raise UserError(f"{first} and {path.name} would both become {output.name}: move one away.")
        kind = _FORMATS.get(output.suffix.lower()[1:])
        if kind is None or (form and kind != _FORMATS[form]):
            raise UserError(
                f"{output} must end in {f'.{form}' if form else '.png, .tif or .dng'}: choose another output."
            )
        if kind == "dng" and not stays_raw(path):
            cause = f"{zoomer.method.facts.name} gives RGB" if is_raw(path) else f"{path} is not RAW"
            raise UserError(f"{cause}, so there can be no DNG: write a .png.")
        if output.exists() and output.samefile(path):
            raise UserError(f"{output} is the input itself: choose another output.")
    if overwrite or not (existing := [output for output in files if output.exists()]):
        return files
    if len(existing) == len(files):
        raise UserError(f"{existing[0]} exists: choose another output, or pass --overwrite.")
    say(f"{len(existing)} outputs exist, such as {existing[0]}, and stay as they are unless you pass --overwrite.")
    return {output: path for output, path in files.items() if output not in existing}


def zoom_files(
    source: Path,
    destination: Path,
    choice: Choice,
    scale: int | None = None,
    reference: Path | None = None,
    form: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Enlarges a file, or every picture in a folder, and returns the files that it wrote.

    A picture that cannot be enlarged does not stop the others. It is raised for once they are written.
    """
    if form and (form := form.lower()) not in _FORMATS:
        raise UserError(unknown("format", form, _FORMATS))
    references = find_references(find_inputs(source), reference) if reference else {}
    if references and not scale:
        wide, tele = map(Shot.read, next(iter(references.items())))
        scale = scale_between(wide, tele, choice.kind.facts.scales)
    zoomer = choice.load(scale)
    files = plan_files(source, destination, zoomer, form, overwrite)
    for output in filter(Path.exists, files):
        if any(map(output.samefile, references.values())):
            raise UserError(f"{output} is a tele view itself: choose another output.")
    written, problems = [], []
    for output, path in files.items():
        try:
            _zoom_file(zoomer, path, references.get(path), output)
            written.append(output)
        except WrongRange:
            raise
        except UserError as error:
            problems.append(str(error))
    if written:
        say(f"Wrote {len(written)} file{'s' if len(written) > 1 else ''} at x{zoomer.scale} to {destination}")
    *others, last = dict.fromkeys(problems) or [""]
    for problem in others:
        say(problem)
    if last:
        raise UserError(last)
    return written


def _zoom_file(zoomer: Zoomer, path: Path, reference: Path | None, output: Path) -> None:
    wide, scale, kind = Source.read(path), zoomer.scale, _FORMATS[output.suffix.lower()[1:]]
    zoomed = enlarge(zoomer, wide.shot, Source.read(reference).shot if reference else None)
    picture, development, exif = wide.shot.picture, wide.development, Exif.read(path)
    with atomic(output) as scratch:
        if kind == "dng" and development:
            enlarged = replace(development, crop=development.crop.times(scale))
            write_dng(scratch, zoomed, picture.frame.times(scale), enlarged, exif)
        else:
            pixels = shown(zoomed, picture.frame, development, scale, np.uint16 if kind == "tif" else np.uint8)
            write_shown(scratch, pixels, picture.profile, exif)


def zoom_source(wide: Source, choice: Choice, scale: int | None = None, tele: Source | None = None) -> np.ndarray:
    """The enlarged picture as 8-bit sRGB (H, W, 3)."""
    if tele and not scale:
        scale = scale_between(wide.shot, tele.shot, choice.kind.facts.scales)
    zoomer = choice.load(scale)
    shots = [Shot(each.shot.name, in_srgb(each.shot.picture)) for each in (wide, tele) if each]
    return shown(enlarge(zoomer, *shots), wide.shot.picture.frame, wide.development, zoomer.scale, np.uint8)


def find_references(files: Iterable[Path], reference: Path) -> dict[Path, Path]:
    """Each input's tele view: the one file, or the file of the same name in a folder."""
    files = list(files)
    if not reference.is_dir():
        if len(files) > 1:
            raise UserError(f"{reference} is one tele view for {len(files)} inputs: give a folder with their names.")
        return {files[0]: reference}
    named = by_name(pictures_in(reference), LayoutMatch(""))
    if lone := [file for file in files if stem(file).casefold() not in named]:
        raise UserError(f"{reference} has no tele view called {stem(lone[0])}: add one, or move {lone[0].name} away.")
    return {file: named[stem(file).casefold()] for file in files}


def scale_between(wide: Shot, tele: Shot, scales: Sequence[int]) -> int:
    """The largest of the scales that the tele view is close enough for."""
    with _blaming(wide, tele):
        zoom = locate_tele(wide.picture, tele.picture)[1]
    return max((scale for scale in scales if zoom >= LEAST_ZOOM * scale), default=min(scales))


@contextmanager
def _blaming(wide: Shot, tele: Shot) -> Iterator[None]:
    try:
        yield
    except Unaligned as error:
        raise UserError(
            f"{wide.name} and {tele.name}: {error}. Give the wide view as INPUT, and its tele view as --reference."
        ) from None


def _placed(source: Shot, reference: Shot, scale: int) -> Tele:
    wide, tele = (Picture(render(each.picture)) for each in (source, reference))
    with _blaming(source, reference):
        return place_tele(wide, tele, locate_tele(wide, tele)[0], scale, match_colour=True)


def enlarge(zoomer: Zoomer, wide: Shot, reference: Shot | None = None) -> Picture:
    picture, source, scale, name = wide.picture, wide.name, zoomer.scale, zoomer.method.facts.name
    contract = zoomer.method.contract(scale, picture.domain)
    if contract.tele != bool(reference):
        raise UserError(
            f"{name} needs a tele view: pass --reference TELE."
            if contract.tele
            else f"{name} takes no tele view: leave out --reference, or pass --method zedusr."
        )
    if contract.domain_in == "raw" and picture.sensor is None:
        raise UserError(f"{source} is RGB, and this method needs RAW: give a RAW file, or choose a model for RGB.")
    if picture.sensor and not picture.sensor.colour:
        raise UserError(f"{source} has no colour facts to render it with: give the camera's own file.")
    if picture.size[0] * picture.size[1] * scale**2 > _MOST_PIXELS:
        raise UserError(f"{source} would become over {_MOST_PIXELS // 10**6} megapixels: crop it, or lower --scale.")
    tele = _placed(wide, reference, scale) if reference else None
    keep_freed_memory()
    torch.manual_seed(0)
    with stages(Path(source).name) as zoomer.progress:
        return zoom(zoomer, contract, picture, usual_tile(contract, picture, zoomer.device, _TILE), tele).picture
