"""Pairing two sets of file names that differ by a consistent beginning or ending, whatever those are."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, product

# A name may be cut before a separator, where letters follow digits, and before a scale, as in `babyx4`.
_BEFORE_ENDING = re.compile(r"(?<=[^_\-. ])(?:(?=[_\-. (])|(?<=\d)(?=[^\W\d])|(?=x[2-8](?!\d)))")
_AFTER_BEGINNING = re.compile(r"(?<=[_\-. ])(?=[^_\-. ])")
_SCALE = re.compile(r"(?:x|lr|srf_)[1-8](?!\d)|(?<!\d)[1-8]x")
_MOST_NAMES, _MOST_PATTERNS = 200, 24


@dataclass(frozen=True, order=True)
class Pattern:
    """What some names have around the part that tells them apart."""

    beginning: str = ""
    ending: str = ""

    def __str__(self) -> str:
        return f"{self.beginning}*{self.ending}"

    @property
    def numbers(self) -> list[str]:
        """Those that could number a scene, as opposed to giving a scale."""
        return re.findall(r"\d+", _SCALE.sub("", str(self)))

    def cores(self, names: Collection[str]) -> dict[str, str]:
        """The names that fit, by what is left of each."""
        start, end = len(self.beginning), len(self.ending)
        return {
            name[start : len(name) - end]: name
            for name in names
            if name.endswith(self.ending) and name.startswith(self.beginning) and len(name) > start + end
        }


class Ambiguous(Exception):
    """Two patterns pair the names equally well."""

    def __init__(self, first: Pattern, second: Pattern) -> None:
        super().__init__(f"{first} and {second}")


def patterns_of(name: str) -> Iterator[Pattern]:
    starts = [0, *(cut.start() for cut in islice(_AFTER_BEGINNING.finditer(name), 3))]
    ends = [len(name), *[cut.start() for cut in _BEFORE_ENDING.finditer(name)][-6:]]
    return (Pattern(name[:start], name[end:]) for start, end in product(starts, ends) if start < end)


def common_patterns(names: Collection[str]) -> list[Pattern]:
    """Those that most names fit come first, and then the shortest."""
    some = sorted(names)[:: len(names) // _MOST_NAMES + 1]
    counts = Counter(pattern for name in some for pattern in patterns_of(name))
    ranked = sorted(counts, key=lambda pattern: (-counts[pattern], len(str(pattern)), pattern))
    return [pattern for pattern in ranked[:_MOST_PATTERNS] if 20 * counts[pattern] >= len(some)]


def match_names(first: Collection[str], second: Collection[str]) -> dict[str, str]:
    """For as many of the first as one rule can pair, the partner among the second. Names are in lower case.

    Equal names are partners, so no rule is tried that would give one of them another.
    """
    equal = {name: name for name in first if name in second}
    if len(equal) in (len(first), len(second)):
        return equal
    best, rules, rival = equal, (Pattern(), Pattern()), None
    indexes = [[(pattern, pattern.cores(names)) for pattern in common_patterns(names)] for names in (first, second)]
    for (left, ours), (right, theirs) in product(*indexes):
        if min(len(ours), len(theirs)) < len(best) or (left.numbers and right.numbers and left != right):
            continue  # With a number on both sides, img_1_a and img_2_b would be partners.
        found = {ours[core]: theirs[core] for core in ours.keys() & theirs.keys()}
        if any(own != partner and (own in equal or partner in equal) for own, partner in found.items()):
            continue
        if len(found) > len(best):
            best, rules, rival = found, (left, right), None
        elif len(found) == len(best) and found != best and best is not equal:
            rival = (rules[0], left) if found.keys() != best.keys() else (rules[1], right)
    if rival and len(best) > 1:
        raise Ambiguous(*rival)
    return equal if rival else equal | best


def extended(name: str, known: Collection[str]) -> str | None:
    """The longest known name that this one continues, as `baby_35.2db` continues `baby`."""
    cuts = [cut.start() for cut in _BEFORE_ENDING.finditer(name)]
    return next((name[:cut] for cut in reversed(cuts) if name[:cut] in known), None)
