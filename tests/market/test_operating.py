"""The operator's commands: keys, funds, payouts, invites, backups and the embedded market."""

import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import urlsplit

import pandas as pd
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import crowdjury
from crowdjury.api import market as operate
from crowdjury.database import open_database
from crowdjury.errors import CrowdjuryError, InputError
from crowdjury.market import embedded, server, tables
from crowdjury.market.backup import back_up
from crowdjury.market.pay import accounts
from crowdjury.market.store import SCHEMA, open_market
from tests.market.in_process import command, serve_in_thread
from tests.market.stage import Worker, client, fields, refusal


def test_the_migrations_make_exactly_the_tables_of_the_models(database):
    open_database(database, replace(SCHEMA, tables=None)).dispose()
    with open_market(database) as market, market.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "market_version"})
        assert compare_metadata(context, tables.MarketTable.metadata) == []


def test_each_unnamed_key_is_a_new_requester_and_funds_need_an_unambiguous_one(tmp_path):
    db = tmp_path / "new" / "market.db"
    with pytest.raises(InputError, match="no market at"):
        command("market", "fund", "5", "--db", db)
    made = json.loads(command("market", "key", "--db", db, "--json").stdout)
    assert {"access_key_id", "secret_access_key"} <= made.keys()
    assert str(operate.fund("12.50", db=db).available) == "$12.50"
    operate.key(currency="gbp", db=db)
    with pytest.raises(InputError, match="requester-1, requester-2"):
        operate.fund("1", db=db)
    assert str(operate.fund("1", "requester-2", db=db).available) == "£1.00"


def test_funds_cannot_be_lowered_below_what_is_committed(site):
    site.hit(MaxAssignments=5)
    assert str(accounts.fund_to(site.market, 60).available) == "$0.10"
    with pytest.raises(InputError, match=r"\$0\.50 is already spent or held"):
        accounts.fund_to(site.market, 49)


def test_payouts_list_what_is_owed_and_never_record_a_payment_twice(stage, database, tmp_path):
    for _ in range(2):
        stage.hit(AutoApprovalDelayInSeconds=0, Reward="2.00")
    rater, sheet = stage.worker(name="=rater-1"), tmp_path / "owed.csv"
    stage.mturk.send_bonus(WorkerId=rater.id, AssignmentId=rater.work(), BonusAmount="0.25", Reason="Care")
    operate.record_paid([(rater.id, "0.25")], note="Cash", db=database)
    assert operate.payouts(sheet, db=database).astype(str).to_numpy().tolist() == [
        [rater.id, "=rater-1", "USD", "2.25", "0.25", "2.00"]
    ]
    assert "'=rater-1" in sheet.read_text(encoding="utf-8")
    operate.record_paid(sheet=sheet, db=database)
    rater.work()
    with pytest.raises(InputError, match="recorded already"):
        operate.record_paid(sheet=sheet, db=database)
    with pytest.raises(InputError, match=r"owed \$1\.00"):
        operate.record_paid([(rater.id, "1.00"), (rater.id, "1.01")], db=database)
    assert "Earned$4.25 Paid to you$2.25 Still owed$2.00" in rater.read("/earnings")


@pytest.mark.parametrize(
    "content",
    ["AssignmentId,Approve,Reject\nA1,x,\n", "worker_id,name,currency,earned,paid,owed,sent\nA1,a,USD,1,0,1,x\n", "\0"],
)
def test_payouts_replace_an_earlier_list_and_no_other_file(site, tmp_path, content):
    out = tmp_path / "out.csv"
    for _ in range(2):  # first with nobody on it, and then with one person
        operate.payouts(out, db=site.market.path)
        site.hit(AutoApprovalDelayInSeconds=0)
        site.worker().work()
    assert len(operate.payouts(out, db=site.market.path)) == 2
    out.write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match="kept as it is"):
        operate.payouts(out, db=site.market.path)
    assert out.read_text(encoding="utf-8") == content


@pytest.mark.parametrize("name", ["owed.xlsx", "owed.jsonl"])
def test_a_list_of_payouts_in_another_format_can_be_rewritten_and_recorded(site, tmp_path, name):
    for _ in range(2):
        operate.payouts(tmp_path / name, db=site.market.path)
        site.hit(AutoApprovalDelayInSeconds=0)
        site.worker().work()
    assert list(map(str, operate.record_paid(sheet=tmp_path / name, db=site.market.path))) == ["$0.10"]


def test_a_name_has_one_link_however_it_is_written(stage, database):
    with ThreadPoolExecutor() as pool:
        spellings = ["Zoë Strauß", " zoe\u0308  STRAUSS", "ZOË\u00a0strauß"]
        made = [
            invite
            for each in pool.map(lambda name: operate.invite("US", name, name, db=database), spellings)
            for invite in each
        ]
    assert len({invite.link for invite in made}) == 1
    assert sum(not invite.repeated for invite in made) == 1
    assert [operate.invite(country, spellings[0], db=database)[0].country for country in ("", "GB")] == ["US", "GB"]
    assert len({invite.link for invite in operate.invite("US", count=3, db=database)}) == 3
    groups = [operate.invite("US", name, group=places, db=database)[0] for name, places in (("Lab", 5), ("lab ", 9))]
    assert (groups[1].link, groups[1].places) == (groups[0].link, 9)
    operate.revoke(made[0].worker_id, db=database)
    with pytest.raises(InputError, match=f"market reinvite {made[0].worker_id}"):
        operate.invite("US", spellings[1], db=database)


def test_erasing_says_what_is_owed_before_it_asks(site):
    site.hit(AutoApprovalDelayInSeconds=0)
    site.hit(Reward="0.30")
    rater, db = site.worker(name="rater-1"), site.market.path
    assert operate.debt_to(rater.id, db=db) is None
    rater.work()
    rater.work()
    asked = command("market", "erase", rater.id, "--db", db, input="n\n", ok=False).stderr
    assert "rater-1 is still owed $0.10 and has $0.30 of work awaiting review" in asked
    assert operate.payouts(db=db)["name"].tolist() == ["rater-1"]


def test_a_backup_taken_while_serving_restores_to_either_database(site, database, tmp_path):
    hit, rater = site.hit(MaxAssignments=2), site.worker()
    rater.work(say="kept")
    back_up(site.market, database)
    with open_market(database) as restored, server.running(restored) as url:
        mturk = client(url, site.key)
        Worker(operate.invite("US", db=database)[0].link).work(say="later")
        work = mturk.list_assignments_for_hit(HITId=hit["HITId"])["Assignments"]
        assert [fields(done)["say"] for done in work] == [["kept"], ["later"]]
        assert back_up(restored, tmp_path / "again.db") > 0
    with pytest.raises(InputError, match="already"):
        back_up(site.market, database)


@pytest.mark.slow
def test_a_folder_has_one_market_on_a_remembered_port_until_it_is_stopped(tmp_path):
    try:
        with ThreadPoolExecutor() as pool:
            first, second = pool.map(lambda _: embedded.ensure(tmp_path, sandbox=True), range(2))
        assert first == second
        assert client(first.endpoint, first).get_account_balance()["AvailableBalance"] == "0.00"
        assert [embedded.stop(tmp_path), embedded.stop(tmp_path)] == [True, False]
        squatter = socket.create_server(("127.0.0.1", urlsplit(first.endpoint).port))
        with squatter, pytest.raises(CrowdjuryError, match="Cannot listen"):
            embedded.ensure(tmp_path, sandbox=True, public_url="https://jury.example.org")
        assert embedded.ensure(tmp_path, sandbox=True).endpoint == first.endpoint
    finally:
        embedded.stop(tmp_path)
    assert not embedded.is_running(tmp_path)


def test_a_study_folder_is_all_that_inviting_and_stopping_need(tmp_path):
    study = tmp_path / "study"
    crowdjury.init(study, pd.DataFrame({"item": ["a"], "system": ["s"], "output": ["x"]}))
    try:
        made = json.loads(command("market", "invite", study, "--country", "uk", "--name", "rater-1", "--json").stdout)
        assert made["invites"][0]["country"] == "GB"
        assert "play money" in Worker(made["invites"][0]["link"]).read("/")
        for where in ({"study": study}, {"db": study / ".crowdjury" / "sandbox" / "market.db"}):
            with pytest.raises(InputError, match=r"pay\.cap"):
                operate.fund("5", **where)
        serve_in_thread(study / ".crowdjury" / "live")
        assert not operate.start(study, live=True).sandbox
        assert [operate.stop(study) for _ in range(3)] == ["sandbox", "live", None]
    finally:
        operate.stop(study, live=True)
        operate.stop(study)


def test_a_copied_folder_gets_a_market_of_its_own(tmp_path):
    original, copy = tmp_path / "original", tmp_path / "copy"
    try:
        first = embedded.ensure(serve_in_thread(original), sandbox=False)
        shutil.copytree(original, copy, ignore=shutil.ignore_patterns("*.lock"))
        assert operate.stop(db=embedded.database(copy)) is None
        assert embedded.ensure(copy, sandbox=False).endpoint != first.endpoint
        assert (embedded.stop(copy), embedded.is_running(original)) == (True, True)
    finally:
        embedded.stop(original)
        embedded.stop(copy)


def test_workers_see_the_currency_that_an_account_was_given_after_a_refused_hit(site):
    site.mturk = client(site.url, accounts.create_key(site.market, "new"))
    assert refusal(site.hit)[0] == "InsufficientFunds"
    accounts.create_key(site.market, "new", "GBP")
    accounts.fund(site.market, 100, "new")
    site.hit()
    assert "£0.10" in site.worker().read("/")
