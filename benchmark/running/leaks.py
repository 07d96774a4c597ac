"""Stopping a run that would score weights on what they have seen."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from benchmark.datasets import leaks
from benchmark.datasets.dataset import Source
from benchmark.datasets.leaks.copies import find_sketched
from benchmark.datasets.leaks.files import leaks_between
from benchmark.datasets.pairs import StoredPair
from benchmark.running.data import Prepared
from benchmark.running.plan import Plan
from benchmark.store import Record, Store, key_of
from methods.exported import Start
from zoomkit.errors import UserError, first_few
from zoomkit.imaging.picture import Picture

_MOST_NAMED = 5


def check_trainings(plan: Plan, pairs: Prepared, store: Store) -> None:
    """Validation pictures choose checkpoints and settings, so they must not be among the test pictures either."""
    scored_by: dict[str, set[str]] = defaultdict(set)
    for case in plan.cases:
        for key in case.parts.values():
            scored_by[key].add(case.pair)
    split, checked = plan.config.experiment.split, set()
    for key, scored_pairs in scored_by.items():
        task = plan.train[key]
        used = frozenset((*task.training, *task.validation) if split == "test" else task.training)
        if not used or (both := (used, frozenset(scored_pairs))) in checked:
            continue
        checked.add(both)
        seen = _by_digest(plan, set(filter(pairs.usable, used)), {"train", "validation"} - {split})
        scored = _by_digest(plan, set(filter(pairs.usable, scored_pairs)), {split})
        if found := leaks_between(_files(seen), _files(scored), store):
            first, *others = sorted(found, key=lambda digest: seen[digest].name)
            partner, likeness = found[first]
            # Copies of a file are one pair, so in a transfer both sides may have taken the same one of them.
            copies = (own for own, pair in plan.data.keys.items() if pair == plan.data.keys[scored[partner]])
            other = next((own for own in (scored[partner], *copies) if own != seen[first]), scored[partner])
            use = "training" if plan.data.keys[seen[first]] in task.training else "validation"
            names = [seen[digest].capture.target.name for digest in others]
            more = f" Scored pictures are also shown by {first_few(names, _MOST_NAMED)}." if others else ""
            # In a transfer, one sensor's scored pictures may be what the models for another are trained on.
            remedy = "" if seen[first].split == split else ", or pass --leaks=leave-out to train without such scenes"
            raise UserError(
                f"{seen[first].capture.target} and {other.capture.target} {likeness.value}, "
                f"in {use} and in {split}: remove one{remedy}.{more}"
            )


def _by_digest(plan: Plan, pairs: Collection[str], splits: Collection[str]) -> dict[str, Source]:
    """Returns a source of these pairs for each target's file. Among copies of a file, one in these splits is taken."""
    sources = [source for source, key in plan.data.keys.items() if key in pairs]
    sources.sort(key=lambda source: source.split in splits)
    return {plan.data.digests[source][source.files.index(source.capture.target)]: source for source in sources}


def _files(sources: dict[str, Source]) -> dict[str, Path]:
    return {digest: source.capture.target for digest, source in sources.items()}


def check_given_weights(plan: Plan, pairs: Prepared, store: Store) -> None:
    """Weights of ours that a row is given, or starts from, must not have seen what is scored."""
    given = {
        row.full_name: Start(row.origin, row.trained_on, pairs=row.card.pairs, chosen_on=row.card.chosen_on)
        for row in plan.config.run_here
        if row.card
    }
    scored: dict[Start, dict[str, str]] = defaultdict(dict)
    for case in plan.cases if plan.starts or given else ():
        row = case.variant.full_name
        start = plan.starts.get((row, case.source.scale, case.seed)) or given.get(row)
        if start and case.prediction and pairs.usable(case.pair):
            scored[start][case.pair] = case.source.name
    for start, names in scored.items():
        uses = {"trained": (start.pairs, start.pair_keys)}
        if plan.config.experiment.split == "test":
            uses["chosen"] = start.chosen_on, start.chosen_on_keys
        for use, (sketches, keys) in uses.items():
            if pair := _first_seen(sketches, start.out, keys, sorted(names), store):
                raise UserError(
                    f"the weights of {start.origin} were {use} on {names[pair]}, which is scored here: remove it."
                )


def _first_seen(
    sketches: tuple[str, ...], out: Path | None, keys: tuple[str, ...], scored: list[str], store: Store
) -> str | None:
    """Sketches show a copy. All else shows only in the pairs themselves, which a run keeps and a file does not."""
    if not sketches:
        return None
    if (place := find_sketched(sketches, [StoredPair(store, key).signature() for key in scored])) is not None:
        return scored[place]
    if out is None or store.read("checks", check := key_of(leaks.VERSION, "pairs", keys, scored), Record):
        return None
    earlier = Store(out)
    seen, tested = [StoredPair(earlier, key) for key in keys], [StoredPair(store, key) for key in scored]
    if found := leaks.find_leaks(seen, tested, _largest_picture):
        return scored[found[0].scored]
    store.write("checks", check, Record())
    return None


def _largest_picture(pair: StoredPair) -> Picture:
    return (pair.target if pair.record.has_target else pair.input).load()
