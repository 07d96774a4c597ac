"""`verify PACK`: checking a pack's files and tables, and measuring its rows afresh."""

import hashlib
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark import api
from benchmark.commands.pack.comparing import Figure, compare
from benchmark.commands.pack.contents import (
    CODE,
    EXPERIMENT,
    FOLDERS,
    RUN,
    SCORES,
    Pack,
    fingerprint_of,
    hashes_of,
    read_pack,
    read_run,
)
from benchmark.commands.pack.experiment import with_data
from benchmark.commands.pack.results import check_tables
from benchmark.config.experiment import Values
from benchmark.config.loading import load_config
from benchmark.results.manifest import Manifest
from benchmark.running.data import Data, find_datasets, plan_data
from benchmark.store import Store
from benchmark.terminal import say
from benchmark.yaml_files import read_yaml
from zoomkit.errors import UserError
from zoomkit.imaging.files import HIDDEN

# As in `module:Class`, `file.py` or `file.py:Class`.
_NAMES_CODE = re.compile(r"[\w.]+:[^\W\d][\w.]*|.*\.py(:.*)?", re.IGNORECASE)
# Unlike what a file manager or LaTeX leaves in a folder, these could pass for the pack's code, weights or tables.
_ADDED_KINDS = (*CODE, ".safetensors", ".pth", ".pt", ".tex", ".md", ".csv")


@dataclass(frozen=True)
class PackVerification:
    fingerprint: str
    faults: list[str]  # Files, tables and data that are not the packed ones. With any, nothing is measured.
    figures: list[Figure] = field(default_factory=list)
    tables: int = 0  # How many files of scores and tables follow from the packed run.
    unverified_rows: list[tuple[str, str]] = field(default_factory=list)  # Each label with its reason.
    unverified_files: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # What may explain a difference.

    @property
    def passes(self) -> bool:
        return bool(self.figures) and not self.faults and not any(figure.differing for figure in self.figures)


def verify_pack(folder: Path, data: Sequence[Path] = (), device: str = "auto") -> PackVerification:
    """It works on a copy of the listed files, so no other file in the pack is run, and nothing there changes."""
    folder = folder.absolute()
    pack, fingerprint = read_pack(folder), fingerprint_of(folder)
    with TemporaryDirectory(prefix="zoombench-verify-") as scratch:
        copy = Path(scratch, "pack")
        if faults := [*_copy_listed(pack, folder, copy), *_unlisted(pack, folder)]:
            return PackVerification(fingerprint, faults)
        packed = read_run(copy)
        if (tables := check_tables(pack, packed, copy)).faults:
            return PackVerification(fingerprint, tables.faults)
        if not any(row.runs_as for row in pack.rows):
            raise UserError(f"no row of this pack can be measured again: {pack.rows[0].label}: {pack.rows[0].note}.")
        written = read_yaml(copy / EXPERIMENT)
        located = with_data(written, data, folder)
        _announce_code(pack, written)
        with _inside(pack, copy):
            config = load_config(written | located | {"costs": False}, pack.profile, name="verify")
            store = Store(Path(scratch, "runs"))
            names, faults = _match_data(pack, plan_data(find_datasets(config, store), store), config.experiment.split)
            if faults:
                return PackVerification(fingerprint, faults)
            measured = api.run(config, store, api.Options(jobs=1, device=device, show=False, views=False)).run.manifest
    scored = {f"{series.method}/{series.variant}" for series in packed.scores if series.has_values}
    return PackVerification(
        fingerprint,
        faults=[],
        figures=list(compare(pack, packed, measured, names)),
        tables=tables.agreeing,
        unverified_rows=[(row.label, row.note) for row in pack.rows if not row.runs_as and row.name in scored],
        unverified_files=tables.doubts,
        remarks=_remarks(pack, measured),
    )


def _copy_listed(pack: Pack, folder: Path, copy: Path) -> Iterator[str]:
    """Copies the files that are as they were packed, and says what became of each other one."""
    for place in dict.fromkeys((EXPERIMENT, RUN, SCORES, *pack.files)):
        if not (folder / place).is_file():
            yield f"{place} is missing."
            continue
        forms = _with_any_line_ends((folder / place).read_bytes())
        content = next((form for form in forms if hashlib.sha256(form).hexdigest() == pack.files.get(place)), None)
        if content is None:
            yield f"{place} has changed since it was packed."
        else:
            (copy / place).parent.mkdir(parents=True, exist_ok=True)
            (copy / place).write_bytes(content)


def _with_any_line_ends(content: bytes) -> Iterator[bytes]:
    """Git changes a text's line ends on its way to or from Windows."""
    yield content
    yield (plain := content.replace(b"\r\n", b"\n"))
    yield plain.replace(b"\n", b"\r\n")


def _unlisted(pack: Pack, folder: Path) -> Iterator[str]:
    """A reader would take such a file for part of what was verified, and `run` would use it."""
    for path in sorted(path for name in FOLDERS for path in (folder / name).rglob("*") if path.is_file()):
        place = path.relative_to(folder)
        is_stray = any(part.startswith((*HIDDEN, "__pycache__")) for part in place.parts)
        if not is_stray and path.suffix.lower() in _ADDED_KINDS and place.as_posix() not in pack.files:
            yield f"{place.as_posix()} was added since it was packed."


def _announce_code(pack: Pack, experiment: Values) -> None:
    """An experiment can call any function that is installed here, with arguments of its own choice."""
    named = filter(_NAMES_CODE.fullmatch, _texts_in(experiment))
    others = [name for name in dict.fromkeys(named) if not name.startswith(tuple(pack.code))]
    if pack.code:
        say(f"This pack brings code, which will now be run with your rights: {', '.join(pack.code)}.")
    if others:
        say(f"This pack's experiment names code, which will now be run with your rights: {', '.join(others)}.")


def _texts_in(value: object) -> Iterator[str]:
    """A key may name code too, as a loss's does, and a list may be one text with commas."""
    if isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif isinstance(value, str):
        yield from map(str.strip, value.split(","))


@contextmanager
def _inside(pack: Pack, copy: Path) -> Iterator[None]:
    before = list(sys.path)
    sys.path[:0] = [str(copy / place) for place in pack.python_path]
    try:
        with chdir(copy):
            yield
    finally:
        sys.path[:] = before


def _match_data(pack: Pack, data: Data, split: str) -> tuple[dict[str, str], list[str]]:
    """Returns the packed name for each dataset's name here, which follows its folder's, and what differs in files."""
    here, names, faults = hashes_of(data, split), {}, []
    for packed in (dataset for dataset in pack.datasets if dataset.scored):
        found = max(
            here,
            key=lambda own: (own.scored == packed.scored, len(own.digests & packed.digests), own.name == packed.name),
        )
        names[found.name] = packed.name
        pairs = packed.scored.keys() | found.scored.keys()
        if other := sorted(name for name in pairs if packed.scored.get(name) != found.scored.get(name)):
            faults.append(f"{packed.name} is not the packed data: it differs in {len(other)} pairs, as in {other[0]}.")
    return names, faults


def _remarks(pack: Pack, manifest: Manifest) -> list[str]:
    remarks = [
        f"The pack was made with {name} {version}, and this is {manifest.versions[name]}."
        for name, version in pack.versions.items()
        if manifest.versions.get(name, version) != version
    ]
    remarks += [
        f"{row.label} trains on each image, which need not give the same numbers on other hardware."
        for row in pack.rows
        if row.fits_each_image
    ]
    missing = (f"{own.method}/{own.variant} lacks scores here: {own.reason}." for own in manifest.scores if own.reason)
    return [*remarks, *dict.fromkeys(missing)]
