"""`convert`: the experiment that a BasicSR options file means. It needs neither BasicSR nor torch."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from benchmark.commands.convert.datasets import crop_settings, folders
from benchmark.commands.convert.losses import loss_terms
from benchmark.commands.convert.metrics import scoring_keys
from benchmark.commands.convert.models import model_type
from benchmark.commands.convert.networks import network_settings
from benchmark.commands.convert.optimisers import descent_settings
from benchmark.commands.convert.options import UNUSED, Remarks, Section, read_options
from benchmark.commands.convert.printing import as_yaml
from benchmark.commands.convert.smoke import smoke_keys
from benchmark.config.experiment import Values
from methods.basicsr.facts import BasicSr
from methods.module.facts import SCALE_ARGUMENTS


@dataclass(frozen=True)
class Conversion:
    text: str  # The experiment file.
    remarks: Remarks


def convert(path: Path, gpus: int | None = None) -> Conversion:
    """`gpus` is the number on which BasicSR would train, if the file's own does not hold."""
    options = read_options(path)
    model, is_training = model_type(options), bool(options.section("train"))
    settings = network_settings(options, is_training)
    scale = _scale(options, settings)
    experiment = {"description": options.text("name", path.stem), "scales": [scale]} | _data(options, is_training)
    scored = experiment.get("data", ())
    has_targets = not scored or any("targets" in item for item in scored)
    experiment |= scoring_keys(options.section("val"), scale, has_targets, any("targets" not in own for own in scored))
    if is_training:
        train = descent_settings(options.section("train")) | crop_settings(options, model, scale, gpus)
        experiment["train"] = train | _seed_and_validation(options, "split" in experiment)
        settings["loss"] = loss_terms(options, model)
        if "ema" in train and settings.get("weights_key", "params_ema") != "params_ema":
            options.section("path").note("param_key_g", "The average starts from these weights too, not params_ema")
    experiment |= _tiling(options) | _tracking(options.section("logger"))
    experiment |= {"settings": {"basicsr": settings}, "rows": [{"method": "basicsr"}]}
    _pass_over_the_rest(options, is_training, model.has_critic)
    options.refuse_unread()
    smoke, smoke_words = smoke_keys(experiment)
    if smoke:
        experiment["profiles"] = {"smoke": smoke}
    return Conversion(as_yaml(experiment, path.name, options.remarks, smoke_words), options.remarks)


def _scale(options: Section, settings: Values) -> int:
    of_network = next((settings["args"][name] for name in SCALE_ARGUMENTS if name in settings["args"]), None)
    scale = options.get("scale", PositiveInt, of_network) if of_network else options.get("scale", PositiveInt)
    if scale not in BasicSr.facts.scales:
        options.refuse("scale", f"it is {scale}, but the scales are {', '.join(map(str, BasicSr.facts.scales))}")
    return scale


def _data(options: Section, is_training: bool) -> Values:
    """BasicSR trains on every training picture and scores its `val` sets, which are thus the split `validation`."""
    datasets = options.section("datasets", is_required=True)
    if not is_training:
        return {"data": [folders(datasets.section(phase), phase, "test") for phase in datasets]}
    keys: Values = {"train_data": [folders(datasets.section("train", is_required=True), "train", "train")]}
    phases = [phase for phase in datasets if phase.partition("_")[0] == "val" and datasets.section(phase)]
    scored = [folders(datasets.section(phase), phase, "validation") for phase in phases]
    if paired := [item for item in scored if "targets" in item]:
        for phase, item in zip(phases, scored, strict=True):
            if item not in paired:
                datasets.note(phase, "It has no targets, so it is left out. Give it to --data, with --split=test")
        return keys | {"data": paired, "split": "validation"}
    if scored:
        datasets.note(phases[0], "It has no targets, so it is scored only once the training has ended")
        return keys | {"data": scored}
    datasets.note("val", "There is none, so the built-in photographs are scored. --data chooses others")
    return keys


def _seed_and_validation(options: Section, has_validation: bool) -> Values:
    keys: Values = {}
    if (seed := options.get("manual_seed", NonNegativeInt, None)) is None:
        options.note("manual_seed", "There is none, so the seed is 0, where BasicSR would draw one")
    elif seed:
        keys["seed"] = seed
    every = options.section("val").get("val_freq", float, 0)
    return keys | {"validate_every": round(every) if has_validation else 0}


def _tiling(options: Section) -> Values:
    if not (tile := options.section("tile")):
        return {}
    side = tile.get("tile_size", PositiveInt)
    tile.refuse("tile_pad", "tiles are blended here, with a margin of their own")
    return {"tile": side}


def _tracking(logger: Section) -> Values:
    """Nothing under `logger` changes a result."""
    wandb = logger.section("wandb")
    project = wandb.text("project", "")
    wandb.pass_over("A resumed training continues its own W&B run", *wandb)
    logger.pass_over("For TensorBoard, add `tracking: {tensorboard: true}`", "use_tb_logger")
    logger.pass_over("Curves are always logged, and a checkpoint is saved every minute", *logger)
    return {"tracking": {"project": project}} if project else {}


def _pass_over_the_rest(options: Section, is_training: bool, has_critic: bool) -> None:
    options.pass_over("Devices are set by --devices", "num_gpu", "dist_params", "find_unused_parameters", "dist")
    options.pass_over("The same command always resumes", "auto_resume")
    options.pass_over(UNUSED, "suffix", "crop_border", "save_img", "is_train")
    options.section("val").pass_over("Predictions are kept, and `export` writes them", "save_img", "suffix")
    options.section("val").pass_over("There is always a progress bar", "pbar")
    if not (is_training and has_critic):
        options.section("path").pass_over(UNUSED, "pretrain_network_d", "param_key_d", "strict_load_d")
        options.pass_over(UNUSED, "network_d")
        options.section("train").pass_over(UNUSED, "optim_d", "gan_opt", "net_d_iters", "net_d_init_iters")
    if not is_training:
        sharpening = ("gt_usm", "l1_gt_usm", "percep_gt_usm", "gan_gt_usm", "high_order_degradation", "queue_size")
        options.pass_over("Only for training", "manual_seed", *sharpening)
        options.section("val").pass_over("Only for training", "val_freq")
