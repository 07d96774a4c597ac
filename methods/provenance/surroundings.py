"""What lies outside a method's text and can be told without running it: variables, packages and monkeypatches.

The replay sees these too, but only if they act in its one step, and it never runs for built-in methods.
"""

import os
import re
import sys
from collections.abc import Collection, Iterator
from importlib.metadata import packages_distributions, version
from types import FunctionType, ModuleType

from methods.provenance.code import Reach
from methods.provenance.in_memory import LiveCode
from methods.provenance.loading import is_imported_by_us, preloaded, text_of
from methods.provenance.places import files_of, is_installed, is_ours, is_users_module, real_path
from methods.provenance.syntax import digest, outline

# These say where and by whom a job is run, and not what it computes.
_OF_THE_JOB = re.compile(
    r"(CUDA|NCCL|OMP|MKL|OPENBLAS|SLURM|MASTER|WANDB|HF)_.*|((LOCAL|NODE|GLOBAL)_)?(RANK|WORLD_SIZE)"
    r"|.*_(API_KEY|TOKEN|SECRET|PASSWORD)|USER|HOME|HOSTNAME|PWD|PATH|TMPDIR|_"
)
# Every method is built on these, so a new version is only replayed. Otherwise each upgrade would train all again.
_FOUNDATIONS = ("torch", "torchvision", "lightning")
_PATCHED_FOR_ALL = ("torch.nn", "torch.optim")


def variables(words: Collection[str]) -> dict[str, str]:
    """The digests of the environment variables that the user's code spells, if it reads any."""
    spelled = sorted(os.environ.keys() & words) if "environ" in words or "getenv" in words else ()
    counted = (name for name in spelled if not _OF_THE_JOB.fullmatch(name))
    return {f"the environment variable {name}": digest(os.environ[name]) for name in counted}


def packages(modules: Collection[str]) -> dict[str, str]:
    """The versions of the installed packages that these modules are in."""
    found: dict[str, str] = {}
    for package in sorted({module.partition(".")[0] for module in modules} - set(_FOUNDATIONS)):
        if any(map(is_installed, files_of(package))):
            found |= {f"the package {name}": version(name) for name in packages_distributions().get(package, ())}
    return found


def patches(reached: Reach) -> tuple[dict[str, str], dict[str, str]]:
    """The digests of what the user has put into torch or into the reached modules.

    First come the patches that an experiment's own files make, and then those that only this process has.
    """
    from_files, in_memory = LiveCode(), LiveCode()
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        path = real_path(file) if isinstance(file, str) else None
        if path is None or not (name.startswith(_PATCHED_FOR_ALL) or path in reached.files):
            continue
        is_library = is_ours(path) or is_installed(path)
        for member, function in _functions_in(module):
            home = function.__globals__.get("__name__", "")
            is_used = name.startswith(_PATCHED_FOR_ALL) or member.partition(".")[0] in reached.words
            # A user's module has functions from their other files by ordinary imports.
            if is_used and (home == "__main__" or (is_library and is_users_module(home))):
                (from_files if is_imported_by_us(home) else in_memory).add_patch(f"{name}.{member}", function)
        if path in preloaded or is_ours(path):
            for constant, written in outline(text_of(path)).constants.items():
                if constant in reached.words and (now := repr(vars(module).get(constant))) != written:
                    in_memory.digests[f"{path.name}: {constant}, as set in Python"] = digest(now)
    return from_files.digests, in_memory.digests


def _functions_in(module: ModuleType) -> Iterator[tuple[str, FunctionType]]:
    """Its functions and the methods of its own classes and of the user's, by their dotted names."""
    for name, value in list(vars(module).items()):
        if type(value) is FunctionType:
            yield name, value
        elif issubclass(type(value), type) and (
            value.__module__ == module.__name__ or is_users_module(value.__module__)
        ):
            members = vars(value).items()
            yield from ((f"{name}.{inner}", member) for inner, member in members if type(member) is FunctionType)
