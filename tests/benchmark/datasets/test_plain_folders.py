"""The plainest folders work as they are, and where one is refused, the advised remedy works."""

import json
import shutil

import pytest
from helpers import SMOKE, photo_folder, read_scores, save, texture, write_experiment, write_pair
from PIL import Image

from benchmark.datasets.discover import discover
from zoomkit.errors import UserError
from zoomkit.imaging.names import match_names

EDSR = {"method": "edsr"}


def write_pairs(root, low, high, names, **options):
    for seed, name in enumerate(names):
        write_pair(root / low.format(name), root / high.format(name), seed, size=(96, 96), **options)
    return {(low.format(name), high.format(name)) for name in names}


def pairs_in(root):
    return {tuple(file.relative_to(root).as_posix() for file in p.capture.files) for p in discover(root).candidates}


@pytest.mark.parametrize("folders", [("LR", "HR"), ("small", "large")])
@pytest.mark.parametrize(
    "forms", [("Canon_00{}", "Nikon_00{}"), ("photo{}", "photo{}_flip"), ("{}_left", "{}_right", "{}_top")]
)
def test_equal_names_pair_before_any_guessing(tmp_path, folders, forms):
    names = [form.format(number) for form in forms for number in range(4)]
    written = write_pairs(tmp_path, *(f"{folder}/{{}}.png" for folder in folders), names)
    assert pairs_in(tmp_path) == written
    (tmp_path / "dataset.yaml").write_text("{{inputs: {}, targets: {}}}".format(*folders))
    assert pairs_in(tmp_path) == written


def test_no_rule_gives_an_equal_name_another_partner():
    canon, nikon = ({f"{camera}_{number}" for number in range(5)} for camera in ("canon", "nikon"))
    assert match_names(canon, canon - {"canon_4"} | nikon) == {name: name for name in canon - {"canon_4"}}


def test_a_flipped_copy_stays_in_its_originals_split(tmp_path):
    write_pairs(tmp_path, "LR/{}.png", "HR/{}.png", ["a", "a_flip", "b", "b_rot90_hflip", "back_flip"])
    assert set(discover(tmp_path).splits) == {"a", "b", "back_flip"}


@pytest.mark.parametrize(
    ("forms", "options", "remedy"),
    [
        ([("noisy/{}.png", "clean/{}.png")], {"enlarged": True}, "{inputs: noisy, targets: clean}"),
        ([("LR/{}.png", "a/{}.png"), ("LR/{}.png", "b/{}.png")], {}, "{inputs: LR, targets: a}"),
        ([("LR_a/{}.png", "HR/{}.png"), ("LR_b/{}.png", "HR/{}.png")], {}, "{inputs: LR_a, targets: HR}"),
        ([("LR/{}_a.png", "HR/{}.png"), ("LR/{}_b.png", "HR/{}.png")], {}, "{inputs: LR/*_a.png, targets: HR}"),
        (
            [("LR/a{}.png", "HR/b{}.png")],
            {},
            "pairs: [{input: LR/a1.png, target: HR/b1.png}, {input: LR/a2.png, target: HR/b2.png}]",
        ),
    ],
)
def test_the_advised_remedy_works(tmp_path, forms, options, remedy):
    meant, *_ = [write_pairs(tmp_path, low, high, "12", **options) for low, high in forms]
    with pytest.raises(UserError, match=r"in a dataset file|list the pairs"):
        discover(tmp_path)
    (tmp_path / "dataset.yaml").write_text(remedy)
    assert pairs_in(tmp_path) == meant


def test_a_folder_of_targets_alone_trains(cli, tmp_path):
    photo_folder(tmp_path / "mine/HR")
    save(tmp_path / "scored/HR/a.png", texture(20, 64, 64))
    write_experiment("e.yaml", EDSR, data="scored", train_data="mine")
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert {(row["train_data"], bool(row["value"])) for row in read_scores("runs/e")} == {("mine (simulated)", True)}


def test_whatever_is_only_given_for_training_trains_unless_it_is_set_apart(tmp_path):
    write_pairs(tmp_path / "by scale", "LR_bicubic/X4/{}x4.png", "HR/{}.png", "abc")
    assert discover(tmp_path / "by scale", is_for_training=True).count("train") == 2
    photo_folder(tmp_path / "parted/HR/train")
    save(tmp_path / "parted/HR/test/a.png", texture(9, 32, 32))
    assert discover(tmp_path / "parted", is_for_training=True).splits["a"] == "test"


def test_a_row_that_cannot_train_on_train_data_stops_the_run_before_any_work(cli, tmp_path):
    save(tmp_path / "scored/HR/a.png", texture(20, 64, 64))
    write_pairs(tmp_path / "x2", "LR/{}.png", "HR/{}.png", "abc", scale=2)
    write_experiment("e.yaml", {"method": "bicubic"}, EDSR, data="scored", train_data="x2", scales=[2, 4])
    cli("run", "e.yaml", *SMOKE).refused("EDSR", "x4", "train_data")
    assert not (tmp_path / "runs/_store/pairs").exists()


@pytest.mark.parametrize(
    "folders",
    [
        {"a": "pairs/DRealSR_crop128", "b": "pairs/City100", "rest_of": "rest_of"},
        {"rest_of": "rest_of"},
        {"a": "pairs/DRealSR_crop128", "b": "classic/Set5"},
        {"a": "pairs/RealSR_crop128", "b": "pairs/RealSR_NTIRE2019"},
        {"Set5": "classic/Set5", "b": "pairs/RealSR_NTIRE2019"},
    ],
)
def test_several_datasets_in_one_folder_are_refused(real, tmp_path, folders):
    for name, folder in folders.items():
        (tmp_path / name).symlink_to(real / folder)
    with pytest.raises(UserError, match="several datasets"):
        discover(tmp_path)


def test_one_dataset_in_two_folders_is_read_whole(real, tmp_path):
    (tmp_path / "a").symlink_to(real / "pairs/DRealSR_crop128")
    shutil.copytree(real / "rest_of/DRealSR_crop128", tmp_path / "b", copy_function=shutil.copyfile)
    found = discover(tmp_path)
    assert (found.count("test"), found.split_origin) == (93, "official")


def test_jpegs_under_their_other_endings_are_used(cli, tmp_path):
    (tmp_path / "data/HR").mkdir(parents=True)
    for seed, ending in enumerate(("jpg", "jfif", "JPE", "mpo")):
        Image.fromarray(texture(seed, 32, 32)).save(tmp_path / f"data/HR/{seed}.{ending}", "JPEG")
    facts = json.loads(cli("inspect", "data", "--json").out)
    assert (facts["used"], facts["problems"]) == ("4 of 4 files", [])
