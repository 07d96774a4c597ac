"""A plan: keyed tasks, and the cases whose scores they give."""

from dataclasses import dataclass, field

from benchmark.datasets.dataset import Dataset, Source
from benchmark.running.config import Config, Variant
from benchmark.running.data import Data
from benchmark.running.tasks import Import, Measure, Predict, Score, Train
from benchmark.scoring.protocols import PROTOCOLS, Protocol


@dataclass(frozen=True)
class Case:
    """One variant, trained one way, on one test pair."""

    dataset: Dataset
    source: Source
    variant: Variant
    seed: int
    pair: str
    train_data: str = ""
    parts: dict[str, str] = field(default_factory=dict)
    prediction: str | None = None
    reason: str = ""  # why there is no prediction


@dataclass
class Plan:
    config: Config
    data: Data
    train: dict[str, Train] = field(default_factory=dict)
    predict: dict[str, Predict | Import] = field(default_factory=dict)
    score: dict[str, Score] = field(default_factory=dict)  # by pair, protocol and region
    measure: dict[tuple[str, int], list[Measure]] = field(default_factory=dict)  # the first that can run
    cases: list[Case] = field(default_factory=list)
    stale: set[str] = field(default_factory=set)  # parts reused across a change of code

    def protocol(self, dataset: Dataset) -> Protocol:
        return PROTOCOLS[self.config.experiment.protocol or ("rgb" if dataset.renderable else "raw")]

    def metrics(self, dataset: Dataset) -> tuple[str, ...]:
        return self.config.experiment.metrics if dataset.has_targets else self.config.experiment.no_reference

    def side_scenes(self, dataset: Dataset) -> tuple[str, ...]:
        """The scenes of the side tables, or none if they have all."""
        experiment = self.config.experiment
        scenes = dict.fromkeys(source.scene for source in dataset.sources if source.split == experiment.split)
        return tuple(scenes)[: experiment.side_scenes or 0]

    def scoring(self, case: Case, region: str, protocol: str | None = None) -> Score | None:
        return self.score.get(f"{case.pair}-{protocol or self.protocol(case.dataset).name}-{region}")
