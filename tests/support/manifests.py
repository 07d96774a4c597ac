"""Manifests made from arrays, without running anything."""

import numpy as np

from benchmark.results.basis import PairSet
from benchmark.results.manifest import DatasetInfo, Manifest, Model, Series, VariantInfo


def normal_scores(gains, scenes, seeds):
    """(methods, seeds, scenes): scenes differ far more than methods do."""
    rng = np.random.default_rng(0)
    return rng.normal(30, 3, scenes) + np.array(gains)[:, None, None] + rng.normal(0, 0.1, (len(gains), seeds, scenes))


def manifest_of(scores, metrics=("psnr",), labels=(), **keys):
    names = tuple(f"scene{index}" for index in range(scores.shape[2]))
    protocol = {"protocol": "rgb", "protocol_version": 1, "protocol_fingerprint": "", "metrics": metrics}
    about = {"layout": "x", "simulated": True, "split_origin": "fixed", "scenes": {}, "notes": (), "left_out": {}}
    pairs = PairSet(scale=4, sensor="s", fingerprint="f", builders=[("Aligned", 2)], naming="n", detail=1)
    about |= dict.fromkeys(("name", "bare_name", "shown_name"), "d")
    dataset = DatasetInfo(has_targets=True, regions=["all"], side_scenes=(), **about, **protocol)
    blank = dict.fromkeys(("citation", "section", "size", "origin", "trained_on", "record", "started_from"), "") | {
        "tiling_error": 0,
        "settings": {},
        "costs": {},
        "seconds": {},
    }
    models = [Model(scale=4, seed=0, train_data="", parts={}, parameters=1000)]
    variants = [
        VariantInfo(
            method=f"m{row}",
            variant="full",
            method_title=label,
            label=label,
            cell=None,
            tables=["main"],
            departures=(),
            fits_each_image=False,
            models=models,
            **blank,
        )
        for row, label in enumerate(labels or [f"M{row}" for row in range(len(scores))])
    ]
    images = {"scenes": names, "images": names, "coverages": [1] * len(names), "records": ["0" * 20] * len(names)}
    series = [
        Series(
            dataset="d",
            scale=4,
            method=f"m{row}",
            variant="full",
            seed=seed,
            train_data="",
            sensor="s",
            pair_sets=[pairs],
            region="all",
            protocol="rgb",
            protocol_version=1,
            metric=metric,
            metric_version=1,
            values=values,
            **images,
        )
        for row, seeds in enumerate(scores.tolist())
        for seed, values in enumerate(seeds)
        for metric in metrics
    ]
    keys["claims"] = [claim.model_dump() for claim in keys.get("claims", ())]
    return Manifest(
        **{"experiment": "e", "description": "", "profile": "quick", "split": "test", "metrics": metrics, "scales": [4]}
        | {
            "seeds": scores.shape[1],
            "transfer": False,
            "side_tables": {},
            "metric_facts": {},
            "reference": None,
            "reported": (),
        }
        | {"command": ["run", "e"], "config": {"rows": []}, "hardware": "a CPU", "versions": {"torch": "2"}}
        | {"datasets": [dataset], "variants": variants, "parts": {}, "samples": (), "scores": series}
        | keys
    )


def rescored(manifest, **changes):
    """The manifest with these changes to every series, or to its set of pairs."""
    of_pairs = {name: changes.pop(name) for name in ("fingerprint", "builders", "naming", "detail") if name in changes}
    scores = tuple(
        series.but(pair_sets=(series.pair_sets[0].but(**of_pairs),), **changes) for series in manifest.scores
    )
    of_dataset = {name: changes[name] for name in ("protocol", "protocol_version") if name in changes}
    return manifest.but(scores=scores, datasets=tuple(dataset.but(**of_dataset) for dataset in manifest.datasets))
