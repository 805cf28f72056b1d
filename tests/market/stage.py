"""A served market with a requester and workers, for tests. Everything goes through boto3 or the worker site."""

import re
import ssl
from dataclasses import dataclass
from functools import cache

import boto3
import botocore.session
import httpx
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from lxml import etree, html

from crowdjury.market import people
from crowdjury.market.pay import accounts
from crowdjury.market.questions.documents import namespace
from crowdjury.market.store import Market
from crowdjury.protocol import add_extensions
from crowdjury.protocol.questions import wrap_html

PAGE = """<!DOCTYPE html><html><head><title>Task</title></head><body>
<form method="post" action="/mturk/externalSubmit">
<label>Say something <input name="say"></label><button>Send</button></form>
</body></html>"""
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # trusts nobody; loading the usual roots would slow every worker
TERMS = {"Title": "Say something", "Description": "Any words.", "Reward": "0.10", "AssignmentDurationInSeconds": 600}


@cache
def _session():
    return boto3.Session(botocore_session=add_extensions(botocore.session.Session()), region_name="us-east-1")


def client(url, key, **options):
    keys = {"aws_access_key_id": key.access_key_id, "aws_secret_access_key": key.secret_access_key}
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    return _session().client("mturk", endpoint_url=url, config=config, **keys, **options)


def document(root, body):
    return f'<{root} xmlns="{namespace(root)}">{body}</{root}>'


def selection_question(name, *values, extra=""):
    choices = "".join(
        f"<Selection><SelectionIdentifier>{v}</SelectionIdentifier><Text>{v}</Text></Selection>" for v in values
    )
    return (
        f"<Question><QuestionIdentifier>{name}</QuestionIdentifier><IsRequired>true</IsRequired>"
        f"<QuestionContent><Text>About {name}?</Text></QuestionContent><AnswerSpecification><SelectionAnswer>{extra}"
        f"<Selections>{choices}</Selections></SelectionAnswer></AnswerSpecification></Question>"
    )


def key_question(name, *values, score=1, default=""):
    chosen = "".join(f"<SelectionIdentifier>{value}</SelectionIdentifier>" for value in values)
    option = f"<AnswerOption>{chosen}<AnswerScore>{score}</AnswerScore></AnswerOption>"
    return f"<Question><QuestionIdentifier>{name}</QuestionIdentifier>{option}{default}</Question>"


TEST = document("QuestionForm", selection_question("q1", "yes", "no") + selection_question("q2", "yes", "no"))
KEY = document(
    "AnswerKey",
    key_question("q1", "yes") + key_question("q2", "no") + "<QualificationValueMapping><PercentageMapping>"
    "<MaximumSummedScore>2</MaximumSummedScore></PercentageMapping></QualificationValueMapping>",
)


def requires(type_id, comparator, *integers, **more):
    values = {"IntegerValues": list(integers)} if integers else {}
    return {"QualificationTypeId": type_id, "Comparator": comparator, **values, **more}


def refusal(call, **parameters):
    """Return the last part of the TurkErrorCode, or else the error type, and then the message."""
    with pytest.raises(ClientError) as caught:
        call(**parameters)
    reply = caught.value.response
    return reply.get("TurkErrorCode", reply["Error"]["Code"]).rpartition(".")[2], reply["Error"]["Message"]


def fields(assignment):
    """Read an answer as a requester's script would: each field's values."""
    root = etree.fromstring(assignment["Answer"].encode())
    return {answer[0].text: [value.text or "" for value in answer[1:]] for answer in root}


class Worker(httpx.Client):
    def __init__(self, link, worker_id=None, **form):
        super().__init__(base_url=link.partition("/join/")[0], trust_env=False, verify=_TLS, timeout=60)
        self.link, self.id = link, worker_id
        assert self.post(link, data={"consent": "yes", **form}).status_code == 303

    def accept(self, **form):
        """Return the id of the assignment given, or None."""
        place = self.post("/accept", data=form).headers["location"]
        return place.rpartition("/")[2] if place.startswith("/assignments/") else None

    def submit(self, assignment_id, **answers):
        return self.post("/mturk/externalSubmit", data={"assignmentId": assignment_id, **answers})

    def work(self, **answers):
        assignment_id = self.accept()
        assert self.submit(assignment_id, **answers or {"say": "hello"}).status_code == 200
        return assignment_id

    def read(self, path):
        return re.sub(r"\s+", " ", html.fromstring(self.get(path).text).text_content())

    def frame(self, path):
        return html.fromstring(self.get(path).text).get_element_by_id("task").get("src")

    def sit(self, type_id, **answers):
        self.post(f"/tests/{type_id}/start")
        self.post(f"/tests/{type_id}", data=answers)


@dataclass
class Stage:
    market: Market
    url: str

    def __post_init__(self):
        self.key = accounts.create_key(self.market, "lab")
        accounts.fund(self.market, 100_00, "lab")
        self.mturk = client(self.url, self.key)

    def wait(self, seconds):
        self.market.clock.sleep(seconds)

    def worker(self, country="US", **details):
        invite = people.invite(self.market, country, **details)
        return Worker(invite.link, invite.worker_id)

    def hit(self, *requirements, page=PAGE, **changes):
        usual = {
            "LifetimeInSeconds": 3600,
            "Question": wrap_html(page),
            "QualificationRequirements": list(requirements),
        }
        return self.mturk.create_hit(**TERMS | usual | changes)["HIT"]

    def qualification(self, name="Screening", **details):
        usual = {"Name": name, "Description": "Two questions.", "QualificationTypeStatus": "Active"}
        return self.mturk.create_qualification_type(**usual | details)["QualificationType"]["QualificationTypeId"]

    def test(self, **details):
        return self.qualification(**{"Test": TEST, "AnswerKey": KEY, "TestDurationInSeconds": 300} | details)

    def state(self, hit):
        """Return the status and the available, pending and completed counts."""
        now = self.mturk.get_hit(HITId=hit["HITId"])["HIT"]
        return now["HITStatus"], *(now[f"NumberOfAssignments{n}"] for n in ("Available", "Pending", "Completed"))

    def assignment(self, assignment_id):
        return self.mturk.get_assignment(AssignmentId=assignment_id)["Assignment"]

    def assignments(self, hit):
        return self.mturk.list_assignments_for_hit(HITId=hit["HITId"])["Assignments"]

    def balance(self):
        reply = self.mturk.get_account_balance()
        return reply["AvailableBalance"], reply["OnHoldBalance"]
