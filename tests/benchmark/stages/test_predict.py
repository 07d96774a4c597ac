from pathlib import Path

import pytest
from study import write_network

from benchmark.stages.predicting import predict


@pytest.fixture
def loads(study, monkeypatch):
    """A study of three test pictures, with a list that grows whenever a network is loaded to predict."""
    for seed in (4, 5):
        study.add_pair("test", f"scene{seed}", seed)
    counted, load = [], predict.load_zoomer
    monkeypatch.setattr(predict, "load_zoomer", lambda *arguments: counted.append(1) or load(*arguments))
    return counted


def test_a_network_is_loaded_once_and_what_it_read_counts_for_every_image(study, loads):
    Path("gain.txt").write_text("1")
    write_network(init="self.gain = float(open('gain.txt').read())", forward="return y * self.gain")
    study.scores()
    assert len(loads) == 1
    Path("gain.txt").write_text("0.5")
    assert study.scores() == study.fresh_scores()


@pytest.mark.parametrize(
    "code",
    [
        {"init": "self.calls = 0", "forward": "self.calls += not self.training; return y * 0.9**self.calls"},
        {"forward": "return y * np.random.uniform(0.5, 1)"},
    ],
)
def test_no_image_depends_on_those_before_it(study, loads, code):
    write_network(**code)
    together = study.scores()
    for path in Path("data/test").glob("*/scene[34].png"):
        path.unlink()
    assert study.fresh_scores() == together[-1:]


@pytest.mark.parametrize(
    ("forward", "is_used"),
    [
        ("return y", True),
        ("return y + 0 * self.head(x).view(len(x), -1).mean()", False),
        ("z = self.head(x); return y + z.as_strided((64,), (1,)).mean()", False),
    ],
)
def test_the_quicker_layout_is_used_only_where_it_changes_nothing(study, loads, monkeypatch, forward, is_used):
    write_network(forward=forward)
    usual, layouts, fresh = study.scores(), [], predict._as_if_fresh
    monkeypatch.setattr(predict, "_WORTH_A_TRIAL", 0)
    monkeypatch.setattr(predict, "_as_if_fresh", lambda *given: layouts.append(given[2]) or fresh(*given))
    assert study.fresh_scores() == pytest.approx(usual, abs=1e-3)
    assert layouts == [is_used] * 3
