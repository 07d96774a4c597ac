"""The code that some classes can reach: their modules' imports, and in those the definitions that are mentioned."""

import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from methods.provenance.layout import layout_of
from methods.provenance.loading import state, text_of
from methods.provenance.places import PROJECT, files_below, files_of, is_harness, is_installed, is_ours
from methods.provenance.repositories import Repository, inside
from methods.provenance.syntax import Definition, Import, outline
from zoomkit.paths import relative_path

# Code that mentions one of these can reach a definition without spelling its name, so all of them count.
_LOOKUPS = {
    *("getattr", "globals", "locals", "vars", "exec", "eval", "__dict__", "__getattr__", "getmembers", "attrgetter"),
    *("__subclasses__", "__init_subclass__", "metaclass", "import_module", "__import__", "resolve_name"),
}


@dataclass(frozen=True)
class Roots:
    """Where the search starts."""

    modules: tuple[str, ...]
    words: frozenset[str]  # The classes' names.
    folder: Path  # The user's files are named from here, so that their project can move.
    packages: frozenset[str]  # Installed packages whose code counts.
    files: tuple[Path, ...] = ()  # Modules that are named by their paths.
    repository: Repository = field(default_factory=Repository)  # That of `modules`. Each of `files` has its own.

    @property
    def main_repository(self) -> Repository:
        """That of the method's file, or else of its network's."""
        if self.repository.folders or not self.files:
            return self.repository
        return layout_of(self.files[0]).repository.beside_ours()


@dataclass(frozen=True)
class Reach:
    digests: dict[str, str]  # By "file" or "file: definition".
    unreached: dict[str, str]  # The same for those files' other definitions.
    words: frozenset[str]
    users_words: frozenset[str]  # Those of them that are in the user's own files.
    files: frozenset[Path]
    libraries: frozenset[str]  # The top-level names of the other packages that it imports.


def reach(roots: Roots, also: Collection[Path] = (), whole: Collection[Path] = ()) -> Reach:
    """`also` are modules whose imports may not be found yet. Every definition counts in the `whole` ones."""
    return _reach(roots, frozenset(also), frozenset(whole), state())


@lru_cache(256)
def _reach(roots: Roots, also: frozenset[Path], whole: frozenset[Path], state: object) -> Reach:
    """`state` stands for all else that decides it: thousands of tasks ask the same."""
    files, libraries = _modules(roots, [*also, *whole])
    waiting = {(path, name): each for path in files for name, each in outline(text_of(path)).definitions.items()}
    words, users_words, digests = set(roots.words), set[str](), {}

    def counts(path: Path, definition: Definition) -> bool:
        found_by_lookup = definition.by_lookup and (path in whole or not words.isdisjoint(_LOOKUPS))
        return found_by_lookup or not definition.trigger or definition.trigger in words

    def entry(path: Path, name: str) -> str:
        file = name_of(path, roots.folder)
        return f"{file}: {name}" if name else file

    while reached := [(path, name) for (path, name), definition in waiting.items() if counts(path, definition)]:
        for path, name in reached:
            definition = waiting.pop((path, name))
            digests[entry(path, name)] = definition.digest
            words |= definition.words
            if not is_ours(path):
                users_words |= definition.words
    return Reach(
        digests=dict(sorted(digests.items())),
        unreached={entry(path, name): definition.digest for (path, name), definition in waiting.items()},
        words=frozenset(words),
        users_words=frozenset(users_words),
        files=frozenset(files),
        libraries=frozenset(libraries),
    )


def name_of(path: Path, folder: Path) -> str:
    return relative_path(path, PROJECT if is_ours(path) else folder)


def _modules(roots: Roots, given: Iterable[Path]) -> tuple[set[Path], set[str]]:
    libraries: set[str] = set()

    def named(module: str) -> Iterator[Path]:
        package = module.partition(".")[0]
        if package == "zoombench":  # It offers one thing that is not the harness.
            package, module = "zoomkit", "zoomkit.nets.resample"
        if is_harness(module) or package in sys.stdlib_module_names:
            return
        top = files_of(package)
        if top and not is_ours(top[0]) and is_installed(top[0]) and package not in roots.packages:
            libraries.add(package)
            return
        yield from (
            file for file in files_of(module) if is_ours(file) or package in roots.packages or not is_installed(file)
        )

    def imported(by: Path, each: Import) -> Iterable[Path]:
        if not each.level:
            return named(each.module)
        return files_below([by.parents[each.level - 1]], each.module.split("."))

    found: set[Path] = set()

    def follow(waiting: list[Path]) -> None:
        while waiting:
            if (path := waiting.pop()) not in found and _can_be_read(path):
                found.add(path)
                waiting += (file for each in outline(text_of(path)).imports for file in imported(path, each))

    with inside(roots.repository):
        follow([file for module in roots.modules for file in named(module)])
    for file in roots.files:
        with inside(layout_of(file).repository):
            follow([file])
    with inside(roots.main_repository):
        follow(list(given))
    return found, libraries


def _can_be_read(path: Path) -> bool:
    try:
        text_of(path)
    except FileNotFoundError:
        return False
    return True


def outdated(files: Iterable[Path]) -> list[Path]:
    """Those modules whose code on disk is not the code that this process runs."""
    return [
        path for path in sorted(files) if not path.is_file() or outline(path.read_bytes()) != outline(text_of(path))
    ]
