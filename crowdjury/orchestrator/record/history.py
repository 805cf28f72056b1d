"""What happened in a run: its votes, its accounts and its protocol."""

from datetime import datetime

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.analysis.record import Record
from crowdjury.orchestrator.measures import measures_of
from crowdjury.orchestrator.pay.budget import Recruitment
from crowdjury.orchestrator.pay.wages import earnings
from crowdjury.orchestrator.quality.adjudication import adjudication_frame
from crowdjury.orchestrator.quality.people import names, roster
from crowdjury.orchestrator.record.accounts import accounts_of
from crowdjury.orchestrator.record.frames import Frames
from crowdjury.orchestrator.record.lab import with_lab_facts
from crowdjury.orchestrator.record.protocol import protocol_of
from crowdjury.orchestrator.stages import tallies_so_far
from crowdjury.orchestrator.status import status_of
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Amendment, Assignment, Hit
from crowdjury.orchestrator.store.vote_count import count_votes
from crowdjury.wording import counted


def record_of(
    store: Store, *, recruitment: Recruitment | None = None, worker_ids: bool = False, responses: bool = False
) -> Record:
    """Return what happened in the run. All of it is read at one moment, even while the run goes on.

    `responses` adds every answer as it was entered, which no table needs and which doubles the record's size. Without
    it the record is only for making tables, so the votes' most repetitive columns are categorical.
    """
    with store.snapshot():
        run = store.run
        settings = store.design.settings
        status = status_of(store, recruitment)
        tallies = tallies_so_far(store)
        earned = earnings(store, recruitment)
        # These come first, so that the large tables can reuse the memory that they need for a while.
        workers = roster(store, tallies, earned, worker_ids=worker_ids)
        protocol = protocol_of(store, recruitment)
        frames = Frames(store, tallies, names(store, worker_ids=worker_ids))
        record = Record(
            title=settings.title,
            test_set=settings.test_set,
            task=settings.task,
            questions=measures_of(store.design, store.design.judging),
            run=run.target,
            origin=status.origin,
            seed=settings.seed,
            votes_per_output=settings.collect.votes,
            items=frames.items,
            outputs=frames.outputs(),
            votes=frames.votes(compact=not responses),
            rejudged=frames.rejudged(),
            responses=frames.responses() if responses else None,
            media=frames.media(),
            fields=frames.fields(),
            adjudications=adjudication_frame(store),
            written=frames.written(),
            human_system=store.design.stages[0].system,
            workers=workers,
            accounts=accounts_of(store, status, earned, recruitment),
            protocol=protocol,
            started=run.started_at,
            last_answer=_last_answer(store),
            finished=run.state == "done",
            synthetic_truth=run.synthetic,
            way=settings.collect.way,
            until=settings.collect.until,
            width=settings.collect.width,
            wave=settings.collect.wave,
            margin=settings.collect.margin or 0,
            top=settings.collect.top,
            stopping_rule=run.stopping_rule,
            stopped_early=run.state == "done" and bool(run.note),
            amendments=tuple(_amendment(store, row) for row in store.rows(Amendment)),
            settings=settings.model_dump(mode="json", exclude={"storage", "live", "prolific", "lab"}),
        )
        return with_lab_facts(store, record, frames) if settings.is_lab else record


def _last_answer(store: Store) -> datetime | None:
    query = sa.select(sa.func.max(col(Assignment.submitted_at))).where(col(Assignment.run_id) == store.run.id)
    ((moment,),) = store.select(query)
    return moment


def _amendment(store: Store, amendment: Amendment) -> str:
    sentence = f"{amendment.at:%Y-%m-%d}: {amendment.text}"
    if amendment.last_assignment is None:
        return sentence
    earlier = (col(Assignment.id) <= amendment.last_assignment) | (col(Hit.id) <= amendment.last_hit)
    return f"{sentence.removesuffix('.')} (after {counted(count_votes(store, earlier), 'vote')})."
