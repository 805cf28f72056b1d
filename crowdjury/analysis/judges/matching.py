"""Judges' answers to one question, coded so that a unit, an item and a label have the codes that people's have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crowdjury.analysis.coding import code
from crowdjury.analysis.results import Results
from crowdjury.analysis.scorers import Rules, Scorer
from crowdjury.analysis.votes import Votes
from crowdjury.errors import InputError

_OUTPUT_COLUMNS = ("output", "output_a", "output_b", "outputs")


@dataclass(frozen=True, eq=False)
class Matched:
    """People's votes that count, and the judges' answers, with the same codes for labels.

    In `judges`, a worker is a judge. Its units and items begin with people's, and go on with those people skipped.
    """

    results: Results
    people: Votes
    judges: Votes

    def by_judge(self) -> Iterator[tuple[str, Votes]]:
        for number, name in enumerate(self.judges.workers):
            if own := self.judges.where(self.judges.worker == number):
                yield name, own

    def scorer(self, answers: Votes) -> Scorer:
        """Return the question's scorer for one judge's answers."""
        rules = self.results.rules
        return type(self.results.scorer)(answers, Rules(rules.question, in_study=rules.in_study))


def match(results: Results, answers: pd.DataFrame, items: pd.DataFrame | None = None) -> Matched | None:
    """Code the rows of `answers` that concern the question of `results`. Return None if there are none.

    `answers` has the columns of `Record.votes`, with `judge` in place of `worker`.
    """
    if "criterion" in answers and results.criteria:
        answers = answers[answers["criterion"].astype(str).isin([str(name) for name in results.criteria])]
    if answers.empty or not results.votes or not results.scorer.scored:
        return None
    scorer = type(results.scorer)
    answers = scorer.prepared(answers)
    units, named = _same_columns(results.coded.units.drop(columns="text", errors="ignore"), answers)
    named = named.assign(worker=answers["judge"].astype(str), label=answers["label"].astype(object))
    if results.question.about == "pair":  # a file that does not say which was shown first lists that one first
        named["left"] = answers["left"].astype(object).fillna("a") if "left" in answers else "a"
    if "place" in answers:
        named["place"] = answers["place"]
    # One placeholder vote on each of people's units, ahead of the answers, gives those units their codes and sides.
    placeholders = units.assign(worker=named["worker"].iloc[0], label=[named["label"].iloc[0]] * len(units))
    coded = code(
        pd.concat([placeholders, named], ignore_index=True),
        lambda found: scorer.read_labels(found, results.rules),
        allowed=f"a judge's {scorer.scale} label is {scorer.allowed}",
        pairs=results.question.about == "pair",
        mirror=scorer.mirror,
        items=items,
    )
    if not np.array_equal(coded.unit[: len(units)], np.arange(len(units))):
        raise _no_column("output")
    people, judges = results.scorer.votes, coded.where(np.arange(len(units), len(coded)))
    labels = people.labels.union(judges.labels, sort=False)
    return Matched(results, _with_labels(people, labels), _with_labels(judges, labels))


def _with_labels(votes: Votes, labels: pd.Index) -> Votes:
    return replace(votes, labels=labels, label=labels.get_indexer(votes.labels)[votes.label])


def _same_columns(units: pd.DataFrame, answers: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return people's units and the judges' under the same columns, as text."""
    units, named = units.astype(object).fillna("").astype(str), pd.DataFrame(index=answers.index)
    for column in list(units):
        if column in answers and answers[column].notna().all():
            named[column] = answers[column].astype(str)
        elif column in _OUTPUT_COLUMNS:  # not needed where a system has one output for an item
            units = units.drop(columns=column)
        elif column == "document":
            documents = units.drop_duplicates("item").set_index("item")["document"]
            named[column] = answers["item"].astype(str).map(documents).fillna("")
        elif column in ("test_set", "criterion", "system") and units[column].nunique() == 1:
            named[column] = units[column].iloc[0]
        else:
            raise _no_column(column)
    for column in ("criterion", "system", "system_a", "systems", *_OUTPUT_COLUMNS):
        if column in answers and column not in units:
            values = answers[column].groupby([answers["judge"], *(named[key] for key in named)], observed=True)
            if values.nunique().max() > 1:
                raise InputError(
                    f"The judges' answers differ by {column}, and people's votes do not say which they are on. "
                    f"Give both files a column {column!r}."
                )
    return units, named


def _no_column(column: str) -> InputError:
    return InputError(
        f"People's votes are told apart by {column}, and the judges' answers are not. Add the column {column!r} there."
    )
