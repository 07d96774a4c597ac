"""zoombench's harness: datasets, scoring, running, reporting and the command line."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any


class _SiblingFinder:
    """Finds our generically named packages beside this one, ahead of a user's own `methods.py`."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in ("zoombench", "methods", "zic", "baselines", "zoomkit"):
            return PathFinder.find_spec(name, [str(Path(__file__).parent.parent)])
        return None


sys.meta_path.insert(0, _SiblingFinder)
