"""From what a user writes as `degradation` to a recipe: a name, a file, a function, or one of those with changes."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.store import key_of
from benchmark.store.downloads import Bundle, RemoteFile
from benchmark.yaml_files import read_yaml, shipped, validate
from methods.catalogue import is_file, repository_of
from methods.provenance import surroundings, watching
from methods.provenance.code import Reach, Roots, reach
from methods.provenance.places import files_of
from zoomkit.degradations.recipes import KINDS, Degradation, NtireRaw, OwnFunction
from zoomkit.digests import sha256_of
from zoomkit.errors import UserError, unknown
from zoomkit.settings import CHANNELS, without_folders

Written = str | dict[str, Any]
NONE = "none"
# KAIR's twelve blurs, which the challenges' starter kit carries unchanged.
CHALLENGE_KERNELS = RemoteFile(
    url="https://raw.githubusercontent.com/cszn/KAIR/fc1732f4a4514e42ce15e5b3a1e18c828af47a1e/kernels/kernels_12.mat",
    sha256="20a43a8b8b1a7922dcfe0e106e40f8d68be3fabd4e647c063e6f005937a4d8a9",
    size=11191,
)
_YAML, _KERNELS = (".yaml", ".yml"), (".mat", ".npy")
_MOST_NAMED, _MOST_BASES = 3, 8
_EXAMPLES, _EXAMPLE_SIDE, _TRIED_SCALES = 8, 64, (4, 2, 3, 8, 5, 6, 7)


def names_a_file(value: Any) -> bool:
    """Whether one value within a `degradation` is a path."""
    return isinstance(value, str) and (is_file(value) or value.lower().endswith(_YAML + _KERNELS))


def laid_over(lower: Any, upper: Any) -> Any:
    """Changes are laid over what is below them. Another name replaces all of that."""
    if not isinstance(upper, dict) or "name" in upper or not isinstance(lower, str | dict):
        return upper
    lower = {"name": lower} if isinstance(lower, str) else lower
    if isinstance(lower.get("args"), dict) and isinstance(upper.get("args"), dict):
        upper = upper | {"args": lower["args"] | upper["args"]}
    return lower | upper


def load_degradation(written: Any) -> Degradation | None:
    """Returns None for `none`."""
    if written is None or written is False or str(written).lower() == NONE:
        return None
    changes = dict(written) if isinstance(written, dict) else {"name": written}
    if not isinstance(name := changes.pop("name", None), str):
        raise UserError("degradation: say which, as in `degradation: {name: real-esrgan, jpeg_range: [60, 95]}`.")
    label = Path(name).name if names_a_file(name) or ":" in name else name.strip().lower()
    values = _values_of(name)
    recipe = _validated(laid_over(values, changes), label)
    plain = _validated(values, label) if changes else recipe
    changed = {key: value for key, value in changes.items() if getattr(recipe, key) != getattr(plain, key)}
    recipe = recipe.but(title=_title(label, changed))
    return recipe.but(digest=_digest_of(recipe)) if isinstance(recipe, OwnFunction) else recipe


def bundle_of(recipe: Degradation | None) -> list[Bundle]:
    """Returns the published files that it needs."""
    if isinstance(recipe, NtireRaw) and recipe.kernels == CHALLENGE_KERNELS.path:
        return [Bundle("the kernels of ntire-raw", "MIT", (CHALLENGE_KERNELS,))]
    return []


def _values_of(name: str, depth: int = 0) -> dict[str, Any]:
    """A file's own values lie over those of the degradation that it names."""
    if name.lower().endswith(_YAML):
        path = Path(name)
    elif name.endswith(".py"):
        raise UserError(f"degradation: name the function too, as in {Path(name).name}:degrade.")
    elif ":" in name:
        return {"kind": "function", "function": name}
    elif not (path := shipped("degradations").get(name.strip().lower(), Path())).name:
        advice = ", or give a YAML file or FILE.py:function."
        raise UserError(unknown("degradation", name, shipped("degradations"))[:-1] + advice)
    if not path.is_file():
        raise UserError(f"{path} does not exist: correct the degradation's path.")
    if depth > _MOST_BASES:
        raise UserError(f"{path} starts from itself: correct its `name`.")
    values = {
        key: str(path.parent.absolute() / Path(value).expanduser()) if names_a_file(value) else value
        for key, value in read_yaml(path).items()
        if key != "description"
    }
    if "name" not in values and "kind" not in values:
        raise UserError(f"{path} does not say what it starts from: add a line such as `name: real-esrgan`.")
    return laid_over(_values_of(str(values.pop("name")), depth + 1), values) if "name" in values else values


def _validated(values: dict[str, Any], label: str) -> Degradation:
    if not (kind := KINDS.get(str(values["kind"]))):
        raise UserError(f"{label}: {unknown('kind', str(values['kind']), KINDS)}")
    found: dict[str, Any] = {"title": label}
    if kind is NtireRaw:
        found |= _kernels(str(values.get("kernels")))
    elif kind is OwnFunction:
        found["digest"] = ""
    return validate(kind, values | found, f"degradation {label}")


def _kernels(written: str) -> dict[str, Any]:
    if written.lower() == "challenge":
        return {"kernels": CHALLENGE_KERNELS.path, "digest": CHALLENGE_KERNELS.sha256}
    if written.lower() == "gaussian":
        return {"kernels": None, "digest": ""}
    if not (path := Path(written)).is_file():
        raise UserError(f"kernels: {path} is not a file. Give a .mat or .npy file, `challenge` or `gaussian`.")
    digest = sha256_of(path)
    import_module("zoomkit.degradations.kernels").read_kernels(path, digest)  # A bad file is refused at once.
    return {"kernels": path.absolute(), "digest": digest}


def _title(label: str, changed: dict[str, Any]) -> str:
    changed = {key: value for key, value in changed.items() if key != "args"} | changed.get("args", {})
    if len(changed) > _MOST_NAMED:
        return f"{label} with {len(changed)} values changed"
    shown = {key: list(value) if isinstance(value, tuple) else value for key, value in changed.items()}
    words = [f"{key} {value}" for key, value in sorted(without_folders(shown).items())]
    return f"{label} with {' and '.join(words)}" if words else label


def _examples(recipe: OwnFunction) -> list[np.ndarray]:
    """They are made at the first scale that the function can do, so that an experiment's scales change no key."""
    degrade_picture, faults = import_module("methods.degrading").degrade_picture, []  # It brings torch.
    for scale in _TRIED_SCALES:
        shape = CHANNELS[recipe.domain], _EXAMPLE_SIDE * scale, _EXAMPLE_SIDE * scale
        example = np.random.default_rng(0).random(shape, np.float32)
        try:
            return [degrade_picture(recipe, example, scale, seed, 255) for seed in range(_EXAMPLES)]
        except UserError as fault:
            faults.append(fault)
    raise faults[0]


def _digest_of(recipe: OwnFunction) -> str:
    """Its code counts as a method's does. The examples show what it reads, and any change that the code does not."""
    with watching.watch():
        made = _examples(recipe)
    code, name = _code_of(recipe), recipe.function.rpartition(":")[2]
    read = sorted(digest for module in code.files for digest in watching.files_read_by(module).values())
    # They are rounded, so that another processor's arithmetic gives the same key.
    summary = [f"{each.mean():.3f} {each.std():.3f}" for each in made]
    return key_of(name, sorted(code.digests.values()), surroundings.variables(code.users_words), read, summary)


def files_behind(recipe: OwnFunction) -> set[Path]:
    """Returns the function's modules, and the files that they have read."""
    modules = _code_of(recipe).files
    return {*modules, *(path for module in modules for path in watching.files_read_by(module))}


def _code_of(recipe: OwnFunction) -> Reach:
    where, _, name = recipe.function.rpartition(":")
    modules = () if is_file(recipe.function) else (where,)
    if not (files := files_of(where) if modules else [Path(where).resolve()]):
        raise UserError(f"the degradation {recipe.function} is in no file: save it in one, and name that.")
    packages, repository = frozenset(each.partition(".")[0] for each in modules), repository_of(recipe.function, False)
    return reach(Roots(modules, frozenset(name.split(".")), files[-1].parent, packages, (), repository), files[-1:])
