"""What formats 1 and 2 said of a method, in today's terms. Exported files and the migration share these steps."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from safetensors.numpy import load_file

from methods.schedules import without_unused

Values = dict[str, Any]
T = TypeVar("T")
# Release 0.1.0's networks of these two methods have one of these tensors, and the authors' have none.
_DUAL_LENS = ("dcsr", "selfdzsr")
_DUAL_LENS_TENSORS = ("network.matcher.0.weight", "network.zoom.normalise.weight")
# In format 2 these two have a tensor that is 1 for the authors' layers. It is 0 or absent for those of 0.1.0.
_MARKED, _MARK = ("lp-kpn", "zoom-learn-zoom"), "official_layers.mark"
ZIC_PLUS_SWITCHES = ("demosaiced_skip", "bias_free")
_KEYS_OF_EVERY_TRAINING = {"steps", "batch", "patch", "lr", "optimiser", "weight_decay", "clip", "drop"}
_FIXED_IN_FORMAT_1: dict[str, Values] = {
    "ikc": {"corrections": 7, "code_side": 256},
    "zedusr": {"mirror_edges": True},
}


def is_retired(method: str, settings: Values, read_weights: Callable[[], Mapping[str, Any]]) -> bool:
    """Returns whether weights of format 2 are a retired method's. Only their tensors show if they came from 0.1.0."""
    if method == "zic+":
        return not all(settings.get(switch) for switch in ZIC_PLUS_SWITCHES)
    if method in _DUAL_LENS:
        return any(name.endswith(_DUAL_LENS_TENSORS) for name in read_weights())
    return method in _MARKED and not any(name.endswith(_MARK) and mark for name, mark in read_weights().items())


def without_mark(state: Mapping[str, T]) -> dict[str, T]:
    return {name: tensor for name, tensor in state.items() if not name.endswith(_MARK)}


def upgrade_train(method: str, train: Values) -> Values:
    """Returns a complete `train` with what the training really used, and without what it ignored."""
    train = {key: value for key, value in train.items() if value is not None or key not in ("schedule", "drops")}
    if "drops" in train:
        train["drops"] = [share for share in train["drops"] if share < 1]
    if method in _DUAL_LENS:
        train["beta2"] = 0.999
    return without_unused(train)


def _with_trainings_upgraded(method: str, value: Any) -> Any:
    """A user's method may have more settings of the type `Training` than `train`, under any name and at any depth."""
    if isinstance(value, list):
        return [_with_trainings_upgraded(method, item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() >= _KEYS_OF_EVERY_TRAINING:
        return upgrade_train(method, value)
    return {key: _with_trainings_upgraded(method, item) for key, item in value.items()}


def upgrade_settings(method: str, settings: Values, stored_format: int) -> Values:
    """Returns a method's complete settings, with the values that it had for those that it has gained since."""
    settings = _with_trainings_upgraded(method if stored_format > 1 else "", settings)
    if method == "external":
        settings = {key: value for key, value in settings.items() if key not in ("train", "start_from")}
    if "kernel_softmax" in settings:  # It is ZIC, or a subclass of the user's.
        settings = {"demosaiced_skip": False, "detail_gate": False} | settings
    if stored_format == 1:
        settings |= _FIXED_IN_FORMAT_1.get(method, {})
    if method == "zic+" and not is_retired(method, settings, dict):
        settings = {key: value for key, value in settings.items() if key not in ZIC_PLUS_SWITCHES}
    return settings


def upgrade_card(card: Values, path: Path) -> Values:
    """Returns what a file that format 2 exported says of itself. Such a card has no number of its format."""
    if "format" in card:
        return card
    retired = is_retired(card["method"], card["settings"], lambda: load_file(path))
    return card | {"retired": retired, "settings": upgrade_settings(card["method"], card["settings"], 2)}
