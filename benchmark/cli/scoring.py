"""`score`."""

import math
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchmark.cli.options import Json, print_json
from benchmark.terminal import results

if TYPE_CHECKING:
    from benchmark.commands.scoring.expect import Convention, Explanation
    from benchmark.commands.scoring.score import FolderScores

_Values = dict[str, float | None]


def score(
    predictions: Annotated[Path, typer.Argument(help="A folder with one result for each target.")],
    targets: Annotated[
        Path | None, typer.Argument(help="A folder, or a name from `list datasets`. Some metrics need none.")
    ] = None,
    protocol: Annotated[str | None, typer.Option(help="From `list protocols`. Default: rgb, or raw for .npz.")] = None,
    scale: Annotated[
        int | None, typer.Option(min=1, help="Needed by classic, and to crop targets to a multiple.")
    ] = None,
    metrics: Annotated[
        str | None,
        typer.Option(help="From `list metrics`, pyiqa:NAME or FILE.py:function. Default: psnr,ssim, or else niqe."),
    ] = None,
    masks: Annotated[Path | None, typer.Option(help="A folder of masks, white where a pixel counts.")] = None,
    bits: Annotated[int | None, typer.Option(min=8, max=16, help="How many bits of 16-bit files count.")] = None,
    expect: Annotated[
        str | None, typer.Option(help="Find the conventions that give a paper's figures, as in psnr=25.15,ssim=0.7341.")
    ] = None,
    json: Json = False,
) -> None:
    """Score a folder of predictions, by itself or against a folder of targets, paired by name."""
    from benchmark.commands.scoring.expect import explain, read_figures
    from benchmark.commands.scoring.named_targets import targets_by_name
    from benchmark.commands.scoring.score import score as score_pictures
    from benchmark.scoring.files.given import GivenPairs

    figures = None if expect is None else read_figures(expect)
    against = targets_by_name(targets, protocol, scale)
    pairs, printed = GivenPairs.of(predictions, against.pictures, masks, against.scale, bits), dict[str, Any]()
    if not figures or protocol or metrics:
        scored = score_pictures(pairs, against.protocol, against.scale, None if metrics is None else metrics.split(","))
        printed |= _scores_as_data(scored)
        if not json:
            _print_scores(scored, printed, with_coverage=bool(masks))
    if figures:
        explanation = explain(pairs, figures, against.scale)
        printed |= _explanation_as_data(explanation)
        if not json:
            _print_explanation(explanation)
    if json:
        print_json(printed)


def _scores_as_data(scored: "FolderScores") -> dict[str, Any]:
    rules, values = scored.protocol, scored.values
    of_images = values[values["metric"].isin([name for name, own in scored.metrics.items() if not own.of_set])]
    by_image, mean = of_images.groupby("image", sort=False), _by_metric(values)
    return {
        "mean": {name: mean[name] for name in scored.metrics},
        "images": {str(image): _by_metric(own) for image, own in by_image},
        "coverage": by_image["coverage"].first().to_dict(),
        "protocol": {"name": rules.name, "version": rules.version, "fingerprint": rules.fingerprint},
        "set_sizes": scored.set_sizes,
        "missing": scored.missing,
    }


def _by_metric(values: Any) -> _Values:
    means = values.groupby("metric", sort=False)["value"].mean()
    return {metric: None if math.isnan(mean) else mean for metric, mean in means.to_dict().items()}


def _print_scores(scored: "FolderScores", data: dict[str, Any], with_coverage: bool) -> None:
    rules, facts, coverage = scored.protocol, scored.metrics, data["coverage"]
    lines: list[tuple[str, _Values, float]] = [(image, own, coverage[image]) for image, own in data["images"].items()]
    if lines:
        means = {name: value for name, value in data["mean"].items() if not facts[name].of_set}
        lines.append(("mean", means, fmean(coverage.values())))
    if of_set := {name: value for name, value in data["mean"].items() if facts[name].of_set}:
        sizes = list(scored.set_sizes.values())
        lines.append((f"set of {sizes[0]}" if sizes else "set", of_set, 1))
    width = max(len(image) for image, _, _ in lines)
    for image, values, share in lines:
        cells = [
            f"{facts[name].heading} {'–' if value is None else f'{value:.{facts[name].digits}f}'}"
            for name, value in values.items()
        ]
        _print("  ".join([f"{image:{width}}", *cells, *([f"coverage {share:.1%}"] if with_coverage else [])]))
    _print(f"Protocol {rules.name} (version {rules.version}): {rules.description}.")
    for name, reason in scored.missing.items():
        _print(f"No {facts[name].heading}: {reason}.")


def _explanation_as_data(explanation: "Explanation") -> dict[str, Any]:
    return {
        "matches": [convention.name for convention in explanation.matches],
        "nearest": explanation.nearest.name,
        "matches_by_figure": explanation.matches_by_figure,
        "unchecked": explanation.unchecked,
        "conventions": {
            convention.name: {
                own.figure.metric.name: {"value": own.value, "gap": own.gap, "matches": own.matches, "how": own.how}
                for own in convention.readings
            }
            for convention in explanation.conventions
        },
    }


def _print_explanation(explanation: "Explanation") -> None:
    pictures = f"{explanation.images} picture{'s' if explanation.images > 1 else ''}"
    figures = "the figures that could be checked" if explanation.unchecked else "the figures"
    if explanation.matches:
        _print(f"On {pictures}, these give {figures}:")
    else:
        _print(f"On {pictures}, no known convention gives {figures}. The nearest:")
    shown = explanation.matches or [explanation.nearest]
    for convention in shown:
        _print_convention(convention)
    if not explanation.matches and len(explanation.matches_by_figure) > 1:
        for metric, names in explanation.matches_by_figure.items():
            if names:
                _print(f"The {metric} alone is given by: {'; '.join(names)}.")
    if others := [own for own in explanation.conventions if own.is_protocol and own not in shown]:
        _print("Other protocols, with their differences from the figures:")
    for convention in others:
        _print_convention(convention)
    for metric, reason in explanation.unchecked.items():
        _print(f"The {metric} was not checked: {reason}.")
    if not explanation.matches:
        _print("Check that these are the paper's own pictures, all of them, and the same version of the targets.")


def _print_convention(convention: "Convention") -> None:
    cells = []
    for reading in convention.readings:
        name, digits = reading.figure.metric.name, max(reading.figure.decimals, reading.figure.metric.digits)
        how = f": {reading.how}" if reading.how else ""
        cells.append(f"{name} {reading.value:.{digits}f} ({reading.gap:+z.{digits}f}){how}")
    if convention.is_protocol:
        _print("  ".join([f"  --protocol {convention.name:17}", *cells]))
    else:
        _print("\n    ".join([f"  {convention.name}", *cells]))


def _print(line: str) -> None:
    results.print(line, soft_wrap=True)
