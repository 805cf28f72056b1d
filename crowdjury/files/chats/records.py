"""The JSON records of one source, parsed one at a time so that a format can be told from the first."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from crowdjury.errors import InputError
from crowdjury.files.text import JSON_VALUE_START

Record: TypeAlias = dict[str, Any]  # another tool's JSON, whose shape each reader checks

_DECODER = json.JSONDecoder(strict=False)


def parse_records(text: str, name: str) -> Iterator[Record]:
    """Yield the objects of a JSON list or of JSON Lines. A bare list of messages is yielded as `{"messages": ...}`."""
    is_list = re.match(r"\s*\[", text) and not re.match(r"\s*\[.*\][ \t]*\n\s*\[", text)
    place, end = (text.index("[") + 1, len(text.rstrip().removesuffix("]"))) if is_list else (0, len(text))
    while found := JSON_VALUE_START.search(text, place, end):
        try:
            value, place = _DECODER.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}). Mend it there.") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"{name} is nested too deeply, or holds too long a number. Mend it.") from error
        if isinstance(value, list):
            value = {"messages": value}
        if not isinstance(value, dict):
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(f"{name}, line {line}: an entry is not a JSON object. Remove it.")
        yield value


def first_text(record: Record, *keys: str) -> str:
    """Return the first of `keys` that holds a text or a number, as text, or "" if none does."""
    for key in keys:
        value = record.get(key)
        if isinstance(value, str | int | float) and value == value and str(value).strip():  # NaN is an empty cell
            return str(value)
    return ""
