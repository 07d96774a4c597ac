"""The adversarial term of a `Loss`: its critic, and one step's passes through that critic."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from methods.catalogue import find_class, repository_of
from methods.interface import Batch
from methods.losses.facts import Gan
from methods.losses.objective import masked, target_of
from methods.provenance.scripts import as_its_own_script
from zoomkit.nets.checkpoints import load_whole, read_state
from zoomkit.nets.losses.adversarial import GanLoss
from zoomkit.nets.losses.critics import UNetCritic, VggCritic

Logits = list[Tensor]  # One tensor for each scale at which the critic judges.


def build_critic(gan: Gan, channels: int) -> nn.Module:
    critic: nn.Module
    if gan.critic == "unet":
        critic = UNetCritic(channels, gan.width, gan.skips).to(memory_format=torch.channels_last)
    elif gan.critic == "vgg":
        critic = VggCritic(channels, gan.width, gan.size).to(memory_format=torch.channels_last)
    else:
        kind = find_class(gan.critic, in_repository=True)
        with as_its_own_script(repository_of(gan.critic)):
            critic = kind(**gan.args)
    if gan.critic_weights:
        load_whole(critic, read_state(gan.critic_weights), gan.critic_weights, "the critic")
    return critic.train()


@dataclass(frozen=True)
class Verdict:
    """What the critic made of one batch."""

    term: Tensor | None  # The generator's weighted term. Its gradient no longer passes through the critic.
    critic_loss: Tensor
    real: Tensor  # The mean logit of the targets.
    fake: Tensor  # The mean logit of the predictions.


def judge(gan: Gan, critic: nn.Module, prediction: Tensor, batch: Batch) -> Verdict:
    """Returns both losses. There is no term for a prediction that needs no gradient.

    The critic does not change between the two losses, so by default both come from one pass over each image.
    """
    losses = GanLoss(gan.kind, gan.real_label, gan.fake_label)
    shown, target = masked(prediction, batch), masked(target_of(gan, batch), batch)
    image = shown.detach().requires_grad_(shown.requires_grad)
    # The passes of the VGG-style critic are all the same, so it never needs fresh ones.
    shares_passes = not gan.fresh_passes or gan.critic == "vgg"
    real: Logits = []
    fake: Logits = []
    term = None
    if shown.requires_grad:
        if losses.is_relativistic:
            with torch.set_grad_enabled(shares_passes):
                real = _logits(gan, critic, target)
        fake = _logits(gan, critic, image)
        value = gan.weight * _mean(map(losses.of_generator, fake, real) if real else map(losses.of_generator, fake))
        # Only the image's gradient is computed here, and none for the critic's weights.
        (gradient,) = torch.autograd.grad(value, image, retain_graph=shares_passes)
        carrier = (shown * gradient).sum()
        term = value.detach() + (carrier - carrier.detach())
    level: Logits = []
    if not shares_passes:  # The order of the passes is BasicSR's.
        real, fake = [], []
        if losses.is_relativistic:
            with torch.no_grad():
                level = _logits(gan, critic, image)
    real = real or _logits(gan, critic, target)
    fake = fake or _logits(gan, critic, image.detach())
    critic_loss = _mean(map(losses.of_critic, fake, real, level or fake))
    return Verdict(term, critic_loss, _mean(real).detach(), _mean(fake).detach())


def _logits(gan: Gan, critic: nn.Module, image: Tensor) -> Logits:
    """A critic of the user's may return a list with one item for each scale, and in each its features before that."""
    if ":" not in gan.critic:
        return [critic(image.contiguous(memory_format=torch.channels_last))]
    with as_its_own_script(repository_of(gan.critic)):
        output = critic(image.clone(memory_format=torch.contiguous_format))
    scales = output if isinstance(output, list | tuple) else [output]
    return [scale[-1] if isinstance(scale, list | tuple) else scale for scale in scales]


def _mean(tensors: Iterable[Tensor]) -> Tensor:
    return torch.stack([tensor.mean() for tensor in tensors]).mean()
