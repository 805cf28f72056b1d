"""Checks that this market can take Prolific's participants."""

import httpx

from crowdjury.errors import InputError, ServiceError
from crowdjury.market.prolific import campaigns
from crowdjury.market.prolific.addresses import LIVE, is_loopback
from crowdjury.market.prolific.client import tls
from crowdjury.market.store import Market


def check_unmixed(market: Market, api: str) -> None:
    """Refuse Prolific to a market that has used a stand-in, and the other way round."""
    for campaign in campaigns.of_market(market):
        if (campaign.api == LIVE) != (api == LIVE):
            raise InputError(
                f"This market has recruited from {campaign.api}, and a stand-in's people must not mix with Prolific's. "
                "Check PROLIFIC_API_URL, or use a new study folder or market database."
            )


def check_public_url(market: Market, api: str) -> None:
    """Refuse a public URL that participants could not use, or that does not reach this very market."""
    url = market.url or ""
    if not url or (api == LIVE and (is_loopback(url) or not url.startswith("https://"))):
        raise InputError(
            "Prolific's participants need a public https:// address for this market. "
            "Set live.public_url in study.toml, or serve the market with --public-url."
        )
    ready = f"{url}/prolific/ready/{market.seal('prolific ready')}"
    try:
        reply = httpx.get(ready, timeout=15, trust_env=not is_loopback(url), verify=tls())
    except httpx.HTTPError as error:
        raise ServiceError(
            f"{url} does not answer ({error}). Point it at {market.settings.url}, then try again."
        ) from None
    if market.seal("prolific reached") not in reply.text:
        raise ServiceError(
            f"{url} answers with status {reply.status_code}, but not as this market. Point it at {market.settings.url}."
        )
    if not (reply.json()["token"] or market.settings.sandbox):
        raise InputError(
            "The market was started without PROLIFIC_TOKEN, so it could not check who arrives. "
            "End it with `crowdjury market stop`, and start it again with the token set."
        )
