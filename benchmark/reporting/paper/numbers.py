"""`numbers.tex`: every score and difference as a macro, so that a paper's prose follows its tables."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import product
from math import isfinite, nan

from benchmark.config.experiment import MAIN
from benchmark.reporting.table import printed
from benchmark.results.manifest import Manifest
from benchmark.results.summary import Group, Mean, Summary

_MOST_ROWS_IN_PAIRS = 40  # Beyond these, differences are taken only from the reference row.
_TYPEABLE = re.compile(r"[\w/=.+*(),\[\]-]+( [\w/=.+*(),\[\]-]+)*", re.ASCII)  # TeX takes such a name as it is.
_PREAMBLE = r"""% \zoomscore{DATASET/xSCALE/METRIC}{ROW} is a mean.
% \zoomdiff{DATASET/xSCALE/METRIC}{ROW}{OTHER} is ROW's minus OTHER's.
% A name that is not defined below is an error, so that no number can go stale or missing unseen.
% So is one to which two runs give different values: write EXPERIMENT/ before it.
\providecommand{\zoomnumber}[1]{\ifcsname zoom@#1\endcsname\csname zoom@#1\endcsname
  \else\errmessage{zoombench has no number #1}\fi}
\providecommand{\zoomrow}[1]{\ifcsname zoomrow@#1\endcsname\csname zoomrow@#1\endcsname\else#1\fi}
\providecommand{\zoomscore}[2]{\zoomnumber{#1@\zoomrow{#2}}}
\providecommand{\zoomdiff}[3]{\zoomnumber{#1@\zoomrow{#2}@\zoomrow{#3}}}
\providecommand{\zoomalias}[2]{\expandafter\gdef\csname zoomrow@#1\endcsname{#2}}
\providecommand{\zoomset}[2]{\def\zoomvalue{#2}\ifcsname zoom@#1\endcsname
  \expandafter\ifx\csname zoom@#1\endcsname\zoomvalue\else
  \def\zoomvalue{\errmessage{zoombench runs differ in #1, so write the experiment before it}}\fi\fi
  \global\expandafter\let\csname zoom@#1\endcsname\zoomvalue}
\providecommand{\zoomdefine}[2]{\zoomset{#1}{#2}\zoomset{\zoomexperiment/#1}{#2}}
"""


def to_macros(manifest: Manifest) -> str:
    lines = (rf"\zoomdefine{{{name}}}{{{_signed(text)}}}" for name, text in _numbers(manifest))
    naming = rf"\def\zoomexperiment{{{_keys([manifest.experiment])[0]}}}"
    whole = {row.method for row in manifest.variants if row.variant == "full" and _TYPEABLE.fullmatch(row.method)}
    aliases = (rf"\zoomalias{{{method}/full}}{{{method}}}" for method in sorted(whole))
    return _PREAMBLE + "".join(f"{line}%\n" for line in (naming, *aliases, *lines))


def _signed(text: str) -> str:
    return text.replace("-", r"\ensuremath{-}").replace("inf", r"\ensuremath{\infty}")


def _numbers(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """A side table's rows may have run on fewer scenes, so its numbers have its name before them."""
    every = [variant.name for variant in manifest.variants]
    short = [name.removesuffix("/full") for name in every]
    names = {
        name: dict.fromkeys((key, own) if _TYPEABLE.fullmatch(own) else (key,))
        for name, own, key in zip(every, short, _keys(short), strict=True)
    }
    for table in (MAIN, *manifest.side_tables):
        summary, rows = Summary(manifest, side=table != MAIN), manifest.rows(table)
        cells = [variant for variant in manifest.variants if variant.cell and table == MAIN]
        others = rows
        if len(rows) > _MOST_ROWS_IN_PAIRS:
            others = [row for row in rows if row.name == manifest.reference] or rows[:1]
        places = _keys(_place(manifest, table, group) for group in summary.groups)
        for group, place in zip(summary.groups, places, strict=True):
            for metric, key in zip(summary.metrics(group), _keys(summary.metrics(group)), strict=True):
                facts = manifest.facts_of(metric)
                found = {row.name: Mean.of(summary.ranked(row, group, metric)).value for row in (*rows, *cells)}
                means = {name: value for name, value in found.items() if value is not None}
                for name, value in means.items():
                    yield from ((f"{place}/{key}@{own}", printed(value, facts)) for own in names[name])
                for first, second in product((row.name for row in rows), (row.name for row in others)):
                    difference = means.get(first, nan) - means.get(second, nan)
                    if first != second and isfinite(difference):
                        for pair in product(names[first], names[second]):
                            yield "@".join((f"{place}/{key}", *pair)), printed(difference, facts)


def _place(manifest: Manifest, table: str, group: Group) -> str:
    dataset = manifest.dataset(group.dataset).bare_name
    return "/".join(
        filter(None, ("" if table == MAIN else table, dataset, group.sensor, f"x{group.scale}", group.region))
    )


def _keys(names: Iterable[str]) -> list[str]:
    """Returns names of plain letters. A name that is plain keeps itself, and no other is given it."""
    names, keys = list(names), list[str]()
    taken = set(names)
    for number, name in enumerate(names, start=1):
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        key = re.sub(r"[^A-Za-z0-9/=.+_-]+", "-", plain).strip("-")
        if key != name or key in keys:
            while key in taken or not key:
                key = f"{key}-{number}"
        taken.add(key)
        keys.append(key)
    return keys
