"""Every clause of a caption is true of the rows that it names."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from helpers import SMOKE, photo_folder, write_experiment
from latex import compile_paper
from manifests import manifest_of, normal_scores
from matplotlib.axes import Axes
from mixed_runs import GIVEN, SEEDED, TRAINED, Data, Row, part, random_data, random_rows, run_of
from safetensors.numpy import load_file, save_file
from study import module

from benchmark.config.experiment import Claim
from benchmark.config.style import FigureStyle, TableStyle
from benchmark.leaderboards.boards import build
from benchmark.leaderboards.entry import entry_of
from benchmark.reporting.paper.selection import select
from benchmark.reporting.score_tables import styled_table
from benchmark.reporting.views import Tables
from benchmark.reporting.wording.captions import brief, caption
from benchmark.results.runs import KeptRun
from benchmark.store.records import CostRecord
from methods.facts import Paper

COPIED = {
    "label": "Paper",
    "reported": {"source": "a book", "scores": {"Set5/x4/psnr": "31.5", "Set5/x4/dists": "0.1"}},
}


def styled(manifest, **style):
    style = TableStyle.model_validate(style)
    return styled_table(select("t", style, {"": KeptRun(Path(), manifest)}), style)


def number(text):
    return int(text.replace(",", ""))


def truths_of_rows(seeds, profile):
    """For each thing that a caption might say, the test of whether it is true of a row."""

    def is_seeded(row):
        return row.kind in SEEDED

    def learns_here(row):
        return row.kind in (*TRAINED, "per-image")

    return {
        r"mean of (\d+) seeds": lambda row, n: is_seeded(row) and int(n) == seeds,
        r"first of (\d+) seeds": lambda row, n: is_seeded(row) and int(n) == seeds,
        r"one seed": lambda row: is_seeded(row) and seeds == 1,
        r"released weights": lambda row: row.kind == "released",
        r"given weights": lambda row: row.kind in GIVEN,
        r"started from": lambda row: row.kind in ("fine-tuned", "adapted"),
        r"here on (\w+)": lambda row, name: name == "Pics",
        r"(\w+)\.pth": lambda row, name: name == row.label.lower(),
        r"elsewhere": lambda row: row.kind == "external",
        r"(trained|fine-tuned) here": lambda row, kind: (
            row.kind in TRAINED and (row.kind == "trained") == (kind == "trained")
        ),
        r"here for ([\d,]+) to ([\d,]+) steps": lambda row, low, high: number(low) <= sum(row.steps) <= number(high),
        r"(?:^|for )([\d,]+) steps": lambda row, n: row.kind in TRAINED and sum(row.steps) == number(n),
        r"([\d,]+) for the ([ab])\b": lambda row, n, name: row.steps["ab".index(name)] == number(n),
        r"summed": lambda row: len(row.steps) > 1,
        r"profile (\w+)": lambda row, name: learns_here(row) and name == profile,
        r"smoke test": lambda row: learns_here(row) and profile == "smoke",
        r"smaller than published|reduced networks": lambda row: row.narrow,
        r"reimplement": lambda row: row.reimplemented,
        r"averaged with decay": lambda row: row.averaged,
        r"self-ensemble": lambda row: row.ensemble,
        r"on each input|per-image training": lambda row: row.kind == "per-image",
        r"1\.0k parameters": lambda row: row.kind in (*TRAINED, *GIVEN, "released"),
    }


def truths_of_data(metrics):
    fidelity = [metric.upper() for metric in metrics if metric != "dists"]
    return {
        r"Y channel": lambda data: data.protocol != "rgb" and bool(fidelity),
        r"sRGB": lambda data: data.protocol == "rgb" and bool(fidelity),
        r"^(.*) on (?:the Y|sRGB)": lambda data, named: named.split(" and ") == fidelity,
        r"4 border pixels|4-pixel border": lambda data: data.protocol == "classic",
        r"no border": lambda data: data.protocol == "pyiqa",
        r"masked pixels|aligned pixels": lambda data: data.masked,
        r"our own split": lambda data: data.unofficial,
        r"protocol (\w+) \(": lambda data, name: data.protocol == name,
    }


def check(text, everyone, truths):
    """Reads each sentence as a person would: it is about those before its colon, or else about all.

    A clause that names its subjects must match some pattern. Returns who was named with which of the patterns.
    """
    said = set()
    for sentence in re.split(r"(?<=\.) ", text):
        sentence = sentence.removeprefix("For the measured rows, ")
        subject, colon, rest = sentence.partition(": ")
        named = set(re.split(", | and ", subject.removeprefix("All rows but ")))
        if subject.startswith("All rows") and isinstance(next(iter(everyone.values())), Row):
            named = everyone.keys() - named
        elif not (colon and named <= everyone.keys()):
            named, rest = everyone.keys(), sentence
        for clause in rest.split("; "):
            is_known = any(re.search(pattern, clause, re.IGNORECASE) for pattern in truths)
            assert is_known or rest is sentence, f"nothing checks '{clause}' in: {text}"
            for pattern, is_true in truths.items():
                for match in re.finditer(pattern, clause, re.IGNORECASE):
                    for name in named:
                        assert is_true(everyone[name], *match.groups()), f"'{match[0]}' is false of {name} in: {text}"
                        said.add((name, pattern))
    return said


def by_name(datasets):
    return {f"{data.name} (simulated)" if data.simulated else data.name: data for data in datasets}


@pytest.mark.parametrize("seed", range(3))
def test_every_clause_is_true_of_what_it_names_and_nothing_that_matters_is_left_out(seed):
    rng = np.random.default_rng(seed)
    for _ in range(12):
        rows, datasets, seeds = random_rows(rng), random_data(rng), int(rng.choice([1, 3]))
        profile = str(rng.choice(["smoke", "quick", "paper"]))
        metrics = [("psnr", "ssim"), ("dists",), ("psnr", "dists")][rng.integers(3)]
        claims = [Claim(text="x", better="m1", than="m0", metric=metrics[0])]
        manifest = run_of(rows, datasets, seeds, metrics, profile=profile, claims=claims)
        of_rows, of_data = truths_of_rows(seeds, profile), truths_of_data(metrics)
        everyone, tables = {row.label: row for row in rows}, Tables.of(manifest)

        chosen = [0, *(index for index in range(1, len(rows)) if rng.random() < 0.6)]
        some = datasets[: rng.integers(1, 4)]
        paper = styled(manifest, rows=[*(f"m{n}" for n in chosen), COPIED], datasets=[data.name for data in some])
        in_paper = {f"R{n}": rows[n] for n in chosen} | {"Paper§": Row("Paper", "copied")}
        for table, shown, data in ((tables.scores[0], everyone, datasets), (paper, in_paper, some)):
            for text in (table.brief, table.caption):
                said, of_sets = check(text, shown, of_rows), check(text, by_name(data), of_data)
                for name, row in shown.items():
                    needed = {
                        "released weights": row.kind == "released",
                        "given weights": row.kind in GIVEN,
                        "elsewhere": row.kind == "external",
                        "(trained|fine-tuned) here": row.kind in TRAINED,
                        r"mean of (\d+) seeds": row.kind in SEEDED and seeds > 1,
                        "smaller than published|reduced networks": row.narrow,
                        "self-ensemble": row.ensemble,
                    }
                    assert all((name, words) in said for words, is_so in needed.items() if is_so and not row.failed)
                if "psnr" in metrics:
                    assert all({(name, "Y channel"), (name, "sRGB")} & of_sets for name in by_name(data))
        assert "§ Copied, and not measured or ranked here: Paper from a book." in paper.brief
        assert all("measured rows" in said for said in paper.brief.split(". ") if re.search("channel|sRGB", said))

        ranking = tables.rankings[0]
        for words, showing in product((brief, caption), ("first seed", "curves")):
            text = words(ranking, showing=showing)
            check(text, everyone, of_rows)
            assert bool(check(text, by_name(datasets), of_data)) <= (showing != "curves")
        single = re.search(r"For (.*), this speaks only of one set", tables.headline)
        for label in re.findall(r"R\d", single[1]) if single else ():
            assert everyone[label].kind != "bicubic" and (seeds == 1 or everyone[label].kind not in SEEDED)

        for table in tables.differences:
            check(table.caption, everyone, of_rows)
            assert ("between seeds" in table.caption) == any(
                of_rows[r"mean of (\d+) seeds"](row, 3) for row in rows if not row.failed
            )
        verdict = re.search(r"no verdict on any paper: (.*?)\. ", tables.claims[0].caption)
        simulated = [data.name for data in datasets if data.simulated]
        assert ("is simulated" in (verdict[1] if verdict else "")) == bool(simulated)
        if 0 < len(simulated) < len(datasets):
            assert [data.name for data in datasets if data.name in verdict[1]] == simulated

        if profile != "smoke" and not any(row.failed for row in rows):
            for name, page in build({"e": entry_of(manifest)}).items():
                for ranking in page.split("\n## ")[1:] if name.startswith(("set5", "harbour", "street")) else ():
                    ranked = {label: everyone[label] for label in re.findall(r"\| \[(R\d)\]", ranking)}
                    check(ranking.strip().splitlines()[-1], ranked, of_rows)


def test_the_check_finds_a_clause_that_is_said_of_every_row():
    rows = {"R0": Row("R0", "released"), "R1": Row("R1", "trained", narrow=True)}
    for text in (
        "Y channel, reduced networks and training.",
        "Y channel, mean of 3 seeds.",
        "R0 and R1: trained here.",
    ):
        with pytest.raises(AssertionError, match="false of R0"):
            check(text, rows, truths_of_rows(3, "quick"))


def test_released_weights_are_one_checkpoint_whatever_the_seeds():
    rows = [Row("Bicubic", "bicubic"), Row("VDSR", "released"), Row("DCTLSA", "released")]
    tables = Tables.of(run_of(rows, [Data("Set5")], seeds=3))
    assert tables.scores[0].brief == (
        "PSNR and SSIM on the Y channel; 4 border pixels cropped. VDSR and DCTLSA: released weights. "
        "Best in bold, second underlined."
    )
    assert not re.search("seed|quick", tables.scores[0].caption + tables.differences[0].caption)
    assert "For VDSR and DCTLSA, this speaks only of one set of weights" in tables.headline


def test_an_average_of_weights_makes_no_reimplementation():
    manifest = run_of([Row("Mine", "trained", averaged=True)], [Data("Set5")], profile="paper")
    assert "Mine: trained here for 60 steps. " in Tables.of(manifest).scores[0].brief


def test_steps_of_several_parts_are_explained():
    table = styled(run_of([Row("ZIC", "trained", steps=(60, 36))], [Data("Set5")]), columns=["steps"])
    assert (table.rows[0][1].text, "summed over the method's parts" in table.brief) == ("96", True)
    assert "96 steps, of which 60 for the a and 36 for the b" in table.caption


def test_long_names_are_said_as_seldom_as_they_can_be():
    rows = [Row("Bicubic", "bicubic"), *(Row(f"Net, on {pairs} pairs", "trained") for pairs in ("real", "mixed"))]
    tables = Tables.of(run_of(rows, [Data("Set5")], profile="smoke"))
    assert "All rows but Bicubic: trained here for 60 steps; a smoke test" in tables.scores[0].brief
    assert "Net" not in tables.scores[0].caption
    assert "For “Net, on real pairs” and “Net, on mixed pairs”, this" in tables.headline


def test_a_row_that_continues_another_says_how_many_steps_are_its_own():
    manifest = run_of([Row("GAN", "trained")], [Data("Set5")])
    row = manifest.variants[0].but(settings={"start_from_row": "psnr"})
    table = Tables.of(manifest.but(variants=(row,), parts={"GAN-a-0": part(400, earlier_steps=1500)})).scores[0]
    assert ("for 1,900 steps" in table.brief, "400 steps after 1,500 earlier ones" in table.caption) == (True, True)


def test_training_data_that_is_not_known_reads_as_words():
    manifest = run_of([Row("A", "given"), Row("B", "fine-tuned"), Row("C", "adapted")], [Data("Set5")])
    manifest = manifest.but(variants=tuple(row.but(trained_on="") for row in manifest.variants))
    cells = [row[1].text for row in styled(manifest, columns=["trained-on"]).rows]
    assert cells == ["unknown data", "unknown data, then Pics", "unknown data, then Pics"]


@pytest.mark.parametrize(("kind", "named"), [("trained", []), ("per-image", ["B"])])
def test_only_a_row_that_trains_on_each_image_has_that_in_its_costs(kind, named):
    manifest = run_of([Row("A", "released"), Row("B", kind)], [Data("Set5")])
    figures = {"parameters": 1000, "multiply_adds": 10**6, "seconds": 0.02, "peak_bytes": 10**6, "size": (64, 64)}
    costs = {4: CostRecord(machine="a", device="a CPU", **figures)}
    table = Tables.of(manifest.but(variants=tuple(row.but(costs=costs) for row in manifest.variants))).scores[0]
    assert "Multiply-adds, latency and memory are for a 64×64 input." in table.brief
    assert re.findall(r"(\w+) \w+ per-image training", f"{table.brief} {table.caption}") == named


@pytest.mark.parametrize(("seen", "is_said"), [(False, True), (True, False), (None, False)])
def test_a_transfer_is_claimed_only_for_a_model_that_never_saw_the_sensor(seen, is_said):
    manifest = run_of([Row("A", "trained")], [Data("Set5")], transfer=True)
    manifest = manifest.but(scores=tuple(series.but(sensor_seen=seen) for series in manifest.scores))
    assert ("another sensor" in Tables.of(manifest).scores[0].brief) == is_said


@pytest.mark.parametrize("has_targets", [True, False])
def test_no_colours_are_matched_to_a_target_that_does_not_exist(has_targets):
    manifest = run_of([Row("A", "bicubic")], [Data("Wild", "rgb-matched")], metrics=("niqe",))
    manifest = manifest.but(datasets=(manifest.datasets[0].but(has_targets=has_targets),))
    assert ("to the target" in Tables.of(manifest).scores[0].brief) == has_targets


def test_a_claim_against_the_grid_gives_the_grids_own_seeds():
    rows = [Row("A", "trained"), Row("B", "trained"), Row("C", "trained")]
    manifest = run_of(rows, [Data("Set5")], seeds=3, claims=[Claim(text="x", better="m1", than="grid")])
    row, *cells = manifest.variants
    variants = row, *(cell.but(cell={"width": n}, tables=()) for n, cell in enumerate(cells))
    scores = tuple(series for series in manifest.scores if series.seed == 0 or series.method == row.method)
    text = Tables.of(manifest.but(variants=variants, scores=scores)).claims[0].caption
    assert "mean of 3 seeds. The grid was trained with 1 seed." in text


def test_simulated_training_data_does_not_make_the_test_data_simulated():
    claims = [Claim(text="x", better="m1", than="m0")]
    rows, datasets = [Row("A", "bicubic"), Row("B", "trained")], [Data("RealSR"), Data("photos", simulated=True)]
    manifest = run_of(rows, datasets, claims=claims, profile="paper")
    manifest = manifest.but(scores=tuple(series for series in manifest.scores if series.dataset == "RealSR"))
    assert "simulated" not in Tables.of(manifest).claims[0].caption


def test_each_dataset_has_its_own_protocol_and_citation(cli, pdflatex):
    manifest = run_of([Row("A", "bicubic")], [Data("Set5"), Data("Set14"), Data("Crops", "pyiqa")])
    cited = manifest.datasets[0].but(citation=Paper("M. Bevilacqua", "Neighbor Embedding", "BMVC", 2012))
    manifest.but(datasets=(cited, *manifest.datasets[1:])).save(Path("runs/e"))
    Path("s.yaml").write_text("together: true")
    assert (cli("tables", "e", "--style", "s.yaml").code, cli("tables").code) == (0, 0)
    assert "Bevilacqua" in Path("runs/e/references.bib").read_text()
    text = " ".join(compile_paper(Path("runs/e/paper"), r"\hyphenpenalty10000").split())
    assert "Set5 and Set14: PSNR and SSIM on the Y channel; 4 border pixels cropped. Crops: PSNR and SSIM" in text
    assert "Set5 [1]" in text


def test_no_protocol_stands_under_a_loss_curve_and_only_the_rows_drawn_are_named(cli):
    run_of([Row("Given", "released"), Row("Mine", "trained")], [Data("Set5")], seeds=3).save(Path("runs/e"))
    Path("s.yaml").write_text("kind: curves")
    assert cli("figure", "e", "--style", "s.yaml").code == 0
    text = Path("runs/e/paper/s.tex").read_text()
    assert "Mine: trained here for 60 steps; mean of 3 seeds." in text
    assert not re.search("channel|border|Given|Set5", text)


def test_a_crop_is_of_the_first_seed():
    manifest = run_of([Row("Given", "released"), Row("Mine", "trained")], [Data("Set5")], seeds=3)
    ranking = select("f", FigureStyle(), {"": KeptRun(Path(), manifest)})
    for words in (brief, caption):
        text = words(ranking, showing="first seed")
        assert ("Mine", r"first of (\d+) seeds") in check(
            text, {"Given": Row("Given", "released"), "Mine": Row("Mine", "trained")}, truths_of_rows(3, "quick")
        )
        assert "mean of" not in text


def test_predictions_from_elsewhere_get_a_sentence():
    caption = Tables.of(run_of([Row("A", "bicubic"), Row("OSEDiff", "external")], [Data("Set5")])).scores[0].caption
    assert " OSEDiff: predictions made elsewhere. " in caption


@pytest.mark.parametrize(("unchecked", "flag"), [(None, "‡"), ("", ""), ("Harbour", "‡")])
def test_weights_whose_training_pairs_were_checked_are_not_flagged(unchecked, flag):
    manifest = run_of([Row("Mine", "given")], [Data("Harbour", unofficial=True)])
    row = manifest.variants[0].but(trained_on="Harbour", unchecked_on=unchecked)
    assert Tables.of(manifest.but(variants=(row,))).scores[0].rows[0][0].flags == flag


def test_a_default_that_was_not_recorded_is_neither_on_nor_off():
    manifest = run_of([Row("A", "bicubic"), Row("Full", "trained"), Row("Less", "trained")], [Data("Set5")])
    floor, *rows = manifest.variants
    full, less = (
        row.but(method="module", variant=row.label, settings={"network": "net.py:Net", "args": args})
        for row, args in zip(rows, ({}, {"gate": False}), strict=True)
    )
    manifest, ticks = manifest.but(variants=(floor, full, less)), [{"label": "Gate", "setting": "args.gate"}]
    table = styled(manifest, ticks=ticks)
    assert ([row[1].text for row in table.rows], "default was not recorded" in table.brief) == (["", "?", ""], True)
    recorded = manifest.but(parts=manifest.parts | {"Full-a-0": part(60, arguments={"gate": True})})
    assert [row[1].text for row in styled(recorded, ticks=ticks).rows] == ["", "✓", ""]


@pytest.mark.slow
def test_the_full_model_has_the_tick_of_its_constructors_default(study):
    run = study.run(rows=[module(), module(args={"gate": False}) | {"variant": "less"}]).run
    table = styled(run.manifest, ticks=[{"label": "Gate", "setting": "args.gate"}])
    assert [row[1].text for row in table.rows] == ["✓", ""]


@pytest.mark.slow
def test_exported_weights_are_flagged_only_for_what_their_file_cannot_show(study, cli):
    def flags(**settings):
        manifest = study.run(rows=[module(**settings)], out="other", train={}).run.manifest
        unofficial = manifest.datasets[0].but(split_origin="unofficial")
        return Tables.of(manifest.but(datasets=(unofficial,))).scores[0].rows[0][0].flags

    write_experiment("e.yaml", module(), data="data", scales=2)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert cli("export", "e", "--what", "weights", "--to", "weights").code == 0
    (file,) = Path("weights").glob("*.safetensors")
    assert flags(weights=str(file)) == ""
    save_file(load_file(file), "bare.safetensors")
    assert flags(weights="bare.safetensors", trained_on="data") == "‡"


def test_a_transposed_table_leaves_out_lines_of_dashes_and_says_why():
    manifest = run_of([Row("A", "bicubic"), Row("B", "given")], [Data("Set5"), Data("Wild")])
    lacking = {"values": (None,) * 6, "reason": "it needs pyiqa"}
    scores = [s.but(**lacking) if (s.dataset, s.metric) == ("Wild", "ssim") else s for s in manifest.scores]
    table = styled(manifest.but(scores=tuple(scores)), transpose=True, columns=["steps"])
    assert [f"{row[0].text} {row[1].text}" for row in table.rows] == ["Set5 PSNR ↑", "Set5 SSIM ↑", "Wild PSNR ↑"]
    assert "No SSIM on Wild ×4: it needs pyiqa." in table.brief
    kept = styled(manifest.but(scores=tuple(scores)), transpose=True, keep_dashes=True)
    assert [cell.text for cell in kept.rows[-1]] == ["Wild", "SSIM ↑", "–", "–"]


def test_a_macro_gives_each_row_its_own_number(cli, pdflatex):
    scores, names = normal_scores([0, 1, 2, 3], 6, 1), {"m0": "net*", "m1": "net", "m2": "full", "m3": "a b"}
    manifest = manifest_of(scores)
    manifest.but(
        variants=tuple(row.but(method="module", variant=names[row.method]) for row in manifest.variants),
        scores=tuple(series.but(method="module", variant=names[series.method]) for series in manifest.scores),
    ).save(Path("runs/e"))
    assert cli("tables").code == 0
    asked = {"module/net*": 0, "module/net": 1, "module/full": 2, "module": 2, "module/a b": 3, "module/a-b": 3}
    prose = "".join(rf"\zoomscore{{d/x4/psnr}}{{{name}}}, " for name in asked)
    Path("runs/e/prose.tex").write_text(prose + r"\zoomdiff{d/x4/psnr}{module/full}{module/net*}.")
    expected = [*(scores[row].mean() for row in asked.values()), scores[2].mean() - scores[0].mean()]
    assert ", ".join(f"{value:.2f}" for value in expected) in " ".join(compile_paper(Path("runs/e")).split())


def test_exposure_is_the_same_for_the_target_and_every_row(cli, monkeypatch):
    photo_folder(Path("mine"))
    write_experiment("e.yaml", {"method": "bicubic"}, data="mine", metrics="psnr")
    assert cli("run", "e.yaml", *SMOKE).code == 0
    drawn = []
    monkeypatch.setattr(Axes, "imshow", lambda axes, image, **keys: drawn.append(image / 255))
    assert (cli("figure", "e").code, cli("figure", "e", "--exposure", 1).code) == (0, 0)
    assert len(drawn) >= 6  # Twice the whole image, the target and the row.
    for plain, bright in zip(drawn[: len(drawn) // 2], drawn[len(drawn) // 2 :], strict=True):
        middle = (plain > 0.1) & (plain < 0.7)
        ratio = ((bright[middle] + 0.055) / (plain[middle] + 0.055)) ** 2.4  # In linear light.
        assert np.median(ratio) == pytest.approx(2, abs=0.03)
    assert "exposure changed by +1 EV" in Path("runs/e/paper/crops.tex").read_text()
