"""A sitting: what was done in it, what that is worth, and what has to happen next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from sqlalchemy import bindparam, func
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from crowdjury.errors import InputError
from crowdjury.market.prolific.campaigns import price_of
from crowdjury.market.prolific.tables import BonusPayment, Campaign, StoredSitting
from crowdjury.market.prolific.work.pricing import Price, weight
from crowdjury.market.statements import total
from crowdjury.market.store import Market, Tx
from crowdjury.market.tables import Entry, StoredAssignment, WorkerAccount
from crowdjury.market.work import assignments

Outcome = Literal["done", "failed", "declined", "no_work", "left", "interrupted"]
Step = Literal["settled", "wait", "approve", "reject", "request_return", "bonus", "operator"]

RETURN_SECONDS = 10 * 60  # how long we count on someone returning their place when asked to
LANDING_SECONDS = 20 * 60  # Prolific says that payments land "in the following minutes"
UNDER_WAY = ("RESERVED", "ACTIVE")
MISSING = "MISSING"  # our own word for a submission that Prolific no longer knows
UNPAID = ("RETURNED", "TIMED-OUT", "REJECTED", "SCREENED OUT", MISSING)


@dataclass(frozen=True)
class SittingTally:
    """Sums over a sitting's assignments. Money is in cents."""

    sitting_id: str
    hits: int = 0  # submitted
    taken: int = 0  # submitted or in hand
    last_submitted: int = 0
    undecided: int = 0
    rejected: int = 0
    used: int = 0  # of the sitting's worth
    rewards: int = 0  # of all that is not rejected
    approved_rewards: int = 0
    granted: int = 0  # the requester's bonuses
    unfinished_reward: int = 0  # of the dearest HIT that was begun and not submitted


@dataclass(frozen=True)
class Sitting:
    """One submission on Prolific, with the work done in it and the bonuses sent for it. Money is in cents."""

    row: StoredSitting
    tally: SittingTally
    bonuses: Sequence[BonusPayment]
    price: Price

    def bonus_total(self, *states: str) -> int:
        return sum(bonus.cents for bonus in self.bonuses if bonus.state in states)

    @property
    def bonus_in_doubt(self) -> BonusPayment | None:
        """The bonus that was sent and does not show on Prolific yet. There is at most one."""
        return next((bonus for bonus in self.bonuses if bonus.state == "sent"), None)

    @property
    def working(self) -> bool:
        return self.row.outcome is None and self.row.status in UNDER_WAY

    @property
    def holds_place(self) -> bool:
        """Whether Prolific has charged for the sitting, or still could."""
        return self.row.status not in UNPAID

    @property
    def approved(self) -> bool:
        return self.row.status == "APPROVED"

    @property
    def room(self) -> int:
        return max(0, self.price.worth - self.tally.used)

    @property
    def last_active(self) -> int:
        return max(self.row.seen or 0, self.tally.last_submitted)

    @property
    def seconds(self) -> int:
        return self.last_active - self.row.arrived if self.row.arrived else 0

    @property
    def deadline(self) -> int | None:
        """When Prolific times the submission out."""
        start = self.row.started or self.row.arrived
        return start + self.price.minutes_allowed * 60 if start else None

    @property
    def size(self) -> int:
        """How many HITs the sitting will hold, if the rest are like those so far. Only for one that has some."""
        return max(self.tally.taken, self.tally.taken * self.price.worth // self.tally.used)

    def fits(self, reward: int) -> bool:
        return not self.tally.used or weight(reward) <= self.room

    @property
    def earned(self) -> int:
        """All that the person should get, if what still awaits review is approved."""
        return self._earned_for_work + self.tally.granted - self.bonus_total("waived")

    @property
    def _earned_for_work(self) -> int:
        price, tally, outcome = self.price, self.tally, self.row.outcome
        if self.approved:
            return max(price.pay, tally.rewards)
        if self.row.to_reject:
            return 0
        if self._all_rejected or (outcome in (None, "interrupted") and not self.seconds):
            for_time = 0
        elif outcome == "done":
            for_time = price.pay
        elif outcome == "declined":
            for_time = price.for_time(0)
        else:  # a tab that was left open earns no more than a slow reader would
            most = tally.rewards + price.for_time(price.slowest_seconds(tally.unfinished_reward))
            for_time = min(price.for_time(self.seconds), most)
        return max(for_time, tally.rewards)

    @property
    def paid_by_prolific(self) -> int:
        return (self.price.pay if self.approved else 0) + self.bonus_total("paid")

    @property
    def paid(self) -> int:
        return self.paid_by_prolific + self.bonus_total("outside")

    @property
    def owed(self) -> int:
        return max(0, self.earned - self.paid)

    @property
    def bonus_due(self) -> int:
        """What the sitting's own pay does not cover and no bonus has been sent for."""
        covered = (self.price.pay if self.holds_place else 0) + self.bonus_total("paid", "outside", "sent")
        return max(0, self.earned - covered)

    def returning(self, now: int) -> bool:
        """Whether the person was lately asked to return their place, which will then be free again."""
        ended = self.row.ended
        asked = ended is not None and self.row.outcome != "done" and now < ended + RETURN_SECONDS
        return asked and self.holds_place and not self.approved

    def next_step(self, now: int) -> tuple[Step, str]:
        """Return what has to happen, and why."""
        row = self.row
        if row.refusal:
            return "operator", row.refusal
        if bonus := self.bonus_in_doubt:
            if now >= bonus.created + LANDING_SECONDS:
                return "operator", "A bonus is in doubt: it was sent but does not show."
            return "wait", "bonus sent"
        if row.status in UNDER_WAY:
            return "wait", "under way" if self.working else "yet to hand in the code"
        if self.tally.undecided:
            return "wait", "HITs await the requester's review"
        if row.status == "AWAITING REVIEW":
            return self._review_step(now)
        if row.status == "PROCESSING":
            return "wait", "processing"
        if self.holds_place and not self.approved:
            return "operator", f"Prolific says {row.status}."
        if not self.bonus_due:
            return "settled", ""
        if row.status == MISSING:
            return "operator", "Prolific no longer has this submission, so it cannot be paid there."
        # These are often approved by hand on Prolific's site, and a bonus on top would pay them twice.
        if not (row.released or self.paid):
            if row.status == "TIMED-OUT" and row.outcome == "done":
                return "operator", "They finished here but timed out on Prolific, so they have not been paid."
            if row.status == "REJECTED" and not (row.asked and row.outcome == "done"):
                return "operator", "They were rejected on Prolific's site, so they have not been paid."
        return "bonus", "bonus to send"

    def _review_step(self, now: int) -> tuple[Step, str]:
        row = self.row
        if row.outcome != "done" and not (row.released or row.to_reject):
            if not row.asked:
                return "request_return", "to be asked to return"
            if self.returning(now):
                return "wait", "asked to return"
            return "operator", "They did not finish and have not returned it. Prolific pays it in full after 21 days."
        if not row.asked:
            if row.to_reject or (self._all_rejected and not row.released):
                return "reject", "to be rejected"
            return "approve", "to be approved"
        if now >= row.asked + LANDING_SECONDS:
            return "operator", "Prolific took our review but does not show it."
        return "wait", "review sent"

    @property
    def _all_rejected(self) -> bool:
        return 0 < self.tally.hits == self.tally.rejected


@dataclass(frozen=True)
class _Queries:
    rows: SelectOfScalar[StoredSitting]
    tallies: sa.Select
    bonuses: SelectOfScalar[BonusPayment]


def _queries(chosen: sa.ColumnElement[bool]) -> _Queries:
    status, reward, seq = col(StoredAssignment.status), col(StoredAssignment.reward), col(StoredAssignment.seq)
    kept, submitted = status.not_in(("Returned", "Abandoned")), col(StoredAssignment.submitted).is_not(None)
    bonuses = select(total(Entry.cents)).where(Entry.assignment_id == StoredAssignment.id, Entry.kind == "bonus")
    sums = {
        "hits": total(sa.case((submitted, 1))),
        "taken": total(sa.case((kept, 1))),
        "last_submitted": func.coalesce(func.max(StoredAssignment.submitted), 0),
        "undecided": total(sa.case((status == "Submitted", 1))),
        "rejected": total(sa.case((status == "Rejected", 1))),
        "used": total(sa.case((kept & (reward == 0), weight(0)), (kept, reward))),
        "rewards": total(sa.case((kept & (status != "Rejected"), reward))),
        "approved_rewards": total(sa.case((status == "Approved", reward))),
        "granted": total(bonuses.correlate(StoredAssignment).scalar_subquery()),
        "unfinished_reward": func.max(sa.case((submitted, 0), else_=reward)),
    }
    in_sitting = sa.and_(
        col(StoredAssignment.worker_id) == StoredSitting.worker_id,
        seq > StoredSitting.after_seq,
        seq <= func.coalesce(StoredSitting.last_seq, seq),
    )
    sitting_id = col(StoredSitting.id)
    tallies = sa.select(sitting_id.label("sitting_id"), *(value.label(name) for name, value in sums.items()))
    return _Queries(
        select(StoredSitting).where(chosen).order_by(col(StoredSitting.arrived), sitting_id),
        tallies.join_from(StoredSitting, StoredAssignment, in_sitting).where(chosen).group_by(sitting_id),
        select(BonusPayment).join(StoredSitting).where(chosen),
    )


_OF_CAMPAIGN = _queries(col(StoredSitting.campaign_id) == bindparam("id"))
_BY_ID = _queries(col(StoredSitting.id) == bindparam("id"))
_LATEST = (
    select(StoredSitting)
    .where(StoredSitting.worker_id == bindparam("worker"))
    .order_by(col(StoredSitting.ended).is_(None).desc(), col(StoredSitting.ended).desc())
    .limit(1)
)


def _load(tx: Tx, rows: Sequence[StoredSitting], price: Price, queries: _Queries, key: str) -> list[Sitting]:
    tallies = {tally.sitting_id: tally for tally in tx.records(SittingTally, queries.tallies, id=key)}
    bonuses = defaultdict(list)
    for bonus in tx.rows(queries.bonuses, id=key):
        bonuses[bonus.sitting_id].append(bonus)
    return [Sitting(row, tallies.get(row.id) or SittingTally(row.id), bonuses[row.id], price) for row in rows]


def _of_row(tx: Tx, row: StoredSitting) -> Sitting:
    return _load(tx, [row], price_of(tx.need(Campaign, row.campaign_id)), _BY_ID, row.id)[0]


def of_campaign(tx: Tx, campaign: Campaign) -> list[Sitting]:
    return _load(tx, tx.rows(_OF_CAMPAIGN.rows, id=campaign.id), price_of(campaign), _OF_CAMPAIGN, campaign.id)


def find(tx: Tx, submission_id: str) -> Sitting:
    row = tx.first(_BY_ID.rows, id=submission_id)
    if row is None:
        raise InputError(f"No sitting has the submission id {submission_id!r}. `market recruit status` lists them.")
    return _of_row(tx, row)


def latest(tx: Tx, worker_id: str) -> Sitting:
    """Return a worker's open sitting, of which they have one at most, or else their last."""
    return _of_row(tx, tx.only(_LATEST, worker=worker_id))


def person_key(market: Market, participant_id: str) -> str:
    """Return a keyed hash by which to know someone again, so that their Prolific id need not be kept."""
    return market.seal(f"prolific person {participant_id}")


def last_assignment(tx: Tx, worker_id: str | None) -> int:
    return tx.only(select(func.max(StoredAssignment.seq)).where(StoredAssignment.worker_id == worker_id)) or 0


def end(tx: Tx, sitting: Sitting, outcome: Outcome) -> None:
    """End a sitting, once, and free its unfinished HITs. One that is full is done, however it ends."""
    if sitting.row.outcome:
        return
    worker = tx.need(WorkerAccount, sitting.row.worker_id) if sitting.row.worker_id else None
    if worker:
        assignments.release_all(tx, worker.id)
    row = tx.need(StoredSitting, sitting.row.id, lock=True)
    if row.outcome:
        return
    finished = _of_row(tx, row)  # now without those HITs
    full = finished.tally.hits > 0 and finished.size == finished.tally.hits
    with tx.editing(row) as draft:
        draft.outcome = "done" if full else outcome
        draft.ended = tx.now
        draft.last_seq = last_assignment(tx, row.worker_id)
        if draft.outcome in ("left", "interrupted") and worker and worker.consented:
            draft.seen = min(tx.now, finished.last_active + _seconds_on_last_page(finished))


def resume(tx: Tx, sitting: Sitting) -> Sitting:
    """Undo the end of a sitting."""
    with tx.editing(sitting.row) as draft:
        draft.outcome = draft.ended = draft.last_seq = None
    return find(tx, sitting.row.id)


def _seconds_on_last_page(sitting: Sitting) -> int:
    """Return the most time that counts for the page on which someone stopped. It sends nothing while they read it."""
    reward = sitting.tally.unfinished_reward
    if sitting.row.status == "TIMED-OUT":  # nothing says when they walked away
        return sitting.price.seconds_for(reward)
    return sitting.price.slowest_seconds(reward)
