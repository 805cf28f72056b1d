"""The extensions for a lab site, revised answers and limits on a worker, called through boto3."""

from crowdjury.market import people
from crowdjury.market.pay import accounts
from crowdjury.protocol.questions import wrap_html
from tests.market.stage import PAGE, fields, refusal, requires


def test_assigned_workers_answer_revise_and_comment_until_the_site_closes(stage):
    mturk = stage.mturk
    mturk.update_lab_site()
    ann, bob = stage.worker(name="ann"), stage.worker(name="bob")
    first, second = (stage.hit(Reward="0") for _ in range(2))
    assert ann.accept() is None
    for hit in (first, second):
        mturk.assign_hit(HITId=hit["HITId"], Assignees=[ann.id])
    assert bob.accept(hit=first["HITId"]) is None

    work = ann.work(say="one")
    assert bob.submit(work, say="mine").status_code == 404
    for _ in range(2):  # a repeat adds nothing
        assert ann.submit(work, say="two").status_code == 200
        ann.post(f"/assignments/{work}/note", data={"comment": "<b>odd</b>", "flagged": "yes"})
    assert ann.post(f"/assignments/{work}/note", data={"comment": "x" * 2001}).status_code == 400
    assert "You have done 1 of 2." in ann.read("/") and "<b>odd</b>" in ann.read(f"/assignments/{work}")
    history = mturk.list_answer_history()
    submission, revision, note = history["Entries"]
    assert [fields(entry)["say"] for entry in (submission, revision, stage.assignment(work))] == [
        ["one"],
        ["two"],
        ["one"],
    ]
    assert (revision["Kind"], note["Comment"], note["Flagged"]) == ("Revision", "<b>odd</b>", True)

    opened = ann.accept()
    mturk.assign_hit(HITId=second["HITId"], Assignees=[bob.id])
    mturk.update_hit_question(HITId=second["HITId"], Question=wrap_html(PAGE.replace("Say", "Write")))
    assert "Write something" in bob.read(bob.frame(f"/assignments/{bob.accept()}"))
    assert ann.submit(opened, say="begun before it moved").status_code == 200
    assert stage.state(second) == ("Unassignable", 0, 1, 0)
    assert len(mturk.list_answer_history(NextToken=history["NextToken"])["Entries"]) == 1

    mturk.update_lab_site(Closed=True)
    assert ann.submit(work, say="three").status_code == 409 and "The study is closed" in ann.read("/")
    people.erase(stage.market, ann.id)
    erased = mturk.list_answer_history()["Entries"]
    assert [entry.get("Answer") or entry.get("Comment") or "" for entry in erased] == [""] * 4


def test_a_lab_site_never_hides_paid_work(site):
    assert refusal(site.mturk.assign_hit, HITId="A", Assignees=[])[0] == "NotALabMarket"
    site.mturk.update_lab_site()
    assert refusal(site.hit)[0] == "NotAPaidMarket"
    accounts.create_key(site.market, "other")
    assert refusal(site.mturk.update_lab_site)[0] == "NotALabMarket"


def test_a_worker_stops_at_the_limit_and_returned_work_does_not_count(stage):
    type_id, ann = stage.qualification(), stage.worker()
    for _ in range(4):
        stage.hit(requires(type_id, "DoesNotExist"))
    assert refusal(stage.mturk.update_lab_site)[0] == "NotALabMarket"
    stage.mturk.limit_assignments_per_worker(QualificationTypeId=type_id, MaxAssignments=2)
    ann.post(f"/assignments/{ann.accept()}/return")
    ann.work()
    ann.work()
    assert ann.accept() is None
    stage.worker().work()
    stage.mturk.limit_assignments_per_worker(QualificationTypeId=type_id)
    ann.work()
