"""What a user hands to others: weights that their own class loads, and nothing private."""

import getpass
import runpy
from pathlib import Path

import pytest
from helpers import SMOKE, read_scores, save, texture
from safetensors.torch import load_file

from zoomkit.settings import without_folders

pytestmark = pytest.mark.slow

NET = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self, scale=4, log=None):
        super().__init__(nn.Conv2d(3, 3 * scale**2, 3, padding=1), nn.PixelShuffle(scale))
"""
GAN = """
import torch
from torch import nn
from net import Net
from zoombench import Facts, NetworkMethod, NetworkPart

class Gan(NetworkMethod):
    facts = Facts("gan", "GAN")
    part = f"{__name__}:GanPart"
    uses_gain: bool = False

class Later(Gan):
    facts = Facts("later", "Later")

class GanPart(NetworkPart):
    def build(self):
        self.critic, self.gain = nn.Conv2d(3, 1, 1), nn.Parameter(torch.rand(()))
        return Net()
    def forward(self, low):
        return self.enlarge(low.pixels) + (self.gain if self.settings.uses_gain else 0.1) * self.network(low.pixels)
    def loss(self, batch):
        return super().loss(batch) + self.critic(self(batch.input)).mean()
"""


def psnrs(variant="full"):
    return [row["value"] for row in read_scores("runs/e") if (row["metric"], row["variant"]) == ("psnr", variant)]


def test_the_users_class_loads_its_weights_and_scoring_them_needs_no_loss(project, cli):
    Path("net.py").write_text(NET)
    Path("losses.py").write_text("def loss(a, b):\n    return (a - b).square().mean()\n")
    project.experiment({"method": "module", "settings": {"network": "net.py:Net", "loss": "losses.py:loss"}})
    trained = project.scores()
    assert cli("export", "e", "--what=weights", "--to=shared").code == 0
    runpy.run_path("net.py")["Net"]().load_state_dict(load_file("shared/module-full-x4.safetensors"))
    Path("losses.py").unlink()
    Path("net.py").rename("shared/net.py")
    project.experiment({"method": "module", "settings": {"weights": "shared/module-full-x4.safetensors"}})
    assert project.scores() == trained


def test_a_critic_stays_behind_and_what_a_prediction_uses_does_not(project, cli):
    Path("net.py").write_text(NET)
    Path("gan.py").write_text(GAN)
    rows = {"full": {}, "gain": {"uses_gain": True}}
    project.experiment(*({"method": "gan.py:Gan", "variant": name, "settings": own} for name, own in rows.items()))
    project.run()
    trained = [psnrs(name) for name in rows]
    assert cli("export", "e", "--what=weights", "--to=shared").code == 0
    assert load_file("shared/gan-full-x4.safetensors").keys() == {"0.weight", "0.bias"}
    assert "gain" in load_file("shared/gan-gain-x4.safetensors")
    given = ({"variant": name, "settings": {"weights": f"shared/gan-{name}-x4.safetensors"}} for name in rows)
    continued = {"variant": "on", "settings": {"start_from": "shared/gan-full-x4.safetensors"}}
    project.experiment(*({"method": "gan.py:Later"} | row for row in (*given, continued)))
    project.run()
    assert [psnrs(name) for name in rows] == trained != [psnrs("on"), psnrs("gain")]


def test_esrgan_is_exported_as_its_generator(project, cli):
    project.experiment({"method": "esrgan"})
    trained = project.scores()
    assert cli("export", "e", "--what=weights", "--to=shared").code == 0
    assert not any(name.startswith(("network", "pre")) for name in load_file("shared/esrgan-full-x4.safetensors"))
    project.experiment({"method": "esrgan", "settings": {"weights": "shared/esrgan-full-x4.safetensors"}})
    assert project.scores() == trained


def test_no_shared_file_has_a_folder_of_this_machine(project, cli):
    """One row fails, since its message has paths too."""
    here = Path.cwd()
    Path("net.py").write_text(NET + "\ndef broken():\n    open(__file__ + '.missing')\n")
    log = [f"{here}/logs/*.txt", f"--to={here}/new", {f"{here}/key": str(Path.home())}]
    rows = {"full": {"network": f"{here}/net.py:Net", "args": {"log": log}}, "bad": {"network": "net.py:broken"}}
    project.experiment(*({"method": "module", "variant": name, "settings": own} for name, own in rows.items()))
    assert cli("run", here / "e.yaml", *SMOKE, f"--out={here}/runs").code == 1
    assert cli("export", "e", "--what=weights", "--to=shared").code == 0
    files = [file for folder in ("runs/e", "shared") for file in Path(folder).rglob("*") if file.is_file()]
    assert {"report.html", "manifest.json", "module-full-x4.safetensors"} <= {file.name for file in files}
    assert not [file.name for file in files if str(here.parent).encode() in file.read_bytes()]
    assert f'"{getpass.getuser()}"' not in Path("runs/e/manifest.json").read_text()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/data/alice/my kernels/*.mat", "*.mat"),
        ("/home/alice", "~"),
        ("/Users/alice/", "~"),
        ("~alice/a/b.txt", "b.txt"),
        ("/srv/alice/net.py:Net", "net.py:Net"),
        (r"C:\Users\alice\log.txt", "log.txt"),
        (r"\\server\alice\log.txt", "log.txt"),
        ("/a/alice/x.txt, /a/alice/y.txt", "x.txt, y.txt"),
        ("from '/a/alice/x' with --log=/a/alice/y", "from 'x' with --log=y"),
        *((same, same) for same in ("https://example.org/a/b", "1/2/3", "a/b/c.py", "x / y / z", "/2", r"\alpha\beta")),
    ],
)
def test_paths_lose_their_folders_and_other_text_stays(text, shown):
    assert without_folders({"args": [text]}) == {"args": [shown]}


def test_training_pairs_that_are_smaller_than_the_patch_are_named(project):
    for name, side in {"train/large": 128, "train/tiny": 64, "val/held": 104, "test/other": 96}.items():
        save(Path(f"sizes/{name}.png"), texture(side, side, side))
    project.experiment({"method": "mine.py"}, data="sizes", train={"steps": 2, "patch": 24})
    said = project.run().err
    assert "tiny" in said
    assert "large" not in said.partition("smaller than the patch of 24")[2].partition("Lower")[0]
