"""Trials through different cameras. Their pairs differ, so each camera is a dataset of its own, ranked apart."""

from benchmark.config.experiment import Values
from benchmark.results.manifest import Manifest

_PREFIX = "simulation.camera."


def is_camera_field(key: str) -> bool:
    """Whether a dotted key changes the camera: one field, or several at once."""
    return f"{key}.".startswith(_PREFIX)


def camera_changes(values: Values) -> Values:
    """Those of a trial's values that change the camera, by the camera's own keys."""
    return {key.removeprefix(_PREFIX): value for key, value in values.items() if is_camera_field(key)}


def through_camera(manifest: Manifest, camera: str) -> Manifest:
    """A trial's manifest, with the camera in the names of its scored and training data."""

    def named(data: str) -> str:
        return f"{data}, {camera}" if data else data

    return manifest.but(
        datasets=tuple(dataset.renamed(named(dataset.name)) for dataset in manifest.datasets),
        scores=tuple(own.but(dataset=named(own.dataset), train_data=named(own.train_data)) for own in manifest.scores),
        variants=tuple(
            variant.but(models=tuple(model.but(train_data=named(model.train_data)) for model in variant.models))
            for variant in manifest.variants
        ),
    )
