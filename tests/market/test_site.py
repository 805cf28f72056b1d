"""The worker site over HTTP: joining, taking work, and what keeps people out of each other's business."""

import logging
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from lxml import html

from crowdjury.errors import InputError
from crowdjury.market import overview, people, server
from crowdjury.market.screening.requirements import LOCALE, NUMBER_APPROVED
from crowdjury.market.serving import gateway
from crowdjury.market.store import open_market
from tests.market.stage import Worker, document, fields, requires, selection_question


@pytest.fixture
def stranger(site):
    with httpx.Client(base_url=site.url, trust_env=False, verify=False) as client:
        yield client


def test_a_group_link_makes_separate_workers_until_it_is_full(stage):
    link = people.invite_group(stage.market, "CA", places=2).link
    rater, _ = Worker(link, name="rater-1"), Worker(link, name="rater-2")
    rater.post(link, data={"consent": "yes", "name": "rater-1"})
    assert httpx.post(link, data={"consent": "yes"}, trust_env=False, verify=False).status_code == 410
    personal = [invite for invite in people.invites(stage.market) if invite.worker_id]
    assert [(invite.name, invite.country) for invite in personal] == [("rater-1", "CA"), ("rater-2", "CA")]
    assert personal[0].link in rater.read("/earnings")


def test_nobody_works_without_consent_or_with_a_revoked_link(site, stranger):
    site.hit()
    site.market.configure(consent="Our <own> terms")
    invite = people.invite(site.market, "US")
    assert "Our &lt;own&gt; terms" in stranger.get(invite.link).text
    assert "You have not joined" in stranger.post(invite.link).text
    assert stranger.post("/accept").status_code == 401

    rater = Worker(invite.link)
    renewed = people.reinvite(site.market, invite.worker_id)
    assert (rater.post("/accept").status_code, stranger.get(invite.link).status_code) == (401, 404)
    again = Worker(renewed.link)
    assert again.accept()
    people.revoke(site.market, invite.worker_id)
    assert again.get("/").status_code == 401


def test_a_worker_gets_one_assignment_of_a_hit_and_a_returned_one_last(stage):
    first, second = (stage.hit(MaxAssignments=3)["HITId"] for _ in range(2))
    rater = stage.worker()
    held = rater.accept()
    assert rater.accept() == held
    rater.post(f"/assignments/{held}/return")
    assert rater.submit(held, say="returned").status_code == 409
    assert stage.assignment(rater.work())["HITId"] == second
    assert rater.accept(onward="yes") is None
    assert stage.assignment(rater.work())["HITId"] == first
    assert rater.accept() is rater.accept(hit=first) is None


def test_a_worker_goes_on_to_the_same_task_at_another_reward_but_not_to_another_task(stage):
    first, dearer = stage.hit(Reward="0.10"), stage.hit(Reward="0.35")
    stage.hit(Title="Something else")
    rater = stage.worker()
    rater.submit(rater.accept(group=first["HITGroupId"]), say="one")
    following = rater.accept(group=first["HITGroupId"], onward="yes")
    rater.submit(following, say="two")
    assert stage.assignment(following)["HITId"] == dearer["HITId"]
    assert rater.accept(group=dearer["HITGroupId"], onward="yes") is None


def test_only_its_own_worker_can_see_submit_or_return_an_assignment(site, stranger):
    hit, rater, peer = site.hit(), site.worker(), site.worker()
    held = rater.accept()
    replies = [
        peer.submit(held, say="mine"),
        peer.get(f"/assignments/{held}"),
        peer.post(f"/assignments/{held}/return"),
    ]
    assert [reply.status_code for reply in replies] == [404] * 3
    assert stranger.post("/mturk/externalSubmit", data={"assignmentId": held, "say": "x"}).status_code == 401
    assert stranger.get(f"/task/{hit['HITId']}/guess").status_code == 404
    assert site.state(hit) == ("Unassignable", 0, 1, 0)


@pytest.mark.parametrize(
    "header", [{"Origin": "null"}, {"Origin": "https://example.org"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_a_post_from_another_site_changes_nothing(site, header):
    hit, rater = site.hit(), site.worker()
    held = rater.accept()
    rater.headers.update(header)
    assert {rater.post(path).status_code for path in (f"/assignments/{held}/return", "/accept", rater.link)} == {403}
    rater.submit(held, say="forged")
    rater.get("/mturk/externalSubmit", params={"assignmentId": held, "say": "forged"})
    assert site.state(hit) == ("Unassignable", 0, 1, 0)


def test_the_frame_has_mturks_parameters_and_an_external_url_keeps_its_own(site):
    url = "<ExternalURL>https://example.org/task?item=7&amp;x=%20#top</ExternalURL><FrameHeight>600</FrameHeight>"
    hit, rater = site.hit(Question=document("ExternalQuestion", url)), site.worker()
    previewed = parse_qs(urlsplit(rater.frame(f"/preview/{hit['HITGroupId']}")).query)
    assert (previewed["assignmentId"], "workerId" in previewed) == (["ASSIGNMENT_ID_NOT_AVAILABLE"], False)
    assert rater.submit("ASSIGNMENT_ID_NOT_AVAILABLE", say="x").status_code == 400
    held = rater.accept()
    source = urlsplit(rater.frame(f"/assignments/{held}"))
    assert (source.netloc, source.fragment) == ("example.org", "top")
    expected = {"item": "7", "x": " ", "assignmentId": held, "hitId": hit["HITId"], "turkSubmitTo": site.url}
    assert parse_qs(source.query) == {name: [value] for name, value in (expected | {"workerId": rater.id}).items()}


def test_answers_come_back_as_mturk_gave_them(stage):
    text = 'R&D <b ]]> "q" 😀 שלום\r\nnext'
    hit = stage.hit(page="<p>😀</p>")
    rater = stage.worker()
    held = rater.accept()
    assert "<p>😀</p>" in rater.get(rater.frame(f"/assignments/{held}")).text
    assert rater.submit(held).status_code == 400
    rater.submit(held, pick=["A", "B", "C"], text=text, empty="", control="a\0b", hitId=hit["HITId"])
    done = stage.assignment(held)
    assert done["Answer"].isascii()
    assert fields(done) == {"pick": ["A|B|C"], "text": [text], "empty": [""], "control": ["a\ufffdb"]}


def test_a_question_form_keeps_every_selection_and_a_multipart_post_is_read(site):
    several = selection_question("pick", "A", "B", "C", extra="<StyleSuggestion>checkbox</StyleSuggestion>")
    site.hit(Question=document("QuestionForm", several))
    rater = site.worker()
    held = rater.accept()
    page = html.fromstring(rater.get(rater.frame(f"/assignments/{held}")).text)
    assert page.xpath("//input[@type='checkbox']/@value") == ["A", "B", "C"]
    rater.post(f"/mturk/externalSubmit?assignmentId={held}", files=[("pick", (None, value)) for value in "ABC"])
    assert fields(site.assignment(held)) == {"pick": ["A", "B", "C"]}


def test_a_submission_past_the_limits_is_refused_and_the_assignment_is_kept(site):
    site.hit()
    rater = site.worker()
    held = rater.accept()
    assert rater.submit(held, say="x" * gateway.MAX_BODY_BYTES).status_code == 413
    assert rater.submit(held, say=["x"] * 10_001).status_code == 400
    assert rater.submit(held, say="x" * 1_000_000).status_code == 200


def test_strangers_are_throttled_without_locking_out_workers_at_the_same_address(site, monkeypatch):
    monkeypatch.setitem(gateway.RATES, "stranger", 0.5)
    with server.running(site.market, rate_limits=True) as url, httpx.Client(trust_env=False, verify=False) as stranger:
        rater = site.worker()
        assert [stranger.get(url).status_code for _ in range(12)][-1] == 429
        assert {rater.get("/").status_code for _ in range(12)} == {200}


def test_erasing_a_worker_leaves_no_trace_in_the_files_and_the_accounts_whole(site, tmp_path):
    quoting = site.hit(page="<p>Judge zebrafish</p>", Title="Judge")
    site.mturk.update_expiration_for_hit(HITId=quoting["HITId"], ExpireAt=0)
    site.hit()
    spare, rater = site.hit(), site.worker(name="zebrafish")
    done = rater.work(say="zebrafish")
    site.mturk.approve_assignment(AssignmentId=done, RequesterFeedback="Thanks, zebrafish")
    site.mturk.send_bonus(WorkerId=rater.id, AssignmentId=done, BonusAmount="1", Reason="For the zebrafish")
    rater.accept()
    before = site.balance()
    people.erase(site.market, rater.id, hits=[quoting["HITId"]])
    assert not [path.name for path in tmp_path.glob("market.db*") if b"ebrafish" in path.read_bytes()]
    assert (site.balance(), site.assignment(done)["Answer"], site.state(spare)[0]) == (before, "", "Assignable")
    assert rater.get("/").status_code == 401


def test_the_operators_page_needs_its_link_and_shows_progress_people_and_money(stage):
    cancelled = stage.hit(MaxAssignments=4, Title="Cancelled")
    stage.mturk.update_expiration_for_hit(HITId=cancelled["HITId"], ExpireAt=0)
    stage.hit(MaxAssignments=3)
    rater, group = stage.worker(name="<rater-1>"), people.invite_group(stage.market, "GB", places=30)
    stage.mturk.approve_assignment(AssignmentId=rater.work())
    assert rater.get("/operator/guess").status_code == 404
    text = rater.read(overview.operator_page(stage.market)).replace(" ", "")
    for row in (
        "play money",
        "$0.10 1 3 2 0 1 0 0",
        "$0.10 1 4 0 0 0 0 4",
        "You owe in all $0.10",
        f"{group.link} GB 0 30",
        "$100.00 $99.70 $0.20 $0.10",
        f"<rater-1> {rater.id} US joined 1 1 0 $0.10",
    ):
        assert row.replace(" ", "") in text


def test_the_log_names_operations_and_holds_no_secret(site, caplog):
    with caplog.at_level(logging.INFO, "crowdjury.market"):
        site.hit()
        rater = site.worker()
        rater.work(say="private words")
        assert rater.get("/health").json()["status"] == "ok"
    assert ("POST CreateHIT 200" in caplog.text, "POST join 303" in caplog.text) == (True, True)
    assert not [word for word in (rater.link[-32:], "private words", "127.0.0.1") if word in caplog.text]


def test_play_money_and_real_money_never_share_a_market(site, tmp_path):
    site.hit()
    with pytest.raises(InputError, match="play money"):
        open_market(tmp_path / "market.db", sandbox=False)
    with open_market(tmp_path / "real.db") as real, pytest.raises(InputError, match="Only a sandbox"):
        people.invite(real, "US", history=(1000, 0))


def test_the_preview_links_of_mturks_scripts_show_the_hit_by_group_or_by_type(site):
    first, second, rater = site.hit(), site.hit(AssignmentDurationInSeconds=900), site.worker()
    for path in ("/mturk/preview?groupId={}", "/projects/{}/tasks"):
        assert first["HITId"] in rater.frame(path.format(second["HITGroupId"]))
        assert second["HITId"] in rater.frame(path.format(second["HITTypeId"]))


def test_one_join_form_posted_several_times_at_once_makes_one_worker(stage):
    link = people.invite_group(stage.market, "US").link
    form_id = html.fromstring(httpx.get(link, trust_env=False, verify=False).text).forms[0].fields["form_id"]
    with ThreadPoolExecutor(4) as pool:
        clicks = list(pool.map(lambda _: Worker(link, name="rater-1", form_id=form_id), range(4)))
    assert len({tuple(click.cookies.values()) for click in clicks}) == 1
    assert [invite.joined for invite in people.invites(stage.market)] == [1, 1]


def test_late_work_takes_its_place_back_and_is_paid_once(stage):
    hit, rater = stage.hit(MaxAssignments=2), stage.worker()
    late = rater.accept()
    stage.wait(700)
    assert (stage.state(hit), rater.get(f"/assignments/{late}").status_code) == (("Assignable", 2, 0, 0), 200)
    assert [rater.submit(late, say="late").status_code for _ in range(2)] == [200, 200]
    assert (stage.state(hit), stage.balance()) == (("Assignable", 1, 0, 0), ("99.80", "0.20"))
    stage.mturk.approve_assignment(AssignmentId=late)
    assert (fields(stage.assignment(late)), stage.balance()) == ({"say": ["late"]}, ("99.80", "0.10"))


def test_answers_from_an_old_tab_count_for_the_same_hit_taken_again(stage):
    hit, rater = stage.hit(MaxAssignments=2), stage.worker()
    old = rater.accept()
    stage.wait(700)
    new = rater.accept()
    assert [rater.submit(old, say="old tab").status_code, rater.submit(new, say="other").status_code] == [200, 409]
    assert [(done["AssignmentId"], fields(done)) for done in stage.assignments(hit)] == [(new, {"say": ["old tab"]})]


@pytest.mark.parametrize("reason", ["closed", "no longer open to you"])
def test_late_work_is_refused_once_the_hit_has_closed_or_the_worker_is_blocked(site, reason):
    hit, rater = site.hit(), site.worker()
    late = rater.accept()
    site.wait(700)
    if reason == "closed":
        site.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    else:
        site.mturk.create_worker_block(WorkerId=rater.id, Reason="Spam")
    reply = rater.submit(late, say="late")
    assert (reply.status_code, reason in reply.text, site.assignments(hit)) == (409, True, [])
    assert rater.get(f"/assignments/{late}").headers["location"] == "/?notice=late"


def test_a_worker_sees_how_many_hits_they_have_done_and_how_many_are_left_for_them(site):
    site.hit(requires(site.qualification(), "Exists"))
    for _ in range(22):
        site.hit()
    rater = site.worker()
    assert "0 done, many to go" in rater.read(f"/assignments/{rater.accept()}")
    rater.work()
    assert "1 done, 20 to go" in rater.read(f"/assignments/{rater.accept()}")
    assert "1 done by you" in rater.read("/")


def test_a_pass_is_shown_while_no_hit_is_free_and_a_retake_cannot_remove_it(stage):
    kind, rater = stage.test(RetryDelayInSeconds=0), stage.worker()
    hit = stage.hit(requires(kind, "GreaterThanOrEqualTo", 80))
    stage.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    rater.sit(kind, q1="yes", q2="no")
    result = rater.read(f"/tests/{kind}")
    assert ("You qualify" in result, "Start the test" in result) == (True, False)
    rater.sit(kind, q1="no", q2="yes")
    assert "Your last try scored 0. Your score is 100. You qualify." in rater.read(f"/tests/{kind}")


def test_someone_who_meets_one_bar_can_use_their_second_try_for_a_higher_one(site):
    kind, rater = site.test(RetryDelayInSeconds=0), site.worker()
    site.hit(requires(kind, "GreaterThanOrEqualTo", 50))
    hard = site.hit(requires(kind, "GreaterThanOrEqualTo", 100), Title="Hard")
    rater.sit(kind, q1="yes", q2="yes")
    assert "Take the test" in rater.read("/") and "Start the test" in rater.read(f"/tests/{kind}")
    rater.sit(kind, q1="yes", q2="no")
    assert rater.accept(group=hard["HITGroupId"])


def test_requirements_are_put_in_words_and_without_ids(site):
    kind, rater = site.test(Name="Judge outputs: test a3acea28"), site.worker()
    places = [{"Country": "CA"}, {"Country": "US", "Subdivision": "PA"}]
    site.hit(requires(kind, "GreaterThanOrEqualTo", 50))
    site.hit(requires(LOCALE, "In", LocaleValues=places), requires(NUMBER_APPROVED, "GreaterThan", 5), Title="Far")
    text = rater.read("/") + rater.read(f"/tests/{kind}")
    rater.post(f"/tests/{kind}/start")
    assert "a3acea28" not in text + rater.read(f"/tests/{kind}")
    for sentence in (
        "Pass a short test first (1 of 2 right).",
        "This work is only for people in: Canada, United States (PA).",
        "Your number of approved HITs is 0. This work needs more than 5.",
    ):
        assert sentence in text


def test_a_large_page_is_compressed_and_sent_again_only_if_it_has_changed(site):
    text = "word " * 600_000
    hit, rater = site.hit(page=text), site.worker()
    source = rater.frame(f"/assignments/{rater.accept()}")
    first = rater.get(source)
    assert first.text.endswith(text) and first.num_bytes_downloaded < len(text) / 10
    rater.headers["If-None-Match"] = first.headers["ETag"]
    assert rater.get(source).status_code == 304
    people.erase(site.market, site.worker().id, hits=[hit["HITId"]])
    assert "has been erased" in rater.get(source).text
