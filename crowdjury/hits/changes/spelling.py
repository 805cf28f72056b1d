"""Telling a corrected typo from a changed text. It errs on the side of a change."""

import difflib
import itertools

import regex
from rapidfuzz.distance import DamerauLevenshtein

_TOKEN = regex.compile(r"[\w']+|[\p{Sm}\p{Sc}%]|-(?=\d)")
_ARTICLES = {"a", "an", "the"}
_NEGATIONS = {"no", "not", "nor", "non", "none", "never", "neither", "cannot", "without"}
_NEGATING_PREFIXES = ("a", "ab", "an", "de", "il", "im", "in", "ir", "un")
_SHORT_WORD, _LONG_WORD = 3, 8  # letters


def corrects_spelling(old: str, new: str) -> bool:
    """Whether two texts differ only in case, punctuation, spacing, articles, doubled words and slips within a word."""
    before, after = _words(old), _words(new)
    for action, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        was, now = before[start:end], after[new_start:new_end]
        if action == "equal" or "".join(was) == "".join(now):
            continue
        if len(was) != len(now):
            was, now = ([word for word in words if word not in _ARTICLES] for words in (was, now))
        if len(was) != len(now) or not all(map(_is_slip, was, now)):
            return False
    return True


def _words(text: str) -> list[str]:
    # A capital alone is a label, as in "response A".
    words = (word if len(word) == 1 else word.casefold() for word in _TOKEN.findall(text.replace("’", "'")))
    return [word for word, _ in itertools.groupby(words)]


def _is_slip(old: str, new: str) -> bool:
    shorter, longer = sorted((old, new), key=len)
    if old.replace("'", "") == new.replace("'", "") or {old, new} <= _ARTICLES:
        return True
    if not (old + new).replace("'", "").isalpha() or len(longer) < _SHORT_WORD or not (old + new).islower():
        return False  # numbers and labels, and scripts without case, where one character can be a word
    if any(word in _NEGATIONS or word.endswith("n't") for word in (old, new)):
        return sorted(old) == sorted(new)
    if any(longer == prefix + shorter for prefix in _NEGATING_PREFIXES):
        return False
    # "increase" and "decrease" are two letters apart, so a second slip is allowed only past the word's start.
    slips = 2 if len(shorter) >= _LONG_WORD and old[:3] == new[:3] else 1
    return DamerauLevenshtein.distance(old, new) <= slips
