import csv
import shutil

import pytest


@pytest.fixture(scope="session")
def osediff(real, tmp_path_factory):
    """OSEDiff's outputs as its authors lay them out, their targets in DATASET/HR, and their logged scores."""
    folder, logs = tmp_path_factory.mktemp("osediff"), {}
    for name in ("RealSR", "DRealSR"):
        with (real / f"osediff/{name}_scores.csv").open(newline="") as file:
            logged = {row.pop("name"): row for row in csv.DictReader(file)}
        (targets := folder / f"{name}_crop128/HR").mkdir(parents=True)
        logs[name] = {}
        for output in sorted((real / "osediff" / name).glob("*.png")):
            shutil.copyfile(next(real.glob(f"*/{name}_crop128/test_HR/{output.name}")), targets / output.name)
            logs[name][output.stem] = {metric.lower(): float(value) for metric, value in logged[output.name].items()}
    return real / "osediff", folder, logs


@pytest.fixture
def without_weights(monkeypatch):
    """No backbone can be had, and none is looked for."""
    from benchmark.scoring import availability
    from zoomkit.nets.pretrained import MissingWeights

    def locate(name):
        raise MissingWeights(f"the {name} weights could not be downloaded.")

    monkeypatch.setattr(availability, "locate", locate)
