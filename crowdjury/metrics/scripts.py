"""Text beyond ASCII, made ready for metrics that compare words."""

import unicodedata

import regex

# Scripts that put no spaces between words. As in sacreBLEU's Chinese tokeniser, each character counts as a word.
_UNSPACED = regex.compile(r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]\p{M}*)")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")


def spaced(text: str) -> str:
    """Compose accents, and put spaces around each character of a script that has none. ASCII is unchanged."""
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", text))


def is_unspaced(character: str) -> bool:
    """Whether a character belongs to a script that puts no spaces between words."""
    return _UNSPACED.match(character) is not None


def words(text: str) -> list[str]:
    """Return the runs of letters and digits, in any script."""
    return _WORD.findall(spaced(text))
