"""What a sweep's trials add up to: one manifest, and the experiment that tests the best."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from benchmark.config.experiment import MAIN
from benchmark.reporting.wording.clauses import counted
from benchmark.results.manifest import DatasetInfo, Manifest, PartInfo, Series, VariantInfo, load_manifest
from benchmark.store import Record, file_name, read_values, write_text
from benchmark.sweeps.cameras import camera_changes, is_camera_field, through_camera
from benchmark.sweeps.pruning import read_scores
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
    conditions: str  # of the data and the protocol, whatever the trial changes in the camera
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


def _varied(trials: Iterable[TrialRecord]) -> list[str]:
    """The keys in which the trials differ."""
    values = [trial.values for trial in trials]
    keys = dict.fromkeys(key for own in values for key in own)
    return [key for key in keys if len({repr(own.get(key)) for own in values}) > 1]


def _by_camera(trials: dict[Path, TrialRecord]) -> dict[str, dict[Path, TrialRecord]]:
    """A camera is named by the fields in which it differs from the others, so a sweep's only one has no name."""
    fields = list(filter(is_camera_field, _varied(trials.values())))
    groups: dict[str, dict[Path, TrialRecord]] = {}
    for path, trial in sorted(trials.items(), key=lambda item: [_order(item[1].values.get(key)) for key in fields]):
        changes = camera_changes({key: trial.values[key] for key in fields if key in trial.values})
        name = " ".join(f"{key}={value}" for key, value in changes.items()) or "camera unchanged"
        groups.setdefault(name if fields else "", {})[path] = trial
    return groups


def _manifest_of(trial: Path, camera: str) -> Manifest:
    manifest = load_manifest(trial)
    return through_camera(manifest, camera) if camera else manifest


def _best_file(folder: Path, camera: str = "") -> Path:
    """Named for its sweep, as its results will be."""
    return folder / (file_name(f"{folder.name}-best+{camera}.yaml") if camera else f"{folder.name}-best.yaml")


def _left_out(count: int) -> str:
    return f" {count} trials on other data, by earlier code or of an earlier sweep are left out." if count else ""


def _stopped(folder: Path) -> int:
    """Returns how many of a local sweep's trials were stopped early. They leave nothing but their validation scores."""
    listed = read_values(folder / LIST_FILE)["titles"] if (folder / LIST_FILE).exists() else ()
    return sum(scores.stopped for trial in listed if (scores := read_scores(folder, trial)))


def _how_chosen(folder: Path, finished: int, metric: str, camera: str) -> str:
    """Every trial that was tried counts, since each was a chance to win. Only W&B knows how many its agents stopped."""
    stopped = _stopped(folder)
    tried = counted(finished + (0 if camera else stopped), "trial")
    if not (folder / LIST_FILE).exists():
        return f"The best by validation {metric} of the {tried} that finished here."
    if not stopped:
        return f"The best of {tried} by validation {metric}."
    if camera:
        return f"The best of {tried} by validation {metric}; over all cameras, {stopped} more stopped early."
    return f"The best of {tried} by validation {metric}, of which {stopped} stopped early."


def write_best(folder: Path) -> dict[Path, TrialRecord]:
    """Writes the experiment that tests the best trial, for each camera. Returns those trials, by their files."""
    current, left_out = current_trials(folder)
    written = {}
    for camera, own in _by_camera(current).items():
        if not (trials := {path: trial for path, trial in own.items() if trial.metric in trial.means}):
            continue
        path, first = next(iter(trials.items()))
        metric = _manifest_of(path, camera).facts_of(first.metric)
        best = (max if metric.higher_is_better else min)(trials.values(), key=lambda trial: trial.means[metric.name])
        chosen = best.experiment["rows"][0] | {"variant": "chosen"}
        experiment = best.experiment | {
            "description": _how_chosen(folder, len(own), metric.heading, camera) + _left_out(left_out),
            "rows": [{"method": "bicubic"}, chosen],
        }
        heading = f"# Tests the sweep's choice. Run it with --profile {best.profile}.\n"
        written[file := _best_file(folder, camera)] = best
        write_text(file, heading + yaml.safe_dump(experiment, sort_keys=False, allow_unicode=True))
    for file in folder.glob("*.yaml"):  # An earlier choice must not pass for this sweep's.
        if file not in written and (file == _best_file(folder) or file.name.startswith(f"{folder.name}-best+")):
            file.unlink()
    return written


def merge_trials(folder: Path) -> Manifest:
    """A row for each setting, named by the values in which the settings differ, and a dataset for each camera."""
    trials, left_out = current_trials(folder)
    varied = [key for key in _varied(trials.values()) if not is_camera_field(key)]
    cells = {path: {key: trial.values.get(key) for key in varied} for path, trial in trials.items()}
    gridded = 0 < len(varied) <= 2 and not any(isinstance(v, float) for cell in cells.values() for v in cell.values())
    rows, datasets, parts = dict[str, VariantInfo](), dict[str, DatasetInfo](), dict[str, PartInfo]()
    scores, names = list[Series](), dict[str, str]()
    for camera, own in _by_camera(trials).items():
        for path in sorted(own, key=lambda path: [_order(value) for value in cells[path].values()]):
            manifest, cell = _manifest_of(path, camera), cells[path]
            variant = manifest.variants[0]
            if (setting := repr(cell)) not in names:
                name = title_of(cell) if cell else variant.label
                names[setting] = f"{name} ({path.name[:6]})" if name in names.values() else name
            name = names[setting]
            models = (*rows[name].models, *variant.models) if name in rows else variant.models
            rows[name] = variant.but(
                variant=name, label=name, cell=cell if gridded else None, tables=(MAIN,), models=models
            )
            scores += [series.but(variant=name) for series in manifest.scores]
            datasets |= {dataset.name: dataset for dataset in manifest.datasets}
            parts |= manifest.parts
    description = "The trials of a sweep. The best was chosen on these scenes, so its score here flatters it."
    if stopped := _stopped(folder):
        description += f" It does not show {counted(stopped, 'trial')} that stopped early."
    description += _left_out(left_out)
    whole = {"variants": tuple(rows.values()), "datasets": tuple(datasets.values()), "scores": tuple(scores)}
    return manifest.but(experiment=folder.name, description=description, sweep=True, number=1, parts=parts, **whole)


def _order(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0, str(value))
