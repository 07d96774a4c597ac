"""An experiment's claims, each with its verdict on this data."""

from dataclasses import dataclass, replace
from typing import Literal

from benchmark.reporting.captions import conditions
from benchmark.reporting.differences import Gap, smallest_in_words
from benchmark.reporting.score_tables import Ranking
from benchmark.reporting.table import DASH, Cell, Table
from benchmark.reporting.transfer import scene_drops
from benchmark.results.manifest import ClaimInfo, Manifest, Series, VariantInfo
from benchmark.results.statistics import FEWEST_SCENES, LEVEL, Comparison, SceneScores
from benchmark.results.summary import Group

Word = Literal["supported", "contradicted", "no difference that matters", "undecided"]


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


@dataclass(frozen=True)
class _Test:
    """A claim on one group of data, with its row's difference from each rival."""

    claim: ClaimInfo
    group: Group
    gaps: list[tuple[VariantInfo, Gap]]
    unscored: list[VariantInfo]  # Rivals that cannot run on this data.
    broken: list[VariantInfo]  # Rivals that ran, and left no usable score.


def judge_claims(manifest: Manifest, rankings: list[Ranking]) -> list[Judgement]:
    """The claims that can be tested share the level among themselves, by Bonferroni's rule."""
    found: list[_Test | Judgement] = []
    for claim in manifest.claims:
        ranking = next((each for each in rankings if each.which == claim.table), Ranking(manifest, claim.table))
        groups = [g for g, metric in ranking.columns if metric == claim.metric and g.region in (None, claim.region)]
        found += (_test(claim, ranking, group) for group in groups)
        if not groups:
            found.append(Judgement(claim, DASH, "undecided", f"{_metric_heading(manifest, claim)} was not measured"))
    tests = sum(isinstance(each, _Test) for each in found)
    return [_judge(each, LEVEL / tests) if isinstance(each, _Test) else each for each in found]


def claim_tables(manifest: Manifest, rankings: list[Ranking], judged: list[Judgement]) -> list[Table]:
    if not judged:
        return []
    data = {each.data for each in judged} - {DASH}
    headings = ["Claim", "Data", "Verdict", "Evidence"] if len(data) > 1 else ["Claim", "Verdict", "Evidence"]
    rows = []
    for each in judged:
        said = f"{each.claim.text} ({each.claim.source})" if each.claim.source else each.claim.text
        texts = {"Claim": said, "Data": each.data, "Verdict": each.verdict, "Evidence": each.evidence}
        rows.append([Cell(texts[heading]) for heading in headings])
    claimed = {each.claim.metric for each in judged}
    columns = [column for ranking in rankings for column in ranking.columns.values() if column.metric.name in claimed]
    notes = [no_verdict(manifest), f"Data {data.pop()}." if len(data) == 1 else "", conditions(manifest)]
    notes.append(
        "The evidence is the difference from the rival that decides, with its interval over scenes and seeds, "
        "widened so that all the verdicts hold together with 95% confidence."
    )
    if columns:
        notes.append(f"No difference matters if the interval lies within {smallest_in_words(columns)}.")
    if not all(each.of_methods for each in judged):
        notes.append("With one seed, a verdict speaks only of these weights, and not of the method.")
    return [Table(f"{manifest.experiment}-claims", " ".join(filter(None, notes)), headings, [], rows)]


def no_verdict(manifest: Manifest) -> str:
    causes = []
    if any(dataset.simulated for dataset in manifest.datasets):
        causes.append("the data is simulated")
    if manifest.profile != "paper":
        causes.append(f"the profile is {manifest.profile}")
    if manifest.split != "test":
        causes.append("these are validation scenes")
    return f"This is no verdict on any paper: {' and '.join(causes)}." if causes else ""


def _test(claim: ClaimInfo, ranking: Ranking, group: Group) -> _Test | Judgement:
    """Returns the verdict at once if there is nothing to test."""
    variants = [v for v in ranking.manifest.variants if v.cell] if claim.than == ("grid",) else ranking.variants
    scores = [_scores(claim, ranking, variant, group) for variant in variants]
    rows = {variant.name: row for row, variant in enumerate(variants) if scores[row]}
    is_against_all = claim.than in (("all",), ("grid",))
    rivals = [name for name in rows if name != claim.better] if is_against_all else claim.than
    if missing := [name for name in (claim.better, *rivals) if name not in rows]:
        return Judgement(claim, group.title, "undecided", f"{missing[0]} has no such score here")
    comparison, gaps = Comparison(scores), []
    for name in rivals:
        if difference := comparison.between(rows[claim.better], rows[name]):
            column = ranking.columns[group, claim.metric]
            gap = Gap.of(difference, column.metric, smallest=column.smallest)
            # A drop is always better small.
            gaps.append(
                (variants[rows[name]], replace(gap, higher_is_better=False) if claim.measure == "drop" else gap)
            )
    if not gaps or len(gaps) < len(rivals):
        return Judgement(claim, group.title, "undecided", "no rival was scored on the same scenes")
    if len(comparison.scenes) < FEWEST_SCENES:
        evidence = _evidence(claim, *min(gaps, key=lambda each: each[1].lead))
        return Judgement(
            claim, group.title, "undecided", f"{evidence}; a verdict takes at least {FEWEST_SCENES} scenes"
        )
    absent = [variant for variant in variants if is_against_all and variant.name not in rows]
    broken = [variant for variant in absent if _is_broken(ranking.summary.series(variant, group, claim.metric))]
    return _Test(claim, group, gaps, absent, broken)


def _judge(test: _Test, level: float) -> Judgement:
    """Beating every rival needs no further correction. Losing to any one does, so that is judged more strictly."""
    gaps = sorted(((rival, replace(gap, level=level)) for rival, gap in test.gaps), key=lambda each: each[1].lead)
    strict = [(rival, replace(gap, level=level / len(gaps))) for rival, gap in gaps]
    unbeaten = [strictly for strictly, (_, gap) in zip(strict, gaps, strict=True) if gap.standing != "better"]
    worse, unsure = ([each for each in unbeaten if each[1].standing == word] for word in ("worse", "undecided"))
    word: Word
    if worse:
        word, (rival, gap) = "contradicted", worse[0]
    elif unsure:
        word, (rival, gap) = "undecided", unsure[0]
    elif negligible := [each for each in unbeaten if each[1].standing == "negligible"]:
        word, (rival, gap) = "no difference that matters", negligible[0]
    else:
        word, (rival, gap) = "supported", gaps[0] if not unbeaten else unbeaten[0]
    evidence = f"{_evidence(test.claim, rival, gap)} {gap.interval_text}"
    if word == "undecided":
        evidence += f"; {_what_would_decide(gap)}"
    elif word != "contradicted" and test.broken:  # No interval is printed, since none is the reason.
        word, evidence = "undecided", f"no score for {', '.join(variant.label for variant in test.broken)}"
    elif word == "supported" and test.unscored:
        evidence += f"; no score for {', '.join(variant.label for variant in test.unscored)}"
    return Judgement(test.claim, test.group.title, word, evidence, all(gap.difference.of_methods for _, gap in gaps))


def _evidence(claim: ClaimInfo, rival: VariantInfo, gap: Gap) -> str:
    measure = gap.metric.heading + (" drop" if claim.measure == "drop" else "")
    return f"{measure} {gap.mean_text} against {rival.label}"


def _what_would_decide(gap: Gap) -> str:
    ways = [
        " and ".join(f"{count:,} {unit}" for count, unit in zip(way, ("scenes", "seeds"), strict=True) if count)
        for way in gap.difference.enough(gap.level, gap.smallest)
    ]
    return f"about {', or '.join(ways)} would decide it" if ways else "even 10,000 scenes would not decide it"


def _is_broken(series: list[Series]) -> bool:
    """Whether a row ran but left no usable score, unlike one that cannot run on this data."""
    ran = any(each.failed or set(each.values) != {None} for each in series)
    return ran and SceneScores.of(series) is None


def _scores(claim: ClaimInfo, ranking: Ranking, variant: VariantInfo, group: Group) -> SceneScores | None:
    if claim.measure == "drop":
        return scene_drops(ranking.summary, variant, group, claim.metric)
    if claim.measure == "seen":
        return SceneScores.of(
            [each for each in ranking.summary.series(variant, group, claim.metric) if each.sensor_seen]
        )
    return SceneScores.of(ranking.summary.ranked(variant, group, claim.metric))


def _metric_heading(manifest: Manifest, claim: ClaimInfo) -> str:
    """Of a user's metric that the run left out, only the name is known."""
    return manifest.facts_of(claim.metric).heading if manifest.has_facts(claim.metric) else claim.metric
