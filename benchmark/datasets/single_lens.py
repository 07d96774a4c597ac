"""The usual track, on which a method has only its input."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from benchmark.datasets.captured import AlreadyAligned, AsDescribed, BicubicFromTarget, TwoFocalLengths, WithoutTarget
from benchmark.datasets.captures import (
    AlignedPair,
    AlignedTriple,
    Capture,
    LoneInput,
    LoneTarget,
    Photograph,
    StereoPair,
    UnalignedPair,
)
from benchmark.datasets.dataset import Collection, Dataset, PairBuilder, Split
from benchmark.datasets.degrading.degraded import Degraded, degraded_dataset, geometry_of_files, has_no_real_inputs
from benchmark.datasets.dual_lens.builders import DualLensFromStereo
from benchmark.datasets.dual_lens.given import PlacedTele
from benchmark.datasets.simulated import Simulated, Simulation, camera_for, lens_notes, target_lens
from benchmark.datasets.track import Track
from zoomkit.degradations.recipes import Degradation
from zoomkit.imaging.simulation.camera import Camera

# Builders are frozen, and a large dataset is planned faster if its pairs share one.
_ALIGNED, _JUDGED, _REDUCED = AlreadyAligned(), AlreadyAligned(judged=True), BicubicFromTarget()


@dataclass(frozen=True)
class SingleLens(Track):
    builders = (
        Simulated,
        TwoFocalLengths,
        AlreadyAligned,
        BicubicFromTarget,
        AsDescribed,
        Degraded,
        WithoutTarget,
        DualLensFromStereo,
        PlacedTele,
    )

    simulation: Simulation
    degradation: Degradation | None = None
    degradation_seed: int = 0

    def datasets(self, found: Collection, scales: Sequence[int]) -> list[Dataset]:
        if self.degradation and has_no_real_inputs(found):
            return [degraded_dataset(found, scales, self.degradation, self.degradation_seed)]
        if found.holds_only(Photograph):
            return [self._simulated(found, scales)]
        sources = [found.source(pair, scale, _builder(pair.capture, found.bits)) for pair, scale in found.at(scales)]
        return [
            found.dataset(sources, has_targets=not found.holds_only(LoneInput), raw_geometry=geometry_of_files(sources))
        ]

    def _simulated(self, found: Collection, scales: Sequence[int]) -> Dataset:
        simulation, max_side = self.simulation, self.simulation.max_side
        if max_side and max_side >= found.largest_side:  # It crops nothing, so no caption should say so.
            max_side = None
        cameras = {split: simulation.cameras(split) for split in get_args(Split)}
        draws = math.ceil(simulation.training_pairs / max(found.count("train"), 1))
        sources, tested = [], list[Camera]()
        for scale in scales:
            for sensor in cameras["test"] | cameras["train"]:
                for photograph in found.candidates:
                    split = found.splits[photograph.scene]
                    if sensor not in cameras[split]:
                        continue
                    name = f"{photograph.name}@{sensor}" if len(cameras[split]) > 1 else photograph.name
                    camera = camera_for(photograph.capture.target, cameras[split][sensor])
                    tested += [camera] if split == "test" else []
                    for draw in range(draws if split == "train" else 1):
                        builder = Simulated(camera=camera, max_side=max_side, view=draw)
                        sources.append(found.source(photograph, scale, builder, name, sensor, draw))
        changes = ", ".join(f"{key} {value}" for key, value in simulation.camera.items())
        notes = [f"inputs simulated with the {_models(cameras['test'])}" + (f" ({changes})" if changes else "")]
        notes += lens_notes(lens := target_lens(tested))
        if simulation.training_sensors:
            notes.append(f"training pairs with the {_models(cameras['train'])}")
        if max_side:
            notes.append(f"scenes cropped to at most {max_side} pixels a side")
        return found.dataset(sources, notes=notes + found.notes, target_lens=lens)


def _builder(capture: Capture, bits: int | None) -> PairBuilder:
    match capture:
        case UnalignedPair():
            return TwoFocalLengths()
        case LoneInput():
            return WithoutTarget(bits=bits)
        case AlignedTriple():
            return PlacedTele(centre=capture.centre)
        case StereoPair():
            return DualLensFromStereo()
        case AlignedPair(mask=None) if not bits:
            return _JUDGED if capture.is_real else _ALIGNED
        case LoneTarget() if not bits:
            return _REDUCED
    return AsDescribed(bits=bits)


def _models(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last} camera models" if others else f"{last} camera model"
