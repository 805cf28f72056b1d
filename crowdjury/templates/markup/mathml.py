"""LaTeX as MathML Core, which browsers draw with no script or font of ours.

latex2mathml does the parsing. Its own serialiser unescapes text, so that `\\text{<script>}` would run, and it writes
some of MathML 3 that Chromium ignores. This module serialises its tree instead, and fills those gaps.
"""

import re
import sys
import unicodedata
from contextlib import suppress
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

_LONGEST = 5000
_LONGEST_UNBROKEN = 30  # browsers never wrap a formula, so a longer one is cut at its relations
_RELATIONS = frozenset("=<>≈≤≥≠≡⇒⟹⇔⟺→")
_MACRO = re.compile(r"\\(?:(?:re)?new(?:command|environment)|def|let|DeclareMathOperator)(?![a-zA-Z])")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<!\\)%", r"\\%"),  # a model means percent, and TeX would drop the rest of the line
        (r"\\(begin|end)\{(?:aligned|align|eqnarray\*?|split)\}", r"\\\1{align*}"),
        (r"\\(begin|end)\{(?:gather\*?|gathered|multline\*?)\}", r"\\\1{matrix}"),
        (r"\\(?:begin|end)\{equation\*?\}", ""),
        (r"\\\\\[[\d.]+(?:pt|em|ex|mm)\]", r"\\\\"),
        (r"\\not\s*=", r"\\neq "),
        (r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
    )
]
_ATTRIBUTES = frozenset(
    "accent accentunder columnalign depth displaystyle fence form height largeop linethickness lspace maxsize minsize "  # noqa: SIM905
    "movablelimits notation rspace scriptlevel separator stretchy symmetric width".split()
)
_CHILDREN = {"mfrac": 2, "mroot": 2, "msub": 2, "msup": 2, "munder": 2, "mover": 2, "msubsup": 3, "munderover": 3}
_THIN_SPACE = '<mspace width=".17em"></mspace>'
_UNSPACED = frozenset("|‖/∞")
_RULE = "rule"  # our own attribute, which becomes the class that draws a line. A formula's own classes are dropped
_FUNCTION = re.compile(r"[a-zA-Z]{2,}")
_UNICODE_NAMES = {"fraktur": "BLACK-LETTER"}


class _NotDrawableError(ValueError):
    """The formula has something that would be drawn wrongly, or not at all."""


@lru_cache(maxsize=4096)
def mathml(latex: str, *, display: bool) -> Markup | None:
    """Return the formula as one or more `<math>` elements, or None if it cannot be drawn faithfully."""
    if len(latex) > _LONGEST or _MACRO.search(latex) or not _balanced(latex):
        return None
    for pattern, replacement in _REWRITES:
        latex = pattern.sub(replacement, latex)
    if "\\begin" not in latex and "\\substack" not in latex and "\\\\" in latex:
        latex = rf"\begin{{matrix}}{latex}\end{{matrix}}"
    try:
        row = convert_to_element(latex, display="block" if display else "inline")[0]
        _mend(row, display=display)
        pieces = _cut_at_relations(row) if len(latex) > _LONGEST_UNBROKEN else [list(row)]
        opening = '<math displaystyle="true">' if display else "<math>"
        return Markup("".join(f"<span>{opening}{_row(piece)}</math></span>" for piece in pieces))
    except Exception:  # the parser raises a dozen classes of its own, and built-in ones, on broken input
        return None


def _balanced(latex: str) -> bool:
    """Whether the braces match. The parser would stop at a stray closing one, and drop the rest."""
    depth = 0
    for mark in re.findall(r"\\.|[{}]", latex):
        if mark == "{":
            depth += 1
        elif mark == "}":
            depth -= 1
        if depth < 0:
            return False
    return depth == 0


def _cut_at_relations(row: Element) -> list[list[Element]]:
    pieces: list[list[Element]] = [[]]
    for element in row:
        if element.tag == "mo" and _text(element) in _RELATIONS and pieces[-1]:
            pieces.append([Element("mrow")])  # something to its left keeps the sign's spacing
        pieces[-1].append(element)
    return pieces


def _mend(element: Element, *, display: bool) -> None:
    """Rewrite in place what a browser would draw otherwise than TeX does."""
    marks = [_text(child) for child in element]
    if element.tag in ("mover", "munder") and marks[1:] == ["―"]:  # few fonts can stretch this bar
        element.set(_RULE, "rule-above" if element.tag == "mover" else "rule-below")
        element.tag = "mrow"
        del element[1]
    elif element.tag == "msup" and len(marks) == 2 and set(marks[1]) == {"′"}:  # a prime is raised already
        element.tag = "mrow"
    elif element.tag == "msub" and display and marks[0] in ("lim", "max", "min", "sup", "inf"):
        element.tag = "munder"
    elif element.tag == "mrow" and marks == [","]:  # 1{,}000
        element[0].tag = "mn"
    elif element.tag == "mo" and _text(element) in _UNSPACED and "minsize" not in element.attrib:
        element.attrib.update(lspace="0", rspace="0")
    elif element.tag == "mtable":
        _mark_rules(element)
    for child in element:
        _mend(child, display=display)


def _row(elements: list[Element]) -> str:
    """Serialise neighbours, with TeX's spacing for a minus that negates and after a name such as "sin"."""
    pieces = []
    for place, element in enumerate(elements):
        before = elements[place - 1] if place else None
        after = elements[place + 1] if place + 1 < len(elements) else None
        follows_operator = before is not None and before.tag == "mo" and _text(before) not in ")]}|‖!′∞"
        if element.tag == "mo" and _text(element) in ("−", "+", "±") and follows_operator:
            element.set("form", "prefix")
        if _is_function(element) and before is not None and before.tag != "mo":
            pieces.append(_THIN_SPACE)
        pieces.append(_serialise(element))
        if _is_function(element) and after is not None and after.tag != "mo":
            pieces.append(_THIN_SPACE)
    return "".join(pieces)


def _is_function(element: Element) -> bool:
    base = element[0] if element.tag in ("msub", "msup") and len(element) else element
    return base.tag == "mi" and _FUNCTION.fullmatch(base.text or "") is not None


def _serialise(element: Element) -> str:
    tag, text = element.tag, _text(element)
    unknown_command = tag == "mi" and (re.match(r"\\.", text) or element.text == "&")
    if text == "⧸":  # a \not that the parser could not join to its sign, and which might be drawn beside it
        raise _NotDrawableError(text)
    if unknown_command or len(element) != _CHILDREN.get(tag, len(element)) or not re.fullmatch("m[a-z]+", tag):
        raise _NotDrawableError(tag)
    kept = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
    if _RULE in element.attrib:
        kept["class"] = element.attrib[_RULE]
    variant = element.get("mathvariant")
    if variant == "normal":
        kept["mathvariant"] = variant
    elif variant and tag != "mtext":
        text = "".join(_styled(letter, variant) for letter in text)
    if tag == "mtext":
        text = re.sub(r"\\([$%&#_{}])", r"\1", text)
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in kept.items())
    children = "".join(map(_serialise, element)) if tag in _CHILDREN else _row(list(element))
    return f"<{tag}{attributes}>{escape(text)}{children}</{tag}>"


def _text(element: Element) -> str:
    """Return an element's text, in which the parser writes symbols as character references."""

    def character(reference: re.Match[str]) -> str:
        number = int(reference[1], 16)
        return chr(number) if 0x20 <= number <= sys.maxunicode and not 0xD800 <= number < 0xE000 else "\ufffd"

    return re.sub(r"&#x([0-9A-Fa-f]+);", character, element.text or "")


def _mark_rules(table: Element) -> None:
    """Move an array's lines onto its cells, where CSS can draw them."""
    columns, rows = table.get("columnlines", "").split(), table.get("rowlines", "").split()
    for row_number, row in enumerate(table):
        for column_number, cell in enumerate(row):
            sides = []
            if columns[column_number : column_number + 1] == ["solid"]:
                sides.append("rule-after")
            if rows[row_number : row_number + 1] == ["solid"]:
                sides.append("rule-below")
            if sides:
                cell.set(_RULE, " ".join(sides))


def _styled(letter: str, variant: str) -> str:
    """Return a letter's bold, double-struck or script form, as MathML Core has no attribute for these."""
    name = re.sub(r"^(?:LATIN|GREEK) | LETTER", "", unicodedata.name(letter, ""))
    style = variant.upper().replace("BOLD-", "BOLD ").replace("-ITALIC", " ITALIC")
    # A few, such as ℝ, were in Unicode before the mathematical alphabets, and have shorter names.
    for candidate in (f"MATHEMATICAL {style} {name}", f"{_UNICODE_NAMES.get(variant, style)} {name}"):
        with suppress(KeyError):
            return unicodedata.lookup(candidate)
    return letter
