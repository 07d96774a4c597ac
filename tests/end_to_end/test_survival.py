"""Interruptions, full disks, several runners, and keeping an output folder tidy."""

import errno
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import (
    ROOT,
    SMOKE,
    command,
    photo_folder,
    read_manifest,
    read_scores,
    save,
    stamps,
    texture,
    write_experiment,
)
from training_hooks import stopping, weights

from benchmark.running import keys
from benchmark.stages.tasks import task_key
from benchmark.store import Store

pytestmark = pytest.mark.slow

BICUBIC, ZIC = {"method": "bicubic"}, {"method": "zic"}
STEERED = {"ema": 0.8, "keep": "best", "validate_every": 3}
RUN = "run", "e.yaml", *SMOKE


@pytest.fixture(autouse=True)
def data(tmp_path):
    photo_folder(tmp_path / "mine")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it


@pytest.mark.parametrize("method", ["esrgan", "srmd"])  # two optimisers; random numbers in the loss
def test_ctrl_c_after_5_of_12_steps_changes_nothing(cli, monkeypatch, method):
    train = {"steps": 12, "drops": [8 / 12], **STEERED}
    write_experiment("e.yaml", {"method": method}, data="mine", train=train)
    assert cli(*RUN, "--out", "straight").code == 0
    steps = stopping(monkeypatch, 4, lambda: signal.raise_signal(signal.SIGINT))
    for _ in weights("straight"):
        assert cli(*RUN).code == 130
        assert torch.load(next(Path("runs").rglob("checkpoint.ckpt")), weights_only=True)["optimizer_states"]
    assert cli(*RUN).code == 0
    assert steps == list(range(12)) * len(weights("runs"))
    torch.testing.assert_close(weights("runs"), weights("straight"), rtol=0, atol=0)
    curves = [
        [part["record"]["curve"] for part in read_manifest(f"{out}/e")["parts"].values()]
        for out in ("runs", "straight")
    ]
    assert curves[0] == curves[1]
    assert not list(Path("runs").rglob("checkpoint.ckpt"))


def test_twenty_kills_change_nothing(cli):
    train = {"steps": 24, **STEERED}
    write_experiment("e.yaml", BICUBIC, ZIC, {"method": "edsr"}, data="mine", train=train, checkpoint_seconds=0)
    runner = [sys.executable, ROOT / "tests/support/forking_runner.py", *RUN]
    log = subprocess.run(runner, capture_output=True, text=True, timeout=280).stderr
    assert re.findall(r"^-?\d+$", log, re.MULTILINE) == ["-9"] * 20 + ["0"], log
    assert cli(*RUN, "--out", "straight").code == 0
    assert read_scores("runs/e") == read_scores("straight/e")


def test_a_full_disk_stops_the_run_and_loses_nothing(cli, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_experiment("e.yaml", {"method": "edsr"}, data="mine", checkpoint_seconds=0)
    with monkeypatch.context() as patch:
        stopping(patch, 3, lambda: patch.setattr(os, "fsync", full))
        result = cli(*RUN)
    assert (result.code, "the disk is full" in result.err) == (1, True)
    steps = stopping(monkeypatch, None, None)
    assert cli(*RUN).code == 0
    assert steps == [3, 4, 5]


def test_two_runners_train_each_part_once(tmp_path):
    (tmp_path / "counted.py").write_text(
        "from methods.edsr.facts import Edsr\nfrom methods.facts import Facts\n"
        "from methods.edsr.modules import EdsrPart\nimport os, time\n"
        "class Part(EdsrPart):\n"
        "    def on_train_start(self):\n"
        "        print(self.settings.width, file=open('trained', 'a'), flush=True)\n"
        "        time.sleep(0.3)\n"
        "        if self.settings.width == 7:\n"
        "            os.kill(os.getpid(), 9)\n"
        "class Counted(Edsr):\n"
        "    facts = Facts('counted', 'Counted')\n    part = f'{__name__}:Part'\n"
    )

    def start(widths, *options):
        rows = [{"method": "counted.py", "variant": str(w), "settings": {"width": w, "blocks": 1}} for w in widths]
        write_experiment(tmp_path / "e.yaml", *rows, data="mine")
        return lambda: subprocess.Popen(command(*RUN, *options), cwd=tmp_path)

    runner = start([4, 5, 6])
    assert [each.wait(200) for each in [runner(), runner()]] == [0, 0]
    assert sorted((tmp_path / "trained").read_text().split()) == ["4", "5", "6"]
    assert len(read_scores(tmp_path / "runs/e")) == 6

    assert start([7, 8], "--jobs", 2)().wait(200) == 1  # a worker's death fails its own task and no other
    assert {row["variant"] for row in read_scores(tmp_path / "runs/e") if row["value"]} == {"8"}


def test_two_processes_train_as_one_and_score_each_image_once(cli, tmp_path):
    (tmp_path / "s.yaml").write_text("{train: [scene0], test: [scene1, scene2, scene3]}")
    write_experiment(
        "e.yaml", {"method": "edsr"}, data="mine", split_file="s.yaml", train={"steps": 12}, checkpoint_seconds=0
    )
    result = cli(*RUN, "--devices", 2)
    assert result.code == 0, result.err
    assert cli(*RUN, "--out", "one").code == 0
    both, one = (
        [float(r["value"]) for r in read_scores(f"{out}/e") if r["metric"] == "psnr"] for out in ("runs", "one")
    )
    assert len(both) == 3
    assert both == pytest.approx(one, abs=0.01)
    assert "2 processes" in next(iter(read_manifest("runs/e")["parts"].values()))["record"]["device"]
    assert "edsr trains on 2 of the 3 devices" in cli(*RUN, "--devices", 3).err


def test_damage_is_named_and_redone(cli, tmp_path):
    write_experiment("e.yaml", ZIC, data="mine")
    cli(*RUN)
    scores = read_scores("runs/e")
    names = "pairs/*.npy", "parts/*/record.json", "predictions/*.npy", "scores/*.jsonl"
    damaged = [next(tmp_path.glob(f"runs/_store/{name}")) for name in names]
    for path in damaged:
        path.write_bytes(path.read_bytes()[:200] + b"\n")
    damaged[1].with_name("checkpoint.ckpt").write_bytes(b"junk")
    err = cli(*RUN).err
    assert all(err.count(f"{path.parent.name}/{path.name} is damaged") == 1 for path in damaged)
    assert "checkpoint.ckpt is damaged" in err
    assert read_scores("runs/e") == scores


def test_status(cli, tmp_path, monkeypatch):
    def stages():
        found = json.loads(cli("status", "--json").out)[0]["stages"]
        return {stage: {state: count for state, count in states.items() if count} for stage, states in found.items()}

    broken = {"method": "outside_method:Gain", "settings": {"broken": True}}
    write_experiment("e.yaml", ZIC, broken, data="mine")
    cli(*RUN)
    assert (stages()["train"], stages()["predict"]) == ({"done": 2, "failed": 1}, {"done": 1, "to do": 1})
    with Store(Path("runs")).lock(task_key(next(iter(read_manifest("runs/e")["parts"])))):
        assert "running: zic kernels" in cli("status").out
    monkeypatch.setitem(keys.VERSIONS, "train", 0)
    assert stages()["train"] == {"stale": 2, "failed": 1}
    save(tmp_path / "mine/scene0.png", texture(9))
    assert stages()["prepare"]["stale"] > 0


def test_clean_keeps_what_runs_name(cli, tmp_path, monkeypatch):
    write_experiment("e.yaml", {"method": "edsr"}, data="mine")
    with monkeypatch.context() as patch:  # earlier code
        patch.setitem(keys.VERSIONS, "train", 0)
        cli(*RUN, "--train.steps=3")
    stale = set(weights("runs"))
    cli(*RUN, "--train.steps=2")
    cli(*RUN)
    kept = set(weights("runs")) - stale
    with monkeypatch.context() as patch:  # and another experiment is half way through its training
        stopping(patch, 2, lambda: signal.raise_signal(signal.SIGINT))
        cli("run", write_experiment("half.yaml", {"method": "vdsr"}, data="mine"), *SMOKE)
    files, table = set(tmp_path.glob("runs/**/*.*")), (tmp_path / "runs/e/crops.png").read_bytes()
    assert "predictions: 3" in cli("clean").out
    assert set(tmp_path.glob("runs/**/*.*")) == files
    assert cli("clean", "--yes").code == 0
    assert set(weights("runs")) == kept | stale
    assert cli("clean", "--drop", "e@1", "--yes").code == 0
    assert set(weights("runs")) == kept > set(read_manifest("runs/e")["parts"])
    assert not list(tmp_path.glob("runs/_store/predictions/*.npy"))
    assert list(tmp_path.rglob("checkpoint.ckpt"))
    assert cli("zoom", "mine/scene0.png", "a.png", "--method", "edsr", "--weights", "runs/e").code == 0

    scores = stamps("runs", "scores")
    assert cli(*RUN).code == 0
    assert not list(tmp_path.glob("runs/_store/predictions/*.npy"))
    assert (tmp_path / "runs/e/crops.png").read_bytes() == table
    assert cli(*RUN, "--metrics=psnr,gmsd").code == 0
    assert all(row["value"] for row in read_scores("runs/e"))
    assert scores.items() < stamps("runs", "scores").items()


def test_a_dry_run_estimates_the_disk(cli, tmp_path):
    write_experiment("e.yaml", ZIC, {"method": "zssr"}, data="mine")
    estimate = json.loads(cli(*RUN, "--dry-run", "--json").out)["estimate"]
    assert not (tmp_path / "runs").exists()
    assert min(estimate["seconds"].values()) > 0
    assert "ZSSR" in estimate["not_counted"][0]
    cli(*RUN)
    assert estimate["bytes"] == pytest.approx(
        sum(f.stat().st_size for f in tmp_path.glob("runs/_store/p*/**/*") if f.suffix in (".npy", ".pt")), rel=0.3
    )
    assert json.loads(cli(*RUN, "--dry-run", "--json").out)["estimate"]["bytes"] == 0
    cli("run", "ablations", "--seeds", 100, "--scales=2,3,4", "--grid.seeds=100", "--dry-run").refused("11,100 trials")


def test_download_and_then_no_network(cli, tmp_path, vgg16, needs):
    needs("strace")
    assert cli("download", "ablations").out == f"vgg16: {vgg16}\n"
    write_experiment("e.yaml", ZIC, data="mine")
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,bind", "-o", "trace"]
    subprocess.run([*trace, *command("run", "e.yaml", "--profile", "smoke")], check=True, timeout=200)
    calls = (tmp_path / "trace").read_text().splitlines()
    assert any("AF_UNIX" in call for call in calls)  # W&B's own service, so the trace did follow it
    assert not [call for call in calls if "AF_INET" in call and "bind(" not in call]
    assert all(row["value"] for row in read_scores("runs/e"))
