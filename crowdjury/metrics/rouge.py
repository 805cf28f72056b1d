"""ROUGE-L F1 (Lin 2004), equal to the rouge-score package's on ASCII text, without stemming."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from crowdjury.metrics import scripts
from crowdjury.metrics.interface import ItemTexts
from crowdjury.progress import Progress, silent

_OTHERS_TO_SPACES = bytes(byte if byte in b"abcdefghijklmnopqrstuvwxyz0123456789" else 32 for byte in range(256))
_MATRIX_FROM_PAIRS = 16  # below this, setting up a matrix takes longer than comparing pair by pair

Words = list[bytes]


class RougeL:
    settings = "f1|tok:unicode-alnum,cjk-char|case:lower|stem:no"

    def score(self, items: Sequence[ItemTexts], progress: Progress = silent) -> list[float]:
        scores: list[float] = []
        for item in items:
            outputs, references = list(map(tokenize, item.outputs)), list(map(tokenize, item.references))
            if len(outputs) * len(references) < _MATRIX_FROM_PAIRS:
                scores += [max([_f1(output, reference) for reference in references]) for output in outputs]
            else:
                scores += _f1_matrix(outputs, references).max(axis=1).tolist()
        return scores

    def notes(self) -> list[str]:
        return []


def tokenize(text: str) -> Words:
    """Split into runs of letters and digits. rouge-score does the same, but knows only a to z and 0 to 9."""
    if text.isascii():
        return text.lower().encode().translate(_OTHERS_TO_SPACES).split()
    return [word.encode() for word in scripts.words(text.lower())]


def _f1(output: Words, reference: Words) -> float:
    return 2 * LCSseq.similarity(output, reference) / max(len(output) + len(reference), 1)


def _f1_matrix(outputs: list[Words], references: list[Words]) -> np.ndarray:
    lengths = np.add.outer(list(map(len, outputs)), list(map(len, references)))
    return 2 * cdist(outputs, references, scorer=LCSseq.similarity) / np.maximum(lengths, 1)
