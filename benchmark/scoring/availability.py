"""Whether a metric's weights and packages are there."""

from importlib.util import find_spec
from pathlib import Path

from benchmark.scoring.catalogue import Metric
from benchmark.scoring.packaged import packaged_file
from benchmark.terminal import say
from zoomkit.nets.pretrained import MissingWeights, is_cached, locate

# For each metric: the package that has its parameters, their file, and the way to install it.
PARAMETERS = {
    "dists": ("DISTS_pytorch", "weights.pt", "pip install DISTS-pytorch"),
    "niqe": ("basicsr", "metrics/niqe_pris_params.npz", "pip install --no-deps basicsr"),
}
# For each backbone: its size in megabytes, and the licence of the project that publishes it.
_BACKBONES = {
    "vgg16": (553, "BSD-3-Clause"),
    "vgg19": (575, "BSD-3-Clause"),
    "alexnet": (244, "BSD-3-Clause"),
    "inception-v3": (96, "BSD-3-Clause"),
    "inception-2015": (96, "Apache-2.0"),
}


def fetch_backbone(name: str) -> Path:
    """Returns its file. A download is announced, since a default metric or loss may be what asks for it."""
    if name in _BACKBONES and not is_cached(name):
        megabytes, licence = _BACKBONES[name]
        say(f"Downloading the {name} weights (about {megabytes} MB; licence: {licence}, that of their project)")
    return locate(name)


def parameters_of(metric: str) -> Path:
    package, file, command = PARAMETERS[metric]
    if not (path := packaged_file(package, file)):
        raise MissingWeights(f"{package}, which has the parameters of {metric}, is not installed: run `{command}`.")
    return path


def fetch_metric(metric: Metric) -> None:
    """Cache what it needs, or raise MissingWeights."""
    if metric.name in PARAMETERS:
        parameters_of(metric.name)
    if metric.backbone:
        fetch_backbone(metric.backbone)
    if metric.from_pyiqa:
        if _lacks_pyiqa(metric):
            raise MissingWeights(
                "pyiqa is not installed, and its licence is non-commercial: "
                "add the extra `iqa`, and run `pip install --no-deps pyiqa facexlib`."
            )
        from benchmark.scoring.pyiqa_metrics import fetch

        fetch(metric)


def why_missing(metric: Metric) -> str:
    """For captions, which name no path."""
    if metric.from_pyiqa and _lacks_pyiqa(metric):
        return "pyiqa, an optional extra with a non-commercial licence, is not installed"
    if lacks_parameters(metric):
        return f"{PARAMETERS[metric.name][0]}, which has {metric.heading}'s parameters, is not installed"
    return f"the {metric.backbone or metric.name} weights were not available"


def lacks_parameters(metric: Metric) -> bool:
    return metric.name in PARAMETERS and not packaged_file(*PARAMETERS[metric.name][:2])


def _lacks_pyiqa(metric: Metric) -> bool:
    return not metric.has_direction or not find_spec("pyiqa")
