"""A lens and a sensor, as a camera's file describes them."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from zoomkit.imaging.picture import Sensor
from zoomkit.settings import Settings

Span = float | tuple[float, float]  # A value, or a range from which each pair draws its own.


def _within(least: float, most: float) -> Any:
    def check(value: Any) -> Span:
        try:
            ends = [float(end) for end in (value if isinstance(value, list | tuple) else [value])]
        except (TypeError, ValueError):
            ends = []
        if len(ends) not in (1, 2) or not least <= ends[0] <= ends[-1] <= most:
            raise ValueError(
                f"give a number from {least:g} to {most:g}, or a range [low, high] of such, not {value!r:.40}."
            )
        return (ends[0], ends[1]) if ends[0] < ends[-1] else ends[0]

    return BeforeValidator(check)


Pixels = Annotated[Span, _within(0, 8)]
Noise = Annotated[Span, _within(0, 0.2)]
# These are drawn evenly in their logarithm.
_LOGARITHMIC = ("shot_noise", "read_noise", "row_noise", "haze")
_ALWAYS_WRITTEN = ("sensor", "centre_blur", "corner_blur", "shot_noise", "read_noise")


class NoiseLaw(Settings):
    """A calibrated noise, in counts: ln(deviation) = slope * ln(gain) + bias, scattered by sigma."""

    slope: float
    bias: float
    sigma: Annotated[float, Field(ge=0)] = 0

    def draw(self, gain: float, rng: np.random.Generator) -> float:
        return math.exp(self.slope * math.log(gain) + self.bias + self.sigma * rng.standard_normal())


class Calibration(Settings):
    """A sensor's noise as the ELD paper models it (Wei et al., CVPR 2020), with Gaussian read noise."""

    gain: Annotated[Span, _within(1e-3, 1e3)]  # In counts for each electron.
    counts: Annotated[float, Field(gt=0)]  # From black to white.
    read: NoiseLaw
    row: NoiseLaw


def _can_be_simulated(sensor: Sensor) -> Sensor:
    if max(sensor.black) >= sensor.white or min(sensor.white_balance) <= 0 or abs(np.linalg.det(sensor.matrix)) < 1e-3:
        raise ValueError("white must lie above black, the gains above 0, and the matrix must have an inverse.")
    return sensor


class Camera(Settings):
    """Lengths are in the input's pixels unless a comment says otherwise, and noise is on a scale of 0 to 1."""

    sensor: Annotated[Sensor, AfterValidator(_can_be_simulated)]
    centre_blur: Pixels = 0  # A Gaussian's deviation, which grows with the squared distance from the centre.
    corner_blur: Pixels = 0
    shot_noise: Noise = 0  # The variance for each unit of signal.
    read_noise: Noise = 0  # The deviation in the dark.
    row_noise: Noise = 0
    calibration: Calibration | None = None  # It gives the three noises.
    diffraction: Pixels = 0  # The radius of the Airy disc's first dark ring, in green light.
    defocus: Pixels = 0  # The radius of a disc.
    anti_aliasing: Pixels = 0  # The distance between a birefringent filter's four spots.
    astigmatism: Pixels = 0  # A further Gaussian's deviation, along one direction that each pair draws.
    fringing: Annotated[Span, _within(-4, 4)] = 0  # How far out red lies in a corner. Blue lies as far in.
    green_imbalance: Annotated[Span, _within(-0.5, 0.5)] = 0  # By this share one green is brighter than the other.
    haze: Annotated[Span, _within(0, 1)] = 0  # The share of the scene's light that is spread evenly over it.
    exposure: Annotated[Span, _within(-8, 4)] = 0  # In stops.
    white_balance_error: Annotated[Span, _within(-2, 2)] = 0  # In stops, for red and for blue.
    # These three are in the target's pixels.
    target_blur: Pixels = 0  # The deviation of the Gaussian lens through which a photograph becomes a target.
    scene_defocus: Annotated[Span, _within(0, 32)] = 0  # The radius of the blur farthest from the plane of focus.
    scene_motion: Annotated[Span, _within(0, 32)] = 0  # How far a part of the scene moves during the exposure.

    @model_validator(mode="after")
    def _has_one_noise(self) -> Self:
        if self.calibration and (self.shot_noise or self.read_noise or self.row_noise):
            raise ValueError("a `calibration` gives the noise: leave it out, or shot_noise, read_noise and row_noise.")
        return self

    @model_serializer(mode="wrap")
    def _without_unused(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A camera is part of its pairs' keys, which a new field must not change."""
        return {name: value for name, value in dump(self).items() if value or name in _ALWAYS_WRITTEN}

    def draw(self, name: str, rng: np.random.Generator) -> float:
        """A field's value for one pair."""
        return _draw(getattr(self, name), name in _LOGARITHMIC, rng)

    def draw_noise(self, rng: np.random.Generator) -> tuple[float, float, float]:
        """Shot, read and row noise."""
        if not (laws := self.calibration):
            return self.draw("shot_noise", rng), self.draw("read_noise", rng), self.draw("row_noise", rng)
        gain = _draw(laws.gain, True, rng)
        return gain / laws.counts, laws.read.draw(gain, rng) / laws.counts, laws.row.draw(gain, rng) / laws.counts


def _draw(value: Span, is_logarithmic: bool, rng: np.random.Generator) -> float:
    if not isinstance(value, tuple):
        return value
    return math.exp(rng.uniform(*np.log(value))) if is_logarithmic and value[0] else rng.uniform(*value)
