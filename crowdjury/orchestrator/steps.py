"""The steps of a run. Take each inside `store.turn()`; any of them can be killed and taken again."""

from collections.abc import Iterator
from contextlib import contextmanager

from crowdjury.errors import StudyError
from crowdjury.money import Money
from crowdjury.orchestrator import publishing
from crowdjury.orchestrator.budget import room
from crowdjury.orchestrator.client import OutOfFundsError, Requester
from crowdjury.orchestrator.collecting import collect, watched
from crowdjury.orchestrator.demand import assess, entry_rows
from crowdjury.orchestrator.ordering import place_orders
from crowdjury.orchestrator.paying import reconcile, send_bonuses, settle_assignments, unsettled
from crowdjury.orchestrator.qualifications import count_tests, enforce_bars
from crowdjury.orchestrator.quality import read_new_answers
from crowdjury.orchestrator.rounds import begin_judging
from crowdjury.orchestrator.store import Store


class PausedError(StudyError):
    """The run has stopped for want of money. Nothing is lost, and it resumes when there is more."""


def publish(store: Store, requester: Requester) -> None:
    """Order what is missing and send it. A run that misses nothing moves to its next round, or is done."""
    with _pausing(store):
        read_new_answers(store)
        demand = assess(store)
        if store.run.writing and store.design.settings.write.judge and not (demand.missing + demand.outstanding).any():
            begin_judging(store)
            demand = assess(store)
        short = place_orders(store, demand)
        enforce_bars(store, requester)
        publishing.create_hits(store, requester)
        publishing.extend_hits(store, requester)
        publishing.reopen_expired(store, requester)
        publishing.expire(store, requester)
    if watched(store):
        return
    if short:
        currency = store.design.settings.live.currency
        enough = Money(store.run.cap - room(store) + short, currency).amount
        _pause(store, f"it has reached its cap of {Money(store.run.cap, currency)}. Raise pay.cap to at least {enough}")
    if not demand.missing.any() and not unsettled(store):
        store.change_run(state="done", note=demand.settled or "")


def poll(store: Store, requester: Requester) -> None:
    """Collect new work, apply the rules and pay."""
    with _pausing(store):
        news = collect(store, requester)
        read_new_answers(store)
        enforce_bars(store, requester)
        settle_assignments(store, requester)
        send_bonuses(store, requester)
        publishing.unlist_finished(store, requester, watched=len(watched(store)))
        if news:
            count_tests(store, requester)
        reconcile(store, requester)


def notice_if_done(store: Store) -> None:
    """Mark a run done if nothing is left to buy, without ordering anything."""
    last_round = not (store.run.writing and store.design.settings.write.judge)
    if store.run.state != "done" and last_round and not watched(store) and not unsettled(store):
        demand = assess(store)
        if not demand.missing.any():
            store.change_run(state="done", note=demand.settled or "")


def stop(store: Store, requester: Requester) -> None:
    """Withdraw open work until the next publish."""
    if store.run.state != "done":
        store.change_run(state="stopped", note="")
    publishing.expire(store, requester, everything=True)
    try:
        publishing.create_hits(store, requester, only_in_doubt=True)  # only sending again tells whether one is out
    except OutOfFundsError:
        pass  # a HIT that cannot be paid for was never made
    finally:
        publishing.expire(store, requester, everything=True)
    poll(store, requester)


def explain_stall(store: Store, requester: Requester) -> str:
    """Say why open work may be going untaken. A requester cannot see the pool, only those who have come."""
    count_tests(store, requester)
    demand = assess(store)
    waiting = [hit for hit in demand.hits if hit.state == "open" and hit.taken < hit.ordered]
    seen = demand.seen_by([entry for hit in waiting for entry in entry_rows(hit)])
    spent = [hit for hit in waiting if not demand.active.difference(*(seen[entry] for entry in entry_rows(hit)))]
    minutes = (store.clock.now() - store.run.active_at).total_seconds() / 60
    people, workers, run = len(demand.active), store.design.settings.workers, store.run
    lines = [f"No answer for {minutes:.0f} minutes, with {len(waiting):,} HITs open."]
    if not demand.votes["worker"].size and not people:
        lines.append("Nobody has worked on this study yet.")
    elif spent:
        lines.append(
            f"{len(spent):,} of them need someone new: each of the {people:,} people still at work has already "
            "answered them or wrote for them."
        )
    else:
        lines.append(f"The {people:,} people who have worked so far could take them, but have stopped coming.")
    if barred := demand.votes.loc[~demand.votes["worker"].isin(demand.active), "worker"].nunique():
        lines.append(f"{barred:,} people were excluded or benched.")
    if run.tests_failed:
        lines.append(f"{run.tests_failed:,} failed the test, and {run.tests_passed:,} passed it.")
    places = f"live in {', '.join(workers.countries)} and " if workers.countries else ""
    return " ".join([*lines, f"Bring in more people who {places}have {workers.min_approval}% approval."])


def _pause(store: Store, why: str) -> None:
    note = f"The study is paused: {why}, then run it again. Nothing is lost."
    store.change_run(note=note, state="stopped" if store.run.state == "stopped" else "paused")
    raise PausedError(note)


@contextmanager
def _pausing(store: Store) -> Iterator[None]:
    try:
        yield
    except OutOfFundsError:
        if store.run.own_account:
            _pause(store, "its account is out of funds, since fees have used up the cap. Raise pay.cap in study.toml")
        _pause(
            store, "the requester account has insufficient funds. Have the operator add some (`crowdjury market fund`)"
        )
