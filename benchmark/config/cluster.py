"""A cluster file. Its values are read as text, since YAML would take 00123 for an octal number and 2:00:00 for 7200."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from benchmark.config.values import merge
from benchmark.yaml_files import read_yaml, shipped, validate
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Settings

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TAKES_YES_OR_NO = "kill_on_invalid_dep"
_SET_BY_OUR_KEYS = {"array": "jobs", "cpus_per_task": "cpus"}


def _in_minutes(limit: Any) -> Any:
    """Reads each form of sbatch's --time: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. Like Slurm, it rounds up."""
    if not isinstance(limit, str) or not (match := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", limit)):
        return limit
    numbers = [int(number) for number in match[2].split(":")]
    units = (3600, 60, 1) if match[1] or len(numbers) == 3 else (60, 1)
    seconds = 86400 * int(match[1] or 0) + sum(number * unit for number, unit in zip(numbers, units, strict=False))
    return math.ceil(seconds / 60)


def _none_if_null(value: Any) -> Any:
    return None if value in ("", "~", "null", "Null", "NULL") else value


Name = Annotated[str | None, BeforeValidator(_none_if_null)]


class Resources(Settings):
    partition: Name = None
    account: Name = None
    qos: Name = None
    constraint: Name = None
    gpus: NonNegativeInt = 0
    gpu_type: Name = None
    sbatch: dict[str, str | bool] = {}  # Any other option of sbatch, without its dashes.
    cpus: PositiveInt = 4
    memory_gb: Annotated[PositiveFloat | None, BeforeValidator(_none_if_null)] = None
    minutes: Annotated[PositiveInt, BeforeValidator(_in_minutes)] = 60
    jobs: PositiveInt = 16  # The stage's tasks are dealt among at most this many.

    @field_validator("sbatch")
    @classmethod
    def _as_submitit_has_them(cls, options: dict[str, str | bool]) -> dict[str, str | bool]:
        """Under two spellings an option would be written twice, and the user's might lose."""
        spelled: dict[str, str | bool] = {}
        for option, value in options.items():
            name = option.lstrip("-").replace("-", "_")
            if name in _SET_BY_OUR_KEYS:
                raise ValueError(f"{option} is set by `{_SET_BY_OUR_KEYS[name]}`: use that.")
            if _none_if_null(value) is None:
                raise ValueError(f"{option} has no value: give it one, or `true` if it takes none.")
            spelled[name] = value if name == _TAKES_YES_OR_NO else _FLAGS.get(str(value).lower(), value)
        return spelled


class Cluster(Settings):
    description: str = ""
    default: Resources = Resources()
    stages: dict[Literal["prepare", "train", "predict", "score", "report"], Resources] = {}
    setup: tuple[str, ...] = ()  # Shell lines that start each job.
    warning_seconds: PositiveInt = 120  # Before the time limit, in which to save.

    def resources(self, stage: str) -> Resources:
        """Only what the file gives counts as set."""
        kind = {"import": "prepare", "measure": "predict"}.get(stage, stage)
        layers = [self.default, *(own for name, own in self.stages.items() if name == kind)]
        return Resources.model_validate(merge(*(layer.model_dump(exclude_unset=True) for layer in layers)))


def read_cluster(name: str) -> Cluster:
    path = shipped("clusters").get(name, Path(name))
    if not path.is_file():
        raise UserError(unknown("cluster", name, shipped("clusters"))[:-1] + ", or give the path of a YAML file.")
    cluster = validate(Cluster, read_yaml(path, as_text=True), path.name)
    if any(60 * each.minutes <= cluster.warning_seconds for each in map(cluster.resources, [*cluster.stages, ""])):
        raise UserError(f"{path.name}: a job would be warned as it starts. Raise minutes, or lower warning_seconds.")
    return cluster
