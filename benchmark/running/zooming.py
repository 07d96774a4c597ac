"""`zoom`: a method applied to the user's own files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch

from benchmark.datasets.layouts.found import Found, by_name
from benchmark.manifest import FILE, Manifest, load_manifest
from benchmark.running.config import recipe_of
from benchmark.running.keys import part_code
from benchmark.running.memory import keep_freed_memory
from benchmark.running.predicting import assemble
from benchmark.running.training import given_parts
from benchmark.running.values import merge
from benchmark.store import Store, atomic
from benchmark.terminal import say, stages
from benchmark.yaml_files import validate
from methods.catalogue import find_method
from methods.facts import Method
from methods.inference import best_device, zoom
from methods.interface import Zoomer
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.alignment.geometry import Unaligned
from zoomkit.imaging.alignment.pair import LEAST_ZOOM
from zoomkit.imaging.alignment.tele import Tele, locate_tele, place_tele
from zoomkit.imaging.bayer import fill_frame
from zoomkit.imaging.dng import write_dng
from zoomkit.imaging.files import is_raw, pictures_in, read_picture, stem
from zoomkit.imaging.images import write_png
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


def load_zoomer(
    name: str, variant: str, scale: int, weights: Path | None, profile: str, settings: dict[str, Any]
) -> Zoomer:
    """With a checkpoint, with what a run's folder used, or with no weights at all."""
    kind = find_method(name)
    if weights and (weights / FILE).is_file():
        return _from_run(kind, variant, scale, weights, settings)
    if weights and "weights" not in kind.model_fields:
        raise UserError(f"{weights} is not the folder of a run: pass --weights runs/EXPERIMENT, if {name} needs any.")
    settings, recipe = ({"weights": weights} if weights else {}) | settings, recipe_of(kind.facts.name, profile)
    method = validate(kind, merge(kind.for_given_weights(recipe) if "weights" in settings else recipe, settings), name)
    if reason := method.refusal(scale) or ("it runs elsewhere" if method.elsewhere() else ""):
        raise UserError(f"{name} cannot zoom, because {reason}: change --scale or --method.")
    specs = method.parts(scale)
    if any(spec.train for spec in specs.values()):
        raise UserError(f"{name} needs weights: train it with `run`, and pass --weights runs/EXPERIMENT.")
    if departures := method.departures():
        say(f"{kind.facts.title} under profile {profile}: {', '.join(departures)}.")
    return resolve_name(kind.facts.implementation)(method, scale, given_parts(specs)).to(best_device())


def _from_run(kind: type[Method], variant: str, scale: int, run: Path, settings: dict[str, Any]) -> Zoomer:
    name = kind.facts.name
    manifest = load_manifest(run)
    if not isinstance(manifest, Manifest):
        raise UserError(f"{run} trained nothing: give the folder of another run.")
    own = {each.variant: each for each in manifest.variants if each.method == kind.facts.name}
    if variant not in own:
        raise UserError(f"{run}: {unknown('variant', variant, own)}" if own else f"{run} has no {name}: run it first.")
    model = next((model for model in own[variant].models if model.scale == scale), None)
    if model is None:
        raise UserError(f"{run} has no {name} {variant} at x{scale}: run it with --scales={scale}, or change --scale.")
    method, store = validate(kind, merge(own[variant].settings, settings), name), Store(run.resolve().parent)
    for part, key in model.parts.items():
        path, known = store.folder("parts", key) / "weights.pt", manifest.parts.get(key)
        if not known or not path.is_file() or store.digest(path, remember=False) != known.record.sha256:
            raise UserError(f"{path} is missing, or is not what {run} was scored with: run the experiment again.")
        if not key.endswith(part_code(method.parts(scale)[part])):
            say(f"{name}'s code has changed since its {part} were trained, so results may differ from the run's.")
    trained = kind.model_validate(own[variant].settings).parts(scale)
    if method.parts(scale) != trained:
        raise UserError(f"{run}'s weights were trained with other settings: leave out --{', --'.join(settings)}.")
    return assemble(store, method, scale, model.parts)


def find_references(files: Iterable[Path], reference: Path) -> dict[Path, Path]:
    """Each input's tele view: the one file, or the file of the same name in a folder."""
    files = list(files)
    if not reference.is_dir():
        if len(files) > 1:
            raise UserError(f"{reference} is one tele view for {len(files)} inputs: give a folder with their names.")
        return {files[0]: reference}
    named = by_name(reference, Found(""))
    for file in (file for file in files if stem(file).casefold() not in named):
        raise UserError(f"{reference} has no tele view called {stem(file)}: add one, or move {file.name} away.")
    return {file: named[stem(file).casefold()] for file in files}


def scale_between(wide: Path, tele: Path, scales: Sequence[int]) -> int:
    """The largest of the scales that the tele view is close enough for."""
    with _blaming(wide, tele):
        zoom = locate_tele(read_picture(wide), read_picture(tele))[1]
    return max((scale for scale in scales if zoom >= LEAST_ZOOM * scale), default=min(scales))


@contextmanager
def _blaming(wide: Path, tele: Path) -> Iterator[None]:
    try:
        yield
    except Unaligned as error:
        raise UserError(
            f"{wide} and {tele}: {error}. Give the wide view as INPUT, and its tele view as --reference."
        ) from None


def _placed(picture: Picture, source: Path, reference: Path, scale: int) -> Tele:
    wide, tele = (Picture(render(each)) for each in (picture, read_picture(reference)))
    with _blaming(source, reference):
        return place_tele(wide, tele, locate_tele(wide, tele)[0], scale, match_colour=True)


def zoom_file(zoomer: Zoomer, source: Path, destination: Path, reference: Path | None = None) -> None:
    picture, scale, name = read_picture(source), zoomer.scale, zoomer.method.facts.name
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
    tele = _placed(picture, source, reference, scale) if reference else None
    keep_freed_memory()
    torch.manual_seed(0)
    with stages(source.name) as zoomer.progress:
        zoomed, frame = zoom(zoomer, contract, picture, _TILE, tele).picture, picture.frame.times(scale)
    with atomic(destination) as scratch:
        if destination.suffix.lower() == ".dng":
            write_dng(scratch, zoomed, frame, pixel_aspect(source))
        else:
            write_png(scratch, fill_frame(render_8_bits(zoomed), frame))
