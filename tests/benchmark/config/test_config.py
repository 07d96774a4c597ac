import json
import random

import pytest
from helpers import SMOKE, photo_folder, save, texture, write_dng, write_experiment

from benchmark.config.loading import load_config
from benchmark.config.values import parse_overrides
from zoomkit.errors import UserError


def test_the_plan_shares_its_parts(cli, tmp_path, unestimated):
    plan = json.loads(cli("run", "ablations", "--dry-run", "--json").out)
    names = [task["name"].split()[1] for task in plan["train"]]
    assert (names.count("images"), names.count("kernels")) == (5 * 3 + 4, 5 * 2 + 4)  # Five seeds, then the grid's own.
    assert len(plan["predict"]) == 32 * (2 + 5 * 5 + 5 * 5 - 1)
    assert "33 of 33 to do" in cli("run", "ablations", "--dry-run").out
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ablation"], ["'ablations'"]),
        (["missing.yaml"], ["missing.yaml"]),
        (["ablations", "--train.stepz=5"], ["stepz", "'steps'"]),
        (["ablations", "--trian.steps=5"], ["trian", "'train'"]),
        (["ablations", "--train.steps=many"], ["train.steps", "integer"]),
        (["ablations", "--train.steps"], ["--key=value"]),
        (["ablations", "--train.lr=nan"], ["train.lr"]),
        (["ablations", "--settings.zic.widht=5"], ["'width'"]),
        (["ablations", "--settings.zik.width=5"], ["'zic'"]),
        (["ablations", "--profile", "quik"], ["'quick'"]),
        (["ablations", "--metrics=psnr,lpip"], ["'lpips'"]),
        (["ablations", "--scales=5"], ["x5"]),
        (["ablations", "--data", "nowhere"], ["nowhere", "not a folder"]),
        (["ablations", "--data", ".", "--out", "../runs"], ["holds no"]),
    ],
)
def test_mistakes_get_one_line(cli, arguments, words):
    result = cli("run", *arguments)
    result.refused(*words)
    assert len(result.err.splitlines()) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["key: value"]),
        ("rows: [", ["line"]),
        ("rows: [{method: zic}]\nseeds: 1\nseeds: 2", ["line 3", "twice"]),
        ("rows: [{method: zic}, {method: zic}]", ["two rows"]),
        ("rows: [{method: zic, settings: {dx: 1}}]", ["'d_x'"]),
        ("rows: [{method: bicubc}]", ["'bicubic'"]),
        ("rows: !!python/object/apply:os.getcwd []", ["line 1"]),
        (
            f"rows: [{{method: zic}}]\ngrid: {{method: zic, axes: { {axis: [*range(30)] for axis in 'abc'} }}}",
            ["limit"],
        ),
    ],
)
def test_bad_files(cli, tmp_path, text, words):
    (tmp_path / "e.yaml").write_text(text)
    cli("run", "e.yaml").refused("e.yaml", *words)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    text = "description: é\r\ntrain: {lr: 1e-4}\r\ndata: mine\r\nrows:\r\n  - method: zic\r\n"
    (tmp_path / "e.YML").write_bytes(text.encode(encoding))
    config = load_config(str(tmp_path / "e.YML"))
    assert (config.experiment.description, config.variants[0].method.train.lr) == ("é", 1e-4)
    assert config.experiment.data == (str(tmp_path / "mine"),)


def test_overrides_read_what_python_prints():
    rng = random.Random(0)
    values = [1e-05, False, None, [4, 8], "two words", {"x": True}, *(rng.uniform(-9, 9) ** 9 for _ in range(50))]
    for value in values:
        assert parse_overrides([f"--a.b={value}", "--a.c", str(value)]) == {"a": {"b": value, "c": value}}


def test_later_layers_win(tmp_path):
    rows = {"method": "zic"}, {"method": "zic", "variant": "wide", "settings": {"width": 40}}
    path = write_experiment(tmp_path / "e.yaml", *rows, train={"steps": 7, "batch": 3}, settings={"zic": {"width": 9}})
    plain, wide = (variant.method for variant in load_config(str(path), "quick", {"train": {"steps": 5}}).variants)
    assert (plain.width, wide.width, plain.blocks) == (9, 40, 4)
    assert (plain.train.steps, plain.train.batch, plain.train.patch) == (5, 3, 48)


@pytest.mark.parametrize("others", [0, 3])
def test_a_bad_raw_file_stops_the_run_before_training(cli, tmp_path, others):
    path = write_dng(photo_folder(tmp_path / "mine", others) / "cut.dng", texture(0)[..., 0])
    path.write_bytes(path.read_bytes()[:9000])
    result = cli("run", "ablations", *SMOKE, "--data", "mine")
    result.refused("cut.dng", "truncated", "remove it")
    assert len(result.err.splitlines()) == 1
    assert not (tmp_path / "runs/_store/parts").exists()


def test_a_scene_in_training_and_test_stops_the_run(cli, tmp_path):
    save(tmp_path / "mine/a.png", texture(0, 256, 256))
    save(tmp_path / "mine/b.jpg", texture(0, 256, 256), quality=60)
    cli("run", "ablations", *SMOKE, "--data", "mine").refused("a as b", "same scene")


def test_a_patch_larger_than_the_data_is_refused(cli):
    cli("run", "ablations", *SMOKE, "--train.patch=128").refused("--train.patch=32")


def test_one_file_that_does_not_show_its_scale_serves_one_scale():
    rows = [{"method": "mirnet", "settings": {"weights": "model.pth"}}]
    assert load_config({"rows": rows, "scales": 4}).variants
    with pytest.raises(UserError, match="do not show their scale"):
        load_config({"rows": rows, "scales": [2, 4]})


def test_an_external_row_has_no_method(cli, tmp_path):
    (row,) = load_config({"rows": [{"method": "external", "settings": {"predictions": "made"}}]}).variants
    assert (row.full_name, row.settings.predictions) == ("external/full", tmp_path / "made")
    assert "external" in cli("list", "methods").out
    cli("check", "external").refused("runs elsewhere")
    cli("zoom", save(tmp_path / "in.png", texture(0)), "out.png", "--method", "external").refused("runs elsewhere")
    cli("run", write_experiment("e.yaml", {"method": "external"})).refused("predictions")
