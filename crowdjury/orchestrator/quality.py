"""The rules that exclude a worker, and the flags that only draw the researcher's eye."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.hits.answers import UnreadableError, parse_answers
from crowdjury.hits.design import Design
from crowdjury.orchestrator.store import Store, table
from crowdjury.orchestrator.tables import UNREADABLE, Assignment, Hit, Worker
from crowdjury.orchestrator.tally import readable_answers

_ODDS = 100  # by Ville's inequality, an honest worker ever reaches these odds with a chance of at most 1 in 100
_FAST_PAGES = 3
_ONE_ANSWER_PAGES = 5
_TIMES = "accepted_at submitted_at"


@dataclass
class Evidence:
    """One worker's record. `failed` names the first rule that it broke."""

    pages: int = 0
    fast_pages: int = 0
    checks: dict[int, bool] = field(default_factory=dict)  # each check's first outcome
    failed: str = ""


def rules(design: Design) -> tuple[str, ...]:
    """The study's exclusion rules, a sentence each."""
    quality = design.settings.quality
    by_checks = (
        f"A worker was excluded once their answers to hidden checks were {_ODDS} times likelier from guessing than "
        f"from honest work with {quality.check_error_rate:.0%} errors."
    )
    by_time = (
        f"A worker was excluded once at least {_FAST_PAGES} of their pages, and more than half, had taken under "
        f"{quality.min_seconds_per_answer:g} s per answer."
    )
    return (*([by_checks] if design.checks else []), *([by_time] if quality.min_seconds_per_answer else []))


def read_new_answers(store: Store) -> None:
    """Parse the stored answers that have not been, and hold their workers to the rules."""
    assignment, hit, settings = table(Assignment).c, table(Hit).c, store.design.settings
    fields = {writing: settings.kind(writing).fields(settings) for writing in (False, True)}
    unread = sa.select(assignment.id, assignment.worker, assignment.raw, hit.rows, hit.writing).order_by(assignment.id)
    unread = unread.where(assignment.hit == hit.id, assignment.run_id == store.run.id, ~assignment.parsed).limit(2000)
    workers, last = set(), 0
    with store.transaction():
        while batch := store.query(unread.where(assignment.id > last)):
            store.change(Assignment, {row.id: _parsed(row, fields[row.writing]) for row in batch})
            workers |= {row.worker for row in batch}
            last = batch[-1].id
        for worker in sorted(workers):
            answers = readable_answers(store, Assignment.worker == worker, also=_TIMES)
            if failed := weigh(store.design, answers).failed:
                (row,) = store.rows(Worker, Worker.id == worker)
                store.change(Worker, {worker: {"failed": failed, "excluded": row.overrule != "keep"}})


def weigh(design: Design, answers: Iterable[Any]) -> Evidence:
    """Go through one worker's answers in order of submission, so that the timing of polls changes nothing.

    Checks feed Wald's sequential test of guessing against honest work. Each counts once, however often it is shown.
    """
    quality, fields = design.settings.quality, design.settings.kind().fields(design.settings)
    evidence, log_odds = Evidence(), 0.0
    for answer in answers:
        evidence.pages += 1
        seconds = (answer.submitted_at - answer.accepted_at).total_seconds()
        evidence.fast_pages += seconds < quality.min_seconds_per_answer * len(answer.answers)
        for place, row in enumerate(answer.rows):
            if row < 0 and row not in evidence.checks:
                check = design.checks[-1 - row]
                passed = evidence.checks[row] = answer.answers[place * len(fields) + check.field] in check.right
                lucky, honest = len(check.right) / len(fields[check.field].options), 1 - quality.check_error_rate
                log_odds += math.log(lucky / honest if passed else (1 - lucky) / (1 - honest))
        if evidence.failed:
            continue
        if log_odds >= math.log(_ODDS):
            missed = list(evidence.checks.values()).count(False)
            evidence.failed = f"missed {missed} of the first {len(evidence.checks)} checks"
        elif evidence.fast_pages >= _FAST_PAGES and evidence.fast_pages * 2 > evidence.pages:
            evidence.failed = f"implausibly fast on {evidence.fast_pages} of the first {evidence.pages} pages"
    return evidence


def examine(store: Store, prompts: dict[int, str]) -> dict[int, tuple[Evidence, list[str]]]:
    """Return every worker's evidence and flags. `prompts` are the writing round's, by entry."""
    written = Counter(a.answers[0].casefold() for a in readable_answers(store, col(Hit.writing), also=""))
    unreadable = defaultdict(list)
    for row in store.rows(Assignment, UNREADABLE, only="worker problem"):
        unreadable[row.worker].append(row.problem)
    examined = {}
    for worker in store.rows(Worker, only="id"):
        answers = list(readable_answers(store, Assignment.worker == worker.id, also=f"{_TIMES} pasted"))
        problems = unreadable[worker.id]
        evidence = weigh(store.design, answers)
        judged = [answer for answer in answers if not answer.writing]
        texts = [(a.answers[0].casefold(), prompts[a.rows[0]].casefold()) for a in answers if a.writing]
        empty = sum("is empty" in problem for problem in problems)
        counts = {
            "fast": evidence.fast_pages,
            "unreadable": len(problems) - empty,
            "empty": empty,
            "copied": sum(text == prompt or written[text] > 1 for text, prompt in texts),
            "pasted": sum(answer.pasted for answer in answers),
        }
        flags = [f"{count} {name}" for name, count in counts.items() if count]
        if len(judged) >= _ONE_ANSWER_PAGES and len({value for a in judged for value in a.answers}) == 1:
            flags.append("one answer throughout")
        examined[worker.id] = evidence, flags
    return examined


def _parsed(row: Any, fields: Sequence[Any]) -> dict[str, Any]:
    try:
        read = parse_answers(row.raw, len(row.rows), fields)
    except UnreadableError as error:
        return {"parsed": True, "problem": str(error), "answers": None, "shown": None, "swapped": None, "pasted": False}
    answers = {"answers": read.values, "shown": read.order, "swapped": read.swapped, "pasted": read.pasted}
    return {"parsed": True, "problem": "", **answers}
