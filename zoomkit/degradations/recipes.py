"""The values of each kind of degradation. Those of the published ones are in configs/degradations."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from zoomkit.imaging.phases import RawGeometry
from zoomkit.settings import Domain, Settings

VERSION = 1  # Raise it whenever the same values and seed would give other pictures.
# These say what a recipe is called and where its files lie. What the files hold is in its `digest`.
UNKEYED = {"title", "function", "kernels"}
KernelFamily = Literal["iso", "aniso", "generalized_iso", "generalized_aniso", "plateau_iso", "plateau_aniso"]


def _as_range(value: Any) -> Any:
    """One number is a range that holds only itself, so that a sweep can fix a value."""
    return (value, value) if isinstance(value, int | float) else value


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError(f"a range starts with its lower end: write [{ends[1]:g}, {ends[0]:g}].")
    return ends


def _not_all_zero(weights: tuple[float, ...]) -> tuple[float, ...]:
    if not any(weights):
        raise ValueError("these chances are all 0: raise one.")
    return weights


def _odd(sides: tuple[int, int]) -> tuple[int, int]:
    if not all(side % 2 for side in sides):
        raise ValueError("a kernel's side is odd: change the even one.")
    return sides


_ORDERED, _FROM_ONE = AfterValidator(_ordered), BeforeValidator(_as_range)
_Quality = Annotated[float, Field(ge=1, le=100)]
_Factor = Annotated[float, Field(ge=0.05, le=4)]
_Side = Annotated[int, Field(ge=1, le=101)]
Chance = Annotated[float, Field(ge=0, le=1)]
Weights = Annotated[tuple[NonNegativeFloat, ...], AfterValidator(_not_all_zero)]
ThreeWeights = Annotated[Weights, Field(min_length=3, max_length=3)]
Range = Annotated[tuple[float, float], _ORDERED, _FROM_ONE]
Amounts = Annotated[tuple[NonNegativeFloat, NonNegativeFloat], _ORDERED, _FROM_ONE]
Positives = Annotated[tuple[PositiveFloat, PositiveFloat], _ORDERED, _FROM_ONE]
Qualities = Annotated[tuple[_Quality, _Quality], _ORDERED, _FROM_ONE]
Factors = Annotated[tuple[_Factor, _Factor], _ORDERED, _FROM_ONE]
Sides = Annotated[tuple[_Side, _Side], AfterValidator(_odd), _ORDERED, _FROM_ONE]


class _Recipe(Settings):
    title: str  # Its name in captions, with any values that the user changed.

    @property
    def notes(self) -> list[str]:
        """What must be said wherever its pictures are scored."""
        return []


class Round(Settings):
    """One of Real-ESRGAN's two rounds of blur, resize, noise and JPEG, under BasicSR's names."""

    kernel_list: tuple[KernelFamily, ...]
    kernel_prob: Weights
    sinc_prob: Chance
    blur_sigma: Positives
    betag_range: Positives
    betap_range: Positives
    resize_prob: ThreeWeights  # Of up, down and neither.
    resize_range: Factors
    gaussian_noise_prob: Chance
    noise_range: Amounts
    poisson_scale_range: Amounts
    gray_noise_prob: Chance
    jpeg_range: Qualities


class RealEsrgan(_Recipe, Round):
    """Its own fields of `Round` are the first round's. The second's end in 2, as they do in BasicSR's files."""

    domain: ClassVar[Domain] = "rgb"

    kind: Literal["real-esrgan"]
    second_blur_prob: Chance
    kernel_list2: tuple[KernelFamily, ...]
    kernel_prob2: Weights
    sinc_prob2: Chance
    blur_sigma2: Positives
    betag_range2: Positives
    betap_range2: Positives
    resize_prob2: ThreeWeights
    resize_range2: Factors
    gaussian_noise_prob2: Chance
    noise_range2: Amounts
    poisson_scale_range2: Amounts
    gray_noise_prob2: Chance
    jpeg_range2: Qualities
    final_sinc_prob: Chance
    kernel_range: Sides
    gt_usm: bool  # Whether the target is sharpened at all. The input is then made from the sharpened one.
    l1_gt_usm: bool
    percep_gt_usm: bool
    gan_gt_usm: bool

    @property
    def second_round(self) -> Round:
        return Round.model_construct(**{name: getattr(self, f"{name}2") for name in Round.model_fields})

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for suffix, values in (("", self), ("2", self.second_round)):
            if len(values.kernel_list) != len(values.kernel_prob):
                raise ValueError(f"`kernel_prob{suffix}` needs one chance for each of `kernel_list{suffix}`.")
        if self.gt_usm and self.l1_gt_usm != self.percep_gt_usm:
            raise ValueError("the pixel and perceptual terms share a target: make `l1_gt_usm` equal `percep_gt_usm`.")
        return self


class Bsrgan(_Recipe):
    domain: ClassVar[Domain] = "rgb"

    kind: Literal["bsrgan"]
    halving_prob: Chance
    kernel_range: Sides
    aniso_prob: Chance
    # The widest blurs are a + b * scale, for these (a, b).
    iso_sigma_limit: tuple[NonNegativeFloat, NonNegativeFloat]
    aniso_variance_limit: tuple[NonNegativeFloat, NonNegativeFloat]
    decimation_prob: Chance
    noise_range: Amounts
    noise_prob: ThreeWeights  # Of colour, grey and correlated noise.
    jpeg_prob: Chance
    jpeg_range: Qualities


class NtireRaw(_Recipe):
    domain: ClassVar[Domain] = "raw"
    raw_geometry: ClassVar[RawGeometry] = "planes"

    kind: Literal["ntire-raw"]
    blur_prob: Chance
    kernels: Path | None  # With None, round Gaussians stand in for them.
    digest: str
    kernel_count: Annotated[int, Field(ge=1)]  # Only so many of the file's first kernels are used.
    profile_noise_prob: Chance
    log_shot_range: Range
    log_read_line: tuple[float, float, NonNegativeFloat]  # Its slope, its intercept, and the deviation about it.
    shot_sigma_range: Amounts
    read_sigma_range: Amounts

    @property
    def notes(self) -> list[str]:
        stand_in = [] if self.kernels else ["Gaussians stand in for the challenge's kernels"]
        return [*stand_in, "the recipe of the challenge's own inputs is not public"]


class OwnFunction(_Recipe):
    """The user's `function(target, scale, rng, **args)`."""

    kind: Literal["function"]
    function: str
    digest: str  # Of its code, the files that it reads, and what it makes of an example.
    args: dict[str, Any] = {}
    domain: Domain = "rgb"
    raw_geometry: RawGeometry = "planes"


Degradation = RealEsrgan | Bsrgan | NtireRaw | OwnFunction
KINDS: dict[str, type[Degradation]] = {
    "real-esrgan": RealEsrgan,
    "bsrgan": Bsrgan,
    "ntire-raw": NtireRaw,
    "function": OwnFunction,
}


def geometry_of(recipe: Degradation) -> RawGeometry | None:
    """Returns where it centres the samples of RAW inputs, or None if it makes RGB."""
    return recipe.raw_geometry if isinstance(recipe, NtireRaw | OwnFunction) and recipe.domain == "raw" else None
