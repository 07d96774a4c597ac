"""BasicSR's architecture files, named as any user's network is."""

import pytest
import torch

from benchmark.stages.parts import start_parts
from methods.interface import Input
from methods.module.facts import Module
from methods.provenance.loading import fresh_code
from zoomkit.errors import UserError

RGB = {"num_feat": 16, "num_block": 1}
ARCHITECTURES = {
    "ecbsr_arch.py:ECBSR": {"num_block": 1, "num_channel": 4, "with_idt": True, "act_type": "prelu"},
    "edsr_arch.py:EDSR": RGB,
    "rcan_arch.py:RCAN": RGB | {"num_group": 1},
    "rrdbnet_arch.py:RRDBNet": {"num_feat": 4, "num_block": 1, "num_grow_ch": 2},
    "srresnet_arch.py:MSRResNet": RGB,
    "srvgg_arch.py:SRVGGNetCompact": {"num_feat": 4, "num_conv": 1},
    "swinir_arch.py:SwinIR": {"embed_dim": 6, "depths": [2], "num_heads": [1], "window_size": 4}
    | {"upsampler": "pixelshuffledirect"},
}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_basicsrs_files_give_the_pixels_of_a_bare_call(basicsr, name):
    method = Module(network=f"{basicsr.archs.__path__[0]}/{name}", args=ARCHITECTURES[name])
    with fresh_code():
        part = start_parts(method.parts(2))["network"].eval()
    pixels = torch.rand(1, 3, 12, 16)
    assert type(part.network).__module__.startswith("basicsr.archs.")
    assert torch.equal(part(Input(pixels, "rgb")), part.network(pixels))


@pytest.mark.parametrize(
    ("name", "args", "reason"),
    [
        ("basicvsr_arch.py:BasicVSR", {"num_block": 1}, "frames of a video"),
        ("stylegan2_arch.py:StyleGAN2Generator", {"out_size": 8, "narrow": 0.02}, "cannot enlarge a picture"),
        ("ridnet_arch.py:RIDNet", {"mid_channels": 16, "num_block": 1}, "does not enlarge"),
    ],
)
def test_basicsrs_other_files_are_refused_in_one_line(basicsr, name, args, reason):
    with fresh_code(), pytest.raises(UserError, match=reason):
        start_parts(Module(network=f"{basicsr.archs.__path__[0]}/{name}", args=args).parts(2))


@pytest.mark.slow
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_basicsrs_files_pass_the_check(cli, basicsr, one_process, name):
    network = f"--network={basicsr.archs.__path__[0]}/{name}"
    result = cli("check", "module", network, f"--args={ARCHITECTURES[name]}", "--train.steps=2")
    assert (result.code, result.out.count(": ok")) == (0, 7), result.out + result.err
