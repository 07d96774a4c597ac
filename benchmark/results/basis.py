"""The one rule for whether two numbers may be ranked together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from pydantic import ConfigDict, Field

from benchmark.store import key_of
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


class SetScore(Settings):
    """One model's score of a whole set of images. No image has a share of it, so it holds for no other set."""

    value: float
    images: int
    members: str  # A key of which those are.

    @staticmethod
    def members_of(series: Sequence["Measured"]) -> str:
        return key_of(sorted(scene for own in series for scene in own.scenes))


class Measured(Settings):
    """One model's values of one metric, from a run or from a leaderboard's entry."""

    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="strings")

    pair_sets: tuple[PairSet, ...]  # All the pairs of its sensors, of which it may cover only some.
    region: str
    protocol: str
    protocol_version: int
    metric: str
    metric_version: int | str
    seed: int
    scenes: tuple[str, ...]  # Of each image.
    values: tuple[float | None, ...]
    reason: str = ""  # Why a value is missing.
    left_out: tuple[str, ...] = Field(default=(), exclude=True)  # The images of those scenes that a view took away.
    # For a metric of a whole set, all values are None. These are of the sets that its images are in, the largest first.
    set_scores: tuple[SetScore, ...] = ()

    @property
    def model(self) -> tuple[object, ...]:
        """Returns what tells it from the same row's other models."""
        return (self.seed,)


@dataclass(frozen=True)
class Basis:
    """What a number was measured on, and how."""

    pair_sets: tuple[PairSet, ...]
    scenes: tuple[str, ...]  # Sorted, with one item for each image of those sets that the number covers.
    left_out: frozenset[str]  # The images of those scenes that it does not cover.
    region: str
    protocol: str
    protocol_version: int
    metric: str
    metric_version: int | str

    @classmethod
    def of(cls, row: Sequence[Measured]) -> "Basis":
        """Returns that of a mean over one row's sensors and seeds, which one run measured alike."""
        first, covered = row[0], {own.pair_sets: own for own in row}
        pair_sets = tuple(sorted(chain(*covered), key=lambda pairs: pairs.sensor))
        scenes = tuple(sorted(scene for own in covered.values() for scene in own.scenes))
        left_out = frozenset(image for own in row for image in own.left_out)
        rules = first.region, first.protocol, first.protocol_version, first.metric, first.metric_version
        return cls(pair_sets, scenes, left_out, *rules)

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
        if [pairs.sensor for pairs in self.pair_sets] != [pairs.sensor for pairs in other.pair_sets]:
            return "they cover other sensors"
        for first, second in zip(self.pair_sets, other.pair_sets, strict=True):
            if reason := first.other_pairs_than(second) or first.rebuilt_since(second):
                return reason
        if len(self.scenes) != len(other.scenes):
            return f"they cover {len(self.scenes)} and {len(other.scenes)} images"
        if (self.scenes, self.left_out) != (other.scenes, other.left_out):
            return "they cover other images, or their scenes have other names"
        return ""


class UnlikeBases(UserError):
    """Two numbers were to be ranked together, although they were not measured alike."""

    def __init__(self, first: str, second: str, reason: str) -> None:
        super().__init__(f"{first} and {second} cannot share a table, because {reason}: run both alike.")
        self.reason = reason
