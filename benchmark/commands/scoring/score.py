"""`score`: predictions by themselves or against targets, as folders, files or arrays."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from benchmark.scoring.availability import fetch_metric, why_missing
from benchmark.scoring.catalogue import USUAL_WITHOUT_TARGETS, Metric
from benchmark.scoring.files.finding import find_metrics
from benchmark.scoring.files.folders import measure_named, shown_pair
from benchmark.scoring.files.given import GivenPairs
from benchmark.scoring.protocols import PROTOCOLS, Protocol, say_other_models
from benchmark.scoring.sets import WHOLE_SET, Features, score_set
from benchmark.terminal import say
from zoomkit.errors import UserError, unknown
from zoomkit.nets.pretrained import MissingWeights


@dataclass(frozen=True)
class FolderScores:
    protocol: Protocol
    values: pd.DataFrame  # One line for each image, metric and window of the protocol, and one for a score of the set.
    metrics: dict[str, Metric]
    missing: dict[str, str]  # The reason for each metric that could not be had. Its values are NaN.
    set_sizes: dict[str, int]  # For each score of the whole set.


def score(pairs: GivenPairs, protocol: str | None, scale: int | None, metrics: Sequence[str] | None) -> FolderScores:
    if (name := (protocol or ("raw" if pairs.are_packed_raw else "rgb")).lower()) not in PROTOCOLS:
        raise UserError(unknown("protocol", name, PROTOCOLS))
    if (rules := PROTOCOLS[name]).needs_scale and scale is None:
        raise UserError(f"the {name} protocol shaves a border as wide as the scale: pass --scale.")
    chosen = find_metrics(metrics or (("psnr", "ssim") if pairs.targets else (USUAL_WITHOUT_TARGETS,)))
    if not pairs.targets and (needing := [metric.name for metric in chosen.values() if metric.needs_target]):
        raise UserError(f"{needing[0]} needs targets: give them too, or choose metrics that need none, such as niqe.")
    say_other_models(rules, chosen)
    missing = _fetch(list(chosen.values()))
    lines, features = [], defaultdict[str, list[Features]](list)
    for pair in pairs:
        target, prediction = shown_pair(pair.prediction, pair.target, pair.mask, rules, scale)
        for metric in chosen.values():
            is_missing = metric.name in missing
            values = (math.nan,) if is_missing else measure_named(pair.target.name, target, metric, prediction)
            if not metric.of_set:
                lines += [(pair.image, metric.name, value, target.coverage) for value in values]
            elif not is_missing:
                features[metric.name] += values
    for metric in chosen.values():
        if metric.of_set:
            value = math.nan if metric.name in missing else score_set(metric, features[metric.name])
            lines.append((WHOLE_SET, metric.name, value, 1))
    frame = pd.DataFrame(lines, columns=["image", "metric", "value", "coverage"])
    return FolderScores(rules, frame, chosen, missing, {name: len(own) for name, own in features.items()})


def _fetch(metrics: list[Metric]) -> dict[str, str]:
    """Returns the reason for each that cannot be had. If none can, that is an error."""
    errors = {}
    for metric in metrics:
        try:
            fetch_metric(metric)
        except MissingWeights as error:
            errors[metric] = error
    if len(errors) == len(metrics):
        raise errors[metrics[0]]
    for metric, cause in errors.items():
        say(f"{metric.heading} is left out, because {cause}")
    return {metric.name: why_missing(metric) for metric in errors}
