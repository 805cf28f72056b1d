"""Choosing the method of inference that is valid for how a run's votes were collected, and the votes that count."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.sequential import StoppingPlan, deciding_questions
from crowdjury.analysis.judges.assistance import assisted
from crowdjury.analysis.record import Measure, Record
from crowdjury.analysis.results import Results, evaluate_question
from crowdjury.analysis.scorers import scorer_for
from crowdjury.wording import counted


def results_for(record: Record, question: Measure, method: str | None = None) -> Results:
    """Analyse one question of a run, with intervals that allow for stopping early or for an automatic judge."""
    scorer = scorer_for(question.scale)
    if scorer.scored and record.until != "all" and len(record.votes):
        return _sequential(record, question, method)
    results = evaluate_question(record, question, method)
    # A judge is calibrated on raw verdicts, which would bring a later crowd's drift back in.
    if results.anchored is None and (record.random_sample or "judge_score" in record.outputs):
        return assisted(results, record.judge_answers, record.outputs, record.items)
    return results


def _sequential(record: Record, question: Measure, method: str | None) -> Results:
    """Count only the finished items at the head of the publishing order, since disputed ones finish last."""
    order = pd.Index(record.outputs.sort_values("rank")["item"].drop_duplicates())
    plan = StoppingPlan(
        until=record.until,
        items=len(order),
        wave=record.wave,
        width=record.width,
        margin=record.margin,
        top=record.top,
        rule=record.stopping_rule,
        claim=record.claim,
    )
    items = _finished_items(record, order)
    left_after: dict[str, int] = {}
    if record.until == "best" and items:
        head = _head(replace(record, adjudications=None), order, items, {})  # the race went by the votes alone
        contests = [evaluate_question(head, each) for each in deciding_questions(record.questions, record.until)]
        left_after = plan.leaving_points(contests, order, items)

    if record.stopped_early:
        ending = "It stopped early, and"
    elif not record.finished:
        ending = "So far"
    elif left_after:
        ending = "It went on to its last item with the systems that stayed;"
    else:
        ending = "It did not stop early;"
    history = (
        f"The study was set to stop once {plan.goal}. {ending} the scores count the first {items:,} of "
        f"{counted(len(order), 'item')}, in a random order."
    )
    results = evaluate_question(_head(record, order, items, left_after), question, method)
    return plan.applied(results, items, left_after, history)


def _finished_items(record: Record, order: pd.Index) -> int:
    """Return the number of items before the first one on which a vote that is still due could change a score."""
    finished = order.isin(record.votes["item"].unique())
    if record.finished:  # an item may have lost all its units to erasure
        return int(np.flatnonzero(finished).max(initial=-1)) + 1
    for question in record.questions:
        if question.required and question.about != "page" and scorer_for(question.scale).scored:
            results = evaluate_question(record, question)
            finished &= ~order.isin(results.verdicts["item"][~results.settled].unique())
    return int(np.logical_and.accumulate(finished).sum())


def _head(record: Record, order: pd.Index, items: int, left_after: Mapping[str, int]) -> Record:
    """Keep the votes on the first `items` items, but none that a shared text earned a system after it had left."""
    votes = record.votes
    limit = np.full(len(votes), items)
    if left_after and "system" in votes:
        limit = np.fmin(limit, votes["system"].astype(object).map(left_after).to_numpy(float))
    return replace(record, votes=votes[order.get_indexer(votes["item"]) < limit], stopped_early=True)
