"""`prepare`, `inspect` and `camera`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmark.cli.options import RUNS, Json, Out, Profile, print_json
from benchmark.terminal import results, say
from zoomkit.errors import UserError, first_few

_MOST_JOBS = 4  # by default, since aligning a large pair takes gigabytes


def prepare(
    path: Annotated[Path, typer.Argument(help="A dataset's name or folder, or a list of pairs.")],
    scale: Annotated[int | None, typer.Option(min=2, max=8, help="Default: 4, or else the largest that fits.")] = None,
    out: Out = RUNS,
    jobs: Annotated[int | None, typer.Option(min=1, help="Pairs at once. Default: the cores, up to 4.")] = None,
    profile: Profile = "quick",
    json: Json = False,
) -> None:
    """Align a dataset's pairs and draw a contact sheet. `run` with the same --out reuses them."""
    from benchmark.commands.prepare import prepare_dataset
    from benchmark.config.building import read_profile
    from benchmark.datasets.pairs import OK
    from benchmark.datasets.simulated import Simulation
    from benchmark.store import Store
    from benchmark.system.machine import cores

    simulation = Simulation.model_validate(read_profile(profile)["simulation"])
    pairs, folder = prepare_dataset(path, Store(out), scale, simulation, jobs or min(cores(), _MOST_JOBS))
    if json:
        print_json({"pairs": [asdict(pair) for pair in pairs]})
    else:
        for pair in pairs:
            line = f"{pair.name}: {pair.status}"
            if pair.status == OK:
                line += f", zoom {pair.zoom:.3f} as x{pair.scale}, coverage {pair.coverage:.1%}"
            results.print(line, soft_wrap=True)
    good = sum(pair.status == OK for pair in pairs)
    say(f"{good} of {len(pairs)} pairs are ready. The contact sheet is {folder / 'contact-sheet.png'}")
    if not good or any(pair.failed for pair in pairs):
        raise typer.Exit(1)


def inspect(
    path: Annotated[Path, typer.Argument(help="A picture, a dataset's name or folder, or a list of pairs.")],
    json: Json = False,
) -> None:
    """Say what a RAW file or a dataset is, and what is wrong with it."""
    from benchmark.datasets.inspection import by_reason, inspect_dataset, inspect_file
    from benchmark.datasets.named.entries import find_named

    if not path.exists() and not find_named(path):
        raise UserError(f"{path} does not exist: correct the path, or take a name from `list datasets`.")
    is_list = path.suffix.lower() in (".csv", ".tsv", ".txt", ".yaml", ".yml", ".json")
    facts = inspect_file(path) if path.is_file() and not is_list else inspect_dataset(path)
    if json:
        print_json(facts)
        return
    problems, unused = facts.pop("problems"), facts.pop("unused", {})
    for name, value in facts.items():
        results.print(f"{name.replace('_', ' ')}: {_words(value)}", soft_wrap=True)
    for line in by_reason(unused):
        results.print(f"not used: {line}", soft_wrap=True)
    for problem in problems or ["none"]:
        results.print(f"problem: {problem}", soft_wrap=True)


def camera(
    source: Annotated[Path, typer.Argument(metavar="RAW", help="A RAW file, or a folder of one camera's.")],
    destination: Annotated[Path, typer.Argument(metavar="FILE", help="The YAML file to write.")],
) -> None:
    """Write a camera for the simulator from RAW files: their levels, colours and noise."""
    import yaml

    from benchmark.datasets.cameras import is_camera_file, measure_camera
    from benchmark.store import write_text
    from zoomkit.imaging.files import is_raw, pictures_in

    if destination.exists() or not is_camera_file(destination.name):
        raise UserError(f"{destination} exists, or does not end in .yaml: choose another name.")
    if not (files := [file for file in (pictures_in(source) if source.is_dir() else [source]) if is_raw(file)]):
        raise UserError(f"{source} is no RAW file, and holds none: correct the path.")
    write_text(destination, yaml.safe_dump(measure_camera(files), sort_keys=False, default_flow_style=None, width=120))
    say(f"Wrote {destination}. Use it with --simulation.sensors={destination}")


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{count} at {scale}" for scale, count in value.items())
    if isinstance(value, list) and len(value) > 8:
        return f"{first_few(value, 6)} (--json lists all)"
    if isinstance(value, list):
        return ", ".join(value) or "none"
    if isinstance(value, tuple):
        return f"({', '.join(map(_words, value))})"
    if value is None:
        return "unknown"
    return f"{value:.5g}" if isinstance(value, float) else str(value)
