"""The numbers of a replay, and when two replays agree."""

import pytest
import torch

from benchmark.stages.replay import GRADIENTS, differences
from benchmark.store.records import Replay
from benchmark.training.one_step import sketch


def replay(tensors, arithmetic="here", name="weights"):
    return Replay(numbers={name: sketch(tensors)}, arithmetic=arithmetic)


@pytest.mark.parametrize("seed", range(20))
def test_a_sketch_moves_with_any_change_and_not_with_rounding(seed):
    torch.manual_seed(seed)
    tensors = [0.05 * torch.randn(int(size)) for size in torch.randint(2, 30_000, (4,))]
    mask, indexes = torch.tensor([0, -torch.inf]), torch.arange(50) * 1000
    then = replay([*tensors, mask, indexes])
    rounded = [tensor * (1 + 1e-7 * torch.randn_like(tensor)) for tensor in tensors]
    assert not differences(then, replay([*rounded, mask, indexes]))
    one_value = tensors[0].clone()
    one_value[torch.randint(len(one_value), ())] += 0.01
    for changed in (one_value, tensors[0].flip(0), tensors[0] + 1e-3, -tensors[0], tensors[0][1:]):
        assert differences(then, replay([changed, *tensors[1:], mask, indexes])) == ["weights"]


@pytest.mark.parametrize(("name", "rounding", "change"), [("weights", 1e-5, 1e-3), (GRADIENTS, 1e-2, 0.2)])
def test_another_processor_may_round_otherwise(name, rounding, change):
    values = torch.linspace(-0.1, 0.1, 5000)
    then = replay([values], name=name)
    assert differences(then, replay([values * (1 + rounding)], "here", name))
    assert not differences(then, replay([values * (1 + rounding)], "there", name))
    assert differences(then, replay([values * (1 + change)], "there", name))


def test_a_failed_replay_shows_no_difference_and_a_missing_number_does():
    then = replay([torch.ones(3)])
    assert not differences(then, Replay(failure="no GPU")) and not differences(Replay(failure="no GPU"), then)
    assert differences(then, Replay(arithmetic="here")) == ["weights"]
