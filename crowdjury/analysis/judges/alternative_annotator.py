"""The alternative annotator test (Calderon, Reichart and Dror 2025): can a judge stand in for one of the annotators?

Each person is left out in turn. On every unit, that person and the judge are compared by how near they come to the
remaining people, and a tie is a win for both. The judge may lose `epsilon` more often than the person does, for
being cheaper.
"""

from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd
from scipy.special import stdtr

from crowdjury.analysis.judges.distances import Distances
from crowdjury.wording import counted

FEWEST_UNITS = 30  # for one person's t test
_FALSE_DISCOVERY_RATE = 0.05
_TIE = 1e-12


@dataclass(frozen=True)
class Outcome:
    """The result of the test for one judge.

    `winning_rate` is the share of annotators whom the judge is shown to match. It passes at 0.5.
    `advantage` is the share of units on which the judge does at least as well, averaged over annotators.
    `losing_rate` is the share of annotators who are shown to lead it by more than epsilon: the same test, reversed.
    """

    winning_rate: float
    advantage: float
    losing_rate: float
    annotators: int  # who had enough units to be tested
    untested: int
    epsilon: float

    @property
    def verdict(self) -> str:
        """One of "can", "cannot" and "more votes"."""
        if self.winning_rate >= 0.5:
            return "can"
        return "cannot" if self.losing_rate > 0.5 else "more votes"

    def sentence(self, judge: str) -> str:
        if not self.annotators:
            return (
                f"More votes are needed to tell whether {judge} can stand in for these annotators: nobody has "
                f"{FEWEST_UNITS} votes on units that it and a second person judged too."
            )
        whom = counted(self.annotators, "annotator")
        if self.untested:
            whom = f"the {whom} with enough votes"
        allowing = f"epsilon {self.epsilon:g}"
        if self.verdict == "cannot":
            ahead = round(self.losing_rate * self.annotators)
            return f"{judge} cannot stand in for these annotators: it is behind {ahead:,} of {whom} ({allowing})."
        matched = f"it is shown to match {round(self.winning_rate * self.annotators):,} of {whom} ({allowing})"
        if self.verdict == "can":
            return f"{judge} can stand in for these annotators: {matched}."
        return f"More votes are needed to tell whether {judge} can stand in for these annotators: so far {matched}."


def contests(found: Distances) -> pd.DataFrame:
    """Return a row for each vote on a unit with others: its `worker`, and whether the `judge` and the `person` won.

    A pair that the judge saw in both orders counts half for each.
    """
    people = found.people
    others = people.cast[found.vote] - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        judge_to_others = (np.bincount(found.answer, found.apart)[found.answer] - found.apart) / others
    lead = found.to_others[found.vote] - judge_to_others
    wins = {"judge": lead >= -_TIE, "person": lead <= _TIE}
    table = pd.DataFrame({name: np.bincount(found.vote, found.weight * won) for name, won in wins.items()})
    return table.assign(worker=people.workers[people.worker])[people.cast > 1]


def run_test(won: pd.DataFrame, epsilon: float) -> Outcome:
    """Test each worker of `contests` by a one-sided t test, with Benjamini and Yekutieli's correction."""
    by_worker = won.assign(lead=won["person"] - won["judge"]).groupby("worker")
    everyone = by_worker.agg(lead=("lead", "mean"), sd=("lead", "std"), n=("lead", "size"), judge=("judge", "mean"))
    tested = everyone[everyone["n"] >= FEWEST_UNITS]
    if tested.empty:
        return Outcome(nan, nan, nan, 0, len(everyone), epsilon)
    from statsmodels.stats.multitest import multipletests  # slow to import

    t = ((tested["lead"] - epsilon) / (tested["sd"] / np.sqrt(tested["n"]))).fillna(0).to_numpy()
    winning, losing = (
        float(multipletests(stdtr(tested["n"].to_numpy() - 1, side * t), _FALSE_DISCOVERY_RATE, "fdr_by")[0].mean())
        for side in (1, -1)
    )
    return Outcome(winning, float(tested["judge"].mean()), losing, len(tested), len(everyone) - len(tested), epsilon)
