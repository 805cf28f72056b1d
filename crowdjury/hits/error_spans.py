"""Error spans: their JSON form, their weights, and finding them in a text."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from pydantic import JsonValue

from crowdjury.files import limits
from crowdjury.files.names import plain

# Freitag et al. (2021), "Experts, errors, and context". `weight_of` explains the keys.
MQM_WEIGHTS = {"minor": 1.0, "major": 5.0, "minor/Fluency/Punctuation": 0.1, "Non-translation": 25.0}
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_WEIGHT = re.compile(r"\d{1,15}(\.\d*)?(e-\d+)?")


class SpanError(ValueError):
    """A span is malformed, or does not fit its text. The message completes "the list of spans ..."."""


@dataclass(frozen=True, slots=True)
class Span:
    """One marked error. `start` and `end` count code points from 0, so `output[start:end]` is its `text`.

    With `in_input` they point into the input instead, as MQM marks an omission. A span that is `missing` has no
    place: it says that the output leaves something out, as ESA's token does. `prefilled` says that the output came
    with it. `weight` is its penalty, where the question has weights.
    """

    start: int = 0
    end: int = 0
    text: str = ""
    in_input: bool = False
    missing: bool = False
    severity: str = ""
    category: str = ""
    prefilled: bool = False
    weight: float | None = None

    @classmethod
    def from_json(cls, value: object) -> Self:
        """Read the fields from an object, whose numbers may be text. Other keys are ignored. Raise `SpanError`."""
        if not isinstance(value, dict):
            raise SpanError("has an entry that is not a JSON object")
        given = {name: _typed(name, entry) for name, entry in value.items() if name in _TYPES and entry is not None}
        span = cls(**given)  # type: ignore[arg-type]  # `_typed` has checked each
        if ("start" in given or "end" in given) and not 0 <= span.start < span.end <= limits.CELL_CHARACTERS:
            raise SpanError(f"has a span from {span.start} to {span.end}, which is empty or outside any text")
        if span.missing and (span.end or span.text):
            raise SpanError("has a span that is missing, and yet has a place")
        return span

    def to_json(self) -> dict[str, JsonValue]:
        """Return the fields that say something."""
        place: dict[str, JsonValue] = {"start": self.start, "end": self.end} if self.end else {}
        weight = {} if self.weight is None else {"weight": self.weight}
        return place | {name: value for name in _TYPES if (value := getattr(self, name))} | weight

    @property
    def order(self) -> tuple[bool, bool, int, int, str, str]:
        """A key that puts the output's spans first, in reading order."""
        return self.in_input, self.missing, self.start, self.end, self.severity, self.category

    @property
    def kind(self) -> str:
        """Its severity and category, such as "major, Accuracy/Omission"."""
        return ", ".join(filter(None, [self.severity, self.category]))

    def located(self, whole: str) -> Self:
        """Return the span with both its offsets and its text, after checking them against the `whole` text.

        A span without offsets takes the first place where its text stands as whole words, or else its first place.
        """
        if self.missing:
            return self
        if not self.end and not self.text:
            raise SpanError("has a span with neither its text nor start and end")
        if not self.end:
            start = _first_place(self.text, whole)
            return replace(self, start=start, end=start + len(self.text))
        if self.end > len(whole):
            raise SpanError(f"has a span that ends at {self.end}, in a text of {len(whole)} characters")
        found = whole[self.start : self.end]
        if self.text and self.text != found:
            raise SpanError(f"has {self.text[:40]!r} from {self.start} to {self.end}, but the text has {found[:40]!r}")
        return replace(self, text=found)


_TYPES: dict[str, type] = {
    "start": int,
    "end": int,
    "text": str,
    "in_input": bool,
    "missing": bool,
    "severity": str,
    "category": str,
    "prefilled": bool,
    "weight": float,
}


def read_spans(value: object) -> list[Span]:
    """Return the spans in a JSON list, or in the text of one. Raise `SpanError`."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise SpanError("is not valid JSON") from None
    if not isinstance(value, list):
        raise SpanError("is not a JSON list")
    return [Span.from_json(entry) for entry in value]


def spans_json(spans: Iterable[Span]) -> list[JsonValue]:
    """Return spans as JSON values in a fixed order, so that equal answers are written alike."""
    return [span.to_json() for span in sorted(spans, key=lambda span: span.order)]


def spans_text(spans: Iterable[Span]) -> str:
    """Return spans as the JSON text that a table of votes holds."""
    return _ENCODER.encode(spans_json(spans))


def weight_of(severity: str, category: str, weights: Mapping[str, float]) -> float | None:
    """Return an error's penalty, or None if its severity has no weight.

    A key of `weights` is a severity, a category or its group ("Fluency" for "Fluency/Grammar"), or a severity and one
    of those, as "minor/Fluency/Punctuation". The narrowest key holds. Case and punctuation do not matter. A severity
    that weighs 0 does so in every category.
    """
    known = {weight_key(name): weight for name, weight in weights.items()}
    level, path = weight_key(severity), weight_key(category)
    if not known.get(level):
        return known.get(level)
    groups = (path[:length] for length in range(len(path), 0, -1))
    return next((known[key] for group in groups for key in (level + group, group) if key in known), known[level])


@lru_cache(maxsize=4096)
def weight_key(name: str) -> tuple[str, ...]:
    """Return the parts of a key of `weights` in the form in which they are compared."""
    return tuple(plain(part) or part for part in name.split("/") if part)


def _typed(name: str, entry: object) -> object:
    kind = _TYPES[name]
    if kind is int and isinstance(entry, str) and entry.isdecimal() and len(entry) < 10:
        return int(entry)
    if kind is float and _WEIGHT.fullmatch(str(entry)):
        return float(str(entry))
    if kind is float or type(entry) is not kind:
        raise SpanError(f"has {str(entry)[:40]!r} for {name}, which cannot be that")
    return entry


def _first_place(part: str, whole: str) -> int:
    first = start = whole.find(part)
    if first < 0:
        raise SpanError(f"has {part[:40]!r}, which is not in the text")
    while start >= 0:
        end = start + len(part)
        if not whole[start - 1 : start].isalnum() and not whole[end : end + 1].isalnum():
            return start
        start = whole.find(part, start + 1)
    return first
