"""Keys, reuse and failure."""

import json
import shutil

import pytest
import torch
from helpers import SMOKE, photo_folder, read_manifest, read_scores, save, stamps, texture, write_experiment

from benchmark.datasets.pairs import StoredPair
from benchmark.running import keys
from benchmark.scoring import availability
from benchmark.stages import train
from benchmark.store import Store
from benchmark.store.seals import Seal
from zoomkit.nets.pretrained import MissingWeights

BICUBIC, ZIC = {"method": "bicubic"}, {"method": "zic"}


@pytest.fixture
def run(cli, tmp_path):
    photo_folder(tmp_path / "mine")

    def call(*rows, options=(), code=0):
        write_experiment("e.yaml", *rows, data="mine")
        result = cli("run", "e.yaml", *SMOKE, *options)
        assert result.code == code, result.err
        return result

    return call


def everything():
    return [stamps("runs", stage) for stage in ("pairs", "parts", "predictions", "scores")]


def counts():
    return [len(stage) for stage in everything()]


def test_predictions_do_not_change_when_the_targets_do(run, tmp_path):
    variants = [{"solver": "alternating"}, {"solver": "global"}, {"domain": "rgb"}, {"d_x": 0}, {"d_k": 0}]
    rows = [BICUBIC, ZIC, *(ZIC | {"variant": str(n), "settings": each} for n, each in enumerate(variants))]
    store = tmp_path / "runs/_store"

    def outcome():
        run(*rows)
        predictions = {path: path.read_bytes() for path in store.glob("predictions/*.npy")}
        return predictions, [row["value"] for row in read_scores("runs/e")]

    predictions, scores = outcome()
    for key in stamps("runs", "pairs"):
        pair = StoredPair(Store(tmp_path / "runs"), key)
        target, pixels = pair.target.array, pair.target.array.load()
        target.path.write_bytes(target.path.read_bytes().replace(pixels.tobytes(), (pixels[:, ::-1] // 2).tobytes()))
        Store(tmp_path / "runs").write("pairs", key, pair.record.but(seal=Seal.of(target.path)))
    shutil.rmtree(store / "predictions")
    shutil.rmtree(store / "scores")
    new_predictions, new_scores = outcome()
    assert len(predictions) == len(rows)
    assert new_predictions == predictions
    assert all(new != old for new, old in zip(new_scores, scores, strict=True))


def test_only_what_changed_is_redone(run, tmp_path, monkeypatch):
    run(BICUBIC, ZIC)
    first, (pairs, parts, predictions, scores) = everything(), counts()
    (tmp_path / "mine").rename(tmp_path / "dossier é")
    (tmp_path / "dossier é/._scene0.png").write_bytes(b"junk")
    run(ZIC, BICUBIC, options=["--data", "dossier é", "--jobs", "2", "--tile=99"])
    assert everything() == first
    (tmp_path / "dossier é").rename(tmp_path / "mine")

    run(BICUBIC, ZIC | {"settings": {"d_k": 2}})
    assert counts() == [pairs, parts + 1, predictions + 1, scores + 2]

    save(tmp_path / "mine" / f"{read_scores('runs/e')[0]['scene']}.png", texture(99))
    run(BICUBIC, ZIC)
    assert counts() == [pairs + 1, parts + 1, predictions + 3, scores + 6]

    monkeypatch.setitem(keys.VERSIONS, "train", 0)
    run(BICUBIC, ZIC, options=["--reuse-stale", "zic"])
    assert counts() == [pairs + 1, parts + 1, predictions + 3, scores + 6]
    assert "earlier code" in (tmp_path / "runs/e/table.md").read_text()
    assert "new version" in run(BICUBIC, ZIC).err
    assert counts() == [pairs + 1, parts + 3, predictions + 3, scores + 6]  # The weights came out the same.


def test_seeds_differ_and_repeat(run):
    run(ZIC, options=["--seeds", "2"])
    run(ZIC, options=["--seeds", "2", "--out", "again"])
    values = [row["value"] for row in read_scores("runs/e") if row["metric"] == "psnr"]
    assert len(set(values)) == 2
    assert read_scores("again/e") == read_scores("runs/e")


def test_a_failure_spares_the_rest_and_is_retried(run, tmp_path):
    gain = {"method": "outside_method:Gain"}
    rows = BICUBIC, gain, gain | {"variant": "broken", "settings": {"broken": True}}
    for _ in range(2):
        assert "diverged" in run(*rows, code=1).err
    assert {row["variant"] for row in read_scores("runs/e") if not row["value"]} == {"broken"}
    assert "failed (Diverged)" in (tmp_path / "runs/e/table.md").read_text()
    given, tuned = (
        torch.load(tmp_path / "runs/_store/parts" / key / "weights.pt", weights_only=True)["gain"]
        for key in read_manifest("runs/e")["parts"]
    )
    assert given == 0.5
    assert 0.5 < tuned < 0.51


def test_a_damaged_record_is_redone(run, tmp_path):
    run(BICUBIC)
    scores = read_scores("runs/e")
    for stage in ("pairs", "predictions", "scores"):
        next((tmp_path / "runs/_store" / stage).glob("*.jsonl")).write_text('{"form')
    run(BICUBIC)
    assert read_scores("runs/e") == scores


def test_replaced_weights_are_never_a_hit(run, cli, tmp_path, monkeypatch):
    run(ZIC)
    before, scores = everything(), read_scores("runs/e")
    for path in (tmp_path / "runs/_store/parts").glob("*/weights.pt"):
        path.write_bytes(b"junk")
    cli("zoom", "mine", "out", "--method", "zic", "--weights", "runs/e").refused("run the experiment again")
    monkeypatch.setattr(train, "seed_of", lambda spec, seed: 7)  # As on a GPU, training does not repeat exactly.
    run(ZIC)
    assert [old == new for old, new in zip(before, everything(), strict=True)] == [True, False, False, False]
    assert read_scores("runs/e") != scores


def test_lpips_is_filled_in_later_without_training(run, tmp_path, monkeypatch, vgg16):
    def offline(name):
        raise MissingWeights("no network")

    with monkeypatch.context() as patch:
        patch.setattr(availability, "locate", offline)
        err = run(ZIC, options=["--metrics=psnr,lpips"]).err
    assert err.index("LPIPS-VGG is left out") < err.index("train")
    assert "No LPIPS-VGG: the vgg16 weights" in (tmp_path / "runs/e/table.md").read_text()
    before = everything()[:3]
    means = json.loads(run(ZIC, options=["--metrics=psnr,lpips", "--json"]).out)
    assert 0 < means[0]["lpips"] < 1
    assert everything()[:3] == before


@pytest.mark.parametrize("scale", [2, 3, 8])
def test_other_scales(run, scale):
    run(BICUBIC, ZIC, options=[f"--scales={scale}"])
    assert all(10 < float(row["value"]) < 40 for row in read_scores("runs/e") if row["metric"] == "psnr")


def test_real_raw_files(run, real):
    run(BICUBIC, ZIC, options=["--data", real / "raw/bayer"])
    assert {row["dataset"] for row in read_scores("runs/e")} == {"bayer (simulated)"}
    assert sorted(read_manifest("runs/e")["datasets"][0]["scenes"].values()) == ["test", *["train"] * 3, "validation"]


def test_training_beats_bicubic(cli):
    write_experiment("e.yaml", BICUBIC, ZIC | {"settings": {"width": 16, "d_x": 0}}, split="validation")
    budget = "--train.steps=300", "--train.patch=32", "--train.lr=2e-3", "--simulation.training_pairs=20"
    bicubic, zic = json.loads(cli("run", "e.yaml", *SMOKE, *budget, "--json").out)
    assert zic["psnr"] > bicubic["psnr"] + 0.4
