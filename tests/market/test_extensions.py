"""What the market adds to MTurk's API, called through boto3."""

from pathlib import Path

import pytest

from crowdjury import protocol
from crowdjury.market.pay import accounts, ledger
from crowdjury.market.requester.call import FULL_REPLY
from crowdjury.market.serving.gateway import MAX_BODY_BYTES
from crowdjury.protocol.questions import wrap_html
from tests.market.stage import KEY, PAGE, client, document, fields, key_question, refusal, requires


def test_the_market_announces_the_extensions_that_its_guide_lists(site):
    features = site.mturk.get_market_features()
    assert features["Extensions"] == [
        "account-statement",
        "brief-replies",
        "bulk-review",
        "files",
        "html-tests",
        "lab-site",
        "large-pages",
        "practice",
        "revised-answers",
        "site-language",
        "test-tries",
        "worker-limits",
    ]
    assert features["MaxQuestionBytes"] == 16_777_216
    guide = (Path(__file__).parents[2] / "docs" / "run-a-market.md").read_text(encoding="utf-8")
    assert all(f"| `{name}` |" in guide for name in features["Extensions"])


def test_work_on_many_hits_is_listed_together_and_approved_whole_or_not_at_all(stage):
    hits, worker = [stage.hit(), stage.hit(), stage.hit()], stage.worker()
    for _ in hits:
        worker.work(answer="yes")
    named = [hit["HITId"] for hit in hits[:2]]
    listed = stage.mturk.list_assignments_for_hits(HITIds=named)["Assignments"]
    assert listed == stage.assignments(hits[0]) + stage.assignments(hits[1])
    ids = [work["AssignmentId"] for work in listed]
    before = accounts.balance(stage.market, "lab").spent.cents

    assert "InvalidAssignmentState" in refusal(stage.mturk.approve_assignments, AssignmentIds=[*ids, ids[0]])
    assert "AssignmentDoesNotExist" in refusal(stage.mturk.approve_assignments, AssignmentIds=[*ids, "MISSING"])
    assert "from 1 to 100" in refusal(stage.mturk.approve_assignments, AssignmentIds=ids * 51)[1]
    stranger = client(stage.url, accounts.create_key(stage.market, "another requester"))
    assert "AssignmentDoesNotExist" in refusal(stranger.approve_assignments, AssignmentIds=ids)
    assert "HITDoesNotExist" in refusal(stranger.list_assignments_for_hits, HITIds=named)
    assert accounts.balance(stage.market, "lab").spent.cents == before

    stage.mturk.approve_assignments(AssignmentIds=ids)
    assert [stage.assignments(hit)[0]["AssignmentStatus"] for hit in hits] == ["Approved", "Approved", "Submitted"]
    assert accounts.balance(stage.market, "lab").spent.cents == before + 20


def test_each_try_at_a_test_is_listed_on_request(stage):
    kind, rater, granted = stage.test(RetryDelayInSeconds=0), stage.worker(), stage.worker()
    stage.hit(requires(kind, "GreaterThan", 80))
    rater.sit(kind, q1="yes", q2="yes")
    rater.sit(kind, q1="yes", q2="no")
    stage.mturk.associate_qualification_with_worker(QualificationTypeId=kind, WorkerId=granted.id)
    plain, asked = (
        stage.mturk.list_workers_with_qualification_type(QualificationTypeId=kind, **more)["Qualifications"]
        for more in ({}, {"IncludeTries": True})
    )
    assert [held["Tries"] for held in asked] == [[{"IntegerValue": 50}, {"IntegerValue": 100}], []]
    assert ["Tries" in held for held in plain] == [False, False]


def test_a_statement_tells_a_recruiters_charges_from_pay_and_funding(stage):
    stage.hit(MaxAssignments=3)
    rater = stage.worker()
    work = rater.work()
    stage.mturk.approve_assignment(AssignmentId=work)
    stage.mturk.send_bonus(WorkerId=rater.id, AssignmentId=work, BonusAmount="0.25", Reason="Thanks")
    other = client(stage.url, accounts.create_key(stage.market, "other", "GBP"))
    accounts.fund(stage.market, 5_00, "lab")
    with stage.market.transaction() as tx:
        ledger.charge(tx, accounts.find(tx, "lab").id, 1_40, "Fees", "a")
        ledger.charge(tx, accounts.find(tx, "lab").id, -40, "Refund", "b")
        ledger.charge(tx, accounts.find(tx, "other").id, 7, "Fees", "c", force=True)
    names = ("Currency", "Funded", "Spent", "RecruiterCharges", "OnHoldBalance", "AvailableBalance")
    ours, theirs = stage.mturk.get_account_statement(), other.get_account_statement()
    assert [ours[name] for name in names] == ["USD", "105.00", "1.35", "1.00", "0.20", "103.45"]
    assert [theirs[name] for name in names] == ["GBP", "0.00", "0.07", "0.07", "0.00", "-0.07"]


def test_a_page_may_fill_the_limit_in_any_script_and_not_pass_it(site):
    room = protocol.MAX_QUESTION_BYTES - len(wrap_html(PAGE))
    page = PAGE + "я" * (room // 2) + "x" * (room % 2)
    hit = site.hit(page=page, OmitQuestion=True)
    assert "Question" not in hit
    assert site.mturk.get_hit(HITId=hit["HITId"])["HIT"]["Question"] == wrap_html(page)
    assert refusal(site.hit, page=page + "x")[1] == "Question is 16,777,217 bytes, and the limit is 16,777,216."
    stranger = client(site.url, accounts.Key("nobody", "CJNONE", "secret"))
    assert (
        refusal(
            stranger.create_qualification_type,
            Name="a",
            Description="x" * MAX_BODY_BYTES,
            QualificationTypeStatus="Active",
        )[0]
        == "UnrecognizedClientException"
    )


def test_lists_of_large_pages_are_bounded_and_can_leave_the_pages_out(site):
    ids = [site.hit(page=PAGE + "x" * (FULL_REPLY // 2), OmitQuestion=True)["HITId"] for _ in range(3)]
    pages = [page["HITs"] for page in site.mturk.get_paginator("list_hits").paginate(MaxResults=100)]
    assert [[hit["HITId"] for hit in page] for page in pages] == [ids[:2], ids[2:], []]
    brief = site.mturk.list_hits(MaxResults=100, OmitQuestion=True)
    assert [hit["HITId"] for hit in brief["HITs"]] == ids
    assert int(brief["ResponseMetadata"]["HTTPHeaders"]["content-length"]) < 3000


def test_a_page_of_long_written_texts_comes_back_whole(site):
    site.hit()
    texts = {f"text{n}": "長い文章。\n" * 8000 for n in range(10)}
    assert fields(site.assignment(site.worker().work(**texts))) == {name: [text] for name, text in texts.items()}


@pytest.mark.parametrize(
    ("posted", "score"),
    [
        ({"one": ["yes"], "many": ["b", "a"], "note": ["anything"]}, 3),
        ({"one": ["yes"], "many": ["a"]}, 1),
        ({"one": ["yes", "no"], "many": ["a", "b", "c"]}, 0),
        ({}, 0),
    ],
)
def test_an_html_test_is_graded_on_the_fields_that_it_posts(site, posted, score):
    key = document("AnswerKey", key_question("one", "yes") + key_question("many", "a", "b", score=2))
    type_id, rater = site.test(Test=wrap_html(PAGE + "x" * 100_000), AnswerKey=key), site.worker()
    rater.sit(type_id, **posted)
    held = site.mturk.get_qualification_score(QualificationTypeId=type_id, WorkerId=rater.id)
    assert held["Qualification"]["IntegerValue"] == score


def test_a_test_cannot_be_on_another_server(site):
    external = document("ExternalQuestion", "<ExternalURL>https://localhost/</ExternalURL><FrameHeight>0</FrameHeight>")
    assert refusal(site.test, Test=external)[1] == "A Test must be a QuestionForm or an HTMLQuestion."


def test_a_new_description_leaves_the_rest_of_a_qualification_type_alone(stage):
    named = {
        "QualificationTypeId": stage.test(Keywords="a, b", RetryDelayInSeconds=5, QualificationTypeStatus="Inactive")
    }
    before = stage.mturk.get_qualification_type(**named)["QualificationType"]
    reply = stage.mturk.update_qualification_type(**named, Description="at 7", OmitTest=True)["QualificationType"]
    after = stage.mturk.get_qualification_type(**named)["QualificationType"]
    assert after == before | {"Description": "at 7"} == reply | {"Test": before["Test"], "AnswerKey": KEY}
    assert not {"Test", "AnswerKey"} & reply.keys()


def test_work_can_be_decided_with_empty_feedback(site):
    site.hit(MaxAssignments=2)
    good, bad = site.worker().work(), site.worker().work()
    site.mturk.approve_assignment(AssignmentId=good, RequesterFeedback="")
    site.mturk.reject_assignment(AssignmentId=bad, RequesterFeedback="")
    assert [site.assignment(work)["AssignmentStatus"] for work in (good, bad)] == ["Approved", "Rejected"]
    assert site.balance() == ("99.90", "0.00")
