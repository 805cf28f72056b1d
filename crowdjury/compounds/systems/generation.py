"""Draw paraphrases from any model, one cached request at a time."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from crowdjury.errors import ServiceError
from crowdjury.models.cache import Cache, digest
from crowdjury.models.requests import run_concurrently, without_reasoning
from crowdjury.progress import Progress

_MOST_EMPTY_IN_A_ROW = 10


@dataclass(frozen=True)
class Sampler:
    """A source of replies. `draw` takes a prompt, how many replies to give, and a seed."""

    draw: Callable[[str, int, int], list[str]]
    settings: Mapping[str, object]  # all else that the replies depend on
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

    def paraphrases(compound: str, stopping: threading.Event) -> list[str]:
        question = prompt(compound)
        found: list[str] = []
        drawn = empty_in_a_row = 0
        while len(found) < wanted[compound] and not stopping.is_set():
            count = min(sampler.per_request, wanted[compound] - len(found))
            # Seven hex digits, since some servers hold a seed in 32 signed bits.
            request = (question, count, int(digest([seed, compound, drawn])[:7], 16))
            replies = cache.remember([sampler.settings, request], partial(sampler.draw, *request))
            new = list(filter(None, map(_paraphrase, replies)))
            found += new
            drawn += count
            empty_in_a_row = 0 if new else empty_in_a_row + 1
            if empty_in_a_row == _MOST_EMPTY_IN_A_ROW:
                raise ServiceError(
                    f"The model gave an empty reply {empty_in_a_row} times in a row for {compound!r}. "
                    "One that reasons before it answers needs a higher --max-tokens."
                )
        return found

    drawn = run_concurrently(paraphrases, list(wanted), jobs=sampler.jobs, what="Compounds", progress=progress)
    return dict(zip(wanted, drawn, strict=True))


def _paraphrase(reply: str) -> str:
    """The first line of a reply, without its reasoning or the prompt's own marks. A new question is no answer."""
    line = without_reasoning(reply).strip().removeprefix("A:").strip().partition("\n")[0]
    return "" if line.startswith("Q:") else " ".join(line.replace("\0", " ").split())
