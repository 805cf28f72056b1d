"""Highlighted code. Errors get no colour, since a lexer's complaint would sway the judge."""

from functools import lru_cache
from itertools import groupby

from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class, get_all_lexers
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType

from crowdjury.templates.markup.direction import code_text

_LONGEST_HIGHLIGHTED = 30_000  # characters; some lexers are slow on long text
_CLASSES = {
    Comment.Preproc: "k",
    Comment.PreprocFile: "s",
    Comment: "c",
    Keyword: "k",
    Operator.Word: "k",
    Name.Tag: "k",
    String: "s",
    Generic.Inserted: "s",
    Generic.Deleted: "n",
    Number: "n",
    Name.Function: "f",
    Name.Class: "f",
    Name.Builtin: "f",
    Name.Attribute: "f",
    Name.Decorator: "f",
}


def highlighted(code: str, language: str) -> Markup:
    """Return the code as HTML, coloured if Pygments knows the language. Every character is kept."""
    lexer = _lexer(language.lower())
    if lexer is None or len(code) > _LONGEST_HIGHLIGHTED:
        return code_text(code)
    tokens = list(lexer.get_tokens(code + "\n"))
    by_class = groupby(tokens, lambda token: _css_class(token[0]))
    runs = [(name, "".join(text for _, text in run)) for name, run in by_class]
    if "".join(text for _, text in runs) != code + "\n":  # some lexers drop or change characters
        return code_text(code)
    pieces = (f'<span class="{name}">{code_text(text)}</span>' if name else code_text(text) for name, text in runs)
    return Markup("".join(pieces).removesuffix("\n"))


@lru_cache(maxsize=1)
def _lexer_names() -> dict[str, str]:
    return {alias: name for name, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    name = _lexer_names().get(language)
    lexer_class = find_lexer_class(name) if name else None
    return lexer_class(stripnl=False, startinline=True) if lexer_class else None


@lru_cache(maxsize=1024)
def _css_class(token: _TokenType) -> str:
    """Return the class that colours a token in `markdown.css`, or "" for none."""
    return next((name for kind, name in _CLASSES.items() if token in kind), "")
