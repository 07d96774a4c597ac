"""The one rule for whether two numbers may be ranked together."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Protocol

from zoomkit.errors import UserError
from zoomkit.settings import Settings


class PairSet(Settings):
    """The pairs of one sensor at one scale. A pair's key is made of its identity and its builder's version."""

    scale: int
    sensor: str
    fingerprint: str  # Of the pairs' identities, which are their files and the settings that made pairs of them.
    builders: tuple[tuple[str, int], ...]  # Kinds of builder with their versions, among them all that made these.
    naming: str  # Of which scene each pair belongs to, where that is known.
    detail: float  # The inputs' mean, which shows if a library has made other pixels of the same files.

    def rebuilt_since(self, other: "PairSet") -> str:
        """Says which builder had another version for the other set, if any had."""
        theirs = dict(other.builders)
        for kind, version in self.builders:
            if theirs.get(kind, version) != version:
                return f"their pairs were made by versions {version} and {theirs[kind]} of the builder {kind}"
        return ""

    def other_pairs_than(self, other: "PairSet") -> str:
        """Says how the sets differ, unless it is only by a builder's version."""
        if self.fingerprint != other.fingerprint:
            return "their test files, split or settings differ"
        if self.naming and other.naming and self.naming != other.naming:
            return "their scenes have other names"
        if not self.rebuilt_since(other) and not math.isclose(self.detail, other.detail, rel_tol=1e-3):
            return "the same files were prepared into different pairs"
        return ""


@dataclass(frozen=True)
class Basis:
    """What a number was measured on, and how."""

    pair_sets: frozenset[PairSet]
    scenes: tuple[str, ...]  # Sorted, with one item for each image of those sets that the number covers.
    left_out: frozenset[str]  # The images of those scenes that it does not cover.
    region: str
    protocol: str
    protocol_version: int
    metric: str
    metric_version: int | str

    @classmethod
    def pooled(cls, bases: Sequence["Basis"]) -> "Basis":
        """The basis of a mean over one row's sensors and seeds, which one run measured alike."""
        distinct = set(bases)
        return replace(
            bases[0],
            pair_sets=frozenset().union(*(basis.pair_sets for basis in distinct)),
            scenes=tuple(sorted(scene for basis in distinct for scene in basis.scenes)),
            left_out=frozenset().union(*(basis.left_out for basis in distinct)),
        )

    def difference(self, other: "Basis") -> str:
        """Says why the two numbers may not be ranked together. It is empty if they may."""
        for ours, theirs, what in (
            (self.metric, other.metric, "the metrics {} and {}"),
            (self.region, other.region, "the regions {} and {}"),
            (self.protocol, other.protocol, "the protocols {} and {}"),
            (self.protocol_version, other.protocol_version, "version {} and version {} of the protocol"),
            (self.metric_version, other.metric_version, "versions {} and {} of {metric}"),
        ):
            if ours != theirs:
                return f"they were scored with {what.format(ours, theirs, metric=self.metric)}"
        our_sets, their_sets = _by_place(self.pair_sets), _by_place(other.pair_sets)
        if our_sets.keys() != their_sets.keys():
            return "they cover other sensors or scales"
        for place in sorted(our_sets):
            first, second = our_sets[place], their_sets[place]
            if reason := first.other_pairs_than(second) or first.rebuilt_since(second):
                return reason
        if len(self.scenes) != len(other.scenes):
            return f"they cover {len(self.scenes)} and {len(other.scenes)} images"
        if (self.scenes, self.left_out) != (other.scenes, other.left_out):
            return "they cover other images, or their scenes have other names"
        return ""


def _by_place(pair_sets: Iterable[PairSet]) -> dict[tuple[int, str], PairSet]:
    return {(pairs.scale, pairs.sensor): pairs for pairs in pair_sets}


class Measured(Protocol):
    """One model's values of one metric, from a run or from a leaderboard's entry."""

    @property
    def basis(self) -> Basis: ...
    @property
    def seed(self) -> int: ...
    @property
    def scenes(self) -> tuple[str, ...]: ...
    @property
    def values(self) -> tuple[float | None, ...]: ...
    @property
    def reason(self) -> str: ...


class UnlikeBases(UserError):
    """Two numbers were to be ranked together, although they were not measured alike."""

    def __init__(self, first: str, second: str, reason: str) -> None:
        super().__init__(f"{first} and {second} cannot share a table, because {reason}: run both alike.")
        self.reason = reason


def refuse_unlike(rows: Iterable[tuple[str, Sequence[Measured]]]) -> None:
    """Raises unless all these rows, each with its name, may be ranked together."""
    names: dict[Basis, str] = {}
    for name, measured in rows:
        names.setdefault(Basis.pooled([values.basis for values in measured]), name)
    for first, second in combinations(names, 2):
        if reason := first.difference(second):
            raise UnlikeBases(names[first], names[second], reason)
