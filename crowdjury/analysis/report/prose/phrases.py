"""Pieces of the methods text: the blank that the researcher fills in, ranges and alternatives."""

import re
from collections.abc import Sequence

from crowdjury.analysis.record import Record
from crowdjury.wording import counted

BLANK = "TO FILL IN"


def blank(what: str) -> str:
    """Return the marked gap that the researcher fills in."""
    return f"[{BLANK}: {what}]"


def joined(*sentences: str) -> str:
    """Join the sentences that are not empty."""
    return " ".join(filter(None, sentences))


def between(ends: tuple[int, int], noun: str) -> str:
    """Write "1 item" or "1 to 4 items"."""
    least, most = ends
    return counted(most, noun) if least == most else f"{least:,} to {most:,} {noun}s"


def either(names: Sequence[str]) -> str:
    """Write "a, b or c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} or {names[-1]}"


def language_name(code: str) -> str:
    """Return a language's English name, or its code in quotes if there is none."""
    from babel import Locale  # loads its tables, which few reports need

    return Locale("en").languages.get(re.split("[-_]", code)[0], f"“{code}”")


def people(count: int) -> str:
    return counted(count, "person", "people")


def were(count: int) -> str:
    """Write "1 was" or "2 were"."""
    return "1 was" if count == 1 else f"{count:,} were"


def setting(record: Record, table: str, key: str) -> object:
    """Return a value of the frozen study file, or None where the record lacks it."""
    values = record.settings.get(table)
    return values.get(key) if isinstance(values, dict) else None
