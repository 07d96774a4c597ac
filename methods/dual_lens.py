"""What DCSR and SelfDZSR share."""

from typing import Any

from pydantic import field_validator

from methods.facts import Training
from methods.network import NetworkMethod
from methods.schedules import lay_over

_BETA2 = 0.999  # Both papers use it.


class DualLensMethod(NetworkMethod):
    tiling = "blended"
    tele = True

    train: Training = Training(beta2=_BETA2)

    @field_validator("train", mode="before")
    @classmethod
    def _with_the_papers_beta2(cls, train: Any) -> Any:
        return lay_over({"beta2": _BETA2}, train) if isinstance(train, dict) else train
