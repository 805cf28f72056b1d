"""A language's catalogue: our translations, with a study's own laid over them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from gettext import NullTranslations
from pathlib import Path
from typing import Literal

from crowdjury.errors import InputError
from crowdjury.language.syntax import PLACEHOLDER, TAG, WORDING, as_format

LOCALES = Path(__file__).parent / "locales"
TEMPLATE = LOCALES / "messages.pot"
LANGUAGES = ("en", "ar", "de", "es", "zh")
"""The languages that need no catalogue from the user."""

_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|[0-9]{3}))?")
_TRADITIONAL_CHINESE = re.compile("zh-(Hant|TW|HK|MO)")


@dataclass(frozen=True)
class Catalogue:
    """Translates into one language. A message that has no translation stays in English.

    `own` is the text of the user's .po file. Make one with `catalogue_of`.
    """

    language: str = "en"
    own: str | None = field(default=None, repr=False)
    direction: Literal["ltr", "rtl"] = "ltr"
    translations: NullTranslations = field(default_factory=NullTranslations, compare=False, repr=False)

    def gettext(self, message: str, /, **values: object) -> str:
        """Return a message as plain text, with `values` in its placeholders."""
        return as_format(self.translations.gettext(message)) % values

    def ngettext(self, singular: str, plural: str, count: int, /, **values: object) -> str:
        """Return the form of a message that suits `count`, which is its placeholder `num`."""
        return as_format(self.translations.ngettext(singular, plural, count)) % {"num": count, **values}

    def quoted(self, text: str) -> str:
        """Return a text between the language's quotation marks."""
        return self.gettext("“%(text)s”", text=text)

    def wording(self, text: str) -> str:
        """Translate a setting that still has a preset's text. What the user wrote comes back as it is."""
        return self.translations.pgettext(WORDING, text)


ENGLISH = Catalogue()


@lru_cache(maxsize=64)
def catalogue_of(language: str, own: str | None = None, *, name: str = "The catalogue") -> Catalogue:
    """Return the catalogue for a language tag. `own` is the text of a .po file, which errors call `name`."""
    language = language_tag(language)
    ours = shipped_language(language)
    if own is None and ours is None:
        raise InputError(
            f"crowdjury has no translation into {language!r}, only {', '.join(LANGUAGES)}. To add one, run "
            f"`crowdjury catalogue {language}.po --language {language}`, fill it in, and name it as the catalogue."
        )
    if own is None and ours == "en":
        return Catalogue(language)
    from crowdjury.language import po_files  # which loads Babel

    files = [] if own is None else [po_files.read_checked(own, language, name)]
    if ours not in (None, "en"):
        files.append(po_files.read_shipped(LOCALES / f"{ours}.po"))
    direction = _direction(text for file in files for text in po_files.translated_texts(file))
    return Catalogue(language, own, direction, po_files.compiled(files))


def untranslated(catalogue: Catalogue) -> list[str]:
    """Return the texts that stay in English, where the user's file adds a language and lacks them."""
    if catalogue.own is None or shipped_language(catalogue.language):
        return []
    from crowdjury.language import po_files

    own = po_files.read_checked(catalogue.own, catalogue.language, "The catalogue")
    return po_files.lacking(own, po_files.read_shipped(TEMPLATE))


def language_tag(text: str) -> str:
    """Return a language as BCP 47 writes it, such as de, pt-BR or zh-Hant."""
    parts = _LANGUAGE_TAG.fullmatch(text.strip().lower().replace("_", "-"))
    if parts is None:
        raise InputError(f"{text[:40]!r} is not a language code. Give one such as de, ar or pt-BR.")
    language, script, region = parts.groups("")
    return "-".join(part for part in (language, script.title(), region.upper()) if part)


def shipped_language(language: str) -> str | None:
    """Return which of `LANGUAGES` serves a tag: de serves de-CH. Our Chinese is in simplified characters."""
    primary = language.partition("-")[0]
    return primary if primary in LANGUAGES and not _TRADITIONAL_CHINESE.match(language) else None


def _direction(translations: Iterable[str]) -> Literal["ltr", "rtl"]:
    """Return the direction of most of the letters. A study may use a script that no list of locales has."""
    words = PLACEHOLDER.sub("", TAG.sub("", " ".join(translations)))
    classes = [unicodedata.bidirectional(letter) for letter in words]
    return "rtl" if classes.count("R") + classes.count("AL") > classes.count("L") else "ltr"
