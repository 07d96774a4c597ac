"""The usual kind of method: one network, trained here or given as a file. Imports no torch."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from methods.facts import Contract, Method, Pairs, PartSpec, Training
from methods.losses.facts import PLAIN_L1, Loss
from zoomkit.errors import UserError
from zoomkit.settings import Domain

Perceptual = Literal["vgg19", "vgg16", "none"]


class NetworkMethod(Method):
    """A subclass names its part, and may give its halo. The defaults of its settings are the published ones."""

    part: ClassVar[str]  # "module:Class" of a LightningModule whose forward takes an Input
    domains: ClassVar[tuple[Domain, Domain]] = ("rgb", "rgb")  # Those of its input and of its output.
    # Whether tiles with the halo give exactly the whole image's result, or must be blended.
    tiling: ClassVar[Literal["exact", "blended"]] = "exact"
    tele: ClassVar[bool] = False  # whether the network takes a tele view too
    reads_input: ClassVar[bool] = True  # False if its loss degrades the target itself.
    sizes: ClassVar[tuple[str, ...]] = ()  # the settings that make it narrower than published
    official: ClassVar[tuple[str, str] | None] = None  # how the official files' names start, and their training data
    only_inference: ClassVar[tuple[str, ...]] = ()  # settings that training does not depend on

    # What it trains on: the dataset's pairs, its targets reduced by bicubic, or its tele views.
    pairs: Pairs = "dataset"
    weights: Path | dict[int, Path] | None = None  # a file, or one for each scale, instead of training
    trained_on: str = ""  # what those weights were trained on

    def effective(self) -> Self:
        """Fills in `trained_on` where the given weights are named as the official files are."""
        if self.official and not self.trained_on and any(f.name.startswith(self.official[0]) for f in self._files()):
            return self.but(trained_on=self.official[1])
        return self

    def _files(self) -> list[Path]:
        if isinstance(self.weights, dict):
            return list(self.weights.values())
        return [self.weights] if self.weights else []

    def halo(self, scale: int) -> int | None:
        """With None, the harness measures it, the size multiple, and whether tiling is exact."""
        return None

    def multiple(self, scale: int) -> int:
        """The number by which the input's sides must be divisible."""
        return 1

    def needs(self) -> tuple[str, ...]:
        """The pretrained backbones that its training loads."""
        return ()

    def training_code(self) -> tuple[str, ...]:
        """The code that the harness runs on its behalf in training. It counts as the method's own."""
        return ()

    def contract(self, scale: int, data: Domain) -> Contract:
        """Made of `domains`, `halo`, `multiple`, `tiling` and `tele`."""
        return Contract(*self.domains, self.halo(scale), self.multiple(scale), self.tiling, self.tele)

    def refusal(self, scale: int) -> str:
        """It also refuses a scale that its given weights lack."""
        lacking = isinstance(self.weights, dict) and scale not in self.weights
        return "the method has no weights for this scale" if lacking else super().refusal(scale)

    def parts(self, scale: int) -> dict[str, PartSpec]:
        """One part, which is called `network`."""
        if not hasattr(self, "part"):
            raise UserError(f"{self.facts.name} names no `part`: see docs/your-method.md.")
        return {"network": self.spec(self.part, scale)}

    def spec(self, implementation: str, scale: int) -> PartSpec:
        """A part whose settings are this method's own."""
        weights = self.weights[scale] if isinstance(self.weights, dict) else self.weights
        return PartSpec(
            implementation=implementation,
            scale=scale,
            domain_in=self.domains[0],
            domain_out=self.domains[1],
            train=None if weights else self.train,
            weights=weights,
            settings=self._reset("train", "start_from", "weights", "trained_on", *self.only_inference),
            pairs=self.pairs,
            reads_input=self.reads_input,
            tele=self.tele,
            needs=() if weights else self.needs(),
        )

    def _reset(self, *names: str) -> Self:
        return self.but(**{name: type(self).model_fields[name].default for name in names})

    def size(self) -> str:
        """Weights that are given, or that begin the training, decide the size in place of the settings."""
        return "" if self.weights or self.start_from else size_of(self, self.sizes)

    def origin(self) -> str:
        """The names of the given files, with what they were trained on."""
        names = ", ".join(dict.fromkeys(file.name for file in self._files()))
        return names and f"{names} ({self.trained_on or 'training data not stated'})"

    def departures(self) -> list[str]:
        """How a training here differs from the published one. Given weights have none."""
        if self.weights:
            return []
        found = ["started as an interpolator"] if getattr(self, "warm_start", False) else []
        if self.pairs != type(self).model_fields["pairs"].default:
            found.append(f"trained on {self.pairs} pairs")
        return found


class NetworkWithLoss(NetworkMethod):
    """A network whose loss the user may choose. Its part is a `NetworkPart` that keeps that class's `loss`."""

    only_training: ClassVar[tuple[str, ...]] = ("loss",)

    loss: Loss = PLAIN_L1
    start_from_row: str = ""  # The variant of another row of this method, whose trained weights begin the training.

    def spec(self, implementation: str, scale: int) -> PartSpec:
        """The earlier row enters a training's key by its weights, so its name may change."""
        spec = super().spec(implementation, scale)
        return spec.but(settings=spec.settings.but(start_from_row=""))

    def needs(self) -> tuple[str, ...]:
        return self.loss.needs()

    def named_code(self) -> tuple[str, ...]:
        return self.loss.named_code()

    def training_code(self) -> tuple[str, ...]:
        return self.loss.implementations()

    def departures(self) -> list[str]:
        found = super().departures()
        if self.start_from_row:
            found.append(f"started from the weights of the row '{self.start_from_row}'")
        if not self.weights and self.loss != type(self).model_fields["loss"].default:
            found.append(f"trained on {self.loss.description()}")
        return found


def size_of(method: Method, sizes: tuple[str, ...]) -> str:
    """How these settings compare with their defaults."""
    ratios = [getattr(method, name) / type(method).model_fields[name].default for name in sizes]
    if not ratios:
        return ""
    if set(ratios) == {1}:
        return "published"
    return "narrow" if max(ratios) <= 1 else "resized"


def perceptual_needs(perceptual: Perceptual) -> tuple[str, ...]:
    return () if perceptual == "none" else (perceptual,)


def perceptual_departures(perceptual: Perceptual) -> list[str]:
    return {"vgg19": [], "vgg16": ["VGG-16 in place of VGG-19"], "none": ["no VGG-19 term in the loss"]}[perceptual]


def share_of(train: Training, share: float) -> Training:
    return train.but(steps=max(round(train.steps * share), 1))
