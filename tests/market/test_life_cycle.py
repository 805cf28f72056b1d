"""HITs, assignments and money, from creation to disposal."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from botocore.exceptions import ClientError

from crowdjury.market.pay import accounts, ledger
from crowdjury.protocol.questions import wrap_html
from tests.market.stage import PAGE, TERMS, fields, refusal

DAY = 86_400


def test_a_hit_goes_from_creation_to_disposal_with_the_money_accounted_for(stage):
    mturk, hit = stage.mturk, stage.hit(MaxAssignments=2, RequesterAnnotation="first")
    assert (hit["RequesterAnnotation"], hit["Question"]) == ("first", wrap_html(PAGE))
    assert (stage.state(hit), stage.balance()) == (("Assignable", 2, 0, 0), ("99.80", "0.20"))
    rater, peer = stage.worker(), stage.worker()
    first, second = rater.accept(), peer.accept()
    assert stage.state(hit) == ("Unassignable", 0, 2, 0)
    assert refusal(mturk.get_assignment, AssignmentId=first)[0] == "AssignmentDoesNotExist"

    stage.wait(40)
    rater.submit(first, say="one")
    peer.submit(second, say="two")
    assert stage.state(hit) == ("Reviewable", 0, 0, 0)
    assert [h["HITId"] for h in mturk.list_reviewable_hits(HITTypeId=hit["HITTypeId"])["HITs"]] == [hit["HITId"]]
    work = stage.assignments(hit)
    assert [(a["WorkerId"], fields(a)) for a in work] == [(rater.id, {"say": ["one"]}), (peer.id, {"say": ["two"]})]
    assert work[0]["SubmitTime"] - work[0]["AcceptTime"] == timedelta(seconds=40)
    assert refusal(mturk.delete_hit, HITId=hit["HITId"])[0] == "InvalidHITState"

    mturk.approve_assignment(AssignmentId=first)
    mturk.reject_assignment(AssignmentId=second, RequesterFeedback="Off topic")
    assert (stage.state(hit), stage.balance()) == (("Reviewable", 0, 0, 2), ("99.90", "0.00"))
    rejected = mturk.list_assignments_for_hit(HITId=hit["HITId"], AssignmentStatuses=["Rejected"])["Assignments"]
    assert [a["RequesterFeedback"] for a in rejected] == ["Off topic"]
    assert "Off topic" in peer.read("/earnings")

    mturk.update_hit_review_status(HITId=hit["HITId"])
    assert mturk.list_reviewable_hits()["HITs"] == []
    assert mturk.list_reviewable_hits(Status="Reviewing")["NumResults"] == 1
    mturk.update_hit_review_status(HITId=hit["HITId"], Revert=True)
    mturk.delete_hit(HITId=hit["HITId"])
    assert mturk.list_hits()["HITs"] == []
    assert "currently in the state 'Disposed'" in refusal(mturk.delete_hit, HITId=hit["HITId"])[1]
    assert refusal(mturk.approve_assignment, AssignmentId=second, OverrideRejection=True)[0] == "InvalidHITState"


def test_expiry_releases_untaken_rewards_and_lets_work_in_progress_finish(stage):
    hit, rater, peer = stage.hit(MaxAssignments=3), stage.worker(), stage.worker()
    held = rater.accept()
    stage.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    assert (stage.state(hit), stage.balance()) == (("Unassignable", 2, 1, 0), ("99.90", "0.10"))
    assert peer.accept() is None
    assert rater.submit(held, say="in time").status_code == 200
    assert stage.state(hit) == ("Reviewable", 2, 0, 0)

    stage.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=stage.market.now() + 100)
    assert (stage.state(hit), stage.balance()) == (("Assignable", 2, 0, 0), ("99.70", "0.30"))
    stage.wait(100)
    assert (stage.state(hit), stage.balance()) == (("Reviewable", 2, 0, 0), ("99.90", "0.10"))


def test_abandoned_work_goes_back_to_the_pool_under_a_new_id(stage):
    hit, rater, peer = stage.hit(), stage.worker(), stage.worker()
    lost = rater.accept()
    stage.wait(599)
    assert peer.accept() is None
    stage.wait(1)
    done = peer.work()
    assert done != lost
    assert rater.submit(lost, say="too late").status_code == 409
    stage.mturk.send_bonus(WorkerId=peer.id, AssignmentId=done, BonusAmount="1", Reason="Thanks")
    assert [a["WorkerId"] for a in stage.assignments(hit)] == [peer.id]
    assert refusal(stage.mturk.send_bonus, WorkerId=rater.id, AssignmentId=done, BonusAmount="1", Reason="No")
    assert stage.balance() == ("98.90", "0.10")


def test_undecided_work_is_approved_when_its_delay_ends(stage):
    stage.hit(AutoApprovalDelayInSeconds=DAY)
    slow = stage.worker().work()
    stage.hit(AutoApprovalDelayInSeconds=0)
    assert stage.assignment(stage.worker().work())["AssignmentStatus"] == "Approved"
    stage.wait(DAY - 1)
    assert stage.assignment(slow)["AssignmentStatus"] == "Submitted"
    stage.wait(500)
    approved = stage.assignment(slow)
    assert approved["ApprovalTime"] == approved["AutoApprovalTime"] == approved["SubmitTime"] + timedelta(days=1)
    assert stage.balance() == ("99.80", "0.00")


def test_a_repeated_submit_or_approval_pays_once(stage):
    stage.hit()
    rater = stage.worker()
    done = rater.work(say="first")
    assert [rater.submit(done, say=say).status_code for say in ("first", "second")] == [200, 409]
    stage.mturk.approve_assignment(AssignmentId=done)
    for again in (stage.mturk.approve_assignment, stage.mturk.reject_assignment):
        code, message = refusal(again, AssignmentId=done, RequesterFeedback="Again")
        assert (code, "with a status of: Submitted" in message) == ("InvalidAssignmentState", True)
    assert (fields(stage.assignment(done)), stage.balance()) == ({"say": ["first"]}, ("99.90", "0.00"))


def test_a_rejection_can_be_overridden_for_thirty_days(stage):
    stage.hit(MaxAssignments=2)
    rater = stage.worker()
    soon, late = rater.work(), stage.worker().work()
    for done in (soon, late):
        stage.mturk.reject_assignment(AssignmentId=done, RequesterFeedback="No")
    stage.wait(30 * DAY)
    stage.mturk.approve_assignment(AssignmentId=soon, OverrideRejection=True)
    assert "1 approved, 0 rejected" in rater.read("/earnings")
    stage.wait(1)
    assert refusal(stage.mturk.approve_assignment, AssignmentId=late, OverrideRejection=True)
    assert stage.balance() == ("99.90", "0.00")


def test_a_hit_token_names_the_first_hit_for_a_day(stage):
    first = stage.hit(UniqueRequestToken="launch")
    stage.wait(DAY - 1)
    code, message = refusal(stage.hit, UniqueRequestToken="launch")
    assert (code, message.partition(" (")[0]) == (
        "HitAlreadyExists",
        f'The HIT with ID "{first["HITId"]}" already exists.',
    )
    stage.wait(1)
    assert stage.hit(UniqueRequestToken="launch")["HITId"] != first["HITId"]


def test_a_bonus_sent_too_early_or_again_is_paid_once(stage):
    hit, rater = stage.hit(), stage.worker()
    held = rater.accept()
    bonus = {
        "WorkerId": rater.id,
        "AssignmentId": held,
        "BonusAmount": "0.5",
        "Reason": "Care",
        "UniqueRequestToken": "b",
    }
    assert refusal(stage.mturk.send_bonus, **bonus)[0] == "AssignmentDoesNotExist"
    rater.submit(held, say="done")
    stage.mturk.send_bonus(**bonus)
    for pause in (0, 25 * 3600):
        stage.wait(pause)
        assert refusal(stage.mturk.send_bonus, **bonus)[1].startswith("The idempotency token")
    for owner in ({"HITId": hit["HITId"]}, {"AssignmentId": held}):
        paid = stage.mturk.list_bonus_payments(**owner)["BonusPayments"]
        assert [(b["WorkerId"], b["BonusAmount"], b["Reason"]) for b in paid] == [(rater.id, "0.50", "Care")]


def test_an_extension_reopens_a_hit_once_and_never_from_under_ten_to_ten(stage):
    hit = stage.hit()
    stage.worker().work()
    extend, more = stage.mturk.create_additional_assignments_for_hit, {"HITId": hit["HITId"], "UniqueRequestToken": "x"}
    assert refusal(extend, NumberOfAdditionalAssignments=9, **more)[0] == "InvalidMaximumAssignmentsIncrease"
    extend(NumberOfAdditionalAssignments=8, **more)
    assert refusal(extend, NumberOfAdditionalAssignments=8, **more)[0] == "DuplicateCall"
    assert (stage.state(hit), stage.balance()) == (("Assignable", 8, 0, 0), ("99.10", "0.90"))


def test_nothing_spends_past_the_funds_and_a_refused_call_keeps_its_token(stage):
    costly = {"Reward": "50.01", "MaxAssignments": 2, "UniqueRequestToken": "t"}
    code, message = refusal(stage.hit, **costly)
    assert (code, message.startswith("This Requester has insufficient funds")) == ("InsufficientFunds", True)
    for _ in range(2):
        accounts.fund_to(stage.market, 100_02)
    hit, rater = stage.hit(**costly), stage.worker()
    assert stage.balance() == ("0.00", "100.02")
    bonus = {"WorkerId": rater.id, "AssignmentId": rater.work(), "BonusAmount": "0.01", "Reason": "More"}
    assert refusal(stage.mturk.send_bonus, **bonus)[0] == "InsufficientFunds"
    more = {"HITId": hit["HITId"], "NumberOfAdditionalAssignments": 1}
    assert refusal(stage.mturk.create_additional_assignments_for_hit, **more)[0] == "InsufficientFunds"


def test_a_new_type_changes_the_pay_only_of_work_not_yet_accepted(stage):
    hit, rater = stage.hit(MaxAssignments=2), stage.worker()
    early = rater.accept()
    dearer = stage.mturk.create_hit_type(**TERMS | {"Reward": "1.00"})["HITTypeId"]
    assert dearer == stage.mturk.create_hit_type(**TERMS | {"Reward": "1"})["HITTypeId"]
    stage.mturk.update_hit_type_of_hit(HITId=hit["HITId"], HITTypeId=dearer)
    rater.submit(early, say="early")
    for done in (early, stage.worker().work()):
        stage.mturk.approve_assignment(AssignmentId=done)
    assert stage.balance() == ("98.90", "0.00")


def test_a_recruiters_fee_is_charged_once_and_an_overdrawn_account_can_still_pay_for_held_work(stage):
    stage.hit()
    done = stage.worker().work()
    with stage.market.transaction() as tx:
        lab = accounts.find(tx, "lab").id
        assert [ledger.charge(tx, lab, 100_00, "Fees", "fee-1", force=True) for _ in range(2)] == [True, False]
    stage.mturk.approve_assignment(AssignmentId=done)
    assert str(accounts.balance(stage.market).spent) == "$100.10"


def test_concurrent_calls_spend_each_token_once_and_never_past_the_funds(stage):
    def create(n):
        try:
            return stage.hit(Reward="10", UniqueRequestToken=str(n // 2))["Reward"]
        except ClientError as error:
            return error.response["TurkErrorCode"].rpartition(".")[2]

    with ThreadPoolExecutor(32) as pool:
        outcomes = Counter(pool.map(create, range(32)))
    assert outcomes == {"10.00": 10, "HitAlreadyExists": 10, "InsufficientFunds": 12}
    assert (stage.mturk.list_hits(MaxResults=100)["NumResults"], stage.balance()) == (10, ("0.00", "100.00"))
