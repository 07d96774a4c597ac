"""Each retired method has the name and the settings of the method that took its place, and one part to load."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from methods.dcsr.facts import Dcsr
from methods.facts import PartSpec
from methods.lp_kpn.facts import LpKpn
from methods.network import NetworkMethod
from methods.selfdzsr.facts import SelfDzsr
from methods.zic_plus.facts import ZicPlus
from methods.zoom_learn_zoom.facts import ZoomLearnZoom


class _OnlyPredicts:
    def parts(self: Any, scale: int) -> dict[str, PartSpec]:
        return {"network": self.spec(self.part, scale).but(train=None, needs=())}

    def missing_setting(self) -> str:
        return "a retired method only predicts: give a run or an exported file to the method of the same name."


class RetiredDcsr(_OnlyPredicts, Dcsr):
    facts = replace(Dcsr.facts, implementation="methods.retired.modules:DcsrZoomer")
    part = "methods.retired.modules:DcsrPart"

    def halo(self, scale: int) -> int:
        return 16

    def multiple(self, scale: int) -> int:
        return 1


class RetiredSelfDzsr(_OnlyPredicts, SelfDzsr):
    facts = replace(SelfDzsr.facts, implementation="methods.retired.modules:SelfDzsrZoomer")
    part = "methods.retired.modules:SelfDzsrPart"


class RetiredLpKpn(_OnlyPredicts, LpKpn):
    part = "methods.retired.modules:LpKpnPart"


class RetiredZoomLearnZoom(_OnlyPredicts, ZoomLearnZoom):
    part = "methods.retired.modules:ZoomLearnZoomPart"


class RetiredZicPlus(_OnlyPredicts, ZicPlus):
    """Today's zic+ is the one with both of these settings."""

    facts = replace(ZicPlus.facts, implementation="methods.retired.modules:ZicPlusZoomer")
    part = "methods.retired.modules:ZicPlusPart"

    demosaiced_skip: bool = False
    bias_free: bool = False

    def halo(self, scale: int) -> int:
        return super().halo(scale) if self.demosaiced_skip else 2 * self.blocks + 5


RETIRED: dict[str, type[NetworkMethod]] = {
    kind.facts.name: kind for kind in (RetiredDcsr, RetiredSelfDzsr, RetiredLpKpn, RetiredZoomLearnZoom, RetiredZicPlus)
}


def retired_method(implementations: Iterable[str]) -> type[NetworkMethod] | None:
    """Returns the retired method that one of these classes of parts belongs to, if any does."""
    named = set(implementations)
    return next((kind for kind in RETIRED.values() if kind.part in named), None)
