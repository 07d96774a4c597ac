"""RLFN, SMFANet, SPAN and IMDN against published counts and spandrel. Their scores are checked with `verify`."""

import pytest
import torch
from spandrel.architectures.SPAN import SPAN

from benchmark.stages.parts import start_part
from methods.catalogue import find_method
from methods.interface import Batch, Input
from zoomkit.errors import UserError
from zoomkit.nets.resample import Bicubic

NAMES = ("rlfn", "smfanet", "span", "imdn")


def part_of(name, scale=4, **settings):
    torch.manual_seed(0)
    return start_part(find_method(name)(**settings).parts(scale)["network"], {})


def count(part):
    return sum(parameter.numel() for parameter in part.parameters())


def smooth(height, width):
    return Bicubic("rgb", 4)(torch.rand(1, 3, height // 4, width // 4)).clamp(0, 1)


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("rlfn", {}, 543_740),
        ("imdn", {}, 715_176),
        ("smfanet", {}, 197_328),
        ("smfanet", {"width": 48, "blocks": 12}, 495_888),
    ],
)
def test_the_default_sizes_are_those_of_the_released_files(name, settings, expected):
    assert count(part_of(name, **settings)) == expected


def test_span_equals_spandrels_both_as_branches_and_folded(tmp_path):
    torch.manual_seed(0)
    theirs, pixels = SPAN(num_in_ch=3, num_out_ch=3, feature_channels=48), torch.rand(1, 3, 9, 11)
    torch.save({"params": theirs.state_dict()}, tmp_path / "span.pth")  # Its fused copies are still random.
    folded, branched = part_of("span", weights=tmp_path / "span.pth"), part_of("span")
    branched.network.load_state_dict({k: v for k, v in theirs.state_dict().items() if "eval_conv" not in k})
    expected = theirs.train()(pixels)
    for part in (folded, branched):
        assert torch.allclose(part.network(pixels), expected, atol=1e-4)
    assert round(count(folded), -3) == 426_000


@pytest.mark.parametrize("name", NAMES)
def test_a_warm_start_interpolates_and_every_parameter_learns(name):
    part, pixels = part_of(name, 3, width=8, warm_start=True), smooth(16, 20)
    target = Bicubic("rgb", 3)(pixels)
    assert (part.network(pixels) - target)[..., 6:-6, 6:-6].abs().mean() < 0.02
    part.loss(Batch(Input(pixels, "rgb"), target, torch.ones_like(target[:, :1]))).backward()
    assert all(parameter.grad.isfinite().all() for parameter in part.parameters())


@pytest.mark.parametrize("name", NAMES)
def test_a_file_decides_the_size_and_loads_whole_or_not_at_all(name, tmp_path):
    own, path = part_of(name, width=8).network, tmp_path / "weights.pth"
    torch.save(state := own.state_dict(), path)
    pixels = smooth(8, 12)  # No input is smaller.
    assert torch.allclose(part_of(name, weights=path).network(pixels), own(pixels), atol=1e-4)
    with pytest.raises(UserError, match="another network or scale"):
        part_of(name, 2, weights=path)
    for lost in (list(state)[1], list(state)[len(state) // 2]):
        torch.save({key: tensor for key, tensor in state.items() if key != lost}, path)
        with pytest.raises(UserError, match="it lacks"):
            part_of(name, weights=path)
