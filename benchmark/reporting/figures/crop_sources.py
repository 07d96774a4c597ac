"""Where the crop figure's pixels come from: the samples beside a manifest, or the whole pictures in the store."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from benchmark.config.style import Scene
from benchmark.datasets.pairs import PairRecord, StoredPair, is_whole
from benchmark.reporting.ranking import RankedRow
from benchmark.results.manifest import Sample, Series
from benchmark.results.runs import KeptRun
from benchmark.results.summary import Group
from benchmark.stages.keeping import most_detailed
from benchmark.stages.score import stored_prediction
from benchmark.stages.tasks import has_pixels
from benchmark.store.records import ScoreRecord
from zoomkit.errors import UserError
from zoomkit.imaging.images import read_image
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box

MakeAgain = Callable[[KeptRun, Series, str, str], Picture]  # A prediction that was not kept, from its image and score.


class PixelsGone(UserError):
    """A figure needs a picture that the store has not kept."""


@dataclass(frozen=True)
class WholeImage:
    pixels: np.ndarray  # (3, H, W), perhaps reduced.
    size: tuple[int, int]  # Of the target, in whose pixels the boxes lie.
    boxes: list[Box]
    target: list[np.ndarray]  # Its crop for each box, if there is a target.
    outlines: dict[str, Box] = field(default_factory=dict)


@dataclass(frozen=True)
class KeptCrops:
    """The samples in the runs' own folders, which have one box each."""

    runs: Mapping[str, KeptRun]

    def sample(self, run: str, dataset: str, scale: int, image: str) -> Sample | None:
        samples = self.runs[run].manifest.samples
        return next((s for s in samples if (s.dataset, s.scale, s.image) == (dataset, scale, image)), None)

    def read(self, run: str, file: str) -> np.ndarray:
        return read_image(self.runs[run].folder / file).pixels

    def whole(self, scene: Scene, group: Group, scored: list[tuple[RankedRow, Series]]) -> WholeImage:
        sample, scale = self.sample("", group.dataset, group.scale, scene.image), group.scale
        if not sample or scene.boxes:
            store = self.runs[""].store.out / "_store"
            raise PixelsGone(f"{store} lacks the pixels of {scene.image}: run the experiment again.")
        size, target = (
            Box(0, 0, *sample.size).times(scale).shape,
            [self.read("", sample.target)] if sample.target else [],
        )
        outlines = {name: box.times(scale) for name, box in sample.outlines.items()}
        return WholeImage(self.read("", sample.overview), size, [sample.box.times(scale)], target, outlines)

    def crops(self, scene: Scene, whole: WholeImage, row: RankedRow, series: Series) -> list[np.ndarray]:
        """Returns one for each box, or none if the row has no prediction."""
        sample = None if scene.boxes else self.sample(row.run, series.dataset, series.scale, scene.image)
        file = (sample.predictions | sample.transferred).get(row.name_in_run) if sample else None
        return [self.read(row.run, file)] if file and (self.runs[row.run].folder / file).is_file() else []


@dataclass(frozen=True)
class StoredCrops(KeptCrops):
    """Any boxes of any scored image. The samples serve where they suffice."""

    make_again: MakeAgain | None

    def whole(self, scene: Scene, group: Group, scored: list[tuple[RankedRow, Series]]) -> WholeImage:
        if not scored:
            raise UserError(f"no row has a score for {scene.image}: name another image.")
        store, key = self.runs[scored[0][0].run].store, scored[0][1].records[0] or ""
        score = store.read("scores", key, ScoreRecord)
        record = store.read("pairs", score.pair, PairRecord) if score else None
        if not score or not record or not is_whole(store, score.pair, record):
            return replace(super().whole(scene, group, scored), outlines={})
        pair, sample = StoredPair(store, score.pair), self.sample("", group.dataset, group.scale, scene.image)
        size = Box(0, 0, *record.size).times(group.scale).shape
        boxes = [Box.at(top, left, height, width) for left, top, width, height in scene.boxes]
        boxes = boxes or [(sample.box if sample else most_detailed(pair, group.scale)).times(group.scale)]
        if any(box.bottom > size[0] or box.right > size[1] for box in boxes):
            remedy = "give [left, top, width, height] in its pixels"
            raise UserError(f"a box leaves {scene.image}, which is {size[1]}x{size[0]}: {remedy}.")
        pixels = render((pair.target if record.has_target else pair.input).load())
        return WholeImage(pixels, size, boxes, [pixels[box.index] for box in boxes if record.has_target])

    def crops(self, scene: Scene, whole: WholeImage, row: RankedRow, series: Series) -> list[np.ndarray]:
        if (kept := super().crops(scene, whole, row, series)) or not (key := series.records[0]):
            return kept
        run = self.runs[row.run]
        if (score := run.store.read("scores", key, ScoreRecord)) and has_pixels(run.store, score.prediction):
            picture = stored_prediction(run.store, score.prediction).load()
        elif self.make_again:
            picture = self.make_again(run, series.but(variant=row.name_in_run.partition("/")[2]), scene.image, key)
        else:
            raise PixelsGone(f"{row.name_in_run} on {scene.image} was not kept: `figure` makes it again.")
        pixels = render(picture)
        return [pixels[box.index] for box in whole.boxes]
