"""Writing a figure as PNG and PDF."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmark.store import atomic

WIDTHS = {"column": 3.25, "page": 6.875}  # In inches, as in CVPR's style.
# Names are never maths, and publishers refuse Type 3 fonts.
_STYLE = {
    "font.size": 8,
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "image.composite_image": False,
}


@contextmanager
def saved_figure(
    stem: Path, width: float, height: float, footer: str = "", pdf: bool = True, layout: str = "constrained"
) -> Iterator[Figure]:
    """A figure that is written as PNG, and perhaps PDF, on leaving."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), layout=layout)  # type: ignore[arg-type]
        if footer:
            figure.supxlabel(textwrap.fill(footer, int(17 * width)), fontsize=7)
        yield figure
        for suffix in (".pdf", ".png") if pdf else (".png",):
            metadata = {"CreationDate": None} if suffix == ".pdf" else {}
            drawn = io.BytesIO()  # matplotlib's PDF writer would hide a full disk behind an error of its own
            figure.savefig(drawn, format=suffix[1:], dpi=170, metadata=metadata)
            with atomic(stem.with_name(stem.name + suffix)) as scratch:
                scratch.write_bytes(drawn.getbuffer())
            figure.set_layout_engine("none")  # laid out once
