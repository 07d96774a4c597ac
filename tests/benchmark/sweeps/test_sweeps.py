"""Sweeps: through the real W&B agent, and without a server."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from helpers import SMOKE, photo_folder, read_scores, stamps, write_experiment
from user_method import edit
from wandb_doubles import offline_runs, wandb_records

from benchmark.sweeps.file import read_sweep
from benchmark.sweeps.trial import shown_values, trial_config
from benchmark.yaml_files import shipped

SMALL = "--profile=smoke", "--data", "mine", "--train.steps=2"


@pytest.fixture(autouse=True)
def data(tmp_path):
    photo_folder(tmp_path / "mine")


def sweep_file(path, parameters, **keys):
    Path(path).write_text(
        yaml.safe_dump(yaml.safe_load(shipped("sweeps")["subspaces"].read_text()) | {"parameters": parameters} | keys)
    )
    return path


def validation_scores(history, metric="psnr"):
    return [row[f"validation/{metric}"] for row in history if f"validation/{metric}" in row]


@pytest.mark.slow
def test_an_agent_stops_a_hopeless_trial_as_it_trains(cli, server, tmp_path):
    """The trial of a million steps can end only by being stopped. The sweep's metric is not the first by default."""
    fixed = {"profile": "smoke", "data": "mine", "method": "edsr", "train.validate_every": 2}
    parameters = {key: {"value": value} for key, value in fixed.items()} | {"train.steps": {"values": [10**6, 4]}}
    early = {"type": "hyperband", "min_iter": 3}
    sweep_file("s.yaml", parameters, early_terminate=early, metric={"name": "validation/ssim", "goal": "maximize"})
    server.is_hopeless = lambda history: len(validation_scores(history)) > 3 and "train/loss" in str(history)
    subprocess.run(["wandb", "sweep", "s.yaml"], check=True, timeout=60)
    subprocess.run(["wandb", "agent", "lab/zoombench/abc123"], check=True, timeout=200)
    assert len(validation_scores(server.history("run0"), "ssim")) > 3
    best = yaml.safe_load((tmp_path / "runs/sweep-abc123/sweep-abc123-best.yaml").read_text())
    assert best["metrics"][0] == "ssim"
    assert len(stamps("runs", "parts")) == 1


@pytest.mark.slow
def test_a_local_sweep_stops_its_hopeless_trials(cli):
    rates = {"method": {"value": "edsr"}, "train.lr": {"values": [1e-2, 1e-9, 1e-10]}}
    sweep_file("s.yaml", rates, early_terminate={"type": "hyperband", "min_iter": 3, "eta": 2})
    sweep = "sweep", "s.yaml", *SMALL, "--train.steps=18", "--json"
    for mode in ("disabled", "offline", "offline"):  # What was stopped before is logged too, and only once.
        printed = cli(*sweep, "--wandb", mode)
        result = json.loads(printed.out)
        assert (result["stopped"], result["failed"], result["best"]["values"]["train.lr"]) == (2, 0, 1e-2)
        assert all(f"train.lr={lr} " in printed.err for lr in (1e-2, 1e-9, 1e-10))
        assert printed.err.count("stopped early, at validation psnr") == 2
    assert "The best of 3 trials" in Path("runs/sweep-s/sweep-s-best.yaml").read_text()
    runs = {name.partition(",")[0]: history for name, (_, history, _) in offline_runs().items()}
    steps = {name: [row["_step"] for row in history if "train/loss" in row] for name, history in runs.items()}
    assert (len(offline_runs()), steps.pop("train.lr=0.01")) == (3, list(range(1, 19)))
    assert all(own[0] == 1 and own[-1] < 18 for own in steps.values())
    assert all(len(validation_scores(history)) >= 3 for history in runs.values())
    assert len(stamps("runs", "parts")) == 1
    assert "trials   3 done" in cli("status").out

    stopped = {path: path.read_text() for path in Path("runs/sweep-s/scores").iterdir()}
    photo_folder(Path("mine"), 5)
    assert json.loads(cli(*sweep, "--wandb", "disabled").out)["stopped"] == 2
    assert all(path.read_text() != before for path, before in stopped.items())  # Each was judged again.


@pytest.mark.slow
def test_a_sweep_that_stops_seven_of_eight_trials_shows_eight_runs_beside_the_users_own(cli, server, users_run):
    rates = [1e-2, *(10.0**-power for power in range(9, 16))]
    parameters = {"method": {"value": "edsr"}, "train.lr": {"values": rates}}
    sweep_file("s.yaml", parameters, early_terminate={"type": "hyperband", "min_iter": 6, "eta": 9})
    mine = users_run(mode="online")
    result = cli("sweep", "s.yaml", *SMALL, "--train.steps=18", "--wandb", "online", "--json")
    assert json.loads(result.out)["stopped"] == 7
    trials = {server.runs[run]["displayName"].partition(",")[0]: run for run in server.of_type("trial")}
    assert (len(server.runs), list(trials)) == (9, [f"train.lr={rate:.3g}" for rate in rates])
    for rate, run in zip(rates, trials.values(), strict=True):
        assert json.loads(server.runs[run]["config"])["train.lr"]["value"] == rate
        assert len(validation_scores(server.history(run))) >= 3
        assert [row["_step"] for row in server.history(run) if "train/loss" in row][:3] == [1, 2, 3]
    mine.log({"mine": 1})
    mine.finish()
    assert [row.get("mine") for row in server.history(mine.id)] == [1]


@pytest.mark.slow
def test_a_stopped_trial_is_judged_again_once_its_code_computes_otherwise(cli, project, monkeypatch):
    edit("arch.py", "return GAIN *", 'return float(__import__("os").environ.get("BOOST", 1)) * GAIN *')
    rates = {"method": {"value": "mine.py"}, "train.lr": {"values": [1e-2, 1e-9]}}
    sweep_file("s.yaml", rates, early_terminate={"type": "hyperband", "min_iter": 3, "eta": 2})
    trainings = []
    for boost in ("1", "1", "2"):
        monkeypatch.setenv("BOOST", boost)
        result = cli("sweep", "s.yaml", *SMALL, "--train.steps=18", "--wandb", "disabled", "--json")
        assert json.loads(result.out)["stopped"] == 1
        trainings.append({path: path.read_text() for path in Path("runs/sweep-s/scores").iterdir()})
    assert trainings[0] == trainings[1]
    assert all(trainings[2][path] != text for path, text in trainings[1].items())


@pytest.mark.slow
def test_two_real_agents_run_a_grid(cli, server, tmp_path):
    fixed = {"profile": "smoke", "data": "mine", "train.steps": 2, "train.lr": 1e-05, "bicubic_skip": False}
    parameters = {key: {"value": value} for key, value in fixed.items()}
    sweep_file("s.yaml", parameters | {"d_x": {"values": [2, 3]}, "d_k": {"values": [0, 2]}})
    subprocess.run(["wandb", "sweep", "s.yaml"], check=True, timeout=60)
    agents = [subprocess.Popen(["wandb", "agent", "lab/zoombench/abc123"]) for _ in range(2)]
    try:
        assert [agent.wait(200) for agent in agents] == [0, 0]
    finally:
        for agent in agents:
            agent.kill()

    assert cli("tables", "sweep-abc123").code == 0
    rows = [row for row in read_scores("runs/sweep-abc123") if row["metric"] == "psnr"]
    assert {row["split"] for row in rows} == {"validation"}
    recorded = {frozenset(row["variant"].split()): float(row["value"]) for row in rows}
    at_server = {
        frozenset(f"{key}={given[key]['value']}" for key in ("d_x", "d_k")): validation_scores(server.history(name))[-1]
        for name, given in server.given.items()
    }
    assert len(recorded) == 4
    assert {frozenset(run["displayName"].partition(",")[0].split()) for run in server.runs.values()} == set(recorded)
    assert at_server == pytest.approx(recorded)
    assert (tmp_path / "runs/sweep-abc123/table.md").read_text().count("d\\_x=") == 4
    assert len(stamps("runs", "parts")) == 4  # two generators of each kind serve the four trials
    chosen = yaml.safe_load((tmp_path / "runs/sweep-abc123/sweep-abc123-best.yaml").read_text())["rows"][1]["settings"]
    assert recorded[frozenset({f"d_x={chosen['d_x']}", f"d_k={chosen['d_k']}"})] == max(recorded.values())


@pytest.mark.slow
def test_an_outage_costs_no_result(cli, server):
    server.down = True
    write_experiment("e.yaml", {"method": "bicubic"}, data="mine")
    result = cli("run", "e.yaml", *SMOKE, "--wandb", "online")
    assert (result.code, "W&B logging stopped" in result.err) == (0, True)
    assert all(row["value"] for row in read_scores("runs/e"))
    server.down = False
    assert "Logged 2 W&B runs online" in cli("run", "e.yaml", *SMOKE, "--wandb", "online").err


@pytest.mark.slow
def test_each_trial_is_one_closed_run_and_a_sweep_resumes(cli, tmp_path):
    sweep_file("s.yaml", {"d_x": {"values": [0, 2]}, "train": {"parameters": {"lr": {"values": [1e-3, 2e-3]}}}})
    assert cli("sweep", "s.yaml", *SMALL, "--count", 2).code == 0
    before = stamps("runs", "parts")
    from methods.zic.parts import ImagePart

    with pytest.MonkeyPatch.context() as patch:
        loss = ImagePart.loss

        def diverging_in_the_last_trial(part, batch):
            return loss(part, batch) / ((part.spec.train.lr, part.spec.settings.dimension) != (2e-3, 2))

        patch.setattr(ImagePart, "loss", diverging_in_the_last_trial)
        result = cli("sweep", "s.yaml", *SMALL, "--json")
    assert (result.code, json.loads(result.out)["failed"]) == (1, 1)
    assert before.items() <= stamps("runs", "parts").items()
    runs = [list(wandb_records(path)) for path in tmp_path.glob("runs/wandb/offline-run-*/*.wandb")]
    assert sorted(record.exit.exit_code for run in runs for record in run if record.HasField("exit")) == [0, 0, 0, 1]
    assert {record.run.run_group for run in runs for record in run if record.HasField("run")} == {"sweep-s"}
    for _, history, _ in offline_runs().values():
        names = {name for row in history for name in row if "/" in name}
        assert "train/loss" in names
        assert {name.partition("/")[0] for name in names} <= {"train", "validation"}
    assert "failed (Diverged)" in (tmp_path / "runs/sweep-s/table.md").read_text()
    assert "trials   3 done, 1 failed" in cli("status").out

    assert str(tmp_path) not in (tmp_path / "runs/sweep-s/sweep-s-best.yaml").read_text()
    trained = stamps("runs", "parts")
    assert cli("run", "runs/sweep-s/sweep-s-best.yaml", *SMOKE).code == 0
    assert {row["split"] for row in read_scores("runs/sweep-s-best")} == {"test"}
    assert {row["scene"] for row in read_scores("runs/sweep-s-best")}.isdisjoint(
        r["scene"] for r in read_scores("runs/sweep-s")
    )
    assert stamps("runs", "parts") == trained


@pytest.mark.parametrize("method", ["random", "bayes"])
def test_a_search_goes_on_from_its_earlier_points(cli, method):
    parameters = {
        "method": {"value": "edsr"},
        "train.lr": {"distribution": "log_uniform_values", "min": "1e-4", "max": 1e-2},
        "train.patch": {"distribution": "q_uniform", "min": 16, "max": 24, "q": 8},
        "blocks": {"min": 1, "max": 2},
        "width": {"distribution": "q_uniform", "min": 4, "max": 6},
    }
    sweep_file("s.yaml", parameters, method=method, run_cap=6)
    assert cli("sweep", "s.yaml", *SMALL, "--count", 2, "--wandb", "disabled").code == 0
    first = stamps("runs", "parts")
    assert cli("sweep", "s.yaml", *SMALL, "--wandb", "disabled").code == 0
    assert first.items() < stamps("runs", "parts").items()
    trials = [json.loads(path.read_text())["values"] for path in Path("runs/sweep-s/trials").glob("*/trial.json")]
    assert len(trials) == len(stamps("runs", "parts")) == 6
    assert all(1e-4 <= each["train.lr"] <= 1e-2 and each["train.patch"] in (16, 24) for each in trials)


@pytest.mark.slow
def test_trials_on_other_data_are_not_ranked_together(cli, tmp_path):
    for scale, d_x in ((2, 1), (4, 2), (4, 3)):
        assert cli("trial", *SMALL, f"--scales={scale}", f"--d_x={d_x}", "--wandb", "disabled").code == 0
    cli("tables")
    assert {row["variant"] for row in read_scores("runs/sweep-trials")} == {"d_x=2", "d_x=3"}
    assert "1 trials on other data" in (tmp_path / "runs/sweep-trials/table.md").read_text()


@pytest.mark.parametrize("name", shipped("sweeps"))
def test_shipped_sweeps_name_real_settings(name):
    file = read_sweep(name)[1]
    point = {key: each.choices[0] if each.choices else each.min for key, each in file.parameters.items()}
    assert trial_config("s", point)[0].experiment.split == "validation"
    assert file.size(None) in (20, 30)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"early_terminate": {"type": "hyperband"}}, ["early_terminate", "min_iter"]),
        ({"metric": {"name": "validation/psnr", "goal": "maximize", "target": 30}}, ["does not support", "target"]),
        ({"metric": {"name": "validation/psnr"}}, ["worst"]),
        ({"metric": {"name": "test/psnr"}}, ["validation/psnr"]),
        ({"method": "random"}, ["run_cap"]),
        ({"parameters": {"d_x": {"distribution": "normal", "min": 0, "max": 1}}}, ["normal"]),
        ({"parameters": {"widht": {"values": [8]}}}, ["did you mean 'width'"]),
        ({"parameters": {"split": {"value": "test"}}}, ["validation scenes"]),
        ({"parameters": {"scales": {"values": [2, 4]}}}, ["cannot be ranked"]),
        ({"parameters": {key: {"min": 1, "max": 10**6} for key in ("width", "blocks")}}, ["limit of 10,000"]),
    ],
)
def test_bad_sweep_files(cli, keys, words):
    cli("sweep", sweep_file("s.yaml", **{"parameters": {"d_x": {"values": [1]}}} | keys), *SMALL).refused(*words)


@pytest.mark.slow
def test_an_agents_arguments(cli):
    from benchmark.config.values import parse_overrides

    values = parse_overrides(["--train.lr=1e-05", "--bicubic_skip=False", "--train.clip=None", "--scales=[4, 8]"])
    config = trial_config("s", values)[0]
    method = config.variants[0].method
    assert (method.train.lr, method.bicubic_skip, method.train.clip, config.experiment.scales) == (
        1e-5,
        False,
        None,
        (4, 8),
    )
    cli("trial", "--train.lrr=1", "--wandb", "disabled").refused("did you mean 'lr'")


@pytest.mark.slow
def test_the_best_trial_is_of_the_sweep_as_it_now_stands(cli, tmp_path):
    def best(widths):
        sweep_file("s.yaml", {"method": {"value": "edsr"}, "width": {"values": widths}})
        assert cli("sweep", "s.yaml", *SMALL, "--wandb", "disabled").code == 0
        return yaml.safe_load((tmp_path / "runs/sweep-s/sweep-s-best.yaml").read_text())

    loser = 9 - best([4, 5])["rows"][1]["settings"]["width"]
    chosen = best([loser])
    assert chosen["rows"][1]["settings"]["width"] == loser
    assert "1 trials on other data" in chosen["description"]
    assert "The first takes roughly" in cli("sweep", "s.yaml", *SMALL, "--dry-run").out


def test_no_path_reaches_wandb():
    assert shown_values({"method": "edsr", "split_file.mine": "/home/a/s.yaml", "weights.4": "/home/a/w.pth"}) == {
        "method": "edsr",
        "split_file.mine": "s.yaml",
        "weights.4": "w.pth",
    }


@pytest.mark.slow
def test_each_swept_camera_is_ranked_apart(cli):
    parameters = {"domain": {"values": ["raw", "rgb"]}, "simulation.camera.defocus": {"values": [0, 3]}}
    sweep = "sweep", sweep_file("s.yaml", parameters), *SMALL, "--method=bicubic", "--wandb", "disabled", "--json"
    printed = json.loads(cli(*sweep).out)
    psnr = {
        (r["dataset"], r["variant"]): float(r["value"]) for r in read_scores("runs/sweep-s") if r["metric"] == "psnr"
    }
    sharp, soft = (f"mine (simulated), defocus={value}" for value in (0, 3))
    assert list(psnr) == [(data, f"domain={domain}") for data in (sharp, soft) for domain in ("raw", "rgb")]
    assert psnr[sharp, "domain=rgb"] > psnr[soft, "domain=rgb"]
    assert printed["best"] is None
    assert [each["means"]["psnr"] for each in printed["best_by_camera"]] == pytest.approx(
        [max(psnr[data, "domain=raw"], psnr[data, "domain=rgb"]) for data in (sharp, soft)]
    )
    best = yaml.safe_load(Path("runs/sweep-s/sweep-s-best+defocus=3.yaml").read_text())
    assert best["simulation"]["camera"] == {"defocus": 3}

    assert cli(*sweep, "--simulation.camera.defocus=3").code == 0
    assert [path.name for path in Path("runs/sweep-s").glob("*.yaml")] == ["sweep-s-best.yaml"]
    cli(*sweep, "--simulation.training_sensors=varied").refused("only the test scenes")
    cli("sweep", sweep_file("s.yaml", parameters, method="bayes", run_cap=2), *SMALL).refused("easiest would win")
