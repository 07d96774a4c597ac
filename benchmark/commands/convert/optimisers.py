"""The length of a training, its optimisers, its schedule and its moving average."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from benchmark.commands.convert.options import Section
from benchmark.config.experiment import Values

_WEIGHT_DECAYS = {"Adam": 0.0, "AdamW": 0.01, "SGD": 0.0}  # These are torch's defaults, which BasicSR leaves alone.


def descent_settings(train: Section) -> Values:
    """Returns the keys of `train` that say how the weights change."""
    steps = train.get("total_iter", PositiveInt)
    settings = {"steps": steps} | optimiser(train.section("optim_g", is_required=True))
    settings |= _schedule(train.section("scheduler", is_required=True), steps)
    if (warmup := train.get("warmup_iter", int, -1)) > 1:
        settings["warmup_steps"] = warmup
    if (decay := train.get("ema_decay", float, 0)) > 0:
        settings |= {"ema": decay, "ema_warmup": False}
    return settings


def optimiser(options: Section) -> Values:
    if (name := options.text("type")) not in _WEIGHT_DECAYS:
        options.refuse("type", f"the optimisers are Adam, AdamW and SGD, not {name}")
        name = "Adam"
    settings = {"optimiser": name.lower(), "lr": options.get("lr", PositiveFloat)}
    if name == "SGD":
        if options.get("momentum", float, 0) != 0.9:
            options.refuse("momentum", "SGD's momentum is always 0.9")
        options.expect("dampening", 0.0, "SGD has none")
        options.expect("nesterov", False, "SGD has the plain momentum")
    else:
        settings["beta1"], settings["beta2"] = options.get("betas", tuple[float, float], (0.9, 0.999))
        options.expect("eps", 1e-8, "Adam's is always 1e-8")
        options.expect("amsgrad", False, "there is no AMSGrad")
    options.pass_over("The harness chooses torch's kernels", "foreach", "fused")
    return settings | {"weight_decay": options.get("weight_decay", NonNegativeFloat, _WEIGHT_DECAYS[name])}


def _schedule(options: Section, steps: int) -> Values:
    name = options.text("type")
    if name in ("MultiStepLR", "MultiStepRestartLR"):
        milestones = options.get("milestones", list[NonNegativeInt])
        settings = {"schedule": "multi-step", "milestones": milestones, "drop": options.get("gamma", float, 0.1)}
        restarts = options.get("restarts", list[NonNegativeInt], [0])
        weights = options.get("restart_weights", list[float], [1])
        is_plain = (restarts, weights) == ([0], [1])
        return settings if is_plain else settings | {"restarts": restarts, "restart_weights": weights}
    if name == "CosineAnnealingRestartLR":
        periods = options.get("periods", list[PositiveInt])
        if sum(periods) < steps - 1:
            options.note("periods", "They end before the training, where BasicSR fails. The rate then stays at min_lr")
        weights, floor = options.get("restart_weights", list[float], [1]), options.get("eta_min", float, 0)
        return {"schedule": "cosine-restarts", "periods": periods, "restart_weights": weights, "min_lr": floor}
    options.refuse("type", f"BasicSR has no {name}: choose a `schedule` from docs/training.md")
    return {"schedule": "multi-step", "milestones": []}
