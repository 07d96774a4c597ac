"""What lets a full dataset fit: journals, the index of files, and the budget for predictions."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import rawpy
from helpers import SMOKE, command, read_manifest, read_scores, stamps, wait_for, write_experiment, write_pair
from views import Scene, write_shot

from benchmark.datasets import listing
from benchmark.datasets.discover import find_dataset
from benchmark.datasets.simulated import Simulation
from benchmark.running import budget
from benchmark.running.data import plan_data
from benchmark.store import FileRecord, Store
from benchmark.store.journal import journal_at
from zoomkit import digests

ROWS = {"method": "bicubic"}, {"method": "edsr"}


def write_pairs(count):
    for seed in range(count):
        split = "test" if seed % 2 else "train"
        write_pair(f"d/{split}/LR/{seed}.png", f"d/{split}/HR/{seed}.png", seed)


def held():
    return sum(path.stat().st_size for path in Path("runs/_store/predictions").glob("*.npy"))


def test_a_journal_survives_a_torn_line_and_its_own_replacement(tmp_path):
    store, path = Store(tmp_path), tmp_path / "_store/files/aa.jsonl"
    store.write("files", "aa1", FileRecord(sha256="first"))
    store.write("files", "aa2", FileRecord(sha256="torn"))
    os.truncate(path, path.stat().st_size - 9)
    assert store.read("files", "aa2", FileRecord) is None
    store.write("files", "aa3", FileRecord(sha256="third"))
    store.write("files", "aa1", FileRecord(sha256="again"))
    for _ in range(2):
        found = [store.read("files", key, FileRecord) for key in ("aa1", "aa2", "aa3")]
        assert [record and record.sha256 for record in found] == ["again", None, "third"]
        journal_at.cache_clear()
    store.read("files", "aa1", FileRecord)
    path.unlink()
    for number in range(4, 9):
        store.write("files", f"aa{number}", FileRecord(sha256="new"))
    assert store.keys("files") == [f"aa{number}" for number in range(4, 9)]


def test_a_pair_takes_one_file_and_a_byte_for_each_value(cli):
    write_pairs(8)
    assert cli("run", write_experiment("e.yaml", *ROWS, data="d"), *SMOKE).code == 0
    store = Path("runs/_store")
    sizes = [path.stat().st_size for path in store.glob("pairs/*.npy")]
    assert len(sizes) == 8
    assert max(sizes) < 1.15 * 3 * (96**2 + 24**2)
    assert not [
        path for shelf in ("pairs", "predictions", "scores") for path in (store / shelf).iterdir() if path.is_dir()
    ]
    assert len(list(store.glob("task-locks/*"))) <= 2


def test_planning_decodes_nothing_and_then_opens_nothing(cli, monkeypatch):
    for shot, length in enumerate((140, 35), start=1):
        write_shot(Path(f"SR-RAW/test/00001/{shot:05}.DNG"), Scene(0, (64, 64)), length, 35)
    Path("runs/_store").mkdir(parents=True)

    def plan():
        index = listing.FileIndex(Path("SR-RAW"), store := Store(Path("runs")))
        return plan_data([find_dataset("SR-RAW", Simulation(), [4], index=index)], store).tasks.keys()

    class Undecodable:
        def __init__(self, path, read=rawpy.imread):
            self.sizes = read(path).sizes

        def __enter__(self):
            return self

        def __exit__(self, *details):
            pass

    monkeypatch.setattr(rawpy, "imread", Undecodable)
    first = plan()
    with monkeypatch.context() as patch:
        patch.setattr(listing, "read_header", None)
        patch.setattr(digests, "_sha256", None)
        assert plan() == first
    write_shot(Path("SR-RAW/test/00001/00002.DNG"), Scene(1, (64, 64)), 35, 35)
    assert len(first) == 1
    assert plan() != first


def test_past_the_budget_the_results_are_the_same(cli, monkeypatch):
    write_pairs(12)
    write_experiment("e.yaml", *ROWS, data="d", tone_check=True)
    assert cli("run", "e.yaml", *SMOKE, "--out", "whole").code == 0
    tight = ("run", "e.yaml", *SMOKE, "--predictions_gb=0.0002")
    assert "only the scores and a crop" in cli(*tight).err
    assert 0 < held() <= 200_000
    assert read_scores("runs/e") == read_scores("whole/e")
    assert read_manifest("runs/e")["samples"] == read_manifest("whole/e")["samples"]
    assert Path("runs/e/crops.png").read_bytes() == Path("whole/e/crops.png").read_bytes()

    made = stamps("runs", "predictions")
    Path("runs/e/manifest.json").unlink()
    assert cli(*tight).code == 0
    assert stamps("runs", "predictions") == made
    monkeypatch.setattr(budget, "_MOST_SMALL", 0)
    assert cli("run", "e.yaml", *SMOKE, "--metrics=psnr,gmsd").code == 0
    assert all(row["value"] for row in read_scores("runs/e"))
    assert held() <= 200_000
    assert cli("export", "e", "--what", "predictions", "--to", "all").code == 0
    assert len(list(Path("all").rglob("*.png"))) == 12


@pytest.mark.slow
def test_a_run_past_the_budget_survives_a_kill(cli):
    write_pairs(120)
    arguments = "run", write_experiment("e.yaml", *ROWS, data="d", predictions_gb=0.001), *SMOKE, "--jobs", 2
    with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(stamps("runs", "crops")) > 10)
        process.kill()
    before = stamps("runs", "predictions")
    assert len(before) < 120
    assert cli(*arguments[:-2]).code == cli(*arguments[:-2], "--out", "fresh").code == 0
    assert before.items() < stamps("runs", "predictions").items()
    assert held() <= 1e6
    scores = [[float(row["value"]) for row in read_scores(f"{out}/e")] for out in ("runs", "fresh")]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)
    assert json.loads(cli("status", "--json").out)[0]["stages"]["predict"]["done"] == 120
