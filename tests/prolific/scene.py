"""A live market that recruits from the stand-in, and people who come from it. Only the clock is virtual."""

import re
from dataclasses import dataclass

import httpx

from crowdjury.api import prolific, recruitment
from crowdjury.market.pay import accounts
from crowdjury.market.prolific import recruiter
from crowdjury.market.prolific.status import recruiting_status
from crowdjury.market.serving.direct import DirectSite, answer_directly
from crowdjury.rehearsal.prolific.state import StandInParticipant
from tests.market.stage import Stage, Worker
from tests.prolific.watched import Watched

TOKEN = "a-token-for-the-stand-in-only"


class Guest(Worker):
    """A participant's browser, once they have followed their link from the stand-in."""

    def __init__(self, scene, submission, link):
        httpx.Client.__init__(self, base_url=scene.url, transport=httpx.MockTransport(scene.answer))
        self.scene, self.submission, self.link = scene, submission, link
        self.arrival = self.get(link)

    def consent(self):
        assert self.post("/consent", data={"consent": "yes"}).status_code == 303
        return self

    def work_on(self, most=1000, seconds=24):
        """Do HITs until none is offered, and return the assignments' ids."""
        done = []
        while len(done) < most and (assignment := self.accept()):
            self.scene.wait(seconds)
            assert self.submit(assignment, say="hello").status_code == 200
            done.append(assignment)
        return done

    def hand_in(self):
        """Follow the site to its last page, and give Prolific the code on it."""
        self.get("/")
        page = self.get("/prolific/finish")
        self.scene.state.complete(self.submission, re.search(r'id="code">(\w+)', page.text)[1])

    def give_back(self):
        self.scene.state.give_back(self.submission)

    @property
    def received(self):
        return self.submission.pay + sum(self.submission.bonuses)

    @property
    def listed(self):
        return next(row for row in self.scene.standing.sittings if row.submission == self.submission.id)


@dataclass
class Scene(Stage):
    api: Watched

    def __post_init__(self):
        super().__post_init__()
        self._site = DirectSite(self.market)
        answer_directly(self.mturk, self._site)

    def answer(self, request):
        """Answer a guest's request with the market's own application, without the cost of a socket."""
        reply = self._site.request(request.method, str(request.url), request.headers, request.read())
        return httpx.Response(reply.status, headers=reply.headers, content=reply.body)

    @property
    def state(self):
        return self.api.state

    @property
    def study(self):
        (only,) = self.state.studies.values()
        return only

    @property
    def places(self):
        return self.study.fields["total_available_places"]

    @property
    def standing(self):
        return recruiting_status(self.market)

    @property
    def account(self):
        return accounts.balance(self.market)

    def hits(self, count, *requirements, people=1, **changes):
        """HITs of $0.10 that approve themselves."""
        usual = {"MaxAssignments": people, "AutoApprovalDelayInSeconds": 0, "LifetimeInSeconds": 90 * 86_400}
        return [self.hit(*requirements, **usual | changes) for _ in range(count)]

    def withdraw_hits(self):
        self._expire_hits(0)

    def reopen_hits(self):
        self._expire_hits(self.market.now() + 86_400)

    def _expire_hits(self, when):
        for hit in self.mturk.list_hits(MaxResults=100)["HITs"]:
            self.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=when)

    def recruit(self, **options):
        """By default a sitting holds 5 HITs, lasts 3 minutes and pays $0.75."""
        return prolific.recruit(self.market, **{"confirm": True, "minutes": 3, "seconds": 24} | options)

    def guest(self, participant=None):
        return Guest(self, *self.state.join(participant or StandInParticipant()))

    def sitter(self):
        """Someone who has done a whole sitting and handed in its code."""
        guest = self.guest().consent()
        guest.done = guest.work_on()
        guest.hand_in()
        return guest

    def step(self):
        recruiter.step(self.market)

    def settle(self):
        """Take steps, with time between them for what Prolific does late."""
        for _ in range(3):
            self.step()
            self.wait(30)

    def assert_books_agree(self):
        account, now = self.account, self.standing
        assert not now.waiting and not now.problems
        assert account.spent.cents == self.state.charged == sum(study.charged.cents for study in now.studies)
        payroll = recruitment.recruited_wages(self.market)
        received = sum(entry.pay + sum(entry.bonuses) for entry in self.state.submissions.values())
        assert (payroll.paid.cents, payroll.fees.cents) == (received, self.state.charged - received)
        assert all(study.reconciled for study in now.studies)
        assert {row.submission: row.paid.cents for row in now.sittings} == {
            entry.id: entry.pay + sum(entry.bonuses) for entry in self.state.submissions.values()
        }
