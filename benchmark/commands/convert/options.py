"""Reading a BasicSR options file so that no key can pass unnoticed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from benchmark.yaml_files import read_foreign_yaml
from zoomkit.errors import UserError

UNUSED = "BasicSR does not use it there"
_REQUIRED: Any = object()
_UNKNOWN = "zoombench does not know what it does"


@dataclass
class Remarks:
    """What the experiment does not hold, by the options' dotted keys."""

    notes: dict[str, str] = field(default_factory=dict)  # Each becomes a comment.
    obstacles: dict[str, str] = field(default_factory=dict)  # Each would change the result, and so stops `run`.


class Section:
    """One mapping of the file. Whatever is never read from it becomes an obstacle."""

    def __init__(self, values: dict[Any, Any], file: Path, remarks: Remarks, prefix: str = "") -> None:
        self.file, self.remarks, self._prefix = file, remarks, prefix
        self._values = {str(key): value for key, value in values.items()}
        self._read: set[str] = set()
        self._sections: dict[str, Section] = {}

    def __bool__(self) -> bool:
        return bool(self._values)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def get(self, key: str, kind: Any, default: Any = _REQUIRED) -> Any:
        """Returns the value as that type, so `!!float 5e3` may be a count and `1e-4` a number. `~` is the default."""
        self._read.add(key)
        if (value := self._values.get(key)) is None:
            if default is _REQUIRED:
                raise UserError(f"{self.file}: {self._prefix}{key} is missing, and BasicSR needs it too: add it.")
            return default
        try:
            return TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]["msg"]
            raise UserError(f"{self.file}: {self._prefix}{key}: {fault}, not {repr(value)[:60]}.") from None

    def text(self, key: str, default: Any = _REQUIRED) -> Any:
        """A name such as 2024 is a number to YAML."""
        value = self.get(key, Any, default)
        return value if value is default else str(value)

    def section(self, key: str, is_required: bool = False) -> "Section":
        if key not in self._sections:
            values = self.get(key, dict, _REQUIRED if is_required else {})
            self._sections[key] = Section(values, self.file, self.remarks, f"{self._prefix}{key}.")
        return self._sections[key]

    def rest(self) -> dict[str, Any]:
        """Returns all that has not been read, which then counts as read."""
        unread = {key: value for key, value in self._values.items() if key not in self._read}
        self._read.update(unread)
        return unread

    def note(self, key: str, words: str) -> None:
        self._read.add(key)
        self.remarks.notes[self._prefix + key] = words

    def refuse(self, key: str, reason: str) -> None:
        self._read.add(key)
        self.remarks.obstacles[self._prefix + key] = reason

    def pass_over(self, reason: str, *keys: str) -> None:
        """Names those of the keys that are there. None of them may change the result."""
        for key in keys:
            if key in self._values and key not in self._read:
                self.note(key, reason)

    def expect(self, key: str, usual: Any, reason: str) -> None:
        """Refuses any value but the one that zoombench has."""
        if (value := self.get(key, type(usual), usual)) != usual:
            self.refuse(key, f"it is {value}, but {reason}")

    def refuse_unread(self) -> None:
        for key, value in self.rest().items():
            if value is None:
                self.note(key, "Empty")
            else:
                self.refuse(key, _UNKNOWN)
        for section in self._sections.values():
            section.refuse_unread()


def read_options(path: Path) -> Section:
    options = Section(read_foreign_yaml(path), path, Remarks())
    if "network_g" not in options:
        raise UserError(f"{path} has no `network_g`, so it is no BasicSR options file: give a training or test file.")
    return options
