"""What an experiment sends to W&B: a run for each trained part, each variant, and the tables."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmark.config.experiment import Tracking
from benchmark.results.manifest import Manifest, PartInfo, VariantInfo
from benchmark.results.runs import VIEWS
from benchmark.results.scores import COLUMNS, score_frame
from benchmark.results.summary import Summary
from benchmark.store import Record, Store, key_of
from benchmark.system.wandb_client import (
    LOG_AGAIN,
    Destination,
    finish,
    log_artifact,
    log_curve,
    log_table,
    run_name,
    subject_of,
)
from benchmark.system.wandb_session import agent_sweep, service
from benchmark.terminal import say
from zoomkit.errors import UserError, unknown

MODES = ("offline", "online", "disabled")
# W&B has these modes too. `shared` lets several processes write to one run, and each of ours has one writer.
_OTHER_MODES = {"dryrun": "offline", "run": "online", "shared": "online"}


def choose_mode(option: str | None) -> str:
    """It is offline, unless the user or a sweep agent says otherwise."""
    mode = (option or os.environ.get("WANDB_MODE") or ("online" if agent_sweep() else "offline")).lower()
    mode = _OTHER_MODES.get(mode, mode)
    if mode not in MODES:
        raise UserError(unknown("W&B mode", mode, MODES))
    return mode


@dataclass(frozen=True)
class _Run:
    title: str
    job_type: str
    config: dict[str, Any]
    content: Any  # A run is logged again when this changes.
    fill: Callable[[Any], None]
    run_id: str = ""  # A part goes on with the run that it logged to as it trained.
    subject: str = ""  # What its name begins with, if not its title.


def track(manifest: Manifest, store: Store, tracking: Tracking, mode: str) -> None:
    """Log what this output folder has not yet logged in this mode. One run's failure does not hold up the others."""
    if mode == "disabled":
        return
    is_simulated = any(dataset.simulated for dataset in manifest.datasets)
    tags = (manifest.profile, "simulated") if is_simulated else (manifest.profile,)
    destination = tracking.destination(store.out, mode, manifest.experiment, tags)
    keyed = {key_of(place_of(destination), r.title, r.config, r.content): r for r in _runs(manifest, store, tracking)}
    new = {key: run for key, run in keyed.items() if not store.read("tracked", key, Record)}
    if not new:
        return
    logged, errors, seconds_lost = 0, list[Exception](), 0.0
    with destination.sparing_results(), service():
        for key, run in new.items():
            started = time.monotonic()
            try:
                _send(run, destination, f"{manifest.experiment}@{manifest.number}")
            except Exception as error:
                errors.append(error)
                seconds_lost += time.monotonic() - started
                if seconds_lost >= destination.seconds_to_start:  # A lost server is not waited for run by run.
                    break
            else:
                store.write("tracked", key, Record())
                logged += 1
    if logged:
        say(f"Logged {logged} W&B runs {mode}" + (f"; {destination.how_to_upload()}" if mode == "offline" else ""))
    if errors:
        say(f"W&B logging stopped for {len(new) - logged} runs ({errors[0]}). {LOG_AGAIN}")


def _send(run: _Run, destination: Destination, origin: str) -> None:
    start = partial(destination.start, run_name(run.subject or run.title, origin), run.job_type, run.config)
    active = None
    if run.run_id and destination.mode == "online":
        with suppress(Exception):  # The user may have deleted that run, and its ID is then refused for ever.
            active = start(run.run_id)
        if active is None:
            active = start()
            say(f"W&B would not go on with its run of {run.title}, so that is logged as a new one.")
    active, has_failed = active or start(), True
    try:
        run.fill(active)
        has_failed = False
    finally:
        finish(active, has_failed)


def place_of(destination: Destination) -> tuple:
    """Returns what says where a run is logged, for the key that marks it as logged there."""
    project = destination.project or os.environ.get("WANDB_PROJECT")
    return destination.mode, project, destination.entity, destination.group, destination.tags


def _subjects(manifest: Manifest) -> dict[str, str]:
    """Returns what each part's run is called, by the part's key. No two are called the same."""
    methods = {key: variant.method_title for variant in reversed(manifest.variants) for key in variant.parts}
    subjects = {
        key: subject_of(part.title, methods[key]) if key in methods else part.title
        for key, part in manifest.parts.items()
    }
    counts = Counter(subjects.values())
    return {key: f"{subject} {key[:6]}" if counts[subject] > 1 else subject for key, subject in subjects.items()}


def _runs(manifest: Manifest, store: Store, tracking: Tracking) -> Iterator[_Run]:
    folder = store.out / manifest.experiment
    common = {"profile": manifest.profile, "data": [dataset.name for dataset in manifest.datasets]}
    subjects = _subjects(manifest)
    for key, part in manifest.parts.items():
        config = common | part.record.spec.model_dump() | {"seed": part.record.seed, "key": key}
        weights = store.folder("parts", key) / "weights.pt" if tracking.checkpoints else None
        fill = partial(_log_part, part, weights)
        yield _Run(part.title, "train", config, part.record.sha256, fill, part.record.run_id, subjects[key])
    summary = Summary(manifest)
    for variant in manifest.variants:
        config = common | variant.model_dump(
            mode="json", include={"method", "variant", "settings", "departures", "models", "costs"}
        )
        config |= manifest.model_dump(include={"split", "scales", "seeds"})
        config["protocol"] = [dataset.protocol for dataset in manifest.datasets]
        series = [e for g in summary.groups for m in summary.metrics(g) for e in summary.series(variant, g, m)]
        fill = partial(_log_variant, manifest, folder, summary, variant)
        scores, subject = [(own.images, own.values) for own in series], subject_of(variant.name, variant.method_title)
        yield _Run(variant.name, "evaluate", config, scores, fill, subject=subject)
    content = [store.digest(folder / name, remember=False) for name in ("scores.csv", "table.tex")]
    yield _Run("tables", "report", common, content, partial(_log_tables, manifest, folder))


def _log_part(part: PartInfo, weights: Path | None, run: Any) -> None:
    log_curve(run, part.record.curve)
    run.summary.update({"parameters": part.record.parameters, "seconds": part.record.seconds})
    if weights:
        _log_files(run, f"part-{weights.parent.name}", "model", [weights])


def _log_files(run: Any, name: str, kind: str, paths: list[Path]) -> None:
    """An offline artifact is uploaded only from the folder above `--out`. A run's own files are from anywhere."""
    import wandb

    artifact = wandb.Artifact(name, kind)
    for path in paths:
        artifact.add_file(str(path))
        if run.offline:
            shutil.copyfile(path, Path(run.dir, path.name))
            run.save(str(Path(run.dir, path.name)), base_path=run.dir, policy="end", glob=False)
    log_artifact(run, artifact)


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


def log_scores(manifest: Manifest, run: Any) -> None:
    """W&B cuts a longer table short; the artifact's scores.csv is always whole."""
    import wandb

    if sum(len(series.values) for series in manifest.scores) <= wandb.Table.MAX_ARTIFACT_ROWS:
        scores = score_frame(manifest)
        rows = scores.astype(object).where(scores.notna(), None).to_numpy().tolist()
        log_table(run, "scores", wandb.Table(list(COLUMNS), rows))


def _log_tables(manifest: Manifest, folder: Path, run: Any) -> None:
    log_scores(manifest, run)
    name = "".join(c if c.isalnum() and c.isascii() else "-" for c in manifest.experiment)
    paths = map(folder.joinpath, sorted(VIEWS))
    _log_files(run, name, "tables", [path for path in paths if path.is_file() and path.suffix != ".html"])
