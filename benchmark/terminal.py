"""Results go to standard output; progress, warnings and errors to standard error."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

# No markup: a file called `[red].png` is only a name.
results = Console(markup=False, highlight=False, emoji=False)
errors = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    errors.print(" ".join(message.splitlines()), soft_wrap=True)


def working(items: Sequence[T], description: str) -> Iterable[T]:
    """The items, with a progress bar in a terminal."""
    return track(items, description, console=errors, transient=True, disable=not errors.is_terminal)
