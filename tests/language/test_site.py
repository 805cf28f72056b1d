"""Which language the worker site speaks, and that it speaks nothing else."""

import re

import pytest
from lxml import html

from crowdjury.market import overview
from crowdjury.market.pay import accounts
from crowdjury.market.screening.requirements import LOCALE, NUMBER_APPROVED
from crowdjury.market.site import languages
from tests.market.stage import refusal, requires

FRENCH = 'msgid "Open work"\nmsgstr "Tâches ouvertes"\n'


def spoken(worker, accept_language="", path="/"):
    page = html.fromstring(worker.get(path, headers={"Accept-Language": accept_language}).text)
    return page.get("lang"), page.get("dir"), page.findtext(".//h1")


def test_without_a_setting_the_browser_chooses(site):
    worker = site.worker()
    assert spoken(worker, "fr-CH, en;q=0.5, ar-EG;q=0.8, *;q=0.1") == ("ar", "rtl", "العمل المتاح")
    assert spoken(worker, "zh-CN,zh;q=0.9", "/missing") == ("zh", "ltr", "未找到")
    for header in ("", "fr", "de;q=0", "de;q=high, ;;, ../de"):
        assert spoken(worker, header) == ("en", "ltr", "Open work")
    assert spoken(worker, "ar", overview.operator_page(site.market)) == ("en", "ltr", "This market")


def test_the_requester_outranks_the_browser_and_the_operator_outranks_both(site, tmp_path):
    worker = site.worker()
    site.mturk.update_site_language(Language="fr", Catalogue=FRENCH)
    assert spoken(worker, "de") == ("fr", "ltr", "Tâches ouvertes")
    site.mturk.update_site_language(Language="es")  # a second study
    assert [spoken(worker, header)[0] for header in ("fr-CA", "es", "de")] == ["fr", "es", "es"]
    assert "not a valid .po" in refusal(site.mturk.update_site_language, Language="de", Catalogue="?")[1]

    (tmp_path / "de.po").write_text(FRENCH.replace("Tâches ouvertes", "Zu tun"), encoding="utf-8")
    languages.choose(site.market, "de", tmp_path / "de.po")
    assert spoken(worker, "fr") == ("de", "ltr", "Zu tun")
    languages.choose(site.market, "auto")
    assert spoken(worker, "fr")[0] == "fr"


def test_one_requester_cannot_word_the_site_for_anothers_workers(site):
    site.mturk.update_site_language(Language="fr", Catalogue=FRENCH)
    accounts.create_key(site.market, "other")
    site.market.refresh()
    assert refusal(site.mturk.update_site_language, Language="de")[0] == "SharedMarket"
    assert spoken(site.worker(), "fr")[0] == "en"


@pytest.mark.parametrize("language", ["ar", "zh"])
def test_no_english_is_left_in_pages_notices_or_refusals(site, language):
    languages.choose(site.market, language)
    neutral = {"Title": "1", "Description": "2"}
    test, worker = site.test(Name="3", Description="4"), site.worker(name="5")
    site.hit(**neutral)
    site.hit(requires(test, "GreaterThan", 80), Title="6", Description="6")
    abroad = requires(LOCALE, "In", LocaleValues=[{"Country": "GB"}])
    site.hit(abroad, requires(NUMBER_APPROVED, "GreaterThan", 5), Title="7", Description="7")
    work = worker.accept()
    replies = [worker.get(path) for path in ("/", f"/assignments/{work}", f"/tests/{test}", "/missing")]
    replies += [worker.submit(work, say=say) for say in ("one", "other", "x" * 9 * 2**20)]
    site.mturk.associate_qualification_with_worker(QualificationTypeId=test, WorkerId=worker.id, SendNotification=True)
    replies += [worker.get(path) for path in ("/", "/inbox", "/earnings", "/sign-in")]
    assert {reply.status_code for reply in replies} == {200, 404, 409, 413}
    text = " ".join(" ".join(html.fromstring(reply.text).xpath("//text()[not(parent::code)]")) for reply in replies)
    names = {"crowdjury", "Prolific", "UTC", "US", "worker", "ID"}
    assert set(re.findall("[A-Za-z]{2,}", re.sub(r"\{\w+\}", "", text))) <= names
