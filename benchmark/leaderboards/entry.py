"""An entry: what a board needs of one run, small enough for a pull request."""

import math
import shlex
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from benchmark.datasets.cameras import camera_name
from benchmark.reporting.describe import Trained, may_have_seen_test, size, training_of, weights
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.wording.provenance import source_of
from benchmark.results.basis import Basis, Measured, PairSet
from benchmark.results.manifest import Manifest, Series, VariantInfo
from benchmark.results.summary import Group
from benchmark.scoring.catalogue import METRICS
from benchmark.store import Record, read_values
from benchmark.yaml_files import validate
from zoomkit.errors import UserError
from zoomkit.settings import Settings

Text = Annotated[str, Field(min_length=1)]
Score = Annotated[float, Field(ge=-1e6, le=1e6)]  # No metric comes near, and sums of these cannot overflow.
_DIGITS = 6


class EntryRow(Settings):
    name: Text  # method/variant
    label: Text
    weights: Text  # where they come from
    size: Text
    departures: tuple[str, ...]
    sha256: tuple[Annotated[str, Field(pattern="^[0-9a-f]{64}$")], ...]  # of every weight file, seed after seed
    scores: dict[str, tuple[tuple[Score, ...], ...]]  # metric -> seed -> image
    training: str  # Its kind, by which rankings are split. It is empty for a row that learns nothing.
    is_given: bool  # Whether its weights were made elsewhere, so that no profile describes them.
    steps: int | None  # Of its training here, unless it goes on to learn from each input.
    has_weights: bool
    may_have_seen_test: bool
    released_sha256: str = ""  # Of the file as its authors released it, if the row is a published model.

    @property
    def seeds(self) -> int | None:
        """The number that its means are over, or None if no seed affects it."""
        by_seed = next(iter(self.scores.values()))
        is_seeded = self.training and (not self.is_given or len(set(by_seed)) > 1)
        return len(by_seed) if is_seeded else None


class Section(Settings):
    """The rows that were scored on one set of images."""

    dataset: Text
    board: Text  # The name under which the dataset is shown.
    layout: Text
    notes: tuple[str, ...]
    target_lens: str = ""  # Its deviation, if the targets are photographs that were passed through one.
    protocol: Text
    protocol_version: int
    protocol_fingerprint: str  # Only for the record: the version says when scores change.
    metric_versions: dict[str, int | str]
    scale: int
    region: Text
    pairs: Annotated[tuple[PairSet, ...], Field(min_length=1)]
    scenes: Annotated[tuple[str, ...], Field(min_length=1)]  # of each image
    images: tuple[str, ...]
    left_out: tuple[str, ...] = ()  # The images that gave some row an infinite score.
    rows: Annotated[tuple[EntryRow, ...], Field(min_length=1)]

    @property
    def is_official(self) -> bool:
        """Whether its images are a published set's own test split."""
        return "official split" in self.notes

    def measured(self, row: EntryRow, metric: str, version: int | str) -> list[Measured]:
        """Returns the row's scores for each seed, or the reason why it has none by this version of the metric."""
        shared = self.model_dump(include={"region", "protocol", "protocol_version", "scenes", "left_out"})
        blank = Measured(pair_sets=self.pairs, metric=metric, metric_version=version, seed=0, values=(None,), **shared)
        if metric not in row.scores:
            return [blank.but(reason="its entry lacks this metric")]
        if self.metric_versions[metric] != version:
            return [blank.but(reason="its entry has another version of this metric")]
        return [blank.but(seed=seed, values=values) for seed, values in enumerate(row.scores[metric])]


class Entry(Record):
    experiment: Text
    profile: Text
    seeds: int
    command: Text
    config: Annotated[dict[str, Any], Field(min_length=1)]
    settings: dict[str, dict[str, Any]]  # of each row, complete
    versions: Annotated[dict[str, str], Field(min_length=1)]
    hardware: Text
    sections: Annotated[tuple[Section, ...], Field(min_length=1)]

    def has_self_ensemble(self, row: EntryRow) -> bool:
        return bool(self.settings[row.name].get("self_ensemble"))

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.profile == "smoke":
            raise ValueError("profile smoke proves only the plumbing: enter a quick or paper run.")
        for section in self.sections:
            for row in section.rows:
                shapes = {(len(seeds), *set(map(len, seeds))) for seeds in row.scores.values()}
                if shapes != {(self.seeds, len(section.scenes))} or len(section.images) != len(section.scenes):
                    raise ValueError(f"{row.name} lacks scores for some images or seeds of {section.dataset}.")
                if row.name not in self.settings or not row.scores.keys() <= section.metric_versions.keys():
                    raise ValueError(f"{row.name} lacks its settings, or the version of a metric.")
                if not row.scores.keys() <= METRICS.keys():
                    raise ValueError(f"{row.name} has an unknown metric.")
                if row.has_weights and not row.sha256:
                    raise ValueError(f"{row.name} lacks the hashes of its weights.")
        return self


def read_entry(path: Path) -> Entry:
    try:
        values = read_values(path)
    except ValueError:
        raise UserError(f"{path} is not an entry: make it with `leaderboard add`.") from None
    return validate(Entry, values, f"{path} is incomplete")


def _kind(manifest: Manifest, variant: VariantInfo, trained: Trained | None) -> str:
    source = source_of(variant)
    if source == "external":
        return "Predictions made elsewhere"
    if source in ("released", "given"):
        return "Given weights"
    if source == "fine-tuned":
        return "Fine-tuned from given weights"
    if variant.fits_each_image:
        return "Trained on each input"
    if not trained:
        return ""
    cameras = manifest.config.get("simulation", {}).get("training_sensors") or ()
    degradation = ", with synthetic degradation" if trained.is_synthetic else ""
    through = f", through {' and '.join(map(camera_name, cameras))}" if cameras else ""
    return f"Trained on {trained.training_set}{degradation}{through}"


def entry_of(manifest: Manifest) -> Entry:
    """It has the main table's rows. One that cannot run on some data is left out there; one that failed stops it."""
    if manifest.split != "test" or manifest.sweep:
        raise UserError(f"{manifest.experiment} scored validation scenes: enter a run on the test scenes.")
    if any(part.stale for part in manifest.parts.values()):
        raise UserError(f"{manifest.experiment} reused weights from earlier code: run it without --reuse-stale.")
    if own := [name for dataset in manifest.datasets for name in dataset.metrics if name not in METRICS]:
        raise UserError(f"a board ranks only built-in metrics: run {manifest.experiment} again without {own[0]}.")
    if own := [name for dataset in manifest.datasets for name in dataset.metrics if METRICS[name].of_set]:
        raise UserError(f"a board keeps each image's scores: run {manifest.experiment} again without {own[0]}.")
    ranking = Ranking.of(manifest)
    values = {
        "experiment": manifest.experiment,
        "profile": manifest.profile,
        "seeds": manifest.seeds,
        "command": shlex.join(("python", "-m", "benchmark", *manifest.command)),
        "config": manifest.config,
        "settings": {variant.name: variant.settings for variant in ranking.variants},
        "versions": manifest.versions,
        "hardware": "; ".join(dict.fromkeys((*(p.record.device for p in manifest.parts.values()), manifest.hardware))),
        "sections": [section for group in ranking.groups if (section := _section(ranking, group))],
    }
    return validate(Entry, values, manifest.experiment)


def _section(ranking: Ranking, group: Group) -> dict[str, Any] | None:
    dataset, rows = ranking.manifest.dataset(group.dataset), []
    for variant in ranking.variants:
        series = {metric: ranking.summary.series(variant, group, metric) for metric in dataset.metrics}
        every = [values for own in series.values() for values in own]
        if not any(values.ran for values in every):
            continue
        for values in every:
            if not all(value is not None and math.isfinite(value) for value in values.values):
                cause = values.reason or "a score is infinite"
                raise UserError(f"{variant.label} lacks {values.metric} on {group.title} ({cause}): complete the run.")
        bases = {metric: Basis.of(own) for metric, own in series.items()}
        for training_set in dict.fromkeys(values.train_data for values in every):
            taught = {metric: [s for s in own if s.train_data == training_set] for metric, own in series.items()}
            rows.append(_row(ranking, variant, group, training_set, taught))
        images = _in_order([values for values in taught[dataset.metrics[0]] if values.seed == 0])
    if not rows:
        return None
    return dataset.model_dump(include={"layout", "protocol", "protocol_version", "protocol_fingerprint"}) | {
        "dataset": dataset.name,
        "board": dataset.shown_name,
        "notes": (f"{dataset.split_origin} split", *dataset.notes),
        "target_lens": dataset.target_lens,
        "metric_versions": {metric: basis.metric_version for metric, basis in bases.items()},
        "scale": group.scale,
        "region": group.region or "all",
        "pairs": bases[dataset.metrics[0]].pair_sets,
        "scenes": [scene for scene, _, _ in images],
        "images": [image for _, image, _ in images],
        "left_out": sorted(bases[dataset.metrics[0]].left_out),
        "rows": rows,
    }


def _row(
    ranking: Ranking, variant: VariantInfo, group: Group, training_set: str, series: dict[str, list[Series]]
) -> EntryRow:
    manifest = ranking.manifest
    models = [model for model in variant.models if (model.scale, model.train_data) == (group.scale, training_set)]
    label = variant.label if variant.method_title in variant.label else f"{variant.method_title}: {variant.label}"
    trained = training_of(manifest, variant, [group.scale], training_set)
    is_given = bool(variant.origin or variant.started_from)
    return EntryRow(
        training=_kind(manifest, variant, trained),
        is_given=is_given,
        released_sha256=variant.release.sha256.get(group.scale, "") if variant.release else "",
        steps=trained.steps if trained and not is_given and not variant.fits_each_image else None,
        name=variant.name,
        label=label,
        has_weights=any(model.parts for model in models),
        may_have_seen_test=may_have_seen_test(manifest, variant, [group]),
        weights=weights(manifest, variant, [group.scale], training_set),
        size=size(variant, [group.scale]),
        departures=variant.departures,
        sha256=tuple(manifest.parts[key].record.sha256 for model in models for key in model.parts.values()),
        scores={
            metric: tuple(
                tuple(round(value or 0, _DIGITS) for *_, value in _in_order([s for s in own if s.seed == seed]))
                for seed in range(manifest.seeds)
            )
            for metric, own in series.items()
        },
    )


def _in_order(series: list[Series]) -> list[tuple[str, str, float | None]]:
    return sorted(item for own in series for item in zip(own.scenes, own.images, own.values, strict=True))
