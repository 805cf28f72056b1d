"""MELODI's word space (Van de Cruys, Afantenos and Muller 2013, section 2.1), from any corpus."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, repeat

import numpy as np

from crowdjury.metrics.overlap.phrases import words
from crowdjury.metrics.wordnet import parts_of_speech

NOUNS, CONTEXTS, STOP_WORDS, WINDOW = 5000, 2000, 50, 5
_FORMS = 50_000  # rarer word forms add next to nothing to the counts of frequent lemmas
_WORDS_PER_CHUNK = 2_000_000


@dataclass(frozen=True)
class Vocabulary:
    lemmas: dict[str, str]  # of each word form that counts
    nouns: list[str]
    contexts: list[str]
    words: int  # in the corpus


def count_words(documents: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    stream = iter(documents)
    while some := list(islice(stream, 1000)):
        counts.update(words(" ".join(some)))
    return counts


def choose_vocabulary(counts: Counter[str], needed: Collection[str]) -> Vocabulary:
    """Take the `needed` nouns and the most frequent others, and the most frequent contexts after the stop words.

    MELODI's corpus was tagged and lemmatised. Any other is not, so each form counts as whichever of its WordNet
    lemmas has the most senses, and as a noun if that is one.
    """
    frequent = [form for form, _ in counts.most_common(_FORMS) if form.isalpha()]
    readings = {form: _likeliest_lemma(form) for form in frequent}
    lemmas = {form: lemma for form, (lemma, _) in readings.items()}
    lemmas |= {_plural(noun): noun for noun in sorted(needed)}
    lemmas |= {noun: noun for noun in sorted(needed)}
    totals: Counter[str] = Counter()
    for form, lemma in lemmas.items():
        totals[lemma] += counts[form]
    ranked = [lemma for lemma, total in totals.most_common() if total][STOP_WORDS:]
    nouns = {lemma for lemma, pos in readings.values() if pos == "n" and len(lemma) > 2}.difference(needed)
    others = [lemma for lemma in ranked if lemma in nouns][: max(0, NOUNS - len(needed))]
    return Vocabulary(lemmas, [*sorted(needed), *others], ranked[:CONTEXTS], counts.total())


def cooccurrences(documents: Iterable[str], vocabulary: Vocabulary) -> np.ndarray:
    """Count each context within five words of each noun, never across documents."""
    numbers = {form: number for number, form in enumerate(vocabulary.lemmas, 1)}  # 0 stands for any other word
    rows, columns = (_places(vocabulary.lemmas, listed) for listed in (vocabulary.nouns, vocabulary.contexts))
    counts = np.zeros((len(vocabulary.nouns), len(vocabulary.contexts)), dtype=np.int64)

    def add(chunk: Sequence[int]) -> None:
        stream = np.array(chunk)
        at = np.flatnonzero(rows[stream] >= 0)
        noun, contexts = rows[stream[at]], columns[stream]
        for distance in (*range(-WINDOW, 0), *range(1, WINDOW + 1)):
            near = contexts[at + distance]
            np.add.at(counts.reshape(-1), (noun * counts.shape[1] + near)[near >= 0], 1)

    gap = [0] * WINDOW
    chunk = gap.copy()
    for document in documents:
        chunk += map(numbers.get, words(document), repeat(0))
        chunk += gap
        if len(chunk) > _WORDS_PER_CHUNK:
            add(chunk)
            chunk = gap.copy()
    add(chunk)
    return counts


def positive_pmi(counts: np.ndarray) -> np.ndarray:
    """Weight counts by pointwise mutual information (Church and Hanks 1990), and keep what is above chance.

    A product of two negative weights would count a context that both nouns avoid as one that they share.
    """
    expected = np.outer(counts.sum(axis=1) / max(1, counts.sum()), counts.sum(axis=0))
    return np.log(np.divide(counts, expected, out=np.ones(counts.shape), where=counts > expected))


def _likeliest_lemma(form: str) -> tuple[str, str]:
    """Return the likeliest lemma of a word form, and its part of speech."""
    senses = {(base, part.tag): len(part.senses(base)) for part in parts_of_speech() for base in part.bases(form)}
    return max(senses, key=senses.__getitem__, default=(form, ""))


def _plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "z", "ch", "sh")) else "s")


def _places(lemmas: Mapping[str, str], listed: Sequence[str]) -> np.ndarray:
    """For each word form's number, its lemma's place in `listed`, or -1."""
    places = {lemma: place for place, lemma in enumerate(listed)}
    return np.array([-1, *(places.get(lemma, -1) for lemma in lemmas.values())])
