"""Which device is used and named, on machines that are only described here."""

import os
import platform
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pretend_gpu import PretendGpu

from benchmark.running.executing import executor
from benchmark.scoring import perceptual, pyiqa_metrics
from benchmark.stages.memory import step_memory
from benchmark.stages.parts import start_parts
from benchmark.store import Store
from benchmark.system import machine, workers
from benchmark.system.device import name_device, using
from benchmark.training.examples import example_batch
from methods import inference
from methods.bicubic.zoomer import BicubicZoomer
from methods.catalogue import find_method

IMAGE = np.random.default_rng(0).integers(0, 255, (3, 32, 32), np.uint8)


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """Call it with the models that nvidia-smi is to list."""

    def install(*models):
        lines = (f"echo 'GPU {index}: {model} (UUID: GPU-{index}ab)'" for index, model in enumerate(models))
        (tmp_path / "nvidia-smi").write_text("\n".join(["#!/bin/sh", *lines]))
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return install


def test_the_cpu_is_chosen_without_hiding_the_gpu_from_a_later_run(cards, monkeypatch):
    cards("A100")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with using("cpu"), workers.Workers(1) as pool:
        assert (inference.best_device().type, machine.gpus(), os.getenv("CUDA_VISIBLE_DEVICES")) == ("cpu", [], None)
        assert pool.submit(0, os.getenv, "CUDA_VISIBLE_DEVICES").result() == "-1"
    assert (inference.best_device().type, machine.gpus()) == ("cuda", ["0"])


@pytest.mark.parametrize(("visible", "names"), [("", []), ("-1", []), ("2, 0", ["2", "0"]), ("1,-1,0", ["1"])])
def test_visible_gpus_are_read_as_cuda_reads_them(monkeypatch, visible, names):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert machine.gpus() == names


def test_timings_belong_to_a_model_of_gpu(cards, monkeypatch):
    cards("A100", "T4", "A100")
    keys = []
    for visible in ("0", "1", "2", "GPU-1a"):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        keys.append(machine.machine())
    assert keys[0] == keys[2] != keys[1] == keys[3]


def test_a_mac_is_told_that_its_cpu_is_used(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    assert "(MPS) is not used" in name_device()


def test_one_gpu_leaves_the_cores_to_prepare_pairs_and_is_freed_after_a_wave(cards, monkeypatch, tmp_path):
    cards("A100")
    events = []
    monkeypatch.setattr(workers, "cores", lambda: 8)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: events.append("freed"))
    monkeypatch.setattr(
        executor, "execute_all", lambda wave, tasks, store, pool=None, in_forks=(): events.append(pool and pool.count)
    )
    with executor.locally(Store(tmp_path), workers.fitting_jobs(), 1, workers.fitting_jobs(False)) as execute:
        execute(executor.Wave("prepare"), [])
        execute(executor.Wave("predict"), [])
    assert events == [4, None, "freed"]


def test_lpips_follows_a_change_of_device(vgg16, monkeypatch):
    on_cpu = perceptual.distances(perceptual.VGG, IMAGE, [IMAGE // 2], None)
    with PretendGpu(monkeypatch):
        assert perceptual.distances(perceptual.VGG, IMAGE, [IMAGE // 2], None) == pytest.approx(on_cpu)


def test_pyiqa_follows_a_change_of_device_and_gets_no_tf32(monkeypatch):
    class Model:
        """It calls its network as pyiqa 0.1.16 does."""

        metric_mode = "NR"

        def __init__(self, name, device):
            self.net = torch.nn.Module()
            self.net.forward = lambda image: seen.append((device.index, torch.backends.cudnn.allow_tf32)) or 1

        def __call__(self, image):
            with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
                return self.net(image)

    seen = []
    monkeypatch.setitem(sys.modules, "pyiqa", SimpleNamespace(create_metric=Model))
    pyiqa_metrics.score("made-up", IMAGE, [IMAGE], None, 255)
    with PretendGpu(monkeypatch):
        pyiqa_metrics.score("made-up", IMAGE, [IMAGE], None, 255)
    assert seen == [(None, False), (1, False)]


def test_a_gans_memory_counts_its_critic():
    specs = find_method("esrgan")(width=4, blocks=1, critic_width=16, perceptual="none").parts(4)
    parts, batch = start_parts(specs), example_batch(specs["network"], 1, 32)
    plain, adversarial = (step_memory(parts[name], batch) for name in ("pretraining", "network"))
    assert adversarial[0] > 2 * plain[0] and adversarial[1] > 1.5 * plain[1]


def test_an_image_beyond_32_bit_indexes_is_tiled(project, monkeypatch):
    def predict(zoomer, tile, state):
        if not refused:
            refused.append(tile)
            raise RuntimeError("input tensor must fit into 32-bit index math")
        return real(zoomer, tile, state)

    real, refused = BicubicZoomer.predict, []
    monkeypatch.setattr(BicubicZoomer, "predict", predict)
    project.experiment({"method": "bicubic"})
    assert all(project.scores()) and refused
