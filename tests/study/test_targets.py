import json
import socket

import pytest
from botocore.awsrequest import AWSResponse

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.clock import Clock
from crowdjury.hits.study import load_study
from crowdjury.market import embedded
from crowdjury.market.pay import accounts
from crowdjury.market.store import open_market
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.freeze import start_run
from crowdjury.orchestrator.mturk import client as client_module
from crowdjury.orchestrator.mturk import pacing
from crowdjury.orchestrator.mturk.client import Requester, make_client
from crowdjury.orchestrator.status import status_of
from crowdjury.orchestrator.store.database import Database
from crowdjury.orchestrator.targets import AMAZON, target_of
from tests.market.in_process import command, serve_in_thread
from tests.study.lab import TEST, edit, new_study, outputs


def test_a_live_study_without_test_questions_stops_and_says_so(folder):
    with pytest.raises(CrowdjuryError, match=r"needs a qualification test.*or to false"):
        crowdjury.publish(new_study(folder), live=True, confirm=True)


def test_live_shows_the_cost_asks_first_and_is_apart_from_rehearsals(folder):
    crowdjury.run(new_study(folder, workers__test=False), simulate=True)
    edit(folder, "seed = 0", "seed = 7")
    serve_in_thread(folder / ".crowdjury" / "live")
    declined = command("publish", folder, "--live", input="n\n", ok=False)
    assert "$1.20" in declined.stderr and "real money" in declined.stderr
    assert crowdjury.status(folder).run == "simulated"
    command("publish", folder, "--live", input="y\n")
    crowdjury.run(folder, simulate=True, restart=True)
    status = crowdjury.status(folder)
    assert (status.run, status.hits, status.votes) == ("live", 4, 0)
    assert crowdjury.record(folder).votes.empty
    for wrong in ({"simulate": True}, {"restart": True}):
        with pytest.raises(CrowdjuryError):
            crowdjury.run(folder, live=True, confirm=True, **wrong)


def test_an_unknown_endpoint_is_not_published_to_unasked(lab, folder):
    with pytest.raises(CrowdjuryError, match="not confirmed"):
        crowdjury.publish(new_study(folder), endpoint=lab.proxy.url)
    assert not lab.proxy.calls


def test_a_wrong_key_is_named_and_freezes_nothing(lab, folder, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(CrowdjuryError, match="GetMarketFeatures failed") as caught:
        lab.publish(new_study(folder))
    assert "not-the-secret" not in str(caught.value)
    with pytest.raises(CrowdjuryError, match="not been published"):
        crowdjury.status(folder)


class Canned:
    """Answers in Amazon's place, before a request is sent."""

    def __init__(self, client, status, body):
        self.requests, self._status, self._body = [], status, body
        client.meta.events.register("before-send", self.answer)

    def answer(self, request, **_):
        self.requests.append(request)
        return AWSResponse(request.url, self._status, {}, self)

    def stream(self):
        yield json.dumps(self._body).encode()


@pytest.fixture
def offline(monkeypatch):
    def refuse(*arguments, **_):
        raise AssertionError(f"a request was about to leave: {arguments}")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.mark.parametrize(
    ("endpoint", "host"), [("amazon-sandbox", "mturk-requester-sandbox"), ("amazon-live", "mturk-requester")]
)
def test_the_requests_for_amazon_are_right_without_being_sent(offline, folder, endpoint, host):
    study = load_study(new_study(folder, outputs(1), workers__test=TEST, workers__min_approved_hits=101))
    target = target_of(study.settings, live=endpoint == "amazon-live", endpoint=endpoint)
    client = make_client(target.endpoint, ("KEY", "secret"))
    made = {
        "QualificationType": {"QualificationTypeId": "Q", "Description": ""},
        "HITTypeId": "T",
        "HIT": {"HITId": "H", "Expiration": 4e9},
    }
    amazon = Canned(client, 200, made)
    store = start_run(Database(folder, study.settings.storage), study, target, Clock(), cap=100, spent_before=0)
    steps.publish(store, Requester(client))

    assert {request.url for request in amazon.requests} == {f"https://{host}.us-east-1.amazonaws.com/"}
    assert all(b"/us-east-1/mturk-requester/" in request.headers["Authorization"] for request in amazon.requests)
    sent = {r.headers["X-Amz-Target"].decode().rpartition(".")[2]: json.loads(r.body) for r in amazon.requests}
    locale, approval, floor, test, _barred = sent["CreateHITType"]["QualificationRequirements"]
    assert locale["QualificationTypeId"] == "00000000000000000071"
    assert [place["Country"] for place in locale["LocaleValues"]] == ["US", "CA", "GB"]
    assert (approval["QualificationTypeId"], approval["IntegerValues"]) == ("000000000000000000L0", [99])
    assert (floor["QualificationTypeId"], floor["IntegerValues"]) == ("00000000000000000040", [101])
    assert (test["IntegerValues"], sent["CreateHITType"]["Reward"]) == ([80], "0.10")
    hit = sent["CreateHITWithHITType"]
    assert hit["MaxAssignments"] == 3 and hit["UniqueRequestToken"] == hit["RequesterAnnotation"]
    assert status_of(store).promised.cents == 36


def test_a_failure_at_amazon_says_that_it_closed(offline, folder):
    client = make_client(AMAZON["amazon-sandbox"], ("KEY", "secret"))
    Canned(client, 403, {"__type": "AccessDeniedException", "message": "No"})
    with pytest.raises(CrowdjuryError, match=r"closed Mechanical Turk on 2026-09-30.*own market"):
        Requester(client).call("get_account_balance")
    with pytest.raises(CrowdjuryError, match="Add --live"):
        crowdjury.publish(new_study(folder), endpoint="amazon-live", confirm=True)


def test_another_requesters_key_is_refused_before_it_can_close_anything(lab, folder, monkeypatch):
    lab.publish(new_study(folder))
    other = accounts.create_key(lab.market, "other")
    with monkeypatch.context() as wrong:
        wrong.setenv("AWS_ACCESS_KEY_ID", other.access_key_id)
        wrong.setenv("AWS_SECRET_ACCESS_KEY", other.secret_access_key)
        for run in (crowdjury.stop, crowdjury.poll, lab.publish):
            with pytest.raises(CrowdjuryError, match="does not reach the account"):
                run(folder)
    assert lab.publish(folder).hits == len(lab.hits()) == 4


def test_an_edit_to_the_study_file_neither_hides_a_paid_run_nor_blocks_stop(lab, folder):
    crowdjury.publish(new_study(folder, workers__test=False), live=True, endpoint=lab.proxy.url, confirm=True)
    edit(folder, "[storage]", f"[storage]\ndatabase = '{folder / 'elsewhere.db'}'")
    with pytest.raises(CrowdjuryError, match="would be bought again"):
        crowdjury.publish(folder, live=True, endpoint=lab.proxy.url, confirm=True)
    edit(folder, '"15.00"', "$15.00")
    assert crowdjury.stop(folder, endpoint=lab.proxy.url).state == "stopped"
    assert [hit["HITStatus"] for hit in lab.hits()] == ["Reviewable"] * 4


def test_a_declined_restart_throws_nothing_away_and_the_quote_gives_the_cap_in_force(lab, folder):
    lab.publish(new_study(folder, pay__cap="50.00"))
    edit(folder, 'cap = "50.00"', "")
    for restart, cap in ((True, r"\$1.80"), (False, r"\$50.00")):
        with pytest.raises(CrowdjuryError, match=f"more than the cap of {cap}"):
            crowdjury.publish(folder, endpoint=lab.proxy.url, restart=restart)
    assert (crowdjury.status(folder).state, crowdjury.status(folder).hits) == ("running", 4)


def test_money_added_to_the_studys_own_account_does_not_lift_the_cap(folder):
    crowdjury.run(new_study(folder, outputs(1)), simulate=True)
    with open_market(embedded.database(folder / ".crowdjury" / "simulated")) as market:
        accounts.fund(market, 1000)
    assert crowdjury.poll(folder).spent.cents == 30


def test_a_stale_profile_does_not_stop_a_client_that_has_its_own_keys(lab, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "long-gone")
    for keys in (None, tuple(lab.env.values())):
        assert Requester(make_client(lab.url, keys)).call("get_account_balance")["AvailableBalance"] == "1000.00"


def test_a_market_that_hangs_is_not_tried_again_and_again(lab, monkeypatch):
    monkeypatch.setattr(client_module, "_READ_TIMEOUT", 0.15)
    monkeypatch.setattr(pacing, "FAULT_PATIENCE", 0.1)
    lab.proxy.latency = 0.3
    with pytest.raises(CrowdjuryError, match="Read timeout"):
        Requester(make_client(lab.proxy.url)).call("get_account_balance")
    assert lab.proxy.calls.total() == 1
