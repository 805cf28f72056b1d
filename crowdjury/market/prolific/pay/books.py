"""A campaign's money: all that Prolific has charged or still could, set against the requester's account.

The account already gives up the rewards of HITs and the requester's bonuses. A sitting's pay settles those, so the
recruiter debits only the rest: fees, VAT, and pay for consent, tests and time. An account that is not overdrawn
therefore covers all that Prolific can charge.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from crowdjury.errors import ServiceError
from crowdjury.market.pay import ledger
from crowdjury.market.prolific import campaigns
from crowdjury.market.prolific.pay import sittings
from crowdjury.market.prolific.pay.sittings import Sitting
from crowdjury.market.prolific.tables import Campaign
from crowdjury.market.prolific.work import demand
from crowdjury.market.prolific.work.demand import OpenWork
from crowdjury.market.prolific.work.pricing import Price, with_fees
from crowdjury.market.store import Tx, new_id
from crowdjury.market.tables import RequesterAccount
from crowdjury.money import Money

OUT_OF_FUNDS = "Out of funds"


@dataclass(frozen=True)
class Books:
    """A campaign as it stands at `now`. Money is in cents."""

    campaign: Campaign
    account: RequesterAccount
    agreed_price: Price
    sittings: Sequence[Sitting]
    work: Sequence[OpenWork]
    refusals: Sequence[str]
    now: int

    @property
    def price(self) -> Price:
        return campaigns.price_of(self.campaign)

    @property
    def certain(self) -> bool:
        """Whether no submission or bonus could still go either way."""
        return not any(s.bonus_in_doubt or (s.holds_place and not s.approved) for s in self.sittings)

    @property
    def reconciled(self) -> bool:
        """Whether `charged` is the total in Prolific's own accounts."""
        return self.certain and self.campaign.reconciled_pay == self.paid_by_prolific

    @property
    def taken(self) -> int:
        return sum(sitting.holds_place for sitting in self.sittings)

    @property
    def unused_places(self) -> int:
        """The free places of a published study. Its total cannot be lowered, so they all open when it does."""
        return 0 if self.campaign.status == "UNPUBLISHED" else max(0, self.campaign.places - self.taken)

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
        return self._cost(sum(sitting.approved for sitting in self.sittings))

    @property
    def fees(self) -> int:
        """The part of `charged` that no participant gets: Prolific's fees and the VAT on them."""
        sent = sum(sitting.bonus_total("sent") for sitting in self.sittings)
        return self.charged - self.paid_by_prolific - sent - self.campaign.other_pay

    @property
    def still_to_charge(self) -> int:
        """What Prolific will add to `charged` for the places that are taken and the bonuses that are due."""
        bonuses = sum(with_fees(sitting.bonus_due, self.campaign.markup) for sitting in self.sittings)
        return self._cost(self.taken) + bonuses - self.charged

    @property
    def set_aside(self) -> int:
        """What has left the account for this campaign and has not been charged by Prolific or paid outside it yet."""
        taken = sum(s.tally.approved_rewards + s.tally.granted - s.bonus_total("outside") for s in self.sittings)
        return self.campaign.debited + taken - self.charged

    def spare(self, open_places: int, *, bonuses_due: bool = True) -> int:
        """Return what the account would have left with this many places open."""
        return self.account.available + self.campaign.debited - self.debit(open_places, bonuses_due=bonuses_due)

    def debit(self, open_places: int, *, bonuses_due: bool = True) -> int:
        """Return what the recruiter must hold of the account, beyond what the HITs do."""
        cost = self._cost(self.taken + open_places) + sum(sitting.bonus_total("outside") for sitting in self.sittings)
        if bonuses_due:
            cost += sum(with_fees(sitting.bonus_due, self.campaign.markup) for sitting in self.sittings)
        room = open_places * self.campaign.worth + sum(sitting.room for sitting in self.sittings if sitting.working)
        held_for_open_work = sum(part.hits * part.people * part.terms.reward for part in self.work)
        earnings = sum(sitting.tally.rewards + sitting.tally.granted for sitting in self.sittings)
        return cost - earnings - min(room, held_for_open_work)

    def money(self, cents: int) -> Money:
        return Money(cents, self.account.currency)

    def out_of_funds(self, short: int, what: str) -> ServiceError:
        return ServiceError(
            f"{OUT_OF_FUNDS}: {self.money(short)} is missing for {what} on Prolific. "
            "Raise the study's cap, or add to the account with `crowdjury market fund`."
        )

    def _cost(self, places: int) -> int:
        bonuses = sum(bonus.cost for sitting in self.sittings for bonus in sitting.bonuses)
        return with_fees(places * self.campaign.pay, self.campaign.markup) + bonuses + self.campaign.adjustment


def read(tx: Tx, campaign_id: str) -> Books:
    campaign = tx.need(Campaign, campaign_id)
    account = tx.need(RequesterAccount, campaign.requester_id)
    work, refusals = ({}, []) if campaign.state == "finished" else demand.open_work(tx, account.id)
    agreed, everyone = campaigns.agreed_price(tx, campaign), sittings.of_campaign(tx, campaign)
    return Books(campaign, account, agreed, everyone, work.get(campaign.audience, []), refusals, tx.now)


def read_all(tx: Tx) -> list[Books]:
    return [read(tx, campaign.id) for campaign in campaigns.every(tx)]


def balance(tx: Tx, campaign_id: str) -> None:
    """Bring the market's ledger up to the campaign: the requester's debit, and what each worker has been paid."""
    books = read(tx, campaign_id)
    campaign, currency = books.campaign, books.account.currency
    debit = books.debit(campaign.open_places)
    if debit != campaign.debited:
        note = "Prolific's fees, VAT and pay beyond rewards, charged or reserved"
        ledger.charge(tx, campaign.requester_id, debit - campaign.debited, note, new_id(), force=True)
        with tx.editing(campaign) as changed:
            changed.debited = debit
    for sitting in books.sittings:
        row, tally = sitting.row, sitting.tally
        settled = min(sitting.paid, tally.rewards + tally.granted)
        if row.worker_id and settled != row.settled and not tally.undecided:
            ledger.settle(tx, row.worker_id, settled - row.settled, currency, "Paid through Prolific", new_id())
            with tx.editing(row) as draft:
                draft.settled = settled
