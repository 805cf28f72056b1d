"""The interface of a scorer: all that the analysis knows about one scale of answer."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from crowdjury.analysis.contributions import Mark, ScorerTable
from crowdjury.analysis.formatting import Column, number
from crowdjury.analysis.inference.claims import Claim, Clustered
from crowdjury.analysis.inference.quantities import Bounds, Family
from crowdjury.analysis.quality import agreement
from crowdjury.analysis.record import Measure, Subject
from crowdjury.analysis.votes import Name, Votes, distinct
from crowdjury.errors import InputError
from crowdjury.wording import listed


@dataclass(frozen=True)
class Rules:
    """The question, how its votes were collected, and how they become verdicts."""

    question: Measure
    method: str = "majority"
    quorum: int | None = None  # the number of votes that each unit should have, where that is known
    tie_label: Hashable | None = None
    way: str = "fixed"
    in_study: bool = False  # crowdjury collected the votes, so it knows what was asked
    adjudications: Mapping[int, Hashable] = field(default_factory=dict)  # the researcher's label, by the unit's row


@dataclass(frozen=True)
class Headline:
    """A column of `systems`, with its heading in a table and its name in a sentence."""

    column: str
    heading: str
    name: str

    @property
    def prefix(self) -> str:
        """What stands before "low" and "high" in the columns of its interval."""
        return "" if self.column == "score" else f"{self.column}_"


class Scorer(ABC):
    """Gives one question's verdicts, scores, contrasts, table columns and sentences.

    The class methods read labels. An instance holds the votes that count, and computes each thing when asked.
    A new scale needs `scale`, `read_labels`, `verdicts`, `families` and the three phrases; the rest has defaults.
    """

    scale: ClassVar[str]
    allowed: ClassVar[str] = "any text"  # what a label may be
    scored: ClassVar[bool] = True  # false for answers that are only listed
    pairwise: ClassVar[bool] = False  # votes are always on two outputs
    about: ClassVar[Subject | None] = None  # what the votes are always on, if the scale settles that
    comparative: ClassVar[bool] = False  # a vote compares outputs, so that one system's gain is another's loss
    adjudicable: ClassVar[bool] = False  # the researcher's answer can be a unit's verdict
    mirror: ClassVar[tuple[int, ...]] = ()  # each label's code when a pair's outputs change places
    numeric: ClassVar[bool] = False  # each output's verdict is a number, which a metric can be correlated with
    per_label: ClassVar[bool] = False  # each system has a score for every label, and none is ranked
    scores_verdicts: ClassVar[bool] = True  # false where scores count the votes themselves
    digits: ClassVar[int] = 2
    heading: str = "Score"
    agreement_heading: ClassVar[str] = "Agrees %"
    shows_examples: ClassVar[bool] = False  # the report quotes some outputs with their `marks`
    # The coefficients of agreement that the methods paragraph gives.
    reported_coefficients: ClassVar[tuple[str, ...]] = (
        "Fleiss' kappa",
        "Krippendorff's alpha",
        "Gwet's AC1",
        "Gwet's AC2",
    )

    def __init__(self, votes: Votes, rules: Rules) -> None:
        self.votes, self.rules, self.question = votes, rules, rules.question

    # Reading votes

    @classmethod
    def prepared(cls, votes: pd.DataFrame) -> pd.DataFrame:
        """Return a table of votes with the same rows, in the form in which it is coded."""
        return votes

    @classmethod
    @abstractmethod
    def read_labels(cls, found: pd.Index, rules: Rules) -> tuple[np.ndarray, pd.Index]:
        """Return the code of each distinct label in a table (-1 if it is not allowed), and the coded labels."""

    @classmethod
    def check(cls, rules: Rules) -> None:
        """Refuse rules that this scale cannot follow."""
        if rules.method != "majority" or rules.tie_label is not None:
            raise InputError(f"Answers on the {cls.scale} scale take no method or tie label. Leave those out.")

    @classmethod
    def takes_method(cls) -> bool:
        """Say whether verdicts come from a vote, for which a method can be chosen."""
        return False

    @classmethod
    def bounds(cls, question: Measure) -> Bounds | None:
        """Return the lowest and highest score that a system can have, where the question settles that."""
        return None

    # Figures

    @property
    @abstractmethod
    def verdicts(self) -> pd.DataFrame:
        """A row for each unit: the columns that name it, `label`, `status` and `votes`."""

    @abstractmethod
    def families(self) -> Iterator[Family]:
        """Yield the scores of the systems that are compared with each other."""

    def settled(self) -> np.ndarray:
        """Mark the units on which no vote that is still due could change a score."""
        return self.votes.per_unit() >= (self.rules.quorum or 0)

    def agreement(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        """Yield a row for each coefficient of agreement on these votes, of which no worker has two on a unit."""
        return agreement.nominal(votes, claim)

    def distances(self, votes: Votes) -> np.ndarray:
        """Return each vote's mean distance from the others on its unit, from 0 to 1."""
        return agreement.nominal_distances(votes)

    def worker_columns(self, cast: Votes, usable: Votes) -> Mapping[str, np.ndarray]:
        """Return figures for each worker, from all that they `cast` and the votes that are `usable` for comparing."""
        return {}

    def position_bias(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        """Yield the effect of an output's place on the page."""
        return iter(())

    def listing(self) -> pd.DataFrame | None:
        """Return the answers that a report lists one by one, if there are such."""
        return None

    def marks(self, answer: object) -> Sequence[Mark]:
        """Return the spans that an answer, as it was given, marks in a text."""
        return ()

    # Tables

    def tables(self, claim: Claim) -> Iterator[ScorerTable]:
        """Yield the tables that only this scale has, for the report and the export."""
        return iter(())

    @property
    @abstractmethod
    def score_name(self) -> str:
        """What the score is, such as "mean rating"."""

    @property
    def papers_design(self) -> bool:
        """Whether this is the acceptability question of Coil and Shwartz (2023), whose tables keep their numbers."""
        return False

    @property
    def difference_name(self) -> str:
        return f"difference in {self.score_name}"

    @property
    def method_name(self) -> str:
        """How votes become verdicts, for the signature."""
        return self.rules.method

    def headline(self, rows: pd.DataFrame) -> Headline:
        """Return the figure that leads a table and a plot of these rows of `systems`: the one that orders them."""
        return Headline("score", self.heading, self.score_name)

    def tested_figure(self, rows: pd.DataFrame) -> Headline:
        """Return the figure that the tests and ranks go by. Unless it is the headline, the ranks stand beside it."""
        return self.headline(rows)

    def further_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        """Return the columns that close a table of scores."""
        return {"n": number("n", 0)}

    def difference_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        """Return the columns that close a table of differences."""
        return {}

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        return []

    def difference_notes(self, rows: pd.DataFrame) -> list[str]:
        return []

    def caveats(self, systems: pd.DataFrame) -> list[str]:
        """Return a few words on each thing that a reader of the bare scores must know."""
        return []

    def notes(self, systems: pd.DataFrame) -> list[str]:
        """Return what a reader must know about these particular votes."""
        return []

    def label_text(self, label: object) -> str:
        """Write a vote or a verdict for a reader."""
        return str(label)

    # Sentences

    @property
    @abstractmethod
    def task_phrase(self) -> str:
        """How workers answered, to follow "Workers judged 40 outputs"."""

    @property
    @abstractmethod
    def aggregation_sentence(self) -> str:
        """How the votes became scores."""

    @property
    def procedure_sentence(self) -> str:
        """What a worker did, with the source of the protocol, where `task_phrase` does not say enough."""
        return ""

    @property
    def offered(self) -> tuple[str, int | None]:
        """The values that workers could give and their number, or else the values that they gave and None."""
        if self.question.labels:
            return listed(list(self.question.labels), 20), len(self.question.labels)
        return listed([self.label_text(label) for label in self.votes.labels], 20), None

    @property
    def answer_form(self) -> str:
        """The form of the scale, in the words of the Human Evaluation Datasheet."""
        return "Multiple-choice options"

    @property
    def elicitation(self) -> str:
        """The form of elicitation, in the words of the Human Evaluation Datasheet."""
        return "Direct quality estimation"

    # For subclasses

    @property
    def noun(self) -> str:
        """What was judged: an output, pair, set, item or page."""
        return self.question.about

    @property
    def counted_noun(self) -> str:
        """What a percentage is of: the units, or the answers where a question may be skipped."""
        return f"{self.noun}s" if self.question.required else "answers"

    @cached_property
    def overlap(self) -> bool:
        """Whether any unit has two votes."""
        return bool(self.votes.per_unit().max(initial=0) > 1)

    def unselected(self, votes: Votes) -> Votes:
        """Return the votes that would have been bought whatever the earlier ones said."""
        if self.rules.way == "thrifty":
            return votes.where(votes.nth <= (self.rules.quorum or 3) // 2 + 1)
        if self.rules.way == "adaptive":
            return votes.where(votes.nth <= 1)
        return votes


def sizes(votes: Clustered) -> Name:
    """Return the columns `items` and `workers` of a score that rests on these votes."""
    return {"items": distinct(votes.item), "workers": distinct(votes.worker)}
