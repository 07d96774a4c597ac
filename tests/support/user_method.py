"""A user's project: a method in two files with a data file, which counts its own trainings."""

from pathlib import Path

from helpers import SMOKE, read_scores, save, texture, write_experiment

METHOD = """
import torch
from arch import Net

from zoombench import Bicubic, Facts, NetworkMethod, Part


class Mine(NetworkMethod):
    facts = Facts(name="mine", title="Mine")
    part = f"{__name__}:MinePart"

    width: int = 4

    def halo(self, scale):
        return 2

    def strength(self):
        return 1.0


class MinePart(Part):
    def __init__(self, spec, parents):
        super().__init__(spec, parents)
        self.enlarge, self.net = Bicubic("rgb", spec.scale), Net(spec.settings.width, spec.scale)

    def on_train_start(self):
        with open("trainings.log", "a") as log:
            log.write("x")

    def forward(self, low):
        return self.enlarge(low.pixels) + self.spec.settings.strength() * self.net(low.pixels)

    def loss(self, batch):
        return (self(batch.input) - batch.target).abs().mean()
"""
ARCH = """
from pathlib import Path

import torch
from torch import nn

GAIN = 0.10


def squash(x):
    return torch.tanh(1.0 * x)


class Net(nn.Sequential):
    def __init__(self, width, scale):
        super().__init__(nn.Conv2d(3, width, 3, padding=1), nn.Conv2d(width, 3 * scale**2, 1), nn.PixelShuffle(scale))
        self.offset = float(Path(__file__).with_name("offset.txt").read_text())

    def forward(self, x):
        return GAIN * squash(super().forward(x)) + self.offset
"""
MINE = {"method": "mine.py"}


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new, 1))


class Project:
    """It lives in the working folder."""

    def __init__(self, cli):
        self.cli = cli
        for index in range(3):
            save(Path("photos of mine", f"scene{index}.png"), texture(index, 96, 96))
        for name, text in {"mine.py": METHOD, "arch.py": ARCH, "offset.txt": "0.01", "trainings.log": ""}.items():
            Path(name).write_text(text)
        self.experiment(MINE)

    def experiment(self, *rows, **keys):
        defaults = {"data": "photos of mine", "simulation": {"training_pairs": 1}, "train": {"steps": 2}}
        write_experiment("e.yaml", *rows, **defaults | keys)

    def run(self, *options, code=0):
        result = self.cli("run", "e.yaml", *SMOKE, *options)
        assert result.code == code, result.err
        return result

    def scores(self, *options, out="runs"):
        self.run("--out", out, *options)
        return [row["value"] for row in read_scores(Path(out, "e")) if row["metric"] == "psnr"]

    def fresh_scores(self, *options):
        """From an empty folder, whose training is not counted."""
        log = Path("trainings.log").read_text()
        scores = self.scores(*options, out=f"fresh{len(list(Path().glob('fresh*')))}")
        Path("trainings.log").write_text(log)
        return scores

    @property
    def trainings(self):
        return len(Path("trainings.log").read_text())
