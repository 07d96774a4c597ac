"""What the catalogue says of a dataset, and which of its files a run needs."""

import csv
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import Field, model_validator

from benchmark.datasets import photos
from benchmark.datasets.dataset import Split
from benchmark.store.downloads import Bundle, RemoteFile
from benchmark.store.downloads.catalogues import Entry, read_catalogues
from methods.facts import Paper
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Listed, Settings

Scales = Listed[Annotated[int, Field(ge=2, le=8)]]
ALL_SCALES = tuple(range(2, 9))
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")


@dataclass(frozen=True)
class Needed:
    scales: Collection[int] = ALL_SCALES
    splits: Collection[Split] = get_args(Split)


EVERYTHING = Needed()


class Subset(Settings):
    """The pictures of one split at some scales. Each role is a wildcard for the ends of the files' addresses."""

    inputs: str = ""  # Without them, each target is reduced by bicubic.
    targets: str = ""
    scales: Scales = ALL_SCALES
    split: Split = "test"


class NamedDataset(Entry):
    description: str = ""
    also_called: tuple[str, ...] = ()  # Other names that papers give it.
    licence: str
    citation: Paper | str = ""
    files: Annotated[tuple[RemoteFile, ...], Field(min_length=1)]  # In a catalogue, this may be a CSV file's path.
    subsets: tuple[Subset, ...] = ()  # Without any, the files are read as a folder of them would be.
    scales: Scales = ALL_SCALES  # Those of its subsets, if it has any.
    protocol: str = ""  # That under which it is scored, unless the experiment names another.
    bicubic: bool = False  # Whether the inputs of its subsets were made by MATLAB's bicubic.

    @model_validator(mode="before")
    @classmethod
    def _with_listed_files(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        files = values.get("files")
        if isinstance(files, str):
            files = _read_files(values["catalogue"].parent / files)
        return values | {"files": list(map(_unpacked_if_archive, files))} if isinstance(files, list) else values

    @model_validator(mode="after")
    def _has_its_subsets(self) -> Self:
        for subset in self.subsets:
            if not (subset.inputs or subset.targets):
                raise ValueError("a subset needs `targets`, `inputs` or both.")
            for pattern in filter(None, (subset.inputs, subset.targets)):
                if not self.matching(pattern):
                    raise ValueError(f"no file's address ends in {pattern}: correct the subset.")
        if not self.subsets and len(self.files) > 1 and any(file.unpack for file in self.files):
            raise ValueError("say under `subsets` what each archive holds.")
        return self

    @property
    def offered_scales(self) -> list[int]:
        served = {scale for subset in self.subsets for scale in subset.scales} or ALL_SCALES
        return sorted(scale for scale in served if scale in self.scales)

    def matching(self, pattern: str) -> list[RemoteFile]:
        return [file for file in self.files if pattern and fnmatchcase(f"/{file.place}", f"*/{pattern}")]

    def files_of(self, subset: Subset) -> list[RemoteFile]:
        return self.matching(subset.inputs) + self.matching(subset.targets)

    def subsets_for(self, needed: Needed) -> list[Subset]:
        """A set that has none of the needed splits is taken whole, since the user has another use for it."""
        at_scale = [subset for subset in self.subsets if set(subset.scales) & set(needed.scales)]
        return [subset for subset in at_scale if subset.split in needed.splits] or at_scale

    def bundle(self, needed: Needed) -> Bundle:
        if not set(self.offered_scales) & set(needed.scales):
            offered = ",".join(map(str, self.offered_scales))
            raise UserError(f"{self.name} has no pairs at x{min(needed.scales)}: pass --scales={offered}.")
        files = [file for subset in self.subsets_for(needed) for file in self.files_of(subset)] or self.files
        return Bundle(self.name, self.licence, tuple(dict.fromkeys(files)))


def _read_files(path: Path) -> list[dict[str, str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file, restkey="after the last column", restval=""))
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise ValueError(f"{path} cannot be read as UTF-8 CSV ({type(error).__name__}): correct `files`.") from None
    cells = ({key.strip().lower(): str(cell).strip() for key, cell in row.items()} for row in rows)
    return [filled for row in cells if (filled := {key: cell for key, cell in row.items() if cell})]


def _unpacked_if_archive(file: Any) -> Any:
    is_archive = isinstance(file, dict) and str(file.get("by_hand") or file.get("url")).lower().endswith(_ARCHIVES)
    return {"unpack": True} | file if is_archive else file


def dataset_catalogue() -> dict[str, NamedDataset | UserError]:
    return read_catalogues("datasets", NamedDataset)


def named_datasets() -> list[NamedDataset]:
    """Returns those that are not broken."""
    return [entry for entry in dataset_catalogue().values() if isinstance(entry, NamedDataset)]


def dataset_called(text: str, folder: Path) -> str | None:
    """Returns the catalogue's spelling of a name in any letter case, unless the folder holds something of that name."""
    named = None if (folder / text).exists() else find_named(text)
    return named.name if named else None


def find_named(data: str | Path) -> NamedDataset | None:
    """An experiment's paths are absolute by now, so its bare text is a name whatever the working folder holds."""
    if data == photos.NAME or Path(data).name != str(data) or (isinstance(data, Path) and data.exists()):
        return None
    name = str(data).lower()
    if isinstance(entry := dataset_catalogue().get(name), UserError):
        raise entry
    return entry or next((other for other in named_datasets() if name in map(str.lower, other.also_called)), None)


def usual_scale(data: str | Path) -> int:
    """Returns 4, or the largest scale of a named dataset that lacks it."""
    offered = named.offered_scales if (named := find_named(data)) else [4]
    return 4 if 4 in offered else offered[-1]


def no_such_data(path: Path) -> str:
    """Returns the message for what is neither a path nor a name."""
    broken = next((f" Also, {entry}" for entry in dataset_catalogue().values() if isinstance(entry, UserError)), "")
    names = unknown("dataset", path.name, (entry.name for entry in named_datasets()))
    return f"{path} is not a folder or a list of pairs: correct the path. As a name, it is an {names}{broken}"
