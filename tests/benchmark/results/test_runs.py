"""Runs are kept whole, can be named, and keep their weights."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import read_scores, save, stamps, texture
from PIL import Image
from scipy import stats
from user_method import MINE, edit
from wandb_doubles import wandb_records

from benchmark import api
from benchmark.results import runs

pytestmark = pytest.mark.slow

PHOTO = "photos of mine/scene0.png"


def history(cli, *arguments):
    return json.loads(cli("history", *arguments, "--json").out)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def zoomed(cli, weights, *options):
    result = cli("zoom", PHOTO, "zoomed.png", "--overwrite", "--method", "mine.py", "--weights", weights, *options)
    assert result.code == 0, result.err
    return result.err, np.asarray(Image.open("zoomed.png")).tobytes()


def test_an_earlier_run_stays_whole_and_can_be_named(project, cli):
    project.run("--profile", "quick", "--train.patch=16")
    first, (_, picture) = contents("runs/e"), zoomed(cli, "runs/e")
    Path("runs/e/notes.md").write_text("mine")
    assert "kept as e@1" in project.run("--train.lr=0.1").err
    project.run("--train.lr=0.1", "--tile=999", "--jobs", 1)
    assert contents("runs/e@1") == first
    assert Path("runs/e/notes.md").exists()
    assert [(run["run"], run["profile"], run["latest"]) for run in history(cli, "e")] == [
        ("e@1", "quick", False),
        ("e@2", "smoke", True),
    ]
    assert "--train.lr=0.1" in history(cli)[1]["command"]

    for name in ("table.tex", "report.html"):
        Path("runs/e@1", name).unlink()
    assert cli("tables", "e@1").code == cli("report", "runs/e@1").code == cli("tables", "e@2").code == 0
    assert contents("runs/e@1") == first
    assert cli("leaderboard", "add", "e@1").code == 0
    cli("leaderboard", "add", "e", "--name", "smoke").refused("smoke")
    cli("tables", "e@3").refused("e@1, e@2")

    said, same = zoomed(cli, "runs/e")
    assert ("of e@1 (profile quick)" in said, same) == (True, picture)
    said, other = zoomed(cli, "runs/e@2")
    assert "of e@2 (profile smoke)" in said
    assert other != picture


def test_a_typo_and_clean_lose_no_weights(project, cli):
    good = project.scores()
    _, picture = zoomed(cli, "runs/e")
    edit("arch.py", "squash(super", "sqash(super")
    project.run(code=1)
    assert [run["failures"] > 0 for run in history(cli)] == [False, True]
    assert cli("clean", "--yes").code == 0
    edit("arch.py", "sqash(super", "squash(super")
    assert zoomed(cli, "runs/e")[1] == picture
    before = stamps("runs", "parts")
    assert (project.scores(), stamps("runs", "parts")) == (good, before)


def test_dropping_runs_is_a_request_of_its_own(project, cli):
    for steps in (1, 2, 3, 4):
        project.run(f"--train.steps={steps}")
    Path("runs/e@1/notes.md").write_text("mine")
    cli("clean", "--yes")
    assert len(stamps("runs", "parts")) == 4
    assert "the run e@1" in cli("clean", "--drop", "e@1").out
    assert len(history(cli)) == 4
    cli("clean", "--drop", "e@4", "--yes").refused("latest")
    cli("clean", "--drop", "e@1", "--yes")
    assert (len(stamps("runs", "parts")), list(contents("runs/e@1"))) == (3, [Path("notes.md")])
    cli("clean", "--keep-last", 2, "--yes")
    project.run("--train.steps=5")
    assert [run["run"] for run in history(cli)] == ["e@3", "e@4", "e@5"]
    assert len(stamps("runs", "parts")) == 3


def test_clean_frees_the_pairs_of_changed_files_only(project, cli):
    project.run()
    project.run("--scales=2")
    cli("clean", "--yes")
    before = set(Path("runs/_store/pairs").glob("*.npy"))
    assert len(before) == 6
    save(Path(PHOTO), texture(9, 96, 96))
    project.run()
    cli("clean", "--yes")
    after = set(Path("runs/_store/pairs").glob("*.npy"))
    assert (len(before - after), len(after - before)) == (2, 1)
    Path("photos of mine").rename("elsewhere")
    cli("clean", "--yes")
    assert set(Path("runs/_store/pairs").glob("*.npy")) == after


def test_a_kill_while_a_run_is_put_aside_loses_and_repeats_nothing(project, cli, monkeypatch):
    project.run()
    put_aside = runs._put_aside

    def then_die(*arguments):
        put_aside(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(runs, "_put_aside", then_die)
        project.run("--seeds", 2, code=130)
    assert [run["run"] for run in history(cli)] == ["e@1"]
    project.run("--seeds", 2)
    assert [run["run"] for run in history(cli)] == ["e@1", "e@2"]


def test_a_kill_before_the_tables_leaves_no_other_runs_tables(project, cli, monkeypatch):
    def die(*arguments):
        raise KeyboardInterrupt

    project.run()
    assert cli("tables", "e", "--reported").code == 0
    with monkeypatch.context() as patch:
        patch.setattr(api, "write_views", die)
        project.run("--train.lr=0.1", code=130)
    assert [path for path, data in contents("runs/e").items() if data and path.suffix != ".png"] == [Path(runs.FILE)]
    project.run("--train.lr=0.2")
    kept = read_scores("runs/e@2")
    assert cli("tables", "e@2").code == 0
    assert kept == read_scores("runs/e@2") != read_scores("runs/e@1")


@pytest.mark.parametrize("damage", [lambda data: data[:300], lambda data: data.replace(b'"scores"', b'"lost"')])
def test_an_unreadable_manifest_is_put_aside_and_stops_clean(project, cli, damage):
    project.run()
    manifest = Path("runs/e/manifest.json")
    manifest.write_bytes(damage(manifest.read_bytes()))
    first = contents("runs/e")
    assert "kept as e@1, though its manifest cannot be read" in project.run("--train.steps=1").err
    assert first.items() <= contents("runs/e@1").items()
    assert [run["run"] for run in history(cli)] == ["e@2"]
    cli("clean", "--yes").refused("e@1/manifest.json")
    assert len(stamps("runs", "parts")) == 2
    shutil.rmtree("runs/e@1")
    assert cli("clean", "--yes").code == 0
    assert len(stamps("runs", "parts")) == 1


@pytest.mark.parametrize("place", ["archive/e", "archive/2024/.first try"])
def test_a_run_that_was_moved_deeper_keeps_its_weights(project, cli, place):
    project.run()
    _, picture = zoomed(cli, "runs/e")
    Path("runs", place).parent.mkdir(parents=True)
    Path("runs/e").rename(Path("runs", place))
    Path("runs/archive/manifest.json").write_text('{"name": "of another program"}')
    assert cli("clean", "--yes").code == 0
    assert zoomed(cli, Path("runs", place))[1] == picture


def test_clean_keeps_the_runs_that_a_kept_run_starts_from(project, cli):
    project.run("--train.steps=1")
    project.run()
    project.run("--settings.mine.start_from=runs/e@2")
    project.run("--settings.mine.start_from=runs/e@3")
    cli("clean", "--drop", "e@3", "--yes").refused("e@4 starts from e@3")
    assert "e@2 stays, because e@3 starts from it" in cli("clean", "--keep-last", 1, "--yes").err
    assert [run["run"] for run in history(cli)] == ["e@2", "e@3", "e@4"]


@pytest.mark.parametrize("again", [(), ("--drop", "e@1"), ("--keep-last", 1)])
def test_the_next_clean_finishes_one_that_was_killed(project, cli, again):
    project.run()
    project.run("--train.steps=1")
    for name in ("manifest.json", "scores.csv"):  # These go first.
        Path("runs/e@1", name).unlink()
    assert "what is left of the run e@1" in cli("clean", *again, "--yes").out
    assert not Path("runs/e@1").exists()
    assert len(stamps("runs", "parts")) == 1


def test_what_a_failed_training_left_stays_until_its_command_succeeds(project, cli):
    project.run()
    (key,) = stamps("runs", "parts")
    left = Path("runs/_store/parts", key.partition("-")[0] + "-other")
    left.mkdir()
    for name in ("checkpoint.ckpt", "best.safetensors"):
        (left / name).write_bytes(b"weights")
    edit("arch.py", "squash(super", "sqash(super")
    project.run(code=1)
    assert cli("clean", "--yes").code == 0
    assert len(contents(left)) == 2
    edit("arch.py", "sqash(super", "squash(super")
    project.run()
    assert "checkpoints and best weights of trainings that did not finish" in cli("clean").out


def test_compare(project, cli, tmp_path):
    for index in range(3, 8):
        save(tmp_path / f"photos of mine/scene{index}.png", texture(index, 64, 64))
    Path("split.yaml").write_text(f"train: [scene0]\ntest: {[f'scene{index}' for index in range(1, 8)]}")
    project.experiment({"method": "bicubic"}, MINE, split_file="split.yaml")
    project.run()
    edit("arch.py", "0.10", "0.90")
    project.run("--settings.mine.width=6")
    found = json.loads(cli("compare", "e@1", "e", "--json").out)
    assert (found["settings"], found["code"], found["data"]) == (["width: 4 to 6 (mine/full)"], ["arch.py (GAIN)"], [])
    first, second = (
        np.array(
            [float(row["value"]) for row in read_scores(run) if (row["method"], row["metric"]) == ("mine", "psnr")]
        )
        for run in ("runs/e@1", "runs/e")
    )
    bicubic, mine = (each for each in found["scores"] if each["metric"] == "psnr")
    low, high = stats.ttest_rel(second, first).confidence_interval()
    assert (bicubic["difference"], mine["interval"]) == (0, pytest.approx({"low": low, "high": high}))
    assert f"{mine['difference']:+.2f}" in cli("compare", "e@1", "e@2").out

    save(tmp_path / "photos of mine/scene7.png", texture(70, 64, 64))
    project.run("--settings.mine.width=6")
    found = json.loads(cli("compare", "e@2", "e@3", "--json").out)
    assert found["data"] == ["photos of mine (simulated) ×4: their test files, split or settings differ"]
    assert {each["difference"] for each in found["scores"]} == {None}


def test_zoom_asks_which_sensors_model(project, cli):
    project.experiment(MINE, train_on="sensor", simulation={"sensors": ["dslr", "phone"], "training_pairs": 1})
    project.run()
    cli("zoom", PHOTO, "a.png", "--method", "mine.py", "--weights", "runs/e").refused("dslr", "phone", "--train-data")
    (said, phone), (_, dslr) = (zoomed(cli, "runs/e", "--train-data", sensor) for sensor in ("phone", "dslr"))
    assert ": phone" in said
    assert phone != dslr


def test_zoom_with_a_basicsr_run_finds_its_options(project, cli, basicsr):
    import torch

    network = {"type": "MSRResNet", "num_feat": 4, "num_block": 1, "upscale": 4}
    Path("options").mkdir()
    Path("options/net.yml").write_text(json.dumps({"network_g": network}))
    torch.save({"params": basicsr.archs.build_network(network).state_dict()}, "net.pth")
    project.experiment({"method": "basicsr", "settings": {"weights": "net.pth", "options": "options/net.yml"}})
    project.run()
    given = "--weights", "net.pth", "--options=options/net.yml"
    assert cli("zoom", PHOTO, "direct.png", "--method", "basicsr", *given).code == 0
    result = cli("zoom", PHOTO, "from-run.png", "--method", "basicsr", "--weights", "runs/e")
    assert Path("from-run.png").read_bytes() == Path("direct.png").read_bytes(), result.err


def test_only_our_own_files_go_to_wandb(project):
    Path("runs/e").mkdir(parents=True)
    Path("runs/e/notes.md").write_text("private")
    project.run("--wandb", "offline")
    records = [record for path in Path("runs/wandb").glob("offline-*/*.wandb") for record in wandb_records(path)]
    staged = {each.path for record in records for each in record.artifact.manifest.contents}
    assert "table.md" in staged
    assert "notes.md" not in staged
