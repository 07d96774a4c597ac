"""How the setting `loss` is overridden before it is typed.

A mapping names all the terms that it wants, so `loss: {l2: 1}` has no L1. A dotted key changes one thing and keeps the
rest, so `loss.fft: 0.1` adds to the method's own loss. Dotted keys therefore stay so until the method is known.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from methods.catalogue import is_file
from methods.losses.facts import Perceptual, as_mapping
from zoomkit.errors import UserError

LOSS = "loss"


def is_loss(keys: list[str]) -> bool:
    """Whether these keys of a row's settings, or of an experiment, lead to a method's `loss`."""
    return keys == [LOSS] or (len(keys) == 3 and (keys[0], keys[2]) == ("settings", LOSS))


def is_amendment(key: object) -> bool:
    return str(key).startswith(f"{LOSS}.")


def ready_to_amend(loss: str | dict[str, Any], amended: Collection[tuple[str, ...]]) -> dict[str, Any]:
    """Returns the terms with all written out that these keys would otherwise replace. Each key starts with `loss`."""
    try:
        terms = as_mapping(loss)
    except ValueError as error:
        raise UserError(f"{LOSS}: {error}") from error
    added = {name for _, name, *rest in amended if rest in ([], ["weight"], ["name"])}
    for _, name, *rest in amended:
        if name not in terms.keys() | added:
            raise UserError(
                f"the loss has no term {name}, so `{rest[0]}` would do nothing: give the term a weight too."
            )
        if name in ("perceptual", "style") and len(rest) > 1 and rest[0] == "layers":
            terms[name] = {"layers": Perceptual().layers} | terms.get(name, {})
    return terms


def with_shared_forms(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns two layers of terms in forms that merge: a weight alone keeps the other layer's settings of its term."""
    detailed = {
        name for name in lower.keys() & upper.keys() if isinstance(lower[name], dict) or isinstance(upper[name], dict)
    }

    def spelled_out(terms: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: {"weight": term} if name in detailed and isinstance(term, int | float) else term
            for name, term in terms.items()
        }

    return spelled_out(lower), spelled_out(upper)


def loss_paths(key: str, value: Any, change: Callable[[str], str]) -> Any:
    """Returns a loss, or the piece of one under a key, with its paths changed. A term's name may be a file too."""
    keys = key.split(".")
    if "args" in keys:
        return value
    if isinstance(value, list | tuple):
        return [loss_paths(key, item, change) for item in value]
    if isinstance(value, dict):
        return {
            change(name) if is_file(str(name)) else name: loss_paths(str(name), item, change)
            for name, item in value.items()
        }
    is_path = isinstance(value, str) and (is_file(value) or keys[-1] == "critic_weights")
    return change(value) if is_path else value
