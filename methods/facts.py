"""What a method declares about itself. Nothing here imports torch, so plans and listings stay quick."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, SerializeAsAny

from zoomkit.settings import Domain, Settings


class Training(Settings):
    """The budget of a part. The harness draws the crops; the part owns its loss and optimiser."""

    steps: PositiveInt = 1000
    batch: PositiveInt = 4
    patch: Annotated[int, Field(ge=16, multiple_of=2)] = 48  # side of an input crop, in image pixels
    lr: PositiveFloat = 1e-3


class PartSpec(Settings):
    """One trainable piece of a method. Equal specs are trained once, whoever asks for them."""

    implementation: str  # "module:Class" of a LightningModule built as Class(spec, parents)
    scale: int
    domain_in: Domain
    domain_out: Domain
    train: Training | None  # None for weights that the part loads itself
    label: str = ""  # tells it from the method's other parts of the same name, in plans and W&B
    settings: SerializeAsAny[Settings] = Settings()
    starts_from: tuple[str, ...] = ()  # earlier parts of the same method, handed over as `parents`
    pairs: Literal["dataset", "bicubic"] = "dataset"  # the dataset's inputs, or its targets reduced
    needs: tuple[str, ...] = ()  # pretrained backbones, fetched before anything is trained
    sources: tuple[str, ...] = ()  # modules besides its own whose code decides the weights


@dataclass(frozen=True)
class Contract:
    """How the harness must call a method. Sizes are in samples of the input's planes."""

    domain_in: Domain
    domain_out: Domain
    halo: int  # context that `predict` needs on each side of a tile
    multiple: int = 1
    tiling: Literal["exact", "blended"] = "exact"


@dataclass(frozen=True)
class Facts:
    name: str
    title: str
    implementation: str  # "module:Class" of a Zoomer
    scales: tuple[int, ...] = (2, 3, 4, 8)
    citation: str = ""
    licence: str = ""
    sources: tuple[str, ...] = ()  # modules besides its own whose code decides a prediction
    stochastic: bool = False  # whether `adapt` draws random numbers


class Method(Settings):
    """A method's typed settings, and what follows from them."""

    facts: ClassVar[Facts]

    train: Training = Training()

    def contract(self, scale: int, data: Domain) -> Contract:
        """`data` is the domain that the dataset comes in."""
        raise NotImplementedError

    def parts(self, scale: int) -> dict[str, PartSpec]:
        return {}

    def effective(self) -> Self:
        """The same method with settings that make no difference reset, so that equal variants share work."""
        return self

    def departures(self) -> list[str]:
        """How these settings differ from the published method. Every table repeats them."""
        return []
