"""A judge's answers as a table, computed from its raw replies."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from crowdjury.analysis.judges.judge import Judge
from crowdjury.hits.form import Form
from crowdjury.hits.questions import Question, Value
from crowdjury.hits.units import Unit
from crowdjury.judging.replies import read_reply
from crowdjury.judging.requests import Request
from crowdjury.judging.store import JudgeSetup, Replies


@dataclass(frozen=True, eq=False)
class StoredAnswers:
    """One judge's answers, read from its stored replies.

    `answers` has the columns of `Record.votes`, with `judge` in place of `worker`. `unreadable` has a row for each
    answer that could not be read: `item`, `criterion`, `reason` and the whole `reply`.
    """

    judge: Judge
    answers: pd.DataFrame
    unreadable: pd.DataFrame


def answers_of(setup: JudgeSetup, replies: Replies, requests: Sequence[Request], form: Form) -> StoredAnswers:
    """Read the stored reply to each request."""
    rows: list[dict[str, object]] = []
    faults, read, unanswered = [], 0, 0
    for request in requests:
        if (reply := replies.find(request)) is None:
            unanswered += 1
            continue
        reading = read_reply(reply.text, form, request.unit, swapped=request.swapped)
        read += len(reading.answers)
        for number, value in reading.answers.items():
            rows += _rows(request, form.questions[number], value)
        for number, fault in reading.faults.items():
            reason = "the reply reached --max-tokens" if reply.cut_short else fault
            faults.append((request.unit.item.name, form.questions[number].name, reason, reply.text))
    answers = pd.DataFrame(rows, columns=None if rows else ["item", "criterion", "label"], dtype=object)
    answers.insert(0, "judge", setup.name)
    prompts = tuple(setup.prompts.values())
    judge = Judge(setup.name, read, len(faults), unanswered, settings=_settings(setup), prompts=prompts)
    return StoredAnswers(judge, answers, pd.DataFrame(faults, columns=["item", "criterion", "reason", "reply"]))


def _rows(request: Request, question: Question, value: Value) -> Iterator[dict[str, object]]:
    for credited in _credits(request.unit, swapped=request.swapped):
        yield {"item": request.unit.item.name, "criterion": question.name, **credited, "label": question.label(value)}


def _credits(unit: Unit, *, swapped: bool) -> list[dict[str, str]]:
    """Name the outputs that an answer counts for."""
    if unit.subject == "pair":
        (a,), (b,) = unit.credits
        outputs = {"output_a": str(a.number), "output_b": str(b.number), "left": "b" if swapped else "a"}
        return [{"system_a": a.system, "system_b": b.system, **outputs}]
    if unit.subject == "set":
        places = list(range(len(unit.outputs)))
        lists: dict[str, Sequence[object]] = {
            "systems": [credits[0].system for credits in unit.credits],
            "outputs": [credits[0].number for credits in unit.credits],
            "shown": places[::-1] if swapped else places,
        }
        return [{column: json.dumps(entries, ensure_ascii=False) for column, entries in lists.items()}]
    if unit.subject == "output":
        return [{"system": credit.system, "output": str(credit.number)} for credit in unit.credits[0]]
    return [{}]


def _settings(setup: JudgeSetup) -> dict[str, str]:
    """Return the settings that a report shows. The server's address could name the researcher, and is left out."""
    model = {key: value for key, value in setup.identity.items() if key != "base_url"}
    return model | {
        "run": "at an OpenAI-compatible endpoint" if "base_url" in setup.identity else "locally",
        "temperature": f"{setup.temperature:g}",
        "max_tokens": str(setup.max_tokens),
        "seed": str(setup.seed),
        "schema": "enforced" if setup.enforced else "in the prompt only",
        "crowdjury": setup.crowdjury,
    }
