"""`survey`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmark.cli.options import RUNS, Out, size_in_words
from benchmark.terminal import results, say
from zoomkit.errors import UserError

_QUESTION = "Which picture looks better?"
_SIZE = 256
_TO = Path("survey")


def survey(
    run: Annotated[str, typer.Argument(help="NAME or NAME@N.")],
    files: Annotated[list[Path] | None, typer.Argument(hidden=True)] = None,
    out: Out = RUNS,
    answers: Annotated[
        list[Path] | None, typer.Option(help="Make the table from these files of answers, or from their folder.")
    ] = None,
    to: Annotated[Path, typer.Option(help="The folder for the page.")] = _TO,
    rows: Annotated[str | None, typer.Option(help="As in bicubic,edsr,zic. Default: the main table's.")] = None,
    against: Annotated[str | None, typer.Option(help="Compare only this row with each of the others.")] = None,
    dataset: Annotated[str | None, typer.Option(help="Default: the run's first.")] = None,
    scale: Annotated[int | None, typer.Option(help="Default: the run's first.")] = None,
    scenes: Annotated[int | None, typer.Option(min=1, help="Default: enough for 60 pairs, and at least 10.")] = None,
    size: Annotated[int, typer.Option(min=32, max=1024, help="The side of a crop, in output pixels.")] = _SIZE,
    question: Annotated[str, typer.Option(help="What people are asked of each pair.")] = _QUESTION,
    seed: Annotated[int, typer.Option(min=0, help="For the scenes, the orders and the sides.")] = 0,
) -> None:
    """Make a blind study of pairs as one page, or with --answers its table of preferences."""
    from benchmark.commands.survey.key import FILE, surveys_folder
    from benchmark.sweeps.runs import find_run_or_sweep

    if answers:
        from benchmark.commands.survey.preferences import write_preferences

        has_page_options = any((rows, against, dataset, scale, scenes, seed))
        if has_page_options or (to, size, question) != (_TO, _SIZE, _QUESTION):
            raise UserError("the answers say which survey they are for: with --answers, give only the run and --out.")
        # A shell turns `--answers *.json` into one value and further arguments.
        return write_preferences(find_run_or_sweep(run, out), [path.expanduser() for path in answers + (files or [])])
    if files:
        raise UserError(f"{files[0]} follows the run's name: put --answers before files of answers.")
    from benchmark.commands.survey.making import PAGE, Request, make_survey

    kept, to = find_run_or_sweep(run, out), to.expanduser()
    request = Request(rows.split(",") if rows else [], against, dataset, scale, scenes, size, question, seed)
    key = make_survey(kept, request, to)
    results.print(str(to / PAGE), soft_wrap=True)
    say(
        f"Hand out this page of {size_in_words((to / PAGE).stat().st_size)}. Rows: {len(key.rows)}. "
        f"Scenes: {len(key.scenes)}. Pairs for each person: {len(key.orders[0])}."
    )
    say(f"Keep {surveys_folder(kept) / key.survey / FILE} to yourself. The same run with --answers makes the table.")
