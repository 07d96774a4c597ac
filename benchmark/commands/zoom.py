"""`zoom`: a method applied to the user's own files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmark.commands.trained import Wanted, find_model
from benchmark.config.loading import exported_method, profile_settings
from benchmark.config.paths import anchoring, in_settings
from benchmark.config.values import merge
from benchmark.datasets.layouts.matching import LayoutMatch, by_name
from benchmark.results.runs import is_run
from benchmark.stages.parts import assemble, start_parts
from benchmark.store import atomic
from benchmark.system.memory import keep_freed_memory
from benchmark.terminal import say, stages
from benchmark.yaml_files import validate
from methods.catalogue import find_method
from methods.exported import parts_of, read_card
from methods.facts import Method
from methods.inference import usual_tile, zoom
from methods.interface import Part, Zoomer
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.alignment.geometry import Unaligned
from zoomkit.imaging.alignment.pair import LEAST_ZOOM
from zoomkit.imaging.alignment.tele import Tele, locate_tele, place_tele
from zoomkit.imaging.bayer import fill_frame
from zoomkit.imaging.dng import write_dng
from zoomkit.imaging.files import Shot, is_raw, pictures_in, stem
from zoomkit.imaging.images import in_srgb, write_png
from zoomkit.imaging.isp import render, render_8_bits
from zoomkit.imaging.metadata import pixel_aspect
from zoomkit.imaging.picture import Picture

_TILE = 384
_MOST_PIXELS = 1_000_000_000


def find_inputs(source: Path) -> list[Path]:
    if not source.exists():
        raise UserError(f"{source} does not exist: correct the path.")
    if files := pictures_in(source) if source.is_dir() else [source]:
        return files
    raise UserError(f"{source} holds no RAW files or photographs: correct the path.")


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
        if output.suffix.lower() not in ((f".{form}",) if form else (".png", ".dng")):
            raise UserError(f"{output} must end in {f'.{form}' if form else '.png or .dng'}: choose another output.")
        if output.suffix.lower() == ".dng" and not stays_raw(path):
            cause = f"{zoomer.method.facts.name} gives RGB" if is_raw(path) else f"{path} is not RAW"
            raise UserError(f"{cause}, so there can be no DNG: write a .png.")
        if output.exists() and output.samefile(path):
            raise UserError(f"{output} is the input itself: choose another output.")
        if output.exists() and not overwrite:
            raise UserError(f"{output} exists: choose another output, or pass --overwrite.")
    return files


@dataclass(frozen=True)
class Choice:
    """Which model enlarges the pictures."""

    method: str | None = None  # By default, that of an exported file, or else bicubic.
    weights: Path | None = None  # A checkpoint, a file from `export`, or a run.
    variant: str = "full"
    seed: int = 0
    train_data: str | None = None
    profile: str = "quick"
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> type[Method]:
        card = read_card(self.weights)
        return find_method(self.method or (card.method if card else "bicubic"))

    def load(self, scale: int | None) -> Zoomer:
        if scale is not None and scale < 1:
            raise UserError(f"there is no scale x{scale}: give one such as 2 or 4.")
        kind, weights = self.kind, self.weights
        name, settings = kind.facts.name, in_settings(kind, self.settings, anchoring(Path()))
        if weights and is_run(weights):
            trained = find_model(weights, Wanted(name, self.variant, scale or 4, self.seed, self.train_data))
            say(f"Using {trained.description}.")
            return trained.load(kind, settings)
        if weights and (card := read_card(weights)):
            if scale not in (None, card.scale):
                raise UserError(f"{weights} is for x{card.scale}, not x{scale}: correct the file or the scale.")
            method = exported_method(kind, weights, card, settings, name)
            say(f"Using {name}/{card.variant} x{card.scale} of {card.run} (profile {card.profile}).")
            return assemble(method, card.scale, start_parts(parts_of(method, card.scale, weights)))
        if weights and "weights" not in kind.model_fields:
            raise UserError(
                f"{weights} is not the folder of a run, nor a file from `export`: "
                f"pass --weights runs/EXPERIMENT, if {name} needs any."
            )
        return _untrained_here(
            kind,
            scale or kind.scale_in(settings) or 4,
            self.profile,
            ({"weights": weights} if weights else {}) | settings,
        )


def _untrained_here(kind: type[Method], scale: int, profile: str, settings: dict[str, Any]) -> Zoomer:
    """A method with a checkpoint, or one that needs no weights."""
    name, recipe = kind.facts.name, profile_settings(kind.facts.name, profile)
    method = validate(kind, merge(kind.for_given_weights(recipe) if "weights" in settings else recipe, settings), name)
    if reason := method.refusal(scale) or ("it runs elsewhere" if method.elsewhere() else ""):
        raise UserError(f"{name} cannot zoom, because {reason}: change --scale or --method.")
    if lacking := method.missing_setting():
        raise UserError(lacking)
    specs = method.parts(scale)
    if any(spec.train for spec in specs.values()):
        raise UserError(f"{name} needs weights: train it with `run`, and pass --weights runs/EXPERIMENT.")
    if origin := method.origin():
        say(f"Using {name} with the weights {origin}.")
    if departures := method.departures():
        say(f"{kind.facts.title} under profile {profile}: {', '.join(departures)}.")
    parts = start_parts(specs)
    for note in (note for part in parts.values() if isinstance(part, Part) for note in part.found_departures):
        say(f"{name}: {note}.")
    return assemble(method, scale, parts)


def zoom_files(
    source: Path,
    destination: Path,
    choice: Choice,
    scale: int | None = None,
    reference: Path | None = None,
    form: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Enlarges a file, or every picture in a folder, and returns the files that it wrote."""
    if form and (form := form.lower()) not in ("png", "dng"):
        raise UserError(unknown("format", form, ("png", "dng")))
    references = find_references(find_inputs(source), reference) if reference else {}
    if references and not scale:
        wide, tele = map(Shot.read, next(iter(references.items())))
        scale = scale_between(wide, tele, choice.kind.facts.scales)
    zoomer = choice.load(scale)
    files = plan_files(source, destination, zoomer, form, overwrite)
    for output in filter(Path.exists, files):
        if any(map(output.samefile, references.values())):
            raise UserError(f"{output} is a tele view itself: choose another output.")
    for output, path in files.items():
        wide = Shot.read(path)
        zoomed = enlarge(zoomer, wide, Shot.read(references[path]) if references else None)
        with atomic(output) as scratch:
            if output.suffix.lower() == ".dng":
                write_dng(scratch, zoomed, wide.picture.frame.times(zoomer.scale), pixel_aspect(path))
            else:
                write_png(scratch, rendered(zoomed, wide, zoomer.scale), wide.picture.profile)
    say(f"Wrote {len(files)} file{'s' if len(files) > 1 else ''} at x{zoomer.scale} to {destination}")
    return list(files)


def zoom_shot(wide: Shot, choice: Choice, scale: int | None = None, tele: Shot | None = None) -> np.ndarray:
    """The enlarged picture as 8-bit sRGB (3, H, W)."""
    if tele and not scale:
        scale = scale_between(wide, tele, choice.kind.facts.scales)
    zoomer = choice.load(scale)
    wide, tele = Shot(wide.name, in_srgb(wide.picture)), tele and Shot(tele.name, in_srgb(tele.picture))
    return rendered(enlarge(zoomer, wide, tele), wide, zoomer.scale)


def rendered(zoomed: Picture, wide: Shot, scale: int) -> np.ndarray:
    return fill_frame(render_8_bits(zoomed), wide.picture.frame.times(scale))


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
        raise UserError(f"{source} is RGB, and this method needs RAW: give a RAW file, or choose an RGB --variant.")
    if picture.sensor and not picture.sensor.colour:
        raise UserError(f"{source} has no colour facts to render it with: give the camera's own file.")
    if picture.size[0] * picture.size[1] * scale**2 > _MOST_PIXELS:
        raise UserError(f"{source} would become over {_MOST_PIXELS // 10**6} megapixels: crop it, or lower --scale.")
    tele = _placed(wide, reference, scale) if reference else None
    keep_freed_memory()
    torch.manual_seed(0)
    with stages(Path(source).name) as zoomer.progress:
        return zoom(zoomer, contract, picture, usual_tile(contract, picture, zoomer.device, _TILE), tele).picture
