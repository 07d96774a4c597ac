"""`verify MODEL`: measuring a published model afresh, and holding the scores to the catalogue's figures."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark import api
from benchmark.config.loading import assemble_config
from benchmark.config.models import Origin, PublishedModel
from benchmark.datasets.named.entries import Needed, find_named
from benchmark.results.scores import score_frame
from benchmark.scoring.catalogue import METRICS
from benchmark.store import Store
from benchmark.store.downloads import Bundle, WrongFile, changed
from zoomkit.errors import UserError


@dataclass(frozen=True)
class Expected:
    """One figure of the catalogue."""

    scale: int
    dataset: str
    protocol: str
    metric: str
    value: float
    origin: Origin
    source: str
    known_gap: float

    @property
    def digits(self) -> int:
        return METRICS[self.metric].facts.digits

    @property
    def place(self) -> str:
        return f"{self.dataset} x{self.scale}"


@dataclass(frozen=True)
class Comparison:
    expected: Expected
    measured: float

    @property
    def is_equal(self) -> bool:
        """Figures are printed rounded, so the last digit may differ by one."""
        return self._is_within(0)

    @property
    def passes(self) -> bool:
        return self._is_within(self.expected.known_gap)

    def _is_within(self, gap: float) -> bool:
        digits = self.expected.digits
        return round(abs(round(self.measured, digits) - self.expected.value) - gap, digits) <= 10**-digits


@dataclass(frozen=True)
class Verification:
    comparisons: list[Comparison]
    left_out: list[Expected]

    @property
    def passes(self) -> bool:
        return all(comparison.passes for comparison in self.comparisons)


def verify_model(
    model: PublishedModel,
    scales: Collection[int] = (),
    data: Collection[str] = (),
    everything: bool = False,
    device: str = "auto",
) -> Verification:
    """Raises WrongFile if a file is not the published one. No stored result is used, and none is kept."""
    figures = list(_figures(model))
    chosen = _choose(model, figures, scales, data, everything)
    if altered := [path for bundle in _bundles(model, chosen) for path in changed(bundle)]:
        raise WrongFile(f"{altered[0]} has another SHA-256 than the catalogue gives: delete it, and fetch it again.")
    comparisons = []
    for scale, dataset, protocol in dict.fromkeys(map(_measurement_of, chosen)):
        own = [figure for figure in chosen if _measurement_of(figure) == (scale, dataset, protocol)]
        means = _measure(model, scale, dataset, protocol, [figure.metric for figure in own], device)
        comparisons += [Comparison(figure, means[figure.metric]) for figure in own]
    return Verification(comparisons, [figure for figure in figures if figure not in chosen])


def _figures(model: PublishedModel) -> Iterator[Expected]:
    for scale, checkpoint in model.scales.items():
        for group in checkpoint.figures:
            for dataset, scores in group.scores.items():
                for metric, value in scores.items():
                    gap = group.known_gap.get(metric, 0)
                    yield Expected(scale, dataset, group.protocol, metric, value, group.origin, group.source, gap)


def _bundles(model: PublishedModel, figures: list[Expected]) -> Iterator[Bundle]:
    yield model.bundle({figure.scale for figure in figures})
    for scale, dataset in dict.fromkeys((figure.scale, figure.dataset) for figure in figures):
        if named := find_named(dataset):
            yield named.bundle(Needed([scale], ["test"]))


def _measurement_of(figure: Expected) -> tuple[int, str, str]:
    return figure.scale, figure.dataset, figure.protocol


def _choose(
    model: PublishedModel, figures: list[Expected], scales: Collection[int], data: Collection[str], everything: bool
) -> list[Expected]:
    """By default those that zoombench is known to reproduce, since only there does a difference blame the install."""
    if not figures:
        raise UserError(f"the catalogue has no figure for {model.name}, so there is nothing to compare it with.")
    names = [name.casefold() for name in data]
    chosen = [figure for figure in figures if not scales or figure.scale in scales]
    chosen = [figure for figure in chosen if not names or figure.dataset.casefold() in names]
    if set(scales) - {figure.scale for figure in chosen} or set(names) - {
        figure.dataset.casefold() for figure in chosen
    }:
        places = ", ".join(dict.fromkeys(figure.place for figure in figures))
        raise UserError(f"{model.name} has figures only for {places}: change --scale or --data.")
    measured = {_measurement_of(figure) for figure in chosen if figure.origin == "measured"}
    if everything or not measured:
        return chosen
    # Each scale and dataset that was asked for by name is checked, whether or not it was ever measured.
    unmeasured_scales = set(scales) - {scale for scale, _, _ in measured}
    unmeasured_data = set(names) - {dataset.casefold() for _, dataset, _ in measured}
    return [
        figure
        for figure in chosen
        if _measurement_of(figure) in measured
        or figure.scale in unmeasured_scales
        or figure.dataset.casefold() in unmeasured_data
    ]


def _measure(
    model: PublishedModel, scale: int, dataset: str, protocol: str, metrics: list[str], device: str
) -> dict[str, float]:
    """Returns each metric's mean, which is NaN if an image has no score."""
    # Unlike in a run, a folder called Set5 in the working folder does not stand in for the named set.
    data = named.name if (named := find_named(dataset)) else str(model.catalogue.parent / dataset)
    experiment = {"rows": [{"model": model.name}], "data": [data], "scales": scale, "protocol": protocol}
    config = assemble_config("verify", "quick", experiment | {"metrics": metrics}, {}, model.catalogue.name)
    with TemporaryDirectory(prefix="zoombench-verify-") as scratch:
        options = api.Options(jobs=1, device=device, show=False, views=False)
        scores = score_frame(api.run(config, Store(Path(scratch)), options).run.manifest)
    return {metric: float(scores["value"][scores["metric"] == metric].mean(skipna=False)) for metric in metrics}
