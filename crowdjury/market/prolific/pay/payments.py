"""Paying people: reviews that follow the assignments, and bonuses that are sent at most once."""

from contextlib import suppress
from typing import Literal

from sqlalchemy import delete
from sqlmodel import col, select

from crowdjury.errors import InputError, ServiceError
from crowdjury.market.prolific import campaigns, messages
from crowdjury.market.prolific.client import NotFound, NotSent, ProlificClient, ProlificSubmission, Refused, connect
from crowdjury.market.prolific.pay import sittings
from crowdjury.market.prolific.pay.books import Books
from crowdjury.market.prolific.pay.sittings import Sitting, Step
from crowdjury.market.prolific.tables import BonusPayment, Campaign, StoredSitting
from crowdjury.market.prolific.work.pricing import with_fees
from crowdjury.market.site import languages
from crowdjury.market.store import Market, Tx, new_id
from crowdjury.market.tables import StoredAssignment

Decision = Literal["pay", "paid", "no-pay"]


def read_back(market: Market, client: ProlificClient, current: Books) -> None:
    """Mark the bonuses that now show on their submissions: the only evidence that Prolific gives."""
    for sitting in current.sittings:
        if sitting.bonus_in_doubt:
            with suppress(NotFound):  # it stays in doubt, and goes to the operator
                _mark_landed(market, client.submission(sitting.row.id))


def pay(market: Market, client: ProlificClient, current: Books) -> None:
    """Take each sitting's next step. What Prolific refuses is left for the operator, and holds nobody else up."""
    campaign, short = current.campaign, 0
    spare = current.spare(campaign.open_places, bonuses_due=False)
    for sitting in current.sittings:
        step, _ = sitting.next_step(current.now)
        try:
            if step == "bonus" and (cost := with_fees(sitting.bonus_due, campaign.markup)) > spare:
                short += cost
            elif step == "bonus":
                spare -= _send_bonus(market, client, current, sitting)
            elif step in ("approve", "reject", "request_return"):
                _review(market, client, campaign, sitting.row, step)
        except NotSent:
            raise
        except Refused as error:
            with market.transaction() as tx, tx.editing(sitting.row) as draft:
                draft.refusal = str(error)
    if short:
        raise current.out_of_funds(short - spare, "the bonuses that are due")


def reconcile(market: Market, client: ProlificClient, current: Books) -> None:
    """Once nothing is on its way, take Prolific's total as the truth."""
    campaign, ours = current.campaign, current.paid_by_prolific
    if campaign.study_id is None or ours == campaign.reconciled_pay or not current.certain:
        return
    theirs, total = client.cost(campaign.study_id)
    if theirs < ours:
        raise ServiceError(
            f"Prolific's accounts show {current.money(theirs)} paid to participants so far, "
            f"and ours {current.money(ours)}."
        )
    with market.transaction() as tx, tx.editing(campaign) as draft:
        draft.adjustment += total - current.charged
        draft.reconciled_pay = ours
        draft.other_pay = theirs - ours


def decide(market: Market, submission_id: str, decision: Decision) -> None:
    """Record the operator's decision on a sitting that was left to them."""
    with market.transaction(write=False) as tx:
        campaign = tx.need(Campaign, sittings.find(tx, submission_id).row.campaign_id)
    shown = 0
    with suppress(NotFound):
        submission = connect(market, campaign.api).submission(submission_id)
        _mark_landed(market, submission)
        shown = sum(submission.bonuses)
    with market.transaction() as tx:
        sitting = sittings.find(tx, submission_id)
        _check_decision(sitting, decision, tx.now)
        _forget_doubt(tx, submission_id)
        due = sitting.bonus_due + sitting.bonus_total("sent")
        reject = decision == "no-pay" and sitting.row.status == "AWAITING REVIEW"  # or Prolific approves it in time
        if decision == "paid":
            on_site = min(due, max(0, shown - sitting.bonus_total("paid")))  # by hand, and so with Prolific's fee
            _record(tx, submission_id, "paid", on_site, cost=with_fees(on_site, campaign.markup))
            _record(tx, submission_id, "outside", due - on_site)
        elif decision == "no-pay":
            _record(tx, submission_id, "waived", sitting.tally.granted if reject else due)
        with tx.editing(sitting.row) as draft:
            draft.released = decision != "no-pay"
            draft.to_reject = reject
            draft.refusal = draft.asked = None


def _check_decision(sitting: Sitting, decision: Decision, now: int) -> None:
    row, (step, why) = sitting.row, sitting.next_step(now)
    if step != "operator":
        raise InputError(f"Submission {row.id} needs no decision ({why or step}), so nothing was done.")
    if row.status == sittings.MISSING and decision == "pay":
        raise InputError(
            f"Prolific no longer has submission {row.id}, so no bonus can reach it. "
            "Pay them through Prolific's support and use --paid, or use --no-pay."
        )
    if sitting.holds_place and not sitting.approved:
        if row.status != "AWAITING REVIEW":
            raise InputError(f"Submission {row.id} is {row.status} on Prolific. Review it there.")
        if decision == "paid":
            raise InputError(
                f"Submission {row.id} is {row.status} on Prolific. Approve it with --pay, or reject it with --no-pay."
            )


def _record(tx: Tx, submission_id: str, state: str, cents: int, *, cost: int = 0) -> None:
    if cents:
        tx.add(BonusPayment(id=new_id(), sitting_id=submission_id, state=state, cents=cents, cost=cost, created=tx.now))


def _review(market: Market, client: ProlificClient, campaign: Campaign, row: StoredSitting, step: Step) -> None:
    """Prolific ignores a repeated review, so this is safe to send again after a lost reply."""
    if step == "approve":
        client.approve(row.id)
    elif step == "reject":
        client.reject(row.id, _rejection(market, row))
    elif row.code == campaigns.completion_code(market, campaign, "done"):  # shared, or work lost with a restored backup
        raise Refused("They gave the completion code, but this market has no finished sitting of theirs.")
    elif row.code not in [campaigns.completion_code(market, campaign, outcome) for outcome in messages.RETURN_REASONS]:
        # Those codes ask for the return by themselves.
        client.request_return(row.id, messages.return_request(languages.catalogue_for(market), messages.NOT_FINISHED))
    with market.transaction() as tx, tx.editing(row) as draft:
        draft.asked = tx.now


def _rejection(market: Market, row: StoredSitting) -> str:
    catalogue = languages.catalogue_for(market)
    if row.to_reject:
        return messages.rejection(catalogue, messages.REVIEWED if row.outcome == "done" else messages.NOT_FINISHED)
    rejected = select(col(StoredAssignment.feedback)).where(
        StoredAssignment.worker_id == row.worker_id,
        StoredAssignment.status == "Rejected",
        col(StoredAssignment.seq) <= row.last_seq,
    )
    with market.transaction(write=False) as tx:
        feedback = tx.first(rejected.order_by(col(StoredAssignment.seq).desc()).limit(1))
    return messages.rejection(catalogue, messages.ALL_REJECTED, feedback)


def _send_bonus(market: Market, client: ProlificClient, current: Books, sitting: Sitting) -> int:
    """Send what is due, and return its cost. If the reply is lost or is a 429, the bonus stays in doubt."""
    submission, cents, study_id = client.submission(sitting.row.id), sitting.bonus_due, current.campaign.study_id
    if study_id is None or submission.status != sitting.row.status:  # approved by hand a moment ago, perhaps
        return 0
    # It may be this very bonus, paid by hand, by a copy of this market, or since the backup that was restored.
    if (unknown := sum(submission.bonuses) - sitting.bonus_total("paid")) > 0 and not sitting.row.released:
        raise Refused(f"They already have {current.money(unknown)} in bonuses that this market did not record.")
    payment, cost = client.set_up_bonus(study_id, submission.id, cents)
    earlier = submission.bonuses.count(cents)
    with market.transaction() as tx:
        tx.add(
            BonusPayment(id=payment, sitting_id=submission.id, cents=cents, cost=cost, earlier=earlier, created=tx.now)
        )
    try:
        client.pay_bonus(payment)
    except Refused:
        with market.transaction() as tx:
            _forget_doubt(tx, submission.id)
        raise
    return cost


def _mark_landed(market: Market, submission: ProlificSubmission) -> None:
    with market.transaction() as tx:
        bonus = sittings.find(tx, submission.id).bonus_in_doubt
        if bonus and submission.bonuses.count(bonus.cents) > bonus.earlier:
            with tx.editing(bonus) as draft:
                draft.state = "paid"


def _forget_doubt(tx: Tx, submission_id: str) -> None:
    tx.execute(
        delete(BonusPayment).where(col(BonusPayment.sitting_id) == submission_id, col(BonusPayment.state) == "sent")
    )
