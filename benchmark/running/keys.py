"""What decides each stage's result, and so goes into its key.

The harness's own code enters only as the version numbers below, and those of pair builders, protocols and metrics.
A test holds each stage's output beside its number. A method's code is in no key here: `stages.dependencies` checks it.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmark.datasets.dataset import PairBuilder
from benchmark.scoring.catalogue import MetricFacts
from benchmark.scoring.protocols import Protocol
from benchmark.store import key_of
from benchmark.store.records import PredictionRecord
from methods.facts import USUAL_TILE, Contract, Method, PartSpec, without_code_folders
from zoomkit.degradations import recipes
from zoomkit.errors import UserError
from zoomkit.settings import Settings

# Raise a stage's version whenever the same inputs would give it another output.
VERSIONS = {"train": 1, "predict": 2, "import": 1, "score": 1, "cost": 3, "kernels": 1, "samples": 1}
AVERAGE_VERSION = 2  # That of `train.ema`. It stands apart so that a change retrains only what is averaged.
_NOT_OF_INFERENCE = {"train", "trained_on", "start_from", "start_from_row"}
Digest = Callable[[Path], str]


def pair_identity(kind: str, settings: dict[str, Any], scale: int, files: Sequence[str]) -> str:
    """What a pair is made from, whatever the builder's version. `files` are their SHA-256s."""
    return key_of(kind, settings, scale, files)


def pair_key(identity: str, builder: PairBuilder) -> str:
    return key_of(identity, builder.first_version_key if builder.version == 1 else builder.version)


def spec_key(spec: PartSpec, digest: Digest) -> str:
    """A part's class and chosen settings. Those at their defaults are left out, so that a new one changes no key."""
    chosen = by_content(spec, digest, exclude_defaults=True, exclude=_unkeyed(spec))
    return key_of(class_name(type(spec.settings)), chosen)


def _unkeyed(spec: PartSpec) -> dict[str, Any]:
    """Validation changes the weights only if it chooses them."""
    names: dict[str, Any] = dict.fromkeys(("inference", "label", "needs", "reads_input"), True)
    of_train: dict[str, Any] = {"degradation": recipes.UNKEYED if spec.degradation else True}
    return names | {
        "train": of_train if spec.train and spec.train.keep == "best" else of_train | {"validate_every": True}
    }


def given_key(spec: PartSpec, digest: Digest, choosing: object = None) -> str:
    """A key of the weights that a part starts from, and of how validation chooses its own. Empty if it has neither."""
    files = by_content(spec, digest, include={"weights", "exported"})
    return key_of(files, choosing) if choosing or any(files.values()) else ""


def training_key(spec: str, seed: int, pair_identities: Sequence[str], parents: Sequence[str]) -> str:
    """No change of code or version affects it, so `--reuse-stale` finds earlier weights by it."""
    return key_of(spec, seed, pair_identities, parents)


def training_inputs(spec: PartSpec, pairs: Sequence[str], parents_weights: Sequence[str]) -> str:
    averaging = [AVERAGE_VERSION] if spec.train and spec.train.ema else []
    degrading = [("degradation", recipes.VERSION)] if spec.degradation else []
    return key_of(VERSIONS["train"], pairs, parents_weights, *averaging, *degrading)


def method_key(method: Method, scale: int, contract: Contract, digest: Digest) -> str:
    """What decides a method's inference, apart from its code, weights and input."""
    chosen = by_content(method, digest, exclude_defaults=True, exclude=_NOT_OF_INFERENCE)
    return key_of(class_name(type(method)), method.facts.implementation, chosen, scale, contract)


def prediction_key(method: str, parts: dict[str, str], pair: str, seed: int) -> str:
    return key_of(method, parts, pair, seed)


def prediction_inputs(weights: Sequence[str], tile: int | None, size: tuple[int, int]) -> str:
    """The tile makes no difference to an input that fits in it."""
    return key_of(VERSIONS["predict"], weights, None if max(size) <= (tile or USUAL_TILE) else tile or "usual")


def import_key(file: str, pair: str) -> str:
    return key_of(VERSIONS["import"], file, pair)


def score_key(prediction: PredictionRecord, pair: str, protocol: Protocol, region: str, metric: MetricFacts) -> str:
    """Equal pixels are scored once, whoever made them."""
    rules = VERSIONS["score"], protocol.fingerprint, region, metric.name, metric.version
    return key_of(prediction.sha256, prediction.domain, pair, rules)


def scoring_key(pair: str, protocol: str, region: str) -> str:
    """The key of the task that scores all the predictions of a pair."""
    return f"{pair}-{protocol}-{region}"


def harness_key(metrics: Sequence[MetricFacts]) -> str:
    """It changes with every version that these metrics' values depend on, apart from the pairs' and protocol's."""
    stages = {stage: VERSIONS[stage] for stage in ("train", "predict", "score")}
    return key_of(stages, {metric.name: metric.version for metric in metrics})


def cost_key(prediction: str, output_sizes: Sequence[tuple[int, int]], rivals: str) -> str:
    return key_of(VERSIONS["cost"], prediction, output_sizes, rivals)


def kernels_key(pair: str) -> str:
    return key_of(VERSIONS["kernels"], pair)


def sample_key(pair: str, *shown: object) -> str:
    return key_of(VERSIONS["samples"], pair, shown)


def settings_values(settings: Settings, digest: Digest) -> dict[str, Any]:
    """All of them, for a result's dependencies. The budget is in the part's key, and `trained_on` only describes.

    The ensemble and the RAW geometry are the harness's work, and are in the keys.
    """
    return by_content(settings, digest, exclude=_NOT_OF_INFERENCE | {"self_ensemble", "raw_geometry"})


def class_name(kind: type) -> str:
    """A function can make many classes of one name, which their facts then tell apart."""
    name = f"{kind.__module__}:{kind.__qualname__}"
    return f"{name}:{kind.facts.name}" if "<locals>" in name and issubclass(kind, Method) else name


def by_content(settings: Settings, digest: Digest, **dump_options: Any) -> dict[str, Any]:
    """Settings for a key: a file is its content, not its path."""

    def content(path: Path) -> str:
        if not path.exists():
            raise UserError(f"{path} does not exist: correct the path, or download the file.")
        if path.is_file():
            return digest(path)
        files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
        return key_of([(file.relative_to(path).as_posix(), digest(file)) for file in files])

    return without_code_folders(settings.with_files_as(content, **dump_options), settings)
