"""Explaining a stall: why open HITs go untaken. Only the workers who have already taken part are known."""

from collections.abc import Iterator

from sqlmodel import col

from crowdjury.orchestrator.mturk.client import Requester
from crowdjury.orchestrator.mturk.qualifications import count_tests
from crowdjury.orchestrator.orders.demand import Demand, assess
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Assignment, Hit, Qualification


def explain_stall(store: Store, requester: Requester) -> str:
    """Return what is known of the people who came, and what the researcher can do."""
    run, workers = store.run, store.design.settings.workers
    if store.design.settings.is_lab:
        return run.note or "Nobody has answered lately. `crowdjury status` shows who has pages left."
    count_tests(store, requester)
    demand = assess(store)
    sentences = [*_about_open_pages(store, demand), *_about_shares(store, demand)]
    if run.tests_failed:
        sentences.append(f"{run.tests_failed:,} failed the test, and {run.tests_passed:,} passed it.")
    places = f"live in {', '.join(workers.countries)} and " if workers.countries else ""
    return " ".join([*sentences, f"Bring in more people who {places}have {workers.min_approval}% approval."])


def _about_open_pages(store: Store, demand: Demand) -> Iterator[str]:
    pages = zip(demand.hits, demand.places, strict=True)
    waiting = [rows.tolist() for hit, rows in pages if hit.state == "open" and hit.taken < hit.ordered]
    minutes = (store.clock.now() - store.run.active_at).total_seconds() / 60
    yield f"No answer for {minutes:.0f} minutes, with {len(waiting):,} HITs open."

    seen = demand.seen_by([place for rows in waiting for place in rows])
    need_newcomers = [rows for rows in waiting if not demand.active.difference(*(seen[place] for place in rows))]
    answered = demand.counted.seen["worker"]
    people = len(demand.active)
    if answered.empty and not people:
        yield "Nobody has worked on this study yet."
    elif need_newcomers:
        yield (
            f"{len(need_newcomers):,} of them need someone new: each of the {people:,} people still at work has "
            "already answered them or wrote for them."
        )
    else:
        yield f"The {people:,} people who have worked so far could take them, but have stopped coming."
    if barred := answered[~answered.isin(demand.active)].nunique():
        yield f"{barred:,} people were excluded or get no more work."


def _about_shares(store: Store, demand: Demand) -> Iterator[str]:
    in_stage = (Assignment.hit == Hit.id, Hit.stage == store.run.stage)
    for limited in store.rows(Qualification, col(Qualification.limit) > 0):
        done = (store.count(Assignment, Assignment.worker == worker, *in_stage) for worker in demand.active)
        if at_limit := sum(pages >= (limited.limit or 0) for pages in done):
            yield f"{at_limit:,} have done the {limited.limit:,} pages that workers.max_share allows one person."
