"""Tables as LaTeX fragments that need booktabs, multirow, xcolor and graphicx."""

import re
import textwrap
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
    "≈": r"$\approx$",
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
_PREAMBLE = r"""% Needs \usepackage{booktabs,multirow,xcolor,graphicx}. Define these marks first to restyle them.
\providecommand{\zoombest}[1]{\textcolor{red}{\textbf{#1}}}
\providecommand{\zoomsecond}[1]{\textcolor{blue}{\underline{#1}}}
\providecommand{\zoomtied}{$^{\approx}$}
\providecommand{\zoomspread}[1]{\,{\scriptsize #1}}
"""
# What fits a CVPR page in the small font
_COLUMN_LETTERS, _CELL_LETTERS, _CAPTION_LETTERS, _LINES = 60, 40, 55, 48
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
    return _PREAMBLE + "".join(floats_of(table, preamble=False))


def floats_of(table: Table, preamble: bool = True) -> list[str]:
    """One float, or several if the table is taller than a page. Each takes one column if it fits in one."""
    pieces, lines = [[]] if table.rows else list[list[int]](), 0.0
    room = max(_LINES - len(table.caption) / _CAPTION_LETTERS / (2 if len(table.caption) > 1000 else 1), 8)
    for index, row in enumerate(table.rows):
        height = max(len(_wrapped(cell.text)) for cell in row) + (index in table.sections)
        if pieces[-1] and lines + height > room:
            pieces.append([])
            lines = 0
        pieces[-1].append(index)
        lines += height
    return [
        (_PREAMBLE if preamble else "") + _float(table, rows, continued=n > 0) for n, rows in enumerate(pieces or [[]])
    ]


def _float(table: Table, rows: list[int], continued: bool) -> str:
    facts, scores = len(table.facts), sum(len(headings) for _, headings in table.groups)
    wide = _letters_across(table) > _COLUMN_LETTERS or len(table.caption) > 1000
    environment = "table*" if wide else "table"
    words = table.caption.split()
    caption = "Continued." if continued else " ".join(map(_breakable, words))
    lines = [
        rf"\begin{{{environment}}}[tp]",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{@{{}}{'l' * facts}{'c' * scores}@{{}}}}",
        r"\toprule",
        *_head(table),
        r"\midrule",
        *_body(table, rows, facts + scores),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\sloppy\caption{{{caption}}}",
    ]
    if not continued:
        lines.append(rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', table.name)}}}")
    lines.append(rf"\end{{{environment}}}")
    return "\n".join(lines) + "\n"


def _letters_across(table: Table) -> int:
    headings = table.facts + [heading for _, own in table.groups for heading in own]
    texts = ([heading, *(row[i].text + row[i].spread for row in table.rows)] for i, heading in enumerate(headings))
    return sum(min(max(map(len, column)), _CELL_LETTERS) + 2 for column in texts)


def _head(table: Table) -> list[str]:
    if not table.groups:
        return [_row([escape(heading) for heading in table.facts])]
    upper = [rf"\multirow{{2}}{{*}}{{{escape(heading)}}}" for heading in table.facts]
    lower, rules = [""] * len(table.facts), []
    for title, headings in table.groups:
        upper.append(
            rf"\multicolumn{{{len(headings)}}}{{c}}{{{_stacked(title, 'c', 'b', 11 * max(len(headings), 2))}}}"
        )
        rules.append(rf"\cmidrule(lr){{{len(lower) + 1}-{len(lower) + len(headings)}}}")
        lower += map(escape, headings)
    return [_row(upper), " ".join(rules), _row(lower)]


def _body(table: Table, rows: list[int], columns: int) -> Iterator[str]:
    for index in rows:
        if index in table.sections:
            title = rf"\multicolumn{{{columns}}}{{@{{}}l}}{{\textit{{{escape(table.sections[index])}}}}}"
            yield (r"\midrule " if index > rows[0] else "") + _row([title])
        yield _row([_cell(cell) for cell in table.rows[index]])


def _cell(cell: Cell) -> str:
    text = re.sub(r"(?<![^\s}])-(?=\d+\.\d)", "$-$", _stacked(cell.text, "l", "t", _CELL_LETTERS))
    spread = rf"\zoomspread{{{escape(cell.spread)}}}" if cell.spread else ""
    tied = r"\zoomtied{}" if cell.tied else ""
    return (f"{_MARKS[cell.mark]}{{{text}}}" if cell.mark else text) + tied + spread


def _wrapped(text: str, letters: int = _CELL_LETTERS) -> list[str]:
    return textwrap.wrap(text, letters, break_on_hyphens=False, max_lines=8, placeholder=" ...") or [""]


def _stacked(text: str, side: str, level: str, letters: int) -> str:
    first, *rest = lines = [escape(line) for line in _wrapped(text, letters)]
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{level}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}" if rest else first


def _breakable(word: str) -> str:
    """A long name could not otherwise be broken across lines."""
    word = unicodedata.normalize("NFC", word)
    return (
        escape(word) if len(word) <= 24 and escape(word).count("U+") < 2 else r"\allowbreak{}".join(map(escape, word))
    )


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
