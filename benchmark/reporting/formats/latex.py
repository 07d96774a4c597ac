"""Tables as LaTeX fragments that need booktabs, multirow, xcolor and graphicx."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby

from benchmark.reporting.table import TICK, Cell, Latex, Table


def _greek_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.lower() if letter.islower() else name.capitalize()


_SIGNS = "leq", "geq", "neq", "rightarrow", "leftarrow", "infty", "cdot"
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
    "§": r"\S{}",
    TICK: r"\zoomtick{}",
    "±": r"$\pm$",
    "≈": r"$\approx$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "−": "$-$",
    "°": r"$^\circ$",
    "…": r"\dots{}",
    "✗": r"$\times$",
    "µ": r"$\mu$",
    **{sign: f"$\\{name}$" for sign, name in zip("≤≥≠→←∞·", _SIGNS, strict=True)},
    **{letter: f"$\\{_greek_name(letter)}$" for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"},
    **{
        letter: f"{{\\{name}}}"
        for letter, name in zip("ßøØłŁæÆœŒ", ["ss", "o", "O", "l", "L", "ae", "AE", "oe", "OE"], strict=True)
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
PREAMBLE = r"""% Needs \usepackage{booktabs,multirow,xcolor,graphicx} and references.bib.
% Define these marks first to restyle them.
\providecommand{\zoombest}[1]{\textcolor{red}{\textbf{#1}}}
\providecommand{\zoomsecond}[1]{\textcolor{blue}{\underline{#1}}}
\providecommand{\zoomtied}{\rlap{$^{\approx}$}}
\providecommand{\zoomcite}[1]{~\cite{#1}}
\providecommand{\zoomtick}{\ifdefined\checkmark\checkmark\else$\surd$\fi}
\providecommand{\zoomspread}[1]{\,{\scriptsize #1}}
"""
# What fits a CVPR page in the small font
_COLUMN_LETTERS, _CELL_LETTERS, _CAPTION_LETTERS, _LINES = 60, 40, 55, 48
_MARKS = {"best": r"\zoombest", "second": r"\zoomsecond"}


def escape(text: str) -> str:
    """Text that prints as itself. A letter that pdflatex's fonts lack prints as its code point."""
    if isinstance(text, Latex):
        return text.source
    escaped = "".join(map(_escape_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub(r"(?<![{-])-{2,}", lambda run: "{}".join(run[0]), escaped)


def joined(texts: Sequence[str], between: str) -> str:
    """Keeps what is marked as LaTeX."""
    if not any(isinstance(text, Latex) for text in texts):
        return between.join(texts)
    return Latex(between.join(texts), between.join(map(_with_its_spaces, texts)))


def _with_its_spaces(text: str) -> str:
    if isinstance(text, Latex):
        return text.source
    return (" " if text.startswith(" ") else "") + escape(text) + (" " if text.endswith(" ") else "")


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
    return PREAMBLE + "".join(floats_of(table, preamble=False))


def floats_of(table: Table, preamble: bool = True) -> list[str]:
    """One float, or several if the table is taller than a page. Each takes one column if it fits in one."""
    pieces, lines = [[]] if table.rows else list[list[int]](), 0.0
    letters = len(table.brief or table.caption)
    room = max(_LINES - letters / _CAPTION_LETTERS / (2 if letters > 1000 else 1), 8)
    for index, row in enumerate(table.rows):
        height = max(len(_wrapped(cell.text)) for cell in row) + (index in table.sections)
        if pieces[-1] and lines + height > room:
            pieces.append([])
            lines = 0
        pieces[-1].append(index)
        lines += height
    return [
        (PREAMBLE if preamble else "") + _float(table, rows, continued=n > 0) for n, rows in enumerate(pieces or [[]])
    ]


def _float(table: Table, rows: list[int], continued: bool) -> str:
    facts, scores = len(table.facts), sum(len(headings) for _, headings in table.groups)
    words = table.brief or table.caption
    is_wide = _letters_across(table) > _COLUMN_LETTERS or len(words) > 1000
    environment = "table*" if table.width == "page" or (is_wide and not table.width) else "table"
    # Ticks and counts look best centred, and names at the left.
    sides = "".join(
        "c" if all(len(row[n].text) < 2 or row[n].text[0].isdigit() for row in table.rows) and n else "l"
        for n in range(facts)
    )
    lines = [
        *(comment(table.caption) if table.brief and not continued else ()),
        rf"\begin{{{environment}}}[tp]",
        r"\centering\small\setlength{\tabcolsep}{5pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{@{{}}{sides}{'c' * scores}}}",
        r"\toprule",
        *_head(table),
        r"\midrule",
        *_body(table, rows, facts + scores),
        r"\bottomrule",
        r"\end{tabular}}",
        caption_line("Continued." if continued else words),
    ]
    if not continued:
        lines.append(rf"\label{{{table.label or label_for('tab', table.name)}}}")
    lines.append(rf"\end{{{environment}}}")
    return "\n".join(lines) + "\n"


def comment(text: str) -> list[str]:
    """A line for each sentence."""
    return [f"% {sentence}" for sentence in re.split(r"(?<=\.) ", " ".join(text.split()))]


def caption_line(text: str) -> str:
    return rf"\sloppy\caption{{{text.source if isinstance(text, Latex) else ' '.join(map(_breakable, text.split()))}}}"


def label_for(kind: str, name: str) -> str:
    return f"{kind}:{re.sub('[^A-Za-z0-9]+', '-', name)}"


def _letters_across(table: Table) -> int:
    headings = table.facts + [heading for _, own in table.groups for heading in own]
    texts = ([heading, *(row[i].plain + row[i].spread for row in table.rows)] for i, heading in enumerate(headings))
    return sum(min(max(map(len, column)), _CELL_LETTERS) + 2 for column in texts)


def _head(table: Table) -> list[str]:
    levels = [[(title, len(headings)) for title, headings in table.groups]]
    if table.over:
        groups = iter(table.groups)
        levels.insert(0, [(title, sum(len(next(groups)[1]) for _ in range(count))) for title, count in table.over])
    levels = [level for level in levels if any(title for title, _ in level)]
    lines, first = [], [escape(fact) for fact in table.facts]
    if levels:
        first = [rf"\multirow{{{len(levels) + 1}}}{{*}}{{{fact}}}" for fact in first]
    for level in levels:
        cells, rules, start = [], [], len(table.facts)
        for title, count in level:
            cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_stacked(title, 'c', 'b', 11 * max(count, 2))}}}")
            rules += [rf"\cmidrule(lr){{{start + 1}-{start + count}}}"] if title else []
            start += count
        lines += [_row(first + cells), " ".join(rules)]
        first = [""] * len(table.facts)
    return [*lines, _row(first + [escape(heading) for _, headings in table.groups for heading in headings])]


def _body(table: Table, rows: list[int], columns: int) -> Iterator[str]:
    for _, run in groupby(rows, lambda index: table.rows[index][0].text if table.has_group_column else ""):
        together = list(run)
        for index in together:
            cells = [_cell(cell) for cell in table.rows[index]]
            if index in table.sections:
                title = rf"\multicolumn{{{columns}}}{{@{{}}l}}{{\textit{{{escape(table.sections[index])}}}}}"
                yield (r"\midrule " if index > rows[0] else "") + (_row([title]) if table.sections[index] else "")
            if table.has_group_column:
                cells[0] = rf"\multirow{{{len(together)}}}{{*}}{{{cells[0]}}}" if index == together[0] else ""
                if index == together[0] > rows[0] and index not in table.sections:
                    yield r"\midrule"
            yield _row(cells)


def _cell(cell: Cell) -> str:
    text = (
        escape(cell.text) if isinstance(cell.text, Latex) else _with_minus(_stacked(cell.text, "l", "t", _CELL_LETTERS))
    )
    pieces = [
        f"{_MARKS[cell.mark]}{{{text}}}" if cell.mark else text,
        rf"\zoomcite{{{cell.cite}}}" if cell.cite else "",
        rf"\textsuperscript{{{escape(cell.flags)}}}" if cell.flags else "",
        rf"\zoomspread{{{escape(cell.spread)}}}" if cell.spread else "",
        rf"\zoomspread{{({_with_minus(escape(cell.difference))})}}" if cell.difference else "",
        r"\zoomtied{}" if cell.tied else "",
        (r"\;\," if cell.tied else "") + f"/{_cell(cell.then)}" if cell.then else "",
    ]
    return "".join(pieces)


def _with_minus(text: str) -> str:
    return re.sub(r"(?<![^\s}])-(?=\d+\.\d)", "$-$", text)


def _wrapped(text: str, letters: int = _CELL_LETTERS) -> list[str]:
    return textwrap.wrap(text, letters, break_on_hyphens=False, max_lines=8, placeholder=" ...") or [""]


def _stacked(text: str, side: str, level: str, letters: int) -> str:
    if isinstance(text, Latex):
        return text.source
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
    """A bracket or a star would be taken by the line before."""
    line = " & ".join(cells)
    return "{}" * line.startswith(("[", "*")) + line + r" \\"


def figure_float(file: str, caption: str, provenance: str, label: str, is_wide: bool) -> str:
    """`file` is relative to the folder that the paper names in \\zoomfolder."""
    environment = "figure*" if is_wide else "figure"
    lines = [
        r"% Needs \usepackage{graphicx}. Define \zoomfolder as this file's folder, with a slash, if it is another.",
        r"\providecommand{\zoomfolder}{}",
        *comment(provenance),
        rf"\begin{{{environment}}}[tp]",
        rf"\centering\includegraphics[width=\linewidth,height=0.85\textheight,keepaspectratio]{{\zoomfolder {file}}}",
        caption_line(caption),
        rf"\label{{{label}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"
