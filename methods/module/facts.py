from typing import Any, Literal

from pydantic import field_validator

from methods.facts import CodeName, Facts
from methods.network import NetworkMethod
from zoomkit.errors import unknown
from zoomkit.settings import Domain

LOSSES = ("l1", "l2", "charbonnier")
SCALE_ARGUMENTS = ("scale", "upscale", "up_scale", "upscale_factor", "upscaling_factor", "scale_factor", "sf")


class PlainNetwork(NetworkMethod):
    """What `module` and `spandrel` share: a network that was not written for this harness."""

    only_training = ("loss",)

    args: dict[str, Any] = {}  # Of its class. One that takes the scale gets it unasked.
    loss: CodeName = "l1"  # Or a function of (prediction, target).
    skip: bool = False  # Whether the bicubic enlargement is added to its output.

    @field_validator("loss")
    @classmethod
    def _is_a_loss(cls, name: str) -> str:
        if ":" not in name and name.lower() not in LOSSES:
            raise ValueError(unknown("loss", name, [*LOSSES, "FILE.py:function"]))
        return name if ":" in name else name.lower()

    @classmethod
    def scale_in(cls, settings: dict[str, Any]) -> int | None:
        args = settings["args"] if isinstance(settings.get("args"), dict) else {}
        return next((args[name] for name in SCALE_ARGUMENTS if isinstance(args.get(name), int)), None)

    def named_code(self) -> tuple[str, ...]:
        return (self.loss,) if ":" in self.loss else ()

    def refusal(self, scale: int) -> str:
        own = self.scale_in({"args": self.args})
        return f"the method's args are for x{own}" if own not in (None, 1, scale) else super().refusal(scale)

    def departures(self) -> list[str]:
        return super().departures() + (["bicubic added to its output"] if self.skip else [])


class Module(PlainNetwork):
    """Any `nn.Module` that maps pixels to pixels, named as `network`, with given `weights` or trained here."""

    facts = Facts(name="module", title="module", scales=tuple(range(2, 9)), licence="that of the network's code")
    part = "methods.module.modules:ModulePart"

    network: CodeName
    range: Literal[1, 255] = 1  # White, in its input and its output.
    domain: Domain = "rgb"  # For RAW it maps four planes to four.

    @field_validator("network")
    @classmethod
    def _names_a_class(cls, name: str) -> str:
        if ":" not in name or name.endswith(".py"):
            raise ValueError(f"name the class too, as in {name.rpartition('/')[2]}:Net.")
        return name

    @property
    def domains(self) -> tuple[Domain, Domain]:  # type: ignore[override]
        return self.domain, self.domain

    def shown_title(self) -> str:
        return self.network.rpartition(":")[2]

    def named_code(self) -> tuple[str, ...]:
        return self.network, *super().named_code()

    def comparable(self, values: dict[str, Any], scale: int) -> dict[str, Any]:
        from methods.catalogue import default_arguments

        unasked = default_arguments(self.network, dict.fromkeys(SCALE_ARGUMENTS, scale))
        # Their texts are compared, because 1, 1.0 and True are equal and may yet build different networks.
        chosen = {name: value for name, value in values.get("args", {}).items() if repr(value) != unasked.get(name)}
        return values | {"args": chosen}
