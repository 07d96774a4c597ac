"""`run` and `tables`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchmark.cli.options import RUNS, DataFolders, ExperimentName, Json, Out, Profile, print_json
from benchmark.terminal import results, say
from zoomkit.errors import UserError, unknown

if TYPE_CHECKING:
    from benchmark.manifest import Manifest
    from benchmark.running.config import Config
    from benchmark.running.data import Data
    from benchmark.store import Store

_WANDB_MODES = ("offline", "online", "disabled")


def run(
    context: typer.Context,
    experiment: ExperimentName,
    profile: Profile = "quick",
    data: DataFolders = None,
    out: Out = RUNS,
    methods: Annotated[str | None, typer.Option(help="Keep only these methods' rows, as in edsr,zic.")] = None,
    method: Annotated[str | None, typer.Option(help="Add a row: a name, `module:Class` or a .py file.")] = None,
    weights: Annotated[Path | None, typer.Option(help="A checkpoint for that row.")] = None,
    seeds: Annotated[int | None, typer.Option(help="Train and score this many times.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Tasks to run at once.")] = 1,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and do nothing.")] = False,
    wandb: Annotated[
        str | None, typer.Option(help="offline, online or disabled. Default: WANDB_MODE, or offline.")
    ] = None,
    reuse_stale: Annotated[str, typer.Option(help="Methods whose training is kept across a change of code.")] = "",
    json: Json = False,
) -> None:
    """Run an experiment. Any of its keys can be overridden, as in --train.steps=500."""
    from benchmark.reporting.tracking import track
    from benchmark.reporting.views import write_views
    from benchmark.running.collect import collect
    from benchmark.running.config import load_config, parse_overrides
    from benchmark.running.plan import make_plan
    from benchmark.running.runner import run_plan
    from benchmark.store import Store

    mode = (wandb or os.environ.get("WANDB_MODE") or "offline").lower()
    if mode not in _WANDB_MODES:
        raise UserError(unknown("W&B mode", mode, _WANDB_MODES))
    overrides = parse_overrides(context.args)
    if data:
        overrides["data"] = [str(path) for path in data]
    if seeds is not None:
        overrides["seeds"] = seeds
    if methods:
        overrides["methods"] = methods
    if weights and not method:
        raise UserError("--weights is for the row that --method adds: pass both.")
    files = {key: overrides.pop(key) for key in ("options", "pca", "trained_on") if weights and key in overrides}
    given: dict[str, Any] = {"variant": "given", "settings": {"weights": str(weights), **files}} if weights else {}
    extra: dict[str, Any] | None = {"method": method, "section": "Added", **given} if method else None
    config, store = load_config(experiment, profile.lower(), overrides, extra), Store(out)
    if config.experiment.study == "kernels":
        _run_kernels(config, store, jobs, dry_run, json)
        return
    reused = tuple(name.strip() for name in reuse_stale.split(",") if name.strip())
    names = dict.fromkeys(variant.method.facts.name for variant in config.variants)
    for name in set(reused) - set(names):
        raise UserError(f"--reuse-stale: {unknown('method', name, names)}")
    plan = make_plan(config, store, reused, dry=dry_run)
    if dry_run:
        stages = {
            "prepare": plan.data.tasks,
            "train": plan.train,
            "predict": plan.predict,
            "score": plan.score,
        }
        _print_plan(config, plan.data, stages, store, json)
        return
    outcome = run_plan(plan, store, jobs)
    manifest, folder = collect(plan, store, outcome), store.out / config.name
    manifest.save(folder)
    write_views(manifest, folder, show=not json)
    if json:
        print_json(_means(manifest))
    track(manifest, store, config.experiment.tracking, mode)
    if outcome.failures:
        say("Some tasks failed. The same command retries them and keeps the rest.")
        raise typer.Exit(1)


def _run_kernels(config: "Config", store: "Store", jobs: int, dry_run: bool, json: bool) -> None:
    from benchmark.reporting.kernels import write_kernel_views
    from benchmark.running.kernels import plan_kernels, run_kernels

    data, fits = plan_kernels(config, store, dry_run)
    if dry_run:
        _print_plan(config, data, {"prepare": data.tasks, "fit": fits}, store, json)
        return
    study = run_kernels(config, data, fits, store, jobs)
    if study is None:
        raise typer.Exit(1)
    study.save(store.out / config.name)
    write_kernel_views(study, store.out / config.name, show=not json)
    if json:
        print_json(study.model_dump(exclude={"pairs": {"__all__": {"kernels"}}}))


def tables(
    experiment: Annotated[str | None, typer.Argument(help="Default: every experiment in --out.")] = None,
    out: Out = RUNS,
) -> None:
    """Rebuild tables, figures and scores.csv from a run's manifest."""
    from benchmark.manifest import FILE, load_manifest
    from benchmark.reporting.kernels import write_kernel_views
    from benchmark.reporting.views import write_views

    folders = {path.parent.name: path.parent for path in sorted(out.glob(f"*/{FILE}"))}
    if not folders:
        raise UserError(f"{out} holds no run: run an experiment first, or correct --out.")
    name = experiment if experiment is None or experiment in folders else Path(experiment).stem
    if name is not None and name not in folders:
        raise UserError(f"{out}: {unknown('experiment', name, folders)}")
    for folder in [folders[name]] if name else folders.values():
        manifest = load_manifest(folder)
        if manifest.study == "kernels":
            write_kernel_views(manifest, folder)
        else:
            write_views(manifest, folder)


def _means(manifest: "Manifest") -> list[dict[str, Any]]:
    from benchmark.reporting.summary import Summary

    summary, rows = Summary(manifest), []
    for group in summary.groups:
        for variant in manifest.variants:
            means = {metric: summary.by_training(variant, group, metric) for metric in summary.metrics(group)}
            rows += [
                vars(group)
                | {"method": variant.method, "variant": variant.variant, "train_data": lesson}
                | {metric: by_lesson[lesson].value for metric, by_lesson in means.items()}
                for lesson in means[summary.metrics(group)[0]]
            ]
    return rows


def _print_plan(config: "Config", data: "Data", stages: dict[str, Any], store: "Store", json: bool) -> None:
    listed = {
        stage: [{"name": task.title, "key": task.key, "done": task.done(store)} for task in tasks.values()]
        for stage, tasks in stages.items()
    }
    if json:
        print_json(listed)
        return
    results.print(f"{config.name}, profile {config.profile}")
    for dataset in data.datasets:
        splits = list({source.scene: source.split for source in dataset.sources}.values())
        counts = ", ".join(f"{splits.count(split)} {split}" for split in ("train", "validation", "test"))
        results.print(f"data: {dataset.title}, {counts} scenes ({dataset.split_origin} split)", soft_wrap=True)
    names = (f"{variant.method.facts.name} {variant.name}" for variant in config.variants)
    if config.variants:
        results.print(f"{len(config.variants)} variants: {', '.join(names)}")
    for stage, tasks in listed.items():
        results.print(f"{stage}: {sum(not task['done'] for task in tasks)} of {len(tasks)} to do")
        for task in tasks if stage == "train" else ():
            results.print(f"  {'done ' if task['done'] else 'to do'}  {task['name']}", soft_wrap=True)
