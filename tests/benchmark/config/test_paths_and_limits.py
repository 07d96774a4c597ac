"""Paths are known by their type, added rows run, and oversized input is refused in a line."""

import json
from pathlib import Path

import pytest
from helpers import read_manifest, read_scores
from user_method import MINE, edit


def test_paths_are_known_by_type(project, cli, tmp_path, monkeypatch):
    fields = "    pretrained: Path | None = None\n    path: str = 'fast'\n    loss: dict = {}\n"
    edit("mine.py", "    width:", f"{fields}    width:")
    edit("mine.py", "import torch\n", "from pathlib import Path\n")
    for name in ("a.bin", "b.bin"):
        Path(name).write_text(name)
    settings = {"pretrained": "a.bin", "path": "slow", "loss": {"weights": [1, 0.1]}}
    project.experiment(MINE | {"settings": settings}, grid={"method": "mine.py", "axes": {"pretrained": ["b.bin"]}})
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    options = (
        "--wandb",
        "disabled",
        "--metrics=psnr",
        "--train.patch=16",
        f"--settings.mine.pretrained={tmp_path}/b.bin",
    )
    assert cli("run", "../e.yaml", *options).code == cli("leaderboard", "add", "e").code == 0
    row, cell = read_manifest("runs/e")["variants"]
    assert (settings.items() <= row["settings"].items(), cell["variant"]) == (True, "pretrained=b.bin")
    for path in (*Path("runs/e").glob("*.*"), *Path("leaderboards").rglob("*.*")):
        assert str(tmp_path).encode() not in path.read_bytes()


def test_given_weights_with_a_budget_are_refused(project):
    project.experiment({"method": "vdsr", "settings": {"weights": "v.mat", "train": {"steps": 5}}})
    project.run(code=2).refused("`weights` and `train`", "start_from")


def test_an_added_row_runs_whatever_is_kept(project):
    project.experiment({"method": "bicubic"}, MINE)
    project.run("--methods", "bicubic", "--method", "edsr", "--blocks=2")
    assert {row["method"] for row in read_scores("runs/e")} == {"bicubic", "edsr"}
    assert read_manifest("runs/e")["variants"][1]["settings"]["blocks"] == 2


def test_an_external_row_may_speak_of_its_steps(project, cli):
    project.experiment({"method": "bicubic"})
    project.run()
    cli("export", "e", "--what", "predictions", "--to", "made")
    for path in Path("made").rglob("*.npz"):
        path.unlink()
    settings = {"predictions": "made/bicubic-full", "trained_on": "DIV2K, 500k steps"}
    project.experiment({"method": "external", "settings": settings})
    project.run("--profile", "quick")
    assert cli("leaderboard", "add", "e").code == 0

    entry = json.loads((path := Path("leaderboards/entries/e.json")).read_text())
    entry["sections"][0]["rows"][0]["scores"]["psnr"][0][0] = 1e308
    path.write_text(json.dumps(entry))
    cli("leaderboard", "build").refused("e.json", "less than or equal to 1000000")
    path.write_text("[" * 100_000)
    cli("leaderboard", "build").refused("not an entry")


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "option", "cause"),
    [
        (ALIASES, "--seeds=1", "over 200,000 values"),
        ("train: " + "[" * 5000 + "]" * 5000, "--seeds=1", "nested over 32 deep"),
        ("train: &a {b: *a}", "--seeds=1", "nested over 32 deep"),
        ("", "--simulation.training_pairs=1000000000", "20000"),
        ("", "--dual_lens.training_pairs=1000000000", "20000"),
        ("", "--train=" + "[" * 5000, "train"),
        ("", "--" + "a." * 5000 + "a=1", "nested over 32 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_oversized_input_is_refused(cli, text, option, cause):
    Path("e.yaml").write_text(f"rows: [{{method: bicubic}}]\n{text}")
    result = cli("run", "e.yaml", option)
    result.refused(cause)
    assert len(result.err.splitlines()) == 1
