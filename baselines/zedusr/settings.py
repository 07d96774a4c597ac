"""The settings of ZeDuSR's two stages. The defaults are the published ones. Imports no torch."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from zoomkit.settings import Settings


class Alignment(Settings):
    flow: Literal["learned", "dis", "none"] = "learned"  # with none, the homography is all
    direction: Literal["lr-to-hr", "hr-to-lr"] = "lr-to-hr"
    width: Annotated[int, Field(ge=2)] = 64
    critic_width: PositiveInt = 64
    steps: PositiveInt = 1000
    lr: PositiveFloat = 1e-4
    critic_lr: PositiveFloat = 1e-4
    spatial: NonNegativeFloat = 0.005
    frequency: NonNegativeFloat = 0.001
    contrastive: NonNegativeFloat = 0.01
    # The rest are not in the paper. They make a small budget go further.
    warm_start: bool = False
    levels: Annotated[int, Field(ge=0, le=3)] = 0  # of halved images in the early photometric loss
    judged_side: Annotated[int, Field(ge=32)] | None = None  # the three weighted losses see a random crop
    most_pixels: Annotated[int, Field(ge=128**2)] | None = None  # of the overlap; above it, detailed windows are used


class Fit(Settings):
    steps: PositiveInt = 3000
    batch: PositiveInt = 8
    patch: Annotated[int, Field(ge=8)] = 48
    lr: PositiveFloat = 1e-4
    degradation_aware: bool = True
