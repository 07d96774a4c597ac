"""What `convert` prints, as `run` then reads it."""

from pathlib import Path

import pytest
import yaml
from basicsr_options import ABSENT, EDSR, MANNERS, options

from benchmark.commands.convert import convert
from benchmark.config.loading import load_config
from zoomkit.errors import UserError


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def converted(manner="edsr", changes=None, gpus=None, profile="quick"):
    Path("options.yml").write_text(yaml.safe_dump(options(manner, changes), sort_keys=False))
    Path("e.yaml").write_text(convert(Path("options.yml"), gpus).text)
    return load_config("e.yaml", profile)


def method_of(*arguments, **keys):
    return converted(*arguments, **keys).variants[0].method


def test_a_file_as_it_is_typed(cli):
    typed = "\ufeff" + (EDSR + "manual_seed: 3\n").replace("[0.9, 0.99]", "!!python/tuple [0.8, 0.99]")
    Path("my é.yml").write_bytes(typed.replace("\n", "\r\n").encode())
    result = cli("convert", "my é.yml")
    assert (result.code, result.err) == (0, "")
    Path("e.yaml").write_text(result.out)
    config = load_config("e.yaml")
    method, experiment = config.variants[0].method, config.experiment
    train = method.train
    assert (train.batch, train.patch, train.lr, train.beta1, train.seed) == (16, 32, 1e-4, 0.8, 3)
    assert (train.ema, train.ema_warmup, train.validate_every) == (0.999, False, 5000)
    assert (method.architecture, method.args["img_range"]) == ("EDSR", 255)
    assert (experiment.protocol, experiment.metrics, experiment.split) == ("classic-rgb", ("psnr",), "validation")
    assert experiment.data[0].inputs == str(Path("datasets/few/LRbicx4").absolute())
    assert "dataset_enlarge_ratio" in result.out


@pytest.mark.parametrize("manner", MANNERS)
def test_the_length_is_kept_but_for_a_trial(manner):
    lengths = [method_of(manner, profile=profile).train.steps for profile in ("smoke", "paper")]
    assert lengths == [6, options(manner)["train"]["total_iter"]]


def test_the_batch_of_all_gpus():
    assert method_of(changes={"num_gpu": 0}).train.batch == 8
    assert method_of(changes={"num_gpu": "auto"}).train.batch == 8
    assert method_of("real-esrgan").train.batch == 32
    assert method_of("real-esrgan", gpus=3).train.batch == 24


def test_real_esrgans_own_crop_degradation_and_targets():
    method = method_of("real-esrgan", {"percep_gt_usm": False, "gan_gt_usm": True, "jpeg_range2": [50, 60]})
    recipe = method.train.degradation
    assert (method.train.patch, method.train.augment) == (16, ("hflip",))
    assert (recipe.jpeg_range, recipe.jpeg_range2, recipe.kernel_prob2) == ((30, 95), (50, 60), (0.6, 0.4))
    assert [term.target for term in method.loss.terms.values()] == ["sharpened", "plain", "sharpened"]
    assert not method_of("real-esrnet", {"gt_usm": False}).train.degradation.gt_usm


def dotted_sections(values, prefix=""):
    yield prefix
    for key, value in values.items():
        if isinstance(value, dict) and key not in ("network_g", "layer_weights", "logger", "dist_params"):
            yield from dotted_sections(value, f"{prefix}{key}.")


@pytest.mark.parametrize("manner", ["esrgan", "real-esrgan"])
def test_an_unknown_key_anywhere_stops_the_run(manner):
    added = [f"{section}novelty" for section in dotted_sections(options(manner)) if section != "val.metrics."]
    with pytest.raises(UserError, match="novelty"):
        converted(manner, dict.fromkeys(added, False))
    assert yaml.safe_load(Path("e.yaml").read_text())["unconverted"].keys() == set(added)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model_type", "EDVRModel"),
        ("scale", 1),
        ("datasets.train.gt_size", 100),
        ("datasets.train.mean", [0.5, 0.5, 0.5]),
        ("datasets.train.color", "y"),
        ("datasets.val.io_backend.type", "memcached"),
        ("path.resume_state", "5000.state"),
        ("network_d.type", "Mine"),
        ("train.optim_g.eps", 1e-6),
        ("train.optim_d.type", "AdamW"),
        ("train.scheduler.type", "LinearLR"),
        ("train.pixel_opt.reduction", "sum"),
        ("train.pixel_opt.type", "WeightedTVLoss"),
        ("train.perceptual_opt.vgg_type", "vgg19_bn"),
        ("train.gan_opt.gan_type", "hinge"),
        ("train.ldl_opt", {"type": "L1Loss"}),
        ("val.metrics.psnr", {"type": "calculate_psnr", "crop_border": 10}),
        ("two\nlines", 1),
    ],
)
def test_what_has_no_equal_stops_the_run_until_its_line_is_deleted(key, value):
    with pytest.raises(UserError, match=key.split()[0]):
        converted("esrgan", {key: value})
    experiment = yaml.safe_load(Path("e.yaml").read_text())
    assert key in experiment.pop("unconverted")
    if key not in ("scale", "network_d.type"):
        load_config(experiment)


def test_metrics_of_two_protocols():
    of_luma = {"type": "calculate_ssim", "crop_border": 4, "test_y_channel": True}
    niqe = {"type": "calculate_niqe", "crop_border": 4, "better": "lower"}
    assert converted(changes={"val.metrics.ssim": of_luma, "val.metrics.niqe": niqe}).experiment.metrics == (
        "psnr",
        "niqe",
    )
    assert "--protocol=classic --metrics=ssim" in Path("e.yaml").read_text()


def test_a_repositorys_own_network_is_found_and_not_run():
    Path("hat/archs").mkdir(parents=True)
    changes = {"network_g.type": "HAT"}
    assert method_of(changes=changes).network == "spandrel.architectures.HAT:HAT"
    Path("hat/archs/hat_arch.py").write_text("raise SystemExit\nclass HAT(Module): ...")
    assert method_of(changes=changes).network == f"{Path('hat/archs/hat_arch.py').absolute()}:HAT"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"network_g": ABSENT}, "no BasicSR"),
        ({"train.total_iter": ABSENT}, "train.total_iter"),
        ({"train.optim_g.lr": "fast"}, "optim_g.lr"),
    ],
)
def test_a_faulty_file_is_refused_by_its_key(changes, words):
    with pytest.raises(UserError, match=words):
        converted(changes=changes)


def test_a_copy_of_a_class_is_not_taken_for_the_registered_one():
    Path("archs").mkdir()
    Path("archs/a_arch.py").write_text("class EDSR(Module): ...\n@REGISTRY.register()\nclass A(Module): ...")
    assert method_of().network == ""
    Path("archs/b_arch.py").write_bytes(b"@ARCH_REGISTRY.register()\r\n# Changed.\r\nclass EDSR(Module): ...")
    assert method_of().network == f"{Path('archs/b_arch.py').absolute()}:EDSR"


def test_a_repositorys_critic_that_ours_replaces_is_named():
    Path("archs").mkdir()
    Path("archs/d_arch.py").write_text("@ARCH_REGISTRY.register()\nclass UNetDiscriminatorSN(Module): ...")
    assert method_of("real-esrgan").loss.gan.critic == "unet"
    assert "d_arch.py:UNetDiscriminatorSN" in Path("e.yaml").read_text()
