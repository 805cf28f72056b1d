"""Files in the market: storing them, serving them in ranges, and who may fetch them."""

import io
import random
import re
import wave
from hashlib import sha256

import httpx
import pytest

from crowdjury.market import people, server
from crowdjury.market.backup import back_up
from crowdjury.market.pay import accounts
from crowdjury.market.store import open_market
from crowdjury.protocol.files import MAX_FILE_BYTES, PART_BYTES, file_link
from crowdjury.protocol.questions import wrap_html
from tests.market.stage import PAGE, client, refusal, requires

CLIP = b"RIFF" + bytes(range(256))
LONG = random.Random(0).randbytes(2 * PART_BYTES + 1000)


def id_of(data):
    return f"{sha256(data).hexdigest()}.wav"


def part(data, number):
    piece = data[number * PART_BYTES : (number + 1) * PART_BYTES]
    return {"FileId": id_of(data), "Size": len(data), "PartNumber": number, "Data": piece}


def upload(stage, data):
    for number, _ in enumerate(range(0, len(data), PART_BYTES)):
        stage.mturk.upload_file_part(**part(data, number))
    return data


def playing(*clips):
    return PAGE + "".join(f'<audio src="{file_link(id_of(clip))}"></audio>' for clip in clips)


def addresses(worker, path):
    """The files of the page that is framed at `path`."""
    return re.findall(r'<audio src="([^"]+)"', worker.get(worker.frame(path)).text)


def fetch(url, address, method="GET", **headers):
    """Ask as a sandboxed frame does, with no cookie."""
    with httpx.Client(verify=False, trust_env=False) as frame:
        return frame.request(method, url + address, headers=headers)


def test_any_range_of_a_file_is_served_by_any_process_and_from_a_backup(stage, database, tmp_path):
    stage.hit(page=playing(upload(stage, LONG)))
    rater, size = stage.worker(), len(LONG)
    (address,) = addresses(rater, f"/assignments/{rater.accept()}")
    ranges = {
        "bytes=0-": (0, size),
        "bytes=0-0": (0, 1),
        f"bytes={PART_BYTES - 1}-{PART_BYTES}": (PART_BYTES - 1, PART_BYTES + 1),
        f"bytes={PART_BYTES}-{2 * PART_BYTES - 1}": (PART_BYTES, 2 * PART_BYTES),
        f"bytes={size - 5}-{size + 5}": (size - 5, size),
        "bytes=-1500": (size - 1500, size),
        f"bytes=-{2 * size}": (0, size),
    }
    for asked, (start, end) in ranges.items():
        reply = fetch(stage.url, address, range=asked)
        assert (reply.status_code, reply.headers["content-range"]) == (206, f"bytes {start}-{end - 1}/{size}")
        assert reply.content == LONG[start:end]
    for outside in (f"bytes={size}-", "bytes=-0"):
        reply = fetch(stage.url, address, range=outside)
        assert (reply.status_code, reply.headers["content-range"]) == (416, f"bytes */{size}")
    for ignored in ("bytes=9-3", "bytes=-", "bytes=0-1,5-6", "lines=1-2"):
        reply = fetch(stage.url, address, "HEAD", range=ignored)
        assert (reply.status_code, reply.headers["content-length"]) == (200, str(size))

    back_up(stage.market, tmp_path / "copy.db")
    for location in (database, tmp_path / "copy.db"):
        with open_market(location, clock=stage.market.clock) as other, server.running(other, announce=False) as url:
            assert fetch(url, address).content == LONG


def test_nothing_that_a_worker_receives_ties_two_mentions_of_one_file(site):
    other = upload(site, CLIP[::-1])
    site.hit(page=playing(upload(site, CLIP), other, CLIP), MaxAssignments=2)
    ann, bob = site.worker(), site.worker()
    mine, theirs = (addresses(worker, f"/assignments/{worker.accept()}") for worker in (ann, bob))
    assert len({address.rpartition("/")[2] for address in mine + theirs}) == 6
    page = ann.get(ann.frame(f"/assignments/{ann.accept()}")).text
    assert id_of(CLIP)[:8] not in page and ".wav" not in page
    replies = [fetch(site.url, address) for address in mine]
    assert [reply.content for reply in replies] == [CLIP, other, CLIP]
    first, second, third = ({**reply.headers, "date": ""} for reply in replies)
    assert first == second == third and first["content-type"] == "audio/wav"
    assert not {"etag", "last-modified", "content-disposition"} & first.keys()


def test_a_hits_files_are_served_only_while_that_worker_may_see_it(site):
    barred = site.qualification()
    unbarred = requires(barred, "DoesNotExist", ActionsGuarded="DiscoverPreviewAndAccept")
    hit = site.hit(unbarred, page=playing(upload(site, CLIP)), MaxAssignments=9)
    workers = {name: site.worker() for name in ("submits", "barred", "blocked", "revoked", "waits", "holds")}
    seen = {name: addresses(worker, f"/preview/{hit['HITGroupId']}")[0] for name, worker in workers.items()}

    def served():
        return {name for name, address in seen.items() if fetch(site.url, address).status_code == 200}

    assert served() == set(workers)
    workers["submits"].work()
    workers["holds"].accept()
    site.mturk.associate_qualification_with_worker(QualificationTypeId=barred, WorkerId=workers["barred"].id)
    site.mturk.create_worker_block(WorkerId=workers["blocked"].id, Reason="No")
    people.reinvite(site.market, workers["revoked"].id)
    assert served() == {"waits", "holds"}
    site.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    assert served() == {"holds"}

    elsewhere = site.hit(page=playing(CLIP))["HITId"]
    page, number, seal = seen["holds"].rsplit("/", 2)
    for wrong in (seen["holds"].replace(hit["HITId"], elsewhere), f"{page}/1/{seal}", f"{page}/{number}/{seal[1:]}"):
        assert fetch(site.url, wrong).status_code == 404


def test_a_tests_files_are_served_until_it_is_handed_in(site):
    type_id, rater = site.test(Test=wrap_html(playing(upload(site, CLIP)))), site.worker()
    rater.post(f"/tests/{type_id}/start")
    (address,) = addresses(rater, f"/tests/{type_id}")
    assert fetch(site.url, address).content == CLIP
    rater.post(f"/tests/{type_id}", data={"q1": "yes"})
    assert fetch(site.url, address).status_code == 404


def test_a_lab_page_keeps_its_files_until_it_is_replaced_or_closed(site):
    site.mturk.update_lab_site()
    named, rater = {"HITId": site.hit(page=playing(upload(site, CLIP)), Reward="0")["HITId"]}, site.worker()
    site.mturk.assign_hit(**named, Assignees=[rater.id])
    path = f"/assignments/{rater.work()}"
    (old,) = addresses(rater, path)
    assert fetch(site.url, old).content == CLIP
    site.mturk.update_hit_question(**named, Question=wrap_html(playing(upload(site, CLIP[::-1]))))
    (new,) = addresses(rater, path)
    assert (fetch(site.url, old).status_code, fetch(site.url, new).content) == (404, CLIP[::-1])
    site.mturk.update_lab_site(Closed=True)
    assert fetch(site.url, new).status_code == 404


def test_a_page_may_name_only_its_own_requesters_whole_files(site):
    upload(site, CLIP)
    site.mturk.upload_file_part(**part(LONG, 0))
    assert site.mturk.list_missing_files(FileIds=[id_of(CLIP), id_of(LONG)])["FileIds"] == [id_of(LONG)]
    assert refusal(site.hit, page=playing(CLIP, LONG))[0] == "FileDoesNotExist"
    assert refusal(site.test, Test=wrap_html(playing(LONG)))[0] == "FileDoesNotExist"
    assert site.balance() == ("100.00", "0.00")
    site.hit(page=f"{PAGE} src=&#34;{file_link(id_of(LONG))}&#34;")  # as a user's text is written
    site.mturk = client(site.url, accounts.create_key(site.market, "other"))
    assert refusal(site.hit, page=playing(CLIP), Reward="0")[0] == "FileDoesNotExist"


def test_a_file_is_stored_only_if_it_matches_its_id_and_then_never_changes(stage):
    send = stage.mturk.upload_file_part
    for change, complaint in (
        ({"FileId": id_of(CLIP).replace("wav", "svg")}, "FileId must be"),
        ({"Size": MAX_FILE_BYTES + 1}, "Size must be from 1 to 268,435,456"),
        ({"PartNumber": 1}, "has the parts 0 to 0"),
        ({"Data": b"short"}, "must hold 260 bytes, not 5"),
        ({"Data": CLIP[::-1]}, "have the SHA-256"),
    ):
        assert complaint in refusal(send, **part(CLIP, 0) | change)[1]
    assert refusal(send, **part(LONG, 2))[0] == "FileIsIncomplete"
    send(**part(LONG, 0) | {"Data": bytes(PART_BYTES)})
    send(**part(LONG, 1))
    assert refusal(send, **part(LONG, 2))[0] == "FileIsDamaged"
    stage.hit(page=playing(upload(stage, LONG)))
    send(**part(LONG, 0) | {"Data": bytes(PART_BYTES)})
    rater = stage.worker()
    assert fetch(stage.url, *addresses(rater, f"/assignments/{rater.accept()}")).content == LONG


def test_a_script_in_the_sandboxed_frame_can_seek_in_a_clip_and_decode_it(site, browser):
    with wave.open(clip := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(3 * 16_000))
    site.hit(page=playing(upload(site, clip.getvalue())))
    rater = site.worker()
    with browser.new_context() as context:
        context.add_cookies([{"name": c.name, "value": c.value, "url": site.url} for c in rater.cookies.jar])
        page = context.new_page()
        page.goto(f"{site.url}/assignments/{rater.accept()}")
        heard = (
            page.frame_locator("#task")
            .locator("audio")
            .evaluate("""async audio => {
            await new Promise(done => { audio.onloadedmetadata = done; audio.load(); });
            await new Promise(done => { audio.onseeked = done; audio.currentTime = 2; });
            const bytes = await (await fetch(audio.src)).arrayBuffer();
            return [origin, audio.currentTime, (await new AudioContext().decodeAudioData(bytes)).duration];
        }""")
        )
    assert heard == ["null", 2, pytest.approx(3, abs=0.01)]
