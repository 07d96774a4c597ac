"""`score --expect`: which conventions give a paper's figures for its pictures."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from benchmark.scoring.availability import fetch_metric, why_missing
from benchmark.scoring.catalogue import METRICS, Metric
from benchmark.scoring.conventions import View, Way, similarities, squared_errors, usual_borders
from benchmark.scoring.fidelity import decibels
from benchmark.scoring.files.finding import find_metric
from benchmark.scoring.files.folders import shown_pair
from benchmark.scoring.files.given import GivenPairs
from benchmark.scoring.protocols import PROTOCOLS, Protocol, measure
from benchmark.scoring.sets import score_set
from benchmark.scoring.undefined import Undefined
from zoomkit.errors import UserError
from zoomkit.nets.pretrained import MissingWeights

_USUAL_SCALE = 4
# How far the same definition's mean moves between libraries and devices. Other metrics get a ten-thousandth.
_ARITHMETIC = {"psnr": 2e-5, "ssim": 5e-6, "niqe": 0.005, "fid": 0.01}
_FIGURE = re.compile(r"(?P<metric>[^=\s][^=]*?)\s*=\s*(?P<number>[-+]?(?:\d+\.?|(?=\.\d))(?P<decimals>\d*))(?:\s*dB)?")


@dataclass(frozen=True)
class Figure:
    """A number as a paper prints it."""

    metric: Metric
    value: float
    decimals: int

    @property
    def tolerance(self) -> float:
        return 0.5 * 10**-self.decimals + _ARITHMETIC.get(self.metric.name, 1e-4)


@dataclass(frozen=True)
class Reading:
    """What one way of scoring gives in place of a figure."""

    figure: Figure
    value: float
    how: str = ""  # What its convention's name leaves open.

    @property
    def gap(self) -> float:
        return self.value - self.figure.value

    @property
    def distance(self) -> float:
        """Returns the gap in tolerances, so that it reproduces the figure at up to 1."""
        return abs(self.gap) / self.figure.tolerance

    @property
    def matches(self) -> bool:
        return self.distance <= 1


@dataclass(frozen=True)
class Convention:
    name: str
    readings: tuple[Reading, ...]  # One for each figure that could be checked.
    is_protocol: bool

    @property
    def matches(self) -> bool:
        return all(reading.matches for reading in self.readings)

    @property
    def distance(self) -> float:
        """Logarithms keep a figure with many decimals from deciding alone."""
        return sum(math.log(max(reading.distance, 1)) for reading in self.readings)


@dataclass(frozen=True)
class Explanation:
    images: int
    conventions: list[Convention]  # The protocols come first.
    unchecked: dict[str, str]  # The reason for each figure that could be neither found nor ruled out.

    @property
    def matches(self) -> list[Convention]:
        return [convention for convention in self.conventions if convention.matches]

    @property
    def nearest(self) -> Convention:
        return min(self.conventions, key=lambda convention: convention.distance)

    @property
    def matches_by_figure(self) -> dict[str, list[str]]:
        """A paper may take its PSNR from one script and its SSIM from another."""
        return {
            reading.figure.metric.name: [own.name for own in self.conventions if own.readings[index].matches]
            for index, reading in enumerate(self.conventions[0].readings)
        }


def read_figures(text: str) -> list[Figure]:
    figures: dict[str, Figure] = {}
    for item in filter(None, map(str.strip, text.split(","))):
        if not (match := _FIGURE.fullmatch(item)):
            raise UserError(f"--expect has '{item}': write the figures as in psnr=25.15,ssim=0.7341.")
        if (metric := find_metric(match["metric"])).name in figures:
            raise UserError(f"--expect has {metric.name} twice: give one figure for each metric.")
        figures[metric.name] = Figure(metric, float(match["number"]), len(match["decimals"]))
    if not figures:
        raise UserError("--expect has no figures: write them as in psnr=25.15,ssim=0.7341.")
    return list(figures.values())


def explain(pairs: GivenPairs, figures: Sequence[Figure], scale: int | None) -> Explanation:
    if pairs.masks or pairs.are_packed_raw:
        raise UserError("--expect knows the conventions for whole RGB pictures: leave out --masks, and give no RAW.")
    if not pairs.targets and (needing := [figure.metric.name for figure in figures if figure.metric.needs_target]):
        raise UserError(f"{needing[0]} needs targets: give them too.")
    trials = _Trials([figure.metric for figure in figures], scale)
    for pair in pairs:
        target, prediction = shown_pair(pair.prediction, pair.target, None, PROTOCOLS["rgb"], scale)
        trials.add(target.shown, prediction)
    unchecked = {}
    for figure in figures:
        readings = list(trials.under_any_protocol(figure))
        if (reason := trials.why_missing(figure.metric)) and not any(reading.matches for reading in readings):
            unchecked[figure.metric.name] = reason
    if not (checked := [figure for figure in figures if figure.metric.name not in unchecked]):
        raise UserError(f"no figure can be checked, since {next(iter(unchecked.values()))}: give others.")
    conventions = [*_of_protocols(trials, checked), *_of_views(trials, checked)]
    if not conventions:
        raise UserError("no convention has a value for all of these metrics on these pictures: give fewer figures.")
    return Explanation(len(pairs), conventions, unchecked)


def _models(metric: Metric) -> list[Metric]:
    """Papers give one name to several networks."""
    others = (protocol.usual_models.get(metric.name) for protocol in PROTOCOLS.values())
    return [metric, *(METRICS[name] for name in dict.fromkeys(others) if name)]


class _Trials:
    """Every image's values under each convention."""

    def __init__(self, metrics: Sequence[Metric], scale: int | None) -> None:
        self.scale, self._borders, self._images = scale, usual_borders(scale), 0
        # A protocol that fits each prediction to its target is no paper's convention.
        self.protocols = [own for own in PROTOCOLS.values() if own.renders and type(own).match is Protocol.match]
        self._metrics, self._reasons = dict[str, Metric](), dict[str, str]()
        for metric in chain.from_iterable(map(_models, metrics)):
            try:
                fetch_metric(metric)
                self._metrics[metric.name] = metric
            except MissingWeights:
                self._reasons[metric.name] = why_missing(metric)
        self._values: dict[tuple[str, str], list[Any]] = defaultdict(list)  # By protocol and metric.
        self._undefined: dict[tuple[str, str], str] = {}
        self._errors: dict[Way, list[np.ndarray]] = defaultdict(list)
        self._similarities: dict[Way, list[float]] = defaultdict(list)

    def add(self, target: np.ndarray, prediction: np.ndarray) -> None:
        self._images += 1
        for metric in self._metrics.values():
            self._add_protocols(metric, target, prediction)
        if "psnr" in self._metrics:
            for way, errors in squared_errors(target, prediction, self._borders).items():
                self._errors[way].append(errors)
        if "ssim" in self._metrics:
            for way, value in similarities(target, prediction, self._borders).items():
                self._similarities[way].append(value)

    def _add_protocols(self, metric: Metric, target: np.ndarray, prediction: np.ndarray) -> None:
        """A network is run once for all the protocols that would give it the same pixels."""
        scale, done = self.scale or _USUAL_SCALE, dict[object, tuple[Any, ...]]()
        for protocol in self.protocols:
            try:
                windows = tuple(protocol.windows(target.shape[1], target.shape[2], scale))
                work = (windows, protocol.variants.get(metric.name)) if metric.needs_rgb else protocol.name
                if work not in done:
                    done[work] = measure(protocol, metric, target, [prediction], None, scale)[0]
                self._values[protocol.name, metric.name] += done[work]
            except Undefined as undefined:
                self._undefined[protocol.name, metric.name] = undefined.cause

    def why_missing(self, metric: Metric) -> str:
        """Says why one of the networks that the metric's name may mean has no value under any protocol."""
        for model in _models(metric):
            causes = [self._undefined.get((protocol.name, model.name), "") for protocol in self.protocols]
            if reason := self._reasons.get(model.name) or (all(causes) and causes[0]):
                return reason
        return ""

    def under(self, protocol: Protocol, figure: Figure) -> Iterator[Reading]:
        for model in _models(figure.metric):
            key = protocol.name, model.name
            if model.name in self._metrics and key not in self._undefined:
                value = score_set(model, self._values[key]) if model.of_set else fmean(self._values[key])
                yield Reading(figure, value, model.name if _models(figure.metric)[1:] else "")

    def under_any_protocol(self, figure: Figure) -> Iterator[Reading]:
        for protocol in self.protocols:
            for reading in self.under(protocol, figure):
                yield Reading(figure, reading.value, f"{reading.how} as under {protocol.name}".strip())

    @property
    def views(self) -> list[View]:
        return list(dict.fromkeys(way.view for way in (*self._errors, *self._similarities)))

    def in_view(self, view: View, figure: Figure) -> Iterator[Reading]:
        """A way in which some picture was too small to be scored gives nothing."""
        if figure.metric.name == "psnr":
            for way, errors in self._errors.items():
                if way.view == view and len(errors) == self._images:
                    for averaging, value in _averages(np.array(errors)):
                        yield Reading(figure, value, ", ".join(filter(None, (way.rounding, averaging))))
        elif figure.metric.name == "ssim":
            for way, values in self._similarities.items():
                if way.view == view and len(values) == self._images:
                    yield Reading(figure, fmean(values), ", ".join(filter(None, (way.rounding, way.variant))))
        else:
            yield from self.under_any_protocol(figure)


def _averages(errors: np.ndarray) -> Iterator[tuple[str, float]]:
    """Yields each mean PSNR of the mean squared errors (images, channels)."""
    yield "averaged by image", fmean(map(decibels, errors.mean(axis=1)))
    yield "with 1e-8 added to each image's error", fmean(map(decibels, errors.mean(axis=1) + 1e-8))
    yield "from the mean of all images' errors", decibels(errors.mean())
    if errors.shape[1] > 1:
        yield "averaged by channel", fmean(map(decibels, errors.ravel()))


def _of_protocols(trials: _Trials, figures: Sequence[Figure]) -> Iterator[Convention]:
    for protocol in trials.protocols:
        name = protocol.name + (f" --scale {_USUAL_SCALE}" if protocol.needs_scale and not trials.scale else "")
        if all(options := [list(trials.under(protocol, figure)) for figure in figures]):
            yield Convention(name, tuple(map(_best, options)), is_protocol=True)


def _of_views(trials: _Trials, figures: Sequence[Figure]) -> Iterator[Convention]:
    for view in trials.views:
        if all(options := [list(trials.in_view(view, figure)) for figure in figures]):
            yield Convention(str(view), tuple(map(_best, options)), is_protocol=False)


def _best(readings: Sequence[Reading]) -> Reading:
    """Returns the first that gives the figure, with the words of all that do, or else the nearest."""
    if matching := [reading for reading in readings if reading.matches]:
        return Reading(matching[0].figure, matching[0].value, "; or ".join(own.how for own in matching))
    return min(readings, key=lambda reading: reading.distance)
