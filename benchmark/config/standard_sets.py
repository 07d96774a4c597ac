"""Set5 and its like, when they are given by name, are scored as papers score them."""

from benchmark.config.experiment import Experiment
from benchmark.datasets.named.entries import find_named


def with_usual_protocol(experiment: Experiment) -> Experiment:
    """Returns it under `classic`, if it names no protocol and scores only such sets."""
    if experiment.protocol is None and all(map(_is_standard_set, experiment.data)):
        return experiment.but(protocol="classic")
    return experiment


def _is_standard_set(data: str) -> bool:
    """Such a set has only test targets, from which its inputs are made by bicubic."""
    subsets = named.subsets if (named := find_named(data)) else ()
    return bool(subsets) and all(subset.split == "test" and not subset.inputs for subset in subsets)
