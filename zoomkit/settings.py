"""The base of every config and record."""

import re
from collections.abc import Callable, Collection
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import to_jsonable_python

from zoomkit.errors import unknown

Domain = Literal["raw", "rgb"]
CHANNELS: dict[Domain, int] = {"raw": 4, "rgb": 3}
# The image pixels that one sample of a plane spans along each side, which for RAW is the side of the Bayer cell.
CELL_SIDE: dict[Domain, int] = {"raw": 2, "rgb": 1}
T = TypeVar("T")
# An absolute path of at least two names, on any system. What follows a word, as in a URL or in 1/2, is none.
_PATH = re.compile(r"""(?<![^\s=,;('"\[])(?:(?:file://|~\w*)?/|[A-Za-z]:[/\\]|\\\\)[^\s/\\,;'"]+[/\\][^\s,;)'"\]]*""")


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


# One or more distinct values, which may be typed as `4`, `2,4` or `[2, 4]`.
Listed = Annotated[
    tuple[T, ...],
    Field(min_length=1),
    BeforeValidator(_as_list),
    AfterValidator(lambda values: tuple(dict.fromkeys(values))),
]


def one_of(kind: str, valid: Collection[str]) -> AfterValidator:
    """Holds a name, in any letter case, to a catalogue."""

    def check(name: str) -> str:
        if name.lower() not in valid:
            raise ValueError(unknown(kind, name, valid))
        return name.lower()

    return AfterValidator(check)


def without_folders(value: Any) -> Any:
    """Every absolute path in some text becomes its last name, since shared files give no such paths."""
    if isinstance(value, dict):
        return {without_folders(key): without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item) for item in value]
    if not isinstance(value, str):
        return value
    # A text that is one path may have spaces in it. Within other words, a space ends a path.
    if _PATH.match(value) and not _PATH.search(value, 1):
        return _last_name(value)
    return _PATH.sub(lambda found: _last_name(found[0]), value)


def _last_name(path: str) -> str:
    """That of a home folder is its user's name."""
    parts = PureWindowsPath(path).parts  # It takes both kinds of slash.
    is_home = Path(path) == Path.home() or (len(parts) == 3 and parts[1].lower() in ("home", "users"))
    return "~" if is_home else parts[-1]


class Settings(BaseModel):
    """Frozen and typed. An unknown key is refused, with the nearest valid one."""

    # Pydantic's own settings. Infinite numbers and NaN are refused too.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        known = cls.__pydantic_fields__  # `model_fields` is the same, but slow for every record of a large run.
        if isinstance(values, dict) and not values.keys() <= known.keys():
            raise ValueError(unknown("key", str(next(key for key in values if key not in known)), known))
        return values

    def with_files_as(self, stand_in: Callable[[Path], Any], **dump_options: Any) -> dict[str, Any]:
        """The values as JSON's types, with something else for each path: keys and shared files hold none."""

        def walk(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: walk(item) for key, item in value.items()}
            if isinstance(value, set | frozenset):
                return sorted(map(walk, value), key=str)
            if isinstance(value, list | tuple):
                return [walk(item) for item in value]
            return stand_in(value) if isinstance(value, Path) else value

        return to_jsonable_python(walk(self.model_dump(**dump_options)))

    def public(self) -> dict[str, Any]:
        """The values as shared files give them, with files' names for their paths."""
        return without_folders(self.with_files_as(lambda path: path.name))

    def but(self, **changes: Any) -> Self:
        """A copy with some values changed."""
        return self.model_copy(update=changes)
