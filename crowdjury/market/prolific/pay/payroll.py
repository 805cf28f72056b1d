"""What a report says about recruiting: who was paid what, and what Prolific took. It reads the database only."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from crowdjury.market.pay import accounts
from crowdjury.market.prolific.addresses import LIVE
from crowdjury.market.prolific.pay import books
from crowdjury.market.prolific.pay.sittings import Sitting
from crowdjury.market.store import Market
from crowdjury.money import Money


@dataclass(frozen=True)
class SittingPay:
    """A price that was offered, and how many people took a place at it."""

    pay: Money
    minutes: int
    sittings: int


@dataclass(frozen=True)
class ParticipantPay:
    """One person over all their sittings. `worker` is their id on the market, or None if they never reached it.

    `paid` and `owed` include their HITs' rewards and every bonus. `seconds` includes consent and the test.
    """

    worker: str | None
    hits: int
    seconds: int
    paid: Money
    owed: Money


@dataclass(frozen=True)
class Payroll:
    """The money of all of a requester's recruiting. `paid` + `fees` is what it has cost so far.

    `paid` is the sum over `people`, plus `unattributed`: bonuses given by hand on Prolific's site. `owed` is earned
    and not yet received. `fees` is Prolific's fees and VAT, and is `reconciled` once read from Prolific's accounts.
    """

    stand_in: bool  # the participants and the money were not Prolific's
    prices: list[SittingPay]  # the quoted price first, then any shorter sittings for leftover work
    people: list[ParticipantPay]
    paid: Money
    unattributed: Money
    owed: Money
    fees: Money
    reconciled: bool


def payroll(market: Market, requester: str | None = None) -> Payroll | None:
    """Return the payroll, or None if nobody was recruited. Name the `requester` if several have recruited."""
    with market.transaction(write=False) as tx:
        everything = books.read_all(tx)
        if requester or len({current.account.id for current in everything}) > 1:
            account = accounts.find(tx, requester)
            everything = [current for current in everything if current.account.id == account.id]
    if not everything:
        return None
    money = everything[0].money
    offered: Counter[tuple[int, int]] = Counter()
    by_person: dict[str, list[Sitting]] = defaultdict(list)
    for current in everything:
        if current.campaign.study_id or current is everything[0]:
            offered[current.price.pay, current.price.minutes] += len(current.sittings)
        for sitting in current.sittings:
            if sitting.row.worker_id or sitting.paid or sitting.owed:
                by_person[sitting.row.person].append(sitting)
    people = [
        ParticipantPay(
            worker=next((sitting.row.worker_id for sitting in own if sitting.row.worker_id), None),
            hits=sum(sitting.tally.hits for sitting in own),
            seconds=sum(sitting.seconds for sitting in own),
            paid=money(sum(sitting.paid for sitting in own)),
            owed=money(sum(sitting.owed for sitting in own)),
        )
        for own in by_person.values()
    ]
    unattributed = sum(current.campaign.other_pay for current in everything)
    return Payroll(
        stand_in=any(current.campaign.api != LIVE for current in everything),
        prices=[SittingPay(money(pay), minutes, count) for (pay, minutes), count in offered.items()],
        people=people,
        paid=money(sum(person.paid.cents for person in people) + unattributed),
        unattributed=money(unattributed),
        owed=money(sum(person.owed.cents for person in people)),
        fees=money(sum(current.fees for current in everything)),
        reconciled=all(current.reconciled for current in everything),
    )
