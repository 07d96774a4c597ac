import cv2
import numpy as np
import pytest
import rawpy
from helpers import CAMERAS, photo, write_dng

from zoomkit.errors import UserError
from zoomkit.imaging import bayer, isp
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.raw import read_raw

ORDERS = ["RGGB", "GRBG", "GBRG", "BGGR"]
REAL = ["Blackmagic.dng", "CRW_0304.CRW", "P003917.KDC", "RAW_NIKON_D1.NEF", "colorchart.dng"]


def test_levels(tmp_path):
    counts = np.full((24, 24), 2048)
    counts[0, 0], counts[0, 2] = 500, 16383
    pixels = read_raw(write_dng(tmp_path / "a.dng", counts, black=(512,) * 4)).pixels
    assert pixels[0, 0, :3] == pytest.approx([0, 1, 0.09678], abs=1e-5)


@pytest.mark.parametrize("cfa", ORDERS)
def test_each_site_has_its_own_black_level(tmp_path, cfa):
    black = np.array([100, 200, 300, 400])
    counts = np.tile((black + (16383 - black) / 4).reshape(2, 2), (12, 12)).round()
    pixels = read_raw(write_dng(tmp_path / "a.dng", counts, cfa, tuple(black))).pixels
    assert pixels == pytest.approx(0.25, abs=1e-4)


@pytest.mark.parametrize("cfa", ORDERS)
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("size", "margin"), [((32, 40), 0), ((33, 41), 0), ((36, 41), 3), ((37, 40), 2)])
def test_red_lands_in_the_red_plane(tmp_path, cfa, orientation, size, margin):
    red = np.zeros((3, *size))
    red[0] = 16383
    counts = np.pad(bayer.sample(red, cfa), ((margin, 0), (margin, 0)), constant_values=777)
    active_area = [(50829, "I", 4, (margin, margin, *counts.shape))]
    picture = read_raw(write_dng(tmp_path / "a.dng", counts, cfa, orientation=orientation, tags=active_area))
    assert (picture.pixels[0] == 1).all()
    assert (picture.pixels[1:] == 0).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_agrees_with_libraw(tmp_path, orientation):
    counts = np.zeros((40, 60))
    counts[4:12, 6:22] = 16383
    path = write_dng(tmp_path / "a.dng", counts, orientation=orientation)
    with rawpy.imread(str(path)) as raw:
        theirs = raw.postprocess()[..., 1] > 200
    ours = isp.render(read_raw(path))[1] > 0.8
    assert np.argwhere(ours).mean(axis=0) == pytest.approx(np.argwhere(theirs).mean(axis=0), abs=1.5)


@pytest.mark.parametrize("name", REAL)
def test_colours_agree_with_libraw(real, name):
    path = real / "raw/bayer" / name
    picture = read_raw(path)
    with rawpy.imread(str(path)) as raw:
        theirs = raw.postprocess(
            use_camera_wb=min(raw.camera_whitebalance[:3]) > 0,
            no_auto_bright=True,
            adjust_maximum_thr=0,
            user_sat=int(picture.sensor.white - min(picture.sensor.black)),
            gamma=(2.4, 12.92),
        )

    def blocks(image):
        return cv2.resize(image.astype(np.float32), (24, 16), interpolation=cv2.INTER_AREA)

    difference = abs(blocks(isp.render(picture).transpose(1, 2, 0) * 255) - blocks(theirs))
    assert difference.mean() < 1
    assert difference.max() < 8


@pytest.mark.parametrize("name", REAL)
def test_a_truncated_file_is_refused_quietly(real, tmp_path, capfd, name):
    whole = (real / "raw/bayer" / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 9 // 10])
    with pytest.raises(UserError, match=f"{name} is truncated"):
        read_raw(tmp_path / name)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("not_bayer/canon_eos_6d.dng", "linear"),
        ("not_bayer/RAW_KODAK_C330_FORMAT_NONE_YRGB.raw", "headerless"),
        ("headerless/DSC_1339_768x512_rggb.raw", "headerless"),
    ],
)
def test_what_is_not_bayer_is_refused_by_name(real, name, cause):
    with pytest.raises(UserError, match=cause):
        read_raw(real / "raw" / name)


def test_x_trans_is_refused(tmp_path):
    path = write_dng(tmp_path / "a.dng", np.ones((48, 48)), "GGRGGBGGBGGRBRGRBGGGBGGRGGRGGBRBGBRG")
    with pytest.raises(UserError, match="X-Trans"):
        read_raw(path)


def test_a_rotated_phone_file(real):
    picture = read_raw(real / "raw/edge/pixel7_dark_rotated.dng")
    assert picture.size == (508, 382)
    assert picture.sensor.black == (1024, 1024, 1023, 1023)


def test_the_demosaic_beats_bilinear():
    rgb = photo("chelsea")[:, :300, :450]
    mosaic = bayer.sample(rgb)
    bilinear = cv2.cvtColor((mosaic * 65535).astype(np.uint16), cv2.COLOR_BayerRGGB2RGB).transpose(2, 0, 1) / 65535
    errors = [((image - rgb)[:, 4:-4, 4:-4] ** 2).mean() for image in (isp.demosaic(bayer.pack(mosaic)), bilinear)]
    assert 10 * np.log10(errors[1] / errors[0]) > 4  # Malvar et al. report 5.5 dB on the Kodak set


@pytest.mark.parametrize("camera", CAMERAS)
def test_rendering_undoes_unrendering(camera):
    sensor = CAMERAS[camera].sensor
    for colour in np.random.default_rng(0).random((20, 3, 1, 1), np.float32):
        planes = bayer.pack(bayer.sample(isp.unrender(colour * np.ones((8, 8), np.float32), sensor)))
        assert abs(isp.render(Picture(planes, sensor)) - colour).max() < 1e-4
