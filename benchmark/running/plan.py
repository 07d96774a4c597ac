"""A plan: keyed tasks, and the cases whose scores they give."""

from dataclasses import dataclass, field, replace

from benchmark.config.loading import Config
from benchmark.config.variants import AnyVariant, Variant
from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.training_sets import UNTRAINED, TrainingSet
from benchmark.running.data import Data
from benchmark.running.keys import scoring_key
from benchmark.scoring.catalogue import USUAL_WITHOUT_TARGETS, Metric
from benchmark.scoring.files.finding import metric_name
from benchmark.scoring.protocols import PROTOCOLS, Protocol
from benchmark.stages.dependencies import Code
from benchmark.stages.planned import PlannedPrediction, PlannedScoring, PlannedTraining
from benchmark.stages.tasks import Import
from methods.exported import Start
from methods.facts import PartSpec, ensemble_refusal
from zoomkit.errors import UserError, unknown
from zoomkit.settings import CELL_SIDE

RGB_UNDER_RAW = "the method gives RGB, and the protocol compares RAW"


@dataclass(frozen=True)
class Case:
    """One variant, trained one way, on one test pair."""

    dataset: Dataset
    source: Source
    variant: AnyVariant
    seed: int
    pair: str
    training_set: TrainingSet = UNTRAINED
    parts: dict[str, str] = field(default_factory=dict)  # Their task keys, by name.
    prediction: str | None = None  # Its task's key.
    reason: str = ""  # why there is no prediction


@dataclass
class Plan:
    config: Config
    data: Data
    known_metrics: dict[str, Metric]  # By name. They are found once for the whole run.
    train: dict[str, PlannedTraining] = field(default_factory=dict)
    specs: dict[str, PartSpec] = field(default_factory=dict)  # Of those trainings.
    predict: dict[str, PlannedPrediction | Import] = field(default_factory=dict)
    score: dict[str, PlannedScoring] = field(default_factory=dict)  # by pair, protocol and region
    # By row and scale, the predictions of which the first that can run is measured.
    measure: dict[tuple[str, int], list[str]] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    starts: dict[tuple[str, int, int], Start] = field(default_factory=dict)  # By row, scale and seed.

    @property
    def first_metric(self) -> Metric:
        """It chooses the best weights and the best trial."""
        if (metric := self.known_metrics[metric_name(self.config.experiment.metrics[0])]).of_set:
            raise UserError(
                f"validation scores single images, and {metric.name} a whole set: put another metric first."
            )
        return metric

    @property
    def codes(self) -> list[Code]:
        """The code that its trainings and predictions start from, each once."""
        tasks = (*self.train.values(), *self.predict.values())
        return list({task.code.key: task.code for task in tasks if not isinstance(task, Import)}.values())

    def refusal(self, variant: Variant, dataset: Dataset, scale: int) -> str:
        """Why the row cannot run on this data, if it cannot. Raises for what the user must put right."""
        protocol, contract = self.protocol(dataset), variant.method.contract(scale, dataset.domain)
        if variant.method.train.patch % (step := contract.multiple * CELL_SIDE[contract.domain_in]):
            raise UserError(f"{variant.label} at x{scale} needs a multiple of {step} pixels: change train.patch.")
        if reason := variant.refusal(scale) or ensemble_refusal(variant.method, contract.domain_in):
            return reason
        if reason := dataset.refusal(contract.domain_in, contract.domain_out, views=contract.views):
            return reason
        if contract.domain_in == "raw" and variant.method.raw_geometry != dataset.raw_geometry:
            return (
                f"the method is for `{variant.method.raw_geometry}` geometry, and the data has `{dataset.raw_geometry}`"
            )
        return RGB_UNDER_RAW if contract.domain_out == "rgb" and not protocol.renders else ""

    def protocol(self, dataset: Dataset) -> Protocol:
        chosen = self.config.experiment.protocol or dataset.usual_protocol or ("rgb" if dataset.renderable else "raw")
        if chosen not in PROTOCOLS:
            raise UserError(f"the catalogue's {dataset.name} has an {unknown('protocol', chosen, PROTOCOLS)}")
        return PROTOCOLS[chosen]

    def metrics(self, dataset: Dataset, variant: AnyVariant | None = None) -> tuple[str, ...]:
        """A cell of the grid has those that the grid names too, or all if there are none such."""
        experiment = self.config.experiment
        references = experiment.metrics if dataset.has_targets else self._without_targets()
        every = tuple(dict.fromkeys(map(metric_name, references)))
        named = experiment.grid.metrics if experiment.grid and variant and variant.cell else None
        return tuple(metric for metric in every if metric in (named or ())) or every

    def _without_targets(self) -> tuple[str, ...]:
        experiment = self.config.experiment
        own = tuple(name for name in experiment.metrics if not self.known_metrics[metric_name(name)].needs_target)
        return experiment.named_without_targets or own or (USUAL_WITHOUT_TARGETS,)

    def first_seed(self) -> "Plan":
        """What the tables' rows need for one seed."""
        cases = [case for case in self.cases if case.seed == 0 and case.variant.tables]
        parts, predictions = {key for case in cases for key in case.parts.values()}, {case.prediction for case in cases}
        while starts := {start for key in parts for start in self.train[key].parts.values()} - parts:
            parts |= starts  # A row may start from one that no table shows.
        scores = (
            replace(task, predictions={key: metrics for key, metrics in task.predictions.items() if key in predictions})
            for task in self.score.values()
        )
        return replace(
            self,
            config=replace(self.config, experiment=self.config.experiment.but(seeds=1)),
            cases=cases,
            train={key: task for key, task in self.train.items() if key in parts},
            predict={key: task for key, task in self.predict.items() if key in predictions},
            score={task.key: task for task in scores},
            measure={},
        )

    def side_scenes(self, dataset: Dataset) -> tuple[str, ...]:
        """The scenes of the side tables, or none if they have all."""
        experiment = self.config.experiment
        scenes = dict.fromkeys(source.scene for source in dataset.sources if source.split == experiment.split)
        return tuple(scenes)[: experiment.side_scenes or 0]

    def scoring(self, case: Case, region: str, protocol: str | None = None) -> PlannedScoring | None:
        return self.score.get(scoring_key(case.pair, protocol or self.protocol(case.dataset).name, region))
