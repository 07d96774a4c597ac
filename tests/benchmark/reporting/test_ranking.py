"""Numbers that were not measured alike are refused, apart or marked, in every view."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import photo_folder, write_experiment
from manifests import manifest_of, normal_scores, rescored

from benchmark.datasets.simulated import Simulated
from benchmark.reporting.html.report import write_report
from benchmark.reporting.views import Tables
from benchmark.results.manifest import load_manifest
from benchmark.scoring.catalogue import METRICS
from benchmark.store.records import CostRecord

BICUBIC = {"method": "bicubic"}
PLUG_IN = "def error(prediction, target, higher_is_better=False):\n    return abs(prediction - target).mean()\n"


@pytest.fixture
def run(project):
    """Call it with an experiment's name, rows and keys. The profile is one that a board takes."""
    photo_folder(Path("mine"), 12)

    def call(name, *rows, **keys):
        keys = {"data": "mine", "metrics": "psnr,ssim", "simulation": {"training_pairs": 1}} | keys
        write_experiment(f"{name}.yaml", *rows or [BICUBIC], **keys)
        result = project.cli("run", f"{name}.yaml", "--wandb", "disabled", "--jobs", 1)
        assert result.code == 0, result.err

    return call


def styled(cli, text, run="e"):
    Path("s.yaml").write_text(text)
    return cli("tables", run, "--style", "s.yaml")


def board(cli, *runs):
    for number, name in enumerate(runs):
        result = cli("leaderboard", "add", name, "--name", f"entry{number}")
        assert result.code == 0, result.err
    return next(Path("leaderboards/boards").glob("*-rgb.md")).read_text()


def test_a_row_that_ran_on_side_scenes_is_not_ranked_with_one_that_ran_on_all(cli, run):
    run("e")
    run("f", BICUBIC, BICUBIC | {"variant": "few", "tables": "side"}, tables={"side": {}}, side_scenes=1)
    for kind in ("", "kind: cost, "):
        styled(cli, f"{{{kind}rows: [bicubic, {{row: bicubic/few, run: f}}]}}").refused("cannot share", "and 1 images")
    assert not list(Path("runs/e").glob("paper/s.*"))

    # From the other side, the whole row can be narrowed to the same scene.
    assert styled(cli, "{rows: [bicubic/few, {row: bicubic, run: e}], metrics: psnr}", "f").code == 0
    _, own, borrowed = Path("runs/f/paper/s.csv").read_text().splitlines()
    assert own.split(",")[-1] == borrowed.split(",")[-1]

    assert styled(cli, "rows: [{row: bicubic/few, run: f}]").code == 0
    assert "only 1 of the" in Path("runs/e/paper/s.tex").read_text()


def test_a_builder_that_changes_only_the_mask_is_told_apart_with_the_reason(cli, run, monkeypatch):
    def masked(builder, *arguments, make=Simulated.make):
        pair = make(builder, *arguments)
        confidence = np.ones(pair.target.pixels.shape[1:], np.float32)
        confidence[: len(confidence) // 2] = 0
        return replace(pair, confidence=confidence)

    run("e")
    monkeypatch.setattr(Simulated, "make", masked)
    monkeypatch.setattr(Simulated, "version", 2)
    run("e")
    reason = "versions 1 and 2 of the builder Simulated"
    compared = json.loads(cli("compare", "e@1", "e@2", "--json").out)
    assert {(change["difference"], change["before"] == change["after"]) for change in compared["scores"]} == {
        (None, False)
    }
    assert reason in " ".join(cli("compare", "e@1", "e@2").out.split())
    styled(cli, "rows: [{row: bicubic, run: e@1}, bicubic]").refused(reason)
    rankings = board(cli, "e@1", "e@2").split("\n## ")[1:]
    assert [ranking.count("](entries.md") for ranking in rankings] == [1, 1]
    assert reason in rankings[0]


def test_a_raised_metric_gets_a_column_of_its_own(cli, run, monkeypatch):
    run("e")
    monkeypatch.setitem(METRICS, "ssim", replace(METRICS["ssim"], version=2))
    run("e")
    compared = json.loads(cli("compare", "e@1", "e@2", "--json").out)
    assert {change["metric"]: change["difference"] for change in compared["scores"]} == {"psnr": 0, "ssim": None}
    styled(cli, "rows: [{row: bicubic, run: e@1}, bicubic]").refused("versions 1 and 2 of ssim")
    headings, _, *rows = [line.split(" | ")[-2:] for line in board(cli, "e@1", "e@2").splitlines() if " | " in line]
    assert headings == ["SSIM (version 2) ↑", "SSIM (version 1) ↑ |"]
    assert [[cell.startswith("–") for cell in row] for row in rows] == [[True, False], [False, True]]


def trained(gains, seeds, machines=(), **keys):
    manifest = manifest_of(normal_scores(gains, 8, seeds), **keys)
    measured = {"parameters": 1000, "multiply_adds": 10**6, "seconds": 0.02, "peak_bytes": 10**6, "size": (64, 64)}
    costs = [{4: CostRecord(machine=machine, device=device, **measured)} for machine, device in machines]
    rows = zip(manifest.variants, costs or [{}] * len(gains), strict=True)
    return manifest.but(variants=tuple(row.but(fits_each_image=True, costs=own) for row, own in rows))


def legend(cli, monkeypatch, style):
    from benchmark.reporting.paper import plots

    labels = []
    monkeypatch.setattr(plots, "_finish", lambda axes: labels.extend(line.get_label() for line in axes.lines))
    assert styled(cli, style).code == 0
    return labels


def test_unequal_numbers_of_seeds_are_shown(cli, monkeypatch):
    trained([0], 1).save(Path("runs/e"))
    trained([1], 3, experiment="f").save(Path("runs/f"))
    rows = "rows: [m0, {row: m0, run: f}]"
    assert styled(cli, f"{{{rows}, marks: false, caption: Mine.}}").code == 0
    assert [line.split(",")[1] for line in Path("runs/e/paper/s.csv").read_text().splitlines()] == ["Seeds", "1", "3"]
    assert legend(cli, monkeypatch, f"{{{rows}, kind: cost}}") == ["M0 (1 seed)", "M0 (3 seeds)"]
    assert [line.split(" | ")[3] for line in board(cli, "e", "f").splitlines() if " | " in line] == [
        "Seeds",
        ":--",
        "3",
        "1",
    ]
    assert "seeds: 1 to 3" in cli("compare", "e", "f").out
    assert "Seeds" not in Tables.of(trained([0, 1], 3)).scores[0].facts


@pytest.mark.parametrize("second", [("b", "CPU"), ("a", "H100")])
def test_times_from_two_machines_are_marked(cli, monkeypatch, tmp_path, second):
    (manifest := trained([0, 1], 1, [("a", "CPU"), second])).save(Path("runs/e"))
    marked, note = ["20 ms (machine 1)", "20 ms (machine 2)"], f"cannot be compared (machine 1: CPU; 2: {second[1]})"
    table = Tables.of(manifest).scores[0]
    assert [row[-2].text for row in table.rows] == marked
    assert note in table.brief
    assert styled(cli, "columns: [latency]").code == 0
    assert [line.split(",")[1] for line in Path("runs/e/paper/s.csv").read_text().splitlines()[1:]] == marked
    assert note in Path("runs/e/paper/s.md").read_text()
    assert legend(cli, monkeypatch, "cost: latency") == ["M0 (machine 1)", "M1 (machine 2)"]
    write_report(manifest, Tables.of(manifest), tmp_path)
    assert '"Seconds (machine 2)"' in (tmp_path / "report.html").read_text()
    assert "machine" not in Tables.of(trained([0, 1], 1, [second] * 2)).scores[0].caption


def test_a_run_with_a_claim_on_a_plug_ins_metric_outlasts_the_plug_in(cli, run, monkeypatch):
    Path("site/measures-1.dist-info").mkdir(parents=True)
    Path("site/measures-1.dist-info/METADATA").write_text("Name: measures\nVersion: 1\n")
    Path("site/measures-1.dist-info/entry_points.txt").write_text("[zoombench.metrics]\nmae = measures:error\n")
    Path("site/measures.py").write_text(PLUG_IN)
    claim = {"text": "x", "better": "bicubic", "than": "bicubic/rgb", "metric": "mae"}
    with monkeypatch.context() as installed:
        installed.syspath_prepend(Path("site").resolve())
        run("e", BICUBIC, BICUBIC | {"variant": "rgb"}, metrics="psnr,mae", claims=[claim])
    sys.modules.pop("measures", None)
    cli("run", "e.yaml", "--wandb", "disabled").refused("mae")

    before = Path("runs/e/statistics.md").read_text()
    assert cli("tables", "e").code == 0
    assert Path("runs/e/statistics.md").read_text() == before
    run("e")
    assert load_manifest(Path("runs/e@1")).claims[0].metric == "mae"


def as_of_format_2(entry):
    """Takes away what that format did not record."""
    for section in entry["sections"]:
        for holder, keys in (
            (section, ("board", "metric_versions", "left_out")),
            *((pairs, ("builders", "naming")) for pairs in section["pairs"]),
            *((row, ("is_given", "steps")) for row in section["rows"]),
        ):
            for key in keys:
                del holder[key]
    return entry | {"format": 2}


@pytest.mark.parametrize(("version", "rankings"), [(2, 1), (3, 2)])
def test_an_old_entry_is_ranked_with_a_new_one_only_under_its_releases_builders(cli, version, rankings):
    trained([0], 1).save(Path("runs/e"))
    rescored(trained([1], 1), builders=(("Aligned", version),)).save(Path("runs/f"))
    board(cli, "e")
    old = Path("leaderboards/entries/entry0.json")
    old.with_name("old.json").write_text(json.dumps(as_of_format_2(json.loads(old.read_text()))))
    old.unlink()
    text = board(cli, "f")
    assert (text.count("\n## "), text.count("](entries.md")) == (rankings, 2)
