"""`history` and `compare`."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchmark.cli.options import RUNS, Json, Out, print_json
from benchmark.terminal import results
from zoomkit.errors import UserError

if TYPE_CHECKING:
    from benchmark.commands.compare import ScoreChange
    from benchmark.results.manifest import Manifest
    from benchmark.results.runs import RunFolder
    from benchmark.scoring.catalogue import MetricFacts

RunName = Annotated[str, typer.Argument(help="NAME or NAME@N in --out, or a run's folder.")]


def history(
    experiment: Annotated[str | None, typer.Argument(help="Default: every experiment in --out.")] = None,
    out: Out = RUNS,
    json: Json = False,
) -> None:
    """List the kept runs, with the oldest of each experiment first."""
    from benchmark.results.runs import experiments_in, find_run_folder, history_of

    named = find_run_folder(experiment, out) if experiment else None
    folders = [named.folder.with_name(named.experiment)] if named else map(out.joinpath, experiments_in(out))
    entries = [_entry(run) for folder in folders for run in history_of(folder)]
    if json:
        print_json(entries)
        return
    if not entries:
        raise UserError(f"{out} holds no run: run an experiment first, or correct --out.")
    width = max(len(entry["run"]) for entry in entries)
    for entry in entries:
        notes = ["latest"] if entry["latest"] else []
        if entry["failures"]:
            notes.append("some tasks failed")
        when = entry["finished"][:16].replace("T", " ") + " UTC" if entry["finished"] else "time not recorded"
        line = f"{entry['run']:{width}}  {entry['profile']:5}  {when:20}  {entry['command']}"
        results.print(f"{line}  ({', '.join(notes)})" if notes else line, soft_wrap=True)


def _entry(run: "RunFolder") -> dict[str, Any]:
    manifest = run.manifest
    return {
        "run": run.name,
        "profile": manifest.profile,
        "command": shlex.join(manifest.command),
        "finished": manifest.finished,
        "latest": run.is_latest,
        "failures": manifest.failures,
    }


def compare(first: RunName, second: RunName, out: Out = RUNS, json: Json = False) -> None:
    """Show what differs between two runs in settings, code and data, and the second's scores minus the first's."""
    from benchmark.commands.compare import compare as compare_runs
    from benchmark.results.runs import find_run

    earlier, later = find_run(first, out), find_run(second, out)
    found = compare_runs(earlier, later)
    if json:
        print_json(asdict(found))
        return
    results.print(f"From {found.before} to {found.after}", soft_wrap=True)
    kinds = {"Settings": found.settings, "Code": found.code, "Data": found.data, "Libraries": found.libraries}
    for kind, changes in kinds.items():
        results.print("\n  ".join([f"{kind}:", *changes]) if changes else f"{kind}: the same", soft_wrap=True)
    if found.scores:
        _print_scores(found.scores, later.manifest)
    else:
        results.print("Scores: the runs have no row, data and metric in common.")


def _print_scores(changes: list["ScoreChange"], manifest: "Manifest") -> None:
    from benchmark.reporting.formats.plain import to_terminal
    from benchmark.reporting.table import Cell, Table, heading, printed

    for data, metric in dict.fromkeys((change.data, change.metric) for change in changes):
        facts = manifest.facts_of(metric)
        rows = [
            [change.row, printed(change.before, facts), printed(change.after, facts), *_paired(change, facts)]
            for change in changes
            if (change.data, change.metric) == (data, metric)
        ]
        headings = [(f"{data}: {heading(facts)}", ["First", "Second", "Difference", "Interval"])]
        results.print(*to_terminal(Table("", "", ["Row"], headings, [list(map(Cell, row)) for row in rows])))
    results.print(
        "Differences are paired by scene, each with its own 95% interval over scenes and any seeds. "
        "A dash: a reason under Data or Code above, a missing score, or too few scenes."
    )


def _paired(change: "ScoreChange", metric: "MetricFacts") -> tuple[str, str]:
    from benchmark.reporting.table import DASH, printed

    if change.difference is None:
        return DASH, DASH
    mean = printed(change.difference, metric)
    signed, interval = mean if mean.startswith("-") else f"+{mean}", change.interval
    return signed, f"[{printed(interval.low, metric)}, {printed(interval.high, metric)}]" if interval else DASH
