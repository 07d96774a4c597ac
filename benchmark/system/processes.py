"""Starting a process of our own, whatever script, notebook or job this one is."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import PathFinder
from multiprocessing.context import SpawnProcess
from pkgutil import iter_modules
from types import ModuleType

from methods.provenance.places import is_installed, is_ours, real_path
from zoomkit.device_choice import is_cpu_chosen

NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}  # On Windows an empty value would hide none.


class Child(SpawnProcess):
    """It is spawned, since LibRaw, OpenCV and CUDA do not survive a fork.

    It does not run the user's script again, as Python's own would: that would wait for the lock that its parent holds.
    """

    variables: Mapping[str, str] = {}  # They are added to its environment before it imports anything.

    def start(self) -> None:
        main, path = sys.modules["__main__"], sys.path
        sys.modules["__main__"], sys.path = ModuleType("__main__"), sorted(path, key=_hides_a_library)
        try:
            with environment({**self.variables, **(NO_GPU if is_cpu_chosen() else {})}):
                super().start()
        finally:
            sys.modules["__main__"], sys.path = main, path


def _hides_a_library(folder: str) -> bool:
    """Whether a module there, such as a repository's `benchmark.py`, has the name of one that is in use here.

    This process had its own before the folder came onto the path, but a new one would take the folder's.
    """
    if is_installed(real_path(os.path.abspath(folder))):  # noqa: PTH100 (An empty entry is the working folder.)
        return False
    for name in {module.name for module in iter_modules([folder])} & sys.modules.keys():
        used, found = getattr(sys.modules[name], "__file__", None), PathFinder.find_spec(name, [folder])
        is_another = used and found and found.origin and real_path(found.origin) != real_path(used)
        if is_another and (is_ours(real_path(used)) or is_installed(real_path(used))):
            return True
    return False


def threads(count: int) -> dict[str, str]:
    """Returns the variables that hold a process's libraries to so many threads."""
    return dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), str(count))


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
