"""A cached result is what a fresh run would give, and an edit that cannot change it costs nothing."""

import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import read_manifest, read_scores, stamps
from safetensors.torch import save_file
from training_hooks import stopping
from user_method import MINE, edit

from benchmark.system import libraries

pytestmark = pytest.mark.slow


def test_editing_an_imported_file_gives_the_fresh_score_and_says_why(project):
    first = project.scores()
    edit("arch.py", "0.10", "0.90")
    err = project.run().err
    assert err.index("because arch.py (GAIN) changed") < err.index("--reuse-stale mine") < err.index("Parts to train")
    assert first != project.scores() == project.fresh_scores()
    edit("arch.py", "0.90", "0.10")
    assert (project.scores(), project.trainings) == (first, 2)


def harmless_edits(number):
    return [
        ("arch.py", "import torch\n", f"import torch\n# A comment, {number}.\n"),
        ("arch.py", "def squash(x):\n", f'def squash(x):\n    """A docstring, {number}."""\n'),
        ("arch.py", "\nclass Net", f"\ndef unused{number}():\n    return {number}\n\n\nclass Net"),
        ("arch.py", "\nGAIN", f"\nimport math\nUNUSED{number} = (-1, 'r')\nGAIN"),
        ("mine.py", "    width:", f"    spare{number}: int = {number}\n    width:"),
        ("mine.py", 'title="', f'title="{number}'),
        ("mine.py", "        return 2", "        return 2 + 0"),
    ]


@pytest.mark.parametrize("seed", range(2))
def test_random_edits(project, seed):
    rng, values = (
        random.Random(seed),
        {"gain": "0.10", "slope": "1.0", "offset": "0.01", "width": "4", "strength": "1.0"},
    )
    places = {
        "gain": ("arch.py", "GAIN = {}", ["0.10", "0.20", "0.30"]),
        "slope": ("arch.py", "tanh({} *", ["1.0", "2.0", "3.0"]),
        "offset": ("offset.txt", "{}", ["0.01", "0.02", "0.03"]),
        "width": ("mine.py", "width: int = {}", ["4", "5", "6"]),
        "strength": ("mine.py", "(self):\n        return {}", ["1.0", "0.5", "0.2"]),
    }
    options, seen = [], {(*values.values(),): project.scores()}
    edits = [*places, "setting", "gain", *range(7)]
    for number, kind in enumerate(rng.sample(edits, len(edits))):
        if kind == "setting":
            options = ["--train.lr=0.01"]
        elif kind in places:
            file, pattern, choices = places[kind]
            old, values[kind] = values[kind], rng.choice([each for each in choices if each != values[kind]])
            edit(file, pattern.format(old), pattern.format(values[kind]))
        else:
            edit(*harmless_edits(number)[kind])
        state, trainings = (*values.values(), *options), project.trainings
        scores = project.scores(*options)
        assert scores == project.fresh_scores(*options), kind
        assert project.trainings - trainings == (state not in seen), kind
        assert seen.setdefault(state, scores) == scores
    assert len({tuple(scores) for scores in seen.values()}) == len(seen)


def test_two_methods_that_share_a_part_are_trained_apart(project):
    with Path("mine.py").open("a") as file:
        file.write(
            'class Weak(Mine):\n    facts = Facts("weak", "Weak")\n    def strength(self):\n        return 0.1\n'
        )
    project.experiment({"method": "mine.py:Mine"}, {"method": "mine.py:Weak"})
    assert (len(set(project.scores())), project.trainings) == (2, 2)
    edit("mine.py", "return 0.1", "return 0.2")
    assert (project.scores(), project.trainings) == (project.fresh_scores(), 3)


@pytest.mark.parametrize(
    "reading",
    [
        "torch.load(self.spec.settings.start, weights_only=True)",
        "__import__('safetensors.torch').torch.load_file('start' + '.safetensors')",
        "torch.load(next(__import__('pathlib').Path('starts').glob('*.pt')), weights_only=True)",
    ],
)
def test_a_replaced_checkpoint_is_noticed(project, reading):
    def write(value):
        shutil.rmtree("starts", ignore_errors=True)
        Path("starts").mkdir()
        state = {"gain": torch.tensor(value)}
        save_file(state, "start.safetensors")
        torch.save(state, f"starts/{value}.pt")
        if "settings.start" in reading:
            torch.save(state, "start.pt")

    edit("mine.py", "    width:", "    start: str = 'start.pt'\n    width:")
    edit("mine.py", "self.spec.settings.strength()", f"{reading}['gain']")
    write(1.0)
    first = project.scores()
    assert (project.scores(), project.trainings) == (first, 1)
    write(3.0)
    assert first != project.scores() == project.fresh_scores()


@pytest.mark.parametrize(
    "reading",
    [
        "float(np.memmap('gain.bin', 'float32')[0])",
        "float(next(ThreadPoolExecutor().map(np.fromfile, ['gain.bin'], ['float32']))[0])",
        "float(np.fromfile(self.later, 'float32')[0]) if os.path.exists(self.later) else 1.0",
        "os.path.exists('made.bin') or np.float32([1]).tofile('made.bin'); return np.fromfile('made.bin', 'f').item()",
    ],
)
def test_less_usual_ways_to_read_a_file(project, reading):
    edit(
        "mine.py",
        "import torch\n",
        "import os\nimport numpy as np\nfrom concurrent.futures import ThreadPoolExecutor\n",
    )
    edit("mine.py", "    width:", "    later: str = 'later.bin'\n    width:")
    edit("mine.py", "return 1.0", reading if "return" in reading else f"return {reading}")
    np.float32([1]).tofile("gain.bin")
    first = project.scores()
    assert (project.scores(), project.trainings) == (first, 1)
    for name in ("gain.bin", "later.bin", "made.bin"):
        if name in reading or name[:5] in reading:
            np.float32([3]).tofile(name)
    assert first != project.scores() == project.fresh_scores()


@pytest.mark.filterwarnings("ignore:Annotation .GAIN. is marked as final")
def test_a_final_constant_counts(project):
    edit("mine.py", "import torch\n", "from typing import Final\n")
    edit("mine.py", "    width:", "    GAIN: Final[float] = 1.0\n    width:")
    edit("mine.py", "return 1.0", "return self.GAIN")
    first = project.scores()
    edit("mine.py", "= 1.0", "= 5.0")
    assert first != project.scores() == project.fresh_scores()


def test_a_parts_own_notes_cost_nothing(project):
    Path("debug").mkdir()
    Path("count.txt").write_text("0")
    notes = "torch.save({}, f'debug/{len(os.listdir(\"debug\"))}.pt'); count = open('count.txt').read(); "
    edit("mine.py", "import torch\n", "import os, torch\n")
    edit("mine.py", 'log.write("x")', notes + "open('count.txt', 'w').write(count + '1'); log.write('x')")
    assert (project.scores("--seeds", 2), project.trainings) == (project.scores("--seeds", 2), 2)


def test_a_rows_file_is_no_concern_of_the_other_rows(project):
    edit("mine.py", "    width:", "    gain: str = ''\n    width:")
    edit("mine.py", "return 1.0", "return float(open(self.gain).read())")
    for name in "ab":
        Path(f"{name}.txt").write_text("1")
    project.experiment(*(MINE | {"variant": name, "settings": {"gain": f"{name}.txt"}} for name in "ab"))
    project.run()
    Path("a.txt").write_text("2")
    assert (project.scores(), project.trainings) == (project.fresh_scores(), 3)


def test_making_a_chosen_value_the_default_costs_nothing(project):
    project.experiment(*(MINE | {"variant": str(width), "settings": {"width": width}} for width in (4, 8)))
    first = project.scores()
    edit("mine.py", "width: int = 4", "width: int = 8")
    assert (project.scores(), project.scores(), project.trainings) == (first, first, 2)


def test_what_a_module_keeps_or_imports_by_name_counts_for_every_task(project):
    Path("extra.py").write_text(
        "import functools\n@functools.cache\ndef gain():\n    return float(open('gain.txt').read())\nSCALE = 1\n"
    )
    Path("gain.txt").write_text("1")
    edit("mine.py", "import torch\n", "import importlib\n")
    edit(
        "mine.py",
        "return 1.0",
        "extra = importlib.import_module('ex' + 'tra')\n        return extra.gain() * extra.SCALE",
    )
    scores = [project.scores("--seeds", 2)]
    for change in (("gain.txt", "1", "2"), ("extra.py", "SCALE = 1", "SCALE = 3")):
        edit(*change)
        scores.append(project.scores("--seeds", 2))
        assert scores[-1] == project.fresh_scores("--seeds", 2)
    assert (len({score for each in scores for score in each}), project.trainings) == (6, 6)


@pytest.mark.parametrize("imported", ["at the top", "when it is needed"])
def test_an_edit_just_after_the_start_is_not_credited_to_the_original(project, monkeypatch, imported):
    from benchmark.running import runner

    if imported == "when it is needed":
        edit("mine.py", "from arch import Net\n", "")
        edit("mine.py", "        self.enlarge, ", "        from arch import Net\n\n        self.enlarge, ")
    original, prepare = project.fresh_scores(), runner.prepare
    with monkeypatch.context() as patch:
        patch.setattr(runner, "prepare", lambda *given: edit("arch.py", "0.10", "0.90") or prepare(*given))
        assert project.scores() == original
    edit("arch.py", "0.90", "0.10")
    assert (project.scores(), project.trainings) == (original, 1)


def test_a_data_file_that_changes_during_training_gives_no_score(project, monkeypatch):
    with monkeypatch.context() as patch:
        stopping(patch, 1, lambda: subprocess.run("echo 0.05 > offset.txt", shell=True, check=True))
        assert "offset.txt changed while it ran" in project.run(code=1).err
    assert project.scores() == project.fresh_scores()


@pytest.mark.parametrize(
    ("change", "steps"),
    [(("import torch\n", "import torch  # A note.\n"), [3, 4]), (("0.10", "0.90"), [0, 1, 2, 3, 4])],
)
def test_a_half_finished_part_goes_on_only_with_the_same_code(project, monkeypatch, change, steps):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch:
        stopping(patch, 2, lambda: signal.raise_signal(signal.SIGINT))
        project.run("--train.steps=5", code=130)
    edit("arch.py", *change)
    taken = stopping(monkeypatch, None, None)
    assert ("from the start" in project.run("--train.steps=5").err) == (len(steps) == 5)
    assert taken == steps
    assert project.scores("--train.steps=5") == project.fresh_scores("--train.steps=5")


def test_inexact_tiling_is_noticed_and_never_reused(project):
    assert "tiling is not exact" not in project.run("--tile=8").err
    edit("arch.py", "+ self.offset", "+ 0.3 * x.mean()")
    assert "tiling is not exact" in project.run("--tile=8").err
    assert "depend on the tile size" in Path("runs/e/table.md").read_text()
    assert project.scores("--tile=8") != project.scores("--tile=4096") == project.fresh_scores("--tile=4096")
    assert project.trainings == 2


def test_reuse_stale_keeps_weights_or_says_that_it_cannot(project):
    project.run()
    edit("arch.py", "0.10", "0.90")
    assert "--reuse-stale keeps 1 of 1" in project.run("--reuse-stale", "mine").err
    assert (project.trainings, "earlier code" in Path("runs/e/table.md").read_text()) == (1, True)
    edit("mine.py", "width: int = 4", "width: int = 5")
    for options in ([], ["--train.steps=3"], ["--out", "empty"]):
        err = project.run("--reuse-stale", "mine", *options).err
        assert err.index("--reuse-stale found no weights") < err.index("Parts to train")
    assert "train.steps (3 to 4) changed. The old weights stay with e@4" in project.run("--train.steps=4").err


def test_records_keep_the_versions_that_made_them(project, monkeypatch):
    project.run()
    installed, version = read_manifest("runs/e")["versions"]["torch"], libraries._version
    monkeypatch.setattr(libraries, "_version", lambda name: "99" if name == "torch" else version(name))
    project.run()
    assert read_manifest("runs/e")["versions"]["torch"] == installed
    project.run("--seeds", 2)
    manifest = read_manifest("runs/e")
    assert manifest["versions"]["torch"] == f"{installed}, 99"
    assert [part["record"]["versions"]["torch"] for part in manifest["parts"].values()] == [installed, "99"]


def test_a_moved_project_keeps_its_results_and_a_copy_has_its_own(project, tmp_path, monkeypatch):
    first, out = project.scores(), tmp_path / "runs"
    before = stamps(out, "parts"), stamps(out, "predictions")
    shutil.copytree(tmp_path, copy := tmp_path / "copy é", ignore=shutil.ignore_patterns("runs", "copy*"))
    monkeypatch.chdir(copy)
    assert project.scores(out=out) == first
    assert (stamps(out, "parts"), stamps(out, "predictions")) == before
    Path("offset.txt").write_text("0.09")
    assert first != project.scores(out=out) == project.fresh_scores()


def test_one_folders_module_never_stands_in_for_anothers(project):
    Path("other").mkdir()
    shutil.copy("arch.py", "other")
    Path("other/offset.txt").write_text("0.09")  # Each `arch.py` reads the one beside it.
    Path("other/theirs.py").write_text(Path("mine.py").read_text().replace('"mine"', '"theirs"'))
    project.experiment(MINE, {"method": "other/theirs.py"})
    project.run()
    scores = {row["method"]: row["value"] for row in read_scores("runs/e") if row["metric"] == "psnr"}
    assert scores["mine"] != scores["theirs"]


def test_a_library_counts_only_if_it_is_named(project, tmp_path, monkeypatch):
    (site := tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(site)
    edit("mine.py", "import torch\n", "import vendored\n")
    for sources, trainings in (("", 1), ("sources=('vendored',), ", 3)):
        edit("mine.py", "Facts(name", f"Facts({sources}name")
        for version in (1, 2):
            (site / "vendored.py").write_text(f"print({version})")
            project.run()
        assert project.trainings == trainings
    del sys.modules["vendored"]


def test_workers_run_the_code_that_was_planned(project, monkeypatch):
    from benchmark.running import runner

    original, prepare = project.fresh_scores("--seeds", 2), runner.prepare
    monkeypatch.setattr(runner, "prepare", lambda *given: edit("arch.py", "0.10", "0.90") or prepare(*given))
    in_workers = project.scores("--seeds", 2, "--jobs", 2)
    assert list(map(float, in_workers)) == pytest.approx(list(map(float, original)), abs=1e-3)
