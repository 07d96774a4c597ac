"""The baselines against their published sizes, their official weights and other implementations."""

import json
import os
from functools import partial

import numpy as np
import pytest
import torch
import yaml
from helpers import CAMERAS, SMOKE, photo, read_scores, save, texture, write_experiment
from scipy.io import savemat
from scipy.spatial.distance import cdist
from scipy.special import softmax
from spandrel.architectures.RCAN import RCAN
from torch import nn

from baselines import degradation, kernelgan, raw_to_srgb, srmd
from baselines.zoom_learn_zoom import cobi
from baselines.zssr import Zssr
from benchmark.config.loading import load_config
from benchmark.scoring.fidelity import ssim
from benchmark.stages.parts import build_part, start_parts
from methods.catalogue import BUILT_IN, find_method
from methods.interface import Batch, Input
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.picture import quantise
from zoomkit.imaging.resize import resize

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NEED_FILES = ("spandrel", "basicsr", "external", "module")


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def network(name, scale, part="network", **settings):
    spec = find_method(name)(**settings).parts(scale)[part]
    return build_part(spec.but(starts_from=()), {}).network


@pytest.mark.parametrize(
    ("name", "scale", "settings", "published"),
    [
        ("vdsr", 2, {}, 665_921),
        ("lapsrn", 2, {}, 407_441),
        ("lapsrn", 4, {}, 814_242),
        ("edsr", 2, {"width": 64, "blocks": 16}, 1_369_859 + 24),
        ("edsr", 4, {"width": 64, "blocks": 16}, 1_517_571 + 24),
        ("edsr", 2, {}, 40_729_603 + 24),
        ("edsr", 4, {}, 43_089_923 + 24),
        ("rcan", 2, {}, 15_444_667),
        ("rcan", 4, {}, 15_592_379),
        ("esrgan", 4, {"part": "pretraining"}, 16_697_987),
        ("srmd", 2, {}, 1_511_692),
        ("srmd", 4, {}, 1_553_200),
        ("srmd", 2, {"max_noise": 0}, 1_510_540),
        ("srmd", 4, {"max_noise": 0}, 1_552_048),
        ("ikc", 4, {"part": "sftmd"}, 4_234_691),
        ("ikc", 4, {"part": "predictor"}, 430_730),
        ("ikc", 4, {"part": "corrector"}, 649_930),
        ("lp-kpn", 4, {}, 1_430_539),
        ("mirnet", 4, {}, 31_787_419),
        ("zoom-learn-zoom", 4, {}, 4_860_355),
        ("zoom-learn-zoom", 8, {}, 6_040_771),
        ("raw-to-srgb", 2, {}, 3_682_051),
        ("raw-to-srgb", 4, {}, 4_862_467),
    ],
    ids=str,
)
def test_published_parameter_counts(name, scale, settings, published):
    assert count(network(name, scale, **settings)) == published


def test_published_parameter_counts_of_the_other_networks():
    others = Zssr(2, 64, 8, None), kernelgan.Generator(64), kernelgan.discriminator(64), raw_to_srgb.ColourMapping()
    assert [count(each) for each in others] == [224_640, 150_656, 30_977, 46_243]


PAPER = {v.method.facts.name: v.method for v in load_config("comparison", "paper").variants if v.variant == "full"}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, method in PAPER.items() if method.parts(4) and name != "zic"])
def test_a_training_step_at_the_published_size(name, random_vgg19):
    from lightning import Trainer

    method, parts = PAPER[name], {}
    assert method.size() == "published"
    side = 128 if name == "zoom-learn-zoom" else 64  # Its loss leaves out a margin.
    target = torch.from_numpy(photo()[None, :, 100 : 100 + side, 200 : 200 + side].copy())
    for part_name, spec in method.parts(4).items():
        raw = spec.domain_in == "raw"
        pixels = (
            nn.functional.avg_pool2d(target[:, [0, 1, 1, 2]] ** 2.2, 8) if raw else nn.functional.avg_pool2d(target, 4)
        )
        batch = Batch(
            Input(pixels, spec.domain_in, (CAMERAS["dslr"].sensor,) * raw), target, torch.ones_like(target[:, :1])
        )
        part = parts[part_name] = build_part(spec, parts)
        learned = [parameter for parameter in part.network.parameters() if parameter.requires_grad]
        before = [parameter.clone() for parameter in (learned[0], learned[-1])]
        quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
        trainer = Trainer(accelerator="cpu", max_epochs=1, gradient_clip_val=spec.train.clip, **quiet)
        trainer.fit(part, torch.utils.data.DataLoader([batch], batch_size=None))
        assert trainer.callback_metrics["train/loss"].isfinite()
        assert all(parameter.isfinite().all() for parameter in learned)
        assert not any(map(torch.equal, before, (learned[0], learned[-1])))


@pytest.mark.slow
def test_per_image_training_steps_at_the_published_size():
    image = torch.from_numpy(photo()[None, :, 100:164, 200:264].copy())
    kernel = kernelgan.for_scale(kernelgan.estimate_kernel(image, PAPER["kernelgan"].search.width, steps=2, lr=2e-4), 4)
    assert kernel.shape == (26, 26)
    assert kernel.sum().item() == pytest.approx(1, abs=1e-4)
    zssr = Zssr(4, PAPER["zssr"].width, PAPER["zssr"].layers, kernel)
    before = zssr.body[0].weight.clone()
    zssr.fit([image], steps=1, crop=128, lr=1e-3)
    assert not torch.equal(before, zssr.body[0].weight)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in BUILT_IN if name not in NEED_FILES])
def test_every_method_passes_the_check(cli, name):
    result = cli("check", name)
    assert (result.code, result.out.count(": ok")) == (0, 7), result.out + result.err


@pytest.mark.parametrize(
    ("name", "scale", "settings"),
    [
        ("edsr", 3, {"blocks": 3}),
        ("vdsr", 3, {}),
        ("lapsrn", 8, {"depth": 3}),
        ("lp-kpn", 3, {"blocks": 2}),
        ("lp-kpn", 8, {"blocks": 2}),
    ],
    ids=str,
)
def test_halos_cover_the_field_of_view(name, scale, settings):
    """By gradients, which show a dependence however faint."""
    method = find_method(name)(width=16, **settings)
    halo = method.halo(scale)
    pixels = torch.rand(1, 3, 16, 4 * halo + 16, requires_grad=True)
    start = 2 * halo // 4 * 4
    output = build_part(method.parts(scale)["network"], {})(Input(pixels, "rgb"))
    output[..., start * scale : (start + 4) * scale].sum().backward()
    seen = pixels.grad.abs().sum(dim=(0, 1, 2)).nonzero()
    assert start - halo <= seen.min() <= seen.max() < start + 4 + halo


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "file", "scale", "psnr"),
    [
        ("vdsr", "VDSR_Official.mat", 2, 37.56),
        ("vdsr", "VDSR_Official.mat", 4, 31.35),
        ("spandrel", "DCTLSA_X2.pt", 2, 38.25),
        ("spandrel", "DCTLSA_X4.pt", 4, 32.53),
        ("spandrel", "team34_craft.pth", 4, 32.39),
    ],
)
def test_official_weights_score_as_published(cli, real, real_file, method, file, scale, psnr):
    write_experiment("e.yaml", {"method": "bicubic"}, protocol="classic", scales=scale, data=str(real / "classic/Set5"))
    result = cli("run", "e.yaml", *SMOKE, "--method", method, "--weights", real_file(f"weights/{file}"), "--json")
    assert json.loads(result.out)[1]["psnr"] == pytest.approx(psnr, abs=0.02)


@pytest.mark.slow
def test_a_checkpoint_zooms_passes_the_check_and_is_costed(cli, real_file, tmp_path):
    weights = "--weights", real_file("weights/DCTLSA_X4.pt")
    save(tmp_path / "Set1/HR/a.png", texture(0, 40, 70))
    assert cli("zoom", "Set1/HR/a.png", "b.png", "--method", "spandrel", *weights).code == 0
    assert read_picture(tmp_path / "b.png").size == (160, 280)
    write_experiment("e.yaml", {"method": "bicubic"}, data="Set1", costs=True)
    assert cli("run", "e.yaml", *SMOKE, "--method", "spandrel", *weights).code == 0
    table = (tmp_path / "runs/e/table.md").read_text()
    assert "DCTLSA\\_X4.pt (training data not stated)" in table
    assert str(weights[1].parent) not in (tmp_path / "runs/e/manifest.json").read_text()


@pytest.mark.slow
def test_edsr_and_its_scores_equal_basicsrs(cli, basicsr, tmp_path):
    torch.manual_seed(0)
    ours = network("edsr", 4, width=64, blocks=16, gain=1, warm_start=True)
    torch.save(ours.state_dict(), "official.pt")
    options = {"type": "EDSR", "num_in_ch": 3, "num_out_ch": 3, "num_feat": 64, "num_block": 16, "upscale": 4}
    theirs = basicsr.archs.build_network(options).eval()
    learned = [tensor for name, tensor in ours.state_dict().items() if "_mean" not in name]
    theirs.load_state_dict(dict(zip(theirs.state_dict(), learned, strict=True)))
    torch.save({"params": theirs.state_dict()}, "basicsr.pth")
    (tmp_path / "options.yml").write_text(yaml.safe_dump({"scale": 4, "network_g": options}))

    target = quantise(photo()[:, 100:196, 180:300], np.uint8)
    low = resize(target, 24, 30)
    for folder, image in (("HR", target), ("LR", low)):
        save(tmp_path / "data" / folder / "a.png", image.transpose(1, 2, 0))
    with torch.no_grad():
        expected = quantise(theirs(torch.tensor(low)[None] / 255)[0].numpy(), np.uint8)
    assert cli("zoom", "data/LR/a.png", "a.png", "--method", "edsr", "--weights", "official.pt").code == 0
    assert (quantise(read_picture(tmp_path / "a.png").pixels, np.uint8) != expected).mean() < 1e-3

    rows = [
        {"method": "edsr", "settings": {"weights": "official.pt", "width": 64, "blocks": 16}},
        {"method": "basicsr", "settings": {"weights": "basicsr.pth", "options": "options.yml"}},
    ]
    result = cli("run", write_experiment("e.yaml", *rows, data="data", protocol="classic"), *SMOKE, "--json")
    pair = [image[::-1].transpose(1, 2, 0) for image in (expected, target)]
    for means in json.loads(result.out):
        assert means["psnr"] == pytest.approx(basicsr.metrics.calculate_psnr(*pair, 4, test_y_channel=True), abs=1e-3)
        assert means["ssim"] == pytest.approx(basicsr.metrics.calculate_ssim(*pair, 4, test_y_channel=True), abs=1e-4)
    (tmp_path / "bare.yml").write_text(yaml.safe_dump({"network_g": options}))
    wrong = "--method", "basicsr", "--weights", "basicsr.pth", "--options", "bare.yml", "--scales=2"
    cli("run", "ablations", *SMOKE, *wrong).refused("is for x4")
    assert cli("check", "basicsr", "--scale", 4, "--weights", "basicsr.pth", "--options", "options.yml").code == 0


class Code:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.slow
def test_bad_weights_get_a_clear_error(cli, tmp_path):
    save(tmp_path / "a.png", texture(0, 16, 16))
    state = network("edsr", 2, width=64, blocks=16).state_dict()
    files = {
        "x2.pt": state,
        "part.pt": dict(list(state.items())[:-1]),
        "code.pt": {"weight": Code()},
        "rcan.pt": RCAN(scale=2, n_resgroups=1, n_resblocks=1, n_feats=16).state_dict(),
        "list.pt": [1],
    }
    for name, content in files.items():
        torch.save(content, name)
    (tmp_path / "cut.pt").write_bytes((tmp_path / "x2.pt").read_bytes()[:5000])
    for method, file, scale, cause in [
        ("edsr", "x2.pt", 4, "another network or scale"),
        ("edsr", "part.pt", 2, "lacks tail.1.bias"),
        ("edsr", "code.pt", 2, "may hold code"),
        ("edsr", "cut.pt", 2, "truncated"),
        ("edsr", "list.pt", 2, "no state dict"),
        ("edsr", "none.pt", 2, "correct the path"),
        ("vdsr", "x2.pt", 2, "another network"),
        ("spandrel", "code.pt", 2, "may hold code"),
        ("spandrel", "x2.pt", 2, "recognises"),
        ("rcan", "rcan.pt", 4, "is for x2"),
        ("esrgan", "rcan.pt", 4, "is RCAN"),
    ]:
        cli("zoom", "a.png", "b.png", "--method", method, "--weights", file, "--scale", scale).refused(file, cause)
        arguments = "--method", method, "--weights", file, f"--scales={scale}"
        cli("run", "ablations", *SMOKE, *arguments).refused(file, cause)
    assert not (tmp_path / "ran").exists()
    assert not list(tmp_path.glob("runs/_store/parts/*/weights.pt"))
    assert cli("zoom", "a.png", "b.png", "--method", "rcan", "--weights", "rcan.pt", "--scale", 2).code == 0


def test_replacing_a_checkpoint_recomputes(cli, tmp_path):
    write_experiment("e.yaml", {"method": "esrgan", "settings": {"weights": {4: "w.pth"}}}, scales=[2, 4], data="Set1")
    save(tmp_path / "Set1/HR/a.png", texture(0, 48, 48))
    scores = []
    for seed in range(2):
        torch.manual_seed(seed)
        torch.save(network("esrgan", 4, "pretraining", width=8, blocks=1, warm_start=True).state_dict(), "w.pth")
        assert cli("run", "e.yaml", *SMOKE).code == 0
        scores.append({row["scale"]: row["value"] for row in read_scores("runs/e")})
    assert scores[0]["2"] == ""
    assert scores[0]["4"] != scores[1]["4"]


def matlab(tensor):
    return tensor.permute(2, 3, 1, 0).numpy() if tensor.ndim == 4 else tensor.numpy()


def test_matlab_files_load_whole(tmp_path, real_file):
    """A file in LapSRN's layout, made from our own network, and SRMD's real axes."""

    def loaded(name, scale, weights, part="network", **settings):
        return start_parts(find_method(name)(weights=weights, **settings).parts(scale))[part].network.state_dict()

    def same(ours, theirs):
        return all(torch.equal(tensor, theirs[name]) for name, tensor in ours.items())

    state = network("lapsrn", 4).state_dict()
    params = [(name.replace(".weight", "_f").replace(".bias", "_b"), matlab(tensor)) for name, tensor in state.items()]
    savemat(tmp_path / "l.mat", {"net": {"params": np.array(params, dtype=[("name", "O"), ("value", "O")])}})
    assert same(state, loaded("lapsrn", 4, tmp_path / "l.mat"))

    state = network("srmd", 2, max_noise=0).model.state_dict(prefix="model.")
    torch.save(state, tmp_path / "s.pth")
    found = loaded("srmd", 2, tmp_path / "s.pth", pca=real_file("weights/srmd_pca_matlab.mat"))
    assert same(state, found)
    assert torch.allclose(found["projection"] @ found["projection"].T, torch.eye(15), atol=1e-4)


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_reducing_tensors_is_matlabs_bicubic(scale):
    image = np.random.default_rng(0).random((3, 24, 36), np.float32)
    reduce = partial(degradation.reduce, torch.from_numpy(image)[None], scale=scale)
    for kernel in (degradation.bicubic_kernel(scale), degradation.compose(srmd.delta(), scale)):
        assert abs(reduce(kernel)[0].numpy() - resize(image, 24 // scale, 36 // scale)).max() < 1e-5


def test_srmd_finds_the_blur_in_a_whole_kernel():
    blur = degradation.gaussians(15, *torch.tensor([[1.4], [0.8], [0.5]]))
    assert (srmd.nearest_blur(degradation.compose(blur, 2)[0][4:-4, 4:-4], 2) - blur).abs().max() < 0.02


def test_kernelgans_kernel_is_its_six_layers():
    generator, x = kernelgan.Generator(8), torch.rand(1, 1, 20, 20)
    expected = x
    for weight in generator.layers:
        expected = nn.functional.conv2d(expected, weight)
    assert torch.allclose(nn.functional.conv2d(x, generator()[None, None]), expected, atol=1e-6)


def test_cobi_is_its_formula_written_out():
    prediction, target = torch.rand(2, 1, 5, 3, 4, generator=torch.manual_seed(0))
    p, q = (255 * each[0].flatten(1).T.numpy() for each in (prediction, target))
    places = 255 * np.indices((3, 4)).reshape(2, -1).T / [3, 4]

    def affinity(distances):
        return softmax((1 - distances / (distances.min(axis=1, keepdims=True) + 1e-3)) / 0.5, axis=1)

    both = (affinity(cdist(q, p, "sqeuclidean")) + affinity(cdist(places, places, "sqeuclidean"))) / 2
    assert cobi(prediction, target, 63, cosine=False) == pytest.approx(-np.log(both.max(axis=0).mean()), abs=1e-4)
    assert cobi(target, target, 63, cosine=True) == pytest.approx(0, abs=1e-3)


def test_flow_aligns_a_target_and_ssim_is_the_usual_one():
    scene = torch.from_numpy(photo("gravel")[None, :, :140, :140].copy())
    wanted, moved = scene[..., 4:132, 4:132], scene[..., 4:132, 8:136]
    flow = raw_to_srgb.optical_flow(*(nn.functional.avg_pool2d(each, 2) for each in (wanted, moved)))
    warped, inside = raw_to_srgb.warp(moved, flow)
    assert (inside * (warped - wanted)).abs().mean() < 0.2 * (moved - wanted).abs().mean()
    # Its window sees zeros beyond the edge, where the usual one stops.
    padded = [nn.functional.pad(each[0], [5] * 4).numpy() for each in (wanted, moved)]
    assert raw_to_srgb.ssim(wanted, moved).item() == pytest.approx(ssim(padded[0], padded[1:], None, 1)[0], abs=1e-4)
