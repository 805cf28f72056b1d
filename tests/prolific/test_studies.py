"""Whole studies through the stand-in: rehearsed, and live with a background market and a real browser."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import crowdjury
from crowdjury.analysis.report.prose.sentences import methods
from crowdjury.api import prolific
from crowdjury.api.market import opened
from crowdjury.cli import main
from crowdjury.cli.market import recruit
from crowdjury.clock import Clock
from crowdjury.errors import CrowdjuryError, StudyError
from crowdjury.market import embedded
from crowdjury.market.prolific import recruiter
from tests.market.browsing import task_frame
from tests.prolific.scene import TOKEN
from tests.report.claims import MONEY, Claims
from tests.study.lab import TEST, edit, new_study, outputs, scores, votes_per_output

PROLIFIC = {"live__recruiter": "prolific", "workers__test": TEST}


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "study"
    embedded.stop(tmp_path / "study" / ".crowdjury" / "live")


def rehearsed(folder):
    with opened(db=embedded.database(folder / ".crowdjury" / "simulated")) as market:
        return prolific.status(market)


@pytest.mark.parametrize("task", ["write", pytest.param("accept", marks=pytest.mark.slow)])
def test_both_studies_of_the_paper_complete_in_a_rehearsal(folder, api, task):
    new_study(folder, outputs(3), task, simulate__accuracy=[1, 1], simulate__dropout=0.1, **PROLIFIC)
    status = crowdjury.run(folder, simulate=True)
    assert (status.state, status.reconciled, votes_per_output(folder)) == ("done", True, {3})
    assert scores(folder).items() >= {"alpha": 100, "beta": 80}.items()
    result = rehearsed(folder)
    (study,) = result.studies.itertuples()
    assert (study.status, study.charged, study.reconciled) == ("COMPLETED", status.spent, True)
    assert set(result.sittings["step"]) == {"settled"} and {"done", "failed"} <= set(result.sittings["outcome"])
    assert status.rewards.cents < status.spent.cents <= status.cap.cents
    claims, sittings = Claims(folder), result.sittings
    idle = sittings[(sittings["hits"] == 0) & (sittings["paid"].map(lambda paid: paid.cents) > 0)]
    assert claims.figures(f"{MONEY} for (\\d+) (?:people|person) who submitted no page") == [
        sum(paid.cents for paid in idle["paid"]),
        len(idle),
    ]
    full = max(paid.cents for paid in sittings.loc[sittings["outcome"] == "done", "paid"])
    assert claims.figures(f"a full one was offered at {MONEY}") == [full] and "for each page" not in claims.text
    assert status.rewards.cents == sum(paid.cents for paid in sittings["paid"])
    assert not api.calls  # a rehearsal has a stand-in of its own, whatever the environment says


def test_a_run_pauses_at_its_cap_resumes_and_tops_up_on_what_was_really_paid(folder):
    settings = {"pay__hourly_target": "200", "pay__reward": "0.10", "pay__cap": "3.41", "simulate__accuracy": [1, 1]}
    new_study(folder, outputs(2), **settings, **PROLIFIC)
    # The cap covers three sittings, but not the person who fails the test as well.
    with pytest.raises(StudyError, match="Out of funds"):
        crowdjury.run(folder, simulate=True)
    edit(folder, 'cap = "3.41"', 'cap = "100"')
    assert crowdjury.run(folder, simulate=True).state == "done"
    crowdjury.top_up(folder, confirm=True)
    result = rehearsed(folder)
    for sitting in result.sittings[result.sittings["hits"] > 0].itertuples():
        assert sitting.paid.cents == -(-sitting.seconds * 200_00 // 3600)
    assert crowdjury.status(folder).spent == result.studies["charged"].item()


def until(market, condition):
    """Take the recruiter's steps, sooner than the served market would, until `condition` holds."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        recruiter.step(market)
        time.sleep(0.05)


def take_part(browser, api):
    """Take a place on the stand-in's page, consent, and do the one HIT."""
    page = browser.new_page()
    page.goto(api.url)
    page.get_by_role("button", name="Take part").click()
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Agree and start").click()
    page.get_by_role("button", name="Start working").click()
    task = task_frame(page)
    for no in task.get_by_label("Not acceptable").all():
        no.check()
    task.get_by_role("button", name="Submit").click()
    page.get_by_role("heading", name="All done").wait_for()
    return page


def recruit_command(*arguments):
    result = CliRunner().invoke(recruit.app, [*map(str, arguments), "--live"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.slow
def test_a_live_run_in_chromium_is_stamped_as_a_rehearsal_and_its_totals_follow_a_settlement(folder, api, browser):
    api.state.clock, api.state.delay = Clock(), 0
    few = {"collect__votes": 2, "quality__min_seconds_per_answer": 0, "workers__test": False}
    new_study(folder, outputs(1, ["alpha"], each=2), live__recruiter="prolific", **few)
    quotes = []
    with pytest.raises(CrowdjuryError):
        crowdjury.run(folder, live=True, confirm=quotes.append)
    assert "in fees and VAT" in quotes[0] and not api.state.studies

    crowdjury.publish(folder, live=True, confirm=True)
    with opened(folder, live=True) as market, ThreadPoolExecutor(1) as pool:
        until(market, lambda: any(study.status == "ACTIVE" for study in api.state.studies.values()))
        with take_part(browser, api) as page:
            page.get_by_role("link", name="Go back to Prolific").click()
            expect(page.get_by_role("status")).to_contain_text("AWAITING REVIEW")
        take_part(browser, api).close()
        (study,) = api.state.studies.values()
        late = study.submissions[-1]
        late.status = "TIMED-OUT"  # they never went back, so the operator has to decide
        run = pool.submit(crowdjury.run, folder, live=True, confirm=True)
        until(market, run.done)
    status = run.result()
    assert [submission.status for submission in study.submissions] == ["APPROVED", "TIMED-OUT"]
    assert scores(folder) == {"alpha": 0} and "is still owed" in methods(*crowdjury.report(folder).evaluations)

    recruit_command("settle", late.id, folder, "--pay")
    claims = Claims(folder)
    assert claims.status.spent.cents == api.state.charged > status.spent.cents  # by the fee on the bonus
    assert claims.cost["Of the total, still owed"] == "$0.00" and "still owed" not in claims.text

    assert (status.origin, claims.report.stamp) == ("sandbox", "SANDBOX")
    assert "came through a stand-in for Prolific" in claims.text
    assert CliRunner().invoke(main.app, ["report", str(folder)]).exit_code == 0
    for path in [*(folder / "report").glob("[!.]*"), *(folder / "export").iterdir()]:
        content = path.read_bytes()
        has_rows = len(content.splitlines()) > 1
        assert (b"sandbox" in content.lower() or not has_rows) and b"through Prolific" not in content, path.name
    assert "as in Prolific's accounts" in recruit_command("status", folder)
    assert not [path for path in folder.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
