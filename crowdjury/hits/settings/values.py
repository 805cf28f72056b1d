"""The kinds of value that keys take, each with its check."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from crowdjury.errors import InputError
from crowdjury.language.catalogue import language_tag
from crowdjury.money import from_cents, to_cents


def _amount(value: str | int) -> str:
    try:
        return from_cents(to_cents(value))
    except InputError as error:
        raise ValueError(str(error)) from None


def _country(code: str) -> str:
    code = code.strip().upper()
    if not (len(code) == 2 and code.isascii() and code.isalpha()):
        raise ValueError(f"{code!r} is not a two-letter ISO 3166 country code, such as US or GB.")
    return "GB" if code == "UK" else code


def _language(code: str) -> str:
    try:
        return language_tag(code)
    except InputError as error:
        raise ValueError(str(error)) from None


def _without_password(url: str) -> str:
    if urlsplit(url).password or "password=" in url:
        raise ValueError("A password does not belong in this file. For PostgreSQL, set PGPASSWORD instead.")
    return url


def _number_or_all(value: object) -> object:
    if value != "all" and (type(value) is not int or value < 1):
        raise ValueError('Give a whole number from 1 up, or "all".')
    return value


Amount = Annotated[str, BeforeValidator(_amount)]
Url = Annotated[str, AfterValidator(_without_password)]
Share = Annotated[float, Field(ge=0, le=1)]
Country = Annotated[str, AfterValidator(_country)]
LanguageTag = Annotated[str, AfterValidator(_language)]
NumberOrAll = Annotated[int | Literal["all"], BeforeValidator(_number_or_all)]
