"""From a `--data` argument to a dataset."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.datasets.dataset import Dataset
from benchmark.datasets.simulated import Simulation, built_in, simulated_dataset
from benchmark.datasets.splits import UNOFFICIAL, split_by_scene
from zoomkit.errors import UserError
from zoomkit.imaging.files import is_raw, pictures_in, read_picture, stem

BUILT_IN = "photos"


def find_dataset(data: str | Path, simulation: Simulation, scales: Sequence[int]) -> Dataset:
    if data == BUILT_IN:
        return built_in(simulation, scales)
    folder = Path(data)
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder: give --data a folder of RAW files or photographs.")
    # A camera's JPEG beside its RAW is the same scene, and the RAW wins.
    files = {stem(path): path for path in sorted(pictures_in(folder), key=is_raw)}
    if not files:
        raise UserError(f"{folder} holds no RAW files or photographs: give --data the folder that does.")
    if len(files) == 1:
        read_picture(*files.values())
        raise UserError(f"{folder} holds one scene, but training and test need one each: add another.")
    return simulated_dataset(folder.resolve().name, files, split_by_scene(files), UNOFFICIAL, simulation, scales)
