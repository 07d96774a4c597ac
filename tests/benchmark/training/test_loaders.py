"""The processes that make batches, really started."""

import os
import re
import signal
import subprocess
import sys
from multiprocessing import active_children
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
from helpers import ROOT, SMOKE, command
from pretend_gpu import PretendGpu
from training_hooks import NOTE_LOADERS, only_weights, stopping
from user_method import MINE, edit

from benchmark.stages import train
from benchmark.training import loaders

# It notes each step with the number of loaders, and at the step that the file `when` names it signals its group.
SIGNALLING = """
    def on_train_batch_start(self, batch, index):
        import multiprocessing, os, time
        if self.trainer.is_global_zero and len(batch.target) != 2:  # A replay's batch has two images.
            print(index, len(multiprocessing.active_children()), file=open("steps.log", "a"), flush=True)
            if index == int(os.getenv("SLURM_TEST_STEP", -1)):
                os.killpg(0, int(os.getenv("SLURM_TEST_SIGNAL")))
                time.sleep(0.3)

    def on_train_start"""


def running_loaders():
    return [child for child in active_children() if child.name == "loader"]


def test_loaders_change_no_weight_and_no_key_and_outlast_signals_and_each_other(project, monkeypatch):
    def trouble():
        seen.extend(running_loaders())
        for process in seen:
            assert not any("libtorch" in each.path for each in psutil.Process(process.pid).memory_maps())
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2):
                os.kill(process.pid, number)
        os.kill(seen[0].pid, signal.SIGKILL)

    project.experiment(MINE, train={"steps": 12})
    project.run("--out", "without")
    Path("repository").mkdir()
    Path("repository/benchmark.py").write_text("raise SystemExit('a script of the same name as our package')")
    monkeypatch.syspath_prepend("repository")
    seen = []
    stopping(monkeypatch, 3, trouble)
    said = project.run("--loaders=2").err
    assert (len(seen), running_loaders()) == (2, [])
    assert re.findall(r"process ended with status (\S+),", said) == ["-9"]
    torch.testing.assert_close(only_weights("runs/e"), only_weights("without/e"), rtol=0, atol=0)
    project.run("--loaders=0")
    assert (project.trainings, list(Path("runs").glob("e@*"))) == (2, [])


def test_only_a_gpu_gets_loaders_unasked(project, monkeypatch):
    counts = []
    monkeypatch.setattr(loaders, "_MEASURED_BATCHES", 2)
    monkeypatch.setattr(loaders, "loaders_needed", lambda *measured: 1)
    stopping(monkeypatch, 2, lambda: counts.append(len(running_loaders())))
    project.experiment({"method": "edsr"}, train={"steps": 4, "precision": "float32"})
    project.run("--out", "cpu")
    with PretendGpu(monkeypatch):
        project.run()
    assert counts == [0, 1]


@pytest.mark.parametrize(
    ("batch_ms", "step_ms", "batches", "threads", "expected"),
    [
        (20, 10, 10**5, "", 4),
        (200, 10, 10**5, "", 16),
        (200, 10, 10**5, "4", 3),
        (200, 10, 10**5, "1", 1),
        (2, 5, 1000, "", 0),
        (1, 200, 10**5, "", 0),
    ],
)
def test_their_number_follows_a_batchs_cost(monkeypatch, batch_ms, step_ms, batches, threads, expected):
    monkeypatch.setattr(loaders, "cores", lambda: 64)
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    assert loaders.loaders_needed(batch_ms / 1000, step_ms / 1000, batches) == expected


def test_their_number_follows_the_free_shared_memory(project, monkeypatch):
    monkeypatch.setattr(loaders, "_SHARED_MEMORY", Path())
    monkeypatch.setattr(loaders, "disk_usage", lambda path: SimpleNamespace(free=64 << 20))
    assert [loaders.loaders_with_room(*each) for each in ((67 * 10**6, 1), (10**7, 1), (10**7, 2))] == [0, 3, 1]
    monkeypatch.setattr(loaders, "disk_usage", lambda path: SimpleNamespace(free=1000))
    assert "room for 0 of 1 loaders" in project.run("--loaders=1").err


def test_a_signal_in_the_last_step_waits_for_the_weights(project, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    steps = stopping(monkeypatch, 1, lambda: signal.raise_signal(signal.SIGINT))
    project.run(code=130)
    project.run()
    assert steps == [0, 1]


def test_renderings_have_no_name_and_leave_room_on_the_disk(project, monkeypatch, tmp_path):
    def render_into(scratch, pictures):
        places = real(scratch, pictures)
        found.append((len(places), len(pictures), os.fstat(scratch.file.fileno())))
        return places

    found, real = [], train.render_into
    monkeypatch.setattr(train, "render_into", render_into)
    project.run("--train.steps=8")
    ((rendered, wanted, file),) = found
    assert (rendered, file.st_nlink) == (wanted, 0) and wanted > 1
    monkeypatch.setattr("benchmark.training.renderings.disk_usage", lambda path: SimpleNamespace(free=file.st_size))
    project.run("--train.steps=9")
    assert found[1][0] < wanted


@pytest.mark.slow
def test_the_example_runs_once_as_a_file(tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)[1]
    watch = "print('begun')" + NOTE_LOADERS
    example = example.replace('name="study"', 'name="study", loaders=2')
    (tmp_path / "study.py").write_text(f"{watch}{example}print(len(loaded))")
    printed = subprocess.check_output([sys.executable, "study.py"], cwd=tmp_path, text=True, timeout=280).split()
    assert (printed.count("begun"), printed[-1]) == (1, "9")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [("SIGTERM", ()), ("SIGINT", ()), ("SIGUSR2", ()), ("SIGTERM", ("--jobs", 2)), ("SIGUSR2", ("--devices", 2))],
)
def test_a_signal_to_the_group_leaves_a_checkpoint_and_nothing_else(project, tmp_path, name, options):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    edit("mine.py", "\n    def on_train_start", SIGNALLING)
    project.experiment(MINE, train={"steps": 12, "batch": 6}, loaders=1)
    (scratch := tmp_path / "scratch").mkdir()
    # A scheduler's variables enter no key.
    when = {"SLURM_TEST_STEP": "9", "SLURM_TEST_SIGNAL": str(int(signal.Signals[name])), "TMPDIR": str(scratch)}
    run = command("run", "e.yaml", *SMOKE, *options)
    with subprocess.Popen(run, env=os.environ | when, start_new_session=True, stderr=subprocess.PIPE) as process:
        process.wait(280)
        assert len(list(tmp_path.rglob("checkpoint.ckpt"))) == 1
        said = process.stderr.read().decode()  # It ends once no process of the group is left.
    assert process.returncode == (130 if name == "SIGINT" else -signal.Signals[name]), said
    assert "Traceback" not in said and "failed" not in said
    assert not [path for path in scratch.rglob("*") if path.is_file()]
    project.run("--loaders=0")
    steps = [line.split() for line in Path("steps.log").read_text().splitlines()]
    assert steps == [[str(step), str(int(step < 10))] for step in range(12)]
