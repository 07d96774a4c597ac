"""Which model `zoom` uses: a run's, a file's, one that comes with the package, or one that needs no weights."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark.commands.trained import Wanted, announced, find_model, trained_scales
from benchmark.config.building import Recipe, build_method, profile_settings, runnable_scales, trains
from benchmark.config.experiment import External, find_row_kind
from benchmark.config.models import PublishedModel, find_published, model_catalogue
from benchmark.config.paths import anchoring, in_settings
from benchmark.config.rows.model_rows import released_settings
from benchmark.results.runs import is_run
from benchmark.stages.parts import assemble, start_parts
from benchmark.store.downloads import fetch
from benchmark.terminal import say
from benchmark.yaml_files import CONFIGS
from methods.catalogue import BUILT_IN
from methods.exported import ModelCard, parts_of, read_card
from methods.facts import Method
from methods.interface import Zoomer
from zoomkit.errors import UserError

_USUAL_SCALE, _PACKED_SCALE = 4, 2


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
    model: str | None = None  # A published model's name, in place of a method and its weights.
    is_for_packed: bool = False  # Whether the inputs are .npz files, as in the NTIRE RAW challenges.

    def __post_init__(self) -> None:
        if self.model and (self.method or self.weights):
            raise UserError("--model has its own method and weights: leave out --method and --weights.")

    @property
    def kind(self) -> type[Method]:
        card = read_card(self.weights)
        kind = find_row_kind(self.method or (card.method if card else "bicubic"))
        if issubclass(kind, External):
            raise UserError("external cannot zoom, because it runs elsewhere: change --method.")
        return kind

    @property
    def scales(self) -> Sequence[int]:
        """Those that it has weights for, where a run or an exported file tells, and else the method's own."""
        if self.model:
            return sorted(find_published(self.model).scales)
        facts = self.kind.facts
        if self.weights and is_run(self.weights):
            return trained_scales(self.weights, facts.name, self.variant) or facts.scales
        card = read_card(self.weights)
        return [card.scale] if card else facts.scales

    @property
    def _usual_scale(self) -> int:
        return _PACKED_SCALE if self.is_for_packed else _USUAL_SCALE

    def load(self, scale: int | None) -> Zoomer:
        if scale is not None and scale < 1:
            raise UserError(f"there is no scale x{scale}: give one such as 2 or 4.")
        if self.model:
            return self._released(find_published(self.model), scale or self._nearest_to_usual_scale())
        kind = self.kind
        name, settings = kind.facts.name, in_settings(kind, self.settings, anchoring(Path()))
        weights = self.weights or _shipped_weights(name, scale or self._usual_scale)
        if weights and is_run(weights):
            scale = scale or self._nearest_to_usual_scale()
            trained = find_model(weights, Wanted(name, self.variant, scale, self.seed, self.train_data))
            say(f"Using {trained.description}.")
            return trained.load(kind, settings)
        self._refuse_choosing(card := read_card(weights))
        if weights and not card and "weights" not in kind.model_fields:
            raise UserError(
                f"{weights} is not the folder of a run, nor a file from `export`: "
                f"pass --weights runs/EXPERIMENT, if {name} needs any."
            )
        if self.is_for_packed and not card:
            settings = {"raw_geometry": "planes"} | settings
        recipe = Recipe(self.profile, profile_settings(name, f"{self.profile}-zoom"))
        method = build_method(kind, recipe, ({"weights": weights} if weights else {}) | settings, "zoom")
        if card:
            if scale not in (None, card.scale):
                raise UserError(f"{weights} is for x{card.scale}, not x{scale}: correct the file or the scale.")
            say(f"Using {name}/{card.variant} x{card.scale} of {card.run} (profile {card.profile}).")
        scale = card.scale if card else self._without_training(method, scale)
        return announced(assemble(method, scale, start_parts(parts_of(method, scale, weights if card else None))))

    def _nearest_to_usual_scale(self) -> int:
        return min(reversed(self.scales), key=lambda scale: abs(scale - self._usual_scale))

    def _released(self, model: PublishedModel, scale: int) -> Zoomer:
        self._refuse_choosing(None)
        if reason := model.refusal(scale):
            raise UserError(f"{reason}, not at x{scale}: change --scale or --model.")
        kind = find_row_kind(model.method_reference)
        settings = released_settings(model, kind, [scale], self.settings)
        assert issubclass(kind, Method)
        method = build_method(kind, Recipe(self.profile), settings, "zoom")
        fetch(model.bundle([scale]))
        say(f"Using {model.title} with the weights {method.origin()}.")
        return announced(assemble(method, scale, start_parts(method.parts(scale))))

    def _without_training(self, method: Method, scale: int | None) -> int:
        """Checks that the method has a checkpoint or needs none, says what it is, and returns its scale."""
        name, possible = method.facts.name, runnable_scales(method)
        scale = scale or (possible[0] if len(possible) == 1 else self._usual_scale)
        if reason := method.refusal(scale):
            raise UserError(f"{name} cannot zoom, because {reason}: change --scale or --method.")
        if trains(method):
            released = f" For the published ones, pass --model {name} instead." if name in model_catalogue() else ""
            raise UserError(f"{name} needs weights: train it with `run`, and pass --weights runs/EXPERIMENT.{released}")
        if "train" in self.settings and name in BUILT_IN:
            raise UserError(f"{name} is not trained on any data here, so --train would do nothing: leave it out.")
        if origin := method.origin():
            say(f"Using {name} with the weights {origin}.")
        if departures := method.departures():
            say(f"{method.facts.title} under profile {self.profile}: {', '.join(departures)}.")
        return scale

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


def _shipped_weights(method: str, scale: int) -> Path | None:
    files = {path.stem[-2:]: path for path in (CONFIGS / "weights").glob(f"{glob.escape(method)}-x?.safetensors")}
    if files and f"x{scale}" not in files:
        scales = " and ".join(sorted(files))
        raise UserError(f"{method} comes with weights for {scales}: train others with `run`, and pass --weights.")
    return files.get(f"x{scale}")
