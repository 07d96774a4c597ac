from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from methods.facts import Contract, Facts, Method, Paper
from methods.network import size_of
from zoomkit.settings import Domain, Settings


class KernelSearch(Settings):
    """KernelGAN's settings. The defaults are the published ones."""

    width: PositiveInt = 64
    steps: PositiveInt = 3000
    lr: PositiveFloat = 2e-4

    def departures(self) -> list[str]:
        if self == KernelSearch():
            return []
        return [f"a KernelGAN of width {self.width} and {self.steps} steps at rate {self.lr:g}"]


class Zssr(Method):
    """A small network trained on the very image that it enlarges, assuming a bicubic kernel."""

    facts = Facts(
        name="zssr",
        title="ZSSR",
        implementation="methods.zssr.modules:ZssrZoomer",
        citation=Paper(
            "Assaf Shocher and Nadav Cohen and Michal Irani",
            "“Zero-Shot” Super-Resolution Using Deep Internal Learning",
            "CVPR",
            2018,
        ),
        licence="non-commercial (assafshocher/ZSSR)",
        notes=("It goes to the scale in one step, not gradually.",),
    )

    width: PositiveInt = 64
    layers: Annotated[int, Field(ge=2)] = 8
    steps: PositiveInt = 3000
    crop: Annotated[int, Field(ge=8)] = 128
    lr: PositiveFloat = 1e-3
    real: bool = False  # the published settings for real, noisy images

    def contract(self, scale: int, data: Domain) -> Contract:
        return Contract("rgb", "rgb", halo=16, tiling="blended")

    def fits_each_image(self) -> bool:
        return True

    def is_gradual(self) -> bool:
        """Whether each doubling is trained in turn."""
        return False

    def size(self) -> str:
        return size_of(self, ("width", "layers"))

    def departures(self) -> list[str]:
        found = [] if self.is_gradual() else ["trained at its scale in one step"]
        if (self.steps, self.crop, self.lr) != (3000, 128, 1e-3):
            found.append(f"at most {self.steps} steps on {self.crop}-pixel crops at rate {self.lr:g} for each image")
        return found


class KernelGan(Zssr):
    """ZSSR with the kernel that KernelGAN estimates from the same image."""

    facts = Facts(
        name="kernelgan",
        title="KernelGAN + ZSSR",
        implementation=Zssr.facts.implementation,
        scales=(2, 4, 8),
        citation=Paper(
            "Sefi Bell-Kligler and Assaf Shocher and Michal Irani",
            "Blind Super-Resolution Kernel Estimation Using an Internal-GAN",
            "NeurIPS",
            2019,
        ),
        licence="non-commercial (sefibk/KernelGAN)",
        notes=("The authors have no x8: here it follows x4 as x4 follows x2.",),
    )

    search: KernelSearch = KernelSearch()

    def is_gradual(self) -> bool:
        return True

    def departures(self) -> list[str]:
        return super().departures() + self.search.departures()
