"""Approving, rejecting and paying bonuses, each exactly once."""

from typing import Any

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.money import from_cents, to_cents
from crowdjury.orchestrator.budget import spending
from crowdjury.orchestrator.client import RefusedError, Requester
from crowdjury.orchestrator.store import Store, table
from crowdjury.orchestrator.tables import Assignment, Bonus, Worker


def settle_assignments(store: Store, requester: Requester) -> None:
    """Decide every parsed assignment, then tell the market. Only an excluded worker's work is ever rejected."""
    failed = {} if store.design.settings.quality.pay_excluded else _grounds(store)
    undecided = (Assignment.status == "Submitted", col(Assignment.decision).is_(None), col(Assignment.parsed))
    rows = store.rows(Assignment, *undecided, only="id worker")
    store.change(Assignment, {row.id: {"decision": "Rejected" if row.worker in failed else "Approved"} for row in rows})

    def settle(row: Any) -> str:
        try:
            if row.decision == "Approved":
                override = row.status == "Rejected"
                requester.call("approve_assignment", AssignmentId=row.assignment_id, OverrideRejection=override)
            else:
                feedback = f"This work did not meet the study's rules: {failed.get(row.worker, 'excluded')}."
                requester.call("reject_assignment", AssignmentId=row.assignment_id, RequesterFeedback=feedback)
        except RefusedError:
            # MTurk gives the same refusal for approved and for rejected work, so read the status back.
            status = requester.call("get_assignment", AssignmentId=row.assignment_id)["Assignment"]["AssignmentStatus"]
            if status == "Submitted":
                raise
            return status
        return row.decision

    owed = store.rows(
        Assignment, Assignment.decision != Assignment.status, only="id assignment_id worker status decision"
    )
    for done in requester.each("Paying for answers", owed, settle):
        store.change(Assignment, {row.id: {"status": status, "decision": status} for row, status in done})


def send_bonuses(store: Store, requester: Requester) -> None:
    bonus, assignment, worker = table(Bonus).c, table(Assignment).c, table(Worker).c
    unpaid = store.query(
        sa.select(bonus.id, bonus.amount, assignment.assignment_id, worker.worker_id)
        .where(bonus.assignment == assignment.id, assignment.worker == worker.id)
        .where(bonus.run_id == store.run.id, ~bonus.paid)
    )

    def send(row: Any) -> bool:
        key = f"{store.run.uid}:bonus:{row.id}"
        # The list of payments shows no tokens, and a token may have been forgotten, so the reason carries the key.
        reason = f"A top-up to the study's hourly wage. Thank you for your work. ({key})"
        try:
            paid = requester.listing("list_bonus_payments", "BonusPayments", AssignmentId=row.assignment_id)
            if all(payment.get("Reason") != reason for payment in paid):
                payment = {"WorkerId": row.worker_id, "AssignmentId": row.assignment_id, "Reason": reason}
                requester.call("send_bonus", **payment, BonusAmount=from_cents(row.amount), UniqueRequestToken=key)
        except RefusedError as error:
            if error.says("AssignmentDoesNotExist"):  # the market has not caught up; the next poll tries again
                return False
            if not error.says("DuplicateCall", "idempotency token"):
                raise
        return True

    for done in requester.each("Paying bonuses", unpaid, send):
        store.change(Bonus, {row.id: {"paid": paid} for row, paid in done})


def unsettled(store: Store) -> int:
    """How many payments or rejections the market has yet to confirm."""
    waiting = sa.or_(col(Assignment.status) == "Submitted", col(Assignment.decision) != Assignment.status)
    return store.total(Assignment, 1, waiting) + store.total(Bonus, 1, ~col(Bonus.paid))


def account_total(requester: Requester) -> int:
    balance = requester.call("get_account_balance")
    return to_cents(balance["AvailableBalance"]) + to_cents(balance.get("OnHoldBalance", "0"))


def reconcile(store: Store, requester: Requester) -> None:
    """Record what the requester account has lost, beside what our own rows explain."""
    run = store.run
    if run.amazon:  # Amazon takes the money when a HIT is created, and its sandbox never does
        return store.change_run(checked_at=store.clock.now())
    ours = spending(store).spent - (run.charged_besides if run.own_account else 0)
    total = account_total(requester)
    # Money that was added since the last look is no refund. Only a recruiter, on our own account, gives those.
    funded = max(run.funded, total + ours + (0 if run.own_account else run.charged_besides))
    charged = funded - total
    return store.change_run(
        funded=funded, charged=charged, charged_besides=charged - ours, checked_at=store.clock.now()
    )


def _grounds(store: Store) -> dict[int, str]:
    """Why each excluded worker is. Withdrawing is no fault, so an erased worker is paid."""
    excluded = store.rows(Worker, col(Worker.excluded), col(Worker.worker_id).is_not(None))
    return {worker.id: worker.failed or "excluded after review" for worker in excluded}
