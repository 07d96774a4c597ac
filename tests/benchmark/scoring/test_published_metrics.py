"""DISTS beside its authors' package, NIQE beside BasicSR's, and pyiqa's metrics by name."""

import json
import sys

import cv2
import numpy as np
import pytest
import torch
import torchvision
from helpers import photo, read_scores, save, texture
from safetensors.torch import load_file

import zoombench
from benchmark.scoring import availability, pyiqa_metrics
from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.dists import dists
from benchmark.scoring.files.finding import find_metric
from benchmark.scoring.protocols import PROTOCOLS, measure
from benchmark.scoring.undefined import Undefined
from zoomkit.imaging.picture import quantise
from zoomkit.imaging.resize import resize
from zoomkit.nets.pretrained import MissingWeights

pytestmark = pytest.mark.filterwarnings("ignore")
PHOTO = quantise(photo(), np.uint8)


def blurred(rgb):
    height, width = rgb.shape[1:]
    return resize(resize(rgb, height // 4, width // 4), height, width)


def overexposed(rgb):
    return quantise(rgb / 128, np.uint8)


def noisy(rgb):
    return quantise(rgb / 255 + np.random.default_rng(0).normal(0, 0.05, rgb.shape), np.uint8)


def test_dists_equals_its_authors_whole_and_in_tiles(vgg16, monkeypatch):
    from DISTS_pytorch import DISTS

    network = torch.nn.Module()
    network.features = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["D"])
    network.load_state_dict({key: value for key, value in load_file(vgg16).items() if key.startswith("features.")})
    monkeypatch.setattr(torchvision.models, "vgg16", lambda pretrained: network)
    theirs = DISTS()
    target = PHOTO[:, 100:141, 90:423]
    predictions = [blurred(target), noisy(target), target]
    expected = [theirs(*(torch.tensor(each.copy())[None] / 255 for each in (target, p))).item() for p in predictions]
    assert min(expected[:2]) > 0.1
    found = measure(PROTOCOLS["rgb"], "dists", target, predictions, None, 1)
    assert [value for (value,) in found] == pytest.approx(expected, abs=1e-5)
    assert dists(target, predictions[:1], None, 255, tile=160) == pytest.approx(expected[:1], abs=1e-5)


def niqe_beside_basicsr(rgb):
    from basicsr.metrics.niqe import calculate_niqe

    ((ours,),) = measure(PROTOCOLS["classic"], "niqe", rgb, [rgb], None, 4)
    return ours, calculate_niqe(rgb[::-1].transpose(1, 2, 0), crop_border=4)


@pytest.mark.parametrize("change", [np.copy, blurred, noisy, overexposed])
def test_niqe_equals_basicsrs(basicsr, change):
    ours, theirs = niqe_beside_basicsr(change(PHOTO[:, :420, :401].copy()))
    assert ours == pytest.approx(theirs, abs=1e-3)


def test_niqe_equals_basicsrs_on_set5(basicsr, real):
    files = sorted(next(real.rglob("Set5")).glob("HR/*.png"))
    assert len(files) == 5
    images = [cv2.imread(str(file))[..., ::-1].transpose(2, 0, 1) for file in files]
    ours, theirs = zip(
        *(niqe_beside_basicsr(each) for image in images for each in (image, blurred(image))), strict=True
    )
    assert ours == pytest.approx(theirs, abs=1e-3)


def test_niqe_has_no_value_for_a_small_or_flat_image(basicsr):
    for image, cause in ((PHOTO[:, :191, :191], "two blocks"), (np.full((3, 200, 200), 90, np.uint8), "structure")):
        with pytest.raises(Undefined, match=cause):
            measure(PROTOCOLS["rgb"], "niqe", image, [image], None, 1)


def test_niqe_without_basicsr_is_a_dash_with_the_reason(project, monkeypatch, tmp_path):
    monkeypatch.setattr(availability, "packaged_file", lambda package, file: None)
    project.experiment({"method": "bicubic"})
    assert "pip install --no-deps basicsr" in project.run("--metrics=psnr,niqe").err
    assert {(row["metric"], bool(row["value"])) for row in read_scores("runs/e")} == {("psnr", True), ("niqe", False)}
    assert "basicsr, which has NIQE" in (tmp_path / "runs/e/table.md").read_text()


def test_a_metric_that_is_not_defined_under_a_mask_says_so(cli):
    listed = {each["name"]: each for each in json.loads(cli("list", "metrics", "--json").out)}
    undefined = [name for name in METRICS if not listed[name]["defined_under_mask"]]
    assert METRICS.keys() - undefined == {"psnr", "ssim", "lpips", "lpips-alex"}
    for name in undefined:
        with pytest.raises(Undefined, match="not defined under a mask"):
            measure(PROTOCOLS["rgb"], name, PHOTO, [PHOTO], PHOTO[0] > 99, 1)


@pytest.fixture
def pyiqa(tmp_path, monkeypatch):
    """A stand-in with the layout and interface of pyiqa 0.1.16."""
    (folder := tmp_path / "packages/pyiqa").mkdir(parents=True)
    table = {"Gap": {"metric_mode": "FR", "lower_better": True}, "level": {"metric_mode": "NR"}, "fid": {}}
    table |= {"dmm": {"metric_mode": "FR"}, "unmarked": {"metric_mode": "FR"}}
    (folder / "default_model_configs.py").write_text(f"DEFAULT_CONFIGS = {table}")
    (folder / "__init__.py").write_text(
        "def create_metric(name, device):\n"
        "    model = (lambda x: x.mean()) if name == 'level' else (lambda x, ref: (x - ref).abs().mean())\n"
        "    model.metric_mode = 'NR' if name == 'level' else 'FR'\n"
        "    return model\n"
    )
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.setattr(pyiqa_metrics, "load", pyiqa_metrics.load.__wrapped__)
    yield folder
    sys.modules.pop("pyiqa", None)


def test_pyiqa_gives_the_direction_and_the_need_of_a_target(pyiqa):
    gap, level = find_metric("pyiqa:Gap"), find_metric("PYIQA:level")
    assert (gap.higher_is_better, gap.needs_target) == (False, True)
    assert (level.higher_is_better, level.needs_target) == (True, False)
    images = (np.full((8, 8, 3), value, np.uint8) for value in (153, 51))
    assert list(zoombench.score(*images, metrics="pyiqa:Gap,pyiqa:level")["value"]) == pytest.approx([0.4, 0.6])
    for name, words in (("pyiqa:levl", "level"), ("pyiqa:fid", "whole set")):
        with pytest.raises(zoombench.UserError, match=words):
            find_metric(name)


def test_pyiqa_downloads_only_from_the_mirror(pyiqa, tmp_path, monkeypatch):
    (pyiqa / "__init__.py").write_text(
        "import huggingface_hub, torch\n"
        "def create_metric(name, device):\n"
        "    assert huggingface_hub.constants.HF_HUB_OFFLINE\n"
        f"    torch.hub.download_url_to_file('https://weights.invalid/a/w.pth', {str(tmp_path / 'w.pth')!r})\n"
    )
    monkeypatch.setenv("ZOOMBENCH_MIRROR", str(mirror := tmp_path / "my mirror"))
    with pytest.raises(MissingWeights, match=r"save https://weights\.invalid/a/w\.pth in it"):
        pyiqa_metrics.fetch(find_metric("pyiqa:level"))
    (mirror / "weights.invalid/a").mkdir(parents=True)
    (mirror / "weights.invalid/a/w.pth").write_text("weights")
    pyiqa_metrics.fetch(find_metric("pyiqa:level"))
    assert (tmp_path / "w.pth").read_text() == "weights"


def test_a_distance_that_pyiqas_table_calls_a_similarity_is_corrected_or_refused(pyiqa):
    assert not find_metric("pyiqa:dmm").higher_is_better
    image = texture(0, 16, 16)
    assert list(zoombench.score(image, image, metrics="pyiqa:dmm")["value"]) == [0]
    with pytest.raises(zoombench.UserError, match="prefers a blurred picture"):
        zoombench.score(image, image, metrics="pyiqa:unmarked")


def test_without_pyiqa_a_kept_run_reads_and_a_new_one_guesses_no_direction(project, pyiqa, tmp_path):
    project.experiment({"method": "bicubic"})
    project.run("--metrics=psnr,pyiqa:Gap")
    pyiqa.rename(pyiqa.with_name("gone"))
    sys.modules.pop("pyiqa", None)
    if availability.find_spec("pyiqa"):
        pytest.skip("the real pyiqa is installed")
    assert project.cli("tables").code == 0
    assert "Gap (pyiqa) ↓" in (tmp_path / "runs/e/table.md").read_text()
    project.run("--metrics=psnr,pyiqa:Gap")
    table = (tmp_path / "runs/e/table.md").read_text()
    assert "is not installed" in table and "No Gap (pyiqa):" in table
    assert not any(row["value"] for row in read_scores("runs/e") if row["metric"] == "pyiqa:Gap")
    save(tmp_path / "a/x.png", texture(0))
    project.cli("score", "a", "a", "--metrics", "pyiqa:Gap").refused("pyiqa is not installed")
