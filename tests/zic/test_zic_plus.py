"""zic+, and what training promises about precision and waiting."""

import numpy as np
import pytest
import torch
from helpers import CAMERAS, photo
from scipy.ndimage import gaussian_filter
from torch.utils._python_dispatch import TorchDispatchMode

from benchmark.config.building import profile_settings
from benchmark.stages.parts import build_part
from methods.catalogue import find_method
from methods.interface import Batch, Input
from zic import plus
from zoomkit.imaging import bayer
from zoomkit.nets.precision import sped_up

SCENE = gaussian_filter(photo()[:, 100:292, 150:342], (0, 1.2, 1.2))  # so that its planes do not alias
TARGET = torch.tensor(bayer.pack(bayer.sample(SCENE)))[None]


def through(lens):
    return plus.through_lenses(TARGET[:, :, None], torch.eye(9)[lens][None, None], 4)[:, :, 0]


def test_a_lens_is_a_gaussian_about_each_planes_own_sites():
    blurred = gaussian_filter(SCENE, (0, 4 * plus.LENSES[5], 4 * plus.LENSES[5]))
    centres = (blurred[:, 1::4, 1::4] + blurred[:, 2::4, 1::4] + blurred[:, 1::4, 2::4] + blurred[:, 2::4, 2::4]) / 4
    assert abs(through(5)[0].numpy() - bayer.pack(bayer.sample(centres)))[:, 3:-3, 3:-3].max() < 3e-3


def test_varying_the_lens_keeps_the_noise():
    torch.manual_seed(0)
    noise = 1e-3 * torch.randn(1, 4, 24, 24)
    varied, lenses = plus.vary_lens((through(4) + noise).expand(30, -1, -1, -1), TARGET.expand(30, -1, -1, -1), 1, 4)
    assert set(lenses.tolist()) == set(range(7))
    assert max((y - through(lens) - noise).abs().max() for y, lens in zip(varied, lenses, strict=True)) < 1e-5


def test_inference_in_tiles_is_the_training_path():
    torch.manual_seed(0)
    network, y = plus.ZicPlus(4, 3, 8, 1).eval(), torch.tensor(bayer.pack(bayer.sample(photo()[:, :150, :170])))[None]
    halo = find_method("zic+")(blocks=1).halo(4)
    torch.nn.init.normal_(network.head.weight, std=0.3)
    with torch.no_grad():
        output, direct, _ = network(y)
        assert (output - direct).abs().max() > 1e-3
        assert (network.compose(y, network.coefficients(y, halo, 30, 99)) - output).abs().max() < 1e-4
        assert network.coefficients(0 * y, halo).isfinite().all()


class Watcher(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        self.operations.append((func.overloadpacket.__name__, getattr(result, "dtype", None)))
        return result


@pytest.mark.parametrize("name", ["zic", "zic+", "edsr", "rcan"])
def test_mixed_precision_hardly_moves_the_loss_and_reads_nothing_back(name):
    """Reading a value back would make a GPU wait."""
    torch.manual_seed(0)
    for spec in find_method(name)(**profile_settings(name, "smoke")).parts(4).values():
        part, planes = build_part(spec, {}), 4 if spec.domain_in == "raw" else 3
        part.setup("fit")
        low = Input(through(3)[:, :planes], spec.domain_in, (CAMERAS["dslr"].sensor,))
        batch = Batch(low, TARGET[:, :planes], torch.ones(1, 1, 96, 96))
        exact = part.loss(batch).item()
        torch.manual_seed(0)
        with sped_up(part.inner(), mixed=True), Watcher() as watcher:
            (loss := part.loss(batch)).backward()
        assert ("convolution", torch.bfloat16) in watcher.operations
        assert not {"_local_scalar_dense", "nonzero", "_linalg_check_errors"} & {op for op, _ in watcher.operations}
        assert (loss.dtype, np.isfinite(exact)) == (torch.float32, True)
        if name != "zic+":  # whose lenses are drawn at random
            assert loss.item() == pytest.approx(exact, abs=2e-5)
