"""Photographs that are large enough for the papers' crops."""

from pathlib import Path

from PIL import Image

from benchmark.datasets.photos import corpus_files


def large_photographs(folder: Path) -> Path:
    """Enlarged, so they serve for timing and not for scores."""
    folder.mkdir()
    for name, path in list(corpus_files()["train"].items())[:4]:
        Image.open(path).resize((768, 768)).save(folder / f"{name}.png")
    return folder
