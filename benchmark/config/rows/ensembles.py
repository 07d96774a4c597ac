"""How a row with `self_ensemble` is told from the same row without."""

from collections.abc import Sequence

from benchmark.config.experiment import Row
from benchmark.config.models import model_catalogue
from methods.catalogue import BUILT_IN

VARIANT = "self-ensemble"


def marked(label: str) -> str:
    """Papers add a plus sign. It stands in brackets where it would spell another name, or follow a name's own."""
    return f"{label} (+)" if _is_a_name(f"{label}+") or label.endswith("+") else f"{label}+"


def marked_once(label: str) -> str:
    """A user's own label may have the mark already."""
    return label if label.endswith(("+", "(+)")) and not _is_a_name(label) else marked(label)


def _is_a_name(label: str) -> bool:
    return label.lower() in (*BUILT_IN, *model_catalogue())


def with_ensembles_apart(rows: Sequence[Row]) -> list[Row]:
    """Returns the rows with a variant for each ensemble that would have the name of a row without one."""

    def identity(row: Row) -> tuple[str, ...]:
        return row.method.lower(), row.model, row.variant

    single = {identity(row) for row in rows if not row.settings.get("self_ensemble")}
    return [
        row.but(variant=VARIANT if row.variant == "full" else f"{row.variant} {VARIANT}")
        if row.settings.get("self_ensemble") and identity(row) in single
        else row
        for row in rows
    ]


def label_of_ensemble(label: str, row: Row) -> str:
    """Returns the row's label with the mark, which stands for the variant that told it apart."""
    return marked_once(label) if row.label else marked(label.removesuffix(f" {VARIANT}"))
