"""What is said of an exception in a network's code: where it arose, and what usually mends it."""

import re
import sys
import traceback
from pathlib import Path
from traceback import FrameSummary

from methods.provenance.places import is_installed, is_ours
from zoomkit.errors import UserError

_REMEDIES = {
    r"channels, but got|input\[.*channels": (
        "RAW has 4 planes and RGB 3: make its `domain` or `channels` and its first layer agree."
    ),
    r"does not enlarge|returned shape": "Give the network the scale that it is run at, or pass --scale.",
    r"is invalid for input of size|must match the size|Sizes of tensors must match|not divisible": (
        "If it takes only some sizes, give its `multiple` and a train.patch that fits. Otherwise check its scale."
    ),
    r"view size is not compatible": "Use `reshape` in place of `view`.",
    r"does not require grad|empty parameter list": "Its output must come from its parameters, with no `detach`.",
    r"inplace operation": "Do not change in place a tensor that the backward pass needs.",
    r"OutOfMemory|MemoryError|can't allocate memory": "Lower --tile, or train.batch or train.patch.",
    r"same device|CUDA|NVIDIA": "Make new tensors on the input's device, and keep constants with `register_buffer`.",
    r"forward\(\).*argument|positional argument|'Input'|not Input|\(Input,": (
        "A part's `forward` takes one Input, which has `.pixels`. A module's takes a tensor, and its `forward_args`."
    ),
    r"not finite|diverged": "Lower train.lr, or look for a division by zero or the root of one.",
    r"No module named": "Install that package, or put it beside the file.",
    r"FileNotFoundError": "Run from the folder that the code expects, or give it the file's whole path.",
}
_ANY_REMEDY = "Correct that line, or the settings that lead to it."
_FRAMEWORKS = ("torch", "lightning", "lightning_utilities", "typer", "click")
# An exception that has passed through one of these files arose as a method was built, loaded or run.
_RUNNERS = ("methods/inference.py", "methods/calling.py", "benchmark/stages/parts.py")


def remedy_for(error: BaseException) -> str:
    return next((remedy for sign, remedy in _REMEDIES.items() if re.search(sign, _named(error))), "")


def own_frames(error: BaseException) -> list[FrameSummary]:
    """The user's lines of its traceback. For a network from a library, they are that library's."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [index for index, frame in enumerate(frames) if is_ours(Path(frame.filename).resolve())]
    # Whatever comes before our first line is the program that called us.
    foreign = [frame for index, frame in enumerate(frames) if index not in ours and index > min(ours, default=-1)]
    foreign = [frame for frame in foreign if not frame.filename.startswith("<frozen")]
    users = [frame for frame in foreign if not is_installed(Path(frame.filename).resolve())]
    return users or [frame for frame in foreign if _is_in_networks_library(Path(frame.filename))]


def _is_in_networks_library(path: Path) -> bool:
    packages = (path.relative_to(entry).parts[0] for entry in sys.path if entry and path.is_relative_to(entry))
    names = {package.removesuffix(".py") for package in packages}
    return names.isdisjoint(_FRAMEWORKS) and names.isdisjoint(sys.stdlib_module_names)


def place_of(error: BaseException) -> str:
    """Returns " in arch.py, line 3" for the last of its own frames, or nothing."""
    return "".join(f" in {Path(frame.filename).name}, line {frame.lineno}" for frame in own_frames(error)[-1:])


def has_users_frames(error: BaseException) -> bool:
    return any(not is_installed(Path(frame.filename).resolve()) for frame in own_frames(error))


def arose_in_a_method(error: BaseException) -> bool:
    files = (Path(frame.filename).as_posix() for frame in traceback.extract_tb(error.__traceback__))
    return has_users_frames(error) or any(file.endswith(_RUNNERS) for file in files)


def own_lines(error: BaseException) -> str:
    return "".join(traceback.format_list(own_frames(error))).rstrip()


def in_one_line(error: Exception) -> str:
    """The error with its place and its remedy."""
    if isinstance(error, UserError):
        return str(error)
    place = place_of(error)
    remedy = remedy_for(error) or (_ANY_REMEDY if place else "")
    return f"{type(error).__name__}{place}: {str(error).rstrip('.')}. {remedy}".rstrip()


def explain(error: Exception) -> str:
    """The error on the first line, then its remedy and the user's own part of the traceback."""
    if isinstance(error, UserError):
        return str(error)
    lines, remedy = own_lines(error), remedy_for(error)
    told = [_named(error), *([f"Likely remedy: {remedy or _ANY_REMEDY}"] if remedy or lines else [])]
    return "\n".join([*told, *(["Traceback (most recent call last):", lines] if lines else [])])


def _named(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
