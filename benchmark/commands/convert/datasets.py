"""The datasets, their crops, and the degradation that makes their inputs."""

import re
from typing import Any

from pydantic import NonNegativeInt, PositiveInt

from benchmark.commands.convert.models import ModelType, registered_name
from benchmark.commands.convert.options import UNUSED, Section
from benchmark.config.experiment import Values
from benchmark.yaml_files import read_yaml, shipped
from methods.facts import AUGMENTATIONS, SMALLEST_PATCH

# Each type's key for a list of its pictures, and whether it reads inputs and targets.
_TYPES = {
    "PairedImageDataset": ("meta_info_file", True, True),
    "RealESRGANPairedDataset": ("meta_info", True, True),
    "RealESRGANDataset": ("meta_info", False, True),
    "SingleImageDataset": ("meta_info_file", True, False),
    "ImageNetPairedDataset": ("meta_info_file", False, True),
}
_LOADING = ("num_worker_per_gpu", "prefetch_mode", "num_prefetch_queue", "pin_memory", "persistent_workers")
_KERNELS = ("kernel_list", "kernel_prob", "sinc_prob", "blur_sigma", "betag_range", "betap_range")
_NOISE = ("gaussian_noise_prob", "noise_range", "poisson_scale_range", "gray_noise_prob")
_STEPS = ("resize_prob", "resize_range", *_NOISE, "jpeg_range")


def folders(dataset: Section, phase: str, split: str) -> Values:
    """Returns one item of `data` or `train_data`."""
    if (kind := registered_name(dataset)) not in _TYPES:
        dataset.refuse("type", f"{kind} may make its pairs in its own way")
    elif kind == "ImageNetPairedDataset":
        dataset.note("type", f"{kind} is HAT's own, and is taken to reduce its targets by MATLAB's bicubic")
    list_key, has_inputs, has_targets = _TYPES.get(kind, ("meta_info_file", "dataroot_lq" in dataset, True))
    found = {"name": dataset.text("name", phase)}
    if has_targets:
        found["targets"] = dataset.text("dataroot_gt") if kind in _TYPES else dataset.text("dataroot_gt", ".")
    if has_inputs:
        found["inputs"] = dataset.text("dataroot_lq")
    backend = dataset.section("io_backend")
    if (storage := backend.text("type", "disk")) not in ("disk", "lmdb"):
        backend.refuse("type", f"only disk and lmdb are read, not {storage}")
    if storage != "lmdb":
        if listed := dataset.text(list_key, ""):
            found["meta_info"] = listed
        if has_inputs and has_targets and (template := dataset.text("filename_tmpl", "{}")) != "{}":
            found["input_name"] = template
    unread = ("dataroot_gt", "dataroot_lq", "meta_info", "meta_info_file", "filename_tmpl", "scale", "phase")
    if kind in _TYPES:
        dataset.pass_over(UNUSED, *unread)
    for key in ("mean", "std"):
        if dataset.get(key, Any, None) is not None:
            dataset.refuse(key, "networks get pixels from 0 to 1")
    if dataset.text("color", "") == "y":
        dataset.refuse("color", "pairs are read as RGB, and not as Y alone")
    dataset.pass_over("Loaders are set by --loaders", *_LOADING)
    if split != "train":
        unused = ("gt_size", "use_hflip", "use_flip", "use_rot", "use_shuffle", "batch_size_per_gpu")
        dataset.pass_over(UNUSED, *unused, "dataset_enlarge_ratio")
    return found | {"split": split if has_targets else "test"}


def degrades(options: Section, model: ModelType) -> bool:
    return model.can_degrade and options.get("high_order_degradation", bool, True)


def crop_settings(options: Section, model: ModelType, scale: int, gpus: int | None) -> Values:
    """Returns the keys of `train` that say what a batch holds."""
    dataset = options.section("datasets").section("train", is_required=True)
    # A model that degrades cuts its own crops, from larger ones of its dataset.
    cutter, other = (options, dataset) if degrades(options, model) else (dataset, options)
    patch = cutter.get("gt_size", PositiveInt) // scale
    other.pass_over(UNUSED, "gt_size")
    if patch < SMALLEST_PATCH or patch % 2:
        cutter.refuse("gt_size", f"its inputs have {patch} pixels, but `patch` is even and at least {SMALLEST_PATCH}")
        patch = max(patch - patch % 2, SMALLEST_PATCH)
    each = dataset.get("batch_size_per_gpu", PositiveInt)
    train: Values = {"batch": each * _gpu_count(options, each, gpus), "patch": patch}
    flips = dataset.get("use_hflip" if "use_hflip" in dataset else "use_flip", bool)  # The second is its older name.
    turns = dataset.get("use_rot", bool)
    dataset.pass_over(UNUSED, "use_flip")
    if not (flips and turns):
        train["augment"] = [name for name in AUGMENTATIONS if (flips if name == "hflip" else turns)]
    dataset.pass_over("Each crop is drawn from all pairs, with no epochs", "use_shuffle", "dataset_enlarge_ratio")
    if degrades(options, model):
        train["degradation"] = _degradation(options, dataset, model)
    elif registered_name(dataset) == "RealESRGANDataset":
        dataset.refuse("type", "it has no inputs, and this model makes none")
    if model.can_degrade:
        options.pass_over("Each crop is degraded by itself, with no queue", "queue_size")
        options.pass_over(UNUSED, *_both_rounds(_STEPS), "second_blur_prob", "gt_usm")
    return train


def _gpu_count(options: Section, batch: int, gpus: int | None) -> int:
    """With `auto` the file does not hold its batch. BasicSR's own files then give it in their names, as B12G4."""
    is_auto = options.text("num_gpu", "auto") == "auto"
    if gpus:
        count, source = gpus, "as --gpus says"
    elif not is_auto:
        return max(options.get("num_gpu", NonNegativeInt), 1)
    elif named := re.search(rf"(?<![A-Za-z0-9])B{batch}G([1-9][0-9]*)", options.text("name", "")):
        count, source = int(named[1]), f"as {named[0]} in the name says. `convert --gpus N` chooses another number"
    else:
        count, source = 1, "since the file gives no number. `convert --gpus N` chooses another"
    options.note("num_gpu", f"The batch is {count} x {batch}, for {count} GPU{'s' if count > 1 else ''}, {source}")
    return count


def _both_rounds(keys: tuple[str, ...]) -> list[str]:
    return [key + suffix for suffix in ("", "2") for key in keys]


def _degradation(options: Section, dataset: Section, model: ModelType) -> Values | str:
    """Returns `real-esrgan` with the values that differ from its own."""
    values = {key: dataset.get(key, Any) for key in (*_both_rounds(_KERNELS), "final_sinc_prob")}
    values |= {key: options.get(key, Any) for key in (*_both_rounds(_STEPS), "second_blur_prob")}
    if not model.has_critic:  # The GAN always degrades the sharpened target.
        values["gt_usm"] = options.get("gt_usm", bool)
    dataset.pass_over(UNUSED, "blur_kernel_size", "blur_kernel_size2")
    usual = read_yaml(shipped("degradations")["real-esrgan"])
    changes = {key: value for key, value in values.items() if value != usual[key]}
    return {"name": "real-esrgan", **changes} if changes else "real-esrgan"
