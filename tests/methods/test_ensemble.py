from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SMOKE, read_manifest, read_scores, stamps, write_dng, write_experiment, write_pair
from torch import nn

from benchmark.config.rows.ensembles import marked
from methods.bicubic.facts import Bicubic
from methods.ensemble import SYMMETRIES, SelfEnsemble
from methods.facts import Contract
from methods.inference import zoom
from methods.interface import Input, Zoomer
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box


class Lopsided(Zoomer):
    """Its gain follows the input's top row, so each of the eight needs a state of its own."""

    def adapt(self, whole):
        return whole.pixels[..., 0, :].mean()

    def predict(self, tile, state):
        return state * self.parts["network"](tile.pixels)


@pytest.mark.parametrize("tile", [None, 8])
def test_it_is_the_mean_of_eight_whatever_the_tiles(tile):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 12, 3, padding=1), nn.PixelShuffle(2)).requires_grad_(False)
    single, low, wanted = Lopsided(Bicubic(self_ensemble=True), 2, {"network": network}), torch.rand(1, 3, 21, 34), 0
    for axes in ((), (3,)):
        for turns in range(4):
            turned = low.flip(axes).rot90(turns, (2, 3))
            wanted += (turned[..., 0, :].mean() * network(turned)).rot90(-turns, (2, 3)).flip(axes) / 8
    zoomed = zoom(SelfEnsemble(single), Contract("rgb", "rgb", halo=1), Picture(low[0].numpy()), tile)
    np.testing.assert_allclose(zoomed.picture.pixels, wanted[0].clamp(0, 1), atol=1e-6)


@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_a_tele_view_stays_on_its_place(symmetry):
    pixels, overlap = torch.rand(1, 3, 9, 14), Box(1, 2, 5, 11)
    tele = nn.functional.interpolate(pixels[overlap.index], scale_factor=2)
    turned = symmetry.of_input(Input(pixels, "rgb", tele=tele, overlap=overlap))
    assert torch.equal(turned.tele[..., ::2, ::2], turned.pixels[turned.overlap.index])


@pytest.mark.parametrize(
    ("label", "shown"),
    [("RLFN", "RLFN+"), ("SMFANet", "SMFANet (+)"), ("SMFANet+", "SMFANet+ (+)"), ("ZIC", "ZIC (+)")],
)
def test_its_mark_never_spells_another_model(label, shown):
    assert marked(label) == shown


@pytest.mark.slow
def test_it_trains_nothing_again_and_has_its_cost(cli):
    for seed, split in enumerate(("train", "val", "test")):
        write_pair(f"pairs/{split}/LR/{seed}.png", f"pairs/{split}/HR/{seed}.png", seed, size=(160, 160))
    keys = {"data": "pairs", "costs": True, "train": {"keep": "best", "steps": 2}}
    write_experiment("e.yaml", {"method": "edsr"}, **keys)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    trained, on = stamps("runs", "parts"), {"settings": {"self_ensemble": True}}
    write_experiment("e.yaml", {"method": "edsr"} | on, {"method": "edsr"}, {"method": "zssr"} | on, **keys)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert stamps("runs", "parts") == trained
    eight, one, _ = read_manifest("runs/e")["variants"]
    assert (eight["label"], one["label"]) == ("EDSR+", "EDSR")
    assert eight["costs"]["4"]["parameters"] == one["costs"]["4"]["parameters"]
    assert eight["costs"]["4"]["outputs"][0]["multiply_adds"] == 8 * one["costs"]["4"]["outputs"][0]["multiply_adds"]
    assert len({row["value"] for row in read_scores("runs/e") if row["metric"] == "psnr"}) == 3
    assert "trains on each image" in Path("runs/e/table.md").read_text("utf-8")
    arguments = "--method", "edsr", "--weights", "runs/e", "--self_ensemble=true"
    assert cli("zoom", "pairs/test/LR/2.png", "out.png", *arguments).code == 0


def test_raw_is_refused_with_the_reason(cli):
    write_dng("in.dng", np.full((32, 32), 4000))
    cli("zoom", "in.dng", "out.dng", "--self_ensemble=true").refused("Bayer pattern")
    rows = {"method": "bicubic"}, {"method": "bicubic", "settings": {"self_ensemble": True}}
    write_experiment("e.yaml", *rows, photo_scenes=1, simulation={"max_side": 96})
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert "Bayer pattern" in Path("runs/e/table.md").read_text("utf-8")
