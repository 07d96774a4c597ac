"""What a sweep's trials add up to: one manifest, and the experiment that tests the best."""

from pathlib import Path
from typing import Any

import yaml

from benchmark.config.experiment import MAIN
from benchmark.results.manifest import Manifest, PartInfo, load_manifest
from benchmark.store import Record, read_values, write_text
from benchmark.terminal import say
from zoomkit.errors import UserError

TRIAL_FILE = "trial.json"
LIST_FILE = "trials.json"


class TrialList(Record):
    """The trials of a local sweep as its file and options last stood."""

    titles: dict[str, str]  # by task key
    undrawn: int


class TrialRecord(Record):
    task: str
    values: dict[str, Any]  # by dotted key, with files' names for their paths
    profile: str
    experiment: dict[str, Any]  # with paths from the sweep's folder
    conditions: str  # of the data and the protocol
    code: dict[str, str]  # The digests of the code and files that decided its scores.
    metric: str  # by which the sweep chooses
    means: dict[str, float]
    finished: float


def title_of(values: dict[str, Any]) -> str:
    return " ".join(f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items()) or "trial"


def is_sweep(folder: Path) -> bool:
    return any(folder.glob(f"trials/*/{TRIAL_FILE}"))


def current_trials(folder: Path) -> tuple[dict[Path, TrialRecord], int]:
    """The sweep's trials that ran on the same data and code as the latest, and the number of others."""
    found = {}
    for path in sorted(folder.glob(f"trials/*/{TRIAL_FILE}")):
        try:
            found[path.parent] = TrialRecord.model_validate(read_values(path))
        except ValueError:
            say(f"{path} is damaged, and its trial is left out until the sweep runs it again.")
    every = len(found)
    if (folder / LIST_FILE).exists():
        listed = read_values(folder / LIST_FILE)["titles"]
        found = {path: trial for path, trial in found.items() if trial.task in listed}
    if not found:
        raise UserError(f"{folder} holds no finished trial: run the sweep again.")
    by_age = sorted(found.values(), key=lambda trial: trial.finished)
    code = {entry: digest for trial in by_age for entry, digest in trial.code.items()}
    kept = {p: t for p, t in found.items() if t.conditions == by_age[-1].conditions and t.code.items() <= code.items()}
    return kept, every - len(kept)


def best_file(folder: Path) -> Path:
    """Named for its sweep, as its results will be."""
    return folder / f"{folder.name}-best.yaml"


def _left_out(count: int) -> str:
    return f" {count} trials on other data, by earlier code or of an earlier sweep are left out." if count else ""


def write_best(folder: Path) -> TrialRecord | None:
    current, left_out = current_trials(folder)
    trials = [trial for trial in current.values() if trial.metric in trial.means]
    if not trials:
        best_file(folder).unlink(missing_ok=True)
        return None
    manifest = load_manifest(next(path for path, trial in current.items() if trial is trials[0]))
    assert isinstance(manifest, Manifest)
    metric = manifest.facts_of(trials[0].metric)
    best = (max if metric.higher_is_better else min)(trials, key=lambda trial: trial.means[metric.name])
    chosen = best.experiment["rows"][0] | {"variant": "chosen"}
    experiment = best.experiment | {
        "description": f"The best of {len(trials)} trials by validation {metric.heading}." + _left_out(left_out),
        "rows": [{"method": "bicubic"}, chosen],
    }
    heading = f"# Tests the sweep's choice. Run it with --profile {best.profile}.\n"
    write_text(best_file(folder), heading + yaml.safe_dump(experiment, sort_keys=False, allow_unicode=True))
    return best


def merge_trials(folder: Path) -> Manifest:
    """A row for each trial, named by the values in which the trials differ."""
    trials, left_out = current_trials(folder)
    keys = dict.fromkeys(key for trial in trials.values() for key in trial.values)
    varied = [key for key in keys if len({repr(trial.values.get(key)) for trial in trials.values()}) > 1]
    cells = {path: {key: trial.values.get(key) for key in varied} for path, trial in trials.items()}
    gridded = 0 < len(varied) <= 2 and not any(isinstance(v, float) for cell in cells.values() for v in cell.values())
    variants, scores, parts, names = [], [], dict[str, PartInfo](), set()
    manifests = {path: each for path in trials if isinstance(each := load_manifest(path), Manifest)}
    for path in sorted(cells, key=lambda path: [_order(value) for value in cells[path].values()]):
        manifest, cell = manifests[path], cells[path]
        name = title_of(cell)
        names.add(name := f"{name} ({path.name[:6]})" if name in names else name)
        shown = {"variant": name, "label": name, "cell": cell if gridded else None, "tables": (MAIN,)}
        variants.append(manifest.variants[0].but(**shown))
        scores += [series.but(variant=name) for series in manifest.scores]
        parts |= manifest.parts
    description = "The trials of a sweep. The best was chosen on these scenes, so its score here flatters it."
    description += _left_out(left_out)
    whole = {"variants": tuple(variants), "scores": tuple(scores), "parts": parts}
    return manifest.but(experiment=folder.name, description=description, sweep=True, number=1, **whole)


def _order(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0, str(value))
