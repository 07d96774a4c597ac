"""What the table of a survey says of its rows: the same facts as a table of their scores."""

from collections.abc import Sequence
from functools import cached_property

from benchmark.commands.survey.choosing import Candidates
from benchmark.reporting.describe import may_have_seen_test
from benchmark.reporting.ranking import RankedRow, Ranking
from benchmark.reporting.wording import provenance
from benchmark.reporting.wording.clauses import Clause, sentences
from benchmark.results.manifest import VariantInfo


class _Shown(Ranking):
    """People judged every row of a survey, so each is described, even if no metric could score it."""

    @cached_property
    def scored_rows(self) -> dict[str, RankedRow]:
        return dict(zip(self.names, self.rows, strict=True))


def told_apart(rows: Sequence[VariantInfo]) -> list[VariantInfo]:
    """Rows that share a label get their names added to it."""
    labels = [row.label for row in rows]
    return [row.but(label=f"{row.label} ({row.name})") if labels.count(row.label) > 1 else row for row in rows]


def about_rows(candidates: Candidates, rows: Sequence[VariantInfo]) -> str:
    manifest, surveyed = candidates.manifest, (candidates.dataset.name, candidates.scale)
    ranking = _Shown.of_variants(manifest, rows)
    ranking = ranking.on([group for group in ranking.summary.groups if (group.dataset, group.scale) == surveyed])
    clauses = list(provenance.in_brief(ranking))
    for name, row in zip(ranking.names, rows, strict=True):
        if (seeds := ranking.summary.seeds(row) or 1) > 1:
            clauses.append(Clause(name, f"the first of {seeds} seeds"))
        if row.is_trained_here and manifest.profile == "smoke":
            clauses.append(Clause(name, "a smoke test, which means nothing"))
        if may_have_seen_test(manifest, row, ranking.groups):
            clauses.append(Clause(name, "may have been trained on these scenes"))
    return " ".join(sentences(clauses, ranking.names))
