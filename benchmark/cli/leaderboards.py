"""`leaderboard add` and `leaderboard build`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from benchmark.cli.options import RUNS, Out
from benchmark.terminal import say
from zoomkit.errors import UserError

app = typer.Typer(help="Enter a run on the leaderboards, or rebuild them.", no_args_is_help=True, rich_markup_mode=None)
Boards = Annotated[Path, typer.Option(help="The folder that holds entries/ and boards/.")]
_BOARDS = Path("leaderboards")


@app.command()
def add(
    run: Annotated[str, typer.Argument(help="NAME or NAME@N in --out, or a run's folder.")],
    name: Annotated[str | None, typer.Option(help="The entry's name. Default: the experiment's.")] = None,
    out: Out = RUNS,
    boards: Boards = _BOARDS,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an entry of that name.")] = False,
) -> None:
    """Write a finished run as an entry, and rebuild the boards."""
    from benchmark.leaderboards.boards import build as build_files
    from benchmark.leaderboards.boards import read_entries
    from benchmark.leaderboards.entry import entry_of
    from benchmark.leaderboards.likeness import refuse_unlike
    from benchmark.store import write_text
    from benchmark.sweeps.runs import find_run_or_sweep

    manifest = find_run_or_sweep(run, out).manifest
    name = re.sub(r"[^\w+-]+", "-", name or manifest.experiment)
    entry, path = entry_of(manifest), boards / "entries" / f"{name}.json"
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists: pass another --name, or --overwrite.")
    entries = read_entries(boards)
    refuse_unlike(name, entry, entries)
    build_files(entries | {name: entry})  # An entry that no board can show is refused before anything is written.
    # A line for each list of numbers keeps the file small, and its changes readable.
    text = re.sub(r"\[[\d\s.,e+-]+\](?=,?\n)", lambda found: "".join(found[0].split()), entry.model_dump_json(indent=1))
    write_text(path, text + "\n")
    say(f"Wrote {path}")
    build(boards)


@app.command()
def build(
    boards: Boards = _BOARDS,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail if a board is out of date.")] = False,
) -> None:
    """Make one board for each dataset and protocol, as Markdown and as a page."""
    from benchmark.leaderboards.boards import build as build_files
    from benchmark.leaderboards.boards import read_entries
    from benchmark.store import write_text

    entries, folder = read_entries(boards), boards / "boards"
    if not entries:
        raise UserError(f"{boards / 'entries'} holds no entry: run `leaderboard add` first, or correct --boards.")
    files = build_files(entries)
    index = folder / "README.md"
    earlier = re.findall(r"\(([\w-]+\.md)\)$", index.read_text("utf-8"), re.MULTILINE) if index.exists() else []
    present = {name: (folder / name).read_text("utf-8") for name in (*files, *earlier) if (folder / name).exists()}
    changed = sorted(name for name in files.keys() | present.keys() if files.get(name) != present.get(name))
    if check and changed:
        say(f"{', '.join(changed)} in {folder} do not match the entries: run `leaderboard build`.")
        raise typer.Exit(1)
    for name in changed:
        if name in files:
            write_text(folder / name, files[name])
        else:
            (folder / name).unlink()
    say(f"The boards in {folder} match their {len(entries)} entries.")
