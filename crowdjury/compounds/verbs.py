"""English verbs in WordNet: their forms, and their synonyms in the same form."""

import re
from collections import defaultdict
from functools import cache
from typing import Literal

from crowdjury.analysis.metrics.wordnet import wordnet

Form = Literal["base", "s", "ing", "participle"]

_SENSES = 3  # WordNet lists the most frequent first; later ones are seldom the one meant
# WordNet lists a verb's irregular forms only where they differ from its base.
_OWN_PARTICIPLE = re.compile(r"(be|over)?come|(over)?run|(broad|fore)?cast|(up|off)?set|(in|out)?put|cost|cut|hit|hurt")
_ALSO_OWN_PARTICIPLE = {"let", "quit", "read", "rid", "shed", "shut", "split", "spread", "thrust"}


@cache
def parse(word: str) -> tuple[str, Form] | None:
    """Return a verb's base and form, or None for a word that is no verb. "made" counts as a participle."""
    irregular = [base for base, forms in _irregular().items() if word in forms]
    endings = (word[:-3] + "y", word[:-1], word[:-2], word[:-3] + "e", word[:-3])
    for base in filter(_is_verb, (*irregular, *endings)):
        for form in ("s", "ing", "participle"):
            if inflect(base, form) == word:
                return base, form
    return (word, "base") if _is_verb(word) else None


def inflect(base: str, form: Form) -> str:
    """Return a form of a verb: "gives", "giving" or "given"."""
    if form == "base" or (form == "participle" and (_OWN_PARTICIPLE.fullmatch(base) or base in _ALSO_OWN_PARTICIPLE)):
        return base
    listed = [word for word in _irregular().get(base, ()) if _form_of_listed(word) == form]
    if listed:
        # Of a past and a participle, the participle ends in n or ne (gave, given) or holds a u (sang, sung).
        return max(listed, key=lambda word: (word.endswith(("n", "ne")) and not word.endswith("an"), "u" in word))
    if form == "ing":
        return re.sub("(?<=[^eoy])e$", "", base) + "ing"
    stem = re.sub("(?<=[^aeiou])y$", "ie", base)
    if form == "s":
        return stem + ("es" if re.search("(s|x|z|ch|sh|[^aeiou]o)$", stem) else "s")
    return stem.removesuffix("e") + "ed"


@cache
def synonyms(base: str) -> tuple[str, ...]:
    """Return the one-word synonyms of a verb's commonest senses."""
    senses = [lemma.synset() for lemma in wordnet().lemmas(base, "v")][:_SENSES]
    names = (name for sense in senses for name in sense.lemma_names())
    return tuple(
        name for name in dict.fromkeys(names) if name.isalpha() and name.islower() and name not in (base, "be")
    )


def _is_verb(base: str) -> bool:
    return wordnet().morphy(base, "v") == base or bool(wordnet().lemmas(base, "v"))


def _form_of_listed(word: str) -> Form:
    return "ing" if word.endswith("ing") else "s" if word.endswith("s") else "participle"


@cache
def _irregular() -> dict[str, list[str]]:
    forms = defaultdict(list)
    with wordnet().open("verb.exc") as file:
        for word, *bases in map(str.split, file):
            for base in bases:
                if word != base:
                    forms[base].append(word)
    return dict(forms)
