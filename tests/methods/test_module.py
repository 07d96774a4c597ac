"""Any plain network, from one line."""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SMOKE, photo_folder, read_manifest, read_scores, save, stamps, texture, write_experiment
from PIL import Image
from torch import nn

from methods import probing

WINDOWS = """
import torch
from torch import nn
from torch.nn import functional as F

from {blocks} import WindowAttention


class Net(nn.Module):
    def __init__(self, upscale, width=8):
        super().__init__()
        self.upscale = upscale
        self.head, self.attention = nn.Conv2d(3, width, 3, padding=1), WindowAttention(width)
        self.tail = nn.Conv2d(width, 3 * upscale**2, 3, padding=1)

    def forward(self, x):
        assert x.max() > 2 or x.is_meta, "it works from 0 to 255"
        detail = F.pixel_shuffle(self.tail(self.attention(self.head(x / 255))), self.upscale)
        return F.interpolate(x, scale_factor=self.upscale, mode="bilinear") + 20 * detail
"""
BLOCKS = """
from torch import nn


class WindowAttention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.attend = nn.MultiheadAttention(width, 2, batch_first=True)

    def forward(self, x):
        b, c, h, w = x.shape
        tokens = x.view(b, c, h // 8, 8, w // 8, 8).permute(0, 2, 4, 3, 5, 1).reshape(-1, 64, c)
        mixed = self.attend(tokens, tokens, tokens, need_weights=False)[0]
        return x + 1.0 * mixed.view(b, h // 8, w // 8, 8, 8, c).permute(0, 5, 1, 3, 2, 4).reshape(b, c, h, w)
"""


def write_repository(folder, blocks="models.blocks"):
    Path(folder, "models").mkdir(parents=True)
    Path(folder, "models/arch.py").write_text(WINDOWS.format(blocks=blocks))
    Path(folder, "models/blocks.py").write_text(BLOCKS)


def psnr(run="runs/e"):
    return [float(row["value"]) for row in read_scores(run) if row["metric"] == "psnr"]


@pytest.mark.parametrize("blocks", ["blocks", "models.blocks", ".blocks"])
@pytest.mark.slow
def test_a_window_attention_network_from_one_line(project, cli, tmp_path, blocks):
    write_repository("lab/repo", blocks)
    for seed in range(4):
        save(f"lab/mine/{seed}.png", texture(seed, 168, 216))
    line = "{method: module, settings: {network: repo/models/arch.py:Net, range: 255, train: {patch: 20}}}"
    Path("lab/e.yaml").write_text(f"{{rows: [{line}], data: mine, scales: 2, simulation: {{max_side: 256}}}}")
    assert (result := cli("run", "lab/e.yaml", *SMOKE)).code == 0, result.err
    whole, trained = psnr(), stamps("runs", "parts")
    assert whole[0] > 18
    assert read_manifest("runs/e")["variants"][0]["label"] == "Net"
    assert str(tmp_path) not in Path("runs/e/manifest.json").read_text()

    shutil.move("lab", "moved")
    sibling = Path("moved/repo/models/blocks.py")
    sibling.write_text(f"# A comment.\n{BLOCKS}")
    assert cli("run", "moved/e.yaml", *SMOKE, "--tile=20").code == 0
    assert (psnr(), stamps("runs", "parts")) == (pytest.approx(whole, abs=1e-3), trained)
    assert read_manifest("runs/e")["variants"][0]["departures"] == []

    sibling.write_text(BLOCKS.replace("1.0 *", "0.5 *"))
    assert "blocks.py (WindowAttention) changed" in cli("run", "moved/e.yaml", *SMOKE).err
    assert psnr() != whole


def test_zoom_with_a_frameworks_checkpoint(cli, one_process):
    write_repository("repo", "blocks")
    scope = {}
    exec(BLOCKS + WINDOWS.replace("from {blocks} import WindowAttention", ""), scope)
    network, other = scope["Net"](2).eval(), scope["Net"](2)
    state = {
        f"{prefix}.{name}": each
        for prefix, module in (("net_g._orig_mod", other), ("net_g_ema", network), ("critic", nn.Linear(2, 2)))
        for name, each in module.state_dict().items()
    }
    torch.save({"state_dict": state, "hyper_parameters": argparse.Namespace(best=np.float64(1))}, "net.ckpt")
    pixels = texture(0, 32, 40)
    save("in.png", pixels)
    options = "--method", "module", "--network=repo/models/arch.py:Net", "--args.upscale=2", "--range=255"
    assert cli("zoom", "in.png", "out.png", *options, "--weights", "net.ckpt").code == 0
    with torch.no_grad():
        expected = network(torch.tensor(pixels).permute(2, 0, 1)[None].float())[0].clamp(0, 255).permute(1, 2, 0)
    assert abs(np.asarray(Image.open("out.png")) - expected.numpy()).max() < 0.51

    torch.save({"teacher": network.state_dict(), "student": other.state_dict()}, "two.pth")
    cli("zoom", "in.png", "two.png", *options, "--weights", "two.pth").refused("teacher.*", "student.*")
    result = cli("check", "module", *options[2:])
    assert (result.code, "multiples of 8, and exact tiling" in result.err) == (0, True)


def test_own_losses_raw_planes_and_several_networks(project, cli):
    Path("nets.py").write_text(
        "from torch import nn\n"
        "def Flat(scale, planes=3):\n"
        "    return nn.Sequential(nn.Conv2d(planes, planes * scale**2, 1), nn.PixelShuffle(scale))\n"
        "def Other(scale): return Flat(scale)\n"
        "def squared(prediction, target): return (prediction - target) ** 2\n"
    )
    photo_folder(Path("photos4"))
    flat = {"network": "nets.py:Flat", "skip": True}
    settings = {
        "l2": flat | {"loss": "L2"},
        "own": flat | {"loss": "nets.py:squared"},
        "raw": flat | {"domain": "raw", "args": {"planes": 4}},
    }
    rows = [{"method": "module", "variant": name, "settings": each} for name, each in settings.items()]
    rows += [{"method": "module", "settings": {"network": f"nets.py:{name}"}} for name in ("Flat", "Other")]
    assert (result := cli("run", write_experiment("e.yaml", *rows, data="photos4"), *SMOKE)).code == 0, result.err
    named, own, *_ = psnr()
    assert own == pytest.approx(named, abs=1e-3)
    assert [row["variant"] for row in read_manifest("runs/e")["variants"]][3:] == ["full", "Other"]

    assert cli("export", "e", "--what", "weights", "--to", "w").code == 0
    zoom = "zoom", "photos4/scene0.png", "a.png", "--weights", "w/module-l2-x4.safetensors"
    assert cli(*zoom, "--network=nets.py:Flat").code == 0


def test_check_says_what_went_wrong_once(cli):
    Path("bad.py").write_text(
        "from torch import nn\nclass Net(nn.Conv2d):\n    def __init__(self): super().__init__(4, 4, 1)\n"
        "    def forward(self, x):\n        return super().forward(x)\n"
    )
    result = cli("check", "module", "--network=bad.py:Net")
    assert result.code == 1
    assert [result.out.count(text) for text in ("Traceback", 'bad.py", line 5', "Likely remedy: RAW has 4")] == [
        1,
        1,
        1,
    ]
    cli("check", "module", "--network=bad.py:Net", "--args.depth=3").refused("depth", "correct `args`")


@pytest.mark.parametrize(
    ("layers", "multiple", "halo"),
    [
        ([nn.Conv2d(3, 3, 5, padding=2), nn.Conv2d(3, 3, 3, padding=3, dilation=3)], 1, 5),
        ([nn.Conv2d(3, 3, 7, stride=7), nn.Upsample(scale_factor=7), nn.Conv2d(3, 3, 3, padding=1)], 7, 1),
        ([nn.PixelUnshuffle(4), nn.Conv2d(48, 48, 3, padding=1), nn.PixelShuffle(4)], 4, 4),
        ([nn.InstanceNorm2d(3)], 1, None),
    ],
)
@torch.no_grad()
def test_measurements_agree_with_the_layers(layers, multiple, halo):
    network = nn.Sequential(*layers, nn.Upsample(scale_factor=2))
    assert probing.size_multiple(network, 3, 2) == multiple
    assert probing.exact_halo(network, 3, 2, multiple) == (halo and halo + 2)


@pytest.mark.slow
def test_module_gives_spandrels_figures(project, cli, real, real_file):
    weights = str(real_file("weights/DCTLSA_X4.pt"))
    rows = [
        {"method": "spandrel", "settings": {"weights": weights}},
        {"method": "module", "settings": {"weights": weights, "network": "spandrel.architectures.DCTLSA:DCTLSA"}},
    ]
    write_experiment("e.yaml", *rows, data=str(real / "classic/Set5"), protocol="classic")
    assert cli("run", "e.yaml", *SMOKE).code == 0
    by_spandrel, by_module = np.reshape(psnr(), (2, 5))
    assert by_module == pytest.approx(by_spandrel, abs=0.01)
    assert by_module.mean() == pytest.approx(32.53, abs=0.02)
    assert json.loads(Path("runs/e/manifest.json").read_text())["variants"][1]["label"] == "DCTLSA"
