"""An enlarged picture shows as its original does, and tells nothing of where it was taken."""

import struct
from pathlib import Path

import exifread
import numpy as np
import pytest
import rawpy
import tifffile
from helpers import rationals, save, texture, write_dng
from PIL import ExifTags, Image

from zoomkit.imaging.files import read_picture


def zoomed(cli, source, output):
    assert (result := cli("zoom", source, output, "--scale", 2)).code == 0, result.err
    return np.asarray(Image.open(output), int) if output.endswith(".png") else output


@pytest.mark.parametrize("orientation", [1, 6])
def test_gain_maps_even_out_a_wall(cli, orientation):
    wall, opcodes = np.full((64, 96), 4000.0), struct.pack(">I", 4)
    for (row, column), most in zip(((0, 0), (0, 1), (1, 0), (1, 1)), (3.5, 3, 3, 2.5), strict=True):
        body = struct.pack(">10I4dI4f", row, column, 64, 96, 0, 1, 2, 2, 2, 2, 1, 1, 0, 0, 1, 1, most, 1, most)
        opcodes += struct.pack(">4I", 9, 0x01030000, 1, len(body)) + body
        wall[row::2, column::2] /= 1 + (most - 1) * (np.arange(column, 96, 2) + 0.5) / 96
    write_dng("wall.dng", wall.round(), orientation=orientation, tags=[(51009, 7, len(opcodes), opcodes)])
    assert np.ptp(zoomed(cli, "wall.dng", "a.png")) <= 1
    assert np.ptp(tifffile.imread(zoomed(cli, "wall.dng", "a.dng"))) < 30


def opcode_list(code, *opcodes):
    bodies = b"".join(struct.pack(">4I", kind, 0x01030000, 1, len(body)) + body for kind, body in opcodes)
    return code, 7, 4 + len(bodies), struct.pack(">I", len(opcodes)) + bodies


@pytest.mark.parametrize("margins", [(0, 0), (1, 1), (1, 2), (4, 3)])
def test_gain_maps_black_levels_and_the_crop_count_from_the_active_area(cli, margins):
    (top, left), active = margins, np.full((64, 96), 4000)
    active[::2, ::2] //= 2
    active[:6] = active[38:] = active[:, :6] = active[:, 54:] = 0
    doubling_red = struct.pack(">10I4dIf", 0, 0, 64, 96, 0, 1, 2, 2, 1, 1, 1, 1, 0, 0, 1, 2)
    tags = [(50829, "I", 4, (top, left, top + 64, left + 96)), (50719, "I", 2, (6, 6)), (50720, "I", 2, (48, 32))]
    black = np.tile([[100, 300], [500, 900]], (32, 48))
    counts = np.pad(black + active * (1 - black / 16383), ((top, 0), (left, 0)))
    write_dng("a.dng", counts, black=(100, 300, 500, 900), tags=[*tags, opcode_list(51009, (9, doubling_red))])
    shown = zoomed(cli, "a.dng", "a.png")
    assert (shown.shape, np.ptp(shown[10:-10, 10:-10]) <= 1) == ((64, 96, 3), True)


def test_shading_that_is_corrected_after_the_demosaic(cli):
    rows, columns = np.ogrid[:64, :96]
    squares = ((rows + 0.5 - 32) ** 2 + (columns + 0.5 - 24) ** 2) / (32**2 + 72**2)
    wall = 4000 / (1 + squares + 0.5 * squares**2) / np.tile([[2, 1], [1, 3]], (32, 48))
    by_colour = struct.pack(">10I4dI3f", 0, 0, 64, 96, 0, 3, 1, 1, 1, 1, 1, 1, 0, 0, 3, 2, 1, 3)
    radial = struct.pack(">7d", 1, 0.5, 0, 0, 0, 0.25, 0.5)
    write_dng("a.dng", wall.round(), tags=[opcode_list(51022, (9, by_colour), (3, radial), (1, bytes(68)))])
    assert "left out: WarpRectilinear." in cli("zoom", "a.dng", "a.png").err
    assert np.ptp(np.asarray(Image.open("a.png"))) <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_raw_file_turns_as_a_photograph_does(cli, orientation):
    corner, exif = np.pad(np.full((10, 20), 255, np.uint8), ((4, 26), (4, 36))), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    write_dng("a.dng", corner.astype(int) * 64, orientation=orientation)
    assert abs(zoomed(cli, "a.dng", "a.png") - zoomed(cli, save("b.png", corner, exif=exif), "c.png")).mean() < 10


def test_a_jpeg_xl_dng_is_refused_by_that_name(cli):
    with tifffile.TiffFile(write_dng("a.dng", np.full((64, 64), 900)), mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(52546)
    cli("zoom", "a.dng", "a.png").refused("JPEG XL")


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_the_crop_and_baseline_exposure(cli, orientation):
    counts = np.full((64, 96), 16000)
    counts[4:44, 10:90] = 1000
    tags = [(50719, "I", 2, (16, 10)), (50720, "I", 2, (68, 28)), (50730, "2i", 1, rationals([1]))]
    write_dng("a.dng", counts, orientation=orientation, tags=tags)
    write_dng("twice.dng", np.full((32, 32), 2000))
    shown = zoomed(cli, "a.dng", "a.png")
    assert shown.shape[:2] == ((56, 136) if orientation < 5 else (136, 56))
    assert abs(shown - zoomed(cli, "twice.dng", "twice.png")[0, 0]).max() <= 1
    zoomed(cli, "a.dng", "b.dng")
    again = zoomed(cli, "b.dng", "b.png")
    assert (again.shape[0], abs(again - shown[0, 0]).max() <= 1) == (2 * len(shown), True)


def test_baseline_exposure_clips_no_highlight(cli):
    """Three stops would take everything above an eighth of this ramp to white."""
    ramp = np.tile(np.linspace(0, 16383, 256).round(), (32, 1))
    write_dng("a.dng", ramp, tags=[(50730, "2i", 1, rationals([3]))])
    write_dng("plain.dng", ramp)
    lifted, plain = (tifffile.imread(zoomed(cli, f"{name}.dng", f"{name}.tif"))[32, ::8, 1] for name in ("a", "plain"))
    is_unclipped = plain < 60000
    assert is_unclipped.sum() > 20
    assert (np.diff(lifted[is_unclipped].astype(int)) > 0).all()
    assert (lifted >= plain).all()


def test_oblong_pixels_become_square(cli):
    write_dng("a.dng", np.full((64, 64), 900), tags=[(50718, "2I", 2, rationals([1.5, 1]))])
    assert zoomed(cli, "a.dng", "a.png").shape == (128, 192, 3)


def test_a_phones_colours_name_and_exposure_are_kept(cli, real):
    source = real / "raw/edge/pixel7_dark_rotated.dng"
    before, after = (tifffile.TiffFile(path).pages.first.tags for path in (source, zoomed(cli, source, "a.dng")))
    assert len(after) == len({tag.code for tag in after})
    for name in ("ColorMatrix1", "ColorMatrix2", "CalibrationIlluminant2", "AsShotNeutral", "Make", "Model"):
        assert before[name].value == after[name].value
    with rawpy.imread(str(source)) as first, rawpy.imread("a.dng") as second:
        for name in ("iso_speed", "shutter_speed", "aperture", "focal_length"):
            assert getattr(second.other, name) == pytest.approx(getattr(first.other, name), rel=1e-3)


@pytest.mark.parametrize("output", ["a.png", "a.tif"])
def test_no_place_or_serial_number_is_kept(cli, output):
    exif = Image.Exif()
    exif[ExifTags.Base.Model], exif[ExifTags.Base.Artist] = "Z 6", "SECRET"
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {ExifTags.Base.ISOSpeedRatings: 400, ExifTags.Base.BodySerialNumber: "SECRET"}
    )
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "SECRET"
    save("in.jpg", texture(0, 32, 32), exif=exif)
    zoomed(cli, "in.jpg", output)
    with Path(output).open("rb") as file:
        tags = exifread.process_file(file)
    assert (str(tags["Image Model"]), str(tags["EXIF ISOSpeedRatings"])) == ("Z 6", "400")
    assert b"SECRET" not in Path(output).read_bytes()


def test_a_tiff_has_16_bits(cli):
    write_dng("ramp.dng", np.broadcast_to(np.linspace(3000, 3100, 96), (64, 96)).round())
    deep = read_picture(Path(zoomed(cli, "ramp.dng", "a.tif"))).pixels
    assert abs(255 * deep.transpose(1, 2, 0) - zoomed(cli, "ramp.dng", "a.png")).max() < 0.51
    assert len(np.unique(deep)) > 50


def test_a_bad_file_does_not_stop_the_others(cli):
    for seed, name in enumerate("abc"):
        save(f"roll/{name}.png", texture(seed, 16, 16))
    Path("roll/b.png").write_bytes(Path("roll/b.png").read_bytes()[:100])
    cli("zoom", "roll", "out").refused("b.png")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.png", "c.png"]
    save("roll/b.png", texture(1, 16, 16))
    Path("out/a.png").write_text("mine")
    assert cli("zoom", "roll", "out").code == 0
    assert (Path("out/a.png").read_text(), Path("out/b.png").exists()) == ("mine", True)
