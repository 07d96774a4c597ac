"""A GAN on a user's network, in whole runs."""

import signal
from pathlib import Path

import pytest
import torch
from helpers import SMOKE, read_manifest
from pretend_gpu import PretendGpu
from safetensors.torch import load_file
from training_hooks import logged, only_weights, stopping, weights

OWN = """
from torch import nn
from helper import across

def edges(prediction, target, power=1):
    from helper import across as again
    return (across(prediction) - again(target)).abs() ** power

class Critic(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.fine, self.coarse = nn.Conv2d(3, width, 3), nn.Conv2d(3, width, 3, 2)

    def forward(self, x):
        return [self.fine(x.view(x.shape)), self.coarse(x)]
"""
NET = {"network": "arch.py:Net", "args": {"width": 4}}
GAN = {"l1": 1, "fft": 0.05, "gan": {"weight": 0.1, "width": 2}}


def module(variant="full", **settings):
    return {"method": "module", "variant": variant, "settings": NET | settings}


def part_of(run, variant, seed=0):
    manifest = read_manifest(run)
    (row,) = (row for row in manifest["variants"] if row["variant"] == variant)
    (key,) = (model["parts"]["network"] for model in row["models"] if model["seed"] == seed)
    return key, manifest["parts"][key]["record"]


@pytest.mark.slow
def test_a_gan_starts_from_its_row_seed_by_seed_and_is_scored_without_its_critic(project):
    Path("repo").mkdir()
    Path("repo/own.py").write_text(OWN)
    Path("repo/helper.py").write_text("def across(x):\n    return x.diff(dim=3)\n")
    edges = {"name": "repo/own.py:edges", "weight": 0.5, "args": {"power": 2}}
    loss = {"l1": 1, "edges": edges, "gan": {"weight": 0.1, "critic": "repo/own.py:Critic", "args": {"width": 1}}}
    rows = [module("gan", start_from_row="psnr", loss=loss, train={"lr": 1e-7}), module("psnr", train={"keep": "best"})]
    project.experiment(*rows)
    project.run("--seeds=2")
    stored = weights("runs")
    assert len(stored) == 4
    for seed in (0, 1):
        (first, earlier), (second, later) = (part_of("runs/e", variant, seed) for variant in ("psnr", "gan"))
        assert (later["parents"], later["parameters"]) == ([earlier["sha256"]], earlier["parameters"])
        torch.testing.assert_close(stored[second], stored[first], rtol=0, atol=1e-6)
    total = sum(logged(later, f"train/loss/{name}")[2] for name in loss)
    assert total == pytest.approx(logged(later, "train/loss")[2])
    said = (
        "trained on L1 + 0.1 GAN (plain, the row's own critic, args width=1) + 0.5 the row's own edges (args power=2)"
    )
    assert all(words in Path("runs/e/table.md").read_text() for words in (said, "of the row 'psnr'", "| Net gan | 4 |"))

    assert project.cli("export", "e", "--what=weights", "--to=shared").code == 0
    file = min(Path("shared").rglob("module-gan*"))
    assert load_file(file).keys() == {
        "0.weight",
        "0.bias",
        "1.weight",
        "1.bias",
    }
    rows[0]["settings"]["start_from_row"] = rows[1]["variant"] = "first"
    project.experiment(*rows)
    assert "to train" not in project.run("--seeds=2").err
    Path("repo").rename("gone")
    project.experiment({"method": "module", "settings": {"weights": str(file), "network": "arch.py:Net"}})
    project.run("--out", "elsewhere")
    assert said in Path("elsewhere/e/table.md").read_text()


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ({}, {"start_from_row": "psn"}, "psnr"),
        ({"start_from_row": "gan"}, {}, "itself"),
        ({}, {"args": {"width": 8}}, "another `args`"),
        ({"weights": "w.pt"}, {}, "`start_from` instead"),
    ],
)
def test_a_start_that_cannot_be_is_refused(project, first, second, words):
    project.experiment(module("psnr", **first), module("gan", **{"start_from_row": "psnr"} | second))
    project.cli("run", "e.yaml", *SMOKE).refused(words)


def test_a_stopped_gan_ends_as_one_left_alone(project, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
    settings = {"loss": GAN, "loss.gan.interval": 2}
    project.experiment({"method": "edsr", "settings": settings}, train={"steps": 6, "ema": 0.9, "accumulate": 2})
    project.run("--out", "straight")
    stopping(monkeypatch, 2, lambda: signal.raise_signal(signal.SIGINT))
    project.run(code=130)
    assert "critic.conv1.weight_u" in torch.load(next(Path("runs").rglob("checkpoint.ckpt")))["state_dict"]
    project.run()
    torch.testing.assert_close(only_weights("runs/e"), only_weights("straight/e"), rtol=0, atol=0)


@pytest.mark.slow
def test_two_processes_give_the_weights_of_two_pieces(project):
    project.experiment({"method": "edsr", "settings": {"loss": GAN}}, train={"steps": 4, "optimiser": "sgd"})
    project.run("--train.batch=2", "--devices", 2)
    project.run("--train.batch=1", "--train.accumulate=2", "--out", "one")
    torch.testing.assert_close(only_weights("runs/e"), only_weights("one/e"), rtol=0, atol=1e-5)


@pytest.mark.slow
def test_every_term_keeps_cudas_rules(project, monkeypatch, vgg16):
    features = {"network": "vgg16"}
    loss = GAN | {"l2": 1, "charbonnier": 1, "ssim": 1, "lpips": 1, "perceptual": features, "style": features}
    project.experiment({"method": "edsr", "settings": {"loss": loss}}, train={"steps": 2, "batch": 1, "patch": 16})
    with PretendGpu(monkeypatch) as gpu:
        assert all(project.scores())
    assert gpu.operations > 20
    assert "VGG-16 in place of VGG-19" in Path("runs/e/table.md").read_text()
