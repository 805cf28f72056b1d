"""A study's clips on their way to a market, and through a backup."""

import re
import shutil
import wave

import pytest

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.hits.media.served import FOLDER
from crowdjury.market import embedded, people
from crowdjury.market.store import open_market
from tests.market.in_process import serve_in_thread
from tests.market.stage import Worker

UNKNOWN = (400, {"__type": "UnknownOperationException", "message": "No such operation"})


@pytest.fixture
def study(folder, tmp_path):
    """Two systems' clips for two sentences. The user's own folder of them is gone."""
    for number, name in enumerate(("alpha/1.wav", "alpha/2.wav", "beta/1.wav", "beta/2.wav"), start=1):
        (path := tmp_path / "clips" / name).parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as clip:
            clip.setparams((1, 2, 8000, 0, "NONE", ""))
            clip.writeframes(bytes([0, number, 0, 0]) * 4000)
    crowdjury.init(folder, tmp_path / "clips", task="mos", settings={"workers.test": False})
    shutil.rmtree(tmp_path / "clips")
    return folder


def test_an_endpoint_without_files_is_refused_before_anything_is_sent_or_frozen(lab, study):
    lab.proxy.fail("GetMarketFeatures", UNKNOWN)
    with pytest.raises(CrowdjuryError, match="cannot store the study's images, audio or video"):
        lab.publish(study)
    assert list(lab.proxy.calls) == ["GetMarketFeatures"]
    with pytest.raises(CrowdjuryError, match="not been published"):
        crowdjury.status(study)


def test_a_changed_copy_is_never_shown_and_a_lost_reply_harms_nothing(lab, study):
    changed = next((study / FOLDER).glob("*.wav"))
    changed.write_bytes(changed.read_bytes()[::-1])
    with pytest.raises(CrowdjuryError, match=f"{changed.name}, is missing or has been changed"):
        lab.publish(study)
    assert lab.hits() == []
    changed.unlink()
    lab.proxy.fail("UploadFilePart", "drop_after")
    assert lab.publish(study).hits == len(lab.hits()) > 0
    assert lab.proxy.faults["drop_after"] == 1


def test_a_restored_study_has_its_clips_and_its_market_serves_them(study, tmp_path):
    live = serve_in_thread(study / ".crowdjury" / "live")
    hits = crowdjury.publish(study, live=True, confirm=True).hits
    copies = {path.read_bytes() for path in (study / FOLDER).glob("*.wav")}
    crowdjury.backup(study, tmp_path / "study.zip")
    embedded.stop(live)
    shutil.rmtree(study)

    crowdjury.restore(tmp_path / "study.zip", study)
    assert {path.read_bytes() for path in (study / FOLDER).glob("*.wav")} == copies
    serve_in_thread(live)
    assert crowdjury.publish(study, live=True, confirm=True).hits == hits
    with open_market(embedded.database(live)) as market:
        rater = Worker(people.invite(market, "US").link)
    page = rater.get(rater.frame(f"/assignments/{rater.accept()}")).text
    heard = {rater.get(address).content for address in re.findall(r'="(/task/[^"]+)"', page)}
    assert heard and heard <= copies
