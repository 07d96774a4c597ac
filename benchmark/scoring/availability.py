"""Whether a metric's weights and packages are there."""

from importlib.util import find_spec

from benchmark.scoring.catalogue import METRICS
from zoomkit.nets.pretrained import MissingWeights, locate


def fetch_metric(name: str) -> None:
    """Cache what it needs, or raise MissingWeights."""
    metric = METRICS[name]
    if metric.backbone:
        locate(metric.backbone)
    if metric.from_pyiqa:
        if not find_spec("pyiqa"):
            raise MissingWeights("pyiqa is not installed: add the extra `iqa`, whose licence is non-commercial.")
        from benchmark.scoring.no_reference import load

        load(name)


def why_missing(name: str) -> str:
    """For captions, which name no path."""
    metric = METRICS[name]
    if metric.from_pyiqa and not find_spec("pyiqa"):
        return "pyiqa, an optional extra with a non-commercial licence, is not installed"
    return f"the {metric.backbone or name} weights were not available"
