"""What happened in one run of a study: all that the report and the export need to know."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import pandas as pd

from crowdjury.money import Money


@dataclass(frozen=True)
class Accounts:
    """Money and time as measured. A wage is None until some work has been timed."""

    rewards: Money
    bonuses: Money
    fees: Money
    cap: Money
    reward_per_hit: Money
    hits: int
    assignments: int
    rejected: int
    working_hours: float
    hourly_wage: Money | None
    median_hourly_wage: Money | None
    target_hourly_wage: Money


@dataclass(frozen=True)
class Protocol:
    """How people were chosen and what they were told."""

    recruiter: str  # a phrase, such as "personal invitations to a self-hosted market"
    countries: tuple[str, ...]
    min_approval: int
    min_approved_hits: int
    test_questions: int  # 0 where no test was set
    test_pass_percent: int
    tests_passed: int | None  # None where the service does not say
    tests_failed: int | None
    instructions: str
    question: str
    consent: str
    exclusion_rules: tuple[str, ...]  # one sentence each


@dataclass(frozen=True)
class Record:
    """One run. Workers appear under pseudonyms unless the caller asked for their ids.

    An *entry* is one thing put to workers. Text that several outputs of an item share is one entry, whose
    votes are credited to each of them; count it once for agreement, worker quality and position bias.

    `outputs` has a row for every sampled output, judged or not: `item`, `system`, `output` (its number within
    the item and system, as text), `text`, `rank` (its item's place in the publishing order, from 0), and
    `judge_score` where the study has an automatic judge.

    `votes` has a row for every vote and every output that it is credited to: `item`, `entry`, `worker`, `label`,
    `position` (on that worker's page, from 1), `page_size`, `nth` (among the entry's valid votes, from 1) and
    `excluded` (true for the votes of excluded workers, which no table counts; their `nth` is 0). The other
    columns follow `scale`:

    - binary: `system`, `output`; the label is 1 for acceptable and 0 for not.
    - rating: `system`, `output`, `criterion`; the label is a number.
    - choice: `system_a`, `system_b`, `output_a`, `output_b`, `left` ("a" or "b": the one shown first); the label is
      "a", "b" or "tie".

    `workers` has `worker`, `pages`, `seconds`, `paid` (cents), `checks`, `checks_failed`, `excluded`, `reason`,
    `flags` (comma-separated) and `overruled`. `written` has `item`, `worker`, `text`.
    """

    title: str
    test_set: str
    task: str
    scale: Literal["binary", "rating", "choice"]
    run: str  # "live", "sandbox", "simulated" or an endpoint's name
    origin: Literal["live", "sandbox", "simulated"]
    seed: int
    votes_per_output: int
    outputs: pd.DataFrame
    votes: pd.DataFrame
    workers: pd.DataFrame
    accounts: Accounts
    protocol: Protocol
    started: datetime
    last_answer: datetime | None
    finished: bool
    synthetic_truth: bool = False  # a simulated crowd that had no true labels to go by
    way: Literal["fixed", "thrifty", "adaptive"] = "fixed"
    until: Literal["all", "decided", "width"] = "all"
    width: float | None = None  # the interval width asked for, in the score's own units
    stopped_early: bool = False
    rating_range: tuple[float, float] | None = None
    written: pd.DataFrame | None = None  # what workers wrote, in a write-then-judge study
    human_system: str | None = None  # the system that holds what workers wrote
    all_outputs: pd.DataFrame | None = None  # `item`, `system`, `text`: sampled or not, for automatic metrics
    references: pd.DataFrame | None = None  # `item`, `reference`
    metrics: tuple[str, ...] = ()
    amendments: tuple[str, ...] = ()  # each change since the first publish, overrules included, as a sentence
    settings: Mapping[str, object] = field(default_factory=dict)  # the frozen study file
