"""What a photograph goes through to become a target."""

from pathlib import Path

import numpy as np
import pytest
from helpers import SMOKE, photo_folder, save, texture, write_dng, write_experiment
from scipy import ndimage

from benchmark.datasets.cameras import load_camera
from benchmark.datasets.discover import discover
from benchmark.datasets.dual_lens.builders import DualLensSettings
from benchmark.datasets.dual_lens.track import DualLens
from benchmark.datasets.simulated import Simulation
from benchmark.datasets.single_lens import SingleLens
from zoomkit.imaging import bayer, isp
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.simulation.capture import simulate_pair
from zoomkit.imaging.simulation.scenes import with_depth_of_field, with_motion

PLAIN = load_camera("dslr").but(shot_noise=0, read_noise=0, target_blur=0)


def made(dataset):
    return [(source, source.builder.make(source.files, source.scale)) for source in dataset.select("test", 2)]


def finest_colour(rgb):
    colour = rgb[[0, 2]] - rgb[1]
    return (colour - ndimage.gaussian_filter(colour, (0, 1, 1))).std()


def test_the_default_targets_have_little_false_colour():
    def median_ratio(**changes):
        pairs = made(SingleLens(Simulation(camera=changes)).datasets(discover("photos"), [2])[0])
        return np.median([finest_colour(isp.render(own.target)) / finest_colour(own.whole.pixels) for _, own in pairs])

    assert median_ratio() < 2 < median_ratio(target_blur=0)


def test_the_lens_is_a_gaussian_before_the_mosaic_and_the_input_does_not_see_it():
    scene = np.random.default_rng(0).random((3, 48, 48), np.float32)
    (bare, _), (low, high) = (
        simulate_pair(scene, PLAIN.but(target_blur=blur), 2, np.random.default_rng(0)) for blur in (0, 0.8)
    )
    expected = bayer.pack(bayer.sample(ndimage.gaussian_filter(scene, (0, 0.8, 0.8), mode="mirror")))
    assert abs(high.pixels - expected).max() < 1e-4
    assert np.array_equal(low.pixels, bare.pixels)


def test_a_raw_target_is_left_alone_beside_a_photograph(tmp_path):
    write_dng(tmp_path / "test/raw.dng", 30 * texture(0, 96, 96)[..., 1].astype(int))
    save(tmp_path / "test/photograph.png", texture(1))
    pairs = {
        source.name: (source, pair)
        for source, pair in made(SingleLens(Simulation()).datasets(discover(tmp_path), [2])[0])
    }
    source, pair = pairs["raw"]
    assert abs(pair.target.pixels - read_picture(source.files[0]).pixels).max() < 1e-6
    assert "target_blur" not in source.builder.model_dump()["camera"], "stored pairs of RAW files must keep their keys"
    assert pairs["photograph"][0].builder.camera.target_blur == 0.75


def test_both_dual_lens_views_pass_through_the_lens():
    found = discover("photos", photo_scenes=1)
    (_, bare), (source, pair) = (
        made(DualLens(DualLensSettings(), Simulation(camera=changes)).datasets(found, [2])[0])[0]
        for changes in ({"target_blur": 0}, {})
    )
    light = isp.decode_srgb(read_picture(source.files[0]).pixels)
    expected = isp.encode_srgb(ndimage.gaussian_filter(light, (0, 0.75, 0.75), mode="mirror"))
    assert abs(pair.target.pixels - expected).max() < 1e-3
    assert np.diff(pair.views[0].pixels).std() < 0.8 * np.diff(bare.views[0].pixels).std()


def test_results_on_bare_targets_are_not_ranked_with_the_others(project, cli):
    data = str(photo_folder(Path("pictures")))
    for name, camera in (("bare", {"target_blur": 0}), ("lens", {})):
        write_experiment(f"{name}.yaml", {"method": "bicubic"}, data=data, simulation={"camera": camera})
        assert cli("run", f"{name}.yaml", *SMOKE).code == 0
    pages = [Path(f"runs/{name}/report.html").read_text(encoding="utf-8") for name in ("bare", "lens")]
    assert ["Gaussian lens of 0.75" in page for page in pages] == [False, True]
    assert "settings differ" in cli("compare", "runs/bare", "runs/lens", "--json").out


def test_a_lens_that_no_target_would_pass_through_is_refused(project, cli):
    write_dng("raws/test/a.dng", 30 * texture(0, 96, 96)[..., 1].astype(int))
    write_experiment("e.yaml", {"method": "bicubic"}, data="raws")
    cli("run", "e.yaml", *SMOKE, "--simulation.camera.target_blur=1").refused("leave out `target_blur`")


@pytest.mark.parametrize("soften", [with_depth_of_field, with_motion])
@pytest.mark.parametrize("seed", range(4))
def test_softness_moves_no_light_and_adds_none(soften, seed):
    """A symmetric blur that sums to 1 leaves a ramp as it is, so the two views stay aligned."""
    ramp = np.broadcast_to(np.add.outer(np.arange(150.0), 2 * np.arange(260.0)) / 700, (3, 150, 260)).astype(np.float32)
    softened = soften(ramp, 7, np.random.default_rng(seed))
    assert softened.dtype == np.float32
    assert abs(softened - ramp)[:, 10:-10, 10:-10].max() < 1e-5


@pytest.mark.parametrize("field", ["scene_defocus", "scene_motion"])
def test_a_part_of_a_scene_is_soft_in_both_views(field):
    scene = np.kron(np.random.default_rng(0).random((96, 96)), np.ones((3, 4, 4))).astype(np.float32)
    sharp = simulate_pair(scene, PLAIN, 2, np.random.default_rng(0))

    def kept_contrast(soft, bare):
        own, whole = (
            each.pixels[1].reshape(8, len(each.pixels[1]) // 8, 8, -1).std(axis=(1, 3)) for each in (soft, bare)
        )
        return (own / whole).ravel()

    pairs = [simulate_pair(scene, PLAIN.but(**{field: 8}), 2, np.random.default_rng(seed)) for seed in range(4)]
    inputs, targets = (np.concatenate([kept_contrast(pair[view], sharp[view]) for pair in pairs]) for view in (0, 1))
    assert targets.min() < 0.7 * targets.max()
    assert np.corrcoef(inputs, targets)[0, 1] > 0.95
