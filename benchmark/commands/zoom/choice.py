"""Which model `zoom` uses: a run's, a file's, one that comes with the package, or one that needs no weights."""

import glob
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark.commands.trained import Wanted, announced, find_model
from benchmark.config.loading import exported_method, profile_settings
from benchmark.config.paths import anchoring, in_settings
from benchmark.config.values import merge
from benchmark.results.runs import is_run
from benchmark.stages.parts import assemble, start_parts
from benchmark.terminal import say
from benchmark.yaml_files import CONFIGS, validate
from methods.catalogue import find_method
from methods.exported import ModelCard, parts_of, read_card
from methods.facts import Method
from methods.interface import Zoomer
from zoomkit.errors import UserError


@dataclass(frozen=True)
class Choice:
    """Which model enlarges the pictures."""

    method: str | None = None  # By default, that of an exported file, or else bicubic.
    weights: Path | None = None  # A checkpoint, a file from `export`, or a run.
    variant: str = "full"
    seed: int = 0
    train_data: str | None = None
    profile: str = "quick"
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> type[Method]:
        card = read_card(self.weights)
        return find_method(self.method or (card.method if card else "bicubic"))

    def load(self, scale: int | None) -> Zoomer:
        if scale is not None and scale < 1:
            raise UserError(f"there is no scale x{scale}: give one such as 2 or 4.")
        kind, weights = self.kind, self.weights
        name, settings = kind.facts.name, in_settings(kind, self.settings, anchoring(Path()))
        if not weights and (own := sorted((CONFIGS / "weights").glob(f"{glob.escape(name)}-x?.safetensors"))):
            weights = next((path for path in own if path.stem.endswith(str(scale or 4))), None)
            if not weights:
                scales = " and ".join(path.stem[-2:] for path in own)
                raise UserError(f"{name} comes with weights for {scales}: train others with `run`, and pass --weights.")
        if weights and is_run(weights):
            trained = find_model(weights, Wanted(name, self.variant, scale or 4, self.seed, self.train_data))
            say(f"Using {trained.description}.")
            return trained.load(kind, settings)
        self._refuse_choosing(card := read_card(weights))
        if weights and card:
            if scale not in (None, card.scale):
                raise UserError(f"{weights} is for x{card.scale}, not x{scale}: correct the file or the scale.")
            method = exported_method(kind, weights, card, settings, name)
            say(f"Using {name}/{card.variant} x{card.scale} of {card.run} (profile {card.profile}).")
            return announced(assemble(method, card.scale, start_parts(parts_of(method, card.scale, weights))))
        if weights and "weights" not in kind.model_fields:
            raise UserError(
                f"{weights} is not the folder of a run, nor a file from `export`: "
                f"pass --weights runs/EXPERIMENT, if {name} needs any."
            )
        return _untrained_here(
            kind,
            scale or kind.scale_in(settings) or 4,
            self.profile,
            ({"weights": weights} if weights else {}) | settings,
        )

    def _refuse_choosing(self, card: ModelCard | None) -> None:
        """Without a run there is only one model, which these options may name but cannot change."""
        options = {
            "--variant": (self.variant, ("full", card and card.variant)),
            "--seed": (self.seed, (0, card and card.seed)),
            "--train-data": (self.train_data, (None, card and card.trained_on)),
        }
        for option, (value, allowed) in options.items():
            if value not in allowed:
                raise UserError(
                    f"{option} chooses among a run's models: pass --weights runs/EXPERIMENT, or give settings such as "
                    "--domain=rgb in its place."
                )


def _untrained_here(kind: type[Method], scale: int, profile: str, settings: dict[str, Any]) -> Zoomer:
    """A method with a checkpoint, or one that needs no weights."""
    name, recipe = kind.facts.name, profile_settings(kind.facts.name, profile)
    method = validate(kind, merge(kind.for_given_weights(recipe) if "weights" in settings else recipe, settings), name)
    if reason := method.refusal(scale) or ("it runs elsewhere" if method.elsewhere() else ""):
        raise UserError(f"{name} cannot zoom, because {reason}: change --scale or --method.")
    if lacking := method.missing_setting():
        raise UserError(lacking)
    specs = method.parts(scale)
    if any(spec.train for spec in specs.values()):
        raise UserError(f"{name} needs weights: train it with `run`, and pass --weights runs/EXPERIMENT.")
    if origin := method.origin():
        say(f"Using {name} with the weights {origin}.")
    if departures := method.departures():
        say(f"{kind.facts.title} under profile {profile}: {', '.join(departures)}.")
    return announced(assemble(method, scale, start_parts(specs)))
