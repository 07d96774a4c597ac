"""`run`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchmark.cli.options import (
    RUNS,
    DataFolders,
    ExperimentName,
    Jobs,
    Json,
    Out,
    Profile,
    Wandb,
    print_estimate,
    print_json,
)
from benchmark.terminal import results, say
from zoomkit.errors import UserError, unknown

if TYPE_CHECKING:
    from benchmark.manifest import Manifest
    from benchmark.running.config import Config
    from benchmark.running.data import Data
    from benchmark.running.estimating import Estimate
    from benchmark.store import Store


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
    jobs: Jobs = 1,
    devices: Annotated[int, typer.Option(min=1, help="GPUs, or CPU processes, that share each part's training.")] = 1,
    executor: Annotated[str, typer.Option(help="local or slurm.")] = "local",
    cluster: Annotated[str | None, typer.Option(help="For Slurm: a name from `list clusters`, or a file.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan with its time and disk, and stop.")
    ] = False,
    wandb: Wandb = None,
    reuse_stale: Annotated[str, typer.Option(help="Methods whose training is kept across a change of code.")] = "",
    json: Json = False,
) -> None:
    """Run an experiment. Any of its keys can be overridden, as in --train.steps=500."""
    from benchmark.reporting.tracking import choose_mode
    from benchmark.running.config import load_config
    from benchmark.running.executor import locally
    from benchmark.running.finishing import finish
    from benchmark.running.ledger import Ledger, Request
    from benchmark.running.planner import make_plan
    from benchmark.running.runner import fetch_weights, run_plan
    from benchmark.running.values import parse_overrides
    from benchmark.store import Store

    mode = choose_mode(wandb)
    if executor not in ("local", "slurm"):
        raise UserError(unknown("executor", executor, ("local", "slurm")))
    if (executor == "slurm") != bool(cluster):
        raise UserError("--executor slurm and --cluster FILE go together: pass both, or neither.")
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
        if cluster:
            raise UserError("the kernel study trains nothing, and runs only here: leave out --executor.")
        _run_kernels(config, store, jobs, dry_run, json)
        return
    reused = tuple(name.strip() for name in reuse_stale.split(",") if name.strip())
    names = dict.fromkeys(variant.method.facts.name for variant in config.variants)
    for name in set(reused) - set(names):
        raise UserError(f"--reuse-stale: {unknown('method', name, names)}")
    plan = make_plan(config, store, reused, dry_run, devices)
    if dry_run:
        from benchmark.running.estimating import estimate

        stages = {"prepare": plan.data.tasks, "train": plan.train, "predict": plan.predict, "score": plan.score}
        _print_plan(config, plan.data, stages, store, json, estimate(plan, store))
        return
    unavailable, ledger = fetch_weights(plan, store), Ledger.of(Request.of(config, reused, devices), plan)
    if cluster:
        from benchmark.running.slurm import read_cluster, submit

        ledger = submit(plan, ledger, store, read_cluster(cluster), unavailable, mode)
        if json:
            print_json({"jobs": ledger.jobs})
        say(f"Submitted Slurm jobs {', '.join(ledger.jobs)}. You may log out; `status` shows how they stand.")
        return
    ledger.save(store)
    outcome = run_plan(plan, store, locally(store, jobs, devices), unavailable)
    manifest = finish(plan, store, ledger, outcome, mode, show=not json)
    if json:
        print_json(_means(manifest))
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


def _print_plan(
    config: "Config", data: "Data", stages: dict[str, Any], store: "Store", json: bool, cost: "Estimate | None" = None
) -> None:
    listed = {
        stage: [{"name": task.title, "key": task.key, "done": task.done(store)} for task in tasks.values()]
        for stage, tasks in stages.items()
    }
    if json:
        print_json(listed | ({"estimate": asdict(cost)} if cost else {}))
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
    if cost:
        print_estimate(cost, "What is left takes roughly")
