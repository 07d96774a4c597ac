"""The kind of row whose predictions were made elsewhere."""

from pathlib import Path
from typing import ClassVar

from methods.catalogue import find_method
from methods.facts import Facts, Method
from zoomkit.settings import Settings


class External(Settings):
    """A folder of RAW or RGB predictions, made elsewhere from what `export` wrote."""

    facts: ClassVar[Facts] = Facts(name="external", title="External")

    predictions: Path
    trained_on: str = ""


RowKind = type[Method] | type[External]


def find_row_kind(reference: str) -> RowKind:
    """Returns the class of the settings of a row with this `method`."""
    return External if reference.lower() == External.facts.name else find_method(reference)
