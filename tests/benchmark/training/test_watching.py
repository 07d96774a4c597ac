"""Curves while a part trains: in its file, the log, `status`, W&B and the user's own loggers."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import command, wait_for
from training_hooks import logged, only_part, stopping
from user_method import MINE, edit

from benchmark.running.executing import display
from benchmark.system import wandb_client

PLUGINS = """
from lightning import Callback
from lightning.pytorch.loggers import CSVLogger

class Note(Callback):
    def __init__(self, text):
        self.text = text

    def on_train_end(self, trainer, part):
        open("note", "a").write(self.text)

class Table(CSVLogger):
    pass
"""
ONLINE = "--wandb", "online", "--train.steps=8", "--train.validate_every=2"


def at_server(server, name):
    (run,) = server.trainings()
    return {row["_step"]: row[name] for row in server.history(run) if name in row}


def test_the_file_the_log_and_status_show_a_training_as_it_runs(project, monkeypatch):
    seen = {}

    def look():
        seen["lines"] = next(Path("runs").rglob("curves.jsonl")).read_text().splitlines()
        seen["status"] = subprocess.check_output(command("status"), text=True)

    monkeypatch.setattr(display, "SECONDS_BETWEEN_LINES", -1)
    stopping(monkeypatch, 2, look)
    log = project.run("--train.steps=4", "--train.validate_every=1").err
    for text in (seen["status"], log):
        assert all(word in text for word in ("/4, loss 0.", "lr 0.", "steps/s", " left")), text
    assert "validation psnr" in log
    assert "Device: " in log
    assert list(map(json.loads, seen["lines"])) == [p for p in only_part("runs/e")["curve"] if p["step"] <= 2]


def test_a_metric_whose_name_starts_with_val_is_not_validation(project):
    edit(
        "mine.py",
        "    def loss(self, batch):\n",
        "    def loss(self, batch):\n        self.log('value_loss', 7.0, batch_size=1) if self.training else None\n",
    )
    project.run("--train.steps=8")
    assert logged(only_part("runs/e"), "value_loss") == dict.fromkeys(range(1, 9), 7)


def test_own_callbacks_loggers_and_tensorboard(project):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    Path("extras.py").write_text(PLUGINS)
    train = {"steps": 2, "callbacks": [{"name": "extras.py:Note", "args": {"text": "x"}}]}
    tracking = {"tensorboard": True, "loggers": [{"name": "extras.py:Table", "args": {"save_dir": "csv"}}]}
    project.experiment(MINE, train=train, tracking=tracking)
    project.run()
    project.run()
    assert Path("note").read_text() == "x"
    assert "validation/psnr" in next(Path("csv").rglob("metrics.csv")).read_text()
    events = EventAccumulator(str(next(Path("runs/_tensorboard").rglob("events*")).parent)).Reload()
    assert {e.step: e.value for e in events.Scalars("train/loss")} == pytest.approx(
        logged(only_part("runs/e"), "train/loss")
    )
    assert str(Path.cwd()) not in Path("runs/e/manifest.json").read_text()
    edit("extras.py", "write(self.text)", "write(2 * self.text)")  # A callback can change the weights.
    project.run()
    assert Path("note").read_text() == "xxx"


@pytest.mark.slow
def test_wandb_has_the_curves_in_training_and_a_resumed_part_goes_on_with_its_run(project, server, monkeypatch):
    def interrupt():
        wait_for(lambda: server.trainings() and at_server(server, "validation/psnr"), 30)
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setenv("WANDB_PROJECT", "ours")
    stopping(monkeypatch, 4, interrupt)
    project.run(*ONLINE, code=130)
    assert max(at_server(server, "train/loss")) < 8
    project.run(*ONLINE)
    for name in ("train/loss", "validation/psnr"):
        assert at_server(server, name) == logged(only_part("runs/e"), name)
    assert list(at_server(server, "validation/pictures")) == [2, 4, 6, 8]
    assert {run["project"] for run in server.runs.values()} == {"ours"}


@pytest.mark.slow
def test_a_server_that_is_killed_midway_has_every_point_in_the_end(project, server, monkeypatch):
    def kill():
        wait_for(lambda: server.trainings() and at_server(server, "train/loss"), 30)
        server.kill()

    monkeypatch.setattr(wandb_client, "_SECONDS_TO_START", 4)
    monkeypatch.setattr(wandb_client, "_SECONDS_IN_TRAINING", 4)
    stopping(monkeypatch, 3, kill)
    assert "W&B logging stopped" in project.run(*ONLINE).err
    assert max(at_server(server, "train/loss")) < 5
    server.restart()
    project.run(*ONLINE)
    assert project.trainings == 1
    for name in ("train/loss", "validation/psnr"):
        assert at_server(server, name) == logged(only_part("runs/e"), name)


@pytest.mark.slow
def test_offline_runs_that_were_moved_sync_with_their_files(project, server):
    project.run("--wandb", "offline", "--tracking.checkpoints=true")
    shutil.copytree("runs/wandb", "moved")
    shutil.rmtree("runs")
    subprocess.run(["wandb", "sync", *Path("moved").glob("offline-run-*")], check=True, timeout=100)
    assert {"table.tex", "scores.csv", "weights.pt"} <= server.uploads
    assert list(at_server(server, "train/loss")) == [1, 2]


@pytest.mark.slow
def test_offline_artifacts_sync_from_a_project_that_was_moved(project, server):
    assert "`wandb sync runs/wandb/offline-run-*`\n" in project.run("--wandb", "offline").err
    Path("moved").mkdir()
    runs = Path("runs").rename("moved/runs")
    offline = [path.relative_to("moved") for path in runs.glob("wandb/offline-run-*")]
    subprocess.run(["wandb", "sync", *offline], cwd="moved", check=True, timeout=100)
    assert server.artifact_files["scores.csv"] == (runs / "e/scores.csv").read_bytes()
    assert "scores.table.json" in server.artifact_files
