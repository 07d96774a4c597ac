"""Methods that run elsewhere: the inputs go out as files, and the predictions come back as files."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.pairs import StoredPair, save_pixels
from benchmark.running.data import Data, Prepared
from benchmark.running.records import PredictionRecord
from benchmark.running.tasks import Import, Progress
from benchmark.scoring.folders import find_partners
from benchmark.store import Store, atomic, write_text
from benchmark.terminal import working
from zoomkit.errors import UserError
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.images import write_png
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.tiling import Box


def file_name(name: str) -> str:
    """A pair's or dataset's name as one file name on any system."""
    return re.sub(r'[\\/:*?"<>|]|^\.', "_", name)


def export(data: Data, pairs: Prepared, store: Store, folder: Path) -> None:
    """Every input, and the targets of training and validation. A test target is never written."""
    for dataset in data.datasets:
        root, listed = folder / file_name(dataset.name), []
        for source in working([s for s in dataset.sources if pairs.usable(data.keys[s])], f"export {dataset.name}"):
            pair, name = StoredPair(store, data.keys[source]), file_name(source.name)
            place = root / f"x{source.scale}" / source.split
            _write(place / "input" / name, pair.input.load())
            if tele := pair.tele_view():
                _write(place / "tele" / name, Picture(tele.pixels))
            if source.split != "test" and pair.record.has_target:
                _write(place / "target" / name, pair.target.load())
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
    return place | levels | colour | ({"overlap": vars(pair.record.overlap)} if pair.record.overlap else {})


def _write(stem: Path, picture: Picture) -> None:
    if picture.sensor:
        with atomic(stem.with_name(f"{stem.name}.npz")) as scratch:
            np.savez(scratch, raw=quantise(picture.pixels, np.uint16).transpose(1, 2, 0), max_val=65535)
    if picture.sensor is None or picture.sensor.colour:
        with atomic(stem.with_name(f"{stem.name}.png")) as scratch:
            write_png(scratch, quantise(render(picture), np.uint16))


def find_predictions(folder: Path, dataset: Dataset, sources: Sequence[Source]) -> dict[Source, Path]:
    """In `DATASET/xSCALE/`, `xSCALE/`, or the folder itself."""
    scale = f"x{sources[0].scale}"
    place = next((p for p in (folder / file_name(dataset.name) / scale, folder / scale) if p.is_dir()), folder)
    found = find_partners(
        {file_name(s.name): Path(file_name(s.name)) for s in sources}, place, "prediction", sources[0].scale
    )
    return {source: found[file_name(source.name)] for source in sources}


def take_in(task: Import, store: Store, progress: Progress) -> None:
    picture, pair = read_picture(task.file), StoredPair(store, task.pair).record
    height, width = Box(0, 0, *pair.size).times(task.scale).shape
    if picture.size != (height, width):
        raise UserError(f"{task.file} is {picture.size[1]}x{picture.size[0]}, not {width}x{height}: correct it.")
    if picture.sensor and pair.sensor is None:
        raise UserError(f"{task.file} is RAW, but the data is RGB: give an RGB prediction.")
    sha256 = save_pixels(store.folder("predictions", task.key) / "prediction.npy", picture.pixels)
    store.write("predictions", task.key, PredictionRecord(domain=picture.domain, sha256=sha256, tile=0, seconds=0))
