"""Simulated people at work on the worker site, on a virtual clock."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from html import unescape
from http import HTTPStatus

from crowdjury.clock import Clock
from crowdjury.errors import ServiceError
from crowdjury.market import people as invitations
from crowdjury.market.serving.direct import DirectSite
from crowdjury.market.store import Market
from crowdjury.market.tables import StoredAssignment
from crowdjury.rehearsal.browser import Browser, SiteReply
from crowdjury.rehearsal.person import Fields, Person

_FIRST_INTERVAL, _LONGEST_IDLE_INTERVAL = 30.0, 480.0  # seconds between polls
_INTERVAL_GROWTH = 1.5
_SUBMIT = "/mturk/externalSubmit"


class Visitor:
    """One person on the worker site."""

    def __init__(self, person: Person, browser: Browser) -> None:
        self.person, self.browser = person, browser
        self.pages = 0
        self.due: datetime | None = None  # when the page in hand will be finished
        self.gone = False
        self._form: Fields = {}

    def take_tests(self) -> None:
        """Take each test on offer, for as long as the site offers it."""
        while test := re.search(r'href="(/tests/\w+)"', self.browser.get("/").text):
            self._start(f"{test[1]}/start")
            as_page = "<iframe" in self.browser.get(test[1]).text
            _ok(self.browser.post(test[1], data=self.person.answer_test(as_page=as_page)))

    def accept(self, now: datetime) -> bool:
        """Start on the next HIT, if there is one for them."""
        place = self._start("/accept")
        if "/assignments/" not in place:
            return False
        assignment_id = place.rpartition("/")[2]
        if self.pages == self.person.quits_after:
            self.gone = True
            return False
        if self.pages == 0:
            self._load_page(place)
        answers, seconds = self.person.answer_page(self._hit_of(assignment_id))
        self._form = {"assignmentId": [assignment_id], **answers}
        self.due = now + timedelta(seconds=seconds)
        return True

    def submit(self) -> None:
        reply = self.browser.post(_SUBMIT, data=self._form)
        if reply.status_code != HTTPStatus.CONFLICT:  # their time ran out, as a real worker's may
            _ok(reply)
        self.pages = self.pages + 1
        self.due = None

    def _load_page(self, place: str) -> None:
        """Load an assignment's page and its frame. A person reads nothing from them, so once is enough as a check."""
        if frame := re.search(r'<iframe[^>]* src="([^"]+)"', _ok(self.browser.get(place)).text):
            _ok(self.browser.get(unescape(frame[1])))

    def _hit_of(self, assignment_id: str) -> str:
        with self.browser.site.market.transaction(write=False) as tx:
            return tx.need(StoredAssignment, assignment_id).hit_id

    def _start(self, path: str) -> str:
        """Start on work or a test, after any practice that comes first. Return where the site then sends them."""
        place = _ok(self.browser.post(path)).headers.get("location", "")
        while practice := re.match(r"/practice/(\w+)", place):
            _ok(self.browser.get(place))
            _ok(self.browser.post(_SUBMIT, data={"assignmentId": practice[1]}))
            place = _ok(self.browser.post(path)).headers.get("location", "")
        return place


class Crowd:
    """Everyone works at once: the clock jumps from one submission to the next."""

    def __init__(self, visitors: Sequence[Visitor], clock: Clock) -> None:
        self._visitors, self._clock = visitors, clock
        self._tested = False

    def work(self, seconds: float) -> None:
        end = self._clock.now() + timedelta(seconds=seconds)
        for visitor in self._visitors:
            if not self._tested:
                visitor.take_tests()
            if not visitor.due and not visitor.gone:
                visitor.accept(self._clock.now())
        self._tested = True
        while busy := [(v.due, n) for n, v in enumerate(self._visitors) if v.due and v.due <= end]:
            due, index = min(busy)
            self._clock.sleep((due - self._clock.now()).total_seconds())
            self._visitors[index].submit()
            self._visitors[index].accept(due)
        self._clock.sleep((end - self._clock.now()).total_seconds())


def join(person: Person, link: str, site: DirectSite) -> Visitor:
    """Follow an invitation and consent."""
    browser = Browser(site, link)
    _ok(browser.post(link, data={"consent": "yes"}))
    return Visitor(person, browser)


def invited(market: Market, people: Sequence[Person]) -> Crowd:
    """Invite `people` to a market, and return them as a crowd."""
    site = DirectSite(market)
    visitors = []
    for person in people:
        invite = invitations.invite(market, person.country, name=person.name, history=person.history)
        visitors.append(join(person, invite.link, site))
    return Crowd(visitors, market.clock)


class Pacing:
    """How long a crowd works between two polls.

    A poll costs time in step with the study's size, so polls come ever less often. The first come soon, so that
    careless workers are found while most of the work is still to do.
    """

    def __init__(self, seconds_per_page: float) -> None:
        self._seconds_per_page = seconds_per_page
        self._longest = max(_FIRST_INTERVAL, seconds_per_page)
        self._shortest = _FIRST_INTERVAL
        self._answered: int | None = None

    def next_interval(self, answered: int, awaited: int) -> float:
        """Return the seconds until the next poll, given the pages that are in and those that are on order."""
        if answered == self._answered:  # someone's time is running out, or nobody is left to work
            self._shortest = min(2 * self._shortest, _LONGEST_IDLE_INTERVAL)
        else:
            self._shortest = _FIRST_INTERVAL
        self._answered = answered
        interval = max(self._shortest, min(self._longest, round(awaited * self._seconds_per_page)))
        self._longest = round(self._longest * _INTERVAL_GROWTH)
        return interval


def _ok(reply: SiteReply) -> SiteReply:
    if reply.status_code >= HTTPStatus.BAD_REQUEST:
        raise ServiceError(f"The worker site answered a simulated worker with {reply.status_code}: {reply.text}")
    return reply
