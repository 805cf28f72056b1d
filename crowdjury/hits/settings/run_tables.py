"""The tables that say how a study is run: who works, for what pay, on how many votes, and where."""

import math
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from crowdjury.hits.keys import TomlTable, key
from crowdjury.hits.settings.values import Amount, Country, NumberOrAll, Share, Url


class Pay(TomlTable):
    """Money."""

    reward: Amount | None = key(
        None, "Pay for judging one page. Default: its time at the hourly target, and at least 0.10.", "0.10"
    )
    cap: Amount | None = key(None, "Never spend more, refills and bonuses included. Default: 1.5 x the plan.", "50.00")
    seconds_per_answer: float | None = key(
        None, "How long one answer takes, besides reading a long text. Default: by the kind of question.", 2.4, gt=0
    )
    hourly_target: Amount = key("15.00", "The hourly wage that you mean to pay.")
    minutes_allowed: int | None = key(
        None, "Time to finish a page. Default: four times its work, and at least 20.", 20, ge=1, le=10_080
    )


class Workers(TomlTable):
    """Who may take part."""

    countries: list[Country] = key(["US", "CA", "GB"], "Where workers live; [] admits everyone.", max_length=30)
    min_approval: int = key(99, "The lowest share of approved work, in percent.", ge=0, le=100)
    min_approved_hits: int = key(0, "Newcomers read 100% until their 100th HIT; this keeps them out.", ge=0)
    test: str | Literal[False] | None = key(
        None, "The qualification test, a table of item, output, label. A live run needs one, or false.", "test.csv"
    )
    pass_percent: int = key(80, "The share of test questions to get right.", ge=1, le=100)
    max_share: float | None = key(None, "The largest share of the pages that one person may do.", 0.2, gt=0, le=1)

    def most_pages(self, ordered: int) -> int | None:
        """Return how many of the pages ordered one person may do, or None without a cap."""
        return None if self.max_share is None else max(math.floor(round(self.max_share * ordered, 6)), 1)


class Reservation(TomlTable):
    """Items that are kept to named people."""

    where: dict[str, str] = Field(min_length=1)
    people: list[str] = Field(min_length=1)

    def covers(self, item: str, columns: Mapping[str, str]) -> bool:
        facts = {**columns, "item": item}
        return all(facts.get(column) == value for column, value in self.where.items())

    def admits(self, name: str) -> bool:
        return name.casefold() in (person.strip().casefold() for person in self.people)


class Lab(TomlTable):
    """Who does what, among the colleagues that you name to `crowdjury lab`."""

    people_per_page: NumberOrAll = key(
        "all", 'With "all", everyone does everything. With a number, the pages are split evenly.'
    )
    shared: Share = key(0.2, "When the pages are split, the share of them that everyone does, to measure agreement.")
    only: list[Reservation] = key(
        [], 'Keep items to some people, by a column or `item`, as [{ where = { language = "de" }, people = ["ann"] }].'
    )


class Quality(TomlTable):
    """Rules for excluding a worker. A consistent minority view is never one."""

    checks: str | None = key(None, "Known answers to hide on pages: a table of item, output, label.", "checks.csv")
    checks_per_page: int = key(2, "How many of them one page holds.", ge=1, le=20)
    check_error_rate: float = key(0.1, "The share of checks that an honest worker may miss.", gt=0, lt=0.5)
    min_seconds_per_answer: float = key(0.5, "Anything faster is implausible; 0 turns the rule off.", ge=0)
    exclude_guessers: bool = key(True, "Replace a worker whose votes say no more than guessing or one fixed answer.")
    pay_excluded: bool = key(True, "Set to false to reject an excluded worker's unpaid work.")


class Collect(TomlTable):
    """How many votes to buy. `plan` shows what each way is expected to save."""

    votes: int = key(3, "Votes for each output.", ge=1, le=1000)
    way: Literal["fixed", "thrifty", "adaptive"] = key("fixed", "fixed, thrifty or adaptive.")
    budget: float = key(2.5, "For adaptive: the most votes for the average output.", ge=1)
    max_votes: int = key(7, "For adaptive: the most votes for one output.", ge=1)
    until: Literal["all", "decided", "width", "best"] = key(
        "all", "all; decided (the ranking is settled); best (drop the systems that cannot win); or width."
    )
    margin: float | None = key(None, 'With until = "best": a leader this close to the best will do.', 2, gt=0)
    top: int = key(1, 'With until = "best": how many top places to find.', ge=1)
    width: float | None = key(None, 'With until = "width": the widest interval that will do.', 10, gt=0)
    wave: int | None = key(None, "Items to publish at a time while stopping early. Default: it grows.", 5, ge=1)
    judge_scores: str | None = key(None, "An automatic judge: a table of item, system, output, score.", "judge.csv")
    sample: int | None = key(None, "Have people judge only this many items, chosen at random.", 40, ge=2)
    stall_minutes: float = key(10, "`run` explains what holds it up after this long without an answer.", gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.until == "width") != (self.width is not None):
            raise ValueError('width and until = "width" go together. Set both or neither.')
        if self.until != "best" and (self.margin is not None or self.top != 1):
            raise ValueError('margin and top have no effect unless until = "best". Set that, or remove them.')
        if self.way == "adaptive" and self.until != "all":
            raise ValueError(
                f'until = "{self.until}" needs verdicts that stay put, and adaptive ones move as votes arrive. '
                'Set way = "thrifty", or until = "all".'
            )
        if self.way == "adaptive" and self.budget > self.max_votes:
            raise ValueError(f"budget must lie between 1 and max_votes ({self.max_votes}) votes an output.")
        if self.judge_scores and (not self.sample or self.until != "all"):
            raise ValueError('judge_scores needs sample, and until = "all".')
        return self


class Live(TomlTable):
    """Where `--live` publishes."""

    recruiter: Literal["invite", "prolific", "lab"] = key(
        "invite", "invite (links that you hand out), prolific, or lab (colleagues whom you name)."
    )
    public_url: Url | None = key(None, "The address at which workers reach this machine.", "https://jury.example.org")
    endpoint: Url | None = key(None, "A remote market, in place of the embedded one.", "https://market.example.org")
    currency: str = key("USD", "The currency of every amount in this file.", pattern="^[A-Z]{3}$")


class Prolific(TomlTable):
    """Used when live.recruiter is "prolific". The token goes in the PROLIFIC_TOKEN environment variable."""

    sitting_minutes: int = key(10, "The length of one paid sitting.", ge=1, le=240)
    workspace: str | None = key(None, "The workspace that pays, if you have several.", "My workspace")
    project: str | None = key(None, "The project to file the study under.", "My project")
    signed_urls: bool = key(False, "Verify Prolific's signed study URL, where your workspace has it.")


class Simulate(TomlTable):
    """The crowd of `run --simulate`."""

    truth: str | None = key(None, "True labels: item, output, label. Without them verdicts are made up.", "truth.csv")
    workers: int = key(12, "People who meet the filters. One more per filter comes to be turned away.", ge=1, le=5000)
    accuracy: tuple[Share, Share] = key((0.88, 0.99), "The least and the most accurate honest worker.")
    careless: Share = key(0.0, "The share who pass the test and then answer at random.")
    dropout: Share = key(0.0, "The share who abandon a page and never return.")
    seed: int = key(0, "Seeds the crowd.")


class Storage(TomlTable):
    """Where answers are kept. Default: SQLite, in this folder's .crowdjury."""

    database: Url | None = key(None, "A PostgreSQL URL without its password.", "postgresql://me@localhost/studies")
    id: str = key("study", "Tells this study from others in the same PostgreSQL database.")
