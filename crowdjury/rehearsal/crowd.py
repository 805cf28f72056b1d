"""Simulated people at work on the worker site, over HTTP and on a virtual clock."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from html import unescape

import httpx

from crowdjury.clock import Clock
from crowdjury.rehearsal.person import Person


class Visitor:
    """One person's browser."""

    def __init__(self, person: Person, browser: httpx.Client) -> None:
        self.person, self.browser = person, browser
        self.pages = 0
        self.due: datetime | None = None  # when the page in hand will be finished
        self.gone = False
        self._form: dict[str, str] = {}

    def take_tests(self) -> None:
        """Take each test on offer, for as long as the site offers it."""
        while test := re.search(r'href="(/tests/\w+)"', self.browser.get("/").text):
            self.browser.post(f"{test[1]}/start")
            _ok(self.browser.post(test[1], data=self.person.answer_test(self.browser.get(test[1]).text)))

    def accept(self, now: datetime) -> bool:
        """Start on the next HIT, if there is one for them."""
        place = _ok(self.browser.post("/accept")).headers.get("location", "")
        frame = "/assignments/" in place and re.search(r'<iframe[^>]* src="([^"]+)"', self.browser.get(place).text)
        if not frame:
            return False
        if self.pages == self.person.quits_after:
            self.gone = True
            return False
        task = _ok(self.browser.get(unescape(frame[1])))
        answers, seconds = self.person.answer_page(task.text)
        self._form = {"assignmentId": task.url.params["assignmentId"], **answers}
        self.due = now + timedelta(seconds=seconds)
        return True

    def submit(self) -> None:
        reply = self.browser.post("/mturk/externalSubmit", data=self._form)
        if reply.status_code != httpx.codes.CONFLICT:  # their time ran out, as a real worker's may
            _ok(reply)
        self.pages, self.due = self.pages + 1, None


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


def join(person: Person, link: str, transport: httpx.BaseTransport) -> Visitor:
    """Follow an invitation and consent."""
    browser = httpx.Client(base_url=httpx.URL(link).join("/"), transport=transport, timeout=120, trust_env=False)
    _ok(browser.post(link, data={"consent": "yes"}))
    return Visitor(person, browser)


def _ok(reply: httpx.Response) -> httpx.Response:
    return reply.raise_for_status() if reply.is_error else reply
