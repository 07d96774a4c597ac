"""Dual-lens data, regions, tables and `zoom --reference`."""

import json
import shutil
import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import SMOKE, read_manifest, read_scores, save, texture, write_experiment
from PIL import Image

from benchmark.datasets.discover import find_dataset
from benchmark.datasets.dual_lens import builders
from benchmark.datasets.dual_lens.builders import DualLensFromStereo
from benchmark.datasets.simulated import Simulation
from benchmark.scoring import pyiqa_metrics
from zoomkit.imaging.alignment.geometry import Unaligned

BICUBIC = {"method": "bicubic"}
DUAL = {"lenses": 2, "scales": 2, "protocol": "classic"}


def stereo(root, first, second, seed=0):
    scene = texture(seed, 192, 260)
    save(root / first, scene[:, :256])
    save(root / second, scene[:, 4:])


def lenses(root, name="a", seed=0):
    scene = Image.fromarray(texture(seed, 384, 512))
    save(root / f"wide/{name}.png", np.asarray(scene.reduce(2)))
    save(root / f"tele/{name}.png", (np.asarray(scene)[100:292, 120:376] * 0.9).astype(np.uint8))
    return root


def test_layouts(tmp_path):
    stereo(tmp_path / "m/scenes2021/data/chess1", "im0.png", "im1.PNG")
    for category in ("training/boxes", "stratified/dots"):
        stereo(tmp_path / "h" / category, "input_Cam030.png", "input_Cam080.png")
    stereo(tmp_path / "z/Data", "WideView_GT/é.png", "TeleView/é.png")
    for lens in ("UW", "W", "T"):
        for frame in ("0000", "0001"):
            save(tmp_path / f"r/test/HR/{lens}/0002/{frame}.png", texture(0, 16, 16))
    found = {name: find_dataset(tmp_path / name, Simulation(), [2, 4]) for name in "mhzr"}
    assert [(d.layout, d.sources[0].scene, len(d.sources)) for d in found.values()] == [
        ("Middlebury", "chess", 2),
        ("HCI_new", "boxes", 2),
        ("ZeDuSR's folders", "é", 2),
        ("RealMCVSR", "0002", 2),
    ]
    assert [(s.scale, s.files[1].parts[-3], s.files[1].name) for s in found["r"].sources] == [
        (2, "W", "0000.png"),
        (4, "T", "0000.png"),
    ]


def test_the_tele_view_lands_on_the_target(tmp_path):
    stereo(tmp_path, "l.png", "r.png")
    pair = DualLensFromStereo(variance=1.1).make((tmp_path / "l.png", tmp_path / "r.png"), 2)
    assert abs(pair.views[0].pixels - pair.target.pixels[pair.views[0].box.times(2).index]).mean() < 0.01
    assert abs(pair.views[0].box.left - 34) <= 2


def test_a_stereo_pair_without_features_is_placed_by_its_shift(tmp_path, monkeypatch):
    def featureless(wide, tele):
        raise Unaligned("featureless")

    monkeypatch.setattr(builders, "locate_tele", featureless)
    test_the_tele_view_lands_on_the_target(tmp_path)


def test_real_stereo_pairs_are_placed(real):
    for name, scenes in (("Middlebury2021", 2), ("ZeDuSR_HCI", 1)):
        sources = find_dataset(real / "pairs" / name, Simulation(), [2]).sources
        assert len(sources) == scenes
        assert DualLensFromStereo(max_side=960).make(sources[0].files, 2).zoom == pytest.approx(2, abs=0.15)


def test_regions_are_scored_apart(cli, tmp_path):
    """A method that pastes the answer into the overlap gains nothing outside it."""
    stereo(tmp_path / "m/a", "im0.png", "im1.png")
    write_experiment("e.yaml", BICUBIC, data="m", **DUAL)
    assert cli("export", "e.yaml", "--profile", "smoke").code == 0
    exported = tmp_path / "runs/e/export/m isotropic"
    box = json.loads((exported / "pairs.json").read_text())["pairs"][0]["overlap"]
    assert not list(exported.glob("x2/test/target"))
    truth, inside = (
        texture(0, 192, 260)[:, :256],
        np.s_[2 * box["top"] : 2 * box["bottom"], 2 * box["left"] : 2 * box["right"]],
    )
    pasted = truth + 10
    pasted[inside] = truth[inside] + 1
    save(tmp_path / "pasted/a.png", pasted)
    write_experiment("e.yaml", {"method": "external", "settings": {"predictions": "pasted"}}, data="m", **DUAL)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    scores = {row["region"]: float(row["value"]) for row in read_scores("runs/e") if row["metric"] == "psnr"}
    assert (scores["outside"], scores["inside"]) == pytest.approx((29.453, 49.453), abs=1e-3)
    assert scores["outside"] < scores["all"] < scores["inside"]


def test_each_degradation_is_a_dataset_and_each_image_has_its_own_kernel(cli, tmp_path):
    stereo(tmp_path / "m/a", "im0.png", "im1.png")
    write_experiment("e.yaml", BICUBIC, data="m", dual_lens={"degradations": "isotropic,anisotropic,jpeg"}, **DUAL)
    means = [json.loads(cli("run", "e.yaml", *SMOKE, "--json", "--out", out).out) for out in ("one", "two")]
    assert means[0] == means[1]
    assert len({row["psnr"] for row in means[0]}) == 9


@pytest.mark.slow
def test_the_whole_experiment(cli, tmp_path, vgg16):
    for seed in range(4):
        stereo(tmp_path / f"m/{seed}", "im0.png", "im1.png", seed)
    (tmp_path / "s.yaml").write_text("{train: [0], validation: [1], test: [2, 3]}")
    result = cli(
        "run", "dual-lens", *SMOKE, "--data", "m", "--split_file=s.yaml", "--methods", "bicubic,dcsr,selfdzsr,zedusr"
    )
    assert result.code == 0, result.err
    rows = read_scores("runs/dual-lens")
    assert all(float(row["value"]) > 15 for row in rows if row["metric"] == "psnr")
    assert {row["scene"] for row in rows if row["variant"] == "hr-to-lr"} == {"2"}
    main, alignment, backbone = (tmp_path / "runs/dual-lens/table.md").read_text().split("| Method |")[1:]
    first = next(r["value"] for r in rows if (r["method"], r["variant"], r["region"]) == ("zedusr", "full", "outside"))
    assert "2 images" in main
    assert "HR warped" not in main
    assert f"{float(first):.2f}" in alignment.splitlines()[2]
    assert "Alignment" in backbone
    assert (tmp_path / "runs/dual-lens/findings.pdf").exists()
    sizes = {
        v["variant"]: v["models"][0]["parameters"]
        for v in read_manifest("runs/dual-lens")["variants"]
        if v["method"] == "dcsr"
    }
    assert sizes["full"] == sizes["sra"]
    helped = [
        variant["variant"]
        for variant in read_manifest("runs/dual-lens")["variants"]
        if variant["settings"].get("keep_colours") or variant["settings"].get("mirror_edges")
    ]
    assert helped == ["helped"]


@pytest.mark.slow
def test_official_files_load_alike_in_a_row_and_in_zoom(cli, tmp_path, golden):
    """The weights are random, so only the agreement of the two ways of loading them means anything."""
    lenses(tmp_path)
    for method in ("dcsr", "selfdzsr"):
        weights = golden(method).write(tmp_path)[0]
        write_experiment(f"{method}.yaml", {"method": method, "settings": {"weights": weights.name}}, data="m", **DUAL)
        stereo(tmp_path / "m/a", "im0.png", "im1.png")
        result = cli("run", f"{method}.yaml", *SMOKE)
        assert result.code == 0, result.err
        save(tmp_path / "w.png", np.asarray(Image.open("wide/a.png"))[32:160, 48:208])
        for name, source in (("file", weights), ("run", f"runs/{method}")):
            given = "--method", method, "--weights", source, "--reference", "tele/a.png", "--overwrite"
            result = cli("zoom", "w.png", f"{name}.png", *given)
            assert result.code == 0, result.err
        assert np.array_equal(Image.open("file.png"), Image.open("run.png"))


def test_real_pairs_are_scored_reduced_and_without_a_reference(cli, tmp_path, monkeypatch):
    write_experiment("e.yaml", BICUBIC, data=str(lenses(tmp_path / "mine")), **DUAL)
    monkeypatch.setitem(sys.modules, "pyiqa", None)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert {(row["dataset"], row["metric"], bool(row["value"])) for row in read_scores("runs/e")} == {
        *(("mine reduced", metric, True) for metric in ("psnr", "ssim")),
        *(("mine", metric, False) for metric in ("maniqa", "paq2piq")),
    }
    assert "non-commercial" in (tmp_path / "runs/e/table.md").read_text()

    # A stand-in with pyiqa's interface, which shows only that it is handed the prediction in [0, 1].
    def mean(image):
        return image.mean()

    mean.metric_mode = "NR"
    stand_in = SimpleNamespace(create_metric=lambda name, device: mean, __spec__=ModuleSpec("", None))
    monkeypatch.setitem(sys.modules, "pyiqa", stand_in)
    monkeypatch.setattr(pyiqa_metrics, "load", pyiqa_metrics.load.__wrapped__)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    value = next(row["value"] for row in read_scores("runs/e") if row["metric"] == "maniqa")
    assert float(value) == pytest.approx(texture(0, 384, 512).mean() / 255, abs=0.005)


def test_single_lens_data_and_methods_are_told_apart(cli, tmp_path):
    save(tmp_path / "d/HR/a.png", texture(0))
    cli("run", "dual-lens", *SMOKE, "--data", "d").refused("has no tele views")
    cli("run", write_experiment("e.yaml", {"method": "zedusr"}), *SMOKE).refused("needs a tele view")


def test_zoom_with_a_reference(cli, tmp_path):
    lenses(tmp_path)
    zedusr = "--method", "zedusr", "--profile", "smoke"
    result = cli("zoom", "wide", "out", *zedusr, "--reference", "tele")
    assert "a reimplementation" in result.err
    zoomed = np.asarray(Image.open("out/a.png"))
    assert zoomed.shape == (384, 512, 3)
    assert abs(zoomed.mean(axis=(0, 1)) - texture(0, 384, 512).mean(axis=(0, 1))).max() < 3

    save(tmp_path / "other.png", texture(7, 192, 256))
    save(tmp_path / "blank.png", np.full((192, 256, 3), 90, np.uint8))
    shutil.copy("wide/a.png", "same.png")
    for wide, tele, cause in (
        ("tele/a.png", "wide/a.png", "swapped"),
        ("wide/a.png", "other.png", "unrelated"),
        ("wide/a.png", "blank.png", "tele view is featureless"),
        ("blank.png", "tele/a.png", "wide view is featureless"),
        ("wide/a.png", "same.png", "too little"),
    ):
        cli("zoom", wide, "no.png", *zedusr, "--reference", tele).refused(cause)
    cli("zoom", "wide", "tele", *zedusr, "--reference", "tele", "--overwrite").refused("tele view itself")
    cli("zoom", "wide/a.png", "no.png", *zedusr).refused("--reference")
    cli("zoom", "wide/a.png", "no.png", "--reference", "tele/a.png").refused("takes no tele view")
    assert not (tmp_path / "no.png").exists()


@pytest.mark.slow
def test_steps_at_the_published_sizes(cli, tmp_path, vgg16):
    stereo(tmp_path / "views/data/a", "im0.png", "im1.png")
    brief = {"alignment": {"steps": 2}, "fit": {"steps": 2, "batch": 1}}
    rows = [
        {"method": "zedusr", "settings": brief},
        {"method": "dcsr", "settings": {"sra": True, "perceptual": "vgg16"}},
        {"method": "selfdzsr", "settings": {"perceptual": "vgg16"}},
    ]
    for name, seed in (("b", 1), ("c", 2)):
        stereo(tmp_path / "views/data" / name, "im0.png", "im1.png", seed)
    write_experiment("e.yaml", *rows, data="views", metrics="psnr", **DUAL)
    few = "--train.steps=2", "--train.batch=1", "--train.patch=24"
    result = cli("run", "e.yaml", "--profile", "paper", "--wandb", "disabled", *few)
    assert result.code == 0, result.err
    assert {variant["size"] for variant in read_manifest("runs/e")["variants"]} == {"published"}
    assert np.isfinite([float(row["value"]) for row in read_scores("runs/e")]).all()
