"""Which way a paragraph runs. Browsers go by the first letter, which fails on Arabic that opens with a Latin word."""

import re
from typing import Literal, TypeAlias

from markupsafe import Markup, escape

Direction: TypeAlias = Literal["ltr", "rtl"]

# The blocks that Unicode sets aside for right-to-left scripts, without the Arabic digits and the byte-order mark.
_RTL = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RTL_LETTER = re.compile(f"[{_RTL}]")
_RTL_WORDS = re.compile(f"([{_RTL}]+(?: +[{_RTL}]+)*)")
_LETTER = re.compile(r"[^\W\d_]")
_UNSPACED = re.compile("([\u3040-\u30ff\u4e00-\u9fff]{1,2})")  # Chinese and Japanese words have no spaces between them
# A call, an index or a name such as C++, whose last signs would otherwise jump to its other side.
_TERM = re.compile(rf"((?<![\w.])[A-Za-z_][A-Za-z0-9_.]*(?:\([^(){_RTL}\n]*\)|\[[^\[\]{_RTL}\n]*\]|\+\+|#)+)")
_STATEMENT = re.compile(r"\s*(?:(?:return|def|if|elif|for|while|let|var|const) |[A-Za-z_][\w.\[\]]*(?:\(| ?[-+*]?= ?))")


def has_rtl(text: str) -> bool:
    """Whether the text has a letter of a right-to-left script."""
    return not text.isascii() and _RTL_LETTER.search(text) is not None


def main_direction(text: str, around: Direction = "ltr") -> Direction:
    """Return the direction of most of the words, or that of the text `around` if they are even.

    Right-to-left prose borrows many Latin terms, so within it a paragraph that starts that way needs only a quarter.
    """
    letters = [letter[0] for word in _UNSPACED.sub(r" \1 ", text).split() if (letter := _LETTER.search(word))]
    rtl = sum(map(has_rtl, letters))
    if rtl * 2 == len(letters):
        return "rtl" if letters and has_rtl(letters[0]) else around
    if rtl * 2 > len(letters) or (around == "rtl" and has_rtl(letters[0]) and rtl * 4 >= len(letters)):
        return "rtl"
    return "ltr"


def text_direction(text: str) -> Direction:
    """Return the direction of a whole text, not counting its fenced code."""
    return main_direction(" ".join(text.split("```")[::2])) if has_rtl(text) else "ltr"


def prose(text: str, direction: Direction) -> Markup:
    """Escape part of a paragraph, keeping terms from code whole where the paragraph runs right to left."""
    return _isolated(_TERM, text) if direction == "rtl" else escape(text)


def code_text(text: str) -> Markup:
    """Escape code. Right-to-left words are isolated, or two Arabic strings in a list would change places."""
    return _isolated(_RTL_WORDS, text) if has_rtl(text) else escape(text)


def plain_text(text: str) -> Markup:
    """Escape plain text for an element that keeps white space, giving each line a direction where they may differ."""
    if not has_rtl(text):
        return escape(text)
    whole = direction = text_direction(text)
    lines, fenced = [], False
    for line in text.split("\n"):
        is_fence = line.lstrip().startswith("```")
        if fenced or is_fence or _STATEMENT.match(line):
            direction, shown = "ltr", code_text(line)
        else:
            direction = main_direction(line, whole) if _LETTER.search(line) else direction
            shown = prose(line, direction)
        if is_fence:
            fenced = not fenced
        lines.append(Markup('<span class="line" dir="{}">{}\n</span>').format(direction, shown))
    return Markup().join(lines)


def _isolated(pattern: re.Pattern[str], text: str) -> Markup:
    """Escape a text, with each match of the pattern's one group in a `<bdi>`."""
    pieces = enumerate(pattern.split(text))
    return Markup().join(Markup("<bdi>{}</bdi>").format(piece) if place % 2 else piece for place, piece in pieces)
