"""Metrics, beside BasicSR's and the lpips package's."""

import warnings

import numpy as np
import skimage.data
import torch
from timing import race

from benchmark.scoring import perceptual as ours
from benchmark.scoring.protocols import PROTOCOLS, measure
from methods.basicsr.modules import import_basicsr


def _images(height: int, width: int, count: int) -> list[np.ndarray]:
    """A target (H, W, 3), and noisy copies of it."""
    target, rng = np.tile(skimage.data.astronaut(), (4, 4, 1))[:height, :width], np.random.default_rng(0)
    return [
        target,
        *((target + rng.normal(0, 4 + n, target.shape)).clip(0, 255).astype(np.uint8) for n in range(count)),
    ]


def fidelity() -> str:
    import_basicsr()
    from basicsr.metrics import calculate_psnr, calculate_ssim

    images, values = _images(1500, 2000, 1), {}
    target, prediction = (np.ascontiguousarray(image.transpose(2, 0, 1)) for image in images)
    theirs, mine = race(
        lambda: values.update(theirs=[metric(*images, crop_border=0) for metric in (calculate_psnr, calculate_ssim)]),
        lambda: values.update(
            mine=[measure(PROTOCOLS["rgb"], m, target, [prediction], None, 1)[0][0] for m in ("psnr", "ssim")]
        ),
    )
    gap = abs(np.subtract(*values.values())).max()
    return f"{theirs / mine:.1f}x BasicSR ({mine:.2f} s against {theirs:.2f}); values differ by {gap:.0e}"


def perceptual() -> str:
    from lpips import LPIPS

    warnings.simplefilter("ignore")  # torchvision's, of how lpips calls it
    peer = LPIPS(net="vgg", pnet_rand=True, verbose=False).eval()
    peer.load_state_dict(ours.load(ours.VGG).state_dict())
    target, *predictions = (np.ascontiguousarray(image.transpose(2, 0, 1)) for image in _images(384, 384, 10))
    wanted, *given = (torch.tensor(image)[None] / 127.5 - 1 for image in (target, *predictions))
    values = {}
    with torch.no_grad():
        theirs, mine = race(
            lambda: values.update(theirs=[peer(each, wanted).item() for each in given]),
            lambda: values.update(mine=ours.distances(ours.VGG, target, predictions, None)),
            rounds=2,
        )
    gap = abs(np.subtract(*values.values())).max()
    return f"{theirs / mine:.1f}x lpips ({mine:.1f} s against {theirs:.1f}); values differ by {gap:.0e}"
