"""Orders: the work that a study on Prolific is to be made for, and the operator's options."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from crowdjury.errors import InputError
from crowdjury.market.pay import accounts
from crowdjury.market.prolific.work import demand, pricing
from crowdjury.market.prolific.work.audience import Audience, answer_keys_for, audience_of
from crowdjury.market.prolific.work.pricing import Workload
from crowdjury.market.questions import answer_key
from crowdjury.market.store import Market
from crowdjury.market.work import deadlines

_USUAL_OVER_MINIMUM = 1.5  # Prolific recommends $12 an hour, and requires $8


@dataclass(frozen=True)
class ProlificOptions:
    """How to recruit. `workspace` and `project` are titles or ids, and `api` overrides PROLIFIC_API_URL."""

    minutes: int = 10
    workspace: str | None = None
    project: str | None = None
    signed_urls: bool = False
    requester: str | None = None
    api: str | None = None


@dataclass(frozen=True)
class Order:
    """Work for one audience, which becomes one study on Prolific.

    A `whole` order describes all of the requester's work, published or not and done or not. The price that it was
    first given stands, and HITs that it has withdrawn are expected to open again.
    """

    title: str
    description: str
    audience: Audience
    rounds: Sequence[Workload]
    test_questions: int
    whole: bool = False
    practice_seconds: float = 0


def open_orders(market: Market, requester: str | None, seconds: float | None) -> list[Order]:
    """Return a requester's open HITs as orders. Without `seconds`, a HIT is taken to pay Prolific's usual rate."""
    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        account = accounts.find(tx, requester)
        by_audience, refusals = demand.open_work(tx, account.id)
        if refusals or not by_audience:
            raise InputError(refusals[0] if refusals else f"{account.name} has no open HITs. Publish some first.")
        cents_a_second = pricing.minimum_hourly(account.currency) * _USUAL_OVER_MINIMUM / 3600
        orders = []
        for work in by_audience.values():
            hits: Counter[tuple[int, int]] = Counter()
            for part in work:
                hits[part.people, part.terms.reward] += part.hits
            rounds = [
                Workload(count, people, reward, seconds or pricing.weight(reward) / cents_a_second)
                for (people, reward), count in hits.items()
            ]
            keys = {key for part in work for key in answer_keys_for(tx, part.terms.requirements)}
            questions = sum(len(answer_key.read(key).options) for key in keys)
            terms = work[0].terms
            orders.append(Order(terms.title, terms.description, audience_of(terms.requirements), rounds, questions))
    return orders
