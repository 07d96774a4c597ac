"""The one module that talks to W&B: a run for each trained part and for each variant."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmark.manifest import Manifest, PartInfo, VariantInfo
from benchmark.reporting.summary import Summary
from benchmark.running.experiment import Tracking
from benchmark.store import Record, Store, key_of
from benchmark.terminal import say

# No host, user, path, command line, git state or system statistics goes into a run.
_PRIVATE = {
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
}


@dataclass(frozen=True)
class _Run:
    name: str
    job_type: str
    config: dict[str, Any]
    content: Any  # a run is logged again when this changes
    fill: Callable[[Any], None]


def track(manifest: Manifest, store: Store, tracking: Tracking, mode: str) -> None:
    """Log what this output folder has not yet logged in this mode. An outage costs no result."""
    keyed = (
        (key_of(mode, tracking, manifest.experiment, run.name, run.config, run.content), run)
        for run in _runs(manifest, store.out / manifest.experiment)
    )
    new = [(key, run) for key, run in keyed if mode != "disabled" and not store.read("tracked", key, Record)]
    if not new:
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    simulated = ["simulated"] if any(dataset.simulated for dataset in manifest.datasets) else []
    try:
        for key, run in new:
            with wandb.init(
                project=tracking.project,
                entity=tracking.entity,
                group=manifest.experiment,
                job_type=run.job_type,
                name=run.name[:128],
                tags=[manifest.profile, *simulated, *tracking.tags],
                config=run.config,
                dir=store.out,
                settings=wandb.Settings.model_validate({"mode": mode, **_PRIVATE}),
            ) as active:
                run.fill(active)
            store.write("tracked", key, Record())
    except Exception as error:
        say(f"W&B logging stopped ({error}). The results are safe: run the same command to log them.")
    else:
        upload = f"; upload them with `wandb sync {store.out / 'wandb'}/offline-run-*`" if mode == "offline" else ""
        say(f"Logged {len(new)} W&B runs {mode}{upload}")
    finally:
        wandb.teardown()


def _runs(manifest: Manifest, folder: Path) -> Iterator[_Run]:
    common = {"profile": manifest.profile, "data": [dataset.name for dataset in manifest.datasets]}
    for key, part in manifest.parts.items():
        config = common | part.record.spec | {"seed": part.record.seed, "key": key}
        yield _Run(part.title, "train", config, part.record.sha256, partial(_log_part, part))
    summary = Summary(manifest)
    for variant in manifest.variants:
        config = common | variant.model_dump(
            mode="json", include={"method", "variant", "settings", "departures", "models", "costs"}
        )
        config |= manifest.model_dump(include={"split", "scales", "seeds"})
        config["protocol"] = [dataset.protocol for dataset in manifest.datasets]
        entries = [e for g in summary.groups for m in summary.metrics(g) for e in summary.series(variant, g, m)]
        fill = partial(_log_variant, manifest, folder, summary, variant)
        yield _Run(variant.name, "evaluate", config, [(entry.images, entry.records) for entry in entries], fill)


def _log_part(part: PartInfo, run: Any) -> None:
    for point in part.record.curve:
        run.log({name: value for name, value in point.items() if name != "step"}, step=int(point["step"]))
    run.summary.update({"parameters": part.record.parameters, "seconds": part.record.seconds})


def _log_variant(manifest: Manifest, folder: Path, summary: Summary, variant: VariantInfo, run: Any) -> None:
    import wandb

    logged: dict[str, Any] = {
        (f"{lesson} to {group.sensor}" if group.sensor and lesson else group.sensor or group.dataset)
        + "/".join(filter(None, (f"/x{group.scale}", group.region, metric))): mean.value
        for group in summary.groups
        for metric in summary.metrics(group)
        for lesson, mean in summary.by_training(variant, group, metric).items()
        if mean.value is not None
    }
    crops = [
        wandb.Image(str(folder / files[variant.name]), caption=f"{sample.dataset}: {sample.image}{note}")
        for sample in manifest.samples
        for files, note in ((sample.predictions, ""), (sample.transferred, ", transferred"))
        if variant.name in files
    ]
    run.log(logged | ({"crops": crops} if crops else {}))
