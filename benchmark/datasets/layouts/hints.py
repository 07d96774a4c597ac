"""What the names in a path say of a dataset: which one it is, and whether its pictures are cut from larger ones."""

import re
from collections import Counter
from collections.abc import Mapping

_TEST_SETS = re.compile(r"(?<![a-z])(set5|set14|bsds?100|b100|urban100|manga109|general100|sunhays80)(?!\d)")
_TRAINING_SETS = re.compile(r"div2k|flickr2k|df2k|lsdir")
_MARKED_SUB_IMAGE = re.compile(r"(.+)[_-](?:s\d{3,}|(?:sub|patch|crop|tile)[_-]?\d+(?:[_-]\d+)?)", re.IGNORECASE)
_NUMBERED_SUB_IMAGE = re.compile(r"(.*?\d{3,})(?:[_-]\d{1,4}){1,2}")


def test_sets_in(text: str) -> set[str]:
    return set(_TEST_SETS.findall(text.lower()))


def is_training_set(text: str) -> bool:
    return bool(_TRAINING_SETS.search(text.lower()))


def says_bicubic(text: str) -> bool:
    """SelfExSR's `SRF` is the factor of its bicubic reduction."""
    return bool(re.search(r"bicubic|(?<![a-z])bicx?(?![a-z])|lrbi|srf_\d", text.lower()))


def whole_pictures(sizes: Mapping[str, tuple[int, int]]) -> dict[str, str]:
    """For each name that is a sub-image, as `0001_s001` is, the name of the picture that it was cut from.

    A bare number, as in `0001_07`, counts only among squares of one size.
    """
    marked = {name: match[1] for name in sizes if (match := _MARKED_SUB_IMAGE.fullmatch(name))}
    numbered = {name: match[1] for name in sizes if (match := _NUMBERED_SUB_IMAGE.fullmatch(name))}
    counts, shapes = Counter(numbered.values()), {sizes[name] for name in numbered}
    if len(counts) < 2 or len(shapes) > 1 or any(long != short for long, short in shapes):
        return marked
    return {name: whole for name, whole in numbered.items() if counts[whole] > 1} | marked


def may_be_sub_image(name: str) -> bool:
    return bool(_MARKED_SUB_IMAGE.fullmatch(name) or _NUMBERED_SUB_IMAGE.fullmatch(name))
