"""Made-up trees of the dual-lens sets that have a real ground truth."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import SMOKE, read_scores, save, texture, write_experiment
from scipy.ndimage import gaussian_filter

from benchmark.datasets.discover import discover, find_dataset
from benchmark.datasets.dual_lens.builders import DualLensSettings
from benchmark.datasets.dual_lens.track import DualLens
from benchmark.datasets.pairs import StoredPair, save_pair
from benchmark.datasets.simulated import Simulation
from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.stages.score import stored_target
from benchmark.store import Store
from zoomkit.errors import UserError
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box

KEDUSR = {"test": ("LR", "HR", "Ref_SIFT"), "train": ("LR", "HR", "Ref_full")}
V2 = {"test": ("LR", "HR_CC_curve", "ref"), "train": ("LR", "HR_CC_curve", "HR_SIFT_CC_curve")}
SMALL = {"0002_0000.png": [32, 128, 40, 152], "0002_0032.png": [36, 132, 44, 156], "0005_0015.png": [30, 126, 38, 150]}


def write_set(root, boxes, folders=KEDUSR, training=3):
    """Each target is as much larger than its box on one side as on the other."""
    trained = {f"01{number:02}_0000.png": [0, 192, 0, 192] for number in range(training)}
    for seed, (name, (top, bottom, left, right)) in enumerate((trained | boxes).items()):
        split, high = "test" if name in boxes else "train", texture(seed, 192, 192)
        high = cv2.resize(high, (left + right, top + bottom), interpolation=cv2.INTER_LINEAR)
        low = cv2.resize(high, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for folder, pixels in zip(folders[split], (low, high, high[top:bottom, left:right] // 8 * 8), strict=True):
            save(root / split / folder / name, pixels, compress_level=0)
        if split == "test":
            save(root / "test/LR_center" / name, low[top // 2 : bottom // 2, left // 2 : right // 2], compress_level=0)
    return root


def sources(root):
    (dataset,) = DualLens(DualLensSettings(), Simulation()).datasets(discover(root), [2])
    return {source.name: source for source in dataset.sources}


def made(source):
    return source.builder.make(source.files, 2)


def read(path):
    return cv2.imread(str(path))[..., ::-1].transpose(2, 0, 1).astype(float)


def authors_scores(target, output, box):
    """PSNR and SSIM by region, of two images (3, H, W) from 0 to 255."""

    def mean(image):
        return gaussian_filter(image, (0, 1.5, 1.5), radius=(0, 5, 5))[:, 5:-5, 5:-5]

    x, y = mean(target), mean(output)
    variances, covariance = mean(target**2 + output**2) - x**2 - y**2, mean(target * output) - x * y
    similarity = (2 * x * y + 2.55**2) * (2 * covariance + 7.65**2) / (x**2 + y**2 + 2.55**2) / (variances + 7.65**2)
    scores = {}
    for metric, values in (("psnr", (target - output) ** 2), ("ssim", similarity)):
        centre = values[:, box[0] : box[1], box[2] : box[3]]
        corner = (values.sum() - centre.sum()) / (values.size - centre.size)
        for region, value in (("all", values.mean()), ("inside", centre.mean()), ("outside", corner)):
            scores[region, metric] = 10 * np.log10(255**2 / value) if metric == "psnr" else value
    return scores


def check_pair_and_scores(source, box, store):
    save_pair(store, "pair", made(source), {})
    pair, (top, bottom, left, right) = StoredPair(store, "pair"), box
    (tele,), high = pair.views(), read(source.capture.target)
    assert tele.box.times(2) == Box(top, left, bottom, right)
    assert np.array_equal(np.rint(tele.pixels * 255), high[:, top:bottom, left:right] // 8 * 8)
    assert np.array_equal(np.rint(pair.input.load().pixels * 255), read(source.capture.input))
    # The errors grow down and to the right, so that a region in the wrong place would show.
    strength = np.linspace(0, 1, high.shape[1])[:, None] * np.linspace(0, 6, high.shape[2])
    output = (high + strength * np.random.default_rng(0).standard_normal(high.shape, np.float32)).clip(0, 255)
    for protocol, seen in (("kedusr", output), ("dusrflow", np.rint(output)))[: 2 if high.size < 1e6 else 1]:
        for (region, metric), expected in authors_scores(high, seen, box).items():
            target = stored_target(pair, PROTOCOLS[protocol], region, 2, pair.target.load())
            ((value,),) = target.measure(METRICS[metric], [target.match(Picture(np.float32(output / 255)))])
            assert value == pytest.approx(expected, abs=1e-4 if metric == "psnr" else 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "image"),
    [("DuSR-Real", "0010_0000"), ("RealMCVSR-Real", "0002_0032"), ("CameraFusion-Real", "IMG_2690")],
)
def test_each_set_with_its_real_boxes(real, tmp_path, name, image):
    listed = shutil.copytree(real / "kedusr", tmp_path / "corrdinate") / f"corrdinate_{name}.json"
    box = json.loads(listed.read_text())[f"{image}.png"]
    source = sources(write_set(tmp_path / name, {f"{image}.png": box}, training=0))[image]
    assert source.capture.input_centre is None
    check_pair_and_scores(source, box, Store(tmp_path / "out"))


def test_the_frames_of_realmcvsr_are_14_scenes(real, tmp_path):
    listed = shutil.copy(real / "kedusr/corrdinate_RealMCVSR-Real.json", tmp_path)
    for name in json.loads(Path(listed).read_text()):
        for folder in KEDUSR["test"]:
            save(tmp_path / "test" / folder / name, texture(0, 16, 16))
    found = sources(tmp_path).values()
    assert (len(found), len({source.scene for source in found})) == (50, 14)


@pytest.mark.parametrize(("folders", "place"), [(KEDUSR, "."), (V2, "Paired")])
def test_boxes_are_found_from_the_inputs_centres(tmp_path, folders, place):
    write_set(tmp_path / "set" / place, SMALL, folders)
    found = sources(tmp_path / "set")
    assert sorted(source.split for source in found.values()) == [*["test"] * 3, "train", "train", "validation"]
    check_pair_and_scores(found["0002_0032"], SMALL["0002_0032.png"], Store(tmp_path / "out"))
    shown = {source.split: made(source).views[0].box for source in found.values()}
    assert (shown["train"], shown["validation"]) == (Box(0, 0, 96, 96), Box(24, 24, 72, 72))
    single = find_dataset(tmp_path / "set", Simulation(), [2, 4])
    assert (single.scales, len(single.sources), single.files.used) == ((2,), 6, single.files.found)


@pytest.mark.parametrize(("folders", "protocol"), [(KEDUSR, "kedusr"), (V2, "dusrflow")])
def test_a_set_is_scored_under_its_authors_protocol_by_default(tmp_path, folders, protocol):
    write_set(tmp_path, SMALL, folders, training=0)
    (dataset,) = DualLens(DualLensSettings(), Simulation()).datasets(discover(tmp_path), [2])
    assert dataset.usual_protocol == protocol


def test_faulty_files_are_named(tmp_path):
    write_set(tmp_path, SMALL, training=0)
    save(tmp_path / "test/LR_center/0002_0000.png", texture(9, 48, 56))
    save(tmp_path / "test/Ref_SIFT/0002_0032.png", texture(9, 48, 56))
    (tmp_path / "test/HR/0005_0015.png").unlink()
    assert discover(tmp_path).problems["test/LR/0005_0015.png"] == "has no partner in HR"
    for name, cause in (("0002_0000", "no crop of its input"), ("0002_0032", "tele view is 56x48")):
        with pytest.raises(UserError, match=cause):
            made(sources(tmp_path)[name])
    (listed := tmp_path / "corrdinate.json").write_text(json.dumps({"0002_0000.PNG": [32, 999, 40, 152]}))
    assert discover(tmp_path).problems["test/LR/0002_0032.png"] == "has no centre box"
    with pytest.raises(UserError, match="centre box"):
        made(sources(tmp_path)["0002_0000"])
    listed.write_text('{"0002_0000.png": [32, 128]}')
    with pytest.raises(UserError, match="four whole numbers"):
        discover(tmp_path)


@pytest.mark.slow
def test_the_dual_lens_methods_run_on_them(cli, vgg16):
    write_set(Path("DuSR-Real"), SMALL)
    rows = [{"method": name} for name in ("bicubic", "zedusr", "dcsr", "selfdzsr")]
    write_experiment("e.yaml", *rows, data="DuSR-Real", lenses=2, scales=2, protocol="kedusr")
    result = cli("run", "e.yaml", *SMOKE)
    assert result.code == 0, result.err
    scores = [row for row in read_scores(Path("runs/e")) if row["metric"] == "psnr" and row["value"]]
    assert len(scores) == 4 * 3 * 3 and {row["scene"] for row in scores} == {"0002", "0005"}
