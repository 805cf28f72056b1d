"""Paying people: reviews that follow the assignments, and bonuses that are sent at most once."""

from crowdjury.errors import InputError, ServiceError
from crowdjury.market.prolific import sittings, tables
from crowdjury.market.prolific.books import Books
from crowdjury.market.prolific.client import Client, NotSent, Refused, Submission, connect
from crowdjury.market.prolific.places import PLEASE_RETURN, RETURNS
from crowdjury.market.prolific.pricing import with_fees
from crowdjury.market.prolific.sittings import Sitting
from crowdjury.market.store import Market, Row, Tx, new_id
from crowdjury.money import Money

_IN_DOUBT = "SELECT * FROM market_prolific_bonus WHERE sitting_id = :id AND state = 'sent'"
_FEEDBACK = """
    SELECT feedback FROM market_assignment WHERE worker_id = :worker AND status = 'Rejected' AND seq <= :last
    ORDER BY seq DESC LIMIT 1
"""


def read_back(market: Market, client: Client, current: Books) -> None:
    """Mark the bonuses that now show on their submissions: the only evidence that Prolific gives."""
    for sitting in current.sittings:
        if sitting.row.bonuses_in_doubt:
            _mark_landed(market, client.submission(sitting.row.id))


def pay(market: Market, client: Client, current: Books) -> None:
    """Take each sitting's next step. What Prolific refuses is left for the operator, and holds nobody else up."""
    campaign, short = current.campaign, 0
    spare = current.spare(campaign.open_places, bonuses_due=False)
    for sitting in current.sittings:
        step, _ = sitting.next_step(current.now)
        try:
            if step == "bonus" and (cost := with_fees(sitting.bonus_due, campaign.markup)) > spare:
                short += cost
            elif step == "bonus":
                spare -= _send_bonus(market, client, campaign, sitting, current.account.currency)
            elif step in ("approve", "reject", "request_return"):
                _review(market, client, campaign, sitting.row, step)
        except NotSent:
            raise
        except Refused as error:
            with market.transaction() as tx:
                tx.update(tables.Sitting, sitting.row.id, refusal=str(error))
    if short:
        raise current.out_of_funds(short - spare, "the bonuses that are due")


def reconcile(market: Market, client: Client, current: Books) -> None:
    """Once nothing is on its way, take Prolific's total as the truth."""
    campaign, ours = current.campaign, current.paid_by_prolific
    if ours == campaign.reconciled_pay or not current.certain:
        return
    theirs, total = client.cost(campaign.study_id)
    if theirs < ours:
        amounts = [Money(cents, current.account.currency) for cents in (theirs, ours)]
        raise ServiceError(f"Prolific's accounts show {amounts[0]} paid to participants so far, and ours {amounts[1]}.")
    with market.transaction() as tx:
        adjustment = campaign.adjustment + total - current.charged
        tx.update(tables.Campaign, campaign.id, adjustment=adjustment, reconciled_pay=ours)


def decide(market: Market, submission_id: str, *, paid: bool) -> None:
    """Take the operator's word on a sitting that was left to them: it has been `paid`, or else it is to be paid."""
    with market.transaction(write=False) as tx:
        campaign = sittings.campaign(tx, sittings.find(tx, submission_id).row.campaign_id)
    shown = connect(campaign.api, market.clock, sandbox=market.settings.sandbox).submission(submission_id)
    _mark_landed(market, shown)
    with market.transaction(write=False) as tx:
        sitting = sittings.find(tx, submission_id)
    row, (step, why) = sitting.row, sitting.next_step(market.now())
    if step != "operator":
        raise InputError(f"Submission {row.id} needs no decision ({why or step}), so nothing was done.")
    if paid and sitting.holds_place and row.status != "APPROVED":
        raise InputError(f"Submission {row.id} is {row.status} on Prolific. Review it there, or approve it with --pay.")
    due = (sitting.bonus_due + row.bonuses_in_doubt) * paid
    by_hand = min(due, max(0, sum(shown.bonuses) - row.bonuses_paid))  # on Prolific's site, and so with its fee
    with market.transaction() as tx:
        _forget_doubt(tx, row.id)
        for state, cents in (("paid", by_hand), ("outside", due - by_hand)):
            if cents:
                amounts = {"cents": cents, "cost": with_fees(cents, campaign.markup) * (state == "paid")}
                tx.insert(tables.Bonus, id=new_id(), sitting_id=row.id, state=state, created=tx.now, **amounts)
        tx.update(tables.Sitting, row.id, released=True, refusal=None, asked=None)


def _review(market: Market, client: Client, campaign: Row, row: Row, step: str) -> None:
    """Prolific ignores a repeated review, so this is safe to send again after a lost reply."""
    if step == "approve":
        client.approve(row.id)
    elif step == "reject":
        with market.transaction(write=False) as tx:
            feedback = tx.value(_FEEDBACK, worker=row.worker_id, last=row.last_seq)
        client.reject(
            row.id,
            "We are sorry, but none of the tasks in this submission could be accepted. If you think that this is a "
            f"mistake, please send us a message. The reason given was: {feedback or 'none'}",
        )
    elif row.code == sittings.code(market, campaign, "done"):  # a shared code, or work lost by restoring a backup
        raise Refused("They gave the completion code, but this market has no finished sitting of theirs.")
    elif row.code not in (sittings.code(market, campaign, outcome) for outcome in RETURNS):  # those ask by themselves
        client.request_return(row.id, f"Our site has no finished sitting for you. {PLEASE_RETURN}")
    with market.transaction() as tx:
        tx.update(tables.Sitting, row.id, asked=tx.now)


def _send_bonus(market: Market, client: Client, campaign: Row, sitting: Sitting, currency: str) -> int:
    """Send what is due, and return its cost. If the reply is lost or is a 429, the bonus stays in doubt."""
    submission, cents = client.submission(sitting.row.id), sitting.bonus_due
    if submission.status != sitting.row.status:  # approved by hand a moment ago, perhaps
        return 0
    # It may be this very bonus, paid by hand, by a copy of this market, or since the backup that was restored.
    if (unknown := sum(submission.bonuses) - sitting.row.bonuses_paid) > 0 and not sitting.row.released:
        raise Refused(f"They already have {Money(unknown, currency)} in bonuses that this market did not record.")
    payment, cost = client.set_up_bonus(campaign.study_id, submission.id, cents)
    with market.transaction() as tx:
        amounts = {"cents": cents, "cost": cost, "earlier": submission.bonuses.count(cents)}
        tx.insert(tables.Bonus, id=payment, sitting_id=submission.id, created=tx.now, **amounts)
    try:
        client.pay_bonus(payment)
    except Refused:
        with market.transaction() as tx:
            _forget_doubt(tx, submission.id)
        raise
    return cost


def _mark_landed(market: Market, submission: Submission) -> None:
    with market.transaction() as tx:
        bonus = tx.one(_IN_DOUBT, id=submission.id)
        if bonus and submission.bonuses.count(bonus.cents) > bonus.earlier:
            tx.update(tables.Bonus, bonus.id, state="paid")


def _forget_doubt(tx: Tx, submission_id: str) -> None:
    tx.run("DELETE FROM market_prolific_bonus WHERE sitting_id = :id AND state = 'sent'", id=submission_id)
