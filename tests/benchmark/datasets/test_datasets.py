import json
import shutil
from contextlib import closing

import cv2
import numpy as np
import pytest
import rawpy
import torch
from helpers import (
    SMOKE,
    photo_folder,
    read_manifest,
    read_scores,
    save,
    texture,
    write_dng,
    write_experiment,
    write_pair,
)
from PIL import Image
from views import Scene, write_shot

from benchmark.datasets.captured import AlreadyAligned
from benchmark.datasets.discover import discover
from benchmark.datasets.pairs import StoredPair
from benchmark.datasets.simulated import Simulation
from benchmark.datasets.single_lens import SingleLens
from benchmark.running.data import plan_data, prepare_here
from benchmark.store import Store
from benchmark.training.batches import Batches
from benchmark.training.crops import Crops
from methods.zic.facts import Zic
from zoomkit.errors import UserError
from zoomkit.imaging import bayer, isp
from zoomkit.imaging.resize import resize
from zoomkit.tiling import Box

BICUBIC, ZIC, RGB_ZIC = (
    {"method": "bicubic"},
    {"method": "zic"},
    {"method": "zic", "variant": "rgb", "settings": {"domain": "rgb"}},
)


def find(folder, *scales, split_file=None):
    return SingleLens(Simulation(training_pairs=1)).datasets(discover(folder, split_file), scales or [4])[0]


def listing(dataset):
    return {(s.scene, s.sensor, s.split, s.scale, *(file.name for file in s.files)) for s in dataset.sources}


def realsr(root, enlarged=False, order="{camera}/{split}/{scale}"):
    places = [(c, s, x) for c in ("Canon", "Nikon") for s in ("Train", "Test") for x in (2, 4)]
    for seed, (camera, split, scale) in enumerate(places):
        folder = root / order.format(camera=camera, split=split, scale=scale)
        write_pair(folder / f"{camera}_001_LR{scale}.png", folder / f"{camera}_001_HR.png", seed, scale, enlarged)
    return root


@pytest.mark.parametrize(
    "order", ["{camera}/{split}/{scale}", "{split}/{camera}/{scale}", "inner/{camera}/{split}/{scale}"]
)
def test_realsr(tmp_path, order):
    dataset = find(realsr(tmp_path, order=order))
    assert (dataset.layout, dataset.split_origin, dataset.scales) == ("RealSR V3", "given", (2, 4))
    assert {row for row in listing(dataset) if row[2] == "test"} == {
        (f"{camera}_001", camera, "test", 4, f"{camera}_001_LR4.png", f"{camera}_001_HR.png")
        for camera in ("Canon", "Nikon")
    }
    assert sorted(source.split for source in dataset.sources) == ["test", "test", "train", "validation"]


def test_an_input_stored_at_the_targets_size_is_not_enlarged_again(tmp_path):
    dataset = find(realsr(tmp_path, enlarged=True))
    assert dataset.layout == "RealSR V1 or V2"
    source = dataset.sources[0]
    pair = source.builder.make(source.files, 4)
    assert (pair.input.size, pair.target.size) == ((24, 24), (96, 96))
    stored = np.asarray(Image.open(source.files[0])).transpose(2, 0, 1) / 255
    assert abs(resize(pair.input.pixels, 96, 96) - stored).mean() < 0.4 / 255


def test_one_name_two_datasets(cli, tmp_path):
    realsr(tmp_path / "a/RealSR")
    write_pair(*(tmp_path / f"b/RealSR/test_{kind}/Canon_001_LR4.png" for kind in ("LR", "HR")), 50)
    result = cli("run", write_experiment("e.yaml", BICUBIC), *SMOKE, "--data", "a/RealSR", "--data", "b/RealSR")
    assert "RealSR V3 against RealSR 128-pixel crops" in result.err
    assert len({row["dataset"] for row in read_scores("runs/e")}) == 2
    assert (tmp_path / "runs/e/table.tex").read_text().count(r"\multicolumn") == 2


def test_drealsr(tmp_path):
    for seed, (folder, name, patch) in enumerate(
        [("Test_x4/Test_x4/test", "sony_10", ""), ("Train_x4/train", "DSC_7", "_1"), ("Train_x4/train", "DSC_7", "_2")]
    ):
        write_pair(*(tmp_path / f"x4/{folder}_{k}/{name}_x{z}{patch}.png" for k, z in (("LR", 1), ("HR", 4))), seed)
    assert listing(find(tmp_path)) == {
        ("sony_10", "Sony", "test", 4, "sony_10_x1.png", "sony_10_x4.png"),
        *(("train/DSC_7", "DSC", "train", 4, f"DSC_7_x1_{n}.png", f"DSC_7_x4_{n}.png") for n in (1, 2)),
    }


@pytest.mark.parametrize(
    ("folder", "layout", "pairs", "sensors"),
    [
        ("pairs/RealSR_crop128", "RealSR 128-pixel crops", {"x4": 98}, ["Canon", "Nikon"]),
        ("pairs/DRealSR_crop128", "DRealSR crops", {"x4": 31}, ["Canon", "DSC", "IMG", "P1", "Panasonic", "Sony"]),
        ("pairs/RealSR_NTIRE2019", "aligned LR and HR", {"any scale": 3}, ["unknown"]),
        ("pairs/City100", "City100", {"x3": 3}, ["NikonD5500"]),
        ("classic/Set5", "classic test set", {"x2": 5, "x3": 5, "x4": 5}, ["bicubic"]),
        ("raw/bayer", "single pictures", {"any scale": 5}, ["compact"]),
    ],
)
@pytest.mark.slow
def test_real_folders_are_recognised(cli, real, folder, layout, pairs, sensors):
    facts = json.loads(cli("inspect", real / folder, "--json").out)
    assert (facts["layout"], facts["pairs"], facts["sensors"], facts["problems"]) == (layout, pairs, sensors, [])


def test_inspecting_files(cli, real):
    assert "cfa: BGGR" in cli("inspect", real / "raw/bayer/RAW_NIKON_D1.NEF").out
    assert "almost black" in cli("inspect", real / "raw/edge/pixel7_dark_rotated.dng").out
    assert "problem: " + str(real / "raw/not_bayer/canon_eos_6d.dng") in cli("inspect", real / "raw/not_bayer").out
    cli("inspect", real / "raw/not_bayer/canon_eos_6d.dng").refused("linear")


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """An SR-RAW-shaped and a RealSR-RAW-shaped folder."""
    root = tmp_path_factory.mktemp("series")
    for seed, folder in enumerate(["train/00001", "train/00002", "test/00134"]):
        scene = Scene(seed, (288, 384))
        for shot, focal_length in enumerate([240, 150, 100, 70, 50, 35], start=1):
            path = root / "SR-RAW" / folder / f"{shot:05}.DNG"
            write_shot(path, scene, focal_length, 35, exif=(seed, shot) != (2, 3))
            save(path.parent / "aligned" / f"{shot:05}.JPG", texture(0, 16, 16))
    for number in range(4):
        scene, camera = Scene(10 + number, (288, 384)), ("Canon", "Nikon")[number % 2]
        for shot, focal_length in enumerate([105, 50, 35, 28]):
            if (number, focal_length) != (0, 35):  # so that blind groups of four would go wrong
                path = root / "RealSR/RAW" / f"{camera}{number}{shot}.dng"
                write_shot(path, scene, focal_length, 28, ("GRBG", "BGGR")[number % 2], camera=camera)
    return root


@pytest.mark.slow
def test_sr_raw_pairs_come_from_focal_lengths(cli, series):
    dataset = find(series / "SR-RAW", 2, 4, 8)
    trained, tested = (
        {(s.scale, *(int(file.stem) for file in s.files)) for s in dataset.sources if s.scene == scene}
        for scene in ("train/00001", "00134")
    )
    assert trained == {(2, 3, 1), (2, 4, 2), (2, 5, 3), (2, 6, 4), (4, 5, 1), (4, 6, 2), (8, 6, 1)}
    assert tested == {(2, 6, 4), (4, 6, 2), (8, 6, 1)}  # The authors test only the 35 mm input.
    pairs = json.loads(cli("prepare", series / "SR-RAW/test", "--json", "--jobs", 1).out)["pairs"]
    assert {pair["name"]: pair["zoom"] or pair["status"] for pair in pairs} == {
        "00134/00003.DNG": "has no focal length in its EXIF",
        "00134/00006-00002": pytest.approx(150 / 35, abs=0.02),
    }


def test_realsr_raw_is_grouped_by_exif(series):
    dataset = find(series / "RealSR", 3)
    assert {(s.sensor, *(file.stem for file in s.files)) for s in dataset.sources} == {
        ("Nikon", "Nikon12", "Nikon10"),
        ("Canon", "Canon22", "Canon20"),
        ("Nikon", "Nikon32", "Nikon30"),
        ("Canon", "Canon03", "Canon00"),  # 3.75 is within reach of x3
    }
    assert dataset.split_origin == "unofficial"


@pytest.mark.slow
def test_ablations_from_two_raw_datasets(cli, series, tmp_path):
    data = "--data", series / "SR-RAW", "--data", series / "RealSR"
    result = cli("run", "ablations", *SMOKE, *data, "--grid.axes.d_x=0,4", "--grid.axes.d_k=4")
    assert result.code == 0, result.err
    rows = read_scores("runs/ablations")
    assert all(row["value"] for row in rows)
    assert {row["train_data"] for row in rows} == {"", "SR-RAW + RealSR"}
    latex = (tmp_path / "runs/ablations/table.tex").read_text()
    for text in (r"{c}{SR-RAW $\times$4}", r"{c}{RealSR $\times$4}", "pairs as given", "unofficial split", "left out"):
        assert text in latex
    assert "simulated" not in latex
    assert str(series) not in (tmp_path / "runs/ablations/manifest.json").read_text()


def test_raw_methods_get_a_dash_on_rgb_data(cli, tmp_path):
    realsr(tmp_path / "data")
    assert cli("run", write_experiment("e.yaml", BICUBIC, ZIC, RGB_ZIC), *SMOKE, "--data", "data").code == 0
    assert {(row["method"], row["variant"]) for row in read_scores("runs/e") if not row["value"]} == {("zic", "full")}
    assert "needs RAW" in (tmp_path / "runs/e/table.md").read_text()
    cli("run", write_experiment("e.yaml", ZIC), *SMOKE, "--data", "data").refused("needs RAW")
    cli("run", "e.yaml", *SMOKE, "--data", "data", "--scales=8").refused("--scales=2,4")


def test_a_test_only_dataset_is_never_trained_on(cli, tmp_path):
    save(tmp_path / "Set1/HR/a.png", texture(20, 67, 101))
    write_experiment("e.yaml", BICUBIC, RGB_ZIC)
    assert cli("run", "e.yaml", *SMOKE, "--data", "Set1").code == 0
    assert "no dataset has training pairs" in (tmp_path / "runs/e/table.md").read_text()
    assert cli("run", "e.yaml", *SMOKE, "--data", "Set1", "--data", photo_folder(tmp_path / "mine")).code == 0
    assert {row["train_data"] for row in read_scores("runs/e") if row["method"] == "zic"} == {"mine (simulated)"}


def test_ntire_files_are_scored_as_raw(cli, tmp_path):
    (tmp_path / "ntire/train_raws").mkdir(parents=True)
    (tmp_path / "ntire/val_in").mkdir()
    for seed in range(3):
        planes = bayer.pack(bayer.sample(texture(seed).transpose(2, 0, 1))).transpose(1, 2, 0)
        np.savez(tmp_path / f"ntire/train_raws/{seed}.npz", raw=planes.astype(np.uint16) * 16, max_val=4095)
    write_experiment("e.yaml", ZIC, RGB_ZIC, data="ntire", scales=2)
    assert cli("run", "e.yaml", *SMOKE, "--metrics=psnr,lpips").code == 0
    scored = {(row["variant"], row["metric"], row["protocol"]) for row in read_scores("runs/e") if row["value"]}
    assert scored == {("full", "psnr", "raw")}
    cli("run", "e.yaml", *SMOKE, "--protocol=rgb").refused("--protocol=raw")


def test_a_users_split_file(cli, tmp_path):
    for seed in range(4):
        write_pair(tmp_path / f"mine/lr/0001{seed}.png", tmp_path / f"mine/hr/0001{seed}.PNG", seed)
    path = tmp_path / "split.yaml"
    path.write_text("train: [00010, 00011.png]\nvalidation:\ntest: [00012]\n")
    assert cli("run", write_experiment("e.yaml", BICUBIC, data="mine", split_file="split.yaml"), *SMOKE).code == 0
    dataset = read_manifest("runs/e")["datasets"][0]
    assert (dataset["split_origin"], dataset["scenes"].pop("00012")) == ("user's", "test")
    assert sorted(dataset["scenes"].values()) == ["train", "validation"]
    for text, cause in (
        ('{"train": ["00010"], "test": ["00010"]}', "both"),
        ("test: [0001]", "no scene"),
        ("tset: []", "test"),
    ):
        path.write_text(text)
        with pytest.raises(UserError, match=cause):
            find(tmp_path / "mine", split_file=path)


def test_a_target_that_the_scale_does_not_divide_is_cropped(tmp_path):
    write_pair(tmp_path / "LR/a.png", tmp_path / "HR/a.png", 0, size=(67, 101))
    source = find(tmp_path).sources[0]
    pair = source.builder.make(source.files, 4)
    assert (pair.input.size, pair.target.size) == ((16, 25), (64, 100))


@pytest.mark.parametrize("cfa", ["RGGB", "GRBG", "GBRG", "BGGR"])
@pytest.mark.parametrize("scale", [2, 3])
def test_aligned_raw_pairs_stay_aligned_in_any_cfa_order(tmp_path, cfa, scale):
    files = []
    for side in (32, 32 * scale):
        centres = (np.arange(side) + 0.5) / side
        ramp = np.array([1, 0.8, 0.6])[:, None, None] * (0.6 * centres[:, None] + 0.3 * centres)
        files.append(write_dng(tmp_path / f"{side}.dng", (bayer.sample(ramp, cfa) * 16383).round(), cfa))
    pair = AlreadyAligned().make(tuple(files), scale)
    low, high = isp.camera_rgb(pair.input), isp.camera_rgb(pair.target)
    reduced = cv2.resize(high.transpose(1, 2, 0), low.shape[:0:-1], interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
    assert high.shape[1] == scale * low.shape[1]
    assert abs(reduced - low)[:, 3:-3, 3:-3].max() < 1e-3


@pytest.mark.slow
def test_crops_come_from_prepared_files_alone(series, tmp_path):
    store = Store(tmp_path)
    data = plan_data([find(series / "SR-RAW/test")], store)
    pairs = [StoredPair(store, key) for key in prepare_here(data, store).records]
    box = Box(0, 6, 20, 30)
    assert abs(pairs[0].target.crop(box, "rgb") - isp.render(pairs[0].target.load())[box.index]).max() < 1e-5

    spec = Zic(train={"patch": 16}).parts(4)["images"]
    here, ahead = (Batches(Crops(pairs, spec, 0, 4), loaders) for loaders in (0, 2))
    with closing(ahead.loaders):  # They start after this process has decoded and rendered RAW files.
        for index in range(4):
            assert torch.equal((batch := ahead[index]).target, here[index].target)
            assert batch.confidence.shape == (4, 1, 32, 32)


def test_names_that_end_like_a_scale_are_distinct_scenes(cli, tmp_path):
    for number in (1, 2, 4):
        write_pair(tmp_path / f"mine/LR/box{number}.png", tmp_path / f"mine/HR/box{number}.png", number)
    (tmp_path / "mine/LR/box1.png").unlink()
    (tmp_path / "mine/HR/box2.png").unlink()
    assert [[file.name for file in source.files] for source in find(tmp_path / "mine").sources] == [["box4.png"] * 2]
    cli("score", "mine/LR", "mine/HR", "--scale", 4).refused("no prediction for box1")


def test_the_users_inputs_are_never_replaced_by_bicubic_ones(tmp_path):
    write_pair(tmp_path / "a/LR_unknown/X4/onex4.png", tmp_path / "a/HR/one.png", 0)
    dataset = find(tmp_path / "a")
    assert (len(dataset.sources[0].files), dataset.simulated) == (2, False)
    write_pair(tmp_path / "b/small/other.png", tmp_path / "b/HR/one.png", 0)
    with pytest.raises(UserError, match="small"):
        find(tmp_path / "b")


def test_split_folders_are_honoured_or_refused(tmp_path):
    for seed, split in enumerate(("train", "val", "test")):
        save(tmp_path / f"a/{split}/{seed}.png", texture(seed))
    assert {s.files[0].parent.name: s.split for s in find(tmp_path / "a").sources} == {
        "train": "train",
        "val": "validation",
        "test": "test",
    }
    shutil.rmtree(tmp_path / "a/test")
    with pytest.raises(UserError, match="no test folder"):
        find(tmp_path / "a")


def test_a_folder_of_several_datasets_is_refused(real):
    with pytest.raises(UserError, match="several datasets"):
        find(real / "pairs")


def test_a_raw_file_and_its_own_jpeg_are_one_scene(cli, real, tmp_path):
    (tmp_path / "mine").mkdir()
    raw = shutil.copy(real / "raw/bayer/RAW_NIKON_D1.NEF", tmp_path / "mine/a.NEF")
    with rawpy.imread(str(raw)) as file:
        save(tmp_path / "mine/b.jpg", file.postprocess(half_size=True))
    cli("run", write_experiment("e.yaml", ZIC), *SMOKE, "--data", "mine").refused("same scene")


def test_results_never_go_into_the_dataset(cli, tmp_path):
    photo_folder(tmp_path / "mine")
    cli("run", write_experiment("mine.yaml", BICUBIC), *SMOKE, "--data", "mine", "--out", ".").refused("never written")
