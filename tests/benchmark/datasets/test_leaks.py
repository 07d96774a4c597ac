import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import SMOKE, read_manifest, save, texture, write_experiment
from PIL import Image

from benchmark.datasets.discover import find_dataset
from benchmark.datasets.leaks import Likeness, files, find_leaks
from benchmark.datasets.leaks.copies import find_copies, find_sketched, sketches
from benchmark.datasets.leaks.crops import CropFinder
from benchmark.datasets.pairs import signature
from benchmark.datasets.photos import corpus_files
from benchmark.datasets.simulated import Simulation
from zoomkit.imaging.files import NamedPicture, read_picture
from zoomkit.imaging.landmarks import grey_of, landmarks


@pytest.fixture(scope="module")
def photographs():
    return [np.asarray(Image.open(path).convert("RGB")) for own in corpus_files().values() for path in own.values()]


def picture(pixels):
    return NamedPicture.of_array("", np.ascontiguousarray(pixels)).picture


def marks(pixels):
    return landmarks(grey_of(picture(pixels)))


def compressed(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=85)
    return np.asarray(Image.open(file))


def turned(pixels, way):
    """One of the eight orientations."""
    return np.rot90(pixels[:, ::-1] if way % 8 > 3 else pixels, way)


def resized(pixels, width, height):
    return np.asarray(Image.fromarray(pixels).resize((width, height)))


def second_shot(pixels, degrees=1):
    moved = np.asarray(Image.fromarray(pixels).rotate(degrees, Image.BICUBIC, translate=(12, 7)))[24:-24, 24:-24]
    return (0.9 * moved + np.random.default_rng(0).normal(0, 2, moved.shape)).clip(0, 255).astype(np.uint8)


def test_crops_are_found_in_every_orientation(photographs):
    finder, rng, once_changed = CropFinder(list(map(marks, photographs[:32]))), np.random.default_rng(0), []
    for place in range(32):
        top, left = rng.integers(190, size=2)
        crop = turned(photographs[place][top : top + 128, left : left + 128], place)
        assert finder.find(marks(crop)) == place
        once_changed.append(finder.find(marks(compressed((255 * (crop / 255) ** 0.8).astype(np.uint8)))) == place)
    assert np.mean(once_changed) > 0.85  # A crop of sky has too few landmarks to spare.


def test_a_crop_of_a_large_picture_is_found(photographs):
    large = np.vstack([np.hstack([each[:320, :320] for each in photographs[row::8][:8]]) for row in range(8)])
    assert CropFinder([marks(large)]).find(marks(turned(large[701:957, 1333:1589], 5))) == 0


def test_second_shots_and_crops_of_resized_copies_are_found(photographs):
    seen = [
        second_shot(photographs[0]),
        second_shot(photographs[1], 15),
        turned(resized(photographs[2], 270, 270)[50:210, 80:240], 6),
        resized(photographs[3][100:260, 100:260], 300, 300),
        photographs[4],
    ]
    found = find_leaks(seen, photographs[:4], picture)
    assert [(leak.seen, leak.scored, leak.likeness) for leak in found] == [(n, n, Likeness.SHOT) for n in range(4)]


@pytest.mark.parametrize("is_symmetric", [False, True])
def test_a_shared_watermark_is_no_leak(photographs, is_symmetric):
    first, second = (each[:320, :320].copy() for each in photographs[:2])
    logo = photographs[2][100:190, 100:190]
    first[-90:, -90:] = second[-90:, -90:] = np.maximum(logo, logo[::-1, ::-1]) if is_symmetric else logo
    assert not find_leaks([first], [second], picture)


def test_flat_and_tiny_pictures_are_like_no_other():
    pictures = [np.full((height, width, 3), 90, np.uint8) for height, width in ((64, 64), (1, 1), (3, 900))]
    assert not find_leaks(pictures, pictures, picture)


def test_resized_copies_are_found_in_every_orientation(photographs):
    known = [signature(picture(each)) for each in photographs[:16]]
    copies = [signature(picture(compressed(turned(resized(photographs[n], 200, 150), n)))) for n in range(16)]
    assert find_copies(copies, known) == {place: place for place in range(16)}
    assert all(find_sketched(sketches([copy]), known) == place for place, copy in enumerate(copies))
    assert find_sketched(sketches(copies[:8]), known[8:]) is None


@pytest.mark.slow
def test_different_scenes_are_no_leak(real):
    """The run itself never compares the built-in photographs with each other, and relies on this."""
    splits = {split: list(own.values()) for split, own in corpus_files().items()}
    assert not find_leaks(splits["train"], splits["validation"] + splits["test"], read_picture)
    assert not find_leaks(splits["validation"], splits["test"], read_picture)
    crops = sorted(real.glob("*/*_crop128/test_HR/*.png"))
    assert crops and not find_leaks(crops[::2], crops[1::2], read_picture)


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
    save("mine/test/e.jpg", turned(texture(0, 192, 192), 4), quality=95)
    cli("run", "e.yaml", *SMOKE).refused("train/a.png and", "test/e.jpg", "show the same scene")
    save("mine/test/e.jpg", second_shot(texture(1, 192, 192), 10), quality=95)
    cli("run", "e.yaml", *SMOKE).refused("train/b.png and", "test/e.jpg", "from another angle")
    (tmp_path / "other/HR").mkdir(parents=True)
    (tmp_path / "mine/test/e.jpg").rename(tmp_path / "other/HR/e.jpg")
    cli("run", "e.yaml", *SMOKE, "--data", "other", "--train_data=mine").refused("train/b.png and", "HR/e.jpg")


@pytest.mark.parametrize("scored", ["mine/test", "other/HR"])
def test_the_advised_remedy_trains_without_the_scene_and_says_so(cli, monkeypatch, scored):
    for seed, name in enumerate(("train/a", "train/b", "val/c", "test/d")):
        save(f"mine/{name}.png", texture(seed, 160, 160))
    save(f"{scored}/e.png", second_shot(texture(1, 160, 160)))
    write_experiment("e.yaml", {"method": "edsr"}, data=Path(scored).parent.name, train_data="mine")
    cli("run", "e.yaml", *SMOKE).refused("train/b.png and", "--leaks=leave-out")
    monkeypatch.delattr(files, "find_leaks")  # No picture is compared twice.
    result = cli("run", "e.yaml", *SMOKE, "--leaks=leave-out")
    assert result.code == 0 and "shows the same as the test scene" in result.err
    scenes = read_manifest(Path("runs/e"))["datasets"][-1]["scenes"]
    assert [name[-1] for name, split in scenes.items() if split == "train"] == ["a"]
    assert "1 scene that shows a test picture left out of this run's training" in Path("runs/e/table.md").read_text()


def test_our_own_split_trains_on_nothing_that_it_scores(cli, monkeypatch):
    for number in range(10):
        scene = texture(number // 2, 176, 176)
        save(f"mine/IMG_{number}.png", second_shot(scene) if number % 2 else scene)
    with monkeypatch.context() as patch:
        patch.delattr(files, "find_leaks")  # A run that trains nothing must not pay for the search.
        assert cli("run", write_experiment("e.yaml", {"method": "bicubic"}, data="mine"), *SMOKE).code == 0
    before = read_manifest(Path("runs/e"))["datasets"][0]["scenes"]
    result = cli("run", write_experiment("e.yaml", {"method": "edsr"}, data="mine"), *SMOKE)
    assert result.code == 0 and "shows the same as the test scene" in result.err
    after = read_manifest(Path("runs/e"))["datasets"][0]["scenes"]
    tested = {name for name, split in before.items() if split == "test"}
    partners = {f"IMG_{int(name[4:]) ^ 1}" for name in tested} - tested
    assert partners and after == {name: split for name, split in before.items() if name not in partners}


def test_our_own_weights_are_not_scored_on_what_they_saw(cli):
    scenes = [texture(seed, 256, 256) for seed in range(3)]
    save("first/train/a.png", scenes[0])
    save("first/test/b.png", scenes[1])
    save("copied/test/c.png", turned(scenes[0], 7))
    save("cropped/test/c.png", scenes[0][40:200, 60:220])
    save("cropped/train/d.png", scenes[2])
    assert cli("run", write_experiment("e.yaml", {"method": "edsr"}), *SMOKE, "--data", "first").code == 0
    Path("first/train/a.png").rename("a.png")
    shutil.copytree("runs", "uncleaned")
    for note in Path("runs").rglob("seen.json"):  # Earlier releases wrote none.
        note.unlink()
    assert cli("clean", "--yes").code == 0
    assert len(list(Path("runs/_store/pairs").glob("*.npy"))) < len(list(Path("uncleaned/_store/pairs").glob("*.npy")))
    assert cli("export", "e", "--what", "weights", "--to", "w").code == 0
    for settings, data in (
        ({"weights": "w/edsr-full-x4.safetensors"}, "copied"),
        ({"start_from": "uncleaned/e"}, "cropped"),
    ):
        write_experiment("later.yaml", {"method": "edsr", "settings": settings})
        cli("run", "later.yaml", *SMOKE, "--data", data).refused("were trained on c")


@pytest.mark.slow
@pytest.mark.parametrize("keep", ["best", "last"])
def test_weights_are_not_tested_on_the_pictures_that_chose_them(cli, keep):
    for seed, name in enumerate(("train/a", "val/b", "test/c")):
        save(f"first/{name}.png", texture(seed, 128, 128))
    save("other/test/d.png", texture(1, 128, 128))
    write_experiment("e.yaml", {"method": "edsr"}, data="first")
    assert cli("run", "e.yaml", *SMOKE, f"--train.keep={keep}").code == 0
    shutil.rmtree("runs/_store/pairs")
    assert cli("export", "e", "--what", "weights", "--to", "w").code == 0
    write_experiment("later.yaml", {"method": "edsr", "settings": {"weights": "w/edsr-full-x4.safetensors"}})
    assert cli("run", "later.yaml", *SMOKE, "--data", "first", "--split=validation").code == 0
    result = cli("run", "later.yaml", *SMOKE, "--data", "other")
    if keep == "best":
        result.refused("were chosen on d")
    else:
        assert result.code == 0
