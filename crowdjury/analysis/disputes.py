"""How far the votes on each unit of a run lie apart, before any adjudication."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdjury.analysis.adjudication import split_units
from crowdjury.analysis.record import Record
from crowdjury.analysis.results import evaluate_question, votes_on
from crowdjury.analysis.scorers import scorer_for

_SLIGHTEST = 1e-9  # the disagreement of answers that differ and yet score alike, as spans may


def disputes_of(record: Record) -> pd.DataFrame:
    """Return a row for each unit and question on which the votes differ. Written answers are not compared.

    It has the `unit`'s stable id, the `question`'s number, the `disagreement` from 0 to 1, and the verdict's `status`.
    """
    record, found = replace(record, adjudications=None), []
    for number, question in enumerate(record.questions):
        scale = scorer_for(question.scale)
        if not (scale.scored or scale.adjudicable) or question.about == "page":
            continue
        results = evaluate_question(record, question)
        compared = results.scorer.votes.where(results.scorer.votes.cast > 1)
        if not compared:
            continue
        disagreement = compared.per_unit(results.scorer.distances(compared) / compared.cast).round(9)
        units, first_votes = np.unique(results.coded.unit, return_index=True)
        split = split_units(compared)[units]
        rows = {
            "unit": votes_on(record, question)["unit"].array.take(first_votes[split]),
            "question": number,
            "disagreement": np.maximum(disagreement[units[split]], _SLIGHTEST),
            "status": results.verdicts["status"].array.take(units[split]) if scale.scored else "decided",
        }
        found.append(pd.DataFrame(rows).drop_duplicates("unit"))  # several outputs may share a text
    if not found:
        return pd.DataFrame(columns=["unit", "question", "disagreement", "status"])
    return pd.concat(found, ignore_index=True)
