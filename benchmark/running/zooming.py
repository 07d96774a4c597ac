"""`zoom`: a method applied to the user's own files."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch

from benchmark.manifest import FILE, Manifest, load_manifest
from benchmark.running.config import merge
from benchmark.running.plan import part_code
from benchmark.running.predicting import assemble
from benchmark.running.training import given_parts
from benchmark.store import Store, atomic
from benchmark.terminal import say
from benchmark.yaml_files import validate
from methods.catalogue import find_method
from methods.facts import Method
from methods.inference import best_device, zoom
from methods.interface import Zoomer
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.bayer import fill_frame
from zoomkit.imaging.files import pictures_in, read_picture
from zoomkit.imaging.images import write_png
from zoomkit.imaging.isp import render_8_bits

_TILE = 256
_MOST_PIXELS = 1_000_000_000


def plan_files(source: Path, destination: Path, overwrite: bool) -> dict[Path, Path]:
    """Each output file, with its input."""
    if source.is_dir():
        files: dict[Path, Path] = {}
        for path in pictures_in(source):
            if (first := files.setdefault(destination / f"{path.stem}.png", path)) != path:
                raise UserError(f"{first} and {path.name} would both become {path.stem}.png: move one away.")
        if not files:
            raise UserError(f"{source} holds no RAW files or photographs: correct the path.")
    elif not source.exists():
        raise UserError(f"{source} does not exist: correct the path.")
    else:
        files = {destination / f"{source.stem}.png" if destination.is_dir() else destination: source}
    for output, path in files.items():
        if output.suffix.lower() != ".png":
            raise UserError(f"{output} must end in .png, which is the one format that zoom writes.")
        if output.exists() and output.samefile(path):
            raise UserError(f"{output} is the input itself: choose another output.")
        if output.exists() and not overwrite:
            raise UserError(f"{output} exists: choose another output, or pass --overwrite.")
    return files


def load_zoomer(name: str, variant: str, scale: int, weights: Path | None, settings: dict[str, Any]) -> Zoomer:
    """With a checkpoint, with what a run's folder used, or with no weights at all."""
    kind = find_method(name)
    if weights and (weights / FILE).is_file():
        return _from_run(kind, variant, scale, weights, settings)
    if weights and "weights" not in kind.model_fields:
        raise UserError(f"{weights} is not the folder of a run: pass --weights runs/EXPERIMENT, if {name} needs any.")
    method = validate(kind, settings | ({"weights": weights} if weights else {}), name)
    if reason := method.refusal(scale) or ("it runs elsewhere" if method.elsewhere() else ""):
        raise UserError(f"{name} cannot zoom, because {reason}: change --scale or --method.")
    specs = method.parts(scale)
    if any(spec.train for spec in specs.values()):
        raise UserError(f"{name} needs weights: train it with `run`, and pass --weights runs/EXPERIMENT.")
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


def zoom_file(zoomer: Zoomer, source: Path, destination: Path) -> None:
    picture, scale = read_picture(source), zoomer.scale
    contract = zoomer.method.contract(scale, picture.domain)
    if contract.domain_in == "raw" and picture.sensor is None:
        raise UserError(f"{source} is RGB, and this method needs RAW: give a RAW file, or choose an RGB --variant.")
    if picture.sensor and not picture.sensor.colour:
        raise UserError(f"{source} has no colour facts to render it with: give the camera's own file.")
    if picture.size[0] * picture.size[1] * scale**2 > _MOST_PIXELS:
        raise UserError(f"{source} would become over {_MOST_PIXELS // 10**6} megapixels: crop it, or lower --scale.")
    torch.manual_seed(0)
    shown = render_8_bits(zoom(zoomer, contract, picture, _TILE)[0])
    with atomic(destination) as scratch:
        write_png(scratch, fill_frame(shown, picture.frame.times(scale)))
