"""An export that is killed, at any point, does not stand in the way of the next."""

import signal
import subprocess
import sys

import pytest

from benchmark.commands.export.destination import new_folder
from zoomkit.errors import UserError

KILLED = """
import os, signal, sys
from pathlib import Path
from benchmark.commands.export.destination import new_folder

def die(event, arguments):
    if event == "os.rename" and len(list(Path("out").glob("old*"))) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
with new_folder(Path("out")) as scratch:
    for name in ("old-a", "old-b"):
        (scratch / name).mkdir()
"""


@pytest.mark.parametrize("moved", ["0", "1"])
def test_the_next_export_replaces_what_a_killed_one_left(tmp_path, moved):
    assert subprocess.run([sys.executable, "-c", KILLED, moved], cwd=tmp_path).returncode == -signal.SIGKILL
    with new_folder(tmp_path / "out") as scratch:
        (scratch / "new").touch()
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["new"]


def test_neither_a_running_export_nor_a_finished_one_is_replaced(tmp_path):
    with new_folder(tmp_path) as scratch:
        (scratch / "first").touch()
        with pytest.raises(UserError, match="exists"), new_folder(tmp_path):
            pass
    with pytest.raises(UserError, match="exists"), new_folder(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["first"]
