"""A method from outside the project, with a part that starts from another, and ways to fail."""

import torch
from torch import nn

from methods.facts import Contract, Facts, Method, PartSpec
from methods.interface import Part, Zoomer
from zoomkit.nets.resample import Bicubic
from zoomkit.settings import Settings


class GainSettings(Settings):
    broken: bool


class Gain(Method):
    facts = Facts(name="gain", title="Gain", implementation="outside_method:GainZoomer")

    broken: bool = False

    def contract(self, scale, data):
        return Contract("rgb", "rgb", halo=2)

    def parts(self, scale):
        given = PartSpec(
            implementation="outside_method:Given", scale=scale, domain_in="rgb", domain_out="rgb", train=None
        )
        tuned = given.but(
            implementation="outside_method:Tuned",
            train=self.train,
            starts_from=("given",),
            pairs="bicubic",
            settings=GainSettings(broken=self.broken),
        )
        return {"given": given, "tuned": tuned}


class Given(Part):
    def __init__(self, spec, parents):
        super().__init__(spec, parents)
        self.gain = nn.Parameter(torch.tensor(0.5))


class Tuned(Part):
    def __init__(self, spec, parents):
        super().__init__(spec, parents)
        self.gain, self.enlarge = parents["given"].gain, Bicubic("rgb", spec.scale)

    def forward(self, pixels):
        return self.gain * self.enlarge(pixels)

    def loss(self, batch):
        return (self(batch.input.pixels) - batch.target).abs().mean() * (torch.nan if self.spec.settings.broken else 1)


class GainZoomer(Zoomer):
    def predict(self, tile, state):
        return self.parts["tuned"](tile.pixels)
