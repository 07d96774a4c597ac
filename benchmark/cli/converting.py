"""`convert`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmark.terminal import say


def convert(
    options: Annotated[Path, typer.Argument(metavar="OPTIONS.yml", help="A BasicSR training or test file.")],
    gpus: Annotated[
        int | None, typer.Option(min=1, help="The number of GPUs whose batches make one step, in place of num_gpu.")
    ] = None,
) -> None:
    """Print the experiment that a BasicSR options file means."""
    from benchmark.commands.convert import convert

    conversion = convert(options, gpus)
    typer.echo(conversion.text, nl=False)
    if obstacles := conversion.remarks.obstacles:
        say(f"No equal was found for {', '.join(obstacles)}. `run` stops until you settle `unconverted` in the output.")
