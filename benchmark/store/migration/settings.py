"""The settings of methods, as formats 1 and 2 stored them."""

from pathlib import Path
from typing import Any


def upgrade_method(values: dict[str, Any]) -> dict[str, Any]:
    return values


def upgrade_part(values: dict[str, Any], weights: Path | None) -> dict[str, Any]:
    return values


def upgrade_rows(values: dict[str, Any]) -> dict[str, Any]:
    return values


def upgrade_experiment(values: dict[str, Any], stored_format: int) -> dict[str, Any]:
    return values
