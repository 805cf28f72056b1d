"""The operations of the extensions `lab-site`, `revised-answers` and `worker-limits`."""

from sqlmodel import select

from crowdjury.market import people
from crowdjury.market.refusals import Refusal
from crowdjury.market.requester.call import Call, present
from crowdjury.market.requester.hits import need_state, own_hit
from crowdjury.market.requester.qualifications import own_type
from crowdjury.market.store import Tx
from crowdjury.market.tables import (
    HistoryEntry,
    MarketSettings,
    QualificationType,
    StoredAssignment,
    StoredHITType,
    StoredQuestion,
)
from crowdjury.market.work.lab import assign
from crowdjury.protocol import Json


def update_lab_site(call: Call) -> None:
    tx = call.tx
    # A lab site shows no earnings and no open work, so it must not hide anyone else's.
    if call.shares_market():
        raise Refusal("NotALabMarket", "Only a market with one requester can be a lab site.")
    if tx.first(select(StoredHITType.id).where(StoredHITType.reward > 0).limit(1)):
        raise Refusal("NotALabMarket", "A market that has offered rewards cannot be a lab site.")
    chosen = present(closed=call.given.get("Closed"), consent=call.given.get("ConsentText"))
    tx.update(MarketSettings, tx.market.settings.id, lab=True, **chosen)
    tx.market.settings = tx.need(MarketSettings, tx.market.settings.id)


def assign_hit(call: Call) -> None:
    _need_lab_site(call.tx)
    workers = [people.find(call.tx, worker_id).id for worker_id in call.given["Assignees"]]
    assign(call.tx, need_state(own_hit(call, lock=True)), workers)


def update_hit_question(call: Call) -> None:
    _need_lab_site(call.tx)
    call.checked_page("Question")
    call.tx.update(StoredQuestion, need_state(own_hit(call, lock=True)).id, xml=call.given["Question"])


def list_answer_history(call: Call) -> Json:
    def show(entry: HistoryEntry) -> Json:
        shown = {
            "Kind": entry.kind,
            "AssignmentId": entry.assignment_id,
            "HITId": entry.hit_id,
            "WorkerId": entry.worker_id,
            "AcceptTime": call.tx.need(StoredAssignment, entry.assignment_id).accepted,
            "SubmitTime": entry.created,
        }
        if entry.kind == "Note":
            return shown | {"Comment": entry.comment, "Flagged": entry.flagged}
        return shown | {"Answer": entry.answer}

    ours = select(HistoryEntry.seq, HistoryEntry).where(HistoryEntry.requester_id == call.requester_id)
    return call.page("Entries", ours, show)


def limit_assignments_per_worker(call: Call) -> None:
    kind = own_type(call, call.given["QualificationTypeId"])
    limit, after = call.given.get("MaxAssignments"), int(call.given.get("AcceptedAfter", 0))
    call.tx.update(QualificationType, kind.id, assignment_limit=limit, limit_after=after)


def _need_lab_site(tx: Tx) -> None:
    if not tx.need(MarketSettings, tx.market.settings.id).lab:
        raise Refusal("NotALabMarket", "This operation is for a lab site. Call UpdateLabSite first.")
