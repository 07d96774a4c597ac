"""Zoomed RAW files, as rawpy and darktable see them."""

import subprocess

import numpy as np
import pytest
import rawpy
from helpers import SMOKE, photo, save, texture, write_dng, write_experiment
from PIL import Image

from zoomkit.imaging import bayer
from zoomkit.imaging.isp import render
from zoomkit.imaging.output import dng
from zoomkit.imaging.raw import read_raw

REAL = [
    *(
        f"bayer/{name}"
        for name in ("RAW_NIKON_D1.NEF", "Blackmagic.dng", "colorchart.dng", "CRW_0304.CRW", "P003917.KDC")
    ),
    *("edge/pixel7_dark_rotated.dng", "zoom_pair_s40/CRW_0117.CRW", "zoom_pair_s40/CRW_0119.CRW"),
]


def thumbnail(pixels):
    return np.asarray(Image.fromarray(pixels).resize((24, 24), Image.BOX), float)


def in_darktable(path):
    private = ["--configdir", "dt", "--cachedir", "dt", "--conf", "plugins/darkroom/workflow=none"]
    private += ["--conf", "plugins/darkroom/chromatic-adaptation=legacy", "--conf", "plugins/imageio/format/png/bpp=8"]
    picture = f"{path.stem}.png"
    subprocess.run(["darktable-cli", path, picture, "--width", "300", "--core", *private], check=True, timeout=120)
    return np.asarray(Image.open(picture).convert("RGB"))


def developed(path):
    """LibRaw's own rendering, with the white balance and white level that reading chose."""
    sensor = read_raw(path).sensor
    with rawpy.imread(str(path)) as raw:
        options = {
            "user_wb": [*sensor.white_balance, sensor.white_balance[1]],
            "no_auto_bright": True,
            "half_size": True,
        }
        return raw.postprocess(user_sat=int(sensor.white - min(sensor.black)), adjust_maximum_thr=0, **options)


@pytest.mark.parametrize("cfa", ["RGGB", "GRBG", "GBRG", "BGGR"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_a_picture_survives_being_written(tmp_path, cfa, orientation):
    counts = 300 + bayer.sample(photo()[:, :301, :44], cfa) * 9000
    first = read_raw(write_dng(tmp_path / "a.dng", counts, cfa, (300,) * 4, gains=(2, 1, 1.4), orientation=orientation))
    matrix = ((1.6, -0.5, -0.1), (-0.2, 1.5, -0.3), (0, -0.6, 1.6))
    dng.write_dng(tmp_path / "b.dng", type(first)(first.pixels, first.sensor.but(matrix=matrix)), first.frame)
    second = read_raw(tmp_path / "b.dng")
    assert second.frame == first.frame
    assert abs(second.pixels - first.pixels).max() < 1e-5
    assert second.sensor.white_balance == pytest.approx((2, 1, 1.4), abs=1e-3)
    assert abs(np.subtract(second.sensor.matrix, matrix)).max() < 2e-3


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL)
def test_real_files_keep_their_colours_and_orientation(cli, real, needs, tmp_path, name):
    needs("darktable-cli")
    source, output = real / "raw" / name, tmp_path / "zoomed.dng"
    assert cli("zoom", source, output, "--scale", 2).code == 0
    original, zoomed = developed(source), developed(output)
    assert zoomed.shape[:2] == pytest.approx(2 * np.array(original.shape[:2]), abs=4)
    assert abs(thumbnail(zoomed) - thumbnail(original)).mean() < 1.5

    theirs = in_darktable(output)
    assert (theirs.shape[0] > theirs.shape[1]) == (original.shape[0] > original.shape[1])
    # These two have a baseline exposure, which our PNG applies and darktable does not.
    if "pixel7" in name:
        expected = in_darktable(source)
    elif "Blackmagic" in name:  # darktable cannot open the original.
        expected = np.uint8(255 * render(read_raw(source)).transpose(1, 2, 0) + 0.5)
    else:
        assert cli("zoom", source, "ours.png", "--scale", 2).code == 0
        expected = np.asarray(Image.open("ours.png"))
    assert abs(thumbnail(theirs) - thumbnail(expected)).mean() < 3  # darktable averages light, and Pillow values


def test_zic_zooms_a_folder_and_overwrites_nothing(cli, tmp_path):
    scene = bayer.sample(photo()[:, 100:164, 200:280] ** 2.2) * 8000
    write_dng(tmp_path / "my raws/é.DNG", scene)
    write_experiment("e.yaml", {"method": "zic"}, scales=2, photo_scenes=1, train={"steps": 60, "lr": 0.01})
    assert cli("run", "e.yaml", *SMOKE, "--simulation.max_side=64").code == 0
    zoom = "zoom", "my raws", "out", "--method", "zic", "--scale", 2, "--weights", "runs/e"
    assert cli(*zoom).code == 0
    with rawpy.imread("out/é.dng") as raw:
        assert raw.raw_image.shape == (128, 160)
        assert raw.raw_image.mean() / 65535 == pytest.approx(scene.mean() / 16383, rel=0.02)
    cli(*zoom).refused("exists")
    assert cli(*zoom, "--overwrite").code == 0

    save(tmp_path / "my raws/photo.jpg", texture(0))
    assert cli("zoom", "my raws", "mixed").code == 0
    assert {path.name for path in (tmp_path / "mixed").iterdir()} == {"é.dng", "photo.png"}
    cli("zoom", "my raws/photo.jpg", "a.dng").refused("is not RAW")
    cli("zoom", "my raws/é.DNG", "a.dng", "--method", "zssr").refused("gives RGB")
    write_dng(tmp_path / "a.dng", scene)
    cli("zoom", "a.dng", "a.dng", "--overwrite").refused("the input itself")
