import os
import sys
from pathlib import Path

import pytest
import torch
from study import module, write_network

from benchmark.running.executing import executor, side_by_side
from benchmark.system import forks
from benchmark.system.forks import Forks
from zoomkit.errors import UserError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these forks")
IN_A_FORK = f"os.getpid() != {os.getpid()}"


@pytest.fixture
def by_forks(study, monkeypatch):
    """A study that is worth two forks, with a list of the kinds of tasks that they finish."""
    for seed in range(4, 8):
        study.add_pair("test", f"scene{seed}", seed)
    for home in (executor, side_by_side):
        monkeypatch.setattr(home, "fitting_forks", lambda: 2)
    monkeypatch.setattr(side_by_side, "_LEAST_PIXELS", 0)
    monkeypatch.setattr(side_by_side, "_FEWEST_PAIRS", 2)
    finished, then_in_turn = [], executor._then_in_turn

    def noting(outcomes, *arguments):
        outcomes = list(outcomes)
        finished.extend(type(task).__name__ for task, failure in outcomes if not failure)
        return then_in_turn(outcomes, *arguments)

    monkeypatch.setattr(executor, "_then_in_turn", noting)
    return finished


def test_forks_give_the_scores_of_one_process_and_the_same_each_time(study, by_forks):
    alone = study.scores(jobs=1)
    assert not by_forks
    together = study.fresh_scores(jobs=None)
    assert (by_forks.count("Predict"), by_forks.count("Score")) == (5, 5) and "Prepare" in by_forks
    assert together == pytest.approx(alone, abs=1e-3) and together == study.fresh_scores(jobs=None)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["os._exit(9)", "raise OSError", "__import__('threading').Event().wait()"])
def test_what_a_fork_cannot_do_is_done_here(study, by_forks, monkeypatch, fault):
    monkeypatch.setattr(forks, "_IDLE_SECONDS", 1)
    write_network(forward=f"if {IN_A_FORK}: {fault}\n        return y")
    assert len(study.scores(jobs=None)) == 5 and "Predict" not in by_forks
    assert not list(Path("runs/_store/failures").glob("*/log.txt"))


@pytest.mark.slow
def test_a_fault_of_the_network_is_reported_as_without_forks(study, by_forks):
    write_network(forward="assert x.shape[2:] != (24, 24), 'not this size'; return y")
    assert "not this size" in study.failure(jobs=None)
    write_network(forward="return y if self.training else 255 * y")
    with pytest.raises(UserError, match="0 to 255"):
        study.run(jobs=None)


def test_no_fork_outlives_the_block():
    with Forks(2, lambda item: os.getpid(), range(1000)) as pool:
        _, process = next(pool.results())
    assert process != os.getpid() and not Path(f"/proc/{process}").exists()


@pytest.mark.slow
def test_given_weights_are_loaded_side_by_side(study, by_forks, monkeypatch):
    monkeypatch.setattr(side_by_side, "_FEWEST_PREDICTIONS", 0)
    for name in "ab":
        layers = {"head": torch.nn.Conv2d(3, 4, 3), "tail": torch.nn.Conv2d(4, 12, 1)}
        torch.save(torch.nn.ModuleDict(layers).state_dict(), f"{name}.pth")
    rows = [module(weights=f"{name}.pth") | {"variant": name} for name in "ab"]
    together = study.scores(jobs=None, rows=rows)
    assert by_forks.count("Train") == 2
    assert together == pytest.approx(study.fresh_scores(rows=rows), abs=1e-3)
    by_forks.clear()
    assert study.scores(jobs=None, rows=rows) == together and not by_forks
