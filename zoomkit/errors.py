"""The error that blames the input rather than the program."""

import difflib
from collections.abc import Iterable, Sequence


class UserError(Exception):
    """A mistake that the user can put right. The message is one line: what is wrong, then the remedy."""


class WrongRange(UserError):
    """A method's output is on another scale than its input. Every image would fail alike, so a run stops."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """The message for a name that is not among the valid ones."""
    names = list(valid)
    nearest = difflib.get_close_matches(name.rpartition(".")[2].lower(), names, n=1)
    hint = f"did you mean '{nearest[0]}'? " if nearest else ""
    return f"unknown {kind} '{name}': {hint}Choose from {', '.join(names)}."


def first_few(names: Sequence[str], most: int) -> str:
    """Returns a list for a message, as in "a, b, c and 4 more"."""
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most} more" if len(names) > most else listed
