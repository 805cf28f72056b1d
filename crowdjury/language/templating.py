"""A catalogue in Jinja's templates."""

import jinja2
from markupsafe import escape

from crowdjury.language.catalogue import Catalogue
from crowdjury.language.syntax import TAG, as_format


def install_catalogue(environment: jinja2.Environment, catalogue: Catalogue) -> None:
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
