"""`verify MODEL`, and published models from an empty cache to a table."""

import json

import numpy as np
import pytest
from helpers import save, texture
from own_models import publish_model

import zoombench
from benchmark.commands import verify
from benchmark.commands.verify import Comparison, Expected
from benchmark.config.models import find_published
from benchmark.datasets.named.entries import find_named
from benchmark.results.manifest import load_manifest
from zoomkit.errors import UserError


def figures(origin, psnr, data="Mine", **more):
    return {"origin": origin, "source": "a paper", "scores": {data: {"psnr": psnr}}} | more


@pytest.mark.parametrize(
    ("measured", "gap", "passes"),
    [
        (32.2649, 0, True),
        (32.2651, 0, False),
        (32.2351, 0, True),
        (32.2349, 0, False),
        (32.20, 0.04, True),
        (32.19, 0.04, False),
        (float("nan"), 0, False),
    ],
)
def test_the_last_digit_may_differ_by_one(measured, gap, passes):
    assert Comparison(Expected(4, "Set5", "classic", "psnr", 32.25, "published", "", gap), measured).passes == passes


@pytest.mark.parametrize(
    ("name", "options", "places"),
    [
        ("imdn", {}, {"Set5 x4", "Set14 x4"}),
        ("imdn", {"data": ["set5"]}, {"Set5 x4"}),
        ("imdn", {"scales": [2, 4]}, {"Set5 x2", "Set14 x2", "Set5 x4", "Set14 x4"}),
        ("imdn", {"data": ["Set5"], "everything": True}, {"Set5 x2", "Set5 x3", "Set5 x4"}),
        ("swinir", {}, {"Set5 x4", "Set14 x4"}),
    ],
)
def test_which_figures_are_checked(monkeypatch, name, options, places):
    monkeypatch.setattr(verify, "_measure", lambda *arguments: {"psnr": 0, "ssim": 0})
    found = verify.verify_model(find_published(name), **options)
    assert {comparison.expected.place for comparison in found.comparisons} == places
    assert places.isdisjoint(figure.place for figure in found.left_out) and not found.passes


@pytest.mark.parametrize(("name", "options"), [("bsrgan", {}), ("span", {"scales": [2]}), ("span", {"data": ["Set6"]})])
def test_having_nothing_to_compare_is_no_pass(name, options):
    with pytest.raises(UserError, match="figure"):
        verify.verify_model(find_published(name), **options)


def test_a_users_model_runs_zooms_and_is_verified(cli, empty_mirror, monkeypatch, tmp_path):
    def publish(*groups):
        return publish_model(empty_mirror, monkeypatch, tmp_path / "models.yaml", figures=groups)[2]

    file = publish()
    save(tmp_path / "Mine/test/HR/a.png", texture(0, 32, 40))
    assert cli("zoom", "Mine/test/HR/a.png", "b.png", "--model", "Tiny").code == 0
    assert zoombench.zoom(np.zeros((8, 9, 3), np.uint8), model="tiny").shape == (16, 18, 3)
    assert "only at x2" in cli("zoom", "Mine/test/HR/a.png", "c.png", "--model", "tiny", "--scale", 4).err
    assert "never run here" in cli("list", "models").out.splitlines()[-1]

    experiment = {"rows": [{"model": "tiny"}], "data": "Mine", "scales": 2, "protocol": "classic", "metrics": "psnr"}
    run = zoombench.run(experiment, wandb="disabled", show=False)
    ((method, psnr),) = run.scores[["method", "value"]].to_numpy().tolist()
    (row,) = load_manifest(run.folder).variants
    assert (method, row.trained_on, row.cite_as, row.release.sha256) == ("tiny", "DIV2K", "imdn", {2: file.sha256})

    publish(figures("measured", round(psnr, 2)))
    result = cli("verify", "tiny")
    assert result.code == 0 and "No published figure was compared" in result.out
    publish(figures("measured", round(psnr, 2)), figures("published", round(psnr + 0.02, 2)))
    result = cli("verify", "tiny", "--json")
    assert (result.code, [figure["passes"] for figure in json.loads(result.out)["figures"]]) == (1, [True, False])

    publish(figures("measured", round(psnr, 2)))
    changed = bytearray(file.path.read_bytes())
    changed[len(changed) // 2] ^= 1
    for path in (file.path, empty_mirror.folder / file.place):
        file.path.unlink(missing_ok=True)
        path.write_bytes(changed)
        result = cli("verify", "tiny")
        assert result.code == 1 and "another SHA-256" in result.err


def test_a_file_that_is_fetched_by_hand_gets_its_page_and_place(cli, empty_mirror, tmp_path):
    save(tmp_path / "a.png", texture(0, 16, 16))
    result, file = cli("zoom", "a.png", "b.png", "--model", "hat-s"), find_published("hat-s").scales[4].file
    assert result.code == 2 and file.url in result.err and str(file.path) in result.err


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lapsrn", "imdn", "rlfn", "rlfn-ntire", "span", "smfanet", "smfanet+"])
def test_released_files_give_the_catalogues_figures(cli, mirror, tmp_path, name):
    model = find_published(name)
    assert not mirror.add([*model.bundle(model.measured_scales).files, *find_named("Set5").files])
    save(tmp_path / "Set5/HR/a.png", texture(0, 32, 32))  # A folder of that name is not the set.
    result = cli("verify", name, "--data", "Set5")
    assert result.code == 0, result.out + result.err
    assert result.out.count("SSIM") == len(model.measured_scales)
