"""What several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Out = Annotated[
    Path, typer.Option(callback=lambda path: Path(path).expanduser(), help="The folder for records and results.")
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Profile = Annotated[str, typer.Option(help="smoke, quick or paper.")]
ExperimentName = Annotated[str, typer.Argument(help="A name from `list experiments`, or a YAML file.")]
DataFolders = Annotated[list[Path] | None, typer.Option(help="A dataset's folder. May be repeated.")]
RUNS = Path("runs")


def print_json(value: Any) -> None:
    """JSON has no infinity, so the PSNR of equal images is the string "Infinity"."""
    from pydantic_core import to_json

    print(to_json(value, indent=1, inf_nan_mode="strings").decode())
