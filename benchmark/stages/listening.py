"""How a sweep's trial hears of the trainings that run in its own process."""

from collections.abc import Callable
from contextvars import ContextVar

# It is called with a training's key and each point of its curves.
LISTENER: ContextVar[Callable[[str, dict[str, float]], None] | None] = ContextVar("listener", default=None)
