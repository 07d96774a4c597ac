"""Our `real-esrgan` beside BasicSR's pipeline: how long a batch takes, and whether the inputs are alike."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy import stats
from timing import race

from benchmark.datasets.pairs import temporary_store
from benchmark.datasets.photos import corpus_files
from methods.basicsr.modules import import_basicsr
from zoomkit.imaging.images import read_image
from zoomkit.seeds import seeded

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
from degraded_crops import BasicSrPipeline, figures, our_batches, stored

_PATCH, _BATCH, _ROUNDS, _CROPS = 64, 12, 3, 2000  # The first two are Real-ESRGAN's.
_SIDE = 400  # BasicSR would mirror a smaller picture to this size.


@contextmanager
def _both() -> Iterator[tuple[Any, BasicSrPipeline]]:
    import_basicsr()
    with TemporaryDirectory() as folder, temporary_store() as store, seeded(0):
        for name, path in list(corpus_files()["train"].items())[:20]:
            Image.open(path).resize((_SIDE, _SIDE)).save(Path(folder, f"{name}.png"))
        pictures = [read_image(path).pixels for path in sorted(Path(folder).iterdir())]
        yield stored(store, pictures, 4), BasicSrPipeline(Path(folder), _PATCH)


def batch() -> str:
    """The step is a lower bound: one pass of the generator there and back for one crop, times the batch."""
    with _both() as (pairs, theirs):
        from basicsr.archs.rrdbnet_arch import RRDBNet

        ours, data, network = our_batches(pairs, _BATCH, _PATCH, _ROUNDS + 1), theirs.read(_BATCH), RRDBNet(3, 3)
        low = next(ours)[0][:1].cpu()
        (mine,) = race(lambda: next(ours), rounds=_ROUNDS)
        fed, one = race(lambda: theirs.feed(data), lambda: network(low).mean().backward(), rounds=1)
    return (
        f"{fed / mine:.0f}x BasicSR's feed_data ({mine:.2f} s against {fed:.1f} for {_BATCH} crops on "
        f"{torch.get_num_threads()} threads); {mine / (one * _BATCH):.2%} of a step's {one * _BATCH:.0f} s"
    )


def distributions() -> str:
    """BasicSR draws some values once for a batch, so its batches are of one crop."""
    with _both() as (pairs, theirs):
        theirs.sharpen_with_opencv()
        expected = figures(theirs.feed(theirs.read(1)) for _ in range(_CROPS))
        found = figures((low.cpu(), high.cpu()) for low, high in our_batches(pairs, 10, _PATCH, _CROPS // 10))
    lines = []
    for name, mine, wanted in zip(("PSNR", "noise", "sharpness"), found.T, expected.T, strict=True):
        own, other = (np.percentile(each, [5, 50, 95]).round(2) for each in (mine, wanted))
        test = stats.ks_2samp(mine, wanted)
        lines.append(f"{name} {own} against {other} (distance {test.statistic:.3f}, p {test.pvalue:.2f})")
    return "; ".join(lines)
