"""`pack RUN --to DIR`."""

from collections.abc import Collection
from pathlib import Path

import yaml

from benchmark import api
from benchmark.commands.export.destination import new_folder
from benchmark.commands.pack.anonymity import Traces, own_names
from benchmark.commands.pack.contents import EXPERIMENT, FILE, SCORES, Pack, hashes_of
from benchmark.commands.pack.experiment import packed_experiment
from benchmark.commands.pack.files import Files
from benchmark.commands.pack.rows import Rows
from benchmark.reporting.formats.plain import markdown_text, to_csv
from benchmark.results.runs import KeptRun, own_files
from benchmark.results.scores import score_frame
from benchmark.running.lookup import Lookup
from benchmark.running.saved_plans import config_of
from zoomkit.digests import sha256_of
from zoomkit.errors import UserError

_TABLES = (".tex", ".md", ".csv", ".bib")  # Figures and the report show the data, and so stay behind.


def write_pack(run: KeptRun, destination: Path, allowed: Collection[str] = ()) -> Pack:
    """Nothing is left in `destination` unless the whole pack is free of the user's names and of absolute paths."""
    lookup, manifest = api.plan(config_of(run), run.store, api.Options(), dry=True), run.manifest
    _refuse_if_changed(run, lookup)
    plan, names = lookup.plan, {name for name in own_names() if name.lower() not in map(str.lower, allowed)}
    with new_folder(destination) as folder:
        files = Files(folder, Traces(names), {one for own in plan.data.digests.values() for one in own})
        files.add_code(lookup)
        rows, variants = Rows(run, files), {variant.full_name: variant for variant in plan.config.variants}
        packed = [row for info in manifest.variants for row in rows.add(variants[info.name], info)]
        for place, values in (
            (EXPERIMENT, packed_experiment(plan, rows, packed)),
            ("results/experiment-as-run.yaml", manifest.config),
        ):
            files.write(place, yaml.safe_dump(values, sort_keys=False, allow_unicode=True).encode())
        files.write(SCORES, to_csv(score_frame(manifest)).encode())
        for path in own_files(run.folder):
            place = f"results/{path.relative_to(run.folder).as_posix()}"
            if path.suffix in _TABLES and place != SCORES:
                files.write(place, path.read_bytes())
        pack = Pack(
            experiment=manifest.experiment,
            profile=manifest.profile,
            is_transfer=manifest.transfer,
            rows=tuple(packed),
            datasets=hashes_of(plan.data, manifest.split),
            versions=manifest.versions,
            hardware=manifest.hardware,
            python_path=tuple(files.python_path),
        )
        files.write("README.md", _readme(pack).encode())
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
        traces = Traces(()) if place == "results/references.bib" else files.traces  # To cite an author tells nothing.
        if trace := traces.in_file(place.encode()) or traces.in_file(content, packed):
            raise UserError(
                f"the pack would not be anonymous, because its {place} holds '{trace}': "
                "take that out of the file, name or label that it comes from, and run the experiment again. "
                "If it is an ordinary word there, pass it as --allow."
            )


def _readme(pack: Pack) -> str:
    datasets = ", ".join(dataset.name for dataset in pack.datasets if dataset.scored)
    lines = [
        f"# {markdown_text(pack.experiment)}",
        "",
        "A run of zoombench. Its scores and tables are in `results`. It holds no data:",
        f"`{FILE}` has the hashes of {markdown_text(datasets)}, and the libraries' versions.",
        "",
        "From this folder, the first command measures the scores again, and the second adds a row and a metric.",
        "Neither repeats a training on the data. Both run any code in this folder, so read that first.",
        "Leave out `--data` for a dataset that zoombench knows by name.",
        "",
        "    zoombench verify . --data FOLDER",
        f"    zoombench run {EXPERIMENT} --data FOLDER --model rlfn --metrics=psnr,ssim,lpips",
        "",
        *([f"For `run`, add {' and '.join(pack.python_path)} to PYTHONPATH.", ""] if pack.python_path else []),
    ]
    for row in pack.rows:
        lines.append("- " + markdown_text(f"{row.label}{'' if row.runs_as else ' cannot be verified'}: {row.note}."))
    return "\n".join(lines) + "\n"
