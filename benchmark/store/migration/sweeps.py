"""A sweep's files of formats 1 and 2."""

from typing import Any


def upgrade_trial(values: dict[str, Any]) -> dict[str, Any]:
    return values


def upgrade_trial_list(values: dict[str, Any]) -> dict[str, Any]:
    return values


def upgrade_scores(values: dict[str, Any]) -> dict[str, Any]:
    return values


def upgrade_search(values: dict[str, Any]) -> dict[str, Any]:
    return values
