"""Choose rare compounds for a test set, and flag the doubtful ones (Coil and Shwartz 2023, section 4.1)."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import OSA

from crowdjury.metrics.overlap.phrases import PhraseCounter, words
from crowdjury.metrics.wordnet import part_of_speech, parts_of_speech
from crowdjury.models.cache import digest

_COMPANY_FORMS = {"co", "corp", "gmbh", "inc", "llc", "llp", "ltd", "plc"}
_FUNCTION_WORDS = re.compile(
    "a|an|the|this|that|these|those|its|his|her|their|our|my|your|no|any|some|of|in|on|at|to|for|from|by|with|as|"
    "and|or|but|which|who|is|are|was|were|be|has|have|had|will|would|can|may|s"
)
LEAST_EVIDENCE = 3  # occurrences, before their capitals or neighbours mean anything
_USUALLY = 0.8
_LIKELIER_SPELLING = 10  # times as frequent


@dataclass
class Usage:
    """How a corpus writes a compound."""

    seen: int = 0
    capitalised: int = 0
    within: Counter[str] = field(default_factory=Counter)  # with the word before it, and with the word after


def rarest(occurrences: Mapping[str, int], *, most: int | None, under: int | None, seed: int) -> list[str]:
    """Return compounds from the rarest up. The seed breaks ties, since most novel compounds never occur."""
    ranked = sorted(occurrences, key=lambda compound: (occurrences[compound], digest([seed, compound])))
    return [compound for compound in ranked if under is None or occurrences[compound] < under][:most]


def respellings(compounds: Iterable[str]) -> dict[str, list[str]]:
    """For each word that WordNet lacks, return the nouns that are one edit away."""
    unknown = sorted({word for compound in compounds for word in words(compound) if not _listed_as(word)})
    # An edit changes a word's length by one at most, which rules out most nouns before any is compared.
    by_length = defaultdict(list)
    for noun in filter(str.isalpha, part_of_speech("n").index):
        for length in (len(noun) - 1, len(noun), len(noun) + 1):
            by_length[length].append(noun)
    found = {}
    for word in unknown:
        matches = process.extract(word, by_length[len(word)], scorer=OSA.distance, score_cutoff=1, limit=None)
        found[word] = [noun for noun, _distance, _place in matches]
    return found


def usages(compounds: Iterable[str], documents: Iterable[str]) -> dict[str, Usage]:
    """Return how the documents write each compound. Only spaces or hyphens may stand between its words."""
    phrases = {" ".join(words(compound)): compound for compound in compounds}
    found: dict[str, Usage] = defaultdict(Usage)
    if not phrases:
        return found
    for document, phrase in PhraseCounter(list(phrases)).find(documents):
        usage = found[phrases[phrase]]
        for match in _pattern(phrase).finditer(document):
            usage.seen += 1
            usage.capitalised += match[0].istitle()
            before = re.search(r"(\w+)[ -]$", document[max(0, match.start() - 40) : match.start()])
            after = re.match(r"[ -](\w+)", document[match.end() : match.end() + 40])
            if before and not _FUNCTION_WORDS.fullmatch(word := before[1].casefold()):
                usage.within[f"{word} {phrase}"] += 1
            if after and not _FUNCTION_WORDS.fullmatch(word := after[1].casefold()):
                usage.within[f"{phrase} {word}"] += 1
    return found


def flags(
    compounds: Iterable[str],
    usage: Mapping[str, Usage],
    spellings: Mapping[str, list[str]],
    occurrences: Mapping[str, int],
) -> pd.DataFrame:
    """Return each `item` with its first `flag` ("name", "misspelling", "part" or "") and the `reason`."""
    rows = []
    for compound in compounds:
        parts, used = words(compound), usage.get(compound, Usage())
        reasons = {
            "name": _name(parts, used),
            "misspelling": _misspelling(parts, spellings, occurrences),
            "part": _longer_expression(used),
        }
        flag = next((flag for flag, reason in reasons.items() if reason), "")
        rows.append((compound, flag, reasons.get(flag, "")))
    return pd.DataFrame(rows, columns=["item", "flag", "reason"])


def _name(parts: list[str], usage: Usage) -> str:
    if parts[-1] in _COMPANY_FORMS:
        return f"{parts[-1]!r} ends a company's name"
    for word in parts:
        if (listed := _listed_as(word)) and all(name.istitle() for name in listed):
            return f"WordNet knows {word!r} only as a name"
    if usage.seen >= LEAST_EVIDENCE and usage.capitalised >= _USUALLY * usage.seen:
        return f"capitalised in {usage.capitalised} of {usage.seen} occurrences"
    return ""


def _misspelling(parts: list[str], spellings: Mapping[str, list[str]], occurrences: Mapping[str, int]) -> str:
    for word in filter(spellings.get, parts):
        likeliest = max(spellings[word], key=lambda other: occurrences[other])
        if occurrences[likeliest] >= max(1, _LIKELIER_SPELLING * occurrences[word]):
            return f"{word!r} may be {likeliest!r}"
    return ""


def _longer_expression(usage: Usage) -> str:
    for longer, times in usage.within.most_common(1):
        if times >= max(LEAST_EVIDENCE, _USUALLY * usage.seen):
            return f"within {longer!r} in {times} of {usage.seen} occurrences"
    return ""


def _listed_as(word: str) -> list[str]:
    """Return how WordNet writes a word's base forms, capitals included, once for each sense."""
    names = []
    for part in parts_of_speech():
        for base in part.bases(word):
            names += [name for sense in part.senses(base) for name in sense if name.lower() == base]
    return names


@cache
def _pattern(phrase: str) -> re.Pattern[str]:
    return re.compile(r"\b" + r"[\s-]+".join(map(re.escape, phrase.split())) + r"\b", re.IGNORECASE)
