"""The field's usual figure: the whole image with its boxes, and each row's crop with its score."""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from benchmark.config.style import FigureStyle, Scene
from benchmark.datasets.pairs import PairRecord, StoredPair, is_whole
from benchmark.reporting.figures.scores import saved_figure
from benchmark.reporting.paper.selection import PixelsGone, Row, Selection
from benchmark.reporting.table import printed
from benchmark.results.manifest import Manifest, Sample, Series
from benchmark.results.runs import KeptRun
from benchmark.results.summary import Group
from benchmark.stages.keeping import most_detailed
from benchmark.stages.score import stored_prediction
from benchmark.stages.tasks import has_pixels
from benchmark.store.records import ScoreRecord
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.images import read_image
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box

WIDTHS = {"column": 3.25, "page": 6.875}  # In inches, as in CVPR's style.
MakeAgain = Callable[[KeptRun, Series, str, str], Picture]  # A prediction that was not kept, from its image and score.
_COLOURS = ("#e6194b", "#ffe119", "#42d4f4", "#3cb44b")
_USUAL_SCENES, _OVERVIEW, _GAP, _LINE = 2, 720, 0.04, 0.105


@dataclass(frozen=True)
class _Panel:
    title: str
    whole: np.ndarray  # (H, W, 3), perhaps reduced.
    size: tuple[int, int]  # Of the target.
    boxes: list[Box]
    crops: list[tuple[str, str, list[np.ndarray]]]  # Each one's label, scores, and picture for every box.


def draw_crops(chosen: Selection, style: FigureStyle, run: KeptRun, stem: Path, make_again: MakeAgain | None) -> str:
    """Returns what its caption must say."""
    panels = [_panel(chosen, run, scene, group, make_again) for scene, group in _scenes(chosen, style)]
    width, count = WIDTHS[style.width or "page"], len(panels[0].crops)
    most = 6 if width > 4 else 3
    across = style.across or math.ceil(count / math.ceil(count / most))
    lines = math.ceil(count / across)
    side = (width * 0.72 - across * _GAP) / across
    letters = max(int(side / 0.052), 8)
    below = _LINE * (1 + max(len(textwrap.wrap(label, letters)) for label, _, _ in panels[0].crops)) + _GAP
    heights = [
        lines * (sum(side * box.shape[0] / box.shape[1] + _GAP for box in panel.boxes) + below) for panel in panels
    ]
    with saved_figure(stem, width, sum(heights), layout="none") as figure:
        canvas = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(sum(heights), 0))
        canvas.set_axis_off()
        for panel, top, height in zip(panels, np.cumsum([0, *heights]), heights, strict=False):
            _draw_whole(canvas, panel, width * 0.28, top, height - below - _GAP)
            for index, (label, scores, pictures) in enumerate(panel.crops):
                left, at = (
                    width * 0.28 + _GAP + (side + _GAP) * (index % across),
                    top + height / lines * (index // across),
                )
                for picture, box, colour in zip(pictures, panel.boxes, _COLOURS, strict=False):
                    tall = side * box.shape[0] / box.shape[1]
                    canvas.imshow(picture, extent=(left, left + side, at + tall, at), interpolation="none")
                    if len(panel.boxes) > 1:
                        canvas.add_patch(Rectangle((left, at), side, tall, fill=False, color=colour, lw=0.7))
                    at += tall + _GAP
                canvas.text(
                    left + side / 2, at, f"{textwrap.fill(label, letters)}\n{scores}", ha="center", va="top", size=6.5
                )
    choice = (
        "We chose the scenes and crops."
        if any(s.boxes for s in style.scenes)
        else "We chose the scenes."
        if style.scenes
        else ""
    )
    rule = (
        "" if style.scenes and all(s.boxes for s in style.scenes) else "A crop is the most detailed part of its target."
    )
    return " ".join(filter(None, ("Visual comparison, with each whole image's scores.", choice, rule)))


def _draw_whole(canvas: Axes, panel: _Panel, room: float, top: float, height: float) -> None:
    unit = min(room / panel.size[1], height / panel.size[0])
    left, top = (room - unit * panel.size[1]) / 2, top + (height - unit * panel.size[0]) / 2
    bottom = top + unit * panel.size[0]
    canvas.imshow(panel.whole, extent=(left, room - left, bottom, top), interpolation="none")
    for box, colour in zip(panel.boxes, _COLOURS, strict=False):
        corner = left + unit * box.left, top + unit * box.top
        canvas.add_patch(Rectangle(corner, unit * box.shape[1], unit * box.shape[0], fill=False, color=colour, lw=0.9))
    canvas.text(room / 2, bottom + _GAP, textwrap.fill(panel.title, int(room / 0.052)), ha="center", va="top", size=6.5)


def _scenes(chosen: Selection, style: FigureStyle) -> list[tuple[Scene, Group]]:
    """At the largest scale, unless the style names one. By default they are the run's own, which no score chose."""
    scale = max(group.scale for group in chosen.groups)
    images = {
        (group.dataset, image.partition("#")[0]): group
        for group in chosen.groups
        for variant in chosen.variants
        for series in chosen.summary.ranked(variant, group, chosen.summary.metrics(group)[0])
        for image in series.images
        if group.scale == scale
    }
    if not style.scenes:
        shown = [(s.dataset, s.image) for s in chosen.manifest.samples if not s.worst_of and s.scale == scale]
        usual = [each for each in shown if each in images] or list(images)
        return [
            (Scene(image=image), images[data, image]) for data, image in usual[:: math.ceil(len(usual) / _USUAL_SCENES)]
        ]
    scenes = []
    for scene in style.scenes:
        groups = [
            g
            for (data, image), g in images.items()
            if image == scene.image and scene.dataset in (None, data, g.shown_name, data.removesuffix(" (simulated)"))
        ]
        if not groups:
            raise UserError(unknown("image", scene.image, list(dict.fromkeys(image for _, image in images))[:40]))
        if len(groups) > 1:
            raise UserError(f"{scene.image} is in {groups[0].dataset} and {groups[1].dataset}: give its `dataset`.")
        scenes.append((scene, groups[0]))
    return scenes


def _scored(chosen: Selection, row: Row, group: Group, metric: str, image: str) -> tuple[Series, list[int]] | None:
    """The first seed's series that has the image, and the places of its windows there."""
    for series in (each for each in chosen.summary.ranked(row.variant, group, metric) if each.seed == 0):
        if places := [
            n for n, name in enumerate(series.images) if image in (name, name.rpartition("#")[0]) and series.records[n]
        ]:
            return series, places
    return None


def _panel(chosen: Selection, run: KeptRun, scene: Scene, group: Group, make_again: MakeAgain | None) -> _Panel:
    first_metric, metrics, scale = (
        chosen.summary.metrics(group)[0],
        chosen.metrics(group)[: None if chosen.style.metrics else 2],
        group.scale,
    )
    scored = [(row, found) for row in chosen.rows if (found := _scored(chosen, row, group, first_metric, scene.image))]
    if not scored:
        raise UserError(f"no row has a score for {scene.image}: name another image.")
    chosen.say_left_out([row.label for row, _ in scored], f"a prediction of {scene.image} at ×{scale}")
    sample, pair = _sample(run, group, scene.image), _pair(scored[0][0], *scored[0][1])
    if pair:
        size, usual = (
            Box(0, 0, *pair.record.size).times(scale).shape,
            sample.box if sample else most_detailed(pair, scale),
        )
        whole = render((pair.target if pair.record.has_target else pair.input).load())
    elif sample and not scene.boxes:
        size, usual, whole = (
            Box(0, 0, *sample.size).times(scale).shape,
            sample.box,
            read_image(run.folder / sample.overview).pixels,
        )
    else:
        raise PixelsGone(f"{run.store.out / '_store'} lacks the pixels of {scene.image}: run the experiment again.")
    boxes = [Box.at(top, left, height, width) for left, top, width, height in scene.boxes] or [usual.times(scale)]
    if any(box.bottom > size[0] or box.right > size[1] for box in boxes):
        raise UserError(
            f"a box leaves {scene.image}, which is {size[1]}x{size[0]}: give [left, top, width, height] in its pixels."
        )
    crops = []
    if pair.record.has_target if pair else sample and sample.target:
        kept = (
            [whole[box.index] for box in boxes]
            if pair
            else [read_image(run.folder / str(sample and sample.target)).pixels]
        )
        crops.append(("Ground truth", "/".join(chosen.facts_of(metric).heading for metric in metrics), kept))
    for row, (series, places) in scored:
        own = None if scene.boxes else _sample(row.run, group, scene.image)
        if (
            own
            and (file := (own.predictions | own.transferred).get(row.name_in_run))
            and (row.run.folder / file).is_file()
        ):
            pictures = [read_image(row.run.folder / file).pixels]
        else:
            shown = render(_prediction(row, series, scene.image, series.records[places[0]] or "", make_again))
            pictures = [shown[box.index] for box in boxes]
        crops.append(
            (row.label, "/".join(_score(chosen, row, group, metric, scene.image) for metric in metrics), pictures)
        )
    factor = min(_OVERVIEW / max(whole.shape), 1)
    small = cv2.resize(_as_image(whole), None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    title = f"{chosen.dataset_label(group)}: {scene.image} ×{scale}"
    return _Panel(
        title, small, size, boxes, [(label, scores, list(map(_as_image, each))) for label, scores, each in crops]
    )


def _as_image(planes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray((255 * planes.clip(0, 1) + 0.5).astype(np.uint8).transpose(1, 2, 0))


def _score(chosen: Selection, row: Row, group: Group, metric: str, image: str) -> str:
    found = _scored(chosen, row, group, metric, image)
    values = [found[0].values[place] or 0 for place in found[1]] if found else []
    return printed(sum(values) / len(values) if values else None, chosen.facts_of(metric))


def _sample(run: KeptRun, group: Group, image: str) -> Sample | None:
    samples = run.manifest.samples if isinstance(run.manifest, Manifest) else ()
    return next((s for s in samples if (s.dataset, s.scale, s.image) == (group.dataset, group.scale, image)), None)


def _pair(row: Row, series: Series, places: list[int]) -> StoredPair | None:
    store = row.run.store
    score = store.read("scores", series.records[places[0]] or "", ScoreRecord)
    record = store.read("pairs", score.pair, PairRecord) if score and score.pair else None
    return StoredPair(store, score.pair) if score and record and is_whole(store, score.pair, record) else None


def _prediction(row: Row, series: Series, image: str, key: str, make_again: MakeAgain | None) -> Picture:
    store = row.run.store
    if (score := store.read("scores", key, ScoreRecord)) and score.pair and has_pixels(store, score.prediction):
        return stored_prediction(store, score.prediction, StoredPair(store, score.pair)).load()
    if make_again is None:
        raise PixelsGone(f"{row.name_in_run} on {image} was not kept: `figure` makes it again.")
    method, _, variant = row.name_in_run.partition("/")
    return make_again(row.run, series.but(method=method, variant=variant), image, key)
