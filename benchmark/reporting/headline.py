"""The few sentences that open the results: who leads, by how much, and which differences are real."""

from collections import Counter

from benchmark.reporting.claims import Judgement
from benchmark.reporting.differences import Gap, gaps_from
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.table import printed, with_unit
from benchmark.results.statistics import FEWEST_SCENES
from benchmark.results.summary import Group

_MOST_GROUPS, _MOST_NAMED = 4, 4


def headline(ranking: Ranking, judged: list[Judgement]) -> str:
    """It speaks of the main table's first metric."""
    groups = ranking.leading_groups
    sentences = [sentence for group in groups[:_MOST_GROUPS] for sentence in _of_group(ranking, group)]
    if groups[_MOST_GROUPS:]:
        sentences.append("The tables have the other data.")
    if sentences and ranking.manifest.seeds == 1 and any(row.parts or row.fits_each_image for row in ranking.variants):
        sentences.append("With one seed, this speaks only of these weights.")
    if judged:
        counts = Counter(judgement.word for judgement in judged)
        words = {"no difference that matters": "with no difference that matters"}
        sentences.append(f"Claims: {_listed([f'{count} {words.get(word, word)}' for word, count in counts.items()])}.")
    return " ".join(sentences)


def _of_group(ranking: Ranking, group: Group) -> list[str]:
    column, labels = ranking.columns(group)[0], [row.label for row in ranking.rows]
    metric = column.metric
    means = {row: mean.value for row, mean in enumerate(column.means) if mean.value is not None}
    if not means:
        return []
    best, *others = sorted(means, key=means.__getitem__, reverse=metric.higher_is_better)
    score = f"{with_unit(printed(means[best], metric), metric)} in {metric.heading}"
    if not others:
        return [f"On {group.title}, {labels[best]} scores {score}."]
    if printed(means[best], metric) == printed(means[others[0]], metric):
        opening = f"On {group.title}, {labels[best]} and {labels[others[0]]} lead with {score}."
    else:
        lead = with_unit(printed(abs(means[best] - means[others[0]]), metric), metric)
        opening = f"On {group.title}, {labels[best]} leads with {score}, {lead} ahead of {labels[others[0]]}."
    if not column.is_tested:
        return [opening]
    if len(column.comparison.scenes) < FEWEST_SCENES:
        return [opening, "There are too few scenes to tell which differences are real."]
    gaps = sorted(gaps_from(ranking, column).items(), key=lambda item: -item[1].lead)
    return [opening, *_against(labels[ranking.reference or 0], [(labels[row], gap) for row, gap in gaps])]


def _against(reference: str, gaps: list[tuple[str, Gap]]) -> list[str]:
    sentences = []
    for standing, singular, plural in (
        ("better", "is really better than {}", "are really better than {}"),
        ("worse", "is really worse than {}", "are really worse than {}"),
        ("negligible", "differs from {} by too little to matter", "differ from {} by too little to matter"),
        ("undecided", "cannot be told from {}", "cannot be told from {}"),
    ):
        if rows := [f"{label} ({gap.mean_text})" for label, gap in gaps if gap.standing == standing]:
            sentences.append(f"{_listed(rows)} {(plural if rows[1:] else singular).format(reference)}.")
    return sentences


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
