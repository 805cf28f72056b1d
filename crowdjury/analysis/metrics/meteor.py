"""METEOR (Lavie and Agarwal 2007), equal to NLTK's on `word_tokenize(text, preserve_line=True)`."""

from collections.abc import Sequence
from functools import lru_cache

import nltk
from nltk.stem.porter import PorterStemmer
from nltk.tokenize import word_tokenize

from crowdjury.analysis.metrics import wordnet
from crowdjury.analysis.metrics.groups import Group
from crowdjury.progress import Progress, silent

_ALPHA, _BETA, _GAMMA = 0.9, 3.0, 0.5
_FUSED = frozenset({"cannot", "gimme", "gonna", "gotta", "lemme", "wanna"})  # plain words that NLTK splits in two

_stem = lru_cache(maxsize=1 << 17)(PorterStemmer().stem)


def settings() -> str:
    """Describe the settings, which also proves that WordNet is there."""
    return f"nltk:{nltk.__version__}|wordnet:{wordnet.version()}|alpha:{_ALPHA}|beta:{_BETA:g}|gamma:{_GAMMA}"


def best(groups: Sequence[Group], progress: Progress = silent) -> list[float]:
    """Return every output's score against the best of its item's references."""
    scores = []
    for done, (outputs, references) in enumerate(groups, 1):
        wanted = [_Reference(tokens(reference)) for reference in references]
        for words in map(tokens, outputs):
            backwards = [(place, word, _stem(word)) for place, word in enumerate(words)][::-1]
            scores.append(max([reference.score(backwards) for reference in wanted]))
        progress("METEOR", done, len(groups))
    return scores


def tokens(text: str) -> list[str]:
    """Return NLTK's tokens in lower case.

    Its two dozen patterns look no further than a space, except near the end of the text. So a plain word needs
    none of them, and any other piece between spaces is tokenized once, beside stand-ins for its neighbours.
    """
    pieces = text.split(" ")
    if not text.isprintable() or not any(map(str.isalnum, pieces[-1])):
        return [token.lower() for token in word_tokenize(text, preserve_line=True)]
    found: list[str] = []
    last = len(pieces) - 1
    for place, piece in enumerate(pieces):
        word = piece.lower()
        if piece.isascii() and word.isalnum() and word not in _FUSED:
            found.append(word)
        else:
            found += _piece_tokens(piece, place > 0, place < last)
    return found


@lru_cache(maxsize=1 << 17)
def _piece_tokens(piece: str, before: bool, after: bool) -> list[str]:
    found = word_tokenize("x " * before + piece + " x" * after, preserve_line=True)
    return [token.lower() for token in found[before : len(found) - after]]


class _Reference:
    """A reference's words and stems, each with its places as the bits of an integer."""

    def __init__(self, words: Sequence[str]) -> None:
        self.length = len(words)
        self.words: dict[str, int] = {}
        self.stems: dict[str, int] = {}
        for place, word in enumerate(words):
            stem = _stem(word)
            self.words[word] = self.words.get(word, 0) | 1 << place
            self.stems[stem] = self.stems.get(stem, 0) | 1 << place

    def score(self, backwards: Sequence[tuple[int, str, str]]) -> float:
        """Score an output, given as its (place, word, stem) from last to first.

        As in NLTK there are three passes: words, stems, then synonyms of stems. In each, an unmatched word of the
        output takes the last free place that suits it.
        """
        words, stems = self.words, self.stems
        free = (1 << self.length) - 1
        taken: dict[int, int] = {}  # place in the output -> place in the reference, counted from 1
        for place, word, _ in backwards:
            if word in words and (suitable := words[word] & free):
                taken[place] = chosen = suitable.bit_length()
                free ^= 1 << chosen - 1
        for place, _, stem in backwards:
            if stem in stems and place not in taken and (suitable := stems[stem] & free):
                taken[place] = chosen = suitable.bit_length()
                free ^= 1 << chosen - 1
        for place, _, stem in backwards:
            if free and place not in taken:
                suitable = 0
                for synonym in stems.keys() & wordnet.synonyms(stem):
                    suitable |= stems[synonym] & free
                if suitable:
                    taken[place] = chosen = suitable.bit_length()
                    free ^= 1 << chosen - 1
        if not taken:
            return 0.0
        chunks = sum([taken.get(place - 1) != chosen - 1 for place, chosen in taken.items()])
        precision, recall = len(taken) / len(backwards), len(taken) / self.length
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        return (1 - _GAMMA * (chunks / len(taken)) ** _BETA) * mean
