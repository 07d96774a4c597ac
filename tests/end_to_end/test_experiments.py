"""Each leaderboard entry's command and each shipped experiment at smoke size, with the styles that suit it."""

import shlex
from pathlib import Path

import pytest
from helpers import ROOT, read_scores
from latex import compile_paper

from benchmark.config.models import find_published
from benchmark.leaderboards.boards import read_entries
from benchmark.yaml_files import shipped

ENTERED = {name: shlex.split(entry.command)[3:] for name, entry in read_entries(ROOT / "leaderboards").items()}
OTHERS = set(shipped("experiments")) - {command[1] for command in ENTERED.values()}
# No profile makes a published dataset smaller, so a few real pictures stand in for those that a command names.
COMMANDS = {name: [word for word in command if not word.startswith("--data=")] for name, command in ENTERED.items()}
COMMANDS |= {name: ["run", name] for name in sorted(OTHERS)}
COMMANDS["classic"] += ["--data=./Set5"]
COMMANDS["pyiqa"] += ["--data=photos", "--method=edsr"]  # DISTS would take minutes on its own data.
COMMANDS["real-world"] += ["--data=./RealSR_crop128", "--metrics=psnr,ssim,niqe"]
COMMANDS["ntire"] += ["--data=./Set5"]
COMMANDS["published"] += ["--data=./Set5", "--methods=bicubic,span,smfanet"]
COMMANDS["published-real"] += ["--data=./RealSR_crop128", "--methods=bicubic,span", "--costs=false"]
SMALL = "--profile=smoke", "--wandb=disabled", "--train.steps=2", "--simulation.max_side=96", "--photo_scenes=3"
MODELS = {"ntire": ["span", "rlfn-ntire"], "published": ["span", "smfanet"], "published-real": ["span"]}
STYLES = {
    "ablations": ["zic-table-4"],
    "comparison": ["zic-table-1", "zic-figure-3", "lightweight"],
    "ntire": ["ntire"],
    "published": ["lightweight"],
    "pyiqa": ["pyiqa"],
    "zero-shot": ["zic-table-3"],
}


def test_every_shipped_style_is_tried():
    assert {style for styles in STYLES.values() for style in styles} == set(shipped("styles"))
    assert STYLES.keys() <= COMMANDS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_it_runs_and_its_tables_compile(cli, real, mirror, pdflatex, vgg16, name):
    command = COMMANDS[name]
    Path("Set5").symlink_to(real / "classic/Set5")
    for folder in real.glob("pairs/*_crop128/test_?R"):
        (few := Path(*folder.parts[-2:])).mkdir(parents=True)
        for path in sorted(folder.iterdir())[:3]:
            (few / path.name).symlink_to(path)
    for model in MODELS.get(name, ()):
        mirror.add(find_published(model).files_at([4]).values())
    result = cli(*command, *SMALL)
    assert result.code == 0, result.err
    folder = Path("runs", command[1])
    assert cli("tables", "--reported").code == 0
    assert ("smoke" in compile_paper(folder)) == (name not in MODELS)  # No profile changes a published model.
    if command[1] != "kernels":
        rows = read_scores(folder)
        scored = {(row["method"], row["variant"]) for row in rows if row["value"]}
        assert scored == {(row["method"], row["variant"]) for row in rows} != set()
    for style in STYLES.get(name, ()):
        result = cli("tables", name, "--style", style)
        assert result.code == 0, result.err
    if name in STYLES:
        assert "[?]" not in compile_paper(folder / "paper")
