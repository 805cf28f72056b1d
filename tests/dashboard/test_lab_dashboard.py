"""The dashboard of a lab study in which two colleagues have finished and disagree."""

import io
import logging
import re
import zipfile
from datetime import timedelta
from urllib.parse import urlsplit

import httpx
import pandas as pd
import pytest

import crowdjury
from crowdjury.market import embedded
from crowdjury.orchestrator.overview.finish import expected_finish
from crowdjury.orchestrator.status import status_of
from crowdjury.orchestrator.store.tables import Adjudication, Amendment, Assignment, Worker
from crowdjury.orchestrator.targets import open_run
from tests.dashboard.researcher import dashboard_of, outputs_on
from tests.lab.colleagues import MARKET_WORDS, Colleague, market_of, new_lab, open_lab, pages_by_id
from tests.market.browsing import serious_violations

MARKUP = "<img src=x onerror=alert(1)>"
OUTPUTS = pd.DataFrame(
    [(f"item {i}", system, f"text {i}.{n} {MARKUP}") for i in range(4) for n, system in enumerate(("alpha", "beta"))],
    columns=["item", "system", "output"],
)
PAGES = ("", "people", "outputs", "adjudication", "results", "results?anyway")


def work(folder, link, rejects, pages=4, flags=None):
    person, units = Colleague(link), pages_by_id(folder)
    for hit in person.pages()[:pages]:
        answers = {f"r{n}f0": "no" if rejects(unit.outputs[0].text) else "yes" for n, unit in enumerate(units[hit])}
        assignment = person.accept(hit=hit)
        assert person.submit(assignment, **answers).status_code == 200
        if units[hit][0].item.name == flags:
            person.post(f"/assignments/{assignment}/note", data={"comment": f"Cut off? {MARKUP}", "flagged": "yes"})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Ann accepts everything and <b>bob</b> rejects beta's outputs for items 0 to 2, which are then tied."""
    folder = new_lab(tmp_path_factory.mktemp("dashboard") / "study", frame=OUTPUTS)
    try:
        links = open_lab(folder, "ann", "<b>bob</b>")
        work(folder, links["ann"], lambda text: False, flags="item 2")
        work(folder, links["<b>bob</b>"], lambda text: re.match(r"text [012]\.1", text))
        with dashboard_of(folder) as researcher:
            yield folder, researcher, links
    finally:
        embedded.stop(market_of(folder))


def stored(folder):
    store = open_run(folder, read_only=True)
    return [[row.model_dump() for row in store.rows(table)] for table in (Worker, Amendment, Adjudication)]


def test_without_the_secret_nothing_is_shown_or_changed(study, caplog):
    folder, researcher, links = study
    caplog.set_level(logging.DEBUG, "uvicorn")
    address, before = urlsplit(str(researcher.base_url)), stored(folder)
    root, secret, token = f"http://{address.netloc}", address.path.strip("/"), links["ann"].rpartition("/")[2]
    unit = researcher.page("adjudication").xpath("//input[@name='unit']/@value")[0]
    form = {"person": "ann", "name": "ann", "unit": unit, "question": 0, "answer": "no"}
    reads = (*PAGES, "person", "report.html", "report.zip", "export.zip", "dashboard.css")
    refusals = set()
    with httpx.Client(base_url=root, cookies={"secret": secret, "worker": token}) as stranger:
        for prefix in ("", f"/{secret[:-1]}", f"/{secret}0", f"/{token}", f"/join/{token}", "/é", f"/x/{secret}"):
            replies = [stranger.get(f"{prefix}/{path}") for path in reads]
            replies += [stranger.post(f"{prefix}/{path}", data=form) for path in ("keep", "exclude", "drop", "settle")]
            replies.append(stranger.post(f"{prefix}/invite", data={"name": "eve"}))
            refusals |= {(reply.status_code, reply.text) for reply in replies}
    assert refusals == {(404, "Open the link that `crowdjury dashboard` printed. It is new at each start.")}
    assert researcher.get("", headers={"Host": f"example.org:{address.port}"}).status_code == 404
    market = links["ann"].partition("/join")[0]
    for origin in (market, "null"):
        assert researcher.post("exclude", data=form, headers={"Origin": origin}).status_code == 403
    assert researcher.get("exclude", params=form).status_code == 405
    assert stored(folder) == before

    assert httpx.get(f"{market}/{secret}/").status_code == 404  # the workers' port has no dashboard
    assert str(researcher.get(f"{root}/{secret}").url) == f"{root}/{secret}/"
    for reply in map(researcher.get, (*PAGES, "missing", "people/")):
        assert secret not in reply.text + str(reply.headers)
        assert "set-cookie" not in reply.headers
    assert secret not in "".join(record.getMessage() for record in caplog.records if record.name != "httpx")


def test_pages_show_the_work_as_text(study):
    _, researcher, links = study
    assert "8 of 8 pages answered" in researcher.text("")
    assert not MARKET_WORDS.findall(" ".join(map(researcher.text, PAGES)))
    rows = [[cell.text_content().strip() for cell in row] for row in researcher.page("people").xpath("//tbody/tr")]
    assert [(row[0], row[1], row[3]) for row in rows] == [("ann", "4 of 4", "62"), ("<b>bob</b>", "4 of 4", "62")]
    assert researcher.page("people").xpath("//input[@readonly]/@value") == list(links.values())

    def found(query):
        return sorted(text.removesuffix(f" {MARKUP}") for text in outputs_on(researcher.page(f"outputs?{query}")))

    assert len(found("")) == 8
    assert found("only=disputed") == ["text 0.1", "text 1.1", "text 2.1"]
    assert found("system=alpha&words=ITEM+3.") == ["text 3.0"]
    assert found("words=nothing") == found("system=gamma") == []
    assert found("only=flagged") == found("only=commented") == found("words=cut+off") == ["text 2.0", "text 2.1"]
    assert f"flagged ann, on this page: Cut off? {MARKUP}" in researcher.text("outputs?only=flagged")
    assert "<b>bob</b>: No" in researcher.text("outputs?words=0.1&page=-3")
    assert not any(researcher.page(path).xpath("//img | //bdi/b") for path in PAGES)


def test_in_a_browser_the_secret_stays_out_of_referrers_and_every_page_is_accessible(study, browser):
    _, researcher, _ = study
    page, requests = browser.new_page(viewport={"width": 360, "height": 640}), []
    page.on("request", lambda request: requests.append(request))
    page.goto(link := str(researcher.base_url))
    for name in ("Progress", "People", "ann", "Outputs", "Adjudication", "Results"):
        page.get_by_role("link", name=name, exact=True).click()
        page.get_by_role("heading", name=name, level=1).wait_for()
        page.wait_for_load_state()
        assert serious_violations(page) == []
        assert page.evaluate("[document.documentElement.scrollWidth, document.cookie]") == [360, ""]
    page.get_by_role("link", name="Adjudication").click()
    page.locator(".question.current").wait_for()
    page.keyboard.press("n")
    page.locator("#task:has([value=no]:checked) #submit:enabled").wait_for()
    assert all(request.url.startswith(link) for request in requests)
    assert {request.headers.get("referer") for request in requests} == {None, link[: link.index("/", 8) + 1]}


def test_settling_changes_the_table_and_not_the_votes_or_the_agreement(study, tmp_path):
    folder, researcher, _ = study
    before = crowdjury.report(folder)
    assert not re.search("alpha|beta|ann|bob", researcher.get("adjudication").text)
    assert researcher.queues() == [3, 0, 0]
    for bad in ({}, {"answer": "maybe"}, {"answer": "no", "unit": "0"}, {"answer": "no", "question": "1"}):
        with pytest.raises(httpx.HTTPStatusError, match="400"):
            researcher.settle("undecided", **bad)
    for answer in ("no", "yes", "yes"):
        researcher.settle("undecided", answer=answer)
    researcher.settle("settled", withdraw="")
    changed = researcher.settle("settled", answer="no")
    assert researcher.queues() == [1, 0, 2]
    assert "settled as No" in researcher.text(f"outputs?words={changed[0].split()[1]}")

    report = crowdjury.report(folder)
    beta = report.systems.set_index("system").loc["beta"]
    assert (beta["count"], beta["n"], beta["undecided"]) == (1, 3, 1)
    assert report.agreement.equals(before.agreement)
    assert report.workers.equals(before.workers)
    said = "Of 3 outputs with split votes, the researcher settled 2, on a page that hides the system: 2 had no verdict."
    assert said in " ".join(report.notes)
    assert said in researcher.text("results")
    assert "33.33" in researcher.text("results")
    assert said in researcher.get("report.html").text

    bundle = zipfile.ZipFile(io.BytesIO(researcher.get("export.zip").content))
    assert not re.search(rb"\bann\b|bob", b"".join(map(bundle.read, bundle.namelist())))
    bundle.extractall(tmp_path)
    assert crowdjury.analyze(tmp_path).text() == report.text()
    assert pd.read_csv(tmp_path / "verdicts.csv")["adjudicated"].sum() == 2


def test_inviting_dropping_and_excluding(folder):
    links = open_lab(new_lab(folder, 5, lab__people_per_page=1, lab__shared=0.0), "ann")
    work(folder, links["ann"], lambda text: False, pages=3)
    store = open_run(folder)
    crowdjury.status(folder)
    finish = expected_finish(store, status_of(store))
    begun, now = min(done.accepted_at for done in store.rows(Assignment)), store.clock.now()
    assert abs(finish.at - (now + (now - begun) * 2 / 3)) < timedelta(seconds=2)

    with dashboard_of(folder) as researcher:
        assert "People can work now." in researcher.text("")
        assert "100.00" not in researcher.text("results")
        assert "100.00" in researcher.text("results?anyway")
        assert "cannot be a name" in researcher.post("invite", data={"name": "bob, cat"}).text
        (link,) = re.findall(r'readonly value="(.*?)"', researcher.post("invite", data={"name": "bob"}).text)
        assert len(Colleague(link).pages()) == 2
        assert "Too few pages are in from bob" in researcher.text("")

        ann, bob = (person.pseudonym for person in crowdjury.status(folder).team)
        assert "excluded" in researcher.post("exclude", data={"person": ann, "reason": "a trial"}).text
        assert crowdjury.status(folder).votes == 0
        researcher.post("keep", data={"person": ann})
        assert crowdjury.status(folder).votes == 6
        assert "dropped out" in researcher.post("drop", data={"person": bob, "name": "bob"}).text
        assert [(person.done, person.pages) for person in crowdjury.status(folder).team] == [(3, 5), (0, 0)]
        assert "a trial" in researcher.text("")
