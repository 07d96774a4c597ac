"""What a style file may say: how a run's results are set for a paper."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, StringConstraints, model_validator

from benchmark.config.reported import Reported
from benchmark.datasets.catalogue import REGIONS
from benchmark.yaml_files import parse_yaml, read_yaml, shipped, validate
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Listed, Settings, one_of


class Marked(Settings):
    """LaTeX that goes into the paper as it is written."""

    latex: str
    text: str = ""  # For Markdown, CSV and figures. By default the LaTeX itself.


def _as_text(value: Any) -> Any:
    """In an experiment's file, YAML has already turned No into False and 0010 into 8."""
    if not isinstance(value, str):
        raise ValueError(f"this was read as {value!r:.40}, not as text: put it in quotes.")
    return value


def _as_words(value: Any) -> Any:
    return Marked.model_validate(value) if isinstance(value, dict | Marked) else _as_text(value)


def _as_value(value: Any) -> Any:
    """A style's file is read as text, and this is one of its few places for anything else."""
    if isinstance(value, list):
        return [_as_value(item) for item in value]
    with suppress(yaml.YAMLError, ValueError):
        return parse_yaml(value) if isinstance(value, str) and re.fullmatch(r"[\w.+-]+", value) else value
    return value


def _named_alike(value: Any) -> Any:
    """A list of names is a mapping in which each keeps its own label."""
    if isinstance(value, dict):
        return {_as_text(name): label for name, label in value.items()}
    names = value if isinstance(value, list | tuple) else _as_text(value or "").split(",")
    return dict.fromkeys(filter(None, (_as_text(name).strip() for name in names)))


def _as_marks(value: Any) -> Any:
    if isinstance(value := _as_value(value), bool):
        return dict.fromkeys(Marks.model_fields, value)
    if isinstance(value, list | str):
        return dict.fromkeys(Marks.model_fields, False) | dict.fromkeys(_named_alike(value), True)
    return value


def _as_citation(value: Any) -> Any:
    if isinstance(switch := _as_value(value), bool):
        return switch
    if not re.fullmatch(r"[\w:./+,-]+", _as_text(value)):
        raise ValueError("give false, or BibTeX keys with only commas between them.")
    return value


def _or_name(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, dict | Settings) else {key: _as_text(value)})


Words = Annotated[str | Marked, BeforeValidator(_as_words)]
Labelled = Annotated[dict[str, Words | None], BeforeValidator(_named_alike)]
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w .+-]*$", max_length=60)]
Label = Annotated[str, StringConstraints(pattern=r"^[\w:.+-]+$")]
_Side = Annotated[int, Field(ge=16, le=8192)]
OutputSize = tuple[_Side, _Side]  # A width and a height.
USUAL_OUTPUT = (1280, 720)  # Papers on lightweight networks count multiply-adds for this.
Fact = Literal[
    "trained-on",
    "steps",
    "parameters",
    "multiply-adds",
    "latency",
    "memory",
    "flops",
    "activations",
    "time-ratio",
    "challenge-score",
    "threshold",
]


class StyledRow(Settings):
    row: str = ""  # As method/variant, or the method alone for its full row.
    reported: Reported | None = None  # In place of that, figures from a paper.
    run: str = ""  # Another run to take it from.
    label: Words | None = None
    group: Words = ""
    cite: Annotated[str | bool, BeforeValidator(_as_citation)] = True  # Or a key of the user's own bibliography.
    optional: bool = False  # Whether a run may lack it.

    @model_validator(mode="after")
    def _is_measured_or_copied(self) -> Self:
        if not self.reported:
            if not self.row:
                raise ValueError("name its `row`, or give `reported` figures.")
        elif self.row or self.run:
            raise ValueError("`reported` figures are a row of their own: leave out `row` and `run`.")
        elif self.label is None and not self.reported.model:
            raise ValueError("give a `label` to the row with `reported` figures.")
        return self


Rows = tuple[Annotated[StyledRow, _or_name("row")], ...]


class Marks(Settings):
    best: bool = True
    second: bool = True
    ties: bool = True
    spread: bool = True
    flags: bool = True
    arrows: bool = True


class _Float(Settings):
    name: Name | None = None  # Of its files.
    caption: Words | None = None
    label: Label | None = None
    width: Literal["column", "page"] | None = None
    rows: Rows = ()
    datasets: Labelled = {}
    scales: Listed[int] | tuple[()] = ()
    metrics: Labelled = {}
    decimals: dict[str, Annotated[int, Field(ge=0, le=8)]] = {}
    output_size: OutputSize | None = None  # What multiply-adds are for.


class Tick(Settings):
    label: Words
    setting: str
    # With none, any value but false, 0 or nothing gives a tick.
    value: Annotated[Any, BeforeValidator(_as_value)] = None


class TableStyle(_Float):
    heading: Words = "Method"
    group_heading: Words | None = None  # With one, groups are a column, and otherwise lines of their own.
    together: bool = False  # Whether a dataset's metrics share a cell.
    scales_as: Literal["columns", "rows"] = "columns"
    transpose: bool = False
    keep_dashes: bool = False  # Whether a transposed table keeps a line that has no number.
    region: Annotated[str, one_of("region", REGIONS)] | None = None
    ticks: tuple[Tick, ...] = ()
    columns: Annotated[dict[Fact, Words | None], BeforeValidator(_named_alike)] = {}
    challenge: Annotated[str, one_of("challenge", shipped("challenges"))] | None = None  # Whose score and threshold.
    differences: str | None = None  # The row from which they are taken.
    marks: Annotated[Marks, BeforeValidator(_as_marks)] = Marks()
    cite: bool = True
    by: Annotated[str, BeforeValidator(_as_text)] = ""  # The camera, the scene, or a column of a list of pairs.
    rank_reported: bool = False  # Whether copied figures may be best or second.

    @model_validator(mode="after")
    def _has_one_grouping(self) -> Self:
        if self.scales_as == "rows" and (self.group_heading is not None or any(row.group for row in self.rows)):
            raise ValueError("with `scales_as: rows` the scales are the groups: leave out the rows' own.")
        return self

    @model_validator(mode="after")
    def _uses_its_size(self) -> Self:
        if self.output_size and "multiply-adds" not in self.columns:
            raise ValueError("`output_size` is for the column multiply-adds: add that to `columns`.")
        if self.challenge and self.columns.keys().isdisjoint(("time-ratio", "challenge-score", "threshold")):
            raise ValueError("`challenge` is for the columns challenge-score, time-ratio and threshold: add one.")
        return self


Place = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]  # Left, top, width and height on the target.


class Scene(Settings):
    image: Annotated[str, BeforeValidator(_as_text)]
    dataset: str | None = None
    boxes: Annotated[tuple[Place, ...], Field(max_length=4)] = ()


_KIND_OF_KEY = {
    "scenes": "crops",
    "across": "crops",
    "exposure": "crops",
    "cost": "cost",
    "output_size": "cost",
    "curve": "curves",
}


class FigureStyle(_Float):
    kind: Literal["crops", "cost", "curves"] = "crops"
    scenes: Annotated[tuple[Annotated[Scene, _or_name("image")], ...], Field(max_length=12)] = ()
    across: Annotated[int, Field(ge=1, le=12)] | None = None  # Crops in a line.
    exposure: Annotated[float, Field(ge=-8, le=8)] = 0  # In stops, for the target and every row alike.
    cost: Literal["parameters", "multiply-adds", "latency", "memory"] | None = None
    curve: str | None = None  # What training logged, such as train/loss.

    @model_validator(mode="before")
    @classmethod
    def _kind_from_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {"kind": next((kind for key, kind in _KIND_OF_KEY.items() if values.get(key)), "crops")} | values

    @model_validator(mode="after")
    def _uses_all_its_keys(self) -> Self:
        for key, kind in _KIND_OF_KEY.items():
            if getattr(self, key) and self.kind != kind:
                raise ValueError(f"`{key}` is for a figure of {kind}, not of {self.kind}: leave it out.")
        only_one = ("scales",) if self.kind == "crops" else ("scales", "datasets", "metrics")
        if several := [key for key in only_one if len(getattr(self, key)) > 1]:
            raise ValueError(f"a figure of {self.kind} shows one of the `{several[0]}`: write a figure for each.")
        if self.output_size and self.cost not in (None, "multiply-adds"):
            raise ValueError("`output_size` is for `cost: multiply-adds`: leave it out.")
        if self.kind != "cost" and any(row.reported for row in self.rows):
            raise ValueError(f"a row with `reported` figures has no {self.kind}: leave it out.")
        if self.curve and self.metrics:
            raise ValueError("`curve` and `metrics` both choose the curve: leave one out.")
        return self


class Style(Settings):
    description: str = ""
    tables: tuple[TableStyle, ...] = ()
    figures: tuple[FigureStyle, ...] = ()

    @property
    def output_sizes(self) -> list[tuple[int, int]]:
        return [each.output_size for each in (*self.tables, *self.figures) if each.output_size]

    def with_one_size(self) -> Self:
        """Returns it with the tables' output size in each figure of multiply-adds that names none."""
        size = next((table.output_size for table in self.tables if table.output_size), None)
        figures = (
            figure.but(output_size=figure.output_size or size)
            if figure.kind == "cost" and figure.cost in (None, "multiply-adds")
            else figure
            for figure in self.figures
        )
        return self.but(figures=tuple(figures))

    @model_validator(mode="before")
    @classmethod
    def _of_one_table(cls, values: Any) -> Any:
        """A style of one table or one figure needs no list."""
        if not isinstance(values, dict) or not values.keys().isdisjoint(("tables", "figures")):
            return values
        own = {key: value for key, value in values.items() if key != "description"}
        only_of_figures = FigureStyle.model_fields.keys() - _Float.model_fields.keys()
        kind = "tables" if only_of_figures.isdisjoint(own) else "figures"
        return {"description": values.get("description", ""), kind: [own]}


def find_style(name: str | Path) -> Path:
    if path := shipped("styles").get(str(name)):
        return path
    if not Path(name).is_file():
        raise UserError(unknown("style", str(name), shipped("styles"))[:-1] + ", or give the path of a YAML file.")
    return Path(name)


def read_style(path: Path, as_figure: bool = False) -> Style:
    """A style file, or an experiment file with a `style`. Rows alone make a table, unless they are read `as_figure`."""
    values = (whole := read_yaml(path, as_text=True)).get("style", whole)
    if as_figure and isinstance(values, dict) and values.keys().isdisjoint(("tables", "figures")):
        values = {"figures": [{key: value for key, value in values.items() if key != "description"}]}
    return validate(Style, values, path.name)
