"""How a run was conducted: what it cost, and how its workers were chosen and instructed.

A field with a default is missing from the bundles of release 0.1.0. None then means that the fact is not known.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from crowdjury.money import Money


@dataclass(frozen=True)
class PageRewards:
    """The rewards of one stage's submitted pages, without those that were rejected."""

    pages: int
    least: Money
    most: Money
    total: Money


@dataclass(frozen=True)
class SittingPrice:
    """What a recruiter offered for a full sitting, and how many sittings were begun at that price."""

    pay: Money
    minutes: int
    sittings: int


@dataclass(frozen=True)
class RecruitedPay:
    """The pay of people who came through a recruiter, which pays by the sitting and not by the page."""

    prices: tuple[SittingPrice, ...]
    people: int  # who earned anything
    people_without_work: int  # those of them who submitted no page, and so are not among the run's workers
    pay_without_work: Money
    owed: Money  # the part of all the pay that has not reached them yet


@dataclass(frozen=True)
class Accounts:
    """Money and time as measured. A wage is None until some work has been timed.

    Workers get `rewards` and `bonuses`, and the service gets `fees`.
    """

    rewards: Money
    bonuses: Money
    fees: Money
    cap: Money
    reward_per_hit: Money  # the mean offer for a full page of judging
    hits: int
    assignments: int
    rejected: int
    working_hours: float
    hourly_wage: Money | None
    median_hourly_wage: Money | None
    target_hourly_wage: Money
    judging: PageRewards | None = None
    writing: PageRewards | None = None
    recruited: RecruitedPay | None = None
    fees_include_pay: bool = False  # a recruiter's charges are known only as one sum

    @property
    def pay(self) -> Money:
        return Money(self.rewards.cents + self.bonuses.cents, self.rewards.currency)

    @property
    def total(self) -> Money:
        return Money(self.pay.cents + self.fees.cents, self.rewards.currency)


@dataclass(frozen=True)
class PageShapes:
    """The pages of judging that someone submitted. Each pair is the least and the most on one page."""

    items: tuple[int, int]  # hidden checks apart
    checks: tuple[int, int]
    minutes_allowed: tuple[int, int]


@dataclass(frozen=True)
class PracticeFacts:
    """The unscored pages that opened a study, and how many people did them all."""

    pages: int
    people: int | None = None  # None where that is not known


@dataclass(frozen=True)
class Protocol:
    """How people were chosen and what they were told."""

    recruiter: str  # a phrase, such as "personal invitations to a self-hosted market"
    countries: tuple[str, ...]
    min_approval: int
    min_approved_hits: int
    test_questions: int  # 0 where no test was set
    test_pass_percent: int
    tests_passed: int | None  # people, by their final score; None where the service does not say
    tests_failed: int | None
    instructions: str
    question: str
    consent: str
    exclusion_rules: tuple[str, ...]  # one sentence each
    tests_passed_on_retry: int | None = None  # those of `tests_passed` whose first try was no pass
    excluded_for: Mapping[str, int] = field(default_factory=dict)  # workers, by a phrase such as "for guessing"
    outputs_left_out: int | None = None  # by sampling, from the items that people were to see
    items_left_out: int | None = None
    pages: PageShapes | None = None
    own_template: bool | None = None  # the researcher's template decided what a page of judging showed
    language: str | None = None  # of the pages, as a code such as "de"
    own_catalogue: bool = False  # the researcher supplied the translation of the pages' fixed texts
    practice: PracticeFacts | None = None
    page_holds: Literal["outputs", "item", "document"] = "outputs"
    media_rules: tuple[str, ...] = ()  # what the pages required of listening or viewing, one sentence each


@dataclass(frozen=True)
class LabFacts:
    """How a study among unpaid colleagues was shared out."""

    people: int
    people_per_page: int | None  # None where everyone was given every page
    shared_pages: int  # given to everyone
    pages: int
    revised_answers: int
