"""Tables as LaTeX fragments that need booktabs, multirow, xcolor and graphicx."""

import re
import unicodedata
from collections.abc import Iterator

from benchmark.reporting.table import Cell, Table

_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # which `\\`, or a ligature, would swallow
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "{''}",
    "–": "{--}",
    "—": "{---}",
    "‘": "{`}",
    "’": "{'}",
    "“": "{``}",
    "”": "{''}",
    "×": r"$\times$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "±": r"$\pm$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    **{
        letter: f"{{\\{name}}}"
        for letter, name in zip("ßøØłŁæÆœŒ", ["ss", "o", "O", "l", "L", "ae", "AE", "oe", "OE"], strict=True)
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_MARKS = {"best": r"\zoombest", "second": r"\zoomsecond"}


def escape(text: str) -> str:
    """Text that prints as itself. A letter that pdflatex's fonts lack prints as its code point."""
    escaped = "".join(map(_escape_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub(r"(?<![{-])-{2,}", lambda run: "{}".join(run[0]), escaped)


def _escape_character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if " " <= character <= "~":
        return character
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def to_latex(table: Table) -> str:
    facts, scores = len(table.facts), sum(len(headings) for _, headings in table.groups)
    upper = [rf"\multirow{{2}}{{*}}{{{escape(heading)}}}" for heading in table.facts]
    lower, rules = [""] * facts, []
    for title, headings in table.groups:
        upper.append(rf"\multicolumn{{{len(headings)}}}{{c}}{{{escape(title)}}}")
        rules.append(rf"\cmidrule(lr){{{len(lower) + 1}-{len(lower) + len(headings)}}}")
        lower += map(escape, headings)
    environment = "table*" if facts + scores > 5 else "table"
    lines = [
        r"% Needs \usepackage{booktabs,multirow,xcolor,graphicx}. Define the two marks first to restyle them.",
        r"\providecommand{\zoombest}[1]{\textcolor{red}{\textbf{#1}}}",
        r"\providecommand{\zoomsecond}[1]{\textcolor{blue}{\underline{#1}}}",
        rf"\begin{{{environment}}}[t]",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * facts}{'c' * scores}}}",
        r"\toprule",
        _row(upper),
        " ".join(rules),
        _row(lower),
        r"\midrule",
        *_body(table, facts + scores),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{escape(table.caption)}}}",
        rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', table.name)}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _body(table: Table, columns: int) -> Iterator[str]:
    for index, row in enumerate(table.rows):
        if index in table.sections:
            yield r"\midrule " * (index > 0) + _row(
                [rf"\multicolumn{{{columns}}}{{l}}{{\textit{{{escape(table.sections[index])}}}}}"]
            )
        yield _row([_cell(cell) for cell in row])


def _cell(cell: Cell) -> str:
    return f"{_MARKS[cell.mark]}{{{escape(cell.text)}}}" if cell.mark else escape(cell.text)


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
