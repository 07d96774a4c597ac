"""Noting the files that a user's code opens, and the modules that it imports by name.

A use is credited to the innermost module of the user's on the stack, and lasts for the whole command: a module that
keeps what it read does not open the file again for the next task.
"""

import hashlib
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from methods.provenance.places import files_of, is_installed, is_ours, real_path
from zoomkit.digests import sha256_of

IN_MEMORY = Path("<memory>")  # Stands for the module of code that has no file, as in a notebook.
IN_A_POOL = Path("<pool>")  # Stands for whoever gave a library's function to a pool of threads.
ABSENT = "absent"
_CHANGING = "changed between two reads"
_NOT_DATA = re.compile(r"/(proc|sys|dev(?!/shm))/")
_HARNESS_READERS = (
    "methods.catalogue",
    *(f"methods.provenance.{name}" for name in ("code", "files", "layout", "repositories")),
)
_WRAPS_OPEN = "benchmark.stages.replay.harmless"  # It opens files on behalf of its caller.


@dataclass
class Uses:
    files: dict[Path, str] = field(default_factory=dict)  # Each as it was named, with its digest when it was read.
    modules: set[Path] = field(default_factory=set)
    unpickled: set[Path] = field(default_factory=set)  # The modules of classes whose names only a pickle spells.


uses: defaultdict[Path, Uses] = defaultdict(Uses)
plug_ins: set[str] = set()  # Installed packages that count as the user's, because a method comes from them.
of_single_tasks: set[Path] = set()  # Files that a row's settings name or a metric reads, and not every task.
read_by_this_task: set[Path] = set()
_written: set[Path] = set()
_depth = 0
_working_folder = Path()  # The harness's, which the user's code may leave.
_noting = threading.local()


def digest_of(path: Path) -> str:
    """Of a file's bytes, or of the names in a folder."""
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if not each.name.startswith((".", "__pycache__")))
        return hashlib.sha256(os.fsencode("/".join(names))).hexdigest()[:20]
    return sha256_of(path)[:20] if path.is_file() else ABSENT


def files_read_by(module: Path) -> dict[Path, str]:
    return {path: digest for path, digest in uses[module].files.items() if not _is_scratch(path, digest)}


def _is_scratch(path: Path, digest: str) -> bool:
    """What the code has since rewritten or removed is no input, and nor is the listing of a folder that it fills."""
    if digest == digest_of(path):
        return False
    return path.resolve() in _written or path.is_dir() or (digest != ABSENT and not path.exists())


def start_again(still_loaded: Collection[Path]) -> None:
    """For a new command. Code that stays loaded may still hold what it read, so unchanged files stay its own."""
    _written.clear()
    of_single_tasks.clear()
    uses.pop(IN_A_POOL, None)
    for module in list(uses):
        if module == IN_MEMORY or module in still_loaded:
            files = uses[module].files
            uses[module].files = {path: digest for path, digest in files.items() if digest_of(path) == digest}
        else:
            del uses[module]


def is_on() -> bool:
    return _depth > 0


@contextmanager
def watch() -> Iterator[None]:
    global _depth, _working_folder
    _listen()
    if not _depth:
        read_by_this_task.clear()
        _working_folder = Path.cwd()
    _depth += 1
    try:
        yield
    finally:
        _depth -= 1


@cache
def _listen() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _depth:
        return
    if event == "open":
        _note_file(arguments[0], sys._getframe().f_back, arguments[2])
    elif event in ("os.listdir", "os.scandir"):
        _note_file(arguments[0] or ".", sys._getframe().f_back, os.O_RDONLY)
    elif event == "pickle.find_class" and arguments[0] in sys.modules and (user := _user_behind(sys._getframe(1))):
        uses[user].unpickled.update(path for path in files_of(arguments[0])[-1:] if not _belongs_to_library(path))


def note_module(path: Path) -> None:
    """Credits a module that is being imported to the user's code that asks."""
    if (user := _user_behind(sys._getframe(1))) and (is_ours(path) or not _belongs_to_library(path)):
        uses[user].modules.add(path)


def _note_file(file: Any, frame: FrameType | None, flags: int) -> None:
    if frame is None or not isinstance(file, str | bytes | os.PathLike) or getattr(_noting, "now", False):
        return
    _noting.now = True  # Taking a digest opens the file too.
    try:
        path, opener = Path(os.fsdecode(file)), frame.f_globals.get("__name__", "")
        user = _user_behind(frame)
        if user is None or opener in ("tokenize", "linecache") or _NOT_DATA.match(str(path)):
            return
        if not path.is_absolute() and Path.cwd() != _working_folder:
            path = path.resolve()
        if flags & (os.O_WRONLY | os.O_RDWR):
            _written.add(path.resolve())
            uses[user].files.pop(path, None)
        if not flags & (os.O_WRONLY | os.O_CREAT) and not _belongs_to_library(path.resolve()):
            _note_read(
                uses[user], path, by_importlib=opener.startswith(("importlib._bootstrap", "_frozen", "zipimport"))
            )
    finally:
        _noting.now = False


def _note_read(used: Uses, path: Path, by_importlib: bool) -> None:
    if path.suffix == ".pyc" and path.parent.name == "__pycache__":
        used.modules.add(Path(source_from_cache(str(path))).resolve())
    elif path.suffix == ".py":
        used.modules.add(path.resolve())
    elif not by_importlib:
        read_by_this_task.add(path)
        digest = digest_of(path)
        used.files[path] = digest if used.files.get(path, digest) == digest else _CHANGING


def _belongs_to_library(path: Path) -> bool:
    return is_ours(path) or (is_installed(path) and plug_ins.isdisjoint(path.parts))


def _user_behind(frame: FrameType | None) -> Path | None:
    """The innermost module of the user's on the stack, unless the harness or a library's own import is nearer."""
    while frame:
        name, file = frame.f_globals.get("__name__") or "", frame.f_globals.get("__file__")
        package = name.partition(".")[0]
        if (package in ("benchmark", "zoombench") or name in _HARNESS_READERS) and name != _WRAPS_OPEN:
            return None
        if name == "__main__" or not (file or package in sys.stdlib_module_names or package.startswith("_frozen")):
            return IN_MEMORY
        if file and not is_ours(real_path(file)) and (package in plug_ins or not is_installed(real_path(file))):
            return real_path(file)
        if frame.f_code.co_name == "<module>":
            return None
        if name in ("concurrent.futures.thread", "multiprocessing.pool"):
            return IN_A_POOL
        frame = frame.f_back
    return None
