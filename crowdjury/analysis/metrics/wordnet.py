"""WordNet, from wherever NLTK keeps it."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

import nltk
from nltk.corpus.reader.wordnet import WordNetCorpusReader
from nltk.data import PathPointer

from crowdjury.errors import MissingExtraError

_PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}


@cache
def location() -> PathPointer:
    """Return the folder or archive that holds WordNet, or say how to get it."""
    try:
        return nltk.data.find("corpora/wordnet/")
    except LookupError as error:
        raise MissingExtraError(
            "WordNet is not installed. Download it once (11 MB) with: python -m nltk.downloader wordnet  "
            "If it is there already, name its nltk_data folder in NLTK_DATA; "
            "NLTK refuses a folder that other accounts can write to."
        ) from error


def wordnet() -> WordNetCorpusReader:
    """Return NLTK's own reader, which takes seconds to load."""
    location()
    return nltk.corpus.wordnet


def version() -> str:
    """Return the version that WordNet's licence header states."""
    stated = re.search(rb"Word[nN]et (\S+) Copyright", _part("r").synsets)
    return stated[1].decode() if stated else "unknown"


@lru_cache(maxsize=1 << 17)
def synonyms(word: str) -> frozenset[str]:
    """Return the one-word lemmas of every synset that NLTK finds for a lower-case word.

    This reads the few fields that it needs from the database files (manual page wndb(5WN)), because NLTK's reader
    would spend longer parsing glosses and pointers than METEOR spends on everything else.
    """
    return frozenset(lemma for pos in _PARTS for lemma in _part(pos).lemmas(word) if "_" not in lemma)


class _Part:
    """The files of one part of speech."""

    def __init__(self, pos: str) -> None:
        name = _PARTS[pos]
        self.index = {line.partition(" ")[0]: line for line in _read(f"index.{name}").decode().splitlines()}
        self.index.pop("", None)  # the licence header
        self.irregular = {form: bases for form, *bases in map(str.split, _read(f"{name}.exc").decode().splitlines())}
        self.endings = WordNetCorpusReader.MORPHOLOGICAL_SUBSTITUTIONS[pos]
        self.synsets = _read(f"data.{name}")

    def lemmas(self, word: str) -> Iterator[str]:
        bases = self.irregular.get(word) or [word[: -len(old)] + new for old, new in self.endings if word.endswith(old)]
        for base in (word, *bases):
            if base in self.index:
                entry = self.index[base].split()
                for offset in map(int, entry[-int(entry[2]) :]):
                    # A synset's line opens with 17 bytes whose last field is its number of lemmas, in hexadecimal.
                    fields = 2 * int(self.synsets[offset + 14 : offset + 16], 16)
                    line = self.synsets[offset + 17 : self.synsets.index(b"|", offset)].decode()
                    # An adjective may end in a syntactic marker, as in "galore(ip)".
                    yield from (lemma.partition("(")[0] for lemma in line.split(" ", fields)[:fields:2])


_part = cache(_Part)


def _read(name: str) -> bytes:
    with location().join(name).open() as file:
        return file.read()
