"""The steps of a run. Take each inside `turn`; any of them can be killed and taken again."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from sqlmodel import col

from crowdjury.errors import StudyError
from crowdjury.orchestrator.lab import steps as lab
from crowdjury.orchestrator.mturk import pairing, publishing
from crowdjury.orchestrator.mturk.client import OutOfFundsError, Requester
from crowdjury.orchestrator.mturk.collecting import WATCHED, collect
from crowdjury.orchestrator.mturk.practice import count_practice, send_practice
from crowdjury.orchestrator.mturk.qualifications import (
    count_tests,
    create_qualifications,
    enforce_bars,
    limit_shares,
    update_test,
)
from crowdjury.orchestrator.orders.demand import Demand, assess
from crowdjury.orchestrator.orders.ordering import place_orders
from crowdjury.orchestrator.pay.budget import room
from crowdjury.orchestrator.pay.paying import reconcile, send_bonuses, settle_assignments, unsettled
from crowdjury.orchestrator.quality import erasure
from crowdjury.orchestrator.quality.reading import read_new_answers
from crowdjury.orchestrator.quality.rules import apply_rules
from crowdjury.orchestrator.stages import open_next_stage
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Hit, Worker


class PausedError(StudyError):
    """The run has stopped for want of money. Nothing is lost, and it resumes when there is more."""


@contextmanager
def turn(store: Store, requester: Requester) -> Iterator[None]:
    """Take steps alone, once the study and the market have proved that they are in step."""
    with store.turn():
        pairing.prove(store, requester)
        yield
        pairing.mark(store, requester)


def publish(store: Store, requester: Requester) -> None:
    """Order what is missing and send it. A run that misses nothing moves to its next stage, or is done."""
    if store.design.settings.is_lab:
        lab.advance(store, requester)
        return
    with _pausing(store):
        if create_qualifications(store, requester):  # an older copy of the study may have found them by name
            pairing.prove(store, requester)
        _clear_outdated(store, requester)
        _weigh_answers(store)
        demand = assess(store)
        following = store.design.after(store.stage)
        if following and not (demand.missing + demand.outstanding).any():
            open_next_stage(store, following)
            demand = assess(store)
        short = place_orders(store, demand, most_bytes=requester.features.most_bytes)
        pairing.mark(store, requester)
        enforce_bars(store, requester)
        limit_shares(store, requester)
        publishing.create_hits(store, requester)
        publishing.extend_hits(store, requester)
        publishing.reopen_expired(store, requester)
        publishing.expire(store, requester)
    if store.count(Hit, *WATCHED):
        return
    if short:
        cap = store.money(store.run.cap)
        enough = store.money(store.run.cap - room(store) + short).amount
        _pause(store, f"it has reached its cap of {cap}. Raise pay.cap to at least {enough}")
    if not unsettled(store):
        _finish_if_met(store, demand)


def poll(store: Store, requester: Requester) -> None:
    """Collect new work, apply the rules and pay."""
    if store.design.settings.is_lab:
        lab.advance(store, requester)
        return
    with _pausing(store):
        news = collect(store, requester)
        _weigh_answers(store)
        # Filing a HIT costs as much as listing it a dozen times, and a rehearsal has few polls.
        finished = [] if store.run.origin == "simulated" else publishing.choose_to_unlist(store)
        pairing.mark(store, requester)
        enforce_bars(store, requester)
        settle_assignments(store, requester)
        send_bonuses(store, requester)
        publishing.unlist(store, requester, finished)
        if news or store.run.state != "running":  # those who fail the test bring no news
            count_tests(store, requester)
            count_practice(store, requester)
        reconcile(store, requester)


def fetch(store: Store, requester: Requester) -> None:
    """Store the answers that have come in, and do nothing about them yet."""
    if store.design.settings.is_lab:
        lab.collect(store, requester)
    else:
        collect(store, requester)


def notice_if_done(store: Store) -> None:
    """Mark a run done if nothing is left to buy, without ordering anything."""
    if store.design.settings.is_lab:  # its poll has seen to that
        return
    if store.run.state != "done" and not store.count(Hit, *WATCHED) and not unsettled(store):
        _finish_if_met(store, assess(store))


def stop(store: Store, requester: Requester) -> None:
    """Withdraw open work until the next publish."""
    if store.design.settings.is_lab:
        lab.close(store, requester)
        return
    if store.run.state != "done":
        store.run.state, store.run.note = "stopped", ""
        store.save_run()
    publishing.expire(store, requester, everything=True)
    try:
        publishing.create_hits(store, requester, only_in_doubt=True)  # only sending again tells whether one is out
    except OutOfFundsError:
        pass  # a HIT that cannot be paid for was never made
    finally:
        publishing.expire(store, requester, everything=True)
    poll(store, requester)


def withdraw(store: Store, requester: Requester, worker: Worker) -> list[str]:
    """Bar a worker while their id is still known, and take the HITs that show their text off the market."""
    showing = erasure.withdraw(store, worker)
    pairing.mark(store, requester)
    enforce_bars(store, requester)
    if store.design.settings.is_lab:
        publishing.close(store, requester, store.rows(Hit, col(Hit.hit_id).in_(showing)))
    else:
        publishing.expire(store, requester)
    return showing


def _clear_outdated(store: Store, requester: Requester) -> None:
    """Take the pages that an amendment outdated off the market. Each is replaced once nobody is at work on it."""
    update_test(store, requester)
    send_practice(store, requester)
    if store.count(Hit, *WATCHED, col(Hit.outdated)):
        pairing.mark(store, requester)
        publishing.expire(store, requester)
        collect(store, requester)


def _weigh_answers(store: Store) -> None:
    read_new_answers(store)
    apply_rules(store)


def _finish_if_met(store: Store, demand: Demand) -> None:
    if not demand.missing.any() and store.design.after(store.stage) is None:
        store.run.state = "done"
        store.run.note = demand.stopped or ""
        store.save_run()


def _pause(store: Store, why: str) -> NoReturn:
    note = f"The study is paused: {why}, then run it again. Nothing is lost."
    if store.run.state != "stopped":
        store.run.state = "paused"
    store.run.note = note
    store.save_run()
    raise PausedError(note)


@contextmanager
def _pausing(store: Store) -> Iterator[None]:
    try:
        yield
    except OutOfFundsError:
        if store.run.own_account:
            why = "its account is out of funds, since fees have used up the cap. Raise pay.cap in study.toml"
        else:
            why = "the requester account has insufficient funds. Have the operator add some (`crowdjury market fund`)"
        _pause(store, why)
