"""Checking a stored result by running its code again, briefly, on a small fixed example.

Tracing what code depends on can never be complete. A replay sees any cause that changes what the code computes.
"""

import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache

from benchmark.stages.replay.harmless import Refused, harmless
from benchmark.store.records import Replay
from benchmark.terminal import say
from methods.provenance.loading import users_modules
from methods.provenance.state import restored
from methods.provenance.watching import watch
from zoomkit.seeds import seeded

# Each is a share of the size of what is compared. The same processor and libraries repeat themselves almost exactly.
_ON_THE_SAME_ARITHMETIC, _ON_OTHER_ARITHMETIC = 2e-6, 2e-4
# Rounding can move a value across the corner of a ReLU or of the L1 loss, which changes a gradient by a whole step.
_GRADIENTS_ON_OTHER_ARITHMETIC = 0.05
GRADIENTS, UPDATES = "gradients", "updates"
taken: dict[tuple, Replay] = {}  # Many tasks share their code and weights, and a process replays those once.


def start_again() -> None:
    """For a new plan, before which anything may have changed."""
    taken.clear()
    _say_once.cache_clear()


def first_that_runs(attempts: Iterable[Callable[[], Replay]], words: Collection[str] = ()) -> Replay:
    """The attempts go from the cheapest example to the likeliest. If none runs, the last one's error is the failure.

    `words` are those of the code, and tell which of a script's values it may change.
    """
    failure = ""
    for attempt in attempts:
        try:
            with (
                watch(),
                seeded(0),
                _one_thread(),
                redirect_stdout(sys.stderr),
                warnings.catch_warnings(),
                harmless(),
                restored(users_modules, words),
            ):
                warnings.simplefilter("ignore")  # The real work shows them.
                return attempt()
        except (Exception, Refused) as error:  # It is the user's code, and the real work will report a real fault.
            failure = f"{type(error).__name__}: {error}".splitlines()[0][:200]
    return Replay(failure=failure)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The number of threads changes the order of sums."""
    if not (torch := sys.modules.get("torch")):
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def if_repeatable(first: Replay, second: Replay) -> Replay:
    """What to record. Numbers that differ each time would have every later command do the work again."""
    if differences(first, second):
        return Replay(failure="it gives other numbers each time, whatever the seed")
    return first


def differences(then: Replay, now: Replay) -> list[str]:
    """The names of the numbers that differ by more than rounding. A replay that failed shows no difference."""
    if then.failure or now.failure:
        return []
    is_same_arithmetic = bool(now.arithmetic) and then.arithmetic == now.arithmetic
    differing = []
    for name in then.numbers | now.numbers:
        before, after = then.numbers.get(name, ()), now.numbers.get(name, ())
        if is_same_arithmetic:
            tolerance = _ON_THE_SAME_ARITHMETIC
        elif name in (GRADIENTS, UPDATES):
            tolerance = _GRADIENTS_ON_OTHER_ARITHMETIC
        else:
            tolerance = _ON_OTHER_ARITHMETIC
        allowed = tolerance * max(map(abs, (*before, *after)), default=0)
        if len(before) != len(after) or any(abs(a - b) > allowed for a, b in zip(before, after, strict=True)):
            differing.append(name)
    return differing


def agrees(then: Replay, now: Replay, subject: str) -> bool:
    """A replay that cannot run is reported, and never costs the work again."""
    report(now if now.failure else then, subject)
    return not differences(then, now)


def report(replay: Replay, subject: str) -> None:
    if replay.failure:
        _say_once(f"{subject} cannot be replayed ({replay.failure}), so only its code and files are checked.")


@cache
def _say_once(text: str) -> None:
    say(text)
