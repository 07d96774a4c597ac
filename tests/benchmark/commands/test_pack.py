"""`pack RUN` and `verify PACK`."""

import argparse
import gzip
import io
import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import SMOKE, read_scores, save, texture, write_experiment, write_pair
from own_models import publish_model
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from benchmark.commands.pack import anonymity, writing
from benchmark.commands.pack.anonymity import Traces
from benchmark.commands.pack.contents import Pack, read_pack, read_run
from benchmark.commands.pack.files import Files
from benchmark.commands.pack.results import results_of
from benchmark.commands.pack.weights import bare_checkpoint, may_pass_on
from benchmark.config.models import find_published
from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.sets import Features
from zoomkit.digests import sha256_of

NETWORK = '''"""By jdoe, in /home/jdoe/project."""
import os
from torch import nn
from blocks.gain import gain

class Net(nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 3 * scale**2, 3, padding=1), nn.PixelShuffle(scale))
        self.gain = gain(os.path.dirname(__file__) + "/data/gain.txt")

    def forward(self, x):
        return self.gain * self.body(x)
'''
OWN_FILES = {
    "arch.py": NETWORK,
    "blocks/gain.py": "def gain(path):\n    with open(path) as file:\n        return float(file.read())\n",
    "data/gain.txt": "0.1",
    "losses.py": "def cubed(prediction, target):\n    return (prediction - target).abs().pow(3).mean()\n",
    "metric.py": "def gap(prediction, target, higher_is_better=False):\n    return abs(prediction - target).mean()\n",
    "private.py": "SECRET = 1\n",
}


def assert_anonymous(pack, *words):
    for path in filter(Path.is_file, Path(pack).rglob("*")):
        assert not [word for word in ("jdoe", "/home/", *words) if str(word).encode() in path.read_bytes()], path


def resealed(pack, place):
    """As someone would who hides a change."""
    values = json.loads((pack / "pack.json").read_bytes())
    values["files"][place] = sha256_of(pack / place)
    (pack / "pack.json").write_text(json.dumps(values))


def forged(pack, change):
    """Changes the first series of scores, and all that follows from it."""
    run = read_run(pack)
    run = run.but(scores=(change(run.scores[0]), *run.scores[1:]))
    texts = results_of(run, read_pack(pack).styles, False) | {"results/run.json": run.model_dump_json()}
    for place, text in texts.items():
        (pack / place).write_text(text, "utf-8")
        resealed(pack, place)


def edited(pack, place, old, new):
    text = (pack / place).read_text("utf-8")
    assert old in text
    (pack / place).write_text(text.replace(old, new, 1), "utf-8")
    resealed(pack, place)


@pytest.fixture(autouse=True)
def author(monkeypatch):
    monkeypatch.setattr(writing, "own_names", lambda: {"jdoe"})


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("x = '/home/jdoe/set/a.png'  # JDoe's", "x = 'a.png'  # anonymous's"),
        (r"x = r'C:\Users\jdoe'", "x = r'~'"),
        (r"x = r'C:\Users\Jane Doe\My Lab\a.png'", "x = r'a.png'"),
        ("x = 1  # See /Users/Jane Doe/a.txt or /gpfs/lab/b.txt", "x = 1  # See a.txt or b.txt"),
        ("x = a /b/c + f'{d}/data/e' + '/x4/lr' + 'https://h.org/data/x'", None),
        ("__author__ = 'jdoe'", "__author__ = 'anonymous'"),
    ],
)
def test_code_loses_only_what_tells_its_author(text, cleaned):
    traces = Traces({"jdoe"})
    assert traces.without_names(traces.without_paths(text)) == (cleaned or text)
    assert bool(traces.in_file(text.encode())) == bool(cleaned)


def written(write):
    write(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("name", ["jdoe", "José Doe"])
@pytest.mark.parametrize(
    "file_with",
    [
        lambda text: written(lambda file: torch.save({"w": torch.ones(2), "by": text}, file)),
        lambda text: written(lambda file: torch.save({"by": text}, file, _use_new_zipfile_serialization=False)),
        lambda text: safetensors.torch.save({"w": torch.ones(2)}, {"by": text}),
        lambda text: written(lambda file: np.savez_compressed(file, **{text: np.ones(2)})),
        lambda text: gzip.compress(f"by {text}".encode()),
        lambda text: f"by {text}".encode("utf-16"),
    ],
)
def test_a_name_is_found_in_any_kind_of_file(file_with, name):
    assert Traces({name}).in_file(file_with(name)) == name
    assert not Traces({name}).in_file(file_with("someone"))


def test_the_machine_is_among_the_names(monkeypatch):
    monkeypatch.setattr(anonymity.socket, "gethostname", lambda: "vision7.lab.example")
    assert {"vision7", "vision7.lab.example"} <= anonymity.own_names()


def test_code_brings_no_hidden_file_and_no_picture_of_the_data(tmp_path):
    (tmp_path / ".env").write_text("KEY=1")
    for name in ("set/unused.png", "kernel.png"):
        save(tmp_path / name, texture(0, 16, 16))
    files = Files(tmp_path / "pack", Traces(()), set(), {(tmp_path / "set").resolve()})
    for name in (".env", "set/unused.png", "kernel.png"):
        files.copy(tmp_path / name, f"code/{name}")
    assert [path.name for path in (tmp_path / "pack/code").rglob("*")] == ["kernel.png"]


def test_a_checkpoint_keeps_only_its_numbers(tmp_path):
    options = argparse.Namespace(folder="/home/jdoe/runs")
    torch.save({"params": {"w": torch.ones(2)}, "args": options, "by": "jdoe"}, path := tmp_path / "net.pth")
    assert "/home/jdoe" in Traces(()).in_file(path.read_bytes())
    path.write_bytes(bare_checkpoint(path))
    assert b"jdoe" not in path.read_bytes()
    assert list(kept := torch.load(path, weights_only=True)) == ["params"] and kept["params"]["w"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("licence", "may"),
    [
        ("MIT", True),
        ("Apache-2.0", True),
        ("CC BY-NC 4.0", False),
        ("none stated", False),
        ("MIT, research only", False),
    ],
)
def test_only_a_permissive_licence_lets_weights_be_packed(licence, may):
    assert may_pass_on(find_published("vdsr").but(licence=licence)) == may


@pytest.mark.parametrize("place", ["../a.py", "/a.py", "C:\\a.py", "a\\..\\..\\b"])
def test_a_pack_names_no_file_outside_itself(place):
    values = {"experiment": "e", "profile": "smoke", "tables_by": "", "rows": [], "datasets": []}
    with pytest.raises(ValueError, match="outside the pack"):
        Pack.model_validate(values | {"versions": {}, "hardware": "", "files": {place: ""}})


@pytest.mark.slow
def test_every_kind_of_row(cli, project, tmp_path, empty_mirror, monkeypatch):
    home, pack = tmp_path / "jdoe", tmp_path / "sent"
    for name, text in OWN_FILES.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    for index in range(3):
        save(home / f"train/HR/t{index}.png", texture(index + 10))
    for index in range(2):
        write_pair(home / f"mine/LR/s{index}.png", home / f"mine/HR/s{index}.png", index, scale=2)
        save(home / f"rival/s{index}.png", texture(index + 5, 96, 96))
    publish_model(empty_mirror, monkeypatch, tmp_path / "models.yaml", licence="research only")
    own = {"network": "arch.py:Net", "skip": True, "loss": {"losses.py:cubed": 1}}
    write_experiment(
        home / "paper.yaml",
        {"method": "bicubic"},
        {"method": "module", "settings": own},
        {"model": "tiny"},
        {"model": "tiny", "fine_tune": True},
        {"method": "external", "settings": {"predictions": "rival"}},
        data=[{"name": "mine", "targets": "mine/HR", "inputs": "mine/LR"}],
        train_data=[{"name": "train", "targets": "train/HR", "split": "train"}],
        scales=2,
        seeds=2,
        metrics=["psnr", "metric.py:gap"],
        train={"steps": 2, "patch": 16},
    )
    ran = cli("run", home / "paper.yaml", *SMOKE[:4])
    assert ran.code == 0, ran.err
    (home / "data/gain.txt").write_text("0.2")
    cli("pack", "paper", "--to", pack).refused("has changed since paper@1")
    (home / "data/gain.txt").write_text("0.1")
    packed = cli("pack", "paper", "--to", pack)
    assert packed.code == 0, packed.err
    assert "External cannot be verified" in packed.out
    names = {path.name for path in pack.rglob("*")}
    assert {"losses.py", "gain.txt", "table.tex"} <= names and names.isdisjoint({"private.py", "tiny-x2.pth", "s0.png"})
    assert_anonymous(pack, tmp_path)
    data = (home / "mine").rename(tmp_path / "copy")
    shutil.rmtree(home)
    shutil.rmtree("runs")

    cli("verify", pack).refused("mine", "--data")
    verified = cli("verify", pack, "--data", data)
    assert verified.code == 0, verified.out + verified.err
    assert "code/project/arch.py" in verified.err.splitlines()[0] and "Parts to train" not in verified.err
    assert "Not verified: External" in verified.out and "32 scores" in verified.out

    shutil.copytree(data, pack / "data/mine")
    more = cli(
        "run",
        pack / "experiment.yaml",
        "--wandb=disabled",
        "--metrics=psnr,ssim",
        "--method=module",
        f"--network={pack}/code/project/arch.py:Net",
        "--weights",
        pack / "weights/module-full/x2-seed0.safetensors",
    )
    assert more.code == 0 and "Parts to train" not in more.err, more.err
    then, now = (
        [
            line["value"]
            for line in read_scores(folder)
            if (line["method"], line["variant"], line["metric"]) == ("module", "full", "psnr")
        ]
        for folder in (pack / "results", "runs/experiment")
    )
    assert then == now and len(set(now)) == 4

    weights = pack / (place := "weights/module-full/x2-seed1.safetensors")
    with safe_open(weights, "pt") as file:
        card = file.metadata()
    save_file({name: tensor + 0.1 for name, tensor in load_file(weights).items()}, tmp_path / "other", card)
    shutil.copyfile(tmp_path / "other", weights)
    altered = cli("verify", pack, "--data", data)
    assert altered.code == 1 and f"{place} has changed" in altered.out and "brings code" not in altered.err
    resealed(pack, place)
    forged(pack, lambda series: series.but(values=(series.values[0] + 0.02, *series.values[1:])))
    hidden = cli("verify", pack, "--data", data, "--json")
    differing = {(own["row"], own["metric"]): own["differing"] for own in json.loads(hidden.out)["figures"]}
    assert hidden.code == 1 and len(differing["Bicubic", "psnr"]) == 1 and len(differing["Net", "psnr"]) == 2

    save(data / "HR/s1.png", texture(9, 96, 96))
    other = cli("verify", pack, "--data", data)
    assert other.code == 1 and "not the packed data" in other.out


@pytest.mark.slow
def test_a_change_fails_even_with_new_hashes(cli, project, tmp_path):
    for index in range(3):
        write_pair(f"few/LR/s{index}.png", f"few/HR/s{index}.png", index, size=(48, 48))
    style = {"name": "main", "rows": ["bicubic"], "caption": "Ours."}
    data = [{"name": "few", "targets": "few/HR", "inputs": "few/LR"}]
    claims = [{"text": "It names a row that is not run.", "better": "edsr", "than": "bicubic"}]
    rows = {"method": "bicubic"}, {"method": "edsr"}
    write_experiment("paper.yaml", *rows, data=data, style=style, claims=claims, reference="edsr")
    assert cli("run", "paper.yaml", *SMOKE, "--methods=bicubic").code == 0
    Path("runs/paper/table.md").write_text("Edited by its author.")
    packed = cli("pack", "paper", "--to", "sent")
    assert "at data/few." in Path("sent/README.md").read_text()
    cli("pack", "paper", "--to", "few").refused("exists")
    cli("verify", "paper.yaml").refused("name the folder")
    mean = f"{np.mean(read_run(Path('sent')).scores[0].values):.2f}"

    def verified(*changes):
        shutil.rmtree(pack := tmp_path / "changed", ignore_errors=True)
        shutil.copytree("sent", pack)
        for change in changes:
            change(pack)
        return cli("verify", pack, "--data", "few")

    def fails(words, *changes):
        result = verified(*changes)
        assert result.code == 1 and words in result.out, result.out + result.err

    def through_windows(pack):
        for path in filter(Path.is_file, pack.rglob("*")):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        (pack / "results/._table.tex").write_bytes(b"\0")

    def of_another_release(pack):
        values = json.loads((pack / "pack.json").read_bytes())
        (pack / "pack.json").write_text(json.dumps(values | {"tables_by": "other"}))

    def reworded(pack):
        edited(pack, "results/paper/main.md", "Ours.", "Mine.")

    clean = verified(through_windows)
    assert clean.code == 0 and "Not verified" not in clean.out and packed.out.splitlines()[-1] in clean.out, clean.out
    for place in ("table.tex", "table.md", "numbers.tex", "paper/main.tex", "paper/main.csv"):
        fails("does not follow", of_another_release, partial(edited, place=f"results/{place}", old=mean, new="99.99"))
    fails("scores.csv does not follow", partial(edited, place="results/scores.csv", old="s0", new="s9"))
    fails("main.md does not follow", reworded)
    assert "Not verified: results/paper/main.md" in verified(of_another_release, reworded).out
    fails("better.tex was added", lambda pack: (pack / "results/better.tex").write_text("99.99"))
    fails("not among the packed", partial(forged, change=lambda series: series.where([True, False, True])))
    named = verified(partial(edited, place="experiment.yaml", old="method: bicubic", new="method: absent:Method"))
    assert "names code" in named.err.splitlines()[0] and "absent:Method" in named.err.splitlines()[0]


@pytest.mark.slow
def test_a_grid_with_fewer_seeds_and_metrics(cli, project):
    write_pair("few/LR/a.png", "few/HR/a.png", 0, size=(48, 48))
    data = [{"name": "few", "targets": "few/HR", "inputs": "few/LR"}]
    grid = {"method": "bicubic", "axes": {"self_ensemble": [True]}, "seeds": 1, "metrics": "ssim"}
    write_experiment("paper.yaml", {"method": "bicubic"}, data=data, grid=grid, seeds=2)
    row, cell = json.loads(cli("run", "paper.yaml", *SMOKE, "--json").out)
    assert cell["psnr"] is None and cell["ssim"] == pytest.approx(row["ssim"], abs=1e-3)
    assert cli("pack", "paper", "--to", "sent").code == 0
    assert "passes: 5 scores" in cli("verify", "sent", "--data", "few").out


@pytest.mark.slow
def test_a_transfer_within_a_test_set_with_a_score_of_the_set(cli, project, monkeypatch):
    monkeypatch.setitem(METRICS, "fid", replace(METRICS["fid"], implementation=f"{__name__}:colours", backbone=""))
    for seed, name in enumerate(f"{camera}_00{number}" for camera in ("Canon", "Nikon") for number in range(3)):
        write_pair(f"crops/test_LR/{name}_LR4.png", f"crops/test_HR/{name}_LR4.png", seed)
    rows = {"method": "bicubic"}, {"method": "edsr"}
    write_experiment("paper.yaml", *rows, data="crops", train_on="sensor", metrics="psnr,fid", train={"steps": 1})
    ran = cli("run", "paper.yaml", *SMOKE[:4])
    assert ran.code == 0, ran.err
    assert cli("pack", "paper", "--to", "sent").code == 0
    verified = cli("verify", "sent", "--data", Path("crops").rename("renamed"))
    assert verified.code == 0 and "16 scores" in verified.out, verified.out + verified.err
    more = cli("run", "sent/experiment.yaml", "--data", "renamed", "--wandb=disabled", "--metrics=ssim")
    assert more.code == 0 and "Parts to train" not in more.err, more.err


def colours(target, predictions, mask, peak):
    """It stands in for Inception's features."""
    return [Features(*(picture.reshape(3, -1).std(axis=1) for picture in (own, target))) for own in predictions]


@pytest.mark.slow
def test_published_weights_travel_as_files_and_by_name(cli, project, mirror, tmp_path):
    """One small pair stands in for Set5, on which DCTLSA would take most of a minute."""
    files = {name: find_published(name).scales[4].file for name in ("vdsr", "dctlsa")}
    assert not mirror.add(files.values())
    rows = [{"method": "bicubic"}]
    for name, file in files.items():
        given = {"weights": str(mirror.folder / file.place)}
        rows += [{"model": name}, {"method": find_published(name).method, "settings": given}]
    write_pair("small/LR/a.png", "small/HR/a.png", 0)
    write_experiment(
        "paper.yaml", *rows, data=[{"name": "small", "targets": "small/HR", "inputs": "small/LR"}], seeds=3
    )
    assert cli("run", "paper.yaml", *SMOKE).code == 0
    packed = cli("pack", "paper", "--to", "sent")
    assert packed.code == 0, packed.err
    assert_anonymous("sent", tmp_path.parent)
    shutil.rmtree("runs")
    for file in files.values():
        (mirror.folder / file.place).unlink()
        file.path.unlink()
    verified = cli("verify", "sent", "--data", "small")
    assert verified.code == 0 and "30 scores" in verified.out, verified.out + verified.err


@pytest.mark.slow
def test_a_degradation_brings_its_code(cli, project, tmp_path):
    (home := tmp_path / "jdoe").mkdir()
    (home / "steps.py").write_text("def thin(target, scale):\n    return target[:, ::scale, ::scale]\n")
    (home / "own.py").write_text(
        "from steps import thin\ndef degrade(target, scale, rng):\n    return thin(target, scale)\n"
    )
    (home / "thin.yaml").write_text("name: own.py:degrade")
    save(tmp_path / "few/a.png", texture(0))
    data = [{"name": "few", "targets": "../few"}]
    write_experiment(home / "paper.yaml", {"method": "bicubic"}, data=data, degradation="thin.yaml")
    ran = cli("run", home / "paper.yaml", *SMOKE)
    assert ran.code == 0, ran.err
    assert cli("pack", "paper", "--to", "sent").code == 0
    shutil.rmtree(home)
    verified = cli("verify", "sent", "--data", "few")
    assert verified.code == 0 and "steps.py" in verified.err, verified.out + verified.err
