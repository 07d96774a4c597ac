"""What a part's weights have seen. It is kept beside them, so that it outlasts the pairs themselves."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from benchmark.datasets.leaks.copies import sketches
from benchmark.datasets.pairs import PairRecord, StoredPair, is_whole
from benchmark.store import Record, Store, write_text
from benchmark.store.records import PartRecord

_FILE = "seen.json"


class Seen(Record):
    """Sketches of pictures, but for `validation_keys`."""

    training: tuple[str, ...] = ()
    validation: tuple[str, ...] = ()  # These count only if the weights were chosen by them.
    validation_keys: tuple[str, ...] = ()  # Of those pairs.
    chosen_earlier: tuple[str, ...] = ()  # Those that chose the weights from which the training started.
    unknown: int = 0  # How many training pairs were gone before they were sketched.


def note_seen(
    store: Store, part: str, training: Collection[str], validation: Collection[str], chosen_earlier: tuple[str, ...]
) -> None:
    if not training and not chosen_earlier:  # Given weights have seen nothing here.
        return
    kept = kept_pairs(store, validation)
    seen = _of_training(store, training).but(
        validation=_sketched(store, kept), validation_keys=kept, chosen_earlier=chosen_earlier
    )
    write_text(store.folder("parts", part) / _FILE, seen.model_dump_json())


def seen_by(store: Store, part: str, record: PartRecord) -> Seen:
    """Without a note, it is what the training pairs still show."""
    return _noted(store, part) or _of_training(store, record.pairs)


def note_every_part(store: Store) -> None:
    """Gives a note to each part that lacks one. It is to be called before any pair is deleted."""
    for part in store.keys("parts"):
        if not _noted(store, part) and (record := store.read("parts", part, PartRecord)):
            note_seen(store, part, record.pairs, (), ())


def kept_pairs(store: Store, keys: Iterable[str]) -> tuple[str, ...]:
    """Returns those of these pairs whose pixels the store still has."""
    records = ((key, store.read("pairs", key, PairRecord)) for key in sorted(set(keys)))
    return tuple(key for key, record in records if record and is_whole(store, key, record))


def _noted(store: Store, part: str) -> Seen | None:
    with suppress(FileNotFoundError, ValueError):
        return Seen.model_validate_json((store.folder("parts", part) / _FILE).read_bytes())
    return None


def _of_training(store: Store, keys: Collection[str]) -> Seen:
    kept = kept_pairs(store, keys)
    return Seen(training=_sketched(store, kept), unknown=len(set(keys)) - len(kept))


def _sketched(store: Store, keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(sketches([StoredPair(store, key).signature() for key in keys]))))
