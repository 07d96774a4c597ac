"""An entry: what a board needs of one run, small enough for a pull request."""

import math
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from benchmark.datasets.cameras import camera_name
from benchmark.reporting.describe import may_have_seen_test, size, training_of, weights
from benchmark.reporting.score_tables import Ranking
from benchmark.results.manifest import Manifest, PairSet, Series, VariantInfo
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
    training: str = ""  # Its kind, by which rankings are split. It is empty for a row that learns nothing.
    has_weights: bool = False
    may_have_seen_test: bool = False


class Section(Settings):
    """The rows that were scored on one set of images."""

    dataset: Text
    layout: Text
    split_origin: str = ""
    notes: tuple[str, ...]
    protocol: Text
    protocol_version: int
    protocol_fingerprint: str  # Only for the record: the version says when scores change.
    scale: int
    region: Text
    pairs: Annotated[tuple[PairSet, ...], Field(min_length=1)]
    scenes: Annotated[tuple[str, ...], Field(min_length=1)]  # of each image
    images: tuple[str, ...]
    rows: Annotated[tuple[EntryRow, ...], Field(min_length=1)]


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

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.profile == "smoke":
            raise ValueError("profile smoke proves only the plumbing: enter a quick or paper run.")
        for section in self.sections:
            for row in section.rows:
                shapes = {(len(seeds), *set(map(len, seeds))) for seeds in row.scores.values()}
                if shapes != {(self.seeds, len(section.scenes))} or len(section.images) != len(section.scenes):
                    raise ValueError(f"{row.name} lacks scores for some images or seeds of {section.dataset}.")
                if row.name not in self.settings or not row.scores.keys() <= METRICS.keys():
                    raise ValueError(f"{row.name} lacks its settings, or has an unknown metric.")
                if row.has_weights and not row.sha256:
                    raise ValueError(f"{row.name} lacks the hashes of its weights.")
        return self


def read_entry(path: Path) -> Entry:
    try:
        values = read_values(path)
    except ValueError:
        raise UserError(f"{path} is not an entry: make it with `leaderboard add`.") from None
    entry = validate(Entry, values, f"{path} is incomplete")
    return validate(Entry, _from_format_1(values), f"{path} is incomplete") if entry.format == 1 else entry


def _from_format_1(values: dict[str, Any]) -> dict[str, Any]:
    """It left to notes, labels and weights what is now in typed fields."""
    for section in values["sections"]:
        section["split_origin"] = "".join(section["notes"][:1]).removesuffix(" split")
    for row in (row for section in values["sections"] for row in section["rows"]):
        row["may_have_seen_test"], row["label"] = row["label"].endswith(" ‡"), row["label"].removesuffix(" ‡")
        row["has_weights"] = bool(trained := re.search(r"(.*), [\d,]+ steps(, then each input)?$", row["weights"]))
        if row["weights"] != "none":
            is_fitted = row["weights"].endswith("each input")
            row["training"] = _kind(trained[1] if trained else "", is_fitted, not trained and not is_fitted)
    return values


def _kind(data: str, fits_each_image: bool, is_given: bool, cameras: Sequence[str] = ()) -> str:
    if is_given or fits_each_image:
        return "Given weights" if is_given else "Trained on each input"
    through = f", through {' and '.join(map(camera_name, cameras))}" if cameras else ""
    return f"Trained on {data.replace(', synthetic', ', with synthetic degradation')}{through}"


def entry_of(manifest: Manifest) -> Entry:
    """The rows of the main table. One that cannot run on some data is left out there; one that failed stops it."""
    if manifest.split != "test" or manifest.sweep:
        raise UserError(f"{manifest.experiment} scored validation scenes: enter a run on the test scenes.")
    if any(part.stale for part in manifest.parts.values()):
        raise UserError(f"{manifest.experiment} reused weights from earlier code: run it without --reuse-stale.")
    if own := [name for dataset in manifest.datasets for name in dataset.metrics if name not in METRICS]:
        raise UserError(f"a board ranks only built-in metrics: run {manifest.experiment} again without {own[0]}.")
    ranking = Ranking(manifest)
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
    dataset = next(each for each in ranking.manifest.datasets if each.name == group.dataset)
    rows, images = [], list[tuple[str, str]]()
    for variant in ranking.variants:
        series = {metric: ranking.summary.series(variant, group, metric) for metric in dataset.metrics}
        every = [each for own in series.values() for each in own]
        if not any(each.failed or any(v is not None for v in each.values) for each in every):
            continue
        for each in every:
            if not all(value is not None and math.isfinite(value) for value in each.values):
                cause = each.reason or "a score is infinite"
                raise UserError(f"{variant.label} lacks {each.metric} on {group.title} ({cause}): complete the run.")
        for training_set in dict.fromkeys(each.train_data for each in every):
            taught = {
                metric: [each for each in own if each.train_data == training_set] for metric, own in series.items()
            }
            rows.append(_row(ranking, variant, group, training_set, taught))
        images = images or [
            (scene, image) for scene, image, _ in _in_order([s for s in taught[every[0].metric] if not s.seed])
        ]
    if not rows:
        return None
    return dataset.model_dump(
        include={"layout", "split_origin", "protocol", "protocol_version", "protocol_fingerprint"}
    ) | {
        "dataset": dataset.name,
        "notes": (f"{dataset.split_origin} split", *dataset.notes),
        "scale": group.scale,
        "region": group.region or "all",
        "pairs": [each for each in dataset.pairs if each.scale == group.scale and group.sensor in (None, each.sensor)],
        "scenes": [scene for scene, _ in images],
        "images": [image for _, image in images],
        "rows": rows,
    }


def _row(
    ranking: Ranking, variant: VariantInfo, group: Group, training_set: str, series: dict[str, list[Series]]
) -> EntryRow:
    manifest = ranking.manifest
    models = [model for model in variant.models if (model.scale, model.train_data) == (group.scale, training_set)]
    label = variant.label if variant.title in variant.label else f"{variant.title}: {variant.label}"
    trained = training_of(manifest, variant, [group.scale], training_set)
    is_given = bool(variant.origin or variant.started_from)
    learns = trained or is_given or variant.fits_each_image
    cameras = manifest.config.get("simulation", {}).get("training_sensors") or ()
    return EntryRow(
        training=_kind(trained.data if trained else "", variant.fits_each_image, is_given, cameras) if learns else "",
        name=variant.name,
        label=label,
        has_weights=any(model.parts for model in models),
        may_have_seen_test=may_have_seen_test(manifest, variant, [group]),
        weights=weights(manifest, variant, [group.scale], training_set),
        size=size(manifest, variant, [group.scale]),
        departures=variant.departures,
        sha256=tuple(manifest.parts[key].record.sha256 for model in models for key in model.parts.values()),
        scores={
            metric: tuple(
                tuple(
                    round(value or 0, _DIGITS) for *_, value in _in_order([each for each in own if each.seed == seed])
                )
                for seed in range(manifest.seeds)
            )
            for metric, own in series.items()
        },
    )


def _in_order(series: list[Series]) -> list[tuple[str, str, float | None]]:
    return sorted(item for each in series for item in zip(each.scenes, each.images, each.values, strict=True))
