"""The researcher's adjudications. They are stored beside the votes, and a change is a further row."""

import json
from collections.abc import Sequence

import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.analysis.adjudication import can_adjudicate
from crowdjury.errors import InputError
from crowdjury.hits.questions import AnswerError, Value
from crowdjury.orchestrator.measures import measures_of
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Adjudication, StoredItem, StoredUnit
from crowdjury.orchestrator.store.units import load_units


def adjudicable(store: Store) -> list[int]:
    """Return the numbers of the questions whose split votes can be settled."""
    measures = measures_of(store.design, store.design.judging)
    return [number for number, measure in enumerate(measures) if can_adjudicate(measure)]


def adjudicate(store: Store, unit_id: str, number: int, posted: Sequence[str] | None) -> None:
    """Record the answer to a question on a unit, given as its form field's values. None takes an answer back."""
    stage = store.design.judging
    if number not in adjudicable(store):
        raise InputError("The answers to that question are averaged or only listed, so it has nothing to settle.")
    question, real = stage.form.questions[number], StoredUnit.role == "real"
    units = store.rows(StoredUnit, StoredUnit.stage == stage.name, StoredUnit.uid == unit_id, real)
    if not units or units[0].about != question.about:
        raise InputError("This run has no such output. Reload the page.")
    if posted is not None and not any(posted):
        raise InputError("Choose an answer first.")
    (unit,) = load_units(store, [units[0].id]).values()
    try:
        value = None if posted is None else json.dumps(question.on(unit).parse(posted))
    except AnswerError as error:
        raise InputError(f"The answer {error}.") from error
    store.save(
        [Adjudication(run_id=store.run.id, unit=units[0].id, question=number, value=value, at=store.clock.now())]
    )


def standing_adjudications(store: Store) -> dict[tuple[int, int], Value]:
    """Return the answers that stand, oldest first, by the unit's row id and the question's number."""
    query = sa.select(col(Adjudication.unit), col(Adjudication.question), col(Adjudication.value))
    rows = store.select(query.where(col(Adjudication.id).in_(_standing(store))).order_by(col(Adjudication.id)))
    return {(unit, number): json.loads(value or "") for unit, number, value in rows}


def adjudication_frame(store: Store) -> pd.DataFrame | None:
    """Return the answers that stand as `Record.adjudications` has them, or None if there is none."""
    query = (
        sa.select(
            col(StoredItem.name),
            col(StoredUnit.uid),
            col(Adjudication.question),
            col(Adjudication.value),
            col(Adjudication.at),
        )
        .where(col(Adjudication.id).in_(_standing(store)), col(Adjudication.unit) == StoredUnit.id)
        .where(col(StoredItem.run_id) == store.run.id, col(StoredItem.rank) == StoredUnit.item, ~col(StoredUnit.erased))
        .order_by(col(Adjudication.id))
    )
    questions = store.design.judging.form.questions
    rows = [
        (item, unit, questions[number].name, questions[number].label(json.loads(value or "")), at)
        for item, unit, number, value, at in store.select(query)
    ]
    return pd.DataFrame(rows, columns=["item", "unit", "criterion", "label", "at"]) if rows else None


def _standing(store: Store) -> sa.Select[int]:
    """Select the latest row for each unit and question, unless it took an answer back."""
    latest = sa.select(sa.func.max(col(Adjudication.id))).where(col(Adjudication.run_id) == store.run.id)
    latest = latest.group_by(col(Adjudication.unit), col(Adjudication.question)).correlate(None)
    answered = sa.select(col(Adjudication.id)).where(col(Adjudication.value).is_not(None))
    return answered.where(col(Adjudication.id).in_(latest)).correlate(None)
