"""A user's own .po file, plurals, and local forms."""

from pathlib import Path

import pytest
from babel.messages.pofile import read_po

import crowdjury
from crowdjury.errors import InputError
from crowdjury.hits.form import question_of
from crowdjury.language import formats
from crowdjury.language.catalogue import catalogue_of, untranslated
from crowdjury.market.site.rendering import html

RUSSIAN = """msgid ""
msgstr "Language: ru\\n"

msgid "%(num)s minute"
msgid_plural "%(num)s minutes"
msgstr[0] "%(num)s минута"
msgstr[1] "%(num)s минуты"
msgstr[2] "%(num)s минут"
"""
HEADER = 'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural={};\\n"\n'


def entry(english, translation):
    return f'msgid "{english}"\nmsgstr "{translation}"\n\n'


def test_each_number_gets_the_plural_form_of_its_language():
    def minutes(catalogue, *counts):
        return [formats.duration(catalogue, 60 * count) for count in counts]

    assert minutes(catalogue_of("ar"), 1, 2, 3, 11, 100, 103) == [
        *("دقيقة واحدة", "دقيقتان", "3 دقائق", "11 دقيقة", "100 دقيقة", "103 دقائق")
    ]
    assert minutes(catalogue_of("de"), 1, 2) == ["1 Minute", "2 Minuten"]
    assert minutes(catalogue_of("zh"), 1, 2) == ["1 分钟", "2 分钟"]
    assert minutes(catalogue_of("ru", RUSSIAN), 21, 22, 25, 120) == ["21 минута", "22 минуты", "25 минут", "2 hours"]


def test_money_numbers_and_dates_take_local_forms_where_the_language_has_them():
    german, unknown = catalogue_of("de"), catalogue_of("qaa", entry("Work", "Opus"))
    assert [formats.money(each, 123_450, "USD") for each in (german, unknown)] == ["1.234,50\xa0$", "$1,234.50"]
    assert formats.money(german, 150, "JPY").startswith("1,50")
    assert formats.moment(german, 86_460) == "2. Januar 1970 00:01 UTC"
    assert formats.number(catalogue_of("es-MX"), 12_345) == "12,345"


def test_a_users_entries_win_and_ours_fill_in_for_empty_and_fuzzy_ones():
    own = entry("Work", "Jobs") + entry("Inbox", "") + "#, fuzzy\n" + entry("Earnings", "Beute")
    german = catalogue_of("de_ch", "\n".join(own.splitlines()).replace("\n", "\r\n"))
    assert [german.gettext(text) for text in ("Work", "Inbox", "Earnings")] == ["Jobs", "Posteingang", "Verdienst"]
    assert (german.language, german.wording("Work"), german.wording("Yes")) == ("de-CH", "Work", "Ja")
    assert untranslated(german) == []


def test_the_direction_follows_the_script_of_the_translations():
    hebrew = catalogue_of("he", entry("%(time)s left", "עוד %(time)s"))
    assert [each.direction for each in (hebrew, catalogue_of("ar"), catalogue_of("zh"))] == ["rtl", "rtl", "ltr"]


def test_markup_and_percent_signs_in_a_translation_stay_text():
    own = entry("Site", '\\" onclick=\\"x') + entry("Welcome back", "<img src=x> 100% {{ 7*7 }} & %s")
    own += entry("Continue as <bdi>%(name)s</bdi>", "<b>Als</b> <bdi>%(name)s</bdi>")
    person = {"name": "<i>Ann", "consented": 1, "recruiter": None, "id": "A"}
    page = html(catalogue_of("de", own), "welcome_back.html", invited=person, worker=person)
    assert "<h1>&lt;img src=x&gt; 100% {{ 7*7 }} &amp; %s</h1>" in page
    assert "&lt;b&gt;Als&lt;/b&gt; <bdi>&lt;i&gt;Ann</bdi>" in page
    assert 'aria-label="&#34; onclick=&#34;x"' in page


@pytest.mark.parametrize(
    ("language", "own", "error"),
    [
        ("French", None, "not a language code"),
        ("fr", None, "crowdjury catalogue fr.po --language fr"),
        ("zh-TW", None, "no translation into 'zh-TW'"),
        ("en", RUSSIAN, "translation into 'ru', but the language is 'en'"),
        ("ru", RUSSIAN.replace("%(num)s минута", "минута"), r"line 4: .* lacks %\(num\)s"),
        ("ru", RUSSIAN.replace('"%(num)s минут"', '""'), r"lacks msgstr\[2\], the plural form for 0, 5, 6"),
        ("de", entry("%(time)s left", "noch %(Zeit)s"), r"has %\(Zeit\)s, which the English has not"),
        ("de", entry("{done} of {total} answered", "{done} beantwortet"), "lacks {total}"),
        ("de", entry("As <bdi>%(name)s</bdi>", "Als %(name)s"), "must keep the tags <bdi> </bdi>"),
        ("de", entry("As <bdi>%(name)s</bdi>", "Als </bdi>%(name)s<bdi>"), "must keep the tags"),
        ("de", 'msgid "Work"\nmsgstr "Arbeit\n', "not a valid .po file: line 2"),
        ("de", "item,output\n1,2\n", "not a valid .po file: line 1"),
        ("de", HEADER.format("n"), "needs more than nplurals=2"),
        ("de", HEADER.format("exit()"), "Plural-Forms header cannot be used"),
        pytest.param("de", "#" * 1_000_001, "too long", id="long"),
    ],
)
def test_a_faulty_catalogue_is_refused_with_its_cause(language, own, error):
    with pytest.raises(InputError, match=error):
        catalogue_of(language, own, name="own.po")


def test_the_file_to_translate_has_the_languages_plural_forms_and_keeps_what_was_translated(tmp_path):
    path = tmp_path / "ru.po"
    new = crowdjury.catalogue(path, language="ru")
    with path.open("rb") as file:
        assert read_po(file)["%(num)s minute"].string == ("", "", "")
    assert new.untranslated == new.texts > 400
    path.write_text(RUSSIAN + entry("From my own template", "Своё"), encoding="utf-8")
    assert crowdjury.catalogue(path, language="ru").untranslated == new.texts - 1
    russian = catalogue_of("ru", path.read_text(encoding="utf-8"))
    assert (russian.gettext("From my own template"), len(untranslated(russian))) == ("Своё", new.texts - 1)
    assert crowdjury.catalogue(tmp_path / "de.po", language="de").untranslated == 0


def test_a_language_that_babel_lacks_keeps_the_plural_rule_that_its_translator_gave(tmp_path):
    path = tmp_path / "qaa.po"
    path.write_text(RUSSIAN.replace("Language: ru", "Plural-Forms: nplurals=3; plural=n % 3;"), encoding="utf-8")
    crowdjury.catalogue(path, language="qaa")
    assert formats.duration(catalogue_of("qaa", path.read_text(encoding="utf-8")), 300) == "5 минут"


def test_the_guides_french_entries_work():
    guide = (Path(__file__).parents[2] / "docs" / "languages.md").read_text(encoding="utf-8")
    french = catalogue_of("fr", guide.partition("```po")[2].partition("```")[0])
    tries = [french.ngettext("You have %(num)s try left.", "You have %(num)s tries left.", n) for n in (0, 2)]
    assert tries == ["Il vous reste 0 essai.", "Il vous reste 2 essais."]


@pytest.mark.parametrize(("language", "quoted"), [("en", "“50%”"), ("de", "„50%“"), ("es", "«50%»")])
def test_marked_words_are_quoted_as_the_language_does(language, quoted):
    question = question_of({"kind": "spans", "about": "output"})
    span = {"start": 0, "end": 3, "text": "50%", "severity": "major"}
    assert question.expected_answer([[span]], catalogue_of(language)).startswith(quoted)
