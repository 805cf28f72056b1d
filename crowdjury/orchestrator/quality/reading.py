"""Parsing stored answers into typed responses."""

import json
from collections.abc import Iterable, Mapping

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.batches import batched
from crowdjury.hits.pages.answers import Submission, UnreadableError, parse_submission
from crowdjury.hits.units import Subject, Unit
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Assignment, Hit, Response, Revision, StoredUnit
from crowdjury.orchestrator.store.units import load_units

_MOST_PARAMETERS = 10_000  # in one statement


def read_new_answers(store: Store) -> None:
    """Parse the stored answers that have not been."""
    for batch in store.batches(Assignment, ~col(Assignment.parsed), size=1000):
        hits = {hit.id: hit for hit in store.rows(Hit, col(Hit.id).in_({work.hit for work in batch}))}
        units = _units_on(store, hits.values())
        responses = []
        for work in batch:
            hit = hits[work.hit]
            work.parsed = True
            try:
                read = parse_submission(work.raw, store.design.stage(hit.stage).form, [units[u] for u in hit.units])
            except UnreadableError as error:
                work.problem = str(error)
            else:
                work.pasted = read.pasted
                work.extra = read.extra or None
                responses += _responses(work, hit, read)
        with store.transaction():
            store.save(batch)
            store.insert_many(Response, responses)
    _read_revisions(store)


def read_raw(store: Store, hit: Hit, raw: str) -> Submission | None:
    """Parse one raw answer to a HIT. Return None if it cannot be read."""
    units = _units_on(store, [hit])
    try:
        return parse_submission(raw, store.design.stage(hit.stage).form, [units[unit] for unit in hit.units])
    except UnreadableError:
        return None


def _read_revisions(store: Store) -> None:
    """Let each revision replace its assignment's responses. One that cannot be read leaves them as they are."""
    for revision in store.rows(Revision, ~col(Revision.parsed)):
        (work,) = store.rows(Assignment, Assignment.id == revision.assignment)
        (hit,) = store.rows(Hit, Hit.id == work.hit)
        revision.parsed = True
        with store.transaction() as connection:
            if read := read_raw(store, hit, revision.raw):
                work.problem = ""
                work.pasted = work.pasted or read.pasted
                work.extra = read.extra or None
                connection.execute(sa.delete(Response).where(col(Response.assignment) == work.id))
                store.insert_many(Response, _responses(work, hit, read))
            store.save([revision, work])


def _units_on(store: Store, hits: Iterable[Hit]) -> Mapping[int, Unit | Subject]:
    """Return the HITs' units by their row's id. Where the form needs only their subjects, those stand in for them."""
    ids = sorted({unit for hit in hits for unit in hit.units})
    form = store.design.judging.form
    if form.reads_units or "set" in form.subjects:
        return load_units(store, ids)
    query = sa.select(col(StoredUnit.id), col(StoredUnit.about))
    subjects: dict[int, Subject] = {}
    for some in batched(ids, _MOST_PARAMETERS):
        subjects.update(store.select(query.where(col(StoredUnit.id).in_(some))))
    return subjects


def _responses(work: Assignment, hit: Hit, read: Submission) -> list[dict[str, object]]:
    positions = {row: position for position, row in enumerate(read.order, 1)}
    return [
        {
            "assignment": work.id,
            "unit": None if row is None else hit.units[row],
            "question": question,
            "value": None if value is None else json.dumps(value),
            "position": 0 if row is None else positions[row],
            "swapped": row in read.swapped,
            "shown": json.dumps(read.shown[row]) if row in read.shown else None,
        }
        for row, question, value in read.answers
    ]
