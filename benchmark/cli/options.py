"""What several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Out = Annotated[Path, typer.Option(help="The folder for records and results.")]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Profile = Annotated[str, typer.Option(help="smoke, quick or paper.")]
RUNS = Path("runs")


def print_json(value: Any) -> None:
    """JSON has no infinity, so the PSNR of equal images is the string "Infinity"."""
    from pydantic_core import to_json

    print(to_json(value, indent=1, inf_nan_mode="strings").decode())
