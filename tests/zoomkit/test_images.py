import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from helpers import save, texture
from PIL import Image, ImageOps

from zoomkit.errors import UserError
from zoomkit.imaging.files import pictures_in, read_picture

RGB = texture(0, 24, 40)


def read(path, peak=255):
    return (read_picture(path).pixels.transpose(1, 2, 0) * peak).round()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_modes(tmp_path, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "é ü 写.PNG")
    assert (read(tmp_path / "é ü 写.PNG") == np.asarray(image.convert("RGB"))).all()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bits_are_kept(tmp_path, suffix, channels):
    deep = np.random.default_rng(0).integers(65536, size=(12, 20, channels), dtype=np.uint16)
    cv2.imwrite(str(tmp_path / f"a{suffix}"), deep)
    assert (read(tmp_path / f"a{suffix}", 65535) == deep[..., :3][..., ::-1]).all()


def test_16_bit_tiff_in_separate_planes(tmp_path):
    deep = np.random.default_rng(0).integers(65536, size=(3, 12, 20), dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", deep, photometric="rgb", planarconfig="separate")
    assert (read(tmp_path / "a.tif", 65535) == deep.transpose(1, 2, 0)).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_orientation(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[274] = orientation
    path = save(tmp_path / f"a{suffix}", RGB, exif=exif)
    with Image.open(path) as image:
        assert (read(path) == np.asarray(ImageOps.exif_transpose(image))).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_at_16_bits(tmp_path, orientation):
    for name, pixels in (("8.tif", RGB), ("16.tif", RGB.astype(np.uint16) * 257)):
        tifffile.imwrite(tmp_path / name, pixels, extratags=[(274, "H", 1, orientation)])
    assert (read(tmp_path / "16.tif") == read(tmp_path / "8.tif")).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp"])
def test_a_truncated_image_is_refused(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", texture(0))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match="truncated"):
        read(path)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    path = save(tmp_path / "a.png", RGB)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", 20000, 12501)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(UserError, match="250 megapixels"):
        read(path)


def test_stray_files_are_not_pictures(tmp_path):
    for name in ("A.JPG", "b.Nef", "._A.JPG", ".DS_Store", "Thumbs.db", "b.xmp"):
        (tmp_path / name).touch()
    assert [path.name for path in pictures_in(tmp_path)] == ["A.JPG", "b.Nef"]
