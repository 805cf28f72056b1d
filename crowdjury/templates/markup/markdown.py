"""Markdown as a chat window shows it, but with nothing that the model wrote lost or changed on the way.

HTML stays text. A link shows its address and leads nowhere, and an image is shown as its Markdown.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from crowdjury.templates.markup import direction, maths_rules

_DEEPEST = 60  # markdown-it drops what is nested deeper
_INDENT = re.compile(r"\n([ \t]{2,})")
# Stars that multiply or raise to a power, and Python's __names__, are not emphasis.
_NOT_EMPHASIS = re.compile(
    r"(?<=[A-Za-z0-9)\]])(?:\*(?=[A-Za-z0-9(\[])|\*\*(?=\d))|(?<!\w)__[a-z][a-z0-9_]{0,40}__(?!\w)"
)
_CELL = re.compile(r"(?:`[^`]*`|\$[^\s$][^$]*(?<!\s)\$(?!\d)|\\\(.*?\\\)|\\\||[^|])*")
_PROSE_LANGUAGES = ("text", "txt", "plaintext", "markdown", "md")
_DIRECTED = ("paragraph", "heading", "bullet_list", "ordered_list", "list_item", "blockquote", "table", "th", "td")


@lru_cache(maxsize=512)  # in a pairwise study, each output is on several pages
def markdown_html(text: str) -> Markup:
    """Return the HTML of a Markdown text."""
    parser = _parser()
    tokens = parser.parse(text)
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return Markup('<p class="text">{}</p>').format(direction.plain_text(text))
    _keep_numbers(tokens)
    if direction.has_rtl(text):
        _set_directions(tokens, direction.text_direction(text))
    return Markup(parser.renderer.render(tokens, parser.options, {}))


class _Parser(MarkdownIt):
    """A parser that neither refuses nor rewrites a link's address, which is only ever shown as text."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


@lru_cache(maxsize=1)
def _parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "maxNesting": _DEEPEST}
    parser = _Parser("js-default", options, renderer_cls=_Renderer)
    parser.disable(["reference", "entity"])  # a list of sources, "[1]: https://...", would vanish
    parser.block.ruler.before("table", "maths", maths_rules.block_maths, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "maths", maths_rules.inline_maths)
    parser.inline.ruler.before("newline", "indent", _indent)
    parser.inline.ruler.before("emphasis", "not_emphasis", _not_emphasis)
    parser.core.ruler.after("block", "whole_rows", _whole_rows)
    return parser


def _indent(state: StateInline, silent: bool) -> bool:
    """Keep the indent of a line within a paragraph, which is how code without a fence arrives."""
    if not (found := _INDENT.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("softbreak", "br", 0)
        state.push("indent", "", 0).content = found[1]
    state.pos = found.end()
    return True


def _not_emphasis(state: StateInline, silent: bool) -> bool:
    """Keep as text the stars and underscores that Markdown would take for emphasis, and so drop."""
    if not (found := _NOT_EMPHASIS.match(state.src, state.pos, state.posMax)):
        return False
    if found[0] == "**" and any(mark.marker == ord("*") and mark.open for mark in state.delimiters[-1:]):
        return False  # it closes bold text, as in **Step**1
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _whole_rows(state: StateCore) -> None:
    """Mend table rows with a `|` in their code or maths, or with too many cells: Markdown drops the surplus."""
    lines, line = state.src.split("\n"), ""
    cells: list[Token] = []
    for token in state.tokens:
        if token.type == "tr_open" and token.map:
            cells, line = [], lines[token.map[0]].lstrip(" \t>").rstrip()
        elif token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close":
            inner = line.removeprefix("|").removesuffix("|")
            if len(re.findall(r"(?<!\\)\|", inner)) >= len(cells):
                written = _split_row(inner)
                written[len(cells) - 1 :] = ["|".join(written[len(cells) - 1 :])]
                for number, cell in enumerate(cells):
                    cell.content = written[number].strip() if number < len(written) else ""


def _split_row(row: str) -> list[str]:
    """Split a table's row at each `|` that is outside code and maths."""
    cells, place = [], 0
    while place <= len(row) and (cell := _CELL.match(row, place)):
        cells.append(cell[0])
        place = cell.end() + 1
    return cells


def _keep_numbers(tokens: Sequence[Token]) -> None:
    """Show the numbers that a list was written with, unless it repeats its first, which is Markdown for counting."""
    lists = []
    for token in tokens:
        if token.type == "ordered_list_open":
            lists.append(token)
        elif token.type == "ordered_list_close":
            lists.pop()
        elif token.type == "list_item_open" and token.info:
            if int(token.info) != lists[-1].attrs.get("start", 1):
                token.attrSet("value", int(token.info))
            if len(token.info) > 2:  # an answer such as "1969." would not fit in the margin
                lists[-1].attrSet("class", "wide-numbers")


def _set_directions(tokens: Sequence[Token], whole: direction.Direction) -> None:
    """Give each block the direction of its own words, not counting code and maths."""
    opened: list[tuple[Token, list[str]]] = []
    for token in tokens:
        if token.nesting == 1:
            opened.append((token, []))
        elif token.type == "inline":
            texts = [child for child in token.children or () if child.type == "text"]
            words = " ".join(child.content for child in texts)
            for child in texts:
                child.meta["direction"] = direction.main_direction(words, whole)
            for _, inside in opened:
                inside.append(words)
        elif token.nesting == -1:
            block, inside = opened.pop()
            if block.type.removesuffix("_open") in _DIRECTED:
                block.attrSet("dir", direction.main_direction(" ".join(inside), whole))


class _Renderer(RendererHTML):
    """The HTML of each type of token. markdown-it calls the method that is named after the type."""

    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return str(direction.prose(tokens[idx].content, tokens[idx].meta.get("direction", "ltr")))

    def indent(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f'<span class="indent">{tokens[idx].content}</span>'

    def code_inline(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f'<code dir="ltr">{direction.code_text(tokens[idx].content)}</code>'

    def code_block(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        code = direction.code_text(tokens[idx].content.removesuffix("\n"))
        return f'<pre dir="ltr" class="wrapped"><code>{code}</code></pre>\n'  # as often prose as code

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        from crowdjury.templates.markup.code import highlighted  # Pygments is slow to import

        info, code = tokens[idx].info.strip(), tokens[idx].content.removesuffix("\n")
        language = info.partition(" ")[0]
        label = f'<div class="language" dir="ltr">{escape(info)}</div>' if info else ""
        wrapped = ' class="wrapped"' if language in _PROSE_LANGUAGES else ""
        return f'{label}<pre dir="ltr"{wrapped}><code>{highlighted(code, language)}</code></pre>\n'

    def maths(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        from crowdjury.templates.markup.mathml import mathml  # latex2mathml is slow to import

        token = tokens[idx]
        drawn = mathml(token.content, display=token.meta["display"]) or f"<code>{escape(token.markup)}</code>"
        classes = "maths display" if token.meta["display"] else "maths"
        return f'<span class="{classes}" dir="ltr">{drawn}</span>'

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        link = tokens[idx]
        env["address"] = "" if link.markup == "autolink" else f"{link.attrs['href']} {link.attrs.get('title', '')}"
        return '<span class="link">'

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        address = env.pop("address", "").strip()
        return f'</span> <bdi class="address">({escape(address)})</bdi>' if address else "</span>"

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        written = f"![{tokens[idx].content}]({tokens[idx].attrs['src']})"
        return f'<code dir="ltr">{escape(written)}</code>'

    def table_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return '<div class="table">' + self.renderToken(tokens, idx, options, env)

    def table_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return "</table></div>\n"
