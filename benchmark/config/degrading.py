"""Which degradation a row trains with: its own, or else the experiment's."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

from benchmark.config.experiment import Values
from benchmark.datasets.degrading.degradations import laid_over, load_degradation
from methods.facts import Method, PartSpec
from methods.network import NetworkMethod
from zoomkit.degradations.recipes import Degradation, geometry_of
from zoomkit.errors import UserError

KEY = "degradation"


def without_degradation(train: Any) -> Any:
    """Returns a `train` as it is written, less the one key that its type cannot check."""
    return {key: value for key, value in train.items() if key != KEY} if isinstance(train, dict) else train


def without_wishes(kind: type[Method], values: Values) -> Values:
    """Returns a method's settings without what `Wish` reads of them."""
    kept = {key: value for key, value in values.items() if key != KEY or KEY in kind.model_fields}
    return kept | {"train": without_degradation(kept["train"])}


def _in_train(settings: Values) -> list[Any]:
    return [train[KEY]] if isinstance(train := settings.get("train"), dict) and KEY in train else []


@dataclass(frozen=True)
class Wish:
    """What is written about a row's degradation. Each item lies over those before it."""

    shared: list[Any]  # The experiment's, which passes by any row that it does not suit.
    own: list[Any]
    has_own_pairs: bool  # Whether the row itself chooses its `pairs`.

    @classmethod
    def of(cls, kind: type[Method], experiments: Any, train: Values, *layers: Values) -> "Wish":
        """A row may write it among its settings or in their `train`, unless its method has a setting of that name."""
        own = []
        for layer in layers:
            own += [layer[KEY]] if KEY in layer and KEY not in kind.model_fields else []
            own += _in_train(layer)
        return cls([experiments, *_in_train({"train": train})], own, any("pairs" in layer for layer in layers))

    def apply(self, method: Method, specs: list[PartSpec], origin: str) -> Method:
        """`specs` are the method's parts at a scale at which it runs."""
        trained, name = [spec for spec in specs if spec.train], method.facts.name
        if not self.own and (self.has_own_pairs or not trained):
            return method
        recipe = load_degradation(reduce(laid_over, [*self.shared, *self.own]))
        if recipe is None:
            return method
        if fault := self._fault(recipe, trained):
            if self.own:
                raise UserError(f"{origin}: {name} {fault}, so it cannot train on {recipe.title}: leave one out.")
            return method
        changes: Values = {"train": method.train.but(degradation=recipe)}
        if geometry := geometry_of(recipe):
            changes["raw_geometry"] = geometry
        if isinstance(method, NetworkMethod):  # A profile's `pairs` no longer hold, so no caption may name them.
            changes["pairs"] = type(method).model_fields["pairs"].default
        return method.but(**changes)

    def _fault(self, recipe: Degradation, trained: list[PartSpec]) -> str:
        if not trained:
            return "is not trained here"
        if self.has_own_pairs:
            return "has its `pairs` set"
        if not (readers := [spec for spec in trained if spec.takes_degradation]):
            return "makes its own training inputs"
        if others := [spec for spec in readers if spec.domain_in != recipe.domain]:
            return f"takes {others[0].domain_in.upper()}"
        return ""
