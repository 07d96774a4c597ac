from typing import Any

from spandrel.architectures.ESRGAN import ESRGAN
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import start_passing, start_silent
from baselines.esrgan import discriminator, relativistic_loss
from methods.esrgan.facts import Esrgan
from methods.interface import Batch, optimiser_for
from methods.modules import NetworkPart
from zoomkit.nets.vgg import VggFeatures


class Pretraining(NetworkPart[Esrgan]):
    def build(self) -> nn.Module:
        network = ESRGAN(num_filters=self.settings.width, num_blocks=self.settings.blocks, scale=4)
        if self.settings.warm_start:
            layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
            start_passing(layers[0], *layers[-4:])
            start_silent(layers[-5])
        return network


class Adversarial(NetworkPart[Esrgan]):
    automatic_optimization = False

    def setup(self, stage: str) -> None:
        """What only training needs."""
        self.critic = discriminator(self.settings.critic_width)
        backbone = self.settings.perceptual
        last = "conv5_4" if backbone == "vgg19" else "conv5_3"
        self.features = None if backbone == "none" else VggFeatures(backbone, [last])

    def teardown(self, stage: str) -> None:
        del self.critic

    def configure_optimizers(self) -> Any:
        return [optimiser_for(each.parameters(), self.spec) for each in (self.network, self.critic)]

    def training_step(self, batch: Batch, index: int) -> Tensor:
        fake, real = self(batch.input), batch.target
        loss = self.settings.pixel_weight * (batch.confidence * (fake - real).abs()).mean()
        if self.features:
            loss = loss + F.l1_loss(self.features(fake)[0], self.features(real)[0])
        loss = loss + 0.005 * relativistic_loss(self.critic(fake), self.critic(real).detach())
        self.descend(loss, 0)
        critic_loss = relativistic_loss(self.critic(real), self.critic(fake.detach()))
        self.descend(critic_loss, 1)
        self.log_dict({"train/loss": loss, "train/critic": critic_loss}, batch_size=len(real))
        return loss.detach()
