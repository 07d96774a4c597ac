"""The page of the papers' own figures, whose rows lead to ours."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from benchmark.reporting.formats.plain import markdown_text, to_markdown
from benchmark.reporting.reported import reported_tables
from benchmark.reporting.table import Table

TITLE = "Reported by the papers"
LEAD = (
    "These are on other images, with other masks and training. No figure here can be compared with one on our boards. "
    "A name leads to our row for that method, where there is one."
)


@dataclass(frozen=True)
class PaperSection:
    anchor: str
    title: str
    table: Table
    ours: list[str]  # For each row, the name of the one that stands for it here.

    def linked(self, page: str, anchors: Mapping[str, str]) -> Table:
        """`anchors` has the place on that page of each of our rows, by its name."""
        rows = [
            [replace(name, link=f"{page}#{anchors[ours]}" if ours in anchors else ""), *rest]
            for ours, (name, *rest) in zip(self.ours, self.table.rows, strict=True)
        ]
        return replace(self.table, name=self.title, rows=rows)


def paper_sections() -> list[PaperSection]:
    return [
        PaperSection(f"{name}-x{scale}", table.title(scale), table.alone(scale), [row.ours for row in table.rows])
        for name, table in reported_tables().items()
        for scale in table.scales
    ]


def papers_markdown(sections: list[PaperSection], anchors: Mapping[str, str]) -> str:
    blocks = [f"# {TITLE}\n", f"{LEAD} Our own figures are on [the boards](README.md).\n"]
    for own in sections:
        heading = f'<a id="{own.anchor}"></a>\n\n## {markdown_text(own.title)}\n'
        blocks += [heading, to_markdown(own.linked("entries.md", anchors))]
    return "\n".join(blocks)
