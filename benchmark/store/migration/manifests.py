"""Upgrades manifests and leaderboard entries from formats 1 and 2.

Neither says which builder made its pairs, but each format was released with one version of every builder. So a pair
set gets all of those. Sets with equal fingerprints had the same builders, and a later record names only the ones that
it used, so the comparison of the two is exact.
"""

import re
from typing import Any

Values = dict[str, Any]
_SIMULATED, _BICUBIC = " (simulated)", "inputs reduced by MATLAB's bicubic"
_UNCHANGED_BUILDERS = {"Described": 1, "Simulated": 1, "Stereo": 1, "TwoLenses": 1}
_BUILDERS_RAISED_IN_FORMAT_2 = ("Aligned", "Reduced", "TwoViews")
# Format 1 gave the built-in data's names to scikit-image's photographs, whose results must stand apart.
_SCIKIT_IMAGE_LAYOUTS = ("single pictures", "one stereo pair and single pictures")


def upgrade_manifest(values: Values) -> Values:
    if values["format"] == 1:
        values = _manifest_to_format_2(values)
    values.pop("study", None)
    pair_sets, datasets = {}, {dataset["name"]: dataset for dataset in values["datasets"]}
    for name, dataset in datasets.items():
        dataset |= {"bare_name": name.removesuffix(_SIMULATED), "shown_name": _shown_name(name, dataset["notes"])}
        del dataset["fingerprint"]
        for pairs in dataset.pop("pairs"):
            pair_sets[name, pairs["scale"], pairs["sensor"]] = _pair_set(pairs, dataset, values["format"])
    for series in values["scores"]:
        dataset, scale, sensor = datasets[series["dataset"]], series["scale"], series["sensor"]
        unprepared = {"scale": scale, "sensor": sensor, "fingerprint": "", "builders": [], "naming": "", "detail": 0}
        series |= {
            "pair_sets": [pair_sets.get((series["dataset"], scale, sensor), unprepared)],
            "protocol": dataset["protocol"],
            "protocol_version": dataset["protocol_version"],
            "metric_version": values["metric_facts"].get(series["metric"], {"version": 1})["version"],
        }
    for variant in values["variants"]:
        variant["method_title"] = variant.pop("title")
        variant["is_external"] = variant["origin"].startswith("run elsewhere (")
    for sample in values["samples"]:
        box = sample.pop("overlap")
        sample["outlines"] = {"overlap": box} if box else {}
    return values


def _manifest_to_format_2(values: Values) -> Values:
    """Format 1 left to prose what later has typed fields, and recorded neither time nor code."""
    for series in values["scores"]:
        series["failed"] = series["reason"].startswith("failed")
        series["native"] = series["train_data"] == f"{series['dataset']}: {series['sensor']}"
    failures = sum(series["failed"] for series in values["scores"])
    return {"metric_facts": {}, "smallest_difference": {}, "code": {}, "data": "", "failures": failures} | values


def upgrade_entry(values: Values) -> Values:
    for section in values["sections"]:
        for row in section["rows"]:
            if values["format"] == 1:
                _row_to_format_2(row)
            steps = re.search(r", ([\d,]+) steps$", row["weights"])
            row["is_given"] = row["training"] == "Given weights"
            row["steps"] = int(steps[1].replace(",", "")) if steps and not row["is_given"] else None
        section.pop("split_origin", None)
        name = _shown_name(section["dataset"], section["notes"])
        is_scikit_image = section["notes"][:1] == ["fixed split"] and section["layout"] in _SCIKIT_IMAGE_LAYOUTS
        dataset = {"simulated": section["dataset"].endswith(_SIMULATED), "notes": section["notes"]}
        section |= {
            "board": f"scikit-image {name}" if is_scikit_image else name,
            "pairs": [_pair_set(pairs, dataset, values["format"]) for pairs in section["pairs"]],
            "metric_versions": {metric: 1 for row in section["rows"] for metric in row["scores"]},
        }
    return values


def _row_to_format_2(row: Values) -> None:
    row["may_have_seen_test"], row["label"] = row["label"].endswith(" ‡"), row["label"].removesuffix(" ‡")
    trained = re.search(r"(.*), [\d,]+ steps(, then each input)?$", row["weights"])
    row["has_weights"] = bool(trained)
    if row["weights"] == "none":
        row["training"] = ""
    elif row["weights"].endswith("each input"):
        row["training"] = "Trained on each input"
    elif trained:
        row["training"] = f"Trained on {trained[1].replace(', synthetic', ', with synthetic degradation')}"
    else:
        row["training"] = "Given weights"


def _shown_name(name: str, notes: list[str]) -> str:
    return name.removesuffix(_SIMULATED) if _BICUBIC in notes else name


def _pair_set(pairs: Values, dataset: Values, old_format: int) -> Values:
    """The three builders that changed made only real and bicubic pairs, so other pairs agree across the formats."""
    builders = dict(_UNCHANGED_BUILDERS)
    if not dataset["simulated"] or _BICUBIC in dataset["notes"]:
        builders |= dict.fromkeys(_BUILDERS_RAISED_IN_FORMAT_2, old_format)
    return pairs | {"builders": sorted(builders.items()), "naming": ""}
