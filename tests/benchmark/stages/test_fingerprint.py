import threading
from pathlib import Path
from types import ModuleType

import pytest
import torch
from torch import nn

from benchmark.stages.predicting.fingerprint import fingerprint
from methods.provenance.loading import preloaded


def network():
    seen, net = [], nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)).eval()
    net.remember, net.notes, net.generator = lambda: seen.append(1), {"sizes": []}, torch.Generator()
    net.rounded = torch.ones((), dtype=torch.bfloat16)
    return net


def test_a_call_that_changes_nothing_keeps_the_fingerprint():
    before = fingerprint(net := network())
    net(torch.rand(1, 3, 8, 8))
    assert before is not None and fingerprint(net) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda net: net[0].weight.data.mul_(2),
        lambda net: net[1].running_mean.numpy().fill(1),
        lambda net: net.train(),
        lambda net: net.remember(),
        lambda net: net.notes["sizes"].append(8),
        lambda net: torch.rand(1, generator=net.generator),
        lambda net: setattr(net[0], "mask", torch.ones(2)),
        lambda net: net[0].register_forward_hook(print),
        lambda net: net.double(),
    ],
)
def test_any_change_shows(change):
    before = fingerprint(net := network())
    change(net)
    assert fingerprint(net) not in (None, before)


def test_what_cannot_be_looked_into_has_none():
    (net := network()).lock = threading.Lock()
    assert fingerprint(net) is None


def test_a_lock_in_a_users_module_hides_none_of_its_other_values(monkeypatch):
    module, net = ModuleType("theirs"), network()
    module.lock, module.calls = threading.Lock(), []
    monkeypatch.setitem(preloaded, Path("theirs.py"), module)
    before = fingerprint(net)
    module.calls.append(1)
    assert before is not None and fingerprint(net) != before
