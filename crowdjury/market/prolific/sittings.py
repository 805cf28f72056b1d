"""A sitting: what was done in it, what that is worth, and what has to happen next."""

from dataclasses import dataclass
from typing import Literal

from crowdjury.errors import InputError
from crowdjury.market import assignments
from crowdjury.market.prolific.pricing import Price, weight
from crowdjury.market.store import Market, Row, Tx

Outcome = Literal["done", "failed", "declined", "no_work", "left", "interrupted"]
Step = Literal["settled", "wait", "approve", "reject", "request_return", "bonus", "operator"]

RETURN_SECONDS = 10 * 60  # how long we count on someone returning their place when asked to
LANDING_SECONDS = 20 * 60  # Prolific says that payments land "in the following minutes"
UNDER_WAY = ("RESERVED", "ACTIVE")
_UNPAID = ("RETURNED", "TIMED-OUT", "REJECTED", "SCREENED OUT")

_BONUSES = "SELECT COALESCE(SUM({}), 0) FROM market_prolific_bonus b WHERE b.sitting_id = s.id AND b.state IN ({})"
_SUMS = {
    "hits": "COUNT(a.submitted)",
    "taken": "COUNT(a.id)",
    "submitted": "MAX(a.submitted)",
    "undecided": "COUNT(CASE WHEN a.status = 'Submitted' THEN 1 END)",
    "rejected": "COUNT(a.rejected)",
    "used": "SUM(CASE WHEN a.reward = 0 THEN 1 ELSE a.reward END)",
    "rewards": "SUM(CASE WHEN a.status != 'Rejected' THEN a.reward END)",
    "granted": "SUM((SELECT SUM(cents) FROM market_entry e WHERE e.assignment_id = a.id AND e.kind = 'bonus'))",
    "bonuses_paid": _BONUSES.format("cents", "'paid'"),
    "bonuses_outside": _BONUSES.format("cents", "'outside'"),
    "bonuses_in_doubt": _BONUSES.format("cents", "'sent'"),
    "bonuses_cost": _BONUSES.format("cost", "'paid', 'sent'"),
    "bonus_sent": _BONUSES.format("created", "'sent'"),  # there is at most one
}
_SELECT = f"""
    SELECT s.*, {", ".join(f"CAST(COALESCE(({sql}), 0) AS BIGINT) AS {name}" for name, sql in _SUMS.items())}
    FROM market_prolific_sitting s LEFT JOIN market_assignment a
        ON a.worker_id = s.worker_id AND a.seq > s.after_seq AND a.seq <= COALESCE(s.last_seq, a.seq)
        AND a.status NOT IN ('Returned', 'Abandoned')
    WHERE {{}} GROUP BY s.id ORDER BY s.arrived, s.id
"""


@dataclass(frozen=True)
class Sitting:
    """`row` has the sitting's columns and the sums named in `_SUMS`."""

    row: Row
    price: Price

    @property
    def working(self) -> bool:
        return self.row.outcome is None and self.row.status in UNDER_WAY

    @property
    def holds_place(self) -> bool:
        """Whether Prolific has charged for the sitting, or still could."""
        return self.row.status not in _UNPAID

    @property
    def room(self) -> int:
        return max(0, self.price.worth - self.row.used)

    @property
    def seconds(self) -> int:
        return max(self.row.seen, self.row.submitted) - self.row.arrived if self.row.arrived else 0

    @property
    def size(self) -> int:
        """How many HITs the sitting will hold, if the rest are like those so far. Only for one that has some."""
        return max(self.row.taken, self.row.taken * self.price.worth // self.row.used)

    def fits(self, reward: int) -> bool:
        return not self.row.used or weight(reward) <= self.room

    @property
    def earned(self) -> int:
        """All that the person should get, if what still awaits review is approved."""
        row, price = self.row, self.price
        if row.status == "APPROVED" or (row.outcome == "done" and not self._all_rejected):
            for_time = price.pay
        elif self._all_rejected or (row.outcome in (None, "interrupted") and not self.seconds):
            for_time = 0
        elif row.outcome == "declined":
            for_time = price.for_time(0)
        else:  # twice the allowance for consent and test covers a second try, but not a tab left open
            for_time = min(price.for_time(self.seconds), price.pay, row.rewards + 2 * (price.pay - price.worth))
        return max(for_time, row.rewards) + row.granted

    @property
    def paid_by_prolific(self) -> int:
        return self.price.pay * (self.row.status == "APPROVED") + self.row.bonuses_paid

    @property
    def paid(self) -> int:
        return self.paid_by_prolific + self.row.bonuses_outside

    @property
    def bonus_due(self) -> int:
        """What the sitting's own pay does not cover and no bonus has been sent for."""
        row = self.row
        covered = self.price.pay * self.holds_place + row.bonuses_paid + row.bonuses_outside + row.bonuses_in_doubt
        return max(0, self.earned - covered)

    def returning(self, now: int) -> bool:
        """Whether the person was lately asked to return their place, which will then be free again."""
        row = self.row
        asked = row.outcome not in (None, "done") and now < row.ended + RETURN_SECONDS
        return asked and self.holds_place and row.status != "APPROVED"

    def next_step(self, now: int) -> tuple[Step, str]:
        """Return what has to happen, and why."""
        row = self.row
        if row.refusal:
            return "operator", row.refusal
        if row.bonuses_in_doubt:
            late = now >= row.bonus_sent + LANDING_SECONDS
            return (
                ("operator", "A bonus is in doubt: it was sent but does not show.") if late else ("wait", "bonus sent")
            )
        if row.status in UNDER_WAY:
            return "wait", "under way" if self.working else "yet to hand in the code"
        if row.undecided:
            return "wait", "HITs await the requester's review"
        if row.status == "AWAITING REVIEW":
            return self._review(now)
        if self.holds_place and row.status != "APPROVED":
            return (
                ("wait", "processing") if row.status == "PROCESSING" else ("operator", f"Prolific says {row.status}.")
            )
        if not self.bonus_due:
            return "settled", ""
        # These are often approved by hand on Prolific's site, and a bonus on top would pay them twice.
        if not (row.released or self.paid):
            if row.status == "TIMED-OUT" and row.outcome == "done":
                return "operator", "They finished here but timed out on Prolific, so they have not been paid."
            if row.status == "REJECTED" and not (row.asked and row.outcome == "done"):
                return "operator", "They were rejected on Prolific's site, so they have not been paid."
        return "bonus", "bonus to send"

    def _review(self, now: int) -> tuple[Step, str]:
        row = self.row
        if row.outcome != "done" and not row.released:
            if not row.asked:
                return "request_return", "to be asked to return"
            if self.returning(now):
                return "wait", "asked to return"
            return "operator", "They did not finish and have not returned it. Prolific pays it in full after 21 days."
        if not row.asked:
            return (
                ("reject", "to be rejected")
                if self._all_rejected and not row.released
                else ("approve", "to be approved")
            )
        late = now >= row.asked + LANDING_SECONDS
        return ("operator", "Prolific took our review but does not show it.") if late else ("wait", "review sent")

    @property
    def _all_rejected(self) -> bool:
        return 0 < self.row.hits == self.row.rejected


def price_of(campaign: Row) -> Price:
    return Price(campaign.pay, campaign.minutes, campaign.worth, campaign.minimum_hourly)


def code(market: Market, campaign: Row, outcome: str) -> str:
    return market.seal(f"prolific code {campaign.id} {outcome}")[:10].upper()


def person(market: Market, participant_id: str) -> str:
    """Enough to know someone again, without keeping their Prolific id."""
    return market.seal(f"prolific person {participant_id}")


def campaign(tx: Tx, campaign_id: str) -> Row:
    return tx.one("SELECT * FROM market_prolific_campaign WHERE id = :id", id=campaign_id)


def of_campaign(tx: Tx, of: Row) -> list[Sitting]:
    return [Sitting(row, price_of(of)) for row in tx.all(_SELECT.format("s.campaign_id = :id"), id=of.id)]


def find(tx: Tx, submission_id: str) -> Sitting:
    row = tx.one(_SELECT.format("s.id = :id"), id=submission_id)
    if row is None:
        raise InputError(f"No sitting has the submission id {submission_id!r}. `market recruit status` lists them.")
    return Sitting(row, price_of(campaign(tx, row.campaign_id)))


def latest(tx: Tx, worker_id: str) -> Sitting:
    """Return a worker's open sitting, of which they have one at most, or else their last."""
    sql = "SELECT id FROM market_prolific_sitting WHERE worker_id = :worker ORDER BY ended IS NULL DESC, ended DESC"
    return find(tx, tx.value(sql, worker=worker_id))


def last_assignment(tx: Tx, worker_id: str | None) -> int:
    return tx.value("SELECT MAX(seq) FROM market_assignment WHERE worker_id = :worker", worker=worker_id) or 0


def end(tx: Tx, sitting: Sitting, outcome: Outcome) -> None:
    """End a sitting, once, and free its unfinished HITs. One that is full is done, however it ends."""
    row = sitting.row
    if row.outcome:
        return
    if row.worker_id:
        assignments.release_all(tx, row.worker_id)
    finished = find(tx, row.id)  # read again, now without those HITs
    tx.run(
        "UPDATE market_prolific_sitting SET outcome = :outcome, ended = :now, last_seq = :last"
        " WHERE id = :id AND outcome IS NULL",
        id=row.id,
        outcome="done" if row.hits and finished.size == finished.row.hits else outcome,
        now=tx.now,
        last=last_assignment(tx, row.worker_id),
    )
