"""Porter's stemmer (Porter 1980), with the amendments that NLTK makes by default. The steps are the paper's."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

_IRREGULAR = {
    "skies": "sky",
    "dying": "die",
    "lying": "lie",
    "tying": "tie",
    "innings": "inning",
    "outings": "outing",
    "cannings": "canning",
}
_UNCHANGED = {"sky", "news", "inning", "outing", "canning", "howe", "proceed", "exceed", "succeed"}
_STEP_2 = {
    "ational": "ate",
    "tional": "tion",
    "enci": "ence",
    "anci": "ance",
    "izer": "ize",
    "bli": "ble",
    "entli": "ent",
    "eli": "e",
    "ousli": "ous",
    "fulli": "ful",
    "ization": "ize",
    "ation": "ate",
    "ator": "ate",
    "alism": "al",
    "iveness": "ive",
    "fulness": "ful",
    "ousness": "ous",
    "aliti": "al",
    "iviti": "ive",
    "biliti": "ble",
}
_STEP_3 = {"icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": ""}
_STEP_4 = (
    *("al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent"),
    *("ion", "ou", "ism", "ate", "iti", "ous", "ive", "ize"),
)


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """Return the stem of a lower-case word: "gener" for "generalizations"."""
    if len(word) <= 2 or word in _UNCHANGED:
        return word
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    for step in (_step_1a, _step_1b, _step_1c, _step_2, _step_3, _step_4, _step_5):
        word = step(word)
    return word


def _step_1a(word: str) -> str:
    """Remove a plural ending."""
    if word.endswith("sses") or (word.endswith("ies") and len(word) != 4):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _step_1b(word: str) -> str:
    """Remove -ed or -ing, and undo the change of spelling that came with it."""
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) > 0 else word
    base, suffix = _split(word, ("ed", "ing"))
    if not suffix or "v" not in _shape(base):
        return word
    if base.endswith(("at", "bl", "iz")):
        return base + "e"
    if base[-2:-1] == base[-1] and _shape(base).endswith("c"):
        return base if base[-1] in "lsz" else base[:-1]
    return base + "e" if _is_short(base) else base


def _step_1c(word: str) -> str:
    if len(word) > 2 and word.endswith("y") and _shape(word[:-1]).endswith("c"):
        return word[:-1] + "i"
    return word


def _step_2(word: str) -> str:
    if word.endswith("alli") and _measure(word[:-4]) > 0:
        word = word[:-2]
    if word.endswith("logi") and _measure(word[:-3]) > 0:
        return word[:-1]
    return _replace(word, _STEP_2)


def _step_3(word: str) -> str:
    return _replace(word, _STEP_3)


def _step_4(word: str) -> str:
    base, suffix = _split(word, _STEP_4)
    if not suffix or (suffix == "ion" and not base.endswith(("s", "t"))):
        return word
    return base if _measure(base) > 1 else word


def _step_5(word: str) -> str:
    """Remove a final e, and the second l of a final pair."""
    if word.endswith("e") and _measure(word[:-1]) > 0 and not _is_short(word[:-1]):
        word = word[:-1]
    if word.endswith("ll") and _measure(word[:-1]) > 1:
        word = word[:-1]
    return word


def _replace(word: str, replacements: Mapping[str, str]) -> str:
    base, suffix = _split(word, replacements)
    return base + replacements[suffix] if suffix and _measure(base) > 0 else word


def _split(word: str, suffixes: Iterable[str]) -> tuple[str, str]:
    """Split off the longest of these suffixes that the word has, or "" if it has none."""
    suffix = max(filter(word.endswith, suffixes), key=len, default="")
    return word.removesuffix(suffix), suffix


def _shape(word: str) -> str:
    """Write each letter as c (consonant) or v (vowel). After a consonant, y is a vowel."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(word: str) -> int:
    """Return Porter's m, which is roughly the number of syllables that end in a consonant."""
    return _shape(word).count("vc")


def _is_short(word: str) -> bool:
    """Whether a word is one short syllable, such as "hop" or "us"."""
    shape = _shape(word)
    return shape == "vc" or (shape.count("vc") == 1 and shape.endswith("cvc") and word[-1] not in "wxy")
