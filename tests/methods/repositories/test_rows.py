"""Rows that name networks: their settings, their names, and their own results."""

from pathlib import Path

from repositories import write
from study import module, write_network

from benchmark.config.loading import load_config
from benchmark.config.values import parse_overrides


def test_namesakes_have_their_own_results_and_only_the_edited_one_trains_again(study):
    for name, gain in (("a", 1.0), ("b", 0.9)):
        write_network(top="from utils import GAIN\n", forward="return GAIN * y", file=f"{name}/models/arch.py")
        write({"utils.py": f"GAIN = {gain}"}, name)
    rows = [module(network=f"{name}/models/arch.py:Net") for name in "ab"]
    (alone,) = study.scores(rows=rows[:1])
    a, b = study.scores(rows=rows)
    assert (a, study.trainings) == (alone, 2)
    assert b < a
    write({"utils.py": "GAIN = 0.8"}, "a")
    kept = study.run(rows=rows, reuse_stale="module").run.manifest
    assert ([row.variant for row in kept.variants], len(kept.parts)) == (["full", "b"], 2)
    assert len({part.record.sha256 for part in kept.parts.values()}) == 2
    edited, same = study.scores(rows=rows)
    assert edited < same == b


def settings_of(text, *options):
    Path("e.yaml").write_text(text)
    return [row.method for row in load_config("e.yaml", "smoke", parse_overrides(options)).variants]


def test_a_row_with_another_network_has_its_own_args():
    first, second, third = settings_of(
        "settings: {module: {network: a.py:A, args: {width: 8}, output: 0, skip: true}}\n"
        "rows: [{method: module}, {method: module, settings: {network: b.py:B, args: {depth: 2}}},\n"
        "       {method: module, variant: deep, settings: {network: ./a.py:A, args: {depth: 3}}}]"
    )
    assert [each.args for each in (first, second, third)] == [{"width": 8}, {"depth": 2}, {"width": 8, "depth": 3}]
    assert (second.output, second.skip) == (None, True)


def test_neither_a_namesakes_name_nor_shared_arguments_hold_the_users_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "alice"))
    write({"a/arch.py": "", "alice/arch.py": ""})
    Path("e.yaml").write_text(
        "rows: [{method: module, settings: {network: a/arch.py:Net}},\n"
        f"       {{method: module, settings: {{network: alice/arch.py:Net, argv: --file {tmp_path}/alice/x.yml}}}}]"
    )
    second = load_config("e.yaml", "smoke", {}).variants[1]
    assert (second.variant, second.method.public()["argv"]) == ("arch", ["--file", "x.yml"])


def test_an_exponent_is_a_number_in_args_and_text_in_a_name():
    row, cell = settings_of(
        "rows: [{method: module, variant: 1e-3, settings: {args: {eps: 1e-3, all: [-2E5, '1e-3']}}}]\n"
        "grid: {method: module, axes: {args.eps: [1.5e3]}}",
        *("--settings.module.network=a.py:A", "--settings.module.forward_args={t: 1e-2}"),
    )
    assert (row.args, cell.args) == ({"eps": 0.001, "all": [-2e5, "1e-3"]}, {"eps": 1500})
    assert row.forward_args == {"t": 0.01}
