"""How long operations tell their caller how far they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much of it is done, and the total where it is known."""


def silent(what: str, done: int, total: int | None) -> None:
    """Ignore progress: the library's default."""
