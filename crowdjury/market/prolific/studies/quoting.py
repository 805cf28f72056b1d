"""The quote that is shown before money is spent on Prolific, and the decision to spend it."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from crowdjury.errors import InputError
from crowdjury.market.pay import accounts
from crowdjury.market.prolific import campaigns
from crowdjury.market.prolific.addresses import LIVE, api_address
from crowdjury.market.prolific.client import ProlificClient, connect
from crowdjury.market.prolific.pay import books
from crowdjury.market.prolific.studies import preflight
from crowdjury.market.prolific.studies.observing import observe
from crowdjury.market.prolific.studies.orders import Order, ProlificOptions
from crowdjury.market.prolific.tables import Campaign
from crowdjury.market.prolific.work import demand, pricing
from crowdjury.market.prolific.work.pricing import Price, with_fees
from crowdjury.market.store import Market, Tx
from crowdjury.market.work import deadlines
from crowdjury.money import Money

_PROJECT = "crowdjury"


@dataclass(frozen=True)
class StudyTerms:
    """The columns that a quote's campaigns share. A published study cannot change them."""

    requester_id: str
    api: str
    public_url: str
    workspace: str
    signed: bool

    @classmethod
    def of(cls, campaign: Campaign) -> "StudyTerms":
        return cls(campaign.requester_id, campaign.api, campaign.public_url, campaign.workspace, campaign.signed)


@dataclass(frozen=True)
class QuotedOrder:
    """An order with its price. One that `resumes` a campaign keeps its price, and `places` are those still to come."""

    order: Order
    price: Price
    places: int
    filters: list[dict[str, Any]]
    eligible: int
    resumes: Campaign | None


@dataclass(frozen=True)
class ProlificQuote:
    """The most that the work costs if everyone finishes their sitting.

    `earlier` is still to be charged for sittings that have begun. `limit` is all that Prolific can charge from now on.
    """

    lines: Sequence[QuotedOrder]
    pay: Money
    fees: Money
    total: Money
    earlier: Money
    limit: Money
    balance: Money
    workspace: str
    project: str | None
    terms: StudyTerms
    markup: int

    def __str__(self) -> str:
        where = "Prolific" if self.terms.api == LIVE else f"the stand-in for Prolific at {self.terms.api}"
        text = [f"Recruiting on {where}, from the workspace {self.workspace!r} ({self.balance} available)."]
        for line in self.lines:
            price, work = line.price, line.order.rounds[-1]
            pay, hourly = Money(price.pay, self.pay.currency), Money(price.hourly, self.pay.currency)
            people = f"{line.eligible:,}" if line.eligible else "Fewer than 25"
            places = f"up to {line.places:,} more" if line.resumes else f"{line.places:,}"
            text += [
                f"  {line.order.title}: {places} sittings of {price.minutes} min at {pay} ({hourly} an hour), "
                f"each up to {price.holds(work.reward):,} HITs of {work.seconds:.0f} s.",
                f"  {people} people are eligible ({line.order.audience.name}).",
            ]
        text.append(
            f"Prolific will charge {self.total}: {self.pay} in pay, which includes the HITs' rewards, and {self.fees} "
            "in fees and VAT."
        )
        if self.earlier.cents:
            text.append(f"It has also yet to charge {self.earlier} for people who have already taken a place.")
        text.append(
            "Refills, bonuses, later HITs and people who fail the test or run out of time add to that, "
            f"but never past {self.limit}."
        )
        return "\n".join(text)


def quote(market: Market, orders: Sequence[Order], options: ProlificOptions) -> ProlificQuote:
    """Check the token, the public URL, the currency, the filters and both balances. Nothing is spent or created."""
    api = options.api or api_address()
    client = connect(market, api)
    preflight.check_unmixed(market, api)
    with market.transaction(write=False) as tx:
        account = accounts.find(tx, options.requester)
    workspaces = client.workspaces()
    workspace = _choose("workspace", workspaces, options.workspace)
    project = _choose("project", client.projects(workspace), options.project) if options.project else None
    balance, currency = client.balance(workspace)
    if currency != account.currency:
        raise InputError(
            f"The Prolific workspace {workspaces[workspace]!r} pays in {currency}, but this work is priced in "
            f"{account.currency}. Nothing is converted: price it in {currency}, or choose another workspace."
        )
    pricing.minimum_hourly(currency)
    preflight.check_public_url(market, api)
    terms = StudyTerms(account.id, api, market.url, workspace, options.signed_urls)
    _catch_up(market, client, terms)
    lines = [_price_order(market, client, order, options.minutes, terms, currency) for order in orders]
    markup = _markup(client)
    pay = sum(line.places * line.price.pay for line in lines)
    total = sum(with_fees(line.places * line.price.pay, markup) for line in lines)
    with market.transaction(write=False) as tx:
        account = accounts.find(tx, options.requester)
        earlier = [current for current in books.read_all(tx) if current.account.id == account.id]
    quoted = ProlificQuote(
        lines,
        pay=Money(pay, currency),
        fees=Money(total - pay, currency),
        total=Money(total, currency),
        earlier=Money(sum(current.still_to_charge for current in earlier), currency),
        limit=Money(account.available + account.held + sum(current.set_aside for current in earlier), currency),
        balance=Money(balance, currency),
        workspace=workspaces[workspace],
        project=project,
        terms=terms,
        markup=markup,
    )
    # A campaign that goes on has part of its money set aside already, and opens only the places that it can cover.
    if not any(line.resumes for line in lines):
        _check_funds(quoted)
    return quoted


def start(market: Market, agreed: ProlificQuote) -> None:
    """Record the decision to recruit, once however often it is made. Places open as the market finds open work."""
    terms = agreed.terms
    with campaigns.exclusive(market):
        project = agreed.project or _own_project(connect(market, terms.api), terms.workspace)
        with market.transaction() as tx:
            for line in agreed.lines:
                _start_order(tx, agreed, line, project)


def _markup(client: ProlificClient) -> int:
    """Return the fee and VAT in hundredths of a percent, from the price of a study large enough to hide rounding."""
    reward, places = 10_000, 100
    return math.ceil(client.price(reward, places) / places - reward)


def _start_order(tx: Tx, agreed: ProlificQuote, line: QuotedOrder, project: str) -> None:
    order, terms = line.order, agreed.terms
    for campaign in campaigns.for_audience(tx, terms.requester_id, order.audience.name):
        with tx.editing(campaign) as draft:
            if _can_go_on(campaign, terms) and campaigns.agreed_price(tx, campaign) == line.price:
                draft.state, draft.may_restart, draft.checked, draft.problem = "recruiting", True, 0, None
                return
            draft.state = "finished"
    tx.add(
        Campaign(
            id=campaigns.new_name(),
            first_id=(line.resumes.first_id or line.resumes.id) if line.resumes else None,
            created=tx.now,
            audience=order.audience.name,
            project=project,
            title=order.title,
            description=order.description,
            filters=json.dumps(line.filters),
            markup=agreed.markup,
            **asdict(terms),
            **asdict(line.price),
        )
    )


def _can_go_on(campaign: Campaign, terms: StudyTerms) -> bool:
    """Whether a campaign can be resumed. It cannot after a stop, or if its URL or other fixed terms have changed."""
    return campaign.state in ("recruiting", "paused") and StudyTerms.of(campaign) == terms


def _catch_up(market: Market, client: ProlificClient, terms: StudyTerms) -> None:
    """Read the studies that may be resumed. One that is paused is not watched, and may have been stopped since."""
    deadlines.sweep(market)
    with campaigns.exclusive(market):
        for campaign in campaigns.of_market(market):
            if _can_go_on(campaign, terms):
                observe(market, client, campaign.id)


def _price_order(
    market: Market, client: ProlificClient, order: Order, minutes: int, terms: StudyTerms, currency: str
) -> QuotedOrder:
    filters = order.audience.filters(client.filters(terms.workspace))
    eligible = client.eligible(terms.workspace, filters)
    with market.transaction(write=False) as tx:
        same_work = campaigns.for_audience(tx, terms.requester_id, order.audience.name)
        if order.whole:  # a price stands once it has been offered
            earlier = [campaign for campaign in same_work if campaign.study_id or campaign.first_id]
        else:
            earlier = [campaign for campaign in same_work if campaign.state != "finished"]
        if earlier:
            current = books.read(tx, earlier[-1].id)
            places = _places_to_come(tx, order, terms, current)
            return QuotedOrder(order, current.agreed_price, places, filters, eligible, current.campaign)
    minimum = client.minimum_hourly(terms.workspace, currency)
    price = pricing.price(
        order.rounds,
        minutes=minutes,
        test_questions=order.test_questions,
        practice_seconds=order.practice_seconds,
        minimum_hourly=minimum,
    )
    return QuotedOrder(order, price, price.places(order.rounds), filters, eligible, None)


def _places_to_come(tx: Tx, order: Order, terms: StudyTerms, current: books.Books) -> int:
    """Count the sittings for all that is left: open HITs, and for a whole order those withdrawn or unpublished."""
    work, _ = demand.open_work(tx, terms.requester_id, withdrawn=order.whole)
    places = demand.sittings_to_finish(work.get(order.audience.name, []), current.agreed_price)
    if order.whole:
        places += current.agreed_price.places(demand.unpublished(tx, terms.requester_id, order.rounds))
    if places and _can_go_on(current.campaign, terms):
        return max(places, current.unused_places)
    return places


def _choose(what: str, titles: dict[str, str], wanted: str | None) -> str:
    matches = [key for key, title in titles.items() if wanted in (None, key, title)]
    if len(matches) == 1:
        return matches[0]
    problem = f"has several {what}s that fit" if matches else f"has no {what} {repr(wanted) if wanted else 'yet'}"
    known = ", ".join(f"{title!r} ({key})" for key, title in titles.items()) or "none"
    raise InputError(f"Your Prolific account {problem}. Name one with prolific.{what} or --{what}. It has: {known}.")


def _own_project(client: ProlificClient, workspace: str) -> str:
    found = next((key for key, title in client.projects(workspace).items() if title == _PROJECT), None)
    return found or client.create_project(workspace, _PROJECT)


def _check_funds(quoted: ProlificQuote) -> None:
    if quoted.total.cents > quoted.limit.cents:
        raise InputError(
            f"With fees and VAT, Prolific will charge {quoted.total}, and only {quoted.limit} is left to spend. "
            "Raise the study's cap, or add to the account with `crowdjury market fund`."
        )
    if quoted.total.cents > quoted.balance.cents:
        raise InputError(f"This needs {quoted.total}, and the Prolific workspace has {quoted.balance}. Add to it.")
