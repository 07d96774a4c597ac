"""NTIRE's protocol, costs and score, against the challenge's published figures and plain arithmetic."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SMOKE, read_manifest, read_scores, save, texture, write_experiment
from torch import nn
from torch.nn import functional as F

from benchmark.config.challenges import VALIDATION_IMAGES, Shares, challenges
from benchmark.scoring.protocols import PROTOCOLS, measure
from benchmark.stages.cost.challenge import metered_as_in_challenge


def test_psnr_is_of_rgb_with_four_pixels_shaved():
    target, prediction = np.random.default_rng(0).integers(0, 256, (2, 3, 30, 43), np.uint8)
    error = (target.astype(float) - prediction)[:, :28, :40][:, 4:-4, 4:-4]
    ((psnr,),) = measure(PROTOCOLS["ntire"], "psnr", target, [prediction], None, 4)
    assert psnr == pytest.approx(20 * math.log10(255 / np.sqrt((error**2).mean())), abs=1e-5)


@pytest.mark.parametrize(("year", "time", "others"), [(2024, 0.7, 0.15), (2025, 0.7, 0.15), (2026, 0.8, 0.1)])
def test_each_years_score(year, time, others):
    score = challenges()[f"ntire-{year}"].score
    assert round(score(Shares(time=1, flops=1, parameters=1)), 4) == 7.3891
    wanted = time * math.e + others * (math.exp(4) + math.exp(0.5))
    assert score(Shares(time=0.5, flops=2, parameters=0.25)) == pytest.approx(wanted)


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.GroupNorm(2, 8))
        self.tokens = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 8))
        self.tail = nn.Sequential(nn.ConvTranspose2d(8, 4, 2, 2), nn.InstanceNorm2d(4), nn.Upsample(scale_factor=2))

    def forward(self, x):
        x = self.head(x)
        x = x * F.interpolate(F.adaptive_avg_pool2d(x, 1), x.shape[2:], mode="bilinear")
        tokens = self.tokens(x.flatten(2).mT)[:, None]
        tokens = F.scaled_dot_product_attention(tokens, tokens, tokens) @ (tokens.mT @ tokens)
        return self.tail(tokens.mT.reshape(x.shape))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_flops_are_those_of_fvcore(device):
    """The figure is what fvcore 0.1.5's `FlopCountAnalysis` gives for this network."""
    network = Mixed().eval()
    with torch.no_grad(), metered_as_in_challenge(network) as meter:
        network(torch.rand(1, 3, 16, 16, device=device))
    assert (meter.flops, meter.uncounted) == (204800, {"fused attention"})
    assert meter.activations == 16 * 16 * (8 + 8 + 4 * 4)


def write_validation_set(names):
    for seed, name in enumerate(sorted(names)):
        target = texture(seed, 64, 64)
        save(f"data/DIV2K_LSDIR_valid_HR/{name}.png", target)
        save(f"data/DIV2K_LSDIR_valid_LR/{name}x4.png", target.reshape(16, 4, 16, 4, 3).mean((1, 3)).astype(np.uint8))


def styled(cli, style="ntire"):
    assert cli("tables", "e", "--style", style).code == 0
    stem = Path("runs/e/paper", Path(style).stem)
    rows = list(csv.DictReader(stem.with_suffix(".csv").read_text("utf-8").splitlines()))
    return rows, stem.with_suffix(".md").read_text("utf-8")


@pytest.mark.slow
def test_the_baselines_have_their_published_costs_and_only_their_data_a_threshold(cli, real_file, monkeypatch):
    names = ["000001", "000002", "0801"]
    assert set(names) < VALIDATION_IMAGES
    write_validation_set(names)
    files = {"span": "team00_SPAN.pth", "rlfn": "rlfn_ntire_x4.pth"}
    rows = [
        {"method": name, "settings": {"weights": str(real_file(f"weights/{file}"))}} for name, file in files.items()
    ]
    keys = {"data": "data", "protocol": "ntire", "costs": True}
    write_experiment("e.yaml", rows[0], **keys)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    alone = read_manifest("runs/e")["variants"][0]["costs"]["4"]["challenge"]
    write_experiment("e.yaml", *rows, **keys)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    span, rlfn = (row["costs"]["4"] for row in read_manifest("runs/e")["variants"])
    assert span["challenge"]["seconds"] != alone["seconds"]  # It was timed again beside its rival.
    assert span["parameters"] == 150_688
    assert (span["challenge"]["flops"], span["challenge"]["activations"]) == (9_833_807_872, 41_680_896)
    assert (round(rlfn["parameters"] / 1e6, 3), round(rlfn["challenge"]["flops"] / 1e9, 2)) == (0.317, 19.67)

    (first, second), caption = styled(cli)
    assert (first["Score ↓"], first["Time ratio"], first["Threshold"]) == ("7.3891", "1.00", "–")
    assert second["Score ↓"] != "7.3891"
    assert "NTIRE 2026" in caption
    assert "not judged" in caption
    for year, scores in ((2024, "7.3891"), (2025, "–")):
        Path("s.yaml").write_text(f"{{columns: [challenge-score], challenge: ntire-{year}}}")
        assert styled(cli, "s.yaml")[0][1]["Score ↓"] == scores

    # The right names are not enough. The challenge is then made one whose baseline reaches its figure on these.
    monkeypatch.setattr("benchmark.reporting.challenge.VALIDATION_IMAGES", frozenset(names))
    assert styled(cli)[0][0]["Threshold"] == "–"
    scores = [row for row in read_scores("runs/e") if row["metric"] == "psnr"]
    means = [np.mean([float(row["value"]) for row in scores if row["method"] == name]) for name in files]
    real_one = challenges()["ntire-2026"]
    made_up = real_one.but(
        baseline=real_one.baseline.but(validation_psnr=means[0]), validation_threshold=np.mean(means)
    )
    monkeypatch.setitem(challenges(), "ntire-2026", made_up)
    assert [row["Threshold"] for row in styled(cli)[0]] == ["met" if mean == max(means) else "missed" for mean in means]
