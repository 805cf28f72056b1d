"""The worker site's language: the operator's choice, else the requester's, else the browser's."""

import json
from functools import lru_cache
from pathlib import Path

from crowdjury.errors import InputError
from crowdjury.language.catalogue import ENGLISH, LANGUAGES, Catalogue, catalogue_of, language_tag
from crowdjury.market.refusals import Invalid
from crowdjury.market.store import Market, Tx
from crowdjury.market.tables import MarketSettings

AUTOMATIC = "auto"
_MOST_REQUESTED = 8
_LONGEST_HEADER = 300  # characters of Accept-Language that are read


def choose(market: Market, language: str, catalogue: Path | None = None) -> None:
    """Store the operator's language, with a .po file of their own. `AUTOMATIC` takes that choice back."""
    from crowdjury.files.text import read_text  # which is slow to load

    if language == AUTOMATIC and catalogue:
        raise InputError(f"{catalogue} needs its language. Give that in place of {AUTOMATIC!r}.")
    own = read_text(catalogue) if catalogue else None
    tag = None if language == AUTOMATIC else catalogue_of(language, own, name=str(catalogue)).language
    with market.transaction() as tx:
        tx.update(MarketSettings, market.settings.id, language=tag, catalogue=own)
    market.refresh()


def request(tx: Tx, language: str, own: str | None) -> None:
    """Add the language of some of the requester's work. `own` is the text of a .po file."""
    try:
        tag = catalogue_of(language, own).language
    except InputError as error:
        raise Invalid(str(error)) from None
    settings = tx.need(MarketSettings, tx.market.settings.id, lock=True)
    earlier = [entry for entry in json.loads(settings.requested_languages).items() if entry[0] != tag]
    requested = dict([*earlier, (tag, own)][-_MOST_REQUESTED:])
    tx.update(MarketSettings, settings.id, requested_languages=json.dumps(requested))
    tx.market.settings = tx.need(MarketSettings, settings.id)


def catalogue_for(market: Market, accept_language: str = "") -> Catalogue:
    """Return the catalogue for a browser that sends this header, or without one, for any worker."""
    settings = market.settings
    if settings.language:
        return catalogue_of(settings.language, settings.catalogue)
    return _negotiate(settings.requested_languages, accept_language[:_LONGEST_HEADER])


@lru_cache(maxsize=256)
def _negotiate(requested_json: str, accept_language: str) -> Catalogue:
    requested: dict[str, str | None] = json.loads(requested_json)
    offered = list(reversed(requested)) or list(LANGUAGES)  # the first is for a browser that knows none of them
    for wanted in _preferences(accept_language):
        related = [tag for tag in offered if tag.partition("-")[0] == wanted.partition("-")[0]]
        if related:
            tag = wanted if wanted in related else related[0]
            return catalogue_of(tag, requested.get(tag))
    return catalogue_of(offered[0], requested[offered[0]]) if requested else ENGLISH


def _preferences(accept_language: str) -> list[str]:
    """Return the languages in an Accept-Language header, best first (RFC 9110, section 12.5.4)."""
    weights = {}
    for entry in accept_language.lower().replace(" ", "").split(","):
        name, _, weight = entry.partition(";q=")
        try:
            weights[language_tag(name)] = float(weight or 1)
        except (InputError, ValueError):  # such as *
            continue
    return sorted((tag for tag in weights if weights[tag] > 0), key=weights.__getitem__, reverse=True)
