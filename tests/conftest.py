import os
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ.pop("WANDB_MODE", None)
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"


def lacking(reason):
    """CI must run every test."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def backbone(name):
    """Returns its file, which alone may come from outside the tests' mirror, or None if it cannot be had."""
    from zoomkit.nets.pretrained import MissingWeights, locate

    with pytest.MonkeyPatch.context() as patch, suppress(MissingWeights):
        patch.delenv("ZOOMBENCH_MIRROR", raising=False)
        return locate(name)
    return None


@pytest.fixture(scope="session", autouse=True)
def no_real_hosts(tmp_path_factory):
    """A mirror is the only source, so an empty one keeps every test and its processes from the catalogues' hosts."""
    if os.environ.get("CI"):  # It must run every test, also those that need these backbones from Hugging Face.
        backbone("vgg16")
        backbone("inception-v3")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOOMBENCH_MIRROR", str(tmp_path_factory.mktemp("empty-mirror")))
        patch.setenv("ZOOMBENCH_CACHE", str(tmp_path_factory.mktemp("downloads")))
        yield


@pytest.fixture
def empty_mirror(tmp_path_factory, monkeypatch):
    """An empty cache, and a mirror in which a test can `publish` files of its own."""
    from mirrors import Mirror

    monkeypatch.setenv("ZOOMBENCH_CACHE", str(tmp_path_factory.mktemp("downloads")))
    monkeypatch.setenv("ZOOMBENCH_MIRROR", str(folder := tmp_path_factory.mktemp("mirror")))
    return Mirror(folder)


@pytest.fixture
def mirror(empty_mirror, real):
    """The same, to which `add(files)` copies the real files that have those hashes."""
    from mirrors import Mirror

    return Mirror(empty_mirror.folder, real.parent)


@pytest.fixture(scope="session")
def real():
    """The folder of real files."""
    folder = os.environ.get("ZOOMBENCH_TEST_DATA")
    if not folder or not Path(folder, "data").is_dir():
        lacking("set ZOOMBENCH_TEST_DATA to a folder with data/ and weights/")
    return Path(folder, "data").absolute()


@pytest.fixture(scope="session")
def real_file(real):
    """Call it with the place of a file that lies beside `data/`, such as `weights/IMDN_x4.pth`."""

    def find(place):
        if not (path := real.parent / place).is_file():
            lacking(f"ZOOMBENCH_TEST_DATA has no {place}")
        return path

    return find


@pytest.fixture(scope="session")
def golden(real_file):
    """Call it with a name, such as `edsr`, for the outputs of that official network."""
    from golden import Golden

    return lambda name: Golden.read(real_file(f"reference/golden/{name}.npz"))


@pytest.fixture(scope="session")
def vgg16():
    path = backbone("vgg16")
    return path or lacking("VGG-16 is neither cached nor to be had from Hugging Face")


@pytest.fixture(scope="session")
def pdflatex():
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        lacking("pdflatex and pdftotext are not installed")


@pytest.fixture(scope="session")
def needs():
    """Call it with the programs that a test runs."""

    def check(*programs):
        for program in programs:
            if not shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin"):
                lacking(f"{program} is not installed")

    return check


@dataclass
class Result:
    code: int
    out: str
    err: str

    def refused(self, *words):
        """Exit status 2, and a last line that names the cause."""
        assert self.code == 2, self.err
        assert "Traceback" not in self.err
        line = self.err.strip().splitlines()[-1]
        assert line.startswith("error: ")
        for word in words:
            assert str(word) in line


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """Runs the command line in this process, from an empty folder."""
    from benchmark.cli.app import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["zoombench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capfd.readouterr())

    return call


@pytest.fixture
def project(cli, monkeypatch):
    """A user's folder with a method of their own. Its runs draw no figures, which would take most of their time."""
    from user_method import Project

    from benchmark.reporting import views

    monkeypatch.setattr(views, "write_preview", lambda *arguments: None)
    monkeypatch.setattr(views, "draw_crops", lambda *arguments: None)
    return Project(cli)


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A user's folder with a plain network of their own."""
    from study import Study

    monkeypatch.chdir(tmp_path)
    return Study()


@pytest.fixture
def one_process(monkeypatch):
    """`check` repeats the user's code in this process, since a new one takes seconds to start."""
    import torch

    from benchmark.commands import repeating
    from benchmark.stages import replay

    def here(tasks, store):
        replay.start_again()
        return repeating.again(tasks, store, torch.get_num_threads())

    monkeypatch.setattr(repeating, "in_new_process", here)


@pytest.fixture
def unestimated(monkeypatch):
    """A dry run without its rehearsal, which takes seconds."""
    from benchmark.commands import estimate

    monkeypatch.setattr(estimate, "estimate", lambda lookup: None)


@pytest.fixture
def random_vgg19(tmp_path, monkeypatch):
    """VGG-19's shapes with random values: it can carry a gradient, and nothing is scored with it."""
    import torch
    from safetensors.torch import save_file
    from torchvision.models.vgg import cfgs, make_layers

    from zoomkit.nets import vgg

    torch.manual_seed(0)
    features = make_layers(cfgs["E"])
    save_file({f"features.{key}": value for key, value in features.state_dict().items()}, tmp_path / "v.safetensors")
    monkeypatch.setattr(vgg, "locate", {"vgg19": tmp_path / "v.safetensors"}.get)
    return features


@pytest.fixture
def basicsr():
    from methods.basicsr.modules import import_basicsr
    from zoomkit.errors import UserError

    try:
        return import_basicsr()
    except UserError as error:
        lacking(str(error))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A stand-in for W&B on loopback."""
    from wandb_doubles import Server

    mock = Server()
    for name, value in {
        "BASE_URL": mock.url,
        "API_KEY": "0" * 40,
        "X_DISABLE_STATS": "true",
        "X_DISABLE_MACHINE_INFO": "true",
        "X_FILE_STREAM_TRANSMIT_INTERVAL": "0.2",
        **{f"{kind}_DIR": str(tmp_path / "home") for kind in ("CONFIG", "CACHE")},
    }.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    yield mock
    mock.kill()


@pytest.fixture
def users_run(server, tmp_path):
    """Call it as `wandb.init`, for a run that the user has open while zoombench works."""
    import wandb

    (folder := tmp_path / "own").mkdir()
    settings = {"console": "off", "silent": True, "x_disable_meta": True, "x_save_requirements": False}
    yield lambda **options: wandb.init(dir=folder, settings=settings, **options)
    wandb.teardown()
