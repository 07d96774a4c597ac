"""A replay leaves nothing behind: no file of the user's changes, and the real training is as it would be without it."""

import os
import threading
from pathlib import Path

import pytest
from study import TOP, module, write_callback, write_network

from benchmark.stages.tasks import MethodTask

pytestmark = pytest.mark.slow

AT_A_STEPS_END = "on_train_batch_end(self, trainer, part, outputs, batch, index)"
WRITERS = """
import cv2, logging, pathlib, shutil, threading
from safetensors.torch import save_file
from torch import save
LOG = open("opened on import.txt", "a", buffering=1)
"""


def files():
    own = (path for path in Path().rglob("*") if path.parts[0] not in ("runs", "data") and path.suffix != ".py")
    return {str(path): path.read_bytes() if path.is_file() else None for path in own}


@pytest.fixture
def without_replays(monkeypatch, study):
    """Call it for the scores that the same code gives when nothing is replayed."""

    def scores(**options):
        with monkeypatch.context() as patch:
            patch.setattr(MethodTask, "replay_to_record", lambda *arguments: None)
            patch.setattr(MethodTask, "replays_as", lambda *arguments: True)
            return study.fresh_scores(**options)

    return scores


@pytest.mark.parametrize(
    "writing",
    [
        "print(index, file=open('log.txt', 'a')); pathlib.Path('step.txt').write_text(str(index))",
        "print(index, file=LOG)",
        "logging.FileHandler('log.txt').emit(logging.makeLogRecord({'msg': index}))",
        "save(index, 'last.pt')",
        "save_file({'index': torch.tensor(index)}, 'last.safetensors')",
        "cv2.imwrite('picture.png', np.full((2, 2), index, np.uint8))",
        "shutil.rmtree('kept', ignore_errors=True); os.mkdir('kept'); np.save(f'kept/{index}', 1)",
        "index or os.makedirs(f'runs of mine/{len(list(pathlib.Path().glob(\"runs of mine/*\")))}')",
    ],
)
def test_a_hooks_files_are_those_of_the_real_training(study, without_replays, writing, tmp_path):
    study.train |= write_callback(AT_A_STEPS_END, writing, WRITERS)
    study.run()
    after_training = files()
    study.run()
    assert (files(), study.trainings) == (after_training, 1)
    for path in sorted(after_training, reverse=True):
        os.rmdir(path) if after_training[path] is None else os.remove(path)  # noqa: PTH106, PTH107
    without_replays()
    assert {path: content for path, content in files().items() if not path.startswith("fresh")} == after_training


def test_a_hook_that_logs_first_is_still_replayed(study, monkeypatch):
    steering = "part.network.tail.bias.data *= float(dict(os.environ).get('GA' + 'IN', 1))"
    study.train |= write_callback(AT_A_STEPS_END, f"open('log.txt', 'a').write('x'); {steering}")
    first = study.scores()
    monkeypatch.setenv("GAIN", "0.5")
    assert first != study.scores() == study.fresh_scores()


def test_callbacks_see_no_crash_and_start_no_thread(study):
    hooks = "on_exception(self, *rest):\n        raise SystemExit\n    def on_train_start(self, *rest)"
    starting = "threading.Thread(target=os.mkdir, args=[f'thread {threading.active_count()} {id(self)}']).start()"
    study.train |= write_callback(hooks, starting, "import threading")
    study.run()
    for thread in threading.enumerate():
        if thread.name.endswith("(mkdir)") and thread.is_alive():
            thread.join()
    assert len(list(Path().glob("thread *"))) == 1


# Each makes the loss depend on what its module kept from the first call.
KEEPING = {
    "global": "kept = None\ndef first(x):\n    global kept\n    kept = x if kept is None else kept\n    return kept",
    "dict": "kept = {}\ndef first(x):\n    return kept.setdefault('x', x)",
    "class": "class Kept:\n    x = None\ndef first(x):\n    Kept.x = Kept.x or x\n    return Kept.x",
    "object": "kept = nn.Module()\ndef first(x):\n    kept.x = getattr(kept, 'x', x)\n    return kept.x",
    "cache": "import functools\nbox = functools.cache(list)\ndef first(x):\n    box().append(x)\n    return box()[0]",
    "default": "def first(x, kept=[]):\n    kept.append(x)\n    return kept[0]",
    "tensor": "kept = torch.zeros(())\ndef first(x):\n    return float(kept.add_(x * (kept == 0)))",
    "generator": "rng = np.random.default_rng(0)\ndef first(x):\n    return rng.random()",
    "file": "def first(x):\n    os.path.exists('x.npy') or np.save('x.npy', x)\n    return float(np.load('x.npy'))",
}


@pytest.mark.parametrize("kept", KEEPING)
def test_what_a_module_keeps_comes_from_the_real_training(study, without_replays, kept, capsys):
    loss = "def loss(a, b):\n    return (a - b - first(float(b.mean()))).square()\n"
    Path("loss.py").write_text(f"{TOP}{KEEPING[kept]}\n{loss}")
    study.train |= {"optimiser": "sgd", "lr": 1.0}
    study.experiment["rows"] = [module(loss="loss.py:loss")]
    first = study.scores()
    assert ("cannot be replayed" in capsys.readouterr().err) == (kept == "file")
    Path("x.npy").unlink(missing_ok=True)
    assert first == without_replays()
    if kept != "file":
        assert study.scores(seeds=2) == study.fresh_scores(seeds=2)


def test_a_module_that_the_replay_imports_stays_registered(study):
    Path("registry.py").write_text("GAINS = {}\n")
    Path("late.py").write_text("import registry\nregistry.GAINS['late'] = 0.9\nopen('imports.txt', 'a').write('x')\n")
    write_network("import registry", "import late; self.gain = registry.GAINS['late']", "return y * self.gain")
    assert len(study.scores(seeds=2)) == 2
    assert Path("imports.txt").read_text() == "x"
