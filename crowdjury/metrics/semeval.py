"""The two scores of SemEval-2013 Task 4, rebuilt from section 4 of Hendrickx et al. (2013).

This is a reconstruction, not the organisers' scorer. docs/score-outputs.md lists the rules that the paper leaves open.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, takewhile

import numpy as np

from crowdjury.errors import InputError

SETTINGS = "reconstruction|determiners:a,an,the,that,which|rank:8|gate:3"

_DETERMINERS = frozenset({"a", "an", "the", "that", "which"})
_RANK_DAMPING = 8
_SHORTEST_PREFIX = 3
_GATE_WORDS, _GATE_MATCH = 3, 0.1  # a pair scores 0 unless so many words of the output match so well
_LONGEST_REFERENCE = 100  # words; the work grows with the square of this
_CELLS_AT_ONCE = 1 << 20

Words = tuple[str, ...]


def score_item(outputs: Sequence[str], references: Sequence[str], counts: Sequence[int]) -> tuple[float, list[float]]:
    """Return one item's isomorphic score, and each output's best value, whose mean is the non-isomorphic score.

    Outputs come best first. `counts` says how many annotators wrote each reference.
    """
    merged: Counter[Words] = Counter()
    for reference, annotators in zip(references, counts, strict=True):
        merged[_words(reference)] += annotators
    wanted, totals = zip(*merged.most_common(), strict=True)
    if len(longest := max(wanted, key=len)) > _LONGEST_REFERENCE:
        raise InputError(
            f"SemEval scores short paraphrases, but the reference {' '.join(longest)[:60]!r}... has over "
            f"{_LONGEST_REFERENCE} words. Use another metric."
        )
    ranks = np.unique(np.negative(totals), return_inverse=True)[1]
    weights = _RANK_DAMPING / (_RANK_DAMPING + ranks)
    # Rounded, so that values which tie in exact arithmetic tie here too.
    values = (_similarities([_words(output) for output in outputs], wanted) * weights).round(12)

    earned, unused = 0.0, np.ones(len(wanted))
    for row in values:
        offers = row * unused
        choice = offers.argmax()
        if offers[choice]:
            earned += offers[choice]
            unused[choice] = 0
    return float(earned / weights.sum()), values.max(axis=1).tolist()


def _words(text: str) -> Words:
    return tuple(word for word in text.lower().split() if word not in _DETERMINERS)


def _similarities(outputs: Sequence[Words], references: Sequence[Words]) -> np.ndarray:
    """Return each pair's overlap, divided by the larger of the two phrases' overlaps with themselves."""
    given, wanted = _numbered_words(outputs), _numbered_words(references)
    matches = _word_matches(given, wanted)
    lengths = np.array([len(reference) for reference in references])
    padded = np.full((max(lengths.max(), 1), len(references)), len(wanted))
    for column, reference in enumerate(references):
        padded[: len(reference), column] = [wanted[word] for word in reference]

    by_length = defaultdict(list)
    for row, output in enumerate(outputs):
        if len(output) >= _GATE_WORDS:
            by_length[len(output)].append(row)
    similarities = np.zeros((len(outputs), len(references)))
    for length, rows in by_length.items():
        longer = np.maximum(length, lengths)
        self_overlaps = longer * (longer + 1) * (longer + 2) / 6  # the total length of all a phrase's n-grams
        step = max(1, _CELLS_AT_ONCE // (length * padded.size))
        for some in (rows[start : start + step] for start in range(0, len(rows), step)):
            numbers = np.array([[given[word] for word in outputs[row]] for row in some])
            overlaps = _overlaps(matches[numbers.T[:, None, :, None], padded[None, :, None, :]])
            similarities[some] = overlaps / self_overlaps
    return similarities


def _numbered_words(phrases: Sequence[Words]) -> dict[str, int]:
    return {word: number for number, word in enumerate(dict.fromkeys(chain(*phrases)))}


def _word_matches(given: dict[str, int], wanted: dict[str, int]) -> np.ndarray:
    """Score every pair of words by their common prefix. One more column, of zeros, pads short references."""
    matches = np.zeros((len(given), len(wanted) + 1))
    by_prefix = defaultdict(list)
    for word in wanted:
        by_prefix[word[:_SHORTEST_PREFIX]].append(word)
    for word, row in given.items():
        for other in by_prefix.get(word[:_SHORTEST_PREFIX], ()):
            common = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(word, other, strict=False)))
            matches[row, wanted[other]] = (2 * common / (len(word) + len(other))) ** 2
    return matches


def _overlaps(matches: np.ndarray) -> np.ndarray:
    """Add up the best match of every n-gram. The axes are: word of output, word of reference, output, reference."""
    best = matches.max(axis=1)
    overlaps = best.sum(axis=0)
    ngrams = matches
    for n in range(1, min(matches.shape[:2])):
        shorter, last = ngrams[:-1, :-1], matches[n:, n:]
        unbroken = (shorter > 0) & (last > 0)
        if not unbroken.any():
            break
        ngrams = np.where(unbroken, shorter + last, 0)
        overlaps += ngrams.max(axis=1).sum(axis=0)
    matching_words = (best > _GATE_MATCH).sum(axis=0)
    return np.where(matching_words >= _GATE_WORDS, overlaps, 0)
