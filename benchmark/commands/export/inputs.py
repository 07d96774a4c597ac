"""`export --what inputs`: the data of an experiment, for a method that runs elsewhere."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.datasets.dataset import Source
from benchmark.datasets.pairs import StoredPair
from benchmark.running.data import Data, Prepared
from benchmark.store import Store, atomic, file_name, write_text
from benchmark.terminal import working
from zoomkit.imaging.images import write_png
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.tiling import Box


def export_inputs(data: Data, pairs: Prepared, store: Store, folder: Path) -> None:
    """Every input, and the targets of training and validation. A test target is never written."""
    for dataset in data.datasets:
        root, listed = folder / file_name(dataset.name), []
        for source in working([s for s in dataset.sources if pairs.usable(data.keys[s])], f"export {dataset.name}"):
            pair, name = StoredPair(store, data.keys[source]), file_name(source.name)
            place = root / f"x{source.scale}" / source.split
            write_picture(place / "input" / name, pair.input.load())
            for view in pair.views():
                write_picture(place / view.name / name, Picture(view.pixels))
            if source.split != "test" and pair.record.has_target:
                write_picture(place / "target" / name, pair.target.load())
            if source.split != "test" and pair.record.judged:
                trust = pair.confidence(Box(0, 0, *pair.record.size).times(source.scale))
                with atomic(place / "confidence" / f"{name}.png") as scratch:
                    write_png(scratch, quantise(trust[None], np.uint8))
            listed.append(_facts(source, name, pair))
        about = {"dataset": dataset.title, "layout": dataset.layout, "split": dataset.split_origin, "pairs": listed}
        write_text(root / "pairs.json", json.dumps(about, indent=1))


def _facts(source: Source, name: str, pair: StoredPair) -> dict[str, Any]:
    sensor = pair.record.sensor
    colour = sensor.model_dump(include={"white_balance", "matrix"}) if sensor and sensor.colour else {}
    levels = {"cfa": "RGGB", "black": 0, "white": 65535} if sensor else {}
    place = {"name": name, "scene": source.scene, "sensor": source.sensor, "split": source.split, "scale": source.scale}
    return place | levels | colour | {title: vars(box) for title, box in pair.record.outlines.items()}


def write_picture(stem: Path, picture: Picture, depth: type = np.uint16) -> None:
    """RAW goes to an `.npz`, and whatever can be rendered to a PNG."""
    if picture.sensor:
        with atomic(stem.with_name(f"{stem.name}.npz")) as scratch:
            np.savez(scratch, raw=quantise(picture.pixels, np.uint16).transpose(1, 2, 0), max_val=65535)
    if picture.sensor is None or picture.sensor.colour:
        with atomic(stem.with_name(f"{stem.name}.png")) as scratch:
            write_png(scratch, quantise(render(picture), depth))
