"""Intervals, tests and claims, against SciPy and against simulation."""

import json
import re

import numpy as np
import pytest
from manifests import manifest_of, normal_scores
from mixed_runs import Data, Row, run_of
from scipy import stats

from benchmark.config.experiment import Claim
from benchmark.reporting.columns import Column
from benchmark.reporting.differences import Gap
from benchmark.reporting.views import Tables
from benchmark.results.statistics import Comparison, Difference, SceneScores
from benchmark.scoring.catalogue import METRICS

PSNR = Column(METRICS["psnr"], [], [])

SIMULATIONS = 10_000


def test_with_one_seed_the_interval_is_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 1, 9))
    for level in (0.05, 0.01):
        interval = Difference.of(first, second).interval(level)
        expected = stats.ttest_rel(first[0], second[0]).confidence_interval(1 - level)
        assert (interval.low, interval.high) == pytest.approx(tuple(expected))


def test_where_only_seeds_differ_the_interval_is_scipys_over_seeds():
    by_seed = np.array([0.1, 0.5, 0.2, 0.4])
    interval = Difference.of(np.tile(by_seed[:, None], 20), np.zeros((4, 20))).interval()
    assert (interval.low, interval.high) == pytest.approx(tuple(stats.ttest_1samp(by_seed, 0).confidence_interval()))


@pytest.mark.parametrize(("scenes", "skewed"), [(6, 0.89), (30, 0.93), (100, 0.94)])
def test_coverage(scenes, skewed):
    """The skewed figures are those in the docs."""
    rng = np.random.default_rng(scenes)
    for draws, share in (
        (rng.normal(0.1, 0.3, (SIMULATIONS, 1, scenes)), 0.95),
        (rng.exponential(0.1, (SIMULATIONS, 1, scenes)), skewed),
    ):
        intervals = [Difference.of(each, 0 * each).interval() for each in draws]
        assert np.mean([each.low <= 0.1 <= each.high for each in intervals]) == pytest.approx(share, abs=0.01)


def simulated(gains, by_seed, noise=0.0, scenes=32, seeds=3, count=SIMULATIONS):
    """(count, rows, seeds, scenes), where scenes move a difference by 0.2 and seeds move each row by `by_seed`."""
    rng, rows = np.random.default_rng(0), len(gains)
    return (
        rng.normal(25, 4, (count, 1, 1, scenes))
        + np.reshape(gains, (rows, 1, 1))
        + rng.normal(0, 0.2 / np.sqrt(2), (count, rows, 1, scenes))
        + rng.normal(0, np.reshape(by_seed, (-1, 1, 1)), (count, rows, seeds, 1))
        + rng.normal(0, noise, (count, rows, seeds, scenes))
    )


def share_judged(words, runs):
    return np.mean([Gap.of(Difference.of(*run), PSNR).standing in words for run in runs])


@pytest.mark.parametrize(("by_seed", "noise"), [(0, 0), (0.03, 0), (0.1, 0), (0.3, 0), (0.1, 0.2), ([0, 0.3], 0.1)])
def test_equal_methods_are_seldom_called_different(by_seed, noise):
    assert 0 < share_judged(("better", "worse"), simulated([0, 0], by_seed, noise)) <= 0.06


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "by_seed", "count"), [(10, 0, 4000), (10, 0.3, SIMULATIONS), (30, 0.3, 400)])
def test_the_truly_best_row_keeps_its_mark(rows, by_seed, count):
    scenes, lost = tuple(map(str, range(32))), 0
    for run in simulated([1e-9, *[0] * (rows - 1)], by_seed, count=count):  # It is hardest if the others are as good.
        lost += 0 not in Comparison([SceneScores(scenes, row, row.mean()) for row in run]).tied(True, 0.05)
    assert 0 < lost <= 0.05 * count


def test_a_gain_of_a_fifth_of_a_decibel_is_found():
    assert share_judged(("better",), simulated([0.2, 0], 0.03)) >= 0.8


def test_a_difference_that_just_matters_is_seldom_called_negligible():
    assert 0 < share_judged(("negligible",), simulated([0.05, 0], 0, scenes=400, seeds=1, count=3000)) <= 0.05


def test_as_many_scenes_or_seeds_as_it_asks_for_do_decide():
    for by_seed, gain, grows in ((0, 0.06, "scenes"), (0.3, 0.3, "seeds")):
        run = simulated([0, 0], by_seed, count=1)[0]
        run[0] += gain - (run[0] - run[1]).mean()
        difference = Difference.of(*run)
        assert Gap.of(difference, PSNR).standing == "undecided"
        ((scenes, seeds),) = difference.enough(0.05, 0.05)
        assert (scenes is None) == (grows == "seeds")
        # The advice takes the spreads as measured, so the new runs have those.
        spread = difference.seeds[0].error * np.sqrt(3 / 2)
        larger = simulated([gain, 0], spread, scenes=scenes or 32, seeds=seeds or 3, count=500)
        assert 0.6 < share_judged(("better",), larger) < 0.97


def tables(gains, scenes=30, seeds=1, **keys):
    return Tables.of(manifest_of(normal_scores(gains, scenes, seeds), **keys))


def claim(scores, better="m1", than="m0", **keys):
    """Its verdict and evidence."""
    row = Tables.of(manifest_of(scores, claims=(Claim(text="x", better=better, than=than),), **keys)).claims[0].rows[0]
    return row[1].text, row[2].text


def ties(scores):
    return [row[-1].tied for row in Tables.of(manifest_of(scores)).scores[0].rows]


def test_a_planted_gain_is_found_and_a_tie_is_marked():
    found = tables([0, 0.3, 0.31])
    cells = [row[-1] for row in found.scores[0].rows]
    assert [cell.tied for cell in cells] == [False, *(cell.mark != "best" for cell in cells[1:])]
    difference, interval, verdict, _ = (cell.text for cell in found.differences[0].rows[0][1:])
    low, high = json.loads(interval)
    assert 0 < low < 0.3 < high
    assert (difference[0], verdict) == ("+", "better")


def test_a_row_that_is_far_behind_has_no_tie_mark():
    set5 = normal_scores([0, 3, 3.1, 3.2, 0], 5, 1)
    set5[4] = set5[0] + [1.4, 3, 4.2, 5.1, 7.5]
    board = normal_scores([-4.5, *[0] * 18], 6, 1)
    board[0] += [-3, 2, 0, 3, -2, 0]
    assert not any(ties(set5)) and not any(ties(board))
    assert "fewer than 10 scenes, ties are not marked" in Tables.of(manifest_of(board)).scores[0].caption
    marked = ties(board.repeat(2, axis=2))
    assert not marked[0] and any(marked)


def test_a_steady_hundredth_is_no_difference_that_matters():
    scores = normal_scores([0], 36, 3).repeat(2, axis=0)
    scores[1] += np.random.default_rng(1).normal(0.01, 0.001, (3, 36))
    assert claim(scores)[0] == "no difference that matters"
    assert claim(scores, smallest_difference={"psnr": 0.005})[0] == "supported"
    assert ties(scores)[0] or Tables.of(manifest_of(scores)).scores[0].rows[0][-1].mark == "best"


def test_a_printed_interval_agrees_with_its_verdict():
    rng, seen = np.random.default_rng(0), set()
    claims = tuple(Claim(text="x", better="m0", than=than) for than in ("m1", "m2", "all"))
    for _ in range(300):
        scores = rng.normal(0, 10 ** rng.uniform(-2.5, 0), (4, rng.integers(1, 4), 8)) + rng.normal(0, 0.05, (4, 1, 1))
        found = Tables.of(manifest_of(scores, claims=claims))
        printed = [(row[2].text, row[3].text) for row in found.differences[0].rows]
        printed += [
            (re.search(r"\[.*\]", row[2].text)[0], row[1].text.removesuffix(" for these weights"))
            for row in found.claims[0].rows
        ]
        for interval, verdict in printed:
            low, high = json.loads(interval)
            within = low > -0.05 and high < 0.05
            assert verdict in (
                ("negligible", "no difference that matters")
                if within
                else ("better", "supported")
                if low > 0
                else ("worse", "contradicted")
                if high < 0
                else ("undecided",)
            ), interval
            seen.add(verdict)
    assert len(seen) == 7


def test_one_seed_makes_no_claim_about_the_method():
    twice = normal_scores([0, 0.3], 32, 1)
    assert claim(twice)[0] == "supported for these weights"
    assert (
        "only of one set of weights" in Tables.of(run_of([Row("A", "trained")] * 2, [Data("d")])).differences[0].caption
    )
    thrice = twice.repeat(3, axis=1)
    thrice[1] += np.array([[0], [-0.3], [0.1]])
    verdict, evidence = claim(thrice)
    assert verdict == "undecided"
    assert re.search(r"about \d+ seeds would decide it$", evidence)


def test_claims_are_corrected_among_themselves_only():
    def width(rows, claims):
        declared = (Claim(text="x", better="m1", than="m0"),) * claims
        evidence = Tables.of(manifest_of(scores[:rows], claims=declared)).claims[0].rows[0][2].text
        return np.ptp(json.loads(re.search(r"\[.*\]", evidence)[0]))

    scores = 10 * normal_scores([0] * 20, 30, 1)
    assert width(2, 1) == width(20, 1)
    assert width(2, 5) / width(2, 1) == pytest.approx(stats.t.ppf(0.995, 29) / stats.t.ppf(0.975, 29), abs=0.02)


def test_a_black_target_is_named_and_left_out_for_every_row():
    scores = normal_scores([0, 1], 40, 1)
    scores[0, 0, 7] = np.inf
    table = Tables.of(manifest_of(scores)).scores[0]
    assert [row[-1].text for row in table.rows] == [f"{np.delete(row, 7).mean():.2f}" for row in scores]
    assert table.rows[1][-1].mark == "best"
    assert "1 image left out for an infinite score" in table.brief
    assert "39 images at ×4, scene7 left out of every row" in table.caption


def test_too_few_scenes_give_no_interval():
    found = tables([0, 5], scenes=4, seeds=3)
    assert [cell.text for cell in found.differences[0].rows[0][2:]] == ["–", "–", "4 of 4"]
    assert "Too few scenes" in found.differences[0].caption
    assert "M1 is ahead on all 4 scenes, although 4 scenes are too few" in found.headline


def test_seeds_are_shown_and_widen_the_interval():
    scores = normal_scores([0, 0.1], 10, 1).repeat(3, axis=1)
    alike = Tables.of(manifest_of(scores))
    scores[1] += np.array([[-0.2], [0], [0.2]])
    apart = Tables.of(manifest_of(scores))
    assert [row[-1].spread for row in apart.scores[0].rows] == ["", "±0.20"]
    narrow, wide = (np.ptp(json.loads(each.differences[0].rows[0][2].text)) for each in (alike, apart))
    assert wide == pytest.approx(np.hypot(narrow, 2 * stats.t.ppf(0.975, 2) * 0.2 / np.sqrt(3)), abs=0.02)


def test_the_headline():
    scores = normal_scores([0, 1, -0.5, 0, 0], 32, 3)
    scores[3], scores[4] = scores[0] + 0.01, scores[4] + np.array([[-0.4], [0], [0.4]])
    claims = (Claim(text="x", better="m1", than="m0"), Claim(text="y", better="m4", than="m0"))
    headline = Tables.of(manifest_of(scores, claims=claims)).headline
    assert re.sub(r" \([+-]\d\.\d\d[^)]*\)", "", headline).split(". ")[1:] == [
        "That lead is real (M1 is ahead on all 32 scenes), although its lead over M4 is not yet proven",
        "M1 is really better than M0",
        "M3 differs from M0 by too little to matter",
        "M4 cannot be told from M0",
        "M2 is really worse than M0",
        "Claims: 1 supported and 1 undecided.",
    ]
    assert headline.startswith(f"On d ×4, M1 leads with {scores[1].mean():.2f} dB in PSNR, 0.9")


def test_a_row_that_is_far_ahead_on_five_images_is_never_worded_as_equal():
    scores = normal_scores([0], 5, 1).repeat(3, axis=0)
    scores[1] += [0.36, 0.37, 0.38, 0.39, 0.4]
    scores[2] += [0.6, 1.4, 3, 7, 8.45]
    too_few = "although 5 scenes are too few to make that statistically significant"
    assert Tables.of(manifest_of(scores)).headline.split(". ")[1:] == [
        f"M2 is ahead on all 5 scenes, {too_few}",
        f"M2 (+4.09) is ahead of M0 on all 5 scenes, {too_few}",
        "M1 (+0.38) is really better than M0.",
    ]


def test_a_large_gain_that_two_seeds_leave_open_is_never_worded_as_equal():
    scores = normal_scores([0], 32, 1).repeat(3, axis=0).repeat(2, axis=1)
    scores[1:] += np.array([[[2], [4]], [[4], [8]]])
    scores[1:, :, 0] -= [[4], [8]]
    headline = Tables.of(manifest_of(scores)).headline
    assert "M2 is ahead on 31 of 32 scenes, but 2 seeds are too few to prove that lead." in headline
    assert headline.endswith("31 of 32 scenes) are undecided against M0, since 2 seeds are too few.")


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([1, 1.1, 0.9, 1, 1], "That lead is real: M1 is ahead on all 5 scenes."),
        ([1, -0.2, 0.9, -0.1, 1], "M1 is ahead on 3 of 5 scenes, but 5 scenes are too few to prove that lead."),
        ([1, -0.8] * 10, "That lead may be chance: M1 is ahead on 10 of 20 scenes."),
        ([0.2] * 11 + [-1], "M1 is ahead on 11 of 12 scenes, but 12 scenes are too few to prove that lead."),
        ([0.02, 0.03] * 10, "That lead is too small to matter."),
    ],
)
def test_the_summary_says_first_whether_the_lead_is_real(gains, verdict):
    scores = normal_scores([0], len(gains), 1).repeat(2, axis=0)
    scores[1] += gains
    assert Tables.of(manifest_of(scores)).headline.endswith(f"ahead of M0. {verdict}")


def test_the_leader_of_equal_rows_is_seldom_said_to_lead_really():
    def is_called_real(run):
        comparison = Comparison([SceneScores(tuple(map(str, range(32))), row, 0) for row in run])
        second, first = np.argsort(run.mean(axis=(1, 2)))[-2:]
        return Gap.of(comparison.between(first, second), PSNR, comparison.level).standing == "better"

    assert np.mean([is_called_real(run) for run in simulated([0] * 3, 0, count=2000)]) <= 0.05


def test_a_tie_mark_never_skips_a_better_row():
    rng, marked = np.random.default_rng(0), 0
    for _ in range(60):
        run = simulated(np.sort(rng.uniform(0, 0.5, 6))[::-1], rng.choice([0.001, 0.3], 6), count=1)[0]
        cells = [row[-1] for row in Tables.of(manifest_of(run)).scores[0].rows]
        in_order = [cells[row].tied or cells[row].mark == "best" for row in np.argsort(-run.mean(axis=(1, 2)))]
        assert in_order == sorted(in_order, reverse=True)
        marked += sum(cell.tied for cell in cells)
    assert marked > 30


def test_a_row_that_trails_on_every_scene_and_seed_is_no_tie_however_its_seeds_vary():
    scores = normal_scores([0], 12, 1).repeat(2, axis=0).repeat(2, axis=1)
    scores[1] -= [[2], [6]]
    assert not any(ties(scores))
    assert "M0 is ahead on all 12 scenes, although 2 seeds are too few" in Tables.of(manifest_of(scores)).headline


def test_images_of_one_scene_count_once():
    series = manifest_of(np.array([[[1.0, 3, 10]]])).scores[0].but(scenes=("a", "a", "b"))
    assert SceneScores.of([series]).by_seed.tolist() == [[2, 10]]


def test_identical_rows_and_one_that_is_always_exact():
    scores = normal_scores([0], 8, 1).repeat(3, axis=0)
    scores[2] = np.inf
    assert claim(scores, smallest_difference={"psnr": 0})[0].startswith("no difference that matters")
    assert [row[-1].text == "inf" for row in Tables.of(manifest_of(scores)).scores[0].rows] == [False, False, True]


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
        [0, 1, 1],
        scenes=10,
        seeds=3,
        metrics=(metric,),
        claims=(Claim(text="x", better=better, than=than, metric=metric),),
    ).claims[0]
    assert table.rows[0][1].text == verdict
    assert "no verdict on any paper: the test data is simulated." in table.caption


def test_the_smaller_drop_wins_though_its_score_is_lower():
    native, moved = (manifest_of(normal_scores(gains, 12, 3)) for gains in ([0, 5], [-0.2, 3]))
    scores = [s.but(train_data="d: s", sensor_seen=True, native=True) for s in native.scores]
    scores += [s.but(train_data="d: t", sensor_seen=False) for s in moved.scores]
    claims = tuple(Claim(text="x", better="m0", than="m1", measure=measure) for measure in ("drop", "score"))
    rows = Tables.of(native.but(scores=tuple(scores), transfer=True, claims=claims)).claims[0].rows
    assert [row[1].text for row in rows] == ["supported", "contradicted"]
    assert "drop -1.80" in rows[0][2].text


def test_a_rival_that_failed_leaves_a_claim_undecided():
    manifest = manifest_of(normal_scores([0, 1, 2], 8, 1), claims=(Claim(text="x", better="m1", than="all"),))
    *others, rival = manifest.scores
    for reason, verdict in (
        ("failed (MemoryError)", "undecided"),
        ("the method has no x4", "supported for these weights"),
    ):
        unscored = rival.but(values=(None,) * 8, reason=reason, failed=verdict == "undecided")
        row = Tables.of(manifest.but(scores=(*others, unscored))).claims[0].rows[0]
        assert (row[1].text, row[2].text.endswith("no score for M2")) == (verdict, True)


def test_rows_are_not_told_apart_when_images_and_scenes_disagree():
    scores = normal_scores([0, 0.8], 40, 1)
    scores[1, 0, :20] -= 2
    manifest = manifest_of(scores)
    uneven = tuple(series.but(scenes=("scene0",) * 20 + series.scenes[20:]) for series in manifest.scores)
    table = Tables.of(manifest.but(scores=uneven)).scores[0]
    assert table.rows[1][-1].tied
    assert "tests each scene" in table.caption
