"""How HITs are bundled into sittings, and what a sitting pays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from crowdjury.errors import InputError
from crowdjury.money import hourly_wage, pay_for

MINIMUM_HOURLY = {"USD": 800, "GBP": 600}  # Prolific's 2026 minimum; a quote asks for the current one
HIGHEST_MARKUP = 5136  # hundredths of a percent: the corporate fee of 42.8%, and 20% VAT on it
_CONSENT_SECONDS = 60  # with the instructions
_QUESTION_SECONDS = 10
_SLOW_READER_SECONDS = 5 * 60


@dataclass(frozen=True)
class Workload:
    """`hits` HITs, each to be done by `people` people in about `seconds`, for `reward` cents."""

    hits: int
    people: int
    reward: int
    seconds: float


@dataclass(frozen=True)
class Price:
    """A sitting of `minutes` pays `pay` cents and holds HITs whose rewards add up to at most `worth`."""

    pay: int
    minutes: int
    worth: int
    minimum_hourly: int

    def holds(self, reward: int) -> int:
        """Return how many HITs with this reward fill a sitting. One that is too dear for it gets one to itself."""
        return max(1, self.worth // weight(reward))

    def places(self, rounds: Sequence[Workload]) -> int:
        return sum(work.people * math.ceil(work.hits / self.holds(work.reward)) for work in rounds)

    @property
    def hourly(self) -> int:
        return hourly_wage(self.pay, self.minutes * 60)

    @property
    def last_call(self) -> int:
        """Seconds after which no new HIT is offered, since the pay would fall below Prolific's hourly minimum."""
        return self.pay * 3600 // self.minimum_hourly

    @property
    def minutes_allowed(self) -> int:
        """Prolific's least time limit, counted from the last call so that nobody times out on our account."""
        return math.ceil(self.last_call / 60 + 2 + 2 * self.minutes + 2 * math.sqrt(self.minutes))

    def for_time(self, seconds: float) -> int:
        """Return the pay for part of a sitting, by the started minute."""
        minutes = min(self.minutes, max(1, math.ceil(seconds / 60)))
        return math.ceil(self.pay * minutes / self.minutes)

    def seconds_for(self, cents: int) -> int:
        """Return the time that this much of a sitting's pay buys."""
        return math.ceil(cents * self.minutes * 60 / self.pay)

    def slowest_seconds(self, reward: int) -> int:
        """Return how long a slow person may take over consent, the test and one HIT: twice their allowance."""
        return max(_SLOW_READER_SECONDS, self.seconds_for(2 * (self.pay - self.worth + reward)))

    def shortened(self, worth: int) -> "Price":
        """Return the shortest sitting at this hourly rate that holds consent, the test and HITs of this `worth`."""
        opening = self.pay - self.worth
        seconds = self.seconds_for(opening + worth)
        pay = self.for_time(seconds)
        return Price(pay, min(self.minutes, math.ceil(seconds / 60)), pay - opening, self.minimum_hourly)


def weight(reward: int) -> int:
    """Return how much of a sitting's worth a HIT uses. One without a reward still takes time."""
    return max(1, reward)


def with_fees(cents: int, markup: int) -> int:
    """Add fee and VAT, rounding up: Prolific does not say how it rounds."""
    return cents + math.ceil(Fraction(cents * markup, 10_000))


def minimum_hourly(currency: str) -> int:
    if currency not in MINIMUM_HOURLY:
        raise InputError(f"Prolific pays in USD or GBP, and this work is priced in {currency}. Change its currency.")
    return MINIMUM_HOURLY[currency]


def price(
    rounds: Sequence[Workload], *, minutes: int, test_questions: int, minimum_hourly: int, practice_seconds: float = 0
) -> Price:
    """Price a sitting of at most `minutes`, or of one HIT where that takes longer.

    Consent, practice and the test are paid at the HITs' own hourly rate, and that rate is raised to `minimum_hourly`.
    Sittings are shortened until the work divides evenly, so that the last people are not paid for an empty one.
    """
    opening = _CONSENT_SECONDS + practice_seconds + _QUESTION_SECONDS * test_questions
    rate = min(weight(work.reward) / work.seconds for work in rounds)
    most = round((minutes * 60 - opening) * rate, 6)
    worth = 0
    for work in rounds:
        sittings = math.ceil(work.hits / max(1, most // weight(work.reward)))
        worth = max(worth, math.ceil(work.hits / sittings) * weight(work.reward))
    working = max(worth // weight(work.reward) * work.seconds for work in rounds)
    length = math.ceil(round((opening + working) / 60, 6))
    pay = max(worth + opening * rate, length * 60 * rate, pay_for(length * 60, minimum_hourly))
    return Price(math.ceil(round(pay, 6)), length, worth, minimum_hourly)


def highest_cost(
    rounds: Sequence[Workload], *, currency: str, minutes: int, test_questions: int, practice_seconds: float = 0
) -> int:
    """Return what the sittings for `rounds` cost at Prolific's highest fee and VAT."""
    sitting = price(
        rounds,
        minutes=minutes,
        test_questions=test_questions,
        practice_seconds=practice_seconds,
        minimum_hourly=minimum_hourly(currency),
    )
    return with_fees(sitting.places(rounds) * sitting.pay, HIGHEST_MARKUP)
