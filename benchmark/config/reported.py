"""A row's `reported` in a style: figures that are copied from a paper."""

import math
import re
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from zoomkit.settings import Settings

_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_EXAMPLE = "as in Set5/x4/psnr: 32.44"


class Place(NamedTuple):
    data: str  # A dataset's name, and after a slash any camera, part or region of it.
    scale: int
    metric: str


def _scale(key: Any) -> int:
    if not (match := re.fullmatch(r"[xX×]?([2-8])", str(key).strip())):
        raise ValueError(f"{key} is no scale: write it as x4.")
    return int(match[1])


def _count(value: Any) -> float:
    """Papers print counts as 897K or 49.6G."""
    match = re.fullmatch(r"(\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?) ?([kmgt]?)", str(value).strip().lower())
    if not match or not 0 < (count := float(match[1].replace(",", "")) * _PREFIXES[match[2]]) < math.inf:
        raise ValueError(f"{value} is no count: write it as 897K, 49.6G or 897000.")
    return round(count)


def _counts(value: Any) -> Any:
    if isinstance(value, dict):
        return {_scale(scale): _count(count) for scale, count in value.items()}
    return None if value is None else _count(value)


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield path, value
        return
    for key, inner in value.items():
        yield from _leaves(inner, f"{path}/{key}" if path else str(key))


def _scores(value: Any) -> Any:
    """Nested mappings mean the same as keys with slashes. Text keeps its digits, which a float would lose."""
    scores: dict[str, str | float] = {}
    for path, figure in _leaves(value):
        if path.count("/") < 2:
            raise ValueError(f"give each figure its dataset, scale and metric, {_EXAMPLE}.")
        data, scale, metric = (part.strip() for part in path.rsplit("/", 2))
        if not re.fullmatch(r"-?\d{1,9}(\.\d{1,12})?", str(figure).strip()):
            raise ValueError(f"{path} is {figure!r:.40}, which is no number: write it {_EXAMPLE}, or leave it out.")
        if (key := f"{data}/x{_scale(scale)}/{metric.lower()}").lower() in map(str.lower, scores):
            raise ValueError(f"{key} is given twice: keep one.")
        scores[key] = figure.strip() if isinstance(figure, str) else float(figure)
    return scores


Counts = Annotated[float | dict[int, float] | None, BeforeValidator(_counts)]  # For every scale, or by scale.


class Reported(Settings):
    model: str = ""  # One of the catalogue, whose published figures are taken.
    source: Annotated[str, StringConstraints(strip_whitespace=True)] = ""
    scores: Annotated[dict[str, str | float], BeforeValidator(_scores), Field(max_length=1000)] = {}
    parameters: Counts = None
    multiply_adds: Counts = None

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, values: Any) -> Any:
        """A model's name alone will do, and multiply-adds may be spelt as their column is."""
        if isinstance(values, str):
            return {"model": values}
        return {str(key).replace("-", "_"): own for key, own in values.items()} if isinstance(values, dict) else values

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.model and (self.scores or self.source):
            raise ValueError("a `model` brings its own scores and source: leave out either it or them.")
        if not self.model and not (self.scores and self.source):
            raise ValueError("give the `scores` and their `source`, or name a `model` of the catalogue.")
        return self

    @property
    def places(self) -> dict[Place, str | float]:
        parts = ((key.rsplit("/", 2), figure) for key, figure in self.scores.items())
        return {Place(data, _scale(scale), metric): figure for (data, scale, metric), figure in parts}
