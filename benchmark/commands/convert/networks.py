"""The generator with its weights, and where a network's class is found."""

import re
from pathlib import Path

from benchmark.commands.convert.models import registered_name
from benchmark.commands.convert.options import Section
from benchmark.config.experiment import Values
from zoomkit.paths import relative_path

_IN_BASICSR = {"ECBSR", "EDSR", "MSRResNet", "RCAN", "RRDBNet", "SRVGGNetCompact", "SwinIR"}
_IN_SPANDREL = {"HAT": "spandrel.architectures.HAT:HAT"}


def network_settings(options: Section, is_training: bool) -> Values:
    network = options.section("network_g", is_required=True)
    name = registered_name(network)
    if own := own_class(name, options.file):
        settings: Values = {"network": own}
    elif name in _IN_SPANDREL:
        settings = {"network": _IN_SPANDREL[name]}
        network.note("type", f"No {name} was found in an archs folder nearby, so spandrel's copy of it is used")
    else:
        settings = {}
        if name not in _IN_BASICSR:
            network.note("type", f"BasicSR 1.4.2 has no {name} for single pictures: add `network: FILE.py:{name}`")
    return {"architecture": name, **settings, "args": network.rest()} | _weights(options.section("path"), is_training)


def own_class(name: str, options_file: Path) -> str:
    """Returns `FILE.py:name` if the repository of the options, or the working folder, defines that network.

    As in BasicSR, such files are called `archs/*_arch.py`. They are only read here, and never run. Another network's
    file may hold a changed copy of the class, so the one that is registered comes first, even if it is BasicSR's.
    """
    above = options_file.absolute().parents
    roots = [*(folder.parent for folder in above if folder.name.lower() == "options"), Path.cwd()]
    places = "archs/[!.]*_arch.py", "[!.]*/archs/[!.]*_arch.py"
    files = [file for root in roots for file in sorted(file for place in places for file in root.glob(place))]
    word = re.escape(name.encode())
    defined = rb"^(class|def) +" + word + rb"\b"
    registered = rb"^@.*\n(#.*\n|\r?\n)*" + defined + rb"|\.register\(" + word + rb"\b"  # By a decorator or a call.
    for pattern in [registered] if name in _IN_BASICSR else [registered, defined]:
        for file in files:
            if re.search(pattern, file.read_bytes(), re.MULTILINE):
                return f"{relative_path(str(file), Path.cwd())}:{name}"
    return ""


def _weights(paths: Section, is_training: bool) -> Values:
    if paths.text("resume_state", "") and is_training:
        paths.refuse("resume_state", "BasicSR's optimisers cannot be resumed, and `start_from` takes only the weights")
    paths.pass_over("Outputs go to --out", "experiments_root", "results_root", "models", "training_states", "log")
    paths.pass_over("Outputs go to --out", "visualization", "root")
    paths.pass_over("Only for resuming", "ignore_resume_networks")
    file, is_strict = paths.text("pretrain_network_g", ""), paths.get("strict_load_g", bool, True)
    key = paths.text("param_key_g", "params")
    if not file:
        if not is_training:
            paths.refuse("pretrain_network_g", "it is empty, and random weights are never scored: give `weights`")
        return {}
    settings: Values = {"start_from" if is_training else "weights": file, "weights_key": key}
    if not is_strict and is_training:
        settings["strict"] = False
    elif not is_strict:
        paths.note("strict_load_g", "Weights that are tested must fit the whole network")
    return settings
