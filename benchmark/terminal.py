"""Results go to standard output; progress, warnings and errors to standard error."""

import io
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich import progress as bars
from rich.console import Console

T = TypeVar("T")
Progress = Callable[[int, int], None]  # Called with the work done, and the total.
SECONDS_BETWEEN_LINES = 10  # in a log file, which shows no bars

# On Windows a pipe or a file gets an old code page, in which a table's arrow would end the command.
if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
    sys.stdout.reconfigure(errors="backslashreplace")

# No markup: a file called `[red].png` is only a name.
results = Console(markup=False, highlight=False, emoji=False, force_jupyter=False)
errors = Console(stderr=True, markup=False, highlight=False, emoji=False, force_jupyter=False)


def say(message: str) -> None:
    errors.print(" ".join(message.splitlines()), soft_wrap=True)


def say_lines(text: str) -> None:
    if text:
        errors.print(text, soft_wrap=True)


def working(items: Sequence[T], description: str) -> Iterable[T]:
    """The items, with a progress bar in a terminal."""
    return bars.track(items, description, console=errors, transient=True, disable=not errors.is_terminal)


@contextmanager
def stages(name: str) -> Iterator[Callable[[str, int, int], None]]:
    """A function to call with (stage, done, total). It moves a bar in a terminal, and writes lines to a log."""
    said = time.monotonic()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal said
        display.update(bar, description=stage, completed=done, total=total)
        if not errors.is_terminal and time.monotonic() > said + SECONDS_BETWEEN_LINES:
            say(f"{name}: {stage} {done}/{total}")
            said = time.monotonic()

    with bars.Progress(console=errors, transient=True, disable=not errors.is_terminal) as display:
        bar = display.add_task("", total=None)
        yield report
