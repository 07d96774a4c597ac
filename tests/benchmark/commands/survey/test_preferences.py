"""A survey's design and statistics. Every answer here is simulated."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from latex import compile_paper
from scipy.special import ndtr
from scipy.stats import binomtest

from benchmark.commands.survey.answers import Answers, read_answers
from benchmark.commands.survey.design import balanced_orders, comparisons_of, shuffled_sheet
from benchmark.commands.survey.intervals import share_interval
from benchmark.commands.survey.key import Key, SurveyRow, SurveyScene
from benchmark.commands.survey.preferences import preference_table
from benchmark.reporting.formats.latex import to_latex
from zoomkit.tiling import Box


def key_with(rows, scenes, against=None):
    rng, comparisons = np.random.default_rng(0), comparisons_of(rows, against)
    sheets, places = zip(*(shuffled_sheet(comparisons, rng) for _ in range(scenes)), strict=True)
    return Key(
        survey="s",
        run="e@1",
        dataset="d_1",
        scale=4,
        split="test",
        about_rows="M&1: the first of 2 seeds.",
        question="Which is 100% sharp?",
        seed=0,
        rows=[SurveyRow(name=f"m{row}/full", label=f"M&{row}") for row in range(rows)],
        comparisons=comparisons,
        scenes=[SurveyScene(image="i", box=Box(0, 0, 64, 64), sheet=sheet) for sheet in sheets],
        scenes_in_run=50,
        orders=balanced_orders(comparisons, places, rng),
    )


def rows_of(key, trial):
    return key.scenes[trial.scene].sheet[trial.a], key.scenes[trial.scene].sheet[trial.b]


def simulated(key, person, prefers_a):
    order = person % len(key.orders)
    choices = ["A" if prefers_a(*rows_of(key, trial)) else "B" for trial in key.orders[order]]
    return Answers(survey=key.survey, person=str(person), order=order, choices=choices, revision=len(choices))


@pytest.mark.parametrize(
    ("rows", "scenes", "against"), [(2, 7, None), (4, 10, None), (5, 3, None), (4, 5, 0), (3, 2, 0)]
)
def test_orders_and_sides_are_balanced(rows, scenes, against):
    key = key_with(rows, scenes, against)
    for order in key.orders:
        asked = sorted((trial.scene, *sorted(rows_of(key, trial))) for trial in order)
        assert asked == [(scene, *pair) for scene in range(scenes) for pair in key.comparisons]
        sides = Counter(rows_of(key, trial) for trial in order)
        assert all(abs(sides[a, b] - sides[b, a]) == scenes % 2 for a, b in key.comparisons)
        for row in range(rows):
            assert abs(sum(count * ((a == row) - (b == row)) for (a, b), count in sides.items())) <= 1
        assert all(before.scene != after.scene for before, after in pairwise(order))
        # No place stands out by how often it is used.
        assert len(set(Counter((scene, place) for scene, *two in order for place in two).values())) == 1
    assert set(Counter(trial for order in key.orders for trial in order).values()) == {len(key.orders) // 2}
    assert len({scene.sheet for scene in key.scenes}) > 1


@pytest.mark.parametrize(
    ("people", "scenes", "lead", "between_people", "between_scenes"),
    [
        (20, 20, 0, 0, 0),
        (20, 20, 0.5, 0.5, 0.5),
        (30, 5, 0.5, 0.2, 0.8),
        (5, 30, 0.5, 0.8, 0.2),
        (5, 5, 0, 0.5, 0.5),
        (15, 10, 2, 0.5, 1),
        (40, 30, 1, 0.3, 0.6),
    ],
)
def test_intervals_cover_a_known_preference(people, scenes, lead, between_people, between_scenes):
    """In Thurstone's model with normal effects of people and scenes, the true share has a closed form."""
    rng, truth = np.random.default_rng(0), ndtr(lead / np.sqrt(1 + between_people**2 + between_scenes**2))
    studies = 1000
    leads = (
        lead + rng.normal(0, between_people, (studies, people, 1)) + rng.normal(0, between_scenes, (studies, 1, scenes))
    )
    shares = (rng.normal(leads) > 0).astype(float)
    low, high = np.array([(found.low, found.high) for found in map(share_interval, shares)]).T
    coverage = np.mean((low <= truth) & (truth <= high))
    assert coverage >= 0.936  # This is 95% less two standard errors of the simulation.
    # An interval could also cover by being far wider than the estimates' true spread asks.
    # Near unanimity it must be wider, since a dissenting scene may not have been drawn.
    assert np.mean(high - low) < (1.7 if truth > 0.9 else 1.3) * 2 * 1.96 * shares.mean(axis=(1, 2)).std()


def test_unanimity_on_few_scenes_is_not_certainty():
    few, many = share_interval(np.ones((30, 5))), share_interval(np.ones((30, 30)))
    assert 0.4 < few.low < 0.7 < many.low < 0.95 and few.high == pytest.approx(1)
    assert share_interval(np.ones((4, 30))) is share_interval(np.ones((30, 4))) is None


@pytest.mark.parametrize("shape", [(5, 6), (30, 6), (12, 20)])
def test_dissent_is_never_stronger_evidence_than_unanimity(shape):
    rng, exact = np.random.default_rng(0), binomtest(min(shape), min(shape)).proportion_ci().low
    assert share_interval(np.ones(shape)).low == pytest.approx(exact)
    assert share_interval(np.zeros(shape)).high == pytest.approx(1 - exact)
    for shares in (rng.random((50, *shape)) > 0.05).astype(float):
        found, mirrored = share_interval(shares), share_interval(1 - shares)
        assert found.low <= exact + 1e-9 and found.low == pytest.approx(1 - mirrored.high)


def test_the_table_recovers_preferences_and_compiles(tmp_path, pdflatex):
    key, rng, quality = key_with(3, 20), np.random.default_rng(0), (0, 0.5, 1.5)
    people = [simulated(key, n, lambda a, b: rng.normal(quality[a] - quality[b]) > 0) for n in range(30)]
    table = preference_table(key, people)
    truths = [ndtr(quality[a] - quality[b]) for a, b in key.comparisons]
    truths += [(ndtr(own - np.array(quality)).sum() - 0.5) / 2 for own in quality]
    for line, truth in zip(table.rows, truths, strict=True):
        low, high = map(float, line[3].text.split("–"))
        assert low < 100 * truth < high < low + 15
    (tmp_path / "preferences.tex").write_text(to_latex(table))
    text = " ".join(compile_paper(tmp_path).split())
    assert "30 people" in text and "20 scenes drawn at random from 50" in text and "M&1: the first" in text


def test_someone_who_always_presses_a_favours_no_row():
    key = key_with(3, 10, against=0)
    table = preference_table(key, [simulated(key, 0, lambda a, b: True)])
    assert [[cell.text for cell in line[1:4]] for line in table.rows] == [
        [rival, "50.0", "–"] for rival in ("M&1", "M&2", "all others")
    ]


def test_the_caption_says_what_the_study_was_and_cannot_show():
    key = key_with(2, 5).but(split="val", question="Pick the sharper")
    caption = preference_table(key, [simulated(key, 0, lambda a, b: True)]).caption
    assert "on 5 validation scenes" in caption and "“Pick the sharper”. Preferred" in caption
    people = [simulated(key, person, lambda a, b: a > b) for person in range(9)]
    assert "With only 5 scenes, no interval can exclude 50%." in preference_table(key, people).caption


def test_files_that_do_not_count_are_named(tmp_path):
    key = key_with(2, 6)
    one, two, three = (simulated(key, person, lambda a, b: a > b) for person in range(3))
    files = {
        "a.json": one,
        "b copy.json": one,
        "c earlier.json": two.but(choices=("A",) * 6, revision=5),
        "d short.json": one.but(person="x", choices=one.choices[:4]),
        "e foreign.json": one.but(survey="other"),
        "f order.json": one.but(person="y", order=99),
        "g one way.json": three,
        "h another.json": three.but(choices=("A",) * 6),
    }
    for name, answers in files.items():
        (tmp_path / name).write_text(answers.model_dump_json())
    (tmp_path / "Zoë.TXT").write_text(two.model_dump_json() + "\r\n", "utf-8-sig")
    (tmp_path / "i cut.json").write_text(one.model_dump_json()[:40])
    (tmp_path / "j.png").write_bytes(b"\x89PNG\xff")
    (tmp_path / "k.json").write_text(one.model_dump_json().replace('"A"', '"C"'))
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "._a.json").write_bytes(b"\0")
    (tmp_path / ".Trash").mkdir()
    (tmp_path / ".Trash/withdrawn.json").write_text(one.but(person="z").model_dump_json())
    returns = read_answers([tmp_path, tmp_path / "a.json"], {"s": key})
    assert returns.counted == {"s": [one, two]}
    words = "duplicate", "earlier", "4 of 6", "'other'", "not fit", "disagree", "disagree", "JSON", "JSON", "choices"
    for (_, reason), word in zip(sorted(returns.left_out.items()), words, strict=True):
        assert word in reason
