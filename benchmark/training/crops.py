"""Training batches. Batch n depends only on the seed and n, so every part sees the same crops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from benchmark.datasets.pairs import PairRecord, StoredPair
from methods.facts import PartSpec
from methods.inference import best_device
from methods.interface import Batch, Input
from zoomkit.imaging import bayer
from zoomkit.imaging.resize import reduce_bayer, resize
from zoomkit.settings import Settings
from zoomkit.tiling import Box


class Crops(Dataset[Batch]):
    def __init__(
        self, pairs: Sequence[StoredPair], spec: PartSpec, seed: int, batches: int, rank: int = 0, processes: int = 1
    ) -> None:
        """Each of several processes gets its share of the batch that one would get."""
        assert spec.train is not None
        self.pairs, self.train, self.seed, self.batches = pairs, spec.train, seed, batches
        self.rank, self.processes = rank, processes
        self.spec = spec.but(settings=Settings())  # a loader's workers cannot import a user's file

    def __len__(self) -> int:
        return self.batches

    def __getitem__(self, index: int) -> Batch:
        draws = np.random.default_rng([self.seed, index]).random((self.train.batch, 6))[self.rank :: self.processes]
        pairs = [self.pairs[int(draw[0] * len(self.pairs))] for draw in draws]
        crops = zip(
            *(self._crop(pair, *draw[1:]) for pair, draw in zip(pairs, draws.tolist(), strict=True)), strict=True
        )
        low, high, confidence, *tele = (torch.from_numpy(np.stack(arrays)) for arrays in crops)
        domain, patch = self.spec.domain_in, self.train.patch
        sensors = tuple(pair.record.sensor for pair in pairs if pair.record.sensor and domain == "raw")
        if not tele:
            return Batch(Input(low, domain, sensors), high, confidence)
        # As in a whole pair, the tele view shows only the middle.
        middle = Box(0, 0, patch, patch).middle(*[max(patch // self.spec.scale, 8)] * 2)
        return Batch(
            Input(low, domain, sensors, tele[0][middle.times(self.spec.scale).index], middle), high, confidence
        )

    def _crop(self, pair: StoredPair, y: float, x: float, turn: float, *flips: float) -> list[np.ndarray]:
        """The numbers are uniform from 0 to 1."""
        spec, patch, area = self.spec, self.train.patch, training_area(pair.record, self.spec)
        cell = 2 if pair.record.sensor else 1
        top, left = (int(at * ((side - patch) // cell + 1)) * cell for at, side in zip((y, x), area.shape, strict=True))
        in_area, box = Box.at(top, left, patch, patch), Box.at(area.top + top, area.left + left, patch, patch)
        target_box = box.times(spec.scale)
        tele = [pair.tele.crop(in_area.times(spec.scale), "rgb")] if spec.tele or spec.pairs == "tele" else []
        high = tele[0] if spec.pairs == "tele" else pair.target.crop(target_box, spec.domain_out)
        if spec.pairs == "bicubic":
            sharp = pair.target.crop(target_box, spec.domain_in)
            low = reduce_bayer(sharp, spec.scale) if spec.domain_in == "raw" else resize(sharp, patch, patch)
            low, confidence = low.clip(0, 1), np.ones(target_box.shape, np.float32)
        else:
            low, confidence = pair.input.crop(box, spec.domain_in), pair.confidence(target_box)
        step = 2 if spec.domain_out == "raw" else 1
        arrays = [low, high, confidence[None, ::step, ::step], *(tele if spec.tele else [])]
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
        on_gpu: dict[str, Any] = {"num_workers": 4, "multiprocessing_context": "spawn", "pin_memory": True}
        options = on_gpu if best_device().type == "cuda" else {}
        return DataLoader(
            self.training, None, sampler=_Remaining(self.start, len(self.training)), collate_fn=_same, **options
        )

    def val_dataloader(self) -> DataLoader | list:
        return DataLoader(self.validation, None, collate_fn=_same) if self.validation else []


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
    if spec.tele or spec.pairs == "tele":
        return pair.overlap or Box(0, 0, 0, 0)
    return Box(0, 0, *pair.size)
