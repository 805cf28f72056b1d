"""A market whose disk fills, whose folder is moved or read-only, or whose database is replaced by an older copy."""

import json
import logging
import shutil
import socket
import time
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa

from crowdjury.api import market as operate
from crowdjury.database import DiskFullError, Schema, open_database
from crowdjury.errors import CrowdjuryError, InputError, ServiceError
from crowdjury.market import embedded, people, server
from crowdjury.market.backup import back_up
from crowdjury.market.pay import accounts, receipts
from crowdjury.market.store import SCHEMA, open_market
from tests.market.in_process import command, serve_in_thread
from tests.market.stage import Stage, Worker, refusal


@contextmanager
def read_only(folder):
    """Take away all leave to write, and check at the end that not a byte has changed."""
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    for path in folder.iterdir():
        path.chmod(0o400)
    folder.chmod(0o500)
    try:
        yield
    finally:
        folder.chmod(0o700)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("side_files", [(), ("-wal",), ("-wal", "-shm")])
def test_a_read_only_copy_is_read_whole_and_left_alone(site, tmp_path, side_files):
    type_id, copy = site.qualification(), tmp_path / "copy ?#é"
    site.hit()
    copy.mkdir()
    if side_files:  # as a running market's folder is when it is copied: the newest rows are in the log alone
        for suffix in ("", *side_files):
            shutil.copyfile(f"{site.market.path}{suffix}", copy / f"market.db{suffix}")
    else:
        back_up(site.market, copy / "market.db")
    with read_only(copy):
        assert embedded.answering_at(copy) is None
        assert embedded.lost_work(copy) is None
        assert embedded.qualification_description(copy, type_id) == "Two questions."
        assert embedded.qualification_description(copy, "ABSENT") is None
        assert str(operate.status(db=copy / "market.db").accounts[0].held) == "$0.10"
        with pytest.raises(ServiceError, match="read-only"):
            operate.fund("1", db=copy / "market.db")


def test_reading_an_older_revision_migrates_only_a_copy(tmp_path):
    (scripts := tmp_path / "scripts").mkdir()
    (folder := tmp_path / "old").mkdir()
    for script in SCHEMA.migrations.glob("000[12]_*.py"):
        shutil.copy(script, scripts)
    old = open_database(folder / "market.db", Schema("market", scripts))
    with old.begin() as connection:
        connection.exec_driver_sql(
            "INSERT INTO market_settings (id, secret, sandbox, test_tries, stops) VALUES ('market', 's', 0, 7, 0)"
        )
    old.dispose()
    before = (folder / "market.db").read_bytes()
    with open_market(folder / "market.db", read_only=True) as market:
        assert market.settings.test_tries == 7
    assert [path.read_bytes() for path in folder.iterdir()] == [before]
    with read_only(folder), open_market(folder / "market.db", read_only=True) as market:
        assert back_up(market, tmp_path / "new.db") == 1


def test_a_market_opened_to_read_cannot_be_written(stage, database):
    with open_market(database, read_only=True) as market:
        assert str(accounts.balance(market).funded) == "$100.00"
        with pytest.raises((ServiceError, sa.exc.DBAPIError), match=r"read-only"):
            accounts.fund(market, 1)


def test_a_full_disk_is_named_and_nobody_is_told_that_it_was_saved(site, caplog):
    hit, rater = site.hit(), site.worker()
    held = rater.accept()
    most_pages = [1]  # SQLite takes this to mean as many as there are now

    @sa.event.listens_for(site.market.engine, "begin")
    def limit(connection):
        connection.exec_driver_sql(f"PRAGMA max_page_count={most_pages[0]}")

    reply = rater.submit(held, say="x" * 100_000)
    assert (reply.status_code, "was not saved" in reply.text) == (507, True)
    assert refusal(site.hit, page="x" * 100_000)[0] == "InsufficientStorage"
    with pytest.raises(DiskFullError, match=r"^The disk that holds .*market\.db is full, [^\n]*$"):
        people.invite(site.market, "US", name="x" * 100_000)
    assert caplog.records and not any(record.exc_info for record in caplog.records)
    assert receipts.read(site.market.path, site.market.id) == []
    most_pages[0] = 10**6
    assert rater.submit(held, say="x" * 100_000).status_code == 200
    assert len(site.assignments(hit)) == 1


def test_an_older_copy_is_noticed_and_nobody_loses_pay_or_gets_it_twice(tmp_path):
    db, older = tmp_path / "market.db", tmp_path / "backups" / "older.db"
    with open_market(db) as market, server.running(market) as url:
        site = Stage(market, url)
        for _ in range(6):
            site.hit(AutoApprovalDelayInSeconds=0)
        early = site.worker(name="rater-1")
        early.work()
        in_progress = early.accept()
        back_up(market, older)
        early.submit(in_progress, say="private")
        work = [early.work() for _ in range(3)]
        site.mturk.send_bonus(WorkerId=early.id, AssignmentId=work[0], BonusAmount="0.25", Reason="private")
        operate.record_paid([(early.id, "0.30")], note="private", db=db)
        late = site.worker(name="private")
        late.work()
        truth = operate.payouts(db=db).drop(columns="name").to_numpy().tolist()
    assert embedded.lost_work(tmp_path) is None
    assert operate.lost_work(db=older) is None
    assert b"private" not in receipts.path_beside(db).read_bytes()
    assert receipts.path_beside(db).stat().st_mode & 0o777 == 0o600
    with receipts.path_beside(db).open("ab") as file:
        file.write(b'\n["cut sho')

    shutil.copyfile(older, db)
    problem = f"lacks 4 pages by rater-1, 1 page by {late.id}, 1 bonus, 1 recorded payout. Put the newer file back"
    assert problem in embedded.lost_work(tmp_path)
    for refused in (
        lambda: embedded.ensure(tmp_path, sandbox=False),
        lambda: operate.serve(db, port=0),
        lambda: operate.record_paid([(early.id, "0.10")], db=db),
    ):
        with pytest.raises(InputError, match=problem):
            refused()
    listed = operate.payouts(db=db)
    assert (listed.drop(columns="name").to_numpy().tolist(), problem in listed.attrs["lost_work"]) == (truth, True)

    assert json.loads(command("market", "accept-loss", "--db", db, "--yes", "--json").stdout) == {"booked": 7}
    assert operate.accept_loss(db=db) == 0
    with open_market(db) as market, server.running(market):
        Worker(people.invite(market, "US", name="rater-1").link).submit(in_progress, say="again")
        assert str(accounts.balance(market).spent) == "$0.85"
    assert operate.payouts(db=db).drop(columns="name").to_numpy().tolist() == truth


def test_work_that_is_undone_leaves_no_receipt(site):
    with site.market.transaction() as tx, pytest.raises(KeyError), tx.savepoint():
        tx.receipts.append(receipts.Receipt("bonus", "key", "worker", None, 1, "USD"))
        raise KeyError
    assert receipts.read(site.market.path, site.market.id) == []


def test_a_new_market_ignores_the_receipts_of_one_that_had_its_name(tmp_path):
    receipts.append(tmp_path / "market.db", "another", [receipts.Receipt("bonus", "key", "worker", None, 1, "USD")])
    open_market(tmp_path / "market.db").close()
    assert embedded.lost_work(tmp_path) is None


@pytest.mark.slow
def test_a_renamed_folder_is_not_served_until_it_is_started_and_keeps_its_links(tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    try:
        first = embedded.ensure(serve_in_thread(before), sandbox=False)
        link = operate.invite("US", "rater-1", db=first.database)[0].link
        assert embedded.answering_at(before) == first.endpoint
        before.rename(after)
        assert (embedded.answering_at(before), embedded.answering_at(after)) == (None, None)
        deadline = time.monotonic() + 30
        while embedded.is_running(after) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert not embedded.is_running(after) and not before.exists()
        taken = socket.create_server(("127.0.0.1", urlsplit(first.endpoint).port))
        with taken, pytest.raises(CrowdjuryError, match=r"Stop that program.*--live --port"):
            embedded.ensure(after, sandbox=False)
        assert embedded.ensure(after, sandbox=False).endpoint == first.endpoint
        assert Worker(link).get("/").status_code == 200
    finally:
        embedded.stop(before)
        embedded.stop(after)


@pytest.mark.slow
def test_a_sandbox_whose_port_is_taken_says_that_it_moved(tmp_path, caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with open_market(embedded.database(tmp_path), sandbox=True) as market:
            market.configure(url=f"http://127.0.0.1:{port}")
            people.invite(market, "US")
        try:
            served = embedded.ensure(tmp_path, sandbox=True)
        finally:
            embedded.stop(tmp_path)
    assert f"moved from port {port} to {served.endpoint}" in caplog.text
    assert "GET health 200" in (tmp_path / "market.log").read_text(encoding="utf-8")


def test_the_log_is_rotated(tmp_path):
    with closing(server.log_handler(tmp_path / "market.log")) as handler:
        for _ in range(30):
            handler.handle(logging.makeLogRecord({"msg": "x" * 2**20}))
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"market.log{end}" for end in ("", ".1", ".2", ".3")]
    assert all(path.stat().st_size <= 5 * 2**20 for path in tmp_path.iterdir())
