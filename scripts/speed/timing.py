import statistics
import time
from collections.abc import Callable


def race(*calls: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each call's median seconds. They take turns, so that a busy moment slows them alike."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for own, call in zip(seconds, calls, strict=True):
            started = time.perf_counter()
            call()
            own.append(time.perf_counter() - started)
    return [statistics.median(own) for own in seconds]
