"""A campaign's study as Prolific takes it, made once."""

import json
from html import escape
from typing import Any

from crowdjury.market.prolific import campaigns, messages
from crowdjury.market.prolific.client import ProlificClient
from crowdjury.market.prolific.tables import Campaign
from crowdjury.market.site import languages
from crowdjury.market.store import Market

URL_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")


def create(market: Market, client: ProlificClient, campaign: Campaign, places: int) -> str:
    """Make the draft and return its id. Prolific has no idempotency keys, so look for one whose reply was lost."""
    study_id = client.find_study(campaign.project, campaign.id) or client.create_study(form(market, campaign, places))
    with market.transaction() as tx, tx.editing(campaign) as draft:
        draft.study_id = study_id
    return study_id


def form(market: Market, campaign: Campaign, places: int) -> dict[str, Any]:
    """Return the body of the request that creates the study."""

    def code(outcome: str, kind: str, **action: str) -> dict[str, Any]:
        return {"code": campaigns.completion_code(market, campaign, outcome), "code_type": kind, "actions": [action]}

    catalogue = languages.catalogue_for(market)
    paragraphs = messages.description(catalogue, campaign.description)
    codes = [code("done", "COMPLETED", action="MANUALLY_REVIEW")]
    for outcome, why in messages.RETURN_REASONS.items():
        kind = "NO_CONSENT" if outcome == "declined" else "OTHER"
        codes.append(
            code(outcome, kind, action="REQUEST_RETURN", return_reason=messages.return_request(catalogue, why))
        )
    query = "&".join(f"{name}={{{{%{name}%}}}}" for name in URL_PARAMETERS)
    body = {
        "name": campaign.title,
        "internal_name": campaign.id,
        "description": "".join(f"<p>{escape(text)}</p>" for text in paragraphs),
        "project": campaign.project,
        "external_study_url": f"{campaign.public_url}/prolific/start?{query}",
        "prolific_id_option": "url_parameters",
        "total_available_places": places,
        "estimated_completion_time": campaign.minutes,
        "maximum_allowed_time": campaigns.price_of(campaign).minutes_allowed,
        "reward": campaign.pay,
        "filters": json.loads(campaign.filters),
        "completion_codes": codes,
    }
    if campaign.signed:
        body["is_external_study_url_secure"] = True
    return body
