import csv
from pathlib import Path

import pytest


@pytest.fixture
def style(cli, styled_run):
    """Call it with a style's text. It gives the lines of its table, or the failure.

    Each test module has its own `styled_run`, which gives the manifest.
    """
    styled_run.save(Path("runs/e"))

    def apply(text):
        Path("s.yaml").write_text(text, "utf-8")
        if (result := cli("tables", "e", "--style", "s.yaml")).code:
            return result
        return list(csv.reader(Path("runs/e/paper/s.csv").read_text("utf-8").splitlines()))

    return apply
