"""Converted files at `smoke` size, and beside BasicSR's own scheduler and test."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from basicsr_options import ABSENT, options, write_datasets
from helpers import SMOKE, read_manifest

from benchmark.commands.convert import convert
from benchmark.config.loading import load_config


@pytest.fixture
def run(project, cli, basicsr):
    def call(values, *arguments):
        Path("options.yml").write_text(yaml.safe_dump(values, sort_keys=False))
        Path("e.yaml").write_text(cli("convert", "options.yml").out)
        result = cli("run", "e.yaml", *(word for word in SMOKE if not word.startswith("--metrics")), *arguments)
        assert result.code == 0, result.err
        return read_manifest("runs/e")

    write_datasets()
    return call


def save_network(basicsr, network, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    states = {key: basicsr.archs.build_network(network).state_dict() for key in ("params", "params_ema")}
    torch.save(states, path)
    return states


@pytest.mark.slow
@pytest.mark.parametrize("manner", ["edsr", "swinir", "srgan", "esrgan", "real-esrgan"])
def test_each_manner_runs(run, basicsr, vgg16, manner):
    values = options(manner)
    if start := values["path"]["pretrain_network_g"]:
        save_network(basicsr, values["network_g"], start)
    (part,) = run(values, "--photo_scenes=1")["parts"].values()
    assert len(part["record"]["pairs"]) == (3 if manner in ("swinir", "real-esrgan") else 4)
    assert part["record"]["spec"]["train"]["steps"] == 6


@pytest.mark.slow
def test_a_start_from_another_scale_takes_what_fits(run, basicsr):
    values = options(
        changes={"path.pretrain_network_g": "x2.pth", "path.strict_load_g": False, "train.optim_g.lr": 1e-9}
    )
    given = save_network(basicsr, values["network_g"] | {"upscale": 2}, "x2.pth")["params"]
    ((key, part),) = run(values)["parts"].items()
    weights = torch.load(f"runs/_store/parts/{key}/weights.pt")
    torch.testing.assert_close({name: weights[f"network.{name}"] for name in given}, dict(given))
    assert part["record"]["departures"] == ["2 of its 14 tensors started at random"]


@pytest.mark.slow
@pytest.mark.parametrize(("border", "is_luma"), [(4, False), (0, True)])
def test_a_test_file_gives_basicsrs_scores(run, basicsr, border, is_luma):
    shared = {"crop_border": border, "test_y_channel": is_luma}
    metrics = {name: {"type": f"calculate_{name}", **shared} for name in ("psnr", "ssim")}
    values = options(changes={"train": ABSENT, "path.pretrain_network_g": "net.pth", "val.metrics": metrics})
    values |= {"datasets": {"test_1": values["datasets"]["val"]}, "num_gpu": 0}
    save_network(basicsr, values["network_g"], "net.pth")
    ours = {series["metric"]: series["values"][0] for series in run(values)["scores"]}

    model = basicsr.models.build_model(deepcopy(values) | {"is_train": False, "dist": False})
    dataset = basicsr.data.build_dataset(values["datasets"]["test_1"] | {"phase": "test", "scale": 4})
    model.validation(torch.utils.data.DataLoader(dataset), 0, None)
    assert ours == pytest.approx(model.metric_results, abs=1e-3)


@pytest.mark.filterwarnings("ignore:.*lr_scheduler.step")
def test_schedules_equal_basicsrs_at_every_step(basicsr, tmp_path):
    rng = np.random.default_rng(0)
    for case in range(16):
        marks, weights = rng.integers(0, 30, 6).tolist(), rng.uniform(0.1, 1, 3).tolist()
        scheduler = [
            {"type": "MultiStepLR", "milestones": marks},
            {"type": "MultiStepRestartLR", "milestones": marks[:4], "restarts": marks[3:], "restart_weights": weights},
            {"type": "CosineAnnealingRestartLR", "periods": [7, 13, 10], "restart_weights": weights, "eta_min": 1e-6},
        ][case % 3]
        warmup = int(rng.integers(1, 12)) if case > 2 else -1
        values = options(changes={"train.scheduler": scheduler, "train.warmup_iter": warmup, "train.total_iter": 30})
        (tmp_path / "o.yml").write_text(yaml.safe_dump(values))
        train = load_config(yaml.safe_load(convert(tmp_path / "o.yml").text)).variants[0].method.train
        model = basicsr.models.base_model.BaseModel(values | {"num_gpu": 0, "is_train": True})
        model.optimizers.append(torch.optim.SGD([torch.zeros(1)], 1e-4))
        model.setup_schedulers()
        for step in range(30):
            model.update_learning_rate(step + 1, warmup)
            ours = train.lr * train.schedule.factor(step, train.steps, train.lr)
            assert [ours] == pytest.approx(model.get_current_learning_rate(), rel=1e-9), (scheduler, warmup, step)
