"""What several commands share."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchmark.terminal import results

if TYPE_CHECKING:
    from benchmark.commands.estimate import Estimate

Out = Annotated[
    Path, typer.Option(callback=lambda path: Path(path).expanduser(), help="The folder for records and results.")
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Profile = Annotated[str, typer.Option(help="smoke, quick or paper.")]
ExperimentName = Annotated[str, typer.Argument(help="A name from `list experiments`, or a YAML file.")]
DataFolders = Annotated[list[Path] | None, typer.Option(help="A dataset's name or folder. May be repeated.")]
Jobs = Annotated[int, typer.Option(min=1, help="Tasks at once: one for each GPU, or for each share of the cores.")]
Wandb = Annotated[str | None, typer.Option(help="offline, online or disabled. Default: WANDB_MODE, or offline.")]
RUNS = Path("runs")


def print_json(value: Any) -> None:
    """JSON has no infinity, so the PSNR of equal images is the string "Infinity"."""
    from pydantic_core import to_json

    text = to_json(value, indent=1, inf_nan_mode="strings").decode()
    # JSON is read as UTF-8, so in any other encoding, such as that of a pipe on Windows, only ASCII is safe.
    print(text if (sys.stdout.encoding or "utf-8").lower() == "utf-8" else json.dumps(json.loads(text), indent=1))


def size_in_words(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def print_estimate(cost: "Estimate", opening: str) -> None:
    shares = ", ".join(f"{stage} {seconds / 60:.1f}" for stage, seconds in cost.seconds.items())
    minutes = sum(cost.seconds.values()) / 60
    time = f"{minutes / 60:.1f} hours" if minutes > 120 else f"{minutes:.1f} minutes"
    results.print(
        f"{opening} {time} in one job here (minutes: {shares}), and {size_in_words(cost.bytes)}.", soft_wrap=True
    )
    if cost.not_counted:
        results.print(f"Not counted: {'; '.join(cost.not_counted)}.", soft_wrap=True)
