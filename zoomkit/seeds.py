"""Seeding the three global generators that research code draws from: Python's, NumPy's and torch's."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np


def seed_all(seed: int) -> None:
    """torch is seeded only if it has been imported, so code that needs none stays quick."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_available():
            torch.cuda.manual_seed_all(seed)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Whatever runs inside draws from this seed, and afterwards the CPU's generators go on where they were."""
    torch, python_state, numpy_state = sys.modules.get("torch"), random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]) if torch else nullcontext():
            seed_all(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
