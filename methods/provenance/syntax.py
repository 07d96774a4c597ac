"""A module's text as digests of its definitions, without what cannot change a result.

Comments, docstrings, type hints, layout and a method's `facts` are left out. So are its settings' fields, whose
values are compared instead. The digests are the same on every supported Python.
"""

import ast
import hashlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from methods.provenance.hints import without_hints

# The harness calls these, and puts their answers in the keys. Their code counts only if the method's own calls them.
_HOOKS = {
    *("contract", "parts", "refusal", "fits_each_image", "backbones", "origin", "size", "effective", "comparable"),
    *("departures", "halo", "multiple", "needs", "part", "tiling", "sizes", "official", "only_inference"),
}


@dataclass(frozen=True)
class Definition:
    digest: str
    words: frozenset[str]  # Every name that it mentions, in strings too.
    trigger: str  # It counts once this word is mentioned. With none, it always counts.
    by_lookup: bool = True  # Whether `getattr` and its like could reach it to any effect.


@dataclass(frozen=True)
class Import:
    module: str
    level: int  # The number of leading dots.


@dataclass(frozen=True)
class Outline:
    definitions: dict[str, Definition]  # By name. "" holds the statements that run on import.
    imports: tuple[Import, ...]
    constants: dict[str, str]  # The `repr` of each number and text that is assigned once, at the top level.


def digest(description: Any) -> str:
    return hashlib.sha256(ascii(description).encode()).hexdigest()[:12]


@cache
def outline(text: bytes) -> Outline:
    try:
        return outline_of(without_hints(ast.parse(text)))
    except (SyntaxError, ValueError):  # Importing it will say what is wrong. A compiled extension ends here too.
        return Outline({"": Definition(digest(text), frozenset(), "")}, (), {})


def outline_of(tree: ast.Module) -> Outline:
    body = [node for node in tree.body if not _is_main_guard(node)]
    imports = tuple(found for node in body for found in _imports(node))
    groups: dict[str, list[ast.AST]] = defaultdict(list, {"": []})
    for node in body:
        for name, piece in _pieces(node):
            groups[name].append(piece)
    return Outline({name: _definition(name, nodes) for name, nodes in groups.items()}, imports, dict(_constants(tree)))


def _definition(name: str, nodes: list[ast.AST]) -> Definition:
    words = frozenset(word for node in nodes for word in _words(node))
    decorators = (each for node in nodes for each in getattr(node, "decorator_list", ()))
    is_member = "." in name
    may_be_registered = not is_member and not all(map(_is_inert_decorator, decorators))
    declarations = ("methods.facts", "zoombench", "pydantic", "typing", "pathlib")
    inert = bool(nodes) and all(isinstance(node, ast.ImportFrom) and node.module in declarations for node in nodes)
    return Definition(
        digest(_plain(nodes)),
        words,
        trigger="" if may_be_registered or name.startswith("__") else name.rpartition(".")[2],
        by_lookup=not inert and not is_member,
    )


def _constants(tree: ast.Module) -> Iterator[tuple[str, str]]:
    stored = Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and type(node.ctx) is ast.Store)
    for node in tree.body:
        match node:
            case ast.Assign(targets=[ast.Name(name)], value=ast.Constant(value)) if stored[name] == 1:
                yield name, repr(value)


def _pieces(node: ast.stmt) -> Iterator[tuple[str, ast.AST]]:
    """A top-level statement under the names by which other code reaches it."""
    if isinstance(node, ast.ImportFrom) and node.module != "__future__" and node.names[0].name != "*":
        for alias in node.names:
            yield alias.asname or alias.name, ast.ImportFrom(node.module, [alias], node.level)
    elif isinstance(node, ast.Import) and all(alias.name in sys.stdlib_module_names for alias in node.names):
        yield from ((alias.asname or alias.name, ast.Import([alias])) for alias in node.names)
    elif isinstance(node, ast.ClassDef) and _is_method(node):
        members = [member for member in node.body if _name(member) != "facts" and not _is_setting(member)]
        node.body = [member for member in members if _name(member) not in _HOOKS]
        yield node.name, node
        yield from ((f"{node.name}.{_name(member)}", member) for member in members if _name(member) in _HOOKS)
    elif isinstance(node, ast.ClassDef | ast.FunctionDef):
        yield node.name, node
    elif isinstance(node, ast.Assign | ast.AnnAssign) and _is_literal(node.value):
        yield _name(node), node
    else:
        yield "", node


def _name(node: ast.stmt) -> str:
    """The one name that a statement binds, or nothing."""
    match node:
        case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            return name
    return ""


def _is_literal(node: ast.expr | None) -> bool:
    kinds = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.UnaryOp, ast.USub, ast.Load)
    return node is not None and all(isinstance(each, kinds) for each in ast.walk(node))


def _is_inert_decorator(node: ast.expr) -> bool:
    """Whether it is a common one that only wraps what it decorates."""
    name = ast.unparse(node.func if isinstance(node, ast.Call) else node).rpartition(".")[2]
    return name in ("dataclass", "cache", "lru_cache", "contextmanager", "no_grad", "inference_mode")


def _is_method(node: ast.ClassDef) -> bool:
    values = (getattr(member, "value", None) for member in node.body if _name(member) == "facts")
    return any(isinstance(value, ast.Call) and ast.unparse(value.func).endswith("Facts") for value in values)


def _is_setting(node: ast.stmt) -> bool:
    if not isinstance(node, ast.AnnAssign) or _name(node).startswith("_"):
        return False
    return not re.search(r"ClassVar|Final", ast.unparse(node.annotation))


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == "__name__ == '__main__'"


def _does_nothing(node: Any) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _plain(node: Any) -> Any:
    """Nested lists. Newer Pythons add fields that are empty, and empty pieces to f-strings."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _does_nothing(item)]
    if isinstance(node, ast.Constant):
        return ["Constant", node.value]
    if isinstance(node, ast.JoinedStr):
        return ["JoinedStr", *(_plain(item) for item in node.values if getattr(item, "value", None) != "")]
    if isinstance(node, ast.AST):
        fields = ((name, _plain(value)) for name, value in ast.iter_fields(node))
        return [type(node).__name__, *sorted((name, value) for name, value in fields if value not in (None, []))]
    return node


def _words(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Attribute(attr="eval"):  # This is a network's, and not Python's.
            pass
        case ast.Name(id=word) | ast.Attribute(attr=word) | ast.alias(name=word) | ast.keyword(arg=str(word)):
            yield word
        case ast.FunctionDef(name=word) if word.startswith("__"):
            yield word
        case ast.Constant(value=str(text)):
            yield from re.findall(r"\w+", text)
    if not _does_nothing(node):
        for child in ast.iter_child_nodes(node):
            yield from _words(child)


def _imports(statement: ast.stmt) -> Iterator[Import]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from (Import(alias.name, 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):  # Each name may be a module of its own.
            yield from (Import(".".join(filter(None, (node.module, alias.name))), node.level) for alias in node.names)
