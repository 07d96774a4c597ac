"""The metrics by name. Imports no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    heading: str
    description: str
    implementation: str  # "module:function" of (target, predictions, mask, peak) -> one value each
    digits: int = 4
    higher_is_better: bool = True
    needs_rgb: bool = False  # takes 8-bit RGB under every protocol
    backbone: str | None = None

    @property
    def module(self) -> str:
        return self.implementation.partition(":")[0]


METRICS = {
    "psnr": Metric("PSNR", "peak signal-to-noise ratio in dB", "benchmark.scoring.fidelity:psnr", digits=2),
    "ssim": Metric("SSIM", "structural similarity, Gaussian window of 11", "benchmark.scoring.fidelity:ssim"),
    "lpips": Metric(
        "LPIPS-VGG",
        "LPIPS 0.1 on VGG-16",
        "benchmark.scoring.perceptual:lpips_vgg",
        higher_is_better=False,
        needs_rgb=True,
        backbone="vgg16",
    ),
    "lpips-alex": Metric(
        "LPIPS-Alex",
        "LPIPS 0.1 on AlexNet",
        "benchmark.scoring.perceptual:lpips_alex",
        higher_is_better=False,
        needs_rgb=True,
        backbone="alexnet",
    ),
}
