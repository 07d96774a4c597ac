"""The few sentences that open the results: who leads, whether that lead is real, and how the other rows stand."""

from collections import Counter

from benchmark.reporting.claims import Judgement
from benchmark.reporting.differences import Gap, gaps_from
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.table import printed, with_unit
from benchmark.reporting.wording.clauses import counted, listed, quoted
from benchmark.results.statistics import FEWEST_SCENES_FOR_TIES
from benchmark.results.summary import Group

_MOST_GROUPS, _MOST_NAMED = 4, 4
_DECIDED = {
    "better": "{is} really better than {reference}",
    "worse": "{is} really worse than {reference}",
    "negligible": "{differs} from {reference} by too little to matter",
}


def headline(ranking: Ranking, judged: list[Judgement]) -> str:
    """It speaks of the main table's first metric."""
    groups = ranking.leading_groups
    sentences = [sentence for group in groups[:_MOST_GROUPS] for sentence in _of_group(ranking, group)]
    if groups[_MOST_GROUPS:]:
        sentences.append("The tables have the other data.")
    if sentences and len(ranking.scored_rows) > 1 and (single := list(map(quoted, ranking.with_one_checkpoint))):
        sentences.append(f"For {_first_few(single)}, this speaks only of one set of weights, and not of the method.")
    if judged:
        counts = Counter(judgement.word for judgement in judged)
        words = {"no difference that matters": "with no difference that matters"}
        sentences.append(f"Claims: {listed([f'{count} {words.get(word, word)}' for word, count in counts.items()])}.")
    return " ".join(sentences)


def _of_group(ranking: Ranking, group: Group) -> list[str]:
    column, names = ranking.columns(group)[0], list(map(quoted, ranking.names))
    metric = column.metric
    means = {row: mean.value for row, mean in enumerate(column.means) if mean.value is not None}
    if not means:
        return []
    best, *others = sorted(means, key=means.__getitem__, reverse=metric.higher_is_better)
    score = f"{with_unit(printed(means[best], metric), metric)} in {metric.heading}"
    if not others:
        return [f"On {group.title}, {names[best]} scores {score}."]
    level = [row for row in (best, *others) if printed(means[row], metric) == printed(means[best], metric)]
    if level[1:]:
        opening = f"On {group.title}, {_first_few([names[row] for row in level])} share the lead with {score}."
    else:
        lead = with_unit(printed(abs(means[best] - means[others[0]]), metric), metric)
        opening = f"On {group.title}, {names[best]} leads with {score}, {lead} ahead of {names[others[0]]}."
    sentences, reference = [opening], ranking.reference or 0
    from_reference, from_leader = gaps_from(column, reference), gaps_from(column, best)
    if not level[1:] and others[0] in from_leader:
        leads = {names[row]: from_leader[row].reversed() for row in others if row in from_leader}
        sentences.append(_lead(names[best], leads))
        if reference in (best, others[0]):  # That pair has just been judged.
            del from_reference[others[0] if reference == best else best]
    ordered = sorted(from_reference.items(), key=lambda item: -item[1].lead)
    return sentences + _against(names[reference], [(names[row], gap) for row, gap in ordered])


def _lead(leader: str, leads: dict[str, Gap]) -> str:
    """Judges the leader's gaps to the other rows, of which the runner-up is first."""
    gap = next(iter(leads.values()))
    wins = f"{leader} is ahead on {gap.wins_text}"
    if gap.standing == "negligible":
        return "That lead is too small to matter."
    if gap.standing == "worse":
        return f"That lead comes from the scenes that have many images: {wins}, and really behind if each counts once."
    if gap.standing == "better":
        if unproven := [name for name, own in leads.items() if own.standing != "better"]:
            return f"That lead is real ({wins}), although its lead over {_first_few(unproven)} is not yet proven."
        return f"That lead is real: {wins}."
    if gap.is_on_every_scene:
        return f"{wins}, {_short_of_significance(gap)}."
    if _lacks_evidence(gap):
        return f"{wins}, but {_too_few(gap)} to prove that lead."
    return f"That lead may be chance: {wins}."


def _lacks_evidence(gap: Gap) -> bool:
    """Whether an undecided gap speaks of the study's size, and gives no reason to think the rows equal."""
    return gap.is_large or gap.difference.is_lopsided or gap.scenes < FEWEST_SCENES_FOR_TIES


def _too_few(gap: Gap) -> str:
    seeds = gap.difference.limiting_seeds
    few = counted(seeds, "seed") if seeds and gap.interval else counted(gap.scenes, "scene")
    return f"{few} {'is' if gap.scenes == 1 else 'are'} too few"


def _short_of_significance(gap: Gap) -> str:
    """A row that wins every scene leaves only the test in doubt."""
    return f"although {_too_few(gap)} to make that statistically significant"


def _against(reference: str, gaps: list[tuple[str, Gap]]) -> list[str]:
    """The sentences keep the rows' order, so that a large gain comes before a small one that is surer."""
    rows_by_wording: dict[str, list[str]] = {}
    for name, gap in gaps:
        figures = gap.mean_text
        if gap.standing in _DECIDED:
            wording = _DECIDED[gap.standing]
        elif gap.is_on_every_scene:
            side = "ahead of" if gap.lead > 0 else "behind"
            wording = f"{{is}} {side} {{reference}} on {gap.all_scenes}, {_short_of_significance(gap)}"
        else:
            figures += f", ahead on {gap.wins_text}"
            wording = "cannot be told from {reference}"
            if _lacks_evidence(gap):
                wording = f"{{is}} undecided against {{reference}}, since {_too_few(gap)}"
        rows_by_wording.setdefault(wording, []).append(f"{name} ({figures})")
    sentences = []
    for wording, rows in rows_by_wording.items():
        verbs = {"is": "are", "differs": "differ"} if rows[1:] else {"is": "is", "differs": "differs"}
        sentences.append(f"{_first_few(rows)} {wording.format(reference=reference, **verbs)}.")
    return sentences


def _first_few(names: list[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    return listed(names)
