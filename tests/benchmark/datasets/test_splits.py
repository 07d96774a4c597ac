"""No picture changes its split, or is dropped, because of a word in its path."""

from pathlib import Path

import pytest
from helpers import SMOKE, photo_folder, read_manifest, read_scores, write_experiment, write_pair

from benchmark.datasets.discover import find_dataset
from benchmark.datasets.simulated import Simulation


def write(root, pattern, *names, first_seed=0):
    """`pattern` has `{kind}` for LR or HR, and `{name}`."""
    for seed, name in enumerate(names, start=first_seed):
        low, high = (root / pattern.format(kind=kind, name=name) for kind in ("LR", "HR"))
        write_pair(low, high, seed, size=(64, 64))


def find(folder):
    return find_dataset(folder, Simulation(training_pairs=1), [4])


def scored_scenes(dataset):
    return sorted(source.scene for source in dataset.select("test", 4))


def test_a_scenes_name_does_not_choose_its_split(tmp_path):
    write(tmp_path, "train/{kind}/{name}/001.png", "test_chart", "garden")
    write(tmp_path, "test/{kind}/{name}/001.png", "train_station", "harbour", first_seed=2)
    dataset = find(tmp_path)
    assert (len(dataset.sources), scored_scenes(dataset)) == (4, ["harbour/001", "train_station/001"])


def test_a_scenes_name_does_not_choose_its_role(tmp_path):
    write(tmp_path, "test/{kind}/{name}/001.png", "low_light", "high_iso", "zoom_in")
    dataset = find(tmp_path)
    assert (scored_scenes(dataset), dataset.problems) == (["high_iso/001", "low_light/001", "zoom_in/001"], {})


def test_a_list_without_splits_follows_its_folders(tmp_path):
    places = {name: "train" if name < "f" else "test" for name in "abcdefgh"}
    for seed, (name, split) in enumerate(places.items()):
        write(tmp_path, split + "/{kind}/{name}.png", name, first_seed=seed)
    lines = (f"{split}/LR/{name}.png,{split}/HR/{name}.png" for name, split in places.items())
    (tmp_path / "pairs.csv").write_text("\n".join(("input,target", *lines)))
    assert scored_scenes(find(tmp_path)) == ["f", "g", "h"]


@pytest.mark.parametrize(
    ("folder", "pattern"), [("tiles", "test_{kind}/city_x{name}_y0.png"), ("bicycles", "{kind}_x4/{name}.png")]
)
def test_own_pairs_pass_for_no_published_set(tmp_path, folder, pattern):
    write(tmp_path / folder, pattern, "1024", "2048")
    dataset = find(tmp_path / folder)
    assert (len(dataset.sources), dataset.simulated, dataset.split_origin) == (2, False, "user's")


def test_no_test_set_is_taken_from_training_data(cli, tmp_path):
    write(tmp_path / "many", "{kind}/{name}.png", *"abcdefghij")
    write(tmp_path / "held", "test/{kind}/{name}.png", "z", first_seed=20)
    write_experiment("e.yaml", {"method": "edsr"}, train={"patch": 16, "steps": 1})
    assert cli("run", "e.yaml", *SMOKE, "--data", "held", "--train_data=many").code == 0
    (part,) = read_manifest("runs/e")["parts"].values()
    assert len(part["record"]["pairs"]) == 9  # The tenth validates.
    Path("many/dataset.yaml").write_text("split: train")
    assert scored_scenes(find(tmp_path / "many")) == []


def test_results_beside_a_dataset_file_are_not_scored(cli, tmp_path):
    photo_folder(tmp_path, 3)
    Path("set.yaml").write_text("{targets: ., split: test}")
    run = "run", write_experiment("e.yaml", {"method": "bicubic"}), *SMOKE, "--data", "set.yaml"
    assert [cli(*run).code for _ in range(2)] == [0, 0]
    assert {row["image"] for row in read_scores("runs/e")} == {"scene0", "scene1", "scene2"}
