import json

import numpy as np
import pytest
from helpers import photo_folder, read_scores
from scipy.optimize import minimize
from scipy.signal import correlate2d

import zoombench
from zic.kernel_study import constrained_kernel, gaussian_error


def degraded(x, kernel, scale):
    return np.pad(correlate2d(x, kernel, "valid")[::scale, ::scale], 1)


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_a_planted_kernel_is_recovered_where_the_weight_says(scale):
    rng = np.random.default_rng(scale)
    x, kernel = rng.random((30 * scale, 30 * scale)), rng.dirichlet(np.ones(9 * scale**2)).reshape(3 * scale, -1)
    y, weight = degraded(x, kernel, scale), np.ones((30, 30))
    y[:8], weight[:8] = 5, 0
    assert constrained_kernel(y, x, weight, scale) == pytest.approx(kernel, abs=1e-6)


def test_the_constraints_agree_with_a_general_solver():
    rng = np.random.default_rng(0)
    x = rng.random((40, 40))
    y = degraded(x, rng.normal(0.03, 0.1, (6, 6)), 2)
    best = minimize(
        lambda k: ((degraded(x, k.reshape(6, 6), 2) - y) ** 2).mean(),
        np.full(36, 1 / 36),
        bounds=[(0, 1)] * 36,
        constraints={"type": "eq", "fun": lambda k: k.sum() - 1},
        tol=1e-13,
    )
    assert constrained_kernel(y, x, np.ones((20, 20)), 2).ravel() == pytest.approx(best.x, abs=1e-4)


def test_only_a_gaussian_fits_a_gaussian():
    rows, columns = np.indices((12, 12))
    gaussian = np.exp(-((rows - 4.75) ** 2 + (columns - 6.25) ** 2) / 4)
    assert gaussian_error(gaussian / gaussian.sum()) < 1e-7
    assert gaussian_error(np.eye(12) / 12) > 5e-3


def test_the_study_runs_and_its_views_rebuild(cli, tmp_path):
    assert cli("run", "kernels", "--profile", "smoke", "--scales=2", "--photo_scenes=6").code == 0
    assert len(read_scores("runs/kernels")) == 6 * 6
    figure = (tmp_path / "runs/kernels/kernels.png").read_bytes()
    (tmp_path / "runs/kernels/kernels.png").unlink()
    assert "simulated" in cli("tables", "kernels").out
    assert (tmp_path / "runs/kernels/kernels.png").read_bytes() == figure


def test_a_users_study_keeps_its_history_and_is_refused_where_rows_are_needed(cli, tmp_path):
    photo_folder(tmp_path / "mine", 3)
    (tmp_path / "k.yaml").write_text("{study: kernels, data: mine, scales: [2]}")
    first = zoombench.run("k.yaml", profile="smoke", show=False)
    assert json.loads(cli("run", "k.yaml", "--profile", "smoke", "--scales=4", "--json").out)["number"] == 2
    assert [run["run"] for run in json.loads(cli("history", "--json").out)] == ["k@1", "k@2"]
    assert zoombench.load("k@1").scores.equals(first.scores)
    assert (first.folder.name, first.failures, set(first.scores.metric)) == ("k@1", 0, {"gaussian-error"})
    for arguments in (("compare", "k@1", "k"), ("export", "k", "--what", "weights"), ("leaderboard", "add", "k")):
        cli(*arguments).refused("kernel study")
    assert cli("clean", "--drop", "k@1", "--yes").code == 0
    assert not (tmp_path / "runs/k@1").exists()
