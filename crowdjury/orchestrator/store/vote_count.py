"""Counting a run's votes as its report and export do.

A vote is one answer to one scored question, once for each output that it is credited to. Excluded workers' answers,
those to hidden checks and those beyond the number that an output was to get are not votes.
"""

import sqlalchemy as sa
from sqlmodel import col, select

from crowdjury.orchestrator.store.run import Condition, Store
from crowdjury.orchestrator.store.tables import READABLE, REJECTED, Assignment, Hit, StoredUnit, Worker

VALID_WORK = (Assignment.hit == Hit.id, Assignment.worker == Worker.id, ~col(Worker.excluded), READABLE, ~REJECTED)


def count_votes(store: Store, *where: Condition) -> int:
    """Count the votes in the assignments that meet the conditions, which may speak of their HITs."""
    scored = [number for number, question in enumerate(store.design.judging.form.questions) if question.scale != "text"]
    if _every_answer_counts(store, scored):  # then the answers, of which there may be millions, need not be read
        return len(scored) * store.total(Assignment, Hit.credits, *VALID_WORK, *where)
    return _count_answers(store, scored, where) if store.count(Assignment) else 0


def _every_answer_counts(store: Store, scored: list[int]) -> bool:
    """Say whether each valid page holds a vote on every scored question for each of its HIT's credits."""
    form = store.design.judging.form
    questions = [form.questions[number] for number in scored]
    if any(question.optional or question.when or {question.about} != form.subjects for question in questions):
        return False
    if store.run.amazon or store.design.settings.is_lab:  # someone may have met a unit twice
        return False
    # A worker who was let back in may find their place refilled, and one who withdrew may have written a judged text.
    unusual = (col(Worker.overrule) == "keep") | col(Worker.worker_id).is_(None)
    return not store.count(Worker, unusual)


def _count_answers(store: Store, scored: list[int], where: tuple[Condition, ...]) -> int:
    from crowdjury.orchestrator.store.tally import UNANSWERED, tally  # pandas is slow to import

    stage = store.design.judging
    given = tally(store, stage).responses
    votes = given[(given["nth"] > 0) & (given["answer"] != UNANSWERED) & given["question"].isin(scored)]
    if where:
        chosen = select(Assignment.id).where(Assignment.hit == Hit.id, Hit.run_id == store.run.id, *where)
        votes = votes[votes["assignment"].isin([work for (work,) in store.select(chosen)])]
    units = sa.select(col(StoredUnit.id), sa.func.json_array_length(col(StoredUnit.credits)[0])).where(
        col(StoredUnit.run_id) == store.run.id, col(StoredUnit.stage) == stage.name, col(StoredUnit.about) == "output"
    )
    outputs = dict(store.select(units.where(sa.func.json_array_length(StoredUnit.credits) > 0)))
    return int(votes["unit"].map(outputs).fillna(1).sum())
