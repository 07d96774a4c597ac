"""Keeping a replay from touching what the user's code wrote in a real training, such as its log or its own weights.

A file that the user's code opens for writing becomes the null device. Any other change is refused before it is made.
"""

import builtins
import io
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, wraps
from types import FrameType
from typing import Any
from unittest.mock import patch

from methods.provenance.loading import users_modules
from methods.provenance.places import is_users_module

_CHANGES = ("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.link", "os.truncate", "shutil.rmtree")
_OUTSIDE = ("subprocess.Popen", "os.system", "socket.connect", "socket.sendto")
_THREAD_STARTERS = ("start_new_thread", "start_joinable_thread")  # Not every Python raises an audit event for them.
# Libraries' functions that write files. Many do so in compiled code, which raises no audit event.
_WRITERS = re.compile(
    r"save(_file|_model|_image|_pretrained|fig|z|z_compressed|txt|mat)?|im(write|save)|write_(png|jpeg|file|video)"
    r"|export|tofile|to_csv"
)
_this_thread = threading.local()


class Refused(BaseException):
    """The user's code was about to change something outside the replay. It passes that code's own handlers."""


@contextmanager
def harmless() -> Iterator[None]:
    """A library may still write for itself, as when it downloads a network's weights."""
    _listen()
    with ExitStack() as stack, _refusing(in_hook=False):
        for module in users_modules():
            for name, value in list(vars(module).items()):
                if isinstance(value, io.IOBase) and not value.closed and value.writable() and not value.isatty():
                    is_text = isinstance(value, io.TextIOBase)
                    null = stack.enter_context(open(os.devnull, "w" if is_text else "wb"))  # noqa: PTH123
                    stack.enter_context(patch.object(module, name, null))
        opening = _writing_nowhere(io.open)
        stack.enter_context(patch.object(builtins, "open", opening))
        stack.enter_context(patch.object(io, "open", opening))
        yield


def up_to_any_change(hook: Callable[..., Any]) -> Callable[..., Any]:
    """The hook, which now ends where it or a library would change a file, start a thread or use the network."""

    @wraps(hook, updated=())
    def cut_short(*arguments: Any, **options: Any) -> Any:
        with suppress(Refused), _refusing(in_hook=True):
            return hook(*arguments, **options)

    return cut_short


@contextmanager
def _refusing(in_hook: bool) -> Iterator[None]:
    profiler, before = sys.getprofile(), getattr(_this_thread, "in_hook", None)
    _this_thread.in_hook = in_hook
    sys.setprofile(_before_call)
    try:
        yield
    finally:
        sys.setprofile(profiler if callable(profiler) else None)
        _this_thread.in_hook = before


def _writing_nowhere(real_open: Callable[..., Any]) -> Callable[..., Any]:
    def opened(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        caller = sys._getframe(1)
        # A logger would keep the null device for the real training, so its file is refused instead.
        if set(mode) & set("wax") and caller.f_globals.get("__name__") != "logging" and _is_refused(caller):
            return real_open(os.devnull, mode.replace("x", "w"), *arguments, **options)
        return real_open(file, mode, *arguments, **options)

    return opened


@cache
def _listen() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if getattr(_this_thread, "in_hook", None) is None:
        return
    if event == "open":
        is_change = bool(arguments[2] & (os.O_CREAT | os.O_TRUNC | os.O_APPEND)) and arguments[0] != os.devnull
    elif event == "os.mkdir":
        is_change = not os.path.isdir(arguments[0])  # noqa: PTH112 (It may be bytes.)
    else:
        is_change = event in _CHANGES or (_this_thread.in_hook and event in _OUTSIDE)
    if is_change and _is_refused(sys._getframe(1)):
        raise Refused(f"it would change {arguments[0]}")


def _before_call(frame: FrameType, event: str, function: Any) -> None:
    if event == "call" and _WRITERS.fullmatch(name := frame.f_code.co_name):
        if not is_users_module(frame.f_globals.get("__name__")) and _is_refused(frame.f_back):
            raise Refused(f"it would write a file with {name}")
    elif event == "c_call" and _WRITERS.fullmatch(function.__name__) and _is_refused(frame):
        raise Refused(f"it would write a file with {function.__name__}")
    elif event == "c_call" and _this_thread.in_hook and function.__name__ in _THREAD_STARTERS and _is_refused(frame):
        raise Refused("it would start a thread")


def _is_refused(frame: FrameType | None) -> bool:
    """Whether a change from here is a hook's or the user's own. An import runs only once, and so must be real."""
    callers = []
    while frame and frame.f_globals.get("__name__") != __package__:
        if (name := frame.f_globals.get("__name__") or "").startswith(("importlib._bootstrap", "_frozen_importlib")):
            return False
        if name != __name__ and name.partition(".")[0] not in sys.stdlib_module_names:
            callers.append(name)
        frame = frame.f_back
    in_hook = getattr(_this_thread, "in_hook", None)
    return in_hook is not None and (in_hook or any(map(is_users_module, callers[:1])))
