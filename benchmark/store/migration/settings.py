"""The settings of methods, as formats 1 and 2 stored them."""

from pathlib import Path
from typing import Any

from methods.catalogue import BUILT_IN
from methods.retired.earlier import ZIC_PLUS_SWITCHES, Values, is_retired, upgrade_settings, upgrade_train
from methods.retired.facts import RETIRED
from methods.schedules import lay_over

# The methods whose `train` was ignored, as was ZeDuSR's unless it was pretrained.
_UNTRAINED = ("bicubic", "zssr", "kernelgan", "external")


def _name_of(reference: str) -> str:
    """Returns the name of the built-in method that a row names, or in whose package a class lies."""
    if reference.lower() in BUILT_IN:
        return reference.lower()
    package = reference.rpartition(".")[0]
    return next((name for name, target in BUILT_IN.items() if target.rpartition(".")[0] == package), reference)


def upgrade_method(values: Values) -> Values:
    """Rows with a retired network and with today's can share this record, so only their parts tell them apart."""
    return values | {"settings": upgrade_settings(_name_of(values["reference"]), values["settings"], values["format"])}


def upgrade_part(values: Values, weights: Path | None) -> Values:
    spec, stored_format = values["spec"], values["format"]
    method = _name_of(spec["implementation"])
    if method in RETIRED and (stored_format == 1 or _holds_retired(method, spec["settings"], weights)):
        spec["implementation"] = RETIRED[method].part
    spec["raw_geometry"] = "bayer"  # Neither format knew another.
    if spec["train"]:
        spec["train"] = upgrade_train(method if stored_format > 1 else "", spec["train"])
    # What format 1 fixed affects only inference, and a part's settings have the defaults for that.
    spec["settings"] = upgrade_settings(method, spec["settings"], 2)
    return values


def _holds_retired(method: str, settings: Values, weights: Path | None) -> bool:
    def read_weights() -> Any:
        import torch

        return torch.load(weights or "", "cpu", weights_only=True)

    try:
        return is_retired(method, settings, read_weights)
    except Exception:  # Weights that are missing or damaged fail in many ways, and no class can use them.
        return False


def upgrade_rows(values: Values) -> Values:
    for row in values["variants"]:
        row["settings"] = upgrade_settings(row["method"], row["settings"], values["format"])
    return values


def upgrade_experiment(values: Values, stored_format: int) -> Values:
    """Takes out the settings that were ignored and are now refused, and those that zic+ has lost."""
    shared = values["train"] = _used(values.get("train", {}), {})
    for method, settings in values.get("settings", {}).items():
        _upgrade_layer(method, settings, shared)
    for row in values.get("rows", ()):
        method, own = _name_of(row["method"]), row.get("settings", {})
        for settings in (own, *row.get("profiles", {}).values()):
            _upgrade_layer(method, settings, shared)
        if method == "zedusr" and not (values.get("settings", {}).get(method, {}) | own).get("pretrained"):
            own.pop("train", None)
    if (grid := values.get("grid")) and _name_of(grid["method"]) == "zic+":
        _upgrade_layer("zic+", grid["axes"], shared)
        values["grid"] = grid if grid["axes"] else None
    return values


def _upgrade_layer(method: str, settings: Values, shared: Values) -> None:
    if method in _UNTRAINED:
        settings.pop("train", None)
    if "train" in settings:
        settings["train"] = _used(settings["train"], shared)
    for switch in ZIC_PLUS_SWITCHES if method == "zic+" else ():
        settings.pop(switch, None)


def _used(train: Values, below: Values) -> Values:
    """Returns one layer of `train` without the keys that were ignored, given the layer below it."""
    used = upgrade_train("", lay_over(below, train))
    return {key: used.get(key) for key, value in train.items() if key in used or value is None}
