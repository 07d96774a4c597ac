"""The made-up data on which results are replayed."""

import numpy as np
import pytest
import torch

from benchmark.training.examples import example_batch, example_input
from methods.facts import Contract, PartSpec
from zoomkit.tiling import Box


def spec(**settings):
    return PartSpec(implementation="", scale=4, train=None, **{"domain_in": "rgb", "domain_out": "rgb"} | settings)


@pytest.mark.parametrize(
    ("domain_in", "domain_out", "low", "high"),
    [("rgb", "rgb", (3, 32), (3, 128)), ("raw", "rgb", (4, 16), (3, 128)), ("raw", "raw", (4, 16), (4, 64))],
)
def test_a_batch_is_laid_out_as_training_crops_are(domain_in, domain_out, low, high):
    batch = example_batch(spec(domain_in=domain_in, domain_out=domain_out), 2, 32)
    assert (batch.input.pixels.shape[1:3], batch.target.shape[1:3]) == (low, high)
    assert batch.confidence.shape == (2, 1, high[1], high[1])
    assert len(batch.input.sensors) == (2 if domain_in == "raw" else 0)
    assert 0 < batch.target.min() < batch.target.max() < 1
    assert batch.target.std(dim=1).mean() > 0.02
    assert 0.2 < batch.confidence.mean() < 0.9


@pytest.mark.parametrize(("tele", "box"), [(True, Box(12, 12, 20, 20)), ("whole", Box(0, 0, 32, 32))])
def test_a_batch_has_the_view_that_its_part_asks_for(tele, box):
    batch = example_batch(spec(tele=tele), 1, 32)
    assert batch.input.overlap == box
    assert torch.equal(batch.input.tele, batch.target[box.times(4).index])


def test_an_input_neither_uses_nor_moves_the_global_generator():
    contract = Contract("rgb", "rgb", 0, tele=True)
    np.random.seed(1)
    first, (view,) = example_input(contract, 2, "raw", 80)
    assert np.random.random() == np.random.RandomState(1).random()
    assert np.array_equal(example_input(contract, 2, "raw", 80)[0].pixels, first.pixels)
    assert (first.size, view.box, view.pixels.shape) == ((80, 80), Box(20, 20, 60, 60), (3, 80, 80))
