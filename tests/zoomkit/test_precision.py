"""torch has two sets of TF32 settings, and reading the older raises once the newer contradict it."""

from contextlib import suppress

import pytest
import torch

from zoomkit.nets import precision

SETTINGS = [
    "pass",
    "torch.backends.cuda.matmul.fp32_precision = 'tf32'",
    "torch.backends.cudnn.conv.fp32_precision = 'ieee'",
    "torch.backends.fp32_precision = 'tf32'",
    "torch.backends.fp32_precision = 'ieee'",
    "torch.backends.cudnn.fp32_precision = 'tf32'",
    "torch.backends.mkldnn.matmul.fp32_precision = 'bf16'",
    "torch.set_float32_matmul_precision('medium')",
    "torch.backends.cuda.matmul.allow_tf32 = True; torch.backends.cudnn.allow_tf32 = False",
]


def state():
    found = {name: switch.fp32_precision for name, switch in precision._switches().items()}
    with suppress(RuntimeError):
        found["products"] = torch.get_float32_matmul_precision()
    with suppress(RuntimeError):
        found["allow_tf32"] = torch.backends.cudnn.allow_tf32
    return found


@pytest.fixture(params=SETTINGS)
def before(request):
    with precision._settings_restored():
        exec(request.param)
        yield state()
        torch.backends.fp32_precision = torch.backends.cudnn.fp32_precision = "none"


def test_true_float32_holds_under_any_setting_and_restores_it(before):
    with precision.true_float32():
        assert set(state().values()) == {"ieee", "highest", False}
        with torch.backends.cudnn.flags(enabled=True), precision.true_float32():  # As pyiqa's network is called.
            assert set(state().values()) == {"ieee", "highest", False}
    assert state() == before


def test_training_keeps_the_users_setting_in_a_form_that_lightning_can_read(before):
    with precision.float32_as_set(benchmark=True):
        inside = state()
    assert {"products", "allow_tf32"} <= inside.keys()
    assert all((inside[name] == "tf32") == (before[name] == "tf32") for name in ("cuda.matmul", "cudnn.conv"))
    assert state() == before
