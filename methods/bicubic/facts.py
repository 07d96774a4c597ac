from typing import Literal

from methods.facts import Contract, Facts, Method
from zoomkit.settings import Domain


class Bicubic(Method):
    """MATLAB's bicubic on RGB, and the same kernel about each plane's phase on RAW."""

    facts = Facts(
        name="bicubic",
        title="Bicubic",
        implementation="methods.bicubic.zoomer:BicubicZoomer",
        citation="Keys, Cubic convolution interpolation for digital image processing, 1981",
        licence="MIT",
    )

    domain: Literal["data", "raw", "rgb"] = "data"

    def contract(self, scale: int, data: Domain) -> Contract:
        domain = data if self.domain == "data" else self.domain
        return Contract(domain, domain, halo=2)
