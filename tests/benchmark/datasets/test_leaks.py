import io

import numpy as np
import pytest
from helpers import SMOKE, save, texture, write_experiment
from PIL import Image

from benchmark.datasets.discover import find_dataset
from benchmark.datasets.leaks import find_copy, find_crop
from benchmark.datasets.pairs import signature
from benchmark.datasets.photos import corpus_files
from benchmark.datasets.simulated import Simulation
from zoomkit.imaging.files import NamedPicture
from zoomkit.imaging.landmarks import landmarks


@pytest.fixture(scope="module")
def photographs():
    return [np.asarray(Image.open(path).convert("RGB")) for own in corpus_files().values() for path in own.values()]


def marks(pixels):
    return landmarks(NamedPicture.of_array("", pixels).picture)


def compressed(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=85)
    return np.asarray(Image.open(file))


def test_crops_are_found_and_strangers_are_not(photographs):
    known, rng = list(map(marks, photographs)), np.random.default_rng(0)
    assert find_crop(known[::2], known[1::2]) is None
    once_changed = []
    for place in range(0, len(photographs), 3):
        top, left = rng.integers(190, size=2)
        crop = photographs[place][top : top + 128, left : left + 128]
        changed = compressed((255 * (crop / 255) ** 0.8).astype(np.uint8))
        assert find_crop(known, [marks(crop)]) == (place, 0)
        once_changed.append(find_crop(known, [marks(changed)]) == (place, 0))
    assert np.mean(once_changed) > 0.9  # A crop of sky has too few landmarks to spare.


def test_a_crop_of_a_large_picture_is_found(photographs):
    large = np.vstack([np.hstack([each[:320, :320] for each in photographs[row::8][:8]]) for row in range(8)])
    assert find_crop([marks(large)], [marks(large[701:957, 1333:1589])]) == (0, 0)


def test_a_shared_watermark_is_no_leak(photographs):
    first, second = (each[:320, :320].copy() for each in photographs[:2])
    first[-90:, -90:] = second[-90:, -90:] = photographs[2][100:190, 100:190]
    assert find_crop([marks(first)], [marks(second)]) is None


def test_resized_copies_are_found(photographs):
    known = [signature(NamedPicture.of_array("", each).picture) for each in photographs]
    assert find_copy(known[::2], known[1::2]) is None
    for place in range(0, len(photographs), 5):
        smaller = compressed(np.asarray(Image.fromarray(photographs[place]).resize((200, 200))))
        assert find_copy(known, [signature(NamedPicture.of_array("", smaller).picture)]) == (place, 0)


@pytest.mark.parametrize("form", ["{:04}_s{:03}", "{:04}_{}", "photo{}-patch{}"])
@pytest.mark.parametrize("are_pairs", [False, True])
def test_sub_images_are_one_scene(tmp_path, form, are_pairs):
    for photo in range(4):
        for number in range(3):
            name, crop = form.format(photo, number), texture(photo, 64, 64)[:32, 16 * number :][:, :32]
            save(tmp_path / ("HR" if are_pairs else "") / f"{name}.png", crop)
            if are_pairs:
                save(tmp_path / f"LR/{name}.png", crop[::4, ::4])
    sources = find_dataset(tmp_path, Simulation(training_pairs=1), [4]).sources
    assert (len(sources), len({s.scene for s in sources}), len({(s.scene, s.split) for s in sources})) == (12, 4, 4)


def test_a_leak_stops_the_run(cli, tmp_path):
    for seed, name in enumerate(("train/a", "train/b", "val/c", "test/d")):
        save(tmp_path / f"mine/{name}.png", texture(seed, 192, 192))
    write_experiment("e.yaml", {"method": "edsr"}, data="mine")
    save("mine/test/e.jpg", texture(2, 192, 192), quality=95)
    cli("run", "e.yaml", *SMOKE).refused("val/c.png and", "test/e.jpg", "in validation and in test")
    save("mine/test/e.jpg", texture(1, 192, 192)[31:159, 7:135], quality=95)
    cli("run", "e.yaml", *SMOKE).refused("train/b.png and", "test/e.jpg", "parts of the same picture")
    (tmp_path / "other/HR").mkdir(parents=True)
    (tmp_path / "mine/test/e.jpg").rename(tmp_path / "other/HR/e.jpg")
    cli("run", "e.yaml", *SMOKE, "--data", "other", "--train_data=mine").refused("train/b.png and", "HR/e.jpg")


def test_our_own_weights_are_not_scored_on_what_they_saw(cli):
    scenes = [texture(seed, 256, 256) for seed in range(3)]
    save("first/train/a.png", scenes[0])
    save("first/test/b.png", scenes[1])
    save("copied/test/c.png", scenes[0])
    save("cropped/test/c.png", scenes[0][40:200, 60:220])
    save("cropped/train/d.png", scenes[2])
    assert cli("run", write_experiment("e.yaml", {"method": "edsr"}), *SMOKE, "--data", "first").code == 0
    assert cli("export", "e", "--what", "weights", "--to", "w").code == 0
    for settings, data in (
        ({"weights": "w/edsr-full-x4.safetensors"}, "copied"),
        ({"start_from": "runs/e"}, "cropped"),
    ):
        write_experiment("later.yaml", {"method": "edsr", "settings": settings})
        cli("run", "later.yaml", *SMOKE, "--data", data).refused("were trained on c")
