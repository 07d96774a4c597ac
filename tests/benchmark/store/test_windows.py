"""What differs on Windows, simulated."""

import ntpath
import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from helpers import SMOKE, write_experiment
from pretend_windows import pretend_windows
from study import MODULE

from benchmark import store
from benchmark.datasets import pairs
from benchmark.datasets.listing import list_folder
from benchmark.store import Store, file_name, write_text
from benchmark.store.folders import is_locked
from benchmark.store.live import Live, read_live
from zoomkit import paths


@pytest.fixture
def windows(monkeypatch, tmp_path):
    if sys.platform != "linux":
        pytest.skip("the simulation reads /proc")
    return pretend_windows(monkeypatch)


def test_a_run_deletes_and_replaces_nothing_that_it_has_open(study, windows, monkeypatch):
    monkeypatch.setattr(pairs, "_MOST_SMALL_BYTES", 0)  # Large pictures are mapped, and not loaded.
    scores = study.scores()
    for file in Path("runs/_store/pairs").glob("*.npy"):
        with file.open("ab") as damaged:
            damaged.write(b"!")
    assert study.scores() == scores
    assert {Path(path).parent.name for path in windows} == {"task-locks"}


@pytest.mark.slow
def test_commands_delete_nothing_that_they_have_open(study, cli, windows, monkeypatch):
    monkeypatch.setattr(pairs, "_MOST_SMALL_BYTES", 0)
    run = "run", write_experiment("e.yaml", MODULE, data="data", scales=[2]), *SMOKE
    for command in (
        (*run, "--dry-run"),
        ("check", "edsr"),
        run,
        (*run, "--train.steps=2"),
        ("export", "runs/e", "--what", "weights", "--to", "exported"),
        ("status",),
        ("clean", "--keep-last", "1", "--yes"),
    ):
        result = cli(*command)
        assert result.code == 0, result.err
    assert {Path(path).parent.name for path in windows} == {"task-locks"}


def test_a_record_that_is_being_read_is_replaced_once_it_is_closed(tmp_path, windows, monkeypatch):
    write_text(path := tmp_path / "record.json", "old")
    with path.open() as reader:
        monkeypatch.setattr(store, "time", SimpleNamespace(sleep=lambda seconds: reader.close()))
        write_text(path, "new")
    assert (path.read_text(), windows) == ("new", [str(path)])


def test_a_reader_of_its_progress_does_not_stop_a_training(windows, tmp_path):
    out = Store(tmp_path)
    Live(title="a", step=1, steps=3).save(out, "task")
    with (out.folder("live", "task") / "record.json").open():
        Live(title="a", step=2, steps=3).save(out, "task")
    assert read_live(out, "task").step == 1


@pytest.mark.parametrize("is_held", [False, True])
def test_a_lock_in_a_read_only_folder_is_tried_without_fcntl(windows, tmp_path, monkeypatch, is_held):
    def locking(descriptor, mode, size):
        if is_held:
            raise PermissionError

    (tmp_path / "lock").touch()
    monkeypatch.setitem(sys.modules, "fcntl", None)
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(locking=locking, LK_NBRLCK=4))
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert is_locked(tmp_path / "lock") == is_held


def test_names_that_windows_refuses_are_changed(windows):
    names = "aux", "NUL.png", "auxiliary", "end.", "a\tb", "d_x=1: a/b"
    assert list(map(file_name, names)) == ["aux_", "NUL_.png", "auxiliary", "end_", "a_b", "d_x=1_ a_b"]


def test_paths_on_drives_and_shares(monkeypatch, tmp_path):
    assert paths.path_of_uri((odd := tmp_path / os.fsdecode(b"50% \xff.png")).as_uri()) == odd
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath, fsdecode=os.fsdecode))
    for name in ("Path", "PurePath"):
        monkeypatch.setattr(paths, name, PureWindowsPath)
    assert paths.relative_path(r"C:\work\nets\a.py", r"C:\work\runs") == "../nets/a.py"
    assert paths.relative_path(r"D:\data\set", r"C:\work") == "D:/data/set"
    for path in map(PureWindowsPath, (r"C:\my data\é.png", r"\\server\share\a.png")):
        assert paths.path_of_uri(path.as_uri()) == path


def test_a_drive_that_numbers_no_folder_is_read_whole(tmp_path, monkeypatch):
    (tmp_path / "train/HR").mkdir(parents=True)
    (tmp_path / "train/HR/a.png").touch()
    stat = Path.stat
    monkeypatch.setattr(Path, "stat", lambda path, **options: os.stat_result((stat(path).st_mode, 0, *stat(path)[2:])))
    assert [file.name for folder in list_folder(tmp_path, None).walk(3) for file in folder.pictures] == ["a.png"]


def test_output_in_an_old_code_page_ends_no_command():
    code = "from benchmark.cli.sweeps import print_json; print('PSNR \\u2191'); print_json('\\xe9')"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert printed.splitlines() == [rb"PSNR \u2191", rb'"\u00e9"']
