"""The rows and images of a run that a survey shows. No score has a say in the choice."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchmark.commands.predictions import ScoredImage, scored_images
from benchmark.config.experiment import full_row_name
from benchmark.results.manifest import DatasetInfo, Manifest, VariantInfo
from benchmark.terminal import say
from zoomkit.errors import UserError, first_few, unknown


@dataclass(frozen=True)
class Candidates:
    """A run's predictions on one dataset at one scale."""

    manifest: Manifest
    dataset: DatasetInfo
    scale: int
    by_row: dict[str, dict[str, list[ScoredImage]]]  # By row and image, with one item for each model.

    @classmethod
    def of(cls, manifest: Manifest, dataset: str | None, scale: int | None) -> "Candidates":
        """The first dataset and scale that fit are taken."""
        scored = list(scored_images(manifest))
        found = dict.fromkeys((own.series.dataset, own.series.scale) for own in scored)
        if not found:
            raise UserError(f"{manifest.experiment} has no predictions: run it again, or name another run.")
        offered = [(manifest.dataset(name), factor) for name, factor in found]
        names = [f"{info.bare_name} x{factor}" for info, factor in offered]
        fitting = [
            (info, factor)
            for info, factor in offered
            if scale in (None, factor) and (not dataset or dataset.casefold() == info.bare_name.casefold())
        ]
        if not fitting:
            raise UserError(f"no data of the run fits --dataset and --scale: choose from {', '.join(names)}.")
        info, factor = fitting[0]
        if fitting[1:]:
            say(f"The survey is of {info.bare_name} x{factor}. --dataset and --scale choose from {', '.join(names)}.")
        by_row: dict[str, dict[str, list[ScoredImage]]] = defaultdict(lambda: defaultdict(list))
        for own in scored:
            if (own.series.dataset, own.series.scale) == (info.name, factor):
                by_row[f"{own.series.method}/{own.series.variant}"][own.image].append(own)
        return cls(manifest, info, factor, dict(by_row))

    def row(self, name: str) -> VariantInfo:
        rows = {row.name: row for row in self.manifest.variants}
        if not (row := rows.get(full_row_name(name.strip()))):
            raise UserError(unknown("row", name, rows))
        if row.name not in self.by_row:
            raise UserError(f"{row.name} has no predictions of {self.dataset.bare_name} x{self.scale}: leave it out.")
        return row

    def main_rows(self) -> list[VariantInfo]:
        rows = self.manifest.rows()
        if lacking := [row.name for row in rows if row.name not in self.by_row]:
            say(f"Left out, with no predictions of this data: {', '.join(lacking)}.")
        return [row for row in rows if row.name in self.by_row]

    def prediction(self, row: VariantInfo, image: str) -> ScoredImage:
        """That of the row's first seed."""
        first, *others = [own for own in self.by_row[row.name][image] if own.series.seed == 0]
        if others:
            raise UserError(f"{row.name} has a model for each of several training sets: survey a run that has one.")
        return first

    def one_image_of_each_scene(self, rows: Sequence[VariantInfo], seed: int) -> list[str]:
        """They come in a random order. Two images of one scene would not be independent, as the intervals assume."""
        having = [
            {image for image, models in self.by_row[row.name].items() if any(own.series.seed == 0 for own in models)}
            for row in rows
        ]
        if partial := sorted(set.union(*having) - (shared := set.intersection(*having))):
            say(f"Left out, because a row has no prediction of them: {first_few(partial, 5)}.")
        if not shared:
            raise UserError("no image was predicted by all of these rows: choose others with --rows.")
        scene_of = {
            image: scene
            for series in self.manifest.scores
            if (series.dataset, series.scale) == (self.dataset.name, self.scale)
            for names in (series.whole_images, series.images)
            for image, scene in zip(names, series.scenes, strict=True)
        }
        by_scene = defaultdict(list)
        for image in sorted(shared):
            by_scene[scene_of[image]].append(image)
        rng = np.random.default_rng(seed)
        images = [own[rng.integers(len(own))] for own in by_scene.values()]
        return [images[index] for index in rng.permutation(len(images))]
