"""What a sweep sends to W&B, which is one run for each trial, and what it asks of an agent's server."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from benchmark.reporting.tracking import log_scores, place_of
from benchmark.results.manifest import Manifest
from benchmark.scoring.files.finding import is_metric
from benchmark.store import Record, Store, key_of
from benchmark.sweeps.file import PREFIX, flat_parameters
from benchmark.system.wandb_client import Destination, finish, log_point
from benchmark.system.wandb_session import agent_sweep, service, with_variables
from benchmark.terminal import say

Point = Mapping[str, float]


@dataclass
class TrialRun:
    """One trial as one run, which is marked as failed if the block raises.

    Online it starts with the first training, so that the server can stop a hopeless one. Offline it is logged at the
    end. Its curves have the keys that a part's own run has, and the steps of several trainings follow each other.
    """

    store: Store
    destination: Destination
    name: str
    config: dict[str, Any]
    # It returns the curves that the store now has of the trial's trainings, by their keys.
    stored_curves: Callable[[], Mapping[str, Sequence[Point]]] = dict
    manifest: Manifest | None = None
    means: dict[str, float] = field(default_factory=dict)
    is_stopped: bool = False  # Whether it was stopped early, in which case its means are those of its last validation.
    _run: Any = None
    _reused: Mapping[str, Sequence[Point]] | None = None  # The curves that wait for the run to start.
    _starts: dict[str, int] = field(default_factory=dict)  # The run's step before each training that it has.
    _step: int = 0

    @property
    def is_live(self) -> bool:
        return self.destination.mode == "online"

    def go_live(self, reused: Mapping[str, Sequence[Point]]) -> None:
        """Takes the curves of the parts that need no training, which come before those of the others."""
        self._reused = reused

    def add_point(self, training: str, point: Point) -> None:
        with self.destination.sparing_results():
            if (reused := self._reused) is not None:
                self._reused = None  # A server that is down is not waited for at every point.
                self._run = self.destination.start(self.name, "trial", self.config, in_training=True)
                self._add_curves(reused)
            if self._run:
                self._add(training, point)

    def _add(self, training: str, point: Point) -> None:
        start = self._starts.setdefault(training, self._step)
        log_point(self._run, point, start)
        self._step = start + int(point["step"])

    def _add_curves(self, curves: Mapping[str, Sequence[Point]]) -> None:
        for training in [key for key in curves if key not in self._starts]:
            for point in curves[training]:
                self._add(training, point)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        key = key_of(place_of(self.destination), self.config, self.means, kind is None)
        is_interrupted = kind is not None and not issubclass(kind, Exception)
        is_known = self.store.read("tracked", key, Record) and not agent_sweep()
        if not self._run and (self.destination.mode == "disabled" or is_interrupted or is_known):
            return
        with self.destination.sparing_results(), service():
            self._run = self._run or self.destination.start(self.name, "trial", self.config)
            try:
                if not is_interrupted:
                    self._add_results()
            finally:
                finish(self._run, has_failed=kind is not None and not is_interrupted)
            if not is_interrupted:
                self.store.write("tracked", key, Record())

    def _add_results(self) -> None:
        self._add_curves(self.stored_curves())
        means = {PREFIX + metric: mean for metric, mean in self.means.items()}
        self._run.summary.update({"stopped_early": self.is_stopped} | means)
        if self.manifest:
            # They have a step of their own, since a training's last validation may be of fewer scenes.
            self._run.log(means, step=self._step + 1)
            log_scores(self.manifest, self._run)


@dataclass(frozen=True)
class AgentsSweep:
    metric: str | None = None
    fixed: frozenset[str] = frozenset()  # The parameters that have one value.


def agents_sweep() -> AgentsSweep:
    """Returns the sweep that this agent works for, as its server has it."""
    if not (sweep := agent_sweep()):
        return AgentsSweep()
    try:
        with with_variables(), service():
            import wandb

            path = f"{os.environ['WANDB_ENTITY']}/{os.environ['WANDB_PROJECT']}/{sweep}"
            config = wandb.Api(timeout=20).sweep(path).config
            metric, parameters = config["metric"]["name"].removeprefix(PREFIX), flat_parameters(config["parameters"])
    except Exception as error:
        say(f"The sweep's metric could not be read ({error!r}), so the first of `metrics` chooses the best trial.")
        return AgentsSweep()
    fixed = frozenset(key for key, parameter in parameters.items() if "value" in parameter)
    return AgentsSweep(metric if is_metric(metric) else None, fixed)
