"""Datasets that are given as folders, lists and lmdb databases."""

import shutil
from pathlib import Path

import pytest
from basicsr_options import write_datasets

from benchmark.datasets.discover import discover
from benchmark.datasets.layouts.folders import Folders
from zoomkit.errors import UserError

HIGH, LOW = "datasets/photos/HR_sub", "datasets/photos/LR_bicubic/X4_sub"


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_datasets()


def pairs(**given):
    found = discover(Folders(name="mine", split="train", **given))
    assert (
        {pair.split or found.splits[pair.scene] for pair in found.candidates} == set(found.splits.values()) == {"train"}
    )
    return [[file.read_bytes() for file in pair.capture.files] for pair in found.candidates]


def test_each_kind_of_list_gives_the_same_pairs():
    whole, top = pairs(targets=HIGH, inputs=LOW), "datasets/photos"
    assert len(whole) == 4
    assert pairs(targets=HIGH, inputs=LOW, meta_info=f"{top}/meta_info/names.txt") == whole[:3]
    assert pairs(targets=top, inputs=top, meta_info=f"{top}/meta_info/pairs.txt") == whole[:3]
    assert pairs(targets=top, meta_info=f"{top}/meta_info/targets.txt") == pairs(targets=HIGH)[:3]


def test_inputs_with_names_of_their_own():
    whole = pairs(targets=HIGH, inputs=LOW)
    for file in list(Path(LOW).iterdir()):
        file.rename(file.with_stem(f"{file.stem}x4"))
    assert pairs(targets=HIGH, inputs=LOW, input_name="{}x4") == whole
    with pytest.raises(UserError, match="has no input 0000_s001 for"):
        pairs(targets=HIGH, inputs=LOW)


def test_databases_that_basicsr_wrote(basicsr):
    from basicsr.utils.lmdb_util import LmdbMaker

    def write(count):
        for folder, database in ((HIGH, "high.lmdb"), (LOW, "low.lmdb")):
            shutil.rmtree(database, ignore_errors=True)
            maker = LmdbMaker(database, map_size=2**22)
            for file in sorted(Path(folder).iterdir())[:count]:
                maker.put(file.read_bytes(), file.stem, (96, 96, 3))
            maker.close()

    for count in (4, 2):
        write(count)
        assert pairs(targets="high.lmdb", inputs="low.lmdb") == pairs(targets=HIGH, inputs=LOW)[:count]
    Path("high.lmdb/meta_info.txt").write_text("other.png (96,96,3) 1\n")
    with pytest.raises(UserError, match=r"names other\.png"):
        pairs(targets="high.lmdb")
