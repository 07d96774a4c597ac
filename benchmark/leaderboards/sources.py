"""Where an entry's data and weights can be had.

Only the shipped catalogues count, so that a board is the same whoever builds it.
"""

import csv
from collections.abc import Iterable
from functools import cache
from posixpath import commonpath
from typing import Any

from benchmark.datasets import photos
from benchmark.yaml_files import CONFIGS, read_yaml

_CATALOGUES = CONFIGS / "catalogues"


def data_source(name: str, layout: str = "", is_official: bool = True) -> str:
    """Returns a sentence. The layout of a training set is not recorded, and a namesake of a set is not official."""
    if layout == photos.LAYOUT or (not layout and name == photos.NAME):
        return f"The dataset {name} is made from the photographs that come with zoombench."
    named = name.partition(" ")[0]  # What follows says how its inputs were made.
    if is_official and (address := _dataset_addresses().get(named.lower())):
        return f"{named} is downloaded by its name, from {address}."
    in_layout = f', in the layout "{layout}"' if layout else ""
    return f"{name} is data that you supply{in_layout}: docs/data.md says where published datasets are found."


def weights_source(hashes: Iterable[str]) -> str:
    """Returns a sentence about given weights."""
    if addresses := dict.fromkeys(filter(None, map(_weights_addresses().get, hashes))):
        return f"The given weights are at {' and '.join(addresses)}."
    return "The entry records no address for what it was given."


@cache
def shipped_catalogue(plural: str) -> dict[str, Any]:
    return read_yaml(_CATALOGUES / f"{plural}.yaml")


@cache
def _dataset_addresses() -> dict[str, str]:
    found: dict[str, str] = {}
    for name, dataset in shipped_catalogue("datasets").items():
        files = dataset["files"]
        if isinstance(files, str):
            files = csv.DictReader((_CATALOGUES / files).read_text("utf-8").splitlines())
        folder = commonpath([file["url"].removeprefix("https://") for file in files])
        found |= {own.lower(): folder for own in (name, *dataset.get("also_called", ()))}
    return found


@cache
def _weights_addresses() -> dict[str, str]:
    files = (scale["file"] for model in shipped_catalogue("models").values() for scale in model["scales"].values())
    return {file["sha256"]: file["url"] for file in files}
