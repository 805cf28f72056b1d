"""What happens when time passes: HITs expire, and assignments are abandoned or approved."""

from crowdjury.market import assignments, hits
from crowdjury.market.store import Market, Tx

_DUE_HITS = """
    SELECT hit_id FROM market_assignment WHERE due IS NOT NULL AND due <= :now
    UNION ALL SELECT id FROM market_hit WHERE NOT expired AND expires <= :now LIMIT 500
"""


def sweep(market: Market) -> None:
    """Bring the market up to its clock. Every request does this first; it is free within the same second."""
    now = market.now()
    if now == market.swept:
        return
    with market.sweeping:
        while now != market.swept:
            with market.transaction(write=False) as tx:
                due = [row.hit_id for row in tx.all(_DUE_HITS, now=now)]
            if due:
                with market.transaction() as tx:
                    _catch_up(tx, due)
            else:
                market.swept = now


def _catch_up(tx: Tx, hit_ids: list[str]) -> None:
    # All are locked before any money moves, and in the order in which workers lock them.
    sql = "SELECT * FROM market_hit WHERE id IN :ids ORDER BY group_id, type_seq, seq FOR UPDATE"
    for hit in tx.all(sql, ids=hit_ids):
        hits.change(tx, hit)
    for row in tx.all("SELECT id FROM market_assignment WHERE hit_id IN :ids AND due <= :now", ids=hit_ids, now=tx.now):
        hit, assignment = assignments.find(tx, row.id)
        if assignment.status == "Accepted":
            assignments.release(tx, hit, assignment, "Abandoned")
        else:
            assignments.approve(tx, hit, assignment, at=assignment.due)
