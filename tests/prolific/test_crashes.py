"""One story with every kind of call in it, told again with a fault at each call."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from crowdjury.api import prolific
from crowdjury.errors import ServiceError
from crowdjury.market.prolific.studies import quoting
from crowdjury.market.prolific.studies.orders import ProlificOptions, open_orders
from crowdjury.rehearsal.prolific.api import _ROUTES
from crowdjury.rehearsal.prolific.state import StandInParticipant
from tests.prolific import contract

# A process to kill. It says its id, takes steps at the times that it reads, and reports each. Its parent, which has
# done the slow imports, then starts the next.
STEPPER = """
import os, sys
from datetime import datetime
from crowdjury.clock import VirtualClock
from crowdjury.market.prolific.recruiter import step
from crowdjury.market.store import open_market
while os.fork():
    if not os.WIFSIGNALED(os.wait()[1]):
        sys.exit()
    print("killed", flush=True)
print(os.getpid(), flush=True)
with open_market(sys.argv[1], clock=VirtualClock(), durable=False) as market:
    for line in sys.stdin:
        market.clock = VirtualClock(datetime.fromisoformat(line.strip()))
        step(market)
        print("stepped", flush=True)
"""


def story(scene, **options):
    """Return what each person is due."""

    def insist(action):
        for _ in range(20):
            try:
                return action()
            except ServiceError:
                scene.step()
        raise AssertionError("it never went through")

    def until(condition, seconds=10):
        for _ in range(40):
            scene.step()
            if condition():
                return
            scene.wait(seconds)
        raise AssertionError(scene.standing)

    def arrive():
        until(lambda: any(study.status == "ACTIVE" and study.free for study in scene.state.studies.values()))
        guest = scene.guest()
        return guest.consent()

    scene.hits(2, people=2)
    insist(lambda: scene.recruit(**options))
    leaver = arrive()
    leaver.work_on(1)
    scene.state.complete(leaver.submission, "NOCODE")
    until(lambda: leaver.submission.return_requested)
    leaver.give_back()
    sitters = [arrive(), arrive()]
    for guest in sitters:
        guest.work_on()
        guest.hand_in()
    scene.hits(2)
    until(lambda: scene.places == 3)
    insist(lambda: prolific.pause(scene.market))
    insist(lambda: scene.recruit(**options))
    sitters.append(last := arrive())
    done = last.work_on()
    last.hand_in()
    scene.mturk.send_bonus(WorkerId=last.listed.worker, AssignmentId=done[0], BonusAmount="1.00", Reason="Thanks")
    until(lambda: not scene.standing.waiting and not scene.standing.problems, seconds=300)
    insist(lambda: prolific.pause(scene.market, end=True))
    return {leaver: 25, sitters[0]: 50, sitters[1]: 50, last: 150}


def assert_nothing_twice_and_nobody_forgotten(scene, due):
    assert (len(scene.state.studies), len(scene.state.projects), scene.places) == (1, 1, 3)
    for guest, cents in due.items():
        row = guest.listed
        assert guest.received == row.paid.cents and guest.received + row.owed.cents == cents
        assert row.step == ("operator" if row.owed.cents else "settled")
    assert scene.account.spent.cents >= scene.state.charged


def kind(method, path, body=None):
    return method, "/".join(part for part in path.split("/") if len(part) != 24), (body or {}).get("action")


@pytest.mark.parametrize("fault", ["reply lost", "request lost"])
def test_a_fault_at_each_kind_of_call_does_nothing_twice(scene, fault):
    """Each distinct call that changes something fails once, and so does each kind of reading."""
    answer, seen, faults = scene.api.answer, set(), []

    def faulty(method, path, query, body, authorization):
        call = (method, path, str(body)) if method != "GET" and "/pay/" not in path else kind(method, path)
        first = call not in seen
        seen.add(call)
        if first and fault == "request lost":
            faults.append(kind(method, path, body))
            raise ConnectionError
        reply = answer(method, path, query, body, authorization)
        if first:
            faults.append(kind(method, path, body))
            raise ConnectionError
        return reply

    scene.api.answer = faulty
    due = story(scene)
    assert_nothing_twice_and_nobody_forgotten(scene, due)
    assert set(faults) >= {kind(call.method, call.path, call.body) for call in scene.api.calls}
    assert len(scene.standing.unresolved) == (fault == "request lost")


def test_steps_taken_at_once_do_nothing_twice(scene_on_each_database):
    scene = scene_on_each_database
    step = scene.step
    with ThreadPoolExecutor(3) as pool:
        scene.step = lambda: [future.result() for future in [pool.submit(step) for _ in range(3)]]
        assert_nothing_twice_and_nobody_forgotten(scene, story(scene))
    scene.assert_books_agree()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.slow
def test_a_real_kill_at_each_call_that_changes_something_does_nothing_twice(scene):
    stepping, killed = False, []

    def kill(call):
        which = kind(call.method, call.path, call.body)
        if stepping and call.method != "GET" and which not in killed:
            killed.append(which)
            os.kill(stepper, signal.SIGKILL)
            raise ConnectionError

    def step():
        nonlocal stepper, stepping
        stepping = True
        print(scene.market.clock.now().isoformat(), file=parent.stdin, flush=True)
        if parent.stdout.readline() == "killed\n":
            stepper = int(parent.stdout.readline())
        stepping = False

    def agree():
        orders = open_orders(scene.market, None, 24)
        quoting.start(scene.market, quoting.quote(scene.market, orders, ProlificOptions(3)))

    command = [sys.executable, "-c", STEPPER, scene.market.engine.url.database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        stepper = int(parent.stdout.readline())
        scene.step, scene.recruit, scene.api.after = step, agree, kill
        due = story(scene)
    assert_nothing_twice_and_nobody_forgotten(scene, due)
    scene.assert_books_agree()
    assert len(killed) == 8, killed


def test_requests_and_replies_agree_with_prolifics_openapi_file(scene, shared):
    spec = contract.load(shared / "services" / "prolific-openapi.yml")
    story(scene, signed_urls=True)
    rated = {"QualificationTypeId": "000000000000000000L0", "Comparator": "GreaterThan", "IntegerValues": [98]}
    local = {
        "QualificationTypeId": "00000000000000000071",
        "Comparator": "EqualTo",
        "LocaleValues": [{"Country": "GB"}],
    }
    scene.hits(1, rated, local, people=2, AutoApprovalDelayInSeconds=3600)
    scene.recruit()
    scene.mturk.reject_assignment(AssignmentId=scene.sitter().done[0], RequesterFeedback="Empty.")
    scene.state.throttle = 1
    scene.step()
    scene.state.throttle = 0
    prolific.pause(scene.market, end=True)
    assert scene.state.join(StandInParticipant()) is None
    distinct = {re.sub(r"[0-9a-f]{24}|\d{4}-[\d:.T-]+", "", repr(call)): call for call in scene.api.calls}
    operations = {contract.check(spec, call) for call in distinct.values()}
    assert len(operations) == len(_ROUTES)
    assert {"REJECT", "STOP", "START", "PAUSE"} <= {kind(c.method, c.path, c.body)[2] for c in scene.api.calls}
