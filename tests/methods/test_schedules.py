"""Each key of `train` does what it says, or is refused."""

import random

import pytest
import torch
from torch.optim import lr_scheduler

from benchmark.config.loading import load_config
from benchmark.config.values import parse_overrides
from benchmark.stages.parts import start_parts
from methods.facts import PartSpec, Training
from methods.interface import optimiser_for
from zoomkit.errors import UserError

LR = 0.01


def rates(steps, **train):
    spec = PartSpec(
        implementation="", scale=2, domain_in="rgb", domain_out="rgb", train=Training(steps=steps, lr=LR, **train)
    )
    return stepped(optimiser_for([torch.nn.Parameter(torch.zeros(1))], spec)["lr_scheduler"]["scheduler"], steps)


def stepped(schedule, steps):
    found = []
    for _ in range(steps):
        found += schedule.get_last_lr()
        schedule.optimizer.step()
        schedule.step()
    return found


def torchs(kind, steps, *arguments):
    return stepped(kind(torch.optim.SGD([torch.zeros(1)], LR), *arguments), steps)


def test_a_cosine_warms_up_and_then_cycles_down_to_its_floor():
    found = rates(40, schedule="cosine", warmup=0.25, cycles=3, min_lr=0.002)
    assert found[:10] == pytest.approx([LR * step / 10 for step in range(1, 11)])
    assert found[10:] == pytest.approx(torchs(lr_scheduler.CosineAnnealingWarmRestarts, 30, 10, 1, 0.002))


def test_drops_stop_at_the_floor():
    unbounded = torchs(lr_scheduler.MultiStepLR, 20, [5, 10, 15], 0.1)
    found = rates(20, drops=[0.25, 0.5, 0.75], drop=0.1, min_lr=3e-4)
    assert found == pytest.approx([max(rate, 3e-4) for rate in unbounded])


def test_the_default_is_a_triangle_and_a_constant_stays():
    assert rates(20) == pytest.approx([LR / 2, LR, *(LR * left / 18 for left in range(18, 0, -1))])
    assert rates(5, schedule="constant") == [LR] * 5


def method(name, profile="smoke", *options, train=None, **row):
    written = {"rows": [{"method": "bicubic"}, {"method": name, **row}], "scales": 2, "train": train or {}}
    return load_config(written, profile, parse_overrides(options)).variants[1].method


@pytest.mark.parametrize(("name", "usual"), [("edsr", 0.99), ("dcsr", 0.999), ("selfdzsr", 0.999)])
@pytest.mark.parametrize("chosen", [None, 0.5])
def test_beta2_is_how_fast_adam_forgets(name, usual, chosen):
    specs = method(name, train={"beta2": chosen} if chosen else {}).parts(2)
    for part in start_parts(specs).values():
        configured = part.configure_optimizers()
        for optimiser in [one["optimizer"] for one in (configured if isinstance(configured, list) else [configured])]:
            parameter = optimiser.param_groups[0]["params"][0]
            parameter.grad = torch.ones_like(parameter)
            optimiser.step()
            squares = optimiser.state[parameter]["exp_avg_sq"]
            assert squares.mean().item() == pytest.approx(1 - (chosen or usual), rel=1e-4)


def test_sra_from_given_weights_has_the_papers_beta2():
    assert method("dcsr", settings={"weights": "w.pt", "sra": True}).parts(2)["network"].train.beta2 == 0.999


@pytest.mark.parametrize(
    ("name", "profile", "options", "refused"),
    [
        ("edsr", "quick", "schedule=cosine drops=[0.5]", "drops"),
        ("edsr", "quick", "drops=[0.5] schedule=cosine", "drops"),
        ("edsr", "quick", "schedule=constant min_lr=1e-6", "min_lr"),
        ("edsr", "quick", "min_lr=1e-6", "min_lr"),
        ("edsr", "quick", "drop=0.1", "drop"),
        ("edsr", "paper", "warmup=0.1", "warmup"),
        ("edsr", "paper", "drops=[200000]", "less than 1"),
        ("edsr", "quick", "optimiser=SGD beta2=0.9", "beta2"),
        ("vdsr", "paper", "beta2=0.9", "beta2"),
        ("lp-kpn", "paper", "drop=0.1", "empty list"),
        ("mirnet", "paper", "drop=0.1", "cosine"),
        ("edsr", "quick", "schedule=cosin", "'cosine'"),
        ("edsr", "quick", "schedule=cosine warmupp=0.1", "'warmup'"),
        ("edsr", "quick", "schedule=cosine warmup=2", "train.warmup"),
        ("edsr", "quick", "schedule=drops", "train.drops"),
        ("zssr", "quick", "lr=0.1", "would do nothing"),
    ],
)
def test_a_key_that_would_be_ignored_is_refused(name, profile, options, refused):
    with pytest.raises(UserError, match=refused):
        method(name, profile, *(f"--train.{option}" for option in options.split()))


@pytest.mark.parametrize("name", ["zssr", "zedusr"])
def test_a_row_that_is_not_trained_takes_no_budget(name):
    with pytest.raises(UserError, match="would do nothing"):
        method(name, settings={"train": {"steps": 5}})


@pytest.mark.parametrize(
    ("name", "chosen", "schedule"),
    [
        ("mirnet", {"drops": [0.5]}, {"kind": "drops", "drops": (0.5,), "drop": 0.5, "min_lr": 1e-6}),
        ("mirnet", {"schedule": "constant", "optimiser": "sgd"}, {"kind": "constant"}),
        ("mirnet", {"cycles": 2}, {"kind": "cosine", "warmup": 0.05, "cycles": 2, "min_lr": 1e-6}),
        ("lapsrn", {"schedule": "cosine"}, {"kind": "cosine", "warmup": 0, "cycles": 1, "min_lr": 1e-6}),
        ("vdsr", {"drops": None}, {"kind": "triangle"}),
        ("edsr", {"drop": 0.1}, {"kind": "drops", "drops": (0.667,), "drop": 0.1, "min_lr": 0}),
    ],
)
def test_a_choice_is_laid_over_the_recipes_schedule(name, chosen, schedule):
    for laid in (method(name, "paper", train=chosen), method(name, "paper", settings={"train": chosen})):
        assert dict(laid.train.schedule) == schedule


def test_an_option_replaces_the_files_schedule():
    train = method("edsr", "quick", "--train.drops=[0.5]", train={"schedule": "cosine", "warmup": 0.1}).train
    assert train.schedule.drops == (0.5,)


def test_what_is_accepted_changes_the_rates_and_survives_being_stored():
    rng, accepted = random.Random(0), 0
    choices = {"warmup": 0.2, "cycles": 2, "drops": [0.2, 0.6], "drop": 0.1, "min_lr": 0.004}
    for _ in range(200):
        train = {key: choices[key] for key in rng.sample(sorted(choices), rng.randint(1, 3))}
        named = {"schedule": rng.choice([None, "cosine", "constant"])}
        try:
            whole = Training(**named, **train)
        except ValueError:
            continue
        accepted += 1
        assert Training(**whole.model_dump(mode="json")) == whole == Training(**whole.model_dump(exclude_defaults=True))
        for key in train.keys() - {"drops"}:
            without = {other: value for other, value in train.items() if other != key}
            assert rates(21, **named, **train) != rates(21, **named, **without)
    assert accepted > 20


def test_a_rate_that_only_a_skipped_pretraining_uses_is_refused():
    settings = {"start_from": "runs/earlier", "train": {"lr": 1e-5}}
    assert method("zic", settings=settings).train.lr == 1e-5
    with pytest.raises(UserError, match="pretraining"):
        method("esrgan", settings=settings)


def test_a_copy_takes_a_schedule_as_a_user_writes_it():
    cosine = Training(steps=6, schedule="cosine", warmup=0.2)
    assert cosine.but(drops=(0.5,), drop=0.1, steps=7) == Training(steps=7, drops=(0.5,), drop=0.1)
    assert cosine.but(schedule="constant") == Training(steps=6, schedule="constant")
    assert cosine.but(cycles=2) == Training(steps=6, schedule="cosine", warmup=0.2, cycles=2)
    assert Training().but(schedule=cosine.schedule).schedule == cosine.schedule
    assert cosine.but(schedule=Training().schedule) == Training(steps=6)
    with pytest.raises(ValueError, match="`warmup` does nothing"):
        Training().but(warmup=0.1)
