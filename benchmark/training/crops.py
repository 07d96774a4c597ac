"""Training crops. Batch n depends only on the seed and n, so every part sees the same ones.

Nothing here imports torch, so that a loader's process starts quickly and stays small.
"""

import math
from collections.abc import Sequence

import numpy as np

from benchmark.datasets.pairs import PairRecord, StoredPair, StoredPicture, forget_pictures
from benchmark.training.renderings import Renderings
from methods.facts import PartSpec
from zoomkit.imaging import bayer
from zoomkit.imaging.picture import Sensor
from zoomkit.imaging.resize import reduce_bayer, resize
from zoomkit.settings import CELL_SIDE, CHANNELS, Settings
from zoomkit.tiling import Box

MARGIN = 10  # In samples of the input. A degradation is given so much of the picture around each crop.


class Crops:
    def __init__(
        self,
        pairs: Sequence[StoredPair],
        spec: PartSpec,
        seed: int,
        batches: int,
        rank: int = 0,
        processes: int = 1,
        earlier_steps: int = 0,
    ) -> None:
        """Each of several processes gets its share of the images that one would get.

        A training that continues another goes on after that one's batches.
        """
        assert spec.train is not None
        self.pairs, self.train, self.seed, self.batches = pairs, spec.train, seed, batches
        self.rank, self.processes, self.earlier_steps = rank, processes, earlier_steps
        self.spec = spec.but(settings=Settings())  # A loader cannot import a user's file.
        self.renderings = Renderings()

    def __len__(self) -> int:
        return self.batches

    @property
    def images(self) -> int:
        """In one step of this process."""
        return self.train.batch * self.train.accumulate // self.processes

    @property
    def is_synthetic(self) -> bool:
        """Whether the inputs are made from the targets, and the dataset's own are not read."""
        return self.spec.pairs == "bicubic" or self.spec.degradation is not None

    def worth_rendering(self) -> list[StoredPicture]:
        """Rendering RAW takes most of a crop's time. If the crops cover the pictures many times, it is done once."""
        spec, wanted = self.spec, []
        if spec.domain_in == "rgb" and not self.is_synthetic:
            wanted += [pair.input for pair in self.pairs]
        if "rgb" in (spec.domain_out, spec.domain_in if self.is_synthetic else "") and not spec.target_view:
            wanted += [pair.target for pair in self.pairs]
        cropped = self.batches * self.images * self.processes * self.train.patch**2
        if cropped <= 3 * sum(math.prod(pair.record.size) for pair in self.pairs):
            return []
        return [picture for picture in wanted if picture.sensor]

    def release(self) -> None:
        self.renderings = Renderings()
        forget_pictures()

    def arrays(self, index: int) -> list[np.ndarray]:
        """Returns a batch's inputs, targets, confidence and any views, each as (B, C, H, W).

        For a degradation, the inputs are still their targets, with a margin.
        """
        crops = (self._crop(pair, *numbers) for pair, numbers in self._draws(index))
        return [np.stack(arrays) for arrays in zip(*crops, strict=True)]

    def sensors(self, index: int) -> tuple[Sensor, ...]:
        """Returns those of a batch's inputs, if they are RAW."""
        if self.spec.domain_in != "raw":
            return ()
        return tuple(pair.record.sensor for pair, _ in self._draws(index) if pair.record.sensor)

    def generators(self, index: int) -> list[np.random.Generator]:
        """Returns one for each image. It follows the image's place in the whole step, whichever process has it."""
        places = range(self.rank, self.images * self.processes, self.processes)
        return [np.random.default_rng([self.seed, self.earlier_steps + index, place + 1]) for place in places]

    def _draws(self, index: int) -> list[tuple[StoredPair, list[float]]]:
        rng = np.random.default_rng([self.seed, self.earlier_steps + index])
        draws = rng.random((self.images * self.processes, 6))[self.rank :: self.processes]
        return [(self.pairs[int(choice * len(self.pairs))], numbers) for choice, *numbers in draws.tolist()]

    def _crop(self, pair: StoredPair, y: float, x: float, turn: float, *flips: float) -> list[np.ndarray]:
        """Returns an input, its target, their confidence and any views. The numbers are uniform from 0 to 1."""
        spec, patch, area = self.spec, self.train.patch, training_area(pair.record, self.spec)
        crop, cell = self.renderings.crop, 2 if pair.record.sensor else 1
        top, left = (int(at * ((side - patch) // cell + 1)) * cell for at, side in zip((y, x), area.shape, strict=True))
        box = Box.at(area.top + top, area.left + left, patch, patch)
        target_box = box.times(spec.scale)
        if spec.target_view:
            high = pair.view_pixels(spec.target_view, box, spec.scale)
        else:
            high = crop(pair.target, target_box, spec.domain_out)
        if spec.degradation:
            low = self._surroundings(pair, box)
        elif spec.pairs != "bicubic":
            low = crop(pair.input, box, spec.domain_in)
        elif spec.reads_input:
            sharp = high if spec.domain_in == spec.domain_out else crop(pair.target, target_box, spec.domain_in)
            if spec.domain_in == "raw" and spec.raw_geometry == "bayer":
                low = reduce_bayer(sharp, spec.scale).clip(0, 1)
            else:
                low = resize(sharp, *box.over(CELL_SIDE[spec.domain_in]).shape).clip(0, 1)
        else:
            low = np.zeros((CHANNELS[spec.domain_in], *box.over(CELL_SIDE[spec.domain_in]).shape), np.float32)
        is_judged, step = pair.record.judged and not self.is_synthetic, CELL_SIDE[spec.domain_out]
        confidence = pair.confidence(target_box) if is_judged else np.broadcast_to(np.float32(1), target_box.shape)
        arrays = [low, high, confidence[None, ::step, ::step]]
        arrays += [pair.view_pixels(name, box, spec.scale) for name in spec.views]
        augment = self.train.augment
        if turn < 0.5 and "transpose" in augment:
            arrays = [bayer.transpose(array) if len(array) == 4 else array.swapaxes(1, 2) for array in arrays]
        # A flip would change a mosaic's order. RGB parts on RAW data go without too, to compare like with like.
        if pair.record.sensor is None:
            draws = zip(flips, ("vflip", "hflip"), strict=True)
            rows, columns = (-1 if flip < 0.5 and name in augment else 1 for flip, name in draws)
            arrays = [array[:, ::rows, ::columns] for array in arrays]
        return arrays

    def _surroundings(self, pair: StoredPair, box: Box) -> np.ndarray:
        """Returns the target around a box of the input. Beyond the picture it is mirrored."""
        scale, cell = self.spec.scale, CELL_SIDE[self.spec.domain_in]
        margin = MARGIN * cell
        there = box.grown(margin, *pair.record.size)
        pixels = self.renderings.crop(pair.target, there.times(scale), self.spec.domain_in)
        found = [[box.top - there.top, there.bottom - box.bottom], [box.left - there.left, there.right - box.right]]
        lacking = (margin - np.array(found)) * scale // cell
        return np.pad(pixels, [(0, 0), *lacking], "reflect") if lacking.any() else pixels


def training_area(pair: PairRecord, spec: PartSpec) -> Box:
    """Where the crops of an input may lie."""
    return pair.shown_by(spec.cropped_views)
