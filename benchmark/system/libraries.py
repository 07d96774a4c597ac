"""The versions of the libraries that make a record."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import Distribution, PackageNotFoundError, distributions, version

IMAGING = ("zoombench", "numpy", "scipy", "opencv-python-headless", "pillow", "rawpy")
NETWORKS = ("zoombench", "numpy", "torch", "lightning")


def versions(distributions: Iterable[str]) -> dict[str, str]:
    """Those that are not installed under this name are left out."""
    return {name: found for name in distributions if (found := _version(name))}


def merged(of_records: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Every version of each library that made any of the records."""
    found: dict[str, set[str]] = defaultdict(set)
    for record in of_records:
        for name, number in record.items():
            found[name].add(number)
    return {name: ", ".join(sorted(found[name])) for name in sorted(found)}


def distributions_of(packages: Iterable[str]) -> list[str]:
    """The names under which these importable packages were installed."""
    unlisted = sorted(set(packages) - {*NETWORKS, "pydantic"})
    return [name for package in unlisted for name in _providers(package)]


@cache
def _version(distribution: str) -> str:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return ""


@cache
def _providers(package: str) -> list[str]:
    """As `packages_distributions` would say, but that takes half a second to parse every library's list of files."""
    return [installed.name for installed, packages in _installed() if package in packages]


@cache
def _installed() -> list[tuple[Distribution, set[str]]]:
    return [(installed, _top_level(installed)) for installed in distributions()]


def _top_level(installed: Distribution) -> set[str]:
    if declared := installed.read_text("top_level.txt"):
        return set(declared.split())
    files = (line.partition(",")[0] for line in (installed.read_text("RECORD") or "").splitlines())
    return {file.partition("/")[0].removesuffix(".py") for file in files if file.endswith(".py")}
