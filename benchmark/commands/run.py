"""`run`: from what the user asked for to a finished run, or to jobs in Slurm's queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark import api
from benchmark.config.experiment import Values
from benchmark.config.loading import Config, added_models, added_row, load_config
from benchmark.reporting.tracking import choose_mode
from benchmark.store import Store
from zoomkit.errors import UserError, unknown


@dataclass(frozen=True)
class Asked:
    config: Config
    store: Store
    options: api.Options
    cluster: str | None

    @property
    def is_kernel_study(self) -> bool:
        return self.config.experiment.study == "kernels"


def read_request(
    experiment: str | Values,
    overrides: Values,
    *,
    profile: str = "quick",
    out: Path = Path("runs"),
    name: str | None = None,
    method: str | None = None,
    weights: str | Path | None = None,
    model: str | Sequence[str] = (),
    jobs: int | None = None,
    devices: int = 1,
    device: str = "auto",
    executor: str = "local",
    cluster: str | None = None,
    wandb: str | None = None,
    reuse_stale: str | Sequence[str] = (),
    show: bool = True,
) -> Asked:
    """The options are those of the command line, and `overrides` are keys of the experiment."""
    mode = choose_mode(wandb)
    if executor not in ("local", "slurm"):
        raise UserError(unknown("executor", executor, ("local", "slurm")))
    if (executor == "slurm") != bool(cluster):
        raise UserError("--executor slurm and --cluster FILE go together: pass both, or neither.")
    if not all(isinstance(count, int) and count > 0 for count in (1 if jobs is None else jobs, devices)):
        raise UserError(f"jobs and devices are whole numbers from 1 up, not {jobs!r} and {devices!r}: correct them.")
    overrides = dict(overrides)
    added = added_row(method, weights, overrides)
    models = added_models(model, overrides)
    config = load_config(experiment, profile.lower(), overrides, added, name, models)
    if cluster and config.experiment.study == "kernels":
        raise UserError("the kernel study trains nothing, and runs only here: leave out --executor.")
    listed = reuse_stale.split(",") if isinstance(reuse_stale, str) else reuse_stale
    reused = tuple(name.strip() for name in listed if name.strip())
    options = api.Options(jobs, devices, reused, mode, device.lower(), show)
    return Asked(config, Store(Path(out).expanduser()), options, cluster)
