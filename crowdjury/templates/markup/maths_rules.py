"""Finding maths in Markdown as models write it: `$`, `$$`, `\\(`, `\\[` and bare environments, but never money."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_INLINE = re.compile(
    r"\\\((?P<round>(?:\\[^(]|[^\\]){1,2000}?)\\\)"
    r"|\\\[(?P<square>(?:\\[^\[]|[^\\]){1,2000}?)\\\]"
    r"|(?<!\$)\$\$(?P<double>(?:\\.|[^$\\]){1,2000})\$\$(?!\$)"
    # As in Pandoc, no digit may follow the closing sign. Nor may a name, as in $HOME/$USER, though "$n$th" is maths.
    r"|(?<![0-9A-Za-z$])\$(?P<single>(?:\\.|[^$\\\n`]){1,2000})\$(?![0-9$({]|(?!(?:th|st|nd|rd|s)\b)[A-Za-z_])",
    re.DOTALL,
)
_BLOCK_START = re.compile(r"\$\$(?!\$)|\\\[|\\begin\{([a-zA-Z]+\*?)\}")
_ENVIRONMENTS = re.compile(r"(?:align|aligned|equation|gather|eqnarray|cases|array|[pbvBV]?matrix)\*?")
_TEX = re.compile(r"\\[a-zA-Z]|[\^{=]")
_WORD = re.compile(r"(?:^|[\s*_])[^\W\d_]{3,}(?:[\s,.:;*_]|$)")
_PRICE_THEN_WORD = re.compile(r"[\d.,]+ [^\W\d_]{2}")
_MOST_LINES = 100


def inline_maths(state: StateInline, silent: bool) -> bool:
    """markdown-it's inline rule for a formula within a paragraph."""
    if state.src[state.pos] not in "$\\" or not (found := _INLINE.match(state.src, state.pos, state.posMax)):
        return False
    delimiter = str(found.lastgroup)
    if not _is_maths(delimiter, found[delimiter]):
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        token.content, token.markup = found[delimiter].strip(), found[0]
        token.meta["display"] = delimiter in ("square", "double")
    state.pos = found.end()
    return True


def block_maths(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it's block rule for a formula on lines of its own, which might else be read as a list or a heading."""
    opening = _BLOCK_START.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[start])
    if opening is None or (opening[1] and not _ENVIRONMENTS.fullmatch(opening[1])):
        return False
    closing = {"$$": "$$", "\\[": "\\]"}.get(opening[0], f"\\end{{{opening[1]}}}")
    lines = []
    for number in range(start, min(end, start + _MOST_LINES)):
        lines.append(state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]])
        if closing in (lines[-1][len(opening[0]) :] if number == start else lines[-1]):
            break
    source = "\n".join(lines).strip()
    latex, closed, rest = source[len(opening[0]) :].partition(closing)
    if not closed or rest or "```" in latex or not _is_maths("double", latex):
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        token.content, token.markup = source if opening[1] else latex.strip(), source
        token.meta["display"] = True
        state.line = start + len(lines)
    return True


def _is_maths(delimiter: str, latex: str) -> bool:
    """Tell a formula from what lies between two prices, or between brackets that were only escaped."""
    if not latex.strip():
        return False
    is_tex = _TEX.search(latex) is not None
    if delimiter == "single":
        space_first, space_last = latex[0].isspace(), latex[-1].isspace()
        if space_first or space_last:  # "$ x^2 $" and "$ x $" are maths, but not "$5 = $ 5" or "$ 5 or $ 6"
            return space_first and space_last and (is_tex or re.fullmatch(r" [A-Za-z] ", latex) is not None)
        if latex[-1] in "-–/(=," or latex.endswith("**"):
            return False
        if is_tex or " " not in latex:
            return True
        return not _WORD.search(latex) and not _PRICE_THEN_WORD.match(latex)
    if delimiter == "square" and latex.isdigit():
        return False
    return is_tex or not _WORD.search(latex) or (delimiter == "round" and " " not in latex.strip())
