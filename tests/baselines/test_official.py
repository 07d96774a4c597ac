"""The single-image baselines against their authors' code: its outputs, its files and its rules."""

import numpy as np
import pytest
import rawpy
import torch
from golden import TOLERANCE
from helpers import CAMERAS, photo, save, texture
from scipy import ndimage
from scipy.io import savemat
from torch import nn
from torch.nn import functional as F

from baselines import kernelgan, lp_kpn, zssr
from baselines.degradation import bicubic_kernel
from benchmark.config.loading import load_config
from benchmark.stages.parts import assemble, build_part, start_parts
from methods.catalogue import find_method
from methods.inference import padded_input, zoom
from methods.interface import Batch, Input
from zoomkit.errors import UserError
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.picture import IDENTITY, Picture

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SMALL_RAW = {"width": 12, "blocks": 1, "up_width": 4}


def given(name, scale, **settings):
    method = find_method(name)(**settings)
    return assemble(method, scale, start_parts(method.parts(scale))).cpu().eval()


def zoomed(zoomer, picture, tile=256):
    return zoom(zoomer, zoomer.method.contract(zoomer.scale, picture.domain), picture, tile).picture.pixels


def part(name, scale, which="network", **settings):
    return build_part(find_method(name)(**settings).parts(scale)[which].but(starts_from=()), {})


def assert_close(ours, official):
    np.testing.assert_allclose(np.squeeze(np.asarray(ours)), np.squeeze(np.asarray(official)), rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize(
    "name", [pytest.param("edsr", marks=pytest.mark.slow), "edsr-baseline", "rcan", "esrgan", "mirnet"]
)
def test_an_official_file_gives_the_official_output(golden, tmp_path, name):
    official = golden(name)
    (file,) = official.write(tmp_path)
    zoomer = given(official.layout["method"], official.layout["scale"], weights=file)
    assert_close(zoomed(zoomer, Picture(official.arrays["input"][0])), official["output"])


@pytest.mark.parametrize("name", ["srmd", "srmdnf"])
def test_srmd_with_and_without_a_blur(golden, tmp_path, name):
    official = golden(name)
    (file,) = official.write(tmp_path)
    savemat(pca := tmp_path / "srmd_pca_matlab.mat", {"P": official.arrays["pca"]})
    zoomer = given("srmd", official.layout["scale"], weights=file, pca=pca, noise=official.layout["noise"])
    assert_close(zoomed(zoomer, Picture(official.arrays["input"][0])), official["output"])
    with torch.no_grad():
        blurred = zoomer.predict(Input(official["input"], "rgb"), official["blur"][None].float())
    assert_close(blurred, official["output_with_blur"])


def test_ikc_makes_six_corrections(golden, tmp_path):
    official = golden("ikc")
    official.write(tmp_path)
    zoomer, picture = given("ikc", 4, weights=tmp_path), Picture(official.arrays["input"][0])
    assert_close(zoomed(zoomer, picture), official["output"])
    with torch.no_grad():
        assert_close(zoomer.adapt(Input(official["input"], "rgb")), official["codes"][-1])
    assert_close(zoomed(given("ikc", 4, weights=tmp_path, corrections=0), picture), official["first_output"])


def test_raw_to_srgb(golden, tmp_path):
    official = golden("raw-to-srgb")
    (file,) = official.write(tmp_path)
    # With a neutral daylight and matrix, the official gains are the camera's but for the samples that clip.
    planes, (red, green, _, blue) = official.arrays["input"][0], official.arrays["gains"].tolist()
    sensor = CAMERAS["dslr"].sensor.but(white_balance=(red, green, blue), matrix=IDENTITY)
    means = [
        (planes * np.array(each)[:, None, None]).clip(0, 1).mean(axis=(1, 2)) for each in (sensor.plane_gains, [1] * 4)
    ]
    lost_to_clipping = (means[0] / means[1] / official.arrays["gains"])[[0, 1, 3], None, None] ** (1 / 2.2)
    ours = zoomed(given("raw-to-srgb", 4, weights=file, daylight=(1, 1, 1)), Picture(planes, sensor))
    assert_close(ours / lost_to_clipping, official["output"])


@pytest.mark.parametrize("name", ["bayer/colorchart.dng", "bayer/Blackmagic.dng", "crops/hero7.dng"])
def test_raw_to_srgbs_gains_are_the_ratios_of_libraws_renderings(real, tmp_path, name):
    path, means = real / "raw" / name, []
    for as_shot in (True, False):
        with rawpy.imread(str(path)) as raw:
            linear = raw.postprocess(gamma=(1, 1), no_auto_bright=True, use_camera_wb=as_shot, output_bps=16)
        means.append(linear.mean(axis=(0, 1)))
    torch.save(part("raw-to-srgb", 2, **SMALL_RAW).network.state_dict(), tmp_path / "w.pth")
    zoomer = given("raw-to-srgb", 2, weights=tmp_path / "w.pth", daylight=path, **SMALL_RAW)
    gains = zoomer.gains(padded_input(read_picture(path), zoomer.method.contract(2, "raw")))
    assert gains.flatten()[[0, 1, 3]].tolist() == pytest.approx(means[0] / means[1], rel=0.01)


def test_raw_to_srgbs_released_weights_are_refused_without_the_daylight_balance(cli, real):
    torch.save(part("raw-to-srgb", 2, **SMALL_RAW).network.state_dict(), "w.pth")
    raw, sizes = real / "raw/crops/hero7.dng", [f"--{key}={value}" for key, value in SMALL_RAW.items()]
    command = "zoom", raw, "a.png", "--method", "raw-to-srgb", "--weights", "w.pth", "--scale", 2, *sizes
    cli(*command).refused("daylight")
    assert cli(*command, f"--daylight={raw}").code == 0


def test_kernelgans_networks(golden):
    official = golden("kernelgan")
    states, generator, critic = official.states(), kernelgan.Generator(64), kernelgan.discriminator(64)
    generator.layers.load_state_dict({str(n): each for n, each in enumerate(states["generator"].values())})
    ours = [layer for layer in critic if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)]
    theirs = [key.removesuffix(".weight") for key in states["discriminator"] if key.endswith(".weight")]
    with torch.no_grad():
        for layer, name in zip(ours, theirs, strict=True):
            weight = layer.parametrizations.weight.original if isinstance(layer, nn.Conv2d) else layer.weight
            weight.copy_(states["discriminator"][f"{name}.weight"])
            layer.bias.copy_(states["discriminator"][f"{name}.bias"])
            for _ in range(1000 if isinstance(layer, nn.Conv2d) else 0):
                _ = layer.weight  # Each reading is one power iteration toward the largest singular value.
        assert_close(generator(), official["kernel"])
        assert_close(kernelgan._halve(official["input"], generator()), official["output"])
        assert_close(critic(official["output"]), official["critic"])


def test_kernelgans_priors_and_final_kernels(golden):
    official = golden("kernelgan")
    trial = official["trial_kernel"].float()
    assert_close(kernelgan._priors(trial, released=True), official["priors"])
    assert_close(kernelgan._tidy(trial), official["tidied"])
    assert_close(kernelgan.for_scale(kernelgan._tidy(trial), 4), official["tidied_x4"])


def test_kernelgans_crops_follow_the_edges():
    image = torch.zeros(1, 3, 200, 300)
    image[..., 140:160, 40:60] = 1
    torch.manual_seed(0)
    for side, step in ((64, 2), (26, 1)):
        crops = list(kernelgan._crops(image, side, 50, step))
        assert all(crop.shape[2:] == (side, side) and crop.any() for crop in crops)


def test_lapsrns_x8_file_has_five_layers_a_level(cli, tmp_path):
    torch.manual_seed(0)
    shallow = part("lapsrn", 8, depth=5).eval()
    assert sum(parameter.numel() for parameter in shallow.parameters()) == 667_123
    params = [
        (
            name.replace(".weight", "_f").replace(".bias", "_b"),
            (each.permute(2, 3, 1, 0) if each.ndim == 4 else each).numpy(),
        )
        for name, each in shallow.network.state_dict().items()
    ]
    savemat("LapSRN_x8.mat", {"net": {"params": np.array(params, dtype=[("name", "O"), ("value", "O")])}})
    save(tmp_path / "a.png", texture(0, 16, 16))
    assert cli("zoom", "a.png", "b.png", "--method", "lapsrn", "--weights", "LapSRN_x8.mat", "--scale", 8).code == 0
    with torch.no_grad():
        expected = shallow(Input(torch.from_numpy(read_picture(tmp_path / "a.png").pixels)[None], "rgb"))[0].clamp(0, 1)
    assert abs(read_picture(tmp_path / "b.png").pixels - expected.numpy()).max() < 0.51 / 255


def test_lp_kpns_loss_is_half_the_squared_error_of_zero_padded_bands():
    def bands(image):
        line, found = np.array([1, 4, 6, 4, 1]) / 16, []
        for _ in range(2):
            smaller, spread = ndimage.correlate(image, np.outer(line, line), mode="constant")[::2, ::2], 0 * image
            spread[::2, ::2] = smaller
            found.append(image - ndimage.correlate(spread, 4 * np.outer(line, line), mode="constant"))
            image = smaller
        return [*found, image]

    network = lp_kpn.LpKpn(16, 1, 4)
    for head in network.heads:  # Every kernel takes the pixel to its left.
        nn.init.zeros_(head[4].weight)
        head[4].bias.data = F.one_hot(torch.tensor(11), 25).float()
    y, target = torch.rand(2, 1, 1, 16, 24, generator=torch.manual_seed(0))
    levels = zip(bands(y[0, 0].numpy()), bands(target[0, 0].numpy()), strict=True)
    expected = sum(((np.pad(ours, ((0, 0), (1, 0)))[:, :-1] - wanted) ** 2).sum() for ours, wanted in levels) / 2
    assert network.loss(y, target, torch.ones_like(y)).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("name", "centre"), [("zoom-learn-zoom", 4 * 5 + 3), ("raw-to-srgb", 4 * 5)])
def test_where_two_doublings_put_a_sample(name, centre):
    """TensorFlow puts sample n on pixel 2n + 1, and the PyTorch port on 2n."""
    network, features = part(name, 2, warm_start=True, **SMALL_RAW).network, torch.zeros(1, 12, 12, 12)
    features[..., :3, 5, 5] = 1
    output = network.enlarge(features, torch.ones(1, 4, 1, 1))[0, 0]
    assert divmod(output.argmax().item(), 48) == (centre, centre)


def raw_batch(side):
    target = torch.from_numpy(photo()[None, :, 100 : 100 + 2 * side, 200 : 200 + 2 * side].copy())
    planes = F.avg_pool2d(target[:, [0, 1, 1, 2]] ** 2.2, 4)
    return Batch(Input(planes, "raw", (CAMERAS["dslr"].sensor,)), target, torch.ones_like(target[:, :1]))


def test_zoom_learn_zooms_loss_leaves_out_the_margin_and_reads_features_after_the_relu(random_vgg19):
    contextual, batch = part("zoom-learn-zoom", 2, **SMALL_RAW), raw_batch(32)
    gains = torch.tensor(CAMERAS["dslr"].sensor.white_balance)[:, None, None] ** (1 / 2.2)
    assert_close(contextual.compared(batch)[1], batch.target[..., 16:-16, 16:-16] / gains)
    with pytest.raises(UserError, match="at least 32"):
        contextual.compared(raw_batch(16))
    contextual.setup("fit")
    layers = [nn.AvgPool2d(2) if isinstance(layer, nn.MaxPool2d) else layer for layer in random_vgg19]
    image = (batch.target - contextual.features.mean) / contextual.features.deviation
    for ours, end in zip(contextual.features(batch.target), (4, 9, 14), strict=True):
        assert_close(ours, nn.Sequential(*layers[:end])(image).detach())


@pytest.mark.parametrize("name", ["zoom-learn-zoom", "raw-to-srgb"])
def test_the_isp_skip_starts_as_bicubic_after_the_isp_and_tiles_exactly(name):
    picture = Picture(raw_batch(96).input.pixels[0].numpy(), CAMERAS["dslr"].sensor)
    zoomer = given(name, 2, isp_skip=True, **SMALL_RAW)
    whole = zoomed(zoomer, picture)
    assert abs(whole - zoomed(given("bicubic", 2, domain="rgb"), picture)).mean() < 0.005
    assert_close(zoomed(zoomer, picture, tile=16), whole)
    assert "its output added to bicubic after the ISP" in zoomer.method.departures()


def test_zssr_neither_turns_a_real_image_nor_uses_an_ensemble():
    torch.manual_seed(0)
    ramp, real = torch.linspace(0, 1, 128).expand(1, 3, 128, 128), zssr.Zssr(2, 4, 2, None, real=True)
    views = torch.cat([real._random_view(ramp, 16) for _ in range(100)])
    assert views.diff(dim=2).abs().max() < 1e-5
    steepness = 127 * (views[:, 0, 0, 12] - views[:, 0, 0, 4]) / 8
    assert steepness.min() > 0.95 and 1.2 < steepness.max() < 1.02 / 0.75
    low = torch.rand(1, 3, 8, 8)
    assert torch.equal(real.zoom(low), real(low).clamp(0, 1))


def test_kernelgans_zssr_learns_only_at_edges():
    image = torch.zeros(1, 3, 32, 32)
    image[..., 16:] = 1
    weights = zssr.edge_weights(image)[0, 0]
    assert weights.mean().item() == pytest.approx(1)
    assert [each.unique().tolist() for each in weights.nonzero().T] == [list(range(3, 29)), list(range(13, 19))]


def test_kernelgans_x4_follows_x2(monkeypatch):
    stages = []
    monkeypatch.setattr("methods.zssr.modules.estimate_kernel", lambda *_, **__: F.pad(bicubic_kernel(2), [3] * 4))
    monkeypatch.setattr(
        zssr.Zssr, "fit", lambda self, images, *_: stages.append((self.scale, [each.shape[2] for each in images]))
    )
    zoomed(given("kernelgan", 4, width=4, layers=2), Picture(photo()[:, :16, :16].copy()))
    assert stages == [(2, [16]), (4, [16, 32])]


@pytest.mark.parametrize(
    ("name", "which", "steps", "rates"),
    [
        ("ikc", "sftmd", 500_000, {0: 1e-4, 62_500: 5.005e-5, 124_999: 1e-7, 125_000: 1e-4}),
        ("ikc", "predictor", 5000, {0: 1e-4, 4999: 1e-4}),
        ("ikc", "corrector", 5000, {0: 1e-4, 4999: 1e-4}),
        ("lapsrn", "network", 100_000, {4999: 1e-5, 5000: 5e-6, 15_000: 1.25e-6, 99_999: 1e-6}),
        ("mirnet", "network", 700_000, {17_499: 1e-4, 35_000: 2e-4, 699_999: 1e-6}),
        ("lp-kpn", "network", 100_000, {0: 1e-4, 99_999: 1e-4}),
    ],
    ids=str,
)
def test_the_paper_recipes_rates(name, which, steps, rates):
    (method,) = (each.method for each in load_config("comparison", "paper").variants if each.method.facts.name == name)
    spec = method.parts(4)[which].but(starts_from=())
    configured = build_part(spec, {}).configure_optimizers()
    schedule, groups = configured["lr_scheduler"]["scheduler"], configured["optimizer"].param_groups
    assert spec.train.steps == steps
    assert {step: schedule.base_lrs[0] * schedule.lr_lambdas[0](step) for step in rates} == pytest.approx(
        rates, rel=1e-3
    )
    if name in ("lapsrn", "lp-kpn"):
        assert groups[1]["lr"] == pytest.approx(groups[0]["lr"] / 10)
        assert [{each.ndim for each in group["params"]} for group in groups] == [{4}, {1}]
    if name != "lapsrn":
        assert groups[0]["betas"] == (0.9, 0.99 if name == "ikc" else 0.999)
