"""`degrade`."""

from pathlib import Path
from typing import Annotated

import typer


def degrade(
    context: typer.Context,
    targets: Annotated[Path, typer.Argument(help="A folder of photographs or RAW files, or one of them.")],
    inputs: Annotated[Path, typer.Argument(help="The folder to write to.")],
    degradation: Annotated[str, typer.Option(help="From `list degradations`, a YAML file, or FILE.py:function.")],
    scale: Annotated[int | None, typer.Option(min=2, max=8, help="Default: 4, or 2 for RAW.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same as an experiment's degradation_seed.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace inputs that exist.")] = False,
) -> None:
    """Make a fixed set of degraded inputs. Values can be changed, as in --jpeg_range=[60,95]."""
    from benchmark.commands.degrade import degrade_files
    from benchmark.config.values import parse_overrides

    changes = parse_overrides(context.args)
    changes |= changes.pop("degradation", {})  # They may be spelt as `run` takes them.
    degrade_files(targets, inputs, {"name": degradation} | changes, scale, seed, overwrite)
