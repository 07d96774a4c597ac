"""Manifests and leaderboard entries of formats 1 and 2."""

from typing import Any


def upgrade_manifest(values: dict[str, Any]) -> dict[str, Any]:
    return values


def upgrade_entry(values: dict[str, Any]) -> dict[str, Any]:
    return values
