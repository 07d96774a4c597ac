"""The metrics by name. Imports no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    heading: str
    description: str
    implementation: str  # "module:function" of (target, predictions, mask, peak) -> one value each
    digits: int = 4
    smallest_difference: float = 0.001  # That matters, unless the experiment says otherwise.
    higher_is_better: bool = True
    needs_rgb: bool = False  # takes 8-bit RGB under every protocol
    backbone: str | None = None
    from_pyiqa: bool = False
    needs_target: bool = True
    unit: str = ""
    version: int = 1  # Raise it whenever the same images would score otherwise.

    @property
    def libraries(self) -> tuple[str, ...]:
        """Those that compute it, beside NumPy and OpenCV."""
        if not self.needs_rgb:
            return ()
        return "torch", "pyiqa" if self.from_pyiqa else "lpips" if self.backbone else "piq"


METRICS = {
    "psnr": Metric(
        "PSNR",
        "peak signal-to-noise ratio in dB",
        "benchmark.scoring.fidelity:psnr",
        digits=2,
        smallest_difference=0.05,
        unit="dB",
    ),
    "ssim": Metric("SSIM", "structural similarity, Gaussian window of 11", "benchmark.scoring.fidelity:ssim"),
    "lpips": Metric(
        "LPIPS-VGG",
        "LPIPS 0.1 on VGG-16",
        "benchmark.scoring.perceptual:lpips_vgg",
        higher_is_better=False,
        needs_rgb=True,
        backbone="vgg16",
        smallest_difference=0.002,
    ),
    "lpips-alex": Metric(
        "LPIPS-Alex",
        "LPIPS 0.1 on AlexNet",
        "benchmark.scoring.perceptual:lpips_alex",
        higher_is_better=False,
        needs_rgb=True,
        backbone="alexnet",
        smallest_difference=0.002,
    ),
    "ms-ssim": Metric("MS-SSIM", "multi-scale SSIM, from piq", "benchmark.scoring.piq_metrics:ms_ssim", needs_rgb=True),
    "fsim": Metric(
        "FSIM", "feature similarity in colour, from piq", "benchmark.scoring.piq_metrics:fsim", needs_rgb=True
    ),
    "gmsd": Metric(
        "GMSD",
        "gradient magnitude similarity deviation, from piq",
        "benchmark.scoring.piq_metrics:gmsd",
        needs_rgb=True,
        higher_is_better=False,
    ),
    "haarpsi": Metric(
        "HaarPSI", "Haar perceptual similarity, from piq", "benchmark.scoring.piq_metrics:haarpsi", needs_rgb=True
    ),
    **{
        name: Metric(
            heading,
            f"{what}; no reference, from the optional, non-commercial pyiqa",
            f"benchmark.scoring.no_reference:{name}",
            digits,
            smallest,
            needs_rgb=True,
            from_pyiqa=True,
            needs_target=False,
        )
        for name, heading, what, digits, smallest in (
            ("maniqa", "MANIQA", "MANIQA's KonIQ model", 4, 0.005),
            ("paq2piq", "PaQ-2-PiQ", "PaQ-2-PiQ", 2, 0.2),
        )
    },
}
