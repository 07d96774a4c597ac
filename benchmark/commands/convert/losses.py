"""The terms of the loss, and the critic."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from benchmark.commands.convert.datasets import degrades
from benchmark.commands.convert.models import ModelType, registered_name
from benchmark.commands.convert.networks import own_class
from benchmark.commands.convert.optimisers import optimiser
from benchmark.commands.convert.options import UNUSED, Section
from benchmark.config.experiment import Values
from methods.losses.facts import Gan

_PIXEL_TERMS = {"L1Loss": "l1", "MSELoss": "l2", "CharbonnierLoss": "charbonnier"}
_DISTANCES = {"l1": "l1", "l2": "l2", "fro": "frobenius"}
_GAN_KINDS = {"vanilla": "plain", "lsgan": "least-squares", "hinge": "hinge"}
_RELATIVISTIC_KINDS = {"vanilla": "relativistic", "lsgan": "relativistic-least-squares"}
_VGG_CRITICS = {"VGGStyleDiscriminator": 128, "VGGStyleDiscriminator128": 128, "VGGStyleDiscriminator256": 256}
_UNET_CRITIC = "UNetDiscriminatorSN"
_OWN_TERM = "add your own term to `loss` (docs/losses.md)"


def loss_terms(options: Section, model: ModelType) -> Values:
    train, terms = options.section("train"), dict[str, Values]()
    pixel, perceptual, adversarial = (_target(options, model, name) for name in ("l1", "percep", "gan"))
    if section := train.section("pixel_opt"):
        terms |= {name: term | pixel for name, term in _pixel_term(section).items()}
    if section := train.section("perceptual_opt"):
        terms |= {name: term | perceptual for name, term in _feature_terms(section).items()}
    if model.has_critic:
        terms["gan"] = _gan(options, model) | adversarial
    if train.get("ldl_opt", dict, None):
        train.refuse("ldl_opt", "there is no LDL term")
    return {name: term["weight"] if len(term) == 1 else term for name, term in terms.items()}


def _target(options: Section, model: ModelType, term: str) -> Values:
    """Returns a term's `target`, unless the default gives it already."""
    key = f"{term}_gt_usm"
    if not (model.can_degrade and model.has_critic):
        if model.can_degrade:
            options.pass_over(UNUSED, key)
        return {}
    is_sharpened = options.get(key, bool)
    if not degrades(options, model):
        return {"target": "always-sharpened"} if is_sharpened else {}
    is_usual = is_sharpened == (term != "gan")
    return {} if is_usual else {"target": "sharpened" if is_sharpened else "plain"}


def _pixel_term(options: Section) -> dict[str, Values]:
    if (name := options.text("type")) not in _PIXEL_TERMS:
        options.refuse("type", f"there is no {name}: {_OWN_TERM}")
        options.rest()
        return {}
    options.expect("reduction", "mean", "every term is a mean")
    term = {"weight": options.get("loss_weight", NonNegativeFloat, 1.0)}
    if name == "CharbonnierLoss":
        term["eps"] = options.get("eps", float, 1e-12)
    return {_PIXEL_TERMS[name]: term}


def _feature_terms(options: Section) -> dict[str, Values]:
    if (name := options.text("type")) != "PerceptualLoss":
        options.refuse("type", f"there is no {name}: {_OWN_TERM}")
        options.rest()
        return {}
    shared = {"layers": options.get("layer_weights", dict[str, float])}
    if (network := options.text("vgg_type", "vgg19")) not in ("vgg19", "vgg16"):
        options.refuse("vgg_type", f"the networks are vgg19 and vgg16, not {network}")
    elif network == "vgg16":
        shared["network"] = network
    if (criterion := options.text("criterion", "l1")) not in _DISTANCES:
        options.refuse("criterion", f"the distances are l1, l2 and fro, not {criterion}")
    elif criterion != "l1":
        shared["distance"] = _DISTANCES[criterion]
    if not options.get("use_input_norm", bool, True):
        shared["normalise"] = False
    if options.get("range_norm", bool, False):
        shared["range_norm"] = True
    weights = {
        "perceptual": options.get("perceptual_weight", float, 1.0),
        "style": options.get("style_weight", float, 0),
    }
    return {term: {"weight": weight, **shared} for term, weight in weights.items() if weight > 0}


def _gan(options: Section, model: ModelType) -> Values:
    train = options.section("train")
    loss = train.section("gan_opt", is_required=True)
    loss.expect("type", "GANLoss", "only GANLoss has an equal")
    kinds, name = _RELATIVISTIC_KINDS if model.is_relativistic else _GAN_KINDS, loss.text("gan_type")
    if name not in kinds:
        loss.refuse("gan_type", f"for this model the kinds are {', '.join(kinds)}, not {name}")
    term = {"kind": kinds.get(name, kinds["vanilla"])}
    if name == "hinge":
        loss.pass_over(UNUSED, "real_label_val", "fake_label_val")
    else:
        term |= {"real_label": loss.get("real_label_val", float, 1), "fake_label": loss.get("fake_label_val", float, 0)}
    term |= _critic(options.section("network_d", is_required=True)) | _critic_weights(options.section("path"))
    own, generators = optimiser(train.section("optim_d", is_required=True)), optimiser(train.section("optim_g"))
    if own.pop("optimiser") != generators["optimiser"]:
        train.section("optim_d").refuse("type", "the critic has the same kind of optimiser as the network")
    term |= {key: value for key, value in own.items() if key == "lr" or value != generators.get(key)}
    term["warmup_steps"] = train.get("net_d_init_iters", NonNegativeInt, 0)
    term["interval"] = train.get("net_d_iters", PositiveInt, 1)
    always = ("kind", "critic")
    chosen = {key: value for key, value in term.items() if key in always or value != Gan.model_fields[key].default}
    return {"weight": loss.get("loss_weight", NonNegativeFloat, 1.0)} | chosen


def _critic(network: Section) -> Values:
    """Fresh passes make spectral norm take the same steps as in BasicSR."""
    name = registered_name(network)
    own = own_class(name, network.file)
    if own and name in (*_VGG_CRITICS, _UNET_CRITIC):
        network.note("type", f"The published {name} is used. If you changed it, give `critic: {own}` with its `args`")
    if name in _VGG_CRITICS:
        network.expect("num_in_ch", 3, "the critic sees RGB")
        size = network.get("input_size", int, _VGG_CRITICS[name])
        return {"critic": "vgg", "width": network.get("num_feat", PositiveInt), "size": size}
    if name == _UNET_CRITIC:
        network.expect("num_in_ch", 3, "the critic sees RGB")
        width, skips = network.get("num_feat", PositiveInt, 64), network.get("skip_connection", bool, True)
        return {"critic": "unet", "width": width, "skips": skips, "fresh_passes": True}
    if not own:
        network.refuse("type", f"no {name} was found in an archs folder nearby: correct the file in `critic`")
    return {"critic": own or f"FILE.py:{name}", "args": network.rest(), "fresh_passes": True}


def _critic_weights(paths: Section) -> Values:
    file, is_strict = paths.text("pretrain_network_d", ""), paths.get("strict_load_d", bool, True)
    key = paths.text("param_key_d", "params")
    if file and key != "params":
        paths.refuse("param_key_d", f"a critic is read from under params, not {key}")
    if file and not is_strict:
        paths.note("strict_load_d", "A critic's weights must fit it whole")
    return {"critic_weights": file or None}
