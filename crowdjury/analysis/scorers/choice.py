"""Choices between two outputs: wins, best-worst scores and Bradley-Terry strengths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan, tanh

import numpy as np
import pandas as pd

from crowdjury.analysis.coding import both_sides
from crowdjury.analysis.formatting import Column, interval, number
from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.quantities import Bounds, Family, Quantity, Sample
from crowdjury.analysis.inference.regression import Effect, Regression
from crowdjury.analysis.quality import position
from crowdjury.analysis.record import Measure
from crowdjury.analysis.scorers import bradley_terry
from crowdjury.analysis.scorers.base import Headline, sizes
from crowdjury.analysis.scorers.bradley_terry import Games, laplacian_inverse
from crowdjury.analysis.scorers.voted import VotedScorer
from crowdjury.analysis.votes import PANEL, Name, Votes, members

NET_PERCENT = (-100.0, 100.0)
FOR_A = np.array([100.0, -100.0, 0.0])  # what "a", "b" and "tie" earn the first system
_STRENGTH = Headline("strength", "Bradley-Terry", "Bradley-Terry strength")
_LEAST_DIRECT = 0.199  # of what is known about a pair: a fifth, as when ten systems all meet equally often


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelledPreference(Effect):
    """The wins less losses, in percent, that the difference of two Bradley-Terry strengths predicts."""

    def reported(self, statistic: float) -> float:
        return 100 * tanh(statistic / 2)


@dataclass(frozen=True, eq=False, kw_only=True)
class ChoiceFamily(Family):
    """Systems that met in pairs. `rivals` has, for each system, the opponent in each vote of its sample."""

    rivals: list[np.ndarray]
    regression: Regression | None

    def contrast(self, a: int, b: int) -> Quantity | None:
        """Return wins less losses, in percent of the votes in which the two met."""
        met = self.rivals[a] == b
        if not met.any():
            return None
        sample = self.scores[a].terms[0].where(met)
        facts = {"items": len(sample.items), "basis": "head to head", **self.record(a, b)}
        return Quantity(self.names(a, b), (sample,), NET_PERCENT, facts=facts)

    def best_contrast(self, a: int, b: int) -> Quantity | None:
        """Use the Bradley-Terry difference where most information on the pair comes from their other rivals."""
        if self.regression is None or self._direct_share[a][b] >= _LEAST_DIRECT:
            return self.contrast(a, b)
        facts = {"items": self._tallies[a][b][3], "basis": "Bradley-Terry", **self.record(a, b)}
        return ModelledPreference(self.names(a, b), (), facts=facts, regression=self.regression, positions=(a, b))

    def against_all_rivals(self) -> Sequence[Quantity]:
        """Return the best-worst scores of a full round robin: the plain ones, or else what the strengths predict."""
        size = len(self.scores)
        games = np.array([np.bincount(met, minlength=size) for met in self.rivals])
        if self.regression is None or np.ptp(games[np.triu_indices(size, 1)]) == 0:
            return self.scores
        return bradley_terry.against_all_rivals(self.regression, *NET_PERCENT).effects(self.bounds)

    def record(self, a: int, b: int) -> Name:
        """Return the `wins`, `losses` and `ties` of system `a` against `b`."""
        losses, ties, wins, _ = self._tallies[a][b]
        return {"wins": wins, "losses": losses, "ties": ties}

    @cached_property
    def _tallies(self) -> list[list[list[int]]]:
        """Each system's losses, ties, wins and items against each other."""
        size, tallies = len(self.scores), []
        for score, rival in zip(self.scores, self.rivals, strict=True):
            sample = score.terms[0]
            outcomes = np.bincount(3 * rival + np.sign(sample.value).astype(int) + 1, minlength=3 * size)
            items = np.bincount(pd.unique(sample.item.astype(np.int64) * size + rival) % size, minlength=size)
            tallies.append(np.column_stack([outcomes.reshape(size, 3), items]).tolist())
        return tallies

    @cached_property
    def _direct_share(self) -> list[list[float]]:
        """The share of the information on each pair that is in its own votes: their number times its resistance."""
        games = np.array(self._tallies)[:, :, :3].sum(2).astype(float)
        inverse = laplacian_inverse(games)
        return list((games * (np.add.outer(inverse.diagonal(), inverse.diagonal()) - 2 * inverse)).tolist())


class ChoiceScorer(VotedScorer):
    scale = "choice"
    allowed = "'a' or 'b' or 'tie'"
    fixed_labels = ("a", "b", "tie")
    pairwise = True
    comparative = True
    scores_verdicts = False
    mirror = (1, 0, 2)
    heading = "Best-worst"

    @classmethod
    def bounds(cls, question: Measure) -> Bounds:
        return NET_PERCENT

    def families(self) -> Iterator[Family]:
        sides, names = both_sides(self.votes.units, "system")
        for name, units, own in self.votes.split(*PANEL):
            present = pd.unique(sides[units].ravel())
            renumbered = np.zeros(len(names), int)
            renumbered[present] = np.arange(len(present))
            own = own.where((sides[:, 0] != sides[:, 1])[own.unit])
            a, b = renumbered[sides[own.unit]].T
            yield self._family(name, names[present], own, a, b)

    def position_bias(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        return position.first_shown(votes.where(votes.label < 2), claim)

    @property
    def score_name(self) -> str:
        return "best-worst score"

    @property
    def difference_name(self) -> str:
        return "net preference, in percent of votes"

    def headline(self, rows: pd.DataFrame) -> Headline:
        return _STRENGTH if _met_different_rivals(rows) and "strength_low" in rows else super().headline(rows)

    def further_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        other = super().headline(rows) if self.headline(rows) == _STRENGTH else _STRENGTH
        columns = {other.heading: number(other.column)}
        if other.prefix + "low" in rows:
            columns[f"{other.heading}: 95% CI"] = interval(other.prefix + "low", other.prefix + "high")
        record = {"Wins": number("wins", 0), "Losses": number("losses", 0), "Ties": number("ties", 0)}
        return columns | record | super().further_columns(rows)

    def difference_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        return {"Won-lost-tied": lambda row: "{wins:.0f}:{losses:.0f}:{ties:.0f}".format(**row)}

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        notes = ["Best-worst is 100 x (wins - losses) / n votes. Bradley-Terry strengths are log-odds with mean 0."]
        if _met_different_rivals(rows):
            notes.append("Systems met different rivals, so they are ranked by Bradley-Terry, which allows for that.")
        return notes

    def difference_notes(self, rows: pd.DataFrame) -> list[str]:
        notes = ["A - B is A's wins less its losses against B, in percent of their votes."]
        if (rows["basis"] == "Bradley-Terry").any():
            notes.append("For pairs that met seldom or never, it is what their Bradley-Terry strengths predict.")
        return notes

    def notes(self, systems: pd.DataFrame) -> list[str]:
        notes = super().notes(systems)
        if self.votes and systems["strength"].isna().any():
            notes.append("Bradley-Terry strengths need a chain of comparisons that links all the systems.")
        return notes

    @property
    def task_phrase(self) -> str:
        return "by choosing the better one"

    @property
    def aggregation_sentence(self) -> str:
        return (
            "Each system's score is its wins less its losses, in percent of its votes, beside a Bradley-Terry "
            "strength, which allows for the rivals that it met."
        )

    @property
    def offered(self) -> tuple[str, int | None]:
        if not self.question.labels:
            return super().offered
        if "tie" in self.question.labels:
            return "first better, second better, equally good", 3
        return "first better, second better", 2

    @property
    def elicitation(self) -> str:
        return "Relative quality estimation"

    def _family(self, name: Name, systems: pd.Index, votes: Votes, a: np.ndarray, b: np.ndarray) -> ChoiceFamily:
        """Score the systems. `a` and `b` have the places in `systems` of each vote's two."""
        earned, scores, rivals = FOR_A[votes.label], [], []
        for system, sides in zip(systems, members(np.column_stack([a, b]).ravel(), len(systems)), strict=True):
            played, is_b = np.divmod(sides, 2)
            value = np.where(is_b, -earned[played], earned[played])
            sample = Sample.of(votes.where(played), value, np.ones(len(played)))
            wins, losses, n = int((value > 0).sum()), int((value < 0).sum()), len(played)
            record = {"wins": wins, "losses": losses, "ties": n - wins - losses, "win_rate": 100 * wins / (n or nan)}
            facts = {"n": n, **sizes(sample), **record}
            scores.append(Quantity((system,), (sample,), NET_PERCENT, share=True, facts=facts))
            rivals.append(np.where(is_b, a[played], b[played]))
        regression = bradley_terry.regression(Games(np.arange(len(votes)), a, b, earned / 200 + 0.5), votes, scores)
        if regression is None:
            unknown = Sample.of(votes.where(np.zeros(0, int)), np.zeros(0), np.zeros(0))
            strengths = [Quantity(score.systems, (unknown,)) for score in scores]
        else:
            strengths = regression.effects()
        return ChoiceFamily(
            name,
            scores,
            NET_PERCENT,
            self.question.lower_is_better,
            companions={"strength": strengths},
            rank_by="" if regression is None else "strength",
            rivals=rivals,
            regression=regression,
        )


def _met_different_rivals(rows: pd.DataFrame) -> bool:
    """Say whether the table's order is one that its best-worst scores alone would not give."""
    ordered = rows["score"].is_monotonic_decreasing or rows["score"].is_monotonic_increasing
    return bool(rows["strength"].notna().all() and (not ordered or rows["n"].max() > 1.25 * rows["n"].min()))
