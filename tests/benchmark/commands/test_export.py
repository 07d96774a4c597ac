"""Weights and predictions go out as named files, and come back with the same scores."""

import json
from pathlib import Path

import pytest
from helpers import read_scores, save, texture
from safetensors.numpy import load_file
from user_method import MINE, edit

ROWS = [{"method": "bicubic"}, MINE, {"method": "zic"}, {"method": "ikc"}]


def psnr(run, **wanted):
    rows = [row for row in read_scores(run) if row["metric"] == "psnr" and wanted.items() <= row.items()]
    assert rows
    return [float(row["value"]) for row in rows]


def test_weights_load_back_without_the_run(project, cli):
    project.experiment(*ROWS, seeds=2)
    project.run()
    project.run("--methods", "bicubic")
    assert cli("export", "e@1", "--what", "weights", "--to", "my weights").code == 0
    names = {f"{method}-full-x4-seed{seed}.safetensors" for method in ("mine", "zic", "ikc") for seed in (0, 1)}
    assert {path.name for path in Path("my weights").iterdir()} == names
    assert "net.0.weight" in load_file("my weights/mine-full-x4-seed1.safetensors")
    cli("export", "e@1", "--what", "weights", "--to", "my weights").refused("exists")
    cli("export", "e", "--what", "weights").refused("trained no weights")
    photo, file = "photos of mine/scene0.png", "my weights/ikc-full-x4-seed1.safetensors"
    cli("zoom", photo, "run.png", "--method", "ikc", "--weights", "runs/e@1", "--seed", 1)
    assert "ikc/full x4 of e@1" in cli("zoom", photo, "file.png", "--weights", file).err
    assert Path("run.png").read_bytes() == Path("file.png").read_bytes()
    cli("zoom", photo, "a.png", "--weights", file, "--method", "edsr").refused("weights of ikc")
    cli("zoom", photo, "a.png", "--weights", file, "--width=40").refused("other settings", "--width")

    project.experiment({"method": "bicubic"})
    for reference, name in (("mine.py", "mine"), ("zic", "zic"), ("ikc", "ikc")):
        file = f"my weights/{name}-full-x4-seed1.safetensors"
        project.run("--out", "again", "--method", reference, "--weights", file)
        assert psnr("again/e", method=name) == psnr("runs/e@1", method=name, seed="1")
        assert f"{Path(file).name} (photos of mine (simulated))" in Path("again/e/table.md").read_text()
    assert project.trainings == 2


def test_predictions_are_the_scored_pictures_even_after_clean(project, cli, tmp_path):
    for split, seeds in (("train", [0]), ("test", [1, 2])):
        for seed in seeds:
            save(tmp_path / f"pairs/{split}/HR/é {seed}#1.png", texture(seed, 96, 96))
            save(tmp_path / f"pairs/{split}/LR/é {seed}#1.png", texture(seed, 96, 96)[1::4, 1::4])
    project.experiment(MINE, data="pairs", protocol="classic")
    project.run()
    project.run("--train.lr=0.1")
    assert cli("export", "e@1", "--what", "predictions", "--to", "before").code == 0
    folder = "mine-full/pairs/x4"
    scored = json.loads(
        cli("score", f"before/{folder}", "pairs/test/HR", "--protocol=classic", "--scale=4", "--json").out
    )
    assert [image["psnr"] for image in scored["images"].values()] == pytest.approx(psnr("runs/e@1"), abs=1e-9)

    cli("clean", "--yes")
    assert cli("export", "e@1", "--what", "predictions", "--to", "after").code == 0
    for name in ("é 1#1.png", "é 2#1.png"):
        assert Path("after", folder, name).read_bytes() == Path("before", folder, name).read_bytes()
    edit("arch.py", "0.10", "0.90")
    cli("export", "e@1", "--what", "predictions", "--to", "never").refused("comes out otherwise")
    assert not list(Path("never").iterdir())


def test_inputs_of_an_earlier_run(project, cli):
    project.run("--scales=2")
    project.run()
    assert cli("export", "e@1", "--to", "inputs").code == 0
    assert [path.name for path in Path("inputs/photos of mine").glob("x*")] == ["x2"]
    save(Path("photos of mine/scene0.png"), texture(8, 96, 96))
    cli("export", "e@1", "--to", "changed").refused("has changed since")
