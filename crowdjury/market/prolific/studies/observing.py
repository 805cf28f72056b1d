"""Reading a study and its submissions from Prolific, and working out who closed it.

Prolific does not say why a study is closed. AWAITING REVIEW and COMPLETED mean that it filled up or that the researcher
stopped it. PAUSED means that we paused it, that the researcher did, or that it was full and then a submission was
returned or rejected. So a closed study is taken to be the researcher's doing unless the submissions show it filled.
"""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete
from sqlmodel import col, select

from crowdjury.market.prolific.client import NotFound, ProlificClient, ProlificSubmission, StudyState
from crowdjury.market.prolific.pay import sittings
from crowdjury.market.prolific.pay.sittings import MISSING, UNDER_WAY, UNPAID
from crowdjury.market.prolific.tables import Campaign, StoredSitting
from crowdjury.market.store import Market, Tx

ENDED = ("AWAITING REVIEW", "COMPLETED")
CLOSED = ("UNPUBLISHED", "PAUSED", *ENDED)
_FINAL = ("APPROVED", *UNPAID)
_READINGS = 3


def observe(market: Market, client: ProlificClient, campaign_id: str) -> None:
    """Record the study and its submissions. A submission that is no longer under way ends its sitting."""
    with market.transaction(write=False) as tx:
        campaign = tx.need(Campaign, campaign_id)
        known = {row.id: row for row in tx.rows(select(StoredSitting).where(StoredSitting.campaign_id == campaign_id))}
    if campaign.study_id is None:
        with market.transaction() as tx, tx.editing(campaign) as draft:
            draft.open_places = 0  # they were set aside for a draft that was never made
        return
    study, submissions = _read(client, campaign.study_id)
    listed, missing = {entry.id for entry in submissions}, []
    for row in known.values():
        if row.id in listed or row.status in _FINAL:
            continue
        if row.status == "RESERVED" and not row.worker_id:  # a reservation that was never taken up
            missing.append(row.id)
            continue
        try:
            submissions.append(client.submission(row.id))
        except NotFound:
            missing.append(row.id)
    with market.transaction() as tx:
        for entry in submissions:
            if entry.id not in known or known[entry.id].status != entry.status:
                _record(tx, campaign, entry)
        for submission_id in missing:
            _record_missing(tx, submission_id)
        everyone = sittings.of_campaign(tx, campaign)
        for sitting in everyone:
            if not sitting.working and sitting.row.status not in ("PROCESSING", "UNKNOWN"):
                sittings.end(tx, sitting, "interrupted")
        free = max(0, study.places - sum(sitting.holds_place for sitting in everyone))
        _record_study(tx, campaign, study, free, _was_full(study, submissions, known))


def _read(client: ProlificClient, study_id: str) -> tuple[StudyState, list[ProlificSubmission]]:
    """Read the submissions between two equal readings of the study, so that both describe one moment."""
    after = client.study(study_id)
    for _ in range(_READINGS):
        before, submissions, after = after, client.submissions(study_id), client.study(study_id)
        if after == before:
            break
    return before, submissions


def _record(tx: Tx, campaign: Campaign, entry: ProlificSubmission) -> None:
    person = sittings.person_key(tx.market, entry.participant)
    tx.add_if_new(StoredSitting(id=entry.id, campaign_id=campaign.id, person=person, status=entry.status))
    with tx.editing(tx.need(StoredSitting, entry.id)) as draft:
        draft.status, draft.code, draft.refusal = entry.status, entry.code, None


def _record_missing(tx: Tx, submission_id: str) -> None:
    never_came = col(StoredSitting.worker_id).is_(None)
    if not tx.execute(delete(StoredSitting).where(col(StoredSitting.id) == submission_id, never_came)):
        with tx.editing(tx.need(StoredSitting, submission_id)) as draft:
            draft.status, draft.refusal = MISSING, None


def _was_full(study: StudyState, submissions: Sequence[ProlificSubmission], known: Mapping[str, StoredSitting]) -> bool:
    """Whether every place is submitted, counting those returned or rejected since the last reading."""

    def counts(entry: ProlificSubmission) -> bool:
        if entry.status not in UNPAID:
            return True
        before = known[entry.id].status if entry.id in known else None
        submitted = before == "AWAITING REVIEW" or entry.status == "REJECTED" or bool(entry.code)
        return submitted and before not in UNPAID

    under_way = any(entry.status in UNDER_WAY for entry in submissions)
    return not under_way and sum(map(counts, submissions)) >= study.places


def _still_filled(campaign: Campaign, study: StudyState) -> bool:
    """Whether a study that had filled up has since done only what it does by itself."""
    if not campaign.filled:
        return False
    if study.status in ENDED and (campaign.status == "PAUSED" or study.places != campaign.places):
        return False  # Stop was pressed on the paused study, or more places did not reopen it
    return study.status != "COMPLETED" or campaign.status == "COMPLETED"


def _record_study(tx: Tx, campaign: Campaign, study: StudyState, free: int, was_full: bool) -> None:
    with tx.editing(campaign) as draft:
        draft.status, draft.places = study.status, study.places
        draft.open_places = 0 if study.status in CLOSED else free
        if study.status == "ACTIVE":
            draft.filled = draft.may_restart = False
        else:
            draft.filled = was_full or _still_filled(campaign, study)
        paused_itself = draft.filled and free > 0
        if study.status in ENDED and not draft.filled and campaign.state != "finished":
            draft.state = "stopped"
        elif study.status == "PAUSED" and not (draft.may_restart or paused_itself) and campaign.state == "recruiting":
            draft.state = "paused"
