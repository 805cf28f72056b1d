"""Going through many things a batch at a time."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(things: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield lists of `size` things, and then the rest. Python 3.11 has no `itertools.batched`."""
    rest = iter(things)
    while batch := list(itertools.islice(rest, size)):
        yield batch
