"""A catalogue in Jinja's templates."""

from collections.abc import Iterator

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from markupsafe import escape

from crowdjury.language.catalogue import Catalogue
from crowdjury.language.syntax import TAG, as_format

_PLAIN_CALL = ("variable_begin", "name:_", "lparen", "string", "rparen", "variable_end")


def new_environment(loader: jinja2.BaseLoader, catalogue: Catalogue) -> jinja2.Environment:
    """Return an environment for pages in the catalogue's language, which escapes and fails on undefined names."""
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    _install_catalogue(environment, catalogue)
    return environment


def _install_catalogue(environment: jinja2.Environment, catalogue: Catalogue) -> None:
    """Give an environment `_()`, `ngettext()`, `{% trans %}`, the filter `translated`, and `language`.

    `language.tag` and `language.direction` are for the attributes `lang` and `dir`.
    """
    translations = catalogue.translations

    def gettext(message: str) -> str:
        return _as_html(translations.gettext(message), message)

    def ngettext(singular: str, plural: str, count: int) -> str:
        return _as_html(translations.ngettext(singular, plural, count), singular, plural)

    def pgettext(context: str, message: str) -> str:
        return _as_html(translations.pgettext(context, message), message)

    class TranslateOnce(Extension):
        """Puts a `{{ _("text") }}` into the compiled template as its translation, so that no render has to call it."""

        def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
            tokens: list[Token] = []
            for token in stream:
                tokens.append(token)
                call = tokens[-len(_PLAIN_CALL) :]
                if len(call) == len(_PLAIN_CALL) and all(map(Token.test, call, _PLAIN_CALL)):
                    text = call[_PLAIN_CALL.index("string")].value
                    tokens[-len(call) :] = [Token(token.lineno, "data", gettext(text) % {})]
            return iter(tokens)

    environment.add_extension(TranslateOnce)
    environment.add_extension("jinja2.ext.i18n")
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_callables(gettext, ngettext, newstyle=True, pgettext=pgettext)  # type: ignore[attr-defined]
    environment.filters["translated"] = catalogue.wording
    environment.globals["language"] = {"tag": catalogue.language, "direction": catalogue.direction}


def _as_html(translation: str, *sources: str) -> str:
    """Escape all of a translation but the tags of its source. Jinja itself would trust it as markup."""
    if translation in sources:
        return as_format(translation)
    tags = TAG.findall(sources[-1])
    return as_format("".join(part if part in tags else escape(part) for part in TAG.split(translation)))
