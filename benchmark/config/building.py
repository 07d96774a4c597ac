"""From a profile's recipe, the user's settings and any given weights to a method."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from benchmark.config.degrading import Wish, without_wishes
from benchmark.config.experiment import Values
from benchmark.config.losses import LOSS, is_amendment, ready_to_amend
from benchmark.config.paths import anchoring, in_settings
from benchmark.config.values import layered, nest_keys
from benchmark.datasets.degrading.degradations import Written
from benchmark.yaml_files import read_yaml, shipped, validate
from methods.exported import ModelCard, parts_of, read_card
from methods.facts import Method, Training, without_code_folders
from methods.losses.facts import Loss
from methods.network import NetworkWithLoss
from methods.retired.facts import RETIRED
from methods.schedules import unused_keys, without_unused
from zoomkit.errors import UserError, unknown
from zoomkit.settings import without_folders


@cache
def read_profile(name: str) -> Values:
    if name not in (profiles := shipped("profiles")):
        raise UserError(unknown("profile", name, profiles))
    return read_yaml(profiles[name])


@cache  # A grid may have thousands of cells.
def profile_settings(method: str, profile: str) -> Values:
    """Returns a method's settings under a profile."""
    path = shipped("methods").get(method)
    return read_yaml(path).get(profile, {}) if path else {}


@dataclass(frozen=True)
class Recipe:
    """What decides a method's settings where the user gives none."""

    profile: str
    additions: Values = field(default_factory=dict)  # What a row's `profiles`, or `zoom`, add to the recipe.
    train: Values = field(default_factory=dict)  # The experiment's, which is for every method.
    fine_tunes_model: bool = False  # Whether `start_from` is a published file, which the cache may still lack.
    degradation: Written | None = None  # The experiment's.

    def under(self, kind: type[Method], settings: Values) -> Values:
        """Returns the values that lie under these settings, which depend on the weights that they name."""
        budget, start = read_profile(self.profile)["train"], settings.get("start_from")
        recipe = layered(profile_settings(kind.facts.name, self.profile), self.additions)
        if settings.get("weights"):
            recipe = kind.for_given_weights(recipe)
        elif start and (card := read_card(start)):
            if card.retired:
                raise UserError(f"{start} holds a retired network, which can only predict: leave out `start_from`.")
            replaced = {
                "train",
                *settings.keys() & set(kind.only_training),
            }  # A new loss is not merged with the file's.
            recipe |= {
                key: value for key, value in _settings_in(Path(start), card, kind).items() if key not in replaced
            }
        elif self.fine_tunes_model or (start and Path(str(start)).is_file()):
            # Someone else's checkpoint is of the published size.
            recipe = kind.for_given_weights(recipe) | {"train": recipe.get("train", {})}
        return layered({"train": budget}, recipe, {"train": self.train})


def build_method(kind: type[Method], recipe: Recipe, settings: Values, origin: str) -> Method:
    """Returns the method that the user's settings make of a recipe. An exported file takes the recipe's place."""
    name, weights = kind.facts.name, settings.get("weights")
    if weights and settings.get("start_from"):
        raise UserError(f"{origin}: {name} has both `weights` and `start_from`: leave one out.")
    if weights and (card := read_card(weights)):
        kind = RETIRED.get(name, kind) if card.retired else kind
        changes = {key: value for key, value in settings.items() if key != "weights"}
        # What only served the training, such as the file of a loss, need not have come along.
        unused = set(kind.only_training) - changes.keys()
        had = {key: value for key, value in _settings_in(Path(weights), card, kind).items() if key not in unused}
        return as_trained(kind, had, changes, card.scale, Path(weights).name)
    values = _amended(kind, layered(recipe.under(kind, settings), settings))
    values = without_wishes(kind, values)
    train = values["train"] if isinstance(values["train"], dict) else {}
    method = validate(kind, values | {"train": without_unused(train)} if train else values, origin, name)
    # The experiment's `train` reaches every row, but has to suit only those that train.
    if unused_keys(train) and trains(method):
        validate(Training, train, origin, name, "train")
    if lacking := method.missing_setting():
        raise UserError(lacking)
    if recipe.profile != "smoke":  # Its few steps only try the plumbing.
        _refuse_idle_network(method, origin)
    wish = Wish.of(kind, recipe.degradation, recipe.train, recipe.additions, settings)
    if not wish.own and not any(wish.shared):
        return method
    return wish.apply(
        method, [spec for at in runnable_scales(method)[:1] for spec in method.parts(at).values()], origin
    )


def _refuse_idle_network(method: Method, origin: str) -> None:
    """Its first weights would be scored, under a caption which says that they were trained."""
    gan = method.loss.gan if isinstance(method, NetworkWithLoss) and not method.weights else None
    if gan and gan.first_network_step > method.train.steps:
        raise UserError(
            f"{origin}: {method.facts.name} would first learn in step {gan.first_network_step:,} of "
            f"{method.train.steps:,}: lower the GAN's `warmup_steps` or `interval`, or raise `train.steps`."
        )


def _amended(kind: type[Method], values: Values) -> Values:
    """Returns the values with the dotted keys of `loss` laid over the loss that is given, or else the method's own."""
    amendments = {tuple(key.split(".")): value for key, value in values.items() if is_amendment(key)}
    values = {key: value for key, value in values.items() if not is_amendment(key)}
    usual = kind.model_fields[LOSS].default if LOSS in kind.model_fields else None
    if amendments and isinstance(usual, Loss) and isinstance(loss := values.get(LOSS, usual.model_dump()), str | dict):
        values[LOSS] = ready_to_amend(loss, amendments)
    return layered(values, *(nest_keys(keys, value) for keys, value in amendments.items()))


def _settings_in(path: Path, card: ModelCard, kind: type[Method]) -> Values:
    """Returns an exported file's settings. Any file that they name is looked for beside it."""
    if card.method not in (base.facts.name for base in kind.__mro__ if hasattr(base, "facts")):
        raise UserError(f"{path} holds weights of {card.method}, not of {kind.facts.name}: name that method.")
    settings = {key: value for key, value in card.settings.items() if key != "start_from_row"}
    return in_settings(kind, settings | {"start_from": None}, anchoring(path.parent))


def as_trained(kind: type[Method], had: Values, changes: Values, scale: int, source: str) -> Method:
    """Returns the method that some weights were trained as. `changes` may alter how it predicts, or move its files."""
    name = kind.facts.name
    trained, wanted = (
        validate(kind, had, source, name),
        validate(kind, _amended(kind, layered(had, changes)), source, name),
    )
    if not _part_settings(wanted, scale).items() <= _part_settings(trained, scale).items():
        changed = [f"--{key}" for key, value in wanted.public().items() if value != trained.public()[key]]
        raise UserError(f"{source}'s weights were trained with other settings: leave out {', '.join(changed)}.")
    return wanted


def _part_settings(method: Method, scale: int) -> dict[str, Values]:
    """Returns what each part is, apart from its budget and from where its files lie."""
    return {
        name: without_folders(without_code_folders(spec.with_files_as(lambda _: "", exclude={"train"}), spec))
        for name, spec in parts_of(method, scale, None).items()
    }


def runnable_scales(method: Method) -> list[int]:
    return [scale for scale in method.facts.scales if not method.refusal(scale)]


def trains(method: Method) -> bool:
    return any(spec.train for scale in runnable_scales(method) for spec in method.parts(scale).values())
