"""`export --what weights` and `--what predictions`: what a kept run trained and scored, as named files."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save

from benchmark.commands.export.inputs import write_picture
from benchmark.commands.export.network import bare_network
from benchmark.commands.predictions import Predictions, scored_images
from benchmark.commands.trained import TrainedModel
from benchmark.results.manifest import Manifest
from benchmark.results.runs import KeptRun
from benchmark.running.starts import seen_in
from benchmark.stages.parts import stored_weights
from benchmark.store import atomic, file_name
from benchmark.terminal import say, working
from methods.exported import METADATA_KEY, ModelCard
from zoomkit.errors import UserError
from zoomkit.nets import extra_state


def export_weights(run: KeptRun, folder: Path) -> int:
    """One safetensors file for each model that the run trained. Returns how many."""
    manifest, count, names = run.manifest, 0, _row_names(run.manifest)
    for row in manifest.variants:
        for model in row.models:
            if not model.train_data:
                continue
            name = f"{names[row.name]}-x{model.scale}{_which(manifest, model.seed, model.train_data)}"
            if not manifest.parts.keys() >= set(model.parts.values()):
                say(f"{name} is left out, because its training failed.")
                continue
            write_model(TrainedModel(run, manifest, row, model), folder / f"{name}.safetensors")
            count += 1
    if not count:
        raise UserError(f"{run.name} trained no weights: export another run.")
    return count


def write_model(trained: TrainedModel, path: Path, lent: Collection[str] = ()) -> None:
    """A model that is one network keeps that network's own names for its tensors, and has no others."""
    trained.check_weights()
    row, model, network = trained.row, trained.model, bare_network(trained)
    prefixes = {name: f"{name}." if len(model.parts) > 1 and not network else "" for name in model.parts}
    state = network or {
        prefixes[part] + name: tensor
        for part, key in model.parts.items()
        for name, tensor in stored_weights(trained.run.store, key).items()
    }
    # The format takes no tensors that share memory.
    tensors = {name: tensor.contiguous().clone() for name, tensor in state.items()}
    seen = seen_in(trained.run, model.parts.values())
    card = ModelCard(
        method=row.method,
        variant=row.variant,
        scale=model.scale,
        seed=model.seed,
        run=trained.run.name,
        profile=trained.manifest.profile,
        trained_on=" + ".join(filter(None, (row.trained_on, model.train_data))),
        settings=row.settings,
        prefixes=prefixes,
        is_bare_network=bool(network),
        retired=trained.retired is not None,
        pairs=seen.pairs,
        chosen_on=seen.chosen_on,
        lent=tuple(lent),
        unchecked_on=row.unchecked_training,
    )
    with atomic(path) as scratch:
        scratch.write_bytes(save(tensors, {METADATA_KEY: card.model_dump_json()}))
    if any(name.endswith(extra_state.KEY) for name in network):
        # safetensors holds only tensors, and the user's own class expects its extra state as it gave it.
        with atomic(path.with_suffix(".pth")) as scratch:
            torch.save({name: extra_state.unpacked(tensor) for name, tensor in network.items()}, scratch)


def export_predictions(run: KeptRun, folder: Path) -> int:
    """Each is the 8-bit picture that was scored, and for RAW its planes too. Returns how many."""
    manifest = run.manifest
    predictions, images, names = Predictions(run), list(scored_images(manifest)), _row_names(manifest)
    for scored in working(images, "export"):
        series = scored.series
        row = names[f"{series.method}/{series.variant}"] + _which(manifest, series.seed, series.train_data)
        place = folder / row / file_name(manifest.dataset(series.dataset).bare_name) / f"x{series.scale}"
        write_picture(place / file_name(scored.image), predictions.picture(scored), np.uint8)
    return len(images)


def _row_names(manifest: Manifest) -> dict[str, str]:
    """File names that differ on every file system, though variants may differ only in case or punctuation."""
    names: dict[str, str] = {}
    for number, row in enumerate(manifest.variants, start=1):
        name = file_name(f"{row.method}-{row.variant}").replace(" ", "_")
        names[row.name] = f"{name}-{number}" if name.casefold() in map(str.casefold, names.values()) else name
    return names


def _which(manifest: Manifest, seed: int, train_data: str) -> str:
    """What tells one of a row's models from the others at its scale."""
    words = [f"seed{seed}"] if manifest.seeds > 1 else []
    if manifest.transfer and train_data:
        words.append(file_name(train_data.replace(": ", "-")).replace(" ", "_"))
    return "".join(f"-{word}" for word in words)
