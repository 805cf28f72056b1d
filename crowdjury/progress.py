"""The callbacks through which a long operation reports its progress and its remarks."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much of it is done, and the total where it is known."""

Tell = Callable[[str], None]
"""Called with a remark that cannot wait for the result, such as a link for workers or why a run has stalled."""


def unheard(remark: str) -> None:
    """Ignore a remark: the library's default."""


def silent(what: str, done: int, total: int | None) -> None:
    """Ignore progress: the library's default."""
