"""What formats 1 and 2 recorded of the code that a result ran."""

from typing import Any


def upgrade_dependencies(values: dict[str, Any]) -> dict[str, Any]:
    return values


def upgrade_part(values: dict[str, Any]) -> dict[str, Any]:
    return values


def upgrade_prediction(values: dict[str, Any]) -> dict[str, Any]:
    return values
