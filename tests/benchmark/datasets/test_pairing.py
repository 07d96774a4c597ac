"""Folders as they are downloaded or kept are read as what they are, with every picture accounted for."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import SMOKE, read_scores, save, texture, write_experiment, write_pair
from PIL import Image

from benchmark.datasets.discover import find_dataset
from benchmark.datasets.simulated import Simulation
from zoomkit.errors import UserError
from zoomkit.imaging.names import Ambiguous, match_names

NAMES = ("0801", "0802", "0803")


def find(folder, scales=(4,)):
    return find_dataset(folder, Simulation(training_pairs=1), scales)


def write_pairs(root, low, high, names=NAMES, scale=4, first_seed=0, **options):
    for seed, name in enumerate(names, start=first_seed):
        write_pair(root / low.format(name), root / high.format(name), seed, scale, size=(48, 48), **options)
    return {(low.format(name), high.format(name)) for name in names}


def pairs_in(dataset, root):
    return {tuple(file.relative_to(root).as_posix() for file in source.files) for source in dataset.sources}


@pytest.mark.parametrize(
    ("low", "high", "is_test_only"),
    [
        ("image_SRF_4/img_{}_SRF_4_LR.png", "image_SRF_4/img_{}_SRF_4_HR.png", True),  # SelfExSR
        ("LR_bicubic/X4/{}x4.png", "HR/{}.png", True),  # EDSR
        ("LR/LRBI/Set5/x4/{}_LRBI_x4.png", "HR/Set5/x4/{}_HR_x4.png", True),  # RCAN
        ("LR_bicubic/X4/{}_LRBI_x4.png", "HR/{}.png", True),
        ("LRbicx4/{}.png", "GTmod12/{}.png", True),  # BasicSR
        ("Flickr2K_LR_bicubic/X4/{}x4.png", "Flickr2K_HR/{}.png", False),
        ("DIV2K_valid_LR_bicubic/X4/{}x4.png", "DIV2K_valid_HR/{}.png", True),
        ("DIV2K_train_LR_difficult/{}x4d.png", "DIV2K_train_HR/{}.png", False),
        ("lq/{}.png", "gt/{}.png", False),
        ("{}_in.png", "{}_gt.png", False),
        ("lr_{}.png", "hr_{}.png", False),
        ("scene{}/lr.png", "scene{}/hr.png", False),
        ("klein/Bild {}.PNG", "groß/bild {}.tif", False),
        ("{}-small.png", "{}.png", False),
        ("inner/LR/more/{}.png", "inner/HR/more/{}.png", False),
    ],
)
def test_forms(tmp_path, low, high, is_test_only):
    written = write_pairs(tmp_path, low, high)
    dataset = find(tmp_path)
    assert pairs_in(dataset, tmp_path) == written
    assert (dataset.domain, dataset.scales, dataset.problems, dataset.files.unused) == ("rgb", (4,), {}, {})
    assert len({source.scene for source in dataset.sources}) == 3
    assert ({source.split for source in dataset.sources} == {"test"}) == is_test_only


def test_selfexsr_gives_the_published_figure(cli, real, tmp_path):
    """Its folders also hold other methods' results, at the targets' size."""
    for number, path in enumerate(sorted((real / "classic/Set5/HR").iterdir()), start=1):
        for scale in (2, 4):
            low = Image.open(next((real / f"classic/Set5/LR_bicubic/X{scale}").glob(f"{path.stem}*")))
            start, size = f"Set5/image_SRF_{scale}/img_{number:03}_SRF_{scale}", (low.width * scale, low.height * scale)
            save(f"{start}_LR.png", np.asarray(low))
            save(f"{start}_HR.png", np.asarray(Image.open(path).crop((0, 0, *size))))
            save(f"{start}_nearest.png", np.asarray(low.resize(size, Image.Resampling.NEAREST)))
    result = cli("run", write_experiment("e.yaml", {"method": "bicubic"}, protocol="classic"), *SMOKE, "--data", "Set5")
    psnr = [float(row["value"]) for row in read_scores("runs/e") if row["metric"] == "psnr"]
    assert (len(psnr), np.mean(psnr)) == (5, pytest.approx(28.43, abs=0.01))
    assert "20 of 30 files are used" in result.err
    assert "img_001_SRF_2_nearest.png" in result.err


def test_div2k_has_its_own_splits(tmp_path):
    for scale in (2, 4):
        write_pairs(
            tmp_path, f"DIV2K_train_LR_bicubic/X{scale}/{{}}x{scale}.png", "DIV2K_train_HR/{}.png", "123", scale
        )
        write_pairs(
            tmp_path, f"DIV2K_valid_LR_bicubic/X{scale}/{{}}x{scale}.png", "DIV2K_valid_HR/{}.png", "8", scale, 9
        )
    dataset = find(tmp_path, (2, 4))
    assert {(s.files[1].stem, s.scale) for s in dataset.sources if s.split == "test"} == {("8", 2), ("8", 4)}
    assert len(dataset.sources) == 8

    write_pairs(tmp_path, "DIV2K_train_LR_unknown/X4/{}x4.png", "DIV2K_train_HR/{}.png", "123")
    with pytest.raises(UserError, match=r"two sets of inputs.*bicubic.*unknown.*`inputs`"):
        find(tmp_path)
    (tmp_path / "dataset.yaml").write_text("inputs: '*_LR_bicubic'\ntargets: '*_HR'\n")
    assert pairs_in(find(tmp_path, (2, 4)), tmp_path) == pairs_in(dataset, tmp_path)


def test_many_clips_with_the_same_frame_names(tmp_path):
    written = set()
    for clip in range(40):
        written |= write_pairs(tmp_path, f"lq/{clip:03}/{{}}.png", f"gt/{clip:03}/{{}}.png", "01", first_seed=2 * clip)
    assert pairs_in(find(tmp_path), tmp_path) == written


def test_names_of_middlebury_in_a_basicsr_tree(tmp_path):
    written = write_pairs(tmp_path, "LQ/{}.png", "GT/{}.png", ("im0", "im1"))
    assert pairs_in(find(tmp_path), tmp_path) == written


def test_pictures_in_subfolders_are_used(tmp_path):
    names = ("train/a.png", "train/day2/a.avif", "train/day2/b.ppm", "test/c.png", "test/night/c.png")
    for seed, name in enumerate((*names, "teaser.png", "test/d.gif")):
        save(tmp_path / "loose" / name, texture(seed, 32, 32))
    dataset = find(tmp_path / "loose")
    assert pairs_in(dataset, tmp_path / "loose") == {(name,) for name in names}
    assert {source.scene for source in dataset.sources if source.split == "test"} == {"c", "night/c"}
    assert (dataset.files.used, dataset.files.found, dataset.files.unused) == (5, 7, {"teaser.png": "is in no split"})
    assert "GIF" in dataset.problems["test/d.gif"]

    written = write_pairs(tmp_path / "own", "LR/{}.png", "HR/{}.png")
    written |= write_pairs(tmp_path / "own", "LR/more/{}.png", "HR/more/{}.png", first_seed=5)
    dataset = find(tmp_path / "own")
    assert (pairs_in(dataset, tmp_path / "own"), len({source.scene for source in dataset.sources})) == (written, 6)


def test_cameras_that_number_their_files_alike_make_no_pairs(tmp_path):
    for seed, name in enumerate(("day1/IMG_1", "day1/IMG_2", "day2/IMG_1", "day2/IMG_2", "zoom_in", "high tide")):
        save(tmp_path / f"{name}.png", texture(seed, *[64 * (1 + (seed > 1))] * 2))
    dataset = find(tmp_path)
    assert (dataset.layout, dataset.files.used) == ("single pictures", 6)


@pytest.mark.parametrize(
    ("forms", "options", "said"),
    [
        ([("noisy/{}.png", "clean/{}.png")], {"enlarged": True}, "one size.*which are the inputs"),
        ([("HR/{}.png", "LR/{}.png")], {}, "swap"),
        ([("LR/{}.png", "a/{}.png"), ("LR/{}.png", "b/{}.png")], {}, r"a/\* or b/\*|b/\* or a/\*"),
        ([("Set5/LR/{}.png", "Set5/HR/{}.png"), ("Set14/LR/{}.png", "Set14/HR/{}.png")], {}, "several datasets"),
        ([("LR/a{}.png", "HR/b{}.png")], {}, "no names correspond.*a0801.png and b0801.png"),
        ([("LR/{}.png", "../elsewhere/{}.png")], {}, "no targets"),
        ([("wide/{}.png", "close/{}.png")], {}, "no tele/"),
    ],
)
def test_what_nearly_fits_is_asked_about(tmp_path, forms, options, said):
    for low, high in forms:
        write_pairs(tmp_path / "data", low, high, **options)
    with pytest.raises(UserError, match=said):
        find(tmp_path / "data")


def test_inspect_names_what_gives_no_pair(cli, tmp_path):
    write_pairs(tmp_path / "d", "LR/{}.png", "HR/{}.png", "abcd")
    (tmp_path / "d/HR/a.png").unlink()
    (tmp_path / "d/LR/b.png").write_bytes(b"junk")
    facts = json.loads(cli("inspect", "d", "--json").out)
    assert facts["used"] == "4 of 7 files"
    assert [problem.split()[0] for problem in facts["problems"]] == ["HR/b.png", "LR/a.png", "LR/b.png"]


def test_flat_targets_are_what_the_user_says(cli, tmp_path):
    for seed in range(5):
        save(tmp_path / f"Manga109/{seed}.png", texture(seed, 48, 48))
    advice = json.loads(cli("inspect", "Manga109", "--json").out)["notes"][-1]
    Path("manga.yaml").write_text(advice[advice.index("{") : advice.index("}") + 1])
    dataset = find("manga.yaml")
    assert (dataset.name, dataset.domain, [source.split for source in dataset.sources]) == (
        "manga",
        "rgb",
        ["test"] * 5,
    )


LISTS = {
    "pairs.csv": "input,target,scene,sensor,split\nx/a.png,y/1.png,s,Z6,train\nx/é.png,y/2.png,t,Z6,test\n",
    "excel.CSV": '\ufeffLR; HR ;Scene;Camera;Split\r\n\r\n"x\\A.png";y\\1.png;s;Z6;Train\r\n'
    "x\\e\u0301.png;y\\2.png;t;Z6;TEST\r\n;;;;",
    "list.yaml": "sensor: Z6\npairs:\n- {lq: x/a.png, gt: y/1.png, scene: s, split: train}\n"
    "- {lq: x/é.png, gt: y/2.png, scene: t, split: test}\n",
    "own.yml": "{layout: 'layout.py:pairs', sensor: Z6}",
}
LAYOUT = """
def pairs(folder):
    yield {"input": folder / "x/a.png", "target": folder / "y/1.png", "scene": "s", "split": "train"}
    yield {"input": "x/é.png", "target": "y/2.png", "scene": "t", "split": "test"}
"""


@pytest.fixture
def unnamed(cli, tmp_path):
    for seed, (low, high) in enumerate(("a1", "é2", "c3")):
        write_pair(tmp_path / f"d/x/{low}.png", tmp_path / f"d/y/{high}.png", seed, size=(48, 48))
    (tmp_path / "d/layout.py").write_text(LAYOUT)
    return Path("d")


@pytest.mark.parametrize("name", LISTS)
def test_lists_of_pairs(cli, unnamed, name):
    (unnamed / name).write_bytes(LISTS[name].encode())
    facts = json.loads(cli("inspect", unnamed if name == "pairs.csv" else unnamed / name, "--json").out)
    assert (facts["pairs"], facts["sensors"], facts["train"], facts["test"]) == ({"x4": 2}, ["Z6"], ["s"], ["t"])
    assert (list(facts["unused"]), facts["problems"]) == (["x/c.png", "y/3.png"], [])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x/a.png,y/1.png\n", "first line"),
        ("input,target,spilt\nx/a.png,y/1.png,test\n", "did you mean 'split'"),
        ("input,target\nx/a.png,y/9.png\n", "line 2"),
        ("input,target,split\nx/a.png,y/1.png,test\nx/c.png,y/3.png,\n", "line 3: give its split"),
        ("input,target,scene,split\nx/a.png,y/1.png,s,test\nx/c.png,y/3.png,s,train\n", "in both"),
        ("input,target\nx/a.png,y/1.png,test\n", "more cells"),
        ("input,target\nx/a.png,y/1.png\n,y/3.png\n", "line 3: give its input"),
    ],
)
def test_mistakes_in_a_list(cli, unnamed, text, said):
    (unnamed / "pairs.csv").write_text(text)
    cli("inspect", unnamed).refused(said)


def test_a_listed_mask_is_what_is_scored(cli, unnamed):
    mask = np.zeros((48, 48), np.uint8)
    mask[:, :12] = 255
    save(unnamed / "masks/1.png", mask)
    (unnamed / "pairs.csv").write_text("input,target,mask,split\nx/a.png,y/1.png,masks/1.png,test\n")
    assert (
        cli("run", write_experiment("e.yaml", {"method": "bicubic"}, data="d", metrics="psnr"), *SMOKE[:-1]).code == 0
    )
    cli("zoom", unnamed / "x/a.png", "out/1.png")
    shutil.rmtree(unnamed / "x")
    error = np.asarray(Image.open("out/1.png"), float) - np.asarray(Image.open(unnamed / "y/1.png"))
    expected = 10 * np.log10(255**2 / (error[:, :12] ** 2).mean())
    assert float(read_scores("runs/e")[0]["value"]) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    "lines", ["0801.png (48,48,3)\n0803.png (48,48,3)\n", "gt/0801.png, lq/0801.png\ngt/0803.png, lq/0803.png"]
)
def test_meta_info(tmp_path, lines):
    write_pairs(tmp_path, "lq/{}.png", "gt/{}.png")
    (tmp_path / "meta_info_pairs.txt").write_text(lines)
    dataset = find(tmp_path)
    assert pairs_in(dataset, tmp_path) == {(f"lq/{name}.png", f"gt/{name}.png") for name in ("0801", "0803")}
    assert list(dataset.files.unused) == ["gt/0802.png", "lq/0802.png"]


def test_an_installed_layout(cli, unnamed, tmp_path, monkeypatch):
    (tmp_path / "site/lab-1.dist-info").mkdir(parents=True)
    (tmp_path / "site/lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    (tmp_path / "site/lab-1.dist-info/entry_points.txt").write_text("[zoombench.layouts]\nlab = lab_layout:pairs\n")
    (tmp_path / "site/lab_layout.py").write_text(LAYOUT)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert json.loads(cli("inspect", unnamed, "--json").out)["layout"] == "lab"
    assert "lab_layout:pairs" in cli("list", "datasets").out


@pytest.mark.parametrize("seed", range(30))
def test_names_are_paired_whatever_surrounds_them(seed):
    rng = random.Random(seed)
    form = rng.choice(["{:04}", "img_{}", "box{}", "canon_{:03}_a", "my scene {}"])
    cores = [form.format(number) for number in rng.sample(range(1, 120), rng.randint(2, 40))]
    ours = {core: core + rng.choice([["", "_hr", "_gt_x4"][seed % 3]]) for core in cores}
    around = rng.choice(["{}_swinir", "{}x4_my-net", "sr_{}", "{}_x4_sr", "out-{}_final", "{}_lrbi_x4"])
    theirs = {core: around.format(core) for core in cores[: rng.randint(2, len(cores))]}
    assert match_names(set(ours.values()), set(theirs.values())) == {ours[core]: theirs[core] for core in theirs}


def test_two_kinds_of_results_are_ambiguous():
    with pytest.raises(Ambiguous):
        match_names({"a", "b"}, {"a_sr", "b_sr", "a_bicubic", "b_bicubic"})
    assert match_names({"img_1_hr"}, {"img_2_sr"}) == {}
