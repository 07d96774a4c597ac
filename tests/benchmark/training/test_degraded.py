"""Training crops whose inputs are degraded afresh."""

import numpy as np
import pytest
import torch
from degraded_crops import BasicSrPipeline, figures, our_batches, spec_for, stored
from helpers import CAMERAS, photo, save
from pretend_gpu import GPU, PretendGpu
from scipy import stats
from training_hooks import only_weights, stopping

from benchmark.datasets.pairs import temporary_store
from benchmark.stages.parts import build_part
from benchmark.training.batches import Batches
from benchmark.training.crops import Crops
from benchmark.training.seen import first_pairs
from methods.edsr.facts import Edsr
from zoomkit.degradations import jpeg, ntire_raw, operations, real_esrgan
from zoomkit.imaging.picture import quantise
from zoomkit.seeds import seeded

TURNED = {"l1_gt_usm": False, "percep_gt_usm": False, "gan_gt_usm": True}
MEAN = """
import torch
def mean(target, scale, rng):
    return torch.nn.functional.avg_pool2d(target, scale)
"""


@pytest.fixture(scope="module")
def pairs():
    with temporary_store() as store:
        yield stored(store, [photo()[:, :96, 200:320]], 4)


@pytest.mark.parametrize("name", ["real-esrgan", "bsrgan"])
def test_a_draw_depends_only_on_the_seed_and_the_step(name, pairs):
    def inputs(index, seed=0, batch=4, accumulate=1, **place):
        spec = spec_for(name, batch=batch, accumulate=accumulate, patch=16)
        return Batches(Crops(pairs, spec, seed, 9, **place))[index].input.pixels

    state, whole = torch.get_rng_state(), inputs(5)
    assert torch.equal(state, torch.get_rng_state())
    assert torch.equal(whole, inputs(5, batch=2, accumulate=2)) and torch.equal(whole, inputs(2, earlier_steps=3))
    for rank in (0, 1):
        assert (whole[rank::2] - inputs(5, rank=rank, processes=2)).abs().mean() < 1e-3
    assert min((whole - other).abs().mean() for other in (inputs(6), inputs(5, seed=1))) > 0.02


@pytest.mark.parametrize("domain", ["rgb", "raw"])
@pytest.mark.parametrize("scale", [2, 3])
def test_inputs_lie_on_their_targets_even_at_the_edge(domain, scale, tmp_path):
    (tmp_path / "own.py").write_text(MEAN)
    spec = spec_for({"name": f"{tmp_path}/own.py:mean", "domain": domain}, scale, batch=12, patch=16)
    pixels = np.random.default_rng(0).random((4 if domain == "raw" else 3, 16 * scale, 40 * scale), np.float32)
    with temporary_store() as store:
        crops = Crops(stored(store, [pixels], scale, CAMERAS["dslr"].sensor if domain == "raw" else None), spec, 0, 1)
        batch, sheet = Batches(crops)[0], first_pairs(crops)
    assert torch.allclose(batch.input.pixels, torch.nn.functional.avg_pool2d(batch.target, scale), atol=1e-6)
    assert batch.sharpened is None and sheet.shape == (3, 32 * scale + 4, 64 * scale + 12)


def test_which_targets_are_sharpened(pairs):
    def batch(**changes):
        return Batches(Crops(pairs, spec_for({"name": "real-esrgan", **changes}, batch=2, patch=16), 0, 1))[0]

    usual, plain = batch(), batch(gt_usm=False)
    assert plain.sharpened is None and torch.equal(plain.target, usual.plain)
    assert 0 < (usual.sharpened - usual.plain).abs().mean() < 0.03
    assert usual.sharpened.diff().abs().mean() > usual.plain.diff().abs().mean()
    # A part with a loss of its own reads `target`, and must learn what the other rows learn.
    assert torch.equal(usual.target, usual.sharpened)
    assert torch.equal(batch(**TURNED).target, usual.plain)
    seen = first_pairs(Crops(pairs, spec_for("real-esrgan", batch=2, patch=16), 0, 1))
    assert np.array_equal(seen[:, :64:4, :64:4], quantise(usual.input.pixels[0].numpy(), np.uint8))


@pytest.mark.parametrize(
    ("switches", "l1", "gan", "expected"),
    [
        ({}, {}, {}, ("sharpened", "plain")),
        ({}, {"target": "plain"}, {"target": "sharpened"}, ("plain", "sharpened")),
        (TURNED, {}, {}, ("plain", "sharpened")),
        (TURNED, {"target": "plain"}, {"target": "sharpened"}, ("plain", "sharpened")),
    ],
)
def test_a_terms_own_target_comes_before_the_recipes(pairs, switches, l1, gan, expected):
    train = spec_for({"name": "real-esrgan", **switches}, batch=2, patch=16).train
    method = Edsr(width=4, blocks=1, loss={"l1": l1, "gan": gan | {"width": 1}}, train=train)
    part = build_part(spec := method.parts(4)["network"], {})
    (batch,), judged, logged = Batches(Crops(pairs, spec, 0, 1))[0].pieces(1), [], {}
    part.setup("fit")
    part.critic.register_forward_pre_hook(lambda critic, images: judged.append(images[0]))
    vars(part).update(descend=lambda *arguments: None, log_dict=lambda values, **options: logged.update(values))
    part.training_step(batch, 0)
    for_pixels, for_critic = (getattr(batch, name) for name in expected)
    torch.testing.assert_close(logged["train/loss/l1"], (part(batch.input) - for_pixels).abs().mean())
    assert torch.equal(judged[-1], for_critic)


@pytest.mark.parametrize("name", ["real-esrgan", "bsrgan", {"name": "ntire-raw", "kernels": "gaussian"}], ids=str)
def test_batches_are_made_on_the_trainings_device(name, monkeypatch):
    for module in (operations, real_esrgan, ntire_raw):  # The pretend GPU has no generators of its own.
        monkeypatch.setattr(module, "generator_for", lambda image, rng: None)
    spec = spec_for(name, 2, batch=12, patch=16)
    pixels, sensor = photo()[[0, 1, 1, 2], :48, :48], CAMERAS["dslr"].sensor
    with temporary_store() as store:
        crops = Crops(stored(store, [pixels], 2, sensor), spec, 0, 1)
        with PretendGpu(monkeypatch):
            assert Batches(crops)[0].input.pixels.device == GPU
    jpeg._constants.cache_clear()


@pytest.mark.slow
def test_a_resumed_gan_ends_with_the_same_weights(project, monkeypatch):
    class Killed(BaseException):
        pass

    def kill():
        raise Killed

    settings = {"degradation": "real-esrgan", "loss": {"l1": 1, "gan": 0.1}}
    train = {"steps": 4, "batch": 1, "accumulate": 2, "patch": 16, "ema": 0.5}
    project.experiment({"method": "edsr", "settings": settings}, train=train, checkpoint_seconds=0)
    project.run("--out", "whole")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        stopping(patch, 2, kill)
        project.run()
    steps = stopping(monkeypatch, None, kill)
    project.run()
    assert steps == [2, 3]
    torch.testing.assert_close(only_weights("runs/e"), only_weights("whole/e"), rtol=0, atol=0)


@pytest.mark.slow
def test_real_esrgan_and_basicsrs_pipeline_give_the_same_distributions(basicsr, tmp_path):
    """BasicSR crops 400 pixels first. That is cut to our size here, which is many times quicker."""
    pixels, count = photo()[:, 60:180, 180:300], 120
    save(tmp_path / "a.png", quantise(pixels, np.uint8).transpose(1, 2, 0))
    theirs = BasicSrPipeline(tmp_path, 24)
    theirs.sharpen_with_opencv()

    def feed():
        data = theirs.read(1)
        return theirs.feed(data | {"gt": data["gt"][..., :120, :120].contiguous()})

    with seeded(0), temporary_store() as store:
        expected = figures(feed() for _ in range(count))
        found = figures(our_batches(stored(store, [pixels], 4), 10, 24, count // 10))
    for mine, wanted in zip(found.T, expected.T, strict=True):
        assert stats.ks_2samp(mine, wanted).pvalue > 0.01
