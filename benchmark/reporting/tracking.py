"""What goes to W&B: a run for each trained part, each variant, the tables, and each trial."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

from benchmark.config.experiment import Tracking
from benchmark.results.manifest import Manifest, PartInfo, VariantInfo
from benchmark.results.runs import VIEWS
from benchmark.results.scores import COLUMNS, score_frame
from benchmark.results.summary import Summary
from benchmark.scoring.finding import is_metric
from benchmark.store import Record, Store, key_of
from benchmark.system.wandb_client import Destination, agent_sweep, log_curve, service
from benchmark.terminal import say
from zoomkit.errors import UserError, unknown

MODES = ("offline", "online", "disabled")


def choose_mode(option: str | None) -> str:
    """It is offline, unless the user or a sweep agent says otherwise."""
    mode = (option or os.environ.get("WANDB_MODE") or ("online" if agent_sweep() else "offline")).lower()
    if mode not in MODES:
        raise UserError(unknown("W&B mode", mode, MODES))
    return mode


@dataclass(frozen=True)
class _Run:
    name: str
    job_type: str
    config: dict[str, Any]
    content: Any  # a run is logged again when this changes
    fill: Callable[[Any], None]
    run_id: str = ""  # A part goes on with the run that it logged to as it trained.


def track(manifest: Manifest, store: Store, tracking: Tracking, mode: str) -> None:
    """Log what this output folder has not yet logged in this mode."""
    if mode == "disabled":
        return
    is_simulated = any(dataset.simulated for dataset in manifest.datasets)
    tags = (manifest.profile, "simulated") if is_simulated else (manifest.profile,)
    destination = tracking.destination(store.out, mode, manifest.experiment, tags)
    keyed = {key_of(_place(destination), r.name, r.config, r.content): r for r in _runs(manifest, store, tracking)}
    new = [(key, run) for key, run in keyed.items() if not store.read("tracked", key, Record)]
    if not new:
        return
    with destination.sparing_results(), service():
        for key, run in new:
            with destination.start(run.name, run.job_type, run.config, run.run_id) as active:
                run.fill(active)
            store.write("tracked", key, Record())
        upload = f"; upload them with `wandb sync {store.out / 'wandb'}/offline-run-*`" if mode == "offline" else ""
        say(f"Logged {len(new)} W&B runs {mode}{upload}")


def _place(destination: Destination) -> tuple:
    project = destination.project or os.environ.get("WANDB_PROJECT")
    return destination.mode, project, destination.entity, destination.group, destination.tags


@dataclass
class TrialRun:
    """One trial as one run, which is marked as failed if the block raises.

    Online it starts with the trial, so that the server can stop a hopeless one. Offline it is logged at the end.
    """

    store: Store
    destination: Destination
    name: str
    config: dict[str, Any]
    manifest: Manifest | None = None
    means: dict[str, float] = field(default_factory=dict)
    _run: Any = None
    _sent: Counter[str] = field(default_factory=Counter)  # The number of points, by part.

    @property
    def is_live(self) -> bool:
        return self.destination.mode == "online"

    def add_point(self, part: str, point: dict[str, float]) -> None:
        """The validation scores also go under the names that a sweep file's metric has."""
        if self._run is None and not self._sent and self.is_live:
            with self.destination.sparing_results():
                self._run = self.destination.start(self.name, "trial", self.config, in_training=True)
        self._sent[part] += 1
        if self._run:
            with self.destination.sparing_results():
                scores = {name: value for name, value in point.items() if _is_score(name)}
                self._log_point(self._run, part, point, scores)

    def _log_point(self, run: Any, part: str, point: dict[str, float], more: dict[str, float]) -> None:
        run.define_metric(f"{part}/*", step_metric=f"{part}/step")
        run.log({f"{part}/{metric}": value for metric, value in point.items()} | more)

    def log(self, manifest: Manifest, means: dict[str, float]) -> None:
        self.manifest, self.means = manifest, means

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        key = key_of(_place(self.destination), self.config, self.means, kind is None)
        is_interrupted = kind is not None and not issubclass(kind, Exception)
        is_known = self.store.read("tracked", key, Record) and not agent_sweep()
        if not self._run and (self.destination.mode == "disabled" or is_interrupted or is_known):
            return
        with self.destination.sparing_results(), service():
            run = self._run or self.destination.start(self.name, "trial", self.config)
            if manifest := self.manifest:
                first = {name: key for model in manifest.variants[0].models[:1] for name, key in model.parts.items()}
                for name, part in first.items():
                    if part in manifest.parts and not (self._run and self._sent[name]):
                        for point in manifest.parts[part].record.curve:
                            self._log_point(run, name, point, {})
                run.log({f"validation/{metric}": mean for metric, mean in self.means.items()})
                run.log(_table(manifest))
            run.finish(exit_code=int(kind is not None and not is_interrupted))
            self.store.write("tracked", key, Record())


def _is_score(name: str) -> bool:
    return name.startswith("validation/") and is_metric(name.removeprefix("validation/"))


def agents_metric() -> str | None:
    """Returns the metric of the sweep that this agent works for, as its server has it."""
    if not (sweep := agent_sweep()):
        return None
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    try:
        with service():
            path = f"{os.environ['WANDB_ENTITY']}/{os.environ['WANDB_PROJECT']}/{sweep}"
            name = wandb.Api(timeout=20).sweep(path).config["metric"]["name"]
    except Exception as error:
        say(f"The sweep's metric could not be read ({error!r}), so the first of `metrics` chooses the best trial.")
        return None
    return metric if is_metric(metric := name.removeprefix("validation/")) else None


def _runs(manifest: Manifest, store: Store, tracking: Tracking) -> Iterator[_Run]:
    folder = store.out / manifest.experiment
    common = {"profile": manifest.profile, "data": [dataset.name for dataset in manifest.datasets]}
    for key, part in manifest.parts.items():
        config = common | part.record.spec.model_dump() | {"seed": part.record.seed, "key": key}
        weights = store.folder("parts", key) / "weights.pt" if tracking.checkpoints else None
        yield _Run(
            part.title, "train", config, part.record.sha256, partial(_log_part, part, weights), part.record.run_id
        )
    summary = Summary(manifest)
    for variant in manifest.variants:
        config = common | variant.model_dump(
            mode="json", include={"method", "variant", "settings", "departures", "models", "costs"}
        )
        config |= manifest.model_dump(include={"split", "scales", "seeds"})
        config["protocol"] = [dataset.protocol for dataset in manifest.datasets]
        series = [e for g in summary.groups for m in summary.metrics(g) for e in summary.series(variant, g, m)]
        fill = partial(_log_variant, manifest, folder, summary, variant)
        yield _Run(variant.name, "evaluate", config, [(own.images, own.values) for own in series], fill)
    content = [store.digest(folder / name, remember=False) for name in ("scores.csv", "table.tex")]
    yield _Run("tables", "report", common, content, partial(_log_tables, manifest, folder))


def _log_part(part: PartInfo, weights: Path | None, run: Any) -> None:
    log_curve(run, part.record.curve)
    run.summary.update({"parameters": part.record.parameters, "seconds": part.record.seconds})
    if weights:
        run.log_artifact(weights, name=f"part-{weights.parent.name}", type="model")
        _keep_with_run(weights, run)


def _keep_with_run(path: Path, run: Any) -> None:
    """An offline artifact loses its files if the folder moves, since it has their absolute paths. A run does not."""
    if run.offline:
        shutil.copyfile(path, Path(run.dir, path.name))
        run.save(str(Path(run.dir, path.name)), base_path=run.dir, policy="end")


def _log_variant(manifest: Manifest, folder: Path, summary: Summary, variant: VariantInfo, run: Any) -> None:
    import wandb

    logged: dict[str, Any] = {
        (f"{training_set} to {group.sensor}" if group.sensor and training_set else group.sensor or group.dataset)
        + "/".join(filter(None, (f"/x{group.scale}", group.region, metric))): mean.value
        for group in summary.groups
        for metric in summary.metrics(group)
        for training_set, mean in summary.by_training(variant, group, metric).items()
        if mean.value is not None
    }
    crops = [
        wandb.Image(str(folder / files[variant.name]), caption=f"{sample.dataset}: {sample.image}{note}")
        for sample in manifest.samples
        for files, note in ((sample.predictions, ""), (sample.transferred, ", transferred"))
        if variant.name in files and not sample.worst_of
    ]
    run.log(logged | ({"crops": crops} if crops else {}))


def _table(manifest: Manifest) -> dict[str, Any]:
    """W&B cuts a longer table short; the artifact's scores.csv is always whole."""
    import wandb

    if sum(len(series.values) for series in manifest.scores) > wandb.Table.MAX_ARTIFACT_ROWS:
        return {}
    scores = score_frame(manifest)
    return {"scores": wandb.Table(list(COLUMNS), scores.astype(object).where(scores.notna(), None).to_numpy().tolist())}


def _log_tables(manifest: Manifest, folder: Path, run: Any) -> None:
    import wandb

    run.log(_table(manifest))
    artifact = wandb.Artifact("".join(c if c.isalnum() and c.isascii() else "-" for c in manifest.experiment), "tables")
    for path in map(folder.joinpath, sorted(VIEWS)):
        if path.is_file() and path.suffix != ".html":
            artifact.add_file(str(path))
            _keep_with_run(path, run)
    run.log_artifact(artifact)
