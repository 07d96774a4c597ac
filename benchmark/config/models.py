"""The catalogue of published models: ours, a plug-in's, and those in the files that ZOOMBENCH_MODELS names."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, StringConstraints, model_validator

from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.store.downloads import Bundle, RemoteFile
from benchmark.store.downloads.catalogues import Entry, read_catalogues
from methods.catalogue import find_method, is_file
from methods.facts import Paper
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Settings, one_of

Metric = Annotated[str, one_of("metric", METRICS)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
# A figure was printed in a paper or repository, measured with zoombench, or measured with other code and not published.
Origin = Literal["published", "measured", "independent"]


class Figures(Settings):
    """Scores of one checkpoint that have one source."""

    origin: Origin
    source: Text
    protocol: Annotated[str, one_of("protocol", PROTOCOLS)] = "classic"
    scores: Annotated[
        dict[str, Annotated[dict[Metric, float], Field(min_length=1)]], Field(min_length=1)
    ]  # By dataset.
    known_gap: dict[Metric, NonNegativeFloat] = {}  # How far the released file is known to lie from these figures.


class Checkpoint(Settings):
    file: RemoteFile
    figures: tuple[Figures, ...] = ()

    @model_validator(mode="after")
    def _is_one_file(self) -> Self:
        if self.file.unpack:
            raise ValueError("a model is one file, not an archive: give that file's address, or `by_hand`.")
        return self

    @property
    def measured_on(self) -> list[str]:
        """The datasets on which zoombench has scored this very file."""
        return [data for figures in self.figures if figures.origin == "measured" for data in figures.scores]


class PublishedModel(Entry):
    name: Annotated[str, StringConstraints(to_lower=True)]
    title: Text
    description: str = ""
    method: str
    settings: dict[str, Any] = {}  # Of that method, where the file does not decide them.
    licence: Text
    trained_on: str = ""
    trained_on_confirmed: bool = True  # False if no source at hand states it.
    citation: Paper | str = ""  # By default its method's.
    scales: Annotated[dict[Annotated[int, Field(ge=2, le=8)], Checkpoint], Field(min_length=1)]

    @property
    def method_reference(self) -> str:
        """A method's file is looked for beside the catalogue."""
        return str(self.catalogue.parent / self.method) if is_file(self.method) else self.method

    @property
    def training_data(self) -> str:
        """What tables say of it."""
        return (
            f"{self.trained_on}, unconfirmed" if self.trained_on and not self.trained_on_confirmed else self.trained_on
        )

    @property
    def measured_scales(self) -> list[int]:
        return [scale for scale, checkpoint in self.scales.items() if checkpoint.measured_on]

    def refusal(self, scale: int) -> str:
        if scale in self.scales:
            return ""
        return f"the catalogue has {self.name} only at {scales_in_words(self.scales)}"

    def files_at(self, scales: Collection[int]) -> dict[int, RemoteFile]:
        return {scale: checkpoint.file for scale, checkpoint in self.scales.items() if scale in scales}

    def bundle(self, scales: Collection[int]) -> Bundle:
        files = self.files_at(scales)
        return Bundle(f"{self.name} {scales_in_words(files)}", self.licence, tuple(dict.fromkeys(files.values())))


def scales_in_words(scales: Collection[int]) -> str:
    return ", ".join(f"x{scale}" for scale in sorted(scales))


def find_published(name: str) -> PublishedModel:
    """By its name, in any letter case."""
    entries = model_catalogue()
    found = entries.get(name.strip().lower())
    if isinstance(found, PublishedModel):
        return found
    if found:
        raise found
    usable = [name for name, entry in entries.items() if isinstance(entry, PublishedModel)]
    problems = "".join(f" Also, {entry}" for entry in entries.values() if isinstance(entry, UserError))
    raise UserError(unknown("model", name, usable) + problems)


def cited_as(model: PublishedModel) -> str:
    """All the models of one paper are cited under one name. One without a paper of its own has its method's."""
    if not model.citation:
        return find_method(model.method_reference).facts.name
    others = (entry for entry in model_catalogue().values() if isinstance(entry, PublishedModel))
    return next((other.name for other in others if other.citation == model.citation), model.name)


def model_catalogue() -> dict[str, PublishedModel | UserError]:
    """Returns each model by its name, or what is wrong with it, so that one broken entry hides no other."""
    return read_catalogues("models", PublishedModel)
