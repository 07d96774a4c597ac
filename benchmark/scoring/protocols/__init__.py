"""Protocols: which numbers of an image a metric sees. Raise a version whenever its scores would change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from benchmark.scoring.catalogue import METRICS, Metric
from benchmark.scoring.luma import studio_luma
from benchmark.scoring.protocols.base import Protocol
from benchmark.scoring.protocols.dual_lens import DuSrFlow, KeDuSr
from benchmark.scoring.protocols.ntire import Ntire
from benchmark.scoring.undefined import Undefined
from benchmark.terminal import say
from zoomkit.imaging.colour import fit_colour
from zoomkit.imaging.picture import Picture, quantise, to_unit
from zoomkit.tiling import Box


class Matched(Protocol):
    def match(self, prediction: np.ndarray, target: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        source, usable = to_unit(prediction), np.ones(target.shape[1:], bool) if mask is None else mask
        return quantise(fit_colour(source, to_unit(target), usable, tone=True)(source), np.uint8)


class ClassicRgb(Protocol):
    uses_confidence = False
    needs_scale = True

    def windows(self, height: int, width: int, scale: int) -> list[Box]:
        if min(height, width) <= 2 * scale:
            raise Undefined(f"nothing is left of the image once {scale} pixels are shaved", "remove it.")
        return [Box(scale, scale, height - scale, width - scale)]


class Luma(Protocol):
    uses_confidence = False

    def channels(self, shown: np.ndarray) -> np.ndarray:
        return studio_luma(shown).astype(np.float32)


class Classic(ClassicRgb, Luma):
    pass


class RealSr(Protocol):
    uses_confidence = False

    def windows(self, height: int, width: int, scale: int) -> list[Box]:
        height, width = height // 4 * 4, width // 4 * 4
        if min(height, width) <= 1200:
            return [Box(0, 0, height, width)]
        # The script always adds the last tile, even where it has just taken the same one.
        tops, lefts = ([*range(0, side - 1200 + 1, 800), side - 1200] for side in (height, width))
        return [Box.at(top, left, 1200, 1200) for top in tops for left in lefts]

    def channels(self, shown: np.ndarray) -> np.ndarray:
        return np.floor(studio_luma(shown) + 0.5).astype(np.uint8)


class PyIqa(Protocol):
    """As OSEDiff's script calls pyiqa, and the papers on real-world super-resolution that follow it."""

    uses_confidence = False
    variants: ClassVar[Mapping[str, str]] = {
        "psnr": "benchmark.scoring.fidelity:pyiqa_psnr",
        "ssim": "benchmark.scoring.fidelity:pyiqa_ssim",
        "niqe": "benchmark.scoring.niqe:pyiqa_niqe",
    }
    usual_models: ClassVar[Mapping[str, str]] = {"lpips": "lpips-alex", "maniqa": "maniqa-pipal"}

    def channels(self, shown: np.ndarray) -> np.ndarray:
        return studio_luma(shown).astype(np.float32)


class Raw(Protocol):
    peak = 1.0
    renders = False

    def show(self, picture: Picture) -> np.ndarray:
        if picture.sensor is None:
            raise Undefined("the raw protocol compares RAW with RAW, and this is RGB", "choose another protocol.")
        return picture.pixels


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("rgb", 1, "8-bit sRGB, all channels, confident pixels only"),
        Matched("rgb-matched", 1, "rgb after one global colour and tone fit, the same for every method"),
        Classic("classic", 1, "unrounded BT.601 Y of 8-bit RGB, with `scale` pixels shaved, as BasicSR"),
        ClassicRgb("classic-rgb", 1, "8-bit RGB with `scale` pixels shaved, as BasicSR without test_y_channel"),
        Luma("luma", 1, "unrounded BT.601 Y of 8-bit RGB, nothing shaved, as BasicSR with no crop_border"),
        RealSr("realsr", 2, "RealSR's script: rounded Y, nothing shaved, large images in 1200-pixel tiles"),
        PyIqa("pyiqa", 1, "BT.601 Y, nothing shaved, with pyiqa's PSNR, SSIM and NIQE, as OSEDiff's script"),
        Ntire("ntire", 1, "8-bit RGB with 4 pixels shaved, as NTIRE's challenges on efficiency"),
        KeDuSr("kedusr", 1, "unrounded RGB, nothing shaved, with SSIM's regions where KeDuSR's script has them"),
        DuSrFlow("dusrflow", 1, "kedusr on 8-bit values"),
        Raw("raw", 1, "normalised linear Bayer planes, confident pixels only"),
    )
}


def say_other_models(protocol: Protocol, metrics: Collection[str]) -> None:
    for name, usual in protocol.usual_models.items():
        if name in metrics and usual not in metrics:
            say(f"{name} is {METRICS[name].description}. The papers that follow {protocol.name} report {usual}.")


def measure(
    protocol: Protocol,
    metric: Metric | str,
    target: np.ndarray,
    predictions: Sequence[np.ndarray],
    mask: np.ndarray | None,
    scale: int,
) -> list[tuple[Any, ...]]:
    """Each prediction's values, one for each window. The images come from `show`, and predictions then `match`.

    A built-in metric may be given by its name. A metric of a whole set gives `Features` in place of numbers.
    """
    facts, (_, height, width) = METRICS[metric] if isinstance(metric, str) else metric, target.shape
    if facts.needs_rgb and not protocol.renders:
        raise Undefined(f"{facts.heading} needs RGB, which the raw protocol does not give", "leave it out.")
    if any(prediction.shape != target.shape for prediction in predictions):
        raise ValueError(f"a prediction does not have the target's shape, {target.shape}")
    values = []
    for window in (box.index for box in protocol.windows(height, width, scale)):
        counted = None if mask is None or mask[window].all() else mask[window]
        if counted is not None and not counted.any():
            raise Undefined("the mask is empty, so there is nothing to score", "correct it or remove the image.")
        if counted is not None and not facts.defined_under_mask:
            raise Undefined(
                f"{facts.heading} is not defined under a mask", "use a protocol without one, such as classic."
            )
        images = [image[window] for image in (target, *predictions)]
        seen = [protocol.as_saved(image) if facts.needs_rgb else protocol.channels(image) for image in images]
        values.append(_implementation(protocol, facts)(seen[0], seen[1:], counted, protocol.peak))
    return list(zip(*values, strict=True))


def _implementation(protocol: Protocol, metric: Metric) -> Callable[..., list[Any]]:
    function = resolve_name(protocol.variants.get(metric.name, metric.implementation))
    return partial(function, metric.source) if metric.source else function
