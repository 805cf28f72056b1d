"""What only a real browser can show: the sandbox around a task, answers that are never lost, and joining."""

import random
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from crowdjury.api.market import batch, batch_results
from crowdjury.market import overview, people
from crowdjury.market.screening.requirements import ADULT, LOCALE
from crowdjury.protocol.questions import wrap_html
from tests.market.browsing import SUBMIT, serious_violations, settle, task_frame, wander
from tests.market.stage import document, fields, requires, selection_question

PHONE = {"width": 360, "height": 640}
OLD_TEMPLATE = """<!DOCTYPE html><html><head>
<link href="https://s3.amazonaws.com/mturk-public/bs30/css/bootstrap.min.css" rel="stylesheet">
<script src='https://s3.amazonaws.com/mturk-public/externalHIT_v1.js'></script></head><body>
<form name='mturk_form' method='post' id='mturk_form' action='https://www.mturk.com/mturk/externalSubmit'>
<input type='hidden' value='' name='assignmentId' id='assignmentId'><textarea name='comment'></textarea>
<input type='checkbox' name='pick' value='A'><input type='checkbox' name='pick' value='B'>
<select name='size'><option>S<option>L</select><input type='submit' id='submitButton' value='Submit'></form>
<script>localStorage.setItem('seen', document.cookie); turkSetAssignmentID();</script></body></html>"""


# A long page whose rows come in another order at each load, and whose box is open only after a "no".
SURVEY = """<!DOCTYPE html><html lang="en"><title>Survey</title><form method="post" action="/mturk/externalSubmit">
<div style="height: 900px"><label><input type="radio" name="q1" value="yes"> Yes</label>
<label><input type="radio" name="q1" value="no"> No</label></div>
<div style="height: 900px"><label><input type="checkbox" name="q2" value="no" checked> Second</label></div>
<label>Why? <textarea name="why" disabled></textarea></label><button>Submit</button></form>
<script>const form = document.forms[0];
if (Math.random() < 0.5) form.prepend(form.children[1]);
form.oninput = () => { form.why.disabled = form.q1.value !== "no"; };</script>"""
EXTERNAL = b"""<form method=post><input name=assignmentId><textarea name=say></textarea><button>Go</button></form>
<script>const given = new URLSearchParams(location.search), form = document.forms[0];
form.action = given.get('turkSubmitTo') + '/mturk/externalSubmit';
form.assignmentId.value = given.get('assignmentId');</script>"""


@pytest.fixture
def new_page(browser, site):
    """Open a browser that nobody has used. No page may ask anything of a host other than loopback, or throw."""
    contexts, problems = [], []

    def check(request):
        if not request.url.startswith(("http://127.0.0.1", "http://localhost")):
            problems.append(request.url)

    def new_page(**options):
        context = browser.new_context(base_url=site.url, **options)
        contexts.append(context)
        context.on("request", check)
        context.on("weberror", lambda thrown: problems.append(thrown.error))
        return context.new_page()

    expect.set_options(timeout=15_000)
    yield new_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(new_page, site):
    """A worker who has joined."""
    return signed_in(new_page(), site)


@pytest.fixture
def external_question():
    class Task(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(EXTERNAL)

    with ThreadingHTTPServer(("127.0.0.1", 0), Task) as own:
        threading.Thread(target=own.serve_forever, args=[0.02], daemon=True).start()
        url = f"<ExternalURL>http://localhost:{own.server_port}/</ExternalURL><FrameHeight>0</FrameHeight>"
        yield document("ExternalQuestion", url)
        own.shutdown()


def signed_in(page, site):
    [(name, token)] = site.worker(name="rater-1").cookies.items()
    page.context.add_cookies([{"name": name, "value": token, "url": site.url}])
    return page


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name).click()


def told(page, text):
    page.get_by_role("status").filter(has_text=text).wait_for()


def reconnect(page, path):
    """Let requests to `path` through again, and have the page try at once instead of after its pause."""
    page.unroute(path)
    page.evaluate("dispatchEvent(new Event('online'))")


def send(task, text):
    task.locator("[name=say]").fill(text)
    task.get_by_role("button").press("Enter")  # a click can miss a frame that a background tab has not yet painted


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab, task_frame(tab)


def join(page, name):
    page.get_by_label("Your name").fill(name)
    page.get_by_role("checkbox").check()
    press(page, "Agree and start")


def start(page):
    page.goto("/")
    press(page, "Start working")
    return task_frame(page)


def answer_to(site, page, hit):
    page.wait_for_url("**/?notice=*")
    return fields(site.assignments(hit)[0])


def test_an_old_template_works_unchanged_and_the_next_hit_follows(site, page):
    first, second = site.hit(page=OLD_TEMPLATE), site.hit(page=OLD_TEMPLATE.replace("comment", "second"))
    page.goto("/")
    page.get_by_role("link", name="Preview").click()
    task = page.frame_locator("#task")
    expect(task.locator("#submitButton")).to_be_disabled()
    page.get_by_role("button", name="Accept this HIT").click()
    expect(page.get_by_role("timer")).to_contain_text("left")
    expect(task.locator("#submitButton")).to_be_enabled()
    expect(page.locator("#progress")).to_have_text("0 done, 1 to go")
    settle(page)
    page.keyboard.press("Tab")
    page.keyboard.type("typed at once")
    for box in task.locator("[name=pick]").all():
        box.check()
    task.locator("#submitButton").click()
    task.locator("[name=second]").fill("more")
    expect(page.locator("#progress")).to_have_text("1 done, last one")
    task.locator("form").evaluate("form => form.submit()")
    assert answer_to(site, page, second)["second"] == ["more"]
    assert fields(site.assignments(first)[0]) == {"comment": ["typed at once"], "pick": ["A|B"], "size": ["S"]}


@pytest.mark.parametrize("hits", [1, pytest.param(10, marks=pytest.mark.slow)])
def test_scrolling_reloading_and_cuts_never_make_the_stored_answer_differ_from_the_last_submitted(site, page, hits):
    rng = random.Random(0)
    for _ in range(hits):
        site.hit(page=SURVEY)
    start(page)
    for _ in range(hits):
        assignment_id, submitted = wander(page, rng, keys=("PageDown", "End", "Home"))
        assert fields(site.assignment(assignment_id)) == submitted


def test_a_correction_made_offline_is_the_answer_that_is_stored(site, page):
    hit = site.hit()
    task = start(page)
    page.context.set_offline(True)
    send(task, "first")
    told(page, "No connection")
    task.locator("[name=say]").fill("second")
    told(page, "Submit again")
    page.context.set_offline(False)
    page.reload()
    told(page, "Submit again")
    assert site.assignments(hit) == []
    task_frame(page).get_by_role("button").click()
    assert answer_to(site, page, hit) == {"say": ["second"]}


def test_a_second_tab_can_correct_answers_until_they_are_stored_and_is_told_after_that(site, page):
    first, second = site.hit(), site.hit()
    task = start(page)
    tab, other = second_tab(page)
    task.locator("[name=say]").fill("first")
    expect(other.locator("[name=say]")).to_have_value("first")
    page.context.set_offline(True)
    send(task, "first")
    told(tab, "No connection")
    send(other, "corrected")
    settle(tab)
    page.context.set_offline(False)
    for each in (page, tab):
        expect(each.locator("#progress")).to_contain_text("1 done")
    assert fields(site.assignments(first)[0]) == {"say": ["corrected"]}

    task, other = task_frame(page), task_frame(tab)
    send(task, "final")
    told(tab, "another tab")
    send(other, "too late")
    told(tab, "these changes were not saved")
    assert answer_to(site, page, second) == {"say": ["final"]}


def test_answers_left_waiting_by_a_closed_tab_are_sent_by_the_next_page(site, page):
    hit = site.hit()
    task = start(page)
    page.context.set_offline(True)
    send(task, "kept")
    told(page, "No connection")
    later = page.context.new_page()
    page.close()
    later.context.set_offline(False)
    later.goto(site.url)
    assert answer_to(site, later, hit) == {"say": ["kept"]}


def test_work_that_arrives_late_is_stored_if_its_place_is_free_and_otherwise_the_worker_is_told(site, page):
    free, taken = site.hit(), site.hit()
    start(page)
    for hit in (free, taken):
        task = task_frame(page)
        page.context.set_offline(True)
        send(task, "in time")
        told(page, "No connection")
        site.wait(601)
        if hit is taken:
            site.worker().work(say="someone else")
        page.context.set_offline(False)
        expect(page.locator("#progress")).to_contain_text("1 done")
    told(page, "someone else has taken it, so your answers were not saved")
    assert [fields(site.assignments(hit)[0])["say"] for hit in (free, taken)] == [["in time"], ["someone else"]]


def test_return_asks_first_and_a_draft_survives_taking_the_hit_again(site, page):
    hit = site.hit(page=OLD_TEMPLATE)
    task = start(page)
    task.locator("[name=comment]").fill("long thought")
    task.locator("[value=B]").check()
    task.locator("select").select_option("L")
    page.once("dialog", lambda question: question.dismiss())
    press(page, "Return HIT")
    settle(page)
    assert site.state(hit) == ("Unassignable", 0, 1, 0)
    page.once("dialog", lambda question: question.accept())
    press(page, "Return HIT")
    told(page, "You returned the HIT")
    start(page)
    site.wait(601)
    follow(page, "All work")
    start(page).locator("#submitButton").click()
    assert answer_to(site, page, hit) == {"comment": ["long thought"], "pick": ["B"], "size": ["L"]}


def test_a_hung_submit_says_so_and_the_next_page_waits_for_the_connection(site, page):
    first, second = site.hit(), site.hit()
    task, hung = start(page), []
    page.route(SUBMIT, lambda route: hung.append(route), times=1)
    for path in ("**/accept", "**/task/**"):
        page.route(path, lambda route: route.abort())
    send(task, "slow")
    told(page, "Sending your answers")
    expect(page.locator("#task")).to_have_js_property("inert", True)
    hung[0].continue_()
    told(page, "Your answers are saved. The next page will open")
    reconnect(page, "**/accept")
    told(page, "Waiting for a connection")
    reconnect(page, "**/task/**")
    send(page.frame_locator("#task"), "next")
    assert (answer_to(site, page, second), fields(site.assignments(first)[0])) == ({"say": ["next"]}, {"say": ["slow"]})


def test_neither_a_hotspots_page_nor_full_storage_loses_an_answer(site, page):
    hit = site.hit()
    page.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }")
    task = start(page)
    page.route(SUBMIT, lambda route: route.fulfill(body="Welcome to the station's network"))
    send(task, "first")
    told(page, "No connection. Your answers are kept")
    reconnect(page, SUBMIT)
    assert answer_to(site, page, hit) == {"say": ["first"]}


def test_a_typed_worker_id_is_stored_and_the_frames_own_parameters_are_not(site, page, tmp_path):
    (tmp_path / "id.html").write_text("""<form method=post><input name=workerId><button>Submit</button></form>
        <script>document.forms[0].action = '/mturk/externalSubmit' + location.search</script>""")
    batch(tmp_path / "id.html", db=site.market.path, reward="0.05")
    [hit] = site.mturk.list_hits()["HITs"]
    task = start(page)
    own_id = task.evaluate("turkGetParam('workerId')")
    task.locator("[name=workerId]").fill(own_id)
    task.get_by_role("button").click()
    assert answer_to(site, page, hit) == {"workerId": [own_id]}
    assert list(batch_results(db=site.market.path).table["Answer.workerId"]) == [own_id]


def test_a_task_can_neither_read_the_workers_things_nor_act_for_them(site, page):
    hit = site.hit()
    body = start(page).locator("body")
    seen = body.evaluate("""async () => {
        const tries = [() => parent.document.title, () => fetch('/earnings', {credentials: 'include'})];
        const id = turkGetParam('assignmentId');
        await fetch(`/assignments/${id}/return`, {method: 'POST', mode: 'no-cors', credentials: 'include'});
        const outcome = async (attempt) => { try { return String(await attempt()); } catch { return 'refused'; } };
        return [origin, ...await Promise.all(tries.map(outcome))];
    }""")
    assert (seen, site.state(hit)) == (["null", "refused", "refused"], ("Unassignable", 0, 1, 0))
    page.goto(site.url + page.locator("#task").get_attribute("src"))
    assert page.evaluate("origin") == "null"


def test_an_external_pages_answers_are_kept_while_the_market_is_unreachable(site, page, external_question):
    hit, text = site.hit(Question=external_question), 'from "outside" </script>😀'
    task = start(page)
    page.evaluate("""async () => {
        while (!(await navigator.serviceWorker.getRegistration("/mturk/externalSubmit"))?.active);
    }""")
    page.context.set_offline(True)
    send(task, text)
    told(page, "Your answers are kept")
    page.context.set_offline(False)
    assert answer_to(site, page, hit) == {"say": [text]}


def test_without_a_service_worker_an_external_page_submits_online_and_says_so_offline(
    site, new_page, external_question
):
    hit, page = site.hit(Question=external_question), signed_in(new_page(service_workers="block"), site)
    task = start(page)
    page.context.set_offline(True)
    send(task, "lost")
    told(page, "your answers did not arrive")
    page.context.set_offline(False)
    page.reload()
    send(task_frame(page), "again")
    assert answer_to(site, page, hit) == {"say": ["again"]}


def test_a_test_that_is_a_page_keeps_its_draft_and_is_handed_in_offline(site, page):
    site.hit(requires(site.test(Test=wrap_html(SURVEY)), "EqualTo", 100))
    page.goto("/")
    follow(page, "Take the test")
    press(page, "Start the test")
    task_frame(page).get_by_label("Yes").check()
    settle(page)
    page.reload()
    task = task_frame(page)
    assert (task.evaluate("origin"), serious_violations(page)) == ("null", [])
    page.context.set_offline(True)
    task.get_by_role("button").click()
    told(page, "No connection")
    page.context.set_offline(False)
    told(page, re.compile(r"Your score is 100\.\s+You qualify"))


def test_a_worker_passes_a_question_form_test_offline_and_answers_a_question_form_within_its_rules(site, page):
    two = selection_question("pick", "A", "B", "C", extra="<MinSelectionCount>2</MinSelectionCount>")
    hit = site.hit(requires(site.test(), "EqualTo", 100), Question=document("QuestionForm", two))
    page.goto("/")
    follow(page, "Take the test")
    press(page, "Start the test")
    page.locator("[name=q1][value=yes]").check()
    page.reload()
    page.context.set_offline(True)
    for answer in ("yes", "no"):
        page.locator(f"[name=q2][value={answer}]").check()
        press(page, "Submit answers")
        told(page, "No connection")
    page.context.set_offline(False)
    follow(page, "Go to open work")
    page.wait_for_url(site.url + "/")
    task = start(page)
    for choice in "AC":
        task.get_by_label(choice, exact=True).check()
        task.get_by_role("button").click()
    assert answer_to(site, page, hit) == {"pick": ["A", "C"]}


def members(site):
    return [invite.name for invite in people.invites(site.market) if invite.worker_id]


def test_joining_a_group_needs_a_name_and_a_double_click_takes_one_place(site, new_page):
    link, page = people.invite_group(site.market, "US", places=1).link, new_page()
    page.goto(link)
    join(page, "  ")
    expect(page.get_by_role("alert")).to_contain_text("Please give your name")

    def first_click(route):  # it reaches the market, but the second click cancels its reply, cookie and all
        route.fetch(max_redirects=0)
        page.context.clear_cookies()
        route.continue_()

    page.route(link, first_click, times=1)
    join(page, "rater-1")
    expect(page.locator("#link")).to_have_text(people.invites(site.market)[0].link)
    assert (members(site), people.invites(site.market)[1].joined) == (["rater-1"], 1)


def test_a_member_on_another_device_is_led_back_to_their_account(site, new_page):
    site.hit(MaxAssignments=2)
    link, laptop, phone = people.invite_group(site.market, "US").link, new_page(), new_page()
    laptop.goto(link)
    join(laptop, "Rater One")
    own_link = laptop.locator("#link").inner_text()
    send(start(laptop), "once")
    told(laptop, "Your answers are saved")
    phone.goto(link)
    join(phone, "rater  one")
    follow(phone, "Go back to my account")
    phone.get_by_label("Your personal link").fill(own_link)
    press(phone, "Sign in")
    expect(phone.locator("main")).to_contain_text("There is no work for you")
    assert members(site) == ["Rater One"]


def test_on_a_shared_computer_the_work_and_the_drafts_are_those_of_whoever_is_there(site, new_page):
    hit, page = site.hit(MaxAssignments=2), new_page()
    link = people.invite_group(site.market, "US").link
    page.goto(link)
    join(page, "rater-1")
    expect(page.get_by_role("button", name="Start working")).to_be_visible()
    start(page).locator("[name=say]").fill("private")
    settle(page)
    page.goto(link)
    expect(page.get_by_role("link", name="Continue as rater-1")).to_be_visible()
    follow(page, "I am someone else")
    join(page, "rater-2")
    expect(page.get_by_role("button", name="Start working")).to_be_visible()
    task = start(page)
    expect(task.locator("[name=say]")).to_have_value("")
    send(task, "second")
    assert answer_to(site, page, hit) == {"say": ["second"]}
    worker_ids = {invite.name: invite.worker_id for invite in people.invites(site.market)}
    assert site.assignments(hit)[0]["WorkerId"] == worker_ids["rater-2"]


def test_a_revoked_workers_hit_is_freed_and_they_are_told_why(site, page):
    hit = site.hit()
    task = start(page)
    people.revoke(site.market, people.invites(site.market)[0].worker_id)
    send(task, "revoked")
    told(page, "withdrawn or replaced your link")
    assert site.state(hit) == ("Assignable", 1, 0, 0)


@pytest.mark.parametrize(
    "audited", [("Before you start", "Open work", "Earnings"), pytest.param(None, marks=pytest.mark.slow)]
)
def test_every_page_fits_a_phone_and_has_no_serious_accessibility_fault(site, new_page, audited):
    """An audit takes a second, so the short form audits only a form, a list, a table and a task."""
    page, faults = new_page(viewport=PHONE), {}

    def look(heading):
        expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
        if page.locator("iframe").count():
            task_frame(page)
            box = page.locator("iframe").bounding_box()
            assert (box["width"], box["height"] > 0.85 * PHONE["height"]) == (PHONE["width"], True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), heading
        if audited is None or heading in audited:
            faults[len(faults), heading] = serious_violations(page)

    def visit(url, heading):
        page.goto(url)
        look(heading)

    test, link = site.test(), people.invite_group(site.market, "US").link
    hit = site.hit(Question=document("QuestionForm", selection_question("pick", "A", "B")))
    site.hit(Question=hit["Question"])
    site.hit(requires(test, "GreaterThan", 80), requires(ADULT, "EqualTo", 1), Title="Tested")
    site.hit(requires(LOCALE, "In", LocaleValues=[{"Country": "GB"}]), Title="Elsewhere")
    site.worker(name="rater-1")
    visit("/", "You are not signed in")
    visit("/missing", "Not found")
    visit(people.invites(site.market)[0].link, "Welcome back")
    visit(link, "Before you start")
    press(page, "I do not agree")
    look("Thank you")
    follow(page, "I have changed my mind")
    join(page, "rater-1")
    look("Have you joined before?")
    press(page, "Join as a new person")
    look("Open work")
    visit(link, "Is this you?")
    visit(f"/tests/{test}", "Qualification test")
    press(page, "Start the test")
    expect(page.get_by_role("timer")).to_be_visible()
    look("Qualification test")
    visit(f"/projects/{hit['HITTypeId']}/tasks", "Say something")
    press(page, "Accept this HIT")
    expect(page.get_by_role("timer")).to_be_visible()
    look("Say something")
    task = task_frame(page)
    task.get_by_label("A", exact=True).check()
    page.get_by_label("Stop after this one").check()
    page.context.set_offline(True)
    task.get_by_role("button").click()
    told(page, "No connection")
    faults["offline"] = serious_violations(page)
    page.context.set_offline(False)
    assert answer_to(site, page, hit) == {"pick": ["A"]}
    done = site.assignments(hit)[0]
    site.mturk.send_bonus(WorkerId=done["WorkerId"], AssignmentId=done["AssignmentId"], BonusAmount="1", Reason="Good")
    site.mturk.notify_workers(WorkerIds=[done["WorkerId"]], Subject="Hello", MessageText="More work tomorrow.")
    visit("/earnings", "Earnings")
    visit("/inbox", "Inbox")
    visit("/sign-out", "Sign out")
    visit(f"/mturk/externalSubmit?assignmentId={done['AssignmentId']}&pick=A", "One more step")
    press(page, "Submit my answers")
    look("Your answers are saved")
    visit(overview.operator_page(site.market), "This market")
    assert {where: found for where, found in faults.items() if found} == {}
