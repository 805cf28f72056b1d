"""Penn Treebank tokens, as NLTK's `word_tokenize(text, preserve_line=True)` gives them."""

import re
from functools import lru_cache

import regex

_CLITIC = "(?:re|ve|ll|m|t|s|d|n)"
_PADDED = r" \g<0> "

# Each rule is a pattern and its replacement. A rule works on what the earlier ones left, so their order matters.
_PUNCTUATION = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        ("[«“‘„]|`+", _PADDED),
        ('^"|``', " `` "),
        (r"""([ (\[{<])(?:"|'')""", r"\1 `` "),
        (rf"(?i)(?<!\w)'(?!{_CLITIC}\b)(?=\w)", "' "),
        (r"""([^.])\.([\])}>"'»”’ ]*+)\s*$""", r"\1 . \2 "),  # only the text's last full stop is split off
        (r"([:,])(\D|$)", r" \1 \2"),  # not within a number
        (r"\.{2,}|[;@#$%&\u2012-\u2015]", _PADDED),
        (r"""([^.])\.([\])}>"']*)\s*$""", r"\1 .\2 "),
        ("[?!]", _PADDED),
        ("([^'])' ", r"\1 ' "),
        (r"[*()\[\]{}<>»”’]|--", _PADDED),
        ("''|\"", " '' "),
        (r"\s+|^|$", " "),
        ("([^' ])('[sSmMdD]?) ", r"\1 \2 "),
        ("([^' ])('ll|'LL|'re|'RE|'ve|'VE|n't|N'T) ", r"\1 \2 "),
    )
]
_CONTRACTIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        *(r"\b(can)(not)\b", r"\b(d)('ye)\b", r"\b(gim)(me)\b", r"\b(gon)(na)\b", r"\b(got)(ta)\b"),
        *(r"\b(lem)(me)\b", r"\b(more)('n)\b", r"\b(wan)(na)(?=\s)", r" ('t)(is)\b", r" ('t)(was)\b"),
    )
]
# A word that every rule leaves whole: it touches no apostrophe, and is no contraction.
_PLAIN_WORD = r"(?!(?i:cannot|gimme|gonna|gotta|lemme|wanna))[A-Za-z]++(?![\w'])"
_PLAIN_RUN = re.compile(rf"(?<![\w'])({_PLAIN_WORD}(?: {_PLAIN_WORD})*+)")


def tokenize(text: str) -> list[str]:
    """Split a text, taken as one sentence, into tokens.

    No rule changes a run of plain words or looks across one. So only the gaps between such runs go through the rules,
    and each distinct gap only once.
    """
    parts = _PLAIN_RUN.split(text)
    for place in range(0, len(parts), 2):
        parts[place] = _spaced_gap(parts[place], place > 0, place < len(parts) - 1)
    return "".join(parts).split()


@lru_cache(maxsize=1 << 16)
def _spaced_gap(gap: str, after_word: bool, before_word: bool) -> str:
    """Put spaces between a gap's tokens. An x stands in for each neighbouring word."""
    left = "x" if after_word else ""
    right = "x" if before_word else ""
    text = left + gap + right
    for rule, replacement in _PUNCTUATION:
        text = rule.sub(replacement, text)
    for contraction in _CONTRACTIONS:
        text = contraction.sub(r" \1 \2 ", text)
    return " ".join(text.split()).removeprefix(left).removesuffix(right)
