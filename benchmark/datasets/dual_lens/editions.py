"""A dataset as a dual-lens experiment uses it: one edition for each degradation, or each way to use real pairs."""

import math
import re
from dataclasses import replace

from benchmark.datasets.captured import WideAndTele
from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.dual_lens.builders import DualLensFromStereo, DualLensSettings, RealDualLens
from benchmark.datasets.simulated import Simulated
from zoomkit.errors import UserError
from zoomkit.imaging.degrade import Degradation


def editions(dataset: Dataset, settings: DualLensSettings) -> list[Dataset]:
    builders = {type(source.builder) for source in dataset.sources}
    if not dataset.renderable or not builders <= {WideAndTele, DualLensFromStereo, Simulated}:
        raise UserError(
            f"{dataset.name} ({dataset.layout}) has no tele views: see docs/dual-lens.md for data that has."
        )
    dataset = replace(dataset, domain="rgb", tele=True)
    if WideAndTele in builders:
        return [_real(dataset, settings, way == "reduced") for way in settings.real]
    return [_degraded(dataset, settings, kind) for kind in settings.degradations]


def _real(dataset: Dataset, settings: DualLensSettings, reduced: bool) -> Dataset:
    builder = RealDualLens(reduced=reduced, max_side=settings.max_side)
    notes = ["both views reduced by bicubic, with the wide view as the target" if reduced else "no ground truth"]
    if settings.max_side:
        notes.append(f"views cropped to at most {settings.max_side} pixels a side")
    return replace(
        dataset,
        name=f"{dataset.name} reduced" if reduced else dataset.name,
        sources=[replace(source, builder=builder) for source in dataset.sources],
        notes=dataset.notes + notes,
        has_targets=reduced,
    )


def _degraded(dataset: Dataset, settings: DualLensSettings, kind: Degradation) -> Dataset:
    variance = None if kind == "anisotropic" else settings.variance
    builder = DualLensFromStereo(
        degradation=kind, variance=variance, tele_share=settings.tele_share, max_side=settings.max_side
    )
    # A photograph comes as several simulated views of one file.
    scenes = {(source.files, source.scale): source for source in reversed(dataset.sources)}
    trained = len({source.files for source in scenes.values() if source.split == "train"})
    sources = [
        replace(
            source,
            name=(source.name if source.files[1:] else _picture_name(source)) + (f"~{view}" if view else ""),
            sensor="stereo",
            builder=builder.but(view=view),
        )
        for source in reversed(scenes.values())
        for view in range(math.ceil(settings.training_pairs / trained) if source.split == "train" else 1)
    ]
    blur = "isotropic Gaussian blur" if kind == "jpeg" else f"{kind} Gaussian blur"
    blur += f" of variance {variance:g}" if variance else " drawn for each image"
    notes = [f"{blur} and JPEG" if kind == "jpeg" else blur, f"tele views of {settings.tele_share:.0%} of each side"]
    if any(len(source.files) == 1 for source in sources):
        notes.append("parallax simulated for single pictures")
    if settings.max_side:
        notes.append(f"views reduced to at most {settings.max_side} pixels a side")
    return replace(dataset, name=f"{dataset.name} {kind}", sources=sources, notes=notes)


def _picture_name(source: Source) -> str:
    """Less the sensor and view of a simulated pair. A sub-image's name goes on beyond its scene's."""
    return source.scene + re.sub(r"[@~].*", "", source.name.removeprefix(source.scene))
