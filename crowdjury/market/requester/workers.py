"""Operations that block workers or write to them."""

from crowdjury.market import people, tables
from crowdjury.market.requester.call import Call, Json


def create_worker_block(call: Call) -> None:
    delete_worker_block(call)
    whom = {"requester_id": call.requester_id, "worker_id": call.given["WorkerId"]}
    call.tx.insert(tables.Block, reason=call.given["Reason"], **whom)


def delete_worker_block(call: Call) -> None:
    sql = "DELETE FROM market_block WHERE worker_id = :worker AND requester_id = :requester"
    call.tx.run(sql, worker=people.find(call.tx, call.given["WorkerId"]).id, requester=call.requester_id)


def list_worker_blocks(call: Call) -> Json:
    sql = "SELECT * FROM market_block x WHERE requester_id = :requester"
    return call.page("WorkerBlocks", sql, lambda block: {"WorkerId": block.worker_id, "Reason": block.reason})


def notify_workers(call: Call) -> Json:
    """As on MTurk, a requester can write only to people whose work they have approved or rejected."""
    known = (
        "SELECT 1 FROM market_assignment a JOIN market_worker w ON w.id = a.worker_id WHERE w.id = :worker"
        " AND w.erased IS NULL AND a.requester_id = :requester AND a.status IN ('Approved', 'Rejected') LIMIT 1"
    )
    failure = {
        "NotifyWorkersFailureCode": "HardFailure",
        "NotifyWorkersFailureMessage": "You have not approved or rejected any work of this worker's.",
    }
    failures = []
    for worker_id in dict.fromkeys(call.given["WorkerIds"]):
        if call.tx.one(known, worker=worker_id, requester=call.requester_id):
            people.tell(call.tx, worker_id, call.given["Subject"], call.given["MessageText"])
        else:
            failures.append(failure | {"WorkerId": worker_id})
    return {"NotifyWorkersFailureStatuses": failures}
