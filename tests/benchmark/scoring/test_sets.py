"""Scores of a whole set: the arithmetic, the two Inceptions, and what a run makes of them."""

import json
from pathlib import Path

import numpy as np
import piq
import pytest
import torch
from helpers import read_scores, save, stamps, texture, write_pair

import zoombench
from benchmark.results.manifest import load_manifest
from benchmark.results.summary import Mean
from benchmark.scoring import availability, inception
from benchmark.scoring.sets import WHOLE_SET, frechet_distance
from zoomkit.nets.pretrained import MissingWeights, locate


def sample_with(mean, covariance, count, rng):
    """Its own mean and covariance are exactly these."""
    noise = rng.normal(size=(count, len(mean)))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(count - 1)
    return mean + white @ np.linalg.cholesky(covariance).T


def test_it_equals_the_closed_form_for_two_gaussians():
    rng = np.random.default_rng(0)
    first, second = np.array([[2, 0.9], [0.9, 1]]), np.array([[0.5, -0.4], [-0.4, 3]])
    # For a 2x2 matrix M, tr(M^(1/2)) = (tr M + 2 det(M)^(1/2))^(1/2).
    root = np.sqrt(np.trace(first @ second) + 2 * np.sqrt(np.linalg.det(first @ second)))
    samples = sample_with(np.array([1, 2]), first, 50, rng), sample_with(np.array([4, -2]), second, 7, rng)
    assert frechet_distance(*samples) == pytest.approx(25 + np.trace(first + second) - 2 * root, abs=1e-10)
    assert frechet_distance(samples[0], samples[0]) == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize("count", [12, 300])
def test_it_equals_torchmetrics_with_fewer_images_than_features_or_more(count):
    from torchmetrics.image.fid import _compute_fid

    rng = np.random.default_rng(count)
    samples = [np.maximum(rng.normal(size=(count, 64)) @ rng.normal(size=(64, 64)), 0) for _ in range(2)]
    moments = [torch.tensor(own) for sample in samples for own in (sample.mean(axis=0), np.cov(sample.T))]
    assert frechet_distance(*samples) == pytest.approx(_compute_fid(*moments).item(), rel=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_fids_network_is_loaded_as_piq_loads_it(tmp_path, monkeypatch):
    """The weights are a stand-in, and nothing is scored with them."""
    torch.manual_seed(0)
    weights = {}

    def keep(network, _):
        for name, value in network.state_dict().items():
            if value.ndim == 4:
                torch.nn.init.kaiming_normal_(value)
            if "num_batches_tracked" not in name:
                weights[name] = value

    with monkeypatch.context() as patch:
        patch.setattr(piq.feature_extractors.fid_inception, "load_state_dict_from_url", lambda *a, **k: None)
        patch.setattr(inception.Inception3, "load_state_dict", keep)
        theirs = piq.feature_extractors.InceptionV3(resize_input=False, normalize_input=False).eval()
    torch.save(weights, tmp_path / "w.pth")
    monkeypatch.setattr(inception, "locate", {"inception-2015": tmp_path / "w.pth"}.get)
    monkeypatch.setattr(inception, "_inception_2015", inception._inception_2015.__wrapped__)
    image = texture(0, 299, 299).transpose(2, 0, 1)
    (ours,) = inception.fid(image, [image], None, 255)
    expected = theirs((torch.tensor(image.copy())[None] - 128.0) / 128)[0].flatten().numpy()
    assert expected.std() > 0.01
    assert ours.prediction == pytest.approx(expected, rel=1e-3, abs=1e-4)


@pytest.mark.slow
def test_torchvisions_inception_runs_under_another_name(cli):
    try:
        locate("inception-v3")
    except MissingWeights as error:
        pytest.skip(str(error))
    for seed in range(2):
        save(f"HR/{seed}.png", image := texture(seed, 64, 64))
        save(f"swapped/{1 - seed}.png", image)
        save(f"coarse/{seed}.png", image[::4, ::4].repeat(4, 0).repeat(4, 1))
    result = cli("score", "swapped", "HR", "--metrics", "frechet-tv")
    assert "set of 2  Fréchet-TV 0.00" in result.out and "FID" not in result.out
    assert json.loads(cli("score", "coarse", "HR", "--metrics", "frechet-tv", "--json").out)["mean"]["frechet-tv"] > 50


@pytest.fixture
def mean_colours(monkeypatch):
    """In place of the network, an image's features are its mean colour."""
    monkeypatch.setattr(availability, "locate", lambda name: None)
    monkeypatch.setattr(inception, "_torchvisions_inception", lambda device: lambda image: image.mean(dim=(2, 3)) * 128)


def test_a_run_scores_all_of_a_sets_sensors_together(project, mean_colours):
    lines = ["input,target,sensor,split"]
    for seed in range(6):
        write_pair(f"d/LR/{seed}.png", f"d/HR/{seed}.png", seed, size=(48, 48))
        save(f"made/{seed}.png", texture(seed, 48, 48) // (1 + seed % 3))  # Two are exact, and so leave the PSNR.
        lines.append(f"LR/{seed}.png,HR/{seed}.png,camera{seed % 2},test")
    Path("d/pairs.csv").write_text("\n".join(lines))
    rows = {"method": "bicubic"}, {"method": "external", "settings": {"predictions": "made"}}
    claim = {"text": "Sharper.", "better": "bicubic", "than": ["external"], "metric": "frechet-tv"}
    project.experiment(*rows, claims=[claim])
    project.run("--data", "d")
    predicted = stamps("runs", "predictions")
    project.run("--data", "d", "--metrics=frechet-tv,psnr")
    assert stamps("runs", "predictions") == predicted
    min(Path("runs/_store/features").iterdir()).unlink()
    project.run("--data", "d", "--metrics=frechet-tv,psnr")

    ((image, _, expected, _),) = zoombench.score("made", "d/HR", metrics="frechet-tv").itertuples(index=False)
    (line,) = [row for row in read_scores("runs/e") if (row["method"], row["metric"]) == ("external", "frechet-tv")]
    assert (line["image"], float(line["value"])) == (image, pytest.approx(expected)) and image == WHOLE_SET
    table, statistics = (Path("runs/e", name).read_text() for name in ("table.md", "statistics.md"))
    assert f"{expected:.2f}" in table and "one score for the whole set (6 images)" in table and "FID" not in table
    assert "has no paired test" in statistics and "Fréchet-TV ↓" not in statistics

    own = [s for s in load_manifest(Path("runs/e")).scores if (s.method, s.metric) == ("external", "frechet-tv")]
    assert len(own) == 2 and Mean.of(own) == Mean(pytest.approx(expected), set_size=6)
    for part in (own[:1], [series.of_image("0") for series in own]):
        assert Mean.of(part).value is None and "part" in Mean.of(part).reason


def test_seeds_are_averaged_and_a_side_table_has_a_set_of_its_own(project, mean_colours):
    for seed in range(6):
        split = "test" if seed < 4 else "train"
        write_pair(f"d/{split}/LR/{seed}.png", f"d/{split}/HR/{seed}.png", seed)
    rows = {"method": "mine.py", "tables": ["main", "few"]}, {"method": "bicubic", "tables": ["few"]}
    project.experiment(*rows, data="d", seeds=2, tables={"few": {}}, side_scenes=2)
    project.run("--metrics=psnr,frechet-tv", "--seeds=2")
    values = [float(row["value"]) for row in read_scores("runs/e") if row["metric"] == "frechet-tv"][:2]
    main, side = (Path("runs/e/tables", name).read_text() for name in ("e.md", "e-few.md"))
    assert values[0] != values[1] and f"{np.mean(values):.2f}" in main and "whole set (4 images)" in main
    assert "whole set (2 images)" in side and "A dash" not in side
    project.run("--metrics=frechet-tv", "--train.keep=best", code=2).refused("put another metric first")


def test_one_image_is_no_set(mean_colours):
    with pytest.raises(zoombench.UserError, match="at least two images"):
        zoombench.score(texture(0), texture(0), metrics="frechet-tv")
