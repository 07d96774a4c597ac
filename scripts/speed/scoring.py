"""Metrics, beside BasicSR's and the lpips package's."""

import json
import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import skimage.data
import torch
from timing import race

from benchmark.scoring import perceptual as ours
from benchmark.scoring.protocols import PROTOCOLS, measure
from methods.basicsr.modules import import_basicsr

_BASICSR_LOOP = """
import json, sys, warnings
from pathlib import Path
import cv2, numpy as np, torchvision.transforms.functional
warnings.simplefilter("ignore")
sys.modules["torchvision.transforms.functional_tensor"] = torchvision.transforms.functional
from basicsr.metrics import calculate_niqe, calculate_psnr, calculate_ssim

values = []
for path in sorted(Path(sys.argv[1]).iterdir()):
    result, target = cv2.imread(str(path)), cv2.imread(str(Path(sys.argv[2], path.name)))
    fidelity = [metric(result, target, 4, test_y_channel=True) for metric in (calculate_psnr, calculate_ssim)]
    values.append([*fidelity, calculate_niqe(result, 4)])
print(json.dumps(np.mean(values, axis=0).tolist()))
"""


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


def results() -> str:
    """Both are whole processes, on 100 results of 512x512 pixels, which is the size of RealSR's crops."""
    photos, printed = [skimage.data.astronaut(), skimage.data.immunohistochemistry()], {}
    with TemporaryDirectory() as scratch:
        folders = Path(scratch, "results"), Path(scratch, "targets")
        for number in range(100):
            target = np.roll(photos[number % 2], 5 * number, axis=1)
            for folder, image in zip(folders, (cv2.GaussianBlur(target, (0, 0), 1), target), strict=True):
                folder.mkdir(exist_ok=True)
                cv2.imwrite(str(folder / f"{number}.png"), image[..., ::-1])

        def call(name: str, *arguments: str | Path) -> None:
            printed[name] = json.loads(subprocess.check_output([sys.executable, *arguments]))

        options = "--protocol=classic", "--scale=4", "--metrics=psnr,ssim,niqe", "--json"
        theirs, mine = race(
            lambda: call("theirs", "-c", _BASICSR_LOOP, *folders),
            lambda: call("mine", "-m", "benchmark", "score", *folders, *options),
            rounds=1,
        )
    gap = abs(np.subtract(printed["theirs"], list(printed["mine"]["mean"].values()))).max()
    return f"{theirs / mine:.1f}x BasicSR ({mine:.1f} s against {theirs:.1f}); means differ by at most {gap:.0e}"


def perceptual() -> str:
    from lpips import LPIPS

    warnings.simplefilter("ignore")  # torchvision's, of how lpips calls it
    peer = LPIPS(net="vgg", pnet_rand=True, verbose=False).eval()
    peer.load_state_dict(ours.load(ours.VGG, torch.device("cpu")).state_dict())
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
