"""What each track makes of the same files, and the views and regions of its pairs."""

import numpy as np
import pytest
from helpers import photo_folder, save, texture

from benchmark.datasets.catalogue import BUILDERS, REGIONS, TRACKS
from benchmark.datasets.dataset import PairBuilder
from benchmark.datasets.discover import discover
from benchmark.datasets.dual_lens.builders import DualLensSettings
from benchmark.datasets.dual_lens.track import DualLens
from benchmark.datasets.pairs import Pair, PairRecord, StoredPair, ViewRecord, save_pair
from benchmark.datasets.simulated import Simulation
from benchmark.datasets.single_lens import SingleLens
from benchmark.running.data import plan_data
from benchmark.store import Store
from zoomkit.imaging.alignment.tele import Tele
from zoomkit.imaging.picture import Picture, to_unit
from zoomkit.tiling import Box

NO_LENS = {"target_blur": 0}


@pytest.mark.parametrize(
    ("track", "name", "key"),
    [
        (SingleLens(Simulation(max_side=400, camera=NO_LENS)), "photos", "62e5061d38dde621f1dc"),
        (DualLens(DualLensSettings(), Simulation(camera=NO_LENS)), "views isotropic", "dd5cbdca352e3ea249ad"),
    ],
)
def test_pairs_keep_the_keys_that_users_have_stored(tmp_path, track, name, key):
    (dataset,) = track.datasets(discover("photos"), [2])
    keys = {source.name: own for source, own in plan_data([dataset], Store(tmp_path)).keys.items()}
    assert (dataset.name, keys["ajanta"]) == (name, key)


def test_every_builder_belongs_to_a_track_under_a_kind_of_its_own():
    def descendants(kind):
        return {own for child in kind.__subclasses__() for own in (child, *descendants(child))}

    shipped = {builder for builder in descendants(PairBuilder) if builder.__module__.startswith("benchmark.")}
    assert shipped == set(BUILDERS.values()) == {builder for track in TRACKS for builder in track.builders}


def test_the_simulator_has_no_say_in_the_names_of_dual_lens_pairs(tmp_path):
    for number, name in enumerate(("test/me@home", "test/a~1", "train/b")):
        save(tmp_path / f"{name}.png", texture(number))
    (dataset,) = DualLens(DualLensSettings(training_pairs=2), Simulation()).datasets(discover(tmp_path), [2])
    assert [source.name for source in dataset.sources] == ["a~1", "me@home", "train/b", "train/b~1"]


def test_a_dual_lens_dataset_says_that_it_has_only_some_scenes():
    (dataset,) = DualLens(DualLensSettings(), Simulation()).datasets(discover("photos", photo_scenes=2), [2])
    assert any(note.startswith("only 2 of its") for note in dataset.notes)


def test_a_method_is_refused_for_a_view_that_the_track_lacks(tmp_path):
    found = discover(photo_folder(tmp_path))
    (single,), (dual,) = (
        SingleLens(Simulation()).datasets(found, [2]),
        DualLens(DualLensSettings(), Simulation()).datasets(found, [2]),
    )
    assert single.refusal("rgb", views=["tele"]) == "the method needs a tele view, and the data has none"
    assert dual.refusal("rgb", views=["tele"]) == ""
    assert (single.regions, dual.regions) == (("all",), ("outside", "inside", "all"))


def test_what_parallax_may_have_shown_is_in_neither_region():
    pair = PairRecord(status="ok", size=(10, 12), views={"tele": ViewRecord(box=Box(2, 4, 6, 8), margin=3)})
    inside, outside, whole = (REGIONS[name].mask(pair, 2) for name in ("inside", "outside", "all"))
    assert whole is None
    assert inside[4:12, 8:16].all()
    assert not outside[:18, 2:22].any()
    assert (inside.sum(), outside.sum()) == (8 * 8, 20 * 24 - 18 * 20)


@pytest.mark.parametrize("seed", range(5))
def test_a_view_shows_the_same_place_as_the_target_however_it_is_cropped(tmp_path, seed):
    rng, store = np.random.default_rng(seed), Store(tmp_path)
    target = Picture(to_unit(texture(seed, 128, 160).transpose(2, 0, 1)))
    box = Box.at(*rng.integers(16, size=2).tolist(), *rng.integers(32, 48, size=2).tolist())
    view = Tele(target.pixels[box.times(2).index], box)
    save_pair(store, "key", Pair(Picture(target.pixels[:, ::2, ::2]), target, 2, target, views=(view,)), {})
    pair = StoredPair(store, "key")
    assert pair.record.outlines == {"overlap": box}

    crop = Box.at(*rng.integers(32, size=2).tolist(), 24, 24)
    cropped = pair.views()[0].cropped(crop)
    assert np.array_equal(cropped.pixels, target.pixels[crop.times(2).index][cropped.box.times(2).index])
    picture, (small,) = pair.small_input(16, ["tele"], 2)
    assert small.box == Box(0, 0, 16, 16)
    assert np.array_equal(small.pixels[:, ::2, ::2], picture.pixels)
