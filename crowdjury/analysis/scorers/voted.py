"""The base of scorers whose answers are labels, with verdicts by majority, plurality or the worker model."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from math import nan
from typing import ClassVar

import numpy as np
import pandas as pd

from crowdjury.analysis import verdicts
from crowdjury.analysis.quality import workers
from crowdjury.analysis.scorers.base import Rules, Scorer
from crowdjury.analysis.verdicts import Verdicts
from crowdjury.analysis.votes import Votes
from crowdjury.errors import InputError


class VotedScorer(Scorer):
    """A scorer that gives each unit one of the labels as its verdict."""

    adjudicable = True
    fixed_labels: ClassVar[tuple[Hashable, ...]] = ()

    @classmethod
    def read_labels(cls, found: pd.Index, rules: Rules) -> tuple[np.ndarray, pd.Index]:
        codes = [cls.fixed_labels.index(label) if label in cls.fixed_labels else -1 for label in found]
        return np.array(codes, int), pd.Index(cls.fixed_labels)

    @classmethod
    def check(cls, rules: Rules) -> None:
        if cls.fixed_labels and rules.tie_label is not None and rules.tie_label not in cls.fixed_labels:
            raise InputError(
                f"Ties cannot be labelled {rules.tie_label!r} on the {cls.scale} scale. Choose {cls.allowed}."
            )

    @classmethod
    def takes_method(cls) -> bool:
        return True

    @cached_property
    def decided(self) -> Verdicts:
        if self.rules.method == "model" and self.overlap:
            found = verdicts.most_probable(self.votes, self._model[0])
        else:
            found = verdicts.count(self.votes, self.rules.quorum, plurality=self.rules.method == "plurality")
        found = verdicts.label_ties(found, self.votes, self.rules.tie_label)
        return verdicts.adjudicated(found, self.votes, self.rules.adjudications)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return verdicts.table(self.votes, self.decided)

    def worker_columns(self, cast: Votes, usable: Votes) -> Mapping[str, np.ndarray]:
        columns = {"agreement": workers.percent_alike(usable)}
        if self.rules.method != "model":
            return columns
        if not self.overlap:
            return columns | dict.fromkeys(("accuracy", "information"), np.full(len(cast.workers), nan))
        return columns | self._model[1]

    def notes(self, systems: pd.DataFrame) -> list[str]:
        if self.rules.method != "model":
            return []
        if self.overlap:
            return ["Verdicts are the worker model's, not a majority's."]
        return [f"No {self.noun} has two votes, so they are counted without the worker model."]

    @cached_property
    def _model(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        return workers.modelled(self.votes.once)
