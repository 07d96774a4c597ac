"""DCSR, SelfDZSR and ZeDuSR against what their authors' code gives on the same weights."""

from dataclasses import replace

import pytest
import torch
from golden import TOLERANCE

from baselines.dcsr.losses import blurred_l1, contextual_loss
from baselines.selfdzsr.network import TeleViews
from baselines.zedusr import networks
from benchmark.commands.zoom.choice import Choice
from benchmark.stages.parts import start_parts
from methods.catalogue import find_method
from methods.inference import zoom
from zoomkit.errors import UserError
from zoomkit.imaging.alignment.tele import Tele
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def assert_same(ours, official):
    torch.testing.assert_close(ours.cpu().float(), official.float(), rtol=0, atol=TOLERANCE)


def load(method, weights, scale=2, **settings):
    """Returns the model that `zoom --weights` uses."""
    return Choice(method, weights, settings=settings).load(scale).cpu().eval()


def enlarged(zoomer, official, place):
    """Returns the harness's own prediction, with the tele view at that place."""
    picture, tele = Picture(official.arrays["input"][0]), Tele(official.arrays["tele"][0], place)
    contract = zoomer.method.contract(zoomer.scale, "rgb")
    return torch.from_numpy(zoom(zoomer, contract, picture, 256, [tele]).picture.pixels)[None]


def outputs_of(module):
    outputs = []
    module.register_forward_hook(lambda module, inputs, output: outputs.append(output))
    return outputs


DCSR_PLACE = Box.at(3, 4, 10, 12)


def test_dcsr(golden, tmp_path):
    official = golden("dcsr")
    zoomer = load("dcsr", *official.write(tmp_path))
    network = zoomer.parts["network"].network
    matches, details = outputs_of(network.feature_match), outputs_of(network.aa1.align)
    transforms = outputs_of(network.aa1.align.p_conv[4])
    assert_same(enlarged(zoomer, official, DCSR_PLACE), official["output"])
    assert_same(matches[0].index, official["index"])
    assert_same(matches[0].confidence, official["confidence"])
    assert_same(1 + transforms[0], official["detail_transform"])
    assert_same(details[0], official["detail"])


@pytest.mark.parametrize(
    ("name", "settings", "output"),
    [
        ("model_basic.pt", {"full_resolution": True}, "output_full_resolution_mode"),
        ("model_SRA.pt", {}, "output_full_resolution_mode"),
        ("model_SRA.pt", {"full_resolution": False}, "output"),
    ],
)
def test_dcsrs_modes(golden, tmp_path, name, settings, output):
    official = golden("dcsr")
    zoomer = load("dcsr", official.write(tmp_path)[0].rename(tmp_path / name), **settings)
    assert_same(enlarged(zoomer, official, DCSR_PLACE), official[output])


def test_dcsrs_losses(golden):
    official = golden("dcsr-losses")
    first, second = official["first_features"], official["second_features"]
    assert_same(contextual_loss(first, second), official["contextual"].squeeze())
    assert_same(contextual_loss(second, first), official["contextual_swapped"].squeeze())
    assert_same(blurred_l1(official["first_picture"], official["second_picture"]), official["blurred_l1"].squeeze())


def place_of(official):
    top, bottom, left, right = official["place"].tolist()
    return Box(top, left, bottom, right)


@pytest.mark.parametrize(("name", "scale"), [("selfdzsr", 2), ("selfdzsr-x4", 4)])
def test_selfdzsr(golden, tmp_path, name, scale):
    official = golden(name)
    zoomer = load("selfdzsr", official.write(tmp_path)[0], scale)
    network = zoomer.parts["network"].network
    offsets, vectors = outputs_of(network.matcher), outputs_of(network.zoom.predictor)
    assert_same(enlarged(zoomer, official, place_of(official)), official["output"])
    assert_same(offsets[0], official["offsets"])
    assert_same(vectors[0], official["vector"])


def test_selfdzsrs_training_paths(golden, tmp_path):
    official = golden("selfdzsr")
    network, matcher, generator = official.write(tmp_path)
    part, low, tele = load("selfdzsr", network).parts["network"], official["input"], official["tele"]
    views = TeleViews(tele, (low[place_of(official).index], tele))
    assert_same(part.zoom(low, views), official["output_unpasted"])
    assert_same(part.zoom(low, replace(views, pasted=tele, places=[None])), official["output_unpasted"])
    assert_same(part.zoom(low, views, official["generated"]), official["output_guided"])

    method = find_method("selfdzsr")(matcher_weights=matcher, generator_weights=generator)
    in_training = start_parts(method.parts(2))["network"]
    assert_same(in_training.generator(official["target"], low), official["generated"])
    assert_same(in_training.generator.centre_penalty(), official["centre_penalty"].squeeze())
    assert_same(in_training.network.matcher(low, tele), official["offsets"])


def test_selfdzsr_needs_the_official_matcher_beside_its_weights_or_named(golden, tmp_path):
    official = golden("selfdzsr")
    network, matcher, _ = official.write(tmp_path)
    elsewhere = matcher.rename(tmp_path / "elsewhere.pth")
    with pytest.raises(UserError, match=r"Student_model_400\.pth is not a file"):
        load("selfdzsr", network)
    zoomer = load("selfdzsr", network, matcher_weights=elsewhere)
    assert_same(enlarged(zoomer, official, place_of(official)), official["output"])


@pytest.mark.parametrize(("scale", "dataset"), [(2, "camerafusion"), (4, "nikon")])
def test_selfdzsrs_matcher_is_found_in_the_authors_layout(tmp_path, scale, dataset):
    for name in ("camerafusion", "nikon"):
        (tmp_path / f"{name}_pretrain_models").mkdir()
        (tmp_path / f"{name}_pretrain_models/Student_model_400.pth").touch()
    method = find_method("selfdzsr")(weights=tmp_path / f"{dataset}_l1sw/RefSR_model_401.pth")
    assert method.parts(scale)["matcher"].weights == tmp_path / f"{dataset}_pretrain_models/Student_model_400.pth"


def test_zedusrs_backbone(golden, tmp_path):
    official = golden("zedusr")
    network = load("zedusr", *official.write(tmp_path)).parts["network"].network
    assert_same(network(official["input"]), official["output"])


def test_zedusrs_alignment_networks(golden):
    """The authors save none of these, so their tensors are taken in order, without the unused running statistics."""
    official = golden("zedusr-alignment")
    built = {
        "flow": networks.FlowNet(64),
        "spatial": networks.spatial_critic(64),
        "frequency": networks.frequency_critic(64),
    }
    flow_order = ("encoder", "raise_features", "flows", "raise_flows")
    for name, state in official.states().items():
        tensors = [tensor for key, tensor in state.items() if key.endswith(("weight", "bias"))]
        keys = list(built[name].state_dict())
        if name == "flow":
            keys.sort(key=lambda key: flow_order.index(key.partition(".")[0]))
        built[name].load_state_dict(dict(zip(keys, tensors, strict=True)))
    assert_same(built["flow"](official["input"], official["fixed"]), official["output"])
    assert_same(built["spatial"](official["input"]).sigmoid(), official["spatial"])
    assert_same(built["frequency"](official["input"]).sigmoid().flatten(), official["frequency"].flatten())
