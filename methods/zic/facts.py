"""ZIC's settings, and the parts that they call for."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from methods.facts import Contract, Facts, Method, Paper, PartSpec, Training
from methods.network import Perceptual, perceptual_departures, perceptual_needs, share_of, size_of
from zoomkit.settings import Domain, Settings

Dimension = Annotated[int, Field(ge=0, le=64)]


class GeneratorSettings(Settings):
    """All that one generator's weights depend on, and nothing of the other's."""

    dimension: int
    width: int
    blocks: int
    # The image generator reads this as `bicubic_skip`, and the kernel generator as `kernel_softmax`. Its name is in
    # the keys of stored parts, so two fields in its place would train every ZIC again.
    constrained: bool
    shared_coefficients: bool
    perceptual: Perceptual
    perceptual_weight: float
    demosaiced: bool = False
    gated: bool = False


class Zic(Method):
    """RAW-to-RAW zoom by a solve in learned image and kernel subspaces. A reimplementation."""

    facts = Facts(
        name="zic",
        title="ZIC",
        implementation="methods.zic.zoomer:ZicZoomer",
        citation=Paper(
            "Chengzhou Tang and Yuqiang Yang and Bing Zeng and Ping Tan and Shuaicheng Liu",
            "Learning to Zoom Inside Camera Imaging Pipeline",
            "CVPR",
            2022,
        ),
        licence="MIT (this reimplementation)",
        notes=("See docs/zic.md for each choice that the paper leaves open.",),
    )

    domain: Domain = "raw"
    d_x: Dimension = 8
    d_k: Dimension = 4
    solver: Literal["joint", "alternating", "global"] = "joint"
    shared_coefficients: bool = True  # one c_x and one c_k for all planes of an image
    iterations: PositiveInt = 50
    damping: PositiveFloat = 1e-6
    kernel_ridge: PositiveFloat = 3e-3  # on the taps of the global kernel
    width: PositiveInt = 64
    blocks: PositiveInt = 16
    kernel_width: PositiveInt = 64
    kernel_blocks: PositiveInt = 16
    kernel_steps: PositiveFloat = 1.0  # as a share of train.steps
    bicubic_skip: bool = True
    demosaiced_skip: bool = True  # On RAW, whether the skip enlarges the demosaiced input, and not each plane.
    detail_gate: bool = True  # Whether the image generator adds nothing to the skip where the input is flat.
    kernel_softmax: bool = False
    perceptual: Perceptual = "vgg19"
    perceptual_weight: NonNegativeFloat = 1.0

    def contract(self, scale: int, data: Domain) -> Contract:
        return Contract(self.domain, self.domain, halo=2 * max(self.blocks, self.kernel_blocks) + 3)

    @property
    def _is_gated(self) -> bool:
        """Without the skip, nothing would draw a flat area."""
        return self.detail_gate and self.bicubic_skip

    def parts(self, scale: int) -> dict[str, PartSpec]:
        def spec(part: str, train: Training, dimension: int, width: int, blocks: int, constrained: bool) -> PartSpec:
            return PartSpec(
                implementation=f"methods.zic.parts:{part}",
                scale=scale,
                domain_in=self.domain,
                domain_out=self.domain,
                train=train,
                label=f"{self.domain} {'d_x' if part == 'ImagePart' else 'd_k'}={dimension}",
                settings=GeneratorSettings(
                    dimension=dimension,
                    width=width,
                    blocks=blocks,
                    constrained=constrained,
                    shared_coefficients=self.shared_coefficients,
                    perceptual=self.perceptual,
                    perceptual_weight=self.perceptual_weight,
                ),
                needs=perceptual_needs(self.perceptual),
            )

        images = spec("ImagePart", self.train, self.d_x, self.width, self.blocks, self.bicubic_skip)
        own = images.settings.but(
            demosaiced=self.demosaiced_skip and self.domain == "raw",
            gated=self._is_gated,
        )
        parts = {"images": images.but(settings=own)}
        if self.d_x and self.solver != "global":
            train = share_of(self.train, self.kernel_steps)
            parts["kernels"] = spec(
                "KernelPart", train, self.d_k, self.kernel_width, self.kernel_blocks, self.kernel_softmax
            )
        return parts

    def effective(self) -> Self:
        if self.d_x == 0:
            return self.but(d_k=0, solver="joint")
        return self.but(d_k=0) if self.solver == "global" else self

    def size(self) -> str:
        return size_of(self, ("width", "blocks", "kernel_width", "kernel_blocks"))

    def departures(self) -> list[str]:
        found = ["a reimplementation"]
        if (self.blocks, self.kernel_blocks) != (16, 16):
            found.append(f"{self.blocks} image and {self.kernel_blocks} kernel residual blocks (the paper has 16 each)")
        found += perceptual_departures(self.perceptual if self.perceptual_weight else "none")
        if self.bicubic_skip:
            found.append("a bicubic skip")
        if self._is_gated:
            found.append("a gate on flat areas")
        if self.kernel_softmax:
            found.append("softmax kernels")
        return found
