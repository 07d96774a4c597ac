"""The smoke ablation study, once, from an installed wheel in a folder full of a user's own files."""

import csv
import getpass
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from collections import Counter

import pytest
from helpers import ROOT, read_manifest, read_scores, stamps
from wandb_doubles import offline_runs, wandb_records


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a user é")
    site = folder / "site"
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-w", "-o", folder / "dist", ROOT], check=True)
    wheel = next((folder / "dist").glob("*.whl"))
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "-t", site, wheel], check=True)
    (folder / "configs/experiments").mkdir(parents=True)
    for name in ("methods.py", "baselines.py", "zic.py", "configs/experiments/ablations.yaml"):
        (folder / name).write_text("raise SystemExit('this file is not zoombench's')")
    return folder


def python(home, *arguments, **environment):
    """With no network, and no weights in the cache."""
    offline = {"PYTHONPATH": str(home / "site"), "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(home / "cache")}
    env = os.environ | offline | {"ZOOMBENCH_MIRROR": ""} | environment
    return subprocess.run([sys.executable, *arguments], cwd=home, env=env, capture_output=True, encoding="utf-8")


SMALL = "--simulation.max_side=64", "--train.steps=2", "--photo_scenes=4", "--seeds=2"
SMOKE = "-m", "benchmark", "run", "ablations", "--profile", "smoke", *SMALL


@pytest.fixture(scope="module")
def first(home):
    result = python(home, *SMOKE)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture
def out(home, first):
    return home / "runs/ablations"


def test_the_wheel_is_what_runs(home):
    code = "import benchmark.yaml_files as c, methods; print(c.CONFIGS, methods.__file__)"
    assert python(home, "-c", code).stdout.count(str(home / "site")) == 2


def test_outputs(first, out):
    rows = read_scores(out)
    assert (
        " ".join(rows[0])
        == "dataset scale method variant seed train_data split protocol region scene image metric value"
    )
    assert len(rows) == 4 * (7 * 2 * 3 + 30 * 2)
    first_seed = [row for row in rows if row["seed"] == "0" and row["metric"] != "lpips"]
    full = [row["value"] for row in first_seed if (row["method"], row["variant"]) == ("zic", "full")]
    assert full == [row["value"] for row in rows if row["variant"] == "d_x=8 d_k=4"]
    for text in (first.stdout, *((out / name).read_text() for name in ("table.tex", "table.md", "scores.csv"))):
        assert "simulated" in text
    assert {path.name for path in out.glob("*.p??")} == {"grid.pdf", "grid.png", "crops.pdf", "crops.png"} | (
        {"preview.pdf"} if shutil.which("pdflatex") else set()
    )


def test_a_table_of_one_seed_comes_before_the_rest(first):
    assert first.stdout.index("A first table, of one seed") < first.stdout.index("Bicubic") < first.stdout.index("±")


def test_the_wheel_has_the_corpus_with_its_credits(home):
    corpus = home / "site/benchmark/datasets/corpus"
    with (corpus / "SOURCES.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert Counter(row["split"] for row in rows) == {"train": 34, "validation": 10, "test": 32}
    assert all((corpus / row["file"]).is_file() and all(row.values()) for row in rows)
    assert "creativecommons.org" in (corpus / "README.md").read_text("utf-8")


def test_missing_weights_are_said_before_training(first, home, out):
    assert first.stderr.index("timm/vgg16.tv_in1k") < first.stderr.index("train")
    assert str(home / "cache") in first.stderr
    assert {row["metric"] for row in read_scores(out) if not row["value"]} == {"lpips"}


def test_the_paper_profile_stops_without_vgg19(home):
    result = python(home, "-m", "benchmark", "run", "ablations", "--profile", "paper", "--out", "paper")
    assert result.returncode == 2
    assert re.fullmatch(r"Downloading the vgg19 .*licence.*\nerror: the vgg19 weights .*hf download.*\n", result.stderr)


def test_a_second_run_does_nothing_and_imports_no_torch(home, out):
    def state():
        stages = [stamps(home / "runs", stage) for stage in ("pairs", "parts", "predictions", "scores")]
        return stages, sorted((home / "runs/wandb").iterdir())

    before = state()
    result = python(home, "-X", "importtime", *SMOKE)
    assert result.returncode == 0
    assert state() == before
    assert not re.search(r"\| +(torch|wandb)$", result.stderr, re.MULTILINE)


@pytest.mark.slow
def test_tables_need_only_the_runs_own_folder(home, out):
    shutil.copytree(
        out,
        home / "copy/ablations",
        ignore=shutil.ignore_patterns("table.*", "*.pdf", "*.tex", "*.csv", "grid.*", "crops.*"),
    )
    assert python(home, "-m", "benchmark", "tables", "--out", "copy").returncode == 0
    for path in out.rglob("*.*"):
        assert (home / "copy/ablations" / path.relative_to(out)).read_bytes() == path.read_bytes()
    assert python(home, "-m", "benchmark", "tables", "--out", "copy", "--reported").returncode == 0
    assert "32.58" in (home / "copy/ablations/reported.tex").read_text()


def test_wandb_has_a_run_for_each_part_and_variant(home, out):
    named = offline_runs(home / "runs")
    assert all(name.endswith(", ablations@1") for name in named)
    runs = {name.removesuffix(", ablations@1").split(": ", 1)[-1]: run for name, run in named.items()}
    for run, _, folder in runs.values():
        assert run.run_group == "ablations"
        assert "simulated" in run.tags
        assert run.host != socket.gethostname()
        assert not any(str(home.parent).encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert len(runs) == 18 + 37 + 1

    for part in read_manifest(out)["parts"].values():
        logged = [row["train/loss"] for row in runs[part["title"]][1] if "train/loss" in row]
        assert logged == [point["train/loss"] for point in part["record"]["curve"] if "train/loss" in point] != []
    run, history, folder = runs["zic/full"]
    scores = [
        float(r["value"])
        for r in read_scores(out)
        if (r["method"], r["variant"], r["metric"]) == ("zic", "full", "psnr")
    ]
    assert history[0]["photos (simulated)/x4/psnr"] == pytest.approx(sum(scores) / len(scores))
    assert json.loads({item.key: item.value_json for item in run.config.update}["settings"])["d_x"] == 8
    assert len(list(folder.glob("files/media/images/*.png"))) == 4

    table = json.loads(next(runs["tables"][2].glob("files/media/table/*.json")).read_text())
    logged = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
    assert [(r["image"], r["value"]) for r in logged] == [
        (r["image"], float(r["value"]) if r["value"] else None) for r in read_scores(out)
    ]
    artifacts = [r.artifact for path in (home / "runs/wandb").glob("offline-*/*.wandb") for r in wandb_records(path)]
    assert {artifact.type for artifact in artifacts} == {"", "tables", "run_table"}
    files = {each.path: each for a in artifacts if a.type == "tables" for each in a.manifest.contents}
    assert (home / files["table.tex"].local_path).read_bytes() == (out / "table.tex").read_bytes()
    assert "grid.pdf" in files


def test_shared_outputs_name_no_path_or_user(home, out):
    for path in out.glob("*.*"):
        assert str(home.parent).encode() not in path.read_bytes()
        assert f"/{getpass.getuser()}/".encode() not in path.read_bytes()


@pytest.mark.slow
def test_the_page_on_adding_a_method(home):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/your-method.md").read_text("utf-8"), re.DOTALL))
    (home / "tiny.py").write_text(blocks["python"])
    (home / "study.yaml").write_text(blocks["yaml"])
    for command in blocks["sh"].splitlines():
        result = python(home, *command.split()[1:], WANDB_MODE="disabled")
        assert result.returncode == 0, result.stdout + result.stderr
    values = {
        r["variant"]: r["value"]
        for r in read_scores(home / "runs/study")
        if (r["method"], r["metric"]) == ("tiny", "psnr")
    }
    assert values["full"] == values["width=16"] != values["wide"] != values["width=8"]
    assert "Tiny wide" in (home / "runs/study/table.tex").read_text()
    assert str(home) not in (home / "runs/study/manifest.json").read_text()


@pytest.mark.slow
def test_a_comment_in_every_file_and_a_new_harness_cost_nothing(home, out, tmp_path):
    shutil.copytree(home / "site", site := tmp_path / "site")
    for path in (*site.rglob("*.py"), *site.rglob("*.yaml")):
        path.write_text(f"# A comment.\n{path.read_text('utf-8')}# Another.\n", "utf-8")
    for name in ("benchmark/training/trainer.py", "methods/interface.py", "zoomkit/imaging/dng.py"):
        with (site / name).open("a") as file:
            file.write("NEW = print\n")
    result = python(home, "-X", "importtime", *SMOKE, PYTHONPATH=str(site))
    assert result.returncode == 0
    assert not re.search(r"\| +torch$", result.stderr, re.MULTILINE)
    assert not (home / "runs/ablations@1").exists()

    solver = site / "zic/solver.py"
    solver.write_text(solver.read_text().replace("_TINY = 1e-30", "_TINY = 1e-20"))
    assert "zic/solver.py (_TINY) changed" in python(home, *SMOKE, "--dry-run", PYTHONPATH=str(site)).stderr


def test_no_package_of_the_harness_is_crowded():
    folders = {path.parent for path in (ROOT / "benchmark").rglob("*.py")}
    assert max(len(list(folder.glob("[!_]*.py"))) for folder in folders) <= 16
