"""What a file's name says of its role and its scale."""

import pytest
from helpers import save, texture

from benchmark.scoring.files.folders import find_partners
from zoomkit.imaging.roles import role_at_end, scale_in, without_target_ending


@pytest.mark.parametrize(
    ("name", "role", "scale", "scene"),
    [
        ("baby_x4_HR", "target", 4, "baby"),
        ("img_001_SRF_2_HR", "target", 2, "img_001"),
        ("Canon_001_LR4", "input", None, "Canon_001_LR4"),
        ("a_hq", "target", None, "a"),
        ("001L", "input", None, "001L"),
        ("tide_low", None, None, "tide_low"),
        ("hr_office", None, None, "hr_office"),
        ("1920x400", None, None, "1920x400"),
    ],
)
def test_names(name, role, scale, scene):
    assert (role_at_end(name), scale_in(name), without_target_ending(name)) == (role, scale, scene)


def test_a_scene_whose_name_ends_like_a_scale_is_paired_at_another(tmp_path):
    for name in ("box2_x2", "box2_x4", "cat_x2", "cat_x4"):
        save(tmp_path / f"{name}.png", texture(0, 16, 16))
    partners = find_partners({name: tmp_path / name for name in ("box2_HR", "cat_HR")}, tmp_path, "prediction", 4)
    assert [path.stem for path in partners.values()] == ["box2_x4", "cat_x4"]
