"""Opening a checkpoint's file without running any of its code, and saying truly why one cannot be opened."""

import builtins
import pickle
import re
import sys
import warnings
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from zoomkit.errors import UserError

_UNKNOWN_NAME = re.compile(r"GLOBAL (\S+) (?:was not an allowed|whose module)")
_MOST_NAMES = 200
# Whatever else a file names in the standard library, such as `exec` or `subprocess.Popen`, is no kind of data.
_MODULES_OF_DATA = {
    *("argparse", "array", "collections", "copyreg", "datetime", "decimal", "enum", "fractions", "functools"),
    *("logging", "pathlib", "random", "re", "types", "typing", "uuid"),
}
_STAND_IN = "stand_in"
_FILLED_STAND_IN = re.compile(rf"Can only (SETITEM|append|extend).* but got <class '{_STAND_IN}\.(\S+)'>")


class Inert:
    """It takes the place of an object that a checkpoint holds, whose class is then never imported or called."""

    def __new__(cls, *arguments: Any) -> "Inert":
        return super().__new__(cls)

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _List(list):
    """Unlike a plain list, it takes the attributes of the list that it stands in for."""


def _stand_in(name: str, container: type | None) -> type:
    """torch fills only plain containers, so those stand in for a deque, an EasyDict, a defaultdict and their like."""
    if container is None:
        return type(name, (Inert,), {"__module__": _STAND_IN})
    return type(name, (), {"__new__": lambda cls, *arguments: container()})


def read_checkpoint(path: Path) -> Any:
    """Returns its tensors and plain values. Options, scores and other objects beside them become empty stand-ins."""
    if kind := _other_kind(path):
        raise UserError(f"{path} is {kind}.")
    try:
        return load_file(path) if path.suffix.lower() == ".safetensors" else _unpickled(path)
    except UserError:
        raise
    except Exception as error:  # A damaged archive fails in many ways.
        raise UserError(f"{path} is truncated or not a checkpoint: download it again.") from error


def _other_kind(path: Path) -> str:
    remedy = "save the network's state_dict() with torch.save, and name its class"
    if path.suffix.lower() == ".onnx":
        return f"an ONNX graph, which is not run here: {remedy}"
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = {name.rpartition("/")[2] for name in archive.namelist()}
        if "constants.pkl" in names:
            return f"TorchScript, which is code and is never run: {remedy}"
        return "" if "data.pkl" in names else "an archive of other files: unpack it, and give the checkpoint in it"
    with path.open("rb") as file:
        start = file.read(40).lstrip().lower()
    if start.startswith(b"version https://git-lfs"):
        return "only Git LFS's pointer to a checkpoint: run `git lfs pull`"
    if start.startswith((b"<!doctype html", b"<html")):
        return "a web page, and no checkpoint: download it again, in a browser"
    return "an HDF5 file, as Keras writes: convert it to PyTorch" if start.startswith(b"\x89hdf") else ""


def _unpickled(path: Path) -> Any:
    """torch's restricted reader stops at the first name that it does not know, so it is tried until all are known."""
    containers: dict[str, type | None] = {}  # By name: what stands in for a class, once it is seen to be filled.
    while len(containers) < _MOST_NAMES:
        stand_ins = [(_stand_in(name, container), name) for name, container in containers.items()]
        try:
            with torch.serialization.safe_globals([*stand_ins, _List]), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Detected pickle protocol")
                return torch.load(path, "cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            if found := _UNKNOWN_NAME.search(str(error)):
                name = _harmless(found[1] if "." in found[1] else f"builtins.{found[1]}", path)
                if name in containers:
                    break
                containers[name] = None
            elif filled := _FILLED_STAND_IN.search(str(error)):
                containers[filled[2]] = OrderedDict if filled[1] == "SETITEM" else list
            elif "Can only build" in str(error) and list in containers.values():
                containers |= {name: _List for name, container in containers.items() if container is list}
            elif "Unsupported operand" in str(error) and not zipfile.is_zipfile(path):
                raise
            else:
                break
    raise UserError(f"{path} was pickled in a way that cannot be read safely: torch.save only its state dict.")


def _harmless(name: str, path: Path) -> str:
    package, attribute = name.partition(".")[0], name.rpartition(".")[2]
    is_data = package in _MODULES_OF_DATA or (package == "builtins" and isinstance(vars(builtins).get(attribute), type))
    # A bound method is pickled as a call of `getattr`, which its stand-in never makes.
    if package in sys.stdlib_module_names and not is_data and name != "builtins.getattr":
        raise UserError(f"{path} calls {name}, and so may hold code, which is never run: save only its tensors.")
    return name
