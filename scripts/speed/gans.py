"""Real-ESRGAN's training beside BasicSR's `RealESRGANModel` and a bare loop. All three come from one options file.

They have its networks and crop, in float32. The perceptual term has VGG-16, whose weights the tests download anyway.
"""

import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import yaml
from PIL import Image

from benchmark.commands.convert import convert
from benchmark.config.loading import Config, load_config
from benchmark.datasets.photos import corpus_files
from benchmark.running.data import prepare_here
from benchmark.running.lookup import Lookup
from benchmark.running.planner import make_plan
from benchmark.stages.parts import build_part
from benchmark.stages.train import train
from benchmark.store import Store
from benchmark.system.memory import keep_freed_memory
from benchmark.training.batches import Batches
from benchmark.training.examples import example_batch
from benchmark.yaml_files import read_yaml, shipped
from methods.basicsr.modules import import_basicsr
from methods.inference import best_device
from methods.losses.adversary import build_critic
from methods.losses.objective import Objective
from zoomkit.nets.vgg import feature_weights

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
import basicsr_options

# The recipe's batch of 12 would take minutes a step on a CPU.
_BATCH, _STEPS = (12, 20) if torch.cuda.is_available() else (1, 3)
_SIDE = 400  # BasicSR degrades so many pixels for each crop.
_FILE = Path("options.yml")
Seconds = tuple[float, float]  # Of a step, and of making its batch.


def real_esrgan() -> str:
    with TemporaryDirectory() as folder, chdir(folder):
        _write_files()
        (theirs, fed), (mine, made), (bare, _) = map(_in_own_process, (_basicsr, _ours, _bare))
    return (
        f"{theirs / mine:.2f}x BasicSR ({mine:.2f} s a step against {theirs:.2f}, with a batch of {_BATCH}); "
        f"a bare loop allows {theirs / bare:.2f}x ({bare:.2f} s); "
        f"making a batch takes {made / mine:.1%} of our step and {fed / theirs:.1%} of BasicSR's"
    )


def _in_own_process(side: Callable[[], Seconds]) -> Seconds:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(side).result()


def _write_files() -> None:
    photographs = list(corpus_files()["train"].items())[:12]
    Path("photos").mkdir()
    for name, path in photographs:
        Image.open(path).resize((_SIDE, _SIDE)).save(f"photos/{name}.png")
    Path("photos.txt").write_text("\n".join(f"{name}.png" for name, _ in photographs))
    layers = {"conv1_2": 0.1, "conv2_2": 0.1, "conv3_3": 1, "conv4_3": 1, "conv5_3": 1}
    changes = {"num_gpu": int(torch.cuda.is_available()), "gt_size": 256, "path": {}, "train.total_iter": _STEPS}
    changes |= {"network_g.num_feat": 64, "network_g.num_block": 23, "network_g.num_grow_ch": 32}
    changes |= {"network_d.num_feat": 64, "train.perceptual_opt.vgg_type": "vgg16"}
    changes |= {"train.perceptual_opt.layer_weights": layers, "datasets.train.batch_size_per_gpu": _BATCH}
    changes |= {"datasets.train.dataroot_gt": "photos", "datasets.train.meta_info": "photos.txt"}
    options = basicsr_options.options("real-esrgan", changes)
    recipe = read_yaml(shipped("degradations")["real-esrgan"])
    for section in (options, options["datasets"]["train"]):
        section.update({key: value for key, value in recipe.items() if key in section})
    _FILE.write_text(yaml.safe_dump(options))


def _now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def _step_seconds(ends: list[float]) -> float:
    """The first step, which warms up, ends at the first of these."""
    return float(np.median(np.diff(ends[-_STEPS:])))


def _timed(function: Callable[..., Any], seconds: list[float]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        started, result = _now(), function(*arguments)
        seconds.append(_now() - started)
        return result

    return call


def _config() -> Config:
    return load_config(yaml.safe_load(convert(_FILE).text), "paper", {"photo_scenes": 1})


def _ours() -> Seconds:
    keep_freed_memory()  # As the executor does.
    store, ends, making = Store(Path("runs")), list[float](), list[float]()
    plan = make_plan(_config(), store)
    prepare_here(plan.data, store)
    task = Lookup(plan, store).training(next(iter(plan.train)))
    assert task is not None
    with patch.object(Batches, "__getitem__", _timed(Batches.__getitem__, making)):
        train(task, store, lambda done, total: ends.append(_now()))
    return _step_seconds(ends), float(np.median(making[1:_STEPS]))


def _bare() -> Seconds:
    """Our networks and terms in BasicSR's order of passes, on one batch that is already in memory, with no average."""
    keep_freed_memory()
    method, device, ends = _config().variants[0].method, best_device(), []
    spec, loss = method.parts(4)["network"], dict(method)["loss"]
    part, critic = build_part(spec, {}).to(device), build_critic(loss.gan, 3).to(device)
    batch, objective = example_batch(spec, _BATCH, method.train.patch).to(device), Objective(loss, "rgb", device)
    of_part, of_critic = (torch.optim.Adam(network.parameters(), 1e-4, fused=True) for network in (part, critic))

    def judged(image: torch.Tensor, is_real: bool) -> torch.Tensor:
        logits = critic(image.contiguous(memory_format=torch.channels_last))
        return torch.nn.functional.softplus(-logits if is_real else logits).mean()

    for _ in range(_STEPS):
        critic.requires_grad_(False)
        prediction = part(batch.input)
        sum(objective(prediction, batch).values(), loss.gan.weight * judged(prediction, True)).backward()
        critic.requires_grad_(True)
        judged(batch.target, True).backward()
        judged(prediction.detach(), False).backward()
        for optimiser in (of_part, of_critic):
            optimiser.step()
            optimiser.zero_grad()
        ends.append(_now())
    return _step_seconds(ends), 0


def _basicsr() -> Seconds:
    """The inside of `basicsr.train`'s loop. Its loader's work is left out, since workers would do that meanwhile."""
    basicsr, options = import_basicsr(), yaml.safe_load(_FILE.read_text())
    from torchvision.models.vgg import cfgs, make_layers

    features = make_layers(cfgs["D"])
    features.load_state_dict(feature_weights("vgg16"))
    basicsr.archs.vgg_arch.vgg = SimpleNamespace(vgg16=lambda pretrained: SimpleNamespace(features=features))
    if not torch.cuda.is_available():  # Its model takes a GPU for granted.
        torch.Tensor.cuda = torch.nn.Module.cuda = lambda itself: itself  # type: ignore[assignment,method-assign,misc]
    torch.backends.cudnn.benchmark = True
    basicsr.utils.set_random_seed(0)
    model = basicsr.models.build_model(options | {"is_train": True, "dist": False})
    dataset = basicsr.data.build_dataset(options["datasets"]["train"])
    batches = [torch.utils.data.default_collate([dataset[n] for n in range(_BATCH)]) for _ in range(_STEPS)]
    ends, feeding = list[float](), list[float]()
    for step, data in enumerate(batches, start=1):
        model.update_learning_rate(step)
        _timed(model.feed_data, feeding)(data)
        model.optimize_parameters(step)
        ends.append(_now())
    return _step_seconds(ends), float(np.median(feeding[1:]))
