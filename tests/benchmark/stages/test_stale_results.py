"""Whatever a user's code depends on, a rerun gives what a fresh folder gives."""

import importlib
import random
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import save, stamps
from safetensors.torch import save_file
from study import MODULE, TOP, module, write_callback, write_network
from training_hooks import stopping
from user_method import edit

from methods import inference
from methods.provenance import code, places

pytestmark = pytest.mark.slow

# Nothing but a replay can tell that this reads a variable.
HIDDEN_VARIABLE = "float(dict(os.environ).get('GA' + 'IN', 1))"


def install(version, gain):
    """As `pip install --target lib` leaves a package."""
    shutil.rmtree("lib", ignore_errors=True)
    write_network(forward=f"return y * {gain}", file="lib/mysr/arch.py")
    Path("lib/mysr/__init__.py").write_text(f"GAIN = {gain}\n")
    (info := Path(f"lib/mysr-{version}.dist-info")).mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: mysr\nVersion: {version}\n")
    (info / "RECORD").write_text("mysr/__init__.py,,\nmysr/arch.py,,\n")
    forget("mysr", "mysr.arch")


def forget(*modules):
    for name in modules:
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


@pytest.fixture
def importable(study, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "lib")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    forget("mysr", "mysr.arch", "net", "knobs")


@pytest.mark.parametrize("where", ["at the top", "when it is needed"])
def test_a_seed_that_is_set_on_import_does_not_join_the_seeds(study, where):
    Path("seeding.py").write_text(TOP + "torch.manual_seed(42); np.random.seed(42); B = torch.randn(())\n")
    write_network("import seeding" if where == "at the top" else "", forward="return y + 0.01 * self.B")
    edit("net.py", "super().__init__()", "super().__init__(); import seeding; self.B = seeding.B")
    study.run(seeds=1)
    first, second = study.scores(seeds=2)
    assert [first, second] == study.fresh_scores(seeds=2)
    assert abs(first - second) > 0.05


def test_pythons_and_numpys_generators_are_seeded_and_restored_on_a_resume(study, monkeypatch):
    write_network(
        init="self.tail.bias.data += np.random.normal(0, 0.1) + random.random()",
        forward="return y * random.uniform(0.5, 1.5) * np.random.uniform(0.5, 1.5) if self.training else y",
    )
    study.experiment["checkpoint_seconds"] = 1e-6
    with monkeypatch.context() as patch:
        stopping(patch, 2, lambda: 1 / 0)
        study.failure()
    steps = stopping(monkeypatch, None, None)
    resumed = study.scores()
    assert steps == [2]
    assert resumed == study.fresh_scores()


def test_a_run_leaves_the_users_generators_where_they_were(study):
    def draws():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = draws()
    study.run()
    assert draws() == before


@pytest.fixture
def shared_memory():
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as folder:
        yield Path(folder)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("cause", ["variable", "appearing file", "torchscript", "torchvision", "shared memory"])
def test_what_a_network_reads(study, cause, monkeypatch, shared_memory, capsys):
    def set_gain(gain):
        monkeypatch.setenv("GAIN", str(gain))
        torch.jit.trace(lambda x: x * gain, torch.ones(1)).save("prior.pt")
        save("flat.png", np.full((2, 2, 3), 250 * gain, np.uint8))
        np.save(shared_memory / "gain.npy", gain)

    reading = {
        "variable": HIDDEN_VARIABLE,
        "appearing file": "0.9 if os.path.exists('pretrained.pth') else 1",
        "torchscript": "float(torch.jit.load('prior.pt')(torch.ones(1)))",
        "torchvision": "float(__import__('torchvision').io.read_image('flat.png')[0, 0, 0]) / 250",
        "shared memory": f"float(np.load('{shared_memory}/gain.npy'))",
    }
    write_network(init=f"self.gain = {reading[cause]}", forward="return y * self.gain")
    set_gain(1.0)
    first = study.scores()
    set_gain(0.9)
    Path("pretrained.pth").touch()
    assert first != study.scores() == study.fresh_scores()
    assert ("gain.npy changed" if cause == "shared memory" else "a replay gives other") in capsys.readouterr().err


def test_a_branch_that_starts_at_zero_hides_no_change(study, monkeypatch):
    init = "self.a, self.b = (nn.Parameter(torch.zeros(())) for _ in 'ab')"
    write_network(init=init, forward=f"return y + self.a * (1 + self.b * {HIDDEN_VARIABLE} * detail)")
    study.run()
    monkeypatch.setenv("GAIN", "3")
    assert (study.scores(), study.trainings) == (study.fresh_scores(), 2)


def test_what_acts_only_in_prediction_predicts_again_and_trains_nothing(study, monkeypatch):
    write_network(forward=f"return y if self.training else y * {HIDDEN_VARIABLE}")
    first = study.scores()
    monkeypatch.setenv("GAIN", "0.9")
    assert first != study.scores() == study.fresh_scores()
    assert study.trainings == 1


def test_given_weights_are_replayed(study, monkeypatch):
    write_network(forward=f"return y * {HIDDEN_VARIABLE}")
    namespace = {}
    exec(Path("net.py").read_text(), namespace)
    save_file(namespace["Net"](2).state_dict(), "net.safetensors")
    study.experiment["rows"] = [module(weights="net.safetensors")]
    first = study.scores()
    monkeypatch.setenv("GAIN", "0.9")
    assert first != study.scores() == study.fresh_scores()


@pytest.mark.parametrize(
    ("hook", "body"),
    [
        ("on_train_start(self, trainer, part)", "part.network.tail.bias.data *= {}"),
        ("on_before_optimizer_step(self, trainer, part, optimiser)", "optimiser.param_groups[0]['lr'] *= {}"),
        ("on_train_batch_end(self, trainer, part, *rest)", "part.network.tail.bias.data *= {}"),
    ],
)
def test_a_callback_is_replayed(study, monkeypatch, hook, body):
    study.train |= write_callback(hook, body.format(HIDDEN_VARIABLE))
    first = study.scores()
    monkeypatch.setenv("GAIN", "0.5")
    assert first != study.scores() == study.fresh_scores()


def test_a_variable_counts_even_if_it_acts_late_unless_it_only_places_the_job(study, monkeypatch, capsys):
    body = "env('SLURM_JOB_ID'); part.network.tail.bias.data *= env('LORA_RANK') ** index"
    helper = "def env(name):\n    return float(os.environ.setdefault(name, '1'))"
    study.train |= write_callback("on_train_batch_end(self, trainer, part, outputs, batch, index)", body, helper)
    first = study.scores()
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert (study.scores(), study.trainings) == (first, 1)
    monkeypatch.setenv("LORA_RANK", "0.5")
    assert first != study.scores() == study.fresh_scores()
    assert "the environment variable LORA_RANK changed" in capsys.readouterr().err


def test_the_change_that_the_manual_says_is_missed_really_is(study):
    """It acts only after the first step, and comes by a way that raises no audit event and spells no variable."""
    body = "part.network.tail.bias.data *= 0.5 if index and os.path.exists('later') else 1"
    study.train |= write_callback("on_train_batch_end(self, trainer, part, outputs, batch, index)", body)
    first = study.scores()
    Path("later").touch()
    assert first == study.scores() != study.fresh_scores()


@pytest.mark.parametrize(("version", "cause"), [("2.0", "the package mysr changed"), ("1.0", "a replay gives")])
def test_the_package_that_a_row_names_is_installed_again(study, importable, capsys, version, cause):
    study.experiment["rows"] = [module(network="mysr.arch:Net")]
    install("1.0", 1)
    first = study.scores()
    install(version, 0.9)
    assert first != study.scores() == study.fresh_scores()
    assert cause in capsys.readouterr().err


def test_a_monkeypatch_from_a_notebook(study, importable):
    net = importlib.import_module("net")
    first, plain = study.scores(), net.Net.forward
    net.Net.forward = lambda self, x: 0.9 * plain(self, x)
    assert first != study.scores() == study.fresh_scores()
    net.Net.forward = plain
    assert (study.scores(), study.trainings) == (first, 2)


@pytest.mark.parametrize("row", [MODULE, {"method": "zic", "settings": {"domain": "rgb"}}], ids=["own", "built in"])
def test_a_patch_of_torch_from_another_rows_file(study, row, monkeypatch):
    reset = torch.nn.Conv2d.reset_parameters
    monkeypatch.setattr(torch.nn.Conv2d, "reset_parameters", reset)
    write_network(
        "nn.Conv2d.reset_parameters = lambda self: [p.data.fill_(0.02) for p in self.parameters()]", file="b.py"
    )
    both = [row, module(network="b.py:Net") | {"variant": "theirs"}]
    patched = study.scores(rows=both)
    torch.nn.Conv2d.reset_parameters = reset
    assert patched[:1] != study.scores(rows=[row]) == study.fresh_scores(rows=[row])
    assert study.scores(rows=both) == patched


def test_a_pickled_class_whose_name_is_never_spelled(study, importable, capsys):
    Path("knobs.py").write_text("class Knob:\n    def gain(self):\n        return 1.0\n")
    torch.save(importlib.import_module("knobs").Knob(), "knob.pt")
    forget("knobs")
    write_network(
        "import knobs", "self.gain = torch.load('knob.pt', weights_only=False).gain()", "return y * self.gain"
    )
    first = study.scores()
    edit("knobs.py", "1.0", "0.9")
    assert first != study.scores() == study.fresh_scores()
    assert "knobs.py (Knob) changed" in capsys.readouterr().err


def test_a_random_tensor_outside_the_state_dict_is_the_one_that_training_had(study, tmp_path):
    noting = "open('seen.txt', 'a').write(f'{self.B.item()} '); return y + 0.02 * self.B"
    write_network(init="self.B = torch.randn(()) + np.random.rand()", forward=noting)
    study.train["validate_every"] = 2
    study.run(seeds=2)
    study.add_pair("test", "a", 9)
    assert study.scores(seeds=2) == study.fresh_scores(seeds=2)
    assert len(set(Path("seen.txt").read_text().split())) == 2


def test_a_file_reader_that_an_earlier_release_recorded_costs_no_training(study, monkeypatch):
    write_network(top="from zoomkit.imaging import isp\nfrom zoomkit.imaging.raw import open_raw\n")
    with monkeypatch.context() as earlier:
        earlier.setattr(places, "_HARNESS", tuple(name for name in places._HARNESS if name != "zoomkit.imaging.raw"))
        study.scores()
    code._reach.cache_clear()
    study.scores()
    assert study.trainings == 1


def test_tiles_that_memory_forced_are_not_reused(study, monkeypatch):
    write_network(forward="return y - 0.3 * (x.mean() - 0.4)")
    predict_tiles = inference._predict_tiles

    def on_a_small_gpu(zoomer, contract, whole, state, tile, factor):
        if tile > 16:
            raise torch.OutOfMemoryError
        return predict_tiles(zoomer, replace(contract, halo=2), whole, state, tile, factor)

    with monkeypatch.context() as patch:
        patch.setattr(inference, "_predict_tiles", on_a_small_gpu)
        cramped = study.scores()
    assert cramped != study.scores() == study.fresh_scores()
    assert study.trainings == 1


def test_the_users_code_runs_once(study, importable):
    write_network("open('imports.txt', 'a').write('x'); LOG = open('notes.log', 'w')")
    Path("loss.py").write_text("import net\ndef loss(a, b): return (a - b).abs()\n")
    study.run(rows=[module(loss="loss.py:loss")])
    assert Path("imports.txt").read_text() == "x"
    with importlib.import_module("net").LOG as log:
        print("kept", file=log, flush=True)
        study.run()
        study.run(rows=[module(network="net:Net")])
    assert (Path("imports.txt").read_text(), Path("notes.log").read_text()) == ("xx", "kept\n")


def test_importing_zoombench_changes_nothing():
    state = "(list(sys.meta_path), list(sys.path), builtins.__import__, dict(os.environ), random.getstate())"
    code = f"import builtins, os, random, sys; a = {state}; import zoombench; zoombench.Facts; assert a == {state}"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        ("return y * np.random.default_rng().uniform(0.9, 1.1)", "other numbers each time"),
        ("assert not os.path.exists('moved'), 'no GPU'; return y", "no GPU"),
    ],
)
def test_a_replay_that_cannot_run_is_reported_and_costs_nothing(study, capsys, forward, reason):
    write_network(forward=forward)
    first = study.scores()
    Path("moved").touch()
    assert (study.scores(), study.trainings) == (first, 1)
    assert reason in capsys.readouterr().err


@pytest.mark.parametrize("keep", ["last", "best"])
def test_a_default_that_is_written_out_trains_nothing(study, keep):
    study.train |= {"keep": keep, "validate_every": 1}
    first, parts = study.scores(), stamps("runs", "parts")
    assert study.scores(rows=[module(args={"gate": True})]) == first
    assert stamps("runs", "parts") == parts
    study.run(rows=[module(args={"gate": False})])
    assert study.trainings == 2


def test_a_folder_without_its_store_gives_the_true_reason(study, capsys):
    study.run()
    shutil.rmtree("runs/_store")
    study.run()
    assert "again, because the weights of study@1 are not in" in capsys.readouterr().err


# Each of a network, a loss and a metric takes its gain by all of these ways at once.
GAIN = """
import knobs, mysr
from safetensors.numpy import load_file

def gain():
    variable = float(dict(os.environ).get("{0}".upper(), 1))
    appeared = 0.9 if os.path.exists("{0}.flag") else 1
    compiled = float(load_file("{0}.safetensors")["gain"][0])
    return 1.0 * variable * appeared * compiled * mysr.GAIN["{0}"] * knobs.{0}()
"""
ROLES = {"network": "net.py", "loss": "loss.py", "metric": "metric.py"}


@pytest.mark.parametrize("seed", range(2))
def test_random_changes(study, importable, monkeypatch, seed):
    rng, gains = random.Random(seed), dict.fromkeys(ROLES, 1)
    write_network(GAIN.format("network"), forward="return y * gain()")
    Path("loss.py").write_text(TOP + GAIN.format("loss") + "def loss(a, b):\n    return (a - gain() * b).square()\n")
    metric = (
        "def error(prediction, target, higher_is_better=False):\n    return abs(prediction - gain() * target).mean()\n"
    )
    Path("metric.py").write_text(TOP + GAIN.format("metric") + metric)
    Path("knobs.py").write_text("".join(f"def {role}():\n    return 1\n" for role in ROLES))
    for role in ROLES:
        save_file({"gain": torch.ones(1)}, f"{role}.safetensors")
    install("1.0", gains)
    knobs, settings = importlib.import_module("knobs"), {"loss": "loss.py:loss"}
    study.experiment["metrics"] = ["metric.py:error"]
    study.train |= {"optimiser": "sgd", "lr": 0.1}
    threads = torch.get_num_threads()
    harmful = {
        "code": lambda role: edit(ROLES[role], "1.0 *", "0.95 *"),
        "variable": lambda role: monkeypatch.setenv(role.upper(), "0.97"),
        "appearing file": lambda role: Path(f"{role}.flag").touch(),
        "compiled reader": lambda role: save_file({"gain": torch.tensor([1.04])}, f"{role}.safetensors"),
        "package": lambda role: gains.update({role: 1.07}) or install(f"2.{rng.randrange(99)}", gains),
        "monkeypatch": lambda role: setattr(knobs, role, lambda: 0.98),
    }
    harmless = {
        "comment": lambda role: edit(ROLES[role], "def gain", "# A note.\ndef gain"),
        "hint": lambda role: (
            edit(ROLES[role], "def gain()", "def gain() -> Optional[float]"),
            edit(ROLES[role], "variable =", "variable: float ="),
            edit(ROLES[role], "import os", "from typing import Optional\nimport os"),
        ),
        "default": lambda role: settings.update(args={"gate": True}),
    }
    changes = [(kind, role) for kind in harmful | harmless for role in ROLES]
    before = study.scores(rows=[module(**settings)])
    for kind, role in rng.sample(changes, len(changes)):
        (harmful | harmless)[kind](role)
        trainings, options = study.trainings, {"rows": [module(**settings)]}
        scores = study.scores(**options)
        assert scores == study.fresh_scores(**options), (kind, role)
        assert (scores != before) == (kind in harmful), (kind, role)
        assert study.trainings - trainings == (kind in harmful and role != "metric"), (kind, role)
        before = scores
    trainings = study.trainings
    torch.set_num_threads(threads + 2)
    try:
        assert (study.scores(**options), study.trainings) == (before, trainings)
    finally:
        torch.set_num_threads(threads)
