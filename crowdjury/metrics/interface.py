"""The interface of a metric that scores an output against the best of its item's references."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from crowdjury.progress import Progress, silent


class ItemTexts(NamedTuple):
    """An item's outputs and its references. Neither list is empty."""

    outputs: Sequence[str]
    references: Sequence[str]


@dataclass(frozen=True)
class ModelChoice:
    """The neural model of a metric that uses one. Where a field is None, the metric chooses."""

    name: str | None = None
    layer: int | None = None
    device: str | None = None


class Metric(Protocol):
    """Making one raises `MissingExtraError` if something that it needs is not installed."""

    settings: str
    """What the values depend on, for the signature."""

    def score(self, items: Sequence[ItemTexts], progress: Progress = silent) -> list[float]:
        """Return a value from 0 to 1 for every output, in order."""
        ...

    def notes(self) -> list[str]:
        """Return what the user should know about the values so far."""
        ...
