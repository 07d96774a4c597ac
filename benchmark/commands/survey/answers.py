"""Reading the files that people saved from a survey's page."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt, ValidationError

from benchmark.commands.survey.key import Key
from zoomkit.errors import UserError
from zoomkit.settings import Settings

_MOST_BYTES = 100_000


class Answers(Settings):
    survey: str
    person: str  # A random name, which the page draws when someone begins.
    order: NonNegativeInt
    choices: tuple[Literal["A", "B"], ...]
    revision: NonNegativeInt  # It grows with every change, so it tells the later of two files of one person.


@dataclass
class Returns:
    """The answers that count, by survey, and the reason why each other file does not."""

    counted: dict[str, list[Answers]] = field(default_factory=dict)
    left_out: dict[Path, str] = field(default_factory=dict)


def read_answers(paths: Sequence[Path], keys: Mapping[str, Key]) -> Returns:
    returns = Returns()
    by_person: dict[tuple[str, str], dict[Path, Answers]] = defaultdict(dict)
    for path in _files(paths):
        if isinstance(answers := _read(path), str):
            returns.left_out[path] = answers
        elif fault := _fault(answers, keys):
            returns.left_out[path] = fault
        else:
            by_person[answers.survey, answers.person][path] = answers
    for (survey, _), files in sorted(by_person.items()):
        last = max(files, key=lambda path: files[path].revision)
        kept = files[last]
        if any(answers != kept for answers in files.values() if answers.revision == kept.revision):
            returns.left_out |= dict.fromkeys(files, "one person's files disagree, and none is the latest")
            continue
        returns.counted.setdefault(survey, []).append(kept)
        for path in files.keys() - {last}:
            kind = "a duplicate of" if files[path] == kept else "the same person's earlier version of"
            returns.left_out[path] = f"it is {kind} {last}"
    return returns


def _files(paths: Sequence[Path]) -> list[Path]:
    """A file that is named twice is read once. What a folder hides, such as its trash, is not the user's."""
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist: give the files of answers, or their folder.")
        found = _visible_files(path) if path.is_dir() else [path]
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def _visible_files(folder: Path) -> list[Path]:
    files = filter(Path.is_file, sorted(folder.rglob("*")))
    return [file for file in files if not any(name.startswith(".") for name in file.relative_to(folder).parts)]


def _read(path: Path) -> Answers | str:
    """Returns the answers, or why the file has none."""
    if path.stat().st_size > _MOST_BYTES:
        return "it is far too large for a file of answers"
    try:
        return Answers.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        return f"its {place[0]!r} is missing or damaged" if place else "it is JSON, but not a file of answers"
    except (ValueError, RecursionError):
        return "it is damaged or is not JSON, and should hold only the page's text from { to }"


def _fault(answers: Answers, keys: Mapping[str, Key]) -> str | None:
    if not (key := keys.get(answers.survey)):
        return f"it answers the survey {answers.survey!r}, which is not one of this experiment's"
    given, asked = len(answers.choices), len(key.orders[0])
    if answers.order >= len(key.orders) or given > asked:
        return "it does not fit its survey's questions"
    if given < asked:
        return f"it is incomplete, with {given} of {asked} answers"
    return None


def wins_of(key: Key, people: Sequence[Answers]) -> np.ndarray:
    """Returns (rows, rows, people, scenes), with 1 where the first row was chosen over the second, and else 0."""
    wins = np.zeros((len(key.rows), len(key.rows), len(people), len(key.scenes)))
    for person, answers in enumerate(people):
        for trial, choice in zip(key.orders[answers.order], answers.choices, strict=True):
            sheet = key.scenes[trial.scene].sheet
            chosen, other = (trial.a, trial.b) if choice == "A" else (trial.b, trial.a)
            wins[sheet[chosen], sheet[other], person, trial.scene] = 1
    return wins
