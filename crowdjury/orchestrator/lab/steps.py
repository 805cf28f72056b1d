"""The steps of a lab study. As nothing is bought, one step both collects answers and shares the pages out."""

from sqlmodel import col

from crowdjury.orchestrator.lab.team import assign_pages
from crowdjury.orchestrator.mturk import lab_site, pairing, publishing
from crowdjury.orchestrator.mturk.client import Requester
from crowdjury.orchestrator.mturk.practice import count_practice, send_practice
from crowdjury.orchestrator.mturk.qualifications import create_qualifications
from crowdjury.orchestrator.quality.reading import read_new_answers
from crowdjury.orchestrator.stages import open_next_stage
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import UNFILLED, Assignment, Hit, Revision


def advance(store: Store, requester: Requester) -> None:
    """Bring the study and its site up to date with each other. A closed study only collects."""
    lab_site.set_up(store, requester)
    if create_qualifications(store, requester):  # an older copy of the study may have found them by name
        pairing.prove(store, requester)
    collect(store, requester)
    count_practice(store, requester)
    short = 0 if store.run.closed else _give_out(store, requester)
    following = store.design.after(store.stage)
    if following and not (short or store.run.closed or store.count(Hit, *UNFILLED)):
        # A text must not change once others judge it.
        publishing.close(store, requester, store.rows(Hit, Hit.stage == store.run.stage))
        collect(store, requester)
        open_next_stage(store, following)
        following = None
        short = _give_out(store, requester)
    _note_state(store, short, finished=not (following or short or store.count(Hit, *UNFILLED)))


def close(store: Store, requester: Requester) -> None:
    """Take no more answers or changes, and collect the last."""
    store.run.closed = True
    store.save_run()
    advance(store, requester)


def is_unfinished(store: Store) -> bool:
    """Whether a step was killed after it had stored answers, and before it had acted on them."""
    unread = store.count(Assignment, ~col(Assignment.parsed)) or store.count(Revision, ~col(Revision.parsed))
    return bool(unread) or (store.run.state == "running" and not store.run.note and not store.count(Hit, *UNFILLED))


def collect(store: Store, requester: Requester) -> None:
    lab_site.collect(store, requester)
    read_new_answers(store)


def _give_out(store: Store, requester: Requester) -> int:
    short = assign_pages(store, most_bytes=requester.features.most_bytes)
    pairing.mark(store, requester)
    send_practice(store, requester)
    publishing.create_hits(store, requester)
    publishing.reopen_expired(store, requester)
    publishing.rewrite(store, requester)
    lab_site.send_assignees(store, requester)
    return short


def _note_state(store: Store, short: int, *, finished: bool) -> None:
    run = store.run
    if not run.closed:
        run.state = "done" if finished else "running"
        run.note = ""
    elif run.state != "done":
        run.state = "done" if finished and not run.note else "stopped"
    if short:
        run.note = (
            f"{short:,} of the pages have too few people who may do them. Name more people, or change [lab] in "
            "study.toml."
        )
    run.checked_at = store.clock.now()
    store.save_run()
