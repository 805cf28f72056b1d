"""Who closed a study on Prolific, what reopens it, and what the quote for reopening it promises."""

import re

import pytest

from crowdjury.api import prolific, recruitment
from crowdjury.api.recruitment import ProlificOptions, Workload
from crowdjury.market.pay import accounts
from crowdjury.money import to_cents
from crowdjury.rehearsal.prolific.state import StandInParticipant


def states(scene):
    return [study.state for study in scene.standing.studies]


def statuses(scene):
    return [study.status for study in scene.state.studies.values()]


def leave_and_return(guest):
    guest.post("/prolific/leave")
    guest.hand_in()
    guest.give_back()


@pytest.mark.parametrize("when", ["places are free", "all places are taken", "we have paused it", "it paused itself"])
def test_a_stop_on_prolifics_site_holds_until_a_new_study_is_agreed(scene, when):
    scene.state.pauses_itself = when == "it paused itself"
    scene.hits(5, people=2, AutoApprovalDelayInSeconds=3600)
    scene.recruit()
    first = scene.sitter()
    second = None if when in ("places are free", "we have paused it") else scene.guest().consent()
    scene.step()
    if when == "we have paused it":
        prolific.pause(scene.market)
    if when == "it paused itself":
        scene.withdraw_hits()
        leave_and_return(second)
        scene.step()
        scene.reopen_hits()
    scene.state.stop(scene.study)
    assert scene.study.status == "AWAITING REVIEW"
    if when == "all places are taken":
        second.give_back()
    scene.settle()
    scene.wait(3600)
    scene.settle()
    assert (statuses(scene), scene.places, first.received) == (["COMPLETED"], 2, 75)
    assert states(scene) == ["stopped"] and "stopped on Prolific" in recruitment.watch_recruiting(scene.market).message
    scene.recruit()
    assert statuses(scene) == ["COMPLETED", "ACTIVE"] and len(scene.sitter().done) == 5


def test_a_study_that_was_stopped_while_nobody_watched_is_replaced_at_the_first_try(scene):
    scene.state.stop_is_final = True
    scene.hits(5)
    scene.recruit()
    prolific.pause(scene.market)
    scene.state.stop(scene.study)
    scene.recruit()
    assert statuses(scene) == ["COMPLETED", "ACTIVE"]


@pytest.mark.parametrize("reviewed", [False, True])
def test_a_full_study_that_will_not_reopen_counts_as_stopped(scene, reviewed):
    scene.state.stop_is_final = True
    scene.hits(1, AutoApprovalDelayInSeconds=0 if reviewed else 3600)
    scene.recruit()
    scene.sitter()
    scene.settle()
    scene.state.stop(scene.study)
    scene.hits(1)
    scene.settle()
    assert (states(scene), scene.places) == (["stopped"], 2)


@pytest.mark.parametrize("pauses_itself", [True, False])
@pytest.mark.parametrize("freed", ["returned at once", "returned later", "rejected"])
def test_a_full_study_is_refilled_after_a_return_or_a_rejection(scene, pauses_itself, freed):
    scene.state.pauses_itself = pauses_itself
    (hit,) = scene.hits(1, people=2, AutoApprovalDelayInSeconds=3600)
    scene.recruit()
    sitter, leaver = scene.sitter(), scene.guest().consent()
    scene.step()
    if freed == "rejected":
        leaver.work_on()
        leaver.hand_in()
        scene.mturk.reject_assignment(AssignmentId=sitter.done[0], RequesterFeedback="Empty.")
        scene.settle()
        assert sitter.submission.status == "REJECTED"
        scene.mturk.create_additional_assignments_for_hit(HITId=hit["HITId"], NumberOfAdditionalAssignments=1)
    else:
        leaver.post("/prolific/leave")
        leaver.hand_in()
        if freed == "returned later":
            scene.step()
        leaver.give_back()
    assert scene.study.status == ("PAUSED" if pauses_itself else "AWAITING REVIEW")
    scene.settle()
    assert (statuses(scene), states(scene), scene.places) == (["ACTIVE"], ["recruiting"], 2)
    scene.study.status = "PAUSED"  # this time by the researcher
    scene.settle()
    assert (statuses(scene), states(scene)) == (["PAUSED"], ["paused"])


def test_the_researchers_pause_holds_when_someone_then_returns_their_place(scene):
    scene.hits(1)
    scene.recruit()
    guest = scene.guest().consent()
    scene.study.status = "PAUSED"
    guest.give_back()
    scene.settle()
    assert (statuses(scene), states(scene)) == (["PAUSED"], ["paused"])


def test_a_resumed_quote_covers_withdrawn_and_unpublished_work(scene):
    def begin():
        quotes = []
        order = recruitment.order_for(["Say something"], [Workload(15, 2, 10, 24)], [], 0)
        recruitment.begin(scene.market, order, ProlificOptions(3), quotes.append)
        return quotes[0]

    accounts.fund_to(scene.market, 1000)
    assert "6 sittings" in begin()
    scene.hits(10, people=2)
    scene.step()
    scene.sitter()
    scene.settle()
    scene.sitter()
    recruitment.stop_recruiting(scene.market)
    scene.withdraw_hits()
    quote, before = begin(), scene.state.charged
    assert "up to 4 more sittings" in quote and "will charge $4.20" in quote and "yet to charge $1.05" in quote
    assert to_cents(re.search(r"never past (\S+)\.", quote)[1]) == 1000 - before
    scene.reopen_hits()
    scene.hits(5, people=2)
    scene.step()
    while scene.study.status == "ACTIVE":
        scene.sitter()
        scene.step()
    scene.settle()
    assert scene.state.charged - before == 420 + 105


def test_a_resumed_quote_counts_the_places_that_cannot_be_taken_back(scene):
    scene.hits(20)
    scene.recruit()
    prolific.pause(scene.market)
    scene.withdraw_hits()
    scene.hits(4)
    quotes = []
    scene.recruit(confirm=lambda quote: quotes.append(quote) or True)
    assert scene.study.free == 4 and "up to 4 more sittings" in quotes[0]


def test_a_leftover_hit_gets_a_short_sitting_and_more_work_a_whole_one_again(scene):
    hits = scene.hits(22)
    scene.recruit(minutes=10)
    person = StandInParticipant()
    first = scene.guest(person).consent()
    first.work_on()
    first.hand_in()
    scene.settle()
    scene.mturk.create_additional_assignments_for_hit(HITId=hits[0]["HITId"], NumberOfAdditionalAssignments=1)
    scene.step()
    assert scene.state.join(person) is None  # they have done that HIT
    second = scene.sitter()
    scene.settle()
    assert (first.received, second.received, second.submission.study.fields["estimated_completion_time"]) == (
        250,
        50,
        2,
    )
    scene.hits(22)
    scene.step()
    assert statuses(scene) == ["COMPLETED", "COMPLETED"]  # more may be on their way
    scene.settle()
    third = scene.sitter()
    scene.settle()
    assert (len(third.done), third.received, len(scene.state.studies)) == (22, 250, 3)
    prices = recruitment.recruited_wages(scene.market).prices
    assert [(price.pay.cents, price.minutes, price.sittings) for price in prices] == [(250, 10, 2), (50, 2, 1)]
    scene.assert_books_agree()


def test_a_shorter_study_opens_only_once_the_one_that_it_replaces_is_closed(scene):
    scene.hits(22)
    scene.recruit(minutes=10)
    leaver = scene.guest().consent()
    leaver.work_on(21)
    leaver.give_back()
    scene.api.before = lambda method, path: path.endswith(f"{leaver.submission.study.id}/transition/") and (503, {})
    scene.settle()
    assert statuses(scene) == ["ACTIVE"]
    scene.api.before = None
    scene.step()
    assert statuses(scene) == ["COMPLETED", "ACTIVE"]
    last = scene.sitter()
    scene.settle()
    assert (leaver.received, last.received) == (225, 50)
    scene.assert_books_agree()
