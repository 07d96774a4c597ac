"""Which layout a folder has, and that it holds only one dataset."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from benchmark.datasets.layouts import aligned, described, published, triples, two_views, zoom_series
from benchmark.datasets.layouts.matching import LayoutMatch, split_in
from benchmark.datasets.listing import Folder
from zoomkit.errors import UserError
from zoomkit.imaging.roles import role_in

_WRAPPERS = 4  # Archives often unpack into a folder of their own.
_DATASET_DEPTH = 3  # Other datasets are looked for down to so many folders below the given one.
_MOST_TRIED = 200
Recogniser = Callable[[Folder], LayoutMatch | None]
# The first to recognise a folder has it.
PUBLISHED: dict[str, Recogniser] = {
    **triples.LAYOUTS,
    **two_views.PUBLISHED,
    **published.LAYOUTS,
    **zoom_series.LAYOUTS,
    **two_views.USERS_OWN,
}
LAYOUTS = PUBLISHED | {"lr-hr": aligned.inputs_and_targets}


def recognise(root: Folder) -> LayoutMatch | None:
    plug_ins = [partial(described.from_plug_in, name, layout) for name, layout in described.installed_layouts().items()]
    for _ in range(_WRAPPERS):
        if found := _first_match(root, [*plug_ins, *PUBLISHED.values()]):
            _refuse_others_beside(root, found)
            return found
        if root.pictures or len(root.folders) != 1 or split_in(root.folders[0].parts) or role_in(root.folders[0].parts):
            break
        root = root.folders[0]
    if found := aligned.inputs_and_targets(root):
        _refuse_crops_within(root, found)
    return found


def _first_match(folder: Folder, recognisers: list[Recogniser]) -> LayoutMatch | None:
    return next(filter(None, (recogniser(folder) for recogniser in recognisers)), None)


def _refuse_others_beside(root: Folder, found: LayoutMatch) -> None:
    """A folder of several datasets must not pass for the one that was recognised first."""
    files = (*found.problems, *found.unused, *(file for pair in found.candidates for file in pair.capture.files))
    holding = {file.absolute().parent for file in files}
    above = {parent for folder in holding for parent in folder.parents}

    def untouched(folder: Folder, depth: int) -> Iterator[Folder]:
        """What lies beside a layout's pictures, such as a scene's `aligned/`, is made from them."""
        if (place := folder.path.absolute()) in holding:
            return
        if place not in above:
            yield from folder.walk(depth)
        elif depth:
            yield from (other for child in folder.folders for other in untouched(child, depth - 1))

    for other in list(untouched(root, _DATASET_DEPTH))[:_MOST_TRIED] if found.candidates else ():
        if (match := _dataset_in(other)) and match.layout != found.layout:
            raise _several(root, found.layout, other)


def _dataset_in(folder: Folder) -> LayoutMatch | None:
    """Plain pairs count only where their folders say so, since a dataset often comes with results or previews."""
    has_targets = any(role_in([child.name]) == "target" for child in folder.folders)
    with suppress(UserError):  # What is no dataset by itself is named among the unused files.
        match = _first_match(folder, list((LAYOUTS if has_targets else PUBLISHED).values()))
        return match if match and match.candidates else None
    return None


def _refuse_crops_within(root: Folder, found: LayoutMatch) -> None:
    """RealSR's crops are recognised only in their own folder, and from above would be mixed with any other pairs."""
    for folder in root.walk(_DATASET_DEPTH):
        if (crops := published.realsr_crops(folder)) and len(crops.candidates) < len(found.candidates):
            raise _several(root, found.layout, folder)


def _several(root: Folder, layout: str, other: Folder) -> UserError:
    place = "/".join(other.parts)
    return UserError(f"{root.path} holds several datasets, such as {place} beside {layout}: give each its own --data.")
