"""The setting `loss`: weighted terms, each with its own settings. Nothing here imports torch."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_serializer,
    model_validator,
)

from methods.facts import CodeName
from zoomkit.degradations.recipes import Degradation, RealEsrgan
from zoomkit.errors import unknown
from zoomkit.settings import Settings

Target = Literal["sharpened", "plain", "always-sharpened"]
Beta = Annotated[float, Field(ge=0, lt=1)]
_VGG19_LAYERS = [
    name
    for stage, count in enumerate((2, 2, 4, 4, 4), start=1)
    for name in (*(f"{kind}{stage}_{n}" for n in range(1, count + 1) for kind in ("conv", "relu")), f"pool{stage}")
]


class Term(Settings):
    """A term may be written as its weight alone."""

    title: ClassVar[str]

    weight: NonNegativeFloat = 1
    # `sharpened` holds only where the degradation makes such a target. `always-sharpened` makes its own.
    target: Target = "sharpened"

    @model_validator(mode="before")
    @classmethod
    def _from_weight(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Term) else {"weight": value}

    def chosen(self) -> dict[str, Any]:
        """Returns the settings that differ from their defaults, apart from the weight."""
        return self.model_dump(exclude_defaults=True, exclude={"weight"})

    def details(self) -> list[str]:
        """Returns what a table says of it beside its weight."""
        return [_in_words(key, value) for key, value in self.chosen().items()]

    def needs(self) -> tuple[str, ...]:
        """Returns the pretrained networks that it loads."""
        return ()


def _in_words(key: str, value: Any) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{name}={item}" for name, item in value.items())
    return f"{key.replace('_', ' ')} {value.name if isinstance(value, Path) else value}"


class L1(Term):
    title = "L1"


class L2(Term):
    title = "L2"


class Charbonnier(Term):
    title = "Charbonnier"

    eps: PositiveFloat = 1e-6  # It is added to the squared error. BasicSR's default is 1e-12.


class Fft(Term):
    title = "FFT"


class Ssim(Term):
    title = "SSIM"


class Lpips(Term):
    title = "LPIPS-VGG"

    def needs(self) -> tuple[str, ...]:
        return ("vgg16",)


class Perceptual(Term):
    """The distance between VGG's features. The default layers are Real-ESRGAN's."""

    title = "perceptual"

    network: Literal["vgg19", "vgg16"] = "vgg19"
    layers: dict[str, NonNegativeFloat] = {"conv1_2": 0.1, "conv2_2": 0.1, "conv3_4": 1, "conv4_4": 1, "conv5_4": 1}
    distance: Literal["l1", "l2", "frobenius"] = "l1"
    normalise: bool = True  # Whether ImageNet's mean and deviation are taken out of the image.
    range_norm: bool = False  # Whether the image is first mapped from [-1, 1] to [0, 1], as BasicSR can.

    @field_validator("layers", mode="before")
    @classmethod
    def _as_mapping(cls, layers: Any) -> Any:
        names = [layers] if isinstance(layers, str) else layers
        return dict.fromkeys(map(str, names), 1) if isinstance(names, list | tuple) else layers

    @field_validator("layers")
    @classmethod
    def _are_layers(cls, layers: dict[str, float]) -> dict[str, float]:
        if strange := [name for name in layers if name not in _VGG19_LAYERS]:
            raise ValueError(unknown("layer", strange[0], _VGG19_LAYERS))
        if not any(layers.values()):
            raise ValueError("give at least one layer a weight above 0.")
        return {name: layers[name] for name in _VGG19_LAYERS if layers.get(name)}

    def layer_weights(self) -> dict[str, float]:
        """VGG-16 has no fourth layer in a stage, so its third and last stands in."""
        weights: dict[str, float] = {}
        for name, weight in self.layers.items():
            own = name.replace("_4", "_3") if self.network == "vgg16" else name
            weights[own] = weights.get(own, 0) + weight
        return weights

    def details(self) -> list[str]:
        found = ["VGG-19" if self.network == "vgg19" else "VGG-16 in place of VGG-19"]
        if "layers" in self.chosen():
            found.append(" + ".join(_weighted(weight, name) for name, weight in self.layer_weights().items()))
        others = {key: value for key, value in self.chosen().items() if key not in ("network", "layers")}
        return found + [_in_words(key, value) for key, value in others.items()]

    def needs(self) -> tuple[str, ...]:
        return (self.network,)


class Style(Perceptual):
    """The distance between the Gram matrices of VGG's features."""

    title = "style"


class Gan(Term):
    """The adversarial term, with its critic and that critic's training."""

    title = "GAN"

    target: Target = "plain"
    kind: Literal["plain", "relativistic", "hinge", "least-squares", "relativistic-least-squares"] = "plain"
    real_label: float = 1
    fake_label: float = 0
    critic: CodeName = "unet"  # Or `vgg`, or a class of the user's.
    width: PositiveInt = 64  # Of the first layer of `unet` and `vgg`.
    skips: bool = True  # Whether `unet` has its skip connections.
    size: Literal[128, 256] = 128  # The side of the targets that `vgg` is made for.
    args: dict[str, Any] = {}  # Of the user's class.
    critic_weights: Path | None = None  # A checkpoint from which the critic starts.
    # The critic's optimiser has these four, and otherwise the settings of `train`.
    lr: PositiveFloat | None = None
    beta1: Beta | None = None
    beta2: Beta | None = None
    weight_decay: NonNegativeFloat | None = None
    warmup_steps: NonNegativeInt = 0  # In so many first steps only the critic learns.
    interval: PositiveInt = 1  # The network learns in every step whose number is a multiple of this.
    # Whether the critic runs again for its own loss, as in BasicSR. Spectral norm changes a little with each pass.
    fresh_passes: bool = False

    @field_validator("critic")
    @classmethod
    def _is_a_critic(cls, name: str) -> str:
        if ":" not in name and name.lower() not in ("unet", "vgg"):
            raise ValueError(unknown("critic", name, ["unet", "vgg", "FILE.py:Class"]))
        return name if ":" in name else name.lower()

    @model_validator(mode="after")
    def _uses_all(self) -> Self:
        used = {"unet": {"width", "skips"}, "vgg": {"width", "size"}}.get(self.critic, {"args"})
        if unused := sorted(self.chosen().keys() & {"width", "skips", "size", "args"} - used):
            raise ValueError(f"`{unused[0]}` does nothing for the critic {Path(self.critic).name}: leave it out.")
        if self.kind == "hinge" and (self.real_label, self.fake_label) != (1, 0):
            raise ValueError("the hinge loss has no labels: leave them out.")
        return self

    @property
    def first_network_step(self) -> int:
        """The number of the first step in which the network learns."""
        return (self.warmup_steps // self.interval + 1) * self.interval

    def optimiser_changes(self) -> dict[str, float]:
        """Returns how the critic's `train` differs from the network's."""
        return self.model_dump(include={"lr", "beta1", "beta2", "weight_decay"}, exclude_none=True)

    def details(self) -> list[str]:
        critic = {"unet": "U-Net", "vgg": "VGG-style"}.get(self.critic, "the row's own")
        others = {key: value for key, value in self.chosen().items() if key not in ("kind", "critic")}
        return [self.kind, f"{critic} critic", *(_in_words(key, value) for key, value in others.items())]


class OwnTerm(Term):
    """A function of (prediction, target), or a class whose instances are such."""

    name: CodeName  # As `FILE.py:name` or an import string.
    args: dict[str, Any] = {}  # Of the class, or further ones of the function.

    @field_validator("name")
    @classmethod
    def _names_code(cls, name: str) -> str:
        if ":" not in name:
            raise ValueError("name the function too, as in losses.py:edges.")
        return name

    def details(self) -> list[str]:
        return [_in_words(key, value) for key, value in self.chosen().items() if key != "name"]


class Loss(Settings):
    """The sum of some weighted terms. One with a weight of 0 is left out, and one term may be written as its name.

    The user's own terms are written beside the others, under names of the user's choice.
    """

    l1: L1 | None = None
    l2: L2 | None = None
    charbonnier: Charbonnier | None = None
    fft: Fft | None = None
    ssim: Ssim | None = None
    lpips: Lpips | None = None
    perceptual: Perceptual | None = None
    style: Style | None = None
    gan: Gan | None = None
    own: dict[str, OwnTerm] = {}

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, written: Any) -> Any:
        if not isinstance(written, str | dict):
            return written
        known, terms = [name for name in cls.model_fields if name != "own"], as_mapping(written)
        if strange := [key for key, term in terms.items() if key not in known and not _is_own(term)]:
            raise ValueError(unknown("loss", strange[0], [*known, "FILE.py:function"]))
        own = {key: terms.pop(key) for key in sorted(terms) if key not in known}
        return terms | {"own": own}

    @field_validator("*")
    @classmethod
    def _without_weightless(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: term for name, term in value.items() if term.weight}
        return value if value and value.weight else None

    @model_validator(mode="after")
    def _has_a_term(self) -> Self:
        if not self.terms:
            raise ValueError("give at least one term a weight above 0.")
        return self

    @model_serializer
    def _as_written(self) -> Any:
        """Returns its shortest spelling, so that equal losses have one key."""
        (name, first), *others = self.terms.items()
        if not others and first.weight == 1:
            if not first.chosen():
                return name
            if isinstance(first, OwnTerm) and first.chosen().keys() == {"name"} and name == _name_for(first.name):
                return first.name
        return {
            name: {"weight": float(term.weight), **term.chosen()} if term.chosen() else float(term.weight)
            for name, term in self.terms.items()
        }

    @property
    def terms(self) -> dict[str, Term]:
        return {name: term for name, term in self if isinstance(term, Term)} | dict(self.own)

    def under(self, recipe: Degradation | None) -> Self:
        """Returns it with the recipe's choice of target in each term that has not made its own."""
        if not isinstance(recipe, RealEsrgan):
            return self

        def aimed(term: Term) -> Term:
            is_sharpened = recipe.gan_gt_usm if isinstance(term, Gan) else recipe.l1_gt_usm
            return term if "target" in term.chosen() else term.but(target="sharpened" if is_sharpened else "plain")

        built_in = {name: aimed(term) for name, term in self if isinstance(term, Term)}
        return self.but(**built_in, own={name: aimed(term) for name, term in self.own.items()})

    def needs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.terms.values() for name in term.needs()))

    def named_code(self) -> tuple[str, ...]:
        critics = [self.gan.critic] if self.gan and ":" in self.gan.critic else []
        return (*(term.name for term in self.own.values()), *critics)

    def implementations(self) -> tuple[str, ...]:
        """Returns the code that computes it. Plain L1 counts as the harness's own."""
        terms = () if self == PLAIN_L1 else ("methods.losses.objective:Objective",)
        return (
            (*terms, "methods.losses.adversary:judge", "methods.losses.adversary:build_critic") if self.gan else terms
        )

    def description(self) -> str:
        """Returns it as tables say it, as in "L1 + 0.05 FFT"."""
        words = []
        for name, term in self.terms.items():
            details = f" ({', '.join(term.details())})" if term.details() else ""
            title = f"the row's own {name}" if isinstance(term, OwnTerm) else term.title
            words.append(_weighted(term.weight, title) + details)
        return " + ".join(words)


def _weighted(weight: float, name: str) -> str:
    return name if weight == 1 else f"{weight:g} {name}"


def _is_own(term: Any) -> bool:
    return isinstance(term, dict) and "name" in term


def _name_for(reference: str) -> str:
    """Returns the name of a term that is written as its code. It must not pass for one of ours."""
    name = re.sub(r"\W", "_", reference.rpartition(":")[2])
    return f"own_{name}" if name.lower() in Loss.model_fields else name


def as_mapping(written: str | dict[Any, Any]) -> dict[str, Any]:
    """Returns a loss as it was written, with a name and a mapping for each term."""
    terms: dict[str, Any] = {}
    for key, value in ({written: 1} if isinstance(written, str) else written).items():
        name = str(key)
        if isinstance(value, str) and ":" in value:
            value = {"name": value}
        term = value if isinstance(value, dict) else {"weight": 0 if value is None else value}
        if ":" in name:
            name, term = _name_for(name), {"name": name} | term
        name = name.lower() if name.lower() in Loss.model_fields else name
        if name in terms:
            raise ValueError(f"two terms are called {name}: write one as `other: {{name: FILE.py:function}}`.")
        terms[name] = term
    return terms


PLAIN_L1 = Loss.model_validate("l1")
