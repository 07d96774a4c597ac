"""Looking into an output folder."""

from filelock import FileLock

from benchmark.store.folders import files_in, is_locked


def test_a_lock_can_be_seen_without_the_right_to_write(tmp_path, monkeypatch):
    with FileLock(path := tmp_path / "lock"):
        monkeypatch.setattr("os.access", lambda *arguments: False)
        monkeypatch.setattr("benchmark.store.folders.FileLock", None)
        assert is_locked(path)
    path.touch()
    assert not is_locked(path)


def test_files_are_found_through_links_but_not_in_stores_or_other_output_folders(tmp_path):
    for folder in (
        "out/a/b",
        "out/_store/parts",
        "out/other/_store",
        "out/other/run",
        "disk/run",
        "far/_store",
        "far/run",
    ):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "wanted").touch()
    (tmp_path / "out/archive").symlink_to(tmp_path / "disk")
    (tmp_path / "out/theirs").symlink_to(tmp_path / "far/run")
    (tmp_path / "out/a/loop").symlink_to(tmp_path / "out")
    assert set(files_in(tmp_path / "out", "wanted")) == {
        tmp_path / "out/a/b/wanted",
        tmp_path / "out/archive/run/wanted",
    }
