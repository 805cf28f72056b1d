"""Every check of the judges against people's votes, for each judge and question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowdjury.analysis.judges import alternative_annotator
from crowdjury.analysis.judges.agreement import agreement
from crowdjury.analysis.judges.alternative_annotator import Outcome
from crowdjury.analysis.judges.bias import biases, inconsistent
from crowdjury.analysis.judges.distances import Distances, distances
from crowdjury.analysis.judges.judge import Judge
from crowdjury.analysis.judges.matching import Matched, match
from crowdjury.analysis.judges.systems import compare_systems
from crowdjury.analysis.results import Results, evaluate
from crowdjury.analysis.scorers.sets.answers import padded, parsed_list
from crowdjury.analysis.votes import PANEL, Name, Votes

Contests = dict[tuple[str, tuple[str, ...]], pd.DataFrame]
"""The alternative annotator test's wins, by judge and by test set and criterion."""

_NO_CONTESTS = pd.DataFrame({"worker": [], "judge": [], "person": []})


@dataclass(frozen=True, eq=False)
class Validation:
    """Rows that each name a `judge`. Those of `judges` pool all questions, and the others name their question."""

    judges: list[Name] = field(default_factory=list)  # the alternative annotator test, and its `finding`
    questions: list[Name] = field(default_factory=list)  # the same test, agreement and the order of systems
    systems: list[Name] = field(default_factory=list)  # each system's score and rank by both, and its `favour`
    biases: list[Name] = field(default_factory=list)  # toward position and length


def validate(
    questions: Sequence[Results],
    judges: Sequence[Judge],
    answers: pd.DataFrame,
    epsilon: float,
    outputs: pd.DataFrame | None = None,
    other_answers: pd.DataFrame | None = None,
) -> Validation:
    """Compare each judge's `answers` with people's votes. `outputs` gives the texts, where the votes do not.

    `other_answers` are people's words in place of yes or no. They are no votes, but they are disagreement, so the
    alternative annotator test counts each as a label of its own.
    """
    found, contests = Validation(), {}
    for results in questions:
        if not (matched := match(results, answers)):
            continue
        labelled = None if other_answers is None else _with_other_answers(results, other_answers)
        if labelled and (tested := match(labelled, answers)):
            for name, panel, _, apart in _compared(tested):
                contests[name, _panel(panel)] = alternative_annotator.contests(apart)
        _validate_question(matched, contests, epsilon, _lengths(results, outputs), found)
    for judge in judges:
        own = [won for (name, _), won in contests.items() if name == judge.name]
        outcome = alternative_annotator.run_test(pd.concat(own or [_NO_CONTESTS]), epsilon)
        counts = {"answers": judge.answers, "unreadable": judge.unreadable, "unanswered": judge.unanswered}
        found.judges.append(
            {"judge": judge.name, **_test_columns(outcome), "finding": outcome.sentence(judge.name), **counts}
        )
    return found


def _compared(matched: Matched) -> Iterator[tuple[str, Name, Votes, Distances]]:
    """Yield each judge's name, test set and criterion, its answers there, and their distances from people's votes."""
    scorer = matched.results.scorer
    panels = list(scorer.unselected(matched.people.once.without_repeats).split(*PANEL))
    for judge, answers in matched.by_judge():
        own = {_panel(name): votes for name, _, votes in answers.split(*PANEL)}
        for name, _, people in panels:
            if apart := distances(people, own[_panel(name)], scorer):
                yield judge, name, own[_panel(name)], apart


def _validate_question(
    matched: Matched, contests: Contests, epsilon: float, lengths: np.ndarray, found: Validation
) -> None:
    scorer, claim, orders = matched.results.scorer, matched.results.claim, {}
    for judge, answers in matched.by_judge():
        for name, order, systems in compare_systems(matched, answers):
            orders[judge, _panel(name)] = order
            found.systems.extend({"judge": judge, **name, **row} for row in systems)
    for judge, name, answers, apart in _compared(matched):
        key = judge, _panel(name)
        if key not in contests:
            contests[key] = alternative_annotator.contests(apart)
        row = {"judge": judge, **name, **agreement(apart, claim), **orders.get(key, {})}
        row |= _test_columns(alternative_annotator.run_test(contests[key], epsilon))
        changed, both_ways = inconsistent(answers, scorer)
        if both_ways:
            row["changed_with_order"] = 100 * changed / both_ways
        found.questions.append(row)
        rows = biases(apart.people, answers, scorer, lengths, claim)
        found.biases.extend({"judge": judge, **name, **bias} for bias in rows)


def _with_other_answers(results: Results, others: pd.DataFrame) -> Results | None:
    """Return the question's votes as categories, among which are the `others`, or None if it has no such."""
    votes = results.scorer.votes
    if "criterion" in others:
        others = others[others["criterion"].isin(results.criteria)]
    others = others[others["worker"].isin(votes.workers[np.unique(votes.worker)])]
    if others.empty:
        return None
    frame = votes.units.iloc[votes.unit].assign(worker=votes.workers[votes.worker], label=votes.labels[votes.label])
    return evaluate(pd.concat([frame, others[list(frame)]]).astype(object), "categorical")


def _test_columns(outcome: Outcome) -> Name:
    names = ("winning_rate", "advantage", "verdict", "annotators", "epsilon")
    return {name: getattr(outcome, name) for name in names}


def _panel(name: Name) -> tuple[str, ...]:
    return tuple(str(name.get(column, "")) for column in PANEL)


def _lengths(results: Results, outputs: pd.DataFrame | None) -> np.ndarray:
    """Return the characters in each unit's outputs, with NaN where the text is not known."""
    units, columns = results.coded.units, []
    if results.question.about == "set":
        return _lengths_in_sets(units, outputs)
    for side in ("_a", "_b") if results.question.about == "pair" else ("",):
        texts = pd.Series(np.nan, units.index, dtype=object)
        keys = ["item", f"system{side}", f"output{side}"]
        if f"text{side}" in units or f"text{side}" in results.coded.details:
            texts = (units if f"text{side}" in units else results.coded.details)[f"text{side}"]
        elif outputs is not None and all(key in units for key in keys):
            known = outputs.astype(str).set_index(["item", "system", "output"])["text"]
            texts = known.reindex(pd.MultiIndex.from_frame(units[keys].astype(str)))
        columns.append(texts.astype("str").str.len().to_numpy(float, na_value=np.nan))
    return np.column_stack(columns)


def _lengths_in_sets(units: pd.DataFrame, outputs: pd.DataFrame | None) -> np.ndarray:
    if outputs is None or "outputs" not in units:
        return np.full((len(units), 2), np.nan)
    known = outputs.astype(str).set_index(["item", "system", "output"])["text"].str.len().to_dict()
    rows = []
    for item, systems, numbers in units[["item", "systems", "outputs"]].astype(str).itertuples(index=False):
        names = zip(parsed_list(systems), parsed_list(numbers), strict=True)
        rows.append([known.get((item, system, str(number)), np.nan) for system, number in names])
    return padded(rows)
