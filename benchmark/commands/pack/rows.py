"""What each kind of row becomes in a pack's experiment, in which nothing is left to train."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmark.commands.export.results import write_model
from benchmark.commands.pack.contents import PackedRow
from benchmark.commands.pack.files import Files
from benchmark.commands.pack.weights import may_pass_on, published_as
from benchmark.commands.trained import TrainedModel
from benchmark.config.experiment import MAIN, Values
from benchmark.config.models import PublishedModel
from benchmark.config.paths import in_settings, map_items
from benchmark.config.rows.model_rows import free_settings
from benchmark.config.variants import AnyVariant, ExternalVariant, Variant
from benchmark.results.manifest import Model, VariantInfo
from benchmark.results.runs import KeptRun
from benchmark.running.plan import Plan
from benchmark.store import file_name
from methods.catalogue import BUILT_IN
from zoomkit.settings import without_folders


@dataclass
class Rows:
    run: KeptRun
    files: Files
    plan: Plan
    written: dict[str, Values] = field(default_factory=dict)  # The experiment's rows, by their names.

    def add(self, variant: AnyVariant, info: VariantInfo) -> Iterator[PackedRow]:
        row = PackedRow(name=info.name, label=info.label, fits_each_image=info.fits_each_image, note="")
        models = [model for model in info.models if self.run.manifest.parts.keys() >= set(model.parts.values())]
        if isinstance(variant, ExternalVariant):
            yield row.but(note="its pictures were made elsewhere and show the data, so they are not in the pack")
        elif not models:
            yield row.but(note="it has no scores in the run")
        elif not any(model.train_data for model in models):
            yield self._given(variant, row, {model.scale for model in models})
        elif not self.run.manifest.transfer:
            yield self._trained(variant, info, row, models)
        else:
            for title in dict.fromkeys(model.train_data for model in models):
                own = [model for model in models if model.train_data == title]
                yield self._trained(variant, info, row.but(train_data=title, label=f"{row.label} ({title})"), own)

    def _trained(self, variant: Variant, info: VariantInfo, row: PackedRow, models: list[Model]) -> PackedRow:
        folder = self.files.free_place("weights", file_name(f"{info.method}-{info.variant}").replace(" ", "_"))
        lent = self._lent(row.train_data)
        for model in models:
            path = self.files.folder / folder / f"x{model.scale}-seed{model.seed}.safetensors"
            write_model(TrainedModel(self.run, self.run.manifest, info, model), path, lent)
            path.with_suffix(".pth").unlink(missing_ok=True)
        note = f"trained in the run, with its weights in {folder}"
        if variant.model:
            note += f". They began as those of {_credit(variant.model)}"
        return self._write(variant, row.but(note=note), self._beside_exported(variant) | {"weights": folder})

    def _lent(self, title: str) -> list[str]:
        """Returns the test pairs that a transfer's training set took from a dataset that has no others."""
        sets = {id(case.training_set): case.training_set for case in self.plan.cases}
        sources = (source for own in sets.values() if own.title == title for source in (*own.training, *own.validation))
        return sorted({self.plan.data.identities[source] for source in sources if source.split == "test"})

    def _given(self, variant: Variant, row: PackedRow, scales: set[int]) -> PackedRow:
        if variant.exported:
            folder = self.files.free_place("weights", variant.exported.name)
            for path in variant.exports.values():
                self.files.write(f"{folder}/{path.name}", path.read_bytes())
            place = folder if variant.exports else self.files.add_weights(variant.exported, True)
            settings = self._beside_exported(variant) | {"weights": place}
            return self._write(variant, row.but(note=f"given weights, in {place}"), settings)
        method, is_ours = variant.method, variant.reference.lower() in BUILT_IN
        settings, weights = method.model_dump(mode="json"), getattr(method, "weights", None)
        if is_ours or weights:
            settings = {key: value for key, value in settings.items() if key not in ("train", *method.only_training)}
        if not weights:
            note = "it trains on each image, and does so again" if row.fits_each_image else "it has no weights to load"
            return self._write(variant, row.but(note=note), settings)
        paths = {scale: weights[scale] if isinstance(weights, dict) else weights for scale in sorted(scales)}
        models = [variant.model or (published_as(path) if path.is_file() else None) for path in paths.values()]
        if withheld := [model for model in models if model and not may_pass_on(model)]:
            return self._by_name(variant, row, withheld[0], all(model == withheld[0] for model in models))
        places = {scale: self.files.add_weights(path, is_ours) for scale, path in paths.items()}
        note = f"given weights, in {', '.join(dict.fromkeys(places.values()))}"
        note += "".join(dict.fromkeys(f". They are those of {_credit(model)}" for model in models if model))
        settings["weights"] = places if isinstance(weights, dict) else places[min(places)]
        return self._write(variant, row.but(note=note), settings)

    def _by_name(self, variant: Variant, row: PackedRow, model: PublishedModel, is_whole: bool) -> PackedRow:
        """The receiver downloads such weights from their authors, and the catalogue holds them to a hash."""
        note = f"the weights of {_credit(model)} may not be passed on"
        if not is_whole or variant.reference.lower() != model.method_reference.lower():
            return row.but(note=f"{note}, and this row is not the catalogue's model")
        free = variant.method.model_dump(mode="json", include=free_settings(type(variant.method)))
        return self._write(variant, row.but(note=f"{note}, so they are downloaded by name"), free, model.name)

    def _beside_exported(self, variant: Variant) -> Values:
        """An exported file has the settings, but only the names of their files."""
        method = variant.method
        values = method.model_dump(mode="json", exclude={"train", "start_from", "weights", *method.only_training})
        unlinked = in_settings(type(method), values, lambda path: "")
        return {
            key: value
            for key, value in values.items()
            if value != unlinked[key] or value != without_folders(value) or (key == "self_ensemble" and value)
        }

    def _write(self, variant: Variant, row: PackedRow, settings: Values, model: str = "") -> PackedRow:
        method, name = model or variant.method.facts.name, variant.variant
        if method != variant.method_name or (variant.is_released and not model):
            name = variant.method_name if name == "full" else f"{variant.method_name} {name}"
        name = f"{name} {row.train_data}".strip()
        while f"{method}/{name}" in self.written:
            name += "'"
        values: Values = {"model": model} if model else {"method": variant.reference}
        values |= {"variant": name, "label": row.label, "section": variant.section, "only_on": variant.only_on}
        values["tables"] = [] if variant.tables == (MAIN,) else list(variant.tables)
        values["settings"] = map_items(in_settings(type(variant.method), settings, self.files.add_named), self._named)
        self.written[f"{method}/{name}"] = {key: value for key, value in values.items() if value}
        return row.but(runs_as=f"{method}/{name}")

    def _named(self, value: object) -> object:
        """A file that a mere text names is opened from the working folder, which is the pack's."""
        if isinstance(value, str) and value != without_folders(value) and Path(value).is_file():
            self.files.copy(Path(value), Path(value).name)
            return Path(value).name
        return value


def _credit(model: PublishedModel) -> str:
    return f"{model.title} (licence: {model.licence})"
