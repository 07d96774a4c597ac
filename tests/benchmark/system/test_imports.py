import subprocess
import sys
from importlib.metadata import packages_distributions

import pytest

from benchmark.system import libraries

SCRIPT = """
import sys
from benchmark.system.imports import import_sparingly
import_sparingly()
import lightning, spandrel, torch

assert not {"torchmetrics.functional", "torchvision.models", "scipy.signal", "torch._dynamo"} & sys.modules.keys()

from lightning.pytorch.utilities.compile import _maybe_unwrap_optimized
plain = lightning.LightningModule()
assert _maybe_unwrap_optimized(torch.compile(plain, backend="eager")) is plain

import torchvision
assert torch.ops.torchvision.nms and torchvision.models.vgg16 and torchvision.transforms.functional.rotate

import torchmetrics
from lightning.pytorch.core import module
assert isinstance(torchmetrics.MeanMetric(), module.Metric) and torchmetrics.metric.Metric is module.Metric
assert not hasattr(torchmetrics, "no_such_metric")
"""


@pytest.mark.slow
def test_libraries_that_were_spared_are_whole_for_whoever_imports_them():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)


def test_a_package_is_traced_to_its_distribution_as_python_traces_it():
    known = packages_distributions()
    for package in ("cv2", "PIL", "yaml", "scipy", "spandrel", "no_such_package"):
        assert libraries.distributions_of([package]) == known.get(package, [])
