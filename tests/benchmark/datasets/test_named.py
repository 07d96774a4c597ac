"""Datasets by name: the shipped catalogue, a user's own, and when a folder counts as a published set."""

import csv
import io
import json
import shutil
import zipfile
from pathlib import Path
from statistics import fmean

import pytest
import yaml
from helpers import SMOKE, read_manifest, read_scores, save, texture, write_experiment, write_pair

from benchmark.config.loading import load_config
from benchmark.config.paths import portable
from benchmark.datasets.discover import discover
from benchmark.datasets.named.entries import Needed, dataset_catalogue, find_named
from benchmark.running.data import bundles_for, find_datasets
from benchmark.store import Store
from benchmark.store.downloads import cache_folder
from zoomkit.errors import UserError

BICUBIC, EDSR = {"method": "bicubic"}, {"method": "edsr"}


def files_of(name, *scales):
    return find_named(name).bundle(Needed(scales)).files


def test_the_catalogue_is_complete_at_every_scale():
    counts = {"Set5": 5, "Set14": 14, "BSD100": 100, "Urban100": 100, "DIV2K": 4}
    for name, count in counts.items():
        assert [len(files_of(name, scale)) for scale in (2, 3, 4)] == [count] * 3
    assert [len(files_of(name, 4)) for name in ("RealSR-crops", "DRealSR-crops", "RealSRSet")] == [200, 186, 20]
    assert files_of("Urban100", 2) == files_of("Urban100", 4)
    assert all("SRF_3" in file.name for file in files_of("Set14", 3))
    assert all(entry.citation.year and entry.licence for entry in dataset_catalogue().values())


def test_the_addresses_are_the_reference_ones(real_file):
    catalogue = dataset_catalogue()
    with real_file("reference/downloads.csv").open(encoding="utf-8") as file:
        listed = {tuple(row) for row in csv.reader(file) if row[0].lower() in catalogue}
    ours = {(own.name, f.url, str(f.size), f.sha256) for own in catalogue.values() for f in own.files}
    assert ours == listed


@pytest.mark.slow
def test_sets_by_name_give_the_published_bicubic_figures(cli, mirror):
    assert not mirror.add(files_of("Set5", 4) + files_of("Set14", 4))
    write_experiment("e.yaml", BICUBIC, data=["set5", "Set14"])
    dry = cli("run", "e.yaml", *SMOKE, "--dry-run")
    assert (dry.code, list(cache_folder().iterdir())) == (0, [])
    assert "Set14 (14 files, 5.0 MB; licence: none stated)" in dry.out
    assert cli("run", "e.yaml", *SMOKE).code == 0
    psnr = [row for row in read_scores("runs/e") if row["metric"] == "psnr"]
    means = [fmean(float(row["value"]) for row in psnr if name in row["dataset"]) for name in ("Set5", "Set14")]
    assert means == pytest.approx([28.43, 26.09], abs=0.01)
    assert {(own["shown_name"], own["split_origin"]) for own in read_manifest("runs/e")["datasets"]} == {
        ("Set5", "official"),
        ("Set14", "official"),
    }
    shutil.rmtree(cache_folder())
    assert "the cache lacks Set5" in cli("status").out
    assert not cache_folder().exists()


@pytest.mark.parametrize(("name", "count"), [("RealSR-crops", 100), ("DRealSR-crops", 93)])
def test_the_crops_are_whole_and_real(mirror, name, count):
    assert not mirror.add(files_of(name, 4))
    discover(name)
    save(files_of(name, 4)[0].path.with_name("stray.png"), texture(0))
    found = discover(name)
    assert (found.name, found.count("test"), found.split_origin, found.problems) == (name, count, "official", {})
    assert all(pair.capture.is_real and pair.scale == 4 for pair in found.candidates)
    assert discover(files_of(name, 4)[0].path.parents[1]).split_origin == "official"


def test_a_scale_that_it_lacks_is_said_before_any_download(cli, empty_mirror):
    write_experiment("e.yaml", BICUBIC)
    cli("run", "e.yaml", *SMOKE, "--data", "RealSR-crops", "--scales=2").refused("--scales=4")
    cli("run", "e.yaml", *SMOKE, "--data", "Set15").refused("Set15", "Set5, Set14")


def test_a_path_of_that_name_wins_and_a_name_stays_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Set5").mkdir()
    config = load_config({"rows": [BICUBIC]}, "smoke", {"data": ["Set5", "set14"], "train_data": "div2k"})
    assert load_config({"rows": [BICUBIC], "data": ["b100", "BSDS100"]}).experiment.data[0] == "BSD100"
    assert (config.experiment.data, config.experiment.train_data) == ((str(tmp_path / "Set5"), "Set14"), ("DIV2K",))
    assert portable({"data": list(config.experiment.data)}, tmp_path / "runs") == {"data": ["../Set5", "Set14"]}


@pytest.mark.parametrize(
    ("row", "keys", "wanted"),
    [
        (BICUBIC, {"data": "DIV2K"}, {"valid"}),
        (EDSR, {"data": "DIV2K"}, {"train", "valid"}),
        (EDSR, {"train_data": "DIV2K"}, {"train"}),
        (EDSR, {"data": "DIV2K", "train_data": "photos"}, {"valid"}),
    ],
)
def test_only_what_a_run_uses_is_downloaded(row, keys, wanted):
    (bundle,) = bundles_for(load_config({"rows": [row], "scales": 3, **keys}, "smoke"))
    assert {file.name for file in bundle.files} == {
        f"DIV2K_{split}_{kind}.zip" for split in wanted for kind in ("HR", "LR_bicubic_X3")
    }


def zipped(folder):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in folder.rglob("*.png"):
            archive.write(path, path.relative_to(folder.parent))
        archive.writestr("__MACOSX/0001.png", "junk")
    return content.getvalue()


@pytest.fixture
def extend(tmp_path, monkeypatch, empty_mirror):
    """Call it with the entries of a user's catalogue, whose `files` are paths to publish."""

    def published(path):
        name, content = (f"{path.name}.zip", zipped(path)) if path.is_dir() else (path.name, path.read_bytes())
        return empty_mirror.publish(name, content).model_dump(exclude_defaults=True)

    def write(**entries):
        values = {
            name: {"licence": "CC0"} | own | {"files": list(map(published, own["files"]))}
            for name, own in entries.items()
        }
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(values))
        monkeypatch.setenv("ZOOMBENCH_DATASETS", str(tmp_path / "mine.yaml"))

    return write


def test_archives_laid_out_as_div2ks(tmp_path, extend):
    for seed, (split, name) in enumerate([("train", "0001"), ("train", "0002"), ("train", "0003"), ("valid", "0801")]):
        write_pair(
            tmp_path / f"DIV2K_{split}_LR_bicubic_X4/X4/{name}x4.png", tmp_path / f"DIV2K_{split}_HR/{name}.png", seed
        )
    subsets = [own.model_dump(mode="json") for own in find_named("DIV2K").subsets if own.scales == (4,)]
    extend(Small={"files": list(tmp_path.glob("DIV2K*")), "subsets": subsets, "bicubic": True})

    def splits(**keys):
        dataset = find_datasets(load_config({"rows": [EDSR], **keys}, "smoke"), Store(tmp_path / "runs"))[-1]
        assert all(source.files[0].stem == f"{source.files[1].stem}x4" for source in dataset.sources)
        assert not dataset.problems
        return sorted(source.split for source in dataset.sources)

    assert splits(data="Small") == ["test", "train", "train", "validation"]
    assert splits(train_data="small") == ["train", "train", "validation"]


def test_a_users_archive_is_read_as_a_folder_is_and_fetched_ahead(cli, tmp_path, extend, empty_mirror):
    for seed, split in enumerate(("train", "train", "test")):
        write_pair(tmp_path / f"made/{split}/lq/{seed}.png", tmp_path / f"made/{split}/gt/{seed}.png", seed)
    extend(Mine={"files": [tmp_path / "made"]}, Broken={"files": [tmp_path / "made"], "subsets": [{"targets": "no"}]})
    listed = {entry["name"]: entry for entry in json.loads(cli("list", "datasets", "--json").out)}
    assert (listed["Mine"]["licence"], listed["Set5"]["bytes"]) == ("CC0", 851881)
    assert "no file's address ends in no" in listed["broken"]["description"]
    assert not list(cache_folder().iterdir())
    assert cli("download", write_experiment("e.yaml", BICUBIC, metrics="psnr"), "--data", "mine").code == 0
    shutil.rmtree(empty_mirror.folder)
    facts = json.loads(cli("inspect", "Mine", "--json").out)
    assert (facts["name"], facts["test"], facts["used"]) == ("Mine", ["2"], "6 of 6 files")


def test_score_takes_a_name_for_its_targets(cli, tmp_path, extend):
    for seed, name in enumerate("ab"):
        save(tmp_path / f"HR/{name}.png", texture(seed, 50, 50))
        save(tmp_path / f"out/{name}_mine.png", texture(seed + 2, 48, 48))
    files = [tmp_path / "HR"]
    extend(
        Mine={"files": files, "subsets": [{"targets": "HR.zip"}], "protocol": "classic"},
        Lone={"files": files, "subsets": [{"inputs": "HR.zip"}]},
    )
    cli("score", "out", "Mine").refused("--scale")
    cli("score", "out", "Lone", "--scale", "4").refused("no test targets")
    by_name = cli("score", "out", "mine", "--scale", "4", "--json")
    by_folder = cli("score", "out", "HR", "--scale", "4", "--protocol", "classic", "--json")
    assert json.loads(by_name.out) == json.loads(by_folder.out)


def test_a_plug_in_adds_datasets_with_a_list_of_files_as_a_spreadsheet_saves_it(tmp_path, monkeypatch, empty_mirror):
    file = empty_mirror.publish("a.png", save(tmp_path / "a.png", texture(0)).read_bytes())
    (tmp_path / "own.csv").write_bytes(
        f"\ufeffURL, SHA256,Size\r\n{file.url}, {file.sha256.upper()},\r\n,,\r\n".encode()
    )
    (tmp_path / "own.yaml").write_text("Own: {licence: CC0, files: own.csv, subsets: [{targets: '*'}]}")
    (tmp_path / "lab_sets.py").write_text(f"CATALOGUE = {str(tmp_path / 'own.yaml')!r}")
    (about := tmp_path / "lab_sets-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: lab_sets\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[zoombench.datasets]\nlab = lab_sets:CATALOGUE\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert discover("Own").splits == {"a": "test"}


def test_a_split_is_official_only_if_its_files_are_the_sets(real, tmp_path):
    assert [discover(real / "classic" / name).split_origin for name in ("Set5", "Set14")] == ["official"] * 2
    for seed in range(6):
        save(tmp_path / f"Set5/HR/{seed}.png", texture(seed, 32, 32))
    noise = discover(tmp_path / "Set5")
    assert (noise.split_origin, "not those that the name Set5" in noise.advice) == ("given", True)

    (tmp_path / "Set14/HR").mkdir(parents=True)
    for path in sorted((real / "classic/Set14").rglob("*HR.png"))[:3]:
        shutil.copy(path, tmp_path / "Set14/HR")
    three = discover(tmp_path / "Set14")
    assert (three.split_origin, three.notes[-1]) == ("given", "3 of Set14's 14 files")

    shutil.copytree(real / "classic/Set5/HR", tmp_path / "more/HR")
    assert discover(tmp_path / "more").split_origin == "official"
    save(tmp_path / "more/HR/own.png", texture(0, 32, 32))
    assert discover(tmp_path / "more").split_origin == "given"
    assert discover(real / "pairs/RealSR_crop128").notes[-1] == "196 of RealSR-crops's 200 files"


def test_selfexsrs_urban100_is_scored_at_full_size_at_x2(tmp_path):
    for seed in (1, 2):
        for scale, size in ((2, (32, 48)), (4, (64, 96))):
            start = f"{tmp_path}/Urban100/image_SRF_{scale}/img_00{seed}_SRF_{scale}"
            write_pair(Path(f"{start}_LR.png"), Path(f"{start}_HR.png"), seed, scale, size=size)
    found = discover(tmp_path / "Urban100")
    at_x2 = [[file.name for file in pair.capture.files] for pair, _ in found.at([2])]
    assert at_x2 == [["img_001_SRF_4_HR.png"], ["img_002_SRF_4_HR.png"]]
    assert len(found.files.unused) == 4
    with pytest.raises(UserError, match=r"half the size.*the name Urban100"):
        discover(tmp_path / "Urban100/image_SRF_2")
