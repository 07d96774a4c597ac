"""What a user's network was built with, so that a table can tick a switch that is on by default."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from inspect import signature
from typing import Any


def plain_arguments(kind: Callable[..., Any], args: Mapping[str, Any], unasked: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the given arguments and the defaults, as far as JSON can hold them. A class is given by its name."""
    defaults: dict[str, Any] = {}
    with suppress(ValueError):  # A compiled class has no signature.
        defaults = {
            name: own.default for name, own in signature(kind).parameters.items() if own.default is not own.empty
        }
    plain = {}
    for name, value in (defaults | {name: unasked[name] for name in defaults if name in unasked} | dict(args)).items():
        with suppress(TypeError, ValueError):
            plain[name] = json.loads(json.dumps(value.__name__ if isinstance(value, type) else value, allow_nan=False))
    return plain
