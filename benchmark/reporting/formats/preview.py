"""A PDF of every table and figure at CVPR's page size, if pdflatex is there."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.reporting.formats.latex import escape
from benchmark.store import atomic
from benchmark.terminal import say

_MOST_FLOATS = 40
_FIGURE = r"""\begin{figure*}[tp]\centering
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\includegraphics{FILE.pdf}}
\caption{NAME}\end{figure*}"""
_PAGE = r"""\documentclass[10pt,twocolumn,letterpaper]{article}
\usepackage{booktabs,multirow,xcolor,graphicx}
\setlength{\textwidth}{6.875in}\setlength{\textheight}{8.875in}\setlength{\columnsep}{0.3125in}
\setlength{\oddsidemargin}{-0.19in}\setlength{\topmargin}{0in}\setlength{\headheight}{0in}\setlength{\headsep}{0in}
\extrafloats{50}\pdftrailerid{}\pdfsuppressptexinfo=-1
CITATIONS
\begin{document}
FLOATS
\end{document}
"""


def write_preview(floats: list[str], figures: list[Path], path: Path) -> None:
    """Citations are numbered in order here, which saves running BibTeX and two more passes."""
    path.unlink(missing_ok=True)
    if not shutil.which("pdflatex"):
        return
    with TemporaryDirectory() as folder:
        floats = floats[:_MOST_FLOATS]
        for number, figure in enumerate(figures):
            shutil.copyfile(figure, Path(folder, f"{number}.pdf"))
            floats.append(_FIGURE.replace("FILE", str(number)).replace("NAME", escape(figure.name)))
        cited = re.findall(r"\\zoomcite\{([\w:./+,-]+)\}", body := "\n".join(floats))
        keys = dict.fromkeys(key for group in cited for key in group.split(","))
        numbers = "".join(rf"\bibcite{{{key}}}{{{number}}}" for number, key in enumerate(keys, start=1))
        Path(folder, "preview.tex").write_text(_PAGE.replace("CITATIONS", numbers).replace("FLOATS", body), "utf-8")
        command = ["pdflatex", "-no-shell-escape", "-interaction=batchmode", "-halt-on-error", "preview"]
        undated = os.environ | {"SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"}
        if subprocess.run(command, cwd=folder, env=undated, stdout=subprocess.DEVNULL).returncode:
            say("There is no preview.pdf, as pdflatex failed: it lacks a package, or a style's LaTeX is wrong.")
            return
        with atomic(path) as scratch:
            shutil.copyfile(Path(folder, "preview.pdf"), scratch)
