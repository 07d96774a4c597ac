"""`prepare`: one dataset's pairs, made ahead of any experiment and kept for all of them."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.discover import discover
from benchmark.datasets.inspection import account_of
from benchmark.datasets.listing import FileIndex
from benchmark.datasets.named.entries import Needed, usual_scale
from benchmark.datasets.pairs import OK, PairRecord, StoredPair
from benchmark.datasets.simulated import Simulation
from benchmark.datasets.single_lens import SingleLens
from benchmark.reporting.figures.contact_sheet import SheetRow, draw_contact_sheets
from benchmark.running.data import keep_out_of, plan_data, prepare_here
from benchmark.store import Store
from benchmark.terminal import say
from zoomkit.errors import UserError
from zoomkit.imaging.alignment.pair import LEAST_ZOOM


@dataclass(frozen=True)
class PairStatus:
    name: str
    status: str
    zoom: float | None = None
    coverage: float | None = None
    scale: int | None = None
    split: str | None = None
    failed: bool = False  # Whether its task crashed, as opposed to finding the pair unusable.


def prepare_dataset(
    path: Path, store: Store, scale: int | None, simulation: Simulation, jobs: int
) -> tuple[list[PairStatus], Path]:
    """Each pair's status, and the folder of the contact sheets. With no scale, x4 or else the largest that fits."""
    keep_out_of(path, store)
    found = discover(path, index=FileIndex(path, store), needed=Needed([scale or usual_scale(path)]))
    if scale and not any(found.at([scale])):
        raise UserError(f"{found.name} has no pairs at x{scale}: pass --scale {found.scales[-1]}.")
    (dataset,) = SingleLens(simulation).datasets(found, [scale or (4 if any(found.at([4])) else found.scales[-1])])
    for line in account_of(dataset):
        say(line)
    made = _prepare(dataset, store, jobs)
    smaller = {
        source: replace(source, scale=3 if pair.zoom >= 3 * LEAST_ZOOM else 2)
        for source, (pair, _) in made.items()
        if not scale and not dataset.scales and pair.status != OK and pair.zoom
    }
    made |= _prepare(replace(dataset, sources=list(smaller.values())), store, jobs)
    statuses = [PairStatus(name, reason) for name, reason in dataset.problems.items()]
    rows = [SheetRow(f"{name}\n{reason}", 0, None) for name, reason in dataset.problems.items()]
    for source in sorted(made.keys() - smaller.keys(), key=lambda source: source.name):
        pair, key = made[source]
        statuses.append(pair)
        if pair.status == OK:
            caption = f"{source.name}\nzoom {pair.zoom:.2f} as ×{source.scale}\ncoverage {pair.coverage:.0%}"
            rows.append(SheetRow(caption, source.scale, StoredPair(store, key)))
        else:
            rows.append(SheetRow(f"{source.name}\n{pair.status}", source.scale, None))
    folder = store.out / "_prepared" / dataset.name
    draw_contact_sheets(rows, folder, dataset.title)
    return statuses, folder


def _prepare(dataset: Dataset, store: Store, jobs: int) -> dict[Source, tuple[PairStatus, str]]:
    """Returns each pair's status and key."""
    data, made = plan_data([dataset], store), {}
    pairs = prepare_here(data, store, jobs)
    for source, key in data.keys.items():
        failure = pairs.failures.get(key)
        record = PairRecord(status=f"failed ({failure.kind})") if failure else pairs.records[key]
        status = record.reason([file.name for file in source.files])
        pair = PairStatus(source.name, status, record.zoom, record.coverage, source.scale, source.split, bool(failure))
        made[source] = pair, key
    return made
