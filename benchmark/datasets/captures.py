"""The kinds of files that a pair can be made from. A layout finds them, and a track chooses their builder."""

from dataclasses import dataclass
from pathlib import Path

from zoomkit.tiling import Box


@dataclass(frozen=True)
class Capture:
    target: Path

    @property
    def files(self) -> tuple[Path, ...]:
        """All of them, in the order in which a builder takes them."""
        return (self.target,)

    @property
    def first(self) -> Path:
        """Its input, or if it has none the file from which that is made."""
        return self.files[0]


class Photograph(Capture):
    """A picture from which a whole pair is simulated."""


class LoneTarget(Capture):
    """A benchmark's target that comes without its input."""


class LoneInput(Capture):
    """A picture that is enlarged as it is, with nothing to compare the result to. Its one file is the input."""


@dataclass(frozen=True, kw_only=True)
class AlignedPair(Capture):
    input: Path
    mask: Path | None = None
    is_real: bool = False  # Real captures are never aligned everywhere.

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.input, self.target, self.mask) if self.mask else (self.input, self.target)


@dataclass(frozen=True, kw_only=True)
class UnalignedPair(Capture):
    """Two shots of one scene, of which `target` has the longer focal length."""

    input: Path

    @property
    def files(self) -> tuple[Path, ...]:
        return self.input, self.target


@dataclass(frozen=True, kw_only=True)
class StereoPair(Capture):
    """Two views from side by side, at one focal length."""

    second_view: Path

    @property
    def files(self) -> tuple[Path, ...]:
        return self.target, self.second_view


@dataclass(frozen=True, kw_only=True)
class AlignedTriple(Capture):
    """An aligned pair, with a tele view that its makers have placed on the target's grid.

    The view shows the `centre`, or else the part of the input that `input_centre` was cut from, or else everything.
    """

    input: Path
    tele: Path
    centre: Box | None = None  # In the target's pixels.
    input_centre: Path | None = None

    @property
    def files(self) -> tuple[Path, ...]:
        return self.input, self.target, self.tele, *filter(None, [self.input_centre])
