"""Crops through our `real-esrgan` and through BasicSR's own dataset and model, with figures to compare them by."""

import random
from types import SimpleNamespace

import cv2
import numpy as np
import torch

from benchmark.datasets.degrading.degradations import load_degradation
from benchmark.datasets.pairs import Pair, StoredPair, save_pair
from benchmark.training.batches import Batches
from benchmark.training.crops import Crops
from methods.facts import PartSpec, Training
from zoomkit.imaging.picture import Picture


def stored(store, pictures, scale, sensor=None):
    """Pairs whose inputs are blank, so that reading one would show."""
    for index, pixels in enumerate(pictures):
        low, high = Picture(np.zeros_like(pixels[:, ::scale, ::scale]), sensor), Picture(pixels, sensor)
        save_pair(store, f"{index:020}", Pair(low, high, scale, high), {})
    return [StoredPair(store, f"{index:020}") for index in range(len(pictures))]


def spec_for(degradation, scale=4, **train):
    recipe = load_degradation(degradation)
    domains = {"domain_in": recipe.domain, "domain_out": recipe.domain}
    return PartSpec(implementation="", scale=scale, train=Training(degradation=recipe, **train), **domains)


def our_batches(pairs, batch, patch, count):
    batches = Batches(Crops(pairs, spec_for("real-esrgan", batch=batch, patch=patch), 0, count))
    return ((each.input.pixels, each.plain) for each in map(batches.__getitem__, range(count)))


class BasicSrPipeline:
    """Its model's constructor needs a GPU, so `feed_data` is given a plain object. Its queue only reorders pairs."""

    def __init__(self, folder, patch):
        from basicsr.data.realesrgan_dataset import RealESRGANDataset
        from basicsr.utils import DiffJPEG, USMSharp

        options = load_degradation("real-esrgan").model_dump(mode="json") | {"scale": 4, "gt_size": 4 * patch}
        (folder / "list.txt").write_text("\n".join(path.name for path in sorted(folder.glob("*.png"))))
        options |= {"dataroot_gt": str(folder), "meta_info": folder / "list.txt", "io_backend": {"type": "disk"}}
        options |= {"use_hflip": True, "use_rot": True, "blur_kernel_size": 21, "blur_kernel_size2": 21}
        self.dataset = RealESRGANDataset(options)
        self.model = SimpleNamespace(opt=options, is_train=True, device="cpu", _dequeue_and_enqueue=lambda: None)
        self.model.usm_sharpener, jpeg = USMSharp(), DiffJPEG(differentiable=False)
        # On a CPU its next filter cannot view what its JPEG returns.
        self.model.jpeger = lambda images, quality: jpeg(images, quality).contiguous()

    def read(self, batch):
        return torch.utils.data.default_collate([random.choice(self.dataset) for _ in range(batch)])

    def feed(self, data):
        from basicsr.models import realesrgan_model

        realesrgan_model.RealESRGANModel.feed_data(self.model, data)
        return self.model.lq, self.model.gt

    def sharpen_with_opencv(self):
        """BasicSR's own NumPy form of the same mask. Its convolution takes most of a batch's time."""
        from basicsr.utils.img_process_util import usm_sharp

        def sharpen(images):
            sharp = [usm_sharp(np.ascontiguousarray(image.permute(1, 2, 0))) for image in images]
            return torch.tensor(np.stack(sharp)).permute(0, 3, 1, 2).contiguous()

        self.model.usm_sharpener = sharpen


def figures(batches):
    """(crops, 3): PSNR against the reduced target, noise by Immerkær's mask, and the share of gradients left."""
    rows, mask = [], np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32)
    for low, high in batches:
        for made, clean in zip(low.numpy(), torch.nn.functional.avg_pool2d(high, 4).numpy(), strict=True):
            noise = np.mean([abs(cv2.filter2D(plane, -1, mask)).mean() for plane in made]) * 255 / 6
            slopes = [np.hypot(*np.gradient(each.mean(axis=0))).mean() + 1e-4 for each in (made, clean)]
            rows.append((-10 * np.log10(np.square(made - clean).mean()), noise, slopes[0] / slopes[1]))
    return np.array(rows)
