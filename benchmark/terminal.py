"""Results go to standard output; progress, warnings and errors to standard error."""

from rich.console import Console

# No markup: a file called `[red].png` is only a name.
results = Console(markup=False, highlight=False, emoji=False)
errors = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    errors.print(" ".join(message.splitlines()), soft_wrap=True)
