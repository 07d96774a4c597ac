"""`survey RUN`: the page that is handed out, and the key that is not."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmark.commands.predictions import Predictions, ScoredImage
from benchmark.commands.survey.choosing import Candidates
from benchmark.commands.survey.describing import about_rows, told_apart
from benchmark.commands.survey.design import balanced_orders, comparisons_of, shuffled_sheet
from benchmark.commands.survey.key import Key, SurveyRow, SurveyScene, surveys_folder
from benchmark.datasets.pairs import PairRecord, StoredPair, is_whole
from benchmark.reporting.html.pages import render
from benchmark.results.manifest import VariantInfo
from benchmark.results.runs import KeptRun
from benchmark.results.statistics import FEWEST_SCENES
from benchmark.stages.keeping import most_detailed
from benchmark.store import key_of, write_text
from benchmark.terminal import say, working
from zoomkit.errors import UserError
from zoomkit.imaging.images import encode_png
from zoomkit.imaging.isp import render_8_bits
from zoomkit.tiling import Box

PAGE = "index.html"
_USUAL_PAIRS, _USUAL_SCENES = 60, 10
_MOST_PAIRS, _MOST_PIXELS = 500, 50_000_000


@dataclass(frozen=True)
class Request:
    rows: Sequence[str]
    against: str | None
    dataset: str | None
    scale: int | None
    scenes: int | None
    size: int
    question: str
    seed: int


def make_survey(run: KeptRun, request: Request, to: Path) -> Key:
    """Writes the page into `to`, and the key among the experiment's surveys. Equal requests give equal files."""
    private, public = surveys_folder(run).resolve(), to.resolve()
    if private.is_relative_to(public) or public.is_relative_to(private):
        raise UserError(f"{to} would hold the key as well as the page: pass another --to.")
    candidates = Candidates.of(run.manifest, request.dataset, request.scale)
    key, shown = _design(run, candidates, request)
    sheets = [f"data:image/png;base64,{b64encode(sheet).decode()}" for sheet in _sheets(run, key, shown)]
    # This is all that the page is told.
    study = {"survey": key.survey, "sheets": sheets, "places": len(key.scenes[0].sheet), "orders": key.orders}
    page = render("survey.html", question=key.question, pairs=len(key.orders[0]), study=study)
    if (to / PAGE).exists() and (to / PAGE).read_text("utf-8", errors="replace") != page:
        raise UserError(f"{to / PAGE} is another page, which people may be answering: delete it, or pass another --to.")
    key.save(surveys_folder(run) / key.survey)
    write_text(to / PAGE, page)
    if len(key.scenes) < FEWEST_SCENES:
        say(f"With fewer than {FEWEST_SCENES} scenes, the table will have no intervals.")
    return key


def _rows(candidates: Candidates, request: Request) -> tuple[list[VariantInfo], int | None]:
    """Returns the rows, and the index of the one that every pair has, if there is one."""
    named = [candidates.row(name) for name in request.rows] or candidates.main_rows()
    first = [candidates.row(request.against)] if request.against else []
    rows = list({row.name: row for row in first + named}.values())
    if len(rows) < 2:
        raise UserError(f"a survey compares two rows or more: give --rows from {', '.join(candidates.by_row)}.")
    return told_apart(rows), 0 if first else None


def _design(run: KeptRun, candidates: Candidates, request: Request) -> tuple[Key, list[list[ScoredImage]]]:
    """Returns the key, and each row's prediction of each scene."""
    rows, against = _rows(candidates, request)
    comparisons = comparisons_of(len(rows), against)
    available = candidates.one_image_of_each_scene(rows, request.seed)
    if request.scenes and request.scenes > len(available):
        raise UserError(f"the run has only {len(available)} scenes of this data: lower --scenes.")
    images = available[: request.scenes or max(_USUAL_PAIRS // len(comparisons), _USUAL_SCENES)]
    if (pairs := len(images) * len(comparisons)) > _MOST_PAIRS:
        raise UserError(
            f"each person would judge {pairs} pairs, and the limit is {_MOST_PAIRS}: use --against, --rows or --scenes."
        )
    shown = [[candidates.prediction(row, image) for image in images] for row in rows]
    boxes = [_box(run, scored, request.size) for scored in shown[0]]
    # The shuffles depend on records that the page lacks, so that knowing the seed does not undo them.
    secret = [[own.score for own in row] for row in shown], [row.name for row in rows], comparisons, request.seed
    rng = np.random.default_rng(int(key_of(*secret), 16))
    sheets, places = zip(*(shuffled_sheet(comparisons, rng) for _ in images), strict=True)
    if len(sheets[0]) * sum(box.shape[0] * box.shape[1] for box in boxes) > _MOST_PIXELS:
        raise UserError(f"the page would have over {_MOST_PIXELS // 10**6} megapixels: lower --size or --scenes.")
    scenes = [
        SurveyScene(image=image, box=box, sheet=sheet) for image, box, sheet in zip(images, boxes, sheets, strict=True)
    ]
    orders = balanced_orders(comparisons, places, rng)
    key = Key(
        survey=key_of(*secret, scenes, orders, request.question)[:10],
        run=run.name,
        dataset=candidates.dataset.shown_name,
        scale=candidates.scale,
        split=run.manifest.split,
        about_rows=about_rows(candidates, rows),
        question=request.question,
        seed=request.seed,
        rows=tuple(SurveyRow(name=row.name, label=row.label) for row in rows),
        comparisons=tuple(comparisons),
        scenes=tuple(scenes),
        scenes_in_run=len(available),
        orders=tuple(orders),
    )
    return key, shown


def _box(run: KeptRun, scored: ScoredImage, size: int) -> Box:
    """The most detailed part of the target, or of the input if there is no target."""
    score = scored.origin(run.store)
    record = run.store.read("pairs", score.pair, PairRecord) if score else None
    if not score or not record or not is_whole(run.store, score.pair, record):
        raise UserError(f"{run.store.out / '_store'} lacks the pixels of {scored.image}: run the experiment again.")
    if record.sensor and not record.sensor.colour:
        raise UserError(f"{scored.image} is RAW of unknown colours, which cannot be shown: choose another --dataset.")
    scale = scored.series.scale
    return most_detailed(StoredPair(run.store, score.pair), scale, size).times(scale)


def _sheets(run: KeptRun, key: Key, shown: list[list[ScoredImage]]) -> list[bytes]:
    """Returns one PNG for each scene, with its crops side by side.

    A file for each crop would give the smoothest method away by its size.
    """
    predictions, crops = Predictions(run), {}
    # Rows come one after another, because a prediction that was not kept needs its model loaded.
    for row, scene in working(list(np.ndindex(len(key.rows), len(key.scenes))), "survey"):
        crops[row, scene] = render_8_bits(predictions.picture(shown[row][scene]))[key.scenes[scene].box.index].copy()
    return [
        encode_png(np.concatenate([crops[row, index] for row in scene.sheet], axis=2))
        for index, scene in enumerate(key.scenes)
    ]
