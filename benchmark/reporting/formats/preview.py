"""A PDF of every table at CVPR's page size, if pdflatex is there."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.store import atomic
from benchmark.terminal import say

_MOST_FLOATS = 40
_PAGE = r"""\documentclass[10pt,twocolumn,letterpaper]{article}
\usepackage{booktabs,multirow,xcolor,graphicx}
\setlength{\textwidth}{6.875in}\setlength{\textheight}{8.875in}\setlength{\columnsep}{0.3125in}
\setlength{\oddsidemargin}{-0.19in}\setlength{\topmargin}{0in}\setlength{\headheight}{0in}\setlength{\headsep}{0in}
\extrafloats{50}\pdftrailerid{}
\begin{document}
FLOATS
\end{document}
"""


@contextmanager
def previewing(floats: list[str], path: Path) -> Iterator[None]:
    """pdflatex works while the block runs."""
    path.unlink(missing_ok=True)
    if not shutil.which("pdflatex"):
        yield
        return
    with TemporaryDirectory() as folder:
        Path(folder, "preview.tex").write_text(_PAGE.replace("FLOATS", "\n".join(floats[:_MOST_FLOATS])), "utf-8")
        command = ["pdflatex", "-no-shell-escape", "-interaction=batchmode", "-halt-on-error", "preview"]
        undated = os.environ | {"SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"}
        with subprocess.Popen(command, cwd=folder, env=undated, stdout=subprocess.DEVNULL) as latex:
            yield
        if latex.returncode:
            say("There is no preview.pdf, as pdflatex failed: it needs booktabs, multirow, xcolor and graphicx.")
            return
        with atomic(path) as scratch:
            shutil.copyfile(Path(folder, "preview.pdf"), scratch)
