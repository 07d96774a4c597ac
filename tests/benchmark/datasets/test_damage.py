"""Files that change while their names, sizes and dates do not."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import SMOKE, read_scores, save, texture, write_experiment, write_pair

from benchmark.datasets.listing import FileIndex
from benchmark.datasets.pairs import Pair, PairRecord, StoredPair, for_storage, is_whole, pixels_digest, save_pair
from benchmark.store import Store
from benchmark.store.migration.pairs import arrays_of_pair, sealed, upgrade_pair
from zoomkit import digests
from zoomkit.imaging.picture import Picture, to_unit


def zero_a_block(path, start=4096):
    times = path.stat()
    time.sleep(0.02)  # A file system's clock may tick only every 10 ms.
    with path.open("rb+") as file:
        file.seek(start)
        file.write(bytes(2048))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def stored_pair(out):
    store, target = Store(out), Picture(to_unit(texture(0).transpose(2, 0, 1)))
    save_pair(store, "key", Pair(Picture(target.pixels[:, ::2, ::2]), target, 2, target), {})
    return store, store.get("pairs", "key", PairRecord)


@pytest.fixture
def coarse_times(monkeypatch):
    """A disk on which all files have one date, as those that were unpacked or made read-only together have."""
    real = os.stat

    def stat(*arguments, **options):
        return os.stat_result(real(*arguments, **options)[:10], {"st_mtime_ns": 0, "st_ctime_ns": 0})

    monkeypatch.setattr(os, "stat", stat)


def test_folders_that_swap_names_are_told_apart(tmp_path, coarse_times):
    first, second = save(tmp_path / "a/x.bmp", texture(0, 32, 64)), save(tmp_path / "b/x.bmp", texture(1, 16, 128))
    assert first.stat().st_size == second.stat().st_size
    store = Store(tmp_path / "runs")
    index = FileIndex(tmp_path, store)
    before = store.digest(first), index.header(first).long_side
    index.save()
    first.parent.rename(tmp_path / "c")
    second.parent.rename(tmp_path / "a")
    assert store.digest(first) != before[0]
    assert (before[1], FileIndex(tmp_path, store).header(first).long_side) == (64, 128)


@pytest.mark.parametrize("shelf", ["pairs", "predictions"])
def test_a_zeroed_block_is_never_scored(cli, shelf):
    write_pair("d/test/LR/a.png", "d/test/HR/a.png", 0, scale=2)
    run = "run", write_experiment("e.yaml", {"method": "bicubic"}, data="d", scales=2), *SMOKE
    assert cli(*run).code == 0
    (file,) = Path("runs/_store", shelf).glob("*.npy")
    sound = file.read_bytes()
    zero_a_block(file, 12288)
    result = cli(*run, "--protocol=classic")
    assert (result.code, "is damaged" in result.err, file.read_bytes()) == (0, True, sound)
    assert cli(*run, "--protocol=classic", "--out", "fresh").code == 0
    assert [row["value"] for row in read_scores("runs/e")] == [row["value"] for row in read_scores("fresh/e")]


def test_a_pair_is_read_only_once_it_was_touched_and_then_only_once(tmp_path, monkeypatch):
    store, record = stored_pair(tmp_path / "runs")
    copy = Store(shutil.copytree(tmp_path / "runs", tmp_path / "copy"))
    assert is_whole(copy, "key", record)
    with monkeypatch.context() as patch:
        patch.setattr(digests, "_sha256", None)
        assert is_whole(store, "key", record)
        assert is_whole(copy, "key", record)
    zero_a_block(copy.arrays("pairs", "key"))
    assert not is_whole(copy, "key", record)


def test_the_migration_seals_an_old_pair_and_names_its_view(tmp_path):
    store, record = stored_pair(tmp_path)
    file, box = store.arrays("pairs", "key"), {"top": 2, "left": 4, "bottom": 34, "right": 36}
    old = record.model_dump(exclude={"seal", "views"}) | {"signature": "", "judged": False, "has_target": True}
    old |= {"overlap": box, "parallax": 3, "stored_bytes": file.stat().st_size}
    upgraded = PairRecord.model_validate(upgrade_pair(dict(old), file))
    assert (vars(upgraded.views["tele"].box), upgraded.views["tele"].margin) == (box, 3)
    assert upgraded.seal == record.seal
    assert upgrade_pair(old | {"stored_bytes": 1}, file)["seal"] is None


@pytest.mark.parametrize("brightness", [1, 0.9])
def test_the_migration_seals_no_prediction_that_is_damaged_already(tmp_path, brightness):
    pixels, file = brightness * to_unit(texture(0).transpose(2, 0, 1)), tmp_path / "key.npy"
    np.save(file, np.ascontiguousarray(for_storage(pixels)))
    old = {"sha256": pixels_digest(pixels), "stored_bytes": file.stat().st_size}
    assert sealed(dict(old), file)["seal"]["size"] == old["stored_bytes"]
    zero_a_block(file)
    assert sealed(dict(old), file)["seal"] is None


def test_a_pair_of_format_1_needs_every_file_that_it_promises(tmp_path):
    pair = StoredPair(stored_pair(tmp_path)[0], "key")
    np.save(tmp_path / "input.npy", pair.input.array.load())
    values = {"has_target": True, "overlap": None, "judged": False, "sensor": None}
    values["signature"] = pair.signature().tobytes().hex()
    with pytest.raises(FileNotFoundError):
        arrays_of_pair(values, tmp_path)
    np.save(tmp_path / "target.npy", pair.target.array.load())
    arrays = arrays_of_pair(values, tmp_path)
    assert np.array_equal(arrays["signature"], pair.signature())
