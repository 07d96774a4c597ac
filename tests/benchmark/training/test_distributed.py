"""Training on several devices, which here are processes on the CPU."""

from pathlib import Path

import pytest
import torch
from helpers import SMOKE, read_manifest
from training_hooks import only_part, only_weights
from user_method import MINE

from benchmark import api
from benchmark.config.loading import load_config
from benchmark.store import Store
from benchmark.training import strategy

# Its three optimisers get their gradients in three ways, and one of its processes runs out of memory once.
GAN = """
import multiprocessing
from torch.nn import functional as F


class MinePart(MinePart):
    automatic_optimization = False

    def __init__(self, spec, parents):
        super().__init__(spec, parents)
        self.critic, self.second_critic, self.unused = (torch.nn.Conv2d(3, 1, 3) for _ in range(3))

    def configure_optimizers(self):
        groups = [*self.net.parameters(), *self.unused.parameters()], self.critic.parameters()
        groups += (self.second_critic.parameters(),)
        return [torch.optim.SGD(group, 0.5, momentum=0.9, weight_decay=0.01) for group in groups]

    def lr_schedulers(self):
        return None

    def training_step(self, batch, index):
        if self.global_rank == 1 and index == 1:
            assert len(multiprocessing.active_children()) == 1
            if self.piece[1] == 1:
                raise torch.OutOfMemoryError
        fake, (number, count) = self(batch.input), self.piece
        self.descend(F.softplus(-self.critic(fake)).mean() + F.softplus(-self.second_critic(fake)).mean(), 0)
        for which, critic in ((1, self.critic), (2, self.second_critic)):
            loss = F.softplus(critic(fake.detach())).mean() + F.softplus(-critic(batch.target)).mean()
            if number == 1:
                self.optimizers()[which].zero_grad()
            (self.manual_backward if which == 1 else torch.Tensor.backward)(loss / count)
        if number == count:
            for which in (2, 1):
                self.optimizers()[which].step()
"""


@pytest.mark.slow
def test_a_gan_ends_with_the_same_weights_in_two_processes_as_in_one(project):
    Path("mine.py").write_text(Path("mine.py").read_text() + GAN)
    project.experiment(MINE, train={"steps": 8, "batch": 4, "clip": 0.05})
    assert "now taken in 2 pieces" in project.run("--devices", 2, "--loaders=1").err
    project.run("--out", "one")
    assert (only_part("runs/e")["pieces"], only_part("one/e")["pieces"]) == (4, 1)
    torch.testing.assert_close(only_weights("runs/e"), only_weights("one/e"), rtol=0, atol=1e-5)


@pytest.mark.slow
def test_esrgan_finishes_in_two_processes(project):
    project.experiment({"method": "esrgan"})
    assert all(project.scores("--devices", 2))
    assert ["2 processes" in part["record"]["device"] for part in read_manifest("runs/e")["parts"].values()] == [1, 1]
    assert "batch normalisation over 1/2" in Path("runs/e/table.md").read_text()


def test_a_part_whose_batch_cannot_be_shared_uses_fewer_devices(tmp_path, capsys):
    config = load_config("comparison", "paper", {}, None, None)
    plan = api.plan(config, Store(tmp_path), api.Options(devices=4), dry=True).plan
    devices = {task.method.name: task.devices for task in plan.train.values() if task.patch}
    assert (devices["zoom-learn-zoom"], devices["esrgan"]) == (3, 4)
    assert "zoom-learn-zoom trains on 3 of the 4 devices" in capsys.readouterr().err


def test_more_devices_than_gpus_are_refused_before_any_work(project, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    project.cli("run", "e.yaml", *SMOKE, "--devices", 2).refused("2 GPUs", "sees 1")
    assert not Path("runs/_store/pairs").exists()


@pytest.mark.parametrize(("has_nccl", "backend"), [(True, "nccl"), (False, "gloo")])
def test_a_process_takes_its_own_gpu_and_a_backend_that_there_is(monkeypatch, has_nccl, backend):
    taken = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", taken.append)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: has_nccl)
    assert (strategy.take_device(3), taken) == (backend, [3])
