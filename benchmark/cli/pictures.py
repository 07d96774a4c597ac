"""`zoom` and `score`."""

from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

from benchmark.cli.options import Json, print_json
from benchmark.terminal import results


def zoom(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A RAW file, a photograph, or a folder of them.")],
    destination: Annotated[Path, typer.Argument(metavar="OUTPUT", help="A .dng, .png or .tif file, or a folder.")],
    method: Annotated[
        str | None, typer.Option(help="From `list methods`. Default: an exported file's, or bicubic.")
    ] = None,
    scale: Annotated[int | None, typer.Option(help="Default: 4, or what the tele view allows.")] = None,
    reference: Annotated[Path | None, typer.Option(help="The tele view, or a folder with one for each input.")] = None,
    profile: Annotated[str, typer.Option(help="The size of a method that trains on each picture.")] = "quick",
    weights: Annotated[
        Path | None,
        typer.Option(help="A checkpoint, a file from `export`, or a run such as runs/ablations or runs/ablations@2."),
    ] = None,
    variant: Annotated[str, typer.Option(help="Which of the run's variants.")] = "full",
    seed: Annotated[int, typer.Option(min=0, help="Which of the run's seeds.")] = 0,
    train_data: Annotated[str | None, typer.Option(help="In a transfer run, the sensor that trained it.")] = None,
    form: Annotated[
        str | None, typer.Option("--format", help="For a folder: dng, png or tif. Default: dng for RAW.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")] = False,
) -> None:
    """Enlarge pictures to a Bayer DNG, an 8-bit PNG or a 16-bit TIFF. Settings can be given, as in --steps=500."""
    from benchmark.commands.zoom.job import Job

    job = Job.of(source, destination, reference, form, overwrite)  # This comes before the seconds that torch takes.

    from benchmark.commands.zoom.choice import Choice
    from benchmark.commands.zoom.files import zoom_files
    from benchmark.config.values import parse_overrides

    choice = Choice(method, weights, variant, seed, train_data, profile.lower(), parse_overrides(context.args))
    zoom_files(job, choice, scale)


def score(
    predictions: Annotated[Path, typer.Argument(help="A folder with one result for each target.")],
    targets: Annotated[Path, typer.Argument()],
    protocol: Annotated[str | None, typer.Option(help="From `list protocols`. Default: rgb, or raw for .npz.")] = None,
    scale: Annotated[
        int | None, typer.Option(min=1, help="Needed by classic, and to crop targets to a multiple.")
    ] = None,
    metrics: Annotated[str, typer.Option(help="From `list metrics`, pyiqa:NAME or FILE.py:function.")] = "psnr,ssim",
    masks: Annotated[Path | None, typer.Option(help="A folder of masks, white where a pixel counts.")] = None,
    bits: Annotated[int | None, typer.Option(min=8, max=16, help="How many bits of 16-bit files count.")] = None,
    json: Json = False,
) -> None:
    """Score a folder of predictions against a folder of targets, paired by name."""
    from benchmark.commands.score import score as score_pictures

    scored = score_pictures(predictions, targets, protocol, scale, metrics.split(","), masks, bits)
    rules, name, values = scored.protocol, scored.protocol.name, scored.values
    by_image = values.groupby("image", sort=False)
    images = {str(image): _by_metric(own) for image, own in by_image}
    mean = _by_metric(values)
    coverage = by_image["coverage"].first().to_dict()
    if json:
        described = {"name": name, "version": rules.version, "fingerprint": rules.fingerprint}
        print_json({"mean": mean, "images": images, "coverage": coverage, "protocol": described})
        return
    facts = scored.metrics
    width = max(map(len, [*images, "mean"]))
    lines = [*zip(images, images.values(), coverage.values(), strict=True), ("mean", mean, fmean(coverage.values()))]
    for image, means, share in lines:
        cells = [f"{facts[metric].heading} {value:.{facts[metric].digits}f}" for metric, value in means.items()]
        if masks:
            cells.append(f"coverage {share:.1%}")
        results.print(f"{image:{width}}", *cells, sep="  ", soft_wrap=True)
    results.print(f"Protocol {name} (version {rules.version}): {rules.description}.", soft_wrap=True)


def _by_metric(values: Any) -> dict[str, float]:
    return values.groupby("metric", sort=False)["value"].mean().to_dict()
