"""`zoom` and `score`."""

from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from benchmark.cli.options import Json, print_json
from benchmark.terminal import results, say, working
from zoomkit.errors import UserError, unknown


def zoom(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A RAW file, a photograph, or a folder of them.")],
    destination: Annotated[Path, typer.Argument(metavar="OUTPUT", help="A .dng or .png file, or a folder.")],
    method: Annotated[str, typer.Option(help="A name from `list methods`.")] = "bicubic",
    scale: Annotated[int | None, typer.Option(help="Default: 4, or what the tele view allows.")] = None,
    reference: Annotated[Path | None, typer.Option(help="The tele view, or a folder with one for each input.")] = None,
    profile: Annotated[str, typer.Option(help="The size of a method that trains on each picture.")] = "quick",
    weights: Annotated[
        Path | None, typer.Option(help="A checkpoint, or a run's folder such as runs/ablations.")
    ] = None,
    variant: Annotated[str, typer.Option(help="Which of the run's variants.")] = "full",
    form: Annotated[
        str | None, typer.Option("--format", help="For a folder: dng or png. Default: dng for RAW.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")] = False,
) -> None:
    """Enlarge pictures to a Bayer DNG or an 8-bit PNG. The method's settings can be given, as in --steps=500."""
    from benchmark.running.values import parse_overrides
    from benchmark.running.zooming import (
        find_inputs,
        find_references,
        load_zoomer,
        plan_files,
        scale_between,
        zoom_file,
    )
    from methods.catalogue import find_method

    if form and (form := form.lower()) not in ("png", "dng"):
        raise UserError(unknown("format", form, ("png", "dng")))
    references = find_references(find_inputs(source), reference) if reference else {}
    if references and not scale:
        scale = scale_between(*next(iter(references.items())), find_method(method).facts.scales)
    zoomer = load_zoomer(method, variant, scale or 4, weights, profile.lower(), parse_overrides(context.args))
    files = plan_files(source, destination, zoomer, form, overwrite)
    for output in (each for each in files if any(each.exists() and each.samefile(t) for t in references.values())):
        raise UserError(f"{output} is a tele view itself: choose another output.")
    for output, path in files.items():
        zoom_file(zoomer, path, output, references.get(path))
    say(f"Wrote {len(files)} file{'s' * (len(files) > 1)} at x{zoomer.scale} to {destination}")


def score(
    predictions: Annotated[Path, typer.Argument(help="A folder with one result for each target.")],
    targets: Annotated[Path, typer.Argument()],
    protocol: Annotated[str | None, typer.Option(help="From `list protocols`. Default: rgb, or raw for .npz.")] = None,
    scale: Annotated[
        int | None, typer.Option(min=1, help="Needed by classic, and to crop targets to a multiple.")
    ] = None,
    metrics: Annotated[str, typer.Option(help="From `list metrics`.")] = "psnr,ssim",
    masks: Annotated[Path | None, typer.Option(help="A folder of masks, white where a pixel counts.")] = None,
    json: Json = False,
) -> None:
    """Score a folder of predictions against a folder of targets, paired by name."""
    from benchmark.scoring.availability import fetch_metric
    from benchmark.scoring.catalogue import METRICS
    from benchmark.scoring.folders import find_partners, find_targets, score_files
    from benchmark.scoring.protocols import PROTOCOLS
    from zoomkit.imaging.files import is_packed

    wanted = find_targets(targets)
    name = (protocol or ("raw" if all(map(is_packed, wanted.values())) else "rgb")).lower()
    if name not in PROTOCOLS:
        raise UserError(unknown("protocol", name, PROTOCOLS))
    rules = PROTOCOLS[name]
    if rules.needs_scale and scale is None:
        raise UserError(f"the {name} protocol shaves a border as wide as the scale: pass --scale.")
    chosen = list(dict.fromkeys(metric.strip().lower() for metric in metrics.split(",")))
    for metric in chosen:
        if metric not in METRICS:
            raise UserError(unknown("metric", metric, METRICS))
        fetch_metric(metric)
    given = find_partners(wanted, predictions, "prediction", scale)
    counted = find_partners(wanted, masks, "mask", scale) if masks else {}
    scored = {
        image: score_files(given[image], target, counted.get(image), rules, chosen, scale)
        for image, target in working(list(wanted.items()), "score")
    }
    images = {image: {metric: fmean(each.values[metric]) for metric in chosen} for image, each in scored.items()}
    mean = {metric: fmean(value for each in scored.values() for value in each.values[metric]) for metric in chosen}
    coverage = {image: each.coverage for image, each in scored.items()}
    if json:
        described = {"name": name, "version": rules.version, "fingerprint": rules.fingerprint}
        print_json({"mean": mean, "images": images, "coverage": coverage, "protocol": described})
        return
    width = max(map(len, [*images, "mean"]))
    lines = [*zip(images, images.values(), coverage.values(), strict=True), ("mean", mean, fmean(coverage.values()))]
    for image, values, share in lines:
        cells = [f"{METRICS[metric].heading} {value:.{METRICS[metric].digits}f}" for metric, value in values.items()]
        results.print(f"{image:{width}}", *cells, *[f"coverage {share:.1%}"] * bool(masks), sep="  ", soft_wrap=True)
    results.print(f"Protocol {name} (version {rules.version}): {rules.description}.", soft_wrap=True)
