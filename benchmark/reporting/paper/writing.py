"""The folder `paper` of a run. It remembers its styles, so that a later run leaves nothing stale there."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.config.style import FigureStyle, Style, TableStyle
from benchmark.reporting.figures.crop_sources import MakeAgain, PixelsGone, StoredCrops
from benchmark.reporting.formats.bibliography import to_bibtex
from benchmark.reporting.formats.latex import figure_float, joined, label_for, to_latex
from benchmark.reporting.formats.plain import to_csv, to_frame, to_markdown
from benchmark.reporting.paper.selection import runs_named, select
from benchmark.reporting.ranking import Ranking, text_of
from benchmark.reporting.score_tables import styled_table
from benchmark.reporting.table import Table, numbered
from benchmark.reporting.wording.captions import Showing, brief, caption, copied_note
from benchmark.results.runs import KeptRun, find_run
from benchmark.store import atomic, write_text
from benchmark.terminal import say
from benchmark.yaml_files import validate
from zoomkit.errors import UserError
from zoomkit.settings import Settings

FOLDER = "paper"
_LISTING = ".styles.json"
RENDERERS: dict[str, Callable[[Table], str]] = {
    "tex": to_latex,
    "md": to_markdown,
    "csv": lambda table: to_csv(to_frame(table)),
}


class _Remembered(Settings):
    """One table or figure."""

    style: Style
    is_the_experiments: bool = False
    files: tuple[str, ...] = ()  # None while it does not fit the run.
    entries: tuple[str, ...] = ()  # For the bibliography.
    experiments: tuple[str, ...] = ()  # Those whose rows it names.
    runs: tuple[str, ...] = ()  # The same, each with its number.


class _Listing(Settings):
    by_name: dict[str, _Remembered] = {}


def _listed(folder: Path) -> dict[str, _Remembered]:
    with suppress(FileNotFoundError, ValueError):
        return dict(_Listing.model_validate_json((folder / _LISTING).read_bytes()).by_name)
    return {}


def table_styles(run: KeptRun) -> dict[str, TableStyle]:
    """Returns the style of each table that the run's folder has, by the name of its files."""
    listed = _listed(run.folder / FOLDER).items()
    present = ((name, item) for name, item in listed if item.files and (run.folder / FOLDER / f"{name}.tex").exists())
    return {name: item.style.tables[0] for name, item in present if item.style.tables}


def _one_by_one(name: str, style: Style) -> dict[str, Style]:
    """Returns each table and figure as a style of its own, by the name of its files."""
    singles, style = [], style.with_one_size()
    for kind, stem in (("tables", name), ("figures", f"{name}-figure" if style.tables else name)):
        for number, single in enumerate(every := getattr(style, kind), start=1):
            singles.append((single.name or numbered(stem, number, len(every)), Style.model_validate({kind: (single,)})))
    if len({own.casefold() for own, _ in singles}) < len(singles):
        raise UserError("two tables or figures have one `name`: rename one.")
    return dict(singles)


@dataclass
class PaperFolder:
    run: KeptRun
    make_again: MakeAgain | None = None
    tables: list[Table] = field(default_factory=list)
    figures: list[Path] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.run.folder / FOLDER

    def apply(self, name: str, style: Style) -> list[Path]:
        """Writes all of it or nothing. Returns its LaTeX files."""
        singles = _one_by_one(name, style)
        self._write({own: _Remembered(style=single) for own, single in singles.items()})
        return [self.folder / f"{own}.tex" for own in singles]

    def refresh(self) -> None:
        """Applies the experiment's own style, and every other whose LaTeX file the user has not deleted."""
        stored = self.run.manifest.style
        own = validate(Style, stored, f"the style of {self.run.name}") if stored else None
        wanted = {
            name: item
            for name, item in _listed(self.folder).items()
            if not item.is_the_experiments and (not item.files or (self.folder / f"{name}.tex").exists())
        }
        for name, style in _one_by_one("experiment", own).items() if own else ():
            wanted[name] = _Remembered(style=style, is_the_experiments=True)
        for name in _listed(self.folder).keys() - wanted.keys():
            self._remember(name, None)
        for name, item in wanted.items():
            try:
                self._write({name: item})
            except UserError as error:
                if isinstance(error, PixelsGone) and self._is_current(name, item):
                    self.figures.append(self.folder / f"{name}.pdf")
                    continue
                say(f"The style of {self.folder / name} does not fit this run, so its files were removed: {error}")
                self._remember(name, item.but(files=(), entries=()))

    def restore(self) -> list[Path]:
        """Makes again the figures whose files were removed. Returns their LaTeX files."""
        restored = []
        for name, item in _listed(self.folder).items():
            if item.style.figures and not item.files:
                with suppress(UserError):  # It was said when they were removed.
                    self._write({name: item})
                    restored.append(self.folder / f"{name}.tex")
        return restored

    def _is_current(self, name: str, wanted: _Remembered) -> bool:
        """Whether its files are of this very style and these very runs."""
        made = _listed(self.folder).get(name)
        if made is None or not made.files or made.style != wanted.style:
            return False
        shown = tuple(sorted({run.name for run in runs_named(wanted.style.figures[0], self.run).values()}))
        return made.runs == shown and not self.run.manifest.sweep  # A sweep keeps its number while its trials change.

    def _write(self, wanted: dict[str, _Remembered]) -> None:
        ours = {file for item in _listed(self.folder).values() for file in item.files}
        with TemporaryDirectory() as scratch:
            made = {name: self._make(Path(scratch), name, item) for name, item in wanted.items()}
            paths = [self.folder / file for item in made.values() for file in item.files if file not in ours]
            if taken := [path for path in paths if path.exists()]:
                raise UserError(f"no style wrote {taken[0]}: move it, or choose another `name`.")
            for name, item in made.items():
                self._remember(name, item)
                for file in item.files:
                    with atomic(self.folder / file) as target:
                        shutil.copyfile(Path(scratch, file), target)
                self.figures += [self.folder / file for file in item.files if file.endswith(".pdf")]

    def _make(self, folder: Path, name: str, wanted: _Remembered) -> _Remembered:
        style = wanted.style.tables[0] if wanted.style.tables else wanted.style.figures[0]
        ranking = select(name, style, runs := runs_named(style, self.run))
        if isinstance(style, TableStyle):
            self.tables.append(table := styled_table(ranking, style))
            for suffix, render in RENDERERS.items():
                write_text(folder / f"{name}.{suffix}", render(table))
        else:
            _draw(ranking, style, StoredCrops(runs, self.make_again), folder / name)
        datasets = dict.fromkeys(group.dataset for group in ranking.groups)
        entries = [to_bibtex([variant]) for variant in ranking.variants]
        entries += [to_bibtex([ranking.manifest.dataset(name)]) for name in datasets]
        return wanted.but(
            files=tuple(f"{name}.{kind}" for kind in (RENDERERS if wanted.style.tables else ("pdf", "png", "tex"))),
            entries=tuple(filter(None, entries)),
            experiments=tuple(sorted({run.experiment for run in runs.values()})),
            runs=tuple(sorted({run.name for run in runs.values()})),
        )

    def _remember(self, name: str, entry: _Remembered | None) -> None:
        """Entries that the user added to the bibliography stay."""
        before, bibliography = _listed(self.folder), self.folder / "references.bib"
        listing = before | {name: entry} if entry else {own: item for own, item in before.items() if own != name}
        for file in set(before[name].files if name in before else ()).difference(entry.files if entry else ()):
            (self.folder / Path(file).name).unlink(missing_ok=True)
        added = bibliography.read_text("utf-8") if bibliography.exists() else ""
        entries = dict.fromkeys(text for item in listing.values() for text in item.entries)
        for text in (*entries, *(text for item in before.values() for text in item.entries)):
            added = added.replace(text, "")
        write_text(self.folder / _LISTING, _Listing(by_name=listing).model_dump_json(indent=1, exclude_defaults=True))
        write_text(bibliography, "\n".join([*entries, *([f"{added.strip()}\n"] if added.strip() else [])]))


def _draw(ranking: Ranking, style: FigureStyle, crops: StoredCrops, stem: Path) -> None:
    from benchmark.reporting.figures.crops import draw_chosen_crops
    from benchmark.reporting.paper.plots import draw_cost, draw_curves

    showing: Showing
    if style.kind == "crops":
        (said, shown), showing = draw_chosen_crops(ranking, style, crops, stem), "first seed"
    elif style.kind == "cost":
        (said, shown), showing = draw_cost(ranking, style, stem), "means"
    else:
        (said, shown), showing = draw_curves(ranking, style, stem), "curves"
    words = brief(shown, description=said, showing=showing)
    if style.caption:
        words = joined(list(filter(None, (text_of(style.caption), copied_note(shown)))), " ")
    provenance, label = caption(shown, description=said, showing=showing), style.label or label_for("fig", stem.name)
    is_wide = (style.width or ("page" if style.kind == "crops" else "column")) == "page"
    write_text(stem.with_name(f"{stem.name}.tex"), figure_float(f"{stem.name}.pdf", words, provenance, label, is_wide))


def refresh_borrowers(run: KeptRun) -> None:
    """Refreshes the other runs beside it whose tables or figures show its rows."""
    for folder in run.folder.parent.glob(f"*/{FOLDER}"):
        named = {experiment for item in _listed(folder).values() for experiment in item.experiments}
        if folder.parent != run.folder and run.folder.name in named:
            PaperFolder(find_run(folder.parent, run.folder.parent)).refresh()
