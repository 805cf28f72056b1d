"""Colleagues at work in Chromium, through a changed answer, a correction, a drop-out and a crash."""

import re
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect

import crowdjury
from tests.lab.colleagues import MARKET_WORDS, market_of, new_lab
from tests.market.browsing import press_submit, serious_violations, settle, task_frame
from tests.study.lab import edit

SYSTEMS = ("alpha", "beta")  # an output's text ends in its system's place here


class Person:
    """Someone in a browser of their own, who keeps their own count of what they last said about each text."""

    def __init__(self, browser, link, rejects, **screen):
        self.page, self.rejects, self.said = browser.new_context(**screen).new_page(), rejects, {}
        self.page.set_default_timeout(60_000)
        self.page.goto(link)
        self.page.get_by_role("checkbox").check()
        self.click("Agree and start")
        self.click("Start")

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def at(self, number):
        self.page.locator("#progress", has_text=re.compile(f"^{number} of 3$")).wait_for()
        frame = task_frame(self.page)
        assert not MARKET_WORDS.findall(self.page.inner_text("body") + frame.inner_text("body"))
        return frame

    def shown(self, frame):
        rows = frame.locator(".row").all()
        return {re.search(r"text \d\.\d", row.inner_text())[0]: row for row in rows}

    def answer(self, number):
        frame = self.at(number)
        for text, row in self.shown(frame).items():
            self.said[text] = not self.rejects(text)
            row.locator(f"label:has([value={'yes' if self.said[text] else 'no'}])").click()
        before = self.page.url
        press_submit(frame)
        self.page.wait_for_url(lambda url: url != before)

    def flag(self, number, comment):
        self.at(number)
        self.page.get_by_text("Comment or flag").click()
        self.page.get_by_label("Your comment").fill(comment)
        self.page.get_by_label("Flag this page").check()
        self.click("Save")
        expect(self.page.locator("#remark summary")).to_contain_text("Flagged", timeout=60_000)


def count_by_hand(people):
    """Return each system's accepted, rejected and tied outputs."""
    margins, table = defaultdict(int), {system: Counter() for system in SYSTEMS}
    for person in people:
        for text, accepted in person.said.items():
            margins[text] += 1 if accepted else -1
    for text, margin in margins.items():
        table[SYSTEMS[int(text[-1])]]["tied" if margin == 0 else "accepted" if margin > 0 else "rejected"] += 1
    return table


def kill_site(folder):
    (site,) = (
        p
        for p in psutil.Process().children()
        if p.status() != psutil.STATUS_ZOMBIE and str(market_of(folder)) in p.cmdline()
    )
    site.kill()
    site.wait()


@contextmanager
def dashboard_until_killed(page, folder):
    command = [sys.executable, "-m", "crowdjury", "dashboard", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(process.stdout.readline().strip())
            yield
        finally:
            process.kill()


def settle_tie(page, key, left):
    page.get_by_role("link", name="Adjudication").click()
    page.get_by_role("link", name=f"No verdict {left}").wait_for()
    page.wait_for_load_state()
    assert not re.search("|".join(SYSTEMS), page.content())
    page.keyboard.press(key)
    page.keyboard.press("Enter")
    page.get_by_role("link", name=f"No verdict {left - 1}").wait_for()


@pytest.mark.slow
def test_a_colleague_changes_an_answer_and_flags_a_page_and_a_crash_loses_neither(browser, folder):
    link = crowdjury.lab(new_lab(folder, 3), "ann").links["ann"]
    ann = Person(browser, link, lambda text: True, viewport={"width": 360, "height": 640})
    ann.answer(1)
    ann.click("Back")
    expect(ann.at(1).locator("[value=no]:checked")).to_have_count(2)
    ann.rejects = lambda text: False
    ann.answer(1)
    ann.flag(2, "=Is this <b>cut</b> off?")
    assert serious_violations(ann.page) == []

    kill_site(folder)
    record = crowdjury.record(folder)
    assert (record.votes["label"].tolist(), record.revisions["value"].tolist()) == ([1, 1], [False, False])
    assert record.notes[["flagged", "comment"]].to_numpy().tolist() == [[True, "=Is this <b>cut</b> off?"]]


@pytest.mark.slow
def test_the_table_equals_a_count_by_hand(browser, folder):
    new_lab(folder, 3, page__instructions="Judge eahc response.")
    links = crowdjury.lab(folder, "ann", "bob", "cat").links
    ann = Person(browser, links["ann"], lambda text: True)
    bob = Person(browser, links["bob"], lambda text: text.endswith("1"), viewport={"width": 360, "height": 640})
    cat = Person(browser, links["cat"], lambda text: True)
    for person in (ann, bob, cat):
        person.answer(1)

    edit(folder, "eahc", "each")
    crowdjury.lab(folder, drop=["cat"])
    ann.click("Back")
    frame = ann.at(1)
    expect(frame.locator("#instructions")).to_contain_text("Judge each response.")
    expect(frame.locator("[value=no]:checked")).to_have_count(2)
    frame.locator("[value=yes]").first.evaluate("option => option.click()")
    expect(ann.page.locator("#status")).to_contain_text("nothing has been sent yet")
    ann.rejects = lambda text: False
    ann.answer(1)

    bob.flag(2, "=Is this <b>cut</b> off?")
    assert serious_violations(bob.page) == []
    bob.answer(2)
    ann.answer(2)
    ann.at(3)
    settle(bob.page)

    kill_site(folder)
    assert crowdjury.status(folder).votes == sum(len(person.said) for person in (ann, bob, cat)) == 10
    assert crowdjury.lab(folder).links == links
    ann.answer(3)
    bob.page.goto(links["bob"])  # coming back
    expect(bob.page.locator("#progress")).to_contain_text("You have done 2 of 3.")
    assert serious_violations(bob.page) == []
    bob.click("Continue")
    bob.answer(3)

    by_hand = count_by_hand([ann, bob, cat])
    assert by_hand == {"alpha": {"accepted": 3}, "beta": {"rejected": 1, "tied": 2}}
    record, report = crowdjury.record(folder), crowdjury.report(folder)
    assert {row.system: row.score for row in report.systems.itertuples()} == {"alpha": 100, "beta": 0}
    verdicts = report.evaluations[0].results.verdicts
    found = verdicts["label"].map({1: "accepted", 0: "rejected"}).fillna(verdicts["status"])
    assert {system: Counter(theirs) for system, theirs in found.groupby(verdicts["system"])} == by_hand
    assert record.revisions["value"].tolist() == [False, False]
    assert record.notes[["flagged", "comment"]].to_numpy().tolist() == [[True, "=Is this <b>cut</b> off?"]]
    assert [text[text.rindex("(") :] for text in record.amendments] == ["(after 6 votes)."] * 2

    researcher = browser.new_page()
    researcher.set_default_timeout(60_000)
    with dashboard_until_killed(researcher, folder):
        settle_tie(researcher, "y", left=2)
    with dashboard_until_killed(researcher, folder):
        settle_tie(researcher, "n", left=1)
        researcher.get_by_role("link", name="Results").click()
        # Of beta's three outputs, the votes rejected one, and the researcher accepted one and rejected one.
        rows = researcher.locator(".table3 tbody tr")
        expect(rows).to_contain_text([re.compile("alpha.*100.00"), re.compile("beta.*33.33")], timeout=60_000)
    settled = crowdjury.report(folder)
    assert settled.systems[["system", "count", "n"]].to_numpy().tolist() == [["alpha", 3, 3], ["beta", 1, 3]]
    assert settled.agreement.equals(report.agreement)
