"""An enlarged picture looks like its original, whatever its file declares about tones, colours and alpha."""

import struct
import subprocess
import zlib
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from helpers import ROOT, display_p3, rationals, save, texture
from PIL import ExifTags, Image, ImageCms

import zoombench
from zoomkit.errors import UserError
from zoomkit.imaging.metadata import read_header

RGB = texture(0, 24, 40)
GREY = RGB[..., 1:2]
ALPHA = np.broadcast_to(np.linspace(100, 255, 40).astype(np.uint8)[:, None], (24, 40, 1))
# In Display P3 and in Adobe RGB, the stored colour is these in sRGB.
STORED, AS_P3, AS_ADOBE_RGB = (200, 70, 60), (217, 56, 51), (231, 68, 57)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def seen(source, output="out.png", scale=None):
    """The enlargement as a viewer with colour management shows it: sRGB and alpha (H, W, 4).

    With no scale, these are the pixels of x3 that lie on the original's, which bicubic leaves as they are.
    """
    zoombench.zoom(source, output, scale=scale or 3, overwrite=True)
    with Image.open(output) as image:
        profile, shown = image.info.get("icc_profile"), np.array(image.convert("RGBA"), int)
        if profile:
            colours = image.convert("L" if profile[16:20] == b"GRAY" else "RGB")
            shown[..., :3] = ImageCms.profileToProfile(
                colours, BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
    return shown if scale else shown[1::3, 1::3]


def flat(colour=STORED):
    return np.full((16, 16, 3), colour, np.uint8)


def write_png(path, rows, width, depth, colour_type, **chunks):
    """`rows` are the bytes of each."""
    header = struct.pack(">IIBB3x", width, len(rows), depth, colour_type)
    data = zlib.compress(b"".join(b"\0" + bytes(row) for row in rows))
    with Path(path).open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for name, content in {"IHDR": header, **chunks, "IDAT": data, "IEND": b""}.items():
            body = name.encode() + content
            file.write(struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body)))
    return path


def with_codes(source, path, primaries, transfer):
    """A copy of a HEIF or AVIF file with another `nclx` box."""
    data = bytearray(Path(source).read_bytes())
    struct.pack_into(">HH", data, data.index(b"colrnclx") + 8, primaries, transfer)
    Path(path).write_bytes(data)
    return path


@pytest.mark.parametrize("kind", ["u1", "u2", ">u2", "f4"])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("photometric", ["miniswhite", "minisblack", "rgb", "separated"])
@pytest.mark.parametrize("extra", [None, "unassalpha", "assocalpha", "unspecified"])
def test_every_layout_of_a_tiff(kind, planes, photometric, extra):
    wanted = GREY if photometric.startswith("minis") else RGB
    values = {"miniswhite": 1 - GREY / 255, "separated": np.dstack([1 - RGB / 255, 0 * GREY])}.get(
        photometric, wanted / 255
    )
    if extra:
        values = np.dstack([values * (ALPHA / 255 if extra == "assocalpha" else 1), ALPHA / 255])
    samples = values if kind == "f4" else (values * np.iinfo(kind).max).round()
    tifffile.imwrite(
        "a.tif",
        np.moveaxis(samples, 2, 0 if planes == "separate" else 2).squeeze().astype(kind),
        photometric=photometric,
        planarconfig=planes if values.shape[2] > 1 else None,
        extrasamples=extra and [extra],
    )
    shown = seen("a.tif")
    assert abs(shown[..., :3] - wanted).max() <= (2 if extra == "assocalpha" else 1)
    assert (shown[..., 3:] == (ALPHA if extra in ("unassalpha", "assocalpha") else 255)).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["u1", "u2", "f4"])
def test_a_tiff_with_lzw_is_read_as_its_plain_twin(needs, kind, orientation):
    needs("tiffcp")
    for photometric, samples, extra in (("miniswhite", GREY, None), ("rgb", np.dstack([RGB // 3, ALPHA]), [1])):
        samples = samples / np.float32(255) if kind == "f4" else samples.astype(kind) * (np.iinfo(kind).max // 255)
        tags = [(274, "H", 1, orientation)]
        tifffile.imwrite("a.tif", samples.squeeze(), photometric=photometric, extrasamples=extra, extratags=tags)
        subprocess.run(["tiffcp", "-c", "lzw", "a.tif", "b.tif"], check=True)
        assert abs(seen("b.tif") - seen("a.tif")).max() <= 1


@pytest.mark.parametrize("mode", ["YCbCr", "LAB", "CMYK", "P", "1"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiffs_other_colour_models(mode, compression):
    image = Image.fromarray(RGB).convert(mode)
    image.save("a.tif", compression=compression)
    assert abs(seen("a.tif")[..., :3] - (image.convert("RGB") if mode in "P1" else RGB)).max() <= 3


def test_12_bit_grey():
    tifffile.imwrite("a.tif", np.tile(np.array([0x80, 0x08, 0x00], np.uint8), (16, 8)))
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages.first.tags["ImageWidth"].overwrite(16)
        file.pages.first.tags["BitsPerSample"].overwrite(12)
    assert (seen("a.tif")[..., :3] == 128).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.avif", "a.tif"])
def test_colours_and_alpha_turn_together(name, orientation):
    exif, upright = Image.Exif(), np.dstack([RGB, ALPHA])
    exif[ExifTags.Base.Orientation] = orientation
    turns = Image.Transpose
    undo = [turns.FLIP_LEFT_RIGHT, turns.ROTATE_180, turns.FLIP_TOP_BOTTOM, turns.TRANSPOSE]
    undo += [turns.ROTATE_90, turns.TRANSVERSE, turns.ROTATE_270]
    stored = Image.fromarray(upright).transpose(undo[orientation - 2]) if orientation > 1 else Image.fromarray(upright)
    stored.save(name, exif=exif, **({} if name == "a.tif" else {"lossless": True, "quality": 100}), subsampling="4:4:4")
    assert abs(seen(name) - upright).max() <= 3


@pytest.mark.parametrize("name", ["a.png", "a.gif", "b.png"])
@pytest.mark.parametrize("output", ["out.png", "out.tif"])
def test_a_clear_colour_stays_clear_and_does_not_bleed(name, output):
    sprite = Image.fromarray(np.pad(np.ones((12, 12), np.uint8), 6), "P")
    sprite.putpalette([0, 255, 0, 200, 40, 40])
    if name == "b.png":
        sprite.convert("RGB").save(name, transparency=(0, 255, 0))
    else:
        sprite.save(name, transparency=0)
    shown = seen(name, output, scale=4)
    assert (shown[0, 0, 3], shown[48, 48, 3]) == (0, 255)
    assert abs(shown[shown[..., 3] > 0][:, :3] - (200, 40, 40)).max() <= 1


def test_a_faint_colour_spreads_only_faintly():
    pixels = np.full((16, 16, 4), (0, 255, 0, 3), np.uint8)
    pixels[:, 8:] = 200, 40, 40, 255
    shown = seen(save("a.png", pixels), scale=4)
    assert (shown[..., 3] * (shown[..., 1] - 40)).max() / 255 < 4


@pytest.mark.parametrize(("depth", "row", "clear"), [(2, b"\x5a", 1), (4, b"\x55\xaa", 5), (8, b"UU\xaa\xaa", 85)])
def test_a_clear_grey_at_every_depth(depth, row, clear):
    write_png("a.png", [row] * 4, 4, depth, 0, tRNS=struct.pack(">H", clear))
    assert seen("a.png")[0, :, 3].tolist() == [0, 0, 255, 255]


@pytest.mark.parametrize(("colour_type", "count"), [(0, 1), (2, 3), (4, 1), (6, 3)])
def test_transparency_with_16_bits(colour_type, count):
    samples = np.array([[30000] * count + [0], [30001] * count + [65535]], ">u2")[:, : count + (colour_type > 3)]
    key = {} if colour_type > 3 else {"tRNS": samples[0].tobytes()}
    zoombench.zoom(write_png("a.png", [samples.tobytes()] * 4, 2, 16, colour_type, **key), "a.tif", scale=3)
    assert tifffile.imread("a.tif")[0, 1::3].tolist() == [[30001] * 3 + [0], [30001] * 3 + [65535]]


def test_an_array_has_what_is_transparent_on_white(capfd):
    assert zoombench.zoom(save("a.png", np.full((8, 8, 4), (0, 0, 0, 51), np.uint8)))[0, 0].tolist() == [204] * 3
    assert "on white" in capfd.readouterr().err


P3_CHUNK = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)


@pytest.mark.parametrize(
    ("chunks", "wanted"),
    [
        ({"gAMA": struct.pack(">I", 100000)}, (229, 143, 133)),
        ({"gAMA": struct.pack(">I", 45455)}, STORED),
        ({"gAMA": struct.pack(">I", 100000), "sRGB": b"\0"}, STORED),
        ({"cHRM": P3_CHUNK}, AS_P3),
        ({"cHRM": bytes(32)}, STORED),
        ({"cICP": bytes([12, 13, 0, 1]), "gAMA": struct.pack(">I", 100000)}, AS_P3),
        ({"cICP": bytes([1, 13, 0, 0])}, (214, 63, 51)),
    ],
)
def test_a_pngs_chunks(chunks, wanted):
    write_png("a.png", flat().reshape(16, -1), 16, 8, 2, **chunks)
    assert seen("a.png", "out.tif")[0, 0, :3] == pytest.approx(wanted, abs=1)
    assert zoombench.zoom("a.png")[0, 0].tolist() == pytest.approx(wanted, abs=1)
    assert tuple(seen("a.png")[0, 0, :3]) == STORED
    assert all(name.encode() + content in Path("out.png").read_bytes() for name, content in chunks.items())


def test_colours_that_are_declared_without_a_profile():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}})
    save("adobe.jpg", flat(), exif=exif, quality=100)
    with_codes(save("plain.avif", flat(), quality=100), "p3.avif", 12, 13)
    primaries = [(319, "2I", 6, rationals([0.68, 0.32, 0.265, 0.69, 0.15, 0.06]))]
    tifffile.imwrite("p3.tif", flat(), extratags=primaries)
    for name, wanted in (("adobe.jpg", AS_ADOBE_RGB), ("p3.avif", AS_P3), ("p3.tif", AS_P3), ("plain.avif", STORED)):
        assert seen(name)[0, 0, :3] == pytest.approx(wanted, abs=2)
        assert zoombench.zoom(name)[0, 0].tolist() == pytest.approx(wanted, abs=2)


@pytest.mark.parametrize("name", ["a.bmp", "a.gif", "a.webp", "a.jpg"])
def test_profiles_that_imagemagick_embeds(needs, name):
    needs("convert")
    subprocess.run(["convert", save("a.png", flat(), icc_profile=display_p3()), "-quality", "100", name], check=True)
    assert seen(name)[0, 0, :3] == pytest.approx(AS_P3, abs=2)


@pytest.mark.parametrize("output", ["out.png", "out.tif"])
def test_a_grey_profile(output):
    """Its curve is linear, so a quarter of white shows as 137."""
    tags = {b"wtpt": b"XYZ " + struct.pack(">4x3i", 63190, 65536, 54061), b"kTRC": b"curv" + bytes(16)}
    table = b"".join(struct.pack(">4sII", name, 156 + 20 * place, 20) for place, name in enumerate(tags))
    header = struct.pack(">I", 196) + display_p3()[4:128].replace(b"RGB ", b"GRAY")
    save("a.png", np.full((8, 8), 64, np.uint8), icc_profile=header + b"\0\0\0\2" + table + b"".join(tags.values()))
    zoombench.zoom("a.png", output)
    assert Image.open(output).info["icc_profile"] == Image.open("a.png").info["icc_profile"]
    assert np.unique(cv2.imread(output, cv2.IMREAD_UNCHANGED)).tolist() == [64 if output == "out.png" else 64 * 257]
    assert zoombench.zoom("a.png")[0, 0].tolist() == [137] * 3


def test_deep_linear_light_keeps_its_shadows():
    linear = np.linspace(0, 0.02, 64)
    wanted = 255 * np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    stored = (65535 * linear).round().astype(">u2")
    write_png("a.png", [stored.tobytes()] * 8, 64, 16, 0, gAMA=struct.pack(">I", 100000))
    assert abs(zoombench.zoom("a.png", scale=3)[0, 1::3, 0] - wanted).max() < 2
    zoombench.zoom("a.png", "out.png", scale=3)
    assert (cv2.imread("out.png", cv2.IMREAD_UNCHANGED)[0, 1::3, 0] == stored).all()


@pytest.mark.parametrize("source", ["ramp-8-bit.heic", "ramp-10-bit.heic"])
def test_a_heifs_colour_codes(source):
    source = ROOT / "tests/support" / source
    plain, wide = seen(source), seen(with_codes(source, "wide.hif", 9, 13))
    assert wide[16, -1, 0] > plain[16, -1, 0] + 20
    for transfer, name in ((16, "PQ"), (18, "HLG")):
        with pytest.raises(UserError, match=rf"HDR picture \({name}\)"):
            seen(with_codes(source, "hdr.hif", 9, transfer))
        assert name in read_header(Path("hdr.hif")).problem


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.avif", "a.mpo", "a.tif"])
def test_frames_that_are_left_out_are_named(cli, name):
    second = Image.fromarray(flat((0, 0, 255))[: 8 if name == "a.tif" else 16])
    save(name, flat(), save_all=True, append_images=[second], quality=100, compression="jpeg")
    result = cli("zoom", name, "out.png")
    assert Image.open("out.png").getpixel((0, 0)) == pytest.approx(STORED, abs=3)
    # Pillow marks an MPO's second picture as a phone marks its gain map.
    assert ("2 frames" in result.err) == (name != "a.mpo")


def test_what_cannot_be_read_is_refused_by_its_true_name(cli):
    Path("xl.jpg").write_bytes(b"\0\0\0\x0cJXL \r\n\x87\n" + bytes(40))
    save("two.png", RGB, format="JPEG2000")
    data = save(Path("deep.jpg"), RGB).read_bytes()
    Path("deep.jpg").write_bytes(data.replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"))
    tifffile.imwrite("xl.tif", RGB)
    with tifffile.TiffFile("xl.tif", mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(50002)
    tifffile.imwrite("signed.tif", RGB.astype(np.int16), photometric="rgb")
    tifffile.imwrite("raw.tif", RGB, extratags=[(50706, "B", 4, (1, 4, 0, 0))])
    causes = {"xl.jpg": "JPEG XL", "two.png": "JPEG 2000", "deep.jpg": "12-bit JPEG", "xl.tif": "JPEG XL"}
    for name, cause in (causes | {"signed.tif": "signed", "raw.tif": "RAW file"}).items():
        cli("zoom", name, "out.png").refused(name, cause)
