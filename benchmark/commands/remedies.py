"""What `check` says of an exception: where in the user's code it arose, and what usually mends it."""

import re
import traceback
from pathlib import Path

from methods.provenance.places import is_installed, is_ours
from zoomkit.errors import UserError

_REMEDIES = {
    r"channels, but got|input\[.*channels": "RAW has 4 planes and RGB 3: make its domain and first layer agree.",
    r"does not enlarge|returned shape": "Give the network the scale that it is run at, or pass --scale.",
    r"is invalid for input of size|must match the size|Sizes of tensors must match|not divisible": (
        "If it takes only some sizes, give its `multiple` and a train.patch that fits. Otherwise check its scale."
    ),
    r"view size is not compatible": "Use `reshape` in place of `view`.",
    r"does not require grad|empty parameter list": "Its output must come from its parameters, with no `detach`.",
    r"inplace operation": "Do not change in place a tensor that the backward pass needs.",
    r"same device|CUDA": "Make new tensors on the input's device, and keep constants with `register_buffer`.",
    r"positional argument|Input": "A part's `forward` takes one Input, which has `.pixels`. A module's takes a tensor.",
    r"not finite|diverged": "Lower train.lr, or look for a division by zero or the root of one.",
    r"No module named": "Install that package, or put it beside the file.",
}


def explain(error: Exception) -> str:
    """The error on the first line, then its remedy and the user's own part of the traceback."""
    if isinstance(error, UserError):
        return str(error)
    lines = [f"{type(error).__name__}: {error}"]
    lines += [f"Likely remedy: {remedy}" for sign, remedy in _REMEDIES.items() if re.search(sign, lines[0])][:1]
    frames = traceback.extract_tb(error.__traceback__)
    paths = [Path(frame.filename).resolve() for frame in frames]
    own = [frame for frame, path in zip(frames, paths, strict=True) if not is_ours(path) and not is_installed(path)]
    return "\n".join(
        [*lines, "Traceback (most recent call last):", "".join(traceback.format_list(own or frames[-4:])).rstrip()]
    )
