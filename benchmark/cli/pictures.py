"""`zoom`."""

from pathlib import Path
from typing import Annotated

import typer


def zoom(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A RAW file, a photograph, or a folder of them.")],
    destination: Annotated[
        Path, typer.Argument(metavar="OUTPUT", help="A .dng, .png, .tif or .npz file, or a folder.")
    ],
    method: Annotated[
        str | None, typer.Option(help="From `list methods`. Default: an exported file's, or bicubic.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="From `list models`, in place of a method and weights.")] = None,
    scale: Annotated[int | None, typer.Option(help="Default: 4, or what the tele view allows.")] = None,
    reference: Annotated[Path | None, typer.Option(help="The tele view, or a folder with one for each input.")] = None,
    profile: Annotated[str, typer.Option(help="The size of a method that trains on each picture.")] = "quick",
    weights: Annotated[
        Path | None,
        typer.Option(help="A checkpoint, a file from `export`, or a run such as runs/ablations or runs/ablations@2."),
    ] = None,
    variant: Annotated[str, typer.Option(help="Which of the run's variants.")] = "full",
    seed: Annotated[int, typer.Option(min=0, help="Which of the run's seeds.")] = 0,
    train_data: Annotated[str | None, typer.Option(help="In a transfer run, the sensor that trained it.")] = None,
    form: Annotated[
        str | None, typer.Option("--format", help="For a folder: dng, png or tif. Default: dng for RAW.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")] = False,
) -> None:
    """Enlarge pictures to a Bayer DNG, an 8-bit PNG or a 16-bit TIFF. Settings can be given, as in --steps=500."""
    from benchmark.commands.zoom.job import Job

    job = Job.of(source, destination, reference, form, overwrite)  # This comes before the seconds that torch takes.

    from benchmark.commands.zoom.choice import Choice
    from benchmark.commands.zoom.files import zoom_files
    from benchmark.config.values import parse_overrides

    choice = Choice(method, weights, variant, seed, train_data, profile.lower(), parse_overrides(context.args), model)
    zoom_files(job, choice, scale)
