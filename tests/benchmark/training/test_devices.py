"""What a first run on a GPU would meet, tried without one."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import ROOT, SMOKE, read_manifest, read_scores, write_experiment
from pretend_gpu import PretendGpu
from torch.nn import functional as F
from training_hooks import only_part, only_weights, stopping
from user_method import MINE, edit

from benchmark.scoring import perceptual
from benchmark.stages import train
from benchmark.stages.memory import pieces_that_fit, step_memory
from benchmark.stages.parts import start_parts
from benchmark.training import crops
from methods.catalogue import BUILT_IN, find_method
from methods.interface import Batch, Input

pytestmark = pytest.mark.slow

GIB = 2**30
NEED_FILES = ("spandrel", "basicsr", "external", "module")
FIT_EACH_IMAGE = ("zssr", "kernelgan", "zedusr")
WITH_TELE = ("zedusr", "dcsr", "selfdzsr")


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name not in NEED_FILES])
def test_every_method_keeps_cudas_rules(project, monkeypatch, vgg16, name):
    train = {"steps": 2, "ema": 0.5, "accumulate": 2, "precision": "float32"}
    if name in FIT_EACH_IMAGE:
        train = {}
    if name in WITH_TELE:
        views = {"lenses": 2, "photo_scenes": 1, "scales": 2, "dual_lens": {"max_side": 400, "training_pairs": 1}}
        write_experiment("e.yaml", {"method": name}, train=train, costs=True, **views)
    else:
        project.experiment({"method": name}, train=train, costs=True)
    with PretendGpu(monkeypatch) as gpu:
        project.run("--metrics=psnr,ssim,lpips")
    assert gpu.operations > 20
    assert all(row["value"] for row in read_scores("runs/e") if row["metric"] == "psnr")
    assert any(row["value"] for row in read_scores("runs/e") if row["metric"] == "lpips")
    assert read_manifest("runs/e")["variants"][0]["costs"]


def test_the_pretend_gpu_catches_a_tensor_left_behind(project, monkeypatch):
    edit("arch.py", "+ self.offset", "+ torch.zeros(3, 1, 1)")
    with PretendGpu(monkeypatch):
        assert "same device" in project.run(code=1).err


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine's GPU works")
def test_a_gpu_that_torch_cannot_use_stops_the_run(project, monkeypatch, tmp_path):
    smi = tmp_path / "nvidia-smi"
    smi.write_text("#!/bin/sh\necho 'GPU 0: Old (UUID: x) CUDA Version: 12.4'")
    smi.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    project.cli("run", "e.yaml", *SMOKE).refused("cannot use", "cu124", "--device cpu")
    assert project.trainings == 0
    project.run("--device", "cpu")
    assert project.trainings == 1


def test_the_memory_of_a_published_batch_is_known_beforehand(cli):
    """MIRNet's batch at x4 was measured apart as 38 GiB."""
    method = find_method("mirnet")()
    low, high = torch.rand(1, 3, 32, 32), torch.rand(1, 3, 128, 128)
    memory = step_memory(start_parts(method.parts(4))["network"], Batch(Input(low, "rgb"), high, high[:, :1]))
    assert 25 < (memory[0] + 16 * memory[1]) / GIB < 50
    assert [pieces_that_fit(memory, 16, 1, free * GIB) for free in (80, 16, 1)] == [1, 4, 16]


def test_a_batch_that_does_not_fit_is_accumulated_to_the_same_weights(project, monkeypatch):
    def run_out():
        if not failed:
            failed.append(True)
            raise torch.OutOfMemoryError

    project.experiment(MINE, train={"steps": 3, "batch": 4, "optimiser": "sgd", "lr": 1.0})
    assert "of GPU memory" in project.run("--dry-run").out
    project.run("--out", "whole")
    failed = []
    stopping(monkeypatch, 1, run_out)
    project.run("--out", "retried")
    monkeypatch.setattr(train, "free_gpu_memory", lambda: 1000)
    project.run()
    assert [only_part(f"{out}/e")["pieces"] for out in ("whole", "retried", "runs")] == [1, 2, 4]
    for out in ("retried", "runs"):
        torch.testing.assert_close(only_weights(f"{out}/e"), only_weights("whole/e"), rtol=0, atol=1e-6)


def test_adapting_moves_to_the_cpu_if_the_gpu_is_too_small(project, monkeypatch):
    from methods.bicubic.zoomer import BicubicZoomer

    def adapt(zoomer, whole):
        places.append(whole.pixels.device.index)
        if whole.pixels.device.index:
            raise torch.OutOfMemoryError

    places = []
    monkeypatch.setattr(BicubicZoomer, "adapt", adapt, raising=False)
    project.experiment({"method": "bicubic"})
    with PretendGpu(monkeypatch), pytest.warns(UserWarning, match="runs on the CPU"):
        assert all(project.scores())
    assert places == [1, None]


@pytest.mark.parametrize("name", ["srmd", "ikc"])
def test_no_input_is_made_for_a_loss_that_makes_its_own(project, monkeypatch, name):
    project.experiment({"method": name})
    monkeypatch.setattr(crops, "resize", None)
    scores = project.scores()
    monkeypatch.undo()
    assert all(scores)


def test_crops_of_pictures_that_were_rendered_ahead_are_the_same(project, monkeypatch):
    scores = project.scores("--train.steps=8")
    monkeypatch.setattr(crops.Crops, "worth_rendering", lambda crops: [])
    assert list(map(float, project.fresh_scores("--train.steps=8"))) == pytest.approx(
        list(map(float, scores)), abs=1e-4
    )


def test_tf32_is_left_only_to_a_mixed_part_without_inner_layers(project, monkeypatch):
    seen = []
    stopping(monkeypatch, 0, lambda: seen.append((torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark)))
    project.run("--train.precision=float32")
    project.run()
    project.experiment({"method": "edsr"})
    project.run()
    assert seen == [(False, True), (True, True), (False, True)]
    assert not torch.backends.cudnn.benchmark


def test_lpips_is_float32_to_its_last_layer(vgg16, monkeypatch):
    allowed, convolve = [], F.conv2d
    monkeypatch.setattr(
        F, "conv2d", lambda *a, **k: allowed.append(torch.backends.cudnn.allow_tf32) or convolve(*a, **k)
    )
    image = np.random.default_rng(0).integers(0, 255, (3, 64, 64), np.uint8)
    perceptual.distances(perceptual.VGG, image, [image // 2], None)
    assert set(allowed) == {False}


def test_a_parts_own_average_is_not_counted_twice(project):
    edit(
        "mine.py",
        "\n    def on_train_start",
        "        self.copy = Net(4, spec.scale).requires_grad_(False)\n\n    def on_train_start",
    )
    project.run()
    assert only_part("runs/e")["parameters"] == (27 + 1) * 4 + (4 + 1) * 48


@pytest.mark.parametrize(("scaled", "words"), [("255 * {}", "0 to 255"), ("2 * {} - 1", "-1 to 1")])
def test_an_output_on_another_scale_stops_the_run(project, scaled, words):
    edit("mine.py", "self.enlarge(low.pixels)", scaled.format("self.enlarge(low.pixels)"))
    project.cli("run", "e.yaml", *SMOKE).refused(words, "0 to 1")


def test_the_check_of_a_gpu_runs_at_smoke_size(vgg16):
    printed = subprocess.check_output([sys.executable, ROOT / "scripts/speed/gpu.py", "smoke", "edsr"], text=True)
    assert all(words in printed for words in ("edsr: ok", "ms a step", "lpips within"))
