"""Given weights that are run with the wrong value of white."""

from pathlib import Path

import pytest
import torch
from helpers import SMOKE, photo_folder, save, texture, write_experiment

from methods.module.ranges import misfit
from zoomkit.nets.resample import Bicubic

# The challenge's RLFN, from its description. It was trained with white at 255.
RLFN = """
import torch
from torch import nn
from torch.nn import functional as F


def layers(**sizes):
    return nn.ModuleDict({name: nn.Conv2d(*own, padding="same" if len(own) == 3 else 0) for name, own in sizes.items()})


class Net(nn.ModuleDict):
    def __init__(self):
        super().__init__(layers(conv_1=(3, 46, 3), conv_2=(46, 46, 3)))
        self["upsampler"] = nn.Sequential(nn.Conv2d(46, 48, 3, padding=1), nn.PixelShuffle(4))
        for name in ("block_1", "block_2", "block_3", "block_4"):
            self[name] = layers(c1_r=(46, 48, 3), c2_r=(48, 48, 3), c3_r=(48, 46, 3), c5=(46, 46, 1))
            self[name]["esa"] = layers(
                conv1=(46, 16, 1), conv_f=(16, 16, 1), conv2=(16, 16, 3, 2), conv3=(16, 16, 3), conv4=(16, 46, 1)
            )

    def forward(self, x):
        x = first = self.conv_1(x)
        for block in (self.block_1, self.block_2, self.block_3, self.block_4):
            y = x
            for layer in (block.c1_r, block.c2_r, block.c3_r):
                y = F.leaky_relu(layer(y), 0.05)
            x = block.c5(x + y)
            narrow = block.esa.conv1(x)
            coarse = block.esa.conv3(F.max_pool2d(block.esa.conv2(narrow), 7, 3))
            coarse = F.interpolate(coarse, x.shape[2:], mode="bilinear")
            x = x * torch.sigmoid(block.esa.conv4(coarse + block.esa.conv_f(narrow)))
        return self.upsampler(self.conv_2(x) + first)
"""


def test_rlfn_from_0_to_1_is_noticed_in_a_run_and_in_zoom(project, cli, real_file):
    Path("rlfn.py").write_text(RLFN)
    weights = str(real_file("weights/rlfn_ntire_x4.pth"))
    for white in (1, 255):
        settings = {"network": "rlfn.py:Net", "weights": weights, "range": white}
        write_experiment("e.yaml", {"method": "module", "settings": settings}, data=str(photo_folder(Path("p"))))
        result = cli("run", "e.yaml", *SMOKE, "--scales=4")
        assert result.code == 0, result.err
        assert (
            ("range: 255" in " ".join(result.out.split()))
            == ("range: 255" in Path("runs/e/table.md").read_text())
            == (white == 1)
        )
    save(Path("a.png"), texture(0, 32, 32))
    said = cli("zoom", "a.png", "b.png", "--method=module", "--network=rlfn.py:Net", f"--weights={weights}").err
    assert "`range: 255` fits" in said


@pytest.mark.parametrize("domain", ["rgb", "raw"])
def test_the_reverse_is_noticed_and_a_network_that_suits_both_is_not(domain):
    enlarge = Bicubic(domain, 2)
    assert misfit(enlarge, 1, domain, 2) == misfit(enlarge, 255, domain, 2) == ""
    assert "`range: 1` fits" in misfit(lambda x: enlarge(torch.clamp(255 * x, 0, 1)) / 255, 255, domain, 2)
