"""A real one-node Slurm, and what is handed to sbatch."""

import json
import os
import pickle
import subprocess
import time
from pathlib import Path

import pytest
from helpers import ROOT, SMOKE, photo_folder, read_scores, wait_for, write_experiment

from benchmark import api
from benchmark.commands.slurm import _parameters
from benchmark.config.cluster import read_cluster

SLURM = "--executor", "slurm", "--cluster", "one-node"
METHOD = """
import multiprocessing, os, subprocess, time
from methods.edsr.facts import Edsr
from methods.edsr.modules import EdsrPart
from methods.facts import Facts

class Part(EdsrPart):
    def on_train_batch_start(self, batch, index):
        if job := os.environ.get("SLURM_JOB_ID"):
            print(index, file=open("steps", "a"), flush=True)
            assert multiprocessing.active_children(), "it has no loader"
            if index == 2:  # what Slurm sends before a time limit
                subprocess.run(["scancel", "--signal=USR2", job])
                time.sleep(1)

class Mine(Edsr):
    facts = Facts("mine", "Mine")
    part = f"{__name__}:Part"
"""


@pytest.fixture(scope="module")
def cluster(needs):
    needs("slurmctld", "munged")
    script = ROOT / "scripts/one-node-slurm"
    shell = [script, "sh", "-c", "echo $SLURM_CONF; read done"]
    with subprocess.Popen(shell, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as daemons:
        conf = daemons.stdout.readline().strip()
        assert conf
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SLURM_CONF", conf)
            yield


def drained():
    waiting = subprocess.check_output(["squeue", "-h", "-o", "%A %r"], text=True).splitlines()
    for job in (line.split()[0] for line in waiting if line.endswith("BeginTime")):
        subprocess.run(["scontrol", "update", f"job={job}", "StartTime=now"])  # a requeued job would wait two minutes
    time.sleep(0.3)
    return not waiting


@pytest.mark.slow
def test_an_experiment_survives_its_time_limit_and_has_the_local_scores(cli, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    photo_folder(tmp_path / "my photos é")
    (tmp_path / "mine.py").write_text(METHOD)
    rows = {"method": "bicubic"}, {"method": "mine.py", "settings": {"width": 8, "blocks": 1}}
    run = "run", write_experiment("e.yaml", *rows, data="my photos é", loaders=1), *SMOKE
    result = cli(*run, *SLURM, "--json", "--out", "my 20%tests")
    assert len(json.loads(result.out)["jobs"]) == 5, result.err
    wait_for(drained, 250)
    logs = "".join(path.read_text() for path in tmp_path.glob("my 20%tests/_store/slurm/*.out"))
    assert "Requeued" in logs, logs
    assert (tmp_path / "steps").read_text().split() == list("012345")
    assert cli(*run).code == 0
    there, here = read_scores("my 20%tests/e"), read_scores("runs/e")
    assert [float(row.pop("value")) for row in there] == pytest.approx(
        [float(row.pop("value")) for row in here], abs=1e-4
    )
    assert there == here

    (tmp_path / "later.yaml").write_text("setup: [\"echo 'print()' >> mine.py\"]\ndefault: {cpus: 1}")
    assert cli(*run, "--executor", "slurm", "--cluster", "later.yaml", "--out", "my 20%tests").code == 0
    wait_for(drained)
    assert "changed after it was submitted" in cli("status", "--out", "my 20%tests").out

    (tmp_path / "wrong.yaml").write_text("{default: {cpus: 1}, stages: {score: {partition: nowhere}}}")
    cli(*run, "--executor", "slurm", "--cluster", "wrong.yaml", "--out", "refused").refused("score", "partition")


@pytest.mark.slow
def test_a_sweep_is_shared_among_jobs_that_inherit_nothing_of_this_one(cli, cluster, tmp_path, monkeypatch):
    photo_folder(tmp_path / "mine")
    monkeypatch.setenv("SBATCH_PARTITION", "nowhere")
    monkeypatch.setenv("SLURM_CPU_BIND", "quiet,mask_cpu:0xF000")
    (tmp_path / "s.yaml").write_text("{method: grid, parameters: {method: {value: edsr}, width: {values: [4, 5, 6]}}}")
    (tmp_path / "c.yaml").write_text("default: {partition: main, cpus: 1, jobs: 2, sbatch: {comment: ours}}")
    sweep = "sweep", "s.yaml", "--profile=smoke", "--data", "mine", "--wandb", "disabled"
    assert cli(*sweep, "--executor", "slurm", "--cluster", "c.yaml").code == 0
    assert set(subprocess.check_output(["squeue", "-h", "-o", "%k"], text=True).split()) == {"ours"}
    wait_for(drained, 250)
    logs = "".join(path.read_text() for path in tmp_path.glob("runs/_store/slurm/*.out"))
    assert (tmp_path / "runs/sweep-s/sweep-s-best.yaml").exists(), logs
    assert {row["variant"] for row in read_scores("runs/sweep-s")} == {"width=4", "width=5", "width=6"}


def test_each_stage_has_its_own_resources(cli, tmp_path):
    gpu = read_cluster("gpu")
    train, prepare = (_parameters(gpu, gpu.resources(stage), "x", ["7"]) for stage in ("train", "prepare"))
    assert (train["gres"], train["time"], prepare["gres"], prepare["time"]) == ("gpu:1", 1440, None, 120)
    typed = gpu.resources("train").but(gpu_type="a100")
    assert _parameters(gpu, typed, "x", [])["gres"] == "gpu:a100:1"
    (tmp_path / "c.yaml").write_text("default: {gpu: 1}")
    cli("run", "ablations", *SMOKE, "--executor", "slurm", "--cluster", "c.yaml").refused("did you mean 'gpus'")


@pytest.fixture
def submit(cli, tmp_path, monkeypatch):
    """Submits to a stand-in for sbatch. Returns the options and the variables that the last job was given."""
    (programs := tmp_path / "bin").mkdir()
    for name, body in (("sbatch", 'cp "$1" script; env > variables; echo Submitted batch job 7'), ("srun", "")):
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    photo_folder(tmp_path / "mine")
    write_experiment("e.yaml", {"method": "bicubic"}, data="mine")

    def call(cluster, *options):
        Path("c.yaml").write_text(cluster)
        result = cli("run", "e.yaml", *SMOKE, "--executor", "slurm", "--cluster", "c.yaml", *options)
        assert result.code == 0, result.err
        written = [line.split(" ", 1)[1] for line in Path("script").read_text().splitlines() if "#SBATCH" in line]
        return written, {line.split("=")[0] for line in Path("variables").read_text().split() if "SBATCH_" in line}

    return call


def test_a_cluster_file_reaches_sbatch_as_typed(submit):
    options, _ = submit(
        "default: &all\n  account: 00123\n  qos: 1.10\n  partition: gpu\n  minutes: 2:00:00\n  sbatch:\n"
        "    {begin: 18:00, exclusive: yes, hold: false, kill-on-invalid-dep: yes, job-name: mine, nice: 010}\n"
        "stages:\n  report: {<<: *all, partition: null, constraint: no}"
    )
    typed = "account=00123", "qos=1.10", "time=120", "begin=18:00", "exclusive", "nice=010", "constraint=no"
    assert {f"--{option}" for option in (*typed, "kill-on-invalid-dep=yes")} <= set(options)
    assert [option for option in options if option.startswith(("--hold", "--partition", "--job"))] == [
        "--job-name=mine"
    ]


@pytest.mark.parametrize(
    ("limit", "minutes"),
    [("010", 10), ("10:30", 11), ("1:30:00", 90), ("1-2", 1560), ("1-0:30", 1470), ("2-0:0:1", 2881)],
)
def test_a_time_limit_is_read_as_slurm_reads_it(tmp_path, limit, minutes):
    (tmp_path / "c.yaml").write_text(f"default:\n  minutes: {limit}")
    assert read_cluster(str(tmp_path / "c.yaml")).resources("train").minutes == minutes


def test_variables_count_only_where_the_cluster_file_is_silent(submit, monkeypatch):
    names = "PARTITION", "TIMELIMIT", "MEM_PER_CPU", "GPUS", "RESERVATION", "SIGNAL", "ARRAY_INX", "ACCOUNT"
    for name in names:
        monkeypatch.setenv(f"SBATCH_{name}", "1")
    given = "default: {partition: a, minutes: 9, memory_gb: 1, gpus: 0, sbatch: {reservation: b}}"
    assert submit(given)[1] == {"SBATCH_ACCOUNT"}
    assert submit("default: {cpus: 1}")[1] == {
        f"SBATCH_{name}" for name in names if name not in ("SIGNAL", "ARRAY_INX")
    }


def test_jobs_get_the_device_and_an_output_folder_with_a_per_cent_sign(submit, monkeypatch):
    options, _ = submit("default: {cpus: 1}", "--device", "cpu", "--out", "20%train%j")
    assert [path.name for path in Path().glob("20*")] == ["20%train%j"]
    log = Path(next(option for option in options if option.startswith("--output")).partition("=")[2])
    assert "%" not in str(log.parent)
    assert log.parent.samefile("20%train%j/_store/slurm")
    devices = []
    monkeypatch.setattr(api, "run", lambda config, store, options, share: devices.append(options.device))
    pickle.loads((log.parent / "7_submitted.pkl").read_bytes()).function()
    assert devices == ["cpu"]
