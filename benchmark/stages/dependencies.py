"""What a method's task depends on: recorded as it runs, and checked before its result is used again."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from benchmark.store import Store, key_of
from benchmark.store.records import Dependencies
from benchmark.system import libraries
from methods.facts import Method
from methods.provenance import watching
from methods.provenance.code import Reach, Roots, name_of, reach
from methods.provenance.files import open_repository
from methods.provenance.in_memory import LiveCode, is_in_memory
from methods.provenance.loading import preloaded
from methods.provenance.places import files_of, is_ours
from methods.provenance.preloaded import add_changed_values
from zoomkit.errors import UserError
from zoomkit.settings import Settings


@dataclass(frozen=True)
class Code:
    """The classes and settings that a task starts from. Tasks that differ only in data or seed share one."""

    key: str  # No edit of code changes it.
    settings_class: str
    roots: Roots
    in_memory: dict[str, str]  # The digests of classes and values that only this process has.
    settings: dict[str, Any]
    named_files: dict[Path, str]  # The digests of those that a text setting names.
    keyed_files: frozenset[Path]  # Those of `Path` settings, whose content is in `settings`.

    @classmethod
    def of(
        cls, key: str, method: Method, settings: Settings, values: dict[str, Any], implementations: Sequence[str]
    ) -> "Code":
        live, home = LiveCode(), files_of(type(method).__module__)
        for kind in (type(settings), *_classes_in(settings)):
            live.add(kind)
        for module, _, name in (implementation.partition(":") for implementation in implementations):
            if module == "__main__" or (module in sys.modules and not files_of(module)):
                live.add(_in_memory(f"{module}:{name}"))
            else:
                live.modules.add(module)
                live.words.update(name.split("."))
        named = (type(method).__module__, method.facts.implementation, *implementations, *method.facts.sources)
        packages = frozenset(name.partition(":")[0].partition(".")[0] for name in named)
        folder = Path.cwd() if is_in_memory(type(method)) else home[-1].parent

        files = []
        for place, _, name in (each.rpartition(":") for each in method.named_code()):
            live.words.update(name.split("."))
            if place.endswith(".py"):
                files.append(Path(place).resolve())
                open_repository(files[-1])
            elif place == "__main__":
                live.add(_in_memory(f"{place}:{name}"))
            else:
                live.modules.add(place)
        folder = files[0].parent if files else Path.cwd() if method.named_code() else folder

        def roots() -> Roots:
            modules = tuple(sorted((live.modules | set(method.facts.sources)) - {"__main__"}))
            return Roots(modules, frozenset(live.words), folder, packages, tuple(files))

        if preloaded:
            reached = reach(roots())
            add_changed_values(live, reached.files, reached.words)
        is_built_in = bool(home) and is_ours(home[-1]) and not method.named_code()
        named_files = {} if is_built_in else {path: watching.digest_of(path) for path in _files_named_in(values)}
        keyed: set[Path] = set()
        settings.with_files_as(lambda path: keyed.add(path.resolve()))
        return cls(key, type(settings).__qualname__, roots(), live.digests, values, named_files, frozenset(keyed))

    @cached_property
    def expected(self) -> Reach:
        """What is known before anything has run."""
        return reach(self.roots)

    @property
    def digests(self) -> dict[str, str]:
        """Of all that is known of it before anything has run, by name."""
        return self.expected.digests

    @cached_property
    def _reached(self) -> dict[tuple, Reach]:
        return {}

    def _reach(self, modules: tuple[str, ...], loaded_by_name: tuple[str, ...]) -> Reach:
        if (modules, loaded_by_name) not in self._reached:
            also, whole = (
                [(self.roots.folder / name).resolve() for name in each] for each in (modules, loaded_by_name)
            )
            self._reached[modules, loaded_by_name] = reach(self.roots, also, whole)
        return self._reached[modules, loaded_by_name]

    def used(self, earlier: Dependencies | None = None) -> Dependencies:
        """What has been loaded so far, together with what an interrupted start of the same task had loaded."""
        folder, owners = self.roots.folder, {watching.IN_A_POOL, *([watching.IN_MEMORY] if self.in_memory else [])}
        by_name = {(folder / name).resolve() for name in earlier.loaded_by_name} if earlier else set()
        while True:
            reached = reach(self.roots, whole=by_name)
            more = {module for owner in owners | reached.files for module in watching.uses[owner].modules} - by_name
            if not more:
                break
            by_name |= more
        read = self._files_read(owners | reached.files)
        files = {_locate(path, folder): digest for path, digest in read.items() if path.is_absolute()}
        working_files = {path.as_posix(): digest for path, digest in read.items() if not path.is_absolute()}
        modules = tuple(sorted(name_of(path, folder) for path in reached.files if not is_ours(path)))
        loaded_by_name = tuple(sorted(os.path.relpath(path, folder) for path in by_name))
        return Dependencies(
            code=self._reach(modules, loaded_by_name).digests | self.in_memory,
            modules=modules,
            loaded_by_name=loaded_by_name,
            files=(earlier.files if earlier else {}) | files,
            working_files=(earlier.working_files if earlier else {}) | working_files,
            settings=self.settings,
            settings_class=self.settings_class,
        )

    def _files_read(self, modules: Iterable[Path]) -> dict[Path, str]:
        """A file that an earlier task read because its own row named it is no concern of this one."""
        read = {path: digest for module in modules for path, digest in watching.files_read_by(module).items()}
        watching.named_by_settings.update(self.keyed_files, map(Path.resolve, self.named_files))
        return self.named_files | {
            path: digest
            for path, digest in read.items()
            if path.resolve() not in self.keyed_files
            and (path in watching.read_by_this_task or path.resolve() not in watching.named_by_settings)
        }

    def changes(self, then: Dependencies) -> list[str]:
        """What differs now from when a result was made. If nothing does, running again would give the same result."""
        now = self._reach(then.modules, then.loaded_by_name)
        changed = changed_code(then.code, now.digests | self.in_memory)
        for folder, files in ((self.roots.folder, then.files), (Path(), then.working_files)):
            changed += [name for name, digest in files.items() if watching.digest_of(folder / name) != digest]
        recorded = {*then.working_files, *then.files}
        names = (
            _locate(path, self.roots.folder) if path.is_absolute() else path.as_posix() for path in self.named_files
        )
        changed += [name for name in names if name not in recorded]
        is_dumped = not now.words.isdisjoint(("model_dump", "model_dump_json", "vars", "__dict__"))
        added_or_removed = sorted(then.settings.keys() ^ self.settings.keys())
        settings = [*self.changed_values(then.settings), *(n for n in added_or_removed if is_dumped or n in now.words)]
        return changed + [f"the setting {name}" for name in settings]

    def changed_values(self, then: dict[str, Any]) -> list[str]:
        return sorted(name for name in then.keys() & self.settings.keys() if then[name] != self.settings[name])

    def save(self, store: Store, dependencies: Dependencies) -> str:
        """Returns the key of their record."""
        key = f"{self.key}/{key_of(dependencies.model_dump(exclude={'format'}))}"
        if store.read("dependencies", key, Dependencies) is None:
            store.write("dependencies", key, dependencies)
        return key

    def saved(self, store: Store) -> dict[str, Dependencies]:
        keys = (f"{self.key}/{path.name}" for path in sorted(store.folder("dependencies", self.key).glob("[!.]*")))
        return {key: then for key in keys if (then := store.read("dependencies", key, Dependencies))}

    def current(self, store: Store) -> dict[str, Dependencies]:
        """The saved dependencies that still hold, by key."""
        return {key: then for key, then in self.saved(store).items() if not self.changes(then)}

    def versions(self) -> dict[str, str]:
        return libraries.versions((*libraries.NETWORKS, *libraries.distributions_of(self.expected.libraries)))


def changed_code(before: dict[str, str], after: dict[str, str]) -> list[str]:
    """The files that differ, each with its definitions that do, as in "arch.py (Net)"."""
    files: dict[str, list[str]] = {}
    for entry in sorted(entry for entry in before.keys() | after.keys() if before.get(entry) != after.get(entry)):
        file, _, definition = entry.partition(": ")
        files.setdefault(file, []).extend([definition] if definition and entry in before and entry in after else [])
    return [f"{file} ({', '.join(names)})" if names else file for file, names in files.items()]


def _locate(path: Path, folder: Path) -> str:
    """A file near the method's moves with it, and one elsewhere stays where it is."""
    return name_of(path, folder) if path.is_relative_to(folder.parent) else path.as_posix()


def _in_memory(implementation: str) -> type:
    try:
        return resolve_name(implementation)
    except AttributeError:
        raise UserError(f"{implementation} is not defined: define that class at the top level first.") from None


def _classes_in(settings: Settings) -> Iterator[type]:
    for _, value in settings:
        if isinstance(value, Settings):
            yield from (type(value), *_classes_in(value))


def _files_named_in(value: Any) -> Iterator[Path]:
    """Some libraries read files in compiled code, unseen, so a file that a setting names always counts."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files_named_in(item)
    elif isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113 (Path raises for a long text.)
        yield Path(value)
