"""Count many phrases at once in a stream of text.

A word is a run of letters, digits and combining marks, case-folded. Everything else parts two words.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

_SPACE, _NEWLINE = 32, 10
_ASCII_FOLD = bytes(
    byte if byte > 127 or byte == _NEWLINE else ord(chr(byte).lower()) if chr(byte).isalnum() else _SPACE
    for byte in range(256)
)
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][\x80-\xff]{0,63}[\x80-\xbf]*")
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], dtype=np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class Tally:
    """How often each phrase was found, by its place in the counter's list, and in how much text."""

    found: Counter[int]
    documents: int = 0
    words: int = 0
    unreadable: int = 0  # characters that were not valid UTF-8

    def add(self, other: "Tally") -> None:
        self.found.update(other.found)
        self.documents += other.documents
        self.words += other.words
        self.unreadable += other.unreadable


def words(text: str) -> list[str]:
    """Split a text as the counter does."""
    return _fold(text).decode().split()


class PhraseCounter:
    """Counts distinct phrases, each given as its `words` joined by single spaces.

    NumPy hashes every run of words in a block and looks the hashes up in a sieve. Only the few runs that pass are
    compared with the phrases, byte for byte, so the counts are exact.
    """

    def __init__(self, phrases: Sequence[str]) -> None:
        self._places = {phrase.encode(): place for place, phrase in enumerate(phrases)}
        sizes = np.array([phrase.count(b" ") + 1 for phrase in self._places])
        self._longest = int(sizes.max())
        keys = _scan(b" ".join(self._places))[2]
        firsts = sizes.cumsum() - sizes
        self._sieves: dict[int, tuple[np.ndarray, np.uint64]] = {}
        for size, hashes in enumerate(_hashes(keys, self._longest), 1):
            if len(own := hashes[firsts[sizes == size]]):
                bits = min(len(own).bit_length() + 7, 27)  # lets through less than 1% of other runs
                sieve, shift = np.zeros(1 << bits, dtype=bool), np.uint64(64 - bits)
                sieve[own >> shift] = True
                self._sieves[size] = sieve, shift

    def count(self, blocks: Iterable[str]) -> Tally:
        """Count every occurrence, overlapping ones too, in blocks of text where a newline ends each document."""
        tally = Tally(Counter())
        carried: list[bytes] = []  # the last words of a document that goes on in the next block
        for block in blocks:
            data = b" ".join([*carried, _fold(block)])
            starts, ends, keys = _scan(data)
            for size, hashes in enumerate(_hashes(keys, self._longest), 1):
                if size in self._sieves:
                    sieve, shift = self._sieves[size]
                    passed = np.flatnonzero(sieve.take((hashes >> shift).view(np.int64)))
                    passed = passed[passed + size > len(carried)]
                    self._confirm(data, starts[passed], ends[passed + size - 1], tally.found)

            # A document counts when a newline follows some words of it.
            words_before = starts.searchsorted(np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE))
            tally.documents += int(np.count_nonzero(np.diff(words_before, prepend=0)))
            tally.words += len(starts) - len(carried)
            tally.unreadable += block.count("\ufffd")
            open_words = len(starts) - (words_before[-1] if len(words_before) else 0)
            kept = min(open_words, self._longest)
            carried = data[starts[-kept] :].split() if kept else []
        return tally

    def _confirm(self, data: bytes, starts: np.ndarray, ends: np.ndarray, found: Counter[int]) -> None:
        runs = Counter([data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)])
        for run, times in runs.items():
            if _NEWLINE not in run and (place := self._places.get(b" ".join(run.split()))) is not None:
                found[place] += times


def _fold(text: str) -> bytes:
    """Return UTF-8 that holds only case-folded words, spaces and newlines."""
    data = text.encode(errors="replace").translate(_ASCII_FOLD)
    return data if text.isascii() else _BEYOND_ASCII.sub(lambda run: _fold_beyond_ascii(run[0]), data)


@lru_cache(maxsize=1 << 16)
def _fold_beyond_ascii(run: bytes) -> bytes:
    return "".join(c.casefold() if unicodedata.category(c)[0] in "LMN" else " " for c in run.decode()).encode()


def _scan(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each word of folded text starts and ends, and a key made of its length and first eight bytes."""
    padded = b" " + data + b" " * 8
    in_word = np.frombuffer(padded, np.uint8) > _SPACE
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    starts, ends = edges[::2], edges[1::2]
    lengths = ends - starts
    windows = np.ndarray(len(data), dtype="<u8", buffer=padded, offset=1, strides=(1,))
    return starts, ends, (windows[starts] & _FIRST_BYTES.take(lengths, mode="clip")) + lengths.view(np.uint64)


def _hashes(keys: np.ndarray, longest: int) -> Iterable[np.ndarray]:
    """Yield, for runs of 1 to `longest` words, the hash of the run that starts at each word."""
    hashes = keys * _MIXER
    yield hashes
    for extra in range(1, longest):
        hashes = (hashes[:-1] + keys[extra:]) * _MIXER
        yield hashes
