"""Requests to a language model, its replies, and how many are made at once."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Protocol, TypedDict, TypeVar

from crowdjury.errors import InputError, ServiceError
from crowdjury.progress import Progress

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

Schema = Mapping[str, object]
"""A JSON Schema."""


class RequestRefusedError(ServiceError):
    """The model cannot take one request as it is, though it may take others: the prompt is too long, say."""


class ChatTurn(TypedDict):
    """One turn of a conversation, as OpenAI's API and Hugging Face's chat templates both take it."""

    role: str
    content: str


@dataclass(frozen=True)
class Decoding:
    """How a reply is sampled."""

    top_p: float
    temperature: float
    max_tokens: int

    def __post_init__(self) -> None:
        if not (0 < self.top_p <= 1 and 0 <= self.temperature < float("inf") and self.max_tokens >= 1):
            raise InputError("Give --top-p above 0 and up to 1, --temperature from 0, and --max-tokens from 1.")


@dataclass(frozen=True)
class Reply:
    """What a model said, unchanged. The token counts are 0 where a server gives none."""

    text: str
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cut_short: bool = False  # by the limit on tokens


class ChatModel(Protocol):
    """A model that answers a conversation."""

    def identity(self) -> dict[str, str]:
        """Return what tells this model's replies from any other's. It holds no secret."""
        ...

    def chat(self, messages: Sequence[ChatTurn], decoding: Decoding, seed: int, schema: Schema | None = None) -> Reply:
        """Return the next turn: JSON of the `schema`, where one is given and the model can be held to it."""
        ...


def without_reasoning(text: str) -> str:
    """Return a reply without the <think> block that reasoning models begin with."""
    return re.sub(r"\A\s*<think>.*?(</think>|\Z)", "", text, flags=re.DOTALL)


def check_jobs(jobs: int) -> None:
    if jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")


def run_concurrently(
    work: Callable[[Task, threading.Event], Outcome], tasks: Sequence[Task], *, jobs: int, what: str, progress: Progress
) -> list[Outcome]:
    """Return the outcome of `work` on each task, in order, with `jobs` under way at a time.

    After a failure or Ctrl-C the event is set, and `work` must begin no further request. Those under way are paid
    for, so they are left to end.
    """
    stopping = threading.Event()

    def stop_at_failure(task: Task) -> Outcome:
        try:
            return work(task, stopping)
        except BaseException:
            stopping.set()  # here, before this thread takes the next task
            raise

    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(stop_at_failure, task) for task in tasks]
            progress(what, 0, len(futures))
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                progress(what, done, len(futures))
        finally:
            stopping.set()
    return [future.result() for future in futures]
