import shlex
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from methods.facts import CodeName, Facts
from methods.network import NetworkWithLoss
from zoomkit.settings import Domain

SCALE_ARGUMENTS = ("scale", "upscale", "up_scale", "upscale_factor", "upscaling_factor", "scale_factor", "sf")
# How a network of one or four channels gets a picture: its luma, each plane by itself, or with an opaque alpha.
Channels = Literal["luma", "each", "rgba"]


class PlainNetwork(NetworkWithLoss):
    """What `module`, `basicsr` and `spandrel` share: a network that was not written for this harness."""

    args: dict[str, Any] = {}  # Of its class. One that takes the scale gets it unasked.
    skip: bool = False  # Whether the bicubic enlargement is added to its output.
    channels: Channels | None = None  # By default a network of one channel gets the luma.

    @classmethod
    def scale_in(cls, settings: dict[str, Any]) -> int | None:
        args = settings["args"] if isinstance(settings.get("args"), dict) else {}
        return next((args[name] for name in SCALE_ARGUMENTS if isinstance(args.get(name), int)), None)

    def refusal(self, scale: int) -> str:
        own = self.scale_in({"args": self.args})
        return f"the method's args are for x{own}" if own not in (None, 1, scale) else super().refusal(scale)

    def departures(self) -> list[str]:
        return super().departures() + (["bicubic added to its output"] if self.skip else [])


class CalledNetwork(PlainNetwork):
    """What `module` and `basicsr` share: any class, which nothing describes. The harness finds out how to call it."""

    belonging = {"network": ("args", "argv", "forward_args", "output", "channels", "after_bicubic")}

    network: CodeName
    argv: tuple[str, ...] = ()  # The command line for code that parses one.
    forward_args: dict[str, Any] = {}  # Beside the pixels. One that takes the scale or the size gets it unasked.
    output: int | str | None = None  # The index or key of the image, if it returns several.
    after_bicubic: bool = False  # Whether it is given the bicubic enlargement, as SRCNN is.

    @field_validator("network")
    @classmethod
    def _names_a_class(cls, name: str) -> str:
        if name and (":" not in name or name.endswith(".py")):
            raise ValueError(f"name the class too, as in {name.rpartition('/')[2]}:Net.")
        return name

    @field_validator("argv", mode="before")
    @classmethod
    def _as_words(cls, words: Any) -> Any:
        if isinstance(words, str):
            return shlex.split(words)
        return [str(word) for word in words] if isinstance(words, list | tuple) else words

    def shown_title(self) -> str:
        return self.network.rpartition(":")[2] or self.facts.title

    def named_code(self) -> tuple[str, ...]:
        return (self.network, *super().named_code()) if self.network else super().named_code()

    def command_lines(self) -> dict[str, tuple[str, ...]]:
        return {self.network: self.argv} if self.network and self.argv else {}

    def departures(self) -> list[str]:
        return super().departures() + (["applied after bicubic"] if self.after_bicubic else [])


class Module(CalledNetwork):
    """Any `nn.Module` that maps pixels to pixels, named as `network`, with given `weights` or trained here."""

    facts = Facts(name="module", title="module", scales=tuple(range(2, 9)), licence="that of the network's code")
    part = "methods.module.modules:ModulePart"

    range: Literal[1, 255] = 1  # White, in its input and its output.
    domain: Literal["raw", "rgb", "raw-to-rgb"] = "rgb"  # For RAW it maps four planes to four.

    @model_validator(mode="after")
    def _suits_its_domain(self) -> Self:
        if not self.network:
            raise ValueError("name the `network`, as in arch.py:Net.")
        if self.domain == "raw-to-rgb" and (self.skip or self.after_bicubic or self.channels):
            raise ValueError("`skip`, `after_bicubic` and `channels` need an output like the input: leave them out.")
        if self.domain == "raw" and self.channels not in (None, "each"):
            raise ValueError(f"`channels: {self.channels}` is for RGB: choose `each`, or change the `domain`.")
        return self

    @property
    def domains(self) -> tuple[Domain, Domain]:  # type: ignore[override]
        return ("raw", "rgb") if self.domain == "raw-to-rgb" else (self.domain, self.domain)

    def refusal(self, scale: int) -> str:
        # From planes to pixels it enlarges by twice the scale, and its argument may count either way.
        if self.domain == "raw-to-rgb" and self.scale_in({"args": self.args}) == 2 * scale:
            return self.but(args={}).refusal(scale)
        return super().refusal(scale)

    def comparable(self, values: dict[str, Any], scale: int) -> dict[str, Any]:
        from methods.catalogue import default_arguments

        unasked = default_arguments(self.network, dict.fromkeys(SCALE_ARGUMENTS, 1 if self.after_bicubic else scale))
        # Their texts are compared, because 1, 1.0 and True are equal and may yet build different networks.
        chosen = {name: value for name, value in values.get("args", {}).items() if repr(value) != unasked.get(name)}
        return values | {"args": chosen}
