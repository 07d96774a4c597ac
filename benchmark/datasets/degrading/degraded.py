"""Fixed sets whose inputs a degradation makes from the targets, and the geometry of RAW pairs that come as files."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from pydantic import field_serializer

from benchmark.datasets.captured import read_as_described, whole_blocks
from benchmark.datasets.captures import AlignedPair, LoneTarget, Photograph
from benchmark.datasets.dataset import Collection, Dataset, PairBuilder, Source
from benchmark.datasets.layouts.matching import BICUBIC
from benchmark.datasets.pairs import Pair
from zoomkit.degradations.recipes import UNKEYED, VERSION, Degradation, geometry_of
from zoomkit.errors import UserError
from zoomkit.imaging.files import is_packed, is_raw, read_picture
from zoomkit.imaging.isp import render
from zoomkit.imaging.packed import holds_counts
from zoomkit.imaging.phases import RawGeometry
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.resize import reduce_bayer, resize
from zoomkit.imaging.soundness import check_not_flat

_LEAST_SIDE = 8  # Of the input, in samples of its planes.
_MEASURED_PAIRS, _MEASURED_SIDE = 4, 256


class Degraded(PairBuilder):
    """The target is the picture as it is, cropped to the scale, even where the recipe sharpens it for training."""

    kind = "Degraded"
    version = VERSION

    recipe: Degradation
    seed: int = 0
    bits: int | None = None

    @field_serializer("recipe")
    def _without_names(self, recipe: Degradation) -> dict[str, Any]:
        return recipe.model_dump(mode="json", exclude=UNKEYED)

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        (file,) = files
        pair = self.degrade(file, scale)
        check_not_flat(pair.whole)
        return pair

    def degrade(self, file: Path, scale: int) -> Pair:
        whole = self._in_domain(read_as_described(file, self.bits), file)
        if min(whole.pixels.shape[1:]) < _LEAST_SIDE * scale:
            raise UserError(f"{file} is under {_LEAST_SIDE * scale * whole.cell} pixels a side: remove it.")
        target = whole_blocks(whole.pixels, scale)
        # The name keeps torch out of this package, since plans must be quick.
        degrade_picture = resolve_name("methods.degrading:degrade_picture")
        low = degrade_picture(self.recipe, target, scale, self.seed, white_of(whole))
        return Pair(Picture(low, whole.sensor), Picture(target, whole.sensor), scale, whole)

    def _in_domain(self, picture: Picture, file: Path) -> Picture:
        if picture.domain == self.recipe.domain:
            return picture
        if picture.sensor is None:
            raise UserError(f"{file} is RGB, and {self.recipe.title} degrades RAW: choose another degradation.")
        if not picture.sensor.colour:
            raise UserError(f"{file} has no colour facts, and {self.recipe.title} degrades RGB: choose ntire-raw.")
        return Picture(render(picture))


def white_of(picture: Picture) -> float:
    """The level of white in which a degraded input is counted. A challenge's file keeps its own `max_val`."""
    if picture.sensor is None:
        return 255
    return picture.sensor.white if not picture.sensor.colour and holds_counts(picture.sensor.white) else 65535


def has_no_real_inputs(found: Collection) -> bool:
    """Whether it is only targets, or a benchmark whose inputs are bicubic. A degradation makes those anew."""
    return found.holds_only(Photograph, LoneTarget) or (BICUBIC in found.notes and found.holds_only(AlignedPair))


def degraded_dataset(found: Collection, scales: Sequence[int], recipe: Degradation, seed: int) -> Dataset:
    if recipe.domain == "raw" and not all(is_raw(pair.capture.target) for pair in found.candidates):
        raise UserError(f"{recipe.title} degrades RAW, and {found.name} has RGB pictures: give RAW files as --data.")
    if recipe.domain == "rgb" and not found.renderable:
        raise UserError(f"{recipe.title} degrades RGB, and {found.name} has no colour facts: choose ntire-raw.")
    builder, sources = Degraded(recipe=recipe, seed=seed, bits=found.bits), []
    for scale in scales:
        # A benchmark lists a target once for each scale that it has inputs at, and any of those serves every scale.
        targets = {pair.name: pair for pair in found.candidates} | {pair.name: pair for pair, _ in found.at([scale])}
        for pair in targets.values():
            alone = replace(pair, capture=LoneTarget(pair.capture.target), sensor=recipe.title)
            sources.append(found.source(alone, scale, builder))
    notes = [f"inputs degraded by {recipe.title} from seed {seed}", *recipe.notes]
    return found.dataset(
        sources,
        domain=recipe.domain,
        simulated=True,
        degradation=recipe.title,
        raw_geometry=geometry_of(recipe) or "bayer",
        notes=notes + [note for note in found.notes if note != BICUBIC],
        advice="",
        scales=(),
    )


def geometry_of_files(sources: Sequence[Source]) -> RawGeometry:
    """Packed files may hold either geometry, so a few pairs are measured. Inputs alone are the challenge's."""
    if not sources or not is_packed(sources[0].capture.first):
        return "bayer"
    paired = [source for source in sources if isinstance(source.capture, AlignedPair)]
    if not paired:
        return "planes"
    lead = 0.0  # Of `planes`, in squared error.
    for source in paired[:: -(-len(paired) // _MEASURED_PAIRS)]:
        with suppress(UserError):  # Preparing the pair will say what is wrong with it.
            low, high = read_picture(source.capture.first), read_picture(source.capture.target)
            lead += _lead_of_planes(low.pixels, high.pixels, source.scale)
    return "planes" if lead > 0 else "bayer"


def _lead_of_planes(low: np.ndarray, high: np.ndarray, scale: int) -> float:
    side = min(_MEASURED_SIDE, *low.shape[1:], *(length // scale for length in high.shape[1:]))
    if len(low) != len(high) or not side:
        return 0
    low, high = low[:, :side, :side], high[:, : side * scale, : side * scale]
    return float(np.square(reduce_bayer(high, scale) - low).sum() - np.square(resize(high, side, side) - low).sum())
