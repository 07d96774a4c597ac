"""A user's catalogue of one tiny model, whose files lie in a mirror."""

import io

import torch
import yaml

from baselines.imdn import Imdn


def publish_model(mirror, monkeypatch, path, name="tiny", scales=(2,), figures=(), **more):
    """Writes the catalogue at `path`, and returns the model's files by their scales."""
    files = {}
    for scale in scales:
        torch.manual_seed(scale)
        torch.save(Imdn(scale, 4, 1).state_dict(), content := io.BytesIO())
        files[scale] = mirror.publish(f"{name}-x{scale}.pth", content.getvalue())
    entry = {
        "title": "Tiny & Co",
        "method": "imdn",
        "licence": "CC0",
        "trained_on": "DIV2K",
        "scales": {scale: {"file": file.model_dump(), "figures": list(figures)} for scale, file in files.items()},
    }
    path.write_text(yaml.safe_dump({name: entry | more}))
    monkeypatch.setenv("ZOOMBENCH_MODELS", str(path))
    return files
