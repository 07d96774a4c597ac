"""How the learning rate changes during a training. Each schedule has the settings that it uses, and no others.

`factor(step, steps, lr)` is the rate at a step as a share of the peak rate `lr`. Users write a schedule's settings
beside the other keys of `train`, and they are stored in that form too.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from zoomkit.settings import Settings


class Triangle(Settings):
    """The rate rises for a tenth of the steps, and then falls linearly to zero."""

    kind: Literal["triangle"] = "triangle"

    def factor(self, step: int, steps: int, lr: float) -> float:
        return min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps), 1)


class Constant(Settings):
    kind: Literal["constant"] = "constant"

    def factor(self, step: int, steps: int, lr: float) -> float:
        return 1


class Cosine(Settings):
    """The rate rises for the share `warmup` of the steps. It then falls to `min_lr` along a cosine, `cycles` times."""

    kind: Literal["cosine"] = "cosine"
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0
    cycles: PositiveInt = 1
    min_lr: NonNegativeFloat = 0

    def factor(self, step: int, steps: int, lr: float) -> float:
        floor, rising = min(self.min_lr / lr, 1), round(self.warmup * steps)
        if step < rising:
            return (step + 1) / rising
        period = max(steps - rising, 1) / self.cycles
        elapsed = (step - rising) % period if step < steps else period
        return floor + (1 - floor) * (1 + math.cos(math.pi * elapsed / period)) / 2


class Drops(Settings):
    """The rate is multiplied by `drop` at each share of the steps in `drops`, but does not fall below `min_lr`."""

    kind: Literal["drops"] = "drops"
    drops: tuple[Annotated[float, Field(lt=1)], ...]
    drop: PositiveFloat = 0.5
    min_lr: NonNegativeFloat = 0

    def factor(self, step: int, steps: int, lr: float) -> float:
        return max(self.drop ** sum(step >= share * steps for share in self.drops), min(self.min_lr / lr, 1))


class MultiStep(Settings):
    """BasicSR's `MultiStepRestartLR`: a drop at each milestone, and at each restart a share of the peak again."""

    kind: Literal["multi-step"] = "multi-step"
    milestones: tuple[NonNegativeInt, ...]
    drop: PositiveFloat = 0.5
    restarts: tuple[NonNegativeInt, ...] = (0,)
    restart_weights: tuple[NonNegativeFloat, ...] = (1,)
    warmup_steps: NonNegativeInt = 0

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if len(self.restarts) != len(self.restart_weights):
            raise ValueError("`restart_weights` needs one weight for each of `restarts`.")
        return self

    def factor(self, step: int, steps: int, lr: float) -> float:
        """BasicSR goes on from the last rate of its warm-up, which is one step short of the peak."""
        if step + 1 < self.warmup_steps:
            return (step + 1) / self.warmup_steps
        since, level = (self.warmup_steps - 2, 1 - 1 / self.warmup_steps) if self.warmup_steps > 1 else (-1, 1.0)
        for restart, weight in zip(self.restarts, self.restart_weights, strict=True):
            if since < restart <= step:
                since, level = restart, weight
        return level * self.drop ** sum(since < milestone <= step for milestone in self.milestones)


class CosineRestarts(Settings):
    """BasicSR's `CosineAnnealingRestartLR`: in each period the rate falls from a share of the peak to `min_lr`."""

    kind: Literal["cosine-restarts"] = "cosine-restarts"
    periods: Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    restart_weights: tuple[NonNegativeFloat, ...] = (1,)
    min_lr: NonNegativeFloat = 0
    warmup_steps: NonNegativeInt = 0  # They take the place of the first period's start.

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if len(self.periods) != len(self.restart_weights):
            raise ValueError("`restart_weights` needs one weight for each of `periods`.")
        return self

    def factor(self, step: int, steps: int, lr: float) -> float:
        if step + 1 < self.warmup_steps:
            return (step + 1) / self.warmup_steps
        floor, elapsed = self.min_lr / lr, step
        for period, weight in zip(self.periods, self.restart_weights, strict=True):
            if elapsed <= period:
                return floor + weight * (1 - floor) * (1 + math.cos(math.pi * elapsed / period)) / 2
            elapsed -= period
        return floor


Schedule = Annotated[Triangle | Constant | Cosine | Drops | MultiStep | CosineRestarts, Field(discriminator="kind")]
SCHEDULES: dict[str, type[Settings]] = {
    kind.model_fields["kind"].default: kind for kind in (Triangle, Constant, Cosine, Drops, MultiStep, CosineRestarts)
}
SCHEDULE_KEYS = tuple(dict.fromkeys(key for kind in SCHEDULES.values() for key in kind.model_fields if key != "kind"))
_BETAS = ("beta1", "beta2")


def schedule_name(train: Mapping[str, Any]) -> Any:
    """Returns the schedule that the keys of `train` choose. `drops` alone is enough to choose its own."""
    return train.get("schedule") or ("triangle" if train.get("drops") is None else "drops")


def unused_keys(train: Mapping[str, Any]) -> dict[str, str]:
    """Returns the keys of `train` that its schedule or optimiser would ignore, each with the choice that ignores it."""
    name, unused = schedule_name(train), {}
    if isinstance(name, str) and name in SCHEDULES:
        unused = {key: f"the schedule `{name}`" for key in SCHEDULE_KEYS if key not in SCHEDULES[name].model_fields}
    if name == "drops" and train.get("drops") in ([], ()):
        unused |= dict.fromkeys(("drop", "min_lr"), "an empty list of `drops`")
    if str(train.get("optimiser")).lower() == "sgd":
        unused |= dict.fromkeys(_BETAS, "the optimiser `sgd`")
    return {key: choice for key, choice in unused.items() if train.get(key) is not None}


def without_unused(train: Mapping[str, Any]) -> dict[str, Any]:
    unused = unused_keys(train)
    return {key: value for key, value in train.items() if key not in unused}


def lay_over(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """Returns one `train` laid over another. A new schedule or optimiser keeps only the lower settings that it uses."""
    merged, replaced = {**lower, **upper}, list[str]()
    if "schedule" not in upper and upper.get("drops") is not None:
        merged.pop("schedule", None)
    if "schedule" in upper or "drops" in upper:
        replaced += SCHEDULE_KEYS
    if "optimiser" in upper:
        replaced += _BETAS
    outdated = (unused_keys(merged).keys() & replaced) - upper.keys()
    return {key: value for key, value in merged.items() if key not in outdated}
