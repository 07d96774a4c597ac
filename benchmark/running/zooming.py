"""`zoom`: a method applied to the user's own files."""

from pathlib import Path

from benchmark.manifest import Manifest, load_manifest
from benchmark.running.predicting import assemble
from benchmark.store import Store, atomic
from methods.catalogue import find_method
from methods.inference import zoom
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


def load_zoomer(name: str, variant: str, scale: int, run: Path | None) -> Zoomer:
    """With the settings and weights that a run used, from that run's folder."""
    kind = find_method(name)
    if scale not in kind.facts.scales:
        raise UserError(f"{name} has no x{scale}: pass --scale {' or '.join(map(str, kind.facts.scales))}.")
    if run is None:
        if kind().parts(scale):
            raise UserError(f"{name} needs weights: train it with `run`, and pass --weights runs/EXPERIMENT.")
        return assemble(Store(Path()), kind(), scale, {})
    manifest = load_manifest(run)
    variants = manifest.variants if isinstance(manifest, Manifest) else ()
    own = {each.variant: each for each in variants if each.method == kind.facts.name}
    if variant not in own:
        raise UserError(f"{run}: {unknown('variant', variant, own)}" if own else f"{run} has no {name}: run it first.")
    model = next((model for model in own[variant].models if model.scale == scale), None)
    if model is None:
        raise UserError(f"{run} has no {name} {variant} at x{scale}: run it with --scales={scale}, or change --scale.")
    return assemble(Store(run.resolve().parent), kind.model_validate(own[variant].settings), scale, model.parts)


def zoom_file(zoomer: Zoomer, source: Path, destination: Path) -> None:
    picture, scale = read_picture(source), zoomer.scale
    contract = zoomer.method.contract(scale, picture.domain)
    if contract.domain_in == "raw" and picture.sensor is None:
        raise UserError(f"{source} is RGB, and this method needs RAW: give a RAW file, or choose an RGB --variant.")
    if picture.sensor and not picture.sensor.colour:
        raise UserError(f"{source} has no colour facts to render it with: give the camera's own file.")
    if picture.size[0] * picture.size[1] * scale**2 > _MOST_PIXELS:
        raise UserError(f"{source} would become over {_MOST_PIXELS // 10**6} megapixels: crop it, or lower --scale.")
    shown = render_8_bits(zoom(zoomer, contract, picture, _TILE)[0])
    with atomic(destination) as scratch:
        write_png(scratch, fill_frame(shown, picture.frame.times(scale)))
