"""Formats beyond PNG and JPEG, colour profiles, and what headers say."""

import json
import struct

import numpy as np
import pytest
import rawpy
import tifffile
from helpers import ROOT, display_p3, rationals, save, texture
from PIL import Image, ImageCms

import zoombench
from benchmark.datasets.captured import AlreadyAligned
from benchmark.scoring.protocols import PROTOCOLS
from zoomkit.errors import UserError
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.metadata import number, read_header, read_tags

RAMP = np.stack(np.broadcast_arrays(np.linspace(0.1, 0.9, 48), np.linspace(0.2, 0.8, 32)[:, None], 0.4))


@pytest.mark.parametrize("name", ["ramp-8-bit.heic", "ramp-10-bit.heic"])
def test_heic(name):
    picture = read_picture(ROOT / "tests/support" / name)
    assert abs(picture.pixels - RAMP).max() < (0.004 if "10" in name else 0.012)
    assert read_header(ROOT / "tests/support" / name)[:2] == (48, 32)


def test_avif_and_ppm(tmp_path):
    pixels = RAMP.transpose(1, 2, 0)
    save(tmp_path / "a.AVIF", (255 * pixels).round().astype(np.uint8), quality=100, subsampling="4:4:4")
    assert abs(read_picture(tmp_path / "a.AVIF").pixels - RAMP).max() < 0.01
    for white, kind in ((255, "u1"), (4095, ">u2"), (65535, ">u2")):
        for magic, values in ((6, pixels), (5, pixels[..., :1])):
            data = (white * values).round().astype(kind).tobytes()
            (tmp_path / "a.ppm").write_bytes(f"P{magic}\n48 32\n{white}\n".encode() + data)
            assert abs(read_picture(tmp_path / "a.ppm").pixels - values.transpose(2, 0, 1)).max() < 1 / white


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_float_tiff(tmp_path, kind):
    for pixels, planes in ((RAMP.transpose(1, 2, 0), "contig"), (RAMP, "separate")):
        tifffile.imwrite(tmp_path / "a.tif", pixels.astype(kind), photometric="rgb", planarconfig=planes)
        assert abs(read_picture(tmp_path / "a.tif").pixels - RAMP).max() < 1e-3
    tifffile.imwrite(tmp_path / "a.tif", 255 * RAMP[0].astype(kind))
    with pytest.raises(UserError, match="from 0 to 1"):
        read_picture(tmp_path / "a.tif")


@pytest.mark.parametrize("name", ["a.GPR", "a.csv", "a.exr"])
def test_a_format_that_is_not_read_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"II*\0 and so on")
    with pytest.raises(UserError, match=f"{name[2:].upper()} file, a format that is not read"):
        read_picture(tmp_path / name)


def test_a_p3_photograph_keeps_its_colours(cli):
    save("p3.png", np.full((16, 16, 3), (200, 70, 60), np.uint8), icc_profile=display_p3())
    cli("zoom", "p3.png", "out.png")
    assert (Image.open("out.png").info["icc_profile"], Image.open("out.png").getpixel((9, 9))) == (
        display_p3(),
        (200, 70, 60),
    )
    assert zoombench.zoom("p3.png")[9, 9] == pytest.approx((218, 56, 51), abs=2)


def test_pairs_are_converted_only_between_two_profiles(cli, tmp_path):
    srgb, sharp = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")), Image.fromarray(texture(0))
    high = save(tmp_path / "HR/a.png", np.asarray(sharp), icc_profile=display_p3())
    low = save(tmp_path / "a.png", np.asarray(sharp.reduce(2)))
    assert np.array_equal(AlreadyAligned().make((low, high), 2).target.pixels, read_picture(high).pixels)

    (tmp_path / "p3.icc").write_bytes(display_p3())
    converted = ImageCms.profileToProfile(sharp, "p3.icc", srgb)
    save(low, np.asarray(converted.reduce(2)), icc_profile=srgb.tobytes())
    target = AlreadyAligned().make((low, high), 2).target.pixels
    assert abs(255 * target.transpose(1, 2, 0) - np.asarray(converted)).max() < 0.01
    save("made/a.png", np.asarray(converted), icc_profile=srgb.tobytes())
    assert json.loads(cli("score", "made", "HR", "--json").out)["mean"]["ssim"] == pytest.approx(1)


def test_headers_agree_with_libraw(real):
    cameras = set()
    for path in (real / "raw/bayer").iterdir():
        header = read_header(path)
        with rawpy.imread(str(path)) as raw:
            assert header.focal_length == pytest.approx(raw.other.focal_length)
        cameras.add(header.camera)
    assert {"Canon PowerShot G2", "Blackmagic Pocket Cinema Camera 4K", "NIKON D1"} < cameras


def test_a_cr3_names_its_camera(tmp_path):
    """The file has a CR3's boxes of tags, and no picture."""
    data = struct.pack(">I", 16) + b"ftypcrx \0\0\0\1"
    for box, tag in ((b"CMT1", (272, "s", 0, "Canon EOS R5")), (b"CMT2", (37386, "2I", 1, rationals([85])))):
        tifffile.imwrite(tmp_path / "box.tif", np.zeros((1, 1), np.uint8), extratags=[tag])
        content = (tmp_path / "box.tif").read_bytes()
        data += struct.pack(">I", len(content) + 8) + box + content
    (tmp_path / "a.CR3").write_bytes(data)
    tags = read_tags(tmp_path / "a.CR3")
    assert (tags["Model"], number(tags, "FocalLength")) == ("Canon EOS R5", 85)


@pytest.mark.parametrize(("size", "tiles"), [((1400, 2000), 6), ((2000, 2000), 9), ((1300, 1300), 4)])
def test_realsrs_tiles(size, tiles):
    assert len(PROTOCOLS["realsr"].windows(*size, 4)) == tiles


def test_channels_as_pages_are_not_read_as_grey(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", texture(0).transpose(2, 0, 1).astype(np.uint16) * 257, imagej=True)
    with pytest.raises(UserError, match="several pages"):
        read_picture(tmp_path / "a.tif")
