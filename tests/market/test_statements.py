"""Typed results, which must be the same on both databases and whether or not a statement has been compiled."""

import pytest
import sqlalchemy as sa
from sqlmodel import col, select

from crowdjury.market.statements import total
from crowdjury.market.store import open_market
from crowdjury.market.tables import Message, WorkerAccount


@pytest.fixture
def tx(database):
    with open_market(database) as market, market.transaction() as tx:
        for name, adult in (("a", True), ("b", False)):
            tx.add(WorkerAccount(id=name, token=name, name=f"{name}'%", country="", created=1, adult_content=adult))
        yield tx


def test_a_statement_gives_the_same_values_and_types_each_time(tx):
    a, b = tx.need(WorkerAccount, "a"), tx.need(WorkerAccount, "b")
    hello = tx.add(Message(worker_id="b", subject="Hello", body="", created=2))
    assert (a.seq, b.seq, a.adult_content, hello.seq) == (1, 2, True, 1)
    for query, parameters, expected in (
        (select(WorkerAccount.adult_content).order_by(WorkerAccount.id), {}, [True, False]),
        (
            select(WorkerAccount.seq, WorkerAccount, WorkerAccount.id).where(WorkerAccount.name == sa.bindparam("n")),
            {"n": "b'%"},
            [(2, b, "b")],
        ),
        (
            select(WorkerAccount.id).where(
                col(WorkerAccount.id).not_in(("a", "c")), WorkerAccount.seq > sa.bindparam("n")
            ),
            {"n": 0},
            ["b"],
        ),
        (select(Message, WorkerAccount).join(WorkerAccount), {}, [(hello, b)]),
        (
            select(WorkerAccount.id).where(col(WorkerAccount.id).in_(sa.bindparam("ids", expanding=True))),
            {"ids": ["b", "c"]},
            ["b"],
        ),
        (
            select(total(WorkerAccount.created), col(WorkerAccount.seq) > 1)
            .group_by(WorkerAccount.seq)
            .order_by(WorkerAccount.seq)
            .limit(1),
            {},
            [(1, False)],
        ),
    ):
        for _ in range(3):
            found = tx.rows(query, **parameters)
            assert found == expected
            assert list(map(_types, found)) == list(map(_types, expected))


def test_a_repeated_change_still_counts_rows_and_needs_every_value(tx):
    add = (
        sa.update(WorkerAccount)
        .where(col(WorkerAccount.id) >= sa.bindparam("least"))
        .values(approved=WorkerAccount.approved + 1)
    )
    assert [tx.execute(add, least=least) for least in "abcb"] == [2, 1, 0, 1]
    assert tx.rows(select(WorkerAccount.approved).order_by(WorkerAccount.id)) == [1, 3]
    with pytest.raises(sa.exc.SQLAlchemyError, match="least"):
        tx.execute(add)


def test_editing_stores_what_was_changed_and_nothing_after_an_error(tx):
    read = tx.need(WorkerAccount, "a")
    tx.update(WorkerAccount, "a", approved=5)
    with tx.editing(read) as draft:
        draft.country = "GB"
    with pytest.raises(LookupError), tx.editing(read) as draft:
        draft.country = "US"
        raise LookupError
    stored = tx.need(WorkerAccount, "a")
    assert (stored.country, stored.approved, read.country) == ("GB", 5, "")


def _types(value):
    return list(map(type, value)) if isinstance(value, tuple) else type(value)
