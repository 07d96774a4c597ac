"""`inspect`: what a file or a dataset is, and what is wrong with it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmark.datasets.captured import AlreadyAligned
from benchmark.datasets.captures import AlignedPair, LoneInput, LoneTarget
from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.discover import find_dataset
from benchmark.datasets.named.entries import Needed, usual_scale
from benchmark.datasets.simulated import Simulation
from benchmark.terminal import working
from zoomkit.errors import UserError, first_few
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.metadata import read_header
from zoomkit.imaging.soundness import check_depth

DECODED = 200
_NAMED = 3


def inspect_file(path: Path) -> dict[str, Any]:
    picture, header = read_picture(path), read_header(path)
    height, width = picture.frame.shape
    facts: dict[str, Any] = {"kind": "Bayer RAW" if picture.sensor else "RGB image", "width": width, "height": height}
    facts |= {"camera": header.camera, "focal_length": header.focal_length or None}
    problems = []
    if picture.sensor:
        facts |= picture.sensor.model_dump(exclude={"colour"})
        if not picture.sensor.colour:
            problems.append("it has no colour facts, so only the raw protocol can score it")
    if (clipped := (picture.pixels >= 1).mean()) > 0.2:
        problems.append(f"{clipped:.0%} of it is clipped")
    try:
        check_depth(picture, "it")
    except UserError as error:
        problems.append(str(error))
    if picture.pixels.mean() < 0.005:
        problems.append("it is almost black")
    return facts | {"problems": problems}


def inspect_dataset(path: Path) -> dict[str, Any]:
    """Of a dataset that is given by name, only the test pictures at one scale are downloaded."""
    needed = Needed([usual_scale(path)], ["test"])
    dataset = find_dataset(path, Simulation(training_pairs=1), [4, 2, 3, 8, 5, 6, 7], needed=needed)
    assert dataset.files is not None
    distinct = list({source.files: source for source in reversed(dataset.sources)}.values())[::-1]
    tried = distinct[:: max(-(-sum(len(source.files) for source in distinct) // DECODED), 1)]
    problems = [f"{name} {reason}" for name, reason in dataset.problems.items()]
    problems += filter(None, map(_fault_in, working(tried, "decode")))
    scenes = {source.scene: source.split for source in dataset.sources}
    counts = {f"x{scale}": sum(s.scale == scale for s in dataset.sources) for scale in dataset.scales}
    return {
        "name": dataset.title,
        "layout": dataset.layout,
        "domain": dataset.domain,
        "sensors": sorted({source.sensor for source in dataset.sources}),
        "pairs": counts or {"any scale": sum(source.scale == 4 for source in dataset.sources)},
        "split": dataset.split_origin,
        **{split: [scene for scene in scenes if scenes[scene] == split] for split in ("train", "validation", "test")},
        "notes": dataset.notes + ([dataset.advice] if dataset.advice else []),
        "used": f"{dataset.files.used} of {dataset.files.found} files",
        "decoded": f"{len({file for source in tried for file in source.files})} of {dataset.files.used} files",
        "unused": dataset.files.unused,
        "problems": problems,
    }


def _fault_in(source: Source) -> str:
    """Aligning takes long, so unaligned views are only read."""
    builder = AlreadyAligned() if isinstance(source.builder, AlreadyAligned) else source.builder
    try:
        if isinstance(source.capture, AlignedPair | LoneTarget | LoneInput):
            builder.make(source.files, source.scale)
        else:
            for file in source.files:
                read_picture(file)
    except UserError as error:
        return str(error) if any(str(file) in str(error) for file in source.files) else f"{source.name}: {error}"
    return ""


def account_of(dataset: Dataset) -> Iterator[str]:
    """Lines that say what became of its files."""
    if dataset.files:
        yield f"{dataset.name}: {dataset.files.used} of {dataset.files.found} files are used, as {dataset.layout}."
        yield from (f"{dataset.name}: not used: {line}" for line in by_reason(dataset.files.unused))
    if dataset.advice:
        yield f"{dataset.name}: {dataset.advice}"


def by_reason(reasons: dict[str, str]) -> Iterator[str]:
    """One line for each reason, with the first few names."""
    grouped: dict[str, list[str]] = defaultdict(list)
    for name, reason in reasons.items():
        grouped[reason].append(name)
    for reason, names in grouped.items():
        hint = " (`inspect --json` lists all)" if len(names) > _NAMED else ""
        yield f"{first_few(names, _NAMED)}{hint}: {'each ' if len(names) > 1 else ''}{reason}"
