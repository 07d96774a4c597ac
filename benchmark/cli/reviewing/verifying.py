"""`verify`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchmark.cli.options import Json, print_json
from benchmark.cli.reviewing.packing import print_verification
from benchmark.terminal import results, say
from zoomkit.errors import UserError

if TYPE_CHECKING:
    from benchmark.commands.verify import Comparison, Verification

_ORIGINS = {"published": "published in", "measured": "not published: measured by", "independent": "not published: from"}


def verify(
    subject: Annotated[
        str, typer.Argument(metavar="MODEL|PACK", help="A name from `list models`, or a pack's folder.")
    ],
    scale: Annotated[list[int] | None, typer.Option(help="Only this scale. May be repeated.")] = None,
    data: Annotated[
        list[str] | None, typer.Option(help="Only this dataset, or a pack's data. May be repeated.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also the figures that zoombench has never been held to.")
    ] = False,
    device: Annotated[str, typer.Option(help="auto uses a GPU if there is one; cpu does not.")] = "auto",
    json: Json = False,
) -> None:
    """Measure a published model or a pack again, and exit with 1 if a figure differs."""
    if not _names_a_pack(subject):
        passes = _verify_model(subject, scale or [], data or [], everything, device.lower(), json)
    elif scale or everything:
        raise UserError("a pack is verified whole: leave out --scale and --all.")
    else:
        passes = print_verification(Path(subject).expanduser(), data or [], device.lower(), json)
    if not passes:
        raise typer.Exit(1)


def _names_a_pack(subject: str) -> bool:
    """A model's name means the model, even beside a folder of that name, so that no code is run unasked."""
    from benchmark.config.models import model_catalogue

    is_path = Path(subject).name != subject or Path(subject).exists()
    return is_path and subject.strip().lower() not in model_catalogue()


def _verify_model(name: str, scales: list[int], data: list[str], everything: bool, device: str, json: bool) -> bool:
    from benchmark.commands.verify import verify_model
    from benchmark.config.models import find_published
    from benchmark.store.downloads import WrongFile

    model = find_published(name)
    try:
        found = verify_model(model, scales, data, everything, device)
    except WrongFile as error:
        say(f"{model.name} fails: {error}")
        if json:
            print_json({"model": model.name, "passes": False, "figures": [], "wrong_file": str(error)})
        return False
    if json:
        figures = [
            asdict(each.expected) | {"measured": each.measured, "passes": each.passes} for each in found.comparisons
        ]
        left_out = [asdict(figure) for figure in found.left_out]
        print_json({"model": model.name, "passes": found.passes, "figures": figures, "not_checked": left_out})
    else:
        for line in (*map(_line, found.comparisons), *_verdict(model.name, found)):
            results.print(line, soft_wrap=True)
    return found.passes


def _line(comparison: "Comparison") -> str:
    figure = comparison.expected
    if comparison.is_equal:
        outcome = "agrees with"
    elif comparison.passes:
        outcome = f"is within this file's known gap of {figure.known_gap:g} from"
    else:
        outcome = "DIFFERS from"
    return (
        f"{figure.place:9} {figure.metric.upper()} {comparison.measured:.{figure.digits}f} {outcome} "
        f"{figure.value:.{figure.digits}f} ({_ORIGINS[figure.origin]} {figure.source})"
    )


def _verdict(name: str, found: "Verification") -> list[str]:
    count, differing = len(found.comparisons), sum(not comparison.passes for comparison in found.comparisons)
    lines = [f"{name} fails on {differing} of {count} figures." if differing else f"{name} passes."]
    if all(comparison.expected.origin != "published" for comparison in found.comparisons):
        lines.append(
            "No published figure was compared: this checks your installation against ours, not against a paper."
        )
    if found.left_out:
        places = ", ".join(dict.fromkeys(figure.place for figure in found.left_out))
        lines.append(f"Not checked: {places}. `verify {name} --all` checks every figure.")
    return lines
