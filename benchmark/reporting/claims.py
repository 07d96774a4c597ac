"""An experiment's claims, each called supported, contradicted or undecided on this data."""

from dataclasses import dataclass

from benchmark.config.experiment import Claim
from benchmark.reporting.captions import conditions
from benchmark.reporting.differences import words
from benchmark.reporting.score_tables import Ranking
from benchmark.reporting.table import DASH, Cell, Table
from benchmark.reporting.transfer import scene_drops
from benchmark.results.manifest import Manifest, Series, VariantInfo
from benchmark.results.statistics import FEWEST_SCENES, Comparison, Difference, Scores
from benchmark.results.summary import Group
from benchmark.scoring.catalogue import METRICS


@dataclass(frozen=True)
class Verdict:
    word: str
    evidence: str


def claim_tables(manifest: Manifest, rankings: list[Ranking]) -> list[Table]:
    rows = []
    for claim in manifest.claims:
        ranking = next(
            (ranking for ranking in rankings if ranking.which == claim.table), Ranking(manifest, claim.table)
        )
        groups = [g for g, metric in ranking.columns if metric == claim.metric and g.region in (None, claim.region)]
        unmeasured = Verdict("undecided", f"{METRICS[claim.metric].heading} was not measured")
        verdicts = [(group.title, judge(claim, ranking, group)) for group in groups] or [(DASH, unmeasured)]
        said = f"{claim.text} ({claim.source})" if claim.source else claim.text
        rows += [[Cell(said), Cell(data), Cell(verdict.word), Cell(verdict.evidence)] for data, verdict in verdicts]
    if not rows:
        return []
    text = (
        f"{no_verdict(manifest)} {conditions(manifest)} A claim is supported if its row is ahead of every rival, and "
        "contradicted if it is behind any, by a paired t-test over scenes with Holm's correction at 5%, and under "
        "every seed. The evidence is the difference from the rival that decides, with its 95% interval."
    )
    return [Table(f"{manifest.experiment}-claims", text.strip(), ["Claim", "Data", "Verdict", "Evidence"], [], rows)]


def no_verdict(manifest: Manifest) -> str:
    causes = []
    if any(dataset.simulated for dataset in manifest.datasets):
        causes.append("the data is simulated")
    if manifest.profile != "paper":
        causes.append(f"the profile is {manifest.profile}")
    if manifest.split != "test":
        causes.append("these are validation scenes")
    return f"This is no verdict on any paper: {' and '.join(causes)}." if causes else ""


def judge(claim: Claim, ranking: Ranking, group: Group) -> Verdict:
    variants = [v for v in ranking.manifest.variants if v.cell] if claim.than == ("grid",) else ranking.variants
    scores = [_scores(claim, ranking, variant, group) for variant in variants]
    rows = {variant.name: row for row, variant in enumerate(variants) if scores[row]}
    rivals = [name for name in rows if name != claim.better] if claim.than in (("all",), ("grid",)) else claim.than
    if unscored := [name for name in (claim.better, *rivals) if name not in rows]:
        return Verdict("undecided", f"{unscored[0]} has no such score here")
    comparison = Comparison(scores)
    gaps = {name: gap for name in rivals if (gap := comparison.between(rows[claim.better], rows[name]))}
    if not gaps or len(gaps) < len(rivals):
        return Verdict("undecided", "no rival was scored on the same scenes")
    # A drop is always better small.
    sign = 1 if METRICS[claim.metric].higher_is_better and claim.measure != "drop" else -1
    leads = {name: _lead(gap, sign) for name, gap in gaps.items()}
    deciding = min(gaps, key=lambda name: (leads[name], sign * gaps[name].mean))
    mean, interval, p = words(gaps[deciding], claim.metric)
    measure = METRICS[claim.metric].heading + (" drop" if claim.measure == "drop" else "")
    evidence = f"{measure} {mean} against {variants[rows[deciding]].label}"
    if not comparison.tested:
        return Verdict("undecided", f"{evidence}; fewer than {FEWEST_SCENES} scenes")
    word = {1: "supported", 0: "undecided", -1: "contradicted"}[leads[deciding]]
    evidence += f" {interval}, p {p}"
    if gaps[deciding].tested_apart and not leads[deciding]:
        evidence += "; the seeds disagree, or the mean over images does"
    absent = [v for v in variants if v.name not in rows and claim.than in (("all",), ("grid",))]
    if word == "supported" and absent:
        broken = [v for v in absent if _is_broken(ranking.summary.series(v, group, claim.metric))]
        word = "undecided" if broken else word
        evidence += f"; no score for {', '.join(variant.label for variant in broken or absent)}"
    return Verdict(word, evidence)


def _lead(gap: Difference, sign: int) -> int:
    """1 if surely ahead, -1 if surely behind."""
    return (1 if sign * gap.mean > 0 else -1) if gap.significant else 0


def _is_broken(series: list[Series]) -> bool:
    """Whether a row ran but left no usable score, unlike one that cannot run on this data."""
    ran = any(each.failed or set(each.values) != {None} for each in series)
    return ran and Scores.of(series) is None


def _scores(claim: Claim, ranking: Ranking, variant: VariantInfo, group: Group) -> Scores | None:
    if claim.measure == "drop":
        return scene_drops(ranking.summary, variant, group, claim.metric)
    if claim.measure == "seen":
        return Scores.of([each for each in ranking.summary.series(variant, group, claim.metric) if each.sensor_seen])
    return Scores.of(ranking.summary.ranked(variant, group, claim.metric))
