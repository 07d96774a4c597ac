"""The result of the kernel study, which lies in its folder where a comparison of methods has its manifest."""

from typing import TYPE_CHECKING, ClassVar, Literal

from benchmark.store import Record
from zoomkit.settings import Settings

if TYPE_CHECKING:
    import pandas as pd


class PairKernels(Settings):
    dataset: str
    scale: int
    scene: str
    image: str
    errors: dict[str, float]  # By ISP stage.
    kernels: dict[str, list[list[float]]]


class KernelStudy(Record):
    failures: ClassVar[int] = 0  # A study with a failed task is not kept, since a mean over fewer pairs would mislead.
    sample_files: ClassVar[frozenset[str]] = frozenset()

    study: Literal["kernels"] = "kernels"
    experiment: str
    description: str
    profile: str
    split: str
    number: int = 1
    finished: str = ""
    command: tuple[str, ...] = ()
    request: str = ""
    versions: dict[str, str] = {}
    left_out: int
    pairs: tuple[PairKernels, ...]

    def scores(self) -> "pd.DataFrame":
        """One line for each pair and ISP stage, with the columns of `scores.csv`."""
        import pandas as pd

        from benchmark.results.scores import COLUMNS

        shared = {"method": "kernel", "seed": 0, "train_data": "", "split": self.split, "protocol": ""}
        shared |= {"region": "centre", "metric": "gaussian-error"}
        lines = [
            vars(pair) | shared | {"variant": stage, "value": error}
            for pair in self.pairs
            for stage, error in pair.errors.items()
        ]
        return pd.DataFrame(lines, columns=COLUMNS)
