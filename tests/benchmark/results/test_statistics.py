"""Intervals, tests and claims, against SciPy and against simulation."""

import numpy as np
import pytest
from manifests import manifest_of, normal_scores
from scipy import stats

from benchmark.config.experiment import Claim
from benchmark.reporting.columns import Column
from benchmark.reporting.views import Tables
from benchmark.results.statistics import Scores, holm, paired_tests


def test_intervals_and_tests_are_scipys():
    scores = np.random.default_rng(0).normal(size=(3, 9)) + np.array([[0], [0.5], [2]])
    margins, p = paired_tests(scores)
    pairs = [(0, 1), (0, 2), (1, 2)]
    tests = [stats.ttest_rel(scores[a], scores[b]) for a, b in pairs]
    assert [2 * margins[pair] for pair in pairs] == pytest.approx(
        [np.ptp(test.confidence_interval()) for test in tests]
    )
    assert [p[pair] for pair in pairs] == pytest.approx(holm(np.array([test.pvalue for test in tests])))
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def coverage(draw, scenes, truth):
    rng, covered = np.random.default_rng(scenes), 0
    for _ in range(10_000):
        difficulty, differences = rng.normal(30, 4, scenes), draw(rng, scenes)
        covered += (
            abs(differences.mean() - truth) <= paired_tests(np.stack([difficulty + differences, difficulty]))[0][0, 1]
        )
    return covered / 10_000


@pytest.mark.parametrize(("scenes", "skewed"), [(6, 0.89), (30, 0.93), (100, 0.94)])
def test_coverage(scenes, skewed):
    """The skewed figures are those in the docs."""
    assert 0.93 <= coverage(lambda rng, n: rng.normal(0.1, 0.3, n), scenes, 0.1) <= 0.97
    assert coverage(lambda rng, n: rng.exponential(0.1, n), scenes, 0.1) == pytest.approx(skewed, abs=0.0051)


@pytest.mark.parametrize("scenes", [6, 30, 100])
def test_equal_methods_are_seldom_told_from_the_best(scenes):
    rng, marked = np.random.default_rng(scenes), 0
    for _ in range(10_000):
        scores = rng.normal(30, 4, scenes) + rng.normal(0, 0.3, (10, scenes))
        marked += (paired_tests(scores)[1][scores.mean(axis=1).argmax()] < 0.05).any()
    assert 0 < marked <= 600


def tables(gains, scenes=30, seeds=1, **keys):
    return Tables.of(manifest_of(normal_scores(gains, scenes, seeds), **keys))


def test_a_planted_gain_is_found_and_a_tie_is_marked():
    found = tables([0, 0.3, 0.31])
    cells = [row[3] for row in found.scores[0].rows]
    assert [cell.tied for cell in cells] == [False, *(cell.mark != "best" for cell in cells[1:])]
    difference, interval, p = (cell.text for cell in found.differences[0].rows[0][1:])
    low, high = map(float, interval.strip("[]").split(","))
    assert 0 < low < 0.3 < high
    assert (difference[0], p) == ("+", "<0.001")


def test_too_few_scenes_give_no_interval():
    found = tables([0, 5], scenes=4, seeds=3)
    assert [cell.text for cell in found.differences[0].rows[0][2:]] == ["–", "–"]
    assert "Too few scenes" in found.differences[0].caption
    assert "fewer than 5 scenes" in found.scores[0].caption


def test_seeds_are_shown_apart_and_add_no_scenes():
    scores = normal_scores([0, 0.1], 10, 1).repeat(3, axis=1)
    once = Tables.of(manifest_of(scores[:, :1]))
    scores[1] += np.array([[-0.2], [0], [0.2]])
    thrice = Tables.of(manifest_of(scores))
    assert [row[3].spread for row in thrice.scores[0].rows] == ["", "±0.20"]
    assert thrice.differences[0].rows == once.differences[0].rows


def test_images_of_one_scene_count_once():
    series = manifest_of(np.array([[[1.0, 3, 10]]])).scores[0].but(scenes=("a", "a", "b"))
    assert Scores.of([series]).by_seed.tolist() == [[2, 10]]


def test_identical_and_infinite_rows():
    scores = normal_scores([0], 8, 1).repeat(3, axis=0)
    scores[2, 0, 0] = np.inf
    column = Column("psnr", [[series] for series in manifest_of(scores).scores])
    assert column.comparison.between(0, 1).p == 1
    assert column.comparison.between(0, 2) is None
    assert [cell.text == "inf" for cell in column.cells()] == [False, False, True]


@pytest.mark.parametrize(
    ("better", "than", "metric", "verdict"),
    [
        ("m2", "m0", "psnr", "supported"),
        ("m0", "m2", "psnr", "contradicted"),
        ("m0", "m2", "lpips", "supported"),
        ("m2", "m1", "psnr", "undecided"),
        ("m2", "all", "psnr", "undecided"),
        ("m0", "all", "psnr", "contradicted"),
        ("m2", "m0,absent", "psnr", "undecided"),
    ],
)
def test_claims(better, than, metric, verdict):
    table = tables(
        [0, 1, 1], metrics=(metric,), claims=(Claim(text="x", better=better, than=than, metric=metric),)
    ).claims[0]
    assert table.rows[0][2].text == verdict
    assert "no verdict on any paper: the data is simulated and the profile is quick" in table.caption


def test_a_claim_must_hold_under_every_seed():
    scores = normal_scores([0, 0], 30, 3)
    scores[1] += np.array([[2], [2], [-0.5]])
    row = Tables.of(manifest_of(scores, claims=(Claim(text="x", better="m1", than="m0"),))).claims[0].rows[0]
    assert row[2].text == "undecided"
    assert "seeds disagree" in row[3].text


def test_the_smaller_drop_wins_though_its_score_is_lower():
    native, moved = (manifest_of(normal_scores(gains, 12, 1)) for gains in ([0, 5], [-0.2, 3]))
    scores = [s.but(train_data="d: s", sensor_seen=True, native=True) for s in native.scores]
    scores += [s.but(train_data="d: t", sensor_seen=False) for s in moved.scores]
    claims = tuple(Claim(text="x", better="m0", than="m1", measure=measure) for measure in ("drop", "score"))
    rows = Tables.of(native.but(scores=tuple(scores), transfer=True, claims=claims)).claims[0].rows
    assert [row[2].text for row in rows] == ["supported", "contradicted"]
    assert "drop -1.80" in rows[0][3].text


def test_a_rival_that_failed_leaves_a_claim_undecided():
    manifest = manifest_of(normal_scores([0, 1, 2], 8, 1), claims=(Claim(text="x", better="m1", than="all"),))
    *others, rival = manifest.scores
    for reason, verdict in (("failed (MemoryError)", "undecided"), ("the method has no x4", "supported")):
        unscored = rival.but(values=(None,) * 8, reason=reason, failed=verdict == "undecided")
        row = Tables.of(manifest.but(scores=(*others, unscored))).claims[0].rows[0]
        assert (row[2].text, row[3].text.endswith("no score for M2")) == (verdict, True)


def test_rows_are_not_told_apart_when_images_and_scenes_disagree():
    scores = normal_scores([0, 0.8], 40, 1)
    scores[1, 0, :20] -= 2
    manifest = manifest_of(scores)
    uneven = tuple(series.but(scenes=("scene0",) * 20 + series.scenes[20:]) for series in manifest.scores)
    table = Tables.of(manifest.but(scores=uneven)).scores[0]
    assert table.rows[1][3].tied
    assert "tests each scene" in table.caption
