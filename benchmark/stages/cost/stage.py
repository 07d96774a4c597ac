"""The task that measures one row at one scale. Per-image training counts, and the harness's own work does not."""

import statistics
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from benchmark.config.challenges import COUNTED_SIDE
from benchmark.datasets.pairs import StoredPair
from benchmark.stages.cost.challenge import metered_as_in_challenge
from benchmark.stages.cost.meter import metered
from benchmark.stages.cost.timing import seconds_of_a_call
from benchmark.stages.parts import assemble, load_parts
from benchmark.stages.tasks import Measure
from benchmark.store import Store
from benchmark.store.records import ChallengeCost, CostRecord, OutputCost
from benchmark.system.machine import machine
from benchmark.terminal import Progress, say
from methods.facts import Contract
from methods.inference import padded_input, with_multiple
from methods.interface import Input, Zoomer
from methods.remedies import in_one_line
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.views import View
from zoomkit.nets.precision import true_float32
from zoomkit.seeds import seeded

_SIDE = 128  # Of the input that is timed, at most.
_CHALLENGE_SIDE = 512  # The challenge times whole inputs, of which DIV2K's have 510 pixels a side.
_MOST_RUNS, _ENOUGH_SECONDS = 9, 0.25
_ENOUGH_FOR_A_SCORE = 3.0  # In seconds. Time is most of a challenge's score.
MeterT = TypeVar("MeterT")
Metering = Callable[[Zoomer], AbstractContextManager[MeterT]]


@dataclass(frozen=True)
class _Subject:
    """A method, run on whole inputs."""

    load: Callable[[], Zoomer]  # A run may change a network, so counts start from a new one.
    contract: Contract
    seed: int

    def given(self, zoomer: Zoomer, picture: Picture, views: Sequence[View] = ()) -> Input:
        return padded_input(picture, self.contract, views).to(zoomer.device)

    def count(self, zoomer: Zoomer, whole: Input, metering: Metering[MeterT]) -> MeterT:
        with seeded(self.seed), metering(zoomer) as meter:
            zoomer.eval().predict(whole, zoomer.adapt(whole))
        return meter

    def count_at(self, picture: Picture, height: int, width: int, metering: Metering[MeterT]) -> MeterT:
        """Shapes alone take no time or memory. Only a method that reads values is really run at that size."""
        zoomer, sized = self.load(), _repeated(picture, height, width)
        with suppress(Exception):  # The lack of values shows in many ways, and any other fault shows again below.
            return self.count(zoomer, self.given(zoomer, sized).to(torch.device("meta")), metering)
        zoomer = self.load()
        return self.count(zoomer, self.given(zoomer, sized), metering)

    def seconds(self, zoomer: Zoomer, whole: Input, enough: float = _ENOUGH_SECONDS) -> float:
        """Returns the median of a few runs, for a method that is warm."""
        times: list[float] = []
        while len(times) < _MOST_RUNS and sum(times) < enough:
            with seeded(self.seed):
                times.append(seconds_of_a_call(zoomer, whole))
        return statistics.median(times)


def measure(task: Measure, store: Store, progress: Progress) -> None:
    like, scale = task.prediction, task.prediction.method.scale
    method, pair = like.method.load(), StoredPair(store, like.pair)

    def load() -> Zoomer:
        return assemble(method, scale, load_parts(store, like.method.parts(), like.stored_parts))

    contract = method.contract(scale, like.data)
    picture, views = pair.small_input(_SIDE, contract.views, scale)
    subject = _Subject(load, with_multiple(load(), contract, picture) if contract.halo is None else contract, like.seed)
    zoomer = load()
    with torch.no_grad(), true_float32():
        meter = subject.count(zoomer, subject.given(zoomer, picture, views), metered)  # It also warms the method up.
        seconds = subject.seconds(zoomer, subject.given(zoomer, picture, views))
        # The work of these methods depends on a second view, or on a training, that no size of output describes.
        has_any_size = not contract.views and not method.fits_each_image()
        outputs = [_at_output(subject, picture, size, scale, task.title) for size in task.output_sizes if has_any_size]
        challenge = _in_challenge(subject, zoomer, pair, task.rivals) if task.rivals and has_any_size else None
    is_on_gpu = zoomer.device.type == "cuda"
    record = CostRecord(
        parameters=meter.parameters,
        multiply_adds=meter.multiply_adds,
        seconds=seconds,
        peak_bytes=meter.peak,
        size=picture.size,
        machine=machine(),
        versions=like.code.versions(),
        uncounted=tuple(sorted(meter.uncounted)),
        device=torch.cuda.get_device_name() if is_on_gpu else _cpu_threads(),
        outputs=tuple(filter(None, outputs)),
        challenge=challenge,
    )
    store.write("costs", task.key, record)


def _cpu_threads() -> str:
    return "1 CPU thread" if (count := torch.get_num_threads()) == 1 else f"{count} CPU threads"


def _at_output(subject: _Subject, picture: Picture, size: tuple[int, int], scale: int, row: str) -> OutputCost | None:
    """As in papers, the input's sides are rounded down: 1280 x 720 comes from 426 x 240 at x3."""
    width, height = size
    try:
        meter = subject.count_at(picture, max(height // scale, 2), max(width // scale, 2), metered)
    except Exception as fault:  # Its other costs still stand, and tables give a dash for this one.
        say(f"{row} cannot be counted for a {width}×{height} output: {in_one_line(fault)}")
        return None
    return OutputCost(size=size, multiply_adds=meter.multiply_adds, uncounted=tuple(sorted(meter.uncounted)))


def _in_challenge(subject: _Subject, zoomer: Zoomer, pair: StoredPair, rivals: str) -> ChallengeCost:
    picture, _ = pair.small_input(_CHALLENGE_SIDE, (), zoomer.scale)
    whole = subject.given(zoomer, picture)
    zoomer.predict(whole, zoomer.adapt(whole))  # The first call at a new size is slower.
    seconds = subject.seconds(zoomer, subject.given(zoomer, picture), _ENOUGH_FOR_A_SCORE)
    meter = subject.count_at(picture, COUNTED_SIDE, COUNTED_SIDE, metered_as_in_challenge)
    return ChallengeCost(
        flops=meter.flops,
        activations=meter.activations,
        uncounted=tuple(sorted(meter.uncounted)),
        seconds=seconds,
        size=picture.size,
        rivals=rivals,
    )


def _repeated(picture: Picture, height: int, width: int) -> Picture:
    """Returns the picture, cut or mirrored to this many image pixels."""
    rows, columns = height // picture.cell, width // picture.cell
    pixels = picture.pixels[:, :rows, :columns]
    grown = np.pad(pixels, ((0, 0), (0, rows - pixels.shape[1]), (0, columns - pixels.shape[2])), "symmetric")
    return Picture(grown, picture.sensor)
