from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from methods.facts import Facts, Paper
from methods.network import NetworkMethod
from methods.zssr.facts import KernelSearch


class Srmd(NetworkMethod):
    """A plain network that is told the blur and the noise level: none, or the blur that KernelGAN estimates."""

    facts = Facts(
        name="srmd",
        title="SRMD",
        implementation="methods.srmd.modules:SrmdZoomer",
        scales=(2, 3, 4),
        citation=Paper(
            "Kai Zhang and Wangmeng Zuo and Lei Zhang",
            "Learning a Single Convolutional Super-Resolution Network for Multiple Degradations",
            "CVPR",
            2018,
        ),
        licence="MIT (cszn/KAIR)",
        notes=(
            "Weights trained here have their own principal axes for the blur.",
            "KernelGAN's kernel is replaced by the Gaussian that, followed by bicubic, is nearest to it.",
        ),
    )
    part = "methods.srmd.modules:SrmdPart"
    reads_input = False
    sizes = ("width", "layers")
    only_inference = ("kernel", "search", "noise")

    pairs: Literal["bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=4)] = 128
    layers: Annotated[int, Field(ge=2)] = 12
    max_noise: NonNegativeFloat = 50  # in training, of 255; 0 gives the noise-free SRMDNF
    pca: Path | None = None  # srmd_pca_matlab.mat, which given weights need
    warm_start: bool = False
    mild_blurs: bool = False  # It trains on deviations of 0.2 up to the scale, so that it often sees little blur.
    kernel: Literal["bicubic", "kernelgan"] = "bicubic"
    search: KernelSearch = KernelSearch()
    noise: NonNegativeFloat = 0  # assumed in the input, of 255

    @model_validator(mode="after")
    def _has_axes(self) -> Self:
        if self.weights and not self.pca:
            raise ValueError("given weights need their kernel axes: set `pca` to srmd_pca_matlab.mat.")
        return self

    def halo(self, scale: int) -> int:
        return self.layers

    def refusal(self, scale: int) -> str:
        return "KernelGAN has no x3" if self.fits_each_image() and scale == 3 else super().refusal(scale)

    def fits_each_image(self) -> bool:
        return self.kernel == "kernelgan"

    def departures(self) -> list[str]:
        found = super().departures()
        if not self.max_noise and not self.weights:
            found.append("the noise-free SRMDNF")
        if self.mild_blurs and not self.weights:
            found.append("trained on milder blurs")
        if self.fits_each_image():
            found.append("the Gaussian nearest to KernelGAN's kernel")
            found += self.search.departures()
        return found
