"""The setting `loss`, as users write and override it."""

from pathlib import Path

import pytest

from benchmark.config.loading import added_row, load_config
from benchmark.config.values import parse_overrides
from benchmark.sweeps.trial import trial_config
from methods.losses.facts import Loss
from zoomkit.errors import UserError

HINGE = {"l1": 1, "gan": {"weight": 0.1, "kind": "hinge"}}


def losses(experiment, *arguments, method=None):
    overrides = parse_overrides(arguments)
    config = load_config(experiment, "smoke", overrides, added_row(method, None, overrides))
    return [variant.method.public().get("loss") for variant in config.variants]


def row(settings, method="edsr"):
    return {"rows": [{"method": method, "settings": settings}]}


@pytest.mark.parametrize(
    ("shared", "own", "expected"),
    [
        ({}, {"loss": "L2"}, "l2"),
        ({}, {"loss": {"l2": 1, "fft": 0}}, "l2"),
        ({}, {"loss.fft": 0.1}, {"l1": 1, "fft": 0.1}),
        ({"loss": "l2"}, {"loss.fft": 0.1}, {"l2": 1, "fft": 0.1}),
        ({"loss": HINGE}, {"loss": {"gan": 0}}, "l1"),
        ({"loss": HINGE}, {"loss": {"gan": 0.2}}, {"l1": 1, "gan": {"weight": 0.2, "kind": "hinge"}}),
        ({"loss": {"l1": 1, "gan": 0.1}}, {"loss.gan.kind": "hinge"}, HINGE),
        ({"loss.fft": 0.1}, {"loss": {"l2": 1, "fft": 0.2}}, {"l2": 1, "fft": 0.2}),
        ({"loss.fft": 0.1}, {"loss": "l2"}, "l2"),
        ({"loss": {"l1": 1, "torch.nn:HuberLoss": 2}}, {"loss.HuberLoss": 0}, "l1"),
    ],
)
def test_layers_of_settings(shared, own, expected):
    assert losses(row(own) | {"settings": {"edsr": shared}}) == [expected]


def test_options_grids_and_trials_change_one_term():
    bicubic = row({}, "bicubic")
    assert losses(bicubic, "--loss.fft=0.1", method="smfanet") == [None, {"l1": 1, "fft": 0.1}]
    assert losses(bicubic, "--loss={ssim: 1}", method="smfanet") == [None, "ssim"]
    assert losses(row({}, "smfanet"), "--settings.smfanet.loss.fft=0") == ["l1"]
    grid = {"method": "rlfn", "axes": {"loss.fft": [0, 0.1]}}
    assert losses(bicubic | {"grid": grid}) == [None, "l1", {"l1": 1, "fft": 0.1}]
    for values, terms in (({"loss.ssim": 0.2}, ["l1", "ssim"]), ({"loss": {"ssim": 0.2}}, ["ssim"])):
        config, _ = trial_config("sweep", {"method": "edsr"} | values)
        assert list(config.variants[0].method.loss.terms) == terms


def test_a_changed_layer_keeps_the_others():
    (loss,) = losses(row({"loss": "perceptual", "loss.perceptual.layers.conv5_4": 0}))
    assert list(loss["perceptual"]["layers"]) == ["conv1_2", "conv2_2", "conv3_4", "conv4_4"]


def test_files_are_found_beside_the_experiment(tmp_path):
    path = tmp_path / "e.yaml"
    gan = "{critic: d.py:Critic, critic_weights: d.pth}"
    path.write_text(f"rows: [{{method: edsr, settings: {{loss: {{'a.py:f': 2, b: {{name: b.py:g}}, gan: {gan}}}}}}}]")
    method = load_config(str(path), "smoke").variants[0].method
    assert method.named_code() == tuple(str(tmp_path / name) for name in ("b.py:g", "a.py:f", "d.py:Critic"))
    assert method.loss.gan.critic_weights == tmp_path / "d.pth"
    assert str(tmp_path) not in str((method.public(), method.departures()))
    assert type(method).model_validate(method.model_dump(mode="json")) == method


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": {"perceptal": 1}}, "perceptual"),
        ({"loss": {"l1": 0}}, "above 0"),
        ({"loss": {"l1": -1}}, "loss.l1"),
        ({"loss": ["l1"]}, "loss"),
        ({"loss": {"perceptual": {"layers": "conv6_1"}}}, "conv6_1"),
        ({"loss": {"gan": {"critic": "vgg", "skips": False}}}, "`skips` does nothing"),
        ({"loss.gan.kind": "hinge"}, "no term gan"),
        ({"weights": "w.pt", "loss.fft": 0.1}, "start_from"),
    ],
)
def test_mistakes_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        losses(row(settings))


def test_a_single_term_is_stored_as_its_name_as_releases_did():
    for name in ("l1", "charbonnier", f"{Path('losses.py').absolute()}:l1"):
        assert Loss.model_validate(name).model_dump() == name


def test_a_stand_in_is_said():
    loss = Loss.model_validate({"l1": 1, "perceptual": {"network": "vgg16", "layers": "conv5_4"}, "gan": 0.1})
    expected = "L1 + perceptual (VGG-16 in place of VGG-19, conv5_3) + 0.1 GAN (plain, U-Net critic)"
    assert (loss.description(), loss.needs()) == (expected, ("vgg16",))


@pytest.mark.parametrize("gan", [{"warmup_steps": 10}, {"interval": 11}, {"warmup_steps": 8, "interval": 4}])
def test_a_gan_whose_network_would_never_learn_is_only_a_trial(gan):
    experiment = row({"loss": {"l1": 1, "gan": gan}})
    with pytest.raises(UserError, match=r"would first learn in step 1[12] of 10"):
        load_config(experiment | {"train": {"steps": 10}}, "quick")
    load_config(experiment | {"train": {"steps": 12}}, "quick")
    load_config(experiment, "smoke")
