"""Letting a participant in. The ids in a link prove nothing until Prolific has confirmed them."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

import jwt
from sqlalchemy import func
from sqlmodel import col, select

from crowdjury.errors import CrowdjuryError
from crowdjury.market import people
from crowdjury.market.prolific.client import NotFound, ProlificClient, ProlificSubmission, connect
from crowdjury.market.prolific.pay import sittings
from crowdjury.market.prolific.studies.drafts import URL_PARAMETERS
from crowdjury.market.prolific.tables import Campaign, StoredSitting
from crowdjury.market.refusals import Denied
from crowdjury.market.store import Market, Tx
from crowdjury.market.tables import WorkerAccount

_LEEWAY_SECONDS = 30  # for a clock that is a little off
_KEY_SECONDS = 300


def admit(market: Market, query: Mapping[str, str], cookies: Collection[str]) -> WorkerAccount:
    """Return the worker whose link this is, starting their sitting if it is new. Anyone else is denied."""
    ids = [query.get(name, "") for name in URL_PARAMETERS]
    participant, study, submission_id = ids
    if not all(re.fullmatch("[0-9A-Za-z]{1,64}", entry) for entry in ids):
        raise _stranger()
    with market.transaction(write=False) as tx:
        campaign = tx.first(select(Campaign).where(Campaign.study_id == study))
        known = tx.first(
            select(WorkerAccount)
            .join(StoredSitting, col(StoredSitting.worker_id) == WorkerAccount.id)
            .where(StoredSitting.id == submission_id, StoredSitting.person == sittings.person_key(market, participant))
        )
    if campaign is None or (known and not known.token):
        raise _stranger()
    if known and (known.token in cookies or not campaign.signed):
        return known
    try:
        client = connect(market, campaign.api).impatient()
        if campaign.signed:
            _check_signature(market, client, campaign, query)
        if known:
            return known
        submission = client.submission(submission_id)
    except NotFound:
        raise _stranger() from None
    except Denied:
        raise
    except CrowdjuryError:
        raise Denied(503, "Please try again", "We cannot reach Prolific just now. Reload this page shortly.") from None
    if (submission.participant, submission.study) != (participant, study):
        raise _stranger()
    if submission.status not in sittings.UNDER_WAY:
        raise Denied(
            410, "This submission is over", "Prolific shows that it has ended, so there is nothing to do here."
        )
    with market.transaction() as tx:
        return _begin(tx, campaign, submission)


def _begin(tx: Tx, campaign: Campaign, submission: ProlificSubmission) -> WorkerAccount:
    person = sittings.person_key(tx.market, submission.participant)
    tx.add_if_new(StoredSitting(id=submission.id, campaign_id=campaign.id, person=person, status=submission.status))
    row = tx.need(StoredSitting, submission.id, lock=True)
    if row.worker_id:  # a double click arrives twice
        return people.find(tx, row.worker_id)
    # One person stays one worker across studies, so that they never do a HIT twice or judge their own text.
    earlier = tx.only(select(func.max(StoredSitting.worker_id)).where(StoredSitting.person == person))
    worker = people.find(tx, earlier) if earlier else people.add_worker(tx, recruiter="prolific")
    if not worker.token:
        raise _stranger()
    if earlier:
        sittings.end(tx, sittings.latest(tx, worker.id), "left")
    with tx.editing(row) as draft:
        draft.worker_id = worker.id
        draft.started = submission.started
        draft.arrived = draft.seen = tx.now
        draft.after_seq = sittings.last_assignment(tx, worker.id)
    return worker


def _check_signature(market: Market, client: ProlificClient, campaign: Campaign, query: Mapping[str, str]) -> None:
    token, ids = query.get("prolific_token", ""), {name: query[name] for name in URL_PARAMETERS}
    url = f"{campaign.public_url}/prolific/start?{'&'.join(f'{name}={value}' for name, value in ids.items())}"
    try:
        key = _keys(client, market.now() // _KEY_SECONDS)[jwt.get_unverified_header(token)["kid"]]
        claims = jwt.decode(
            token,
            jwt.PyJWK(key).key,
            ["RS256"],
            audience=url,
            issuer="https://www.prolific.com",
            subject=ids["SESSION_ID"],
            # The expiry is checked below, by the market's own clock.
            options={"verify_exp": False, "verify_iat": False, "require": ["exp", "sub"]},
        )
        expected = ids | {"workspace_id": campaign.workspace}
        if market.now() > claims["exp"] + _LEEWAY_SECONDS or not expected.items() <= claims["prolific"].items():
            raise _stranger()
    except (jwt.PyJWTError, KeyError):
        raise _stranger() from None


@lru_cache(maxsize=4)
def _keys(client: ProlificClient, _period: int) -> dict[str, dict[str, Any]]:
    """Return Prolific's signing keys by id. `_period` changes every few minutes, so that they are fetched again."""
    return {key["kid"]: key for key in client.signing_keys()}


def _stranger() -> Denied:
    return Denied(403, "This link is not valid", "Please go back to Prolific and open the study from there.")
