"""Taking in the predictions of a method that runs elsewhere."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.pairs import StoredPair, pixels_digest
from benchmark.scoring.files.result_folders import find_results
from benchmark.stages.keeping import keep
from benchmark.stages.tasks import Import
from benchmark.store import Store, file_name
from benchmark.store.records import PredictionRecord
from benchmark.system import libraries
from benchmark.terminal import Progress
from zoomkit.errors import UserError
from zoomkit.imaging.files import read_picture
from zoomkit.tiling import Box


def find_predictions(
    folder: Path, dataset: Dataset, sources: Sequence[Source], datasets: Sequence[Dataset]
) -> dict[Source, Path]:
    """They lie in the folder itself, or in one below it such as `DATASET/` or `DATASET/xSCALE/`."""
    targets = {file_name(source.name): Path(file_name(source.name)) for source in sources}
    others = [file_name(other.name) for other in datasets if other.name != dataset.name]
    found = find_results(folder, targets, [file_name(dataset.name)], sources[0].scale, others)
    return {source: found[file_name(source.name)] for source in sources}


def take_in(task: Import, store: Store, progress: Progress) -> None:
    picture, pair = read_picture(task.file), StoredPair(store, task.pair).record
    height, width = Box(0, 0, *pair.size).times(task.scale).shape
    if picture.size != (height, width):
        raise UserError(f"{task.file} is {picture.size[1]}x{picture.size[0]}, not {width}x{height}: correct it.")
    if picture.sensor and pair.sensor is None:
        raise UserError(f"{task.file} is RAW, but the data is RGB: give an RGB prediction.")
    record = PredictionRecord(
        domain=picture.domain,
        sha256=pixels_digest(picture.pixels),
        tile=0,
        seconds=0,
        sensor=pair.sensor if picture.sensor else None,
        versions=libraries.versions(libraries.IMAGING),
    )
    keep(store, task.key, record, picture.pixels, task.at_once)
