"""Rankings: each system's mean rank, where tied outputs share the mean of their places."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.scorers.sets.agreement import KENDALLS_W, PAIRWISE_KAPPA, kendalls_w
from crowdjury.analysis.scorers.sets.scorer import SetScorer
from crowdjury.analysis.votes import Name, Votes


class RankingScorer(SetScorer):
    scale = "ranking"
    allowed = "a JSON list with each system's rank, such as [2, 1, 2]"
    merit_sign = -1
    heading = "Mean rank"
    reported_coefficients = (PAIRWISE_KAPPA, KENDALLS_W)

    @classmethod
    def canonical(cls, numbers: list[float]) -> list[int]:
        """An output's place is 1 more than the number of better ones."""
        return [1 + sum(other < own for other in numbers) for own in numbers]

    @classmethod
    def values(cls, numbers: np.ndarray) -> np.ndarray:
        tied = sum(numbers == numbers[:, [place]] for place in range(numbers.shape[1]))
        return numbers + (tied - 1) / 2

    @classmethod
    def extremes(cls, size: int) -> tuple[float, float]:
        return size, 1

    @classmethod
    def vote_variance(cls, size: int) -> float:
        return (size + 1) / (size - 1) / 12

    def coefficients(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        yield from super().coefficients(votes, claim)
        yield kendalls_w(votes, claim, self.values(-self.merit(votes)))

    def places(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        return {f"rank_{rank}": numbers == rank for rank in range(1, numbers.shape[1] + 1)}

    @property
    def place_notes(self) -> list[str]:
        return [*super().place_notes, "Tied outputs all count in the best of the places that they share."]

    @property
    def score_name(self) -> str:
        return "mean rank"

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        own = f"The mean of n ranks among {self.sizes_text}, with 1 the best. Tied outputs share their places' mean."
        return [own, *super().score_notes(rows)]

    @property
    def task_phrase(self) -> str:
        return "by ranking them"

    @property
    def procedure_sentence(self) -> str:
        ties = ""
        if "ties" in self.question.settings:
            ties = ", with ties allowed" if self.question.settings["ties"] else ", without ties"
        return f"A ranking put {self.sizes_text} outputs in order{ties}.{self.subsets_sentence}"

    @property
    def aggregation_sentence(self) -> str:
        own = "Each system's score is its mean rank, where tied outputs share the mean of their places."
        return own + self.adjustment_sentence

    @property
    def offered(self) -> tuple[str, None]:
        return f"a rank for each of {self.sizes_text} outputs", None

    @property
    def answer_form(self) -> str:
        return "Rank-ordering"
