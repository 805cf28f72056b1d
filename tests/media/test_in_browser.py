"""Workers listen, look and watch in Chromium, on a real market. They know a file only by what they are served."""

import io
import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from playwright.sync_api import expect

import crowdjury
from crowdjury.market import people
from tests.market.browsing import press_submit, serious_violations, task_frame
from tests.market.stage import Worker
from tests.media.samples import DATA, clip_folders, write_image
from tests.pages.conftest import SCREENS

LAPTOP_AND_PHONE = ("laptop", "phone")


@contextmanager
def at_work(browser, lab, screen, name="ann"):
    """Yield a worker's page once they have accepted a task. On leaving, they submit it."""
    worker = Worker(people.invite(lab.market, "US", name=name, history=(500, 0)).link)
    with browser.new_context(**SCREENS[screen]) as context:
        context.add_cookies([{"name": name, "value": token, "url": lab.url} for name, token in worker.cookies.items()])
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.goto(address := f"{lab.url}/assignments/{worker.accept()}")
        yield page
        assert task_frame(page).evaluate("document.documentElement.scrollWidth <= innerWidth")
        press_submit(task_frame(page))
        page.wait_for_url(lambda url: url != address)
        assert not errors
    worker.close()


def served(page, element):
    """Fetch a file as the page does. Neither its address, its headers nor its bytes may name a system."""
    response = page.request.get(element.evaluate("element => element.src"))
    assert response.ok
    for seen in (f"{response.url} {response.headers}".encode(), response.body()):
        assert b"SECRETSYS" not in seen
        assert b"codec_" not in seen
    return response


def press_play(player):
    player.press("Space")


def hear(clip):
    press_play(clip.locator("audio,video"))
    expect(clip.get_by_text("Played", exact=True)).to_be_visible(timeout=30_000)


def exported_votes(folder):
    crowdjury.poll(folder)
    crowdjury.export(folder)
    return pd.read_csv(folder / "export" / "votes.csv")


def do_mushra(browser, lab, folder, audio):
    """Have a worker rate a trial on each screen, and return what they entered by item and system."""
    crowdjury.init(folder, audio, task="mushra", settings={"collect.votes": 1, "workers.test": False})
    lab.publish(folder)
    originals = {(path.stem, path.parent.name): soundfile.read(path)[0] for path in audio.glob("*/*.wav")}
    entered = {}

    def recognise(response):
        samples = soundfile.read(io.BytesIO(response.body()))[0]
        return next((name for name, known in originals.items() if np.array_equal(known, samples)), None)

    for screen in LAPTOP_AND_PHONE:
        with at_work(browser, lab, screen) as page:
            frame = task_frame(page)
            reference = served(page, frame.locator(".given audio"))
            item, _ = recognise(reference)
            hear(frame.locator(".given .clip"))
            for place, row in enumerate(frame.locator(".row").all()):
                response = served(page, row.locator("audio"))
                assert response.url != reference.url
                assert response.headers["content-length"] != reference.headers["content-length"]
                name = recognise(response) or (item, "anchor_3500")
                entered[name] = 100 if name[1] == "ref" else 11 * place + len(screen)
                expect(row.get_by_role("textbox")).to_be_disabled()
                hear(row)
                row.get_by_role("textbox").fill(str(entered[name]))
            if screen == "phone":
                assert serious_violations(page) == []
    return entered


def test_the_export_of_a_mushra_test_is_what_listeners_entered(browser, lab, folder, tmp_path):
    entered = do_mushra(browser, lab, folder, clip_folders(tmp_path / "audio", ("ref", "codec_a"), seconds=0.2))
    assert len(entered) == 6
    assert exported_votes(folder).set_index(["item", "system"])["label"].to_dict() == entered


@pytest.mark.slow
def test_the_same_holds_for_a_published_mushra_test(browser, lab, folder, shared):
    entered = do_mushra(browser, lab, folder, shared / "data" / "speech" / "audio")
    assert len(entered) == 10
    assert exported_votes(folder).set_index(["item", "system"])["label"].to_dict() == entered


def test_clips_switch_at_the_same_position_and_loop_and_skipping_is_not_hearing(browser, folder, tmp_path):
    crowdjury.init(folder, clip_folders(tmp_path / "audio", ("ref", "codec_a"), ["s1"], seconds=20), task="mushra")
    page = browser.new_page()
    page.goto(crowdjury.preview(folder)[1].as_uri() + "?assignmentId=A")
    reference, first = page.locator("audio").nth(0), page.locator("audio").nth(1)
    press_play(reference)
    reference.evaluate("player => player.currentTime = 8")
    press_play(first)
    page.wait_for_function("document.querySelector('audio').paused")
    assert first.evaluate("player => player.currentTime") >= 8

    page.get_by_label("Start").fill("0.2")
    page.get_by_label("End").fill("0.21")  # which is under half a second, so the loop runs from 4 s to 4.5 or 4.6
    laps = """player => new Promise((resolve) => {
        const starts = [];
        player.onseeking = () => starts.push(player.currentTime) > 1 && resolve(starts);
    })"""
    assert first.evaluate(laps) == pytest.approx([4, 4], abs=0.05)

    page.get_by_label("Loop").uncheck()
    first.evaluate("player => new Promise((resolve) => { player.onended = resolve; player.currentTime = 19.9; })")
    page.locator(".question").first.focus()
    page.keyboard.type("50")
    expect(page.locator(".done")).to_have_count(0)
    expect(page.get_by_role("textbox").first).to_have_value("")
    page.close()


def test_images_are_compared_side_by_side_and_enlarged(browser, lab, folder, tmp_path):
    colours = {(255, 0, 0): "codec_a", (0, 0, 255): "codec_b"}
    for colour, system in colours.items():
        write_image(tmp_path / "images" / system / "1.png", colour)
    prompts = pd.DataFrame({"item": ["1"], "input": ["A field of one colour."]})
    settings = {"collect.votes": 2, "workers.test": False}
    crowdjury.init(folder, tmp_path / "images", inputs=prompts, task="pairwise", settings=settings)
    lab.publish(folder)
    chosen = []
    for side, screen in enumerate(LAPTOP_AND_PHONE):
        with at_work(browser, lab, screen, name=screen) as page:
            frame = task_frame(page)
            images = frame.locator(".outputs img").all()
            left, right = (image.bounding_box() for image in images)
            assert left["y"] == right["y"]
            assert left["x"] + left["width"] <= right["x"]
            images[0].click()
            frame.get_by_role("button", name="Zoom").click()
            frame.get_by_role("button", name="Response B").click()
            enlarged = frame.locator("dialog img")
            assert enlarged.get_attribute("src") == images[1].get_attribute("src")
            assert enlarged.bounding_box()["width"] > 2 * right["width"]
            frame.get_by_role("button", name="Close").click()
            chosen.append(colours[Image.open(io.BytesIO(served(page, images[side]).body())).getpixel((0, 0))])
            frame.get_by_text(f"{'AB'[side]} is better").click()
            if screen == "phone":
                assert serious_violations(page) == []
    votes = exported_votes(folder)
    assert [vote[f"system_{vote['label']}"] for vote in votes.sort_values("nth").to_dict("records")] == chosen


@pytest.mark.slow
def test_a_video_is_watched_before_it_is_rated_and_not_again_after_a_reload(browser, lab, folder, tmp_path):
    for system, name in (("codec_a", "tagged.mp4"), ("codec_b", "tagged.webm")):
        (tmp_path / "videos" / system).mkdir(parents=True)
        shutil.copy(DATA / name, tmp_path / "videos" / system)
    crowdjury.init(folder, tmp_path / "videos", task="likert", settings={"collect.votes": 1, "workers.test": False})
    lab.publish(folder)
    with at_work(browser, lab, "phone") as page:
        for row in task_frame(page).locator(".row").all():
            served(page, row.locator("video"))
            expect(row.get_by_role("radio").first).to_be_disabled()
            hear(row)
            assert row.locator("video").evaluate("video => video.videoWidth") == 64
        task_frame(page)
        page.reload()
        for row in task_frame(page).locator(".row").all():
            row.get_by_role("radio").nth(3).check()
    assert exported_votes(folder)["label"].tolist() == [4, 4]
