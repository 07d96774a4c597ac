"""The rules of NTIRE's challenges on efficient super-resolution, from `configs/challenges/`."""

import math
from functools import cache

from benchmark.yaml_files import read_yaml, shipped, validate
from zoomkit.settings import Settings

PROTOCOL, SCALE = "ntire", 4
COUNTED_SIDE = 256  # FLOPs and activations are for a square input of this side.
# The validation set since 2024 has 100 pictures of LSDIR and the 100 of DIV2K's.
VALIDATION_IMAGES = frozenset([*(f"{n:06}" for n in range(1, 101)), *(f"{n:04}" for n in range(801, 901))])


class Baseline(Settings):
    """As the organisers publish it, which may be rounded."""

    name: str
    parameters: int
    flops: int
    validation_psnr: float

    def has_costs(self, parameters: int, flops: int) -> bool:
        is_as_large = math.isclose(parameters, self.parameters, abs_tol=500)
        return is_as_large and math.isclose(flops, self.flops, abs_tol=1e7)


class Shares(Settings):
    time: float
    flops: float
    parameters: float


class Challenge(Settings):
    title: str
    source: str
    baseline: Baseline
    weights: Shares
    validation_threshold: float  # In dB. An entry below either threshold is not ranked.
    test_threshold: float

    def score(self, ratios: Shares) -> float:
        """Each cost gives exp(2 x its ratio to the baseline's). Lower is better."""
        try:
            return sum(weight * math.exp(2 * getattr(ratios, cost)) for cost, weight in self.weights)
        except OverflowError:
            return math.inf


@cache
def challenges() -> dict[str, Challenge]:
    """Returns them by name, the latest first."""
    files = sorted(shipped("challenges").items(), reverse=True)
    return {name: validate(Challenge, read_yaml(path), path.name) for name, path in files}
