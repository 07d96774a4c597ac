"""An experiment's claims, each with its verdict on this data."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from benchmark.reporting.differences import Gap, smallest_in_words
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.table import DASH, Cell, Table
from benchmark.reporting.transfer import scene_drops
from benchmark.reporting.wording.captions import conditions, no_verdict
from benchmark.reporting.wording.clauses import counted
from benchmark.results.manifest import ClaimInfo, Manifest, Series, VariantInfo
from benchmark.results.statistics import FEWEST_SCENES, LEVEL, Comparison, SceneScores
from benchmark.results.summary import Group

Word = Literal["supported", "contradicted", "no difference that matters", "undecided"]
# The first of these standings that any unbeaten rival has gives the verdict.
_VERDICTS: dict[str, Word] = {
    "worse": "contradicted",
    "undecided": "undecided",
    "negligible": "no difference that matters",
}


@dataclass(frozen=True)
class Judgement:
    claim: ClaimInfo
    data: str
    word: Word
    evidence: str
    of_methods: bool = True  # If not, it speaks only of these weights.

    @property
    def verdict(self) -> str:
        return self.word if self.of_methods or self.word == "undecided" else f"{self.word} for these weights"


class _Rival(NamedTuple):
    label: str
    gap: Gap  # The claim's row minus this one.


@dataclass(frozen=True)
class _Test:
    """A claim on one group of data."""

    claim: ClaimInfo
    group: Group
    rivals: list[_Rival]
    unscored: list[str]  # The labels of rivals that cannot run on this data.
    broken: list[str]  # Those of rivals that ran, and left no usable score.
    has_given_weights: bool  # Whether one of its rows is a single checkpoint, however many seeds the run has.


def judge_claims(manifest: Manifest) -> list[Judgement]:
    """The claims that can be tested share the level among themselves, by Bonferroni's rule."""
    rankings = {table: Ranking.of(manifest, table) for table in {claim.table for claim in manifest.claims}}
    found: list[_Test | Judgement] = []
    for claim in manifest.claims:
        ranking = rankings[claim.table]
        groups = [g for g in ranking.groups if claim.metric in ranking.metrics(g) and g.region in (None, claim.region)]
        found += (_test(claim, ranking, group) for group in groups)
        if not groups:  # Of a user's metric that the run left out, only the name is known.
            metric = manifest.facts_of(claim.metric).heading if manifest.has_facts(claim.metric) else claim.metric
            found.append(Judgement(claim, DASH, "undecided", f"{metric} was not measured"))
    tests = sum(isinstance(item, _Test) for item in found)
    return [_judge(item, LEVEL / tests) if isinstance(item, _Test) else item for item in found]


def claim_tables(manifest: Manifest, rankings: list[Ranking], judged: list[Judgement]) -> list[Table]:
    if not judged:
        return []
    data = {judgement.data for judgement in judged} - {DASH}
    headings = ["Claim", "Data", "Verdict", "Evidence"] if len(data) > 1 else ["Claim", "Verdict", "Evidence"]
    rows = []
    for judgement in judged:
        claim = judgement.claim
        said = f"{claim.text} ({claim.source})" if claim.source else claim.text
        texts = {"Claim": said, "Data": judgement.data, "Verdict": judgement.verdict, "Evidence": judgement.evidence}
        rows.append([Cell(texts[heading]) for heading in headings])
    claimed = {judgement.claim.metric for judgement in judged}
    columns = [column for ranking in rankings for _, column in ranking.every_column if column.metric.name in claimed]
    every = Ranking.of_variants(manifest, [variant for variant in manifest.variants if variant.tables])
    every = every.on([group for group in every.groups if group.title in data] or every.groups)
    notes = [no_verdict(every), f"Data {data.pop()}." if len(data) == 1 else "", conditions(every)]
    notes.append(_seeds_of_grid(manifest))
    notes.append(
        "The evidence is the difference from the rival that decides, with its interval over scenes and any seeds, "
        "widened so that all the verdicts hold together with 95% confidence."
    )
    if columns:
        notes.append(f"No difference matters if the interval lies within {smallest_in_words(columns)}.")
    if not all(judgement.of_methods for judgement in judged):
        notes.append("A verdict on given weights, or on one seed, speaks only of those weights and not of the method.")
    return [Table(f"{manifest.experiment}-claims", " ".join(filter(None, notes)), headings, [], rows)]


def _seeds_of_grid(manifest: Manifest) -> str:
    """A grid may have fewer seeds than the rows, of which alone the conditions speak."""
    if not any(claim.than == ("grid",) for claim in manifest.claims):
        return ""
    counts = Ranking.of_variants(manifest, [variant for variant in manifest.variants if variant.cell]).seed_counts
    return f"The grid was trained with {counted(max(counts), 'seed')}." if counts else ""


def _test(claim: ClaimInfo, ranking: Ranking, group: Group) -> _Test | Judgement:
    """Returns the verdict at once if there is nothing to test."""
    if (metric := ranking.facts_of(claim.metric)).of_set:
        return Judgement(
            claim, group.title, "undecided", f"{metric.heading} is of the whole set, and has no paired test"
        )
    variants = [v for v in ranking.manifest.variants if v.cell] if claim.than == ("grid",) else ranking.variants
    scores = [_scores(claim, ranking, variant, group) for variant in variants]
    rows = {variant.name: row for row, variant in enumerate(variants) if scores[row]}
    is_against_all = claim.than in (("all",), ("grid",))
    names = [name for name in rows if name != claim.better] if is_against_all else claim.than
    if missing := [name for name in (claim.better, *names) if name not in rows]:
        return Judgement(claim, group.title, "undecided", f"{missing[0]} has no such score here")
    comparison, rivals = Comparison(scores), []
    for name in names:
        if difference := comparison.between(rows[claim.better], rows[name]):
            gap = Gap.of(difference, ranking.columns(group)[ranking.metrics(group).index(claim.metric)])
            if claim.measure == "drop":  # The smaller drop wins, whichever way the metric points.
                gap = replace(gap, higher_is_better=False)
            rivals.append(_Rival(variants[rows[name]].label, gap))
    if not rivals or len(rivals) < len(names):
        return Judgement(claim, group.title, "undecided", "no rival was scored on the same scenes")
    rivals.sort(key=lambda rival: rival.gap.lead)
    if len(comparison.scenes) < FEWEST_SCENES:
        evidence = f"{_evidence(claim, rivals[0])}, ahead on {rivals[0].gap.wins_text}"
        evidence += f"; a verdict takes at least {FEWEST_SCENES} scenes"
        return Judgement(claim, group.title, "undecided", evidence)
    absent = [variant for variant in variants if is_against_all and variant.name not in rows]
    broken = [variant for variant in absent if _is_broken(ranking.summary.series(variant, group, claim.metric))]
    compared = (variants[rows[name]] for name in (claim.better, *names))
    is_given = any(variant.origin and not variant.depends_on_seed for variant in compared)
    return _Test(claim, group, rivals, [row.label for row in absent], [row.label for row in broken], is_given)


def _judge(test: _Test, level: float) -> Judgement:
    """Beating every rival needs no further correction. Losing to any one does, so that is judged more strictly."""
    rivals = [_Rival(label, replace(gap, level=level)) for label, gap in test.rivals]
    unbeaten = [
        _Rival(label, replace(gap, level=level / len(rivals))) for label, gap in rivals if gap.standing != "better"
    ]
    word: Word = "supported"
    deciding = (unbeaten or rivals)[0]
    for standing, verdict in _VERDICTS.items():
        if found := [rival for rival in unbeaten if rival.gap.standing == standing]:
            word, deciding = verdict, found[0]
            break
    evidence = f"{_evidence(test.claim, deciding)} {deciding.gap.interval_text}"
    if word == "undecided":
        evidence += f", ahead on {deciding.gap.wins_text}; {_what_would_decide(deciding.gap)}"
    elif word != "contradicted" and test.broken:  # No interval is printed, since none is the reason.
        word, evidence = "undecided", f"no score for {', '.join(test.broken)}"
    elif word == "supported" and test.unscored:
        evidence += f"; no score for {', '.join(test.unscored)}"
    of_methods = not test.has_given_weights and all(gap.difference.of_methods for _, gap in rivals)
    return Judgement(test.claim, test.group.title, word, evidence, of_methods)


def _evidence(claim: ClaimInfo, rival: _Rival) -> str:
    measure = rival.gap.metric.heading + (" drop" if claim.measure == "drop" else "")
    return f"{measure} {rival.gap.mean_text} against {rival.label}"


def _what_would_decide(gap: Gap) -> str:
    ways = [
        " and ".join(f"{count:,} {unit}" for count, unit in zip(way, ("scenes", "seeds"), strict=True) if count)
        for way in gap.difference.enough(gap.level, gap.smallest)
    ]
    return f"about {', or '.join(ways)} would decide it" if ways else "even 10,000 scenes would not decide it"


def _is_broken(series: list[Series]) -> bool:
    """Whether a row ran but left no usable score, unlike one that cannot run on this data."""
    return any(own.ran for own in series) and SceneScores.of(series) is None


def _scores(claim: ClaimInfo, ranking: Ranking, variant: VariantInfo, group: Group) -> SceneScores | None:
    if claim.measure == "drop":
        return scene_drops(ranking.summary, variant, group, claim.metric)
    if claim.measure == "seen":
        return SceneScores.of([own for own in ranking.summary.series(variant, group, claim.metric) if own.sensor_seen])
    return SceneScores.of(ranking.summary.ranked(variant, group, claim.metric))
