"""Training batches. Batch n depends only on the seed and n, so every part sees the same crops."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from benchmark.datasets.pairs import PairRecord, StoredPair, forget_pictures
from benchmark.system.machine import cores
from benchmark.training.renderings import Renderings
from methods.facts import PartSpec
from methods.inference import best_device
from methods.interface import Batch, Input
from zoomkit.imaging import bayer
from zoomkit.imaging.resize import reduce_bayer, resize
from zoomkit.imaging.views import view_kind
from zoomkit.settings import CELL_SIDE, CHANNELS, Settings
from zoomkit.tiling import Box

_MOST_WORKERS = 16


class Crops(Dataset[Batch]):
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
        self.spec = spec.but(settings=Settings())  # a loader's workers cannot import a user's file
        self.renderings = Renderings()

    def __len__(self) -> int:
        return self.batches

    @property
    def images(self) -> int:
        """In one step of this process."""
        return self.train.batch * self.train.accumulate // self.processes

    def render_ahead(self, folder: Path) -> None:
        """Rendering RAW takes most of a crop's time. If the crops cover the pictures many times, it is done once."""
        spec, wanted = self.spec, []
        if spec.domain_in == "rgb" and spec.pairs != "bicubic":
            wanted += [pair.input for pair in self.pairs]
        if "rgb" in (spec.domain_out, spec.domain_in if spec.pairs == "bicubic" else "") and not spec.target_view:
            wanted += [pair.target for pair in self.pairs]
        if self.batches * self.images * self.train.patch**2 > 3 * sum(math.prod(p.record.size) for p in self.pairs):
            self.renderings = Renderings.of([picture for picture in wanted if picture.sensor], folder / "rendered")

    def release(self) -> None:
        self.renderings = Renderings()
        forget_pictures()

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self.seed, self.earlier_steps + index])
        draws = rng.random((self.images * self.processes, 6))[self.rank :: self.processes]
        pairs = [self.pairs[int(draw[0] * len(self.pairs))] for draw in draws]
        crops = zip(
            *(self._crop(pair, *draw[1:]) for pair, draw in zip(pairs, draws.tolist(), strict=True)), strict=True
        )
        low, high, confidence, *views = (torch.from_numpy(np.stack(arrays)) for arrays in crops)
        spec, crop, fields = self.spec, Box(0, 0, self.train.patch, self.train.patch), dict[str, Any]()
        for (name, extent), pixels in zip(spec.views.items(), views, strict=True):
            box = crop if extent == "whole" else view_kind(name).middle_of(crop, spec.scale)
            fields |= view_kind(name).as_fields(pixels[box.times(spec.scale).index], box)
        sensors = tuple(pair.record.sensor for pair in pairs if pair.record.sensor and spec.domain_in == "raw")
        return Batch(Input(low, spec.domain_in, sensors, **fields), high, confidence)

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
        if spec.pairs != "bicubic":
            low = crop(pair.input, box, spec.domain_in)
        elif spec.reads_input:
            sharp = high if spec.domain_in == spec.domain_out else crop(pair.target, target_box, spec.domain_in)
            low = reduce_bayer(sharp, spec.scale) if spec.domain_in == "raw" else resize(sharp, patch, patch)
            low = low.clip(0, 1)
        else:
            low = np.zeros((CHANNELS[spec.domain_in], *box.over(CELL_SIDE[spec.domain_in]).shape), np.float32)
        is_judged, step = pair.record.judged and spec.pairs != "bicubic", CELL_SIDE[spec.domain_out]
        confidence = pair.confidence(target_box) if is_judged else np.broadcast_to(np.float32(1), target_box.shape)
        arrays = [low, high, confidence[None, ::step, ::step]]
        arrays += [pair.view_pixels(name, box, spec.scale) for name in spec.views]
        if turn < 0.5:
            arrays = [bayer.transpose(array) if len(array) == 4 else array.swapaxes(1, 2) for array in arrays]
        # A flip would change a mosaic's order. RGB parts on RAW data go without too, to compare like with like.
        if pair.record.sensor is None:
            rows, columns = (-1 if flip < 0.5 else 1 for flip in flips)
            arrays = [array[:, ::rows, ::columns] for array in arrays]
        return arrays


class CropsModule(LightningDataModule):
    def __init__(self, training: Crops, validation: Crops | None = None) -> None:
        super().__init__()
        self.training, self.validation = training, validation
        self.start = 0  # The first batch that a resumed training has not seen.

    def train_dataloader(self) -> DataLoader:
        # Workers are spawned, since LibRaw and OpenCV can deadlock in a forked one.
        on_gpu: dict[str, Any] = {
            "num_workers": loader_workers(),
            "multiprocessing_context": "spawn",
            "pin_memory": True,
        }
        options = on_gpu if best_device().type == "cuda" else {}
        return DataLoader(
            self.training, None, sampler=_Remaining(self.start, len(self.training)), collate_fn=_same, **options
        )

    def val_dataloader(self) -> DataLoader | list:
        return DataLoader(self.validation, None, collate_fn=_same) if self.validation else []


def loader_workers() -> int:
    """One core of this task's share is left to feed the GPU."""
    return min(max(int(os.environ.get("OMP_NUM_THREADS") or cores()) - 1, 1), _MOST_WORKERS)


def _same(batch: Any) -> Any:
    return batch


@dataclass(frozen=True)
class _Remaining:
    """Lightning counts on from a checkpoint's step, but would read the batches from the first."""

    start: int
    steps: int

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.start, self.steps))

    def __len__(self) -> int:
        return self.steps


def training_area(pair: PairRecord, spec: PartSpec) -> Box:
    """Where the crops of an input may lie."""
    return pair.shown_by([*spec.views, spec.target_view] if spec.target_view else spec.views)
