"""What rows cost, in the same words for every table and plot."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter

from benchmark.reporting.table import count, duration
from benchmark.results.manifest import VariantInfo
from benchmark.store.records import CostRecord


@dataclass(frozen=True)
class Cost:
    heading: str
    axis: str
    of: Callable[[CostRecord], float]
    text: Callable[[float], str]


COSTS = {
    "parameters": Cost("Parameters", "Parameters", attrgetter("parameters"), count),
    "multiply-adds": Cost("Multiply-adds", "Multiply-adds", attrgetter("multiply_adds"), count),
    "latency": Cost("Latency", "Seconds", attrgetter("seconds"), duration),
    "memory": Cost("Peak memory", "Peak bytes", attrgetter("peak_bytes"), lambda size: f"{size / 1e6:.0f} MB"),
}


def cost_of(variant: VariantInfo, scale: int, which: str) -> float | None:
    """Without a measurement, only the parameters are known."""
    if scale in variant.costs:
        return COSTS[which].of(variant.costs[scale])
    counted = (model.parameters for model in variant.models if model.scale == scale)
    return next(counted, None) if which == "parameters" else None


class Measurements:
    """Some rows' measured costs. Times from several machines do not compare, so each then has its machine's number."""

    def __init__(self, variants: Sequence[VariantInfo], scales: Collection[int]) -> None:
        self.records = [(scale, row.costs[scale]) for row in variants for scale in scales if scale in row.costs]
        self._machines = list(dict.fromkeys((cost.machine, cost.device) for _, cost in self.records))

    def mark(self, cost: CostRecord, which: str) -> str:
        is_marked = which == "latency" and len(self._machines) > 1
        return f" (machine {self._machines.index((cost.machine, cost.device)) + 1})" if is_marked else ""

    def text(self, cost: CostRecord, which: str) -> str:
        return COSTS[which].text(COSTS[which].of(cost)) + self.mark(cost, which)

    @property
    def machines_note(self) -> str:
        if len(self._machines) < 2:
            return ""
        named = "; ".join(f"{number}: {device}" for number, (_, device) in enumerate(self._machines, start=1))
        return f"Times from different machines cannot be compared (machine {named})."

    @property
    def inputs(self) -> str:
        """Returns the sizes of the measured inputs, in words."""
        sizes = sorted({(scale, cost.size) for scale, cost in self.records})
        if len({size for _, size in sizes}) == 1:
            return input_of(self.records[0][1])
        return " and ".join(f"a {width}×{height} input at ×{scale}" for scale, (height, width) in sizes)


def input_of(cost: CostRecord) -> str:
    return f"a {cost.size[1]}×{cost.size[0]} input"
