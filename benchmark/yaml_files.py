"""Finding the shipped YAML, and reading what users type, with mistakes reported in one line."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from zoomkit.errors import UserError
from zoomkit.settings import Settings

SettingsT = TypeVar("SettingsT", bound=Settings)
MOST_LEVELS, _MOST_VALUES = 32, 200_000
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")
_OF_NUMBERS = {"settings", "args", "forward_args"}  # Elsewhere 1e-3 may be a name, as that of a variant.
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
        # For a union, pydantic also names the member that it tried, as in function-after[...].
        key = ".".join(str(each) for each in (*within, *first["loc"]) if not str(each).startswith("function-"))
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] not in ("value_error", "missing"):
            message += f", not {repr(first['input'])[:60]}."
        raise UserError(": ".join(filter(None, (origin, key, message)))) from None


class _Loader(yaml.SafeLoader):
    """Refuses two equal keys, of which YAML would keep the last, and files that are huge once read."""

    def __init__(self, stream: Any) -> None:
        super().__init__(stream)
        self._depth = 0
        self._sizes: dict[yaml.Node, tuple[int, int]] = {}  # The values and levels in each, with aliases written out.

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark, is_alias = self.peek_event().start_mark, self.check_event(yaml.AliasEvent)
        too_deep = yaml.MarkedYAMLError(problem=f"values are nested over {MOST_LEVELS} deep", problem_mark=mark)
        self._depth += 1
        if self._depth > MOST_LEVELS:
            raise too_deep
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            inner = [self._sizes[child] for child in _children(node)]
            self._sizes[node] = 1 + sum(size for size, _ in inner), 1 + max((deep for _, deep in inner), default=0)
        if node not in self._sizes or self._sizes[node][1] > MOST_LEVELS:  # An alias may name what encloses it.
            raise too_deep
        if self._sizes[node][0] > _MOST_VALUES:
            raise yaml.MarkedYAMLError(problem=f"there are over {_MOST_VALUES:,} values", problem_mark=mark)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
            if self.yaml_implicit_resolvers and not _OF_NUMBERS.isdisjoint(str(key.value).split(".")):
                _read_exponents(value)
        return super().construct_mapping(node, deep)


def _read_exponents(node: yaml.Node) -> None:
    """YAML 1.1 takes 1e-3 for text. A setting with no type, such as a network's argument, could not mend that."""
    if isinstance(node, yaml.ScalarNode) and node.style is None and _EXPONENT.fullmatch(node.value):
        node.tag = "tag:yaml.org,2002:float"
    for child in [value for _, value in node.value] if isinstance(node, yaml.MappingNode) else _children(node):
        _read_exponents(child)


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for pair in node.value for child in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def parse_yaml(text: str) -> Any:
    return yaml.load(text, _Loader)


def parse_option(text: str) -> Any:
    """Reads a value from the command line, where 1e-3 is a number as it is in Python."""
    loader = _Loader(text)
    if (node := loader.get_single_node()) is None:
        return None
    _read_exponents(node)
    return loader.construct_document(node)


class _TextLoader(_Loader):
    yaml_implicit_resolvers: dict = {}

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """`<<` still merges one mapping into another."""
        return "tag:yaml.org,2002:merge" if value == "<<" and implicit[0] else super().resolve(kind, value, implicit)


def read_yaml(path: Path, as_text: bool = False, list_key: str = "") -> dict[str, Any]:
    """With a `list_key`, a file that is one list is taken as that key's value."""
    return _read(path, _TextLoader if as_text else _Loader, list_key)


class _ForeignLoader(_Loader):
    """As in PyYAML's own loaders, the last of two equal keys holds. Of Python's tags it knows only the tuple."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        return yaml.SafeLoader.construct_mapping(self, node, deep)

    def construct_tuple(self, node: Any) -> list[Any]:
        return self.construct_sequence(node)


_ForeignLoader.add_constructor("tag:yaml.org,2002:python/tuple", _ForeignLoader.construct_tuple)


def read_foreign_yaml(path: Path) -> dict[str, Any]:
    """Reads a file that was written for another program, as that program would."""
    return _read(path, _ForeignLoader)


def _read(path: Path, loader: type[_Loader], list_key: str = "") -> dict[str, Any]:
    try:
        values = yaml.load(path.read_bytes(), loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise UserError(f"{path}, line {line}: {error.problem}. Correct the YAML.") from None
    except ValueError as error:
        raise UserError(f"{path}: {error}. Put what looks like a date in quotes.") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    if list_key and isinstance(values, list):
        return {list_key: values}
    if not isinstance(values, dict):
        raise UserError(f"{path} holds no `key: value` lines: see the docs for an example.")
    return values
