"""`numbers.tex`: every score and difference as a macro, so that a paper's prose follows its tables."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from benchmark.reporting.table import printed
from benchmark.results.manifest import Manifest
from benchmark.results.summary import Mean, Summary

_MOST_ROWS_IN_PAIRS = 40  # Beyond these, differences are taken only from the reference row.
_PREAMBLE = r"""% \zoomscore{DATASET/xSCALE/METRIC}{ROW} is a mean.
% \zoomdiff{DATASET/xSCALE/METRIC}{ROW}{OTHER} is ROW's minus OTHER's.
% A name that is not defined below is an error, so that no number can go stale or missing unseen.
% So is one to which two runs give different values: write EXPERIMENT/ before it.
\providecommand{\zoomnumber}[1]{\ifcsname zoom@#1\endcsname\csname zoom@#1\endcsname
  \else\errmessage{zoombench has no number #1}\fi}
\providecommand{\zoomscore}[2]{\zoomnumber{#1@#2}}
\providecommand{\zoomdiff}[3]{\zoomnumber{#1@#2@#3}}
\providecommand{\zoomset}[2]{\def\zoomvalue{#2}\ifcsname zoom@#1\endcsname
  \expandafter\ifx\csname zoom@#1\endcsname\zoomvalue\else
  \def\zoomvalue{\errmessage{zoombench runs differ in #1, so write the experiment before it}}\fi\fi
  \global\expandafter\let\csname zoom@#1\endcsname\zoomvalue}
\providecommand{\zoomdefine}[2]{\zoomset{#1}{#2}\zoomset{\zoomexperiment/#1}{#2}}
"""


def to_macros(manifest: Manifest) -> str:
    lines = (rf"\zoomdefine{{{name}}}{{{_signed(text)}}}" for name, text in _numbers(manifest))
    naming = rf"\def\zoomexperiment{{{_keys([manifest.experiment])[0]}}}"
    return _PREAMBLE + "".join(f"{line}%\n" for line in (naming, *lines))


def _signed(text: str) -> str:
    return text.replace("-", r"\ensuremath{-}").replace("inf", r"\ensuremath{\infty}")


def _numbers(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """A side table's rows may have run on fewer scenes, so its numbers have its name before them."""
    names = dict(
        zip(
            (each.name for each in manifest.variants),
            _keys(each.name.removesuffix("/full") for each in manifest.variants),
            strict=True,
        )
    )
    for table in ("main", *manifest.side_tables):
        summary, rows = Summary(manifest, side=table != "main"), manifest.rows(table)
        cells = [variant for variant in manifest.variants if variant.cell and table == "main"]
        others = (
            rows
            if len(rows) <= _MOST_ROWS_IN_PAIRS
            else [row for row in rows if row.name == manifest.reference] or rows[:1]
        )
        places = (
            (
                table if table != "main" else "",
                group.dataset.removesuffix(" (simulated)"),
                group.sensor,
                f"x{group.scale}",
                group.region,
            )
            for group in summary.groups
        )
        for group, place in zip(summary.groups, _keys("/".join(filter(None, each)) for each in places), strict=True):
            for metric, key in zip(summary.metrics(group), _keys(summary.metrics(group)), strict=True):
                facts = manifest.facts_of(metric)
                means = {each.name: Mean.of(summary.ranked(each, group, metric)).value for each in (*rows, *cells)}
                for name, value in ((name, value) for name, value in means.items() if value is not None):
                    yield f"{place}/{key}@{names[name]}", printed(value, facts)
                for row, other in ((row.name, other.name) for row in rows for other in others if row is not other):
                    if (
                        (first := means[row]) is not None
                        and (second := means[other]) is not None
                        and abs(first - second) < 1e9
                    ):
                        yield f"{place}/{key}@{names[row]}@{names[other]}", printed(first - second, facts)


def _keys(names: Iterable[str]) -> list[str]:
    """Names that TeX takes as they are. Any that would be the same are numbered."""
    keys: dict[str, None] = {}
    for number, name in enumerate(names, start=1):
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        key = re.sub(r"[^A-Za-z0-9/=.+_-]+", "-", plain).strip("-")
        keys[f"{key}-{number}" if key in keys or not key else key] = None
    return list(keys)
