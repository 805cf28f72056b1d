"""Counts and lists in English sentences."""

import difflib
from collections.abc import Iterable, Sequence


def counted(count: float, noun: str, plural: str = "") -> str:
    """Write "1 item" or "1,200 items". Give the `plural` where it is not the noun with an s."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,.0f} {plural or noun + 's'}"


def listed(names: Sequence[object], most: int = 8) -> str:
    """Write "a, b and c", or the first few and how many more."""
    words = [str(name) for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def did_you_mean(given: object, names: Iterable[str]) -> str:
    """Return " Did you mean NAME?" for the name that is most like the one given, or "" if none is close."""
    close = difflib.get_close_matches(str(given).lower(), list(names), n=1)
    return f" Did you mean {close[0]}?" if close else ""
