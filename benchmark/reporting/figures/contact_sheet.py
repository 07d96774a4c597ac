"""Pages on which to check prepared pairs by eye."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.reporting.figures.saving import saved_figure
from zoomkit.imaging import isp
from zoomkit.imaging.picture import Picture, to_unit
from zoomkit.tiling import Box

_ROWS, MOST_PAGES = 12, 20
_WIDTH = 320
_COLUMNS = ("Input", "Target", "Input and target in squares", "Confidence")


@dataclass(frozen=True)
class SheetRow:
    caption: str
    scale: int
    pair: StoredPair | None


def draw_contact_sheets(rows: list[SheetRow], folder: Path, title: str) -> None:
    """Pairs that failed come first, then the least covered."""
    for old in folder.glob("contact-sheet*.png"):
        old.unlink()
    ordered = sorted(rows, key=lambda row: (row.pair.record.coverage or 0) if row.pair else -1)[: _ROWS * MOST_PAGES]
    for page, start in enumerate(range(0, len(ordered), _ROWS), start=1):
        own, name = ordered[start : start + _ROWS], f"contact-sheet-{page}" if page > 1 else "contact-sheet"
        footer = f"{title}: pairs {start + 1} to {start + len(own)} of {len(rows)}, the worst first"
        with saved_figure(folder / name, 9.5, 1.4 * len(own) + 0.5, footer, pdf=False) as figure:
            _draw_page(figure, own)


def _draw_page(figure: Figure, rows: list[SheetRow]) -> None:
    panels = figure.subplots(len(rows), 1 + len(_COLUMNS), squeeze=False)
    for axes in panels.flat:
        axes.set_axis_off()
    for axes, heading in zip(panels[0, 1:], _COLUMNS, strict=True):
        axes.set_title(heading, fontsize=8)
    for row, (label, *pictures) in zip(rows, panels, strict=True):
        label.text(0, 0.5, "\n".join(textwrap.fill(line, 28) for line in row.caption.splitlines()), va="center")
        for axes, image in zip(pictures, _views(row.pair, row.scale) if row.pair else (), strict=False):
            axes.imshow(image, cmap="gray", vmin=0, vmax=1)


def _views(pair: StoredPair, scale: int) -> list[np.ndarray]:
    height, width = pair.record.size
    size = (_WIDTH, int(np.clip(_WIDTH * height / width, 1, 4 * _WIDTH)))
    low, high = _thumbnail(pair.input, size), _thumbnail(pair.target, size)
    squares = (np.indices(size[::-1]) // 32).sum(axis=0) % 2 == 0
    trust = cv2.resize(pair.confidence(Box(0, 0, height, width).times(scale)), size, interpolation=cv2.INTER_AREA)
    return [low, high, np.where(squares[..., None], low, high), trust]


def _thumbnail(picture: StoredPicture, size: tuple[int, int]) -> np.ndarray:
    planes = picture.array.mapped()
    small = to_unit(np.stack([cv2.resize(np.asarray(plane), size, interpolation=cv2.INTER_AREA) for plane in planes]))
    rendered = isp.render(Picture(small, picture.sensor)).transpose(1, 2, 0)
    return cv2.resize(rendered, size, interpolation=cv2.INTER_AREA).clip(0, 1)
