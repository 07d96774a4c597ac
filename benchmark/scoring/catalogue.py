"""What is known of a metric, and the built-in ones by name. Imports no torch."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

USUAL_WITHOUT_TARGETS = "niqe"  # It alone needs neither a target nor a download.


@dataclass(frozen=True)
class MetricFacts:
    """All that a view needs. A manifest keeps them, so that it can be read without the metric's code."""

    name: str  # As in `scores.csv`. It holds no folder.
    heading: str
    description: str
    digits: int = 4
    smallest_difference: float = 0.001  # That matters, unless the experiment says otherwise.
    higher_is_better: bool = True
    has_direction: bool = True  # Only a metric of a pyiqa that is not installed has none, and it has no values either.
    defined_under_mask: bool = False
    needs_target: bool = True
    of_set: bool = False  # Whether it scores a whole set of images, of which no single one has a value.
    unit: str = ""
    version: int | str = 1  # Raise it whenever the same images would score otherwise. For a user's code, a digest.


@dataclass(frozen=True, kw_only=True)
class Metric(MetricFacts):
    """With the way to compute it, as plain data that any process can use."""

    implementation: str  # "module:function" of (target, predictions, mask, peak) -> one value each
    from_features: str = ""  # For a whole set, "module:function" of the `Features` that those values then are.
    source: str = ""  # pyiqa's name for it, or the user's function. The implementation takes it first.
    needs_rgb: bool = True  # takes 8-bit RGB under every protocol
    backbone: str | None = None
    from_pyiqa: bool = False
    libraries: tuple[str, ...] = ()  # Those that compute it, beside NumPy and OpenCV.
    imports: tuple[str, ...] = ()  # The same for a user's function, by the names that it imports.
    in_memory: tuple[str, ...] = ()  # The values that it uses and that only this process has.
    code_version: str = ""  # Of a user's function. A plan adds the outcome of its replay to make `version`.
    reads: frozenset[Path] = frozenset()  # The files beside it whose content is in its version.

    @property
    def is_users(self) -> bool:
        return bool(self.source) and not self.from_pyiqa

    @property
    def facts(self) -> MetricFacts:
        return MetricFacts(**{each.name: getattr(self, each.name) for each in fields(MetricFacts)})


def pyiqa_metric(name: str, heading: str, what: str, source: str) -> Metric:
    return Metric(
        name,
        heading,
        f"{what}, from the optional, non-commercial pyiqa",
        needs_target=False,
        implementation="benchmark.scoring.pyiqa_metrics:score",
        source=source,
        from_pyiqa=True,
        libraries=("torch", "pyiqa"),
    )


def _piq(name: str, heading: str, what: str, higher_is_better: bool = True) -> Metric:
    return Metric(
        name,
        heading,
        f"{what}, from piq",
        higher_is_better=higher_is_better,
        implementation=f"benchmark.scoring.piq_metrics:{name.replace('-', '_')}",
        libraries=("torch", "piq"),
    )


def _lpips(name: str, heading: str, network: str, function: str, backbone: str) -> Metric:
    return Metric(
        name,
        heading,
        f"LPIPS 0.1 on {network}",
        smallest_difference=0.002,
        higher_is_better=False,
        defined_under_mask=True,
        implementation=f"benchmark.scoring.perceptual:{function}",
        backbone=backbone,
        libraries=("torch", "lpips"),
    )


def _frechet(name: str, heading: str, description: str, function: str, backbone: str) -> Metric:
    return Metric(
        name,
        heading,
        description,
        digits=2,
        higher_is_better=False,
        of_set=True,
        implementation=f"benchmark.scoring.inception:{function}",
        from_features="benchmark.scoring.sets:frechet_distance",
        backbone=backbone,
        libraries=("torch", "torchvision", "piq"),
    )


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "psnr",
            "PSNR",
            "peak signal-to-noise ratio in dB",
            digits=2,
            smallest_difference=0.05,
            defined_under_mask=True,
            unit="dB",
            implementation="benchmark.scoring.fidelity:psnr",
            needs_rgb=False,
        ),
        Metric(
            "ssim",
            "SSIM",
            "structural similarity, Gaussian window of 11",
            defined_under_mask=True,
            implementation="benchmark.scoring.fidelity:ssim",
            needs_rgb=False,
        ),
        _lpips("lpips", "LPIPS-VGG", "VGG-16", "lpips_vgg", "vgg16"),
        _lpips("lpips-alex", "LPIPS-Alex", "AlexNet", "lpips_alex", "alexnet"),
        Metric(
            "dists",
            "DISTS",
            "structure and texture similarity on VGG-16, with its authors' weights",
            smallest_difference=0.002,
            higher_is_better=False,
            implementation="benchmark.scoring.dists:dists",
            backbone="vgg16",
            libraries=("torch", "DISTS-pytorch"),
        ),
        _piq("ms-ssim", "MS-SSIM", "multi-scale SSIM"),
        _piq("fsim", "FSIM", "feature similarity in colour"),
        _piq("gmsd", "GMSD", "gradient magnitude similarity deviation", higher_is_better=False),
        _piq("haarpsi", "HaarPSI", "Haar perceptual similarity"),
        Metric(
            "niqe",
            "NIQE",
            "distance from the statistics of natural images, with the parameters in the optional basicsr",
            digits=3,
            smallest_difference=0.05,
            higher_is_better=False,
            needs_target=False,
            implementation="benchmark.scoring.niqe:niqe",
            libraries=("basicsr",),
        ),
        replace(pyiqa_metric("maniqa", "MANIQA", "MANIQA's KonIQ model", "maniqa"), smallest_difference=0.005),
        replace(
            pyiqa_metric("maniqa-pipal", "MANIQA-PIPAL", "MANIQA's PIPAL model", "maniqa-pipal"),
            smallest_difference=0.005,
        ),
        replace(pyiqa_metric("musiq", "MUSIQ", "MUSIQ's KonIQ model", "musiq"), digits=2, smallest_difference=0.2),
        replace(pyiqa_metric("clipiqa", "CLIPIQA", "CLIP-IQA on ResNet-50", "clipiqa"), smallest_difference=0.005),
        replace(pyiqa_metric("paq2piq", "PaQ-2-PiQ", "PaQ-2-PiQ", "paq2piq"), digits=2, smallest_difference=0.2),
        _frechet(
            "fid", "FID", "Fréchet distance to the set's targets, on FID's own Inception", "fid", "inception-2015"
        ),
        _frechet(
            "frechet-tv",
            "Fréchet-TV",
            "Fréchet distance to the set's targets, on torchvision's Inception-v3, which no paper's figure is from",
            "torchvision_features",
            "inception-v3",
        ),
    )
}
