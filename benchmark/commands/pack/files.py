"""Copying the user's code, and the files that it reads, into a pack."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import yaml

from benchmark.commands.pack.anonymity import Traces
from benchmark.commands.pack.texts import as_text
from benchmark.commands.pack.weights import bare_checkpoint, may_pass_on, published_as
from benchmark.datasets.degrading.degradations import files_behind, load_degradation, names_a_file
from benchmark.running.lookup import Lookup
from benchmark.scoring.user_metrics import code_files
from benchmark.stages.tasks import Import
from benchmark.store.records import Dependencies
from benchmark.terminal import say
from benchmark.yaml_files import read_yaml
from methods.catalogue import is_file
from methods.provenance.layout import layout_of
from methods.provenance.places import files_of, folder_found_in, is_installed, is_ours
from zoomkit.degradations.recipes import Degradation, OwnFunction
from zoomkit.digests import sha256_of
from zoomkit.errors import UserError
from zoomkit.imaging.files import PICTURE_SUFFIXES

YAML = (".yaml", ".yml")


@dataclass
class Files:
    """A pack's folder as it is filled. A *place* is a path within it."""

    folder: Path
    traces: Traces
    data: set[str]  # The SHA-256s of the datasets' files, which no pack may hold.
    data_folders: set[Path]  # Those in which these files lie, perhaps beside others that the run did not use.
    places: dict[Path, str] = field(default_factory=dict)  # Of the files that were copied.
    python_path: list[str] = field(default_factory=list)

    def write(self, place: str, content: bytes) -> None:
        path = self.folder / place
        if path.exists() and path.read_bytes() != content:
            raise UserError(f"two different files would be {place} in the pack: rename yours, and run again.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def free_place(self, folder: str, name: str) -> str:
        """A file keeps its name, which tables show and by which some methods know their weights."""
        places = (f"{folder}/{number}/{name}" if number > 1 else f"{folder}/{name}" for number in count(1))
        return next(place for place in places if not (self.folder / place).exists())

    def add_weights(self, path: Path, is_read_by_us: bool) -> str:
        """The user's own code may read more of a checkpoint than its tensors, so for it a clean file stays whole."""
        if path not in self.places:
            self.places[path] = self.free_place("weights", path.name)
            is_kept = not is_read_by_us and not self.traces.in_file(path.read_bytes())
            self.write(self.places[path], path.read_bytes() if is_kept else bare_checkpoint(path))
        return self.places[path]

    def add_named(self, reference: str) -> str:
        """Returns what an experiment's path, or its `FILE.py:name`, becomes in the pack."""
        if not Path(reference).is_absolute():
            return reference
        file = reference.rpartition(":")[0] if is_file(reference) and not reference.endswith(".py") else reference
        if (path := Path(file).resolve()) not in self.places:
            self.places[path] = place = self.free_place("files", path.name)
            for inner in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
                self.copy(inner, (place / inner.relative_to(path)).as_posix())
        return self.places[path] + reference.removeprefix(file)

    def add_degradation(self, path: Path) -> None:
        """Such a file may name the one that it starts from, a function or kernels, each as seen from its own folder."""
        self.places[path.resolve()] = place = self.free_place("files", path.name)
        self.write(place, b"")  # This holds the place, since the file that it starts from may have the same name.
        values = read_yaml(path)
        for key in [key for key, value in values.items() if names_a_file(value)]:
            named = path.parent / Path(values[key]).expanduser()
            if named.suffix.lower() in YAML:
                self.add_degradation(named)
            values[key] = "../" * place.count("/") + self.add_named(str(named))
        (self.folder / place).write_text(yaml.safe_dump(values, sort_keys=False), "utf-8")

    def copy(self, path: Path, place: str) -> None:
        if not path.is_file():
            return
        if any(name.startswith(".") for name in place.split("/")):
            say(f"{path.name} is a hidden file, which may hold passwords or names, so it is left out.")
            return
        is_among_data = path.suffix.lower() in PICTURE_SUFFIXES and path.resolve().parent in self.data_folders
        if is_among_data or sha256_of(path) in self.data or ((model := published_as(path)) and not may_pass_on(model)):
            say(f"{path.name} is data or weights that may not be passed on, so whatever reads it will not verify.")
            return
        content = path.read_bytes()
        if (text := as_text(content)) is not None:
            text = self.traces.without_paths(text, self.places.values())
            cleaned = (self.traces.without_names(text) if path.suffix == ".py" else text).encode()
        else:
            cleaned = bare_checkpoint(path) if self.traces.in_file(content) else content
        if cleaned != content:
            say(f"Names or absolute paths were taken out of the pack's copy of {path.name}.")
        self.write(place, cleaned)

    def add_code(self, lookup: Lookup) -> None:
        """Each project keeps its own layout below `code/`, so that its imports and relative paths still hold."""
        groups = [group for group in _groups(lookup) if group.files]
        roots = list(dict.fromkeys(group.root for group in groups))
        outermost = [root for root in roots if not any(other in root.parents for other in roots)]
        tops = {root: f"code/project{number if number > 1 else ''}" for number, root in enumerate(outermost, start=1)}

        def place_of(path: Path) -> str:
            root = next(root for root in tops if path.is_relative_to(root))
            return (tops[root] / path.relative_to(root)).as_posix()

        self.places |= {path: place_of(path) for group in groups for path in group.files}
        self.python_path = list(dict.fromkeys(place_of(path) for group in groups for path in group.import_folders))
        for path, place in self.places.items():
            self.copy(path, place)
        for path in {path for group in groups for path in group.working_files}:
            if ".." in path.parts:
                say(f"{path} lies above the working folder and is left out, so whatever reads it will not verify.")
            else:
                self.copy(path, path.as_posix())
        for top in tops.values():  # This marks a repository's top, above which no import is looked for.
            (self.folder / top).mkdir(parents=True, exist_ok=True)
            (self.folder / top / "requirements.txt").touch()


@dataclass
class _Group:
    """The user's files that one task or metric needs."""

    files: set[Path]
    working_files: set[Path] = field(default_factory=set)  # As seen from the working folder.
    import_folders: list[Path] = field(default_factory=list)

    @property
    def root(self) -> Path:
        modules = (path for path in self.files if path.suffix == ".py")
        homes = (home for path in modules for _, home in layout_of(path).repository.homes)
        root = Path(os.path.commonpath([*(path.parent for path in self.files), *homes, *self.import_folders]))
        while root / "__init__.py" in self.files:
            root = root.parent
        return root


def _is_users(path: Path) -> bool:
    return path.is_file() and not is_ours(path) and not is_installed(path)


def _groups(lookup: Lookup) -> Iterator[_Group]:
    """What only a training needs, such as a loss, comes along for the reader."""
    plan = lookup.plan
    made = [(task.code, found.record.dependencies) for key, task in plan.train.items() if (found := lookup.part(key))]
    for key, task in plan.predict.items():
        if not isinstance(task, Import) and (predicted := lookup.prediction(key)):
            made.append((task.code, predicted.record.dependencies))
    for key, code in {key: code for code, key in made if code.is_users}.items():
        used = (lookup.store.read("dependencies", key, Dependencies) if key else None) or code.used()
        far = [name for name in used.files if Path(name).is_absolute()]
        for path in set(map(Path, far)) - code.named_files.keys():
            if _is_users(path):
                say(f"{path.name} lies outside the code's project and is left out, so its row may not verify.")
        near = [name for name in (*used.modules, *used.files) if name not in far]
        files = {*code.expected.files, *((code.roots.folder / name).resolve() for name in near)}
        modules = {name: paths[-1] for name in code.roots.modules if (paths := files_of(name))}
        yield _Group(
            set(filter(_is_users, files)),
            set(map(Path, used.working_files)),
            [
                folder_found_in(name, path)
                for name, path in modules.items()
                if _is_users(path) and name.partition(".")[0] in _imported_by_name(lookup)
            ],
        )
    for metric in plan.known_metrics.values():
        if metric.is_users:
            yield _Group(set(filter(_is_users, code_files(metric.source) | metric.reads)))
    for recipe in (own for own in _degradations(lookup) if isinstance(own, OwnFunction)):
        files = set(filter(_is_users, files_behind(recipe)))
        working = {path for path in files if not path.is_absolute()}
        yield _Group({path.resolve() for path in files - working}, working)


def _degradations(lookup: Lookup) -> list[Degradation | None]:
    config = lookup.plan.config
    return [load_degradation(config.experiment.degradation), *(row.method.train.degradation for row in config.run_here)]


def _imported_by_name(lookup: Lookup) -> set[str]:
    """Returns the top-level packages of the rows' `module:Class` references."""
    references = (name for row in lookup.plan.config.run_here for name in (row.reference, *row.method.named_code()))
    return {name.partition(":")[0].partition(".")[0] for name in references if not is_file(name)}
