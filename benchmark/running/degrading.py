"""What the datasets decide about an experiment's rows: their RAW geometry, and whether a degradation is used at all."""

from dataclasses import replace

from benchmark.config.loading import Config
from benchmark.config.variants import AnyVariant, ExternalVariant
from benchmark.datasets.dataset import Dataset
from benchmark.datasets.degrading.degradations import load_degradation
from zoomkit.errors import UserError
from zoomkit.imaging.phases import RawGeometry


def fitted_to(datasets: list[Dataset], config: Config) -> Config:
    """Returns the config with every row that takes RAW in the data's geometry, unless it has one of its own."""
    _refuse_unused(datasets, config)
    examples = {dataset.raw_geometry: dataset.title for dataset in datasets if dataset.domain == "raw"}
    if len(examples) > 1:
        raise UserError(
            f"{examples['planes']} has each RAW plane reduced by itself, and {examples['bayer']} has Bayer geometry, "
            "so no model suits both: run them apart."
        )
    if "planes" not in examples:
        return config
    scale = config.experiment.scales[0]
    return replace(config, variants=[_in_geometry(variant, "planes", scale) for variant in config.variants])


def _in_geometry(variant: AnyVariant, geometry: RawGeometry, scale: int) -> AnyVariant:
    if isinstance(variant, ExternalVariant) or variant.card or "raw_geometry" in variant.method.model_fields_set:
        return variant
    if variant.method.contract(scale, "raw").domain_in != "raw":
        return variant
    return replace(variant, method=variant.method.but(raw_geometry=geometry))


def _refuse_unused(datasets: list[Dataset], config: Config) -> None:
    experiment = config.experiment
    if experiment.degradation_seed and not any(dataset.degradation for dataset in datasets):
        raise UserError("no dataset's inputs are made by a degradation here: leave out `degradation_seed`.")
    if experiment.methods or any(variant.method.train.degradation for variant in config.run_here):
        return
    if experiment.train.get("degradation"):
        raise UserError(
            "no row can train on `train.degradation`: leave it out, or add a row that trains in its domain."
        )
    if not any(dataset.degradation for dataset in datasets) and (unused := load_degradation(experiment.degradation)):
        raise UserError(
            f"{unused.title} would do nothing, since the data has inputs of its own and no row trains on it: "
            "leave it out, or give --data a folder of targets."
        )
