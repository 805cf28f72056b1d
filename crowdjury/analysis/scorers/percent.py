"""The base of scorers whose score is a percentage of outputs: yes or no, categories, and sets of categories."""

from abc import abstractmethod

import numpy as np
import pandas as pd

from crowdjury.analysis.formatting import Column, number
from crowdjury.analysis.inference.quantities import Bounds
from crowdjury.analysis.record import Measure
from crowdjury.analysis.scorers.base import Scorer
from crowdjury.analysis.verdicts import DECIDED

PERCENT = (0.0, 100.0)


class PercentScorer(Scorer):
    """Has the scale, the table columns and the wording of a percentage. A subclass says how verdicts are reached.

    Where a question is optional or conditional, few outputs have enough answers for a vote, so the percentage is of
    the answers themselves.
    """

    heading = "Percent"

    @classmethod
    def bounds(cls, question: Measure) -> Bounds:
        return PERCENT

    @property
    @abstractmethod
    def status(self) -> np.ndarray:
        """The code of each unit's status, such as `verdicts.DECIDED`."""

    @property
    @abstractmethod
    def verdict_notes(self) -> list[str]:
        """How verdicts were reached, for the foot of a table of scores."""

    @property
    @abstractmethod
    def verdict_sentence(self) -> str:
        """How verdicts were reached, for the methods paragraph."""

    def settled(self) -> np.ndarray:
        return super().settled() | (self.status == DECIDED)

    @property
    def score_name(self) -> str:
        return f"percent of {self.counted_noun} with each label"

    @property
    def difference_name(self) -> str:
        return "difference in percentage points"

    def further_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        columns = super().further_columns(rows)
        if rows["undecided"].any():
            columns["Undecided"] = number("undecided", 0)
        return columns

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        if self.question.required:
            return self.verdict_notes
        return ["Each percentage is of the n answers given, not of all outputs."]

    @property
    def aggregation_sentence(self) -> str:
        if self.question.required:
            return self.verdict_sentence
        return "Each percentage is of the answers that were given."
