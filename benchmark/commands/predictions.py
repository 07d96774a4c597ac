"""The pictures that a run predicted, from the store, or made again if they were not kept."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from benchmark.commands.trained import Wanted, model_in
from benchmark.datasets.pairs import PairRecord, StoredPair, is_whole, pixels_digest
from benchmark.results.manifest import Manifest, Series, Unscored
from benchmark.results.runs import KeptRun
from benchmark.stages.predicting.predict import zoom_seeded
from benchmark.stages.score import stored_prediction
from benchmark.stages.tasks import has_pixels
from benchmark.store import Store
from benchmark.store.records import PredictionRecord, ScoreRecord
from methods.interface import Zoomer
from zoomkit.errors import UserError
from zoomkit.imaging.picture import Picture, quantise, to_unit


@dataclass(frozen=True)
class ScoredImage:
    series: Series
    image: str
    score: str | Unscored  # The key of one of its scores, if it has any.

    def origin(self, store: Store) -> ScoreRecord | Unscored | None:
        """Returns what names its pair, its prediction and its pixels. None if the store has lost that."""
        return store.read("scores", self.score, ScoreRecord) if isinstance(self.score, str) else self.score


def scored_images(manifest: Manifest) -> Iterator[ScoredImage]:
    """Each model's images, once. One that a protocol scores in windows has a numbered name for each window."""
    seen = set()
    for series in manifest.scores:
        model = _model_of(series)
        windows = Counter(zip(series.scenes, series.records, strict=True))
        for scene, name, key in zip(series.scenes, series.images, series.records, strict=True):
            image = name.rpartition("#")[0] if windows[scene, key] > 1 and "#" in name else name
            if key and (model, image) not in seen:
                seen.add((model, image))
                yield ScoredImage(series, image, key)
    for series in manifest.scores:
        for unscored in series.unscored:
            if (which := (_model_of(series), unscored.image)) not in seen:
                seen.add(which)
                yield ScoredImage(series, unscored.image, unscored)


def _model_of(series: Series) -> tuple[object, ...]:
    return series.dataset, series.scale, series.method, series.variant, *series.model


@dataclass
class Predictions:
    run: KeptRun
    _zoomer: tuple[Wanted, Zoomer] | None = field(default=None, init=False)

    def picture(self, scored: ScoredImage) -> Picture:
        store = self.run.store
        score = scored.origin(store)
        record = store.read("predictions", score.prediction, PredictionRecord) if score else None
        if not score or not record:
            raise UserError(f"{store.out / '_store'} lacks the predictions of {self.run.name}: run it again.")
        if not has_pixels(store, score.prediction) or record.sha256 != score.sha256:
            return self._made_again(scored, score, record)
        return stored_prediction(store, score.prediction).load()

    def _made_again(self, scored: ScoredImage, score: ScoreRecord | Unscored, record: PredictionRecord) -> Picture:
        series, store, key = scored.series, self.run.store, score.pair
        gone = f"{series.method}/{series.variant} on {scored.image} of {self.run.name} was not kept, or was cleaned"
        made = store.read("pairs", key, PairRecord)
        if not record.tile or not made or not is_whole(store, key, made):
            raise UserError(
                f"{gone}, and what it was made from is not in the store: run the experiment in a new --out."
            )
        wanted = Wanted(series.method, series.variant, series.scale, series.seed, series.train_data)
        if self._zoomer is None or self._zoomer[0] != wanted:
            self._zoomer = wanted, model_in(self.run, wanted).load()
        pair = StoredPair(store, key)
        zoomed = zoom_seeded(self._zoomer[1], pair.input.load(), pair.views(), record.tile, series.seed).picture
        if pixels_digest(zoomed.pixels) != score.sha256:
            raise UserError(
                f"{gone}, and it comes out otherwise now: restore the code, libraries and number of threads of that "
                "run, or run the experiment in a new --out."
            )
        return Picture(to_unit(quantise(zoomed.pixels, np.uint16)), zoomed.sensor)
