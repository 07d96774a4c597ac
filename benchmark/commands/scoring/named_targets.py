"""A dataset's name in place of the folder of targets that `score` takes."""

from dataclasses import dataclass
from pathlib import Path

from benchmark.datasets.captures import LoneInput
from benchmark.datasets.discover import discover
from benchmark.datasets.named.entries import Needed, find_named
from benchmark.scoring.files.given import Pictures
from zoomkit.errors import UserError
from zoomkit.imaging.files import stem


@dataclass(frozen=True)
class Targets:
    pictures: Pictures | None
    protocol: str | None
    scale: int | None


def targets_by_name(given: Pictures | None, protocol: str | None, scale: int | None) -> Targets:
    """A name gives the set's test targets and its usual protocol. A path of that name wins, and all else is kept."""
    named = find_named(Path(given)) if isinstance(given, str | Path) else None
    if not named:
        return Targets(given, protocol, scale)
    if not scale and len(named.offered_scales) > 1:
        raise UserError(f"{named.name} is scored at several scales: pass --scale.")
    scale = scale or named.offered_scales[0]
    found = discover(named.name, needed=Needed([scale], ["test"]))
    tested = (pair for pair in found.candidates if found.splits[pair.scene] == "test" and pair.scale in (None, scale))
    files = {pair.capture.target for pair in tested if not isinstance(pair.capture, LoneInput)}
    by_stem = {stem(path): path for path in sorted(files)}
    if not files or len(by_stem) < len(files):
        raise UserError(f"{named.name} has no test targets with names of their own: give a folder of targets, or none.")
    return Targets(by_stem, protocol or found.usual_protocol or None, scale)
