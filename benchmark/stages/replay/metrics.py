"""The replay of a user's metric, whose outcome becomes part of the metric's version."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from benchmark.scoring.catalogue import Metric
from benchmark.scoring.user_metrics import files_read, score
from benchmark.stages.replay import agrees, first_that_runs, if_repeatable, report
from benchmark.store import Store, key_of
from benchmark.store.records import Replay
from benchmark.system.machine import processor
from methods.provenance.watching import digest_of

_SIDES = (96, 384)  # A metric of several scales or blocks needs the larger.


def replayed(metric: Metric, store: Store, dry: bool) -> Metric:
    """A user's metric with a version that changes whenever its values on a fixed pair do. Any other is left alone."""
    if not metric.is_users:
        return metric
    now, editions = _replay(metric), _editions(metric, store)
    if now.failure:
        report(now, metric.heading)
        edition = next(iter(editions), "")
    else:
        edition = next((name for name, then in editions.items() if agrees(then, now, metric.heading)), "")
        edition = edition or _new_edition(metric, if_repeatable(now, _replay(metric)), editions, store, dry)
    reads = metric.reads | files_read(metric.source)
    return replace(metric, version=key_of(metric.code_version, edition), reads=reads)


def _editions(metric: Metric, store: Store) -> dict[str, Replay]:
    """The replays that this code has given, with the newest first."""
    paths = store.folder("replays", metric.code_version).glob("[!.]*/record.json")
    names = [path.parent.name for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns)]
    return {name: then for name in names if (then := store.read("replays", f"{metric.code_version}/{name}", Replay))}


def _new_edition(metric: Metric, now: Replay, editions: dict[str, Replay], store: Store, dry: bool) -> str:
    """Few digits give the same name in every folder, unless this one must tell two close values apart."""
    name = key_of({what: [f"{value:.3g}" for value in values] for what, values in now.numbers.items()})
    if name in editions:
        name = key_of(now.numbers)
    if not dry:
        store.write("replays", f"{metric.code_version}/{name}", now)
    return name


def _replay(metric: Metric) -> Replay:
    return first_that_runs(partial(_values, metric, side) for side in _SIDES)


def _values(metric: Metric, side: int) -> Replay:
    """For a blurred and a noisy prediction of one textured target."""
    rng = np.random.RandomState(0)  # Unlike the newer generators', its numbers never change.
    coarse = rng.randint(256, size=(side // 4, side // 4, 3)).astype(np.uint8)
    target = cv2.blur(coarse.repeat(4, axis=0).repeat(4, axis=1), (3, 3))
    noisy = (target + rng.randint(-20, 21, target.shape)).clip(0, 255).astype(np.uint8)
    target, *predictions = (picture.transpose(2, 0, 1) for picture in (target, cv2.blur(target, (5, 5)), noisy))
    values = tuple(score(metric.source, target, predictions, None, 255))
    # A file's content may matter only on other pictures, so values with other files never agree.
    files = key_of([digest_of(path) for path in sorted(files_read(metric.source))])
    return Replay(numbers={f"values with the files {files}": values}, arithmetic=key_of(processor(), np.__version__))
