import numpy as np
import pytest
import torch
import torchvision
from helpers import CAMERAS, photo

from benchmark.config.loading import load_config
from methods.inference import zoom
from methods.interface import Batch, Input
from methods.zic.facts import Zic
from methods.zic.parts import ImagePart, KernelPart
from methods.zic.zoomer import ZicZoomer
from zoomkit.imaging import isp
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.simulation.capture import simulate_pair
from zoomkit.nets import vgg

CAMERA = CAMERAS["compact"]
VARIANTS = [
    {},
    {"solver": "alternating"},
    {"solver": "global", "iterations": 3},
    {"domain": "rgb"},
    {"d_x": 0},
    {"d_k": 0},
    {"shared_coefficients": False},
    {"bicubic_skip": False},
    {"kernel_softmax": True, "demosaiced_skip": True},
]


def build(method, scale):
    torch.manual_seed(0)
    kinds = {"images": ImagePart, "kernels": KernelPart}
    return ZicZoomer(method, scale, {name: kinds[name](spec, {}) for name, spec in method.parts(scale).items()})


def tiny(**settings):
    return Zic(
        **{"d_x": 3, "width": 6, "blocks": 1, "kernel_width": 4, "kernel_blocks": 1, "detail_gate": True} | settings
    )


def pair(scale, side=32):
    scene = isp.unrender(photo()[:, 60 : 60 + side * scale, 150 : 150 + side * scale], CAMERA.sensor)
    return simulate_pair(scene, CAMERA, scale, np.random.default_rng(0))


def run(method, scale, picture, tile=256):
    return zoom(build(method, scale), method.contract(scale, "raw"), picture, tile).picture


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
@pytest.mark.parametrize("level", [0, 0.2, 1])
def test_black_flat_and_clipped_images_keep_their_level(settings, level):
    flat = Picture(np.full((4, 12, 12), level, np.float32), CAMERA.sensor)
    output = run(tiny(**settings), 2, flat)
    assert np.isfinite(output.pixels).all()
    if settings.get("bicubic_skip", True):  # without the skip, untrained bases cannot draw a flat image
        assert abs(np.median(isp.render(output)[1]) - np.median(isp.render(flat)[1])) < 0.01


@pytest.mark.parametrize("scale", [2, 3, 4, 8])
def test_tiles_leave_no_seams(scale):
    low, high = pair(scale, 48)
    whole, tiled = (run(tiny(), scale, low, tile) for tile in (256, 9))
    assert whole.size == high.size
    assert abs(whole.pixels - tiled.pixels).max() < 1e-5
    assert run(tiny(d_x=1), scale, low).pixels.mean() == pytest.approx(high.pixels.mean(), rel=0.03)


@pytest.mark.parametrize("domain", ["raw", "rgb"])
def test_a_flat_area_of_any_colour_gets_no_grid(domain):
    def pattern(detail_gate):
        low, _ = pair(4, 96)
        low.pixels[:, :, 16:] = np.array([0.4, 0.1, 0.1, 0.02])[:, None, None]
        zoomed = run(tiny(domain=domain, detail_gate=detail_gate), 4, low)
        return np.ptp(zoomed.pixels[:, 48:-48, -64:-48], axis=(1, 2)).max()

    assert pattern(detail_gate=True) < 1e-5 < 1e-3 < pattern(detail_gate=False)


def test_vgg_layers_are_torchvisions(random_vgg19):
    image = torch.rand(1, 3, 32, 32)
    normalised = torchvision.transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])(image)
    ours = vgg.VggFeatures("vgg19", ["relu1_2", "relu3_2", "conv5_4"])(image)
    for features, end in zip(ours, (4, 14, 35), strict=True):
        assert torch.allclose(features, random_vgg19[:end](normalised), atol=1e-6)


def train_at_paper_size(method):
    low, high = pair(4, 20)
    pixels, target = torch.from_numpy(low.pixels)[None], torch.from_numpy(high.pixels)[None]
    batch = Batch(Input(pixels, "raw", (CAMERA.sensor,)), target, torch.ones(1, 1, 40, 40))
    for part in build(method, 4).parts.values():
        part.setup("fit")
        assert len(part.generator.trunk[1]) == 16 + 1
        assert not any(key.startswith("criterion") for key in part.state_dict())
        optimiser, losses = torch.optim.Adam(part.parameters(), 1e-5), []
        for _ in range(4):
            optimiser.zero_grad()
            losses.append(part.loss(batch))
            losses[-1].backward()
            optimiser.step()
        assert losses[-1] < losses[0]
        assert all(parameter.grad.abs().sum() > 0 for parameter in part.parameters())
        with_features = part.loss(batch)
        part.criterion.features = None
        assert part.loss(batch) < with_features
        assert part.loss(Batch(batch.input, target, 0 * batch.confidence)) == 0


def paper_zic():
    return next(v.method for v in load_config("ablations", "paper").variants if v.label == "Full")


def test_training_steps_at_paper_size(random_vgg19):
    method = paper_zic()
    assert (method.perceptual, method.d_k, method.d_x) == ("vgg19", 4, 8)
    train_at_paper_size(method)


def test_training_steps_at_paper_size_with_real_vgg16(vgg16):
    method = paper_zic().but(perceptual="vgg16")
    assert "VGG-16 in place of VGG-19" in method.departures()
    train_at_paper_size(method)
