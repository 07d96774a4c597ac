"""Enlarging files and arrays."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark.commands.zoom.choice import Choice
from benchmark.commands.zoom.reference import find_references, protect_references, scale_between, views_for
from benchmark.stages.predict import zoom_seeded
from benchmark.store import atomic
from benchmark.system.memory import keep_freed_memory
from benchmark.terminal import say, stages
from methods.inference import usual_tile
from methods.interface import Zoomer
from zoomkit.errors import UserError, WrongRange, unknown
from zoomkit.imaging.files import NamedPicture, is_packed, is_raw, pictures_in
from zoomkit.imaging.images import in_srgb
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


def _read(given: Path | np.ndarray, name: str = "") -> tuple[NamedPicture, Development | None]:
    """Returns a picture as it is meant to be seen. Messages call an array by `name`."""
    if isinstance(given, np.ndarray):
        return NamedPicture.of_array(name, given), None
    if not given.is_file() or not is_raw(given) or is_packed(given):
        return NamedPicture.read(given), None
    picture, development = read_for_showing(given)
    return NamedPicture(str(given), picture), development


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
        first, its_reference = map(NamedPicture.read, next(iter(references.items())))
        scale = scale_between(first, its_reference, choice.kind.facts.scales)
    zoomer = choice.load(scale)
    files = plan_files(source, destination, zoomer, form, overwrite)
    protect_references(references.values(), files)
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
    (wide, development), scale, kind = _read(path), zoomer.scale, _FORMATS[output.suffix.lower()[1:]]
    zoomed = enlarge(zoomer, wide, _read(reference)[0] if reference else None)
    picture, exif = wide.picture, Exif.read(path)
    with atomic(output) as scratch:
        if kind == "dng" and development:
            enlarged = replace(development, crop=development.crop.times(scale))
            write_dng(scratch, zoomed, picture.frame.times(scale), enlarged, exif)
        else:
            pixels = shown(zoomed, picture.frame, development, scale, np.uint16 if kind == "tif" else np.uint8)
            write_shown(scratch, pixels, picture.profile, exif)


def zoom_picture(
    source: Path | np.ndarray, choice: Choice, scale: int | None = None, reference: Path | np.ndarray | None = None
) -> np.ndarray:
    """Returns the enlarged picture as 8-bit sRGB (H, W, 3)."""
    wide, development = _read(source, "the input")
    other = None if reference is None else _read(reference, "the reference")[0]
    if other and not scale:
        scale = scale_between(wide, other, choice.kind.facts.scales)
    zoomer = choice.load(scale)
    given = [replace(named, picture=in_srgb(named.picture)) for named in (wide, other) if named]
    return shown(enlarge(zoomer, *given), wide.picture.frame, development, zoomer.scale, np.uint8)


def enlarge(zoomer: Zoomer, wide: NamedPicture, reference: NamedPicture | None = None) -> Picture:
    picture, source, scale, name = wide.picture, wide.name, zoomer.scale, zoomer.method.facts.name
    contract = zoomer.method.contract(scale, picture.domain)
    if contract.domain_in == "raw" and picture.sensor is None:
        raise UserError(f"{source} is RGB, and this method needs RAW: give a RAW file, or choose a model for RGB.")
    if picture.sensor and not picture.sensor.colour:
        raise UserError(f"{source} has no colour facts to render it with: give the camera's own file.")
    if picture.size[0] * picture.size[1] * scale**2 > _MOST_PIXELS:
        raise UserError(f"{source} would become over {_MOST_PIXELS // 10**6} megapixels: crop it, or lower --scale.")
    views = views_for(name, contract, wide, reference, scale)
    keep_freed_memory()
    with stages(Path(source).name) as zoomer.progress:
        return zoom_seeded(zoomer, picture, views, usual_tile(contract, picture, zoomer.device, _TILE), 0).picture
