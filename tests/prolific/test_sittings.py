"""Places, and what a participant meets between arriving and leaving."""

import logging
import threading
import time
from pathlib import Path

import httpx
import pytest

from crowdjury.api import prolific
from crowdjury.errors import ServiceError
from crowdjury.market import people
from crowdjury.market.pay import payouts
from crowdjury.market.prolific import hooks
from crowdjury.market.screening.requirements import LOCALE
from crowdjury.rehearsal.prolific.state import StandInParticipant, new_id
from tests.market.stage import requires
from tests.prolific.scene import TOKEN, Guest


def living_in(country):
    return requires(LOCALE, "EqualTo", LocaleValues=[{"Country": country}])


def test_open_hits_are_done_in_sittings_and_the_books_agree(scene_on_each_database):
    scene = scene_on_each_database
    hits = scene.hits(10, people=2)
    scene.recruit()
    assert (scene.places, scene.study.fields["reward"], scene.study.status) == (4, 75, "ACTIVE")
    guests = [scene.sitter() for _ in range(4)]
    scene.settle()
    assert [(len(guest.done), guest.received) for guest in guests] == [(5, 75)] * 4
    assert all(len(scene.assignments(hit)) == 2 for hit in hits)
    assert scene.places == 4 and scene.state.charged == 420
    with scene.market.transaction() as tx:
        assert payouts.earnings(tx) == []
        assert [(e.earned.cents, e.owed.cents) for e in payouts.earnings(tx, guests[0].listed.worker)] == [(50, 0)]
    scene.assert_books_agree()
    calls = len(scene.api.calls)
    scene.step()
    assert len(scene.api.calls) == calls


def test_a_hit_for_three_people_opens_three_places_and_a_refill_one_more(scene):
    (hit,) = scene.hits(1, people=3)
    scene.recruit()
    for _ in range(3):
        scene.sitter()
        scene.step()
    scene.settle()
    assert (scene.places, scene.study.status) == (3, "COMPLETED")
    scene.mturk.create_additional_assignments_for_hit(HITId=hit["HITId"], NumberOfAdditionalAssignments=1)
    scene.settle()
    assert (scene.places, scene.study.status) == (4, "ACTIVE")


def test_places_close_when_others_finish_the_work_and_reopen_with_more(scene):
    scene.hits(2)
    scene.recruit()
    colleague = scene.worker()
    colleague.work(), colleague.work()
    scene.step()
    assert scene.study.status == "PAUSED" and scene.account.spent.cents == 20
    scene.hits(1)
    scene.step()
    assert (scene.study.status, scene.places) == ("ACTIVE", 1)


@pytest.mark.parametrize("made_up", ["PROLIFIC_PID", "STUDY_ID", "SESSION_ID"])
def test_a_made_up_id_gets_no_work(scene, made_up):
    scene.hits(1)
    scene.recruit()
    submission, link = scene.state.join(StandInParticipant())
    for value in (new_id(), "", "../workspaces"):
        stranger = Guest(scene, submission, httpx.URL(link).copy_set_param(made_up, value))
        assert stranger.arrival.status_code == 403 and stranger.post("/accept").status_code == 401
    real = Guest(scene, submission, link).consent()
    assert Guest(scene, submission, httpx.URL(link).copy_set_param(made_up, new_id())).arrival.status_code == 403
    assert real.accept()


def test_a_link_is_no_use_once_its_submission_was_returned_or_while_prolific_is_down(scene):
    scene.hits(1)
    scene.recruit()
    submission, link = scene.state.join(StandInParticipant())
    scene.api.before = lambda method, path: (503, {})
    assert Guest(scene, submission, link).arrival.status_code == 503
    scene.api.before = None
    scene.state.give_back(submission)
    assert Guest(scene, submission, link).arrival.status_code == 410


def test_a_signed_url_must_be_genuine_fresh_and_for_this_submission(scene):
    scene.hits(1, people=2)
    scene.recruit(signed_urls=True)
    (submission, link), (_, other) = scene.state.join(StandInParticipant()), scene.state.join(StandInParticipant())
    bare, _, token = link.partition("&prolific_token=")
    others = other.partition("&prolific_token=")[2]
    for wrong in ("", "nonsense", others, f"{token.rpartition('.')[0]}.{others.rpartition('.')[2]}"):
        assert Guest(scene, submission, f"{bare}&prolific_token={wrong}").arrival.status_code == 403
    guest = Guest(scene, submission, link).consent()
    assert guest.accept()
    scene.wait(180)
    assert Guest(scene, submission, link).arrival.status_code == 403
    assert guest.get(link).status_code == 303
    assert Guest(scene, submission, scene.state.link(submission)).arrival.status_code == 303


def test_coming_back_in_another_browser_resumes_the_sitting_and_shows_the_same_code(scene):
    scene.hits(5)
    scene.recruit()
    first = scene.guest().consent()
    first.work_on(2)
    held = first.accept()
    second = Guest(scene, first.submission, first.link)
    assert second.accept() == held and "2 of 5 tasks done" in second.read("/")
    assert len(second.work_on()) == 3
    second.hand_in()
    codes = {code["code_type"]: code["code"] for code in scene.study.fields["completion_codes"]}
    assert first.submission.code == codes["COMPLETED"] and codes["COMPLETED"] in first.read("/prolific/finish")


def test_the_code_is_not_shown_before_the_work_is_done(scene):
    scene.hits(2)
    scene.recruit()
    guest = scene.guest().consent()
    guest.work_on(1)
    assert guest.get("/prolific/finish").headers["location"] == "/"


def test_the_test_has_two_tries_and_whoever_fails_both_is_paid_for_their_time(scene):
    test = scene.test(RetryDelayInSeconds=0)
    scene.hits(3, requires(test, "GreaterThanOrEqualTo", 100))
    scene.recruit()
    failing = scene.guest().consent()
    assert failing.accept() is None
    for _ in range(2):
        assert failing.get("/").status_code == 200
        scene.wait(50)
        failing.sit(test, q1="no", q2="no")
    failing.hand_in()
    scene.step()
    assert failing.submission.return_requested and scene.places == 1
    failing.give_back()
    scene.step()
    passing = scene.guest().consent()
    passing.sit(test, q1="no", q2="no")
    passing.sit(test, q1="yes", q2="no")
    assert len(passing.work_on()) == 3
    passing.hand_in()
    scene.settle()
    assert (failing.listed.outcome, failing.received, passing.received) == ("failed", 50, 75)  # 2 minutes at $15
    scene.assert_books_agree()


def test_declining_finding_no_work_and_leaving_each_end_in_a_return_and_pay_for_time(scene):
    scene.hits(5, people=3)
    scene.recruit()
    declining, leaving, late = scene.guest(), scene.guest().consent(), scene.guest().consent()
    declining.post("/consent", follow_redirects=True)
    leaving.work_on(3)
    assert "Leave the study?" in leaving.read("/prolific/leave") and leaving.accept()
    leaving.post("/prolific/leave")
    scene.withdraw_hits()
    for guest in (declining, leaving, late):
        guest.hand_in()
        assert guest.submission.return_requested
        guest.give_back()
    scene.settle()
    assert [(guest.listed.outcome, guest.received) for guest in (declining, leaving, late)] == [
        ("declined", 25),
        ("left", 50),
        ("no_work", 50),
    ]
    kinds = {code["code"]: code["code_type"] for code in scene.study.fields["completion_codes"]}
    assert kinds[declining.submission.code] == "NO_CONSENT"
    scene.assert_books_agree()


@pytest.mark.parametrize("ending", ["RETURNED", "TIMED-OUT"])
def test_an_interrupted_sitting_frees_its_hit_and_its_finished_work_is_paid(scene, ending):
    scene.hits(5, AssignmentDurationInSeconds=86_400)
    scene.recruit()
    guest = scene.guest().consent()
    guest.work_on(3)
    held = guest.accept()
    guest.give_back() if ending == "RETURNED" else scene.wait(3600)
    scene.settle()
    assert (guest.submission.status, guest.received) == (ending, 50)
    assert guest.submit(held, say="late").status_code == 409 and guest.accept() is None
    assert len(scene.sitter().done) == 2 and scene.places == 1
    scene.settle()
    scene.assert_books_agree()


def test_a_slow_worker_is_let_go_before_their_pay_falls_under_the_minimum(scene):
    scene.hits(5)
    scene.recruit()
    guest = scene.guest().consent()
    assert len(guest.work_on(seconds=113)) == 3
    guest.hand_in()
    scene.settle()
    assert guest.received == 75 and scene.places == 2


def test_each_audience_gets_its_own_study_and_only_its_own_hits(scene):
    british, american = scene.hits(1, living_in("GB")), scene.hits(1, living_in("US"))
    scene.recruit()
    assert len(scene.state.studies) == 2 and scene.state.join(StandInParticipant("FR")) is None
    assert len(scene.guest(StandInParticipant("US")).consent().work_on()) == 1
    assert (len(scene.assignments(british[0])), len(scene.assignments(american[0]))) == (0, 1)


def test_a_person_in_a_later_study_is_the_same_worker_and_is_paid_for_each_sitting(scene):
    scene.hits(1, people=2)
    scene.recruit()
    person = StandInParticipant()
    first = scene.guest(person).consent()
    first.work_on()
    first.hand_in()
    prolific.pause(scene.market, end=True)
    scene.hits(1)
    scene.recruit()
    again = scene.guest(person)
    assert len(again.work_on()) == 1
    again.hand_in()
    prolific.pause(scene.market, end=True)
    scene.settle()
    assert first.listed.worker == again.listed.worker and (first.listed.hits, again.listed.hits) == (1, 1)
    scene.assert_books_agree()


def test_a_pause_holds_until_recruiting_is_resumed_wherever_it_was_made(scene):
    scene.hits(10)
    scene.recruit()
    working = scene.guest().consent()
    hooks.pause(scene.market)
    assert len(working.work_on()) == 5
    working.hand_in()
    scene.settle()
    assert (scene.study.status, working.received) == ("PAUSED", 75)
    scene.recruit()
    assert (scene.study.status, scene.places) == ("ACTIVE", 2)
    scene.study.status = "PAUSED"  # on Prolific's own site
    scene.settle()
    assert (scene.study.status, scene.standing.studies[0].state) == ("PAUSED", "paused")


def test_stopping_during_an_outage_is_refused_once_and_the_pause_follows_later(scene):
    scene.hits(1)
    scene.recruit()
    scene.api.before = lambda method, path: (503, {})
    with pytest.raises(ServiceError, match="still open"):
        hooks.pause(scene.market)
    hooks.pause(scene.market)
    scene.api.before = None
    scene.step()
    assert scene.study.status == "PAUSED"


def test_a_reservation_that_lapses_holds_no_place(scene):
    scene.hits(1)
    scene.recruit()
    scene.state.join(StandInParticipant())[0].status = "RESERVED"
    scene.step()
    assert scene.standing.waiting
    scene.study.submissions.clear()
    scene.step()
    assert not scene.standing.waiting and (scene.study.status, scene.places) == ("ACTIVE", 1)


def test_no_token_address_or_prolific_id_is_stored_or_logged(scene, caplog):
    caplog.set_level(logging.DEBUG, "crowdjury")
    scene.hits(1)
    scene.recruit()
    guest = scene.sitter()
    scene.api.before = lambda method, path: (400, {"detail": f"Bad header: Token {TOKEN}"})
    scene.step()
    assert "Bad header" in scene.standing.problems[0]
    folder = Path(scene.market.engine.url.database).parent
    kept = b"".join(path.read_bytes() for path in folder.iterdir()) + caplog.text.encode()
    assert guest.submission.id.encode() in kept
    assert not [secret for secret in (TOKEN, "192.0.2.7", guest.submission.participant) if secret.encode() in kept]


def test_an_erased_participant_is_still_paid_and_cannot_come_back(scene):
    scene.hits(1)
    scene.recruit()
    guest = scene.sitter()
    people.erase(scene.market, guest.listed.worker)
    assert Guest(scene, guest.submission, guest.link).arrival.status_code == 403
    scene.settle()
    scene.assert_books_agree()
    assert guest.received > 0


@pytest.mark.parametrize("minutes", [3, 10])
def test_time_on_the_page_where_someone_stops_is_paid_but_not_a_tab_left_open(scene, minutes):
    scene.hits(22, people=4, AssignmentDurationInSeconds=3600)
    scene.recruit(minutes=minutes)
    leaving, returning, idle = guests = [scene.guest().consent() for _ in range(3)]
    assert all(guest.accept() for guest in guests)
    scene.wait(152)
    leaving.post("/prolific/leave")
    returning.give_back()
    scene.step()
    scene.wait(600)
    leaving.give_back()
    idle.give_back()
    scene.settle()
    assert [guest.listed.seconds for guest in guests] == [152, 152, 300]
    assert [guest.received for guest in guests] == [75, 75, 25 * min(5, minutes)]  # $0.25 a started minute


def test_someone_who_declined_by_mistake_can_consent_until_they_hand_back_their_place(scene):
    scene.hits(2, people=2)
    scene.recruit()
    mistaken, gone = scene.guest(), scene.guest()
    for guest in (mistaken, gone):
        assert 'href="/consent"' in guest.post("/consent", follow_redirects=True).text
    gone.give_back()
    scene.step()
    assert 'href="/consent"' not in gone.get("/prolific/finish").text and gone.consent().accept() is None
    assert "I do not agree" in mistaken.read("/consent") and len(mistaken.consent().work_on()) == 2
    mistaken.hand_in()
    scene.settle()
    assert [(guest.listed.outcome, guest.received) for guest in (mistaken, gone)] == [("done", 50), ("declined", 25)]


def test_an_arrival_is_answered_within_seconds_when_prolific_hangs(scene, monkeypatch):
    scene.hits(1)
    scene.recruit()
    submission, link = scene.state.join(StandInParticipant())
    answered, calls = threading.Event(), []
    monkeypatch.setattr("crowdjury.market.prolific.client._IMPATIENT_SECONDS", 0.2)
    scene.api.before = lambda method, path: calls.append(path) or (answered.wait(40) and None)
    start = time.monotonic()
    arrival = Guest(scene, submission, link).arrival
    answered.set()
    monkeypatch.setattr("crowdjury.market.prolific.client._IMPATIENT_SECONDS", 10)
    assert (arrival.status_code, len(calls)) == (503, 1) and time.monotonic() - start < 10
    assert Guest(scene, submission, link).consent().accept()


def test_no_page_promises_more_time_than_prolific_allows_and_the_test_can_be_left(scene):
    test = scene.test(TestDurationInSeconds=3600)
    scene.hits(3, requires(test, "GreaterThanOrEqualTo", 100), AssignmentDurationInSeconds=3600)
    scene.recruit()
    submission, link = scene.state.join(StandInParticipant())
    scene.wait(120)  # Prolific's clock runs from taking the place
    guest = Guest(scene, submission, link).consent()
    minutes = scene.study.fields["maximum_allowed_time"] - 2
    for path in ("/", f"/tests/{test}"):
        assert f"{minutes} minutes" in guest.read(path) and "1 hour" not in guest.read(path)
    guest.post(f"/tests/{test}/start")
    page = guest.get(f"/tests/{test}").text
    assert f'data-seconds="{minutes * 60}"' in page and 'href="/prolific/leave"' in page
    guest.post(f"/tests/{test}", data={"q1": "yes", "q2": "no"})
    assert f"{minutes} minutes left" in guest.read(f"/assignments/{guest.accept()}")
