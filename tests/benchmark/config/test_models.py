"""The catalogue of published models, and the rows that name them."""

import os
from importlib.metadata import EntryPoint

import pytest
from own_models import publish_model

from benchmark.config.loading import added_models, load_config
from benchmark.config.models import PublishedModel, find_published, model_catalogue
from benchmark.store.downloads import catalogues
from zoomkit.errors import UserError


def rows_of(*rows, **more):
    return {variant.full_name: variant for variant in load_config({"rows": list(rows), **more}).variants}


def test_every_shipped_model_makes_a_cited_row_that_trains_nothing():
    catalogue = model_catalogue()
    assert all(isinstance(entry, PublishedModel) for entry in catalogue.values())
    rows = rows_of(*({"model": name} for name in catalogue), scales=[2, 3, 4])
    for name, model in catalogue.items():
        row = rows[f"{name}/full"]
        assert row.label == model.title and row.is_released
        assert model.citation or row.method.facts.citation
        for scale in (2, 3, 4):
            assert bool(row.refusal(scale)) == (scale not in model.scales)
        for scale, checkpoint in model.scales.items():
            (spec,) = row.method.parts(scale).values()
            assert (spec.weights, spec.train) == (checkpoint.file.path, None)


def test_only_the_files_of_the_runs_scales_are_wanted():
    config = load_config({"rows": [{"model": "SMFANet"}, {"model": "span"}], "scales": [2]})
    assert [file.name for bundle in config.published_files for file in bundle.files] == ["SMFANet_DF2K_100w_x2SR.pth"]
    assert config.variants[1].refusal(2) == "the catalogue has span only at x4"


def test_a_model_beside_its_method_keeps_its_released_network():
    rows = rows_of({"model": "rlfn"}, {"method": "rlfn"}, settings={"rlfn": {"width": 8, "train": {"steps": 3}}})
    assert rows["rlfn/full"].method.width == 8
    assert (rows["rlfn/published"].method.width, rows["rlfn/published"].label) == (52, "RLFN published")


def test_fine_tuning_is_planned_alike_before_and_after_the_download_and_is_not_called_the_model():
    row = rows_of({"model": "smfanet+", "fine_tune": True})["smfanet/smfanet+ fine-tuned"]
    assert not row.method.start_from.exists()
    assert (row.label, row.is_released, row.method.warm_start) == ("SMFANet+ fine-tuned", False, False)
    assert row.method.parts(4)["network"].train.steps == 600


def test_a_fine_tuned_row_takes_no_size_from_settings_that_its_file_overrules():
    (row,) = rows_of({"model": "span", "fine_tune": True}).values()
    assert (row.method.width, row.method.size()) == (48, "")


@pytest.mark.parametrize(
    ("settings", "methods", "names"),
    [
        ({}, "imdn", ["imdn/full", "rlfn/full", "swinir/full"]),
        ({"self_ensemble": True}, "rlfn", ["rlfn/full", "rlfn/self-ensemble", "swinir/full"]),
    ],
)
def test_a_model_that_the_experiment_has_is_not_added_again(settings, methods, names):
    config = load_config("published", overrides={"methods": methods}, models=added_models("rlfn,swinir", settings))
    assert [variant.full_name for variant in config.variants] == names


def test_a_model_that_is_named_as_a_method_gets_the_right_spelling():
    with pytest.raises(UserError, match="--model swinir"):
        rows_of({"method": "SwinIR"})


def test_the_command_that_repeats_a_run_names_its_added_models():
    config = load_config("classic", overrides={"methods": "edsr"}, models=added_models(["RLFN, span", "span"], {}))
    assert [variant.method_name for variant in config.variants] == ["edsr", "rlfn", "span"]
    assert "--model=rlfn,span" in config.command


@pytest.mark.parametrize(
    ("row", "more", "message"),
    [
        ({"model": "rlf"}, {}, "did you mean 'rlfn'"),
        ({"model": "rlfn", "method": "rlfn"}, {}, "either a `method` or a `model`"),
        ({"label": "Mine"}, {}, "either a `method` or a `model`"),
        ({"model": "rlfn", "settings": {"weights": "mine.pth"}}, {}, "takes no `weights`"),
        ({"model": "dctlsa", "settings": {"skip": True}}, {}, "takes no `skip`"),
        ({"model": "rlfn"}, {"settings": {"rlfn": {"width": 8}}}, "takes no `width`"),
        ({"model": "rlfn", "settings": {"train": {"steps": 1}}}, {}, "fine_tune: true"),
        ({"model": "rlfn", "fine_tune": True}, {"scales": [2, 4]}, "at one scale"),
        ({"method": "rlfn", "fine_tune": True}, {}, "is for a `model`"),
    ],
    ids=str,
)
def test_a_mistaken_row_is_refused(row, more, message):
    with pytest.raises(UserError, match=message):
        rows_of(row, **more)


def test_users_and_plug_ins_add_models_and_a_broken_entry_hides_no_other(empty_mirror, monkeypatch, tmp_path):
    publish_model(empty_mirror, monkeypatch, tmp_path / "installed.yaml", "installed")
    (tmp_path / "plug_in_with_models.py").write_text(f"CATALOGUE = {str(tmp_path / 'installed.yaml')!r}")
    monkeypatch.syspath_prepend(tmp_path)
    points = [EntryPoint(name, f"{name}:CATALOGUE", "zoombench.models") for name in ("plug_in_with_models", "absent")]
    monkeypatch.setattr(catalogues, "entry_points", lambda group: points)
    publish_model(empty_mirror, monkeypatch, own := tmp_path / "mes modèles.yaml", "Mine")
    own.write_text(own.read_text() + "broken: {title: Broken}\nspan: {}\n")
    monkeypatch.setenv("ZOOMBENCH_MODELS", f"{own}{os.pathsep}{own}{os.pathsep}{tmp_path / 'gone.yaml'}")
    assert [find_published(name).name for name in ("installed", "mine", "rlfn")] == ["installed", "mine", "rlfn"]
    for name, message in {"broken": "broken.method", "span": "as another catalogue does", "other": "absent"}.items():
        with pytest.raises(UserError, match=message):
            find_published(name)
