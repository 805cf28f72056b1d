"""Each call that spends takes effect once, whatever happens to its reply."""

import pytest

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.rehearsal.person import Person
from tests.study.chaos import PROCESSES, command
from tests.study.lab import TEST, new_study, outputs, votes_per_output

DAY = 25 * 3600


@pytest.mark.parametrize(("lost", "failed"), [("drop_after", "throttle"), ("error_after", "error")])
@pytest.mark.slow
def test_a_lost_reply_to_any_call_changes_nothing(lab, folder, lost, failed):
    new_study(folder, workers__test=TEST, pay__reward="0.05", pay__cap="5.00", quality__pay_excluded=False)
    lab.proxy.rule = lambda operation, _: {0: lost, 1: failed, 3: lost}.get(lab.proxy.calls[operation])
    lab.publish(folder)
    lab.work(lab.hire(folder, "rusher", pace=0.1))
    status = lab.finish(folder, *(lab.hire(folder, name) for name in "abc"))
    paid = crowdjury.top_up(folder, confirm=True).total
    assert [hit["MaxAssignments"] for hit in lab.hits()] == [4] * 4
    assert (status.spent.cents, len(lab.bonuses())) == (60, 3)
    assert lab.spent().cents == 60 + paid.cents == crowdjury.status(folder).spent.cents


@pytest.mark.parametrize(("wait", "lag"), [(0, False), (0, True), (DAY, False)])
def test_a_crash_after_publishing_creates_no_second_hit(lab, folder, wait, lag):
    lab.proxy.fail("CreateHITWithHITType", None, "refuse_after")
    with pytest.raises(CrowdjuryError):
        lab.publish(new_study(folder))
    lab.clock.sleep(wait)
    lab.proxy.fail("ListHITsForQualificationType", *["stale"] * lag)
    assert lab.publish(folder).hits == len(lab.hits()) == 4
    assert lab.finish(folder, *(lab.hire(folder, name) for name in "abc")).assignments == 12


def test_a_crash_after_making_the_test_makes_no_second_one_though_the_list_lags(lab, folder):
    lab.proxy.fail("CreateQualificationType", "refuse_after", "refuse_after")
    with pytest.raises(CrowdjuryError):
        lab.publish(new_study(folder, workers__test=TEST))
    lab.proxy.fail("ListQualificationTypes", "stale", "stale")
    lab.publish(folder)
    made = lab.listed(
        "list_qualification_types", "QualificationTypes", MustBeRequestable=False, MustBeOwnedByCaller=True
    )
    assert sum("Test" in qualification for qualification in made) == 1


def test_a_crash_after_extending_does_not_rely_on_the_token(lab, folder):
    lab.publish(new_study(folder, outputs(3)))
    lab.work(lab.hire(folder, "rusher", pace=0.1))
    crowdjury.poll(folder)
    lab.proxy.fail("CreateAdditionalAssignmentsForHIT", *["refuse_after"] * 3)
    with pytest.raises(CrowdjuryError):
        lab.publish(folder)
    lab.proxy.rule = lambda *_: None
    lab.clock.sleep(DAY)
    lab.publish(folder)
    assert [hit["MaxAssignments"] for hit in lab.hits()] == [4] * 3
    assert lab.proxy.calls["CreateAdditionalAssignmentsForHIT"] == 3


def test_a_bonus_whose_reply_was_lost_is_not_sent_again_a_day_later(lab, folder):
    lab.publish(new_study(folder, pay__reward="0.05", pay__cap="5.00", collect__votes=1))
    lab.finish(folder, lab.hire(folder, "a"))
    lab.proxy.fail("SendBonus", "refuse_after")
    with pytest.raises(CrowdjuryError):
        crowdjury.top_up(folder, confirm=True)
    lab.clock.sleep(DAY)
    assert crowdjury.top_up(folder, confirm=True).workers == 0
    assert lab.proxy.calls["SendBonus"] == len(lab.bonuses()) == 1
    assert crowdjury.status(folder).spent == lab.spent()


def test_a_bonus_that_the_market_is_not_ready_for_is_paid_later_once(lab, folder):
    lab.publish(new_study(folder, pay__reward="0.05", pay__cap="5.00", collect__votes=1))
    lab.finish(folder, lab.hire(folder, "a"))
    early = {"__type": "RequestError", "Message": "No.", "TurkErrorCode": "AWS.MechanicalTurk.AssignmentDoesNotExist"}
    lab.proxy.fail("SendBonus", (400, early))
    total = crowdjury.top_up(folder, confirm=True).total
    assert (crowdjury.status(folder).promised, lab.bonuses()) == (total, [])
    assert crowdjury.poll(folder).bonuses == crowdjury.poll(folder).bonuses == total
    assert len(lab.bonuses()) == 1


def test_throttling_partway_through_a_batch_still_gives_each_hit_once(lab, folder):
    lab.proxy.fail("CreateHITWithHITType", *[None] * 35, *["throttle"] * 5)
    assert lab.publish(new_study(folder, outputs(45, each=1))).hits == len(lab.hits()) == 45


def test_work_that_someone_else_decided_is_read_back(lab, folder):
    lab.publish(new_study(folder, outputs(1), pay__cap="1.00"))
    lab.work(*(lab.hire(folder, name) for name in "abc"))
    lab.proxy.fail("ApproveAssignment", *["refuse"] * 3)
    with pytest.raises(CrowdjuryError):
        crowdjury.poll(folder)
    first, second, _ = lab.assignments()
    lab.client.approve_assignment(AssignmentId=first["AssignmentId"])
    lab.client.reject_assignment(AssignmentId=second["AssignmentId"], RequesterFeedback="No.")
    lab.proxy.rule = lambda *_: None
    status = lab.finish(folder, lab.hire(folder, "d"))
    assert (status.assignments, status.spent.cents, votes_per_output(folder)) == (4, 30, {3})


@pytest.mark.parametrize("fault", [None, "drop_after"])
def test_many_answers_are_collected_and_paid_in_bulk_and_once(lab, folder, fault):
    lab.publish(new_study(folder, outputs(35, each=1), pay__reward="0.05"))
    lab.work(*(lab.hire(folder, name) for name in "abc"))
    lab.proxy.fail("ApproveAssignments", fault)
    status = crowdjury.poll(folder)
    assert (status.state, status.assignments, status.spent.cents, lab.spent().cents) == ("done", 105, 525, 525)
    assert lab.proxy.calls["ListAssignmentsForHIT"] == 0
    assert (lab.proxy.calls["ApproveAssignment"] > 0) == (fault is not None)


def test_answers_that_a_lagging_list_hides_are_fetched_later(lab, folder):
    lab.publish(new_study(folder))
    lab.work(*(lab.hire(folder, name) for name in "abc"))
    lab.proxy.fail("ListAssignmentsForHIT", "stale", "stale")
    assert crowdjury.poll(folder).assignments == 6
    assert lab.publish(folder).hits == 4
    assert crowdjury.poll(folder).assignments == 12


def test_two_commands_started_at_once_publish_once(lab, folder, database):
    new_study(folder, outputs(20), **({"storage__database": database} if "://" in database else {}))
    arguments = ("publish", folder, lab.proxy.url, lab.env)
    with PROCESSES.Pool(2) as pool:
        assert [status.hits for status in pool.starmap(command, [arguments] * 2, chunksize=1)] == [20, 20]
    assert len(lab.hits()) == lab.proxy.calls["CreateHITWithHITType"] == 20


def test_an_unreadable_answer_is_kept_shown_paid_and_replaced(lab, folder):
    class Garbler(Person):
        def answer_page(self, hit_id):
            return {"r0f0": ["perhaps"]}, 30

    lab.publish(new_study(folder, outputs(1), pay__cap="1.00"))
    lab.work(lab.hire(folder, "garbler", Garbler))
    status = lab.finish(folder, *(lab.hire(folder, name) for name in "abc"))
    assert (status.unreadable, status.spent.cents, votes_per_output(folder)) == (1, 40, {3})
    (shown,) = crowdjury.review(folder).unreadable.itertuples()
    assert "perhaps" in shown.raw and "r0f0" in shown.problem


@pytest.mark.slow
def test_a_quiet_poll_costs_a_call_per_hundred_open_hits(lab, folder):
    lab.publish(new_study(folder, outputs(420, ["alpha"], each=1), collect__votes=1, quality__min_seconds_per_answer=0))

    def calls():
        lab.proxy.calls.clear()
        crowdjury.poll(folder)
        return lab.proxy.calls.total()

    assert calls() <= 5 + 4
    lab.work(lab.hire(folder, "a", quits_after=410), seconds=4000)
    assert crowdjury.poll(folder).assignments == 410
    assert calls() <= 1 + 4
