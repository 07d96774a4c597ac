"""The migration, on folders that the releases of format 1 (80306a6) and format 2 (5ce1916) really wrote.

In `formats-1-and-2` the first made a sweep, a kernel study and three runs, each of which replaced the one before. The
second then made `study@2`, with `--reuse-stale tiny`.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from helpers import ROOT, command, read_manifest, stamps

from benchmark.datasets.pairs import PairRecord
from benchmark.results.runs import find_run
from benchmark.store import FORMAT, Store
from benchmark.store.journal import journal_text
from benchmark.store.records import MethodRecord, PartRecord, PredictionRecord, ScoreRecord
from methods.edsr.facts import Edsr
from methods.facts import Training
from methods.retired.earlier import upgrade_settings
from zoomkit.errors import UserError

RUNS = Path("runs")


@pytest.fixture(autouse=True)
def mixed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(ROOT / "tests/support/formats-1-and-2.tar.xz")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def formats(out=RUNS):
    records = [json.loads(path.read_bytes()) for path in out.rglob("[!.]*.json") if "indexes" not in path.parts]
    for path in out.glob("_store/*/??.jsonl"):
        records += [json.loads(line)["record"] for line in path.read_bytes().splitlines()[1:]]
    return {record["format"] for record in records}


@pytest.mark.parametrize(
    "opening",
    [lambda: Store(RUNS).keys("parts"), lambda: find_run("runs/study@1", Path("elsewhere"))],
    ids=["its store", "a run by its path"],
)
def test_the_first_use_upgrades_every_record_and_the_second_writes_nothing(opening):
    assert formats() == {1, 2}
    weights = {path: data for path, data in contents(RUNS).items() if path.suffix == ".pt"}
    times = stamps(RUNS, "parts"), stamps(RUNS, "plans")
    opening()
    upgraded = contents(RUNS)
    assert formats() == {FORMAT}
    assert weights.items() <= upgraded.items()
    assert (stamps(RUNS, "parts"), stamps(RUNS, "plans")) == times
    opening()
    assert contents(RUNS) == upgraded


def test_records_of_format_1_gain_what_only_its_plans_knew():
    plan_files = list(RUNS.glob("_store/plans/*/record.json"))
    for path in plan_files:  # As if the project had not moved.
        path.write_text(path.read_text().replace("/tmp/project", str(Path.cwd())))
    run = find_run("study@1", RUNS)
    store, tiny = run.store, run.manifest.variants[1]
    assert store.get("methods", tiny.record, MethodRecord).reference == str(Path("tiny.py").absolute())
    key = next(series.records[0] for series in run.manifest.scores if series.method == "tiny")
    score = store.get("scores", key, ScoreRecord)
    sensor = store.get("pairs", score.pair, PairRecord).sensor
    assert sensor is not None
    assert store.get("predictions", score.prediction, PredictionRecord).sensor == sensor


def test_clean_keeps_weights_and_checkpoints_that_only_a_plan_of_format_1_names(cli):
    named = {*read_manifest("runs/study")["parts"], *read_manifest("runs/study@1")["parts"]}
    interrupted = next(path for path in RUNS.glob("_store/parts/22b2*") if path.name not in named)
    (interrupted / "record.json").unlink()
    (interrupted / "weights.pt").rename(interrupted / "checkpoint.ckpt")
    before = {*RUNS.rglob("weights.pt"), interrupted / "checkpoint.ckpt"}
    assert cli("clean", "--yes").code == 0
    assert all(path.exists() for path in before)


def test_an_old_run_that_is_copied_in_later_is_upgraded_too():
    shutil.copytree("runs/study@1", "later")
    expected = find_run("study@1", RUNS).manifest
    assert find_run("./later", RUNS).manifest == expected  # It has no store here, and is only read.
    assert read_manifest("later")["format"] == 1
    shutil.move("later", "runs/copied")
    assert find_run("copied", RUNS).manifest == expected
    assert formats() == {FORMAT}


def test_a_run_of_another_folder_that_is_linked_in_is_left_alone():
    shutil.copytree(RUNS, "theirs")
    (RUNS / "their-study").symlink_to(Path("theirs/study@1").absolute())
    before = contents("theirs")
    Store(RUNS).keys("parts")
    assert read_manifest("runs/study@1")["format"] == FORMAT
    assert contents("theirs") == before


def test_clean_keeps_the_weights_of_a_run_in_a_subfolder_that_has_a_store_of_its_own(cli):
    weights = [RUNS / "_store/parts" / key / "weights.pt" for key in find_run("study@1", RUNS).manifest.parts]
    assert weights
    (RUNS / "archive/_store").mkdir(parents=True)
    for name in ("study@1", "study"):
        shutil.move(RUNS / name, RUNS / "archive")
    assert cli("clean", "--yes").code == 0
    assert all(path.exists() for path in weights)


def test_every_training_among_a_methods_settings_is_upgraded():
    stored = read_manifest("runs/study")["variants"][1]["settings"]["train"]
    with pytest.raises(ValueError, match="does nothing"):
        Training.model_validate(stored)
    settings = upgrade_settings("own", {"finetune": stored, "stages": [{"budget": stored}]}, 2)
    for train in (settings["finetune"], settings["stages"][0]["budget"]):
        assert Training.model_validate(train).steps == stored["steps"]


def test_a_part_of_format_2_states_all_that_a_new_one_does():
    """With a key missing, no plan would find the part again, and the key would be blamed for a retraining."""
    new = Edsr().parts(2)["network"].public()
    store = Store(RUNS)
    stored = [store.read("parts", key, PartRecord) for key in store.keys("parts")]
    named = [part.record for part in find_run("study@2", RUNS).manifest.parts.values()]
    specs = [record.spec.model_dump() for record in (*stored, *named) if record.dependencies and record.spec.train]
    assert len(specs) > 1
    for spec in specs:
        assert (new.keys() - spec.keys(), new["train"].keys() - spec["train"].keys()) == (set(), set())


def test_damaged_and_newer_files_are_left_as_they_are():
    torn, newer, strange = RUNS / "study/manifest.json", RUNS / "kernels/manifest.json", RUNS / "notes/manifest.json"
    torn.write_bytes(torn.read_bytes()[:500])
    newer.write_text('{"format": 99}')
    strange.parent.mkdir()
    strange.write_text('{"format": 1, "name": "another program"}')
    cut = next(RUNS.glob("_store/pairs/*/target.npy"))
    cut.write_bytes(cut.read_bytes()[:300])
    before = {path: path.read_bytes() for path in (torn, newer, strange, cut)}
    assert find_run("study@1", RUNS).manifest.format == FORMAT
    assert before.items() <= contents(RUNS).items()


def test_a_newer_folder_is_refused():
    (RUNS / "_store/format.json").write_text('{"format": 99}')
    with pytest.raises(UserError, match="newer zoombench"):
        Store(RUNS).keys("parts")


def test_it_waits_until_an_older_release_has_finished_and_then_shuts_it_out():
    with FileLock(RUNS / "_store/locks/task"):
        assert find_run("study@1", RUNS).manifest.format == FORMAT
        with pytest.raises(UserError, match="can only be read"):
            Store(RUNS).lock("task")
        assert formats() == {1, 2}
    Store(RUNS).lock("task")
    with pytest.raises(FileExistsError):  # Both older releases do this before any task, and before they keep a run.
        (RUNS / "_store/locks").mkdir(exist_ok=True)


def test_thirty_thousand_records_take_one_write_for_each_journal(monkeypatch):
    line = next(RUNS.glob("_store/scores/??.jsonl")).read_bytes().splitlines()[1]
    record = json.dumps(json.loads(line)["record"]).encode()
    for name in ("00", "01", "02"):
        records = {f"{name}{index:018x}": record for index in range(10_000)}
        (RUNS / f"_store/scores/{name}.jsonl").write_bytes(journal_text(records))
    flushed = []
    monkeypatch.setattr("os.fsync", flushed.append)
    assert len(Store(RUNS).keys("scores")) > 30_000
    assert len(flushed) < 200
    assert formats() == {FORMAT}


@pytest.mark.parametrize("stride", [151, pytest.param(3, marks=pytest.mark.slow)])
def test_a_kill_at_any_write_changes_nothing_in_the_end(stride):
    script = [sys.executable, ROOT / "tests/support/killed_upgrades.py", RUNS, str(stride)]
    found = json.loads(subprocess.run(script, stdout=subprocess.PIPE, check=True).stdout)
    assert found["writes"] > 200
    assert found["harmed"] == []


@pytest.mark.slow
def test_four_processes_at_once_upgrade_it_once():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(command("history", "--json"), **pipes) for _ in range(4)]
    printed, said = zip(*(process.communicate() for process in processes), strict=True)
    assert [process.returncode for process in processes] == [0] * 4
    assert (len(set(printed)), "".join(said).count("Upgrading")) == (1, 1)
    assert formats() == {FORMAT}
