"""English verbs in WordNet: their forms and their synonyms."""

import re
from collections import defaultdict
from functools import cache
from typing import Literal

from crowdjury.metrics.wordnet import part_of_speech

Form = Literal["base", "s", "ing", "participle"]

_SENSES = 3  # WordNet lists the most frequent first; later ones are seldom the one meant
# WordNet lists an irregular form only where it differs from the base.
_OWN_PARTICIPLE = re.compile(
    "(be|over)?come|(over)?run|(broad|fore)?cast|(up|off)?set|(in|out)?put|"
    "cost|cut|hit|hurt|let|quit|read|rid|shed|shut|split|spread|thrust"
)
_ARCHAIC = {"wrought", "clad", "blest", "curst", "girt", "past", "pled", "stove"}


@cache
def parse(word: str) -> tuple[str, Form] | None:
    """Return a verb's base and form, or None for a word that is no verb. "made" counts as a participle."""
    bases, form = part_of_speech("v").bases(word), _form(word)
    for base in bases:
        if base != word and word in (inflect(base, form), _regular(base, form)):
            return base, form
    return (word, "base") if word in bases else None


def inflect(base: str, form: Form) -> str:
    """Return a form of a verb: "gives", "giving" or "given"."""
    if form == "base" or (form == "participle" and _OWN_PARTICIPLE.fullmatch(base)):
        return base
    listed = [word for word in _irregular().get(base, ()) if _form(word) == form] or [_regular(base, form)]
    # Of a past and a participle, the participle ends in n or ne (gave, given) or holds a u (sang, sung).
    return max(listed, key=lambda word: (word.endswith(("n", "ne")) and not word.endswith("an"), "u" in word))


@cache
def synonyms(base: str) -> tuple[str, ...]:
    """Return the one-word synonyms of a verb's commonest senses."""
    names = dict.fromkeys(name for sense in part_of_speech("v").senses(base)[:_SENSES] for name in sense)
    return tuple(name for name in names if name.isalpha() and name.islower() and name not in (base, "be"))


def _regular(base: str, form: Form) -> str:
    if form == "ing":
        return re.sub("(?<=[^eoy])e$", "", base) + "ing"
    stem = re.sub("(?<=[^aeiou])y$", "ie", base)
    if form == "s":
        return stem + ("es" if re.search("(s|x|z|ch|sh|[^aeiou]o)$", stem) else "s")
    return stem.removesuffix("e") + "ed"


def _form(inflected: str) -> Form:
    if inflected.endswith("ing"):
        return "ing"
    return "s" if inflected.endswith("s") else "participle"


@cache
def _irregular() -> dict[str, list[str]]:
    forms = defaultdict(list)
    for word, bases in part_of_speech("v").irregular.items():
        for base in bases:
            if word != base and word not in _ARCHAIC:
                forms[base].append(word)
    return dict(forms)
