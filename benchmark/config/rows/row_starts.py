"""`start_from_row`: a row whose training begins with the weights of another row of the same experiment."""

from collections.abc import Sequence
from dataclasses import replace

from benchmark.config.experiment import Experiment
from benchmark.config.variants import AnyVariant, Variant, rows_and_cells
from methods.network import NetworkWithLoss
from zoomkit.errors import UserError, unknown

# The later row has its own of these. All its other settings build the network, and so are the earlier row's.
_OF_EACH_TRAINING = ("train", "loss", "pairs", "degradation", "raw_geometry", "start_from_row", "self_ensemble")


def earlier_row(variant: AnyVariant, variants: Sequence[AnyVariant]) -> Variant | None:
    """Returns the row from which this one starts, if it names one."""
    if not (isinstance(variant, Variant) and isinstance(variant.method, NetworkWithLoss)):
        return None
    if not (name := variant.method.start_from_row):
        return None
    rows = {row.variant: row for row in variants if isinstance(row, Variant) and row.method_name == variant.method_name}
    if not (found := rows.get(name.removeprefix(f"{variant.method_name}/"))):
        raise UserError(f"{variant.full_name}: start_from_row: {unknown(f'row of {variant.method_name}', name, rows)}")
    return found


def with_earlier_networks(variants: Sequence[AnyVariant], experiment: Experiment) -> list[AnyVariant]:
    """Returns the rows, of which each that starts from another has that one's network."""

    def resolved(variant: Variant, later: tuple[str, ...]) -> Variant:
        if variant.full_name in later:
            raise UserError(f"{variant.full_name} would start from itself: correct `start_from_row`.")
        if not (earlier := earlier_row(variant, variants)):
            return variant
        return _after(variant, resolved(earlier, (*later, variant.full_name)), experiment)

    return [resolved(variant, ()) if isinstance(variant, Variant) else variant for variant in variants]


def _after(variant: Variant, earlier: Variant, experiment: Experiment) -> Variant:
    method, whose = variant.method, f"{variant.full_name} starts from {earlier.full_name}"
    if earlier.origin:
        raise UserError(f"{whose}, which is not trained here: give that row's file as `start_from` instead.")
    if variant.origin:
        raise UserError(f"{whose}, but has `weights`, which are used as they are: leave one out.")
    differing = {
        name: value
        for name, value in earlier.method
        if name not in _OF_EACH_TRAINING and getattr(method, name) != value
    }
    rows = (row for row, _ in rows_and_cells(experiment))
    written = {
        key for row in rows if (row.method, row.variant) == (variant.reference, variant.variant) for key in row.settings
    }
    if conflicts := sorted(differing.keys() & written):
        raise UserError(f"{whose}, which has another `{conflicts[0]}`: leave that out, or make them equal.")
    return replace(variant, method=method.but(**differing))
