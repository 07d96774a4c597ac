"""Research code trains, resumes and exports as it is, and `check` finds what is not repeatable."""

import json
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from helpers import SMOKE, stamps
from repositories import OPTION, write
from study import write_network

HABITS = {
    "requirements.txt": "",
    "gain.txt": "0.1",
    "option.py": OPTION.format("type=float, required=True") + "args = parser.parse_args()\nprint(args)",
    "utils/__init__.py": "import os\nos.chdir(os.path.dirname(__path__[0]))\nos.system('echo A banner')",
    "models/__init__.py": "",
    "models/layers.py": """
import torch
from torch import nn


class Adapted(nn.Conv2d):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs, 1)
        self.change, self.is_folded, self.steps = nn.Parameter(torch.zeros_like(self.weight)), False, 0

    def train(self, mode=True):
        if self.is_folded == mode:
            self.weight.data += -self.change.data if mode else self.change.data
            self.is_folded = not mode
        return super().train(mode)

    def get_extra_state(self):
        return {"steps": self.steps}

    def set_extra_state(self, state):
        self.steps = state["steps"]

    def forward(self, x):
        self.steps += self.training
        weight = self.weight if self.is_folded else self.weight + self.change
        return self._conv_forward(x, weight, self.bias) * min(self.steps / 8, 1)
""",
    "models/sr/deep/arch.py": """
import random

import numpy as np
import torch
from basicsr.utils.registry import ARCH_REGISTRY
from torch import nn
from torch.nn import functional as F

import utils
from option import args

from ...layers import Adapted

torch.manual_seed(42)


@ARCH_REGISTRY.register()
class EDSR(nn.Module):
    def __init__(self, upscale, eps):
        super().__init__()
        print("Making model...")
        self.head, self.tail = nn.LazyConv2d(4, 3, padding=1), Adapted(4, upscale**2)
        with open("gain.txt") as file:
            self.gain = float(file.read()) * args.gain + eps

    def forward(self, x, scale):
        assert x.shape[1] == 1
        print(x.shape)
        noise = (random.random() + np.random.rand()) / 100 if self.training else 0
        detail = F.pixel_shuffle(self.tail(self.head(x + noise).relu()), scale)
        base = F.interpolate(x, scale_factor=scale, mode="bicubic")
        return {"base": base, "sr": base + self.gain * detail, "loss": detail.mean()}
""",
}
STOPPING = """
import builtins
from lightning import Callback

class Stop(Callback):
    def on_train_batch_end(self, trainer, part, outputs, batch, index):
        if index == 1 and hasattr(builtins, "power_fails"):
            raise RuntimeError("the power failed")
"""


@pytest.mark.slow
def test_a_repository_with_every_habit(project, cli, study, basicsr):
    write(HABITS, "repo")
    write({"stop.py": STOPPING})
    train = "{steps: 4, lr: 0.02, validate_every: 2, callbacks: [stop.py:Stop]}"
    network = "repo/models/sr/deep/arch.py:EDSR"
    Path("e.yaml").write_text(
        f"data: data\nscales: 2\nmetrics: psnr\ncheckpoint_seconds: 1.0e-9\ntrain: {train}\nrows:\n"
        f"- {{method: module, settings: {{network: {network}, args: {{eps: 1e-3}}, argv: --gain 2, output: sr}}}}"
    )

    def run(out):
        return cli("run", "e.yaml", *SMOKE, "--json", "--out", out)

    assert len(json.loads(run("fresh").out)) == 1
    with patch("builtins.power_fails", create=True):  # No key or replay sees this way of telling the callback.
        assert "Its last sound checkpoint" in run("runs").err
    assert run("runs").code == 0
    assert Path("runs/e/scores.csv").read_text() == Path("fresh/e/scores.csv").read_text()
    trained = stamps("runs", "parts")
    assert "cannot be replayed" not in run("runs").err
    assert stamps("runs", "parts") == trained

    assert cli("export", "e", "--what", "weights", "--to", "w").code == 0
    picture, (weights,) = "data/test/LR/scene3.png", Path("w").glob("*.safetensors")
    assert torch.load(weights.with_suffix(".pth"), weights_only=True)["tail._extra_state"]["steps"] >= 4
    assert cli("zoom", picture, "a.png", "--weights", weights, f"--network={network}").code == 0
    assert cli("zoom", picture, "b.png", "--weights", "runs/e", "--method=module", "--scale=2").code == 0
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()

    write({"gain.txt": "0.2"}, "repo")
    assert "gain.txt changed" in cli("run", "e.yaml", *SMOKE, "--dry-run").err
    assert {path.name for path in Path("repo").iterdir()} == {name.partition("/")[0] for name in HABITS}


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["in training", "on import"])
def test_check_catches_a_network_that_is_not_repeatable(cli, request, cause):
    if cause == "in training":
        request.getfixturevalue("one_process")
        write_network(forward="return y * (np.random.default_rng().random() if self.training else 1)")
    else:
        write_network(top="GAIN = np.random.default_rng().random()\nprint(GAIN)\n", forward="return y * GAIN")
    result = cli("check", "module", "--network=net.py:Net", "--train.steps=2", "--json")
    assert [check["name"] for check in json.loads(result.out) if not check["ok"]] == ["determinism"]
