"""Sentences that name the rows, or the datasets, of which each thing in them is true."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from benchmark.reporting.formats.latex import joined


class Clause(NamedTuple):
    subject: str  # One row or dataset, by the name that its table prints.
    text: str


def sentences(clauses: Iterable[Clause], everyone: Collection[str], all_of_them: str = "All rows") -> list[str]:
    """Says each text once, after all its subjects. With no `all_of_them`, what is true of `everyone` names nobody."""
    subjects_of: dict[str, set[str]] = {}
    for subject, text in clauses:
        subjects_of.setdefault(text, set()).add(subject)
    texts_of: dict[tuple[str, ...], list[str]] = {}
    for text, subjects in subjects_of.items():
        texts_of.setdefault(tuple(name for name in dict.fromkeys(everyone) if name in subjects), []).append(text)
    written = []
    for named, texts in texts_of.items():
        said = joined(texts, "; ")
        if all_of_them or set(named) != set(everyone):
            written.append(joined([named_among(named, everyone, all_of_them), ": ", said, "."], ""))
        else:
            written.append(joined([said, "."], ""))
    return written


def named_among(named: Sequence[str], everyone: Collection[str], all_of_them: str = "All rows") -> str:
    """Names them, or their exceptions if those are fewer and that is shorter."""
    among = set(named)
    others = [name for name in dict.fromkeys(everyone) if name not in among]
    if not others and len(named) > 1:
        return all_of_them
    one_by_one = listed(list(map(quoted, named)))
    if not all_of_them or not 0 < len(others) < len(named):
        return one_by_one
    return min(one_by_one, joined([f"{all_of_them} but", listed(list(map(quoted, others)))], " "), key=len)


def quoted(name: str) -> str:
    """A name such as "ZIC, d_x = 0" would otherwise read as two, or end the list."""
    return joined(["“", name, "”"], "") if re.search(r"[,:;] | and ", name) else name


def listed(names: Sequence[str]) -> str:
    """Returns them as in "A, B and C"."""
    return joined([joined(names[:-1], ", "), "and", names[-1]], " ") if names[1:] else names[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
