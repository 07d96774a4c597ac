from typing import Literal

from methods.facts import Contract, Facts, Method, Paper
from zoomkit.settings import Domain


class Bicubic(Method):
    """MATLAB's bicubic on RGB, and the same kernel about each plane's phase on RAW."""

    facts = Facts(
        name="bicubic",
        title="Bicubic",
        implementation="methods.bicubic.zoomer:BicubicZoomer",
        citation=Paper(
            "Robert Keys",
            "Cubic Convolution Interpolation for Digital Image Processing",
            "IEEE Transactions on Acoustics, Speech, and Signal Processing",
            1981,
            journal=True,
        ),
        licence="MIT",
    )

    domain: Literal["data", "raw", "rgb"] = "data"

    def contract(self, scale: int, data: Domain) -> Contract:
        domain = data if self.domain == "data" else self.domain
        return Contract(domain, domain, halo=2)
