"""The lemmas of WordNet, read from its own files. Their format is in the manual page wndb(5WN).

NLTK's reader takes seconds to load, and parses every gloss and pointer that it passes.
"""

import re
import zipfile
from functools import cache, lru_cache
from importlib.resources.abc import Traversable
from pathlib import Path

import nltk
from nltk.corpus.reader.wordnet import WordNetCorpusReader

from crowdjury.errors import MissingExtraError

_FILE_NAMES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
_DEBIAN = Path("/usr/share")


def search_path() -> list[Path]:
    """Return the folders that may hold WordNet: NLTK's, and then the one that Debian's package uses."""
    return [*(Path(folder, "corpora") for folder in nltk.data.path), _DEBIAN]


@cache
def location() -> Traversable:
    """Return WordNet's folder, which may be inside an archive, or say how to get it."""
    for folder in search_path():
        if (folder / "wordnet" / "data.noun").is_file():
            return folder / "wordnet"
        if zipfile.is_zipfile(folder / "wordnet.zip"):
            return zipfile.Path(folder / "wordnet.zip", "wordnet/")
    raise MissingExtraError(
        "WordNet is not installed. Get it once with `python -m nltk.downloader wordnet`, or on "
        "Debian with `apt install wordnet-base`. If you have it elsewhere, name its nltk_data folder in NLTK_DATA."
    )


def version() -> str:
    """Return the version that WordNet's licence header states."""
    stated = re.search(rb"Word[nN]et (\S+) Copyright", _read("data.adv"))
    return stated[1].decode() if stated else "unknown"


@lru_cache(maxsize=1 << 17)
def synonyms(word: str) -> frozenset[str]:
    """Return the one-word lemmas of every synset of a lower-case word, in any part of speech."""
    lemmas: list[str] = []
    for words in parts_of_speech():
        for base in words.bases(word):
            for sense in words.senses(base):
                lemmas += sense
    return frozenset([lemma for lemma in lemmas if "_" not in lemma])


class PartOfSpeech:
    """The words of one part of speech, whose `tag` is "n", "v", "a" or "r"."""

    def __init__(self, tag: str) -> None:
        self.tag, name = tag, _FILE_NAMES[tag]
        self.index = {line.partition(" ")[0]: line for line in _read(f"index.{name}").decode().splitlines()}
        self.index.pop("", None)  # the licence header
        self.irregular = {form: bases for form, *bases in map(str.split, _read(f"{name}.exc").decode().splitlines())}
        self._endings = WordNetCorpusReader.MORPHOLOGICAL_SUBSTITUTIONS[tag]
        self._synsets = _read(f"data.{name}")

    def bases(self, word: str) -> list[str]:
        """Return those of a lower-case word and its uninflected forms that WordNet lists, as NLTK's morphy does."""
        forms = self.irregular.get(word)
        if not forms:
            forms = [word.removesuffix(ending) + base for ending, base in self._endings if word.endswith(ending)]
        return [form for form in dict.fromkeys([word, *forms]) if form in self.index]

    def senses(self, base: str) -> list[list[str]]:
        """Return the lemmas of each synset of a listed word, commonest sense first, or nothing for another word."""
        if base not in self.index:
            return []
        entry = self.index[base].split()
        synsets = int(entry[2])
        return [self._lemmas(int(offset)) for offset in entry[-synsets:]]

    def _lemmas(self, offset: int) -> list[str]:
        # A synset's line opens with 17 bytes whose last field is its number of lemmas, in hexadecimal.
        fields = 2 * int(self._synsets[offset + 14 : offset + 16], 16)
        line = self._synsets[offset + 17 : self._synsets.index(b"|", offset)].decode()
        # An adjective may end in a syntactic marker, as in "galore(ip)".
        return [lemma.partition("(")[0] for lemma in line.split(" ", fields)[:fields:2]]


@cache
def part_of_speech(tag: str) -> PartOfSpeech:
    return PartOfSpeech(tag)


def parts_of_speech() -> list[PartOfSpeech]:
    return [part_of_speech(tag) for tag in _FILE_NAMES]


def _read(name: str) -> bytes:
    return (location() / name).read_bytes()
