"""Adjudication: the researcher's own answer takes the place of the verdict on a unit whose votes are split.

It is no vote. Agreement, each worker's figures and the decision to stop collecting all use the votes alone.
"""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from crowdjury.analysis.record import Measure
from crowdjury.analysis.scorers import Scorer, scorer_for
from crowdjury.analysis.votes import Votes
from crowdjury.wording import counted


def can_adjudicate(question: Measure) -> bool:
    """Say whether the researcher's answer can stand for a unit's votes. Ratings are averaged, and texts listed."""
    return question.required and question.about != "page" and scorer_for(question.scale).adjudicable


def split_units(votes: Votes) -> np.ndarray:
    """Mark the units whose answers are not all the same. Spans differ even where their penalties are equal."""
    any_answer = np.zeros(len(votes.units), votes.answer.dtype)
    any_answer[votes.unit] = votes.answer
    return votes.per_unit(votes.answer != any_answer[votes.unit]) > 0


def labels_by_unit(
    adjudications: pd.DataFrame, question: Measure, unit_ids: pd.Series, coded: Votes
) -> Mapping[int, Hashable]:
    """Return the researcher's label for each coded unit that has one. `unit_ids` has each coded vote's unit.

    One is left out once the votes that count agree, as they may after an exclusion or a changed answer.
    """
    own = adjudications[adjudications["criterion"] == question.name]
    if own.empty or not can_adjudicate(question):
        return {}
    place = pd.Index(own["unit"]).get_indexer(unit_ids)
    standing = (place >= 0) & split_units(coded.where(~coded.excluded))[coded.unit]
    labels = own["label"].tolist()
    return {unit: labels[row] for unit, row in zip(coded.unit[standing].tolist(), place[standing], strict=True)}


def adjudication_sentence(scorer: Scorer, by_votes: Scorer) -> str:
    """Say what the researcher settled. `by_votes` is the same scorer without the adjudications."""
    units = sorted(scorer.rules.adjudications)
    split = counted(split_units(scorer.votes).sum(), scorer.noun)
    settled = f"Of {split} with split votes, the researcher settled {len(units):,}, on a page that hides the system"
    if scorer.takes_method():
        settled += f": {_outcomes(by_votes.verdicts['label'].iloc[units], scorer.verdicts['label'].iloc[units])}"
    elif scorer.scores_verdicts:
        settled += ", and those answers count in place of the votes"
    unaffected = "Agreement uses" if scorer.scores_verdicts else "Scores and agreement use"
    return f"{settled}. {unaffected} the original votes."


def _outcomes(before: pd.Series, after: pd.Series) -> str:
    undecided, overruled = int(before.isna().sum()), int((before != after)[before.notna()].sum())
    outcomes = (
        (undecided, "had no verdict"),
        (overruled, "had their verdict overruled"),
        (len(before) - undecided - overruled, "had their verdict confirmed"),
    )
    return ", ".join(_clause(count, outcome) for count, outcome in outcomes if count)


def _clause(count: int, outcome: str) -> str:
    return f"{count:,} {outcome.replace('their', 'its') if count == 1 else outcome}"
