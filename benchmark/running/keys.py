"""What decides each stage's result, and so goes into its key."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.protocols import Protocol
from benchmark.store import code_key, key_of
from methods.facts import Method, PartSpec
from zoomkit.errors import UserError
from zoomkit.settings import Settings

# The harness's own code
_SHARED = (
    "methods.interface",
    "zoomkit.nets",
    "zoomkit.tiling",
    *(f"zoomkit.imaging.{name}" for name in ("bayer", "isp", "picture", "resize")),
)
_TRAINING = (*_SHARED, "benchmark.running.training", "benchmark.running.fitting", "benchmark.running.crops")
_PREDICTING = (*_SHARED, "benchmark.running.predicting", "methods.inference")


def part_code(spec: PartSpec) -> str:
    """The end of a part's key."""
    return code_key(*_TRAINING, _module(spec.implementation), *spec.sources)[:8]


def _deciding(method: Method, scale: int) -> list[str]:
    """Of a prediction. With the parts' code: it runs in inference, and --reuse-stale keeps their keys off it."""
    facts = method.facts
    of_parts = [name for spec in method.parts(scale).values() for name in (_module(spec.implementation), *spec.sources)]
    return [*_PREDICTING, _module(facts.implementation), type(method).__module__, *facts.sources, *of_parts]


def prediction_code(method: Method, scale: int) -> str:
    return code_key(*_deciding(method, scale))


def code_of(method: Method, scale: int) -> dict[str, str]:
    """The digest of each module that decides a method's training or predictions."""
    return {module: code_key(module) for module in (*_TRAINING, *_deciding(method, scale))}


def score_key(prediction: str, protocol: Protocol, region: str, metric: str) -> str:
    code = code_key("benchmark.running.scoring", METRICS[metric].module)
    return key_of(prediction, protocol.fingerprint, region, metric, code)


def by_content(settings: Settings, digest: Callable[[Path], str], without: str = "") -> dict[str, Any]:
    """Settings for a key: a file is its content, not its path."""

    def content(path: Path) -> str:
        if not path.exists():
            raise UserError(f"{path} does not exist: correct the path, or download the file.")
        if path.is_file():
            return digest(path)
        files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
        return key_of([(file.relative_to(path).as_posix(), digest(file)) for file in files])

    return {name: value for name, value in settings.with_files_as(content).items() if name != without}


def _module(implementation: str) -> str:
    return implementation.partition(":")[0]
