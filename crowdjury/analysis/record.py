"""The record of a run: its questions, outputs, votes and accounts, as the report and the export need them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

import pandas as pd

from crowdjury.analysis.conduct import Accounts, LabFacts, Protocol
from crowdjury.analysis.judges.judge import Judge

ClaimSetting = Literal["auto", "these-raters", "new-raters"]
Subject = Literal["output", "pair", "set", "item", "page"]


@dataclass(frozen=True, kw_only=True)
class ListenerScreen:
    """MUSHRA's rule: remove whoever rates the hidden reference under `least` on more than `share` of their trials."""

    reference: str  # the system that holds the hidden reference
    least: float = 90
    share: float = 0.15


@dataclass(frozen=True, kw_only=True)
class Measure:
    """How one question of a form is scored.

    `scale` names a scorer: "binary", "categorical", "rating" or another key of `scorers.SCORERS`.
    `labels` maps each option that was offered, in order, to its description, which may be empty. For a rating its
    keys are the described points, such as "1".
    """

    name: str = ""  # empty for a preset's only question
    prompt: str = ""
    scale: str
    about: Subject = "output"
    rating_range: tuple[float, float] | None = None
    lower_is_better: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    optional: bool = False
    condition: str = ""  # completes "asked only when ...", such as "acceptable was answered no"
    decides: bool = True  # early stopping waits for this question
    settings: Mapping[str, object] = field(default_factory=dict)  # its scorer's own, such as weights, as JSON values
    screen: ListenerScreen | None = None

    @property
    def required(self) -> bool:
        """Whether every worker who saw a unit had to answer, so that a missing vote is still to come."""
        return not (self.optional or self.condition)


@dataclass(frozen=True, kw_only=True)
class Record:
    """One run. Workers appear under pseudonyms unless the caller asked for their ids.

    A *unit* is one thing put to workers. Text that several outputs of an item share is one unit, whose votes are
    credited to each of them; count it once for agreement, worker quality and position bias.

    `outputs` has a row for every sampled output, judged or not: `item`, `system`, `output` (its number within
    the item and system, as text), `text`, `rank` (its item's place in the publishing order, from 0), and
    `judge_score` where the study has an automatic judge.

    `items` has `item`, `input`, `document` where there is one, and the user's own item columns.

    Where an output or an input is a file, `format` or `input_format` is "audio", "image" or "video", its `text` or
    `input` is the path as the user wrote it, and `media` says where that file is now.

    `votes` has a row for every answered question and every output that it is credited to: `item`, `unit` (its
    stable id, as text), `criterion` (the question's name; absent where the only question has none), `worker`,
    `label`, `position` (on that worker's page, from 1), `page_size`, `nth` (among the unit's valid votes, from 1)
    and `excluded` (true for the votes of excluded workers, which no score counts; their `nth` is 0). A question
    that was skipped or not asked has no row. The other columns follow what the question is about, and are missing
    in the rows of other questions:

    - an output: `system`, `output`.
    - a pair: `system_a`, `system_b`, `output_a`, `output_b`, `left` ("a" or "b": the one shown first).
    - a set: `systems`, `outputs` and `shown` (their indices in the order seen), each a JSON array as text.
    - an item or a page: none.

    The label follows the question's scale: 1 or 0 (binary), an option (categorical), a JSON array of options as
    text (multiple), a number (rating), "a", "b" or "tie" (choice), or what was written (text). Spans, and
    the answers on a set, are JSON as text.

    In a run that has grown, `addition` is the one that the unit came with, or 0. `rejudged` then has the votes on
    earlier outputs that were judged again, which credit no system: `item`, `unit` (the earlier one), `criterion`,
    `worker`, `label`, `nth`, `excluded` and `addition`.

    `responses` has every paid answer as entered, checks and surplus votes included: `page`, `worker`, `item`,
    `unit`, `role`, `question`, `value` (any JSON value) and `counted`. `fields` has the extra fields that a custom
    template posted: `page`, `worker`, `item`, `field` and `value`.

    `workers` has `worker`, `pages`, `seconds`, `paid` (cents), `checks`, `checks_failed`, `excluded`, `reason`,
    `flags` (comma-separated) and `overruled`. `written` has `item`, `worker`, `text`.
    """

    title: str
    test_set: str
    task: str
    questions: tuple[Measure, ...]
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
    items: pd.DataFrame | None = None
    rejudged: pd.DataFrame | None = None
    responses: pd.DataFrame | None = None
    fields: pd.DataFrame | None = None
    revisions: pd.DataFrame | None = None  # replaced answers: as in `responses`, and when `given` and `replaced`
    notes: pd.DataFrame | None = None  # annotators' notes: `page`, `worker`, `item`, `flagged`, `comment`, `at`
    adjudications: pd.DataFrame | None = None  # the researcher's answers: `item`, `unit`, `criterion`, `label`, `at`
    media: Mapping[str, Path] = field(default_factory=dict)  # never exported
    lab: LabFacts | None = None  # set for a study among unpaid colleagues
    claim: ClaimSetting = "auto"  # whom the intervals speak for; "auto" goes by the number of workers
    by: tuple[str, ...] = ()  # columns of `items` to show the scores by
    synthetic_truth: bool = False  # a simulated crowd that had no true labels to go by
    way: Literal["fixed", "thrifty", "adaptive"] = "fixed"
    until: Literal["all", "decided", "width", "best"] = "all"
    width: float | None = None  # the interval width asked for, in the score's own units
    wave: int | None = None  # items between two looks of a study that may stop early
    margin: float = 0.0  # a gap that is too small to wait for
    top: int = 1  # how many of the best systems `until = "best"` looks for
    stopping_rule: Literal["group-sequential", "betting"] = "group-sequential"  # 0.1.0's runs stopped by betting
    stopped_early: bool = False
    written: pd.DataFrame | None = None  # what workers wrote, in a write-then-judge study
    human_system: str | None = None  # the system that holds what workers wrote
    all_outputs: pd.DataFrame | None = None  # `item`, `system`, `text`: sampled or not, for automatic metrics
    references: pd.DataFrame | None = None  # `item`, `reference`
    metrics: tuple[str, ...] = ()
    judges: tuple[Judge, ...] = ()  # automatic ones, whose answers are never among the votes
    judge_answers: pd.DataFrame | None = None  # as `votes`, with `judge` in place of `worker`
    judge_notes: tuple[str, ...] = ()  # what was left out of those, and why
    random_sample: bool = False  # people judged a random sample of the items, by design
    amendments: tuple[str, ...] = ()  # each change since the first publish, overrules included, as a sentence
    settings: Mapping[str, object] = field(default_factory=dict)  # the frozen study file
