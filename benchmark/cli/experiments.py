"""`run`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchmark.cli.downloading import print_downloads
from benchmark.cli.options import (
    RUNS,
    DataFolders,
    ExperimentName,
    Json,
    Out,
    Profile,
    Wandb,
    print_estimate,
    print_json,
    size_in_words,
)
from benchmark.terminal import results, say

if TYPE_CHECKING:
    from benchmark.commands.estimate import Estimate
    from benchmark.commands.run import Asked
    from benchmark.config.loading import Config
    from benchmark.results.manifest import Manifest
    from benchmark.running.data import Data


def run(
    context: typer.Context,
    experiment: ExperimentName,
    profile: Profile = "quick",
    data: DataFolders = None,
    out: Out = RUNS,
    methods: Annotated[str | None, typer.Option(help="Keep only these methods' rows, as in edsr,zic.")] = None,
    method: Annotated[str | None, typer.Option(help="Add a row: a name, `module:Class` or a .py file.")] = None,
    weights: Annotated[Path | None, typer.Option(help="A checkpoint for that row.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="Add a row for each of these, from `list models`.")] = None,
    seeds: Annotated[int | None, typer.Option(help="Train and score this many times.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Tasks at once. Default: 1, unless it is `parallel`.")] = None,
    devices: Annotated[int, typer.Option(min=1, help="GPUs, or CPU processes, that share each part's training.")] = 1,
    device: Annotated[str, typer.Option(help="auto uses a GPU if there is one; cpu does not.")] = "auto",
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
    from benchmark import api
    from benchmark.commands.run import read_request
    from benchmark.config.values import parse_overrides
    from benchmark.system.device import hiding_unused_gpus, using

    named = {"data": [str(path) for path in data or ()], "seeds": seeds, "methods": methods or None}
    overrides = parse_overrides(context.args) | {key: value for key, value in named.items() if value not in (None, [])}
    asked = read_request(
        experiment,
        overrides,
        profile=profile,
        out=out,
        method=method,
        weights=weights,
        model=model or (),
        jobs=jobs,
        devices=devices,
        device=device,
        executor=executor,
        cluster=cluster,
        wandb=wandb,
        reuse_stale=reuse_stale,
        show=not json,
    )
    if dry_run and print_downloads(asked.config, json):
        return
    if asked.is_kernel_study:
        _study_kernels(asked, dry_run, json)
        return
    if dry_run:
        with using(asked.options.device), hiding_unused_gpus(asked.options.device):
            _dry_run(asked, json)
        return
    if asked.cluster:
        from benchmark.commands.slurm import submit
        from benchmark.config.cluster import read_cluster

        submitted = submit(asked.config, asked.store, asked.options, read_cluster(asked.cluster))
        if json:
            print_json({"jobs": submitted})
        say(f"Submitted Slurm jobs {', '.join(submitted)}. You may log out; `status` shows how they stand.")
        return
    with hiding_unused_gpus(asked.options.device):
        finished = api.run(asked.config, asked.store, asked.options)
    if json:
        print_json(_means(finished.run.manifest))
    if finished.failures:
        raise typer.Exit(1)


def _study_kernels(asked: "Asked", dry_run: bool, json: bool) -> None:
    from benchmark import api
    from benchmark.running.kernels import plan_kernels

    if dry_run:
        data, fits = plan_kernels(asked.config, asked.store, dry=True)
        _print_plan(asked.config, data, {"prepare": data.tasks, "fit": fits}, lambda task: task.done(asked.store), json)
    elif (run := api.run_kernel_study(asked.config, asked.store, asked.options)) is None:
        raise typer.Exit(1)
    elif json:
        print_json(run.manifest.model_dump(exclude={"pairs": {"__all__": {"kernels"}}}))


def _dry_run(asked: "Asked", json: bool) -> None:
    from benchmark import api
    from benchmark.commands.estimate import estimate
    from benchmark.results.runs import latest_run
    from benchmark.running.changes import announce_retraining

    config, store = asked.config, asked.store
    lookup = api.plan(config, store, asked.options, dry=True)
    plan = lookup.plan
    announce_retraining(lookup, latest_run(store.out / config.name))
    stages = {"prepare": plan.data.tasks, "train": plan.train, "predict": plan.predict, "score": plan.score}
    _print_plan(config, plan.data, stages, lookup.has_result, json, estimate(lookup))


def _means(manifest: "Manifest") -> list[dict[str, Any]]:
    from benchmark.results.summary import Summary

    summary, rows = Summary(manifest), []
    for group in summary.groups:
        for variant in manifest.variants:
            means = {metric: summary.by_training(variant, group, metric) for metric in summary.metrics(group)}
            # A cell of the grid may have only some of the metrics.
            rows += [
                vars(group)
                | {"method": variant.method, "variant": variant.variant, "train_data": training_set}
                | {metric: own[training_set].value if own else None for metric, own in means.items()}
                for training_set in dict.fromkeys(name for own in means.values() for name in own)
            ]
    return rows


def _print_plan(
    config: "Config",
    data: "Data",
    stages: dict[str, Any],
    is_done: Callable[[Any], bool],
    json: bool,
    cost: "Estimate | None" = None,
) -> None:
    from benchmark.datasets.inspection import account_of

    listed = {
        stage: [{"name": task.title, "key": task.key, "done": is_done(task)} for task in tasks.values()]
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
        for line in account_of(dataset):
            results.print(line, soft_wrap=True)
    names = (f"{variant.method_name} {variant.variant}" for variant in config.variants)
    if config.variants:
        results.print(f"{len(config.variants)} variants: {', '.join(names)}")
    for stage, tasks in listed.items():
        results.print(f"{stage}: {sum(not task['done'] for task in tasks)} of {len(tasks)} to do")
        if stage != "train":
            continue
        for task in tasks:
            line = f"  {'done ' if task['done'] else 'to do'}  {task['name']}"
            if cost and (memory := cost.gpu_bytes.get(task["key"])):
                line += f", about {size_in_words(memory)} of GPU memory"
            results.print(line, soft_wrap=True)
    if cost:
        print_estimate(cost, "What is left takes roughly")
