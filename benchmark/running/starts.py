"""`start_from`: the weights with which a row's training begins, and what they have seen."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from benchmark.config.variants import Variant
from benchmark.results.runs import KeptRun, find_run, is_run, split_name
from benchmark.stages.seen import kept_pairs, seen_by
from benchmark.stages.tasks import has_weights
from benchmark.terminal import say
from methods.exported import Start, files_in, read_card
from methods.retired.facts import retired_method
from zoomkit.errors import UserError


def find_start(variant: Variant, scale: int, seed: int, own_folder: Path) -> Start | None:
    method, path = variant.method, variant.method.start_from
    if path is None or variant.refusal(scale):
        return None
    specs = method.parts(scale)
    if not any(spec.train for spec in specs.values()):
        raise UserError(f"{variant.label} trains nothing, so it cannot start from {path.name}: leave that out.")
    if card := read_card(path):
        if card.scale != scale:  # That they are this method's was checked when it was built.
            raise UserError(f"{path} is {card.method} at x{card.scale}: give its weights for x{scale}.")
        origin, files = f"{path.name} ({card.trained_on})", files_in(path, specs)
        return Start(
            origin,
            card.trained_on,
            files=files,
            pairs=card.pairs,
            chosen_on=card.chosen_on,
            unchecked_on=card.unchecked_training,
        )
    if path.is_file():
        if "weights" not in type(method).model_fields or any(not spec.starts_from for spec in list(specs.values())[1:]):
            raise UserError(f"{variant.label} has several networks: start from a run, or a file from `export`.")
        trained_on = getattr(method.but(weights=path).effective(), "trained_on", "")
        return Start(f"{path.name} ({trained_on or 'training data not stated'})", trained_on, checkpoint=path)
    if not is_run(path):
        raise UserError(f"{path} is neither a file nor a run: correct start_from, or name a row as start_from_row.")
    run = find_run(path.name, path.parent)
    if not split_name(path.name)[1] and path.resolve() == own_folder.resolve():
        raise UserError(
            f"{path} will be this very run, and so change each time: start from {path.with_name(run.name)}."
        )
    return _from_run(run, variant, scale, seed)


def seen_in(run: KeptRun, parts: Iterable[str]) -> Start:
    """Returns a start that holds only what these parts of a run have seen, there or in earlier trainings.

    Validation pictures count if they chose a part's step, or if the run's own scores on them may have chosen it.
    """
    store, manifest = run.store, run.manifest
    trained, chosen, trained_keys, chosen_keys = (set[str]() for _ in range(4))
    for key in parts:
        record = manifest.parts[key].record
        seen = seen_by(store, key, record)
        if seen.unknown:
            say(f"{run.name} no longer has {seen.unknown} of its training pairs, so no leak of those can be found.")
        trained.update(seen.training, record.earlier_pairs)
        trained_keys.update(record.pairs)
        chosen.update(seen.chosen_earlier)
        if record.kept_step is not None or manifest.split == "validation" or manifest.sweep:
            chosen.update(seen.validation)
            chosen_keys.update(seen.validation_keys)
    return Start(
        run.name,
        "",
        pairs=tuple(sorted(trained)),
        chosen_on=tuple(sorted(chosen)),
        out=store.out,
        pair_keys=kept_pairs(store, trained_keys),
        chosen_on_keys=kept_pairs(store, chosen_keys),
    )


def _from_run(run: KeptRun, variant: Variant, scale: int, seed: int) -> Start:
    """The row of the same name, or else the method's only or full row. Each seed continues its own, if there is one."""
    manifest, name = run.manifest, variant.method.facts.name
    rows = {row.variant: row for row in manifest.variants if row.method == name}
    row = rows.get(variant.variant) or rows.get("full") or (next(iter(rows.values())) if len(rows) == 1 else None)
    models = [model for model in row.models if model.scale == scale] if row else []
    models = [model for model in models if model.seed == seed] or [model for model in models if model.seed == 0]
    if not row or len(models) != 1:
        raise UserError(
            f"{run.name} has not exactly one {name} at x{scale}: `export` its weights, and start from one file."
        )
    parts, store = models[0].parts, run.store
    records = {part: manifest.parts[key].record for part, key in parts.items() if key in manifest.parts}
    if retired_method(record.spec.implementation for record in records.values()):
        raise UserError(f"{run.name} holds a retired network of {name}, which can only predict: leave out start_from.")
    if missing := [part for part in variant.method.parts(scale) if not has_weights(store, parts.get(part, ""))]:
        raise UserError(f"{run.name} has no weights for {name}'s {missing[0]}: start from another run.")
    trained_on = " + ".join(filter(None, (row.trained_on, models[0].train_data)))
    return replace(
        seen_in(run, (parts[part] for part in records)),
        origin=f"{run.name} ({trained_on})",
        trained_on=trained_on,
        unchecked_on=row.unchecked_training,
        files={part: (store.folder("parts", key) / "weights.pt", "") for part, key in parts.items()},
        steps={part: made.earlier_steps + made.spec.train.steps for part, made in records.items() if made.spec.train},
    )
