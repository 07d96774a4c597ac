"""Files and scenes that the tests make for themselves."""

import csv
import json
import sys
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import skimage.data
import tifffile
import yaml
from PIL import Image, ImageCms

from benchmark.datasets.cameras import load_camera
from zoomkit.imaging.isp import SRGB_TO_XYZ

ROOT = Path(__file__).parents[2]
SMOKE = ("--profile", "smoke", "--wandb", "disabled", "--metrics=psnr,ssim")


def photo(name="astronaut"):
    """(3, H, W) in [0, 1]."""
    pixels = getattr(skimage.data, name)()
    return np.ascontiguousarray(np.atleast_3d(pixels).transpose(2, 0, 1) * np.ones((3, 1, 1)) / 255, np.float32)


def texture(seed, height=128, width=128):
    """A scene of overlapping discs: (H, W, 3) of uint8, with edges at every size."""
    rng = np.random.default_rng(seed)
    image = np.full((height, width, 3), 120, np.uint8)
    radii = np.sort(3 / rng.uniform(0.006, 1, height * width // 60) ** 0.55)[::-1]
    for radius in radii:
        colour = rng.uniform(40, 190) + rng.uniform(-25, 25, 3)
        centre = int(rng.integers(width)), int(rng.integers(height))
        cv2.circle(image, centre, int(radius), colour.tolist(), -1, cv2.LINE_AA)
    return image


def save(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def photo_folder(folder, count=4):
    for index in range(count):
        save(folder / f"scene{index}.png", texture(index))
    return folder


def rationals(values):
    return [number for value in values for number in (round(value * 10000), 10000)]


def write_dng(path, counts, cfa="RGGB", black=(0,) * 4, white=16383, gains=(1, 1, 1), orientation=1, tags=()):
    """A DNG whose camera space, once balanced, is linear sRGB."""
    side = int(len(cfa) ** 0.5)
    xyz_to_camera = np.linalg.inv(SRGB_TO_XYZ) / np.array(gains)[:, None]
    extra = [
        (274, "H", 1, orientation),
        (33421, "H", 2, (side, side)),
        (33422, "B", len(cfa), ["RGB".index(colour) for colour in cfa]),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50713, "H", 2, (2, 2)),
        (50714, "H", 4, black),
        (50717, "H", 1, white),
        (50721, "2i", 9, rationals(xyz_to_camera.ravel())),
        (50728, "2I", 3, rationals(1 / np.array(gains))),
        *tags,
    ]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, counts.astype(np.uint16), photometric=32803, subfiletype=0, extratags=extra, metadata=None)
    return path


def write_experiment(path, *rows, **keys):
    Path(path).write_text(yaml.safe_dump({"rows": list(rows), **keys}), encoding="utf-8")
    return path


def read_scores(folder):
    with Path(folder, "scores.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_manifest(folder):
    return json.loads(Path(folder, "manifest.json").read_bytes())


def stamps(out, stage):
    """When each record of a stage was written, or where in its journal."""
    shelf = Path(out, "_store", stage)
    lines = (each for path in shelf.glob("*.jsonl") for each in enumerate(path.read_text().split("\n")[1:-1], start=1))
    in_journals = {line.split('"')[3]: number for number, line in lines}
    return {path.parent.name: path.stat().st_mtime_ns for path in shelf.glob("*/record.json")} | in_journals


def write_pair(low, high, seed, scale=4, enlarged=False, size=(96, 96)):
    sharp = texture(seed, *size)
    small = Image.fromarray(sharp[: size[0] // scale * scale, : size[1] // scale * scale]).reduce(scale)
    save(high, sharp)
    save(low, np.asarray(small.resize(size[::-1], Image.Resampling.BICUBIC) if enlarged else small))


def command(*arguments):
    return [sys.executable, "-m", "benchmark", *map(str, arguments)]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


@cache
def display_p3():
    """An ICC profile: sRGB's, with P3's primaries."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    columns = (0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)
    for tag, column in zip((b"rXYZ", b"gXYZ", b"bXYZ"), columns, strict=True):
        start = int.from_bytes(profile[profile.index(tag) + 4 :][:4]) + 8
        profile[start : start + 12] = np.round(np.array(column) * 65536).astype(">i4").tobytes()
    return bytes(profile)


CAMERAS = {name: load_camera(name) for name in ("dslr", "compact", "phone")}
