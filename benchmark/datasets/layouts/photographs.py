"""Any folder that holds no pairs: its pictures are photographs, from which pairs are simulated."""

from benchmark.datasets.captures import Photograph
from benchmark.datasets.dataset import Candidate
from benchmark.datasets.layouts.hints import is_training_set
from benchmark.datasets.layouts.matching import SPLIT_FOLDERS, LayoutMatch, by_name, scene_name, split_in
from benchmark.datasets.listing import Folder
from zoomkit.errors import UserError
from zoomkit.imaging.files import is_packed, is_raw, stem, why_unread


def photographs(root: Folder) -> LayoutMatch:
    top = root
    while not top.pictures and len(top.folders) == 1 and not split_in([top.folders[0].name]):
        top = top.folders[0]
    top = top.child("train_raws") or top
    found, named = LayoutMatch("single pictures", split_origin="user's", simulated=True), {}
    for folder in top.walk():
        below = folder.parts[len(top.parts) :]
        telling = [place for place in below if place.lower() in SPLIT_FOLDERS or is_training_set(place)]
        places, split = [place for place in below if not split_in([place]) or place not in telling], split_in(telling)
        for path in by_name(folder.pictures, found).values():
            name = scene_name("/".join((*places, stem(path))), split)
            named[name] = Candidate(name, name, "", Photograph(path), None, split)
    if not named:
        others = ((path, why_unread(path)) for folder in root.walk() for path in folder.others)
        cause = next((f" ({path.name} {why})" for path, why in others if why), "")
        raise UserError(
            f"{root.path} holds no RAW files or photographs{cause}, and is no dataset that `list datasets` shows: "
            "give the folder that does."
        )
    found.candidates = [named[name] for name in sorted(named)]
    if any(is_packed(photograph.capture.target) for photograph in found.candidates):
        found.layout = "NTIRE RAW"
        found.advice = (
            "These pairs are simulated in Bayer geometry, which the NTIRE RAW challenges' inputs do not have. "
            "To train for those, pass --degradation=ntire-raw."
        )
    if not any(photograph.split or is_raw(photograph.capture.target) for photograph in found.candidates):
        found.advice = (
            "RAW pairs are simulated from these photographs. If they are a benchmark's targets, to be reduced by "
            f"bicubic, give --data a YAML file that says {{root: {root.path}, targets: ., split: test}}. If they are "
            f"to be enlarged as they are, with no targets, it says {{root: {root.path}, inputs: .}}."
        )
    return found
