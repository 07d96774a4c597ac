"""Research code runs as it is, whatever it does on import and whatever its modules are called."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from helpers import SMOKE, stamps
from study import module, write_network

from benchmark.config.loading import load_config
from benchmark.config.values import parse_overrides
from benchmark.stages.parts import start_parts
from methods.catalogue import find_class, repository_of
from methods.interface import Input
from methods.module.facts import Module
from methods.provenance.loading import fresh_code
from methods.provenance.scripts import as_its_own_program, as_its_own_script
from zoomkit.errors import UserError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files, top="."):
    for name, text in files.items():
        Path(top, name).parent.mkdir(parents=True, exist_ok=True)
        Path(top, name).write_text(text)


def value_of(file):
    """Calls the file's function as a network's code is called."""
    function = find_class(f"{file}:value", in_repository=True)
    with as_its_own_script(repository_of(f"{file}:value")):
        return function()


WHO = "import pathlib\nWHO = next(part for part in pathlib.Path(__file__).parts if part.startswith('repo_'))\n"
VALUE = "\ndef value(): return WHO\n"
ARCH = "models/arch.py"
LAYOUTS = {
    "sibling": {ARCH: "from blocks import WHO" + VALUE, "models/blocks.py": WHO},
    "folder": {ARCH: "from models import blocks\nWHO = blocks.WHO" + VALUE, "models/blocks.py": WHO},
    "package": {ARCH: "from .blocks import WHO" + VALUE, "models/blocks.py": WHO, "models/__init__.py": ""},
    "root by way of a sibling": {ARCH: "from b import WHO" + VALUE, "models/b.py": "from u import WHO", "u.py": WHO},
    "above by way of a sibling": {
        ARCH: "from .b import WHO" + VALUE,
        "models/b.py": "from ..shared import WHO",
        "shared.py": WHO,
    },
    "root before the package's own": {
        ARCH: "from utils import WHO" + VALUE,
        **{"models/__init__.py": "", "models/utils.py": "", "utils.py": WHO},
    },
    "late, by name": {
        ARCH: "import importlib\ndef value(): return importlib.import_module('bl' + 'ocks').WHO",
        "models/blocks.py": WHO,
    },
    "own path": {
        ARCH: "import os, sys\nos.chdir(os.path.dirname(__file__))\nsys.path.append('../lib')\n"
        "def value():\n    import common\n    return common.WHO",
        "lib/common.py": WHO,
    },
    "named like ours": {ARCH: "from methods.facts import WHO" + VALUE, "methods/facts.py": WHO},
    "named like a library": {ARCH: "from yaml import WHO" + VALUE, "yaml/__init__.py": WHO},
    "fresh clone": {
        ARCH: "from models import WHO, __version__\nassert __version__ == '1.4.2'" + VALUE,
        **{"models/__init__.py": WHO + "from .version import __gitsha__, __version__", "setup.py": ""},
        "VERSION": "1.4.2\n",
    },
    "imported by its package": {
        ARCH: "from models.registry import NAMES, WHO\nassert not NAMES\nNAMES.append(1)" + VALUE,
        "models/__init__.py": "from .arch import value",
        "models/registry.py": WHO + "NAMES = []",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_repositories_with_the_same_names_each_see_their_own(layout):
    for name in ("repo_a", "repo_b"):
        write(LAYOUTS[layout], name)
    libraries, here = {name: sys.modules[name] for name in ("yaml", "methods", "methods.facts")}, Path.cwd()
    with fresh_code():
        assert [value_of(f"repo_{name}/{ARCH}") for name in "abab"] == ["repo_a", "repo_b"] * 2
        assert libraries.items() <= sys.modules.items()
    assert Path.cwd() == here
    assert sys.modules.keys().isdisjoint(("models", "blocks", "common"))


@pytest.mark.parametrize("marks", [(), ("pkg", "pkg/a"), ("pkg", "pkg/a", "pkg/a/b", "pkg/a/b/c", "pkg/a/b/c/d")])
@pytest.mark.parametrize(
    "imports", [("pkg.shared", "pkg.shared"), (".shared", ".....shared"), (".shared", "pkg.shared")]
)
def test_networks_at_two_depths_share_their_package(marks, imports):
    files = "repo/pkg/net.py", "repo/pkg/a/b/c/d/net.py"
    write({file: f"from {name} import WHO{VALUE}" for file, name in zip(files, imports, strict=True)})
    write({"pkg/shared.py": "WHO = object()"} | {f"{package}/__init__.py": "" for package in marks}, "repo")
    with fresh_code():
        assert value_of(files[1]) is value_of(files[0])


@pytest.mark.parametrize("file", ["Net-1.0/arch.py", "net/arch_v1.5.py", "net.git/v1.0/arch.py"])
@pytest.mark.parametrize("is_package", [False, True])
def test_a_dot_in_a_name_breaks_no_relative_import(file, is_package):
    folder = Path(file).parent
    files = {file: "from .blocks import WHO" + VALUE, folder / "blocks.py": WHO}
    if len(folder.parts) > 1:
        files |= {file: "from ..shared import WHO" + VALUE, folder.parent / "shared.py": WHO}
    for name in ("repo_a", "repo_b"):
        write(files | ({folder / "__init__.py": ""} if is_package else {}), name)
    with fresh_code():
        assert [value_of(f"repo_{name}/{file}") for name in "aba"] == ["repo_a", "repo_b", "repo_a"]


def test_the_harness_keeps_its_libraries_while_a_repository_with_its_own_copy_trains():
    write({"net.py": "def value():\n    import lpips\n    return lpips.WHO", "lpips/__init__.py": WHO}, "repo_a")
    with fresh_code(), as_its_own_program(repository_of("repo_a/net.py:value").beside_ours()):
        assert value_of("repo_a/net.py") == "repo_a"
        assert hasattr(import_module("lpips"), "LPIPS")


def test_a_file_runs_once_whether_it_is_named_or_imported():
    write({"models/base.py": "WHO = object()" + VALUE, "net.py": "from models.base import WHO" + VALUE})
    for files in (("models/base.py", "net.py"), ("net.py", "models/base.py")):
        with fresh_code():
            assert value_of(files[0]) is value_of(files[1])


OPTION = "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--gain', {})\n"


def test_code_parses_its_own_command_line():
    for name, keywords in (("free", "default='1'"), ("needy", "required=True")):
        write({"net.py": OPTION.format(keywords) + "WHO = parser.parse_args().gain" + VALUE}, name)
    write({"net.py": "import sys\nsys.exit(3)"}, "leaving")
    with fresh_code():
        assert value_of("free/net.py") == "1"
        with pytest.raises(UserError, match=r"net.py, line 4.*setting `argv`"):
            value_of("needy/net.py")
        assert find_class("needy/net.py:value", True, ["--gain", "7"])() == "7"
        with pytest.raises(UserError, match="imported only once"):
            find_class("needy/net.py:value", True, ["--gain", "8"])
        with pytest.raises(UserError, match=r"exits with 3 in net.py, line 2"):
            value_of("leaving/net.py")


def test_code_does_not_choose_the_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code = "import os\nos.environ[NAME] = '3'\nWHO = os.environ[NAME], os.popen('printenv ' + NAME).read()"
    write({"net.py": code.replace("NAME", "'CUDA_VISIBLE_DEVICES'") + VALUE})
    with fresh_code():
        assert (value_of("net.py"), os.environ["CUDA_VISIBLE_DEVICES"]) == (("3", "\n"), "")


REGISTERED = """
from basicsr.utils.registry import ARCH_REGISTRY
@ARCH_REGISTRY.register()
class RRDBNet: file = __file__
def value(): return ARCH_REGISTRY.get("RRDBNet").file
"""


def test_a_registered_name_is_the_repositorys_own_only_while_it_runs(basicsr):
    write({"a/arch.py": REGISTERED, "b/arch.py": REGISTERED})
    for _ in range(2):
        with fresh_code():
            assert [Path(value_of(f"{name}/arch.py")).parent.name for name in "aba"] == ["a", "b", "a"]
            assert basicsr.utils.registry.ARCH_REGISTRY.get("RRDBNet").__module__ == "basicsr.archs.rrdbnet_arch"


def test_the_module_that_torchvision_dropped_is_there(monkeypatch):
    monkeypatch.delitem(sys.modules, "torchvision.transforms.functional_tensor", raising=False)
    write({"net.py": "from torchvision.transforms.functional_tensor import rgb_to_grayscale as WHO" + VALUE})
    with fresh_code():
        assert value_of("net.py")(torch.ones(3, 2, 2)).shape == (1, 2, 2)


def test_namesakes_have_their_own_results_and_only_the_edited_one_trains_again(study):
    for name, gain in (("a", 1.0), ("b", 0.9)):
        write_network(top="from utils import GAIN\n", forward="return GAIN * y", file=f"{name}/models/arch.py")
        write({"utils.py": f"GAIN = {gain}"}, name)
    rows = [module(network=f"{name}/models/arch.py:Net") for name in "ab"]
    (alone,) = study.scores(rows=rows[:1])
    a, b = study.scores(rows=rows)
    assert (a, study.trainings) == (alone, 2)
    assert b < a
    write({"utils.py": "GAIN = 0.8"}, "a")
    kept = study.run(rows=rows, reuse_stale="module").run.manifest
    assert ([row.variant for row in kept.variants], len(kept.parts)) == (["full", "b"], 2)
    assert len({part.record.sha256 for part in kept.parts.values()}) == 2
    edited, same = study.scores(rows=rows)
    assert edited < same == b


def settings_of(text, *options):
    Path("e.yaml").write_text(text)
    return [row.method for row in load_config("e.yaml", "smoke", parse_overrides(options)).variants]


def test_a_row_with_another_network_has_its_own_args():
    first, second, third = settings_of(
        "settings: {module: {network: a.py:A, args: {width: 8}, output: 0, skip: true}}\n"
        "rows: [{method: module}, {method: module, settings: {network: b.py:B, args: {depth: 2}}},\n"
        "       {method: module, variant: deep, settings: {network: ./a.py:A, args: {depth: 3}}}]"
    )
    assert [each.args for each in (first, second, third)] == [{"width": 8}, {"depth": 2}, {"width": 8, "depth": 3}]
    assert (second.output, second.skip) == (None, True)


def test_neither_a_namesakes_name_nor_shared_arguments_hold_the_users_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "alice"))
    write({"a/arch.py": "", "alice/arch.py": ""})
    Path("e.yaml").write_text(
        "rows: [{method: module, settings: {network: a/arch.py:Net}},\n"
        f"       {{method: module, settings: {{network: alice/arch.py:Net, argv: --file {tmp_path}/alice/x.yml}}}}]"
    )
    second = load_config("e.yaml", "smoke", {}).variants[1]
    assert (second.variant, second.method.public()["argv"]) == ("arch", ["--file", "x.yml"])


def test_an_exponent_is_a_number_in_args_and_text_in_a_name():
    row, cell = settings_of(
        "rows: [{method: module, variant: 1e-3, settings: {args: {eps: 1e-3, all: [-2E5, '1e-3']}}}]\n"
        "grid: {method: module, axes: {args.eps: [1.5e3]}}",
        *("--settings.module.network=a.py:A", "--settings.module.forward_args={t: 1e-2}"),
    )
    assert (row.args, cell.args) == ({"eps": 0.001, "all": [-2e5, "1e-3"]}, {"eps": 1500})
    assert row.forward_args == {"t": 0.01}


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
