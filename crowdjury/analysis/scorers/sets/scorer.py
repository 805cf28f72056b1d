"""The base of the scorers of rankings and of best-worst choices."""

import json
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from operator import itemgetter
from typing import ClassVar

import numpy as np
import pandas as pd

from crowdjury.analysis.contributions import ScorerTable
from crowdjury.analysis.formatting import Column, interval, number
from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.quantities import Bounds, Family
from crowdjury.analysis.quality import agreement, position, workers
from crowdjury.analysis.record import Measure
from crowdjury.analysis.scorers.base import Headline, Rules, Scorer
from crowdjury.analysis.scorers.sets import agreement as set_agreement
from crowdjury.analysis.scorers.sets.answers import Lineups, in_name_order, padded, parsed_list, parsed_numbers
from crowdjury.analysis.scorers.sets.family import MOST_MODELLED, SetVotes
from crowdjury.analysis.verdicts import DECIDED, INCOMPLETE, UNJUDGED, status_column
from crowdjury.analysis.votes import PANEL, Name, Votes

_USUAL_SIZE = 5
_NOTABLE_SHIFT = 0.125  # of an interval's width: an adjustment that is this large leads the table


class SetScorer(Scorer):
    """Scores answers that give each output of a set a number. A system's score is the mean of `values`."""

    about = "set"
    comparative = True
    scores_verdicts = False
    adjudicable = True
    agreement_heading = "Pairs alike %"
    merit_sign: ClassVar[int]  # 1 where the preferred output has the greater number, and else -1

    @classmethod
    @abstractmethod
    def canonical(cls, numbers: list[float]) -> list[int] | None:
        """Return the one way in which an answer is written, or None if it is not valid."""

    @classmethod
    @abstractmethod
    def values(cls, numbers: np.ndarray) -> np.ndarray:
        """Return what each output scores, given a row of numbers for each answer. NaN fills the smaller sets."""

    @classmethod
    @abstractmethod
    def extremes(cls, size: int) -> tuple[float, float]:
        """Return the scores of a system that is always the worst in sets of this size, and of one always the best."""

    @classmethod
    @abstractmethod
    def vote_variance(cls, size: int) -> float:
        """Return the variance of what an output scores in a random answer, on a scale from 0 to 1."""

    @classmethod
    def prepared(cls, votes: pd.DataFrame) -> pd.DataFrame:
        return in_name_order(votes, cls.merit_sign)

    @classmethod
    def read_labels(cls, found: pd.Index, rules: Rules) -> tuple[np.ndarray, pd.Index]:
        answers = (numbers and cls.canonical(numbers) for numbers in map(parsed_numbers, found))
        return pd.factorize(pd.Index([json.dumps(answer) if answer else None for answer in answers], dtype=object))

    @classmethod
    def set_size(cls, question: Measure) -> int:
        """Return the most outputs that a set may hold."""
        return int(str(question.settings.get("size", _USUAL_SIZE)))

    @classmethod
    def bounds(cls, question: Measure) -> Bounds:
        return cls.bounds_among(cls.set_size(question))

    @classmethod
    def bounds_among(cls, size: int) -> Bounds:
        return min(cls.extremes(size)), max(cls.extremes(size))

    def merit(self, votes: Votes) -> np.ndarray:
        """Return a row for each vote, with a greater number for each output that was preferred to another."""
        return self.merit_sign * _numbers(votes)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A set's verdict is the order of its outputs' mean scores, such as "b > a = c", or the researcher's."""
        votes, cast = self.votes, self.votes.per_unit()
        status = np.select([cast == 0, cast < (self.rules.quorum or 0)], [UNJUDGED, INCOMPLETE], DECIDED)
        values = np.nan_to_num(self.values(_numbers(votes)))
        totals = self.merit_sign * np.column_stack([votes.per_unit(column) for column in values.T])
        for unit, answer in self.rules.adjudications.items():
            numbers = parsed_numbers(answer) or []
            totals[unit, : len(numbers)] = self.merit_sign * np.array(numbers)
        names = (parsed_list(systems) for systems in votes.units["systems"])
        orders = [order_text(*each) for each in zip(names, totals.tolist(), strict=True)]
        label = pd.Series(orders, dtype="str").where(cast > 0)
        return votes.units.assign(label=label, status=status_column(status), votes=cast)

    def families(self) -> Iterator[Family]:
        for name, sets in self._panels:
            size = (sets.system >= 0).sum(1)
            extremes = self.extremes(int(np.bincount(size).argmax()))
            yield sets.family(name, self.bounds_among(int(size.max())), extremes, lower_is_better=self._lower_is_better)

    def agreement(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        return agreement.by_panel(votes, claim, self.coefficients)

    def coefficients(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        """Yield the rows of agreement for one test set and criterion."""
        yield set_agreement.pairwise_kappa(votes, claim, self.merit(votes))

    def distances(self, votes: Votes) -> np.ndarray:
        return set_agreement.pair_distances(votes, self.merit(votes))

    def worker_columns(self, cast: Votes, usable: Votes) -> Mapping[str, np.ndarray]:
        """Each worker is compared with the others who are not excluded."""
        alike, compared = set_agreement.pairs_alike(usable, self.merit(usable), ~usable.excluded)
        shared = compared > 0
        return {"agreement": 100 * workers.mean(usable.where(shared), alike[shared] / compared[shared])}

    def position_bias(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        return position.shown_earlier(votes, claim)

    @abstractmethod
    def places(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        """Mark the outputs that took each place, such as "best", given a row of numbers for each answer."""

    def tables(self, claim: Claim) -> Iterator[ScorerTable]:
        frames = []
        for name, sets in self._panels:
            present = sets.system >= 0
            system = sets.system[present]
            marked = self.places(self.merit_sign * sets.merit)
            counts = {place: np.bincount(system, took[present]) for place, took in marked.items()}
            frame = pd.DataFrame(counts, dtype=int).assign(system=sets.names, n=np.bincount(system), **name)
            mean = np.bincount(system, sets.value[present]) / frame["n"].to_numpy()
            frames.append(frame.iloc[np.argsort(mean if self._lower_is_better else -mean, kind="stable")])
        rows = pd.concat(frames, ignore_index=True)
        naming = [column for column in rows if column in ("system", *PANEL)]
        places = [column for column in rows if column not in (*naming, "n")]
        columns: dict[str, Column] = {"System": itemgetter("system")}
        columns |= {place.replace("_", " ").capitalize(): number(place, 0) for place in places} | {"n": number("n", 0)}
        yield ScorerTable(
            name=f"{self.scale}_places",
            rows=rows[[*naming, *places, "n"]],
            title="Places taken",
            columns=columns,
            notes=self.place_notes,
            printed=False,
        )

    @property
    def place_notes(self) -> list[str]:
        return ["How often each system took each place, in the n answers about sets that held it."]

    def headline(self, rows: pd.DataFrame) -> Headline:
        if _met_different_rivals(rows):
            return Headline("adjusted", "Adjusted", f"{self.score_name}, adjusted for the rivals met")
        return super().headline(rows)

    def further_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        columns = {}
        if _met_different_rivals(rows):
            columns = {self.heading: number("score"), f"{self.heading}: 95% CI": interval()}
        elif _has(rows, "adjusted"):
            columns = {"Adjusted": number("adjusted")}
        if _has(rows, "strength"):
            columns["Bradley-Terry"] = number("strength")
        return columns | super().further_columns(rows)

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        notes = []
        if _has(rows, "adjusted"):
            notes.append(
                "Sets held different systems. Adjusted is the score that each would get against all the others "
                "equally, in sets of the commonest size, by Bradley-Terry. Tests and ranks go by it."
            )
        if _has(rows, "strength"):
            notes.append("Bradley-Terry strengths are log-odds with mean 0, from the pairs within each answer.")
        return notes

    def difference_notes(self, rows: pd.DataFrame) -> list[str]:
        if (rows["basis"] == "Bradley-Terry").any():
            return ["A - B is the difference of the adjusted scores."]
        return ["A - B is the difference in the sets that held both."]

    def notes(self, systems: pd.DataFrame) -> list[str]:
        if not self.votes or ("strength" in systems and systems["strength"].notna().all()):
            return []
        if len(self.lineups.names) > MOST_MODELLED:
            return [
                f"With more than {MOST_MODELLED} systems, scores are plain counts, not adjusted for the rivals met."
            ]
        return ["No chain of sets links all the systems, so scores from separate groups cannot be compared."]

    def label_text(self, label: object) -> str:
        """Outputs are lettered in the order of the unit's `systems`."""
        merit = [self.merit_sign * each for each in parsed_numbers(label) or ()]
        return order_text([chr(ord("A") + place) for place in range(len(merit))], merit) or str(label)

    @property
    def method_name(self) -> str:
        return "mean"

    @property
    def elicitation(self) -> str:
        return "Relative quality estimation"

    @property
    def sizes_text(self) -> str:
        """The sizes of the sets that were judged, such as "4" or "3 to 5"."""
        size = (self.lineups.codes[self.votes.unit] >= 0).sum(1)
        if not len(size):
            return str(self.set_size(self.question))
        return str(size.min()) if size.min() == size.max() else f"{size.min()} to {size.max()}"

    @property
    def subsets_sentence(self) -> str:
        """How evenly the systems appeared, where sets held only some of them."""
        if all(sets.complete for _, sets in self._panels):
            return ""
        judged = self.lineups.codes[np.unique(self._panels[0][1].votes.unit)]
        appearances = np.bincount(judged[judged >= 0])
        appearances = appearances[appearances > 0]
        low, high = appearances.min(), appearances.max()
        return f" Each system was in {low:,} sets." if low == high else f" Each system was in {low:,} to {high:,} sets."

    @property
    def adjustment_sentence(self) -> str:
        if not self.subsets_sentence or len(self.lineups.names) > MOST_MODELLED:
            return ""
        return (
            " Since sets held different systems, those were compared by the scores that a Bradley-Terry model of the "
            "pairs within each answer predicts against all rivals equally."
        )

    @property
    def _lower_is_better(self) -> bool:
        return self.merit_sign < 0 or self.question.lower_is_better

    @cached_property
    def lineups(self) -> Lineups:
        return Lineups.of(self.votes.units)

    @cached_property
    def _panels(self) -> list[tuple[Name, SetVotes]]:
        panels = []
        for name, _, own in self.votes.split(*PANEL):
            if not own:
                continue
            codes = self.lineups.codes[own.unit]
            width = (codes >= 0).sum(1).max()
            codes, numbers = codes[:, :width], _numbers(own)[:, :width]
            present = np.unique(codes[codes >= 0])
            system = np.where(codes >= 0, np.searchsorted(present, codes), -1)
            names = self.lineups.names[present]
            panels.append((name, SetVotes(own, names, system, self.merit_sign * numbers, self.values(numbers))))
        return panels


def order_text(names: list[str], merit: list[float]) -> str:
    """Write an order as "b > a = c". `merit` may go on past the last name."""
    tiers: dict[float, list[str]] = {}
    for name, own in zip(names, merit, strict=False):
        tiers.setdefault(own, []).append(name)
    return " > ".join(" = ".join(tiers[own]) for own in sorted(tiers, reverse=True))


def _numbers(votes: Votes) -> np.ndarray:
    """Return a row for each vote, with its number for each output."""
    return padded([json.loads(label) for label in votes.labels])[votes.label]


def _has(rows: pd.DataFrame, column: str) -> bool:
    return column in rows and bool(rows[column].notna().all())


def _met_different_rivals(rows: pd.DataFrame) -> bool:
    """Say whether the plain scores would mislead: they are out of order, or one is far from its adjusted score."""
    if not _has(rows, "adjusted_low"):
        return False
    ordered = rows["score"].is_monotonic_decreasing or rows["score"].is_monotonic_increasing
    shift, width = (rows["score"] - rows["adjusted"]).abs(), rows["adjusted_high"] - rows["adjusted_low"]
    return not ordered or bool((shift > _NOTABLE_SHIFT * width).any())
