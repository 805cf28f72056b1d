"""Approving, rejecting and paying bonuses, each exactly once, and checking the account against them."""

import re
from collections.abc import Sequence

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.language.catalogue import Catalogue
from crowdjury.money import from_cents, to_cents
from crowdjury.orchestrator.mturk.client import RefusedError, Requester
from crowdjury.orchestrator.pay.budget import spending
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Assignment, Bonus, Review, Worker
from crowdjury.protocol import ACCOUNT_STATEMENT


def settle_assignments(store: Store, requester: Requester) -> None:
    """Decide every parsed assignment, then tell the market. Only an excluded worker's work is ever rejected."""
    grounds = {} if store.design.settings.quality.pay_excluded else _grounds(store)
    undecided = (col(Assignment.status) == "Submitted", col(Assignment.decision).is_(None), col(Assignment.parsed))
    decision = sa.case((col(Assignment.worker).in_(grounds), "Rejected"), else_="Approved")
    store.update(Assignment, *undecided, decision=decision)

    def settle(work: Assignment) -> Review:
        try:
            if work.decision == "Approved":
                override = work.status == "Rejected"
                requester.call("approve_assignment", AssignmentId=work.assignment_id, OverrideRejection=override)
                return "Approved"
            feedback = grounds.get(work.worker) or _feedback(None, store.design.catalogue)
            requester.call("reject_assignment", AssignmentId=work.assignment_id, RequesterFeedback=feedback)
            return "Rejected"
        except RefusedError:
            # MTurk gives the same refusal for approved and for rejected work, so read the status back.
            read = requester.call("get_assignment", AssignmentId=work.assignment_id, **requester.brief)
            if (status := read["Assignment"]["AssignmentStatus"]) == "Submitted":
                raise
            return status

    def approve_many(group: Sequence[Assignment]) -> list[Review]:
        requester.call("approve_assignments", AssignmentIds=[work.assignment_id for work in group])
        return ["Approved"] * len(group)

    approvals = (col(Assignment.decision) == "Approved") & (col(Assignment.status) == "Submitted")
    for waiting, in_bulk in ((approvals, approve_many), (col(Assignment.decision) != Assignment.status, None)):
        for batch in store.batches(Assignment, waiting, size=10_000):
            for done in requester.each("Paying for answers", batch, settle, in_bulk=in_bulk):
                for work, status in done:
                    work.status = work.decision = status
                store.save(work for work, _ in done)


def send_bonuses(store: Store, requester: Requester) -> None:
    if not (unpaid := store.rows(Bonus, ~col(Bonus.paid))):
        return
    query = sa.select(col(Bonus.id), col(Assignment.assignment_id), col(Worker.worker_id)).where(
        col(Bonus.assignment) == Assignment.id, col(Assignment.worker) == Worker.id, col(Bonus.run_id) == store.run.id
    )
    payees = {bonus: (assignment_id, worker_id) for bonus, assignment_id, worker_id in store.select(query)}

    thanks = store.design.catalogue.gettext("A top-up to the study's hourly wage. Thank you for your work.")

    def send(bonus: Bonus) -> bool:
        (assignment_id, worker_id) = payees[bonus.id]
        key = f"{store.run.uid}:bonus:{bonus.id}"
        # The list of payments shows no tokens, and a token may have been forgotten, so the reason carries the key.
        reason = f"{thanks} ({key})"
        try:
            paid = requester.listing("list_bonus_payments", "BonusPayments", AssignmentId=assignment_id)
            if not any(payment.get("Reason", "").endswith(f"({key})") for payment in paid):
                payment = {"WorkerId": worker_id, "AssignmentId": assignment_id, "Reason": reason}
                requester.call("send_bonus", **payment, BonusAmount=from_cents(bonus.amount), UniqueRequestToken=key)
        except RefusedError as error:
            if error.says("AssignmentDoesNotExist"):  # the market has not caught up; the next poll tries again
                return False
            if not error.says("DuplicateCall", "idempotency token"):
                raise
        return True

    for done in requester.each("Paying bonuses", unpaid, send):
        for bonus, paid in done:
            bonus.paid = paid
        store.save(bonus for bonus, _ in done)


def unsettled(store: Store) -> int:
    """Count the payments and rejections that the market has yet to confirm."""
    waiting = (col(Assignment.status) == "Submitted") | (col(Assignment.decision) != Assignment.status)
    return store.count(Assignment, waiting) + store.count(Bonus, ~col(Bonus.paid))


def account_spending(requester: Requester) -> tuple[int, int]:
    """Return a figure that rises by each cent that the account spends, and how much of that went to a recruiter.

    A market that gives no statement shows only a balance, so there added funds look like spending undone.
    """
    if ACCOUNT_STATEMENT in requester.features.extensions:
        statement = requester.call("get_account_statement")
        return _signed_cents(statement["Spent"]), _signed_cents(statement["RecruiterCharges"])
    balance = requester.call("get_account_balance")
    return -_signed_cents(balance["AvailableBalance"]) - _signed_cents(balance.get("OnHoldBalance", "0")), 0


def reconcile(store: Store, requester: Requester) -> None:
    """Record what the account has spent since the run began. What our own rows do not explain stays unexplained."""
    run = store.run
    if not run.amazon:  # Amazon takes the money when a HIT is created, and its sandbox never does
        spent, recruiting = account_spending(requester)
        if run.own_account:  # on a shared account, the operator's recruiting is not the study's
            run.recruiting = recruiting
        if run.spent_before is None:
            run.spent_before = spent - spending(store).spent
        run.charged = spent - run.spent_before
    run.checked_at = store.clock.now()
    store.save_run()


def _signed_cents(amount: str) -> int:
    return -to_cents(amount[1:]) if amount.startswith("-") else to_cents(amount)


def _grounds(store: Store) -> dict[int, str]:
    """Word the rejection of each worker whose work may be rejected.

    One who withdrew is paid. So is one who is only taken to guess or to hear poorly, unless the researcher agrees.
    """
    excluded = store.rows(Worker, col(Worker.excluded), col(Worker.worker_id).is_not(None))
    return {
        worker.id: _feedback(worker, store.design.catalogue)
        for worker in excluded
        if worker.rule not in ("guessing", "screen") or worker.overrule == "exclude"
    }


def _feedback(worker: Worker | None, catalogue: Catalogue) -> str:
    if worker is None or worker.rule not in ("checks", "speed"):
        return catalogue.gettext("This work did not meet the study's rules: excluded after review.")
    count, total = map(int, re.findall(r"\d+", worker.failed))
    if worker.rule == "checks":
        return catalogue.gettext(
            "This work did not meet the study's rules: missed %(count)s of the first %(total)s checks.",
            count=count,
            total=total,
        )
    return catalogue.gettext(
        "This work did not meet the study's rules: implausibly fast on %(count)s of the first %(total)s pages.",
        count=count,
        total=total,
    )
