"""Publishing a batch once, adding to it, cancelling and reopening it, and reading its results."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import crowdjury
from crowdjury.api import market as operate
from crowdjury.errors import CrowdjuryError, InputError
from crowdjury.files.tables import read_table
from crowdjury.market.pay import accounts
from crowdjury.market.tables import Batch, BatchRow
from crowdjury.protocol.questions import wrap_html
from tests.market.in_process import command

EXAMPLE = Path(__file__).parents[2] / "examples" / "mturk"


def publisher(db, template=EXAMPLE / "template.html", **usual):
    def publish(*texts, columns=None, **options):
        inputs = pd.DataFrame({"text": texts} | (columns or {}))
        return operate.batch(template, inputs, db=db, **{"reward": "0.10"} | usual | options)

    return publish


def test_a_batch_is_published_once_and_its_results_have_mturks_columns(stage, database, tmp_path):
    publish = {"db": database, "reward": "0.05", "assignments": 2, "countries": ["US"]}
    for new in (3, 0):
        assert operate.batch(EXAMPLE / "template.html", EXAMPLE / "input.csv", **publish) == (1, new)
    rater = stage.worker()
    for label in ("Negative", "Positive"):
        rater.work(taskAnswers=json.dumps([{"sentiment": {"label": label}, "sure": {"on": True}}]))
    found, path = operate.write_results(None, tmp_path / "results.csv", db=database)
    assert (found.submitted, found.to_come) == (2, 4)
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert list(table.columns[26:]) == [
        "Last7DaysApprovalRate",
        "Input.id",
        "Input.text",
        "Answer.sentiment.label",
        "Answer.sure.on",
        "Approve",
        "Reject",
    ]
    assert table.iloc[1, 27:31].tolist() == ["2", "Best fish & chips in town!", "Positive", "true"]
    assert table.SubmitTime.str.fullmatch(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d P[SD]T \d{4}").all()
    assert crowdjury.inspect(path).assignments == 2

    table.assign(Approve=["X", ""], Reject=["", "Not so"]).to_csv(path, index=False)
    assert [sum(operate.review_batch(path, db=database).values()) for _ in range(2)] == [2, 0]
    assert operate.cancel_batch(1, db=database) == 4
    final = operate.batch_results(db=database, wait=True).table
    assert (list(final.AssignmentStatus), final.LifetimeApprovalRate[0]) == (["Approved", "Rejected"], "50% (1/2)")
    assert stage.balance() == ("99.95", "0.00")


def test_writing_results_again_keeps_the_marks_and_replaces_no_other_file(site, tmp_path):
    db, path = tmp_path / "market.db", tmp_path / "results.csv"
    operate.batch(EXAMPLE / "template.html", EXAMPLE / "input.csv", db=db, reward="0.05")
    operate.write_results(1, path, db=db)
    rater = site.worker()
    rater.work(), rater.work(taskAnswers=json.dumps([{"say": "\0\ud83d"}]))
    operate.write_results(1, path, db=db)
    marks = {"Approve": ["X", ""], "Reject": ["", "- wrong, café"], "Note": ["", "ask them"]}
    pd.read_csv(path).assign(**marks)[::-1].to_csv(path, index=False)
    rater.work()
    for _ in range(2):
        operate.write_results(1, path, db=db)
    table = read_table(path).frame
    assert table.iloc[:, -3:].to_dict("list") == {name: [*cells, ""] for name, cells in marks.items()}
    assert list(table["Answer.say"]) == ["hello", "\ufffd\ufffd", "hello"]
    assert operate.review_batch(path, db=db) == {"approved": 1, "rejected": 1}

    operate.batch(EXAMPLE / "template.html", EXAMPLE / "input.csv", db=db, reward="0.06")
    for other in (path, Path(shutil.copy(EXAMPLE / "input.csv", tmp_path))):
        before = other.read_bytes()
        with pytest.raises(InputError, match="kept as it is"):
            operate.write_results(2, other, db=db)
        assert other.read_bytes() == before


@pytest.mark.parametrize(
    ("template", "text", "options", "complaint"),
    [
        ("<p>\n${txet}", "a", {}, "line 2: the input file has no column 'txet'. Did you mean 'text'"),
        ("${text}", "a", {"reward": "60"}, r"needs \$120\.00"),
        ("${text}", "1 < 2 & R&D;", {}, r"(?s)for \$0\.20.*not confirmed"),
        ("No fields", "<b>", {}, r"(?s)every HIT shows the same page.*not confirmed"),
        ("${text}", "<b>a</b>", {"confirm": True}, "'text' holds '<b>'.*--html text.*--text text"),
        ("<script>'${text}'</script>", "a &amp; b", {"confirm": True}, "'text' holds '&amp;'"),
        ("${text}", "a", {"html": "all", "text": "all"}, "Both --html and --text"),
        ("${text}", "a", {"text": "txet"}, "--text names 'txet'"),
        ("<input ${text}>", "a=b", {}, "must be one word"),
        ("${text}", "<crowd-polygon>", {"html": "text"}, "crowd-polygon"),
        ("${text}", "a", {"qualifications": ["A<80"]}, "as in ID=80"),
    ],
)
def test_a_batch_with_a_fault_publishes_nothing(tmp_path, template, text, options, complaint):
    db = tmp_path / "real.db"
    operate.key(db=db)
    operate.fund("100", db=db)
    (tmp_path / "t.html").write_text(template)
    with pytest.raises(CrowdjuryError, match=complaint):
        operate.batch(tmp_path / "t.html", pd.DataFrame({"text": ["fine", text]}), db=db, **{"reward": "0.1"} | options)
    assert operate.status(db=db).work == []


def test_yes_does_not_say_whether_values_are_markup(site, tmp_path, monkeypatch):
    (tmp_path / "in.csv").write_text("text\n<i>a</i>\n")
    monkeypatch.chdir(tmp_path)
    batch = ("market", "batch", EXAMPLE / "template.html", "in.csv", "--db", "market.db", "--reward", "0.1", "--yes")
    with pytest.raises(InputError, match=r"in\.csv, line 2: 'text' holds '<i>'"):
        command(*batch)
    assert json.loads(command(*batch, "--text", "all", "--json").stdout)["hits"] == 1


def test_only_rows_that_are_new_are_published(stage, database):
    publish = publisher(database)
    assert publish("a", "b") == (1, 2)
    assert publish("c", "b", "a", "a") == (1, 2)
    assert publish("a", "b", "c", columns={"note": ["x", "y", "z"]}, days=3) == (1, 0)
    assert publish("a", "<p>d", text="all") == (1, 1)
    assert [publish("a", "<p>d", html="all") for _ in range(2)] == [(1, 1), (1, 0)]
    assert publish("e") == (2, 1)
    assert publish("a", "e", "f") == (2, 1)
    assert stage.balance() == ("99.20", "0.80")


def test_commands_that_run_at_once_publish_each_row_once(stage, database):
    with ThreadPoolExecutor() as pool:
        made = list(pool.map(lambda _: publisher(database, reward="0.01")(*map(str, range(210))), range(3)))
    assert ({number for number, _ in made}, sum(new for _, new in made)) == ({1}, 210)
    assert stage.balance() == ("97.90", "2.10")


def test_a_batch_of_the_first_release_is_not_published_again(site, tmp_path):
    (template := tmp_path / "t.html").write_text('<p>Rate ${text}</p><script type="text/plain">${text}</script>')
    page = '<!DOCTYPE html><form><p>Rate &lt;s&gt;</p><script type="text/plain">"\\u003cs>"</script></form>'
    hit = site.hit(Title="t", Description="t", Question=wrap_html(page))
    with site.market.transaction() as tx:
        requester_id = accounts.find(tx, None).id
        batch = tx.add(Batch(id=f"{requester_id}:{'0' * 64}", requester_id=requester_id))
        tx.add(BatchRow(batch_id=batch.id, position=0, hit_id=hit["HITId"], inputs=json.dumps({"text": "<s>"})))
    publish = publisher(tmp_path / "market.db", template, text="all")
    assert [publish("<s>"), publish("<s>", "new"), publish("<s>", "new")] == [(1, 0), (1, 1), (1, 0)]
    template.write_text("<p>Translate ${text}</p>")
    assert publish("<s>") == (2, 1)


def test_a_cancelled_batch_is_reopened_for_the_price_of_what_is_left(tmp_path):
    db, quotes = tmp_path / "real.db", []
    operate.key(db=db)
    operate.fund("1", db=db)
    publish = publisher(db, assignments=2, confirm=lambda quote: quotes.append(quote) or True)
    publish("a", "b")
    assert operate.cancel_batch(1, db=db) == 4
    with pytest.raises(InputError, match="not confirmed"):
        publish("a", "b", confirm=False)
    assert operate.batch_results(db=db).to_come == 0
    assert [publish("a", "b", "c"), publish("a", "b", "c")] == [(1, 3), (1, 0)]
    assert quotes[1].startswith("This publishes 1 new HIT and reopens 2 HITs (6 assignments) for $0.60.")
    assert (len(quotes), operate.batch_results(db=db).to_come) == (2, 6)
    publish("a", "b", "c, corrected")
    assert ["1 open HIT that this file lacks" in quote for quote in quotes] == [False, False, True]
    operate.cancel_batch(1, db=db)
    assert publish("a", "b", "c, corrected") == (1, 3)


def test_reopening_keeps_finished_work_and_needs_asking_for_once_time_has_run_out(site, tmp_path):
    publish = publisher(db := tmp_path / "market.db")
    publish("a", "b")
    site.worker().work()
    operate.cancel_batch(1, db=db)
    assert publish("a", "b") == (1, 1)
    for hit in site.mturk.list_hits()["HITs"]:
        site.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    assert [publish("a", "b"), publish("a", "b", reopen=True)] == [(1, 0), (1, 1)]
    site.worker().work()
    assert list(operate.batch_results(db=db).table["Input.text"]) == ["a", "b"]


def test_a_qualification_admits_only_those_who_reach_its_minimum(site, tmp_path):
    publish = publisher(tmp_path / "market.db", assignments=5)
    graded, granted = site.test(), site.qualification("Trusted")
    with pytest.raises(InputError, match=f"needs a minimum.*{graded}=80"):
        publish("a", qualifications=[graded])
    publish("a", qualifications=[f"{graded}=80", granted])
    admitted = []
    for scores in ((80, 1), (79, 1), (100, 0)):
        worker = site.worker()
        for type_id, score in zip((graded, granted), scores, strict=True):
            site.mturk.associate_qualification_with_worker(
                QualificationTypeId=type_id, WorkerId=worker.id, IntegerValue=score
            )
        admitted.append(worker.accept() is not None)
    assert admitted == [True, False, False]


def test_bars_and_semicolons_in_a_csv_are_values(site, shared, tmp_path):
    (template := tmp_path / "t.html").write_text("<input name=say>")
    worker, shown = site.worker(), []
    for name, rows in (("pipes.csv", 2), ("semi.csv", 3)):
        inputs = shared / "data" / "cases" / "old-templates" / name
        operate.batch(template, inputs, db=tmp_path / "market.db", reward="0.1", title=name)
        for _ in range(rows):
            worker.work()
        shown.append(operate.batch_results(db=tmp_path / "market.db").table.filter(like="Input.").iloc[0].to_dict())
    assert shown == [{"Input.id": "1", "Input.tags": "a|b|c"}, {"Input.text": "The cat sat; the dog ran"}]
