"""ZIC's inference at paper size, beside one pass of its two generators. The weights are random: only time counts."""

from dataclasses import replace

import numpy as np
import torch
from timing import race

from benchmark.datasets.cameras import load_camera
from benchmark.stages.parts import build_part
from benchmark.system.memory import keep_freed_memory
from methods.inference import padded_input, zoom
from methods.zic.facts import Zic
from methods.zic.zoomer import ZicZoomer
from zoomkit.imaging.picture import Picture


def zic() -> str:
    keep_freed_memory()
    method = Zic()
    parts = {name: build_part(spec, {}).eval() for name, spec in method.parts(4).items()}
    zoomer, contract = ZicZoomer(method, 4, parts), method.contract(4, "raw")

    picture = Picture(np.random.default_rng(0).random((4, 128, 128), np.float32), load_camera("dslr").sensor)
    whole = padded_input(picture, contract)
    with torch.no_grad():
        forward, once, twice = race(
            lambda: [part.generator(whole.pixels).shape for part in parts.values()],
            lambda: zoom(zoomer, contract, picture, 256),
            # A streamed tile's features are not kept, so the image trunk sees it twice.
            lambda: zoomer.predict(whole, replace(zoomer.adapt(whole), features=None)),
            rounds=9,
        )
    return f"{once / forward:.2f}x the generators' {forward:.2f} s, and {twice / forward:.2f}x as a streamed tile"
