"""zoombench in Python: `run`, `load`, `score` and `zoom`, and the classes that a method is written with.

Each name is imported when it is first used, so importing this package loads neither torch nor pandas.
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmark.commands.result import Run
    from methods.facts import Contract, Facts, Method, Paper, PartSpec, Training
    from methods.interface import Batch, Findings, Input, Part, Zoomer
    from methods.modules import NetworkPart
    from methods.network import NetworkMethod
    from zoombench.functions import load, run, score, zoom
    from zoomkit.errors import UserError
    from zoomkit.nets.resample import Bicubic
    from zoomkit.settings import Settings

__all__ = [
    "Batch",
    "Bicubic",
    "Contract",
    "Facts",
    "Findings",
    "Input",
    "Method",
    "NetworkMethod",
    "NetworkPart",
    "Paper",
    "Part",
    "PartSpec",
    "Run",
    "Settings",
    "Training",
    "UserError",
    "Zoomer",
    "load",
    "run",
    "score",
    "zoom",
]
_HOMES = {
    "zoombench.functions": ("load", "run", "score", "zoom"),
    "benchmark.commands.result": ("Run",),
    "methods.facts": ("Contract", "Facts", "Method", "Paper", "PartSpec", "Training"),
    "methods.interface": ("Batch", "Findings", "Input", "Part", "Zoomer"),
    "methods.modules": ("NetworkPart",),
    "methods.network": ("NetworkMethod",),
    "zoomkit.errors": ("UserError",),
    "zoomkit.nets.resample": ("Bicubic",),
    "zoomkit.settings": ("Settings",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'zoombench' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__


def _import_harness() -> None:
    """Ours lies beside this package. A user's own `benchmark.py` would otherwise be found first."""
    project = Path(__file__).resolve().parents[1]
    for name in ("benchmark", "methods", "zic", "baselines", "zoomkit"):
        file = getattr(sys.modules.get(name), "__file__", None)
        if name in sys.modules and not (file and Path(file).resolve().parent == project / name):
            raise ImportError(f"zoombench needs the module name '{name}', which {file or 'another'} has: rename that.")
    if "benchmark" not in sys.modules:
        spec = PathFinder.find_spec("benchmark", [str(project)])
        assert spec is not None and spec.loader is not None
        sys.modules["benchmark"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["benchmark"])


_import_harness()
