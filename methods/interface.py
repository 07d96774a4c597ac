"""The tensors that methods see, and the two classes that they implement."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from methods.facts import Method, PartSpec
from zoomkit.imaging.picture import Sensor
from zoomkit.nets.checkpoints import load_whole, read_state
from zoomkit.settings import Domain
from zoomkit.tiling import Box

MethodT = TypeVar("MethodT", bound=Method)


@dataclass(frozen=True)
class Input:
    """Pixels (B, C, h, w) laid out as in `Picture`, with one sensor for each RAW image."""

    pixels: Tensor  # (B, C, h, w), with 3 planes for RGB and 4 for RAW.
    domain: Domain  # `raw` for four Bayer planes, or `rgb`.
    sensors: tuple[Sensor, ...] = ()  # One for each RAW image, with its white balance and colour matrix.
    tele: Tensor | None = None  # a longer lens's view (B, 3, sH, sW), placed on the output's grid by one homography
    overlap: Box | None = None  # where that lies on `pixels`; for a tile it may lie outside them

    @property
    def gains(self) -> Tensor:
        """White balance (B, C, 1, 1); ones for RGB."""
        if self.domain == "rgb":
            return torch.ones_like(self.pixels[..., :1, :1])
        return self._beside([sensor.plane_gains for sensor in self.sensors])[..., None, None]

    @property
    def matrix(self) -> Tensor | None:
        """Balanced camera RGB to linear sRGB (B, 3, 3); None for RGB."""
        if self.domain == "rgb":
            return None
        return self._beside([sensor.matrix for sensor in self.sensors])

    def _beside(self, values: list) -> Tensor:
        """On the pixels' device, without waiting for it."""
        return torch.tensor(values, dtype=self.pixels.dtype).to(self.pixels.device, non_blocking=True)

    def nearest_tele(self, side: int = 320) -> tuple[Tensor, Box]:
        """The part of the tele view nearest to these pixels, at most `side` of them a side, and its place on them."""
        assert self.tele is not None and self.overlap is not None
        overlap, (rows, columns) = self.overlap, self.pixels.shape[2:]
        height, width = (min(length, side) for length in overlap.shape)
        top = min(max((rows - height) // 2, overlap.top), overlap.bottom - height)
        left = min(max((columns - width) // 2, overlap.left), overlap.right - width)
        box = Box.at(top, left, height, width)
        return self.tele[box.within(overlap).times(self.tele.shape[2] // overlap.shape[0]).index], box

    def to(self, device: torch.device) -> "Input":
        """The same input on that device."""
        return self.each(lambda tensor: tensor.to(device))

    def each(self, change: Callable[[Tensor], Tensor]) -> "Input":
        """A copy in which the pixels and the tele view have passed through `change`."""
        return replace(self, pixels=change(self.pixels), tele=None if self.tele is None else change(self.tele))


@dataclass(frozen=True)
class Batch:
    """Training crops. Confidence (B, 1, H, W) is on the target's grid, and 0 where the pair is misaligned."""

    input: Input  # The crops to enlarge.
    target: Tensor  # (B, C, H, W): what they should become. It is sharpened if the degradation's recipe says so.
    confidence: Tensor  # (B, 1, H, W): how much each pixel of the target should count.
    sharpened: Tensor | None = None  # The target after unsharp masking, if the recipe has that step.
    plain: Tensor | None = None  # The target before that step, if the recipe has it.

    def to(self, device: torch.device) -> "Batch":
        """The same batch on that device."""
        return self._each(lambda tensor: tensor.to(device, non_blocking=True))

    def pieces(self, count: int) -> list["Batch"]:
        """The batch in so many equal pieces."""
        size = len(self.target) // count
        parts = (slice(start, start + size) for start in range(0, len(self.target), size))
        return [self._of(part) for part in parts]

    def _of(self, images: slice) -> "Batch":
        piece = self._each(lambda tensor: tensor[images])
        return replace(piece, input=replace(piece.input, sensors=self.input.sensors[images]))

    def pin_memory(self) -> "Batch":
        """The same batch in pinned memory, for the data loader."""
        return self._each(Tensor.pin_memory)

    def _each(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        sharpened, plain = (None if each is None else change(each) for each in (self.sharpened, self.plain))
        return Batch(self.input.each(change), change(self.target), change(self.confidence), sharpened, plain)


@dataclass(frozen=True)
class Findings:
    """What `adapt` found out, for tables and figures."""

    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    pictures: dict[str, Tensor] = field(default_factory=dict)  # small, (1 or 3, H, W) in [0, 1]
    curves: dict[str, list[float]] = field(default_factory=dict)  # each over evenly spaced points from 0 to 1
    axes: tuple[str, str] = ("", "")  # The labels of the curves' horizontal and vertical axes.
    notes: dict[str, str] = field(default_factory=dict)  # What each picture shows, by its title.
    # How many of the output's pixels one pixel of a kernel's picture spans, if not 1.
    output_pixels: dict[str, int] = field(default_factory=dict)


class Part(LightningModule):
    """A part with one loss, trained as `spec.train` says. Override any Lightning hook."""

    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__()
        self.spec = spec  # What it was built from, and how it trains.
        self.piece = (1, 1)  # The harness sets which piece of the step's batch this is, and of how many.
        self.has_descended = False  # Whether `descend` has been called.
        self.found_departures: tuple[str, ...] = ()  # Those that only its given weights show. Tables repeat them.
        self.found_arguments: dict[str, Any] = {}  # Of a user's network, with its defaults. Ticks are made of them.

    def loss(self, batch: Batch) -> Tensor:
        """Returns the scalar to minimise. A subclass must give it."""
        raise NotImplementedError

    def inner(self) -> list[nn.Module]:
        """The layers that may train in bfloat16: those that the image itself does not pass through."""
        return []

    def training_step(self, batch: Batch, index: int) -> Tensor:
        """Returns `loss`, and logs it as `train/loss`."""
        loss = self.loss(batch)
        self.log("train/loss", loss, batch_size=len(batch.target))
        return loss

    def validation_step(self, batch: Batch, index: int) -> None:
        """Logs `loss` as `validation/loss`."""
        self.log("validation/loss", self.loss(batch), batch_size=len(batch.target))

    def configure_optimizers(self) -> Any:
        """One optimiser for all parameters, with the schedule of `spec.train`."""
        return optimiser_for(self.parameters(), self.spec)

    def descend(self, loss: Tensor, which: int = 0) -> None:
        """For manual optimisation: one optimiser's step, clipped and accumulated as `spec.train` says."""
        optimiser, schedule = _one_of(self.optimizers(), which), _one_of(self.lr_schedulers(), which)
        number, count = self.piece
        learned = [parameter for group in optimiser.param_groups for parameter in group["params"]]
        if number == 1:
            optimiser.zero_grad()
        self.manual_backward(loss / count, inputs=learned)
        if number == count:
            if self.spec.train and self.spec.train.clip:
                nn.utils.clip_grad_norm_(learned, self.spec.train.clip)
            optimiser.step()
            if schedule:
                schedule.step()
        self.has_descended = True

    def load_given(self, path: Path) -> None:
        """Take the weights of `spec.weights` instead of training."""
        load_whole(self, read_state(path), path, type(self).__name__)


def _one_of(found: Any, which: int) -> Any:
    """Lightning gives a list of optimisers or schedules only if there are several."""
    return found[which] if isinstance(found, list) else found


def optimiser_for(parameters: Iterable[nn.Parameter], spec: PartSpec) -> dict[str, Any]:
    """The optimiser and schedule that `spec.train` describes, in Lightning's form."""
    assert spec.train is not None
    train, learned = spec.train, [parameter for parameter in parameters if parameter.requires_grad]
    optimiser: torch.optim.Optimizer
    if train.optimiser == "sgd":
        optimiser = torch.optim.SGD(learned, train.lr, momentum=0.9, weight_decay=train.weight_decay)
    else:
        kind = torch.optim.AdamW if train.optimiser == "adamw" else torch.optim.Adam
        optimiser = kind(learned, train.lr, (train.beta1, train.beta2), weight_decay=train.weight_decay, fused=True)
    schedule = LambdaLR(optimiser, lambda step: train.schedule.factor(step, train.steps, train.lr))
    return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


class Zoomer(LightningModule, Generic[MethodT]):
    """A method assembled from its trained parts. It is never shown a target."""

    def __init__(self, method: MethodT, scale: int, parts: Mapping[str, nn.Module]) -> None:
        super().__init__()
        self.method, self.scale = method, scale
        self.parts = nn.ModuleDict(parts)  # The trained parts, under the names that `Method.parts` gave them.
        self.progress: Callable[[str, int, int], None] = lambda stage, done, total: None  # for a long `adapt` to call

    def adapt(self, whole: Input) -> Any:
        """Look at the whole input once, and return whatever `predict` needs to know of it."""
        return None

    def findings(self, state: Any) -> Findings:
        """What tables and the report should show of the state that `adapt` returned."""
        return Findings()

    def predict(self, tile: Input, state: Any) -> Tensor:
        """Enlarge one tile to (1, C, H, W) in the contract's output domain."""
        raise NotImplementedError
