"""The rows of the tables of scores and of differences."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan

import pandas as pd

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.fixed import Fixed
from crowdjury.analysis.inference.interface import Estimate, Inference
from crowdjury.analysis.inference.quantities import Bounds, Family, Quantity
from crowdjury.analysis.results.ranks import Ranking
from crowdjury.analysis.votes import PANEL, Name

_NAMING = (*PANEL, "label", "system")  # the columns that tell one score from another


@dataclass(frozen=True)
class RowMaker:
    """Makes rows under one method of inference. `beside` is the name and claim of any second set of intervals."""

    inference: Inference
    claim: Claim
    beside: tuple[str, Claim] | None

    def systems(self, ranking: Ranking) -> list[Name]:
        """Return each system's score and range of ranks, the best first."""
        ranks, rows = ranking.possible_ranks(), self.scores(ranking.family, ranking.scores)
        ranked_by = ranking.family.rank_by if self.inference.uses_models else ""
        for position, row in enumerate(rows):
            row["rank_low"], row["rank_high"] = ranks.get(position, (nan, nan))
            row["ranked_by"] = ranked_by or "score"
        return [rows[position] for position in ranking.order]

    def scores(self, family: Family, estimates: Sequence[Estimate]) -> list[Name]:
        """Return a row for each of the family's systems, in the family's own order."""
        rows = []
        for position, (score, found) in enumerate(zip(family.scores, estimates, strict=True)):
            row = {"system": score.systems[0], **family.name, "score": found.value}
            row |= {"low": found.low, "high": found.high, **score.facts}
            if self.beside:
                row |= _limits(self.beside[0], self._interval_beside(score, self.beside[1]))
            for name, companions in family.companions.items():
                row[name] = companions[position].value
                untested = name == family.rank_if_reversed and not self.inference.uses_models
                if self.inference.fixed_sample and not untested:
                    row |= _limits(name, companions[position].interval(self.claim))
                if self.beside and name == family.rank_by:
                    interval = self._interval_beside(companions[position], self.beside[1])
                    row |= _limits(f"{name}_{self.beside[0]}", interval)
            rows.append(row | dict(found.extra))
        return rows

    def comparisons(self, ranking: Ranking) -> list[Name]:
        """Return a row for each pair of systems that was compared."""
        family, pairs = ranking.family, ranking.comparisons
        rows = []
        for pair in pairs:
            a, b = pair.quantity.systems
            row = {"system_a": a, "system_b": b, **family.name, "difference": pair.estimate.value}
            rows.append(row | _test(pair.estimate) | pair.quantity.facts | dict(pair.estimate.extra))
        if rows and self.beside:
            name, claim = self.beside
            contrasts = Fixed(claim).contrasts(family, [pair.quantity for pair in pairs])
            for row, pair, found in zip(rows, pairs, contrasts, strict=True):
                row |= _test(_no_surer(found, pair.estimate) if self._adds_documents(claim) else found, f"{name}_")
        if rows and self.inference.fixed_sample:
            for name, companion in family.also_compared.items():
                quantities = [quantity for pair in pairs if (quantity := companion.contrast(pair.a, pair.b))]
                for row, found in zip(rows, self.inference.contrasts(companion, quantities), strict=True):
                    row |= {f"{name}_difference": found.value} | _test(found, f"{name}_")
        return rows

    def _interval_beside(self, quantity: Quantity, claim: Claim) -> Bounds:
        if claim.new_raters and not self.claim.new_raters and quantity.variance(claim).workers == 1:
            return nan, nan  # one rater shows nothing of how raters differ
        low, high = quantity.interval(claim)
        if not self._adds_documents(claim):
            return low, high
        own_low, own_high = quantity.interval(self.claim)
        return min(low, own_low), max(high, own_high)

    def _adds_documents(self, claim: Claim) -> bool:
        """Whether `claim` reaches to new documents too. A few may happen to be alike, but it cannot be the surer."""
        return claim.new_documents and not self.claim.new_documents


def _no_surer(found: Estimate, narrower: Estimate) -> Estimate:
    """Widen a test and its interval to hold those of a narrower claim. What could not be tested stays NaN."""
    return replace(
        found,
        low=min(found.low, narrower.low),
        high=max(found.high, narrower.high),
        p=max(found.p, narrower.p),
        p_adjusted=max(found.p_adjusted, narrower.p_adjusted),
    )


def exclusion_rows(
    systems: pd.DataFrame, counted: Iterable[Family], everyone: Iterable[Family], claim: Claim
) -> list[Name]:
    """Return each row of `systems` with its score from `everyone`, and the `shift` from that of those `counted`."""
    with_all, without = _scores_by_name(everyone, claim), _scores_by_name(counted, claim)
    rows = []
    for row in systems.filter(["system", *PANEL, "label", "score", "low", "high"]).to_dict("records"):
        found = with_all[_key(row, _NAMING)]
        shift = found.value - without[_key(row, _NAMING)].value
        rows.append(row | {"score_all": found.value, "low_all": found.low, "high_all": found.high, "shift": shift})
    return rows


def by_system(rows: Iterable[Name]) -> list[Name]:
    """Bring together the rows of each system in each test set and criterion, in order of first appearance."""
    groups: dict[tuple, list[Name]] = {}
    for row in rows:
        groups.setdefault(_key(row, (*PANEL, "system")), []).append(row)
    return [row for group in groups.values() for row in group]


def table(rows: Iterable[Name], columns: str) -> pd.DataFrame:
    """Return the rows as a table. If there are none, it still has the space-separated `columns`."""
    listed_rows = list(rows)
    return pd.DataFrame(listed_rows, columns=None if listed_rows else columns.split())


def _scores_by_name(families: Iterable[Family], claim: Claim) -> dict[tuple, Estimate]:
    return {
        _key(family.name | {"system": score.systems[0]}, _NAMING): found
        for family in families
        for score, found in zip(family.scores, Fixed(claim).scores(family), strict=True)
    }


def _test(found: Estimate, prefix: str = "") -> Name:
    return {prefix + name: getattr(found, name) for name in ("low", "high", "p", "p_adjusted", "significant")}


def _limits(name: str, interval: Bounds) -> Name:
    return {f"{name}_low": interval[0], f"{name}_high": interval[1]}


def _key(row: Mapping[str, object], columns: Sequence[str]) -> tuple:
    return tuple(row[column] for column in columns if column in row)
