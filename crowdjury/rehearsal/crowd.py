"""Simulated people at work on the worker site, on a virtual clock."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from html import unescape
from http import HTTPStatus
from urllib.parse import parse_qs, urlsplit

from crowdjury.clock import Clock
from crowdjury.errors import ServiceError
from crowdjury.market import people as invitations
from crowdjury.market.direct import DirectSite
from crowdjury.market.store import Market
from crowdjury.rehearsal.browser import Browser, Reply
from crowdjury.rehearsal.person import Fields, Person

_FIRST_INTERVAL, _INTERVAL_GROWTH = 30.0, 1.5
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
        frame = re.search(r'<iframe[^>]* src="([^"]+)"', self.browser.get(place).text)
        if not frame:
            return False
        if self.pages == self.person.quits_after:
            self.gone = True
            return False
        address = unescape(frame[1])
        if not self.pages:  # they know a page by its HIT, so loading one shows only that the site serves them
            _ok(self.browser.get(address))
        task = parse_qs(urlsplit(address).query)
        answers, seconds = self.person.answer_page(task["hitId"][0])
        self._form = {"assignmentId": task["assignmentId"], **answers}
        self.due = now + timedelta(seconds=seconds)
        return True

    def submit(self) -> None:
        reply = self.browser.post(_SUBMIT, data=self._form)
        if reply.status_code != HTTPStatus.CONFLICT:  # their time ran out, as a real worker's may
            _ok(reply)
        self.pages, self.due = self.pages + 1, None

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
    site, visitors = DirectSite(market), []
    for person in people:
        invite = invitations.invite(market, person.country, name=person.name, history=person.history)
        visitors.append(join(person, invite.link, site))
    return Crowd(visitors, market.clock)


def paced(work: Callable[[float], None], seconds_per_page: float) -> Callable[[int], None]:
    """Return a function that lets a crowd work until the next poll, given how many pages are awaited.

    A poll costs time in step with the study's size, so polls come ever less often. The first come soon, so that
    careless workers are found while most of the work is still to do.
    """
    longest = max(_FIRST_INTERVAL, seconds_per_page)

    def work_on(awaited: int) -> None:
        nonlocal longest
        work(max(_FIRST_INTERVAL, min(longest, round(awaited * seconds_per_page))))
        longest = round(longest * _INTERVAL_GROWTH)

    return work_on


def _ok(reply: Reply) -> Reply:
    if reply.status_code >= HTTPStatus.BAD_REQUEST:
        raise ServiceError(f"The worker site answered a simulated worker with {reply.status_code}: {reply.text}")
    return reply
