"""The role and the scale that the field's words in a path give. They settle what names and sizes leave open."""

import re
from collections.abc import Sequence
from typing import Literal

Role = Literal["input", "target"]
_INPUT_WORD = re.compile(r"lr(bi|bic|bicubic|bd|dn)?x?|lq|lowres|inputs?")
_TARGET_WORD = re.compile(r"hr|hq|gt|gtmod|highres|targets?")
_EVERYDAY_WORDS: dict[str, Role] = {"low": "input", "in": "input", "high": "target"}
_SCALE = re.compile(r"(?:x|srf_)([2-8])(?!\d)")
_TARGET_ENDING = re.compile(r"(?i)(?<=.)([_-](srf_\d|x[1-8]|hr|gt|hq))+$")


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.lower())


def role_in(names: Sequence[str]) -> Role | None:
    """The role that the last telling word of these names gives. `HR/low_light` holds targets, and `low` inputs."""
    everyday = [_EVERYDAY_WORDS[word] for name in names for word in words(name) if word in _EVERYDAY_WORDS]
    return plain_role_in(names) or (everyday[-1] if everyday else None)


def plain_role_in(names: Sequence[str]) -> Role | None:
    """The role by the field's own words alone, which name no scene."""
    for word in reversed([word for name in names for word in words(name)]):
        if _INPUT_WORD.fullmatch(word):
            return "input"
        if _TARGET_WORD.fullmatch(word):
            return "target"
    return None


def role_at_end(name: str) -> Role | None:
    """Returns the role that a file's name ends in, as `a_HR`, `a_LR4` and City100's `001L` do."""
    name = name.lower()
    if re.search(r"\dh$", name):
        return "target"
    if re.search(r"(\dl|_in)$", name):
        return "input"
    return plain_role_in(name.split("_")[1:][-1:])


def scale_in(text: str) -> int | None:
    match = _SCALE.search(text.lower())
    return int(match[1]) if match else None


def without_target_ending(name: str) -> str:
    """Returns `baby` for `baby_x4_HR`, so that a scene has one name at every scale."""
    return _TARGET_ENDING.sub("", name)
