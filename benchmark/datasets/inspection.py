"""`inspect`: what a file or a dataset is, and what is wrong with it."""

from pathlib import Path
from typing import Any

from benchmark.datasets.discover import find_dataset
from benchmark.datasets.simulated import Simulation
from benchmark.terminal import working
from zoomkit.errors import UserError
from zoomkit.imaging.files import is_packed, read_picture
from zoomkit.imaging.metadata import camera_model, exif_focal_length, read_shot

DECODED = 200


def inspect_file(path: Path) -> dict[str, Any]:
    picture = read_picture(path)
    height, width = picture.frame.shape
    facts: dict[str, Any] = {"kind": "Bayer RAW" if picture.sensor else "RGB image", "width": width, "height": height}
    camera_raw = picture.sensor and not is_packed(path)
    focal_length = read_shot(path).focal_length if camera_raw else exif_focal_length(path)
    facts |= {"camera": camera_model(path), "focal_length": focal_length or None}
    problems = []
    if picture.sensor:
        facts |= picture.sensor.model_dump(exclude={"colour"})
        if not picture.sensor.colour:
            problems.append("it has no colour facts, so only the raw protocol can score it")
    if (clipped := (picture.pixels >= 1).mean()) > 0.2:
        problems.append(f"{clipped:.0%} of it is clipped")
    if picture.pixels.mean() < 0.005:
        problems.append("it is almost black")
    return facts | {"problems": problems}


def inspect_folder(path: Path) -> dict[str, Any]:
    dataset = find_dataset(path, Simulation(training_pairs=1), [2, 3, 4, 8])
    files = list(dict.fromkeys(file for source in dataset.sources for file in source.files))
    problems = [f"{name} {reason}" for name, reason in dataset.problems.items()]
    for file in working(files[:DECODED], "decode"):
        try:
            read_picture(file)
        except UserError as error:
            problems.append(str(error))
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
        "notes": dataset.notes,
        "decoded": f"{min(len(files), DECODED)} of {len(files)} files",
        "problems": problems,
    }
