"""The PSNR of NTIRE's challenges on efficient super-resolution."""

from benchmark.scoring.protocols.base import Protocol
from benchmark.scoring.undefined import Undefined
from zoomkit.tiling import Box

_BORDER = 4  # It is their scale, which is always 4.


class Ntire(Protocol):
    uses_confidence = False

    def windows(self, height: int, width: int, scale: int) -> list[Box]:
        height, width = height // _BORDER * _BORDER, width // _BORDER * _BORDER
        if min(height, width) <= 2 * _BORDER:
            raise Undefined(f"nothing is left of the image once {_BORDER} pixels are shaved", "remove it.")
        return [Box(_BORDER, _BORDER, height - _BORDER, width - _BORDER)]
