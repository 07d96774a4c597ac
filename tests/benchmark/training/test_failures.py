"""No failure deletes weights, and only weights can diverge."""

import re
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from study import module, write_callback, write_network
from training_hooks import stopping
from user_method import edit

pytestmark = pytest.mark.slow

AT_A_STEPS_END = "on_train_batch_end(self, trainer, part, outputs, batch, index)"


@pytest.fixture(autouse=True)
def saving_at_every_step(study):
    study.experiment["checkpoint_seconds"] = 1e-6
    study.train["steps"] = 6


def named_file(message, ending):
    return Path(re.search(rf"runs\S+{ending}", message)[0])


@pytest.mark.parametrize("mask", ["self.register_buffer('mask', {})", "self.mask = nn.Parameter({}, False)"])
def test_a_mask_of_minus_infinity_trains_and_scores(study, mask):
    write_network(init=mask.format("torch.tensor([0, -torch.inf])"), forward="return y * self.mask.softmax(0).sum()")
    namespace = {}
    exec(Path("net.py").read_text(), namespace)
    save_file(namespace["Net"](2).state_dict(), "given.safetensors")
    rows = [module(), module(weights="given.safetensors") | {"variant": "given"}]
    assert [score > 15 for score in study.scores(rows=rows)] == [True, True]


def test_a_late_divergence_keeps_and_names_the_best_weights(study):
    study.train |= {"keep": "best", "validate_every": 2}
    write_network(
        init="self.steps = 0", forward="self.steps += self.training; return y * (torch.nan if self.steps > 4 else 1)"
    )
    message = study.failure()
    assert "diverged by step 5" in message
    checkpoint = torch.load(named_file(message, "ckpt"), weights_only=True)
    assert all(tensor.isfinite().all() for tensor in checkpoint["state_dict"].values())
    (score,) = study.scores(rows=[module(weights=str(named_file(message, "safetensors")))], split="validation")
    validated = [
        point["validation/psnr"] for point in checkpoint["callbacks"]["Curve"]["points"] if "validation/psnr" in point
    ]
    assert score == pytest.approx(max(validated))


def test_a_fault_in_a_callback_keeps_the_checkpoint_and_the_advice_works(study, monkeypatch, capsys):
    study.train |= write_callback(AT_A_STEPS_END, "1 / (4 - index)")
    message = study.failure()
    assert named_file(message, "ckpt").exists() and "--reuse-stale module" in message
    edit("extra.py", "4 - index", "40 - index")
    steps = stopping(monkeypatch, None, None)
    finished = study.run(reuse_stale="module")
    assert (steps, finished.failures) == ([4, 5], {})
    (part,) = finished.run.manifest.parts.values()
    assert part.stale
    assert list(finished.run.manifest.scores[0].values) == study.fresh_scores()
    study.run()
    assert study.trainings == 2


def test_a_fault_after_the_last_step_keeps_the_finished_weights(study):
    finished = study.fresh_scores()
    message = study.failure(train=study.train | write_callback("on_train_end(self, trainer, part)", "1 / 0"))
    assert study.scores(rows=[module(weights=str(named_file(message, "safetensors")))]) == finished


def test_a_callbacks_own_checkpoint_and_its_numpy_state(study, monkeypatch):
    hooks = f"state_dict(self):\n        return {{'mean': np.mean([1]), 'all': np.ones(2)}}\n    def {AT_A_STEPS_END}"
    study.train |= write_callback(hooks, "trainer.save_checkpoint('mine.ckpt')")
    with monkeypatch.context() as patch:
        stopping(patch, 3, lambda: 1 / 0)
        study.failure()
    steps = stopping(monkeypatch, None, None)
    study.run()
    assert (steps, Path("mine.ckpt").exists()) == ([3, 4, 5], True)


def test_a_logged_value_that_is_not_finite_is_only_left_out_of_its_curve(study):
    logging = "part.log('train/psnr', torch.inf if trainer.global_step == 3 else 30.0)"
    study.train |= write_callback("on_before_backward(self, trainer, part, loss)", logging)
    (part,) = study.run().run.manifest.parts.values()
    assert [point["step"] for point in part.record.curve if "train/psnr" in point] == [1, 2, 3, 5, 6]


def test_a_checkpoint_that_cannot_be_read_is_set_aside(study, monkeypatch):
    with monkeypatch.context() as patch:
        stopping(patch, 3, lambda: 1 / 0)
        named_file(study.failure(), "ckpt").write_bytes(b"from another torch")
    assert study.scores() == study.fresh_scores()
    assert [path.read_bytes() for path in Path("runs").rglob("*.ckpt")] == [b"from another torch"]
