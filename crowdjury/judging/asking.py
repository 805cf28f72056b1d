"""Having a model judge a study: quote the tokens, ask what is not answered yet, and keep every reply."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from crowdjury import __version__
from crowdjury.confirmation import Confirm, require_agreement
from crowdjury.errors import InputError, ServiceError, StudyError
from crowdjury.hits.study import Study
from crowdjury.hits.units import Subject
from crowdjury.judging import store
from crowdjury.judging.answers import answers_of
from crowdjury.judging.prompts import Prompt, material, prompts_of
from crowdjury.judging.replies import read_reply
from crowdjury.judging.requests import Request, RunContents, requests_of
from crowdjury.judging.store import JudgeSetup, Replies
from crowdjury.models.cache import digest
from crowdjury.models.requests import (
    ChatModel,
    ChatTurn,
    Decoding,
    Reply,
    RequestRefusedError,
    Schema,
    run_concurrently,
)
from crowdjury.progress import Progress
from crowdjury.wording import counted

_MOST_FAILURES_AT_FIRST = 20  # refused or unreadable, before one reply has been of use
_CHARACTERS_A_TOKEN = 3  # of ASCII: prose has more, code and tags fewer. Any other character is about a token


@dataclass(frozen=True, eq=False)
class Judged:
    """The result of `judge`: a model's answers so far, and this call's cost in tokens as the server counted them.

    `answers` has `judge`, `item`, `criterion`, the outputs' systems and numbers, and `label`. `unreadable` has the
    `item`, `criterion`, `reason` and raw `reply` of each answer that could not be read.
    """

    judge: str
    answers: pd.DataFrame
    unreadable: pd.DataFrame
    requests: int  # answered in this call
    cached: int  # answered before
    refused: int  # by the model, and so to be asked again next time
    prompt_tokens: int
    reply_tokens: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class RequestSettings:
    """The model that judges, and the settings of the requests to it."""

    name: str
    model: ChatModel
    decoding: Decoding
    seed: int
    enforced: bool  # hold the model to the reply's schema
    jobs: int


def judge_study(
    study: Study,
    asking: RequestSettings,
    *,
    run: RunContents,
    limit: int | None,
    confirm: Confirm,
    progress: Progress,
) -> Judged:
    """Ask about the first `limit` items, or all. Nothing is sent until `confirm` agrees to the quote."""
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be 1 or more, not {limit}.")
    stage, decoding = study.design.judging, asking.decoding
    if not (requests := requests_of(study, run, limit)):
        raise StudyError(f"{study.folder} has nothing to judge yet. Collect the written texts first.")
    prompts = prompts_of(stage)
    setup = JudgeSetup(
        asking.name,
        asking.model.identity(),
        decoding.temperature,
        decoding.max_tokens,
        asking.seed,
        asking.enforced,
        store.wording_of(stage),
        {subject: prompt.instructions for subject, prompt in prompts.items()},
        __version__,
    )
    with store.sole_use(study.folder, setup), store.open_replies(study.folder, setup) as replies:
        distinct = list({request.content_hash: request for request in requests}.values())
        waiting = [request for request in distinct if replies.lacks(request)]
        session = _Session(study, asking, setup, prompts, replies, accepted_any=len(waiting) < len(distinct))
        if waiting:
            require_agreement(confirm, _quote(study, setup, prompts, waiting, len(distinct) - len(waiting)))
        outcomes = run_concurrently(session.ask, waiting, jobs=asking.jobs, what="Requests", progress=progress)
        if session.refusals and not session.accepted_any:
            raise session.refusals[0]
        session.save_setup()
        found = answers_of(setup, replies, requests, stage.form)
    received = [reply for reply in outcomes if reply]
    return Judged(
        setup.name,
        found.answers,
        found.unreadable,
        len(received),
        len(distinct) - len(waiting),
        len(session.refusals),
        sum(reply.prompt_tokens for reply in received),
        sum(reply.reply_tokens for reply in received),
        _notes(study, found.unreadable, session.refusals),
    )


class _Session:
    """Sends the requests of one `judge` call and stores their replies. Several threads use it at once."""

    def __init__(
        self,
        study: Study,
        asking: RequestSettings,
        setup: JudgeSetup,
        prompts: Mapping[Subject, Prompt],
        replies: Replies,
        *,
        accepted_any: bool,
    ) -> None:
        self._study, self._asking, self._setup, self._prompts, self._replies = study, asking, setup, prompts, replies
        self._lock, self._saved, self._received = threading.Lock(), False, 0
        self._any_readable = False
        self.accepted_any = accepted_any  # the model has taken a request with these settings
        self.refusals: list[RequestRefusedError] = []

    def ask(self, request: Request, stopping: threading.Event) -> Reply | None:
        if stopping.is_set():
            return None
        asking, prompt = self._asking, self._prompts[request.subject]
        # Seven hex digits, since some servers hold a seed in 32 signed bits.
        seed = int(digest([asking.seed, request.content_hash])[:7], 16)
        schema = _without_max_length(prompt.schema) if asking.enforced else None
        try:
            reply = asking.model.chat(_messages(prompt, request), asking.decoding, seed, schema)
        except RequestRefusedError as error:
            self.refusals.append(error)
            if not self.accepted_any and len(self.refusals) >= _MOST_FAILURES_AT_FIRST:
                raise
            return None
        self._replies.keep(request, reply)
        self.accepted_any = True
        self.save_setup()
        self._check_worth_going_on(request, reply)
        return reply

    def save_setup(self) -> None:
        """Save the judge's description once. Call it after a reply, so that a mistyped model is never saved."""
        with self._lock:
            if not self._saved:
                store.save_setup(self._study.folder, self._setup)
                self._saved = True

    def _check_worth_going_on(self, request: Request, reply: Reply) -> None:
        reading = read_reply(reply.text, self._study.settings.form, request.unit, swapped=request.swapped)
        with self._lock:
            self._any_readable |= bool(reading.answers) or not reading.faults
            self._received += 1
            hopeless = not self._any_readable and self._received >= _MOST_FAILURES_AT_FIRST
        if hopeless:
            remedy = (
                "Raise --max-tokens" if reply.cut_short else "Try another model, or a server that enforces a schema"
            )
            raise ServiceError(
                f"None of {self._setup.name}'s first {_MOST_FAILURES_AT_FIRST} replies could be read, so no more were "
                f"asked for. One was {reply.text[:200]!r}. {remedy}."
            )


def _messages(prompt: Prompt, request: Request) -> list[ChatTurn]:
    return [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": material(request.parts)}]


def _without_max_length(schema: Schema) -> Schema:
    """Drop every `maxLength`, which llama.cpp cannot compile when it is large. `read_reply` checks the length."""

    def cleaned(part: object) -> object:
        if isinstance(part, dict):
            return _without_max_length(part)
        if isinstance(part, list):
            return [cleaned(each) for each in part]
        return part

    return {key: cleaned(part) for key, part in schema.items() if key != "maxLength"}


def _quote(
    study: Study, setup: JudgeSetup, prompts: Mapping[Subject, Prompt], waiting: Sequence[Request], cached: int
) -> str:
    tokens = 0.0
    for request in waiting:
        for message in _messages(prompts[request.subject], request):
            plain = len(message["content"].encode("ascii", errors="ignore"))
            tokens += plain / _CHARACTERS_A_TOKEN + len(message["content"]) - plain
    address = setup.identity.get("base_url")
    lines = [
        f"{setup.name} gets {counted(len(waiting), 'request')} {f'at {address}' if address else 'on this machine'}: "
        f"about {tokens:,.0f} tokens to read, and at most {len(waiting) * setup.max_tokens:,} to write."
    ]
    if cached:
        lines.append(f"{cached:,} more are answered already, and cost nothing.")
    if any(other.name == setup.name and other.key != setup.key for other in store.setups(study.folder)):
        lines.append("These replace its answers under other settings or wording. To keep both, pass --name.")
    return "\n".join(lines)


def _notes(study: Study, unreadable: pd.DataFrame, refusals: Sequence[RequestRefusedError]) -> tuple[str, ...]:
    notes = [
        f"{counted(count, 'answer')} could not be read, and will count nowhere: {reason}."
        for reason, count in unreadable["reason"].value_counts().head(5).items()
    ]
    if refusals:
        notes.append(f"{counted(len(refusals), 'request')} got no answer. The first: {refusals[0]}")
    if study.design.judging.brief.template:
        notes.append("The model got the wording of study.toml, and nothing that only your own template says.")
    return tuple(notes)
