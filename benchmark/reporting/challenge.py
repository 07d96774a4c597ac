"""A table's rows as NTIRE's challenges on efficiency judge them."""

from collections.abc import Collection
from functools import cached_property
from typing import Self

from benchmark.config.challenges import COUNTED_SIDE, PROTOCOL, SCALE, VALIDATION_IMAGES, Challenge, Shares, challenges
from benchmark.reporting.costs import PARTIAL
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.table import DASH, counts
from benchmark.results.manifest import VariantInfo
from benchmark.results.summary import Group, Mean
from benchmark.store.records import ChallengeCost, CostRecord
from zoomkit.errors import UserError

HEADINGS = {
    "flops": "FLOPs",
    "activations": "Activations",
    "time-ratio": "Time ratio",
    "challenge-score": "Score ↓",
    "threshold": "Threshold",
}
_AGREEING = 0.015  # In dB. The baseline's published PSNR has two decimals.


class Entries:
    """The baseline is the row that has its published costs. Without a name, the latest challenge with one is taken."""

    def __init__(self, ranking: Ranking, name: str | None = None) -> None:
        self.ranking = ranking
        self.costs = [row.costs.get(SCALE) for row in ranking.variants]
        self.counted = [cost.challenge if cost else None for cost in self.costs]
        wanted = [challenges()[name]] if name else list(challenges().values())
        self.challenge = next((each for each in wanted if self._baseline_of(each) is not None), wanted[0])
        self.baseline = self._baseline_of(self.challenge)

    @classmethod
    def required(cls, ranking: Ranking, name: str | None) -> Self:
        if not any((entries := cls(ranking, name)).counted):
            raise UserError(
                f"the run has no costs of a challenge: run it at x{SCALE} with --protocol={PROTOCOL} --costs=true."
            )
        return entries

    def _baseline_of(self, challenge: Challenge) -> int | None:
        """Published weights come before a network of the same shape that was trained here."""
        alike = [
            index
            for index, cost in enumerate(self.costs)
            if cost and cost.challenge and challenge.baseline.has_costs(cost.parameters, cost.challenge.flops)
        ]
        return min(alike, key=lambda index: not self.ranking.variants[index].origin, default=None)

    def column(self, which: str, scales: Collection[int]) -> list[str]:
        if SCALE not in scales:
            return [DASH] * len(self.costs)
        if which == "threshold":
            return [self._verdict(row) for row in self.ranking.variants]
        if which in ("flops", "activations"):
            text = counts([getattr(own, which) for own in self.counted if own])
            return [text(getattr(own, which)) + _mark(own) if own else DASH for own in self.counted]
        return [self._against_baseline(cost, which) for cost in self.costs]

    def _ratios(self, cost: CostRecord | None) -> Shares | None:
        """Times compare only if one machine took them, in one run and on one input."""
        base = None if self.baseline is None else self.costs[self.baseline]
        if not (cost and cost.challenge and base and base.challenge):
            return None
        own, theirs = cost.challenge, base.challenge
        if (cost.machine, cost.device, own.rivals, own.size) != (base.machine, base.device, theirs.rivals, theirs.size):
            return None
        time, flops = own.seconds / theirs.seconds, own.flops / theirs.flops
        return Shares(time=time, flops=flops, parameters=cost.parameters / base.parameters)

    def _against_baseline(self, cost: CostRecord | None, which: str) -> str:
        if not (cost and cost.challenge and (ratios := self._ratios(cost))):
            return DASH
        if which == "time-ratio":
            return f"{ratios.time:.2f}"
        score = self.challenge.score(ratios)
        return (f"{score:.4f}" if score < 1e4 else f"{score:.2e}") + _mark(cost.challenge)

    def _psnr(self, row: VariantInfo, group: Group) -> float | None:
        return Mean.of(self.ranking.summary.ranked(row, group, "psnr")).value

    @cached_property
    def _validation_set(self) -> Group | None:
        """Names can be copied, so the baseline must also reach its published PSNR on these pictures."""
        if self.baseline is None:
            return None
        row, published = self.ranking.variants[self.baseline], self.challenge.baseline.validation_psnr
        for group in self.ranking.groups:
            if group.scale != SCALE or self.ranking.manifest.dataset(group.dataset).protocol != PROTOCOL:
                continue
            names = {_number(image) for own in self.ranking.summary.ranked(row, group, "psnr") for image in own.images}
            if names == VALIDATION_IMAGES and abs((self._psnr(row, group) or 0) - published) <= _AGREEING:
                return group
        return None

    def _verdict(self, row: VariantInfo) -> str:
        group = self._validation_set
        if not group or (psnr := self._psnr(row, group)) is None:
            return DASH
        return "met" if psnr >= self.challenge.validation_threshold else "missed"

    def note(self, shown: Collection[str]) -> str:
        """Returns what a caption must say of these columns."""
        notes, challenge = [], self.challenge
        if {"flops", "activations"} & set(shown):
            notes.append(
                f"FLOPs (as fvcore counts them) and activations are for a {COUNTED_SIDE}×{COUNTED_SIDE} input."
            )
        left_out = dict.fromkeys(words for own in self.counted if own for words in own.uncounted)
        if left_out and {"flops", "activations", "challenge-score"} & set(shown):
            notes.append(f"{PARTIAL} The FLOPs leave out {' or '.join(left_out)}.")
        if {"time-ratio", "challenge-score"} & set(shown):
            notes.append(self._score_note())
        if "threshold" in shown:
            threshold = f"{challenge.validation_threshold:.2f} dB"
            if self._validation_set:
                notes.append(f"The threshold is {threshold} on the validation set; the test set's is not checked.")
            else:
                notes.append(
                    f"The threshold of {threshold} is not judged: that takes the challenge's validation set, "
                    f"with {challenge.baseline.name} at its published {challenge.baseline.validation_psnr:.2f} dB."
                )
        return " ".join(notes)

    def _score_note(self) -> str:
        title, base = self.challenge.title, None if self.baseline is None else self.costs[self.baseline]
        if self.baseline is None or not base or not base.challenge:
            return f"No score of {title}: its baseline, {self.challenge.baseline.name}, is not among the rows."
        height, width = base.challenge.size
        note = (
            f"The score is that of {title}, with times relative to {self.ranking.rows[self.baseline].label}'s "
            f"on {base.device} for one {width}×{height} input."
        )
        is_any_apart = any(cost and not self._ratios(cost) for cost in self.costs)
        return f"{note} A row that was not timed beside it has a dash." if is_any_apart else note


def _mark(cost: ChallengeCost) -> str:
    return PARTIAL if cost.uncounted else ""


def _number(image: str) -> str:
    """Returns the name of a pair without its folder, or the scale that the input's file has."""
    return image.rpartition("/")[2].removesuffix(f"x{SCALE}")
