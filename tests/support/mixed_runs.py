"""Runs of mixed rows, made from records, with the truth about each row kept beside them."""

from dataclasses import dataclass

import numpy as np
from manifests import manifest_of

from benchmark.results.manifest import Model, PartInfo, Release
from benchmark.store.records import PartRecord

TRAINED = "trained", "fine-tuned", "adapted"  # The last has given weights, and a further part that is trained.
GIVEN = "given", "given by seed"  # The last is a folder with a file for each seed.
SEEDED = *TRAINED, "per-image", "given by seed"
KINDS = "bicubic", "given", "released", "external", *SEEDED


@dataclass(frozen=True)
class Row:
    label: str
    kind: str
    steps: tuple[int, ...] = (60,)  # Of each part.
    narrow: bool = False
    reimplemented: bool = False
    averaged: bool = False
    ensemble: bool = False
    failed: bool = False


@dataclass(frozen=True)
class Data:
    name: str
    protocol: str = "classic"
    simulated: bool = False
    masked: bool = False
    unofficial: bool = False


def random_rows(rng):
    rows = []
    for number, kind in enumerate(rng.choice(KINDS, rng.integers(2, 9))):
        own = {"ensemble": kind in ("given", "released", "trained") and rng.random() < 0.3}
        if kind in TRAINED:
            own |= {name: rng.random() < 0.4 for name in ("narrow", "reimplemented", "averaged")}
            own["steps"] = tuple(map(int, rng.choice([60, 500, 2000], rng.integers(1, 3))))
        rows.append(Row(f"R{number}", str(kind), failed=number > 0 and rng.random() < 0.1, **own))
    return rows


def random_data(rng):
    def one(name):
        protocol = str(rng.choice(["classic", "rgb", "pyiqa"]))
        return Data(name, protocol, rng.random() < 0.4, protocol == "rgb" and rng.random() < 0.5, rng.random() < 0.3)

    return [one(name) for name in ("Set5", "Harbour", "Street")[: rng.integers(1, 4)]]


def part(steps, seed=0, **changes):
    """Given weights have no steps."""
    train = {"steps": steps} if steps else None
    spec = {"implementation": "x", "scale": 4, "train": train, "pairs": "dataset", "settings": {}}
    curve = [{"step": step, "train/loss": 1 / step} for step in (1, 2, 3)] if steps else []
    facts = {"parameters": 1000, "sha256": "0" * 64, "pairs": (), "seconds": 1, "device": "a CPU", "curve": curve}
    record = PartRecord(spec=spec, seed=seed, mixed_precision=False, **facts, **changes)
    return PartInfo(title="x", stale=False, record=record)


def run_of(rows, datasets, seeds=1, metrics=("psnr", "ssim"), scenes=6, **keys):
    """Only a row that the seed affects has other scores for another seed, as in a real run."""
    rng = np.random.default_rng(len(rows))
    is_seeded = np.array([row.kind in SEEDED for row in rows])
    scores = rng.normal(30, 1, (len(rows), 1, scenes)) + is_seeded[:, None, None] * rng.normal(0, 0.1, (seeds, scenes))
    plain = manifest_of(scores, metrics, [row.label for row in rows], **keys)
    parts, failed = {}, {variant.method for variant, row in zip(plain.variants, rows, strict=True) if row.failed}
    variants = tuple(_variant(own, row, seeds, parts) for own, row in zip(plain.variants, rows, strict=True))
    infos, series = [], []
    for data in datasets:
        name = f"{data.name} (simulated)" if data.simulated else data.name
        split = "unofficial" if data.unofficial else "official"
        named = {"name": name, "bare_name": data.name, "shown_name": name}
        infos.append(
            plain.datasets[0].but(simulated=data.simulated, protocol=data.protocol, split_origin=split, **named)
        )
        for own in plain.scores:
            own = own.but(dataset=name, protocol=data.protocol, coverages=(0.9 if data.masked else 1,) * scenes)
            broken = {"values": (None,) * scenes, "coverages": (None,) * scenes, "reason": "failed (X)", "failed": True}
            series.append(own.but(**broken) if own.method in failed else own)
    return plain.but(variants=variants, parts=parts, datasets=tuple(infos), scores=tuple(series))


def _variant(plain, row, seeds, parts):
    models = []
    for seed in range(seeds):
        own = {}
        if row.kind in TRAINED:
            own = {
                name: (f"{row.label}-{name}-{seed}", part(n, seed)) for name, n in zip("ab", row.steps, strict=False)
            }
        if row.kind in (*GIVEN, "released", "adapted"):
            own["given"] = f"{row.label}-{seed if row.kind == 'given by seed' else 0}", part(0)
        parts |= dict(own.values())
        keys, data = {name: key for name, (key, _) in own.items()}, "Pics" if row.kind in TRAINED else ""
        models.append(Model(scale=4, seed=seed, train_data=data, parts=keys, parameters=1000 if own else None))
    file = f"{row.label.lower()}.pth (DIV2K)"
    by_kind = {
        **{kind: {"origin": file, "trained_on": "DIV2K"} for kind in (*GIVEN, "adapted")},
        "released": {
            "origin": file,
            "trained_on": "DIV2K",
            "release": Release(model="x", licence="MIT", sha256={}, trained_on_confirmed=True),
        },
        "external": {"origin": "run elsewhere (training data not stated)", "is_external": True},
        "fine-tuned": {"started_from": file, "trained_on": "DIV2K"},
        "per-image": {"fits_each_image": True},
    }
    departures = {"a reimplementation": row.reimplemented, "weights averaged with decay 0.9": row.averaged}
    return plain.but(
        models=tuple(models),
        size="narrow" if row.narrow else "",
        departures=tuple(text for text, is_so in departures.items() if is_so),
        settings={"self_ensemble": row.ensemble},
        **by_kind.get(row.kind, {}),
    )
