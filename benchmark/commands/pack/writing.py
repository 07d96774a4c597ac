"""`pack RUN --to DIR`."""

from collections.abc import Collection
from pathlib import Path

import yaml

from benchmark import api
from benchmark.commands.export.destination import new_folder
from benchmark.commands.pack.anonymity import Traces, own_names
from benchmark.commands.pack.contents import EXPERIMENT, FILE, RESULTS, RUN, Pack, hashes_of
from benchmark.commands.pack.experiment import packed_experiment, places_of_data
from benchmark.commands.pack.files import Files
from benchmark.commands.pack.results import anonymous, own_styles, reporting_digest, results_of
from benchmark.commands.pack.rows import Rows
from benchmark.reporting.formats.bibliography import to_bibtex
from benchmark.reporting.formats.plain import markdown_text
from benchmark.results.manifest import Manifest
from benchmark.results.runs import KeptRun
from benchmark.running.lookup import Lookup
from benchmark.running.saved_plans import config_of
from zoomkit.digests import sha256_of
from zoomkit.errors import UserError

_BIBLIOGRAPHY = f"{RESULTS}/references.bib"


def write_pack(run: KeptRun, destination: Path, allowed: Collection[str] = ()) -> Pack:
    """Nothing is left in `destination` unless the whole pack is free of the user's names and of absolute paths."""
    lookup, manifest = api.plan(config_of(run), run.store, api.Options(), dry=True), run.manifest
    _refuse_if_changed(run, lookup)
    plan, names = lookup.plan, {name for name in own_names() if name.lower() not in map(str.lower, allowed)}
    with new_folder(destination) as folder:
        digests = {digest for own in plan.data.digests.values() for digest in own}
        holding = {file.parent for source in plan.data.digests for file in source.files}
        files = Files(folder, Traces(names), digests, {path.resolve() for path in holding})
        files.add_code(lookup)
        rows, variants = Rows(run, files, plan), {variant.full_name: variant for variant in plan.config.variants}
        packed = [row for info in manifest.variants for row in rows.add(variants[info.name], info)]
        experiment = packed_experiment(plan, rows, packed)
        for place, values in ((EXPERIMENT, experiment), (f"{RESULTS}/experiment-as-run.yaml", manifest.config)):
            files.write(place, yaml.safe_dump(values, sort_keys=False, allow_unicode=True).encode())
        # The run's own tables may have been edited, and its figures and report show the data.
        shared, styles = anonymous(manifest), own_styles(run)
        texts = results_of(shared, styles, reported=(run.folder / "reported.tex").exists())
        texts |= {RUN: shared.model_dump_json(), _BIBLIOGRAPHY: to_bibtex((*manifest.variants, *manifest.datasets))}
        for place, text in texts.items():
            files.write(place, text.encode())
        pack = Pack(
            experiment=manifest.experiment,
            profile=manifest.profile,
            rows=tuple(packed),
            datasets=hashes_of(plan.data, manifest.split),
            versions=manifest.versions,
            hardware=manifest.hardware,
            tables_by=reporting_digest(),
            styles=styles,
            python_path=tuple(files.python_path),
        )
        files.write("README.md", _readme(pack, manifest, places_of_data(experiment).values()).encode())
        pack = pack.but(files={place: sha256_of(folder / place) for place in _places(folder)})
        files.write(FILE, pack.model_dump_json(indent=1).encode())
        _refuse_traces(files)
    return pack


def _places(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _refuse_if_changed(run: KeptRun, lookup: Lookup) -> None:
    """Today's files go into the pack, so they must be the ones that gave the run's scores."""
    plan, remedy = lookup.plan, "restore it, or run the experiment again."
    if plan.data.fingerprint != run.manifest.data:
        raise UserError(f"the data has changed since {run.name}: {remedy}")
    now = {
        lookup.score_key(task, prediction, metric)
        for task in plan.score.values()
        for prediction, metrics in task.predictions.items()
        for metric in metrics
    }
    for series in run.manifest.scores:
        if not now.issuperset(filter(None, series.records)):
            raise UserError(
                f"the code, weights or metric behind {series.metric} of {series.method}/{series.variant} "
                f"has changed since {run.name}: {remedy}"
            )


def _refuse_traces(files: Files) -> None:
    packed = [f"/{place}" for place in _places(files.folder)]
    for place in _places(files.folder):
        content = (files.folder / place).read_bytes()
        traces = Traces(()) if place == _BIBLIOGRAPHY else files.traces  # To cite an author tells nothing.
        if trace := traces.in_file(place.encode()) or traces.in_file(content, packed):
            raise UserError(
                f"the pack would not be anonymous, because its {place} holds '{trace}': "
                "take that out of the file, name or label that it comes from, and run the experiment again. "
                "If it is an ordinary word there, pass it as --allow."
            )


def _readme(pack: Pack, manifest: Manifest, data: Collection[str]) -> str:
    datasets = ", ".join(manifest.dataset(dataset.name).shown_name for dataset in pack.datasets if dataset.scored)
    lines = [
        f"# {markdown_text(pack.experiment)}",
        "",
        "A run of zoombench. Its scores and tables are in `results`. It holds no data:",
        f"`{FILE}` has the hashes of {markdown_text(datasets)}, and the libraries' versions.",
        "",
        *(
            [f"Put your copy of the data, or a link to it, at {' and '.join(map(markdown_text, data))}.", ""]
            if data
            else []
        ),
        "From this folder, the first command measures the scores again, and the second adds a row and a metric.",
        "Neither repeats a training on the data. Both run any code in this folder, so read that first.",
        "",
        "    zoombench verify .",
        f"    zoombench run {EXPERIMENT} --model rlfn --metrics=psnr,ssim,lpips",
        "",
        *([f"For `run`, add {' and '.join(pack.python_path)} to PYTHONPATH.", ""] if pack.python_path else []),
    ]
    for row in pack.rows:
        lines.append("- " + markdown_text(f"{row.label}{'' if row.runs_as else ' cannot be verified'}: {row.note}."))
    return "\n".join(lines) + "\n"
