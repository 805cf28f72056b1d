"""Reviews, bonuses, the cap, and the faults that others have reported from Prolific studies."""

import pytest
from typer.testing import CliRunner

from crowdjury.api import prolific, recruitment
from crowdjury.cli.market import recruit
from crowdjury.errors import InputError
from crowdjury.market.backup import back_up
from crowdjury.market.pay import accounts
from crowdjury.market.prolific.client import connect
from crowdjury.market.store import open_market
from crowdjury.rehearsal.prolific.state import StandInParticipant

REVIEWED = {"AutoApprovalDelayInSeconds": 30 * 86_400}


def grant(scene, guest, amount):
    scene.mturk.send_bonus(
        WorkerId=guest.listed.worker, AssignmentId=guest.done[0], BonusAmount=amount, Reason="Thanks"
    )


def paid_sitter(scene):
    scene.hits(5)
    scene.recruit()
    guest = scene.sitter()
    scene.settle()
    return guest


def test_a_review_waits_for_the_assignments_and_follows_them(scene):
    scene.hits(5, people=2, **REVIEWED)
    scene.recruit()
    mixed, bad = scene.sitter(), scene.sitter()
    scene.settle()
    assert {mixed.submission.status, bad.submission.status} == {"AWAITING REVIEW"}
    scene.mturk.approve_assignment(AssignmentId=mixed.done[0])
    for assignment in mixed.done[1:] + bad.done:
        scene.mturk.reject_assignment(AssignmentId=assignment, RequesterFeedback="Every check was missed.")
    scene.settle()
    assert (mixed.received, bad.submission.status, bad.received) == (75, "REJECTED", 0)
    assert any(
        "Every check was missed." in call.body.get("message", "") for call in scene.api.made("POST", "/transition/")
    )
    scene.mturk.approve_assignment(AssignmentId=bad.done[0], OverrideRejection=True)
    scene.settle()
    assert bad.received == 75
    scene.assert_books_agree()


def test_only_rewards_beyond_the_pay_become_a_bonus_and_it_goes_in_major_units(scene):
    assert paid_sitter(scene).submission.bonuses == []
    scene.hits(1, Reward="2.25")
    scene.step()
    guest = scene.sitter()
    scene.settle(), scene.settle()
    assert (guest.submission.pay, guest.submission.bonuses) == (75, [150])
    assert scene.api.made("POST", "/bonus-payments/")[0].body["csv_bonuses"] == f"{guest.submission.id},1.50"
    scene.assert_books_agree()


def test_a_requesters_bonuses_are_passed_on_in_full_even_when_equal(scene):
    guest = paid_sitter(scene)
    for _ in range(2):
        grant(scene, guest, "0.40")
        scene.step(), scene.step()
        assert guest.listed.owed.cents == 40
        scene.settle()
    assert guest.submission.bonuses == [40, 40]
    scene.assert_books_agree()


def test_a_bonus_whose_reply_is_lost_is_read_back_and_not_sent_again(scene):
    guest = paid_sitter(scene)
    grant(scene, guest, "1.00")
    scene.api.lose_reply_to("POST", "/pay/")
    scene.step()
    assert "lost" in scene.standing.problems[0] and guest.listed.owed.cents == 100
    scene.settle()
    assert guest.submission.bonuses == [100]
    scene.assert_books_agree()


@pytest.mark.parametrize("paid", [False, True])
def test_a_throttled_bonus_stays_in_doubt_until_the_operator_settles_it(scene, paid):
    guest = paid_sitter(scene)
    grant(scene, guest, "1.00")
    scene.api.before = lambda method, path: path.endswith("/pay/") and (429, {})
    scene.step()
    scene.api.before = None
    with pytest.raises(InputError, match="needs no decision"):  # it may yet land
        prolific.settle(scene.market, guest.submission.id, paid=False)
    scene.wait(86_400)
    scene.settle()
    assert guest.submission.bonuses == [] and "in doubt" in scene.standing.unresolved[0].note
    prolific.settle(scene.market, guest.submission.id, paid=paid)
    scene.settle()
    assert guest.submission.bonuses == [100] * (not paid) and guest.listed.step == "settled"
    assert scene.account.spent.cents == scene.state.charged + 100 * paid and not scene.standing.problems


def test_a_refused_bonus_is_listed_and_paid_when_the_operator_says(scene):
    guest = paid_sitter(scene)
    grant(scene, guest, "1.00")
    scene.state.funds = scene.state.charged
    scene.settle()
    assert "insufficient funds" in scene.standing.unresolved[0].note and len(scene.api.made("POST", "/pay/")) == 1
    scene.state.funds += 1000
    prolific.settle(scene.market, guest.submission.id, paid=False)
    scene.settle()
    assert guest.submission.bonuses == [100]
    scene.assert_books_agree()


def test_the_account_covers_all_that_prolific_charges_and_nothing_twice(scene):
    accounts.fund_to(scene.market, 210)  # two sittings at $0.75 with a fee of a third and 20% VAT on it
    scene.hits(10)
    scene.recruit()
    assert scene.places == 2 and scene.account.available.cents == 0
    first, _ = scene.sitter(), scene.sitter()
    scene.settle()
    scene.assert_books_agree()
    accounts.fund(scene.market, 110)
    grant(scene, first, "1.00")
    scene.hits(1)
    scene.settle()
    assert scene.state.charged == 210 and scene.places == 2
    assert scene.standing.out_of_funds and first.listed.owed.cents == 100
    accounts.fund(scene.market, 40 + 95)
    scene.settle()
    assert (first.received, scene.places, scene.account.available.cents) == (175, 3, 0)


def test_a_stream_of_people_who_leave_cannot_spend_past_the_account(scene):
    accounts.fund_to(scene.market, 200)
    scene.hits(5)
    scene.recruit()
    guests = []
    while scene.study.status == "ACTIVE":
        guests.append(guest := scene.guest())
        guest.post("/consent", follow_redirects=True)
        guest.give_back()
        scene.step()
    scene.settle()
    assert [guest.received for guest in guests] == [25] * 3 and scene.state.charged <= 200
    assert "Out of funds: $0.10 is missing" in scene.standing.problems[0]


@pytest.mark.parametrize("count", [21, 100, 101])
def test_every_submission_is_read_and_no_page_past_the_end(scene, count):
    scene.hits(1)
    scene.recruit()
    scene.study.fields["total_available_places"] = count
    for _ in range(count):
        scene.state.join(StandInParticipant())
    scene.step()
    assert len(scene.standing.sittings) == count and all(call.status != 404 for call in scene.api.calls)


@pytest.mark.parametrize("count", [100, 201])
def test_every_submission_is_read_from_lists_without_links(scene, count):
    scene.state.page_links = False
    scene.hits(1)
    scene.recruit()
    scene.study.fields["total_available_places"] = count
    for _ in range(count):
        scene.state.join(StandInParticipant())
    assert len(connect(scene.market, scene.api.url).submissions(scene.study.id)) == count


def test_a_list_that_ignores_the_page_number_is_read_once(scene, api):
    row = {"id": "1", "participant_id": "2", "status": "ACTIVE"}
    api.before = lambda method, path: (200, {"results": [row], "_links": None})
    assert len(connect(scene.market, api.url).submissions("3")) == 1


def test_the_stand_in_has_pages_of_20_and_a_404_past_the_end(scene):
    scene.hits(1, people=21)
    scene.recruit()
    for _ in range(21):
        scene.state.join(StandInParticipant())
    http = connect(scene.market, scene.api.url).http
    pages = [http.get("submissions/", params={"study": scene.study.id, "page": page}) for page in (1, 2, 3)]
    assert [len(page.json()["results"]) for page in pages[:2]] == [20, 1] and pages[2].status_code == 404


@pytest.mark.parametrize("decision", ["approved on Prolific", "pay", "paid", "bonus by hand"])
def test_a_finished_sitting_that_timed_out_is_not_marked_paid_but_shown(scene, decision):
    scene.hits(5)
    scene.recruit()
    guest = scene.guest().consent()
    guest.work_on(5)
    scene.wait(3600)
    scene.settle()
    (row,) = scene.standing.unresolved
    assert (row.status, row.paid.cents, row.owed.cents, guest.received) == ("TIMED-OUT", 0, 75, 0)
    if decision == "approved on Prolific":
        guest.submission.status = "APPROVED"
    else:
        guest.submission.bonuses += [75] * (decision == "bonus by hand")
        prolific.settle(scene.market, row.submission, paid=decision != "pay")
    scene.settle()
    assert (guest.listed.step, guest.listed.paid.cents, guest.received) == ("settled", 75, 75 * (decision != "paid"))
    assert scene.account.spent.cents == (75 if decision == "paid" else 105)


def test_approval_waits_for_an_active_submission_and_skips_final_ones(scene):
    scene.hits(5, people=3)
    scene.recruit()
    active, approved, returned = scene.guest().consent(), scene.sitter(), scene.sitter()
    active.work_on()
    approved.submission.status = "APPROVED"
    returned.give_back()
    scene.settle()
    assert not [call for call in scene.api.made("POST", "/transition/") if "submissions" in call.path]
    active.hand_in()
    scene.settle()
    assert [guest.received for guest in (active, approved, returned)] == [75] * 3
    scene.assert_books_agree()


def test_list_and_detail_replies_give_the_same_record(scene):
    guest = paid_sitter(scene)
    client = connect(scene.market, scene.api.url)
    for record in (*client.submissions(scene.study.id), client.submission(guest.submission.id)):
        assert (record.participant, record.code) == (guest.submission.participant, guest.submission.code)
    listed, detail = scene.api.calls[-2].reply["results"][0], scene.api.calls[-1].reply
    assert "participant" not in listed and "participant_id" not in detail


def test_no_code_with_no_work_is_listed_and_holds_nothing_up_and_with_work_is_paid(scene):
    scene.hits(5)
    scene.recruit()
    idle, _ = scene.state.join(StandInParticipant())
    scene.state.complete(idle, "NOCODE")
    scene.settle()
    scene.wait(600)
    scene.step()
    assert len(scene.api.made("POST", "/request-return/")) == 1 and idle.status == "AWAITING REVIEW"
    assert [row.submission for row in scene.standing.unresolved] == [idle.id] and not scene.standing.waiting
    forgetful = scene.guest().consent()
    forgetful.work_on()
    scene.state.complete(forgetful.submission, "NOCODE")
    scene.settle()
    assert forgetful.received == 75 and scene.account.spent.cents == 210  # the other place stays reserved
    scene.wait(22 * 86_400)
    scene.settle()
    scene.assert_books_agree()


def test_throttled_approvals_all_arrive(scene):
    scene.state.throttle = 2
    scene.hits(1, people=4)
    scene.recruit()
    guests = [scene.sitter() for _ in range(4)]
    scene.settle()
    assert any(call.status == 429 for call in scene.api.calls) and all(guest.received for guest in guests)


def test_a_bonus_given_on_prolifics_site_is_counted_against_the_account(scene):
    scene.hits(5)
    scene.recruit()
    scene.sitter().submission.bonuses.append(300)
    scene.settle()
    payroll = recruitment.recruited_wages(scene.market)
    assert (payroll.paid.cents, payroll.unattributed.cents, payroll.fees.cents) == (375, 300, 150)
    assert scene.account.spent.cents == scene.state.charged == 105 + 420


@pytest.mark.parametrize("paid", [False, True])
def test_a_restored_backup_does_not_send_a_bonus_again_unless_told_to(scene, tmp_path, paid):
    guest = paid_sitter(scene)
    grant(scene, guest, "1.00")
    back_up(scene.market, tmp_path / "backup.db")
    scene.settle()
    with open_market(tmp_path / "backup.db", clock=scene.market.clock) as scene.market:
        scene.settle()
        assert guest.submission.bonuses == [100] and "$1.00" in scene.standing.unresolved[0].note
        prolific.settle(scene.market, guest.submission.id, paid=paid)
        scene.settle()
        assert guest.submission.bonuses == [100] * (2 - paid) and guest.listed.step == "settled"
        assert scene.account.spent.cents == scene.state.charged


def test_someone_rejected_on_prolifics_site_is_listed_and_not_paid_behind_the_operators_back(scene):
    scene.hits(5)
    scene.recruit()
    guest = scene.sitter()
    guest.submission.status = "REJECTED"
    scene.settle()
    assert (guest.received, guest.listed.step, guest.listed.owed.cents) == (0, "operator", 75)
    guest.submission.status = "APPROVED"  # on appeal
    scene.settle()
    assert guest.received == 75
    scene.assert_books_agree()


def test_a_bonus_in_doubt_that_has_landed_is_not_sent_again_even_when_the_operator_says(scene):
    guest = paid_sitter(scene)
    grant(scene, guest, "1.00")
    scene.step()
    scene.api.before = lambda method, path: "/studies/" in path and (503, {})
    scene.wait(3600)
    with pytest.raises(InputError, match="needs no decision"):
        prolific.settle(scene.market, guest.submission.id, paid=False)
    scene.api.before = None
    scene.settle()
    assert guest.submission.bonuses == [100]


def test_someone_who_finished_since_a_restored_backup_is_listed_and_not_asked_to_return(scene, tmp_path):
    scene.hits(5)
    scene.recruit()
    back_up(scene.market, tmp_path / "backup.db")
    guest = scene.sitter()
    with open_market(tmp_path / "backup.db", clock=scene.market.clock) as scene.market:
        scene.settle()
        assert guest.listed.step == "operator" and not guest.submission.return_requested
        prolific.settle(scene.market, guest.submission.id, paid=False)
        scene.settle()
        assert guest.received == 75


@pytest.mark.parametrize("case", ["timed out", "rejected there", "not returned", "bonus in doubt"])
def test_the_operator_can_decide_not_to_pay(scene, case):
    scene.hits(5)
    scene.recruit()
    guest = scene.guest().consent()
    guest.done = guest.work_on(2 if case == "not returned" else 5)
    if case != "timed out":
        scene.state.complete(guest.submission, "NOCODE")
    if case == "rejected there":
        guest.submission.status = "REJECTED"
    if case == "bonus in doubt":
        grant(scene, guest, "1.00")
        scene.api.before = lambda method, path: path.endswith("/pay/") and (429, {})
    scene.withdraw_hits()
    scene.settle()
    scene.wait(3600)
    scene.settle()
    scene.api.before = None
    assert guest.listed.step == "operator"
    prolific.settle(scene.market, guest.submission.id, pay=False)
    assert (guest.listed.step, guest.listed.owed.cents) == ("settled", 0)
    scene.wait(22 * 86_400)  # when Prolific approves what still awaits review
    scene.settle()
    assert guest.received == (75 if case == "bonus in doubt" else 0)
    scene.assert_books_agree()


def test_settle_takes_exactly_one_decision(tmp_path):
    for flags in ((), ("--pay", "--no-pay")):
        refused = CliRunner().invoke(recruit.app, ["settle", "1", "--db", str(tmp_path / "market.db"), *flags])
        assert "exactly one of" in str(refused.exception)


def test_the_payroll_has_everyone_who_was_paid_and_is_current_after_settle(scene):
    assert recruitment.recruited_wages(scene.market) is None
    scene.hits(5, people=3)
    scene.recruit()
    scene.sitter()
    declining = scene.guest()
    declining.post("/consent", follow_redirects=True)
    declining.give_back()
    scene.wait(1)
    late = scene.guest().consent()
    late.work_on(5)
    scene.wait(3600)
    scene.settle()
    before = recruitment.recruited_wages(scene.market)
    people = [(person.hits, person.seconds, person.paid.cents, person.owed.cents) for person in before.people]
    assert people == [(5, 120, 75, 0), (0, 0, 25, 0), (5, 120, 0, 75)]
    assert before.stand_in and (before.paid.cents, before.owed.cents, before.fees.cents) == (100, 75, 40)
    prolific.settle(scene.market, late.submission.id)
    after = recruitment.recruited_wages(scene.market)
    accounts.create_key(scene.market, "someone else")
    assert recruitment.recruited_wages(scene.market) == after
    assert recruitment.recruited_wages(scene.market, "someone else") is None
    assert after.reconciled and (after.paid.cents, after.owed.cents, after.fees.cents) == (175, 0, 70)


def test_a_submission_that_leaves_the_list_is_looked_up_and_if_gone_is_left_to_the_operator(scene):
    scene.hits(5, people=2)
    scene.recruit()
    unlisted, gone = scene.guest().consent(), scene.guest().consent()
    unlisted.work_on()
    gone.work_on(3)
    scene.step()
    scene.study.submissions.clear()
    del scene.state.submissions[gone.submission.id]
    unlisted.hand_in()
    scene.settle()
    assert not scene.standing.waiting and unlisted.listed.paid.cents == 75
    assert (gone.listed.status, gone.listed.step) == ("MISSING", "operator") and gone.listed.owed.cents
    with pytest.raises(InputError, match="no bonus can reach it"):
        prolific.settle(scene.market, gone.submission.id, pay=True)
    prolific.settle(scene.market, gone.submission.id, paid=True)
    assert (gone.listed.step, gone.listed.owed.cents) == ("settled", 0)
