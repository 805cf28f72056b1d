"""Yes or no: the percent of outputs with a verdict of yes."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from crowdjury.analysis.formatting import Column, figure
from crowdjury.analysis.quality import workers
from crowdjury.analysis.scorers import leniency
from crowdjury.analysis.scorers.base import Headline, Rules
from crowdjury.analysis.scorers.shares import ShareScorer
from crowdjury.analysis.votes import Name, Votes


class BinaryScorer(ShareScorer):
    scale = "binary"
    allowed = "0 or 1"
    fixed_labels = (0, 1)
    numeric = True

    def __init__(self, votes: Votes, rules: Rules) -> None:
        super().__init__(votes, rules)
        self.heading = "Human" if self.papers_design else "Yes %"

    @property
    def papers_design(self) -> bool:
        return self.rules.in_study and not self.question.name

    def indicators(self) -> Iterator[tuple[Name, int]]:
        yield {}, 1

    def worker_columns(self, cast: Votes, usable: Votes) -> Mapping[str, np.ndarray]:
        habits = {"mean": 100 * workers.mean(cast, cast.value), "leniency": 100 * workers.leniency(usable)}
        return {**super().worker_columns(cast, usable), **habits}

    @property
    def score_name(self) -> str:
        if self.papers_design:
            return "percent of outputs judged acceptable"
        return f"percent of {self.noun}s with a verdict of yes" if self.question.required else "percent of yes answers"

    def headline(self, rows: pd.DataFrame) -> Headline:
        return leniency.headline(rows, super().headline(rows))

    def tested_figure(self, rows: pd.DataFrame) -> Headline:
        return leniency.tested_figure(rows, super().headline(rows))

    def further_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        columns = leniency.columns(rows, super().headline(rows), self.digits) | super().further_columns(rows)
        if "Undecided" in columns:
            columns["Could be"] = lambda row: f"{figure(row['floor'])} to {figure(row['ceiling'])}"
        return columns

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        notes = [*super().score_notes(rows), *leniency.notes(rows)]
        if rows["undecided"].any():
            notes.append("An undecided output is not a no: Could be is the score if all of them went one way.")
        return notes

    def label_text(self, label: object) -> str:
        return "yes" if label else "no"

    @property
    def task_phrase(self) -> str:
        return "as acceptable or not" if self.papers_design else "with yes or no"

    @property
    def offered(self) -> tuple[str, int]:
        return "acceptable, not acceptable" if self.papers_design else "yes, no", 2
