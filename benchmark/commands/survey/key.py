"""The record that says which row each picture of a survey shows. It stays with the author."""

from pathlib import Path
from typing import NamedTuple

from benchmark.results.runs import KeptRun
from benchmark.store import Record, read_values, write_text
from zoomkit.errors import UserError
from zoomkit.settings import Settings
from zoomkit.tiling import Box

FILE = "key.json"


class Trial(NamedTuple):
    """One question: two places on a scene's sheet of pictures, which are shown as A and B."""

    scene: int
    a: int
    b: int


class SurveyRow(Settings):
    name: str
    label: str


class SurveyScene(Settings):
    image: str
    box: Box  # In the pixels of the predictions.
    sheet: tuple[int, ...]  # The row at each place of its sheet, as an index into the key's rows.


class Key(Record):
    survey: str  # The name that the page writes into each file of answers.
    run: str
    dataset: str
    scale: int
    split: str
    about_rows: str  # What the caption must say of them. It is kept here, since the run may be gone by then.
    question: str
    seed: int
    rows: tuple[SurveyRow, ...]
    comparisons: tuple[tuple[int, int], ...]  # Each is two indices into `rows`.
    scenes: tuple[SurveyScene, ...]
    scenes_in_run: int
    orders: tuple[tuple[Trial, ...], ...]  # Each has every comparison on every scene once. A person gets one.

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, self.model_dump_json())


def surveys_folder(run: KeptRun) -> Path:
    """All the runs of an experiment share it, so answers still find their key after a later run."""
    return run.folder.with_name(run.experiment) / "surveys"


def keys_in(folder: Path) -> dict[str, Key]:
    keys = {}
    for path in sorted(folder.glob(f"*/{FILE}")):
        try:
            key = Key.model_validate(read_values(path))
        except ValueError:
            raise UserError(f"{path} is damaged: make the survey again with the same run and options.") from None
        keys[key.survey] = key
    return keys
