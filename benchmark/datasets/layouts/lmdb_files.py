"""BasicSR's lmdb databases, whose values are picture files. They are unpacked into the cache and read from there."""

import shutil
from pathlib import Path, PurePosixPath

from filelock import FileLock

from benchmark.store import key_of, write_text
from benchmark.terminal import say, working
from zoomkit.digests import stamp_of
from zoomkit.errors import UserError
from zoomkit.paths import cache_folder


def is_lmdb(folder: Path) -> bool:
    return (folder / "data.mdb").is_file()


def unpacked(database: Path) -> Path:
    """Returns the folder of its pictures, which is written again if the database has changed."""
    listing = database / "meta_info.txt"
    if not listing.is_file():
        raise UserError(f"{database} lacks the meta_info.txt that lists its pictures: restore that file.")
    home = cache_folder() / "lmdb" / key_of(database.resolve().as_uri())
    folder, mark = home / database.resolve().stem, home / ".stamp"
    stamp = key_of(stamp_of(database / "data.mdb"), stamp_of(listing))
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / ".lock"):
        if not (mark.is_file() and mark.read_text("utf-8") == stamp and folder.is_dir()):
            say(f"Unpacking {database} into {folder}.")
            mark.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            _unpack(database, listing, folder)
            write_text(mark, stamp)
    return folder


def _unpack(database: Path, listing: Path, folder: Path) -> None:
    try:
        import lmdb
    except ImportError:
        raise UserError(f"{database} is an lmdb database: run `pip install lmdb`.") from None
    # A line is a key with the ending .png, and then the picture's shape.
    names = [line.partition(" (")[0].strip() for line in listing.read_text("utf-8-sig").splitlines() if line.strip()]
    folder.mkdir()
    try:
        with lmdb.open(str(database), readonly=True, lock=False) as opened, opened.begin() as reading:
            for name in working(names, "unpack"):
                picture, file = reading.get(str(PurePosixPath(name).with_suffix("")).encode()), folder / name
                if picture is None or not file.resolve().is_relative_to(folder.resolve()):
                    raise UserError(f"{listing} names {name}, which is no picture in that database: correct it.")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(picture)
    except lmdb.Error as error:
        raise UserError(f"{database} cannot be read ({error}): make it again.") from error
