"""The harness is keyed by version numbers, so each stage's output is held here beside its number.

If a test fails after a deliberate change, raise that version, and put the new one and the new output in
`stage_outputs.json`. `ZOOMBENCH_WRITE_STAGE_OUTPUTS=1` writes them, but only where the version is new.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CAMERAS, SMOKE, read_manifest, save, texture, write_experiment, write_pair
from PIL import Image
from views import Scene, zoomed

from benchmark.datasets import catalogue
from benchmark.datasets.captured import AlreadyAligned, AsDescribed, BicubicFromTarget, TwoFocalLengths, WithoutTarget
from benchmark.datasets.degrading.degradations import load_degradation
from benchmark.datasets.degrading.degraded import Degraded
from benchmark.datasets.dual_lens.builders import DualLensFromPhotograph, DualLensFromStereo, RealDualLens
from benchmark.datasets.dual_lens.given import PlacedTele
from benchmark.datasets.pairs import StoredPair, save_pair
from benchmark.datasets.simulated import Simulated
from benchmark.running import keys
from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.protocols import PROTOCOLS, measure
from benchmark.store import Store
from benchmark.store.arrays import StoredArray
from benchmark.store.records import ScoreRecord
from zoomkit.imaging.isp import encode_srgb
from zoomkit.imaging.picture import Picture, to_unit

FILE = Path(__file__).with_name("stage_outputs.json")
BARE = "--simulation.camera.target_blur=0"  # A camera's default is no part of a stage.
METHOD = """
import torch
from zoombench import Facts, NetworkMethod, NetworkPart, Bicubic

class Fixed(NetworkMethod):
    facts = Facts("fixed", "Fixed")
    part = f"{__name__}:FixedPart"
    def halo(self, scale):
        return 2
    def multiple(self, scale):
        return 4

class Raw(Fixed):
    facts = Facts("raw", "Raw")
    domains = ("raw", "raw")
    tiling = "blended"

class FixedPart(NetworkPart):
    def build(self):
        planes = 4 if self.spec.domain_in == "raw" else 3
        self.skip = Bicubic(self.spec.domain_in, 4)
        return torch.nn.Sequential(torch.nn.Conv2d(planes, 16 * planes, 3, padding=1), torch.nn.PixelShuffle(4))
    def forward(self, low):
        noise = torch.rand(()) * self.training
        return self.skip(low.pixels) + (0.1 + noise) * self.network(low.pixels * low.gains)
"""


def sketch(*arrays):
    """A few numbers that any change to the arrays would move: seeded weighted sums, and their sizes."""
    found = []
    for array in (np.asarray(each, float) for each in arrays):
        weights = np.sin(np.outer([1, 2.3], np.arange(array.size) ** 1.1))
        found += [array.size, array.mean(), *(weights @ array.ravel() / np.sqrt(array.size))]
    return found


def guard(name, version, output, tolerance=2e-4):
    known = json.loads(FILE.read_text())
    if os.environ.get("ZOOMBENCH_WRITE_STAGE_OUTPUTS") and known.get(name, {}).get("version") != version:
        known[name] = {"version": version, "output": [float(f"{each:.7g}") for each in output]}
        FILE.write_text("{\n" + ",\n".join(f' "{key}": {json.dumps(known[key])}' for key in sorted(known)) + "\n}\n")
    assert known[name]["version"] == version, f"{name} has a new version: put its output in {FILE.name}"
    assert output == pytest.approx(known[name]["output"], abs=tolerance), (
        f"{name} gives another output: raise its version"
    )


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("shots"), Scene(0, (160, 200))
    for name, view in (("wide", scene.view()), ("tele", scene.view(zoomed(2.1, scene.size, (3, -2)), 2.1))):
        save(folder / f"{name}.png", (255 * encode_srgb(view)).round().astype(np.uint8).transpose(1, 2, 0))
    save(folder / "small.png", np.asarray(Image.open(folder / "wide.png").reduce(2)))
    return folder


BUILDERS = {
    Simulated: (
        [Simulated(camera=CAMERAS["phone"].but(target_blur=0), max_side=96, view=view) for view in (0, 3)],
        ["wide"],
        2e-4,
    ),
    BicubicFromTarget: ([BicubicFromTarget()], ["wide"], 2e-4),
    WithoutTarget: ([WithoutTarget()], ["wide"], 2e-4),
    AlreadyAligned: ([AlreadyAligned(judged=True)], ["small", "wide"], 2e-3),
    AsDescribed: ([AsDescribed()], ["small", "wide", "wide"], 2e-4),
    PlacedTele: ([PlacedTele(only_middle=True)], ["small", "wide", "wide"], 2e-4),
    # A coefficient of JPEG may round the other way on another processor.
    Degraded: ([Degraded(recipe=load_degradation(name)) for name in ("real-esrgan", "bsrgan")], ["wide"], 5e-3),
    # Feature matching and flow round differently from one processor to another.
    TwoFocalLengths: ([TwoFocalLengths()], ["wide", "tele"], 5e-3),
    RealDualLens: ([RealDualLens(reduced=False), RealDualLens(reduced=True)], ["wide", "tele"], 5e-3),
    DualLensFromPhotograph: ([DualLensFromPhotograph(target_blur=(0.5, 0.8))], ["wide"], 5e-3),
    DualLensFromStereo: ([DualLensFromStereo(degradation="anisotropic")], ["wide"], 5e-3),
}


@pytest.mark.parametrize("kind", catalogue.BUILDERS.values(), ids=lambda kind: kind.kind)
def test_pair_builders(kind, shots, tmp_path):
    (builders, names, tolerance), output, store = BUILDERS[kind], [], Store(tmp_path)
    for builder in builders:
        save_pair(store, "pair", builder.make(tuple(shots / f"{name}.png" for name in names), 2), {})
        offsets = StoredPair(store, "pair").record.offsets
        names_kept = (name for name in ("input", "target", "confidence", "tele") if name in offsets)
        output += sketch(
            *(to_unit(StoredArray(store.arrays("pairs", "pair"), offsets[name]).load()) for name in names_kept)
        )
    guard(f"pairs: {kind.kind}", kind.version, output, tolerance)


def test_simulated_pairs_with_a_lens_before_the_target_and_a_soft_scene(shots):
    camera = CAMERAS["phone"].but(scene_defocus=5, scene_motion=5)
    pair = Simulated(camera=camera, max_side=None, view=0).make((shots / "wide.png",), 2)
    guard("pairs: Simulated, soft", Simulated.version, sketch(pair.input.pixels, pair.target.pixels))


@pytest.mark.parametrize("name", PROTOCOLS)
def test_protocols(name):
    protocol, rng = PROTOCOLS[name], np.random.default_rng(0)
    planes = np.stack([texture(0, 24, 32)[..., colour] for colour in (0, 1, 1, 2)]).astype(np.float32) / 500
    target, noisy = (
        protocol.show(Picture(each.astype(np.float32), CAMERAS["dslr"].sensor))
        for each in (planes, 0.9 * planes + 0.02 * rng.random(planes.shape))
    )
    output = measure(protocol, "psnr", target, [protocol.match(noisy, target, None)], None, 2)[0]
    windows = [side for box in protocol.windows(1400, 2100, 2) for side in vars(box).values()]
    guard(f"protocol: {name}", protocol.version, [*output, protocol.uses_confidence, *windows], 2e-3)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_protocols_windows_at_the_sizes_where_a_last_tile_repeats(name):
    sizes = [(1199, 1200), (1201, 1999), (2000, 2800), (2001, 3600)]
    boxes = [PROTOCOLS[name].windows(*size, scale) for size in sizes for scale in (2, 3)]
    output = [*map(len, boxes), *sketch([side for found in boxes for box in found for side in vars(box).values()])]
    guard(f"protocol: {name}, windows", PROTOCOLS[name].version, output, 2e-3)


@pytest.mark.parametrize(
    "name", [name for name, each in METRICS.items() if not (each.from_pyiqa or each.of_set or name == "lpips-alex")]
)
def test_metrics(name, request):
    if METRICS[name].backbone:
        request.getfixturevalue("vgg16")
    if name == "niqe":
        request.getfixturevalue("basicsr")
    side = 288 if name == "niqe" else 168  # It needs several blocks of 96 pixels.
    target = texture(0, side, side).transpose(2, 0, 1)
    values = measure(PROTOCOLS["rgb"], name, target, [np.roll(target, 1, axis=2)], None, 1)[0]
    guard(f"metric: {name}", METRICS[name].version, list(values), 1e-3 if name == "niqe" else 2e-5)


def test_the_variants_of_a_protocol(basicsr):
    protocol, target = PROTOCOLS["pyiqa"], texture(0, 288, 288).transpose(2, 0, 1)
    output = [
        measure(protocol, name, target, [np.roll(target, 3, axis=2)], None, 1)[0][0] for name in protocol.variants
    ]
    guard("protocol: pyiqa, variants", protocol.version, output, 1e-3)


def stage_outputs(cli):
    for index in range(3):
        save(Path("mine", f"scene{index}.png"), texture(index, 88, 104))
    save(Path("made/scene2.png"), texture(7, 88, 104))
    Path("fixed.py").write_text(METHOD)
    steps = {"optimiser": "sgd", "drops": [0.5], "clip": 0.01, "weight_decay": 0.1, "lr": 0.3}
    rows = [
        {"method": "fixed.py:Fixed", "settings": {"pairs": "bicubic", "train": steps}},
        {"method": "fixed.py:Raw", "settings": {"train": {"lr": 0.02}}},
        {"method": "external", "settings": {"predictions": "made"}},
    ]
    write_experiment("e.yaml", *rows, data="mine", costs=True, tile=8, tone_check=True)
    assert cli("run", "e.yaml", *SMOKE, BARE).code == cli("run", "kernels", *SMOKE, BARE, "--data", "mine").code == 0
    manifest, store = read_manifest("runs/e"), Path("runs/_store")
    scores = [vars(Store(Path("runs")).get("scores", each["records"][0], ScoreRecord)) for each in manifest["scores"]]
    pixels = [to_unit(np.load(store / f"predictions/{each['prediction']}.npy")) for each in scores[::2]]
    weights = [torch.load(store / "parts" / key / "weights.pt")["network.0.weight"] for key in manifest["parts"]]
    (sample,) = manifest["samples"]
    return {
        "train": sketch(*weights),
        "predict": sketch(*pixels[:2]),
        "import": sketch(pixels[2]),
        "score": [each["values"][0] / 10 for each in scores] + [manifest["scores"][0]["tone_gain"] / 10],
        "cost": [row["costs"]["4"][key] for row in manifest["variants"][:2] for key in ("parameters", "multiply_adds")],
        "kernels": [100 * error for error in read_manifest("runs/kernels")["pairs"][0]["errors"].values()],
        "samples": sketch(*(np.asarray(Image.open(f"runs/e/{sample[key]}")) / 255 for key in ("input", "overview"))),
    }


def test_stages(cli):
    outputs = stage_outputs(cli)
    assert outputs.keys() == keys.VERSIONS.keys()
    for stage, output in outputs.items():
        guard(f"stage: {stage}", keys.VERSIONS[stage], output, 2e-3 if stage in ("kernels", "samples") else 2e-4)


WAYS = """
import torch
from zoombench import Bicubic, Facts, NetworkMethod, NetworkPart

class Plain(NetworkMethod):
    facts = Facts("plain", "Plain")
    part = f"{__name__}:PlainPart"
    def halo(self, scale):
        return 2

class Middle(Plain):
    facts = Facts("middle", "Middle")
    tele = True

class Whole(Middle):
    facts = Facts("whole", "Whole")
    def parts(self, scale):
        return {"network": self.spec(self.part, scale).but(tele="whole")}

class PlainPart(NetworkPart):
    def build(self):
        return torch.nn.Sequential(torch.nn.Conv2d(3, 12, 3, padding=1), torch.nn.PixelShuffle(2))
    def forward(self, low):
        # The ramp tells a crop from its mirror image.
        ramp = torch.linspace(0, 1, low.pixels.shape[3]) + torch.linspace(0, 2, low.pixels.shape[2])[:, None]
        return self.enlarge(low.pixels) + 0.1 * self.network(low.pixels * ramp)
    def loss(self, batch):
        seen, extra = batch.input.tele, 0
        if seen is not None:
            extra = (self.network(seen)[..., : seen.shape[2] // 2, :] - batch.input.overlap.top / 9).square().mean()
        return 50 * (batch.confidence * (self(batch.input) - batch.target).square()).mean() + extra
"""
# Between them they use every setting of `train` that changes the weights, on RGB, and every kind of crop.
TRAININGS = {
    "ramp": {},
    "constant": {"train": {"schedule": "constant", "beta2": 0.5}},
    "cosine": {"train": {"schedule": "cosine", "warmup": 0.25, "cycles": 2, "min_lr": 0.004}},
    "drops": {"train": {"drops": [0.3, 0.6], "drop": 0.2, "min_lr": 0.002, "clip": 0.01}},
    "multi-step": {"train": {"schedule": "multi-step", "milestones": [5], "warmup_steps": 3}},
    "cosine-restarts": {"train": {"schedule": "cosine-restarts", "periods": [3, 5], "restart_weights": [1, 0.5]}},
    "one flip": {"train": {"augment": ["hflip"]}},
    "another seed": {"train": {"seed": 7}},
    "adamw": {"train": {"optimiser": "adamw", "weight_decay": 2.0, "precision": "float32"}},
    "average": {"train": {"ema": 0.7}},
    "accumulation": {"train": {"accumulate": 2, "optimiser": "sgd", "lr": 0.05}},
    "best": {"train": {"keep": "best", "validate_every": 1, "lr": 0.3, "schedule": "constant"}},
    "reduced targets": {"pairs": "bicubic"},
}
DUAL_LENS_TRAININGS = {
    "middle view": ("Middle", {}),
    "whole view": ("Whole", {}),
    "view as target": ("Plain", {"pairs": "tele"}),
}


def trained_weights(cli, rows, **keys):
    """By each row's variant."""
    Path("ways.py").write_text(WAYS)
    train = {"steps": 8, "batch": 2, "patch": 16, "lr": 0.02, "validate_every": 0}
    write_experiment("e.yaml", *rows, scales=[2], train=train, **keys)
    result = cli("run", "e.yaml", *SMOKE, BARE)
    assert result.code == 0, result.err
    keys = {row["variant"]: row["models"][0]["parts"]["network"] for row in read_manifest("runs/e")["variants"]}
    return {name: sketch(*torch.load(f"runs/_store/parts/{key}/weights.pt").values()) for name, key in keys.items()}


@pytest.mark.slow
def test_ways_of_training(cli):
    for seed, split in enumerate(("train", "train", "val", "test")):
        write_pair(f"pairs/{split}/LR/{seed}.png", f"pairs/{split}/HR/{seed}.png", seed, 2, size=(48, 64))
    rows = [{"method": "ways.py:Plain", "variant": name, "settings": each} for name, each in TRAININGS.items()]
    weights = trained_weights(cli, rows, data="pairs")
    assert len({tuple(np.round(output, 3)) for output in weights.values()}) == len(TRAININGS)
    for name, output in weights.items():
        version = [keys.VERSIONS["train"], keys.AVERAGE_VERSION] if name == "average" else keys.VERSIONS["train"]
        guard(f"stage: train, {name}", version, output)


@pytest.mark.slow
def test_ways_of_training_on_two_lenses(cli):
    for index in range(3):
        save(Path("mine", f"scene{index}.png"), texture(index, 192, 224))
    rows = [
        {"method": f"ways.py:{kind}", "variant": name, "settings": settings}
        for name, (kind, settings) in DUAL_LENS_TRAININGS.items()
    ]
    dual_lens = {"degradations": ["isotropic"], "training_pairs": 1}
    for name, output in trained_weights(cli, rows, data="mine", lenses=2, dual_lens=dual_lens).items():
        guard(f"stage: train, {name}", keys.VERSIONS["train"], output, 5e-3)


@pytest.mark.slow
def test_a_changed_stage_fails_its_guard(cli, monkeypatch):
    monkeypatch.delenv("ZOOMBENCH_WRITE_STAGE_OUTPUTS", raising=False)
    adam = torch.optim.Adam
    monkeypatch.setattr(torch.optim, "Adam", lambda values, lr, betas, **more: adam(values, lr, (0.8, 0.99), **more))
    with pytest.raises(AssertionError, match="raise its version"):
        guard("stage: train", keys.VERSIONS["train"], stage_outputs(cli)["train"])
