"""How the learning rate changes during a training. Each schedule has the settings that it uses, and no others.

`factor(step, steps, lr)` is the rate at a step as a share of the peak rate `lr`. Users write a schedule's settings
beside the other keys of `train`, and they are stored in that form too.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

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


Schedule = Annotated[Triangle | Constant | Cosine | Drops, Field(discriminator="kind")]
SCHEDULES: dict[str, type[Settings]] = {"triangle": Triangle, "constant": Constant, "cosine": Cosine, "drops": Drops}
SCHEDULE_KEYS = ("warmup", "cycles", "drops", "drop", "min_lr")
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
