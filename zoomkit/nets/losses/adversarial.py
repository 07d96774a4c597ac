"""The two losses of a GAN, as functions of the critic's logits."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class GanLoss:
    """`kind` is `plain`, `hinge` or `least-squares`, or `relativistic` or `relativistic-least-squares`.

    A relativistic loss takes each logit relative to the mean of the other side's (Jolicoeur-Martineau, 2019).
    """

    kind: str = "plain"
    real_label: float = 1
    fake_label: float = 0

    @property
    def is_relativistic(self) -> bool:
        return self.kind.startswith("relativistic")

    def of_generator(self, fake: Tensor, real: Tensor | None = None) -> Tensor:
        """Only a relativistic loss needs the real images' logits."""
        if self.kind == "hinge":
            return -fake.mean()
        if not self.is_relativistic:
            return self._distance(fake, self.real_label)
        assert real is not None
        real = real.detach()
        passing = self._distance(fake - real.mean(), self.real_label)
        return (passing + self._distance(real - fake.mean(), self.fake_label)) / 2

    def of_critic(self, fake: Tensor, real: Tensor, fake_level: Tensor | None = None) -> Tensor:
        """As in BasicSR, no gradient passes through the means. `fake_level` may replace `fake` in its mean."""
        if self.kind == "hinge":
            return F.relu(1 - real).mean() + F.relu(1 + fake).mean()
        if not self.is_relativistic:
            return self._distance(real, self.real_label) + self._distance(fake, self.fake_label)
        fake_mean, real_mean = (fake if fake_level is None else fake_level).detach().mean(), real.detach().mean()
        accepting = self._distance(real - fake_mean, self.real_label)
        return (accepting + self._distance(fake - real_mean, self.fake_label)) / 2

    def _distance(self, logits: Tensor, label: float) -> Tensor:
        measure = F.mse_loss if self.kind.endswith("least-squares") else F.binary_cross_entropy_with_logits
        return measure(logits, torch.full_like(logits, label))
