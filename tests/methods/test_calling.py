"""Networks with any usual signature, output and number of channels give the pixels of a bare call."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import save, texture
from PIL import Image
from spandrel.architectures.Compact import Compact
from study import module, write_network
from torch.nn import functional as F

from benchmark.stages.parts import start_parts
from methods.basicsr.facts import BasicSr
from methods.calling import build_network
from methods.checkpoint.facts import Spandrel
from methods.interface import Input
from methods.module.facts import Module
from methods.provenance.loading import fresh_code
from zoomkit.errors import UserError

NETWORK = """
import collections, types
import torch
from torch import nn

Outputs = collections.namedtuple("Outputs", "coarse fine")


class Net(nn.Module):
    def __init__(self, {takes}):
        super().__init__()
        self.conv = {conv}

    def up(self, x, factor=2):
        return nn.functional.interpolate(self.conv(x), scale_factor=factor)

    def forward(self, {signature}):
        {body}
"""
PIXELS = torch.rand(1, 4, 10, 12, generator=torch.Generator().manual_seed(0))
RGB = PIXELS[:, :3]


@pytest.fixture(autouse=True)
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(signature="x", body="return self.up(x)", conv="nn.Conv2d(3, 3, 1)", takes=""):
    Path("net.py").write_text(NETWORK.format(signature=signature, body=body, conv=conv, takes=takes))


def part_of(method, scale=2):
    with fresh_code():
        return start_parts(method.parts(scale))["network"].eval()


def built(**settings):
    return part_of(Module(network="net.py:Net", **settings))


@pytest.mark.parametrize(
    ("signature", "body", "settings"),
    [
        ("x, scale", "return self.up(x, scale)", {}),
        ("x, *, s", "return self.up(x, s)", {}),
        ("x, scale=4", "return self.up(x, scale)", {}),
        ("x, scale=1.0", "return scale * self.up(x)", {}),
        ("x, out_size", "return nn.functional.interpolate(self.conv(x), out_size)", {}),
        ("x, gain", "return self.up(x) * gain / 3", {"forward_args": {"gain": 3}}),
        ("x", "return x.mean(), x, self.up(x), None", {}),
        ("x", "return [self.up(x, 4), self.up(x)]", {}),
        ("x", "return {'loss': x.mean(), 'out': {'sr': self.up(x)}}", {}),
        ("x", "return types.SimpleNamespace(sample=self.up(x))", {}),
        ("x", "return [self.up(x) / 2, self.up(x)]", {"output": -1}),
        ("x", "return Outputs(self.up(x) / 2, self.up(x))", {"output": "fine"}),
        ("x", "return {'stages': [self.up(x), self.up(x) / 2]}", {"output": "stages.0"}),
    ],
)
def test_signatures_and_outputs(signature, body, settings):
    write(signature, body)
    part = built(**settings)
    torch.testing.assert_close(part(Input(RGB, "rgb")), part.network.up(RGB))


@pytest.mark.parametrize(
    ("written", "settings", "advice"),
    [
        ({"signature": "x, kernel"}, {}, "needs kernel.*`forward_args`"),
        ({}, {"forward_args": {"gain": 1}}, "takes no `gain`"),
        ({"body": "return self.up(x), self.up(x)"}, {}, "setting `output`, from 0, 1"),
        ({"body": "return {'sr': self.up(x)}"}, {"output": "image"}, "choose from sr"),
        ({"body": "return None"}, {}, "no tensor"),
        ({"body": "return self.up(x, 3)"}, {}, "is for x3, not x2"),
        ({"body": "return self.conv(x)"}, {}, "`after_bicubic: true`"),
        ({"body": "return self.conv(x)", "conv": "nn.Conv2d(1, 1, 1)"}, {}, "`after_bicubic: true`"),
        ({"body": "return x.mean((2, 3))"}, {}, r"into shape \(1, 3\)"),
        ({"body": "b, t, c, h, w = x.shape"}, {}, "frames of a video"),
        ({"body": "return deform_conv_ext.forward(x)"}, {}, "compiled extension"),
        ({"conv": "nn.Conv2d(4, 4, 1)"}, {}, "`domain: raw`.*`channels: rgba`"),
        ({"conv": "nn.Conv2d(1, 1, 1)"}, {"domain": "raw"}, "`channels: each`"),
        ({"conv": "nn.Conv2d(4, 3, 1)"}, {"domain": "raw"}, "`raw-to-rgb`"),
        ({"takes": "width"}, {}, "correct `args`"),
    ],
)
def test_a_refusal_names_the_setting_or_the_cause(written, settings, advice):
    write(**written)
    with pytest.raises(UserError, match=advice):
        built(**settings)


def test_other_numbers_of_channels():
    write(conv="nn.Conv2d(1, 1, 1)")
    grey, each = built(), built(channels="each")
    assert grey.found_departures == ("one channel, so its colour is bicubic",)
    torch.testing.assert_close(grey(Input(RGB[:, [0, 0, 0]], "rgb")), grey.network(RGB[:, :1]).expand(-1, 3, -1, -1))
    torch.testing.assert_close(each(Input(RGB, "rgb"))[:, 2:], each.network(RGB[:, 2:]))

    write(takes="in_nc, num_out_ch", conv="nn.Conv2d(in_nc, num_out_ch, 1)", body="return self.up(x, 2)")
    opaque, raw = built(channels="rgba"), built(domain="raw")
    with_alpha = F.pad(RGB, (0, 0, 0, 0, 0, 1), value=1)
    torch.testing.assert_close(opaque(Input(RGB, "rgb")), opaque.network(with_alpha)[:, :3])
    torch.testing.assert_close(raw(Input(PIXELS, "raw")), raw.network(PIXELS))

    write(conv="nn.Conv2d(4, 3, 1)", body="return self.up(x, 4)")
    assert built(domain="raw-to-rgb").predict_crops(Input(PIXELS, "raw")).shape == (1, 3, 40, 48)


def test_spandrel_with_four_channels():
    network = Compact(num_in_ch=4, num_out_ch=4, num_feat=4, num_conv=1, upscale=2)
    torch.save(network.state_dict(), "rgba.pth")
    with pytest.raises(UserError, match="`channels: rgba`"):
        part_of(Spandrel(weights=Path("rgba.pth")))
    part = part_of(Spandrel(weights=Path("rgba.pth"), channels="rgba"))
    torch.testing.assert_close(part(Input(RGB, "rgb")), network(F.pad(RGB, (0, 0, 0, 0, 0, 1), value=1))[:, :3])


def test_a_network_that_restores_an_enlargement_and_takes_parsed_options():
    write(takes="opt", conv="nn.Conv2d(opt.model.colours, 3, 1)", body="return self.conv(x)")
    part = built(after_bicubic=True, args={"opt": {"model": {"colours": 3}}})
    torch.testing.assert_close(part(Input(RGB, "rgb")), part.network(part.enlarge(RGB)))


@pytest.mark.parametrize(
    "written",
    [
        {"conv": "nn.LazyConv2d(3, 1)"},
        {"conv": "None", "body": "self.conv = self.conv or nn.Conv2d(x.shape[1], 3, 1); return self.up(x)"},
        # This one keeps what it computed from the first weights that it was run with.
        {"body": "self.w = vars(self).get('w', self.conv.weight * 1); return self.up(x) * self.w.sum() / 4.5"},
    ],
)
def test_given_weights_reach_layers_that_are_made_late(written):
    write(**written)
    torch.save({"conv.weight": torch.full((3, 3, 1, 1), 0.5), "conv.bias": torch.zeros(3)}, "net.pth")
    expected = F.interpolate(RGB.sum(dim=1, keepdim=True).expand(-1, 3, -1, -1) / 2, scale_factor=2)
    torch.testing.assert_close(built(weights=Path("net.pth"))(Input(RGB, "rgb")), expected)


FOLDING = """
class Folding(nn.Conv2d):
    def __init__(self):
        super().__init__(3, 4, 3, padding=1)
        self.change, self.is_folded = nn.Parameter(torch.zeros_like(self.weight)), False

    def train(self, mode=True):
        if {folds} and not mode:
            self.register_buffer("fused", self.weight.detach() + 0)  # It stays, and a new layer lacks it.
        if {folds} and self.is_folded == mode:
            self.weight.data += -self.change.data if mode else self.change.data
            self.is_folded = not mode
        return super().train(mode)

    def forward(self, x):
        return self._conv_forward(x, self.weight if self.is_folded else self.weight + self.change, self.bias)
"""


def test_a_layer_that_folds_itself_trains_and_validates_like_one_that_does_not(study):
    for name in ("True", "False"):
        write_network(top=FOLDING.format(folds=name), init="self.head = Folding()", file=f"{name}/net.py")
    study.train |= {"steps": 4, "lr": 0.05, "validate_every": 2}
    manifest = study.run(rows=[module(network=f"{name}/net.py:Net") for name in ("True", "False")]).run.manifest
    folding, plain = (
        [point[name] for point in part.record.curve for name in ("train/loss", "validation/psnr") if name in point]
        for part in manifest.parts.values()
    )
    assert len(folding) == 6
    assert folding == pytest.approx(plain, rel=1e-4)
    assert manifest.scores[0].values == pytest.approx(manifest.scores[1].values, abs=1e-3)


def test_an_error_in_a_network_shows_its_own_lines_and_one_of_advice(cli, study):
    write(body="return self.up(x) if x.shape[2] > 30 else self.up(x).permute(0, 1, 3, 2).view(-1)")
    torch.save({"conv.weight": torch.ones(3, 3, 1, 1), "conv.bias": torch.zeros(3)}, "net.pth")
    save("in.png", texture(0, 16, 20))
    result = cli(
        "zoom", "in.png", "out.png", "--method=module", "--network=net.py:Net", "--weights=net.pth", "--scale=2"
    )
    result.refused("in net.py, line 18", "Use `reshape`")
    assert [line.split('"')[1] for line in result.err.splitlines() if "File" in line] == [str(Path("net.py").resolve())]
    failure, *_ = study.run().failures.values()
    assert "RuntimeError in net.py, line 18: view size" in failure.message
    assert failure.own_lines.count("File") == failure.own_lines.count("net.py") == 1


SWIN = {"upscale": 3, "img_size": 16, "window_size": 8, "depths": [2], "embed_dim": 6, "num_heads": [1]}


def test_swinir_is_padded_as_basicsr_pads_it(cli, basicsr):
    options = {"model_type": "SwinIRModel", "scale": 3, "num_gpu": 0, "is_train": False, "dist": False, "path": {}}
    options["network_g"] = SWIN | {"type": "SwinIR", "upsampler": "pixelshuffledirect"}
    Path("test.yml").write_text(json.dumps(options))
    model = basicsr.models.build_model(options)
    torch.save({"params": model.net_g.state_dict()}, "net.pth")
    save("in.png", pixels := texture(0, 21, 27))
    model.feed_data({"lq": torch.tensor(pixels).permute(2, 0, 1)[None] / 255})
    model.test()
    assert (
        cli(
            "zoom", "in.png", "out.png", "--method=basicsr", "--weights=net.pth", "--options=test.yml", "--scale=3"
        ).code
        == 0
    )
    assert (
        abs(np.asarray(Image.open("out.png")) - 255 * model.output[0].clamp(0, 1).permute(1, 2, 0).numpy()).max() < 0.51
    )


def test_basicsr_runs_an_architecture_from_a_file(basicsr):
    write(takes="gain", body="return {'sr': self.up(x)}")
    Path("test.yml").write_text("network_g: {type: Net, gain: 2}")
    with pytest.raises(UserError, match=r"asks for Net.*setting `network`"):
        part_of(BasicSr(options=Path("test.yml")))
    part = part_of(BasicSr(options=Path("test.yml"), network="net.py:Net"))
    torch.testing.assert_close(part(Input(RGB, "rgb")), part.network.up(RGB))


def test_a_mapping_among_the_args_also_has_attributes():
    def network(opt):
        return torch.nn.Conv2d(3, getattr(opt, "width", 1), opt["layer"].side)

    built = build_network(network, {"opt": {"width": 5, "layer": {"side": 3}}}, {})
    assert built.weight.shape == (5, 3, 3, 3)
