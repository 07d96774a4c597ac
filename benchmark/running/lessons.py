"""What a part is trained on: all the training data together, or one sensor's at a time."""

from dataclasses import dataclass

from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.splits import hold_out_validation


@dataclass(frozen=True)
class Lesson:
    title: str
    training: tuple[Source, ...]
    validation: tuple[Source, ...]


def together(datasets: list[Dataset], scale: int) -> Lesson:
    usable = [dataset for dataset in datasets if dataset.select("train", scale)]
    return Lesson(
        " + ".join(dataset.title for dataset in usable),
        tuple(source for dataset in usable for source in dataset.select("train", scale)),
        tuple(source for dataset in usable for source in dataset.select("validation", scale)),
    )


def by_sensor(datasets: list[Dataset], scale: int) -> list[Lesson]:
    """A test-only dataset lends each sensor's test pairs, which are then scored only by the other sensors' models."""
    lessons = []
    for dataset in datasets:
        sources = [source for source in dataset.sources if source.scale == scale]
        sensors = sorted({source.sensor for source in sources})
        for sensor in sensors:
            own = [source for source in sources if source.sensor == sensor]
            splits = hold_out_validation(s.scene for s in own) if dataset.lends else {s.scene: s.split for s in own}
            training, validation = (tuple(s for s in own if splits[s.scene] == k) for k in ("train", "validation"))
            if training:
                lessons.append(Lesson(sensor_title(dataset.title, sensor), training, validation))
    return lessons


def sensor_title(dataset: str, sensor: str) -> str:
    return f"{dataset}: {sensor}"
