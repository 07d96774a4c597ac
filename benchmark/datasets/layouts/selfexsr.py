"""SelfExSR's Urban100 has targets of half the size at x2, whereas papers score x2 on the full pictures."""

from dataclasses import replace

from benchmark.datasets.captures import LoneTarget
from benchmark.datasets.dataset import Candidate
from benchmark.datasets.layouts.hints import test_sets_in
from benchmark.datasets.layouts.matching import LayoutMatch
from benchmark.datasets.listing import Folder
from zoomkit.errors import UserError

_HALF_SIZE_SIDE = 700  # The full pictures are about 1024 pixels long, and the halved ones about 512.
_HALVED = "is of a half-size picture, so the x2 pair is made from the x4 target"


def use_full_size_targets(root: Folder, found: LayoutMatch) -> None:
    """Makes each such x2 pair from its scene's x4 target, and refuses a folder that lacks those."""

    def long_side(pair: Candidate) -> int:
        return root.index.header(pair.capture.target).long_side

    at_x2 = [pair for pair in found.candidates if pair.scale == 2 and "_srf_2_" in pair.capture.target.name.lower()]
    at_x4 = {pair.scene: pair for pair in found.candidates if pair.scale == 4}
    halved = {pair for pair in at_x2 if pair.scene in at_x4 and long_side(at_x4[pair.scene]) > 1.9 * long_side(pair)}
    is_urban100 = "urban100" in test_sets_in(" ".join(root.path.resolve().parts[-2:]))
    for pair in at_x2:
        if pair.scene not in at_x4 and (halved or is_urban100) and long_side(pair) < _HALF_SIZE_SIDE:
            raise UserError(
                f"{root.path}: {pair.capture.target.name} is half the size at which papers score Urban100 at x2. "
                "Give a folder that also holds all of image_SRF_4, or the name Urban100."
            )
    if halved:
        found.notes.append("×2 pairs made from the full-size targets")
        found.unused |= {file: _HALVED for pair in halved for file in pair.capture.files}
        found.candidates = [
            replace(pair, capture=LoneTarget(at_x4[pair.scene].capture.target)) if pair in halved else pair
            for pair in found.candidates
        ]
