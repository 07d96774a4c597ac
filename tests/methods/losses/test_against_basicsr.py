"""Terms, critics and whole steps beside BasicSR's own. Both sides get the same random VGG-19, which scores nothing."""

from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
import yaml
from basicsr_options import options as options_in_the_manner_of
from torch.nn import functional as F
from torch.utils.data import DataLoader
from torchvision.models.vgg import cfgs, make_layers

from benchmark.commands.convert import convert
from benchmark.config.loading import load_config
from benchmark.stages.parts import build_part, start_part
from benchmark.training.batches import CropsModule
from benchmark.training.crops import Crops
from benchmark.training.trainer import Fitting, fit
from methods.edsr.facts import Edsr
from methods.interface import Batch, Input
from methods.losses.facts import Loss
from methods.losses.objective import Objective
from zoomkit.nets import vgg
from zoomkit.nets.losses.adversarial import GanLoss
from zoomkit.nets.losses.critics import UNetCritic, VggCritic

LAYERS = {"conv1_2": 0.1, "relu2_1": 0.5, "pool3": 2, "conv5_4": 1}


@pytest.fixture(autouse=True)
def same_vgg19(basicsr, monkeypatch):
    """It has VGG-19's layers at an eighth of their width."""
    torch.manual_seed(0)
    features = make_layers([width if width == "M" else width // 8 for width in cfgs["E"]])
    for parameter in features.parameters():
        if parameter.ndim == 4:
            torch.nn.init.kaiming_normal_(parameter)
    theirs = SimpleNamespace(
        vgg19=lambda pretrained: SimpleNamespace(features=deepcopy(features).to(torch.get_default_dtype()))
    )
    monkeypatch.setattr(basicsr.archs.vgg_arch, "vgg", theirs)
    monkeypatch.setattr(vgg, "feature_weights", lambda name: features.to(torch.get_default_dtype()).state_dict())


def batch_of(side):
    target = F.interpolate(torch.rand(2, 3, side // 4, side // 4), side, mode="bilinear")
    sharpened = (target + 0.1 * torch.randn_like(target)).clamp(0, 1)
    return Batch(Input(F.avg_pool2d(target, 4), "rgb"), target, torch.ones_like(target[:, :1]), sharpened)


def perceptual(**options):
    return {"type": "PerceptualLoss", "layer_weights": LAYERS, **options}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"l1": 0.3}, {"type": "L1Loss", "loss_weight": 0.3}),
        ("l2", {"type": "MSELoss"}),
        ({"charbonnier": {"eps": 1e-12}}, {"type": "CharbonnierLoss"}),
        ("charbonnier", {"type": "CharbonnierLoss", "eps": 1e-6}),
        ({"perceptual": {"layers": LAYERS}}, perceptual()),
        ({"perceptual": {"layers": LAYERS, "distance": "frobenius"}}, perceptual(criterion="fro")),
        (
            {"perceptual": {"layers": LAYERS, "normalise": False, "range_norm": True}},
            perceptual(use_input_norm=False, range_norm=True),
        ),
        ({"style": {"layers": LAYERS, "weight": 30}}, perceptual(perceptual_weight=0, style_weight=30)),
        (
            {"style": {"layers": LAYERS, "distance": "frobenius"}},
            perceptual(perceptual_weight=0, style_weight=1, criterion="fro"),
        ),
    ],
)
def test_each_term_and_its_gradient(basicsr, ours, theirs):
    batch, prediction = batch_of(32), torch.rand(2, 3, 32, 32, requires_grad=True)
    (value,) = Objective(Loss.model_validate(ours), "rgb", prediction.device)(prediction, batch).values()
    expected = basicsr.losses.build_loss(theirs)(prediction, batch.sharpened)
    if isinstance(expected, tuple):
        (expected,) = (term for term in expected if term is not None)
    assert value.item() == pytest.approx(expected.item(), rel=1e-5)
    gradient, wanted = (torch.autograd.grad(each, prediction)[0] for each in (value, expected))
    assert (gradient - wanted).norm() < 1e-4 * wanted.norm()


@pytest.mark.parametrize(("kind", "name"), [("plain", "vanilla"), ("hinge", "hinge"), ("least-squares", "lsgan")])
def test_each_gan_loss(basicsr, kind, name):
    ours, theirs = GanLoss(kind, 0.9, 0.1), basicsr.losses.gan_loss.GANLoss(name, 0.9, 0.1)
    real, fake = 2 * torch.randn(2, 4, 1, 8, 8)
    torch.testing.assert_close(ours.of_generator(fake), theirs(fake, True))
    torch.testing.assert_close(ours.of_critic(fake, real), theirs(real, True, True) + theirs(fake, False, True))


@pytest.mark.parametrize(
    ("kind", "name", "option", "side"),
    [
        (VggCritic, "VGGStyleDiscriminator", 128, 128),
        (VggCritic, "VGGStyleDiscriminator", 256, 256),
        (UNetCritic, "UNetDiscriminatorSN", True, 32),
        (UNetCritic, "UNetDiscriminatorSN", False, 32),
    ],
)
def test_each_critic(basicsr, kind, name, option, side):
    ours, theirs = kind(3, 4, option), getattr(basicsr.archs.discriminator_arch, name)(3, 4, option)
    ours.load_state_dict(theirs.state_dict())
    for images in torch.rand(2, 2, 3, side, side):
        torch.testing.assert_close(ours(images), theirs(images), rtol=0, atol=1e-5)


class GivenBatches(CropsModule):
    def __init__(self, spec, batches):
        super().__init__(Crops([], spec, 0, len(batches)))
        self.batches = batches

    def train_dataloader(self):
        return DataLoader(self.batches, None, collate_fn=lambda batch: batch)


VGG_CRITIC = {"type": "VGGStyleDiscriminator", "num_in_ch": 3, "num_feat": 2}
UNET_CRITIC = {"type": "UNetDiscriminatorSN", "num_in_ch": 3, "num_feat": 4}
ON_VGG, ON_UNET = {"critic": "vgg", "width": 2}, {"width": 4, "fresh_passes": True}
MODELS = {
    "psnr": ("SRModel", None, None),
    "srgan": ("SRGANModel", VGG_CRITIC, ON_VGG),
    "esrgan": ("ESRGANModel", VGG_CRITIC, ON_VGG | {"kind": "relativistic"}),
    "esrgan on a U-Net": ("ESRGANModel", UNET_CRITIC, ON_UNET | {"kind": "relativistic"}),
    "real-esrgan": ("RealESRGANModel", UNET_CRITIC, ON_UNET),
    "a critic that leads": ("SRGANModel", UNET_CRITIC, ON_UNET | {"warmup_steps": 3, "interval": 2}),
}


def their_model(basicsr, monkeypatch, name, network, critic, gan):
    for module in (basicsr.models.sr_model, basicsr.models.srgan_model):
        build = module.build_network
        monkeypatch.setattr(
            module, "build_network", lambda given, build=build: build(given) if given else deepcopy(network)
        )
    monkeypatch.setattr(torch.nn.Module, "cuda", lambda module: module)
    train = {
        "ema_decay": 0.9,
        "optim_g": {"type": "Adam", "lr": 1e-3, "betas": [0.8, 0.999]},
        "optim_d": {"type": "Adam", "lr": 4e-4, "betas": [0.5, 0.9]},
        "scheduler": {"type": "MultiStepLR", "milestones": [5], "gamma": 0.5},
        "pixel_opt": {"type": "L1Loss"},
        "perceptual_opt": perceptual(perceptual_weight=0.1, style_weight=2),
        "gan_opt": {"type": "GANLoss", "gan_type": "vanilla", "loss_weight": 0.1},
        "net_d_iters": gan.get("interval", 1),
        "net_d_init_iters": gan.get("warmup_steps", 0),
    }
    options = {"model_type": name, "num_gpu": 0, "is_train": True, "dist": False, "path": {}, "train": train}
    targets = {"l1_gt_usm": True, "percep_gt_usm": True, "gan_gt_usm": False}
    return basicsr.models.build_model(options | targets | {"network_g": {}, "network_d": critic})


@pytest.fixture
def tolerance(request):
    """Sets the arithmetic. Batch normalisation and Adam blow up rounding, so float64 shows that it is nothing else."""
    torch.set_default_dtype(request.param)
    yield 1e-4 if request.param == torch.float32 else 1e-9
    torch.set_default_dtype(torch.float32)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*lr_scheduler.step", "ignore:Converting a tensor with requires_grad")
@pytest.mark.parametrize(
    ("case", "tolerance"),
    [*((case, torch.float32) for case in MODELS), ("esrgan", torch.float64)],
    indirect=["tolerance"],
)
def test_ten_steps(basicsr, monkeypatch, tmp_path, case, tolerance):
    name, critic, gan = MODELS[case]
    tolerance *= 50 if critic is VGG_CRITIC else 1
    target = {"target": "sharpened" if name == "RealESRGANModel" else "plain"}
    features = {"layers": LAYERS} | target
    loss = {"l1": target, "perceptual": features | {"weight": 0.1}, "style": features | {"weight": 2}}
    train = {"steps": 10, "lr": 1e-3, "beta1": 0.8, "beta2": 0.999, "drops": [0.5], "precision": "float32"}
    train |= {"ema": 0.9, "ema_warmup": False}
    network = build_part(Edsr(width=4, blocks=1).parts(4)["network"], {}).network
    network.to(memory_format=torch.contiguous_format)  # BasicSR's critic takes no other.
    model = their_model(basicsr, monkeypatch, name, network, critic, gan or {})
    if gan:
        torch.save({"params": model.net_d.state_dict()}, tmp_path / "critic.pth")
        loss["gan"] = gan | {"weight": 0.1, "critic_weights": tmp_path / "critic.pth"}
        loss["gan"] |= {"lr": 4e-4, "beta1": 0.5, "beta2": 0.9}
    part = build_part(spec := Edsr(width=4, blocks=1, loss=loss, train=train).parts(4)["network"], {})
    part.network.load_state_dict(network.state_dict())
    batches = [batch_of(128 if critic is VGG_CRITIC else 32) for _ in range(10)]
    assert_same_steps(part, spec, model, batches, tolerance, 5 if gan else 3)


def assert_same_steps(part, spec, model, batches, tolerance, terms):
    fitted = fit(part, Fitting(GivenBatches(spec, batches)))

    names = {"pix": "l1", "percep": "perceptual", "style": "style", "gan": "gan"}
    for step, (batch, ours) in enumerate(zip(batches, fitted.curve.points, strict=True), start=1):
        if batch.sharpened is None:
            model.feed_data({"lq": batch.input.pixels, "gt": batch.target})
        else:
            model.lq, model.gt, model.gt_usm = batch.input.pixels, batch.target, batch.sharpened
        model.update_learning_rate(step, model.opt["train"].get("warmup_iter", -1))
        model.optimize_parameters(step)
        log = {key.replace("l_g_", "l_"): value for key, value in model.get_current_log().items()}
        theirs = {f"train/loss/{term}": log[f"l_{key}"] for key, term in names.items() if f"l_{key}" in log}
        if "l_d_real" in log:
            theirs["train/critic"] = log["l_d_real"] + log["l_d_fake"]
        ours.setdefault("train/loss/l1", ours.get("train/loss"))  # A lone term is not logged apart.
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs, rel=tolerance), step
    assert len(theirs) == terms
    kept = {key.removeprefix("network."): value for key, value in fitted.weights.items()}
    torch.testing.assert_close(kept, dict(model.net_g_ema.state_dict()), rtol=0, atol=tolerance / 4)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*lr_scheduler.step", "ignore:Converting a tensor with requires_grad")
@pytest.mark.parametrize(
    ("manner", "tolerance"),
    [("edsr", torch.float32), ("esrgan", torch.float32), ("paired", torch.float32), ("esrgan", torch.float64)],
    indirect=["tolerance"],
)
def test_ten_steps_of_a_converted_file(basicsr, monkeypatch, tmp_path, manner, tolerance):
    """Both sides read one file. In `paired`, each sharpens the targets for itself."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.nn.Module, "cuda", lambda module: module)
    changes = {"num_gpu": 0, "path.pretrain_network_g": "g.pth", "path.pretrain_network_d": "d.pth"}
    changes |= {"train.total_iter": 10, "train.warmup_iter": 3, "train.scheduler.milestones": [6]}
    tolerance *= 50 if manner == "esrgan" else 1
    rates = {"train.optim_d.lr": 1e-4} if manner == "esrgan" else {"train.optim_g.lr": 1e-3}  # ESRGAN's are its own.
    options = options_in_the_manner_of(manner, changes | {"train.ema_decay": 0.9, **rates})
    for key in options.keys() & {"network_g", "network_d"}:
        torch.save({"params": basicsr.archs.build_network(options[key]).state_dict()}, f"{key[-1]}.pth")
    (tmp_path / "options.yml").write_text(yaml.safe_dump(options))
    method = load_config(yaml.safe_load(convert(tmp_path / "options.yml").text)).variants[0].method
    spec = method.parts(4)["network"].but(weights=method.start_from)
    model = basicsr.models.build_model(options | {"is_train": True, "dist": False})
    batches = [replace(batch_of(128 if manner == "esrgan" else 32), sharpened=None) for _ in range(10)]
    assert_same_steps(start_part(spec, {}), spec, model, batches, tolerance, 1 if manner == "edsr" else 4)
