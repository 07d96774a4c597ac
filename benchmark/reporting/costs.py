"""What rows cost, in the same words for every table and plot."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from benchmark.config.style import USUAL_OUTPUT
from benchmark.reporting.copied import CopiedVariant
from benchmark.reporting.table import DASH, count, counts, durations
from benchmark.reporting.wording.clauses import listed
from benchmark.results.manifest import VariantInfo
from benchmark.store.records import CostRecord, OutputCost
from zoomkit.errors import UserError

PARTIAL = "*"  # It follows a count that leaves something out.


@dataclass(frozen=True)
class Cost:
    heading: str
    axis: str
    of: Callable[[CostRecord], float]
    text: Callable[[Collection[float]], Callable[[float], str]]  # Makes the format of a column of these values.


COSTS = {
    "parameters": Cost("Parameters", "Parameters", attrgetter("parameters"), counts),
    "multiply-adds": Cost("Multiply-adds", "Multiply-adds", attrgetter("multiply_adds"), counts),
    "latency": Cost("Latency", "Seconds", attrgetter("seconds"), durations),
    "memory": Cost(
        "Peak memory", "Peak bytes", attrgetter("peak_bytes"), lambda _: lambda size: f"{size / 1e6:.0f} MB"
    ),
}


def parameters_of(variant: VariantInfo, scale: int) -> int | None:
    if scale in variant.costs:
        return variant.costs[scale].parameters
    return next((model.parameters for model in variant.models if model.scale == scale), None)


class Measurements:
    """Some rows' costs. Times from several machines do not compare, so each then has its machine's number.

    Multiply-adds are for `output_size`. Without one they are for the usual output if every row was counted for it,
    and otherwise for the input on which the rows were timed.
    """

    def __init__(
        self, variants: Sequence[VariantInfo], scales: Collection[int], output_size: tuple[int, int] | None = None
    ) -> None:
        self._variants, self._scales = variants, scales
        self._rows = [(row, scale) for row in variants for scale in scales if scale in row.costs]
        self.records = [(scale, row.costs[scale]) for row, scale in self._rows]
        self._machines = list(dict.fromkeys((cost.machine, cost.device) for _, cost in self.records))
        has_usual = all(cost.for_output(USUAL_OUTPUT) for _, cost in self.records)
        self.output_size = output_size or (USUAL_OUTPUT if has_usual else None)

    def require(self, which: str) -> None:
        """Raises if the run must measure again before this cost can be shown."""
        if which != "parameters" and not any(row.costs for row in self._variants):
            raise UserError(f"the run measured no {which}: run it again with --costs=true, which retrains nothing.")
        sizes = {output.size for _, cost in self.records for output in cost.outputs}
        if which == "multiply-adds" and self.output_size and sizes and self.output_size not in sizes:
            raise UserError(
                "the run did not count multiply-adds for a {0}×{1} output: run it again with "
                "'--cost_sizes=[[{0},{1}]]', which retrains nothing.".format(*self.output_size)
            )

    def _counted(self, cost: CostRecord) -> CostRecord | OutputCost | None:
        return cost.for_output(self.output_size) if self.output_size else cost

    def value(self, row: VariantInfo, scale: int, which: str) -> float | None:
        """Without a measurement, only the parameters are known."""
        if isinstance(row, CopiedVariant):
            return row.cost(which, scale)
        if which == "parameters":
            return parameters_of(row, scale)
        if not (cost := row.costs.get(scale)):
            return None
        if which == "multiply-adds":
            counted = self._counted(cost)
            return counted.multiply_adds if counted else None
        return COSTS[which].of(cost)

    def mark(self, row: VariantInfo, scale: int, which: str) -> str:
        if not (cost := row.costs.get(scale)):
            return ""
        if which == "multiply-adds":
            return PARTIAL if (counted := self._counted(cost)) and counted.uncounted else ""
        is_marked = which == "latency" and len(self._machines) > 1
        return f" (machine {self._machines.index((cost.machine, cost.device)) + 1})" if is_marked else ""

    def column(self, which: str, scales: Collection[int]) -> list[str]:
        """Returns each row's cost at some of the scales. The unit suits them all, and so is the same in each part."""
        every = (self.value(row, scale, which) for row in self._variants for scale in self._scales)
        text = COSTS[which].text([value for value in every if value])

        def texts(row: VariantInfo) -> Iterable[str]:
            for scale in sorted(scales):
                if value := self.value(row, scale, which):
                    is_copied = isinstance(row, CopiedVariant)
                    yield _unpadded(text(value)) if is_copied else text(value) + self.mark(row, scale, which)

        return [" / ".join(dict.fromkeys(texts(row))) or DASH for row in self._variants]

    def size(self, which: str) -> str:
        """Returns what the cost is for, in words."""
        if which == "multiply-adds" and self.output_size:
            return "a {}×{} output".format(*self.output_size)
        sizes = sorted({(scale, cost.size) for scale, cost in self.records})
        if len({size for _, size in sizes}) == 1:
            return input_of(self.records[0][1])
        return " and ".join(f"a {width}×{height} input at ×{scale}" for scale, (height, width) in sizes)

    def sizes_note(self, shown: Collection[str]) -> str:
        """Returns a sentence for each size that the shown costs are for."""
        by_size: dict[str, list[str]] = {}
        for which in ("multiply-adds", "latency", "memory") if self.records else ():
            if which in shown:
                by_size.setdefault(self.size(which), []).append(which)
        sentences = (
            f"{listed(names).capitalize()} {'is' if names in (['latency'], ['memory']) else 'are'} for {size}."
            for size, names in by_size.items()
        )
        copied = (row for row in self._variants if isinstance(row, CopiedVariant))
        is_any_copied = "multiply-adds" in shown and any(row.reported.multiply_adds for row in copied)
        return " ".join(sentences).replace(
            "Multiply-adds", "Measured multiply-adds" if is_any_copied else "Multiply-adds"
        )

    def caveats(self, shown: Collection[str]) -> str:
        """Returns what the marks and dashes of the shown costs mean."""
        notes = self._gaps() if "multiply-adds" in shown else []
        if "latency" in shown and len(self._machines) > 1:
            named = "; ".join(f"{number}: {device}" for number, (_, device) in enumerate(self._machines, start=1))
            notes.append(f"Times from different machines cannot be compared (machine {named}).")
        return " ".join(notes)

    def _gaps(self) -> list[str]:
        left_out, lacking = dict[str, None](), dict[str, None]()
        for row, scale in self._rows:
            if not (counted := self._counted(cost := row.costs[scale])):
                mark = f", without {', '.join(cost.uncounted)}" if cost.uncounted else ""
                lacking[f"{row.label} ({count(cost.multiply_adds)} for {input_of(cost)} at ×{scale}{mark})"] = None
            elif counted.uncounted:
                left_out |= dict.fromkeys(counted.uncounted)
        notes = [f"{PARTIAL} The count leaves out {' or '.join(left_out)}."] if left_out else []
        return notes + ([f"Not counted at that size: {', '.join(lacking)}."] if lacking else [])


def _unpadded(text: str) -> str:
    """A paper's 49.6G must not pass for 49.60G."""
    return re.sub(r"\.?0+(?=[kMGT]$)", "", text) if "." in text else text


def input_of(cost: CostRecord) -> str:
    return f"a {cost.size[1]}×{cost.size[0]} input"
