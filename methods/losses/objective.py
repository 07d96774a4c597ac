"""The terms of a `Loss` that compare a prediction with its target."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from methods.catalogue import find_class, repository_of
from methods.interface import Batch
from methods.losses.facts import (
    L1,
    L2,
    Charbonnier,
    Fft,
    Gan,
    Loss,
    Lpips,
    OwnTerm,
    Perceptual,
    Ssim,
    Style,
    Term,
)
from methods.provenance.scripts import as_its_own_script
from zoomkit.degradations.operations import sharpened
from zoomkit.errors import UserError
from zoomkit.nets.losses.features import LPIPS_LAYERS, Features, LpipsLoss, NamedFeatures, perceptual_loss, style_loss
from zoomkit.nets.losses.pixels import charbonnier, fft_loss, ssim_loss
from zoomkit.nets.rendering import to_srgb
from zoomkit.seeds import seeded
from zoomkit.settings import Domain

# A network, whether its input is normalised, and BasicSR's `range_norm`. Terms that agree in these share their passes.
Backbone = tuple[str, bool, bool]
_GREY = 0.5


def target_of(term: Term, batch: Batch) -> Tensor:
    if term.target == "always-sharpened":
        return sharpened(batch.target)
    return batch.sharpened if term.target == "sharpened" and batch.sharpened is not None else batch.target


def masked(image: Tensor, batch: Batch) -> Tensor:
    """Fades an image to grey where the pair is not trusted, for a term that looks beyond single pixels.

    Prediction and target then agree there, and neither has any effect.
    """
    return batch.confidence * image + (1 - batch.confidence) * _GREY


class Objective:
    """It is no module, so that its networks reach no checkpoint, no optimiser and no count of parameters."""

    def __init__(self, loss: Loss, domain: Domain, device: torch.device) -> None:
        self.terms = {name: term for name, term in loss.terms.items() if not isinstance(term, Gan)}
        self.domain = domain
        layers: dict[Backbone, set[str]] = defaultdict(set)
        for term in self.terms.values():
            if isinstance(term, Perceptual | Lpips):
                layers[_backbone(term)].update(term.layer_weights() if isinstance(term, Perceptual) else LPIPS_LAYERS)
        self.networks = {key: NamedFeatures(key[0], sorted(names), key[1]).to(device) for key, names in layers.items()}
        self.lpips = LpipsLoss().to(device) if loss.lpips else None
        self.own = {term.name + repr(term.args): _own_function(term, device) for term in loss.own.values()}

    def __call__(self, prediction: Tensor, batch: Batch) -> dict[str, Tensor]:
        """Returns each term's value times its weight."""
        features = cache(partial(self._features, batch))  # Tensors are told apart by their identity.
        return {name: term.weight * self._value(term, prediction, batch, features) for name, term in self.terms.items()}

    def _value(self, term: Term, prediction: Tensor, batch: Batch, features: Callable[..., Features]) -> Tensor:
        target, confidence = target_of(term, batch), batch.confidence
        match term:
            case L1():
                return (confidence * (prediction - target).abs()).mean()
            case L2():
                return (confidence * (prediction - target).square()).mean()
            case Charbonnier():
                return (confidence * charbonnier(prediction, target, term.eps)).mean()
            case Fft():
                return fft_loss(confidence * (prediction - target))
            case Ssim():
                return ssim_loss(masked(prediction, batch), masked(target, batch))
            case Lpips() if self.lpips:
                return self.lpips(features(_backbone(term), prediction), features(_backbone(term), target))
            case Perceptual():
                ours, theirs = (features(_backbone(term), image) for image in (prediction, target))
                measure = style_loss if isinstance(term, Style) else perceptual_loss
                return measure(ours, theirs, term.layer_weights(), term.distance)
            case OwnTerm():
                # It knows nothing of confidence, so the prediction is made right where the target is not trusted.
                return self._own_value(term, target + confidence * (prediction - target), target)
        raise NotImplementedError(term)

    def _features(self, batch: Batch, backbone: Backbone, image: Tensor) -> Features:
        image = masked(image, batch)
        if self.domain == "raw":
            assert batch.input.matrix is not None
            image = to_srgb(image * batch.input.gains, batch.input.matrix)
        _, _, range_norm = backbone
        return self.networks[backbone]((image + 1) / 2 if range_norm else image)

    def _own_value(self, term: OwnTerm, prediction: Tensor, target: Tensor) -> Tensor:
        with as_its_own_script(repository_of(term.name)):
            value = self.own[term.name + repr(term.args)](prediction, target.clone())  # It may write to its target.
        if not isinstance(value, Tensor) or (prediction.requires_grad and not value.requires_grad):
            raise UserError(f"the loss {term.name} must return one tensor that has a gradient: correct it.")
        return value.mean()


def _backbone(term: Perceptual | Lpips) -> Backbone:
    return (term.network, term.normalise, term.range_norm) if isinstance(term, Perceptual) else ("vgg16", True, False)


def _own_function(term: OwnTerm, device: torch.device) -> Callable[[Tensor, Tensor], Any]:
    """A class, such as `torch.nn:SmoothL1Loss`, is built first. Its parameters are neither trained nor saved."""
    found: Any = find_class(term.name, in_repository=True)
    if not isinstance(found, type):
        return partial(found.to(device) if isinstance(found, nn.Module) else found, **term.args)
    with seeded(0), as_its_own_script(repository_of(term.name)):  # A resumed training must get the same one.
        built = found(**term.args)
    return built.requires_grad_(False).to(device) if isinstance(built, nn.Module) else built
