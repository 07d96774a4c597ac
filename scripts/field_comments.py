"""A Griffe extension for the API reference, which shows a field's comment as its docstring."""

from typing import Any

import griffe


class FieldComments(griffe.Extension):
    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: Any) -> None:
        if attr.docstring or not attr.parent or not attr.parent.is_class or not attr.lineno:
            return
        lines = attr.module.lines
        above = []
        for line in reversed(lines[: attr.lineno - 1]):
            if not line.lstrip().startswith("# "):
                break
            above.append(line.lstrip().removeprefix("# "))
        beside = lines[attr.lineno - 1].partition("  # ")[2]
        if text := " ".join([*reversed(above), beside]).strip():
            attr.docstring = griffe.Docstring(text, parent=attr)
