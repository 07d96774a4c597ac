"""What formats 1 and 2 recorded of the code that a result ran."""

import ast
from functools import cache
from pathlib import Path
from typing import Any

from benchmark.store.migration.pairs import sealed
from methods.provenance.places import PROJECT, is_ours
from methods.provenance.syntax import outline, outline_of


def upgrade_dependencies(values: dict[str, Any]) -> dict[str, Any]:
    """Format 2 took type hints into its digests. Our definitions that have not changed since get today's."""
    code = {}
    for entry, digest in values["code"].items():
        file, _, name = entry.partition(": ")
        with_hints, without = _digests(file)
        if not with_hints or with_hints.get(name, digest) != digest:
            code[entry] = digest
        elif name in without:  # Otherwise it is gone or served only a hint, and whatever used it has changed too.
            code[entry] = without[name]
    return values | {"code": code}


@cache
def _digests(file: str) -> tuple[dict[str, str], dict[str, str]]:
    if not (is_ours(path := (PROJECT / file).resolve()) and path.is_file()):
        return {}, {}
    text = path.read_bytes()
    # EDSR and RCAN had the base class of their present one. With its default loss, they train as they did.
    earlier_text = text.replace(b"NetworkWithLoss", b"NetworkMethod")
    with_hints, without = (
        {name: definition.digest for name, definition in found.definitions.items()}
        for found in (outline_of(ast.parse(earlier_text)), outline(text))
    )
    return with_hints, without


def upgrade_prediction(values: dict[str, Any], file: Path) -> dict[str, Any]:
    """Neither format said whether memory ran out. Blended tiles of another size than the usual one may mean so."""
    return sealed(values, file) | {"ran_out_of_memory": bool(values.get("is_blended")) and values["tile"] != 256}
