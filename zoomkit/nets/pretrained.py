"""Finding pretrained backbones in their caches, and downloading them once."""

import logging
from functools import cache
from pathlib import Path

from zoomkit.errors import UserError
from zoomkit.mirror import find_mirror, in_mirror
from zoomkit.paths import cache_folder

# timm's copies of torchvision's ImageNet weights
REPOSITORIES = {
    "vgg16": "timm/vgg16.tv_in1k",
    "vgg19": "timm/vgg19.tv_in1k",
    "inception-v3": "timm/inception_v3.tv_in1k",
}
_FILE = "model.safetensors"
# These lie in torch's own cache. Each name ends in the start of its SHA-256.
_ADDRESSES = {
    "alexnet": "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth",
    "inception-2015": "https://github.com/mseitzer/pytorch-fid/releases/download/fid_weights/"
    "pt_inception-2015-12-05-6726825d.pth",
}


class MissingWeights(UserError):
    """Pretrained weights are neither cached nor to be had."""


@cache
def locate(name: str) -> Path:
    """The weight file of a backbone. It is downloaded only if the caches lack it, and from the mirror if one is set."""
    if cached := _cached(name):
        return cached
    return _from_address(name) if name in _ADDRESSES or find_mirror() else _from_hugging_face(name)


def is_cached(name: str) -> bool:
    return _cached(name) is not None


def _cached(name: str) -> Path | None:
    if name in REPOSITORIES:
        from huggingface_hub import try_to_load_from_cache

        if isinstance(cached := try_to_load_from_cache(REPOSITORIES[name], _FILE), str):
            return Path(cached)
    return path if (path := _own_copy(name)).exists() else None


def _own_copy(name: str) -> Path:
    """Where a file is kept that Hugging Face's client did not fetch."""
    if name in REPOSITORIES:
        return cache_folder() / "huggingface.co" / REPOSITORIES[name] / _FILE
    from torch import hub

    return Path(hub.get_dir(), "checkpoints", _ADDRESSES[name].rpartition("/")[2])


def _from_address(name: str) -> Path:
    from safetensors import SafetensorError, safe_open
    from torch import hub

    address = _ADDRESSES.get(name) or f"https://huggingface.co/{REPOSITORIES[name]}/resolve/main/{_FILE}"
    path, place, mirror = _own_copy(name), address.removeprefix("https://"), find_mirror()
    source = in_mirror(address, mirror) if mirror else address
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        hub.download_url_to_file(source, str(path), path.stem.rpartition("-")[2] if name in _ADDRESSES else None)
        if name in REPOSITORIES:  # No digest is known, but the file's header says how long it must be.
            safe_open(path, "pt")
    except (OSError, RuntimeError, SafetensorError) as error:
        path.unlink(missing_ok=True)
        remedy = f"in the mirror as {place}" if mirror else f"as {path}"
        raise MissingWeights(
            f"the {name} weights could not be downloaded ({type(error).__name__}): save {address} {remedy}."
        ) from error
    return path


def _from_hugging_face(name: str) -> Path:
    import huggingface_hub as hub

    repository = REPOSITORIES[name]
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # one warning for each retry
    try:
        return Path(hub.hf_hub_download(repository, _FILE))
    except Exception as error:  # the hub's errors share no base, and change with its HTTP client
        raise MissingWeights(
            f"the {name} weights ({_FILE} of huggingface.co/{repository}) are not in "
            f"{hub.constants.HF_HUB_CACHE} and could not be downloaded ({type(error).__name__}): "
            f"run `hf download {repository} {_FILE}` where there is a network, and copy the cache here."
        ) from error
