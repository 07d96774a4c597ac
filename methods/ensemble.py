"""The geometric self-ensemble: the mean of a method's outputs over the eight flips and turns of its input."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from torch import Tensor

from methods.facts import ensemble_refusal
from methods.interface import Findings, Input, Zoomer
from zoomkit.errors import UserError
from zoomkit.tiling import Box


@dataclass(frozen=True)
class Symmetry:
    """Some of the last two axes are reversed, and then perhaps swapped."""

    reversed_axes: tuple[int, ...]
    is_transposed: bool

    def apply(self, image: Tensor) -> Tensor:
        flipped = image.flip(self.reversed_axes)
        return flipped.mT.contiguous() if self.is_transposed else flipped

    def undo(self, image: Tensor) -> Tensor:
        return (image.mT if self.is_transposed else image).flip(self.reversed_axes)

    def move(self, box: Box, height: int, width: int) -> Box:
        """Returns where a box of an image of this size comes to lie."""
        top = height - box.bottom if -2 in self.reversed_axes else box.top
        left = width - box.right if -1 in self.reversed_axes else box.left
        return Box.at(left, top, *box.shape[::-1]) if self.is_transposed else Box.at(top, left, *box.shape)

    def of_input(self, given: Input) -> Input:
        """A tele view turns with the input."""
        overlap = given.overlap and self.move(given.overlap, *given.pixels.shape[2:])
        return replace(given.each(self.apply), overlap=overlap)


SYMMETRIES = [Symmetry(*choice) for choice in product(((), (-1,), (-2,), (-2, -1)), (False, True))]


class SelfEnsemble(Zoomer):
    """The method adapts to each of the eight inputs. Its outputs are averaged before anything clamps them."""

    def __init__(self, single: Zoomer) -> None:
        super().__init__(single.method, single.scale, dict(single.parts))
        self.single = single
        single.progress = lambda stage, done, total: self.progress(stage, done, total)

    def adapt(self, whole: Input) -> list[Any]:
        if reason := ensemble_refusal(self.method, whole.domain):
            raise UserError(f"{self.method.facts.name} cannot run, because {reason}: leave out `self_ensemble`.")
        return [self.single.adapt(symmetry.of_input(whole)) for symmetry in SYMMETRIES]

    def findings(self, state: list[Any]) -> Findings:
        """The pictures are those of the upright input, and the times those of all eight."""
        found = [self.single.findings(own) for own in state]
        seconds = {stage: sum(each.seconds.get(stage, 0) for each in found) for stage in found[0].seconds}
        return replace(found[0], seconds=seconds)

    def predict(self, tile: Input, state: list[Any]) -> Tensor:
        outputs = (
            symmetry.undo(self.single.predict(symmetry.of_input(tile), own)).float()
            for symmetry, own in zip(SYMMETRIES, state, strict=True)
        )
        return sum(outputs, start=next(outputs)) / len(SYMMETRIES)
