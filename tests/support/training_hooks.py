"""Looking into trainings that run in the test's own process."""

from pathlib import Path

import torch
from helpers import read_manifest

from benchmark.training.callbacks import SeededSteps
from benchmark.training.one_step import Step

# Code for a script or a notebook, after which `loaded` has an item for each batch that came from a loader.
NOTE_LOADERS = """
from benchmark.training import loaders
loaded, receive = [], loaders._Loader.receive
loaders._Loader.receive = lambda loader: (receive(loader), loaded.append(1))[0]
"""


def weights(out):
    return {
        path.parent.name: torch.load(path, weights_only=True) for path in Path(out).glob("_store/parts/*/weights.pt")
    }


def stopping(monkeypatch, at_step, how):
    """Calls `how` in one step of each fit, and lists the steps that run. A replay's step is none of them."""
    steps, original = [], SeededSteps.on_train_batch_start

    def hook(self, trainer, part, batch, index):
        if not any(isinstance(callback, Step) for callback in trainer.callbacks):
            steps.append(index)
            if index == at_step:
                how()
        original(self, trainer, part, batch, index)

    monkeypatch.setattr(SeededSteps, "on_train_batch_start", hook)
    return steps


def only_part(run):
    (part,) = read_manifest(run)["parts"].values()
    return part["record"]


def only_weights(run):
    (key,) = read_manifest(run)["parts"]
    return torch.load(Path(run).parent / "_store/parts" / key / "weights.pt", weights_only=True)


def logged(record, name):
    return {int(point["step"]): point[name] for point in record["curve"] if name in point}
