"""Noting the files that a user's code opens, and the modules that it imports by name.

A use is credited to the innermost module of the user's on the stack, and lasts for the whole command: a module that
keeps what it read does not open the file again for the next task.
"""

import hashlib
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib import import_module
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from methods.provenance.places import files_of, is_installed, is_ours, real_path

IN_MEMORY = Path("<memory>")  # Stands for the module of code that has no file, as in a notebook.
IN_A_POOL = Path("<pool>")  # Stands for whoever gave a library's function to a pool of threads.
ABSENT = "absent"
_CHANGING = "changed between two reads"
_NOT_DATA = ("/proc", "/sys", "/dev")
_HARNESS_READERS = ("methods.catalogue", *(f"methods.provenance.{name}" for name in ("code", "files", "preloaded")))
# These open files in compiled code, which Python's audit events do not report.
_COMPILED_READERS = (("safetensors", "safe_open"), ("safetensors.torch", "safe_open"), ("cv2", "imread"))


@dataclass
class Uses:
    files: dict[Path, str] = field(default_factory=dict)  # Each as it was named, with its digest when it was read.
    modules: set[Path] = field(default_factory=set)


uses: defaultdict[Path, Uses] = defaultdict(Uses)
plug_ins: set[str] = set()  # Installed packages that count as the user's, because a method comes from them.
named_by_settings: set[Path] = set()  # For any task so far.
read_by_this_task: set[Path] = set()
_written: set[Path] = set()
_depth = 0
_noting = threading.local()


def digest_of(path: Path) -> str:
    """Of a file's bytes, or of the names in a folder."""
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if not each.name.startswith((".", "__pycache__")))
        return hashlib.sha256(os.fsencode("/".join(names))).hexdigest()[:20]
    if not path.is_file():
        return ABSENT
    stat = path.stat()
    return _digest_of_file(path.absolute(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@cache
def _digest_of_file(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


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
    named_by_settings.clear()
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
    global _depth
    _listen()
    replaced = [] if _depth else _replace_loaders()
    if not _depth:
        read_by_this_task.clear()
    _depth += 1
    try:
        yield
    finally:
        _depth -= 1
        for module, name, original in replaced:
            setattr(module, name, original)


@cache
def _listen() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _depth and event in ("open", "os.listdir", "os.scandir"):
        _note_file(arguments[0] or ".", sys._getframe().f_back, arguments[2] if event == "open" else os.O_RDONLY)


def _note_file(file: Any, frame: FrameType | None, flags: int = os.O_RDONLY) -> None:
    if frame is None or not isinstance(file, str | bytes | os.PathLike) or getattr(_noting, "now", False):
        return
    _noting.now = True  # Taking a digest opens the file too.
    try:
        path, opener = Path(os.fsdecode(file)), frame.f_globals.get("__name__", "")
        user = _user_behind(frame)
        if user is None or opener in ("tokenize", "linecache") or str(path).startswith(_NOT_DATA):
            return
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
        if package in ("benchmark", "zoombench") or name in _HARNESS_READERS:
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


def _replace_loaders() -> list[tuple[Any, str, Any]]:
    """Wraps the functions that load by name without an audit event. Returns what to put back."""
    replaced = []
    for package, name in (("importlib", "import_module"), ("builtins", "__import__"), *_COMPILED_READERS):
        # safetensors.torch would bring in torch. If it is imported later, it takes the wrapped function.
        if module := (sys.modules.get(package) if "." in package else import_module(package)):
            original = getattr(module, name)
            replaced.append((module, name, original))
            setattr(module, name, (_noting_import if "import" in name else _noting_read)(original))
    return replaced


def _noting_read(read: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(read, updated=())
    def noted(filename: Any, *arguments: Any, **options: Any) -> Any:
        if _depth:
            _note_file(filename, sys._getframe(1))
        return read(filename, *arguments, **options)

    return noted


def _noting_import(load: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(load)
    def noted(name: str, *arguments: Any, **options: Any) -> Any:
        module = load(name, *arguments, **options)
        is_statement = len(arguments) == 4  # Statements are found in the syntax tree.
        if _depth and not is_statement and (user := _user_behind(sys._getframe(1))):
            files = files_of(module.__name__ if name.startswith(".") else name)
            uses[user].modules.update(file for file in files if is_ours(file) or not _belongs_to_library(file))
        return module

    return noted
