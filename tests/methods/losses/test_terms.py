"""What the terms compute where BasicSR has no equal, and what a mask does to them."""

import numpy as np
import pytest
import torch
from torch import nn

from benchmark.scoring import fidelity, perceptual
from benchmark.stages.parts import build_part
from benchmark.training.examples import example_batch
from methods.edsr.facts import Edsr
from methods.interface import Batch, Input
from methods.losses.adversary import build_critic, judge
from methods.losses.facts import Gan, Loss
from methods.losses.objective import Objective

CPU = torch.device("cpu")
SPEC = Edsr(width=4, blocks=1).parts(2)["network"]
SHALLOW = {"network": "vgg16", "layers": "relu2_1"}


def value_of(loss, prediction, batch, domain="rgb"):
    (value,) = Objective(Loss.model_validate(loss), domain, CPU)(prediction, batch).values()
    return value


def test_fft_ssim_and_lpips_equal_independent_ones(vgg16):
    target, prediction = (255 * example_batch(SPEC, 2, 16).target).round().byte().numpy()
    ours, theirs = (torch.tensor(image)[None] / 255 for image in (prediction, target))
    batch = Batch(Input(theirs, "rgb"), theirs, torch.ones(1, 1, 32, 32))
    spectrum = np.fft.rfft2(prediction / 255 - target / 255)
    assert value_of("fft", ours, batch) == pytest.approx(np.abs([spectrum.real, spectrum.imag]).mean(), abs=1e-5)
    assert 1 - value_of("ssim", ours, batch) == pytest.approx(
        fidelity.ssim(target, [prediction], None, 255)[0], abs=1e-5
    )
    model = perceptual.load(perceptual.VGG, CPU)
    assert value_of("lpips", ours, batch) == pytest.approx(model(ours, theirs, normalize=True).item(), abs=1e-5)


@pytest.mark.parametrize("name", ["l1", "l2", "charbonnier", "fft", "ssim", "perceptual", "style", "gan"])
def test_nothing_under_the_mask_has_any_effect(vgg16, name):
    def measure(prediction, target):
        batch = Batch(Input(target, "rgb"), target, mask)
        prediction.requires_grad_()
        if name == "gan":
            torch.manual_seed(0)
            gan = Gan(width=2, kind="relativistic")
            value = judge(gan, build_critic(gan, 3), prediction, batch).term
        else:
            value = value_of({name: SHALLOW if name in ("perceptual", "style") else 1}, prediction, batch)
        return value, torch.autograd.grad(value, prediction)[0]

    mask, images = torch.ones(2, 1, 24, 24), torch.rand(2, 2, 3, 24, 24)
    mask[..., 5:14, 8:] = 0
    value, gradient = measure(*images.clone())
    torch.testing.assert_close(measure(*torch.where(mask > 0, images, 1 - images)), (value, gradient))
    assert gradient.any() and not (gradient * (1 - mask)).any()


def test_raw_planes_are_rendered_for_vgg(vgg16):
    batch = example_batch(SPEC.but(domain_in="raw", domain_out="raw"), 1, 16)
    values = [value_of({"perceptual": SHALLOW}, gain * batch.target, batch, "raw") for gain in (1, 0.9, 0.5)]
    assert 0 == values[0] < values[1] < values[2]


@pytest.mark.parametrize("kind", ["plain", "relativistic", "hinge"])
def test_one_pass_over_each_image_gives_the_gradients_of_fresh_passes(kind):
    def step(**options):
        critic.zero_grad()
        verdict = judge(Gan(kind=kind, critic="torch.nn:Conv2d", **options), critic, prediction, batch)
        assert critic.weight.grad is None
        verdict.critic_loss.backward(inputs=[critic.weight])
        return verdict.term, torch.autograd.grad(verdict.term, prediction), critic.weight.grad

    batch, critic, passes = example_batch(SPEC, 2, 16), nn.Conv2d(3, 1, 3), []
    prediction = torch.rand_like(batch.target, requires_grad=True)
    critic.register_forward_hook(lambda *arguments: passes.append(1))
    shared = step()
    assert len(passes) == 2
    torch.testing.assert_close(shared, step(fresh_passes=True))


def test_a_part_needs_neither_vgg_nor_a_critic_to_predict():
    part = build_part(Edsr(width=4, blocks=1, loss={"perceptual": 1, "gan": 1}).parts(2)["network"], {})
    assert part(example_batch(SPEC, 1, 16).input).shape == (1, 3, 32, 32)
    assert part.state_dict().keys() == build_part(SPEC, {}).state_dict().keys()
