"""Which scores go into each number, and the verdicts drawn from them."""

from math import inf

import pytest
from manifests import manifest_of, normal_scores

from benchmark.config.experiment import Claim
from benchmark.reporting.claims import judge_claims
from benchmark.reporting.views import Tables
from benchmark.results.manifest import SideTableInfo
from benchmark.results.summary import Mean, Summary

SCORES = normal_scores([0, 1], 8, 2)


def with_side_table(manifest):
    """Its last row is only there, and ran on five scenes."""
    *others, last = manifest.variants
    scenes = manifest.scores[0].scenes[:5]
    return manifest.but(
        side_tables={"side": SideTableInfo(description="", timings=False)},
        datasets=(manifest.datasets[0].but(side_scenes=scenes),),
        variants=(*(row.but(tables=("main", "side")) for row in others), last.but(tables=("side",))),
        scores=tuple(series.only(scenes) if series.method == last.method else series for series in manifest.scores),
    )


def ranked_mean(summary, row=0):
    return Mean.of(summary.ranked(summary.manifest.variants[row], summary.groups[0], "psnr"))


def test_a_side_table_puts_every_row_on_its_scenes():
    manifest = with_side_table(manifest_of(SCORES))
    assert ranked_mean(Summary(manifest)).value == pytest.approx(SCORES[0].mean())
    assert ranked_mean(Summary(manifest, side=True)).value == pytest.approx(SCORES[0, :, :5].mean())


def test_an_infinite_score_leaves_its_image_out_of_every_row():
    scores = SCORES.copy()
    scores[1, 0, 3] = inf
    summary = Summary(manifest_of(scores))
    assert summary.infinite == {("d", 4): {"scene3"}}
    assert ranked_mean(summary).value == pytest.approx(SCORES[0][:, [0, 1, 2, 4, 5, 6, 7]].mean())


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        ([(True, 40), (False, 20), (False, 30), (None, 50)], Mean(25)),
        ([(True, 40), (None, 50)], Mean(50)),
        ([(False, 20), (None, 0)], Mean(20)),  # A score of zero is a score.
        ([(False, 20), (None, None)], Mean(None, "failed")),
        ([(True, 40)], Mean(None, "every model was trained on this sensor")),
    ],
)
def test_a_transfer_ranks_the_models_that_never_saw_the_sensor(models, expected):
    manifest = manifest_of(SCORES[:1, :1], transfer=True)
    scores = [
        manifest.scores[0].but(sensor_seen=seen, values=(value,) * 8, reason="failed" if value is None else "")
        for seen, value in models
    ]
    assert ranked_mean(Summary(manifest.but(scores=scores))) == expected


def verdicts(manifest):
    return [(judged.verdict, judged.evidence) for judged in judge_claims(manifest)]


def test_a_claim_is_judged_in_its_own_table():
    claims = [Claim(text="x", better="m1", than="m0", table=table) for table in ("side", "main")]
    side, main = verdicts(manifest := with_side_table(manifest_of(normal_scores([0, 3], 8, 3), claims=claims)))
    assert side[0] == "supported"
    assert Tables.of(manifest).claims  # Its caption speaks of rows that may not share a column.
    assert main == ("undecided", "m1/full has no such score here")


@pytest.mark.parametrize(
    ("gains", "verdict", "rival"),
    [
        ([0, -4, -2], "supported", "M2"),
        ([0, -4, 2], "contradicted", "M2"),
        ([0, 0, -2], "undecided", "M1"),
        ([0, 0, 2], "contradicted", "M2"),
    ],
)
def test_the_nearest_rival_decides_a_claim_against_all(gains, verdict, rival):
    claims = [Claim(text="x", better="m0", than="all")]
    ((word, evidence),) = verdicts(manifest_of(normal_scores(gains, 10, 3), claims=claims))
    assert (word, evidence.partition(" against ")[2][:2]) == (verdict, rival)


def test_a_claim_on_a_metric_that_was_not_measured_is_undecided():
    claims = [Claim(text="x", better="m1", than="m0", metric="lpips")]
    assert verdicts(manifest_of(SCORES, claims=claims)) == [("undecided", "LPIPS-VGG was not measured")]
