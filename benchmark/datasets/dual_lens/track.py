"""The track on which each input comes with its tele view."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmark.datasets import photos
from benchmark.datasets.captures import AlignedTriple, Photograph, StereoPair, UnalignedPair
from benchmark.datasets.dataset import Collection, Dataset
from benchmark.datasets.dual_lens.builders import (
    DualLensFromPhotograph,
    DualLensFromStereo,
    DualLensSettings,
    RealDualLens,
)
from benchmark.datasets.dual_lens.given import PlacedTele
from benchmark.datasets.layouts.triples import AUTHORS_PROTOCOLS
from benchmark.datasets.pairs import PairRecord
from benchmark.datasets.simulated import Simulation, camera_for, lens_notes, target_lens
from benchmark.datasets.track import WHOLE, Region, Track
from zoomkit.errors import UserError
from zoomkit.imaging.alignment.tele import Tele
from zoomkit.imaging.degrade import Degradation


def _in_overlap(pair: PairRecord) -> np.ndarray:
    inside = np.zeros(pair.size, bool)
    inside[pair.views[Tele.name].box.index] = True
    return inside


def _as_given(found: Collection, scales: Sequence[int]) -> Dataset:
    sources = []
    for pair, scale in found.at(scales):
        assert isinstance(pair.capture, AlignedTriple)
        builder = PlacedTele(centre=pair.capture.centre, only_middle=found.splits[pair.scene] != "train")
        sources.append(found.source(pair, scale, builder))
    return found.dataset(sources, usual_protocol=found.usual_protocol or AUTHORS_PROTOCOLS[found.layout])


@dataclass(frozen=True)
class DualLens(Track):
    """It makes one dataset for each degradation, or for each way to use real pairs."""

    builders = (DualLensFromStereo, DualLensFromPhotograph, RealDualLens, PlacedTele)
    # The tele view shows the answer for the overlap, so that is scored apart.
    regions = (
        Region("outside", "outside the overlap", PairRecord.unseen),
        Region("inside", "inside the overlap", _in_overlap),
        WHOLE,
    )
    views = (Tele.name,)
    no_reference = ("maniqa", "paq2piq")

    settings: DualLensSettings
    simulation: Simulation  # Of this, only the first camera's `target_blur` plays a part.

    def datasets(self, found: Collection, scales: Sequence[int]) -> list[Dataset]:
        if found.holds_only(AlignedTriple):
            made = [_as_given(found, scales)]
        elif found.renderable and found.holds_only(UnalignedPair):
            made = [self._real(found, scales, way == "reduced") for way in self.settings.real]
        elif found.renderable and found.holds_only(StereoPair, Photograph):
            made = [self._degraded(found, scales, kind) for kind in self.settings.degradations]
        else:
            raise UserError(
                f"{found.name} ({found.layout}) has no tele views: see docs/dual-lens.md for data that has."
            )
        regions = tuple(region.name for region in self.regions)
        scored = [replace(dataset, regions=regions) if dataset.has_targets else dataset for dataset in made]
        return [replace(dataset, domain="rgb", views=self.views, advice="") for dataset in scored]

    def _real(self, found: Collection, scales: Sequence[int], reduced: bool) -> Dataset:
        builder = RealDualLens(reduced=reduced, max_side=self.settings.max_side)
        notes = ["both views reduced by bicubic, with the wide view as the target" if reduced else "no ground truth"]
        if builder.max_side:
            notes.append(f"views cropped to at most {builder.max_side} pixels a side")
        sources = [found.source(pair, scale, builder) for pair, scale in found.at(scales)]
        name = f"{found.name} reduced" if reduced else found.name
        return found.dataset(sources, name=name, notes=found.notes + notes, has_targets=reduced)

    def _degraded(self, found: Collection, scales: Sequence[int], kind: Degradation) -> Dataset:
        settings = self.settings
        variance = None if kind == "anisotropic" else settings.variance
        builder = DualLensFromStereo(
            degradation=kind, variance=variance, tele_share=settings.tele_share, max_side=settings.max_side
        )
        draws = math.ceil(settings.training_pairs / max(found.count("train"), 1))
        camera = next(iter(self.simulation.cameras("test").values()))
        through_lens = DualLensFromPhotograph(**dict(builder), target_blur=camera.target_blur)
        sources = []
        for pair, scale in found.at(scales):
            has_lens = isinstance(pair.capture, Photograph) and camera_for(pair.capture.target, camera).target_blur
            for draw in range(draws if found.splits[pair.scene] == "train" else 1):
                own = (through_lens if has_lens else builder).but(view=draw)
                sources.append(found.source(pair, scale, own, sensor="stereo", draw=draw))
        blur = "isotropic Gaussian blur" if kind == "jpeg" else f"{kind} Gaussian blur"
        blur += f" of variance {variance:g}" if variance else " drawn for each image"
        notes = [
            f"{blur} and JPEG" if kind == "jpeg" else blur,
            f"tele views of {settings.tele_share:.0%} of each side",
        ]
        if found.holds_only(Photograph):
            notes.append("parallax simulated for single pictures")
        lens = target_lens(camera for source in sources if isinstance(source.builder, DualLensFromPhotograph))
        notes += lens_notes(lens)
        if settings.max_side:
            notes.append(f"views reduced to at most {settings.max_side} pixels a side")
        name = "views" if found.layout == photos.LAYOUT else found.name
        return found.dataset(sources, name=f"{name} {kind}", notes=notes + found.notes, target_lens=lens)
