"""Which network of a training framework's checkpoint is loaded."""

import argparse
import collections
import dataclasses
import datetime
import enum
import functools
import random
import zipfile
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import torch
from torch import nn

from zoomkit.errors import UserError
from zoomkit.nets.checkpoints import load_network_in, load_whole, read_state


def loaded(network, checkpoint, path):
    torch.save(checkpoint, path)
    load_network_in(read_state(path), lambda state: load_whole(network, state, path, "it"), path)
    return network


@pytest.mark.parametrize(
    ("plain", "average"),
    [("params", "params_ema"), ("model", "ema"), ("state_dict", "state_dict_ema"), ("generator", "EMA_generator")],
)
def test_the_average_wins(tmp_path, plain, average):
    last, averaged = nn.Conv2d(3, 3, 1), nn.Conv2d(3, 3, 1)
    checkpoint = {plain: last.state_dict(), average: averaged.state_dict(), "epoch": 3}
    assert loaded(nn.Conv2d(3, 3, 1), checkpoint, tmp_path / "a.pth").weight.equal(averaged.weight)


def test_torchs_own_averaged_model(tmp_path):
    averaged = torch.optim.swa_utils.AveragedModel(nn.Conv2d(3, 3, 1))
    checkpoint = {"model": nn.Conv2d(3, 3, 1).state_dict(), "ema": averaged.state_dict()}
    assert loaded(nn.Conv2d(3, 3, 1), checkpoint, tmp_path / "a.pth").weight.equal(averaged.module.weight)


@pytest.mark.parametrize("names", [["module"], ["module", "tail"]])
def test_a_layer_may_be_called_module(tmp_path, names):
    saved, fresh = (nn.ModuleDict({name: nn.Conv2d(3, 3, 1) for name in names}) for _ in range(2))
    assert loaded(fresh, saved.state_dict(), tmp_path / "a.pth").module.weight.equal(saved.module.weight)


class Options(dict):
    """Like EasyDict. It may never be built again from a file."""

    def __setstate__(self, state):
        raise AssertionError("its code ran")


class History(list):
    pass


class Labelled(list):
    def __init__(self, *values):
        super().__init__(values)
        self.label = "loss"


class Mode(enum.Enum):
    FAST = 1


@dataclasses.dataclass(slots=True)
class Meter:
    best: float = 3


BESIDE = {
    "scalars": [np.float64(30.5), np.float32(1), np.int64(3), np.bool_(True)],
    "arrays": {"curve": np.arange(4.0), "generator": np.random.RandomState(0).get_state(), "python": random.getstate()},
    "options": argparse.Namespace(root=Path("a"), windows=PureWindowsPath("C:/a"), mode=Mode.FAST, build=loaded),
    "mappings": [Options(a=1), collections.defaultdict(list, a=[1]), np.zeros(2), Path("a"), collections.Counter("ab")],
    "times": [datetime.datetime(2020, 1, 2), datetime.timedelta(3), range(3), {1}, frozenset([2]), Meter()],
    "schedule": functools.partial(loaded, 1),
    "history": collections.deque([1.0, 2.0], 5),
    "lists": [History([1.0]), History([1, 2]), Options(a=History()), Labelled(1, 2)],
}


@pytest.mark.parametrize("as_zip", [True, False])
@pytest.mark.parametrize("name", BESIDE)
def test_harmless_things_may_lie_beside_the_weights(tmp_path, name, as_zip):
    saved = nn.Conv2d(3, 3, 1)
    torch.save({name: BESIDE[name], "G": saved.state_dict()}, tmp_path / "a.pth", _use_new_zipfile_serialization=as_zip)
    assert read_state(tmp_path / "a.pth")["G.weight"].equal(saved.weight)


def test_numpy_1_names_its_scalars_otherwise(tmp_path):
    torch.save(
        {"best": np.float64(3), "params": {"a": torch.ones(2)}},
        tmp_path / "a.pth",
        _use_new_zipfile_serialization=False,
    )
    (tmp_path / "a.pth").write_bytes((tmp_path / "a.pth").read_bytes().replace(b"numpy._core.", b"numpy.core."))
    assert read_state(tmp_path / "a.pth").keys() == {"a"}


def test_harmless_things_may_lie_among_the_weights(tmp_path):
    saved, fresh = (nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)) for _ in range(2))
    state = saved.state_dict() | {"epoch": 3, "note": None, "total_ops": torch.ones(1), "0.total_params": torch.ones(1)}
    del state["1.num_batches_tracked"]
    optimiser = torch.optim.Adam(saved.parameters()).state_dict()
    assert loaded(fresh, Options(model={"net": state}, optimiser=optimiser), tmp_path / "a.pth")[0].bias.equal(
        saved[0].bias
    )
    with pytest.raises(UserError, match="extra alpha"):
        loaded(fresh, state | {"alpha": torch.ones(())}, tmp_path / "a.pth")


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.mark.filterwarnings("ignore")
def test_other_files_are_refused_by_their_true_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = nn.Conv2d(3, 3, 1)
    torch.jit.trace(network, torch.ones(1, 3, 2, 2)).save("traced.pt")
    torch.save(network, "whole.pt")
    torch.save({"model": network, "epoch": 1}, "wrapped.pt")
    torch.save(network.state_dict(), "protocol.pt", pickle_protocol=4)
    torch.save({"params": network.state_dict(), "x": Calls(open, ("ran", "w"))}, "open.pt")
    torch.save({"params": network.state_dict(), "x": Calls(exec, ("open('ran', 'w')",))}, "exec.pt")
    for name, text in {
        "a.onnx": "",
        "lfs.pt": "version https://git-lfs.example",
        "page.pt": "<!DOCTYPE html>",
        "noise.pt": "abc",
    }.items():
        Path(name).write_text(text)
    with zipfile.ZipFile("folder.pt", "w") as archive:
        archive.write("whole.pt")
    for name, said in {
        "traced.pt": "TorchScript",
        "whole.pt": "whole pickled network",
        "wrapped.pt": "whole pickled network",
        "protocol.pt": "cannot be read safely",
        "open.pt": "may hold code",
        "exec.pt": "may hold code",
        "a.onnx": "ONNX",
        "lfs.pt": "Git LFS",
        "page.pt": "web page",
        "noise.pt": "not a checkpoint",
        "folder.pt": "unpack it",
    }.items():
        with pytest.raises(UserError, match=said):
            read_state(Path(name))
    assert not Path("ran").exists()


def test_an_average_in_a_wrapper_of_its_own_wins_beside_a_bound_method(tmp_path):
    last, averaged = nn.Conv2d(3, 3, 1), nn.Conv2d(3, 3, 1)
    checkpoint = {"state_dict": last.state_dict(), "ema": {"module": averaged.state_dict()}, "log": Path("a").touch}
    assert loaded(nn.Conv2d(3, 3, 1), checkpoint, tmp_path / "a.pth").weight.equal(averaged.weight)
