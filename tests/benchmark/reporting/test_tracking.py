"""Being a guest in W&B: the user's runs stay theirs, ours can be told apart, and they tell nothing of the machine."""

import os
from pathlib import Path

import pytest
import wandb
from study import module, write_network
from wandb_doubles import offline_runs

from benchmark.config.experiment import Tracking
from benchmark.reporting import tracking
from benchmark.reporting.tracking import choose_mode, track
from benchmark.store import Store, write_text
from benchmark.system import wandb_client


def logging(study, **keys):
    """Runs the study, and returns a function that logs it."""
    manifest, out = study.run(**keys).run.manifest, Path("runs").absolute()
    for name in ("scores.csv", "table.tex"):
        write_text(out / "study" / name, f"of run {manifest.number}")
    return lambda mode: track(manifest, Store(out), Tracking(checkpoints=True), mode)


@pytest.mark.parametrize(("theirs", "ours"), [("dryrun", "offline"), ("run", "online"), ("shared", "online")])
def test_every_mode_of_wandb_is_understood(monkeypatch, theirs, ours):
    monkeypatch.setenv("WANDB_MODE", theirs)
    assert choose_mode(None) == ours


def test_a_long_name_keeps_its_origin():
    names = {wandb_client.run_name("setting=1 " * 20, f"sweep-s {key}") for key in ("a", "b")}
    assert [len(name) for name in names] == [128, 128]


def test_a_run_of_the_users_own_sweep_stays_theirs(study, server, users_run, monkeypatch):
    Path("point.yaml").write_text("wandb_version: 1\nchosen: {value: 7}")
    for name, value in {"RUN_ID": "theirs", "SWEEP_ID": "abc123", "SWEEP_PARAM_PATH": "point.yaml"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)  # An agent sets these for the script that it starts.
    log = logging(study)
    mine, before = users_run(mode="online"), dict(os.environ)
    log("online")
    assert (wandb.run, mine.config["chosen"], dict(os.environ)) == (mine, 7, before)
    mine.log({"mine": 1})
    mine.finish()
    assert [row.get("mine") for row in server.history("theirs")] == [1]
    assert server.runs.pop("theirs")["sweep"] == "abc123"
    assert sorted(run["jobType"] for run in server.runs.values()) == ["evaluate", "report", "train"]
    assert not any(run.get("sweep") or "chosen" in run["config"] for run in server.runs.values())
    assert server.artifact_files["scores.csv"] == b"of run 1"
    assert not [body for body in server.heard if b"runs/wandb" in body]
    assert wandb.setup().settings.sweep_id == "abc123"


def test_names_tell_the_network_and_the_run_and_no_file_tells_a_path(study, server, users_run, tmp_path):
    mine = users_run(mode="offline")
    logging(study)("offline")
    write_network(forward="return y * 0.9\nclass Other(Net): pass")
    logging(study, rows=[module(network="net.py:Other")])("offline")
    mine.log({"mine": 1})
    mine.finish()
    assert [[row.get("mine") for row in history] for _, history, _ in offline_runs("own").values()] == [[1]]
    assert set(offline_runs()) == {
        f"{subject}, study@{number}"
        for number, network in ((1, "Net"), (2, "Other"))
        for subject in (f"{network}: module network (full, x2, seed 0)", f"{network}: module/full", "tables")
    }
    paths = list(Path("runs/wandb").rglob("*"))
    assert not any(path.is_symlink() for path in paths)
    assert not [path for path in paths if path.is_file() and tmp_path.name.encode() in path.read_bytes()]


def test_a_run_that_fails_holds_up_no_other(study, server, monkeypatch, capfd):
    log = logging(study)
    with monkeypatch.context() as patch:
        patch.setattr(tracking, "_log_part", lambda *arguments: 1 / 0)
        log("offline")
    said = capfd.readouterr().err
    assert "Logged 2 W&B runs" in said
    assert "stopped for 1 runs (division by zero)" in said
    log("offline")
    assert "Logged 1 W&B runs" in capfd.readouterr().err


@pytest.mark.slow
def test_a_deleted_run_is_logged_anew_and_the_server_hears_no_path(study, server, monkeypatch, capfd, tmp_path):
    logging(study)("online")
    (deleted,) = server.trainings()
    server.delete(deleted)
    server.runs.clear()
    monkeypatch.setattr(wandb_client, "_SECONDS_IN_TRAINING", 2)
    monkeypatch.setenv("WANDB_PROJECT", "another")
    logging(study)("online")
    assert "logged as a new one" in capfd.readouterr().err
    assert sorted(run["jobType"] for run in server.runs.values()) == ["evaluate", "report", "train"]
    assert [row["_step"] for row in server.history(*server.trainings()) if "train/loss" in row] == [1, 2, 3]
    assert server.artifact_files["scores.csv"] == b"of run 1"
    assert not list(Path().glob(".wandb*"))
    assert not [body for body in server.heard if tmp_path.name.encode() in body]
