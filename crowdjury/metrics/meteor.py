"""METEOR (Lavie and Agarwal 2007), equal to NLTK's `meteor_score` on `word_tokenize(text, preserve_line=True)`.

The tokens and stems are NLTK's. The alignment is done here, where each text is prepared once for all its pairs.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import nltk
from nltk.stem.porter import PorterStemmer

from crowdjury.metrics import scripts, wordnet
from crowdjury.metrics.interface import ItemTexts
from crowdjury.progress import Progress, silent

_ALPHA, _BETA, _GAMMA = 0.9, 3.0, 0.5
# A word that NLTK's tokenizer leaves whole: it touches no apostrophe, and is none of those that it splits in two.
_PLAIN_WORD = r"(?!(?i:cannot|gimme|gonna|gotta|lemme|wanna))[A-Za-z]++(?![\w'])"
_PLAIN_RUN = re.compile(rf"(?<![\w'])({_PLAIN_WORD}(?: {_PLAIN_WORD})*+)")

_stem = lru_cache(maxsize=1 << 17)(PorterStemmer().stem)

Token = tuple[int, str, str]
"""A word's place in its text, the word, and its stem."""


class Meteor:
    def __init__(self) -> None:
        versions = f"nltk:{nltk.__version__}|wordnet:{wordnet.version()}"
        self.settings = f"{versions}|tok:nltk,cjk-char|alpha:{_ALPHA}|beta:{_BETA:g}|gamma:{_GAMMA}"

    def score(self, items: Sequence[ItemTexts], progress: Progress = silent) -> list[float]:
        scores = []
        for done, item in enumerate(items, 1):
            references = [_Reference(tokenize(reference)) for reference in item.references]
            for output in item.outputs:
                tokens = [(place, word, _stem(word)) for place, word in enumerate(tokenize(output))]
                tokens.reverse()
                scores.append(max([reference.score(tokens) for reference in references]))
            progress("METEOR", done, len(items))
        return scores

    def notes(self) -> list[str]:
        return []


def tokenize(text: str) -> list[str]:
    """Return NLTK's tokens in lower case. In a script without spaces, each character is a token.

    NLTK's tokenizer neither changes a run of plain words nor looks across one. So only the gaps between such runs go
    through it, and each distinct gap only once.
    """
    parts = _PLAIN_RUN.split(scripts.spaced(text))
    for place in range(0, len(parts), 2):
        parts[place] = _spaced_gap(parts[place], place > 0, place < len(parts) - 1)
    return "".join(parts).lower().split()


@lru_cache(maxsize=1 << 16)
def _spaced_gap(gap: str, after_word: bool, before_word: bool) -> str:
    """Put spaces between a gap's tokens. An x stands in for each neighbouring word."""
    left = "x" if after_word else ""
    right = "x" if before_word else ""
    spaced = " ".join(nltk.word_tokenize(left + gap + right, preserve_line=True))
    return spaced.removeprefix(left).removesuffix(right)


class _Reference:
    """A reference's words and stems. A set of its places is held as the bits of an integer, for speed."""

    def __init__(self, words: Sequence[str]) -> None:
        self.length = len(words)
        self.words = _places(words)
        self.stems = _places(map(_stem, words))

    def score(self, output: Sequence[Token]) -> float:
        """Score an output, whose tokens are given from last to first."""
        aligned = self._align(output)
        if not aligned:
            return 0.0
        chunks = sum([aligned.get(place - 1) != match - 1 for place, match in aligned.items()])
        precision, recall = len(aligned) / len(output), len(aligned) / self.length
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        return (1 - _GAMMA * (chunks / len(aligned)) ** _BETA) * mean

    def _align(self, output: Sequence[Token]) -> dict[int, int]:
        """Return the place in the reference of each matched place in the output.

        As in NLTK there are three passes: words, stems, then synonyms of stems. In each, an unmatched word of the
        output takes the last free place that suits it.
        """
        words, stems = self.words, self.stems
        free = (1 << self.length) - 1
        aligned: dict[int, int] = {}
        for place, word, _ in output:
            if word in words and (suitable := words[word] & free):
                aligned[place] = last = suitable.bit_length() - 1
                free ^= 1 << last
        for place, _, base in output:
            if base in stems and place not in aligned and (suitable := stems[base] & free):
                aligned[place] = last = suitable.bit_length() - 1
                free ^= 1 << last
        for place, _, base in output:
            if not free or place in aligned or stems.keys().isdisjoint(synonyms := wordnet.synonyms(base)):
                continue
            suitable = 0
            for synonym in synonyms.intersection(stems):
                suitable |= stems[synonym] & free
            if suitable:
                aligned[place] = last = suitable.bit_length() - 1
                free ^= 1 << last
        return aligned


def _places(words: Iterable[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, word in enumerate(words):
        places[word] = places.get(word, 0) | (1 << place)
    return places
