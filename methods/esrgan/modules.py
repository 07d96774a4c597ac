from spandrel.architectures.ESRGAN import ESRGAN
from torch import nn

from baselines.common import start_passing, start_silent
from methods.esrgan.facts import Esrgan
from methods.losses.facts import Loss
from methods.modules import NetworkPart


class Pretraining(NetworkPart[Esrgan]):
    def build(self) -> nn.Module:
        network = ESRGAN(num_filters=self.settings.width, num_blocks=self.settings.blocks, scale=4)
        if self.settings.warm_start:
            layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
            start_passing(layers[0], *layers[-4:])
            start_silent(layers[-5])
        return network


class Adversarial(NetworkPart[Esrgan]):
    def chosen_loss(self) -> Loss:
        return self.settings.adversarial_loss()
