"""Pairing results with targets: in rivals' folders as they lie, and in lists."""

from pathlib import Path

import numpy as np
import pytest
from helpers import read_scores, save, texture, write_pair

import zoombench
from benchmark.scoring.files.given import GivenPairs
from benchmark.scoring.files.result_folders import NoResults, find_results
from zoomkit.errors import UserError

TARGETS = {name: Path(name) for name in ("a", "b")}


def found_in(root, *folders, dataset="RealSR-crops"):
    for folder in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name in TARGETS:
            (root / folder / f"{name}.png").touch()
    (folder,) = {path.parent for path in find_results(root, TARGETS, [dataset], 4).values()}
    return folder.relative_to(root).as_posix()


@pytest.mark.parametrize(
    "folders",
    [
        ["RealSR", "DRealSR"],
        ["realsr_x4", "RealSR_x2", "RealSRSet"],
        ["RealSRVal_crop128/sample00", "DrealSRVal_crop128/sample00"],
        ["RealSR/output", "RealSR/HR", "RealSR/test_LR", "RealSR/gt"],
        ["visualization/OSEDiff_RealSR", "visualization/OSEDiff_DRealSR"],
        ["RealSR-crops/x4", "RealSR-crops/x2", "RealSR-crops", "RealSR", "x4", "."],
        ["x4", "x2", "."],
        [".", "side_by_side"],
        ["any/name", "__MACOSX/any/name"],
    ],
)
def test_the_first_of_these_folders_is_taken(tmp_path, folders):
    assert found_in(tmp_path, *folders) == folders[0]


def test_no_folder_stands_in_for_another(tmp_path):
    with pytest.raises(UserError, match="both have"):
        found_in(tmp_path / "seeds", "RealSR/sample00", "RealSR/sample01")
    with pytest.raises(UserError, match="not a folder with images"):
        found_in(tmp_path / "targets", "RealSR/HR")
    found_in(tmp_path / "short", "RealSR", "DRealSR")
    (tmp_path / "short/RealSR/b.png").unlink()
    with pytest.raises(UserError, match="RealSR has no prediction for b"):
        found_in(tmp_path / "short")


def test_a_run_reads_a_rivals_folders_without_a_level_for_the_scale(project):
    for seed, name in enumerate(("RealSR", "DRealSR")):
        write_pair(f"{name}_crop128/test_LR/1.png", f"{name}_crop128/test_HR/1.png", seed, size=(48, 48))
        save(f"OSEDiff/{name}/1.png", texture(seed, 48, 48))
    project.experiment(protocol="pyiqa")
    data = "--data=RealSR_crop128", "--data=DRealSR_crop128", "--method=external", "--predictions=OSEDiff"
    project.run(*data)
    assert [float(row["value"]) for row in read_scores("runs/e") if row["metric"] == "psnr"] == [80, 80]
    assert "| OSEDiff |" in Path("runs/e/table.md").read_text()
    Path("OSEDiff/DRealSR/1.png").unlink()
    project.run(*data)
    assert [row["value"] for row in read_scores("runs/e") if row["metric"] == "psnr" and row["value"]] == ["80.0"]
    assert "no results for this data" in Path("runs/e/table.md").read_text()
    Path("OSEDiff/RealSR/1.png").rename("OSEDiff/1.png")
    project.run(*data, code=2).refused("for both RealSR_crop128 and DRealSR_crop128")
    Path("OSEDiff/1.png").rename("OSEDiff/other.png")
    project.run(*data, code=2).refused("OSEDiff has no prediction for 1")


def test_only_a_folder_with_none_of_the_pictures_lacks_the_dataset(tmp_path):
    (tmp_path / "other.png").touch()
    with pytest.raises(NoResults):
        find_results(tmp_path, TARGETS, ["Set5"], 4)
    (tmp_path / "SR_b.png").touch()
    with pytest.raises(UserError) as raised:
        find_results(tmp_path, {name: Path(name) for name in "abc"}, ["Set5"], 4)
    assert raised.type is UserError


def test_results_without_targets_are_read_as_they_lie(tmp_path):
    for folder in ("RealSRSet/sample00", "RealSRSet/LR"):
        save(tmp_path / folder / "a.png", texture(0, 16, 16))
    assert GivenPairs.of(tmp_path, None, None, None, None).predictions == {"a": tmp_path / "RealSRSet/sample00/a.png"}
    with pytest.raises(UserError, match=r"give the right one of .*LR"):
        GivenPairs.of(tmp_path, tmp_path / "RealSRSet", None, None, None)
    save(tmp_path / "RealSRSet/sample01/a.png", texture(0, 16, 16))
    with pytest.raises(UserError, match="both hold pictures"):
        GivenPairs.of(tmp_path, None, None, None, None)


@pytest.fixture
def files(tmp_path):
    names = ("img_1", "img_10", "img_2")
    return [
        [save(tmp_path / form.format(name), texture(seed, 16, 16)) for seed, name in enumerate(names)]
        for form in ("out/{}_SR.png", "HR/{}.png", "other/{}/picture.png")
    ]


def are_equal(predictions, targets):
    scores = zoombench.score(predictions, targets, metrics="psnr")
    return len(scores) == 3 and np.isinf(scores["value"]).all()


def test_a_list_of_files_is_paired_by_name(files):
    predictions, targets, _ = files
    assert are_equal(predictions[::-1], targets[0].parent)
    assert are_equal(predictions[0].parent, targets[::-1])
    assert are_equal(predictions[::-1], targets)
    assert are_equal({path.stem: path for path in targets}, targets[::-1])
    with pytest.raises(UserError, match="no prediction for img_2"):
        are_equal([*predictions[:2], files[2][2]], targets[0].parent)


def test_what_has_no_telling_names_is_paired_in_order(files):
    _, targets, nameless = files
    assert are_equal(nameless, targets) and are_equal(targets, nameless) and are_equal(nameless, targets[0].parent)
    assert are_equal([texture(seed, 16, 16) for seed in range(3)], targets[0].parent)
