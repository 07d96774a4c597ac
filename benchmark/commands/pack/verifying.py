"""`verify PACK`: measuring a pack's rows afresh, and holding every image's scores to the packed ones."""

import csv
import io
import math
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmark import api
from benchmark.commands.pack.contents import EXPERIMENT, SCORES, Pack, PackedRow, hashes_of, read_pack
from benchmark.commands.pack.experiment import with_data
from benchmark.config.loading import load_config
from benchmark.reporting.formats.plain import to_csv
from benchmark.results.manifest import Manifest
from benchmark.results.scores import score_frame
from benchmark.running.data import Data, find_datasets, plan_data
from benchmark.store import Store
from benchmark.terminal import say
from benchmark.yaml_files import read_yaml
from zoomkit.digests import sha256_of
from zoomkit.errors import UserError

Line = dict[str, str]  # Of `scores.csv`.
_FIGURE = ("dataset", "scale", "region", "metric")


@dataclass(frozen=True)
class Figure:
    """One row's scores in one column. The two means are over all its images and seeds."""

    row: str
    place: str
    metric: str
    digits: int
    packed: float
    measured: float
    scores: int
    differing: tuple[str, ...]  # In words, each score that differs.


@dataclass(frozen=True)
class PackVerification:
    faults: list[str]  # Files and data that are not the packed ones. With any, nothing is measured.
    figures: list[Figure] = field(default_factory=list)
    not_verified: list[PackedRow] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # What may explain a difference.

    @property
    def passes(self) -> bool:
        return bool(self.figures) and not self.faults and not any(figure.differing for figure in self.figures)


def verify_pack(folder: Path, data: Sequence[Path] = (), device: str = "auto") -> PackVerification:
    """It works on a copy of the listed files, so no other file in the pack is run, and nothing there changes."""
    folder = folder.absolute()
    pack = read_pack(folder)
    if faults := list(_altered(pack, folder)):
        return PackVerification(faults)
    if not any(row.runs_as for row in pack.rows):
        raise UserError(f"no row of this pack can be measured again: {pack.rows[0].label}: {pack.rows[0].note}.")
    written = read_yaml(folder / EXPERIMENT)
    written |= with_data(written, data, folder) | {"costs": False}
    if pack.code:
        say(f"This pack brings code, which will now be run with your rights: {', '.join(pack.code)}.")
    with TemporaryDirectory(prefix="zoombench-verify-") as scratch, _inside_copy(pack, folder, Path(scratch, "pack")):
        config, store = load_config(written, pack.profile, name="verify"), Store(Path(scratch, "runs"))
        names, faults = _match_data(pack, plan_data(find_datasets(config, store), store), config.experiment.split)
        if faults:
            return PackVerification(faults)
        manifest = api.run(config, store, api.Options(jobs=1, device=device, show=False, views=False)).run.manifest
    figures = list(_compare(pack, (folder / SCORES).read_text("utf-8"), manifest, names))
    return PackVerification([], figures, [row for row in pack.rows if not row.runs_as], _remarks(pack, manifest))


def _altered(pack: Pack, folder: Path) -> Iterator[str]:
    for place in dict.fromkeys((EXPERIMENT, SCORES, *pack.files)):
        if not (folder / place).is_file():
            yield f"{place} is missing."
        elif sha256_of(folder / place) != pack.files.get(place):
            yield f"{place} has changed since it was packed."


@contextmanager
def _inside_copy(pack: Pack, folder: Path, copy: Path) -> Iterator[None]:
    for place in pack.files:
        (copy / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / place, copy / place)
    before = list(sys.path)
    sys.path[:0] = [str(copy / place) for place in pack.python_path]
    try:
        with chdir(copy):
            yield
    finally:
        sys.path[:] = before


def _match_data(pack: Pack, data: Data, split: str) -> tuple[dict[str, str], list[str]]:
    """Returns each packed dataset's name here, which follows its folder's, and what differs in their files."""
    here, names, faults = hashes_of(data, split), {}, []
    for packed in (dataset for dataset in pack.datasets if dataset.scored):
        found = max(here, key=lambda own: (len(own.digests & packed.digests), own.name == packed.name))
        names[packed.name] = found.name
        pairs = packed.scored.keys() | found.scored.keys()
        if other := sorted(name for name in pairs if packed.scored.get(name) != found.scored.get(name)):
            faults.append(f"{packed.name} is not the packed data: it differs in {len(other)} pairs, as in {other[0]}.")
    return names, faults


def _lines(text: str) -> list[Line]:
    return list(csv.DictReader(io.StringIO(text)))


def _compare(pack: Pack, scores: str, manifest: Manifest, datasets: dict[str, str]) -> Iterator[Figure]:
    """The new scores get the packed names and pass through the same writer, so that both are spelled alike."""
    frame = score_frame(manifest)
    frame["dataset"] = frame["dataset"].replace({here: packed for packed, here in datasets.items()})
    names = frame["method"] + "/" + frame["variant"]
    measured: dict[tuple[str, ...], float] = {}
    labels: dict[tuple[str, ...], str] = {}
    for row in pack.rows:
        method, _, variant = row.name.partition("/")
        renamed = {"method": method, "variant": variant, "train_data": row.train_data}
        (spelled,) = _lines(to_csv(frame.head(1).assign(**renamed)))
        labels[_row_of(spelled, pack)] = row.label if row.runs_as else ""
        for line in _lines(to_csv(frame[names == row.runs_as].assign(**renamed))):
            measured[_key_of(line, pack)] = float(line["value"] or "nan")
    columns: dict[tuple, list[Line]] = defaultdict(list)
    for line in _lines(scores):
        # A row that the pack does not list is measured by nothing, and so fails.
        if line["value"] and labels.get(_row_of(line, pack)) != "":
            columns[_row_of(line, pack), *(line[name] for name in _FIGURE)].append(line)
    for (name, dataset, scale, region, metric), lines in columns.items():
        digits = manifest.facts_of(metric).digits if manifest.has_facts(metric) else 4
        then = [float(line["value"]) for line in lines]
        now = [measured.get(_key_of(line, pack), math.nan) for line in lines]
        differing = tuple(
            f"{line['image']}, seed {line['seed']}: {new:.{digits + 1}f}, packed as {old:.{digits + 1}f}"
            for line, old, new in zip(lines, then, now, strict=True)
            if not math.isclose(old, new, rel_tol=0, abs_tol=10**-digits)
        )
        place = f"{dataset} x{scale}" + ("" if region == "all" else f" {region}")
        yield Figure(
            labels.get(name, "/".join(name)), place, metric, digits, fmean(then), fmean(now), len(lines), differing
        )


def _row_of(line: Line, pack: Pack) -> tuple[str, ...]:
    return line["method"], line["variant"], line["train_data"] if pack.is_transfer else ""


def _key_of(line: Line, pack: Pack) -> tuple[str, ...]:
    return *_row_of(line, pack), *(line[name] for name in (*_FIGURE, "protocol", "seed", "image"))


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
