"""`zoom` on folders, on large pictures, and with the scales that a run has."""

import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import exifread
import numpy as np
import pytest
import tifffile
import torch
from helpers import SMOKE, photo_folder, read_scores, save, texture, write_dng, write_experiment
from PIL import ExifTags, Image

import zoombench
from benchmark.commands.zoom import files
from methods.bicubic.zoomer import BicubicZoomer
from zoomkit.imaging.decoding import tiff
from zoomkit.imaging.output import writers


def test_nothing_in_a_folder_is_passed_over_in_silence(cli):
    for name in ("a.png", "a.gif", "b.gif", "c.jp2", "day2/d.png", ".e.png"):
        save(f"in/{name}", texture(0, 16, 16))
    for name in ("f.jfif", "g.jpe", "h.mpo", "i.download"):
        save(f"in/{name}", texture(0, 16, 16), format="JPEG")
    Path("in/notes.txt").touch()
    result = cli("zoom", "in", "out")
    assert (result.code, sorted(path.stem for path in Path("out").iterdir())) == (0, list("abfgh"))
    for words in ("a.gif", "c.jp2 is a JP2", "day2", ".e.png", "i.download is a JPEG", "notes.txt"):
        assert words in result.err


def test_a_dataset_reads_or_names_every_jpeg(cli):
    for seed, name in enumerate(("a.jfif", "b.jpe", "c.mpo", "d.jpg_large")):
        save(f"data/HR/{name}", texture(seed), format="JPEG")
    said = cli("inspect", "data").out
    assert "3 of 4" in said
    assert "d.jpg_large is a JPEG picture under another ending" in " ".join(said.replace(":", "").split())


@pytest.mark.parametrize("arguments", ["nope.png out.png", "a.png out.jpg", "a.png out.png --reference nope.png"])
def test_a_wrong_path_is_refused_before_torch_is_imported(tmp_path, arguments):
    save(tmp_path / "a.png", texture(0, 16, 16))
    command = [sys.executable, "-X", "importtime", "-m", "benchmark", "zoom", *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, " torch" in done.stderr) == (2, False)


def test_a_run_gives_the_scale_that_it_has(cli, tmp_path):
    write_experiment("e.yaml", {"method": "edsr"}, data=str(photo_folder(tmp_path / "mine")), scales=2)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    zoom = "zoom", "mine/scene0.png", "a.png", "--method", "edsr", "--weights", "runs/e"
    cli(*zoom, "--scale", 4).refused("at x2, not at x4")
    assert (cli(*zoom).code, Image.open("a.png").size) == (0, (256, 256))


def test_only_pairs_of_files_that_are_now_read_otherwise_are_made_again(cli, monkeypatch):
    def pairs_and_scores(out):
        assert cli("run", "e.yaml", *SMOKE, "--out", out).code == 0
        return len(list(Path(out).rglob("pairs/**/*.npy"))), [row["value"] for row in read_scores(f"{out}/e")]

    Path("data/test/HR").mkdir(parents=True)
    for seed, photometric in enumerate(("miniswhite", "minisblack")):
        tifffile.imwrite(f"data/test/HR/{seed}.tif", texture(seed)[..., 0] * np.uint16(257), photometric=photometric)
    write_experiment("e.yaml", {"method": "bicubic"}, data="data", scales=2)
    outline = tiff.outline
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("benchmark.datasets.listing._INDEX_VERSION", 0)
        earlier_release.setattr(tiff, "outline", lambda path: outline(path)._replace(revision=0))
        assert pairs_and_scores("runs")[0] == 2
    assert pairs_and_scores("runs") == (3, pairs_and_scores("fresh")[1])


def large_input(name, height, width):
    scene = np.tile(texture(0, 100, 100), (height // 100 + 1, width // 100 + 1, 1))[:height, :width]
    if name.endswith(".dng"):
        tags = [(50718, "2I", 2, (1, 1, 3, 2))] if "oblong" in name else []
        return write_dng(name, scene[..., 0].astype(int) * 60, "BGGR", tags=tags)
    return save(name, np.dstack([scene, scene[::-1, :, 0]]) if name.endswith(".png") else scene)


@pytest.mark.parametrize(
    "names", ["a.jpg o.tif", "a.png o.tif", "a.dng o.tif", "a.dng o.dng", "oblong.dng o.tif", "a.png o.png"]
)
def test_pieces_leave_no_seams(cli, monkeypatch, names):
    source, output = names.split()
    large_input(source, 91, 75)
    read = tifffile.imread if output != "o.png" else Image.open
    cli("zoom", source, output, "--scale", 3)
    whole = np.array(read(output), int)
    monkeypatch.setattr(files, "_TILE", 10)
    for module in (writers, sys.modules["zoomkit.imaging.output.rendered"]):
        monkeypatch.setattr(module, "STRIP", 7)
    assert cli("zoom", source, output, "--scale", 3, "--overwrite").code == 0
    assert abs(whole - read(output)).max() <= 1


@pytest.mark.parametrize("names", ["a.jpg o.png", "a.dng o.tif"])
def test_the_output_is_never_in_memory(cli, monkeypatch, names):
    source, output = names.split()
    cli("zoom", large_input(source, 16, 16), f"first{output}")  # Imports take memory too.
    large_input(source, 4000, 200)
    monkeypatch.setattr(files, "_TILE", 50)
    tracemalloc.start()
    assert cli("zoom", source, output, "--scale", 4).code == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 200 * 16 * 3 / 2


@pytest.mark.slow
@pytest.mark.parametrize("names", ["a.dng o.png", "a.jpg o.tif"])
def test_48_megapixels_zoom_within_3_gb(cli, names):
    source, output = names.split()
    large_input(source, 6000, 8000)
    measured = "import atexit, runpy; atexit.register(lambda: print(open('/proc/self/status').read())); "
    measured += "runpy.run_module('benchmark', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", measured, "zoom", source, output], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.partition("VmHWM:")[2].split()[0]) * 1024 < 3e9
    assert Image.open(output).size == (32000, 24000)
    Path(output).unlink()


def test_a_bigtiff_keeps_its_exif(cli, monkeypatch):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base.ISOSpeedRatings: 400, ExifTags.Base.LensModel: "A long name"})
    save("a.jpg", texture(0, 32, 32), exif=exif)
    cli("zoom", "a.jpg", "classic.tif")
    monkeypatch.setattr(writers, "MOST_CLASSIC_BYTES", 0)
    cli("zoom", "a.jpg", "big.tif")
    with tifffile.TiffFile("big.tif") as big, Path("classic.tif").open("rb") as classic:
        assert big.is_bigtiff
        assert big.pages.first.tags["ExifTag"].value == {"ISOSpeedRatings": 400, "LensModel": "A long name"}
        assert str(exifread.process_file(classic)["EXIF LensModel"]) == "A long name"
        assert (big.asarray() == tifffile.imread("classic.tif")).all()


def test_a_full_disk_is_found_before_the_work(cli, monkeypatch):
    monkeypatch.setattr(files.shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    cli("zoom", save("a.png", texture(0)), "o.tif").refused("GB free")
    assert [path.name for path in Path().iterdir()] == ["a.png"]


def test_a_zoom_that_is_ended_leaves_no_part_of_its_file(cli, monkeypatch):
    monkeypatch.setattr(BicubicZoomer, "predict", lambda *arguments: signal.raise_signal(signal.SIGTERM))
    assert cli("zoom", save("a.png", texture(0)), "o.png").code == 128 + signal.SIGTERM
    assert [path.name for path in Path().iterdir()] == ["a.png"]


def test_too_little_memory_is_no_traceback(cli, monkeypatch):
    monkeypatch.setattr(BicubicZoomer, "adapt", lambda *arguments: torch.empty(2**50))
    cli("zoom", save("a.png", texture(0)), "o.png").refused("memory", "a.png")


def test_an_array_and_a_file_come_out_alike(cli):
    cli("zoom", large_input("a.dng", 90, 70), "o.png")
    assert (zoombench.zoom("a.dng") == Image.open("o.png")).all()
