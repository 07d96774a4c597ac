"""The one rule for ranking, and the column that holds every caller to it."""

import random

import pytest
from manifests import manifest_of, normal_scores, rescored

from benchmark.config.style import Marks
from benchmark.reporting.columns import Column
from benchmark.results.basis import Basis, UnlikeBases
from benchmark.scoring.catalogue import METRICS

MANIFEST = manifest_of(normal_scores([0, 1], 12, 2))
LOW, HIGH = MANIFEST.scores[:2], MANIFEST.scores[2:]


def column(*rows):
    return Column(METRICS["psnr"], [f"row {index}" for index in range(len(rows))], rows)


def on_sensor(series, sensor, **changes):
    return series.but(sensor=sensor, pair_sets=(series.pair_sets[0].but(sensor=sensor, **changes),))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"fingerprint": "other"}, "test files"),
        ({"builders": (("Aligned", 3),)}, "versions 2 and 3 of the builder Aligned"),
        ({"builders": (("Aligned", 3),), "detail": 2}, "versions 2 and 3 of the builder Aligned"),
        ({"detail": 1.01}, "prepared into different pairs"),
        ({"naming": "swapped"}, "other names"),
        ({"region": "inside"}, "regions all and inside"),
        ({"protocol": "classic"}, "protocols rgb and classic"),
        ({"protocol_version": 2}, "version 1 and version 2 of the protocol"),
        ({"metric": "ssim"}, "metrics psnr and ssim"),
        ({"metric_version": 2}, "versions 1 and 2 of psnr"),
    ],
)
def test_a_column_refuses_each_difference_and_says_which(change, reason):
    with pytest.raises(UnlikeBases, match=f"row 0 and row 1 .* {reason}"):
        column(LOW, rescored(MANIFEST, **change).scores[2:])


def test_rounding_the_seeds_and_an_images_name_are_no_difference():
    rounded = rescored(MANIFEST, detail=1.00001, images=tuple(f"{name}@s" for name in LOW[0].images)).scores[2:3]
    assert column(LOW, rounded).comparison.count == 2


def test_subsets_agree_exactly_when_they_are_the_same_images():
    choose, scenes = random.Random(0), LOW[0].scenes
    for _ in range(200):
        first, second = (set(choose.sample(scenes[:4], choose.randint(1, 3))) for _ in range(2))
        for narrow in (lambda series, names: series.only(names), lambda series, names: series.without(names)):
            reason = Basis.of([narrow(LOW[0], first)]).difference(Basis.of([narrow(HIGH[0], second)]))
            assert (reason == "") == (first == second)


def test_leaving_out_other_images_of_one_scene_is_a_difference():
    one_scene = LOW[0].but(scenes=("scene",) * 12)
    assert "other images" in Basis.of([one_scene.without({"scene1"})]).difference(
        Basis.of([one_scene.without({"scene2"})])
    )


def test_pooled_sensors_count_whatever_their_order_and_the_seeds():
    both = [on_sensor(series, sensor) for series in LOW for sensor in "ab"]
    assert Basis.of(both) == Basis.of(both[1::-1])
    assert len(Basis.of(both).scenes) == 24
    assert "other sensors" in Basis.of(both).difference(Basis.of(both[:1]))
    assert "24 and 14 images" in Basis.of(both).difference(Basis.of([both[0], both[1].only({"scene0", "scene1"})]))
    assert "test files" in Basis.of(both).difference(Basis.of([both[0], on_sensor(LOW[0], "b", fingerprint="x")]))


def test_a_row_without_a_mean_is_a_dash_whatever_it_was_tried_on():
    failed = LOW[0].only({"scene0"}).but(values=(None,), reason="failed (X)")
    found = column([failed], [], LOW, HIGH)
    assert [mean.reason for mean in found.means] == ["failed (X)", "not run on this data", "", ""]
    assert [cell.mark for cell in found.cells(Marks())] == [None, None, "second", "best"]


def test_a_columns_marks_can_each_be_left_out():
    twin = [series.but(values=tuple(value - 0.02 for value in series.values)) for series in HIGH]
    found = column(LOW, HIGH, twin)
    low, _, near = found.cells(Marks(), reference=1)
    assert (low.tied, near.tied, near.mark, near.difference, near.spread[0]) == (False, True, "second", "-0.02", "±")
    _, best, near = found.cells(Marks(second=False, ties=False, spread=False))
    assert (best.mark, near.mark, near.tied, near.spread, near.difference) == ("best", None, False, "", "")
