from typing import Annotated, Literal

from pydantic import Field

from methods.facts import Facts, Paper
from methods.network import NetworkWithLoss


class Span(NetworkWithLoss):
    """Six blocks with attention that has no parameters. Its layers train as branches, and fold into one."""

    facts = Facts(
        name="span",
        title="SPAN",
        citation=Paper(
            "Cheng Wan and Hongyuan Yu and Zhiqi Li and Yihang Chen and Yajun Zou and Yuqing Liu and Xuanwu Yin"
            " and Kunlong Zuo",
            "Swift Parameter-free Attention Network for Efficient Super-Resolution",
            "CVPR Workshops",
            2024,
        ),
        licence="Apache-2.0 (hongyuanyu/SPAN)",
        notes=(
            "It is trained in one stage, and by default on L1 alone. Given weights are fine-tuned in their fused form.",
        ),
    )
    part = "methods.span.modules:SpanPart"
    sizes = ("width",)

    pairs: Literal["dataset", "bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=4)] = 48
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 21  # The longest path has so many 3x3 layers.

    def departures(self) -> list[str]:
        return [] if self.weights else [*super().departures(), "not trained with the authors' stages and losses"]
