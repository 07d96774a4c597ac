"""`list`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchmark.cli.options import Json, print_json, size_in_words
from benchmark.terminal import results
from zoomkit.errors import UserError, unknown

if TYPE_CHECKING:
    from benchmark.config.models import PublishedModel
    from benchmark.datasets.named.entries import NamedDataset

Entries = list[dict[str, Any]]


def _methods() -> Entries:
    from methods.catalogue import method_names

    return [{"name": name} | _describe(name) for name in (*method_names(), "external")]


def _describe(name: str) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    from benchmark.config.experiment import find_row_kind

    try:
        method = find_row_kind(name)
    except UserError as error:  # a broken plug-in must not hide the others
        return {"description": f"BROKEN: {error}", "error": str(error)}
    facts = {key: getattr(method.facts, key) for key in ("title", "scales", "licence", "notes")}
    facts["citation"] = str(method.facts.citation)
    defaults = {key: None if field.is_required() else field.default for key, field in method.model_fields.items()}
    return {"description": (method.__doc__ or "").partition("\n")[0], **facts, "settings": to_jsonable_python(defaults)}


def _models() -> Entries:
    from benchmark.config.models import model_catalogue

    return [
        {"name": name, "description": f"BROKEN: {entry}", "error": str(entry)}
        if isinstance(entry, UserError)
        else _describe_model(entry)
        for name, entry in model_catalogue().items()
    ]


def _describe_model(model: "PublishedModel") -> dict[str, Any]:
    from benchmark.config.models import scales_in_words

    measured = (
        f"measured here at {scales_in_words(model.measured_scales)}" if model.measured_scales else "never run here"
    )
    notes = [scales_in_words(model.scales), measured, f"licence: {model.licence}"]
    if any(checkpoint.file.by_hand for checkpoint in model.scales.values()):
        notes.append("fetched by hand")
    facts = model.model_dump(mode="json", exclude={"catalogue"})
    for scale, checkpoint in model.scales.items():
        facts["scales"][str(scale)] |= {"path": str(checkpoint.file.path), "measured_on": checkpoint.measured_on}
    citation = str(model.citation) or _describe(model.method_reference).get("citation", "")
    return facts | {"description": f"{model.description or model.title} ({'; '.join(notes)})", "citation": citation}


def _datasets() -> Entries:
    from importlib.metadata import entry_points

    from benchmark.datasets.discover import BUILT_IN
    from benchmark.datasets.layouts.recognising import LAYOUTS
    from benchmark.datasets.named.entries import dataset_catalogue

    named = [
        {"name": name, "description": f"BROKEN: {entry}", "error": str(entry)}
        if isinstance(entry, UserError)
        else _describe_dataset(entry)
        for name, entry in dataset_catalogue().items()
    ]
    layouts = [
        *({"name": name, "description": (each.__doc__ or "").partition("\n")[0]} for name, each in LAYOUTS.items()),
        {"name": "list", "description": "A CSV or YAML list of pairs, or BasicSR's `meta_info`."},
        *({"name": point.name, "description": point.value} for point in entry_points(group="zoombench.layouts")),
        {
            "name": "ntire-raw",
            "description": "`train_raws/*.npz`, with `degradation: ntire-raw` or through the simulator.",
        },
        {"name": "pictures", "description": "Any other folder of RAW files or photographs, through the simulator."},
    ]
    return [
        {"name": BUILT_IN, "description": "76 photographs through the simulator; the default."},
        *named,
        *(layout | {"description": f"A folder's layout: {layout['description']}"} for layout in layouts),
    ]


def _describe_dataset(dataset: "NamedDataset") -> dict[str, Any]:
    from benchmark.config.models import scales_in_words

    sizes = [file.size for file in dataset.files if file.size is not None]
    size = sum(sizes) if len(sizes) == len(dataset.files) else None
    notes = [scales_in_words(dataset.offered_scales), f"licence: {dataset.licence}"]
    if size is not None:
        notes.insert(1, f"{size_in_words(size)} in all")
    return {
        "name": dataset.name,
        "description": f"{dataset.description} ({'; '.join(notes)})".strip(),
        "scales": dataset.offered_scales,
        "bytes": size,
        "licence": dataset.licence,
        "citation": str(dataset.citation),
        "files": [file.model_dump(exclude_defaults=True) for file in dataset.files],
    }


def _files(kind: str) -> Entries:
    from benchmark.yaml_files import read_yaml, shipped

    return [{"name": name, "description": read_yaml(path)["description"]} for name, path in shipped(kind).items()]


def _protocols() -> Entries:
    from benchmark.scoring.protocols import PROTOCOLS

    return [
        {"name": name, "description": protocol.description, "version": protocol.version}
        for name, protocol in PROTOCOLS.items()
    ]


def _metrics() -> Entries:
    from benchmark.scoring.catalogue import METRICS
    from benchmark.scoring.files.finding import find_metric, installed_metrics

    entries: Entries = []
    for name in (*METRICS, *installed_metrics()):
        try:
            metric = find_metric(name)
        except UserError as error:  # One broken package must not hide the others.
            entries.append({"name": name, "description": str(error)})
            continue
        notes = [
            "higher is better" if metric.higher_is_better else "lower is better",
            "defined under a mask" if metric.defined_under_mask else "not defined under a mask",
            *([] if metric.needs_target else ["needs no target"]),
            *(["a score of the whole set"] if metric.of_set else []),
        ]
        facts = {
            key: getattr(metric, key) for key in ("higher_is_better", "defined_under_mask", "needs_target", "of_set")
        }
        entries.append({"name": name, "description": f"{metric.description} ({'; '.join(notes)})", **facts})
    return entries


_CATALOGUES: dict[str, Callable[[], Entries]] = {
    "methods": _methods,
    "models": _models,
    "datasets": _datasets,
    **{
        kind: partial(_files, kind)
        for kind in ("experiments", "sweeps", "clusters", "cameras", "degradations", "styles")
    },
    "protocols": _protocols,
    "metrics": _metrics,
}


def list_catalogue(catalogue: Annotated[str, typer.Argument(help=", ".join(_CATALOGUES))], json: Json = False) -> None:
    """Show what can be named in an experiment."""
    if catalogue not in _CATALOGUES:
        raise UserError(unknown("catalogue", catalogue, _CATALOGUES))
    entries = _CATALOGUES[catalogue]()
    if json:
        print_json(entries)
        return
    width = max(len(entry["name"]) for entry in entries)
    for entry in entries:
        results.print(f"{entry['name']:{width}}  {entry['description']}", soft_wrap=True)
