"""`zoom --reference`: the tele view that comes with an input."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmark.datasets.layouts.matching import LayoutMatch, by_name
from methods.facts import Contract
from zoomkit.errors import UserError
from zoomkit.imaging.alignment.geometry import Unaligned
from zoomkit.imaging.alignment.pair import LEAST_ZOOM
from zoomkit.imaging.alignment.tele import locate_tele, place_tele
from zoomkit.imaging.files import NamedPicture, pictures_in, stem
from zoomkit.imaging.isp import render
from zoomkit.imaging.output.original import Original
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.views import View


def find_references(files: Sequence[Path], reference: Path) -> dict[Path, Path]:
    """Each input's tele view: the one file, or the file of the same name in a folder."""
    if not reference.is_dir():
        if len(files) > 1:
            raise UserError(f"{reference} is one tele view for {len(files)} inputs: give a folder with their names.")
        return {files[0]: reference}
    named = by_name(pictures_in(reference), LayoutMatch(""))
    if lone := [file for file in files if stem(file).casefold() not in named]:
        raise UserError(f"{reference} has no tele view called {stem(lone[0])}: add one, or move {lone[0].name} away.")
    return {file: named[stem(file).casefold()] for file in files}


def protect_references(references: Collection[Path], outputs: Iterable[Path]) -> None:
    for output in filter(Path.exists, outputs):
        if any(map(output.samefile, references)):
            raise UserError(f"{output} is a tele view itself: choose another output.")


def scale_between(wide: NamedPicture, tele: NamedPicture, scales: Sequence[int]) -> int:
    """The largest of the scales that the tele view is close enough for."""
    with _blaming(wide.name, tele.name):
        zoom = locate_tele(wide.picture, tele.picture)[1]
    return max((scale for scale in scales if zoom >= LEAST_ZOOM * scale), default=min(scales))


def views_for(method: str, contract: Contract, wide: Original, tele: Original | None, scale: int) -> list[View]:
    if contract.tele and not tele:
        raise UserError(f"{method} needs a tele view: pass --reference TELE.")
    if not tele:
        return []
    if not contract.tele:
        raise UserError(f"{method} takes no tele view: leave out --reference, or pass --method zedusr.")
    rendered = Picture(render(wide.named.picture)), Picture(render(tele.named.picture))
    with _blaming(wide.name, tele.name):
        return [place_tele(*rendered, locate_tele(*rendered)[0], scale, match_colour=True)]


@contextmanager
def _blaming(wide: str, tele: str) -> Iterator[None]:
    try:
        yield
    except Unaligned as error:
        raise UserError(
            f"{wide} and {tele}: {error}. Give the wide view as INPUT, and its tele view as --reference."
        ) from None
