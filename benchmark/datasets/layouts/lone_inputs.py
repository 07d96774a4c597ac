"""Pictures that have no targets, such as old photographs. They are only ever tested on."""

import os
from collections.abc import Iterable
from pathlib import Path

from benchmark.datasets.captures import LoneInput
from benchmark.datasets.dataset import Candidate
from benchmark.datasets.layouts.matching import LayoutMatch
from benchmark.datasets.listing import FileIndex
from zoomkit.imaging.files import composed, stem

WITHOUT_TARGETS = "inputs without targets"


def lone_inputs(files: Iterable[Path], index: FileIndex, found: LayoutMatch) -> LayoutMatch:
    """Each is named by its path below the folder that holds them all."""
    paths = sorted(files)
    shared = len(Path(os.path.commonpath([path.parent for path in paths] or [Path()])).parts)
    found.layout, found.split_origin = WITHOUT_TARGETS, "user's"
    for path in paths:
        name = "/".join((*map(composed, path.parent.parts[shared:]), stem(path)))
        found.candidates.append(Candidate(name, name, index.header(path).camera, LoneInput(path), None, "test"))
    return found
