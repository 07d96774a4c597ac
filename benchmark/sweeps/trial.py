"""One point of a sweep: an experiment of one row, scored on validation scenes, as one W&B run."""

import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmark.reporting.summary import Summary
from benchmark.reporting.tracking import TrialRun
from benchmark.running.collect import collect
from benchmark.running.config import Config, assemble_config
from benchmark.running.executor import locally
from benchmark.running.experiment import Experiment, Tracking, Values
from benchmark.running.keys import code_of
from benchmark.running.ledger import Ledger, Request
from benchmark.running.planner import make_plan
from benchmark.running.runner import fetch_weights, run_plan
from benchmark.running.tasks import Progress, Task
from benchmark.running.values import anchored, flatten, merge, nest, portable
from benchmark.store import Store, code_key, key_of, write_text
from benchmark.sweeps.results import TRIAL_FILE, TrialRecord
from methods.catalogue import find_method
from zoomkit.errors import UserError, unknown

_FIXED = ("split", "rows", "grid", "study", "methods", "tables", "profiles", "side_scenes")
# What is trained on and scored. Trials that differ in these cannot be ranked.
CONDITIONS = (
    *("profile", "data", "train_data", "train_on", "simulation", "lenses", "dual_lens"),
    *("scales", "split_file", "protocol", "metrics"),
)


class TrialFailed(Exception):
    """A task of the trial failed, and has its own log."""


def trial_config(sweep: str, values: Values) -> tuple[Config, Values]:
    """The config, and the experiment file that says the same. A key is the experiment's, or else the method's."""
    values = anchored(merge(*(nest(key, value) for key, value in flatten(values).items())), Path())
    profile, method = str(values.pop("profile", "quick")), values.pop("method", "zic")
    for key in (key for key in _FIXED if key in values):
        raise UserError(f"a trial is one method on the validation scenes, so it takes no `{key}`: leave it out.")
    own = [key for key in find_method(method).model_fields if key not in Experiment.model_fields]
    valid = ["method", "profile", *own, *(key for key in Experiment.model_fields if key not in _FIXED)]
    for key in (key for key in values if key not in valid):
        raise UserError(unknown("key", key, valid))
    row = {"method": method, "settings": {key: values.pop(key) for key in own if key in values}}
    written = {"metrics": ["psnr", "ssim"], **values, "rows": [row]}
    name = f"{sweep}/trials/{key_of(profile, written)}"
    return assemble_config(name, profile, written | {"split": "validation"}, {}, "the trial"), written


@dataclass(frozen=True)
class Trial(Task):
    sweep: str
    values: Values
    mode: str  # W&B's

    def done(self, store: Store) -> bool:
        """Its own tasks know what is done."""
        return False

    def run(self, store: Store, progress: Progress) -> None:
        shown = flatten(portable(self.values))
        try:
            config, written = trial_config(self.sweep, self.values)
        except UserError:
            with TrialRun(store, Tracking(), self.mode, self.sweep, self.title, shown):
                raise
        with TrialRun(store, config.experiment.tracking, self.mode, self.sweep, self.title, shown) as run:
            plan = make_plan(config, store)
            (ledger := Ledger.of(Request.of(config), plan)).save(store)
            outcome = run_plan(plan, store, locally(store), fetch_weights(plan, store))
            manifest, folder = collect(plan, store, outcome, samples=False), store.out / config.name
            summary, variant, means = Summary(manifest), manifest.variants[0], {}
            groups = [group for group in summary.groups if group.region in (None, "outside")]
            for metric in manifest.metrics:
                each = [
                    summary.mean(variant, group, metric).value for group in groups if metric in summary.metrics(group)
                ]
                if each and None not in each:
                    means[metric] = fmean(value for value in each if value is not None)
            record = TrialRecord(
                task=self.key,
                values=shown,
                profile=config.profile,
                experiment=portable(written, store.out / self.sweep),
                conditions=key_of(
                    config.experiment.model_dump(
                        mode="json", include=set(CONDITIONS) - {"data", "train_data", "split_file"}
                    ),
                    sorted((key, source.split) for source, key in plan.data.keys.items()),
                    [dataset.protocol_fingerprint for dataset in manifest.datasets],
                    code_key("benchmark.scoring", "benchmark.running.scoring"),
                ),
                code=code_of(config.variants[0].method, manifest.scales[0]),
                metric=manifest.metrics[0],
                means=means,
                finished=time.time(),
            )
            manifest.save(folder)
            write_text(folder / TRIAL_FILE, record.model_dump_json(indent=1))
            ledger.but(finished=not outcome.failures).save(store)
            run.log(manifest, means)
            if outcome.failures:
                raise TrialFailed(next(iter(outcome.failures.values())).message)
