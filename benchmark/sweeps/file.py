"""The part of W&B's sweep format that runs without a server."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from benchmark.config.experiment import MAX_TRIALS, Values
from benchmark.config.values import parse_overrides
from benchmark.scoring.catalogue import METRICS, MetricFacts
from benchmark.scoring.files.finding import checked, is_metric
from benchmark.yaml_files import read_yaml, shipped, validate
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Settings

PREFIX = "validation/"
Distribution = Literal[
    "constant", "categorical", "int_uniform", "uniform", "q_uniform", "log_uniform_values", "q_log_uniform_values"
]


class _Supported(Settings):
    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and (strange := [key for key in values if key not in cls.model_fields]):
            advice = unknown("key", str(strange[0]), cls.model_fields).removeprefix("unknown ")
            raise ValueError(f"a local sweep does not support the {advice}")
        return values


class Parameter(_Supported):
    value: Any = None
    values: tuple[Any, ...] = ()
    distribution: Distribution | None = None
    min: int | float | None = None
    max: int | float | None = None
    q: PositiveFloat = 1

    @property
    def choices(self) -> tuple[Any, ...]:
        """Its values, if they can be listed."""
        return (self.value,) if "value" in self.model_fields_set else self.values

    @property
    def first(self) -> Any:
        return self.choices[0] if self.choices else self.min

    @property
    def kind(self) -> str:
        whole = isinstance(self.min, int) and isinstance(self.max, int)
        return self.distribution or ("int_uniform" if whole else "uniform")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.choices and (self.min is None or self.max is None or self.min > self.max):
            raise ValueError("give `value`, `values`, or `min` and a `max` that is no less.")
        if not self.choices and "log" in self.kind and not (self.min or 0) > 0:
            raise ValueError("a logarithmic range needs a `min` above 0.")
        return self


class Goal(_Supported):
    name: str
    goal: Literal["maximize", "minimize"] = "minimize"  # as in W&B

    @property
    def metric(self) -> str:
        return self.name.removeprefix(PREFIX)

    @model_validator(mode="after")
    def _logged(self) -> Self:
        if not self.name.startswith(PREFIX) or not is_metric(self.metric):
            raise ValueError(unknown("metric", self.name, [PREFIX + name for name in METRICS]))
        if checked(self.metric) in METRICS and (fault := self.fault(METRICS[self.metric])):
            raise ValueError(fault)
        return self

    def fault(self, metric: MetricFacts) -> str:
        """What is wrong with this goal for that metric, if anything is."""
        if not metric.has_direction:
            return f"the sweep chooses by {metric.name}, but pyiqa is not installed: add the extra `iqa`."
        if (self.goal == "maximize") != metric.higher_is_better:
            return f"to {self.goal} {metric.name} would find the worst setting: turn the goal round."
        return ""


class EarlyTerminate(_Supported):
    """Successive halving, which is what W&B's `hyperband` does. An iteration is one validation."""

    type: Literal["hyperband"]
    min_iter: PositiveInt | None = None
    max_iter: PositiveInt | None = None
    s: PositiveInt | None = None
    eta: Annotated[int, Field(ge=2)] = 3

    @model_validator(mode="after")
    def _has_brackets(self) -> Self:
        if not self.min_iter and not (self.max_iter and self.s):
            raise ValueError("give `min_iter`, or `max_iter` with `s`.")
        return self

    @property
    def first_bracket(self) -> int:
        return self.min_iter or max((self.max_iter or 1) // self.eta ** (self.s or 0), 1)


class SweepFile(_Supported):
    method: Literal["grid", "random", "bayes"]
    parameters: dict[str, Parameter] = Field(min_length=1)
    metric: Goal = Goal(name=PREFIX + "psnr", goal="maximize")
    early_terminate: EarlyTerminate | None = None
    run_cap: PositiveInt | None = None
    name: str = ""
    description: str | None = None
    project: str | None = None
    entity: str | None = None
    program: str = ""
    command: tuple[str, ...] = ()

    @property
    def fixed(self) -> Values:
        """The options that `command` gives every trial."""
        after = self.command[self.command.index("trial") + 1 :] if "trial" in self.command else ()
        return parse_overrides([word for word in after if not word.startswith("${")])

    @property
    def varied(self) -> list[str]:
        return [key for key, parameter in self.parameters.items() if len(parameter.choices) != 1]

    def size(self, count: int | None) -> int:
        """The number of trials, found without listing them."""
        cap = count or self.run_cap
        if self.method != "grid" and not cap:
            raise UserError(f"a {self.method} search has no end: give it `run_cap`, or pass --count.")
        for key, parameter in self.parameters.items():
            if self.method == "grid" and not parameter.choices and parameter.kind != "int_uniform":
                raise UserError(f"a grid cannot cover the range of {key}: list its `values`.")
        whole = math.prod(len(axis) for axis in self.axes().values()) if self.method == "grid" else math.inf
        if (trials := min(whole, cap or whole)) > MAX_TRIALS:
            raise UserError(f"{trials:,} trials are over the limit of {MAX_TRIALS:,}: narrow the sweep.")
        return int(trials)

    def axes(self) -> dict[str, tuple[Any, ...] | range]:
        return {key: p.choices or range(int(p.min or 0), int(p.max or 0) + 1) for key, p in self.parameters.items()}


def read_sweep(name: str) -> tuple[str, SweepFile]:
    """A shipped name or a path. Returns the name of its folder too."""
    path = shipped("sweeps").get(name, Path(name))
    if not path.is_file():
        raise UserError(unknown("sweep", name, shipped("sweeps"))[:-1] + ", or give the path of a YAML file.")
    values = read_yaml(path)
    if isinstance(values.get("parameters"), dict):
        values["parameters"] = flat_parameters(values["parameters"])
    return f"sweep-{path.stem}", validate(SweepFile, values, path.name)


def flat_parameters(parameters: Values, prefix: str = "") -> Values:
    """W&B nests parameters under a `parameters` key."""
    flat: Values = {}
    for key, value in parameters.items():
        nested = isinstance(value, dict) and isinstance(value.get("parameters"), dict)
        flat |= flat_parameters(value["parameters"], f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat
