"""Modules that the user imported before the command, and whose values they may have changed since.

Each is run once more, apart. That shows the files that it reads, and the values that its text alone gives.
"""

import ast
import io
from collections.abc import Collection
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from methods.provenance import watching
from methods.provenance.in_memory import LiveCode, members_of
from methods.provenance.loading import as_imported, preloaded, text_of
from methods.provenance.syntax import is_inert_decorator


def add_changed_values(live: LiveCode, files: Collection[Path], words: Collection[str]) -> None:
    """Adds each value that the code mentions, and that is not what importing the file would give."""
    for path, module in preloaded.items():
        if path in files:
            original = _values(_run_apart(path, module), module.__name__)
            for name, value in _values(vars(module), module.__name__).items():
                if name.rpartition(".")[2] in words and LiveCode().of(value) != LiveCode().of(original.get(name)):
                    live.digests[f"{path.name}: {name}, as set in Python"] = live.of(value)


def _values(namespace: dict[str, Any], module: str) -> dict[str, Any]:
    """Its names, and those in its own classes."""
    values = {name: value for name, value in namespace.items() if not name.startswith("__")}
    for name, kind in list(values.items()):
        if isinstance(kind, type) and kind.__module__ == module:
            values |= {f"{name}.{member}": value for member, value in members_of(kind).items()}
    return {name: value for name, value in values.items() if not isinstance(value, ModuleType)}


def _run_apart(path: Path, module: ModuleType) -> dict[str, Any]:
    """Without decorators that could enter its classes in a registry a second time."""
    if module.__name__ == "__main__" or getattr(module.__spec__, "_initializing", False):
        return vars(module)  # Running it is what runs the experiment.
    if path not in as_imported:
        tree = ast.parse(text_of(path))
        for node in tree.body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                node.decorator_list = list(filter(is_inert_decorator, node.decorator_list))
        namespace = {name: getattr(module, name, None) for name in ("__name__", "__file__", "__package__")}
        # If it fails part of the way, the remaining values count as set in Python, which is safe.
        with watching.watch(), redirect_stdout(io.StringIO()), suppress(Exception):
            exec(compile(tree, path, "exec"), namespace)
        as_imported[path] = namespace
    return as_imported[path]
