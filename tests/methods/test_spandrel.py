"""spandrel's architectures, trained from scratch and from checkpoints."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SMOKE, photo_folder, read_manifest, read_scores, save, texture, write_experiment
from PIL import Image
from spandrel import ModelLoader
from spandrel.architectures.Compact import Compact
from spandrel.architectures.SwinIR import SwinIR

from benchmark.stages.parts import start_part
from methods.checkpoint.architectures import trainable
from methods.checkpoint.facts import Spandrel
from methods.interface import Batch, Input


@pytest.mark.slow
@pytest.mark.parametrize("name", trainable())
def test_every_architecture_takes_a_step(name):
    scale = 4 if name == "MMRealSR" else 2
    part = start_part(Spandrel(architecture=name.lower()).parts(scale)["network"], {})
    side = 20 * scale
    batch = Batch(Input(torch.rand(2, 3, 20, 20), "rgb"), torch.rand(2, 3, side, side), torch.ones(2, 1, side, side))
    part.loss(batch).backward()
    gradients = [each.grad for each in part.parameters() if each.grad is not None]
    assert all(each.isfinite().all() for each in gradients)
    assert sum(bool(each.any()) for each in gradients) > 0


@pytest.mark.parametrize(
    ("name", "args"), [("drunet", {"nc": [4, 4, 4, 4], "nb": 2}), ("dncnn", {"in_nc": 4, "nb": 3, "mode": "FDnCNN"})]
)
def test_a_network_with_a_noise_map_takes_a_batch(name, args):
    part = start_part(Spandrel(architecture=name, args=args).parts(2)["network"], {}).eval()
    pixels = torch.rand(2, 3, 16, 16)
    torch.testing.assert_close(part(Input(pixels, "rgb"))[1:], part(Input(pixels[1:], "rgb")))


def test_from_scratch_and_from_a_checkpoint(project, cli):
    torch.save({"params": Compact(num_feat=8, num_conv=1).state_dict()}, "given.pth")
    photo_folder(Path("photos4"))
    rows = [
        {"method": "spandrel", "variant": "given", "settings": {"weights": "given.pth"}},
        {"method": "spandrel", "variant": "tuned", "settings": {"start_from": "given.pth", "train": {"lr": 1e-9}}},
        {"method": "spandrel", "settings": {"architecture": "span", "args": {"feature_channels": 8}}},
    ]
    result = cli("run", write_experiment("e.yaml", *rows, data="photos4"), *SMOKE)
    assert result.code == 0, result.err
    given, tuned, _ = (float(row["value"]) for row in read_scores("runs/e") if row["metric"] == "psnr")
    assert tuned == pytest.approx(given, abs=1e-3)
    assert [part["record"]["spec"]["train"] is None for part in read_manifest("runs/e")["parts"].values()] == [
        True,
        False,
        False,
    ]
    assert cli("export", "e", "--what", "weights", "--to", "w").code == 0
    for name in ("tuned", "full"):
        assert (
            cli("zoom", "photos4/scene0.png", f"{name}.png", "--weights", f"w/spandrel-{name}-x4.safetensors").code == 0
        )
    cli("zoom", "photos4/scene0.png", "a.png", "--method=spandrel", "--weights=given.pth", "--args.num_feat=4").refused(
        "`args` would do nothing"
    )
    cli("check", "spandrel", "--architecture=SwinR").refused("did you mean 'swinir'")
    cli("check", "spandrel", "--architecture=HAT", "--start_from=given.pth", "--scale", 4).refused("not HAT")


def test_an_attention_network_sees_the_whole_image(cli):
    torch.manual_seed(0)
    network = SwinIR(upscale=2, embed_dim=6, depths=[2], num_heads=[1], window_size=8, upsampler="pixelshuffledirect")
    torch.save({"generator": {f"module.{name}": each for name, each in network.state_dict().items()}}, "swin.pth")
    save("in.png", pixels := texture(0, 21, 500))
    assert cli("zoom", "in.png", "out.png", "--method", "spandrel", "--weights", "swin.pth", "--scale", 2).code == 0
    expected = ModelLoader().load_from_state_dict(network.state_dict())(
        torch.tensor(pixels).permute(2, 0, 1)[None] / 255
    )
    assert abs(np.asarray(Image.open("out.png")) - 255 * expected[0].permute(1, 2, 0).numpy()).max() < 0.51


def test_a_one_channel_checkpoint(cli):
    network = Compact(num_in_ch=1, num_out_ch=1, num_feat=8, num_conv=1)
    torch.save({"params": network.state_dict()}, "grey.pth")
    save("in.png", grey := texture(0, 24, 24)[..., 0])
    assert "one channel" in cli("zoom", "in.png", "out.png", "--method", "spandrel", "--weights", "grey.pth").err
    expected = 255 * network(torch.tensor(grey)[None, None] / 255).detach().clamp(0, 1)[0, 0, ..., None].numpy()
    assert abs(np.asarray(Image.open("out.png")) - expected).max() < 0.51
