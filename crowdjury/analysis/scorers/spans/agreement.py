"""Agreement on error spans, over the characters that two workers marked in one output.

The token for missing text counts as one character. Spans that overlap count once.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.quality import agreement
from crowdjury.analysis.votes import Name, Votes, members
from crowdjury.hits.error_spans import Span

F1 = "Span F1"
_Marked = dict[Hashable, int]  # for each text and kind of error, a bit for every character that is marked


def coefficients(votes: Votes, claim: Claim, spans: Sequence[Sequence[Span]]) -> Iterator[Name]:
    """Yield the coefficients of votes whose units each have two or more. `spans` has those of each of the `answers`."""
    given = [spans[answer] for answer in votes.answer.tolist()]
    every = [span for marked in given for span in marked]
    if not any(span.end or span.missing for span in every):
        yield {"statistic": F1, "missing": "no span was marked in an output that two workers judged"}
        return
    yield _f1(votes, claim, given, F1, lambda _: "")
    if len({span.severity for span in every}) > 1:
        yield _f1(votes, claim, given, f"{F1}, same severity", lambda span: span.severity)
    if len({span.category for span in every}) > 1:
        yield _f1(votes, claim, given, f"{F1}, same category", lambda span: span.category)
    if "text" in votes.units:
        yield _character_alpha(votes, claim, given)
    any_error = replace(votes, label=np.array([bool(marked) for marked in given], np.int8), labels=pd.Index([0, 1]))
    alpha = next(row for row in agreement.nominal(any_error, claim) if row["statistic"] == "Krippendorff's alpha")
    yield alpha | {"statistic": "Krippendorff's alpha (any error)"}


def _f1(votes: Votes, claim: Claim, given: Sequence[Sequence[Span]], name: str, kind: Callable[[Span], str]) -> Name:
    """Return twice the characters that two workers both marked, over the sum of those that each marked."""
    marked = [_marked(spans, kind) for spans in given]
    size = np.array([sum(bits.bit_count() for bits in each.values()) for each in marked], float)
    most = 2 * size.max()
    row = agreement.coefficient(
        votes, claim, name, "characters", _apart(votes, marked) / most, (size + size.mean()) / most
    )
    return row | {"low": max(row["low"], 0), "observed": row["value"]}


def _character_alpha(votes: Votes, claim: Claim, given: Sequence[Sequence[Span]]) -> Name:
    """Return Krippendorff's alpha where each character of the output is a unit, which is marked or not."""
    in_output = [[span for span in spans if not span.missing and not span.in_input] for spans in given]
    marked = [_marked(spans, lambda _: "") for spans in in_output]
    size = np.array([sum(bits.bit_count() for bits in each.values()) for each in marked], float)
    length = np.maximum(votes.units["text"].astype("str").str.len().fillna(0).to_numpy(float)[votes.unit], size)
    total, longest = max(length.sum(), 2), max(length.max(), 1)
    chance = (size * (total - size.sum()) + (length - size) * size.sum()) / (total - 1)
    apart = _apart(votes, marked)
    name = "Krippendorff's alpha (characters)"
    row = agreement.coefficient(votes, claim, name, "characters", apart / longest, chance / longest)
    return row | {"observed": 1 - apart.sum() / total}


def _marked(spans: Sequence[Span], kind: Callable[[Span], str]) -> _Marked:
    marked: _Marked = {}
    for span in spans:
        key = (span.in_input, span.missing, kind(span))
        marked[key] = marked.get(key, 0) | (1 if span.missing else (1 << span.end) - (1 << span.start))
    return marked


def _apart(votes: Votes, marked: Sequence[_Marked]) -> np.ndarray:
    """Return, for each vote, the mean number of characters on which it differs from the other votes on its unit."""
    apart = np.zeros(len(votes))
    for own in members(votes.unit, len(votes.units)):
        answers = Counter(int(votes.answer[vote]) for vote in own)
        example = {int(votes.answer[vote]): marked[vote] for vote in own}
        for vote in own:
            differing = (count * _difference(marked[vote], example[answer]) for answer, count in answers.items())
            apart[vote] = sum(differing) / (len(own) - 1)
    return apart


def _difference(one: _Marked, other: _Marked) -> int:
    return sum((one.get(key, 0) ^ other.get(key, 0)).bit_count() for key in one.keys() | other.keys())
