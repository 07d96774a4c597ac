"""What a part is trained on: all the training data together, or one sensor's at a time."""

from dataclasses import dataclass

from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.splits import hold_out_validation


@dataclass(frozen=True)
class TrainingSet:
    title: str
    training: tuple[Source, ...]
    validation: tuple[Source, ...]
    only_of: tuple[str, str] | None = None  # The dataset and sensor, in a transfer.


UNTRAINED = TrainingSet("", (), ())


def together(datasets: list[Dataset], scale: int) -> TrainingSet:
    """If the training data holds out no scenes, those that the other datasets have for validation are used."""
    usable = [dataset for dataset in datasets if dataset.select("train", scale)]
    validating = usable if any(dataset.select("validation", scale) for dataset in usable) else datasets
    return TrainingSet(
        " + ".join(dataset.title for dataset in usable),
        tuple(source for dataset in usable for source in dataset.select("train", scale)),
        tuple(source for dataset in validating for source in dataset.select("validation", scale)),
    )


def by_sensor(datasets: list[Dataset], scale: int) -> list[TrainingSet]:
    """A test-only dataset trains on each sensor's test pairs, which only the other sensors' models then score."""
    training_sets = []
    for dataset in datasets:
        sources = [source for source in dataset.sources if source.scale == scale]
        sensors = sorted({source.sensor for source in sources})
        for sensor in sensors:
            own = [source for source in sources if source.sensor == sensor]
            splits = (
                hold_out_validation(s.scene for s in own)
                if dataset.cross_sensor_only
                else {s.scene: s.split for s in own}
            )
            training, validation = (tuple(s for s in own if splits[s.scene] == k) for k in ("train", "validation"))
            if training:
                training_sets.append(
                    TrainingSet(f"{dataset.title}: {sensor}", training, validation, (dataset.title, sensor))
                )
    return training_sets
