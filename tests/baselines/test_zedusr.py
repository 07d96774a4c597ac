"""The dual-lens networks, ZeDuSR's two stages, and the degradations."""

import cv2
import numpy as np
import pytest
import torch
from helpers import photo, texture
from scipy.ndimage import map_coordinates
from torch.nn.functional import avg_pool2d
from torchvision.ops import deform_conv2d

from baselines.dcsr.network import Dcsr
from baselines.matching import most_alike_window
from baselines.selfdzsr.generator import AuxiliaryGenerator
from baselines.selfdzsr.layers import TAPS, DeformableConv
from baselines.selfdzsr.matcher import Matcher
from baselines.selfdzsr.network import SelfDzsr
from baselines.selfdzsr.training import aligned_pair, noisy_guide, random_views
from baselines.zedusr import networks
from baselines.zedusr.alignment import _Keeper, learn_flow
from baselines.zedusr.fitting import align, draw_boxes
from baselines.zedusr.settings import Alignment
from benchmark.config.building import profile_settings
from methods.dcsr.facts import Dcsr as DcsrMethod
from methods.dcsr.modules import training_views
from methods.interface import Batch, Input
from zoomkit.imaging.alignment.tele import match_covariance
from zoomkit.imaging.degrade import degrade, gaussian
from zoomkit.nets.resample import sample_at
from zoomkit.tiling import Box


@pytest.mark.parametrize(
    ("build", "published"),
    [
        (lambda: networks.FlowNet(64), 7_010_938),
        (lambda: networks.spatial_critic(64), 2_759_489),
        (lambda: networks.frequency_critic(64), 1_852_993),
        (lambda: networks.RcanBackbone(2, 64, 10, 20, False), 15_444_643),
        (lambda: networks.RcanBackbone(4, 64, 10, 20, False), 15_592_355),
        (lambda: networks.RcanBackbone(2, 64, 5, 3, False), 1_489_343),
        (lambda: networks.VdsrBackbone(2, 64, 20), 667_008),
        (lambda: Dcsr(64, 4), 3_193_384),
        (lambda: SelfDzsr(2, 64, 16), 1_885_817),
        (lambda: SelfDzsr(4, 64, 16), 2_054_265),
        (lambda: AuxiliaryGenerator(2, 64), 515_727),
        (lambda: AuxiliaryGenerator(4, 64), 630_927),
        (lambda: Matcher(64), 1_110_656),
    ],
)
def test_published_sizes(build, published):
    assert sum(parameter.numel() for parameter in build().parameters()) == published


def test_warping_agrees_with_scipy_up_to_the_edges():
    torch.manual_seed(0)
    image, flow = torch.rand(1, 1, 9, 14), 3 * torch.randn(1, 2, 9, 14)
    wanted = map_coordinates(image[0, 0], np.indices((9, 14)) + flow[0].flip(0).numpy(), order=1, mode="nearest")
    assert abs(sample_at(image, flow)[0, 0].numpy() - wanted).max() < 1e-5
    assert (sample_at(image, 0 * flow) - image).abs().max() < 1e-5


def test_the_deformable_convolution_agrees_with_torchvision():
    torch.manual_seed(0)
    x, layer, offsets = torch.rand(2, 3, 7, 8), DeformableConv(3, bias=True), torch.randn(2, 9, 2, 7, 8)
    ours = layer(x, torch.tensor(TAPS)[..., None, None] + offsets)
    assert (ours - deform_conv2d(x, offsets.flatten(1, 2), layer.weight, layer.bias, padding=1)).abs().max() < 1e-4


def scene(seed, height, width):
    return torch.tensor(texture(seed, height, width)).permute(2, 0, 1)[None] / 255


def test_a_tile_finds_its_window_of_the_tele_view():
    tele, box = scene(0, 192, 320), Box.at(48, 160, 64, 96)
    assert most_alike_window(avg_pool2d(tele[box.index], 2), tele, zoom=2, by_histogram=False) == box
    assert most_alike_window(tele[box.index].flip(3), tele, zoom=1, by_histogram=True) == box
    assert most_alike_window(scene(1, 200, 100), tele, zoom=1, by_histogram=True).shape == (192, 100)


def test_dcsrs_reference_is_as_large_as_its_target_and_at_most_30_pixels_from_it():
    crop = DcsrMethod(train={"patch": 128}).parts(2)["network"].train.patch
    places = torch.tensor(np.indices((2 * crop, 2 * crop), np.int16)).expand(300, -1, -1, -1)
    torch.manual_seed(0)
    low, reference, target = training_views(Batch(Input(places[..., ::2, ::2], "rgb", tele=places), places, places))
    assert (low.shape[2:], reference.shape[2:], target.shape[2:]) == ((128, 128), (256, 256), (256, 256))
    assert {tuple(shift) for shift in (reference - target)[..., 9, 9].tolist()} == {(n, n) for n in range(31)}


def test_selfdzsrs_target_is_warped_onto_its_input():
    truth = scene(2, 128, 128)
    low, target = aligned_pair(avg_pool2d(truth, 2), truth.roll((3, -5), (2, 3)), 8)
    assert low.shape[2:] == (48, 48)
    assert (target - truth[..., 16:-16, 16:-16]).abs().mean() < 0.2 * (truth.roll((3, -5), (2, 3)) - truth).abs().mean()


def test_selfdzsr_trains_with_a_random_piece_of_its_target_and_a_noisy_guide():
    torch.manual_seed(0)
    target = torch.rand(200, 3, 32, 32)
    low = avg_pool2d(target, 2)
    views = random_views(low, target)
    assert views.reference.shape == low.shape
    assert torch.allclose(views.centre_pair[0], avg_pool2d(views.reference, 2))
    pasted = {sample: place for sample, place in enumerate(views.places) if place}
    assert 40 < len(pasted) < 80
    assert len(set(pasted.values())) > 20
    assert all(torch.equal(views.pasted[n], target[n][place.times(2).index]) for n, place in pasted.items())
    noise = 255 * noisy_guide(torch.full_like(low, 0.5), torch.full_like(target, 0.5)).std(dim=(1, 2, 3))
    assert noise.min() < 3 < 20 < noise.max() < 33


@pytest.mark.slow
def test_the_learned_warp_halves_a_planted_misalignment(vgg16):
    """With the quick profile's settings, and so with all four losses."""
    fixed = torch.tensor(texture(3, 64, 96)).permute(2, 0, 1)[None] / 255
    y, x = torch.meshgrid(torch.arange(64.0), torch.arange(96.0), indexing="ij")
    planted = torch.stack([1 + 1.5 * torch.sin(y / 14), 1.5 * torch.cos(x / 17)])[None]
    moving = fixed
    fixed = sample_at(moving, planted, "bicubic")
    torch.manual_seed(0)
    settings = Alignment(**profile_settings("zedusr", "quick")["alignment"]).but(steps=120, judged_side=32)
    flow, kept = learn_flow(moving, fixed, settings, lambda done, total: None)
    assert (flow - planted).norm(dim=1).mean() < 0.5 * planted.norm(dim=1).mean()
    assert kept.shape == (1, 1, 8, 12)


def test_the_critics_learn_to_tell_a_blurred_view_and_push_it_towards_the_real_one():
    torch.manual_seed(0)
    real = torch.rand(1, 3, 32, 32)
    blurred = torch.nn.functional.avg_pool2d(real, 3, 1, 1, count_include_pad=False)
    for off in ("spatial", "frequency"):
        keeper = _Keeper(Alignment(critic_width=4, contrastive=0, critic_lr=1e-2, **{off: 0}), real.device)
        for _ in range(25):
            keeper(blurred, real, real, 0.9)
        assert keeper(blurred, real, real, 0.9) > 1.5 * keeper(real, real, real, 0.9)


def test_patches_follow_their_weights_on_an_image_that_is_not_square():
    weights = torch.zeros(2, 20, 70)
    weights[1, 8, 50] = 1
    assert {(i, box.top, box.left) for i, box in draw_boxes(weights.shape, weights, 8, 50)} == {(1, 4, 46)}


def test_windows_of_a_large_overlap_follow_their_parallax():
    tele = scene(5, 600, 840)
    wide = avg_pool2d(tele, 2).roll(6, 3)
    pair = align(wide, tele, Alignment(flow="dis", most_pixels=2 * 128**2), lambda done, total: None)
    assert pair.low.shape == (3, 3, 96, 96)
    assert (pair.moving - torch.nn.functional.avg_pool2d(pair.high, 2)).abs().max() < 1e-5


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("kind", ["isotropic", "anisotropic"])
def test_kernels_are_centred(scale, kind):
    """A ramp must come out as the mean of each block."""
    ramp = np.indices((96, 96), np.float32)[[0, 1, 0]] * 2 / 255
    low = degrade(ramp, scale, kind, None, np.random.default_rng(scale))
    blocks = ramp.reshape(3, -1, scale, 96 // scale, scale).mean(axis=(2, 4))
    assert abs(low - blocks)[:, 6:-6, 6:-6].max() < 1e-6


def test_an_axis_length_is_a_variance():
    kernel = gaussian(21, 2, 1.1, 3, 0)
    offsets = np.arange(22) - 10.5
    assert (kernel.sum(axis=0) @ offsets**2, kernel.sum(axis=1) @ offsets**2) == pytest.approx((1.1, 3), abs=1e-3)


def test_jpeg_is_quality_75_after_the_blur():
    plain, jpeg = (degrade(photo(), 2, kind, None, np.random.default_rng(0)) for kind in ("isotropic", "jpeg"))
    encoded = cv2.imencode(".jpg", (plain[::-1].transpose(1, 2, 0) * 255).round().astype(np.uint8), [1, 75])[1]
    assert (cv2.imdecode(encoded, 1).transpose(2, 0, 1)[::-1] == (jpeg * 255).round()).all()


@pytest.mark.parametrize("name", ["astronaut", "camera"])
def test_colours_are_matched_even_for_a_grey_scene(name):
    wanted = photo(name)
    source = 0.8 * wanted + np.float32([0.1, 0.02, 0.05])[:, None, None]
    assert abs(match_covariance(source, source, wanted) - wanted).mean() < 2e-3
