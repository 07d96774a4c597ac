"""The planner and the lookup, without the command line."""

import subprocess
import sys
from dataclasses import replace

import pytest
from study import MODULE, module
from user_method import edit

from benchmark.running.executing.executor import Wave, execute
from benchmark.running.lookup import Lookup
from benchmark.running.planner import make_plan
from benchmark.running.runner import waves
from benchmark.stages.tasks import Task
from methods.provenance.loading import fresh_code
from zoomkit.errors import UserError

BICUBIC, ZIC = {"method": "bicubic"}, {"method": "zic", "settings": {"domain": "rgb"}}


@pytest.fixture
def plan(study):
    def make(*rows, **keys):
        with fresh_code():
            asked = study.request(rows=list(rows), **keys)
            return make_plan(asked.config, asked.store, asked.options.reuse_stale, dry=True)

    return make


def variant(row, name, **settings):
    return row | {"variant": name, "settings": row["settings"] | settings}


def test_rows_share_the_parts_that_they_have_in_common(plan):
    planned = plan(BICUBIC, ZIC, variant(ZIC, "fewer", d_k=2), seeds=2)
    assert sorted((task.part, task.seed) for task in planned.train.values()) == [
        *(("images", seed) for seed in (0, 1)),
        *(("kernels", seed) for seed in (0, 0, 1, 1)),
    ]
    # Bicubic has no seed, so its one prediction serves both.
    assert (len(planned.cases), len(planned.predict)) == (6, 5)
    (scoring,) = planned.score.values()
    assert scoring.predictions.keys() == planned.predict.keys()


def test_no_test_pair_is_trained_or_validated_on(plan):
    planned = plan(MODULE)
    (task,), tested = planned.train.values(), {case.pair for case in planned.cases}
    assert (len(task.training), len(task.validation), len(tested)) == (2, 1, 1)
    assert len({*task.training, *task.validation, *tested}) == 4


def test_a_part_comes_after_all_that_it_waits_for(study, plan):
    study.train["validate_every"] = 1
    planned = plan(ZIC, {"method": "ikc"}, data="photos", scales=[4])
    wave_of = {task.key: wave.number for wave, tasks in waves(planned).items() for task in tasks}
    waiting = [(key, other) for key, task in planned.train.items() for other in task.waits_for]
    assert len(waiting) >= 3
    assert all(wave_of[key] > wave_of[other] for key, other in waiting)
    assert list(waves(planned))[-2:] == [Wave("predict"), Wave("score")]


def test_what_changes_a_trainings_key(study, plan):
    def key(*rows, **keys):
        (found,) = plan(*rows or [MODULE], **keys).train
        return found

    first = key()
    edit("net.py", "0.1 *", "0.2 *")
    assert key(MODULE | {"variant": "other", "label": "Other"}, tile=64, metrics=["ssim"]) == first
    assert key(train=study.train | {"validate_every": 2}) == first
    others = [key(module(loss="l2")), key(train=study.train | {"lr": 0.5})]
    study.add_pair("test", "more", 8)
    assert key() == first
    study.add_pair("train", "extra", 9)
    assert len({first, *others, key()}) == 4


def test_a_row_that_cannot_run_has_its_reason_and_no_task(plan):
    raw = {"method": "zic"}
    (reason,) = {case.reason for case in plan(BICUBIC, raw).cases if not case.prediction}
    assert "needs RAW" in reason
    with pytest.raises(UserError, match="no row can run"):
        plan(raw)


def test_a_task_is_ready_only_once_what_it_needs_is_there(study):
    with fresh_code():
        asked = study.request()
        store, planned = asked.store, make_plan(asked.config, asked.store)
        lookup, (training,), (prediction,), (scoring,) = (
            Lookup(planned, store),
            planned.train,
            planned.predict,
            planned.score.values(),
        )
        assert not any(
            isinstance(task, Task) for task in (planned.train[training], planned.predict[prediction], scoring)
        )
        for task in planned.data.tasks.values():
            execute(task, store)
        assert (lookup.part(training), lookup.predicting(prediction), lookup.scoring(scoring).records) == (
            None,
            None,
            {},
        )
        assert execute(lookup.training(training), store) is None
        assert lookup.part(training) is None  # One run never sees its answers change.
        lookup.look_again()
        part, ready = lookup.part(training), lookup.predicting(prediction)
        assert (ready.stored_parts, ready.weights) == ({"network": part.key}, (part.record.sha256,))
        execute(ready, store)
        lookup.look_again()
        assert lookup.has_result(planned.predict[prediction]) and not lookup.has_result(scoring)
        execute(lookup.scoring(scoring), store)
        assert lookup.has_result(scoring)
        assert not replace(ready, inputs="other weights").done(store)


def test_a_stale_part_is_found_only_where_it_is_asked_for(study):
    study.run()
    edit("net.py", "0.1 *", "0.2 *")
    for reuse_stale, expected in (("", [False, False]), ("module", [True, False])):
        with fresh_code():
            asked = study.request(reuse_stale=reuse_stale, seeds=2)
            lookup = Lookup(make_plan(asked.config, asked.store, asked.options.reuse_stale), asked.store)
            assert [lookup.part(key) is not None for key in lookup.plan.train] == expected
        assert len(lookup.stale) == sum(expected)


def test_a_rerun_of_built_in_methods_imports_no_torch(study):
    study.run(rows=[BICUBIC, ZIC])
    experiment = study.experiment | {"train": study.train, "rows": [BICUBIC, ZIC]}
    code = f"import sys, zoombench; zoombench.run({experiment}, profile='smoke', wandb='disabled', name='study')"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
