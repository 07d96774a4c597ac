"""Which given weights may be passed on, and a checkpoint without what its training left beside the tensors."""

import io
import re
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from benchmark.config.models import PublishedModel, model_catalogue
from methods.exported import read_card
from zoomkit.digests import sha256_of
from zoomkit.errors import UserError
from zoomkit.nets.checkpoint_files import read_checkpoint

_PERMISSIVE = re.compile(r"(MIT|Apache|BSD|CC0|CC[ -]BY[ -]\d)", re.IGNORECASE)
_RESERVATION = re.compile(r"commercial|academic|research|\bNC\b|\bnot?\b|\bnone\b", re.IGNORECASE)
_OF_TRAINING = re.compile(r"optimi[sz]er|scheduler|callbacks|loops")


def may_pass_on(model: PublishedModel) -> bool:
    return bool(_PERMISSIVE.match(model.licence)) and not _RESERVATION.search(model.licence)


def published_as(path: Path) -> PublishedModel | None:
    """Returns the catalogue's model that has this very file, under whatever name."""
    size = path.stat().st_size
    for model in model_catalogue().values():
        if isinstance(model, PublishedModel):
            files = [checkpoint.file for checkpoint in model.scales.values() if checkpoint.file.size == size]
            if any(file.has_digest(sha256_of(path)) for file in files):
                return model
    return None


def bare_checkpoint(path: Path) -> bytes:
    """Returns the file without its options, texts and optimiser. One that torch did not write stays as it is."""
    try:
        checkpoint = None if read_card(path) else read_checkpoint(path)
    except UserError:
        checkpoint = None
    if not isinstance(checkpoint, dict):
        return path.read_bytes()
    if path.suffix.lower() == ".safetensors":
        return save(checkpoint)
    torch.save(_numbers_in(checkpoint), content := io.BytesIO())  # In a file, torch would write that file's name too.
    return content.getvalue()


def _numbers_in(values: dict[Any, Any]) -> dict[Any, Any]:
    kept: Any = OrderedDict()
    for key, value in values.items():
        if isinstance(value, torch.Tensor | int | float) or str(key).endswith("_extra_state"):
            kept[key] = value
        elif isinstance(value, dict) and not _OF_TRAINING.search(str(key)) and (inner := _numbers_in(value)):
            kept[key] = inner
    if hasattr(values, "_metadata"):  # By these versions some layers know how to read their tensors.
        kept._metadata = values._metadata
    return kept
