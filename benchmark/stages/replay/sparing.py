"""Keeping a replay from spoiling what the user's code wrote in a real training, such as its log or its own weights."""

import gc
import io
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_replaying = threading.local()


@contextmanager
def sparing_files() -> Iterator[None]:
    """Puts back every file that is changed meanwhile. A new one stays, as it may be a download, unless it is a log."""
    _listen()
    torch: Any = sys.modules.get("torch")
    save = torch and torch.save

    def save_with_backup(values: Any, f: Any, *arguments: Any, **options: Any) -> None:
        _back_up(f)  # torch writes in compiled code, which raises no audit event.
        save(values, f, *arguments, **options)

    with TemporaryDirectory() as folder:
        _replaying.folder, _replaying.copies, _replaying.new_logs = Path(folder), {}, set()
        if torch:
            torch.save = save_with_backup
        try:
            yield
        finally:
            _replaying.folder = None
            if torch:
                torch.save = save
            for path, copy in _replaying.copies.items():
                with suppress(OSError):  # Then the user's code could not write there either.
                    if copy:
                        shutil.copy2(copy, path)
                    elif path in _replaying.new_logs and _is_open(path):
                        path.write_bytes(b"")  # A logger that was set up meanwhile will go on writing to it.
                    elif path in _replaying.new_logs:
                        path.unlink()


def _is_open(path: Path) -> bool:
    files = (file for file in gc.get_objects() if type(file) is io.FileIO and not file.closed)
    return any(os.path.samestat(os.fstat(file.fileno()), path.stat()) for file in files)


@cache
def _listen() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and arguments[2] & (os.O_TRUNC | os.O_APPEND | os.O_EXCL):
        _back_up(arguments[0], is_log=bool(arguments[2] & os.O_APPEND))
    elif event in ("os.remove", "os.rename"):
        for file in arguments[:2]:
            _back_up(file)


def _back_up(file: Any, is_log: bool = False) -> None:
    folder = getattr(_replaying, "folder", None)
    if folder is None or not isinstance(file, str | bytes | os.PathLike):
        return
    path = Path(os.fsdecode(file)).resolve()
    if path in _replaying.copies or path.is_relative_to(folder.resolve()):
        return
    _replaying.copies[path] = shutil.copy2(path, folder / str(len(_replaying.copies))) if path.is_file() else None
    if is_log and not path.exists():
        _replaying.new_logs.add(path)
