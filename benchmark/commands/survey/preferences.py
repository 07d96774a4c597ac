"""`survey RUN --answers`: the table of preferences."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmark.commands.survey.answers import Answers, read_answers, wins_of
from benchmark.commands.survey.intervals import FEWEST_PEOPLE, share_interval, unanimous_bound
from benchmark.commands.survey.key import Key, keys_in, surveys_folder
from benchmark.reporting.formats.latex import floats_of
from benchmark.reporting.formats.preview import write_preview
from benchmark.reporting.paper.writing import RENDERERS
from benchmark.reporting.table import DASH, Cell, Table
from benchmark.reporting.views import announce
from benchmark.reporting.wording.clauses import counted
from benchmark.results.runs import KeptRun
from benchmark.results.statistics import FEWEST_SCENES, LEVEL
from benchmark.store import write_text
from benchmark.terminal import say
from zoomkit.errors import UserError

_CONFIDENCE = f"{1 - LEVEL:.0%}"


def write_preferences(run: KeptRun, paths: Sequence[Path]) -> None:
    """Writes a table beside the key of each survey that the files answer, and names each file that is left out."""
    folder = surveys_folder(run)
    if not (keys := keys_in(folder)):
        raise UserError(f"{folder} holds no survey's key: name the run that the survey was made from.")
    returns = read_answers(paths, keys)
    for path, reason in sorted(returns.left_out.items()):
        say(f"{path} is left out: {reason}.")
    if not returns.counted:
        raise UserError(f"no file has complete answers to a survey of {run.experiment}: correct --answers or the run.")
    for survey, people in returns.counted.items():
        table = preference_table(keys[survey], people)
        for kind, render in RENDERERS.items():
            write_text(folder / survey / f"preferences.{kind}", render(table))
        write_preview(floats_of(table), [], folder / survey / "preview.pdf")
        announce([table], folder / survey)


def preference_table(key: Key, people: Sequence[Answers]) -> Table:
    wins, labels = wins_of(key, people), [row.label for row in key.rows]
    lines = [_line(labels[first], labels[second], wins[first, second]) for first, second in key.comparisons]
    others = len(labels) - 1
    # A mean over rivals is given only for a row that met them all.
    met_all = [row for row in range(len(labels)) if sum(row in pair for pair in key.comparisons) == others > 1]
    overall = [_line(labels[row], "all others", wins[row].sum(axis=0) / others) for row in met_all]
    return Table(
        name=f"survey-{key.survey}",
        caption=_caption(key, len(people)),
        facts=["Method", "Against"],
        groups=[("", ["Preferred (%)", f"{_CONFIDENCE} interval", "Scenes won"])],
        rows=lines + overall,
        sections={len(lines): ""} if overall else {},
    )


def _line(label: str, against: str, shares: np.ndarray) -> list[Cell]:
    interval = share_interval(shares)
    span = f"{100 * interval.low:.1f}–{100 * interval.high:.1f}" if interval else DASH
    won = (shares.mean(axis=0).round(9) > 0.5).sum()  # Rounding keeps an even split of thirds from counting as a win.
    return [Cell(text) for text in (label, against, f"{100 * shares.mean():.1f}", span, f"{won} of {shares.shape[1]}")]


def _caption(key: Key, people: int) -> str:
    scenes = len(key.scenes)
    sides = sorted({scene.box.shape[0] for scene in key.scenes})
    size = f"{sides[0]} to {sides[-1]}" if sides[1:] else str(sides[0])
    who = "One person" if people == 1 else f"Each of {people} people"
    where = counted(scenes, "scene" if key.split == "test" else "validation scene")
    if scenes < key.scenes_in_run:
        where += f" drawn at random from {key.scenes_in_run}"
    stop = "" if key.question.endswith((".", "?", "!")) else "."
    sentences = [
        f"Blind study of pairs on {key.dataset} ×{key.scale}.",
        f"{who} judged every pair on {where}, in a forced choice between two crops.",
        f"The crops were {size} pixels square, and were picked for the scene's detail.",
        f"The question was “{key.question}”{stop}",
        "Preferred is the method's share of the choices, and it wins a scene with more than half of them.",
    ]
    if people >= FEWEST_PEOPLE and scenes >= FEWEST_SCENES:
        sentences.append(f"Intervals are over people and scenes, at {_CONFIDENCE} for each line by itself.")
        if unanimous_bound(people, scenes) < 0.5:
            fewest = f"{scenes} scenes" if scenes <= people else f"{people} people"
            sentences.append(f"With only {fewest}, no interval can exclude 50%.")
    else:
        sentences.append(f"A dash: an interval needs {FEWEST_PEOPLE} people and {FEWEST_SCENES} scenes.")
    return " ".join(filter(None, [*sentences, key.about_rows]))
