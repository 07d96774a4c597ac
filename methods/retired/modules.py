from collections.abc import Mapping
from typing import Any, cast

from torch import Tensor, nn

from baselines.zoom_learn_zoom import RawResNet
from methods.facts import PartSpec
from methods.interface import Input, Zoomer
from methods.lp_kpn import modules as current_lp_kpn
from methods.modules import NetworkPart, SettingsT
from methods.retired import dcsr, lp_kpn, selfdzsr, zic_plus
from methods.retired.facts import RetiredDcsr, RetiredSelfDzsr, RetiredZicPlus
from methods.zic_plus import modules as current_zic_plus
from methods.zoom_learn_zoom.modules import RawResNetPart

_CENTRE = 256  # SelfDZSR's predictor sees this many input pixels a side.


class _Of010(NetworkPart[SettingsT]):
    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.found_departures = (f"release 0.1.0's network, not the authors' {self.settings.facts.title}",)


class DcsrPart(_Of010[RetiredDcsr]):
    def build(self) -> nn.Module:
        return dcsr.Dcsr(self.settings.width, self.settings.blocks, self.settings.warm_start)


class DcsrZoomer(Zoomer[RetiredDcsr]):
    def predict(self, tile: Input, state: None) -> Tensor:
        return self.parts.get_submodule("network.network")(tile.pixels, tile.nearest_tele()[0])


class SelfDzsrPart(_Of010[RetiredSelfDzsr]):
    def build(self) -> nn.Module:
        settings = self.settings
        zoom = selfdzsr.SelfDzsr(self.spec.scale, settings.width, settings.blocks, settings.warm_start)
        return nn.ModuleDict({"zoom": zoom, "matcher": selfdzsr.Matcher(settings.matcher_width)})

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """The generator's tensors are left out, because only training used them."""
        kept = {name: tensor for name, tensor in state_dict.items() if not name.startswith("generator.")}
        return super().load_state_dict(kept, strict, assign)


class SelfDzsrZoomer(Zoomer[RetiredSelfDzsr]):
    def adapt(self, whole: Input) -> Tensor:
        """Returns the vector that describes the centre pair, which every tile shares."""
        assert whole.tele is not None and whole.overlap is not None
        zoom = cast(selfdzsr.SelfDzsr, self.parts.get_submodule("network.network.zoom"))
        box = whole.overlap.middle(_CENTRE, _CENTRE)
        return zoom.describe(whole.pixels[box.index], whole.tele[box.within(whole.overlap).times(self.scale).index])

    def predict(self, tile: Input, state: Tensor) -> Tensor:
        zoom, matcher = self.parts.get_submodule("network.network").children()
        return zoom(tile.pixels, *tile.nearest_tele(), state, matcher)


class LpKpnPart(_Of010, current_lp_kpn.LpKpnPart):
    def build(self) -> nn.Module:
        return lp_kpn.LpKpn(self.settings.width, self.settings.blocks, self.settings.head_width)


class ZoomLearnZoomPart(_Of010, RawResNetPart):
    def build(self) -> nn.Module:
        """Each doubling drops its first line, where the authors' drops its last."""
        network = cast(RawResNet, super().build())
        network.kept = slice(1, None)
        return network


class ZicPlusPart(NetworkPart[RetiredZicPlus]):
    def build(self) -> nn.Module:
        own, self.found_departures = self.settings, ("a retired network, not today's zic+",)
        sizes = own.corrections, own.width, own.blocks
        return zic_plus.ZicPlus(self.spec.scale, *sizes, own.demosaiced_skip, own.bias_free)


class ZicPlusZoomer(current_zic_plus.ZicPlusZoomer):
    """Without the demosaiced skip, highlights get no treatment of their own."""

    def adapt(self, whole: Input) -> Tensor:
        if self.network.demosaiced_skip:
            return super().adapt(whole)
        return self.network.coefficients(whole.pixels * whole.gains, self.method.halo(self.scale))

    def predict(self, tile: Input, state: Tensor) -> Tensor:
        if self.network.demosaiced_skip:
            return super().predict(tile, state)
        return self.network.compose(tile.pixels * tile.gains, state) / tile.gains
