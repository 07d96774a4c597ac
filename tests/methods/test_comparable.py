"""Settings that build the same network compare as equal."""

import pytest

from methods.checkpoint.facts import Spandrel
from methods.module.facts import Module

NETWORK = """
from torch import nn


class Net(nn.Module):
    def __init__(self, width, upscale=2, gate=True, depths=(2, 2), gain=1.0, **more):
        super().__init__()
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    file = tmp_path_factory.mktemp("network") / "gated_network.py"
    file.write_text(NETWORK)
    return Module(network=f"{file}:Net")


def is_same(method, args, other):
    dump = method.public()
    return method.comparable(dump | {"args": args}, 4) == method.comparable(dump | {"args": other}, 4)


@pytest.mark.parametrize(
    ("written", "same"),
    [
        ({"gate": True, "gain": 1.0}, True),
        ({"upscale": 4}, True),
        ({"depths": [2, 2]}, True),
        ({"upscale": 2}, False),
        ({"gate": 1}, False),
        ({"gate": "True"}, False),
        ({"gain": 1}, False),
        ({"width": 9}, False),
        ({"other": None}, False),
    ],
)
def test_a_modules_default_may_be_written_out(module, written, same):
    assert is_same(module, {"width": 8} | written, {"width": 8}) is same


@pytest.mark.parametrize(
    ("written", "same"), [({"dim": 36, "n_blocks": 8, "upscaling_factor": 4}, True), ({"n_blocks": 1}, False)]
)
def test_an_architectures_default_may_be_written_out(written, same):
    assert is_same(Spandrel(architecture="safmn"), written, {}) is same
