import json
import re
import shlex
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from helpers import ROOT, photo_folder, read_scores, save, texture, write_experiment
from manifests import manifest_of, normal_scores, rescored

from benchmark.config.models import find_published
from benchmark.leaderboards.boards import build, read_entries
from benchmark.leaderboards.entry import entry_of
from benchmark.reporting.reported import reported_tables
from benchmark.results.manifest import Release

QUICK = "--wandb", "disabled", "--metrics=psnr,ssim", "--train.steps=2", "--simulation.training_pairs=1"


def enter(cli, name, manifest, *options):
    manifest.save(Path("runs", name))
    return cli("leaderboard", "add", name, "--name", name, *options)


def test_the_committed_boards_match_their_entries(cli):
    result = cli("leaderboard", "build", "--check", "--boards", ROOT / "leaderboards")
    assert result.code == 0, result.err


def test_entries_of_format_1_keep_their_rows_and_stand_apart():
    entries = read_entries(ROOT / "leaderboards") | (earlier := read_entries(ROOT / "tests/support/format-1-boards"))
    files = build(entries)
    assert "×4, tested on Canon" in files["realsr-crop128-classic.md"]
    for row in earlier["earlier-ablations"].sections[0].rows:
        assert f"{fmean(row.scores['psnr'][0]):.2f}" in files["scikit-image-photos-simulated-rgb.md"]
    assert "earlier-ablations" not in files.get("photos-simulated-rgb.md", "")


def test_entries_of_format_2_keep_every_score_beside_todays():
    folder = ROOT / "tests/support/format-2-boards"
    boards = "".join(build(read_entries(ROOT / "leaderboards") | read_entries(folder)).values())
    for path in folder.glob("entries/*.json"):
        for section in json.loads(path.read_text("utf-8"))["sections"]:
            for row in section["rows"]:
                assert f"{fmean(map(fmean, row['scores']['psnr'])):.2f}" in boards


def test_an_entry_reproduces_from_its_command(cli, tmp_path):
    photo_folder(tmp_path / "my photos")
    write_experiment("e.yaml", {"method": "bicubic"}, {"method": "edsr"}, {"method": "esrgan"}, scales=2)
    assert cli("run", "e.yaml", *QUICK, "--data", tmp_path / "my photos", "--seeds", 2).code == 0
    assert cli("leaderboard", "add", "runs/e").code == 0
    text = (tmp_path / "leaderboards/entries/e.json").read_text()
    entry = json.loads(text)
    assert str(tmp_path) not in text
    assert [(row["name"], len(row["sha256"])) for row in entry["sections"][0]["rows"]] == [
        ("bicubic/full", 0),
        ("edsr/full", 2),
    ]
    assert cli(*shlex.split(entry["command"])[3:], "--out", "again", "--wandb", "disabled").code == 0
    again = [
        float(row["value"]) for row in read_scores("again/e") if (row["method"], row["metric"]) == ("edsr", "psnr")
    ]
    assert [seed[0] for seed in entry["sections"][0]["rows"][1]["scores"]["psnr"]] == pytest.approx(again, abs=1e-6)
    cli("leaderboard", "add", "e").refused("exists")

    save(tmp_path / "my photos" / f"{read_scores('runs/e')[0]['scene']}.png", texture(77))
    cli("run", "e.yaml", *QUICK, "--data", "my photos", "--methods", "bicubic")
    cli("leaderboard", "add", "e", "--name", "other").refused("unlike", "test files")
    assert not (tmp_path / "leaderboards/entries/other.json").exists()


def test_entries_share_a_board_in_order_of_score(cli, tmp_path):
    scores = normal_scores([0, 2, 1], 8, 1)
    assert enter(cli, "a", manifest_of(scores[:2], labels=["Low", "<script>"])).code == 0
    assert enter(cli, "b", manifest_of(scores[::2], labels=["Low", "Middle"])).code == 0
    lines = (tmp_path / "leaderboards/boards/d-rgb.md").read_text().splitlines()[6:10]
    assert [line[3:].partition("](")[0] for line in lines] == [r"\<script\>", "Middle", "Low", ""]
    assert f"**{scores[1].mean():.2f}**" in lines[0]
    assert "&lt;script&gt;" in (tmp_path / "leaderboards/boards/index.html").read_text()

    shutil.copy("leaderboards/entries/a.json", "leaderboards/entries/._a.json")
    assert cli("leaderboard", "build", "--check").code == 0
    (tmp_path / "leaderboards/entries/b.json").unlink()
    assert cli("leaderboard", "build", "--check").code == 1


def test_rows_of_one_run_stay_apart_although_they_score_alike(cli):
    manifest = manifest_of(normal_scores([0], 8, 1))
    twin = manifest.variants[0].but(variant="twin", label="Twin")
    scores = (*manifest.scores, manifest.scores[0].but(variant="twin"))
    assert enter(cli, "a", manifest.but(variants=(*manifest.variants, twin), scores=scores)).code == 0
    assert Path("leaderboards/boards/d-rgb.md").read_text().count("](entries.md") == 2


def test_unlike_and_incomplete_runs_are_refused(cli):
    good = manifest_of(normal_scores([0, 1], 8, 1))
    assert enter(cli, "good", good).code == 0
    data, (first, second) = good.datasets[0], good.scores
    for changes, cause in (
        ({"datasets": (data.but(layout="crops"),)}, "crops"),
        (dict(rescored(good, protocol_version=2)), "version 2"),
        (dict(rescored(good, detail=1.01)), "different pairs"),
        (
            {"scores": (first, second.but(values=(None, *second.values[1:]), reason="failed (X)", failed=True))},
            "failed (X)",
        ),
        ({"split": "validation"}, "validation"),
        ({"profile": "smoke"}, "smoke"),
    ):
        enter(cli, "bad", good.but(**changes)).refused(cause)
    assert enter(cli, "other", rescored(good, protocol="classic")).code == 0
    assert Path("leaderboards/boards/d-classic.md").exists()


def test_a_stored_entry_on_other_files_stands_apart_and_blocks_no_new_one(cli):
    scores = normal_scores([0, 1, 2], 8, 1)
    first, second, third = (manifest_of(scores[[row]], labels=[label]) for row, label in enumerate("ABC"))
    assert enter(cli, "a", first).code == 0
    Path("leaderboards/entries/b.json").write_text(entry_of(rescored(second, fingerprint="other")).model_dump_json())
    assert enter(cli, "c", third).code == 0
    rankings = Path("leaderboards/boards/d-rgb.md").read_text().split("\n## ")[1:]
    assert [re.findall(r"\[(\w)\]", ranking) for ranking in rankings] == [["C", "A"], ["B"]]
    assert all("because their test files, split or settings differ" in ranking for ranking in rankings)


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry["sections"][0]["rows"][0]["scores"]["psnr"][0].pop(),
        lambda entry: entry["sections"][0]["rows"][0]["scores"]["psnr"][0].__setitem__(0, float("nan")),
        lambda entry: entry.pop("hardware"),
        lambda entry: entry.update(command=""),
    ],
)
def test_an_edited_entry_is_refused(cli, damage):
    enter(cli, "a", manifest_of(normal_scores([0], 8, 1)))
    path = Path("leaderboards/entries/a.json")
    damage(entry := json.loads(path.read_text()))
    path.write_text(json.dumps(entry))
    cli("leaderboard", "build").refused("a.json is incomplete")


def test_reported_figures_stand_beside_ours_and_are_never_ranked(cli, tmp_path):
    assert list(reported_tables()) == ["zedusr-1", "zedusr-2", "zedusr-3", "zic-1", "zic-2", "zic-3", "zic-4"]
    for table in reported_tables().values():
        assert {len(row.values) for row in table.rows} == {sum(len(group.headings) for group in table.groups)}
    manifest = manifest_of(normal_scores([0], 8, 1), reported=["zic-4"])
    named = {"method": "zic", "variant": "rgb"}
    manifest.but(variants=(manifest.variants[0].but(**named),), scores=(manifest.scores[0].but(**named),)).save(
        tmp_path / "runs/e"
    )
    result = cli("tables", "--reported")
    assert (result.code, result.out.count("Our weights")) == (0, 1)  # never beside reported figures alone
    text = (tmp_path / "runs/e/reported.md").read_text()
    assert f"| RGB | none | 1.0k | {normal_scores([0], 8, 1).mean():.2f} | 31.91 | 0.917 | 0.241 | 32.38 |" in text
    assert "| Full | – | – | – | 32.58 |" in text
    assert "**" not in text
    assert "31.91" not in (tmp_path / "runs/e/table.md").read_text()


def test_a_metric_that_an_entry_lacks_is_a_dash_with_the_reason(cli):
    scores = normal_scores([0, 1, 2], 12, 1)
    assert enter(cli, "a", manifest_of(scores[:2], ("psnr", "ssim"))).code == 0
    assert enter(cli, "b", manifest_of(scores[2:], labels=["Best"])).code == 0
    text = Path("leaderboards/boards/d-rgb.md").read_text()
    assert f"**{scores[2].mean():.2f}** | – |" in text
    assert "A dash for Best: its entry lacks this metric." in text


def test_one_variant_from_two_entries_is_told_apart():
    scores = normal_scores([0, 1], 8, 1)
    full, plain = manifest_of(scores[:1], labels=["ZIC: Full"]), manifest_of(scores[1:], labels=["ZIC"])
    board = build({"a": entry_of(full), "b": entry_of(plain)})["d-rgb.md"]
    assert re.findall(r"\[(.*?)\]", board) == ["ZIC (entry b)", "ZIC: Full (entry a)"]


@pytest.mark.parametrize(("split", "said"), [("official", "testsets/Set5/HR"), ("fixed", "data that you supply")])
def test_a_row_says_where_its_data_and_weights_come_from(split, said):
    manifest = manifest_of(normal_scores([0], 8, 1))
    digest = "58d822beb3a1bf1d3e5dc91371a5686debda6bdbf246a4484805bda37cb18c06"
    release = Release(model="dctlsa", licence="", sha256={4: digest}, trained_on_confirmed=False)
    manifest = manifest.but(
        variants=(manifest.variants[0].but(origin="X4.pt", release=release),),
        datasets=(manifest.datasets[0].but(shown_name="Set5", split_origin=split),),
    )
    files = build({"a": entry_of(manifest)})
    for page in ("entries.md", "index.html"):
        assert said in files[page]
        assert re.search(r"zengkun301/DCTLSA/\w+/pretrained/X4.pt", files[page])


def vdsr_on(name="Set5", split="official", protocol="classic", settings=(), digest=None):
    """Returns the board of one row with VDSR's released file, whose paper has 31.35 on Set5 at x4."""
    manifest = rescored(manifest_of(normal_scores([0], 8, 1), labels=["VDSR"]), protocol=protocol)
    digest = digest or find_published("vdsr").scales[4].file.sha256
    release = Release(model="vdsr", licence="", sha256={4: digest}, trained_on_confirmed=False)
    manifest = manifest.but(
        variants=(manifest.variants[0].but(origin="VDSR.mat", release=release, settings=dict(settings)),),
        datasets=(manifest.datasets[0].but(shown_name=name, split_origin=split),),
    )
    return next(iter(build({"a": entry_of(manifest)}).values()))


def test_a_released_model_stands_beside_its_papers_figure():
    board = vdsr_on()
    assert f"**{normal_scores([0], 8, 1).mean():.2f}** | 31.35 |" in board
    assert "§ Copied, and not ranked: VDSR from the VDSR paper." in board


@pytest.mark.parametrize(
    "change",
    [
        {"name": "Set14"},
        {"split": "given"},
        {"protocol": "rgb"},
        {"settings": {"self_ensemble": True}},
        {"digest": "0" * 64},
    ],
)
def test_a_papers_figure_is_shown_only_for_what_the_paper_measured(change):
    assert "Published" not in vdsr_on(**change)


def test_reported_figures_have_titles_true_arrows_and_links_both_ways():
    files = {path.name: path.read_text("utf-8") for path in (ROOT / "leaderboards/boards").glob("[!.]*")}
    for ours, theirs in (("index.html", "reported.html"), ("entries.md", "reported.md")):
        assert "The ZIC paper, Table 1: RealSR and SR-RAW, ×2" in files[theirs]
        assert set(re.findall(r"Stage \d \(s\) (.)", files[theirs])) == {"↓"}
        for source, target in ((ours, theirs), (theirs, ours)):
            anchors = set(re.findall(rf"{target}#([\w-]+)", files[source]))
            assert anchors
            assert anchors <= set(re.findall(r'id="(.*?)"', files[target]))
