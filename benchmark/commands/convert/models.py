"""What each `model_type` does with the other options."""

from dataclasses import dataclass

from benchmark.commands.convert.options import Section


@dataclass(frozen=True)
class ModelType:
    has_critic: bool = False
    is_relativistic: bool = False
    can_degrade: bool = False  # Whether it makes its inputs as Real-ESRGAN does.


_MODELS = {
    "SRModel": ModelType(),
    "SwinIRModel": ModelType(),  # It only pads its input, which the method `basicsr` does for any network.
    "SRGANModel": ModelType(has_critic=True),
    "ESRGANModel": ModelType(has_critic=True, is_relativistic=True),
    "RealESRNetModel": ModelType(can_degrade=True),
    "RealESRGANModel": ModelType(has_critic=True, can_degrade=True),
}
_OF_HAT = {"HATModel": "SwinIRModel", "RealHATMSEModel": "RealESRNetModel", "RealHATGANModel": "RealESRGANModel"}


def registered_name(section: Section, key: str = "type") -> str:
    """BasicSR registers some classes with a suffix, so that Real-ESRGAN's package can have their plain names."""
    return section.text(key).removesuffix("_basicsr")


def model_type(options: Section) -> ModelType:
    name = registered_name(options, "model_type")
    if name in _OF_HAT:
        options.note("model_type", f"{name} is HAT's own, and is taken for {_OF_HAT[name]}")
    if model := _MODELS.get(_OF_HAT.get(name, name)):
        return model
    model = ModelType(has_critic="network_d" in options, can_degrade="resize_prob" in options)
    nearest = next(known for known, other in _MODELS.items() if other == model)
    options.refuse("model_type", f"{name} may train or test in its own way, and the rest is read as for {nearest}")
    return model
