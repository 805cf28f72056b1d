"""Operations that block workers or write to them."""

from sqlalchemy import delete
from sqlmodel import col, select

from crowdjury.market import people
from crowdjury.market.requester.call import Call
from crowdjury.market.tables import Block, StoredAssignment, WorkerAccount
from crowdjury.protocol import Json


def create_worker_block(call: Call) -> None:
    delete_worker_block(call)
    call.tx.add_if_new(
        Block(requester_id=call.requester_id, worker_id=call.given["WorkerId"], reason=call.given["Reason"])
    )


def delete_worker_block(call: Call) -> None:
    worker = people.find(call.tx, call.given["WorkerId"])
    call.tx.execute(delete(Block).filter_by(worker_id=worker.id, requester_id=call.requester_id))


def list_worker_blocks(call: Call) -> Json:
    query = select(Block.seq, Block).where(Block.requester_id == call.requester_id)
    return call.page("WorkerBlocks", query, lambda block: {"WorkerId": block.worker_id, "Reason": block.reason})


def notify_workers(call: Call) -> Json:
    """As on MTurk, a requester can write only to people whose work they have approved or rejected."""
    decided = (
        select(StoredAssignment.id)
        .join(WorkerAccount)
        .where(
            col(WorkerAccount.erased).is_(None),
            StoredAssignment.requester_id == call.requester_id,
            col(StoredAssignment.status).in_(("Approved", "Rejected")),
        )
        .limit(1)
    )
    failure = {
        "NotifyWorkersFailureCode": "HardFailure",
        "NotifyWorkersFailureMessage": "You have not approved or rejected any work of this worker's.",
    }
    failures = []
    for worker_id in dict.fromkeys(call.given["WorkerIds"]):
        if call.tx.first(decided.where(StoredAssignment.worker_id == worker_id)):
            people.tell(call.tx, worker_id, call.given["Subject"], call.given["MessageText"])
        else:
            failures.append(failure | {"WorkerId": worker_id})
    return {"NotifyWorkersFailureStatuses": failures}
