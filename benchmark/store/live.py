"""How a part's training stands just now, for progress bars, logs and `status`."""

import json
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from benchmark.store import Record, Store

SEEN_PAIRS = "pairs.png"  # The first pairs of a part that trains on a degradation.
CURVES = "curves.jsonl"


class Live(Record):
    title: str
    step: int
    steps: int
    loss: float | None = None
    lr: float | None = None
    steps_per_second: float | None = None
    validation: float | None = None  # The latest score, in `metric`.
    metric: str = "psnr"
    seconds_left: float | None = None

    def __str__(self) -> str:
        words = [f"step {self.step:,}/{self.steps:,}"]
        for pattern, value in (
            ("loss {:.4g}", self.loss),
            ("lr {:.2g}", self.lr),
            ("{:.3g} steps/s", self.steps_per_second),
            ("validation {metric} {:.4g}", self.validation),
            ("{} left", None if self.seconds_left is None else timedelta(seconds=round(self.seconds_left))),
        ):
            if value is not None:
                words.append(pattern.format(value, metric=self.metric))
        return ", ".join(words)

    def save(self, store: Store, task: str) -> None:
        """It is replaced every second and worth nothing after a crash, so it is not flushed to the disk."""
        scratch = store.folder("live", task) / ".record.json"
        scratch.parent.mkdir(parents=True, exist_ok=True)
        scratch.write_text(self.model_dump_json(), "utf-8")
        with suppress(PermissionError):  # Windows refuses while the last one is being read. The next comes soon.
            scratch.replace(scratch.with_name("record.json"))


def read_live(store: Store, task: str) -> Live | None:
    with suppress(OSError, ValueError):
        return store.get("live", task, Live)
    return None


def read_curve(path: Path) -> list[dict[str, float]]:
    """Returns the points in a file of curves, but for a last line that is not yet whole."""
    return [json.loads(line) for line in path.read_text("utf-8").split("\n")[:-1]]
