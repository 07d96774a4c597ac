"""`prepare`: one dataset's pairs, made ahead of any experiment and kept for all of them."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.discover import find_dataset
from benchmark.datasets.inspection import account_of
from benchmark.datasets.listing import FileIndex
from benchmark.datasets.pairs import OK, PairRecord, StoredPair
from benchmark.datasets.simulated import Simulation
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


class _Crashed(PairRecord):
    """Stands in for the record that a task did not leave."""


def prepare_dataset(
    path: Path, store: Store, scale: int | None, simulation: Simulation, jobs: int
) -> tuple[list[PairStatus], Path]:
    """Each pair's status, and the folder of the contact sheets. With no scale, x4 or else the largest that fits."""
    keep_out_of(path, store)
    index = FileIndex(path, store)
    dataset = find_dataset(path, simulation, [scale or 4], index=index)
    if not dataset.sources:
        if scale:
            raise UserError(f"{dataset.name} has no pairs at x{scale}: pass --scale {dataset.scales[-1]}.")
        dataset = find_dataset(path, simulation, dataset.scales[-1:], index=index)
    for line in account_of(dataset):
        say(line)
    outcomes = _prepare(dataset, store, jobs)
    smaller = {
        source: replace(source, scale=3 if record.zoom >= 3 * LEAST_ZOOM else 2)
        for source, _, record in outcomes
        if not scale and not dataset.scales and record.status != OK and record.zoom
    }
    retried = _prepare(replace(dataset, sources=list(smaller.values())), store, jobs)
    statuses = [PairStatus(name, reason) for name, reason in dataset.problems.items()]
    rows = [SheetRow(f"{name}\n{reason}", 0, None) for name, reason in dataset.problems.items()]
    for source, key, record in sorted([o for o in outcomes if o[0] not in smaller] + retried, key=lambda o: o[0].name):
        status = record.reason([file.name for file in source.files])
        statuses.append(
            PairStatus(
                source.name,
                status,
                record.zoom,
                record.coverage,
                source.scale,
                source.split,
                isinstance(record, _Crashed),
            )
        )
        if status == OK:
            caption = f"{source.name}\nzoom {record.zoom:.2f} as ×{source.scale}\ncoverage {record.coverage:.0%}"
            rows.append(SheetRow(caption, source.scale, StoredPair(store, key)))
        else:
            rows.append(SheetRow(f"{source.name}\n{status}", source.scale, None))
    folder = store.out / "_prepared" / dataset.name
    draw_contact_sheets(rows, folder, dataset.title)
    return statuses, folder


def _prepare(dataset: Dataset, store: Store, jobs: int) -> list[tuple[Source, str, PairRecord]]:
    data = plan_data([dataset], store)
    pairs = prepare_here(data, store, jobs)
    records = pairs.records | {key: _Crashed(status=f"failed ({f.kind})") for key, f in pairs.failures.items()}
    return [(source, key, records[key]) for source, key in data.keys.items()]
