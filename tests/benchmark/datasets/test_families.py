import pytest
from helpers import save, texture

from benchmark.datasets.discover import discover
from benchmark.datasets.families import originals
from zoomkit.errors import UserError

MARKS = ["_flip", "_hflip_rot90", "-rot180", "_x0.8", "_scale0.7_s003", "_s001_flipLR", "T0", "T1_s002", "_aug3"]


def test_copies_are_known_by_their_names():
    assert originals(["0001", "0002", *(f"0001{mark}" for mark in MARKS)]) == {f"0001{mark}": "0001" for mark in MARKS}
    assert originals(["a_rot0", "A_rot90", "b"]).keys() == {"a_rot0", "A_rot90"}


@pytest.mark.parametrize(
    "names", [["IMG_0411", "IMG_0412"], ["hall_mirror", "carrot", "car"], ["img_aug1", "img_aug2"], ["_flip", "flip"]]
)
def test_other_names_stay_apart(names):
    assert not originals(names)


def test_our_own_split_keeps_a_family_on_one_side(tmp_path):
    for number in range(10):
        for place, mark in enumerate(["", *MARKS]):
            save(tmp_path / f"{number:04}{mark}.png", texture(10 * number + place, 16, 16))
    found = discover(tmp_path)
    assert {(pair.name[:4], pair.scene) for pair in found.candidates} == {(f"{n:04}", f"{n:04}") for n in range(10)}
    assert len(found.candidates) == 100 and list(found.splits.values()).count("test") == 2


def test_scenes_that_differ_in_case_are_one(tmp_path):
    for name in "ab":
        save(tmp_path / f"LR/{name}.png", texture(0, 16, 16))
        save(tmp_path / f"HR/{name}.png", texture(0, 32, 32))
    lines = "input,target,scene,split\nLR/a.png,HR/a.png,Garden,train\nLR/b.png,HR/b.png,garden,test\n"
    (tmp_path / "pairs.csv").write_text(lines)
    with pytest.raises(UserError, match="scene Garden in both train and test"):
        discover(tmp_path)
