"""What every metric takes: each item's outputs beside its references."""

from collections.abc import Callable, Iterator, Sequence

from crowdjury.progress import Progress

Group = tuple[Sequence[str], Sequence[str]]
"""An item's outputs and its references. Neither list is empty."""


def batches(
    groups: Sequence[Group], cost: Callable[[Group], int], budget: int, what: str, progress: Progress
) -> Iterator[Sequence[Group]]:
    """Yield runs of groups that cost about `budget` each, so that a metric's memory does not grow with its input."""
    start = spent = 0
    for end, group in enumerate(groups, 1):
        spent += cost(group)
        if spent >= budget or end == len(groups):
            yield groups[start:end]
            progress(what, end, len(groups))
            start, spent = end, 0
