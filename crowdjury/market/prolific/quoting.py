"""All that is checked and shown before money is spent on Prolific, and the decision to spend it."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import httpx

from crowdjury.errors import InputError, ServiceError
from crowdjury.market import accounts, deadlines
from crowdjury.market.prolific import books, demand, pricing, recruiter, sittings, tables
from crowdjury.market.prolific.audience import Audience, audience_of, tests_for
from crowdjury.market.prolific.client import LIVE, Client, address, connect, is_loopback
from crowdjury.market.prolific.pricing import Price, Round, with_fees
from crowdjury.market.questions import form
from crowdjury.market.store import Market, Row, new_id
from crowdjury.money import Money

_PROJECT = "crowdjury"


@dataclass(frozen=True)
class Options:
    """`workspace` and `project` are titles or ids. `api` is where Prolific is, if not where the environment says."""

    minutes: int = 10
    workspace: str | None = None
    project: str | None = None
    signed_urls: bool = False
    requester: str | None = None
    api: str | None = None


@dataclass(frozen=True)
class Order:
    """Work for one audience, which becomes one study on Prolific.

    A `whole` order describes all of the work, done or not, so the price that it was first given stands.
    """

    title: str
    description: str
    audience: Audience
    rounds: Sequence[Round]
    test_questions: int
    whole: bool = False


@dataclass(frozen=True)
class Line:
    """An order with its price. One that `resumes` earlier recruiting keeps that price, for the work now open."""

    order: Order
    price: Price
    places: int
    filters: list[dict[str, Any]]
    eligible: int
    resumes: bool


@dataclass(frozen=True)
class Quote:
    """The cost of the places that the work needs if everyone finishes. `limit` is all that the account can cover."""

    lines: Sequence[Line]
    pay: Money
    fees: Money
    total: Money
    limit: Money
    balance: Money
    workspace: str
    project: str | None
    terms: dict[str, Any]  # the columns that its campaigns share

    def __str__(self) -> str:
        where = "Prolific" if self.terms["api"] == LIVE else f"the stand-in for Prolific at {self.terms['api']}"
        text = [f"Recruiting on {where}, from the workspace {self.workspace!r} ({self.balance} available)."]
        for line in self.lines:
            price, work = line.price, line.order.rounds[-1]
            pay, hourly = (Money(cents, self.pay.currency) for cents in (price.pay, price.pay * 60 // price.minutes))
            people = f"{line.eligible:,}" if line.eligible else "Fewer than 25"
            places = f"{line.places:,} {'more ' * line.resumes}sittings of {price.minutes} min"
            text += [
                f"  {line.order.title}: {places} at {pay} ({hourly} an hour), "
                f"each up to {price.holds(work.reward):,} HITs of {work.seconds:.0f} s.",
                f"  {people} people are eligible ({line.order.audience.name}).",
            ]
        return "\n".join([
            *text,
            f"Prolific will charge {self.total}: {self.pay} in pay, which includes the HITs' rewards, and {self.fees} "
            "in fees and VAT.",
            f"Refills, bonuses and people who fail the test add to that, but never past {self.limit}.",
        ])  # fmt: skip


def open_orders(market: Market, requester: str | None, seconds: float | None) -> list[Order]:
    """Return a requester's open HITs as orders. Without `seconds`, a HIT is taken to pay Prolific's usual rate."""
    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        account = accounts.find(tx, requester)
        by_audience, refusals = demand.open_work(tx, account.id)
        if refusals or not by_audience:
            raise InputError(refusals[0] if refusals else f"{account.name} has no open HITs. Publish some first.")
        usual = pricing.minimum_hourly(account.currency) * 1.5 / 3600
        orders = []
        for work in by_audience.values():
            hits: dict[tuple[int, int], int] = {}
            for part in work:
                hits[part.people, part.terms.reward] = hits.get((part.people, part.terms.reward), 0) + part.hits
            rounds = [
                Round(n, people, reward, seconds or pricing.weight(reward) / usual)
                for (people, reward), n in hits.items()
            ]
            tests = {test for part in work for test in tests_for(tx, part.terms.requirements)}
            questions = sum(bool(part.identifier) for test in tests for part in form.read(test))
            terms = work[0].terms
            orders.append(Order(terms.title, terms.description, audience_of(terms.requirements), rounds, questions))
    return orders


def quote(market: Market, orders: Sequence[Order], options: Options) -> Quote:
    """Check the token, the public URL, the currency, the filters and both balances. Nothing is spent or created."""
    api = options.api or address()
    client = connect(api, market.clock, sandbox=market.settings.sandbox)
    if other := next((c.api for c in recruiter.campaigns(market) if (c.api == LIVE) != (api == LIVE)), None):
        raise InputError(
            f"This market has recruited from {other}, and a stand-in's people must not mix with Prolific's. "
            "Check PROLIFIC_API_URL, or use a new study folder or market database."
        )
    with market.transaction(write=False) as tx:
        account = accounts.find(tx, options.requester)
    workspaces = client.workspaces()
    workspace = _choose("workspace", workspaces, options.workspace)
    project = options.project and _choose("project", client.projects(workspace), options.project)
    balance, currency = client.balance(workspace)
    if currency != account.currency:
        raise InputError(
            f"The Prolific workspace {workspaces[workspace]!r} pays in {currency}, but this work is priced in "
            f"{account.currency}. Nothing is converted: price it in {currency}, or choose another workspace."
        )
    pricing.minimum_hourly(currency)
    _check_url(market, api)
    terms = {"requester_id": account.id, "api": api, "public_url": market.url, "workspace": workspace}
    terms["signed"] = options.signed_urls
    lines = [_line(market, client, order, options, terms, currency) for order in orders]
    markup = math.ceil(client.price(10_000, 100) / 100 - 10_000)
    pay = sum(line.places * line.price.pay for line in lines)
    total = sum(with_fees(line.places * line.price.pay, markup) for line in lines)
    limit = account.available + account.held
    amounts = {"pay": pay, "fees": total - pay, "total": total, "limit": limit, "balance": balance}
    money = {name: Money(cents, currency) for name, cents in amounts.items()}
    quoted = Quote(lines, workspace=workspaces[workspace], project=project, terms=terms | {"markup": markup}, **money)
    # A campaign that goes on has part of its money set aside already, and opens only the places that it can cover.
    if not any(line.resumes for line in lines):
        _check_funds(quoted)
    return quoted


def start(market: Market, agreed: Quote) -> None:
    """Record the decision to recruit, once however often it is made. Places open as the market finds open work."""
    terms = agreed.terms
    client = connect(terms["api"], market.clock, sandbox=market.settings.sandbox)
    with recruiter.exclusive(market):
        project = agreed.project or _own_project(client, terms["workspace"])
        for line in agreed.lines:
            order, same = line.order, _going_on(market, line.order, terms)
            with market.transaction() as tx:
                # A published study cannot change its URL, so a new address means a new study in its place.
                tx.run(
                    "UPDATE market_prolific_campaign SET state = 'finished'"
                    " WHERE requester_id = :requester AND audience = :audience",
                    requester=terms["requester_id"],
                    audience=order.audience.name,
                )
                if same and sittings.price_of(same) == line.price:
                    tx.update(tables.Campaign, same.id, state="recruiting", may_restart=True, checked=0, problem=None)
                    continue
                wording = {"title": order.title, "description": order.description, "audience": order.audience.name}
                new = {"id": f"crowdjury-{new_id(12)}", "created": tx.now, "filters": json.dumps(line.filters)}
                tx.insert(tables.Campaign, project=project, **new, **wording, **terms, **asdict(line.price))


def _line(market: Market, client: Client, order: Order, options: Options, terms: dict[str, Any], currency: str) -> Line:
    workspace = terms["workspace"]
    filters = order.audience.filters(client.filters(workspace))
    eligible = client.eligible(workspace, filters)
    earlier = [
        campaign
        for campaign in recruiter.campaigns(market)
        if (campaign.requester_id, campaign.audience) == (terms["requester_id"], order.audience.name)
        and (campaign.study_id if order.whole else campaign.state != "finished")
    ]
    if earlier:
        with market.transaction(write=False) as tx:
            current = books.read(tx, earlier[-1].id)
            work = demand.open_work(tx, terms["requester_id"])[0].get(order.audience.name, [])
        return Line(order, current.price, replace(current, work=work).people_needed, filters, eligible, True)
    minimum = client.minimum_hourly(workspace, currency)
    price = pricing.price(
        order.rounds, minutes=options.minutes, test_questions=order.test_questions, minimum_hourly=minimum
    )
    return Line(order, price, price.places(order.rounds), filters, eligible, False)


def _going_on(market: Market, order: Order, terms: dict[str, Any]) -> Row:
    wanted = {name: value for name, value in terms.items() if name != "markup"} | {"audience": order.audience.name}
    unfinished = (campaign for campaign in recruiter.campaigns(market) if campaign.state != "finished")
    return next((campaign for campaign in unfinished if wanted.items() <= campaign._asdict().items()), None)


def _choose(what: str, titles: dict[str, str], wanted: str | None) -> str:
    matches = [key for key, title in titles.items() if wanted in (None, key, title)]
    if len(matches) == 1:
        return matches[0]
    problem = f"has several {what}s that fit" if matches else f"has no {what} {wanted or 'yet'!r}"
    known = ", ".join(f"{title!r} ({key})" for key, title in titles.items()) or "none"
    raise InputError(f"Your Prolific account {problem}. Name one with prolific.{what} or --{what}. It has: {known}.")


def _own_project(client: Client, workspace: str) -> str:
    found = next((key for key, title in client.projects(workspace).items() if title == _PROJECT), None)
    return found or client.create_project(workspace, _PROJECT)


def _check_funds(quoted: Quote) -> None:
    if quoted.total.cents > quoted.limit.cents:
        raise InputError(
            f"With fees and VAT, Prolific will charge {quoted.total}, and only {quoted.limit} is left to spend. "
            "Raise the study's cap, or add to the account with `crowdjury market fund`."
        )
    if quoted.total.cents > quoted.balance.cents:
        raise InputError(f"This needs {quoted.total}, and the Prolific workspace has {quoted.balance}. Add to it.")


def _check_url(market: Market, api: str) -> None:
    url = market.url or ""
    if not url or (api == LIVE and (is_loopback(url) or not url.startswith("https://"))):
        raise InputError(
            "Prolific's participants need a public https:// address for this market. "
            "Set live.public_url in study.toml, or serve the market with --public-url."
        )
    try:
        reply = httpx.get(
            f"{url}/prolific/ready/{market.seal('prolific ready')}", timeout=15, trust_env=not is_loopback(url)
        )
    except httpx.HTTPError as error:
        raise ServiceError(
            f"{url} does not answer ({error}). Point it at {market.settings.url}, then try again."
        ) from None
    if market.seal("prolific reached") not in reply.text:
        raise ServiceError(
            f"{url} answers with status {reply.status_code}, but not as this market. Point it at {market.settings.url}."
        )
    if not (reply.json()["token"] or market.settings.sandbox):
        raise InputError(
            "The market was started without PROLIFIC_TOKEN, so it could not check who arrives. "
            "End it with `crowdjury market stop`, and start it again with the token set."
        )
