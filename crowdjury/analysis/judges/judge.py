"""An automatic judge, as a report describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from crowdjury.errors import InputError

EPSILON = 0.1  # what Calderon, Reichart and Dror (2025) allow against a crowd: the strictest of their three


@dataclass(frozen=True)
class Judge:
    """An automatic judge. One that `crowdjury judge` ran has `settings` and `prompts`; one from a file, a `source`."""

    name: str
    answers: int = 0  # that could be read
    unreadable: int = 0  # answers that were given, and are kept, but count nowhere
    unanswered: int = 0  # requests that have no reply yet
    source: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    prompts: tuple[str, ...] = ()  # the instructions for each kind of unit


def check_epsilon(epsilon: float) -> float:
    if not 0 <= epsilon < 1:
        raise InputError(
            f"--epsilon must be from 0 to below 1, not {epsilon}. Take 0.2 for experts, 0.15 for trained annotators "
            "and 0.1 for a crowd."
        )
    return epsilon
