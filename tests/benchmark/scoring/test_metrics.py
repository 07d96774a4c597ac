import lpips
import numpy as np
import pytest
import torch
import torchvision
from helpers import photo
from safetensors.torch import load_file
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from benchmark.scoring import perceptual
from benchmark.scoring.fidelity import psnr, ssim
from benchmark.scoring.protocols import PROTOCOLS, measure
from zoomkit.errors import UserError
from zoomkit.imaging.picture import quantise
from zoomkit.nets.pretrained import locate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RNG = np.random.default_rng(0)
TARGET = quantise(photo()[:, :420, :401], np.uint8)
NOISY = quantise(photo()[:, :420, :401] + RNG.normal(0, 0.05, TARGET.shape), np.uint8)


def flat(value, side=16):
    return np.full((3, side, side), value, np.uint8)


def test_psnr_and_ssim_agree_with_scikit_image():
    assert psnr(TARGET, [NOISY], None, 255) == pytest.approx([peak_signal_noise_ratio(TARGET, NOISY)], abs=1e-8)
    expected = structural_similarity(TARGET, NOISY, channel_axis=0, gaussian_weights=True, use_sample_covariance=False)
    assert ssim(TARGET, [NOISY, TARGET], None, 255) == pytest.approx([expected, 1], abs=1e-5)


def test_bytes_do_not_wrap():
    assert psnr(flat(120), [flat(100), flat(120)], None, 255) == pytest.approx([22.110, np.inf], abs=1e-3)


def test_a_mask_is_not_zero_filling():
    target, mask = np.zeros((3, 16, 16)), np.zeros((16, 16), bool)
    mask[:8] = True
    assert psnr(target, [target + 0.1], mask, 1) == pytest.approx([20])


@pytest.mark.parametrize("metric", [psnr, ssim])
def test_a_rectangular_mask_equals_a_crop(metric):
    mask, box = np.zeros(TARGET.shape[1:], bool), (..., slice(33, 410), slice(50, 200))
    mask[box] = True
    cropped = metric(TARGET[box], [NOISY[box]], None, 255)
    assert metric(TARGET, [NOISY, NOISY * mask], mask, 255) == pytest.approx(cropped * 2, abs=1e-5)


def test_nothing_to_score_is_an_error():
    with pytest.raises(UserError, match="empty"):
        measure(PROTOCOLS["rgb"], "psnr", flat(1), [flat(2)], np.zeros((16, 16), bool), 4)
    with pytest.raises(UserError, match="window"):
        ssim(flat(1, 10), [flat(2, 10)], None, 255)
    with pytest.raises(UserError, match="window"):
        ssim(flat(1), [flat(2)], np.eye(16, dtype=bool), 255)


def packages_own(monkeypatch, net, builder, trunk, target, prediction):
    """The package's scalar, on a trunk that torchvision loaded."""
    monkeypatch.setattr(torchvision.models, builder, lambda pretrained: trunk)
    pair = (torch.tensor(image)[None] / 255 for image in (target, prediction))
    with torch.no_grad():
        return lpips.LPIPS(net=net, verbose=False)(*pair, normalize=True).item()


def test_lpips_equals_the_packages_whole_or_in_tiles(vgg16, monkeypatch):
    from torchvision.models.vgg import cfgs, make_layers

    target, noisy = TARGET[:, :45, :401], NOISY[:, :45, :401]
    ours = [perceptual.distances(perceptual.VGG, target, [noisy], None, tile)[0] for tile in (640, 64)]
    trunk = torch.nn.ModuleDict({"features": make_layers(cfgs["D"])})
    assert not trunk.load_state_dict(load_file(vgg16), strict=False).missing_keys
    assert ours == pytest.approx([packages_own(monkeypatch, "vgg", "vgg16", trunk, target, noisy)] * 2, abs=1e-5)


def test_alexnet_is_loaded_from_torchs_cache(tmp_path, monkeypatch):
    """With stand-in weights, which check the loading and tiling but give no real score."""
    trunk = torchvision.models.alexnet()
    trunk.classifier = torch.nn.Identity()
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save(trunk.state_dict(), tmp_path / "hub/checkpoints/alexnet-owt-7be5be79.pth")
    try:
        ours = [perceptual.distances(perceptual.ALEX, TARGET, [NOISY], None, tile)[0] for tile in (640, 128)]
    finally:
        perceptual.load.cache_clear()
        locate.cache_clear()
    assert ours == pytest.approx([packages_own(monkeypatch, "alex", "alexnet", trunk, TARGET, NOISY)] * 2, rel=1e-4)


def test_lpips_under_a_mask(vgg16):
    target, noisy = TARGET[:, 200:264, :256], NOISY[:, 200:264, :256]
    mask = np.zeros((64, 256), bool)
    mask[:, :128] = True
    masked = perceptual.lpips_vgg(target, [noisy, noisy * mask, target * mask], mask, 255)
    assert masked[0] == masked[1]
    assert masked[2] == 0
    assert masked[0] == pytest.approx(
        perceptual.lpips_vgg(target[..., :128], [noisy[..., :128]], None, 255)[0], rel=0.1
    )
