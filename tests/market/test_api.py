"""The Requester API's contract: its operations, limits, paging, errors and signatures."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from crowdjury.market import server
from crowdjury.market.pay import accounts
from crowdjury.market.requester import endpoint
from crowdjury.market.screening.requirements import LOCALE, PERCENT_APPROVED
from crowdjury.market.serving import gateway
from crowdjury.protocol.questions import wrap_html
from tests.market.stage import PAGE, TERMS, client, document, refusal, requires

TARGET = "MTurkRequesterServiceV20170117."


def signed(stage, operation, body=b"{}", *, age=0, service="mturk-requester"):
    """Return the headers that botocore would have sent `age` seconds ago."""
    request = AWSRequest("POST", stage.url + "/", {"X-Amz-Target": TARGET + operation}, body)
    auth = SigV4Auth(Credentials(stage.key.access_key_id, stage.key.secret_access_key), service, "us-east-1")
    request.context["timestamp"] = f"{datetime.now(UTC) - timedelta(seconds=age):%Y%m%dT%H%M%SZ}"
    auth._modify_request_before_signing(request)
    text = auth.string_to_sign(request, auth.canonical_request(request))
    auth._inject_signature_to_request(request, auth.signature(text, request))
    return dict(request.headers)


def post(stage, headers, body=b"{}"):
    reply = httpx.post(stage.url, headers=headers, content=body, trust_env=False, verify=False)
    return reply.status_code, reply.json().get("__type")


def test_every_operation_of_the_model_has_a_function_and_a_row_in_the_guide():
    docs = Path(__file__).parents[2] / "docs"
    guide = (docs / "move-from-mturk.md").read_text(encoding="utf-8")
    added = [name for name in endpoint.operations() if f"\n| `{name}` |" not in guide]
    assert len(endpoint.operations()) - len(added) == 39
    assert all(f"`{name}`" in (docs / "run-a-market.md").read_text(encoding="utf-8") for name in added)


def test_paginators_see_every_row_once_and_end_on_an_empty_page(stage):
    kind = stage.qualification()
    made = [stage.hit(*[requires(kind, "DoesNotExist")] * (n % 2))["HITId"] for n in range(12)]
    pages = list(stage.mturk.get_paginator("list_hits").paginate())
    assert [(page["NumResults"], "NextToken" in page) for page in pages] == [(10, True), (2, True), (0, False)]
    assert [hit["HITId"] for page in pages for hit in page["HITs"]] == made
    using = stage.mturk.get_paginator("list_hits_for_qualification_type")
    found = using.paginate(QualificationTypeId=kind, PaginationConfig={"PageSize": 4}).search("HITs[].HITId")
    assert list(found) == made[1::2]


def test_requests_past_a_limit_are_refused_by_the_parameters_name(site):
    britain = requires(LOCALE, "EqualTo", LocaleValues=[{"Country": "UK"}])
    for changes, named in [
        ({"Title": "x" * 129}, "Title"),
        ({"Title": "a\0b"}, "Title"),
        ({"Reward": "0.30000000000000004"}, "Reward"),
        ({"Reward": "9" * 30}, "Reward"),
        ({"LifetimeInSeconds": 29}, "LifetimeInSeconds"),
        ({"AutoApprovalDelayInSeconds": 2_592_001}, "AutoApprovalDelayInSeconds"),
        ({"MaxAssignments": 0}, "MaxAssignments"),
        ({"UniqueRequestToken": "t" * 65}, "UniqueRequestToken"),
        ({"RequesterAnnotation": "x" * 256}, "RequesterAnnotation"),
        ({"QualificationRequirements": [requires(LOCALE, "Exists")] * 11}, "QualificationRequirements"),
        ({"QualificationRequirements": [britain]}, "Britain is GB"),
        ({"QualificationRequirements": [requires(PERCENT_APPROVED, "Exists", 1)]}, "no values"),
        ({"QualificationRequirements": [requires(PERCENT_APPROVED, "Above", 1)]}, "Comparator"),
        ({"QualificationRequirements": [requires(PERCENT_APPROVED, "GreaterThan")]}, "one value"),
    ]:
        code, message = refusal(site.hit, **changes)
        assert (code, named in message) == ("ParameterValidationError", True), message
    assert refusal(site.mturk.list_hits, MaxResults=101)[0] == "ParameterValidationError"
    assert refusal(site.mturk.list_hits, NextToken="1 OR 1")[0] == "ParameterValidationError"
    assert (site.mturk.list_hits()["HITs"], site.balance()) == ([], ("100.00", "0.00"))


def test_what_is_not_supported_says_so_instead_of_being_ignored(site):
    hit = site.hit()
    notification = {
        "Destination": "a@example.org",
        "Transport": "Email",
        "Version": "2014-08-15",
        "EventTypes": ["Ping"],
    }
    for call, parameters in [
        (site.hit, {"HITLayoutId": "LAYOUT"}),
        (site.hit, {"AssignmentReviewPolicy": {"PolicyName": "ScoreMyKnownAnswers/2011-09-01"}}),
        (site.hit, {"QualificationRequirements": [requires("2F1QJWKUDD8XADTFD2Q0G6UTO95ALH", "Exists")]}),
        (site.hit, {"page": "<crowd-form><crowd-bounding-box></crowd-bounding-box></crowd-form>"}),
        (site.mturk.get_file_upload_url, {"AssignmentId": "A", "QuestionIdentifier": "q"}),
        (site.mturk.list_review_policy_results_for_hit, {"HITId": hit["HITId"]}),
        (site.mturk.update_notification_settings, {"HITTypeId": hit["HITTypeId"], "Notification": notification}),
        (site.mturk.send_test_event_notification, {"Notification": notification, "TestEventType": "Ping"}),
    ]:
        assert refusal(call, **parameters)[0] == "NotSupported"


def test_one_requester_cannot_see_or_touch_anothers_work(stage):
    kind, rater = stage.test(), stage.worker()
    hit = stage.hit(UniqueRequestToken="same")
    done, other = rater.work(), client(stage.url, accounts.create_key(stage.market))
    stage.mturk.create_worker_block(WorkerId=rater.id, Reason="Private")
    of_hit, of_work, of_kind = {"HITId": hit["HITId"]}, {"AssignmentId": done}, {"QualificationTypeId": kind}
    publish = {"LifetimeInSeconds": 60, "Question": wrap_html(PAGE)}
    for call, parameters in [
        (other.get_hit, of_hit),
        (other.delete_hit, of_hit),
        (other.list_assignments_for_hit, of_hit),
        (other.list_bonus_payments, of_hit),
        (other.update_expiration_for_hit, of_hit | {"ExpireAt": 0}),
        (other.get_assignment, of_work),
        (other.approve_assignment, of_work),
        (other.send_bonus, of_work | {"WorkerId": rater.id, "BonusAmount": "1", "Reason": "r"}),
        (other.get_qualification_type, of_kind),
        (other.list_workers_with_qualification_type, of_kind),
        (other.associate_qualification_with_worker, of_kind | {"WorkerId": rater.id}),
        (other.create_hit_type, TERMS | {"QualificationRequirements": [requires(kind, "Exists")]}),
        (other.create_hit_with_hit_type, publish | {"HITTypeId": hit["HITTypeId"]}),
    ]:
        assert refusal(call, **parameters)[0].endswith("DoesNotExist")
    assert other.list_hits()["HITs"] == other.list_worker_blocks()["WorkerBlocks"] == []
    assert other.list_qualification_types(MustBeRequestable=False, MustBeOwnedByCaller=False)["NumResults"] == 0
    own = other.create_hit(**TERMS | publish | {"Reward": "0", "UniqueRequestToken": "same"})["HIT"]
    assert own["HITTypeId"] != hit["HITTypeId"]


def test_only_a_fresh_signature_over_this_very_request_is_accepted(site):
    good = signed(site, "GetAccountBalance")
    assert post(site, good) == post(site, signed(site, "GetAccountBalance", age=280)) == (200, None)
    invalid = (403, "InvalidSignatureException")
    assert post(site, good, b"{ }") == post(site, good | {"X-Amz-Target": TARGET + "ListHITs"}) == invalid
    assert post(site, signed(site, "ListHITs", age=320)) == post(site, signed(site, "ListHITs", age=-320)) == invalid
    assert post(site, signed(site, "ListHITs", service="s3")) == (400, "IncompleteSignatureException")
    assert post(site, {"X-Amz-Target": TARGET + "ListHITs"}) == (403, "MissingAuthenticationTokenException")
    wrong = client(site.url, replace(site.key, secret_access_key="guess"))
    assert refusal(wrong.list_hits)[0] == "InvalidSignatureException"
    accounts.revoke_key(site.market, site.key.access_key_id)
    assert post(site, good) == (403, "UnrecognizedClientException")


@pytest.mark.parametrize(
    ("operation", "body", "expected"),
    [
        ("ListHITs", b"[" * 100_000, (400, "SerializationException")),
        ("ListHITs", b'{"MaxResults": "5"}', (400, "ParameterValidationError")),
        ("ListHITs", b'{"Colour": 1}', (400, "ParameterValidationError")),
        ("UpdateExpirationForHIT", b'{"HITId": "A", "ExpireAt": NaN}', (400, "ParameterValidationError")),
        ("GetHIT", b"{}", (400, "ParameterValidationError")),
        ("MakeTea", b"{}", (400, "UnknownOperationException")),
        ("ListHITs", b" " * (endpoint.MAX_SIGNED_BODY_BYTES + 1), (413, "RequestEntityTooLarge")),
    ],
    ids=["deep", "type", "unknown", "nan", "missing", "operation", "large"],
)
def test_a_malformed_request_gets_an_error_of_its_own(site, operation, body, expected):
    assert post(site, signed(site, operation, body), body) == expected


def test_errors_have_mturks_shape(site):
    body = b'{"HITId": "NONE"}'
    reply = httpx.post(site.url, headers=signed(site, "GetHIT", body), content=body, trust_env=False)
    assert (reply.status_code, reply.headers["content-type"]) == (400, "application/x-amz-json-1.1")
    assert json.loads(reply.text) == {
        "__type": "RequestError",
        "Message": f"Hit NONE does not exist. ({site.market.now()}000)",
        "TurkErrorCode": "AWS.MechanicalTurk.HITDoesNotExist",
    }


def test_xml_entities_are_never_resolved(site, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("hidden words")
    body = document("HTMLQuestion", "<HTMLContent>&x;</HTMLContent><FrameHeight>0</FrameHeight>")
    for entity in (f'SYSTEM "{secret.as_uri()}"', '"inline"'):
        code, message = refusal(site.hit, Question=f"<!DOCTYPE HTMLQuestion [<!ENTITY x {entity}>]>{body}")
        assert (code, "hidden words" in message) == ("XMLParseError", False)


def test_a_throttled_launch_that_backs_off_makes_each_hit_once(site, monkeypatch):
    monkeypatch.setitem(gateway.RATES, "requester", 20)
    monkeypatch.setattr(gateway, "BURST_SECONDS", 0.1)
    with server.running(site.market, rate_limits=True) as url:
        mturk, throttled, n = client(url, site.key), 0, 0
        while n < 15:
            try:
                mturk.create_hit(**TERMS, LifetimeInSeconds=60, Question=wrap_html(PAGE), UniqueRequestToken=str(n))
                n += 1
            except mturk.exceptions.ClientError as error:
                assert error.response["Error"]["Code"] == "ThrottlingException"
                throttled += 1
    assert (throttled > 0, site.mturk.list_hits(MaxResults=100)["NumResults"]) == (True, 15)


def test_a_block_hides_work_and_a_message_reaches_only_those_who_worked(stage):
    stage.hit(MaxAssignments=2)
    rater, peer = stage.worker(), stage.worker()
    stage.mturk.approve_assignment(AssignmentId=rater.work())
    for reason in ("First", "Second"):
        stage.mturk.create_worker_block(WorkerId=peer.id, Reason=reason)
    assert stage.mturk.list_worker_blocks()["WorkerBlocks"] == [{"WorkerId": peer.id, "Reason": "Second"}]
    assert (peer.accept(), TERMS["Title"] in peer.read("/")) == (None, False)
    stage.mturk.delete_worker_block(WorkerId=peer.id)
    assert peer.accept()

    reply = stage.mturk.notify_workers(Subject="<b>More</b>", MessageText="Come back", WorkerIds=[rater.id, peer.id])
    assert [failure["WorkerId"] for failure in reply["NotifyWorkersFailureStatuses"]] == [peer.id]
    assert "1 new message" in rater.read("/")
    assert "<b>More</b>" in rater.read("/inbox")
    assert "new message" not in rater.read("/")
    assert "no messages" in peer.read("/inbox")
