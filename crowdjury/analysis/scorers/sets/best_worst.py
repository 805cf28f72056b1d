"""Best-worst scaling: each system's percent best less its percent worst (Orme 2009; Kiritchenko and Mohammad 2017)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.scorers.sets.agreement import PAIRWISE_KAPPA, SPLIT_HALF, split_half
from crowdjury.analysis.scorers.sets.scorer import SetScorer
from crowdjury.analysis.votes import Name, Votes


class BestWorstScorer(SetScorer):
    scale = "best_worst"
    allowed = "a JSON list with 1 for the best system, -1 for the worst and 0 for each other, such as [0, 1, -1, 0]"
    merit_sign = 1
    heading = "Best-worst"
    reported_coefficients = (PAIRWISE_KAPPA, SPLIT_HALF)

    @classmethod
    def canonical(cls, numbers: list[float]) -> list[int] | None:
        """An answer may lack its best or its worst, if that system was left out of the analysis."""
        marks = sorted(number for number in numbers if number)
        return [int(number) for number in numbers] if marks in ([-1, 1], [-1], [1], []) else None

    @classmethod
    def values(cls, numbers: np.ndarray) -> np.ndarray:
        return 100 * numbers

    @classmethod
    def extremes(cls, size: int) -> tuple[float, float]:
        return -100.0, 100.0

    @classmethod
    def vote_variance(cls, size: int) -> float:
        return 1 / size / 2

    def coefficients(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        yield from super().coefficients(votes, claim)
        yield split_half(votes, self.lineups.codes[votes.unit], self.merit(votes))

    def places(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        return {"best": numbers == 1, "neither": numbers == 0, "worst": numbers == -1}

    @property
    def score_name(self) -> str:
        return "best-worst score"

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        own = f"Best-worst is 100 x (times best - times worst) / n answers, in sets of {self.sizes_text}."
        return [own, *super().score_notes(rows)]

    @property
    def task_phrase(self) -> str:
        return "by choosing the best and the worst"

    @property
    def procedure_sentence(self) -> str:
        return (
            f"This is best-worst scaling (Kiritchenko and Mohammad 2017), in sets of {self.sizes_text}."
            + self.subsets_sentence
        )

    @property
    def aggregation_sentence(self) -> str:
        own = "Each system's score is the percent of its answers in which it was best, less that in which it was worst."
        return own + self.adjustment_sentence

    @property
    def offered(self) -> tuple[str, None]:
        return f"the best and the worst of {self.sizes_text} outputs", None
