"""A campaign's money: all that Prolific has charged or still could, set against the requester's account.

The account already gives up the rewards of HITs and the requester's bonuses. A sitting's pay settles those, so the
recruiter debits only the rest: fees, VAT, and pay for consent, tests and time. An account that is not overdrawn
therefore covers all that Prolific can charge.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from crowdjury.errors import ServiceError
from crowdjury.market import ledger
from crowdjury.market.prolific import demand, sittings, tables
from crowdjury.market.prolific.demand import Work
from crowdjury.market.prolific.pricing import Price, with_fees
from crowdjury.market.prolific.sittings import Sitting
from crowdjury.market.store import Row, Tx, new_id
from crowdjury.money import Money

OUT_OF_FUNDS = "Out of funds"


@dataclass(frozen=True)
class Books:
    """A campaign as it stands at `now`."""

    campaign: Row
    account: Row
    sittings: Sequence[Sitting]
    work: Sequence[Work]
    refusals: Sequence[str]
    now: int

    @property
    def price(self) -> Price:
        return sittings.price_of(self.campaign)

    @property
    def certain(self) -> bool:
        """Whether no submission or bonus could still go either way."""
        rows = ((sitting.row, sitting.holds_place) for sitting in self.sittings)
        return not any(row.bonuses_in_doubt or (held and row.status != "APPROVED") for row, held in rows)

    @property
    def taken(self) -> int:
        return sum(sitting.holds_place for sitting in self.sittings)

    @property
    def people_needed(self) -> int:
        room = [sitting.room for sitting in self.sittings if sitting.working]
        return demand.people_needed(self.work, self.price, room)

    @property
    def paid_by_prolific(self) -> int:
        return sum(sitting.paid_by_prolific for sitting in self.sittings)

    @property
    def charged(self) -> int:
        """What Prolific has charged so far, with fees and VAT."""
        return self._cost(sum(sitting.row.status == "APPROVED" for sitting in self.sittings))

    def spare(self, open_places: int, *, bonuses_due: bool = True) -> int:
        """Return what the account would have left with this many places open."""
        return self.account.available + self.campaign.debited - self.debit(open_places, bonuses_due=bonuses_due)

    def debit(self, open_places: int, *, bonuses_due: bool = True) -> int:
        """Return what the recruiter must hold of the account, beyond what the HITs do."""
        cost = self._cost(self.taken + open_places) + sum(sitting.row.bonuses_outside for sitting in self.sittings)
        if bonuses_due:
            cost += sum(with_fees(sitting.bonus_due, self.campaign.markup) for sitting in self.sittings)
        room = open_places * self.campaign.worth + sum(sitting.room for sitting in self.sittings if sitting.working)
        held_for_open_work = sum(part.hits * part.people * part.terms.reward for part in self.work)
        earnings = sum(sitting.row.rewards + sitting.row.granted for sitting in self.sittings)
        return cost - earnings - min(room, held_for_open_work)

    def out_of_funds(self, short: int, what: str) -> ServiceError:
        return ServiceError(
            f"{OUT_OF_FUNDS}: {Money(short, self.account.currency)} is missing for {what} on Prolific. "
            "Raise the study's cap, or add to the account with `crowdjury market fund`."
        )

    def _cost(self, places: int) -> int:
        bonuses = sum(sitting.row.bonuses_cost for sitting in self.sittings)
        return with_fees(places * self.campaign.pay, self.campaign.markup) + bonuses + self.campaign.adjustment


def read(tx: Tx, campaign_id: str) -> Books:
    campaign = sittings.campaign(tx, campaign_id)
    account = tx.one("SELECT * FROM market_requester WHERE id = :id", id=campaign.requester_id)
    work, refusals = ({}, []) if campaign.state == "finished" else demand.open_work(tx, account.id)
    return Books(
        campaign, account, sittings.of_campaign(tx, campaign), work.get(campaign.audience, []), refusals, tx.now
    )


def balance(tx: Tx, campaign_id: str) -> None:
    """Bring the market's ledger up to the campaign: the requester's debit, and what each worker has been paid."""
    books = read(tx, campaign_id)
    campaign, currency = books.campaign, books.account.currency
    debit = books.debit(campaign.open_places)
    if debit != campaign.debited:
        note = "Prolific's fees, VAT and pay beyond rewards, charged or reserved"
        ledger.charge(tx, campaign.requester_id, debit - campaign.debited, note, new_id(), force=True)
        tx.update(tables.Campaign, campaign.id, debited=debit)
    for sitting in books.sittings:
        row = sitting.row
        settled = min(sitting.paid, row.rewards + row.granted)
        if settled != row.settled and not row.undecided:
            ledger.settle(tx, row.worker_id, settled - row.settled, currency, "Paid through Prolific", new_id())
            tx.update(tables.Sitting, row.id, settled=settled)
