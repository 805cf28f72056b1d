"""Draw paraphrases from any model, one cached request at a time."""

import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial
from typing import Any

from crowdjury.compounds.cache import Cache, digest
from crowdjury.errors import InputError, ServiceError
from crowdjury.progress import Progress

_MOST_EMPTY_IN_A_ROW = 10


@dataclass(frozen=True)
class Decoding:
    top_p: float
    temperature: float
    max_tokens: int

    def __post_init__(self) -> None:
        if not (0 < self.top_p <= 1 and 0 <= self.temperature < float("inf") and self.max_tokens >= 1):
            raise InputError("Give --top-p above 0 and up to 1, --temperature from 0, and --max-tokens from 1.")


@dataclass(frozen=True)
class Sampler:
    """A model that `draw`s replies, given a prompt, how many to draw and a seed."""

    draw: Callable[[str, int, int], list[str]]
    settings: Mapping[str, Any]  # all else that the replies depend on
    per_request: int
    jobs: int = 1


def generate(
    sampler: Sampler,
    wanted: Mapping[str, int],
    prompt: Callable[[str], str],
    *,
    seed: int,
    cache: Cache,
    progress: Progress,
) -> dict[str, list[str]]:
    """Return the wanted number of paraphrases for each compound. Repeats stay; an empty reply is drawn again.

    A compound's paraphrases depend on no other compound's, so a longer list costs only its new ones.
    """
    stopping = threading.Event()

    def paraphrases(compound: str) -> list[str]:
        question = prompt(compound)
        found: list[str] = []
        drawn = fruitless = 0
        while len(found) < wanted[compound] and not stopping.is_set():
            count = min(sampler.per_request, wanted[compound] - len(found))
            # Seven hex digits, since some servers hold a seed in 32 signed bits.
            request = (question, count, int(digest([seed, compound, drawn])[:7], 16))
            replies = cache.remember([sampler.settings, request], partial(sampler.draw, *request))
            new = list(filter(None, map(_paraphrase, replies)))
            found += new
            drawn += count
            fruitless = 0 if new else fruitless + 1
            if fruitless == _MOST_EMPTY_IN_A_ROW:
                raise ServiceError(
                    f"The model gave an empty reply {fruitless} times in a row for {compound!r}. "
                    "One that reasons before it answers needs a higher --max-tokens."
                )
        return found

    def stop_at_failure(compound: str) -> list[str]:
        try:
            return paraphrases(compound)
        except BaseException:
            stopping.set()  # here, before this thread takes the next compound
            raise

    with ThreadPoolExecutor(sampler.jobs) as pool:
        try:
            tasks = {compound: pool.submit(stop_at_failure, compound) for compound in wanted}
            progress("Compounds", 0, len(tasks))
            for done, task in enumerate(as_completed(tasks.values()), 1):
                task.result()
                progress("Compounds", done, len(tasks))
        finally:
            stopping.set()  # requests under way are paid for, so they end and are cached; no other begins
    return {compound: task.result() for compound, task in tasks.items()}


def _paraphrase(reply: str) -> str:
    """The first line of a reply, without its reasoning or the prompt's own marks. A new question is no answer."""
    answer = re.sub(r"\A\s*<think>.*?(</think>|\Z)", "", reply, flags=re.DOTALL)
    line = answer.strip().removeprefix("A:").strip().partition("\n")[0]
    return "" if line.startswith("Q:") else " ".join(line.replace("\0", " ").split())
