"""The folder `paper` of a run. It remembers its styles, so that a later run leaves nothing stale there."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark.config.style import FigureStyle, Style, TableStyle
from benchmark.reporting.captions import brief, caption
from benchmark.reporting.formats.bibliography import to_bibtex
from benchmark.reporting.formats.latex import figure_float, floats_of, label_for, to_latex
from benchmark.reporting.formats.plain import to_csv, to_frame, to_markdown
from benchmark.reporting.paper.selection import Selection, select, text_of
from benchmark.reporting.paper.tables import styled_table
from benchmark.reporting.table import Table, numbered
from benchmark.results.manifest import Manifest
from benchmark.results.runs import KeptRun, find_run
from benchmark.store import write_text
from benchmark.terminal import say
from zoomkit.errors import UserError

if TYPE_CHECKING:
    from benchmark.reporting.paper.crops import MakeAgain

FOLDER = "paper"
_LISTING = ".styles.json"
_OWN = "experiment"  # The name of the style that the experiment itself has.


@dataclass
class Paper:
    run: KeptRun
    make_again: "MakeAgain | None" = None
    tables: list[Table] = field(default_factory=list)
    figures: list[Path] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.run.folder / FOLDER

    @property
    def floats(self) -> list[str]:
        return [each for table in self.tables for each in floats_of(table)]

    def _listing(self) -> dict[str, dict]:
        """By each style's name: the style, the files that it wrote, and its entries for the bibliography."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.folder / _LISTING).read_bytes())
        return {}

    def apply(self, name: str, style: Style) -> list[Path]:
        """Writes nothing unless every row, metric and dataset that it names is there. Returns its LaTeX files."""
        of_tables = {each.name or numbered(name, n, len(style.tables)): each for n, each in enumerate(style.tables, 1)}
        stem = f"{name}-figure" if style.tables else name
        of_figures = {
            each.name or numbered(stem, n, len(style.figures)): each for n, each in enumerate(style.figures, 1)
        }
        every: dict[str, TableStyle | FigureStyle] = {**of_tables, **of_figures}
        if len({own.casefold() for own in every}) < len(style.tables) + len(style.figures):
            raise UserError("two tables or figures have one `name`: rename one.")
        chosen = {own: select(each, self.run, self._find) for own, each in every.items()}
        tables = [styled_table(chosen[own], each, own) for own, each in of_tables.items()]
        written = [file for own, each in of_figures.items() for file in self._draw(chosen[own], each, own)]
        renderers: dict[str, Callable[[Table], str]] = {
            "tex": to_latex,
            "md": to_markdown,
            "csv": lambda table: to_csv(to_frame(table)),
        }
        for table in tables:
            for suffix, render in renderers.items():
                write_text(self.folder / f"{table.name}.{suffix}", render(table))
                written.append(f"{table.name}.{suffix}")
        self.tables += tables
        entries = [to_bibtex([variant]) for selection in chosen.values() for variant in selection.variants]
        self._remember(
            name, {"style": style.model_dump(mode="json", exclude_defaults=True), "files": written, "entries": entries}
        )
        return [self.folder / file for file in written if file.endswith(".tex")]

    def _find(self, other: str) -> KeptRun:
        return find_run(other, self.run.store.out)

    def _draw(self, chosen: Selection, style: FigureStyle, name: str) -> list[str]:
        from benchmark.reporting.paper.crops import draw_crops
        from benchmark.reporting.paper.plots import draw_cost, draw_curves

        stem, manifest = self.folder / name, chosen.manifest
        if style.kind == "crops":
            said = draw_crops(chosen, style, self.run, stem, self.make_again)
            manifest = manifest.but(seeds=1)
        else:
            said = (draw_cost if style.kind == "cost" else draw_curves)(chosen, style, stem)
        words = (
            text_of(style.caption)
            if style.caption
            else brief(manifest, chosen.variants, chosen.groups, description=said)
        )
        provenance = caption(manifest, chosen.summary, chosen.variants, chosen.groups, description=said)
        is_wide = (style.width or ("page" if style.kind == "crops" else "column")) == "page"
        write_text(
            self.folder / f"{name}.tex",
            figure_float(f"{name}.pdf", words, provenance, style.label or label_for("fig", name), is_wide),
        )
        self.figures.append(self.folder / f"{name}.pdf")
        return [f"{name}.{suffix}" for suffix in ("pdf", "png", "tex")]

    def _remember(self, name: str, entry: dict | None) -> None:
        listing = self._listing()
        before = listing.pop(name, {"files": []})["files"]
        listing |= {name: entry} if entry else {}
        for file in set(before).difference(*(each["files"] for each in listing.values())):
            (self.folder / Path(file).name).unlink(missing_ok=True)
        write_text(self.folder / _LISTING, json.dumps(listing, indent=1))
        entries = dict.fromkeys(text for each in listing.values() for text in each["entries"] if text)
        write_text(self.folder / "references.bib", "\n".join(entries))

    def refresh(self) -> None:
        """Applies the experiment's own style, and every style that was applied here before."""
        styles = {name: Style.model_validate(each["style"]) for name, each in self._listing().items() if name != _OWN}
        if isinstance(self.run.manifest, Manifest) and self.run.manifest.style:
            styles[_OWN] = self.run.manifest.style
        elif _OWN in self._listing():
            self._remember(_OWN, None)
        for name, style in styles.items():
            try:
                self.apply(name, style)
            except UserError as error:
                say(f"The style {name} does not fit this run, so its files in {self.folder} were removed: {error}")
                self._remember(
                    name, {"style": style.model_dump(mode="json", exclude_defaults=True), "files": [], "entries": []}
                )
