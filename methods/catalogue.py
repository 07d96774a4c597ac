"""Finding methods by name."""

from pkgutil import resolve_name

from methods.facts import Method
from zoomkit.errors import UserError, unknown

BUILT_IN = {"bicubic": "methods.bicubic.facts:Bicubic", "zic": "methods.zic.facts:Zic"}


def find_method(name: str) -> type[Method]:
    """A built-in method by its name, or any other by its import string, `module:Class`."""
    if name not in BUILT_IN and ":" not in name:
        raise UserError(unknown("method", name, BUILT_IN))
    try:
        return resolve_name(BUILT_IN.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"method '{name}' cannot be imported ({error}): install it or correct the name.") from error
