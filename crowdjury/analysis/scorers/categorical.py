"""One of several categories: the percent of outputs in each."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from crowdjury.analysis.record import Measure
from crowdjury.analysis.scorers.base import Rules
from crowdjury.analysis.scorers.shares import ShareScorer
from crowdjury.errors import InputError

MOST_LABELS = 1000


class CategoricalScorer(ShareScorer):
    scale = "categorical"
    per_label = True

    @classmethod
    def read_labels(cls, found: pd.Index, rules: Rules) -> tuple[np.ndarray, pd.Index]:
        given = [*found, *([] if rules.tie_label is None else [rules.tie_label])]
        labels = pd.Index(options(rules.question, given))
        return labels.get_indexer(found), labels

    @property
    def task_phrase(self) -> str:
        return f"with one of {len(self.votes.labels):,} labels"

    @property
    def elicitation(self) -> str:
        return "Classification"


def options(question: Measure, given: Iterable[Hashable]) -> list[Hashable]:
    """Return the options that were offered, in their order, and then any others that were given."""
    others = set(given) - set(question.labels)
    if len(others) > MOST_LABELS:
        raise InputError(
            f"The votes have {len(others):,} different labels, and the limit is {MOST_LABELS:,}. "
            "Check that the label column holds answers to a closed question, or treat numbers as ratings."
        )
    return [*question.labels, *sorted(others, key=lambda label: (isinstance(label, str), label))]
