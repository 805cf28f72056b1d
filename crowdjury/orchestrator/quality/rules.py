"""The rules that exclude a worker: hidden checks, speed, guessing, and MUSHRA's listener screen."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.hits.design import Design
from crowdjury.hits.pages.gold import GoldAnswer
from crowdjury.hits.questions import Value
from crowdjury.orchestrator.measures import policy_of
from crowdjury.orchestrator.policies import guessing
from crowdjury.orchestrator.policies.frames import answers_to
from crowdjury.orchestrator.policies.settings import Policy
from crowdjury.orchestrator.stages import credits_of, tallies_so_far, votes_by_place
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import (
    READABLE,
    UNFILLED,
    Assignment,
    Hit,
    Rule,
    StoredItem,
    StoredUnit,
    Worker,
)
from crowdjury.orchestrator.store.tally import UNANSWERED, Tally

_ODDS = 100  # by Ville's inequality, an honest worker ever reaches these odds with a chance of at most 1 in 100
_FAST_PAGES = 3
_LEAST_PLAYED = 0.75  # of each clip, without which a page cannot be submitted


class Failure(NamedTuple):
    """A rule that a worker broke, and the evidence in words."""

    rule: Rule
    evidence: str


class PageDone(NamedTuple):
    """One readable assignment, as the rules see it."""

    seconds: float
    answers: int
    checks: Sequence[tuple[GoldAnswer, Value]]  # each with the answer that was given
    playing_seconds: float = 0


@dataclass
class Evidence:
    """One worker's record. `failure` is the first rule that it broke."""

    pages: int = 0
    fast_pages: int = 0
    checks: dict[object, bool] = field(default_factory=dict)  # each check's first outcome
    failure: Failure | None = None


def rules(store: Store) -> tuple[str, ...]:
    """Return the run's exclusion rules, a sentence each. The report words the listener screen itself."""
    quality = store.design.settings.quality
    sentences = []
    if store.design.checks:
        sentences.append(
            f"A worker was excluded once their answers to hidden checks were {_ODDS} times likelier from guessing "
            f"than from honest work with {quality.check_error_rate:.0%} errors."
        )
    if quality.min_seconds_per_answer:
        clips = f", plus {_LEAST_PLAYED:.0%} of the clips' length" if store.count(Hit, Hit.playing_seconds > 0) else ""
        sentences.append(
            f"A worker was excluded once at least {_FAST_PAGES} of their pages, and more than half, had taken under "
            f"{quality.min_seconds_per_answer:g} s per answer{clips}."
        )
    if store.run.excludes_guessers and guessing.telling_questions(policy_of(store.design, store.design.judging)):
        sentences.append(guessing.RULE)
    return tuple(sentences)


def apply_rules(store: Store) -> None:
    """Exclude those who break a rule, if there are answers that the rules have not seen. That is never taken back."""
    unweighed = (col(Assignment.parsed), ~col(Assignment.weighed))
    if not store.count(Assignment, *unweighed):
        return
    tallies = tallies_so_far(store)
    workers = {worker.id: worker for worker in store.rows(Worker)}
    failures = {
        worker: failure
        for worker, pages in pages_done(store, tallies).items()
        if (failure := weigh(store.design, pages).failure)
    }
    if tallies[-1].stage.system is None:
        out = [worker for worker in failures if workers[worker].overrule != "keep"]
        failures = _failures_by_votes(store, tallies[-1], out) | failures
    for worker_id, failure in failures.items():
        worker = workers[worker_id]
        if not worker.rule:
            worker.rule, worker.failed = failure
            worker.excluded = worker.overrule != "keep"
    with store.transaction():
        store.save(workers.values())
        store.update(Assignment, *unweighed, weighed=True)


def pages_done(store: Store, tallies: Sequence[Tally]) -> dict[int, list[PageDone]]:
    """Return each worker's pages in order of submission."""
    gold = _checks_by_row(store)
    check_rows = {row for row, _ in gold}
    answers: dict[int, int] = {}
    checks: dict[int, list[tuple[GoldAnswer, Value]]] = defaultdict(list)
    for counted in tallies:
        given = counted.responses[counted.responses["answer"] != UNANSWERED]
        answers |= given["assignment"].value_counts().to_dict()
        on_checks = given.loc[given["unit"].isin(check_rows), ["assignment", "unit", "question", "answer"]]
        for assignment, unit, question, answer in on_checks.to_numpy().tolist():
            if check := gold.get((unit, question)):
                checks[assignment].append((check, counted.values[answer]))
    query = (
        sa.select(
            col(Assignment.id),
            col(Assignment.worker),
            col(Assignment.accepted_at),
            col(Assignment.submitted_at),
            col(Hit.playing_seconds),
        )
        .where(col(Assignment.hit) == Hit.id, col(Assignment.run_id) == store.run.id, READABLE)
        .order_by(col(Assignment.submitted_at), col(Hit.number), col(Assignment.id))
    )
    pages: dict[int, list[PageDone]] = defaultdict(list)
    for assignment, worker, accepted, submitted, playing in store.select(query):
        seconds = (submitted - accepted).total_seconds()
        pages[worker].append(PageDone(seconds, answers.get(assignment, 0), checks.get(assignment, ()), playing))
    return pages


def weigh(design: Design, pages: Iterable[PageDone]) -> Evidence:
    """Go through one worker's pages in order of submission, so that the timing of polls changes nothing.

    Checks feed Wald's sequential test of guessing against honest work. Each counts once, however often it is shown.
    """
    quality = design.settings.quality
    honest = 1 - quality.check_error_rate
    evidence = Evidence()
    log_odds = 0.0
    for page in pages:
        evidence.pages += 1
        least = quality.min_seconds_per_answer * page.answers + _LEAST_PLAYED * page.playing_seconds
        if quality.min_seconds_per_answer and page.seconds < least:
            evidence.fast_pages += 1
        for check, value in page.checks:
            if check.asked not in evidence.checks:
                question = check.question_in(design.judging.form)
                passed = evidence.checks[check.asked] = question.is_right(value, check.right)
                lucky = question.chance(check.right)
                log_odds += math.log(lucky / honest if passed else (1 - lucky) / (1 - honest))
        evidence.failure = evidence.failure or _failure(evidence, log_odds)
    return evidence


def _failure(evidence: Evidence, log_odds: float) -> Failure | None:
    if log_odds >= math.log(_ODDS):
        missed = list(evidence.checks.values()).count(False)
        return Failure("checks", f"missed {missed} of the first {len(evidence.checks)} checks")
    if evidence.fast_pages >= _FAST_PAGES and evidence.fast_pages * 2 > evidence.pages:
        return Failure("speed", f"implausibly fast on {evidence.fast_pages} of the first {evidence.pages} pages")
    return None


def _checks_by_row(store: Store) -> dict[tuple[int, int], GoldAnswer]:
    """Return the checks by their unit's row id and their question's number."""
    rows = {row.uid: row.id for row in store.rows(StoredUnit, StoredUnit.role == "check")}
    return {(rows[check.unit.id], check.question): check for check in store.design.checks if check.unit.id in rows}


def _failures_by_votes(store: Store, counted: Tally, out: Sequence[int]) -> dict[int, Failure]:
    """Apply the rules that read the votes themselves, without those of the workers who are `out` already."""
    policy = policy_of(store.design, counted.stage, store.run.stopping_rule)
    if not (store.run.excludes_guessers or any(question.screen for question in policy.questions)):
        return {}
    votes = votes_by_place(counted)
    credits = credits_of(store, counted)
    votes = votes[~votes["worker"].isin(out)]
    failures = {}
    if store.run.excludes_guessers:
        found = store.count(Worker, Worker.rule == "guessing", col(Worker.excluded))
        failures = {
            worker: Failure("guessing", why)
            for worker, why in guessing.guessers(policy, votes, credits, found=found).items()
        }
    votes = votes.assign(item=counted.units["item"].to_numpy()[votes["unit"]])
    return failures | _screened_out(store, policy, votes, credits)


def _screened_out(store: Store, policy: Policy, votes: pd.DataFrame, credits: pd.DataFrame) -> dict[int, Failure]:
    """Return the listeners whom the report's screen would remove, so that their ratings are replaced.

    While they may do more trials, they go only once no further trial could save them.
    """
    failures = {}
    for question in policy.questions:
        if (screen := question.screen) is None:
            continue
        from crowdjury.analysis.quality.listener_screen import screen_listeners  # the analysis is slow to import

        ratings = answers_to(question, votes)
        ratings = ratings[ratings["unit"].isin(credits.loc[credits["system"] == screen.reference, "unit"])]
        listeners = screen_listeners(ratings, screen)
        if policy.collect.until != "all" or store.count(Hit, *UNFILLED):
            listeners = listeners[listeners["missed"] > screen.share * store.count(StoredItem)]
        for worker, trials, missed, removed in listeners[["worker", "trials", "missed", "removed"]].to_numpy().tolist():
            if removed:
                why = f"rated the hidden reference under {screen.least:g} on {missed} of {trials} trials"
                failures[worker] = Failure("screen", why)
    return failures
