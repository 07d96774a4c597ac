"""The experiment's keys under `--profile smoke`, without which its own `train` would hold there too."""

from pathlib import Path

from benchmark.config.building import read_profile
from benchmark.config.experiment import Values
from benchmark.datasets.discover import BUILT_IN

_FILES = ("targets", "inputs", "meta_info")


def smoke_keys(experiment: Values) -> tuple[Values, list[str]]:
    """Returns them with the words for each thing that they do without. A file that is not there is one of those."""
    keys: Values = {}
    settings, changes, words = experiment["settings"]["basicsr"], dict[str, object](), []
    for key in ("train_data", "data"):
        if not all(_exists(item.get(name)) for item in experiment.get(key, ()) for name in _FILES):
            keys[key] = [BUILT_IN]
            words.append(f"the built-in photographs stand in for {key}, which was not found")
    if "data" in keys and "split" in experiment:
        keys["split"] = "test"
    if "train" not in experiment:
        return keys, words
    budget, loss = read_profile("smoke")["train"], settings["loss"]
    keys["train"] = {key: min(budget[key], experiment["train"][key]) for key in ("steps", "batch", "patch")}
    if not _exists(settings.get("start_from")):
        changes["start_from"] = None
        words.append("the training starts without start_from, which was not found")
    terms: Values = {}
    for name in ("perceptual", "style"):
        if name in loss and "network" not in loss[name]:
            terms[name] = {"network": "vgg16"}
            words.append(f"the {name} term has the VGG-16 of LPIPS, which saves a download")
    if gan := _smoke_gan(loss.get("gan", {}), words):
        terms["gan"] = gan
    if loss.get("gan", {}).get("size") == 256:  # That critic needs targets of 64 pixels.
        keys["train"]["patch"] *= 2
    if changes := changes | ({"loss": terms} if terms else {}):
        keys["settings"] = {"basicsr": changes}
    return keys, words


def _smoke_gan(gan: Values, words: list[str]) -> Values:
    changes: Values = {"warmup_steps": 1} if gan.get("warmup_steps") else {}
    if not _exists(gan.get("critic_weights")):
        changes["critic_weights"] = None
        words.append("the critic starts without critic_weights, which was not found")
    return changes


def _exists(path: str | None) -> bool:
    """What is not named is not missing."""
    return not path or Path(path).expanduser().exists()
