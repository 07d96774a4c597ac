"""The one module that talks to W&B: a run for each trained part, each variant, the tables, and each trial."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

from benchmark.config.experiment import Tracking
from benchmark.results.manifest import Manifest, PartInfo, VariantInfo
from benchmark.results.runs import VIEWS
from benchmark.results.scores import COLUMNS, score_frame
from benchmark.results.summary import Summary
from benchmark.store import Record, Store, key_of
from benchmark.terminal import say
from zoomkit.errors import UserError, unknown

MODES = ("offline", "online", "disabled")
_SETTINGS = {
    # No host, user, path, command line, git state or system statistics goes into a run.
    "host": "zoombench",
    "console": "off",
    "silent": True,
    "save_code": False,
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
    # By default the client waits for a lost server for ever.
    "finish_timeout": 600,
    "finish_timeout_raises": True,
}


def choose_mode(option: str | None) -> str:
    """Offline, unless the user or a sweep agent says otherwise."""
    mode = (option or os.environ.get("WANDB_MODE") or ("online" if agent_sweep() else "offline")).lower()
    if mode not in MODES:
        raise UserError(unknown("W&B mode", mode, MODES))
    return mode


def agent_sweep() -> str | None:
    return os.environ.get("WANDB_SWEEP_ID")


@dataclass(frozen=True)
class _Run:
    name: str
    job_type: str
    config: dict[str, Any]
    content: Any  # a run is logged again when this changes
    fill: Callable[[Any], None]


def _start(store: Store, tracking: Tracking, mode: str, tags: list[str], **naming: Any) -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    settings = wandb.Settings.model_validate({"mode": mode, **_SETTINGS})
    naming |= {} if agent_sweep() else {"project": tracking.project, "entity": tracking.entity}
    return wandb.init(tags=[*tags, *tracking.tags], dir=store.out, settings=settings, **naming)


@contextmanager
def _sparing_results(store: Store) -> Iterator[None]:
    """An outage is said, and stops nothing."""
    # Tables and artifacts wait here for `wandb sync`, and not in a home folder that a copy would leave behind.
    staging = {} if "WANDB_DATA_DIR" in os.environ else {"WANDB_DATA_DIR": str(store.out.absolute() / "wandb")}
    os.environ.update(staging)
    try:
        yield
    except Exception as error:
        say(f"W&B logging stopped ({error}). The results are safe: run the same command to log them.")
    finally:
        for name in staging:
            del os.environ[name]


def track(manifest: Manifest, store: Store, tracking: Tracking, mode: str) -> None:
    """Log what this output folder has not yet logged in this mode."""
    keyed = (
        (key_of(mode, tracking, manifest.experiment, run.name, run.config, run.content), run)
        for run in (_runs(manifest, store, tracking) if mode != "disabled" else ())
    )
    new = [(key, run) for key, run in keyed if not store.read("tracked", key, Record)]
    if not new:
        return
    tags = [manifest.profile]
    if any(dataset.simulated for dataset in manifest.datasets):
        tags.append("simulated")
    with _sparing_results(store), _service():
        for key, run in new:
            naming = {"group": manifest.experiment, "job_type": run.job_type, "name": run.name[:128]}
            with _start(store, tracking, mode, tags, config=run.config, **naming) as active:
                run.fill(active)
            store.write("tracked", key, Record())
        upload = f"; upload them with `wandb sync {store.out / 'wandb'}/offline-run-*`" if mode == "offline" else ""
        say(f"Logged {len(new)} W&B runs {mode}{upload}")


@contextmanager
def _service() -> Iterator[None]:
    try:
        yield
    finally:
        import wandb

        wandb.teardown()


@dataclass
class TrialRun:
    """One trial as one run, which is marked as failed if the block raises.

    It is logged when the trial ends, so that an outage holds nothing up. An agent's run is always logged.
    """

    store: Store
    tracking: Tracking
    mode: str
    group: str
    name: str
    config: dict[str, Any]
    manifest: Manifest | None = None
    means: dict[str, float] = field(default_factory=dict)

    def log(self, manifest: Manifest, means: dict[str, float]) -> None:
        self.manifest, self.means = manifest, means

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        key = key_of(self.mode, self.tracking, self.group, self.config, self.means, kind is None)
        interrupted = kind is not None and not issubclass(kind, Exception)
        if self.mode == "disabled" or interrupted or (self.store.read("tracked", key, Record) and not agent_sweep()):
            return
        naming = {"group": self.group, "job_type": "trial", "name": self.name[:128], "config": self.config}
        with _sparing_results(self.store), _service():
            run = _start(self.store, self.tracking, self.mode, [], **naming)
            if manifest := self.manifest:
                first = {name: key for model in manifest.variants[0].models[:1] for name, key in model.parts.items()}
                for name in (name for name, key in first.items() if key in manifest.parts):
                    run.define_metric(f"{name}/*", step_metric=f"{name}/step")
                    for point in manifest.parts[first[name]].record.curve:
                        run.log({f"{name}/{metric}": value for metric, value in point.items()})
                run.log({f"validation/{metric}": mean for metric, mean in self.means.items()})
                run.log(_table(manifest))
            run.finish(exit_code=int(kind is not None))
            self.store.write("tracked", key, Record())


def _runs(manifest: Manifest, store: Store, tracking: Tracking) -> Iterator[_Run]:
    folder = store.out / manifest.experiment
    common = {"profile": manifest.profile, "data": [dataset.name for dataset in manifest.datasets]}
    for key, part in manifest.parts.items():
        config = common | part.record.spec | {"seed": part.record.seed, "key": key}
        weights = store.folder("parts", key) / "weights.pt" if tracking.checkpoints else None
        yield _Run(part.title, "train", config, part.record.sha256, partial(_log_part, part, weights))
    summary = Summary(manifest)
    for variant in manifest.variants:
        config = common | variant.model_dump(
            mode="json", include={"method", "variant", "settings", "departures", "models", "costs"}
        )
        config |= manifest.model_dump(include={"split", "scales", "seeds"})
        config["protocol"] = [dataset.protocol for dataset in manifest.datasets]
        series = [e for g in summary.groups for m in summary.metrics(g) for e in summary.series(variant, g, m)]
        fill = partial(_log_variant, manifest, folder, summary, variant)
        yield _Run(variant.name, "evaluate", config, [(each.images, each.values) for each in series], fill)
    content = [store.digest(folder / name, remember=False) for name in ("scores.csv", "table.tex")]
    yield _Run("tables", "report", common, content, partial(_log_tables, manifest, folder))


def _log_part(part: PartInfo, weights: Path | None, run: Any) -> None:
    for point in part.record.curve:
        run.log({name: value for name, value in point.items() if name != "step"}, step=int(point["step"]))
    run.summary.update({"parameters": part.record.parameters, "seconds": part.record.seconds})
    if weights:
        run.log_artifact(weights, name=f"part-{weights.parent.name}", type="model")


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
    run.log_artifact(artifact)
