"""Whether a judge ranks the systems as people do, and which of them it favours."""

from collections.abc import Iterator
from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.fixed import simultaneous
from crowdjury.analysis.inference.quantities import Family, Sample
from crowdjury.analysis.intervals import Variance
from crowdjury.analysis.judges.matching import Matched
from crowdjury.analysis.results.ranks import MOST_SYSTEMS
from crowdjury.analysis.votes import Name, Votes


def compare_systems(matched: Matched, judge: Votes) -> Iterator[tuple[Name, Name, list[Name]]]:
    """Score the systems by people and by one judge, both on the units that both judged.

    Yields each ranking's name, how far the two orders agree, and a row for each system.
    """
    results, people = matched.results, matched.results.scorer.votes
    people = people.where(judge.per_unit()[people.unit] > 0)
    judge = judge.where(np.isin(judge.unit, people.unit))
    if not people:
        return
    theirs = {family_key(family): family for family in matched.scorer(judge).families()}
    scorer = results.scorer if people is results.scorer.votes else type(results.scorer)(people, results.rules)
    for ours in results.families if scorer is results.scorer else scorer.families():
        if ours.ranked and (other := theirs.get(family_key(ours))):
            table = _standings(ours, other).join(_standings(other, ours).add_suffix("_judge"), how="inner").dropna()
            if len(table) > 1:
                yield ours.name, _orders(table), _system_rows(table, ours, other, results.claim)


def family_key(family: Family) -> tuple[str, ...]:
    """Name a family in a way that is the same for people's votes and a judge's answers."""
    return tuple(f"{column}={value}" for column, value in sorted(family.name.items()))


def _standings(family: Family, other: Family) -> pd.DataFrame:
    """Each system's `position` in the family, its `score`, and the `merit` that orders it: higher is better."""
    ordering = family.scores
    if family.rank_by and family.rank_by == other.rank_by:
        ordering = family.companions[family.rank_by]
    merit = np.round([each.value for each in ordering], 9) * (-1 if family.lower_is_better else 1)
    columns = {"position": range(len(merit)), "score": [each.value for each in family.scores], "merit": merit}
    return pd.DataFrame(columns, index=[str(score.systems[0]) for score in family.scores])


def _orders(table: pd.DataFrame) -> Name:
    """Return Kendall's tau-b, and how many of the pairs that people put in an order the judge puts in the same."""
    above = np.triu_indices(len(table), 1)
    merits = table[["merit", "merit_judge"]].to_numpy().T
    ours, theirs = (np.sign(np.subtract.outer(merit, merit))[above] for merit in merits)
    untied = np.sqrt(np.count_nonzero(ours) * np.count_nonzero(theirs))
    best = [set(table.index[table[column] == table[column].max()]) for column in ("merit", "merit_judge")]
    return {
        "kendall_tau": float(ours @ theirs / untied) if untied else nan,
        "pairs_in_order": int(np.count_nonzero(ours * theirs > 0)),
        "pairs": int(np.count_nonzero(ours)),
        "same_best": best[1] <= best[0],
    }


def _system_rows(table: pd.DataFrame, ours: Family, theirs: Family, claim: Claim) -> list[Name]:
    """A system's `favour` is how much better it does with the judge than with people, less the mean of that.

    The mean is the judge's leniency, which favours nobody. The intervals allow for the number of systems.
    """
    sign = -1 if ours.lower_is_better else 1
    gain = sign * (table["score_judge"] - table["score"])
    favour, ranks = (gain - gain.mean()).tolist(), table[["merit", "merit_judge"]].rank(method="min", ascending=False)
    rows = [
        {"system": name, "score": people, "judge_score": judge, "rank": int(a), "judge_rank": int(b), "favour": value}
        for name, people, judge, (a, b), value in zip(
            table.index, table["score"], table["score_judge"], ranks.to_numpy(), favour, strict=True
        )
    ]
    people = [ours.scores[position].terms for position in table["position"]]
    judge = [theirs.scores[position].terms for position in table["position_judge"]]
    if len(table) > MOST_SYSTEMS or any(len(terms) != 1 for terms in (*people, *judge)):
        return [row | {"low": nan, "high": nan, "significant": False} for row in rows]

    variances = _favour_variances([terms[0] for terms in people], [terms[0] for terms in judge], claim)
    if len(table) > 2:
        tests = simultaneous(favour, variances)
    else:  # two systems' favours are one figure with two signs, and so one test
        tests = [simultaneous([value], [variance])[0] for value, variance in zip(favour, variances, strict=True)]
    return [
        row | {"low": test.low, "high": test.high, "significant": test.significant}
        for row, test in zip(rows, tests, strict=True)
    ]


def _favour_variances(people: list[Sample], judge: list[Sample], claim: Claim) -> list[Variance]:
    """Return the variance of each system's favour, given the samples behind its scores by people and by the judge."""
    # The judge is no draw from the crowd, so its answers get a worker code of their own and no weight among workers.
    outsider = max(sample.worker.max() for sample in people) + 1
    samples = [*people, *(replace(sample, worker=np.full(len(sample.worker), outsider)) for sample in judge)]
    joined = Sample.joined(samples)
    source = np.repeat(np.arange(len(samples)), [len(sample.value) for sample in samples])
    system, by_people = source % len(people), source < len(people)
    influence = np.concatenate([sample.influence for sample in samples]) * np.where(by_people, -1, 1)
    # The judge's answers are clustered as people's votes on the same items are.
    documents = np.zeros(joined.item.max() + 1, int)
    documents[joined.item[by_people]] = joined.document[by_people]
    joined, variances = replace(joined, document=documents[joined.item]), []
    for position in range(len(people)):
        own = system == position
        spread = claim.variance(influence * (own - 1 / len(people)), joined.weight * (own & by_people), joined)
        variances.append(spread.with_minimum_variance(np.ptp(joined.value) or 1))
    return variances
