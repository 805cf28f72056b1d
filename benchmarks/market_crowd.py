"""Real market processes and plain HTTP workers, for the market's benchmarks."""

import html
import re
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from crowdjury.market import people
from crowdjury.market.pay import accounts
from crowdjury.market.requester.endpoint import perform
from crowdjury.market.store import Market
from crowdjury.protocol.questions import wrap_html

QUESTIONS = [f"q{n}" for n in range(10)]
_ROWS = "".join(
    f"<fieldset><legend>Is output {name} acceptable?</legend><label><input type=radio name={name} value=yes> Yes"
    f"</label><label><input type=radio name={name} value=no> No</label></fieldset>"
    for name in QUESTIONS
)
PAGE = wrap_html(f"<!DOCTYPE html><form method=post action=/mturk/externalSubmit>{_ROWS}<button>Submit</button></form>")
TERMS = {"Title": "Judge", "Description": "Ten outputs.", "Reward": "0.10", "AssignmentDurationInSeconds": 3600}
PATIENCE = 120


class Browser:
    """A keep-alive connection with one cookie: light enough to leave the cores to the server."""

    def __init__(self, port: int, *, patient: bool = False) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        self.patient = patient  # retries a dropped connection, as the work page does
        self.cookie = ""

    def send(self, path: str, body: str | None = None, kind: str = "application/x-www-form-urlencoded") -> str:
        """Return the page, or where it redirects to."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                headers = {"Cookie": self.cookie, "Content-Type": kind}
                self.connection.request("GET" if body is None else "POST", path, body and body.encode(), headers)
                reply = self.connection.getresponse()
                text = reply.read().decode()
                break
            except (OSError, HTTPException):
                self.connection.close()
                if not self.patient or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
        if reply.status >= 400:
            raise RuntimeError(f"{path} answered {reply.status}: {text[-300:]}")
        self.cookie = reply.getheader("set-cookie", self.cookie).partition(";")[0]
        return reply.getheader("location", text)


class Process:
    """A server on a loopback port, which `{port}` stands for in its command."""

    def __init__(self, command: list[str], folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.command, self.folder = [part.replace("{port}", str(self.port)) for part in command], folder

    def __enter__(self) -> "Process":
        with (self.folder / f"{self.port}.log").open("ab") as log:
            self.running = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        try:
            Browser(self.port, patient=True).send("/health")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error: object) -> None:
        self.running.kill()
        self.running.wait()


def market_process(db: str, folder: Path, *options: str) -> Process:
    return Process(
        [sys.executable, "-m", "crowdjury", "market", "serve", "--db", db, "--port", "{port}", *options], folder
    )


def publish(market: Market, count: int) -> None:
    """Open `count` more HITs of 3 assignments."""
    accounts.current_key(market, "lab")
    accounts.fund(market, count * 30)
    for start in range(0, count, 1000):
        with market.transaction() as tx:
            lab = accounts.find(tx, "lab").id
            hit = perform(tx, lab, "CreateHITType", TERMS) | {"LifetimeInSeconds": 86_400, "MaxAssignments": 3}
            for _ in range(min(1000, count - start)):
                perform(tx, lab, "CreateHITWithHITType", hit | {"Question": PAGE})


def join(market: Market, browser: Browser) -> Browser:
    browser.send(urlsplit(people.invite(market, "US").link).path, "consent=yes")
    return browser


def do_one(browser: Browser) -> str | None:
    """Make every request that a browser makes for one HIT, and return the assignment once it is acknowledged."""
    place = browser.send("/accept", "onward=yes")
    if not place.startswith("/assignments/"):
        return None
    browser.send(html.unescape(re.search(r'<iframe[^>]* src="([^"]+)"', browser.send(place))[1]))
    assignment = place.rpartition("/")[2]
    browser.send("/mturk/externalSubmit", urlencode({"assignmentId": assignment} | dict.fromkeys(QUESTIONS, "yes")))
    return assignment
