"""Which entries of one board may be ranked together, and which new entry is refused."""

from collections.abc import Mapping

from benchmark.leaderboards.entry import Entry, Section
from benchmark.results.basis import PairSet
from zoomkit.errors import UserError

Entered = list[tuple[str, Section]]  # Each with its entry's name.


def alike_sets(entered: Entered) -> list[tuple[Entered, str]]:
    """Returns the sets that may be ranked together, each with the reason why others stand apart from it.

    A stored entry is never refused, since a later release may fill the board with other pairs of the same name.
    """
    sets: list[Entered] = []
    for name, section in entered:
        if alike := [own for own in sets if not any(_apart(section, other) for _, other in own)]:
            alike[0].append((name, section))
        else:
            sets.append([(name, section)])
    reasons = ((_apart(ours, other) for _, ours in own for _, other in entered) for own in sets)
    return [(own, next(filter(None, found), "")) for own, found in zip(sets, reasons, strict=True)]


def refuse_unlike(name: str, entry: Entry, entries: Mapping[str, Entry]) -> None:
    """A new entry that gives a dataset a board's name must mean by it what some other entry there means."""
    for section in entry.sections:
        rivals = [
            (other, own)
            for other, theirs in entries.items()
            for own in theirs.sections
            if other != name and (own.board, own.protocol) == (section.board, section.protocol)
        ]
        reasons = {other: reason for other, own in rivals if (reason := _unlike(own, section))}
        has_a_like = any(_shared_pairs(own, section) and not _unlike(own, section) for _, own in rivals)
        if reasons and not has_a_like:
            other, reason = next(iter(reasons.items()))
            raise UserError(
                f"the entries {other} and {name} are unlike on {section.board} ({reason}), so they cannot be ranked "
                "together: run with the board's data and settings, or give the dataset's folder another name."
            )


def _shared_pairs(first: Section, second: Section) -> list[tuple[PairSet, PairSet]]:
    """Returns the sets of pairs that both claim to have scored."""
    if first.target_lens != second.target_lens:
        return []
    theirs = {(pairs.scale, pairs.sensor): pairs for pairs in second.pairs}
    return [(pairs, theirs[place]) for pairs in first.pairs if (place := (pairs.scale, pairs.sensor)) in theirs]


def _unlike(first: Section, second: Section) -> str:
    """Says how their files or protocols differ, if they do."""
    if (first.layout, first.protocol_version) != (second.layout, second.protocol_version):
        ours, theirs = (f"{own.layout}, protocol version {own.protocol_version}" for own in (first, second))
        return f"one has {ours}, and the other {theirs}"
    return next(filter(None, (ours.other_pairs_than(theirs) for ours, theirs in _shared_pairs(first, second))), "")


def _apart(first: Section, second: Section) -> str:
    """Another version of a builder makes other pairs of the same files, so that too keeps two entries apart."""
    rebuilt = (ours.rebuilt_since(theirs) for ours, theirs in _shared_pairs(first, second))
    return _unlike(first, second) or next(filter(None, rebuilt), "")
