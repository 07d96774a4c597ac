"""Compiling what a run wrote, as a paper would."""

import re
import subprocess


def compile_paper(folder, definitions=""):
    """Every fragment on CVPR's page, with the bibliography. Returns the text."""
    fragments = [rf"\input{{{path.stem}}}\clearpage" for path in sorted(folder.glob("*.tex"))]
    cited = (folder / "references.bib").exists() and (folder / "references.bib").read_text()
    (folder / "page.ltx").write_text(
        r"\documentclass[10pt,twocolumn]{article}\usepackage{times,booktabs,multirow,xcolor,graphicx}\extrafloats{99}"
        rf"\textwidth6.875in \textheight8.875in \columnsep0.3125in \hoffset-0.4in \voffset-0.6in {definitions}"
        rf"\begin{{document}}{''.join(fragments)}"
        + r"\nocite{*}\bibliographystyle{plain}\bibliography{references}" * bool(cited)
        + r"\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "page.ltx"]
    for step in (latex, ["bibtex", "page"], latex, latex) if cited else (latex,):
        done = subprocess.run(step, cwd=folder, capture_output=True, text=True, errors="replace", input="")
        assert done.returncode == 0, done.stdout
    assert not re.findall(r"Overfull.*|Float too large.*", done.stdout)
    return subprocess.check_output(["pdftotext", folder / "page.pdf", "-"], text=True)
