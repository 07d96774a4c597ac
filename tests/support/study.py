"""A researcher's folder with a plain network, a loss, a callback and a metric, run without any tables or figures."""

from dataclasses import replace
from pathlib import Path

from helpers import stamps, write_pair

from benchmark import api
from benchmark.commands.run import read_request
from methods.provenance.loading import fresh_code

TOP = "import os, random\nimport numpy as np\nimport torch\nfrom torch import nn\n"
NETWORK = """
class Net(nn.Module):
    def __init__(self, scale, gate=True):
        super().__init__()
        self.scale, self.head, self.tail = scale, nn.Conv2d(3, 4, 3, padding=1), nn.Conv2d(4, 3 * scale**2, 1)
        {init}

    def forward(self, x):
        detail = nn.functional.pixel_shuffle(self.tail(self.head(x).relu()), self.scale)
        y = nn.functional.interpolate(x, scale_factor=self.scale, mode="bicubic") + 0.1 * detail
        {forward}
"""
MODULE = {"method": "module", "settings": {"network": "net.py:Net"}}


def write_network(top="", init="pass", forward="return y", file="net.py"):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(TOP + top + NETWORK.format(init=init, forward=forward))


def write_callback(hook, body, top=""):
    text = f"from lightning import Callback\nclass Extra(Callback):\n    def {hook}:\n        {body}\n"
    Path("extra.py").write_text(f"{TOP}{top}\n{text}")
    return {"callbacks": ["extra.py:Extra"]}


def module(**settings):
    return MODULE | {"settings": MODULE["settings"] | settings}


class Study:
    """It lives in the working folder."""

    def __init__(self):
        for seed, split in enumerate(("train", "train", "val", "test")):
            self.add_pair(split, f"scene{seed}", seed)
        write_network()
        self.experiment = {"data": "data", "scales": [2], "metrics": ["psnr"], "rows": [MODULE]}
        self.train = {"steps": 3, "patch": 16, "batch": 2, "validate_every": 0}
        self._fresh_folders = 0

    def add_pair(self, split, name, seed):
        write_pair(f"data/{split}/LR/{name}.png", f"data/{split}/HR/{name}.png", seed, 2, size=(48, 48))

    def request(self, out="runs", reuse_stale="", jobs=1, **keys):
        experiment = self.experiment | {"train": self.train} | keys
        options = {"profile": "smoke", "wandb": "disabled", "show": False, "name": "study", "jobs": jobs}
        return read_request(experiment, {}, out=Path(out), reuse_stale=reuse_stale, **options)

    def run(self, **options):
        with fresh_code():
            asked = self.request(**options)
            return api.run(asked.config, asked.store, replace(asked.options, views=False))

    def scores(self, **options):
        finished = self.run(**options)
        assert not finished.failures, finished.failures
        return [value for series in finished.run.manifest.scores for value in series.values]

    def fresh_scores(self, **options):
        self._fresh_folders += 1
        return self.scores(out=f"fresh{self._fresh_folders}", **options)

    def failure(self, **options):
        return next(iter(self.run(**options).failures.values())).message

    @property
    def trainings(self):
        return len(stamps("runs", "parts"))
