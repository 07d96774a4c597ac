import json
import shutil

import cv2
import numpy as np
import pytest
from helpers import CAMERAS, photo, save, stamps, texture
from views import Scene, zoomed

from zoomkit.imaging import bayer, isp
from zoomkit.imaging.alignment.pair import align, judge
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.imaging.resize import resize
from zoomkit.imaging.simulation.capture import simulate_pair

SENSOR = CAMERAS["compact"].sensor


def capture(linear, domain, rng, noise=0.003):
    if domain == "rgb":
        return Picture((isp.encode_srgb(linear) + rng.normal(0, noise, linear.shape)).clip(0, 1).astype(np.float32))
    planes = bayer.pack(bayer.sample(linear / np.array(SENSOR.white_balance)[:, None, None]))
    return Picture((planes + rng.normal(0, noise / 2, planes.shape)).clip(0, 1).astype(np.float32), SENSOR)


@pytest.mark.parametrize("domain", ["raw", "rgb"])
@pytest.mark.parametrize(("seed", "scale", "zoom"), [(0, 2, 1.7), (1, 2, 2.4), (2, 3, 2.9), (3, 4, 3.75), (4, 4, 4.5)])
@pytest.mark.slow
def test_planted_warps_are_recovered_and_a_moved_object_is_masked(domain, seed, scale, zoom):
    rng = np.random.default_rng(seed)
    size = (int(60 * zoom) * 2, int(80 * zoom) * 2)
    scene, offset = Scene(seed, size), rng.uniform(-25, 25, 2)
    to_wide = zoomed(zoom, size, offset, *rng.uniform(-1, 1, 3) * (0.03, 0.01, 0.01))
    wide, tele = scene.view(), scene.view(to_wide, zoom) * rng.uniform(0.6, 1.3, (3, 1, 1))
    left, top = (round(value) for value in to_wide(size[1] * 0.3, size[0] * 0.3))
    wide[:, top : top + 28, left : left + 28] = wide[:, 10:38, 10:38]
    wide = capture(wide, domain, rng)
    found = align(wide, capture(tele, domain, rng), scale)

    box = found.box
    points = np.stack(np.mgrid[box.left : box.right, box.top : box.bottom], axis=-1).astype(float)
    errors = np.linalg.norm(np.stack(to_wide(*np.moveaxis(found.to_tele(points), -1, 0)), axis=-1) - points, axis=-1)
    assert errors.mean() < 0.05
    assert np.percentile(errors, 95) < 0.1
    assert found.zoom == pytest.approx(zoom, abs=0.01)
    assert (found.input.pixels == wide.pixels[box.over(wide.cell).index]).all()
    assert found.target.size == box.times(scale).shape

    kept = cv2.resize(found.confidence, box.shape[::-1]) >= 0.5
    moved = np.zeros(size, bool)
    moved[top : top + 28, left : left + 28] = True
    assert kept[moved[box.index]].mean() < 0.1
    assert kept[~moved[box.index]].mean() > 0.9

    # The target is what a camera with the wide view's colours and `scale` times its pixels would have seen.
    def error(dx, dy):
        def finer(x, y):
            return (x + dx + 0.5) / scale - 0.5 + box.left, (y + dy + 0.5) / scale - 0.5 + box.top

        return found.target.pixels - capture(scene.view(finer, zoom, found.target.size), domain, rng, noise=0).pixels

    assert abs(error(0, 0).mean(axis=(1, 2))).max() < 0.003
    for shift in ((0.4, 0), (-0.4, 0), (0, 0.4), (0, -0.4)):
        assert (error(0, 0).std(axis=(1, 2)) < error(*shift).std(axis=(1, 2))).all()


@pytest.mark.parametrize("name", ["astronaut", "gravel"])
@pytest.mark.parametrize("made", [*CAMERAS, "bicubic", "blurred"])
def test_a_perfect_pair_keeps_its_edges(name, made):
    sharp = photo(name)
    if made in CAMERAS:
        camera = CAMERAS[made]
        low, high = simulate_pair(isp.unrender(sharp, camera.sensor), camera, 4, np.random.default_rng(0))
    else:
        soft = np.stack([cv2.GaussianBlur(plane, (0, 0), 5) for plane in sharp]) if made == "blurred" else sharp
        low, high = Picture(resize(soft, 128, 128).clip(0, 1)), Picture(sharp)
    edges = cv2.Canny(quantise(sharp[1], np.uint8), 100, 200) > 0
    assert (cv2.resize(judge(low, high), (512, 512))[edges] >= 0.5).mean() > 0.95


def test_a_shifted_pair_loses_its_edges():
    sharp = photo("gravel")
    assert (judge(Picture(resize(np.roll(sharp, 8, axis=2), 128, 128)), Picture(sharp)) >= 0.5).mean() < 0.2


def prepared(cli, *arguments):
    result = cli("prepare", *arguments, "--json")
    assert result.code == 0, result.err
    return {pair["name"]: pair for pair in json.loads(result.out)["pairs"]}


@pytest.mark.slow
def test_the_real_raw_pair(cli, real, tmp_path):
    for view, name in (("wide", "CRW_0119.CRW"), ("tele", "CRW_0117.CRW")):
        (tmp_path / "s40" / view).mkdir(parents=True)
        shutil.copy(real / "raw/zoom_pair_s40" / name, tmp_path / "s40" / view / "box.CRW")
    pair = prepared(cli, "s40")["box"]
    assert (pair["status"], pair["scale"]) == ("ok", 2)
    assert pair["zoom"] == pytest.approx(1.66, abs=0.03)
    assert 0.5 < pair["coverage"] < 0.97  # a flash's highlight is in one view only


@pytest.mark.slow
def test_the_real_phone_pair(cli, real):
    pair = prepared(cli, real / "pairs/CameraFusion", "--scale", 2)["IMG_20"]
    assert pair["zoom"] == pytest.approx(1.95, abs=0.01)
    assert pair["coverage"] > 0.8


@pytest.mark.slow
def test_failures_are_listed_and_the_rest_go_on(cli, tmp_path):
    scene = Scene(0)
    wide, tele = (
        quantise(isp.encode_srgb(view), np.uint8).transpose(1, 2, 0)
        for view in (scene.view(), scene.view(zoomed(2, scene.size), 2))
    )
    blank = np.random.default_rng(0).normal(128, 1, wide.shape).astype(np.uint8)
    pairs = {
        "good": (wide, tele),
        "blank": (blank, blank[::-1]),
        "unrelated": (wide, texture(9, 240, 320)),
        "swapped": (tele, wide),
        "same": (wide, wide),
        "cut": (wide, tele),
    }
    for name, images in pairs.items():
        save(tmp_path / "mine/Wide" / f"{name}.PNG", images[0])
        save(tmp_path / "mine/Tele" / f"{name}.tif", images[1])
    (tmp_path / "mine/Wide/cut.PNG").write_bytes(b"\x89PNG")
    save(tmp_path / "mine/Wide/alone.png", wide)
    before = sorted((tmp_path / "mine").rglob("*"))

    found = prepared(cli, "mine", "--jobs", 2)
    for name, reason in {
        "good": "ok",
        "blank": "featureless",
        "unrelated": "unrelated",
        "swapped": "swapped",
        "same": "the zoom is 1.00",
        "cut": "cut.PNG is truncated",
        "Wide/alone.png": "no partner",
    }.items():
        assert reason in found[name]["status"]
    assert sorted((tmp_path / "mine").rglob("*")) == before
    assert (tmp_path / "runs/_prepared/mine/contact-sheet.png").exists()

    first = stamps("runs", "pairs")
    assert prepared(cli, "mine") == found
    assert sum(stamp != first[key] for key, stamp in stamps("runs", "pairs").items()) == 1  # the unreadable file
    cli("prepare", "mine", "--out", "mine/runs").refused("inside the dataset")
