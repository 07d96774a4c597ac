"""Upgrading the files of a store, one shelf at a time."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from benchmark.store import FORMAT, IN_JOURNALS, KEEP_FILE, Shelf, atomic, write_text
from benchmark.store.arrays import save_arrays
from benchmark.store.folders import STORE, files_in
from benchmark.store.journal import Journal, journal_at, journal_text
from benchmark.store.migration.pairs import arrays_of_pair
from benchmark.store.migration.records import MANIFEST, Values, method_key, upgrade_record

# What is damaged stays as it is, and the code that next reads it says so.
_DAMAGE = (FileNotFoundError, EOFError, ValueError, LookupError, TypeError)


def rewrite(path: Path, step: Callable[[Values, Path], Values]) -> None:
    """The file keeps its time, by which the newest plan and the newest weights are told."""
    with suppress(*_DAMAGE):
        values, stat = from_json(path.read_bytes()), path.stat()
        if values["format"] < FORMAT:
            with atomic(path) as scratch:
                scratch.write_bytes(to_json(step(values, path)))
                os.utime(scratch, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def _readable(paths: Iterable[Path]) -> Iterator[Values]:
    for path in paths:
        with suppress(*_DAMAGE):
            if (values := from_json(path.read_bytes()))["format"] <= FORMAT:
                yield values


@dataclass
class OldFolder:
    """An output folder, from which come the facts that format 1 left out of its records."""

    out: Path

    def upgrade_shelf(self, shelf: Shelf, place: Path) -> None:
        """`place` is the shelf itself, or a copy of it."""
        if shelf in IN_JOURNALS:
            self._upgrade_journals(shelf, place)
            return
        if shelf == "methods":
            self._add_methods(place)

        def step(values: Values, path: Path) -> Values:
            for task in values["tasks"] if shelf == "plans" and values["format"] == 1 else ():
                task["done"] = all(self._record(*result) for result in task["results"])
            return upgrade_record(shelf, values, path.parent)

        for path in list(place.rglob("record.json")):
            rewrite(path, step)

    def _upgrade_journals(self, shelf: Shelf, place: Path) -> None:
        """Format 1 had a folder for each record. One journal is done at a time, so little more space is needed."""
        folders = defaultdict(list)
        for path in place.glob("*/record.json"):
            folders[path.parent.name[:2]].append(path.parent)
        for name in sorted(folders.keys() | {path.stem for path in place.glob("??.jsonl")}):
            journal = Journal(str(place / f"{name}.jsonl"))
            with journal.lock():
                before = journal.records()
                after = {key: _upgraded_line(shelf, line, place / key) for key, line in before.items()}
                for folder in folders[name]:
                    with suppress(*_DAMAGE):
                        if folder.name not in after:
                            after[folder.name] = to_json(upgrade_record(shelf, self._unfolded(shelf, folder), folder))
                if after != before:
                    with atomic(Path(journal.path)) as scratch:
                        scratch.write_bytes(journal_text(after))
            for folder in folders[name]:
                if folder.name in after:
                    _empty(folder)

    def _unfolded(self, shelf: Shelf, folder: Path) -> Values:
        """A record of format 1 with the fields that format 2 added, once its arrays lie in one file beside it."""
        values, file = from_json((folder / "record.json").read_bytes()), folder.with_suffix(".npy")
        if shelf == "pairs" and values["status"] == "ok":
            values["offsets"], values["stored_bytes"] = save_arrays(file, arrays_of_pair(values, folder))
        elif shelf == "scores":
            values["pair"] = self._pairs_of_scores.get(folder.name, "")
        elif shelf == "predictions":
            with suppress(FileNotFoundError):
                (folder / "prediction.npy").replace(file)
            with suppress(*_DAMAGE):  # `clean` may have freed the pixels.
                np.load(file, mmap_mode="r")
                values["stored_bytes"] = file.stat().st_size
            if values["domain"] == "raw":  # One that no score names is never read, and stays behind.
                values["sensor"] = self._record("pairs", self._pairs_of_predictions[folder.name])["sensor"]
        return values

    def _record(self, shelf: str, key: str) -> Values:
        """It is empty if there is none."""
        place = self.out / STORE / shelf
        with suppress(*_DAMAGE):
            line = journal_at(str(place / f"{key[:2]}.jsonl")).line(key)
            return from_json(line or (place / key / "record.json").read_bytes())
        return {}

    @cached_property
    def _plans(self) -> list[Values]:
        """The oldest is first."""
        paths = sorted((self.out / STORE).glob("plans/*/record.json"), key=lambda path: path.stat().st_mtime_ns)
        return [plan for plan in _readable(paths) if {"tasks", "request"} <= plan.keys()]

    def _results(self, shelf: Shelf) -> Iterator[tuple[str, str]]:
        """The keys of each task in a plan of format 1, and of each record that it leaves on this shelf."""
        for plan in self._plans:
            for task in plan["tasks"]:
                yield from ((task["key"], key) for kind, key in task.get("results", ()) if kind == shelf)

    @cached_property
    def _pairs_of_scores(self) -> dict[str, str]:
        return {score: task.partition("-")[0] for task, score in self._results("scores")}

    @cached_property
    def _pairs_of_predictions(self) -> dict[str, str]:
        return {self._record("scores", key).get("prediction", ""): pair for key, pair in self._pairs_of_scores.items()}

    @cached_property
    def _manifests(self) -> list[Values]:
        return list(_readable(files_in(self.out, MANIFEST)))

    def keep_weights_that_only_plans_name(self) -> None:
        """Format 1 kept no earlier runs, so nothing else names their weights or an interrupted training."""
        for _, key in self._results("parts"):
            folder = self.out / STORE / "parts" / key
            if folder.is_dir() and not any(key in manifest.get("parts", ()) for manifest in self._manifests):
                write_text(
                    folder / KEEP_FILE, "No run names these weights. Delete this file to let `clean` free them.\n"
                )

    def _add_methods(self, place: Path) -> None:
        """A run of format 1 has only files' names. Its plan has their paths."""
        for manifest in self._manifests:
            with suppress(*_DAMAGE):
                for row in manifest["variants"] if manifest["format"] == 1 else ():
                    path = place / method_key(manifest, row) / "record.json"
                    if not path.exists():
                        write_text(path, to_json(self._method(manifest, row)).decode())

    def _method(self, manifest: Values, row: Values) -> Values:
        requests = [plan["request"] for plan in self._plans if plan["request"]["name"] == manifest["experiment"]]
        # Of two files with one name, the later plan's wins.
        paths = {Path(text).name: text for text in _texts(requests) if Path(text).is_absolute()}

        def with_path(value: Any) -> Any:
            return paths.get(value, value) if isinstance(value, str) and "." in value else value

        settings = {name: with_path(value) for name, value in row["settings"].items()}
        return {"format": 1, "reference": with_path(_reference(manifest, row)), "settings": settings}


def _reference(manifest: Values, row: Values) -> str:
    """A row names its method as that calls itself, whereas the experiment may have named a file or an import string."""
    rows = [*manifest["config"].get("rows", ()), *filter(None, [manifest["config"].get("grid")])]
    written = {entry["method"] for entry in rows}
    unclaimed = written - {other["method"] for other in manifest["variants"]}
    if row["method"] in written:
        return row["method"]
    if len(unclaimed) > 1:  # The module of its parts, or else its own name, tells which.
        keys = {key for model in row["models"] for key in model["parts"].values()} & manifest["parts"].keys()
        modules = [manifest["parts"][key]["record"]["spec"]["implementation"].partition(":")[0] for key in keys]
        names = {_plain(name.removeprefix("zoombench_user_")) for name in (*modules, row["method"])}
        unclaimed = {text for text in unclaimed if _plain(text.partition(":")[0].removesuffix(".py")) in names}
    return unclaimed.pop() if len(unclaimed) == 1 else row["method"]


def _plain(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _upgraded_line(shelf: Shelf, line: bytes, folder: Path) -> bytes:
    with suppress(*_DAMAGE):
        if (values := from_json(line))["format"] < FORMAT:
            return to_json(upgrade_record(shelf, values, folder))
    return line


def _empty(folder: Path) -> None:
    """The record goes last, since by it a later upgrade finds the folder. A prediction's findings stay."""
    for path in (*folder.glob("*.npy"), folder / "record.json"):
        path.unlink()
    if not any(folder.iterdir()):
        folder.rmdir()
