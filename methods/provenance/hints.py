"""Removing type hints from a syntax tree, with the imports that served only them."""

import ast
import sys

# Importing one of these and not using it changes nothing. Another package may register or patch something.
_INERT_PACKAGES = {*sys.stdlib_module_names, "torch", "numpy", "lightning", "typing_extensions", "zoombench"}


def without_hints(tree: ast.Module) -> ast.Module:
    tree = _HintRemover().visit(tree)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    body = []
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [alias for alias in node.names if _is_needed(node, alias, used)]
            if not node.names:
                continue
        body.append(node)
    return ast.Module(body, [])


def _is_needed(statement: ast.Import | ast.ImportFrom, alias: ast.alias, used: set[str]) -> bool:
    if alias.name == "*" or (alias.asname or alias.name.partition(".")[0]) in used:
        return True
    if isinstance(statement, ast.Import):
        return alias.name.partition(".")[0] not in _INERT_PACKAGES
    return bool(statement.level) or (statement.module or "").partition(".")[0] not in _INERT_PACKAGES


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
        has_fields = methods.isdisjoint(("__init__", "forward")) or any(
            "dataclass" in ast.unparse(decorator) for decorator in node.decorator_list
        )
        node.body = [
            member if has_fields and isinstance(member, ast.AnnAssign) else self.visit(member) for member in node.body
        ]
        return node
