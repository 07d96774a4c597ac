"""Finding what would tell who made a pack, which is absolute paths and the user's names, and taking it out."""

import ast
import getpass
import re
import subprocess
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

# These accounts are nobody's name, and code is full of such words.
_SHARED_ACCOUNTS = {"root", "user", "admin", "home", "ubuntu", "runner", "test", "work", "data", "app", "dev", "tmp"}
_USUAL_ROOTS = ("home", "Users", "root", "mnt", "media", "data", "scratch", "tmp", "var", "opt", "content", "Volumes")
_NAME = r"""[^\s\x00-\x1f\x7f/\\,;:'"`()\[\]{}<>|\ufffd]+"""
_SHORTEST_IN_BINARY = 6  # Shorter words occur by chance among the bytes of tensors.


def own_names() -> set[str]:
    """Returns the user's login, and their name and address in Git."""
    names = {Path.home().name}
    with suppress(OSError, KeyError):
        names.add(getpass.getuser())
    for key in ("user.name", "user.email"):
        with suppress(OSError):
            names.add(subprocess.run(["git", "config", key], capture_output=True, encoding="utf-8").stdout.strip())
    return {name for name in names if len(name) > 2 and name.lower() not in _SHARED_ACCOUNTS}


def as_text(content: bytes) -> str | None:
    with suppress(UnicodeDecodeError):
        return None if b"\0" in content else content.decode()
    return None


class Traces:
    """A path counts as absolute if it starts with a usual root or one of this machine's, unlike "/x4/" in code."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = sorted(names, key=len, reverse=True)
        here = (path.name for path in Path("/").iterdir() if path.name not in ("dev", "proc", "sys"))
        self._roots = sorted({*_USUAL_ROOTS, *here})
        start = rf"(?:file://)?/(?:{'|'.join(map(re.escape, self._roots))})\d*|[A-Za-z]:(?=[/\\]+\w\w+[/\\])"
        self._path = re.compile(rf"(?<![\w/.}}!~)\]-])(?:{start})(?:(?:/|\\{{1,2}}){_NAME})+")
        self._name = _any_word(self.names)

    def in_file(self, content: bytes, packed: Collection[str] = ()) -> str:
        """Returns the first trace, or nothing. `packed` is as for `without_paths`."""
        if (text := as_text(content)) is not None:
            paths = (path for path in self._path.finditer(text) if not _is_part_of(path[0], packed))
            found = next(paths, None) or self._name.search(text)
            return found[0] if found else ""
        roots = "|".join(re.escape(root) for root in self._roots)
        names = _any_word([name for name in self.names if len(name) >= _SHORTEST_IN_BINARY]).pattern
        # A pickle may put one letter before a path, as its length. After two, it is the end of a relative one.
        path = rf"(?<!\w\w)/(?:{roots})/[\w.-]{{2,}}[\w./-]*|:\\+(?:Users|\w{{3,}}\\+\w{{3}})[\w.\\-]*"
        # Only runs of printable bytes are searched, since that is far quicker.
        runs = b"\n".join(run for part in _inflated(content) for run in re.findall(rb"[ -~]{6,}", part))
        found = re.search(f"{path}|{names}", runs.decode(), re.IGNORECASE)
        return found[0] if found else ""

    def without_paths(self, text: str, packed: Collection[str] = ()) -> str:
        """Each becomes its last name. The end of a `packed` file's path stays, since code may join it to a folder."""

        def shorten(found: re.Match[str]) -> str:
            if _is_part_of(found[0], packed):
                return found[0]
            parts = PureWindowsPath(found[0]).parts
            return "~" if len(parts) == 3 and parts[1].lower() in ("home", "users") else parts[-1]

        return self._path.sub(shorten, text)

    def without_names(self, code: str) -> str:
        """Only comments, docstrings and `__author__` change, since anywhere else a name may decide a result."""
        prose: set[int] = set()
        for node in ast.walk(ast.parse(code.encode())):
            is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            is_credit = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in ("__author__", "__email__")
            if isinstance(node, ast.stmt) and (is_text or is_credit):
                prose.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
        lines = []
        for number, line in enumerate(code.split("\n"), start=1):
            kept, mark, comment = ("", "", line) if number in prose else line.partition("#")
            lines.append(kept + mark + self._name.sub("anonymous", comment))
        return "\n".join(lines)


def _is_part_of(path: str, places: Collection[str]) -> bool:
    return any(f"{path}/" in f"{place}/" for place in places)


def _any_word(words: Collection[str]) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, words)) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)


def _inflated(content: bytes) -> Iterator[bytes]:
    """Yields the bytes, and the variables of a MATLAB file, each of which is compressed by itself."""
    yield content
    start = 128 if content.startswith(b"MATLAB 5") else len(content)
    while start < len(content):
        end = start + 8 + int.from_bytes(content[start + 4 : start + 8], "little")
        with suppress(zlib.error):
            yield zlib.decompress(content[start + 8 : end])
        start = end
