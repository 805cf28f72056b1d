"""Candidates for new paraphrases, from verb synonyms and from merging two (Coil and Shwartz 2023, section 3.1)."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import pandas as pd

from crowdjury.compounds.data import verbs
from crowdjury.compounds.data.dataset import nouns
from crowdjury.compounds.data.revision import is_catch_all

_BEFORE_THE_VERB = r"(?: (?:that|which|who|is|are|was|were|be|been|being|can|will|has been|have been))*"
# WordNet has verbs spelt like these, but between two nouns they are something else.
_NOT_VERBS = {"like", "near", "off", "out", "up", "down", "over", "round", "till", "is", "are", "regarding"}
_LINKS = {"about", "as", "at", "by", "during", "for", "from", "in", "of", "on", "through", "to", "using", "with"}


@dataclass(frozen=True)
class Clause:
    """A paraphrase around its verb: "train that is", "operated", "using", "steam"."""

    opening: str
    verb: str
    form: verbs.Form
    link: str
    rest: str

    @property
    def text(self) -> str:
        return f"{self.opening} {verbs.inflect(self.verb, self.form)} {self.link} {self.rest}".rstrip()


def candidates(paraphrases: pd.DataFrame, *, most: int) -> pd.DataFrame:
    """Return up to `most` new texts of each `system` ("synonym", "merge") for each item, with its `split`.

    First come those whose verb people used most often before the same word in the training set, then those made from
    what most people wrote.
    """
    clauses: dict[tuple[str, str], Counter[Clause]] = {}
    for split, item, text, count in paraphrases[["split", "item", "reference", "count"]].itertuples(index=False):
        if clause := parse(item, text):
            clauses.setdefault((split, item), Counter())[clause] += count
    training = [clause for (split, _), own in clauses.items() if split == "train" for clause in own]
    usage = Counter((clause.verb, clause.form, clause.link) for clause in training)
    known = Counter(clause.verb for clause in training)
    taken = paraphrases.groupby("item")["reference"].agg(set)

    rows = []
    for (split, item), own in clauses.items():
        for system, made in (("synonym", _with_synonyms(own)), ("merge", _merged(own))):
            support: Counter[Clause] = Counter()
            for clause, count in made:
                support[clause] += count
            ranked = sorted(support, key=lambda c: (-usage[c.verb, c.form, c.link], -known[c.verb], -support[c]))
            texts = dict.fromkeys(clause.text for clause in ranked)
            new = [text for text in texts if text not in taken[item] and not is_catch_all(item, text)][:most]
            taken[item].update(new)
            rows += [(split, item, system, text) for text in new]
    return pd.DataFrame(rows, columns=["split", "item", "system", "reference"])


def parse(compound: str, paraphrase: str) -> Clause | None:
    """Find the verb that follows the head noun, as in "road that gives access". Most paraphrases have one there."""
    modifier, head = nouns(compound)
    opening = f"(?:(?:a|an|the) )?{re.escape(head)}(?:e?s)?{_BEFORE_THE_VERB}"
    found = re.fullmatch(rf"({opening}) ([a-z]+) (\S+) ?(.*)", paraphrase)
    if not found:
        return None
    before, word, link, rest = found.groups()
    verb = verbs.parse(word)
    if not verb or word in _NOT_VERBS or word in modifier.split():
        return None
    base, form = verb
    if form == "base" and not before.endswith((" that", " which", " who", " can", " will")):
        if verbs.inflect(base, "participle") != base:
            return None
        form = "participle"  # as in "train run by steam"
    return Clause(before, base, form, link, rest)


def _with_synonyms(clauses: Counter[Clause]) -> Iterator[tuple[Clause, int]]:
    for clause, count in clauses.items():
        yield from ((replace(clause, verb=synonym), count) for synonym in verbs.synonyms(clause.verb))


def _merged(clauses: Counter[Clause]) -> Iterator[tuple[Clause, int]]:
    """Swap the verbs of two paraphrases that end alike: "powered by steam" and "operated using steam"."""
    for first, second in permutations(clauses, 2):
        if first.form == second.form and _ending(first) == _ending(second):
            yield replace(first, verb=second.verb), clauses[first] * clauses[second]


def _ending(clause: Clause) -> tuple[bool, list[str]]:
    """Whether a preposition follows the verb, and the words after that, articles aside."""
    words = [word for word in f"{clause.link} {clause.rest}".split() if word not in ("a", "an", "the")]
    if len(words) > 1 and words[0] in _LINKS:
        return True, words[1:]
    return False, words
