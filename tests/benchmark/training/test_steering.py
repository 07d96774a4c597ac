"""Validation, and the settings that steer a training."""

import json
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import torch
from helpers import SMOKE, photo_folder, read_manifest, read_scores, save, write_experiment
from PIL import Image
from training_hooks import logged, only_part, only_weights, weights
from user_method import MINE, edit

from baselines.edsr import Edsr
from benchmark.training.callbacks import SeededSteps

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("project")]


def mean_score(run, metric="psnr", **where):
    rows = (row for row in read_scores(run) if row["metric"] == metric and where.items() <= row.items())
    return fmean(float(row["value"]) for row in rows)


@pytest.mark.parametrize(("method", "protocol"), [("mine.py", "rgb"), ("zic", "raw"), ("esrgan", "classic")])
def test_the_last_validation_is_the_score_of_the_validation_split(project, method, protocol):
    photo_folder(Path("more"), 5)
    Path("s.yaml").write_text("{train: [scene0, scene1], validation: [scene2, scene3], test: [scene4]}")
    train = {"steps": 4, "ema": 0.5, "validate_every": 2}
    project.experiment({"method": method}, data="more", split_file="s.yaml", train=train, protocol=protocol)
    project.run()
    records = [part["record"] for part in read_manifest("runs/e")["parts"].values()]
    (record,) = (each for each in records if logged(each, "validation/psnr"))
    project.run("--split=validation")
    for metric in ("psnr", "ssim"):
        curve = logged(record, f"validation/{metric}")
        assert curve[max(curve)] == pytest.approx(mean_score("runs/e", metric), abs=1e-3)


def test_validation_changes_no_weights_and_retrains_nothing(project):
    scores = project.scores("--train.validate_every=1")
    assert list(logged(only_part("runs/e"), "validation/psnr")) == [1, 2]
    assert project.fresh_scores("--train.validate_every=0") == scores == project.scores()
    assert project.trainings == 1


def test_keep_best_keeps_the_best_and_says_so(project):
    """From the fourth step on, this part climbs its loss."""
    edit("mine.py", ".abs().mean()", ".abs().mean() * (1 if self.global_step < 3 else -50)")
    train = {"steps": 8, "keep": "best", "validate_every": 1, "lr": 0.02, "schedule": "constant"}
    project.experiment(MINE, train=train, split="validation")
    project.run()
    record = only_part("runs/e")
    curve = logged(record, "validation/psnr")
    assert record["kept_step"] == max(curve, key=curve.get) < 8
    assert mean_score("runs/e") == pytest.approx(max(curve.values()), abs=1e-3)
    assert "best weights on validation" in Path("runs/e/table.md").read_text()


def test_the_average_is_the_closed_form(project, monkeypatch):
    seen = []
    monkeypatch.setattr(
        SeededSteps,
        "on_train_batch_start",
        lambda self, trainer, part, *_: seen.append(part.net[0].bias.detach().clone()),
    )
    project.run("--out", "plain")
    first, second, last = *seen[-2:], only_weights("plain/e")["net.0.bias"]
    project.run("--train.ema=0.15")
    expected = 0.15 * (0.1 * first + 0.9 * second) + 0.85 * last  # The first step's decay is only 1/10.
    torch.testing.assert_close(only_weights("runs/e")["net.0.bias"], expected, rtol=0, atol=1e-7)


def test_four_batches_of_four_are_one_of_sixteen(project):
    project.experiment(MINE, train={"steps": 5, "optimiser": "sgd", "lr": 1.0, "clip": 0.005})
    project.run("--train.batch=16", "--out", "whole")
    project.run("--train.batch=4", "--train.accumulate=4")
    project.run("--train.batch=4", "--out", "quarter")
    pieces, whole, quarter = (only_weights(f"{out}/e") for out in ("runs", "whole", "quarter"))
    torch.testing.assert_close(pieces, whole, rtol=0, atol=1e-6)
    assert not torch.allclose(quarter["net.1.weight"], whole["net.1.weight"], rtol=0, atol=1e-5)
    losses = [logged(only_part(f"{out}/e"), "train/loss") for out in ("runs", "whole")]
    assert losses[0] == pytest.approx(losses[1], abs=1e-6)


def test_esrgan_is_clipped_and_accumulated(project):
    project.experiment({"method": "esrgan"}, train={"steps": 2, "optimiser": "sgd", "accumulate": 2})
    project.run("--train.clip=1e-9")
    pretrained, adversarial = weights("runs").values()
    torch.testing.assert_close(pretrained, adversarial, rtol=0, atol=1e-9)
    assert "batch normalisation over 1/2" in Path("runs/e/table.md").read_text()
    project.run("--out", "free")
    pretrained, adversarial = weights("free").values()
    assert any((pretrained[name] - adversarial[name]).abs().max() > 1e-9 for name in pretrained)


def test_schedules_are_torchs(project):
    project.run("--train.steps=6", "--train.schedule=cosine", "--train.optimiser=AdamW", "--train.lr=0.01")
    optimiser = torch.optim.SGD([torch.zeros(1)], 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 6)
    for rate in logged(only_part("runs/e"), "train/lr").values():
        assert rate == pytest.approx(schedule.get_last_lr()[0])
        optimiser.step()
        schedule.step()
    assert schedule.last_epoch == 6
    assert torch.load(next(Path("runs").rglob("optimisers.pt")))["optimisers"][0]["kind"] == "AdamW"


def test_a_finished_training_continues_as_if_it_had_not_stopped(project):
    project.experiment(MINE, train={"steps": 3, "schedule": "constant"})
    project.run()
    assert "--settings.mine.start_from=runs/e@1" in project.run("--train.steps=6", "--dry-run").err
    project.cli("run", "e.yaml", *SMOKE, "--settings.mine.start_from=runs/e").refused("runs/e@1")
    project.run("--train.steps=6", "--out", "straight")
    project.run("--settings.mine.start_from=runs/e@1")
    assert "to train" not in project.run("--settings.mine.start_from=runs/e@1").err
    torch.testing.assert_close(only_weights("runs/e"), only_weights("straight/e"), rtol=0, atol=1e-7)
    assert "e@1 (photos of mine" in Path("runs/e/table.md").read_text().replace("\\", "")


def test_only_esrgans_last_part_continues(project):
    project.experiment({"method": "esrgan"})
    project.run("--out", "first")
    assert "Parts to train: 1 of 2" in project.run("--settings.esrgan.start_from=first/e").err


def test_a_checkpoint_of_another_size_is_tuned_and_tuned_again(project):
    torch.save(Edsr(4, 6, 1, 1).state_dict(), "small.pth")
    project.experiment({"method": "edsr"})
    project.run("--settings.edsr.start_from=small.pth", "--out", "first")
    project.run("--settings.edsr.start_from=first/e")
    assert len(only_weights("runs/e")["network.head.0.weight"]) == 6


def test_what_the_first_weights_saw_is_not_scored(project):
    Path("s.yaml").write_text("{train: [scene0], test: [scene1]}")
    project.run("--split_file=s.yaml", "--out", "first")
    assert project.cli("export", "e", "--out", "first", "--what", "weights", "--to", "files").code == 0
    Path("s.yaml").write_text("{train: [scene2], test: [scene0]}")
    for start in ("first/e", next(Path("files").glob("*.safetensors"))):
        result = project.cli("run", "e.yaml", *SMOKE, "--split_file=s.yaml", f"--settings.mine.start_from={start}")
        result.refused("trained on scene0")


def test_vdsr_fine_tuned_on_canon_beats_its_official_weights_on_nikon(cli, real, real_file):
    """On the middles of a few crops, since the whole ones would take ten minutes."""
    official, scenes = str(real_file("weights/VDSR_Official.mat")), {"train": [], "test": []}
    for split, camera, count in (("train", "Canon", 16), ("test", "Nikon", 6)):
        for path in sorted(real.glob(f"pairs/RealSR_crop128/test_HR/{camera}*.png"))[:count]:
            scenes[split].append(path.name.removesuffix("_LR4.png"))
            for kind, scale in (("test_LR", 1), ("test_HR", 4)):
                middle = Image.open(path.parents[1] / kind / path.name).crop([scale * at for at in (48, 48, 80, 80)])
                save(Path("RealSR", kind, path.name), np.asarray(middle))
    Path("s.yaml").write_text(json.dumps(scenes))
    train = {"steps": 30, "batch": 2, "patch": 16, "lr": 1e-4, "validate_every": 0}
    tuned = {
        "method": "vdsr",
        "variant": "tuned",
        "settings": {"start_from": official, "pairs": "dataset", "train": train},
    }
    write_experiment(
        "e.yaml", {"method": "vdsr", "settings": {"weights": official}}, tuned, data="RealSR", split_file="s.yaml"
    )
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert mean_score("runs/e", variant="tuned") > mean_score("runs/e", variant="full") + 0.1
    assert "VDSR_Official.mat" in read_manifest("runs/e")["variants"][1]["started_from"]
    assert cli("export", "e", "--what", "weights", "--to", "files").code == 0
    exported = next(Path("files").glob("*tuned*.safetensors"))
    assert cli("run", "e.yaml", *SMOKE, "--method", "vdsr", "--weights", exported, "--out", "again").code == 0
    assert mean_score("again/e", variant="given") == mean_score("runs/e", variant="tuned")


def test_a_short_trainings_average_does_not_keep_its_start(project):
    project.experiment(MINE, train={"steps": 30, "lr": 0.02, "validate_every": 0})
    project.run("--train.lr=1e-12", "--out", "start")
    project.run("--out", "plain")
    project.run("--train.ema=0.999")
    start, last, average = (only_weights(f"{out}/e")["net.1.weight"] for out in ("start", "plain", "runs"))
    assert 0 < (average - last).norm() < 0.2 * (start - last).norm()
