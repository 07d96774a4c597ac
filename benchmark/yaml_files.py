"""Finding the shipped YAML, and reading what users type, with mistakes reported in one line."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from zoomkit.errors import UserError
from zoomkit.settings import Settings

SettingsT = TypeVar("SettingsT", bound=Settings)
_PACKAGE = Path(__file__).parent
# Inside the package in a wheel; beside it in a checkout.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def shipped(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((CONFIGS / kind).glob("[!.]*.yaml"))}


def validate(kind: type[SettingsT], values: Any, origin: str, *within: str) -> SettingsT:
    """Pydantic's first complaint, as one line."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, (*within, *first["loc"])))
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] not in ("value_error", "missing"):
            message += f", not {repr(first['input'])[:60]}."
        raise UserError(": ".join(filter(None, (origin, key, message)))) from None


class _Loader(yaml.SafeLoader):
    """YAML keeps the last of two equal keys without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _TextLoader(_Loader):
    yaml_implicit_resolvers: dict = {}


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    try:
        values = yaml.load(path.read_bytes(), _TextLoader if as_text else _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise UserError(f"{path}, line {line}: {error.problem}. Correct the YAML.") from None
    except ValueError as error:
        raise UserError(f"{path}: {error}. Put what looks like a date in quotes.") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    if not isinstance(values, dict):
        raise UserError(f"{path} holds no `key: value` lines: see the docs for an example.")
    return values
