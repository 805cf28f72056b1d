"""What a way of collecting votes is given, and what it answers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from crowdjury.errors import StudyError


@dataclass(frozen=True)
class Policy:
    """A way to collect votes: the [collect] table of study.toml. Settings that make no sense together are refused."""

    way: Literal["fixed", "thrifty", "adaptive"] = "fixed"
    votes: int = 3
    until: Literal["all", "decided", "width"] = "all"
    width: float | None = None  # of a system's whole interval, in the units of its score
    scale: Literal["binary", "rating", "choice", "text"] = "binary"
    rating_range: tuple[float, float] | None = None
    budget: float = 2.5  # adaptive: the most votes that it may buy for the average entry
    max_votes: int = 7  # adaptive: the most for any one entry
    wave: int | None = None  # until: items published between looks; None lets it grow with the study

    def __post_init__(self) -> None:
        early = self.until != "all"
        faults = {
            "votes must be at least 1.": self.votes < 1,
            f'way = "{self.way}" needs the accept task, since only yes-or-no votes can be cut short without '
            'changing the score. Set way = "fixed".': self.way != "fixed" and self.scale != "binary",
            f'until = "{self.until}" needs votes, and this task collects text. Set until = "all".': (
                early and self.scale == "text"
            ),
            f'until = "{self.until}" needs verdicts that stay put, and adaptive ones move as votes arrive. '
            'Set way = "thrifty", or until = "all".': early and self.way == "adaptive",
            f'until = "{self.until}" needs the ends of the rating scale.': (
                early and self.scale == "rating" and self.rating_range is None
            ),
            'until = "width" needs a width above 0, such as width = 10 for a score of 70 to 80.': (
                self.until == "width" and not (self.width or 0) > 0
            ),
            'width has no effect unless until = "width". Set that, or remove width.': (
                self.until != "width" and self.width is not None
            ),
            f"budget must lie between 1 and max_votes ({self.max_votes}) votes an output.": (
                self.way == "adaptive" and not 1 <= self.budget <= self.max_votes
            ),
            "wave must be at least 1 item.": self.wave is not None and self.wave < 1,
        }
        if fault := next((text for text, found in faults.items() if found), None):
            raise StudyError(f"[collect] {fault}")

    def most_votes(self, entries: int) -> int:
        """Return the most valid votes that a study of this many entries can be asked to buy."""
        return int(round(self.budget * entries, 6)) if self.way == "adaptive" else self.votes * entries


@dataclass(frozen=True, eq=False)
class Decision:
    """The study is done when no entry has fewer valid votes than `wanted`, or when it is `stopped`."""

    wanted: np.ndarray  # the valid votes that each entry should have for now
    bar: frozenset[int] = frozenset()  # further workers to give no more work; their votes stay
    stopped: str | None = None  # why the study may end early
