"""The one crop figure: each whole image with its boxes, and each row's crop with its score."""

import math
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from benchmark.config.style import FigureStyle, Scene
from benchmark.reporting.columns import Column
from benchmark.reporting.figures.crop_sources import KeptCrops, WholeImage
from benchmark.reporting.figures.saving import WIDTHS, saved_figure
from benchmark.reporting.ranking import RankedRow, Ranking
from benchmark.reporting.table import printed
from benchmark.reporting.wording.captions import conditions
from benchmark.results.manifest import Series
from benchmark.results.runs import KeptRun
from benchmark.results.summary import Group
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.isp import decode_srgb, encode_srgb
from zoomkit.imaging.picture import quantise, to_unit

_COLOURS = ("#e6194b", "#ffe119", "#42d4f4", "#3cb44b")
_USUAL_SCENES, _OVERVIEW, _MOST_ACROSS, _MOST_LINES = 2, 720, 9, 7
_GAP, _LINE, _LETTER, _SIDE, _WIDEST_WHOLE = 0.04, 0.105, 0.052, 1.1, 1.925  # In inches.


@dataclass(frozen=True)
class Crop:
    label: str
    scores: str
    pictures: list[np.ndarray]  # (3, H, W), one for each box.


@dataclass(frozen=True)
class Panel:
    title: str
    whole: WholeImage
    crops: list[Crop]
    group: Group
    rows: list[RankedRow]  # Those that have a crop.
    metrics: list[str]


def draw_crops(ranking: Ranking, run: KeptRun, stem: Path) -> None:
    """The built-in style: the run's samples with their inputs, from the run's folder alone."""
    ranking = ranking.on([group for group in ranking.groups if group.is_whole])
    source, groups, panels = KeptCrops({"": run}), _groups_by_image(ranking), []
    for sample in ranking.manifest.samples:
        group = groups.get((sample.dataset, sample.scale, sample.image))
        if sample.worst_of or not group or not all((run.folder / file).is_file() for file in sample.files):
            continue
        panel = _panel(ranking, source, Scene(image=sample.image), group)
        further = [("Input", sample.input)]
        for row in ranking.rows:
            if row.name_in_run in sample.predictions.keys() & sample.transferred.keys():
                further.append((f"{row.label}, not ranked", sample.predictions[row.name_in_run]))
        first, *native = (Crop(label, "", [source.read("", file)]) for label, file in further)
        panels.append(replace(panel, crops=[first, *panel.crops, *native]))
    if not panels:
        return
    count = max(len(panel.crops) for panel in panels)
    lines = math.ceil(count / _MOST_ACROSS)
    panels = panels[:: math.ceil(lines * len(panels) / _MOST_LINES)]  # so that the figure fits a page
    notes = [f"Scores are the whole image's. {conditions(_as_drawn(ranking, panels), 'first seed')}"]
    if ranking.manifest.transfer:
        notes.append("A model that is not ranked was trained on this sensor, or may have been.")
    notes += dict.fromkeys(f"The dotted box is the {name}." for panel in panels for name in panel.whole.outlines)
    across = math.ceil(count / lines)
    _draw(panels, stem, _WIDEST_WHOLE + (_SIDE + _GAP) * across, across, " ".join(notes))


def draw_chosen_crops(ranking: Ranking, style: FigureStyle, source: KeptCrops, stem: Path) -> tuple[str, Ranking]:
    """Returns what its caption must say, and what it shows."""
    scenes, width = style.scenes, WIDTHS[style.width or "page"]
    panels = [_panel(ranking, source, scene, group) for scene, group in _find_scenes(ranking, scenes)]
    count, most = max(len(panel.crops) for panel in panels), 3 if style.width == "column" else 6
    _draw(panels, stem, width, style.across or math.ceil(count / math.ceil(count / most)), exposure=style.exposure)
    said = ["Visual comparison" + (", with each whole image's scores." if any(p.metrics for p in panels) else ".")]
    if style.exposure:
        said.append(f"Every picture is shown with its exposure changed by {style.exposure:+g} EV.")
    if scenes:
        said.append("We chose the scenes and crops." if any(s.boxes for s in scenes) else "We chose the scenes.")
    if not scenes or not all(scene.boxes for scene in scenes):
        have_targets = {bool(panel.whole.target) for panel in panels}
        chosen_on = "target" if True in have_targets else "input"
        if len(have_targets) > 1:
            chosen_on = "target, or of the input where there is none"
        said.append(f"A crop is the most detailed part of its {chosen_on}.")
    return " ".join(said), _as_drawn(ranking, panels)


def _as_drawn(ranking: Ranking, panels: list[Panel]) -> Ranking:
    rows = [row for row in ranking.rows if any(row in panel.rows for panel in panels)]
    metrics = dict.fromkeys(metric for panel in panels for metric in panel.metrics)
    return ranking.as_drawn(rows, list(dict.fromkeys(panel.group for panel in panels)), list(metrics))


def _groups_by_image(ranking: Ranking) -> dict[tuple[str, int, str], Group]:
    return {
        (group.dataset, group.scale, image): group
        for group in ranking.groups
        for variant in ranking.variants
        for series in ranking.summary.ranked(variant, group, ranking.summary.metrics(group)[0])
        for image in series.whole_images
    }


def _find_scenes(ranking: Ranking, scenes: tuple[Scene, ...]) -> list[tuple[Scene, Group]]:
    """They are at the largest scale that the style allows. By default they are the run's own, which no score chose."""
    scale = max(group.scale for group in ranking.groups)
    images = _groups_by_image(ranking.on([group for group in ranking.groups if group.scale == scale]))
    if not images:
        raise UserError(f"none of its rows ran at ×{scale}: name other rows or `scales`.")
    if not scenes:
        samples = [(s.dataset, s.scale, s.image) for s in ranking.manifest.samples if not s.worst_of]
        usual = [place for place in samples if place in images] or list(images)
        return [(Scene(image=place[2]), images[place]) for place in usual[:: math.ceil(len(usual) / _USUAL_SCENES)]]
    found = []
    for scene in scenes:
        groups = [group for (_, _, image), group in images.items() if image == scene.image]
        groups = [group for group in groups if scene.dataset in (None, *ranking.summary.names_of(group))]
        if not groups:
            raise UserError(unknown("image", scene.image, list(dict.fromkeys(image for _, _, image in images))[:40]))
        if len(groups) > 1:
            raise UserError(f"{scene.image} is in {groups[0].dataset} and {groups[1].dataset}: give its `dataset`.")
        found.append((scene, groups[0]))
    return found


def _on_image(ranking: Ranking, group: Group, metric: str, image: str) -> list[list[Series]]:
    """Returns for each row its first seed's first ranked model, on only this image, if it has one."""
    found = []
    for variant in ranking.variants:
        own = [series.of_image(image) for series in ranking.summary.ranked(variant, group, metric) if series.seed == 0]
        found.append([s for s in own if s.values and not (group.sensor and s.sensor_seen)][:1])
    return found


def _panel(ranking: Ranking, source: KeptCrops, scene: Scene, group: Group) -> Panel:
    columns = _columns(ranking, group, scene.image)
    # Any metric that was scored leads to the stored pictures.
    every = [_on_image(ranking, group, metric, scene.image) for metric in ranking.summary.metrics(group)]
    models = max(every, key=lambda rows: sum(bool(own and own[0].records[0]) for own in rows))
    scored = [(row, own[0]) for row, own in zip(ranking.rows, models, strict=True) if own and own[0].records[0]]
    whole, crops, rows = source.whole(scene, group, scored), [], []
    headings = "/".join(column.metric.heading for column in columns)
    if whole.target:
        crops.append(Crop("Ground truth", headings, whole.target))
    for index, (row, own) in enumerate(zip(ranking.rows, models, strict=True)):
        if own and (pictures := source.crops(scene, whole, row, own[0])):
            scores = "/".join(printed(column.means[index].value, column.metric) for column in columns)
            crops.append(Crop(row.label, scores, pictures))
            rows.append(row)
    ranking.say_left_out([crop.label for crop in crops], f"a prediction of {scene.image} at ×{group.scale}")
    title = f"{ranking.dataset_label(group)}: {scene.image} ×{group.scale}"
    title = title if whole.target or not columns else f"{title} ({headings})"
    return Panel(title, whole, crops, group, rows, [column.metric.name for column in columns])


def _columns(ranking: Ranking, group: Group, image: str) -> list[Column]:
    """Returns the style's metrics, or else the first two that the image has. A whole set's score says nothing of it."""
    metrics = [metric for metric in ranking.metrics(group) if not ranking.facts_of(metric).of_set]
    columns = [ranking.column_of(metric, _on_image(ranking, group, metric, image)) for metric in metrics]
    return columns if ranking.style.metrics else [column for column in columns if column.has_values][:2]


def _draw(panels: list[Panel], stem: Path, width: float, across: int, footer: str = "", exposure: float = 0) -> None:
    """It is laid out by hand, since a layout engine takes seconds over this many pictures."""
    room = min(0.28 * width, _WIDEST_WHOLE)
    side = (width - room) / across - _GAP
    letters = max(int(side / _LETTER), 8)
    labels = (textwrap.wrap(crop.label, letters) for panel in panels for crop in panel.crops)
    below = _LINE * (1 + max(map(len, labels))) + _GAP
    lines = math.ceil(max(len(panel.crops) for panel in panels) / across)
    pitches = [sum(side * box.shape[0] / box.shape[1] + _GAP for box in p.whole.boxes) + below for p in panels]
    height = lines * sum(pitches) + (0.15 + 0.125 * math.ceil(len(footer) / (16 * width)) if footer else 0)
    with saved_figure(stem, width, height, footer, layout="none") as figure:
        canvas = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        canvas.set_axis_off()
        top = 0.0
        for panel, pitch in zip(panels, pitches, strict=True):
            _draw_whole(canvas, panel, room, top, lines * pitch - below - _GAP, exposure)
            for index, crop in enumerate(panel.crops):
                left, at = room + _GAP + (side + _GAP) * (index % across), top + pitch * (index // across)
                for picture, box, colour in zip(crop.pictures, panel.whole.boxes, _COLOURS, strict=False):
                    tall = side * box.shape[0] / box.shape[1]
                    canvas.imshow(
                        _as_image(picture, exposure), extent=(left, left + side, at + tall, at), interpolation="none"
                    )
                    if len(panel.whole.boxes) > 1:
                        canvas.add_patch(Rectangle((left, at), side, tall, fill=False, color=colour, lw=0.7))
                    at += tall + _GAP
                text = f"{textwrap.fill(crop.label, letters)}\n{crop.scores}"
                canvas.text(left + side / 2, at, text, ha="center", va="top", size=6.5)
            top += lines * pitch


def _draw_whole(canvas: Axes, panel: Panel, room: float, top: float, height: float, exposure: float) -> None:
    whole = panel.whole
    unit = min(room / whole.size[1], height / whole.size[0])
    left, top = (room - unit * whole.size[1]) / 2, top + (height - unit * whole.size[0]) / 2
    bottom, factor = top + unit * whole.size[0], min(_OVERVIEW / max(whole.pixels.shape), 1)
    small = cv2.resize(_as_image(whole.pixels, exposure), None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    canvas.imshow(small, extent=(left, room - left, bottom, top), interpolation="none")
    marked = [(box, "white", ":") for box in whole.outlines.values()]
    marked += [(box, colour, "-") for box, colour in zip(whole.boxes, _COLOURS, strict=False)]
    for box, colour, line in marked:
        corner, (down, across) = (left + unit * box.left, top + unit * box.top), box.shape
        canvas.add_patch(Rectangle(corner, unit * across, unit * down, fill=False, color=colour, ls=line, lw=0.9))
    title = textwrap.fill(panel.title, int(room / _LETTER))
    canvas.text(room / 2, bottom + _GAP, title, ha="center", va="top", size=6.5)


def _as_image(planes: np.ndarray, exposure: float) -> np.ndarray:
    """The exposure acts on 8-bit values, which are all that is kept of some rows, so that no row looks smoother."""
    linear = decode_srgb(to_unit(np.arange(256, dtype=np.uint8))) * 2**exposure
    levels = quantise(encode_srgb(linear.clip(0, 1)), np.uint8)
    return np.ascontiguousarray(levels[quantise(planes, np.uint8)].transpose(1, 2, 0))
