"""Scores that are percentages: the share of a system's outputs that got a label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import FEW, Claim
from crowdjury.analysis.inference.quantities import Bounds, Family, Quantity, Sample
from crowdjury.analysis.intervals import LEVEL, Variance
from crowdjury.analysis.quality import position
from crowdjury.analysis.scorers.base import sizes
from crowdjury.analysis.scorers.leniency import with_leniency_removed
from crowdjury.analysis.scorers.percent import PERCENT, PercentScorer
from crowdjury.analysis.scorers.prevalence import label_probabilities
from crowdjury.analysis.scorers.voted import VotedScorer
from crowdjury.analysis.verdicts import Verdicts
from crowdjury.analysis.votes import PANEL, Name, Votes, distinct, number_rows
from crowdjury.wording import counted

_FEWEST_ADAPTIVE_VOTES = 1.9  # for each output on average, below which the workers' mistakes cannot be measured well
_ERROR_MARGIN = 1.5  # the latent-class model sees only part of the error, since it learns from the same few votes


@dataclass(frozen=True, eq=False)
class Percentage(Quantity):
    """The percent of `facts["n"]` outputs that have a label."""

    withheld: bool = False  # its interval would not hold

    def interval(self, claim: Claim, level: float = LEVEL) -> Bounds:
        return (np.nan, np.nan) if self.withheld else super().interval(claim, level)

    def _variance(self, claim: Claim) -> Variance:
        """Return the clustered variance, with a floor under its item part.

        The item part is at least the binomial variance of independent outputs. Near 0 or 100 the few outputs with the
        rarer label, the exceptions, cannot show how they cluster. So it is also shrunk toward the variance of wholly
        alike items, with a prior weight of a quarter of an exception.
        """
        spread, outputs = super()._variance(claim), self.facts["n"]
        if not outputs:
            return spread
        binomial = self.value * (100 - self.value)
        exceptions = binomial * outputs / 100**2
        item = np.maximum(spread.item, binomial / outputs)
        item = (exceptions * item + 0.25 * binomial / spread.items) / (exceptions + 0.25)
        return replace(spread, item=float(item)).plus(self.terms[0].shift)

    @cached_property
    def statistic(self) -> float:
        return 100 * (self.facts["count"] / self.facts["n"]) if self.facts["n"] else np.nan


class ShareScorer(PercentScorer, VotedScorer):
    """Scores a system by the percent of its decided outputs that got a label."""

    def indicators(self) -> Iterator[tuple[Name, int]]:
        """Yield the name and code of each label whose share is reported."""
        for code, label in enumerate(self.votes.labels):
            yield {"label": label}, code

    def families(self) -> Iterator[Family]:
        panels: dict[tuple, list[list[Quantity]]] = {}
        for name, units, own in self.votes.split("system", *PANEL):
            system = name.pop("system")
            shares = [self._percentage(system, units, own, code) for _, code in self.indicators()]
            panels.setdefault(tuple(name.items()), []).append(shares)
        # A crowd's leniency is in the variance already, and a study shows each worker all of an item's systems.
        adjust = not (self.per_label or self.rules.in_study) and distinct(self.votes.worker) < FEW
        for panel, systems in panels.items():
            for index, (label, _) in enumerate(self.indicators()):
                family = Family(
                    dict(panel) | label,
                    [shares[index] for shares in systems],
                    PERCENT,
                    self.question.lower_is_better,
                    ranked=not self.per_label,
                    paired=self.question.required,
                )
                yield with_leniency_removed(family) if adjust else family

    @property
    def status(self) -> np.ndarray:
        return self.decided.status

    def position_bias(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        outcomes = [(label, 100.0 * (np.arange(len(votes.labels)) == code)) for label, code in self.indicators()]
        return position.down_the_page(votes, claim, outcomes, "points", 100)

    @property
    def verdict_notes(self) -> list[str]:
        of_quorum = f" of {counted(self.rules.quorum, 'vote')}" if self.rules.quorum else ""
        rule = {
            "majority": f"the majority{of_quorum}",
            "plurality": "the most votes",
            "model": "a model of the workers",
        }
        notes = [f"Each {self.noun} is decided by {rule[self.rules.method]}; n counts the decided ones."]
        if self.rules.tie_label is not None:
            notes.append(f"An output whose votes decide nothing is given the label {self.rules.tie_label}.")
        return notes

    def notes(self, systems: pd.DataFrame) -> list[str]:
        notes = super().notes(systems)
        if self._too_few_votes:
            notes.append(
                "Scores have no intervals: with fewer than two votes an output, workers' mistakes pull them toward "
                "the middle by an amount that cannot be measured. The tests between systems hold, but the true "
                "differences may be larger than shown."
            )
        elif self.rules.way == "adaptive" and self.votes:
            notes.append("Intervals are lengthened on the side where the truth would lie if some verdicts are wrong.")
        return notes

    def caveats(self, systems: pd.DataFrame) -> list[str]:
        remarks = []
        if self.rules.method == "model":
            remarks.append("verdicts by a model of the workers")
        if len(systems) and (undecided := systems["undecided"].sum()):
            remarks.append(f"{counted(undecided, 'undecided output')} left out")
        return remarks

    @property
    def verdict_sentence(self) -> str:
        rule = {
            "majority": "the label with more than half of its votes",
            "plurality": "the label with the most votes",
            "model": "the likeliest label under a Bayesian model of each worker's errors",
        }[self.rules.method]
        ties = "" if self.rules.tie_label is None else f", or {self.rules.tie_label} on a tie"
        undecided = int((self.decided.label < 0).sum())
        left = f"; {undecided:,} had none and are left out of the scores" if undecided else ""
        return f"Each {self.noun}'s verdict is {rule}{ties}{left}."

    @cached_property
    def _probabilities(self) -> np.ndarray:
        return label_probabilities(self.votes, number_rows(self.votes.units, ["system", *PANEL])[0])

    @cached_property
    def _too_few_votes(self) -> bool:
        if self.rules.way != "adaptive" or not self.question.required or not self.votes:
            return False
        return len(self.votes) < _FEWEST_ADAPTIVE_VOTES * distinct(self.votes.unit)

    def _percentage(self, system: str, units: np.ndarray, votes: Votes, code: int) -> Quantity:
        if self.question.required:
            labels = self.decided.label[units]
            sample = _linearised(votes, self.decided, code, thrifty=self.rules.way == "thrifty")
            if self.rules.way == "adaptive" and sample.weight.any():
                truth = 100 * np.average(self._probabilities[votes.unit, code], weights=1 / votes.cast)
                sample = replace(sample, error=float(_ERROR_MARGIN * (truth - sample.mean)))
        else:
            labels = votes.label
            sample = Sample.of(votes, 100.0 * (labels == code), np.ones(len(votes)))
        count, undecided, total = int((labels == code).sum()), int((labels < 0).sum()), len(labels) or np.nan
        facts = {"n": len(labels) - undecided, **sizes(votes), "count": count, "undecided": undecided}
        reach = {"floor": 100 * count / total, "ceiling": 100 * (count + undecided) / total}
        return Percentage((system,), (sample,), PERCENT, share=True, facts=facts | reach, withheld=self._too_few_votes)


def _linearised(votes: Votes, verdicts: Verdicts, code: int, *, thrifty: bool) -> Sample:
    """Return the percent of verdicts with one label as a linear function of the votes, for its variance.

    A more lenient crowd moves the verdicts by more or less than it moves the votes. That gain is the slope of the
    verdict on the output's share of votes, exactly so when outputs' chances of the label follow a beta distribution.
    """
    cast, cells = votes.per_unit(), votes.cells
    judged = np.flatnonzero(cast)
    verdict, share = verdicts.label[judged], votes.per_unit(votes.label == code)[judged] / cast[judged]
    decided, won = verdict >= 0, verdict == code

    def by_cell(of_units: np.ndarray) -> np.ndarray:
        """Spread each judged unit's figure evenly over its votes, and add up each cell."""
        each = np.zeros(len(cast))
        each[judged] = of_units / cast[judged]
        return cells.total(each[votes.unit])

    weight = by_cell(decided)
    value = 100 * by_cell(won) / np.where(weight > 0, weight, 1)
    push, shift = np.zeros(len(weight)), 0.0
    if decided.any() and (spread := share.var() * len(share)) > 1e-12:
        gain = 100 * (won - won[decided].mean())[decided] @ (share - share.mean())[decided] / spread
        # Thrifty voting never hears a lone dissenter who would have come last, and so sees two thirds of the dissent.
        unheard = 1.5 if thrifty else 1.0
        push = unheard * gain * (cells.total((votes.label == code) / votes.cast) - by_cell(share))
    if decided.any() and verdicts.plain is not None:
        plain = verdicts.plain[judged]
        shift = 100 * float(np.mean(((won.astype(int) - (plain == code)) * (plain >= 0))[decided]))
    return Sample(value, weight, cells.item, cells.worker, cells.document, push, shift)
