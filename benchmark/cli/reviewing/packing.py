"""`pack`, and what `verify` prints of one."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchmark.cli.options import RUNS, Out, print_json, size_in_words
from benchmark.terminal import results, say

if TYPE_CHECKING:
    from benchmark.commands.pack.verifying import PackVerification


def pack(
    run: Annotated[str, typer.Argument(help="An experiment's name or folder, perhaps with @N.")],
    to: Annotated[Path, typer.Option(help="A new or empty folder.")],
    out: Out = RUNS,
    allow: Annotated[list[str] | None, typer.Option(help="A name that may stay. May be repeated.")] = None,
) -> None:
    """Write a small, anonymous package from which a reviewer can measure a run again."""
    from benchmark.commands.pack.contents import fingerprint_of
    from benchmark.commands.pack.writing import write_pack
    from benchmark.results.runs import find_run

    to = to.expanduser()
    written = write_pack(find_run(run, out), to, allow or ())
    for row in written.rows:
        results.print(f"{row.label}{'' if row.runs_as else ' cannot be verified'}: {row.note}.", soft_wrap=True)
    results.print(f"Its fingerprint is {fingerprint_of(to)}.", soft_wrap=True)
    size = size_in_words(sum((to / place).stat().st_size for place in written.files))
    say(f"The pack is in {to} ({size}). Read it, and try `verify` on it, before you send it.")


def print_verification(folder: Path, data: list[str], device: str, json: bool) -> bool:
    """Verifies a pack, and returns whether it passes."""
    from benchmark.commands.pack.verifying import verify_pack

    found = verify_pack(folder, [Path(path).expanduser() for path in data], device)
    if json:
        not_checked = [{"row": label, "reason": reason} for label, reason in found.unverified_rows]
        not_checked += [{"file": place, "reason": reason} for place, reason in found.unverified_files.items()]
        figures = [asdict(figure) | {"passes": not figure.differing} for figure in found.figures]
        verdict = {"passes": found.passes, "fingerprint": found.fingerprint, "faults": found.faults}
        print_json(verdict | {"figures": figures, "not_checked": not_checked})
    else:
        for line in _lines(found):
            results.print(line, soft_wrap=True)
    return found.passes


def _lines(found: "PackVerification") -> Iterator[str]:
    yield from found.faults
    for figure in found.figures:
        measured, packed = (f"{value:.{figure.digits}f}" for value in (figure.measured, figure.packed))
        start = f"{figure.row}, {figure.place}: {figure.metric} {measured}"
        if figure.differing:
            count = f"{len(figure.differing)} of {figure.scores} scores"
            yield f"{start} DIFFERS from the packed {packed} in {count} ({figure.differing[0]})"
        else:
            yield f"{start} agrees with the packed {packed}"
    unverified = [*found.unverified_rows, *found.unverified_files.items()]
    yield from (f"Not verified: {what}, because {reason}." for what, reason in unverified)
    if found.passes:
        rest = ", but for what was not verified" if unverified else ""
        yield f"Its fingerprint is {found.fingerprint}."
        yield (
            f"The pack passes{rest}: {sum(figure.scores for figure in found.figures)} scores were measured again, "
            f"and {found.tables} files of scores and tables follow from them."
        )
    else:
        yield from found.remarks
        yield "The pack fails." if found.figures else "The pack fails, and nothing was measured."
