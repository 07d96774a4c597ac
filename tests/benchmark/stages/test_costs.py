"""Costs as tables and figures give them."""

import csv
from pathlib import Path

import pytest
import torch
from helpers import SMOKE, read_manifest, write_experiment, write_pair
from spandrel.architectures.SPAN import SPAN

from benchmark.reporting.table import counts, durations
from benchmark.stages.cost import timing
from benchmark.stages.parts import assemble, start_parts
from methods.checkpoint.facts import Spandrel
from methods.interface import Input

NETWORKS = """
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.layer = kind, nn.Conv2d(3, 48, 1)

    def forward(self, x):
        if self.kind == "fourier":
            x = torch.fft.irfft2(torch.fft.rfft2(x), s=x.shape[2:])
        if self.kind == "global":
            tokens = x.flatten(2).mT
            x = ((tokens @ tokens.mT).softmax(-1) @ tokens).mT.reshape(x.shape)
        if self.kind == "reading" and x.max() > 2:
            x = x / 255
        return nn.functional.pixel_shuffle(self.layer(x), 4)
"""
PIXELS = 320 * 180


def cells(name):
    return list(csv.reader(Path(f"runs/e/paper/{name}.csv").read_text("utf-8").splitlines()))[1:]


def test_span_counts_as_folded_with_and_without_costs(cli):
    torch.manual_seed(0)
    torch.save(SPAN(num_in_ch=3, num_out_ch=3, feature_channels=48, upscale=4, norm=False).state_dict(), "span.pth")
    write_pair("pairs/test/LR/a.png", "pairs/test/HR/a.png", 0)
    write_experiment("e.yaml", {"method": "spandrel", "settings": {"weights": "span.pth"}}, data="pairs", costs=True)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert read_manifest("runs/e")["variants"][0]["models"][0]["parameters"] == 426_288
    assert cli("tables", "e", "--style", "lightweight").code == 0
    assert cells("lightweight")[0][2:4] == ["426.3k", "24.49G"]


@pytest.mark.slow
def test_each_size_is_counted_and_what_is_left_out_is_marked_everywhere(cli):
    Path("nets.py").write_text(NETWORKS)
    torch.save({"layer.weight": torch.full((48, 3, 1, 1), 1 / 3), "layer.bias": torch.zeros(48)}, "net.pth")
    write_pair("pairs/test/LR/a.png", "pairs/test/HR/a.png", 0)
    shared = {"network": "nets.py:Net", "weights": "net.pth"}
    rows = [
        {"method": "module", "variant": kind, "label": kind, "settings": shared | {"args": {"kind": kind}}}
        for kind in ("fourier", "global", "reading")
    ]
    write_experiment("e.yaml", *rows, {"method": "zssr"}, data="pairs", costs=True)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    costs = [row["costs"]["4"] for row in read_manifest("runs/e")["variants"]]
    layer = 3 * 48 * PIXELS
    assert [cost["outputs"][0]["multiply_adds"] for cost in costs[:3]] == [layer, layer + 6 * PIXELS**2, layer]
    assert not costs[3]["outputs"]

    Path("s.yaml").write_text(
        "{tables: [{columns: [multiply-adds], output_size: [1280, 720]}], figures: [{kind: cost}]}"
    )
    assert cli("tables", "e", "--style", "s.yaml").code == 0
    assert [row[1] for row in cells("s")] == ["0.0083G*", "19.91G", "0.0083G", "–"]
    for name in ("paper/s.tex", "paper/s-figure.tex"):
        lines = Path("runs/e", name).read_text("utf-8").splitlines()
        printed = " ".join(line for line in lines if not line.lstrip().startswith("%"))
        assert all(words in printed for words in ("1280", "leaves out Fourier", "Not counted at that size: ZSSR"))
    assert "leaves out Fourier" in Path("runs/e/table.md").read_text("utf-8")
    assert "fourier (partly counted)" in Path("runs/e/report.html").read_text("utf-8")

    Path("small.yaml").write_text("{columns: [multiply-adds], output_size: [64, 32]}")
    cli("tables", "e", "--style", "small.yaml").refused("--cost_sizes=[[64,32]]")
    assert cli("run", "e.yaml", *SMOKE, "--cost_sizes=[[64,32]]").code == 0
    assert cli("tables", "e", "--style", "small.yaml").code == 0
    assert cells("small")[1][1] == f"{(144 * 128 + 6 * 128**2) / 1e3:.1f}k"


def test_latency_is_the_networks_own(monkeypatch):
    """The clock moves only within the network, and in our call around it."""
    method = Spandrel(architecture="SPAN", args={"feature_channels": 4, "norm": False})
    zoomer, clock = assemble(method, 4, start_parts(method.parts(4))).eval(), [0]
    part = zoomer.parts["network"]

    def tick(seconds):
        clock[0] += seconds

    part.register_forward_hook(lambda *_: tick(15))
    part.network.upsampler.register_forward_hook(lambda *_: tick(5))
    monkeypatch.setattr(timing, "_now", lambda device: clock[0])
    given = Input(torch.rand(1, 3, 8, 8), "rgb").to(zoomer.device)
    assert timing.seconds_of_a_call(zoomer, given) == 5
    part.settings = part.settings.but(skip=True)  # The bicubic that is then added is the method's work too.
    assert timing.seconds_of_a_call(zoomer, given) == 20


@pytest.mark.parametrize(
    ("make", "values", "texts"),
    [
        (counts, [808.25e6, 29.82e9], ["0.808G", "29.82G"]),
        (counts, [230e6, 808e6, 8643e6], ["0.230G", "0.808G", "8.64G"]),
        (counts, [24.49e9, 2895e9], ["24.49G", "2,895G"]),
        (counts, [4e6, 2e9, 3e12], ["0.0040G", "2.00G", "3,000G"]),
        (durations, [0.00034, 0.02, 1.5], ["0.34 ms", "20 ms", "1500 ms"]),
    ],
)
def test_a_column_has_one_unit(make, values, texts):
    assert list(map(make(values), values)) == texts
