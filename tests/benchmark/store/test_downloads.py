import errno
import io
import json
import random
import socket
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import safetensors.numpy
from helpers import save, texture
from mirrors import Host, remote
from pydantic import ValidationError

from benchmark.scoring import availability
from benchmark.store.downloads import (
    Bundle,
    DownloadError,
    NotDownloaded,
    RemoteFile,
    WrongFile,
    cache_folder,
    changed,
    fetch,
    no_downloads,
)
from zoomkit.nets import pretrained

CONTENT = random.Random(0).randbytes(1_200_000)


@pytest.fixture
def host(empty_mirror, monkeypatch):
    monkeypatch.delenv("ZOOMBENCH_MIRROR")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Host() as server:
        yield server
        server.shutdown()


def get(file):
    (path,) = fetch(Bundle("thing", "MIT", (file,)))
    return path


def refusal(file, kind=DownloadError):
    with pytest.raises(kind) as raised:
        get(file)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def cached():
    return [path for path in cache_folder().rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_size_and_licence_are_shown_and_a_file_is_downloaded_once(host, capfd):
    file = host.publish("a/w.pth", CONTENT)
    assert get(file) == cache_folder() / "127.0.0.1/a/w.pth"
    assert "thing (1.2 MB; licence: MIT)" in capfd.readouterr().err
    assert get(file).read_bytes() == CONTENT
    assert len(host.requests) == 1
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("served", "words"),
    [
        (CONTENT[:1000], "only 1,000 of its 1,200,000 bytes"),
        (CONTENT + b"more", "over 1,200,000 bytes"),
        (CONTENT[::-1], "another SHA-256"),
        (None, "HTTP 404"),
    ],
    ids=["truncated", "longer", "wrong", "missing"],
)
def test_a_bad_download_leaves_nothing_and_the_next_succeeds(host, served, words):
    file = host.publish("w.pth", CONTENT)
    host.files["/w.pth"] = served
    assert words in refusal(file)
    assert not cached()
    host.files["/w.pth"] = CONTENT
    assert get(file).read_bytes() == CONTENT


@pytest.mark.parametrize("has_ranges", [True, False])
def test_an_interrupted_download_is_resumed(host, has_ranges):
    file, host.cut_after, host.has_ranges = host.publish("w.pth", CONTENT), 700_000, has_ranges
    assert "cut off" in refusal(file)
    assert not file.path.exists()
    host.cut_after = None
    assert get(file).read_bytes() == CONTENT
    assert [start > 600_000 for _, start in host.requests] == [False, has_ranges]


@pytest.mark.parametrize("left", [b"x" * 500, CONTENT + b"x", CONTENT], ids=["wrong", "longer", "whole"])
def test_whatever_an_earlier_try_left_does_no_harm(host, left):
    file, host.cut_after = host.publish("w.pth", CONTENT), 700_000
    refusal(file)
    (unfinished,) = cached()
    unfinished.write_bytes(left)
    host.cut_after = None
    assert get(file).read_bytes() == CONTENT


def test_a_host_that_does_not_answer_is_named_without_its_password(host, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ZOOMBENCH_MIRROR", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        message = refusal(host.publish("w.pth", CONTENT))
    assert "ZOOMBENCH_CACHE" in message
    assert "secret" not in message


@pytest.mark.parametrize("content", [b"small", CONTENT], ids=["small", "large"])
def test_a_cached_file_that_changes_is_fetched_again(host, content, capfd):
    bundle = Bundle("thing", "MIT", (file := host.publish("w.pth", content),))
    get(file)
    assert not changed(bundle)
    (other := file.path.with_name("other")).write_bytes(b"?" + content[1:])
    other.replace(file.path)
    assert changed(bundle) == [file.path]
    assert get(file).read_bytes() == content
    assert "not as it was published" in capfd.readouterr().err


def test_several_at_once_download_each_file_once(host, capfd):
    bundle = Bundle("thing", "MIT", tuple(host.publish(f"{n}.pth", CONTENT[n:]) for n in range(3)))
    with ThreadPoolExecutor(4) as pool:
        assert all(paths[0].read_bytes() == CONTENT for paths in pool.map(fetch, [bundle] * 4))
    assert len(host.requests) == 3
    assert "not as it was published" not in capfd.readouterr().err


def test_a_mirror_is_the_only_source(host, empty_mirror, monkeypatch):
    file = host.publish("a%20b.pth", CONTENT)
    monkeypatch.setenv("ZOOMBENCH_MIRROR", str(empty_mirror.folder))
    assert str(empty_mirror.folder / "127.0.0.1" / "a b.pth") in refusal(file)
    monkeypatch.setenv("ZOOMBENCH_MIRROR", f"{host.url}/mirror/")
    host.files["/mirror/127.0.0.1/a b.pth"] = CONTENT
    assert get(file).read_bytes() == CONTENT
    assert host.requests == [("/mirror/127.0.0.1/a%20b.pth", 0)]


def test_the_beginning_of_a_digest_is_checked(host):
    whole = host.publish("w.pth", CONTENT)
    refusal(RemoteFile(url=whole.url, sha256="0" * 8), WrongFile)
    assert get(RemoteFile(url=whole.url, sha256=whole.sha256[:8].upper())).read_bytes() == CONTENT


def test_some_commands_download_nothing(host):
    file = host.publish("w.pth", CONTENT)
    with no_downloads():
        assert "1.2 MB" in refusal(file, NotDownloaded)
    assert not host.requests
    get(file)
    with no_downloads():
        assert get(file).exists()


def test_a_file_to_fetch_by_hand_gets_its_page_and_its_place(host):
    file = remote(f"{host.url}/view?id=1", CONTENT, by_hand="w.pth")
    assert f"from {file.url} and save it as {file.path}" in refusal(file)
    file.path.parent.mkdir()
    file.path.write_bytes(b"another")
    refusal(file, WrongFile)
    assert file.path.read_bytes() == b"another"
    file.path.write_bytes(CONTENT)
    assert get(file) == file.path
    assert not host.requests


def test_a_mirror_that_lacks_a_file_to_fetch_by_hand_names_its_page(host, monkeypatch):
    monkeypatch.setenv("ZOOMBENCH_MIRROR", host.url)
    file = remote("https://example.invalid/view", CONTENT, by_hand="w.pth")
    assert f"from {file.url} and save it as {file.path}" in refusal(file)


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES])
def test_a_read_only_cache_serves_what_it_has_and_names_what_it_lacks(empty_mirror, monkeypatch, code):
    there, lacking = empty_mirror.publish("a", CONTENT), empty_mirror.publish("b", b"b")
    get(there)
    there.path.touch()  # Its digest is now taken again, and cannot be noted.

    def refuse(path, *arguments):
        raise OSError(code, "", str(path))

    monkeypatch.setattr("os.mkdir", refuse)
    monkeypatch.setattr("pathlib.Path.is_dir", lambda path: False)
    assert get(there) == there.path
    assert "the cache lacks thing" in refusal(lacking)


def test_a_backbone_is_announced_only_before_its_download(empty_mirror, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(availability, "locate", lambda name: None)
    availability.fetch_backbone("alexnet")
    assert "244 MB; licence" in capsys.readouterr().err
    monkeypatch.setattr(availability, "is_cached", lambda name: True)
    availability.fetch_backbone("alexnet")
    assert not capsys.readouterr().err


@pytest.mark.parametrize("path", ["", "a/", "../a", "a/%2e%2e/%2e%2e/b", "a%5Cb"])
def test_an_address_cannot_lead_out_of_the_cache(path):
    with pytest.raises(ValidationError, match="names no file"):
        remote(f"https://example.invalid/{path}", b"")


def archive(kind, name, link=""):
    content = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(content, "w") as zipped:
            zipped.writestr(name, b"pixels")
    else:
        entry = tarfile.TarInfo(name)
        entry.size, entry.type, entry.linkname = (0, tarfile.SYMTYPE, link) if link else (6, tarfile.REGTYPE, "")
        with tarfile.open(fileobj=content, mode="w:gz") as tarred:
            tarred.addfile(entry, io.BytesIO(b"pixels"))
    return content.getvalue()


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_an_archive_is_unpacked_and_again_if_its_files_change(empty_mirror, kind):
    file = empty_mirror.publish("set", archive(kind, "HR/a.png"), unpack=True)
    picture = get(file) / "HR/a.png"
    assert picture.read_bytes() == b"pixels"
    picture.write_bytes(b"edited!")
    (empty_mirror.folder / file.place).unlink()
    get(file)
    assert picture.read_bytes() == b"pixels"


@pytest.mark.parametrize(
    ("kind", "name", "link"),
    [("zip", "../a", ""), ("tar", "b/../../a", ""), ("tar", "{tmp}/a", ""), ("zip", "..\\a", ""), ("tar", "a", "..")],
)
def test_an_archive_cannot_write_outside_its_folder(empty_mirror, tmp_path, kind, name, link):
    file = empty_mirror.publish("set", archive(kind, name.format(tmp=tmp_path), link), unpack=True)
    assert "was not unpacked" in refusal(file)
    assert cached() == [file.saved_as]
    assert not list(tmp_path.iterdir())


def test_backbones_too_come_only_from_the_mirror(empty_mirror, monkeypatch, tmp_path):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setitem(pretrained.REPOSITORIES, "tiny", "nobody/tiny")
    locate, place = pretrained.locate.__wrapped__, "huggingface.co/nobody/tiny/resolve/main/model.safetensors"
    for name, words in {"tiny": place, "alexnet": "in the mirror as download.pytorch.org/"}.items():
        with pytest.raises(pretrained.MissingWeights, match=words):
            locate(name)
    (empty_mirror.folder / place).parent.mkdir(parents=True)
    weights = safetensors.numpy.save({"weight": texture(0, 8, 8)})
    (empty_mirror.folder / place).write_bytes(weights[:-1])
    with pytest.raises(pretrained.MissingWeights):
        locate("tiny")
    (empty_mirror.folder / place).write_bytes(weights)
    assert locate("tiny").read_bytes() == weights
    assert pretrained.is_cached("tiny")


def test_the_command_line_says_it_in_one_line_and_then_succeeds(cli, host, monkeypatch, tmp_path):
    content = save(tmp_path / "a.png", texture(0, 32, 32)).read_bytes()
    entry = {"licence": "CC0", "files": [host.publish("a.png", content).model_dump()], "subsets": [{"targets": "*"}]}
    (tmp_path / "own.yaml").write_text(json.dumps({"Own": entry}))
    monkeypatch.setenv("ZOOMBENCH_DATASETS", str(tmp_path / "own.yaml"))
    host.files["/a.png"] = content[::-1]
    cli("inspect", "Own").refused("a.png", "SHA-256")
    host.files["/a.png"] = content
    assert "used: 1 of 1 files" in cli("inspect", "Own").out
