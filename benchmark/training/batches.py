"""A training's crops as Lightning takes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from benchmark.training.crops import Crops
from benchmark.training.degraded import with_degraded_inputs
from benchmark.training.loaders import Loaders
from methods.inference import best_device
from methods.interface import Batch, Input
from zoomkit.imaging.views import view_kind
from zoomkit.tiling import Box


class Batches(Dataset[Batch]):
    def __init__(self, crops: Crops, loaders: int | None = 0) -> None:
        self.crops, self.loaders = crops, Loaders(crops, loaders)

    def __len__(self) -> int:
        return len(self.crops)

    def __getitem__(self, index: int) -> Batch:
        low, high, confidence, *views = map(torch.from_numpy, self.loaders.arrays(index))
        spec, patch, fields = self.crops.spec, self.crops.train.patch, dict[str, Any]()
        crop = Box(0, 0, patch, patch)
        for (name, extent), pixels in zip(spec.views.items(), views, strict=True):
            box = crop if extent == "whole" else view_kind(name).middle_of(crop, spec.scale)
            fields |= view_kind(name).as_fields(pixels[box.times(spec.scale).index], box)
        batch = Batch(Input(low, spec.domain_in, self.crops.sensors(index), **fields), high, confidence)
        return with_degraded_inputs(batch.to(best_device()), self.crops, index) if spec.degradation else batch


class CropsModule(LightningDataModule):
    def __init__(self, training: Crops, validation: Crops | None = None, loaders: int | None = 0) -> None:
        """With None for `loaders`, a GPU gets as many as it needs. On the CPU they would take the training's cores."""
        super().__init__()
        self.training, self.validation = training, validation
        self.loaders = 0 if loaders is None and best_device() == torch.device("cpu") else loaders
        self.start = 0  # The first batch that a resumed training has not seen.
        self._batches: Batches | None = None

    def train_dataloader(self) -> DataLoader:
        self.stop_loaders()
        self._batches, remaining = Batches(self.training, self.loaders), _Remaining(self.start, len(self.training))
        pinned = best_device().type == "cuda" and not self.training.spec.degradation  # Those are on the GPU already.
        return DataLoader(self._batches, None, sampler=remaining, collate_fn=_same, pin_memory=pinned)

    def val_dataloader(self) -> DataLoader | list:
        return DataLoader(Batches(self.validation), None, collate_fn=_same) if self.validation else []

    def stop_loaders(self) -> None:
        if self._batches:
            self._batches.loaders.close()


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
