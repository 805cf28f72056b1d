"""The rules that exclude a worker, and the flags that only draw the researcher's eye."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.hits.design import Design
from crowdjury.hits.pages.gold import GoldAnswer
from crowdjury.hits.questions import Value
from crowdjury.orchestrator.policies import guessing
from crowdjury.orchestrator.stages import credits_of, policy_of, tallies_so_far, votes_by_place
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import READABLE, UNREADABLE, Assignment, Hit, StoredItem, StoredUnit, Worker
from crowdjury.orchestrator.store.tally import UNANSWERED, Tally

_ODDS = 100  # by Ville's inequality, an honest worker ever reaches these odds with a chance of at most 1 in 100
_FAST_PAGES = 3
_ONE_ANSWER_PAGES = 5


class PageDone(NamedTuple):
    """One readable assignment, as the rules see it."""

    seconds: float
    answers: int
    checks: Sequence[tuple[GoldAnswer, Value]]  # each with the answer that was given


@dataclass
class Evidence:
    """One worker's record. `failed` names the first rule that it broke."""

    pages: int = 0
    fast_pages: int = 0
    checks: dict[object, bool] = field(default_factory=dict)  # each check's first outcome
    failed: str = ""


def rules(store: Store) -> tuple[str, ...]:
    """Return the run's exclusion rules, a sentence each."""
    quality, sentences = store.design.settings.quality, []
    if store.design.checks and not store.design.settings.is_lab:  # in a lab they are only evidence
        sentences.append(
            f"A worker was excluded once their answers to hidden checks were {_ODDS} times likelier from guessing "
            f"than from honest work with {quality.check_error_rate:.0%} errors."
        )
    if quality.min_seconds_per_answer:
        sentences.append(
            f"A worker was excluded once at least {_FAST_PAGES} of their pages, and more than half, had taken under "
            f"{quality.min_seconds_per_answer:g} s per answer."
        )
    if store.run.excludes_guessers and guessing.telling_questions(policy_of(store.design, store.design.judging)):
        sentences.append(guessing.RULE)
    return tuple(sentences)


def apply_rules(store: Store) -> None:
    """Exclude those who break a rule, if there are answers that the rules have not seen. That is never taken back."""
    unweighed = (col(Assignment.run_id) == store.run.id, col(Assignment.parsed), ~col(Assignment.weighed))
    if not store.count(Assignment, *unweighed):
        return
    tallies, workers = tallies_so_far(store), {worker.id: worker for worker in store.rows(Worker)}
    failures = {worker: weigh(store.design, pages).failed for worker, pages in pages_done(store, tallies).items()}
    guessers: dict[int, str] = {}
    if store.run.excludes_guessers and (counted := tallies[-1]).stage.system is None:
        votes = votes_by_place(counted)
        out = [worker for worker, failed in failures.items() if failed and workers[worker].overrule != "keep"]
        policy = policy_of(store.design, counted.stage, store.run.stopping_rule)
        guessers = guessing.guessers(policy, votes[~votes["worker"].isin(out)], credits_of(store, counted))
    for worker in workers.values():
        if not worker.failed and (failed := failures.get(worker.id) or guessers.get(worker.id)):
            worker.failed, worker.guessing = failed, not failures.get(worker.id)
            worker.excluded = worker.overrule != "keep"
    with store.transaction() as connection:
        store.save(workers.values())
        connection.execute(sa.update(Assignment).where(*unweighed).values(weighed=True))


def pages_done(store: Store, tallies: Sequence[Tally]) -> dict[int, list[PageDone]]:
    """Return each worker's pages in order of submission."""
    gold: dict[tuple[int, int], GoldAnswer] = {}
    row_ids = {row.uid: row.id for row in store.rows(StoredUnit, StoredUnit.role == "check")}
    for check in store.design.checks:
        if check.unit.id in row_ids:
            gold[row_ids[check.unit.id], check.question] = check
    answers: dict[int, int] = {}
    checks: dict[int, list[tuple[GoldAnswer, Value]]] = defaultdict(list)
    for counted in tallies:
        given = counted.responses[counted.responses["answer"] != UNANSWERED]
        answers |= given["assignment"].value_counts().to_dict()
        on_checks = given.loc[given["unit"].isin(row_ids.values()), ["assignment", "unit", "question", "answer"]]
        for assignment, unit, question, answer in on_checks.to_numpy().tolist():
            if check_answer := gold.get((unit, question)):
                checks[assignment].append((check_answer, counted.values[answer]))
    query = (
        sa.select(col(Assignment.id), col(Assignment.worker), col(Assignment.accepted_at), col(Assignment.submitted_at))
        .where(col(Assignment.hit) == Hit.id, col(Assignment.run_id) == store.run.id, READABLE)
        .order_by(col(Assignment.submitted_at), col(Hit.number), col(Assignment.id))
    )
    pages: dict[int, list[PageDone]] = defaultdict(list)
    for assignment, worker, accepted, submitted in store.select(query):
        seconds = (submitted - accepted).total_seconds()
        pages[worker].append(PageDone(seconds, answers.get(assignment, 0), checks.get(assignment, ())))
    return pages


def weigh(design: Design, pages: Iterable[PageDone]) -> Evidence:
    """Go through one worker's pages in order of submission, so that the timing of polls changes nothing.

    Checks feed Wald's sequential test of guessing against honest work. Each counts once, however often it is shown.
    """
    quality, form = design.settings.quality, design.judging.form
    evidence, log_odds, honest = Evidence(), 0.0, 1 - quality.check_error_rate
    for page in pages:
        evidence.pages += 1
        if page.seconds < quality.min_seconds_per_answer * page.answers:
            evidence.fast_pages += 1
        for check, value in page.checks:
            if check.asked not in evidence.checks:
                question = check.question_in(form)
                passed = evidence.checks[check.asked] = question.is_right(value, check.right)
                lucky = question.chance(check.right)
                log_odds += math.log(lucky / honest if passed else (1 - lucky) / (1 - honest))
        if evidence.failed:
            continue
        if log_odds >= math.log(_ODDS):
            missed = list(evidence.checks.values()).count(False)
            evidence.failed = f"missed {missed} of the first {len(evidence.checks)} checks"
        elif evidence.fast_pages >= _FAST_PAGES and evidence.fast_pages * 2 > evidence.pages:
            evidence.failed = f"implausibly fast on {evidence.fast_pages} of the first {evidence.pages} pages"
    return evidence


def flags(store: Store, tallies: Sequence[Tally], evidence: dict[int, Evidence]) -> dict[int, list[str]]:
    """Return what may be worth a look in each worker's work, though it excludes nobody."""
    counts: dict[int, Counter[str]] = {worker: Counter(fast=own.fast_pages) for worker, own in evidence.items()}
    for work in store.rows(Assignment, UNREADABLE):
        counts[work.worker]["empty" if work.problem.endswith("is empty") else "unreadable"] += 1
    unvaried = set()
    for counted in tallies:
        given = counted.responses[counted.responses["answer"] != UNANSWERED]
        if counted.stage.system:
            for worker in _copiers(store, counted):
                counts[worker]["copied"] += 1
        else:
            variety = given.groupby("worker")[["assignment", "answer"]].nunique()
            unvaried |= set(variety.index[(variety["assignment"] >= _ONE_ANSWER_PAGES) & (variety["answer"] == 1)])
    pasted = sa.select(col(Assignment.worker)).where(col(Assignment.run_id) == store.run.id, col(Assignment.pasted))
    for (worker,) in store.select(pasted):
        counts[worker]["pasted"] += 1
    found = {worker: [f"{count} {name}" for name, count in own.items() if count] for worker, own in counts.items()}
    for worker in unvaried:
        found[worker].append("one answer throughout")
    return found


def _copiers(store: Store, counted: Tally) -> list[int]:
    """Name the writer of each text that repeats its input or another text."""
    query = sa.select(col(StoredItem.rank), col(StoredItem.input)).where(col(StoredItem.run_id) == store.run.id)
    inputs = {rank: _plain(content[0]) for rank, content in store.select(query)}
    votes = counted.votes(excluded=True)
    texts = votes["label"].map(_plain)
    copied = texts.duplicated(keep=False) | (texts == votes["unit"].map(counted.units["item"]).map(inputs))
    return votes.loc[copied, "worker"].tolist()


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
