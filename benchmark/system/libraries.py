"""The versions of the libraries that make a record."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version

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
    return [name for package in unlisted for name in _distributions().get(package, ())]


@cache
def _version(distribution: str) -> str:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return ""


_distributions = cache(packages_distributions)
