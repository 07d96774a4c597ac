"""What a method's task depends on: recorded as it runs, and checked before its result is used again."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from uuid import uuid4

from benchmark.stages import replay
from benchmark.store import Store, key_of
from benchmark.store.records import Dependencies
from benchmark.system import libraries
from methods.catalogue import find_class, find_method
from methods.facts import Method
from methods.network import NetworkMethod
from methods.provenance import surroundings, watching
from methods.provenance.code import Reach, Roots, name_of, reach
from methods.provenance.in_memory import LiveCode, is_in_memory
from methods.provenance.layout import layout_of
from methods.provenance.places import files_of, is_harness, is_ours
from methods.provenance.repositories import Repository
from zoomkit.errors import UserError
from zoomkit.paths import relative_path
from zoomkit.settings import Settings


@dataclass(frozen=True)
class Imports:
    """All the code that an experiment names. Each process imports it first, since any file may patch another row's."""

    methods: tuple[str, ...] = ()
    plug_ins: tuple[str, ...] = ()  # Metrics, callbacks and loggers.
    networks: tuple[str, ...] = ()  # With their losses. They may import from their repositories.
    arguments: tuple[tuple[str, tuple[str, ...]], ...] = ()  # The networks that are given a command line, with it.
    plan: str = field(default_factory=lambda: uuid4().hex)  # What a process learned for one plan serves no other.

    def load(self) -> None:
        _load(self)


@lru_cache(1)
def _load(imports: Imports) -> None:
    replay.start_again()
    for reference in imports.methods:
        find_method(reference)
    arguments = dict(imports.arguments)
    # Networks with a command line come first, since any other file may import the module that parses it.
    for reference in (*arguments, *imports.plug_ins, *imports.networks):
        with suppress(UserError):  # The task that needs it will say so, and the other rows go on.
            find_class(reference, reference in imports.networks, arguments.get(reference))


@dataclass(frozen=True)
class Code:
    """The classes and settings that a task starts from. Tasks that differ only in data or seed share one."""

    key: str  # No edit of code changes it.
    settings_class: str
    settings: dict[str, Any]
    given: str  # See `Dependencies`.
    roots: Roots
    is_users: bool  # Whether any of it is not ours, and so must be replayed.
    in_memory: dict[str, str]  # The digests of classes and values that only this process has.
    surroundings: dict[str, str]  # Those of variables, packages and patches, which a worker has too.
    named_files: dict[Path, str]  # The digests of those that a text setting names.
    keyed_files: frozenset[Path]  # Those of `Path` settings, whose content is in `settings`.
    has_namesake: bool = False  # Whether another row names a class and a file of the same names, in another folder.

    @classmethod
    def of(
        cls,
        key: str,
        method: Method,
        settings: Settings,
        values: dict[str, Any],
        implementations: Sequence[str],
        callbacks: Sequence[str] = (),
        given: str = "",
    ) -> "Code":
        live, named = LiveCode(), (*method.named_code(), *callbacks)
        for kind in (type(settings), *_classes_in(settings)):
            live.add(kind)
        on_its_behalf = method.training_code() if isinstance(method, NetworkMethod) else ()
        files = _add_references(live, (*implementations, *on_its_behalf, *named))
        own = (type(method).__module__, method.facts.implementation, *implementations, *method.facts.sources)
        roots = Roots(
            modules=tuple(sorted((live.modules | set(method.facts.sources)) - {"__main__"})),
            words=frozenset(live.words),
            folder=_folder_of(method, files, bool(named)),
            packages=frozenset(name.partition(":")[0].partition(".")[0] for name in own),
            files=tuple(files),
            repository=_repository_of(method),
        )
        is_users, reached = bool(named) or not _is_built_in(method), reach(roots)
        patches, patches_in_memory = surroundings.patches(reached)
        variables = surroundings.variables(reached.users_words | live.words | live.texts)
        packages = surroundings.packages([name.partition(":")[0] for name in named if ".py:" not in name])
        keyed: set[Path] = set()
        settings.with_files_as(lambda path: keyed.add(path.resolve()))
        return cls(
            key=key,
            settings_class=type(settings).__qualname__,
            settings=values,
            given=given,
            roots=roots,
            is_users=is_users,
            in_memory=live.digests | patches_in_memory,
            surroundings=variables | packages | patches,
            named_files={path: watching.digest_of(path) for path in _files_named_in(values)} if is_users else {},
            keyed_files=frozenset(keyed),
        )

    @cached_property
    def expected(self) -> Reach:
        """What is known before anything has run."""
        return reach(self.roots)

    @property
    def digests(self) -> dict[str, str]:
        """Of all that is known of it before anything has run, by name."""
        return self.expected.digests | self.in_memory | self.surroundings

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
            uses = [watching.uses[owner] for owner in owners | reached.files]
            imported = {module for use in uses for module in use.modules} - reached.files
            if not (more := imported.union(*(use.unpickled for use in uses)) - by_name):
                break
            by_name |= more
        read = self._files_read(owners | reached.files)
        files = {_locate(path, folder): digest for path, digest in read.items() if path.is_absolute()}
        working_files = {path.as_posix(): digest for path, digest in read.items() if not path.is_absolute()}
        modules = tuple(sorted(name_of(path, folder) for path in reached.files if not is_ours(path)))
        loaded_by_name = tuple(sorted(relative_path(path, folder) for path in by_name))
        return Dependencies(
            code=self._reach(modules, loaded_by_name).digests | self.in_memory | self.surroundings,
            modules=modules,
            loaded_by_name=loaded_by_name,
            files=(earlier.files if earlier else {}) | files,
            working_files=(earlier.working_files if earlier else {}) | working_files,
            settings=self.settings,
            settings_class=self.settings_class,
            given=self.given,
        )

    def _files_read(self, modules: Iterable[Path]) -> dict[Path, str]:
        """A file that an earlier task read because its own row named it is no concern of this one."""
        read = {path: digest for module in modules for path, digest in watching.files_read_by(module).items()}
        watching.of_single_tasks.update(self.keyed_files, map(Path.resolve, self.named_files))
        return self.named_files | {
            path: digest
            for path, digest in read.items()
            if path.resolve() not in self.keyed_files
            and (path in watching.read_by_this_task or path.resolve() not in watching.of_single_tasks)
        }

    def changes(self, then: Dependencies) -> list[str]:
        """What differs now from when a result was made. If nothing does, a replay has the last word."""
        now = self._reach(then.modules, then.loaded_by_name)
        # A definition that is still there, and only no longer mentioned, has not changed.
        mentioned = {name: digest for name, digest in then.code.items() if now.unreached.get(name) != digest}
        # Nor has one that has since become part of the harness.
        mentioned = {name: digest for name, digest in mentioned.items() if not _is_in_harness(name)}
        changed = changed_code(mentioned, now.digests | self.in_memory | self.surroundings)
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


def _is_in_harness(entry: str) -> bool:
    """For an entry of a record's code. A user's folder may be called `benchmark` or `methods`, but not `zoomkit`."""
    return entry.startswith("zoomkit/") and is_harness(entry.partition(".py")[0].replace("/", "."))


def changed_code(before: dict[str, str], after: dict[str, str]) -> list[str]:
    """The files that differ, each with its definitions that do, as in "arch.py (Net)"."""
    files: dict[str, list[str]] = {}
    for entry in sorted(entry for entry in before.keys() | after.keys() if before.get(entry) != after.get(entry)):
        file, _, definition = entry.partition(": ")
        files.setdefault(file, []).extend([definition] if definition and entry in before and entry in after else [])
    return [f"{file} ({', '.join(names)})" if names else file for file, names in files.items()]


def _add_references(live: LiveCode, references: Iterable[str]) -> list[Path]:
    """Each is `module:name` or `FILE.py:name`. Returns the files among them."""
    files = []
    for reference in references:
        place, _, name = reference.rpartition(":")
        live.words.update(name.split("."))
        if place.endswith(".py"):
            files.append(Path(place).resolve())
        elif place == "__main__" or (place in sys.modules and not files_of(place)):
            live.add(_in_memory(reference))
        else:
            live.modules.add(place)
    return files


def _is_built_in(method: Method) -> bool:
    return not is_in_memory(type(method)) and is_ours(files_of(type(method).__module__)[-1])


def _repository_of(method: Method) -> Repository:
    """A method in a package is found as Python finds it, and any other with the modules around its file."""
    if "." in type(method).__module__ or is_in_memory(type(method)):
        return Repository()
    return layout_of(files_of(type(method).__module__)[-1], is_network=False).repository


def _folder_of(method: Method, named_files: list[Path], names_code: bool) -> Path:
    """The user's files are named from here, so that their project can move."""
    if names_code and (method.named_code() or _is_built_in(method)):
        return named_files[0].parent if named_files else Path.cwd()
    return Path.cwd() if is_in_memory(type(method)) else files_of(type(method).__module__)[-1].parent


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
