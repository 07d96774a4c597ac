"""Removing type hints from a syntax tree, with the imports that served only them."""

import ast
import sys

# Importing one of these and not using it changes nothing. Another package may register or patch something.
_INERT_PACKAGES = {
    *sys.stdlib_module_names,
    *("torch", "torchvision", "numpy", "PIL", "lightning", "pytorch_lightning", "typing_extensions", "zoombench"),
}
_WITHOUT_FIELDS = ("Module", "Callback", "Part", "Zoomer")  # The ends of the names of such base classes.


def without_hints(tree: ast.Module) -> ast.Module:
    mentioned, tree = _names_read(tree), _HintRemover().visit(tree)
    for _ in range(2):  # An alias for a type may itself have been all that used an import.
        used = _names_read(tree)
        tree.body = [node for node in tree.body if _is_needed(node, used, mentioned - used)]
    return tree


def _names_read(tree: ast.Module) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def _is_needed(statement: ast.stmt, used: set[str], only_in_hints: set[str]) -> bool:
    """Of an import that is needed, it takes out the names that are not."""
    match statement:
        case ast.ImportFrom(module="__future__"):
            return False
        case ast.Assign(targets=[ast.Name(alias)], value=ast.Attribute() | ast.Subscript() | ast.BinOp()):
            return alias not in only_in_hints
        case ast.Import(names=names):
            packages = {alias: alias.name.partition(".")[0] for alias in names}
            statement.names = [
                alias for alias, top in packages.items() if (alias.asname or top) in used or top not in _INERT_PACKAGES
            ]
            return bool(statement.names)
        case ast.ImportFrom(module=str(module), level=0) if module.partition(".")[0] in _INERT_PACKAGES:
            # A name that this file never mentions may be here for another file to import.
            statement.names = [alias for alias in statement.names if (alias.asname or alias.name) not in only_in_hints]
            return bool(statement.names)
    return True


class _HintRemover(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.Assign([node.target], node.value) if node.value else ast.Pass()

    def visit_If(self, node: ast.If) -> ast.AST:
        is_for_checkers = ast.unparse(node.test).endswith("TYPE_CHECKING") and not node.orelse
        return ast.Pass() if is_for_checkers else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """In a dataclass or a model of settings the hints declare the fields, so they stay."""
        methods = {member.name for member in node.body if isinstance(member, ast.FunctionDef)}
        bases = [ast.unparse(base).partition("[")[0] for base in node.bases]
        is_plain = "facts" not in ast.unparse(node) and all(base.endswith(_WITHOUT_FIELDS) for base in bases)
        is_plain = is_plain or not methods.isdisjoint(("__init__", "forward"))
        is_dataclass = any("dataclass" in ast.unparse(decorator) for decorator in node.decorator_list)

        def is_field(member: ast.stmt) -> bool:
            has_hint = isinstance(member, ast.AnnAssign) and "ClassVar" not in ast.unparse(member.annotation)
            return has_hint and (is_dataclass or not is_plain)

        node.body = [member if is_field(member) else self.visit(member) for member in node.body]
        return node
