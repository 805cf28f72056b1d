"""Numbers, money, times and countries as a language writes them, by the Unicode CLDR's data that Babel carries.

English, and a language that the CLDR lacks, get the forms that the rest of crowdjury uses.
"""

from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from crowdjury.language.catalogue import Catalogue
from crowdjury.money import Money

if TYPE_CHECKING:
    from babel import Locale

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400


def number(catalogue: Catalogue, value: int) -> str:
    if (locale := _locale(catalogue.language)) is None:
        return f"{value:,}"
    from babel.numbers import format_decimal

    return format_decimal(value, locale=locale)


def money(catalogue: Catalogue, cents: int, currency: str) -> str:
    amount = Money(cents, currency)
    if (locale := _locale(catalogue.language)) is None:
        return str(amount)
    from babel.numbers import format_currency

    text = format_currency(amount.amount, currency, locale=locale, currency_digits=False)  # always with its cents
    # Without a left-to-right mark after it, US$ would read $US in Arabic.
    return f"{text}\u200e" if catalogue.direction == "rtl" else text


def moment(catalogue: Catalogue, seconds_since_epoch: int) -> str:
    time = datetime.fromtimestamp(seconds_since_epoch, UTC)
    if (locale := _locale(catalogue.language)) is None:
        return f"{time:%d %b %Y, %H:%M} UTC"
    from babel.dates import format_date

    return f"{format_date(time, 'long', locale=locale)} {time:%H:%M} UTC"


def duration(catalogue: Catalogue, seconds: int) -> str:
    """Return a time in the largest unit that it holds exactly once or at least twice, rounded down."""

    def fits(unit: int) -> bool:
        return seconds == unit or seconds >= 2 * unit

    if fits(_DAY):
        return catalogue.ngettext("%(num)s day", "%(num)s days", seconds // _DAY)
    if fits(_HOUR):
        return catalogue.ngettext("%(num)s hour", "%(num)s hours", seconds // _HOUR)
    if fits(_MINUTE):
        return catalogue.ngettext("%(num)s minute", "%(num)s minutes", seconds // _MINUTE)
    return catalogue.ngettext("%(num)s second", "%(num)s seconds", seconds)


def country(catalogue: Catalogue, code: str, english: str) -> str:
    locale = _locale(catalogue.language)
    return locale.territories.get(code, english) if locale else english


@lru_cache(maxsize=64)
def _locale(language: str) -> "Locale | None":
    primary = language.partition("-")[0]
    if primary == "en":
        return None
    from babel import Locale, UnknownLocaleError

    for tag in (language, primary):
        try:
            return Locale.parse(tag, sep="-")
        except UnknownLocaleError:
            continue
    return None
