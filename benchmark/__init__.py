"""zoombench's harness: datasets, scoring, running, reporting and the command line."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path


def _import_siblings() -> None:
    """Our packages have generic names, so they are taken from beside this one, ahead of a user's own `methods.py`."""
    for name in ("zoomkit", "zic", "baselines", "methods", "zoombench"):
        spec = PathFinder.find_spec(name, [str(Path(__file__).parent.parent)])
        if name not in sys.modules and spec and spec.loader:
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])


_import_siblings()
