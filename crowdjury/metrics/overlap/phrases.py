"""Count many phrases at once in a stream of text.

A word is a run of letters, digits and combining marks, case-folded. Everything else parts two words.
In a script without spaces, such as Chinese, each character is a word.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crowdjury.metrics.overlap.corpus import BLOCK_BYTES
from crowdjury.metrics.scripts import is_unspaced

_SPACE, _NEWLINE = 32, 10
_SEPARATORS = bytes(byte for byte in range(128) if byte != _NEWLINE and not chr(byte).isalnum())
_ASCII_FOLD = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS)).lower()
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], dtype=np.uint64)  # masks for 0 to 8 bytes
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # the multiplier of Fibonacci hashing


@dataclass
class PhraseCounts:
    """How often each phrase was found, by its place in the counter's list, and in how much text."""

    found: Counter[int]
    documents: int = 0
    words: int = 0
    unreadable: int = 0  # characters that were not valid UTF-8

    def add(self, other: "PhraseCounts") -> None:
        self.found.update(other.found)
        self.documents += other.documents
        self.words += other.words
        self.unreadable += other.unreadable


def words(text: str) -> list[str]:
    """Split a text as the counter does."""
    return _fold(text).decode().split()


class PhraseCounter:
    """Counts distinct phrases, each given as its `words` joined by single spaces.

    NumPy hashes the words at every place in a block, and a sieve keeps the few places where a phrase might start.
    A run of words whose whole hash is a phrase's is then compared with it byte for byte, so the counts are exact.
    """

    def __init__(self, phrases: Sequence[str]) -> None:
        self._places = {phrase.encode(): place for place, phrase in enumerate(phrases)}
        sizes = np.array([phrase.count(b" ") + 1 for phrase in self._places])
        self._shortest, self._longest = int(sizes.min()), int(sizes.max())
        keys = _scan(b" ".join(self._places))[2]
        firsts = sizes.cumsum() - sizes
        openings = np.unique(_hashes(keys, self._shortest)[firsts])
        bits = len(openings).bit_length() + 6  # lets through about 1% of other places
        self._sieve, self._shift = np.zeros(1 << bits, dtype=bool), np.uint64(64 - bits)
        self._sieve[openings >> self._shift] = True
        self._known = {size: np.sort(_hashes(keys, size)[firsts[sizes == size]]) for size in set(sizes.tolist())}

    def count(self, blocks: Iterable[str]) -> PhraseCounts:
        """Count every occurrence, overlapping ones too, in blocks of text where a newline ends each document."""
        counts = PhraseCounts(Counter())
        carried: list[bytes] = []  # the last words of a document that goes on in the next block
        for block in blocks:
            data = b" ".join([*carried, _fold(block)])
            starts, ends, keys = _scan(data)
            for size, firsts in self._candidates(keys):
                new = firsts[firsts + size > len(carried)]
                self._confirm(data, starts[new], ends[new + size - 1], counts.found)

            # A document counts when a newline follows some words of it.
            words_before = starts.searchsorted(np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE))
            counts.documents += int(np.count_nonzero(np.diff(words_before, prepend=0)))
            counts.words += len(starts) - len(carried)
            counts.unreadable += block.count("\ufffd")
            open_words = len(starts) - (words_before[-1] if len(words_before) else 0)
            kept = min(open_words, self._longest)
            carried = data[starts[-kept] :].split() if kept else []
        return counts

    def find(self, documents: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yield each document with each phrase that it holds, once."""
        for batch in _batches(documents):
            data = _fold("\n".join(document.replace("\n", " ") for document in batch))
            starts, ends, keys = _scan(data)
            newlines = np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE)
            found = set()
            for size, firsts in self._candidates(keys):
                spans = zip(starts[firsts].tolist(), ends[firsts + size - 1].tolist(), strict=True)
                for number, (start, end) in zip(newlines.searchsorted(starts[firsts]).tolist(), spans, strict=True):
                    if phrase := self._phrase(data[start:end]):
                        found.add((number, phrase))
            yield from ((batch[number], phrase.decode()) for number, phrase in sorted(found))

    def _candidates(self, keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each size of phrase, with the first words of the runs that hash as such a phrase does."""
        hashes = _hashes(keys, self._shortest)
        firsts = np.flatnonzero(self._sieve.take((hashes >> self._shift).view(np.int64)))
        hashes = hashes[firsts]
        for size in range(self._shortest, self._longest + 1):
            if (known := self._known.get(size)) is not None:
                yield size, firsts[known.take(known.searchsorted(hashes), mode="clip") == hashes]
            firsts = firsts[firsts + size < len(keys)]
            hashes = (hashes[: len(firsts)] + keys[firsts + size]) * _MIXER

    def _confirm(self, data: bytes, starts: np.ndarray, ends: np.ndarray, found: Counter[int]) -> None:
        runs = Counter([data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)])
        for run, times in runs.items():
            if phrase := self._phrase(run):
                found[self._places[phrase]] += times

    def _phrase(self, run: bytes) -> bytes | None:
        """Return the phrase that a run of words spells within one document, if it spells any."""
        phrase = b" ".join(run.split())
        return phrase if _NEWLINE not in run and phrase in self._places else None


def _batches(documents: Iterable[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document)
        if size >= BLOCK_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


class _Folds(dict[int, str]):
    """A table for `str.translate` that learns characters as it meets them."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.category(character)[0] not in "LMN":
            self[code] = " "
        elif is_unspaced(character):
            self[code] = f" {character} "
        else:
            self[code] = character.casefold()
        return self[code]


_FOLDS = _Folds({0: "\0"})


def _fold(text: str) -> bytes:
    """Return UTF-8 that holds only case-folded words, spaces and newlines."""
    data = text.encode(errors="replace").translate(_ASCII_FOLD)
    if data.isascii():
        return data
    # Most text is ASCII with a few curly quotes, so only the runs beyond ASCII take the slow way.
    beyond = np.frombuffer(b" " + data + b" ", np.uint8) > 127
    edges = np.flatnonzero(beyond[1:] != beyond[:-1]).tolist()
    runs = [data[start:end] for start, end in pairwise([0, *edges, len(data)])]
    runs[1::2] = b"\0".join(runs[1::2]).decode().translate(_FOLDS).encode().split(b"\0")
    return b"".join(runs)


def _scan(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each word of folded text starts and ends, and a key made of its length and first eight bytes."""
    padded = b" " + data + b" " * 8
    in_word = np.frombuffer(padded, np.uint8) > _SPACE
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    starts, ends = edges[::2], edges[1::2]
    lengths = ends - starts
    windows = np.ndarray(len(data), dtype="<u8", buffer=padded, offset=1, strides=(1,))
    return starts, ends, (windows[starts] & _FIRST_BYTES.take(lengths, mode="clip")) + lengths.view(np.uint64)


def _hashes(keys: np.ndarray, size: int) -> np.ndarray:
    """Return the hash of the run of `size` words that starts at each word."""
    hashes = keys * _MIXER
    for extra in range(1, size):
        hashes = hashes[:-1]
        hashes += keys[extra:]
        hashes *= _MIXER
    return hashes
