"""Finding and taking out what would tell who made a pack: absolute paths, and the names of user and machine."""

import ast
import getpass
import re
import socket
import subprocess
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from benchmark.commands.pack.texts import pieces_of

# These are the names of nobody and of no machine, and code is full of such words.
_ORDINARY = {
    *("root", "user", "admin", "home", "ubuntu", "runner", "test", "work", "data", "app", "dev", "tmp"),
    *("localhost", "localhost.localdomain", "debian", "fedora", "server", "desktop", "main", "gpu", "cpu", "node"),
}
_USUAL_ROOTS = (
    *("home", "Users", "root", "mnt", "media", "data", "scratch", "tmp", "var", "opt", "content", "Volumes", "private"),
    *("gpfs", "lustre", "nfs", "afs", "net", "cluster", "global", "export", "project", "projects", "work", "workspace"),
    *("storage", "raid", "ssd", "hdd", "disk", "srv", "share", "shared", "kaggle"),
)
_NAME = r"""[^\s\x00-\x1f\x7f/\\,;:'"`()\[\]{}<>|\ufffd]+"""
_SHORTEST_IN_BINARY = 6  # Shorter words occur by chance among the bytes of tensors.


def own_names() -> set[str]:
    """Returns the user's login, their name and address in Git, and the machine's name."""
    host = socket.gethostname()
    names = {Path.home().name, host, host.partition(".")[0]}
    with suppress(OSError, KeyError):
        names.add(getpass.getuser())
    for key in ("user.name", "user.email"):
        with suppress(OSError):
            names.add(subprocess.run(["git", "config", key], capture_output=True, encoding="utf-8").stdout.strip())
    return {name for name in names if len(name) > 2 and name.lower() not in _ORDINARY and not name.isdigit()}


class Traces:
    """A path counts as absolute if it starts with a usual root or one of this machine's, unlike "/x4/" in code."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = sorted(names, key=len, reverse=True)
        here = (path.name for path in Path("/").iterdir() if path.name not in ("dev", "proc", "sys"))
        self._roots = sorted({*_USUAL_ROOTS, *here})
        start = rf"(?:file://)?/(?:{'|'.join(map(re.escape, self._roots))})\d*|[A-Za-z]:(?=[/\\]+\w[\w ]+[/\\])"
        slash = r"(?:/|\\{1,2})"
        # A path may have spaces if it fills a pair of quotes, and otherwise only in the name of a home folder.
        quoted = rf"""(?<=['"])(?:{start})(?:{slash}{_NAME}(?: {_NAME})*)+(?=/?['"])"""
        home = rf"(?:(?<=Users)|{slash}Users){slash}{_NAME} {_NAME}(?={slash})"
        self._path = re.compile(rf"{quoted}|(?<![\w/.}}!~)\]-])(?:{start})(?:{home}|{slash}{_NAME})+")
        self._name = _any_word(self.names)

    def in_file(self, content: bytes, packed: Collection[str] = ()) -> str:
        """Returns the first trace, or nothing. `packed` is as for `without_paths`."""
        traces = (
            self._in_text(piece, packed) if isinstance(piece, str) else self._in_bytes(piece)
            for piece in pieces_of(content)
        )
        return next(filter(None, traces), "")

    def _in_text(self, text: str, packed: Collection[str]) -> str:
        paths = (path for path in self._path.finditer(text) if not _is_part_of(path[0], packed))
        found = next(paths, None) or self._name.search(text)
        return found[0] if found else ""

    def _in_bytes(self, content: bytes) -> str:
        roots = "|".join(re.escape(root) for root in self._roots)
        names = _any_word([name for name in self.names if len(name) >= _SHORTEST_IN_BINARY]).pattern
        # A format may put one letter before a path, as its length. After two, it is the end of a relative one.
        path = rf"(?<!\w\w)/(?:{roots})/[\w.-]{{2,}}[\w./-]*|:\\+(?:Users|\w{{3,}}\\+\w{{3}})[\w.\\-]*"
        # Only runs of printable bytes are searched, since that is far quicker.
        runs = b"\n".join(re.findall(rb"[ -~]{6,}", content))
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
