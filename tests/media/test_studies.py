"""Studies of audio, images and video, from the user's files to the report."""

import re
import shutil

import pandas as pd
import pytest

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.hits.study import load_study
from tests.media.samples import clip_folders, write_clip, write_image


def cells(study, item):
    (found,) = (each for each in study.items if each.name == item)
    return {output.system: output.content.cell for output in found.outputs}


def table(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def test_a_folder_for_each_system_gives_a_mushra_test_that_needs_the_originals_no_more(tmp_path, folder):
    crowdjury.init(folder, clip_folders(tmp_path / "audio"), task="mushra")
    shutil.rmtree(tmp_path / "audio")
    study = load_study(folder)
    assert study.systems == ["anchor_3500", "codec_a", "codec_b", "ref"]
    item = study.items[0]
    assert item.reference.cell == cells(study, item.name)["ref"]
    assert len({item.reference.file, *(output.content.file for output in item.outputs)}) == 5
    for page in crowdjury.preview(folder)[1:]:
        html = page.read_text(encoding="utf-8")
        assert not re.findall(r"codec_|anchor_|ref/|\bs[12]\b", html)
        assert [(page.parent / name).is_file() for name in re.findall(r'<audio[^>]* src="([^"]+)', html)] == [True] * 5


def test_mushra_hides_the_column_reference_and_adds_no_anchor_beside_the_users(tmp_path, folder):
    clip_folders(tmp_path, ("clean", "codec", "anchor70"), ["s1"])
    systems = ["codec", "anchor70"]
    paths = [f"{system}/s1.wav" for system in systems]
    source = table(tmp_path / "t.csv", item="s1", system=systems, output=paths, reference="clean/s1.wav")
    study = crowdjury.init(folder, source, task="mushra")
    assert cells(study, "s1") == {"codec": "codec/s1.wav", "anchor70": "anchor70/s1.wav", "reference": "clean/s1.wav"}
    with pytest.raises(CrowdjuryError, match=r"has no reference.*hidden_reference=NAME.*codec"):
        crowdjury.init(tmp_path / "other", tmp_path / "codec", tmp_path / "clean", task="mushra")
    with pytest.raises(CrowdjuryError, match="differs from the reference"):
        crowdjury.init(tmp_path / "other", source, task="mushra", settings={"inputs.hidden_reference": "codec"})


def test_tables_in_different_folders_may_use_the_same_paths(tmp_path, folder):
    for system, colour in (("a", "red"), ("b", "blue")):
        write_image(tmp_path / system / "out" / "1.png", colour)
        table(tmp_path / system / "outputs.csv", item=["a red cube"], output=["out/1.png"])
    study = crowdjury.init(folder, tmp_path / "a" / "outputs.csv", tmp_path / "b" / "outputs.csv", task="pairwise")
    assert study.items[0].input.text == "a red cube"
    assert len({output.content.file for output in load_study(folder).items[0].outputs}) == 2


def test_inputs_may_be_files_in_a_table_or_a_folder(tmp_path):
    for name, colour in (("p1", "red"), ("p2", "blue")):
        write_image(tmp_path / "photos" / f"{name}.png", colour)
    captions = {"system": "a", "output": ["Save it as cat.png", "A dog."]}
    as_items = table(tmp_path / "t.csv", image=["photos/p1.png", "photos/p2.png"], **captions)
    studies = [
        crowdjury.init(tmp_path / "a", as_items, columns={"input": "image"}),
        crowdjury.init(tmp_path / "b", pd.DataFrame({"item": ["p1", "p2"], **captions}), inputs=tmp_path / "photos"),
    ]
    for study in studies:
        assert {(item.input.format, item.outputs[0].content.format) for item in study.items} == {("image", "text")}
    with pytest.raises(CrowdjuryError, match="'p3' has no input"):
        crowdjury.init(tmp_path / "c", pd.DataFrame({"item": ["p1", "p3"], **captions}), inputs=tmp_path / "photos")
    written = crowdjury.init(tmp_path / "c", tmp_path / "photos", task="write")
    assert {item.input.cell for item in written.items} == {"photos/p1.png", "photos/p2.png"}


@pytest.mark.parametrize(
    ("second", "message"),
    [("b/gone.wav", "no file b/gone.wav"), ("b/bad.wav", "b/bad.wav is damaged"), ("", "most outputs are files")],
)
def test_a_missing_or_unplayable_file_is_refused_and_nothing_is_left(tmp_path, folder, second, message):
    clip_folders(tmp_path, ("a", "b"), ["1"])
    (tmp_path / "b" / "bad.wav").write_text("no sound here")
    source = table(tmp_path / "t.csv", item="1", system=["a", "b", "c"], output=["a/1.wav", second, "b/1.wav"])
    with pytest.raises(CrowdjuryError, match=message):
        crowdjury.init(folder, source, task="mos")
    assert not folder.exists()


def test_file_names_stay_text_where_the_table_says_so(folder):
    names = pd.DataFrame({"item": "Name this file.", "system": ["a", "b"], "output": ["cat.png", "dog.png"]})
    study = crowdjury.init(folder, names.assign(output_format="text"))
    assert {output.content.format for output in study.items[0].outputs} == {"text"}


def test_addresses_that_name_the_system_are_not_shown_as_text(folder):
    addresses = [f"https://example.org/{system}/1.wav?key=x" for system in ("vits", "bark")]
    with pytest.raises(CrowdjuryError, match="which names its system"):
        crowdjury.init(folder, pd.DataFrame({"item": "Hello.", "system": ["vits", "bark"], "output": addresses}))


def test_a_clips_length_is_paid_in_full(tmp_path):
    plans = []
    for seconds in (1, 13):
        crowdjury.init(tmp_path / f"{seconds}", clip_folders(tmp_path / f"audio{seconds}", seconds=seconds), task="mos")
        plans.append(crowdjury.plan(tmp_path / f"{seconds}"))
    # Three clips to a page, each 12 s longer, at $15 an hour.
    assert (plans[1].cost.cents - plans[0].cost.cents) / plans[0].assignments == pytest.approx(15, abs=1.5)


def test_tests_checks_and_practice_take_files_too(tmp_path, folder):
    settings = {}
    for key in ("workers.test", "quality.checks", "page.practice"):
        write_clip(tmp_path / "gold" / key / "good.wav")
        rows = {"item": [f"secret {key}"], "output": [f"{key}/good.wav"], "label": ["4-5"], "why": ["It is clean."]}
        settings[key] = table(tmp_path / "gold" / f"{key}.csv", **rows)
    crowdjury.init(folder, clip_folders(tmp_path / "audio"), task="mos", settings=settings)
    shutil.rmtree(tmp_path / "gold")
    pages = {page.name: page.read_text(encoding="utf-8") for page in crowdjury.preview(folder)[1:]}
    assert [pages[name].count("<audio") for name in ("test.html", "practice.html", "judge-1.html")] == [1, 1, 4]
    assert not [name for name, html in pages.items() if "secret" in html or "good.wav" in html]


def test_a_mushra_rehearsal_is_screened_grows_survives_a_backup_and_notices_a_changed_file(tmp_path, folder):
    audio = clip_folders(tmp_path / "audio")
    crowdjury.init(folder, audio, task="mushra", settings={"collect.votes": 3, "simulate.accuracy": [0.99, 0.99]})
    crowdjury.run(folder, simulate=True)
    clip_folders(audio, ["codec_c"])
    assert crowdjury.add(folder, audio).systems == ["codec_c"]
    crowdjury.run(folder, simulate=True)
    crowdjury.backup(folder, tmp_path / "backup.zip")
    crowdjury.restore(tmp_path / "backup.zip", restored := tmp_path / "restored")

    record = crowdjury.record(restored)
    assert record.questions[0].screen.reference == "ref"
    assert record.outputs.query("system == 'codec_c'")["text"].sort_values().tolist() == [
        "codec_c/s1.wav",
        "codec_c/s2.wav",
    ]
    assert all(record.media[path].is_file() for path in record.outputs["text"])
    systems = crowdjury.report(restored).systems["system"].tolist()
    assert (systems[0], len(systems)) == ("ref", 5)

    write_clip(audio / "codec_a" / "s1.wav", seconds=0.2)
    with pytest.raises(CrowdjuryError, match="already has other outputs of codec_a"):
        crowdjury.add(restored, audio)
    assert not (restored / "media" / "2").exists()
    shutil.copyfile(audio / "codec_a" / "s1.wav", restored / "media" / "codec_a" / "s1.wav")
    with pytest.raises(CrowdjuryError, match=r"frozen.*differ for 1 of the items, such as 's1'"):
        crowdjury.run(restored, simulate=True)


def test_a_model_and_metrics_refuse_files(tmp_path, folder):
    audio = clip_folders(tmp_path / "audio")
    references = table(tmp_path / "references.csv", item=["s1"], reference=["Hello."])
    with pytest.raises(CrowdjuryError, match=r"score text.*are files"):
        crowdjury.init(folder, audio, task="mos", settings={"inputs.references": references})
    crowdjury.init(folder, audio, task="mos")
    with pytest.raises(CrowdjuryError, match="has audio content"):
        crowdjury.judge(folder, model="any")


def test_a_page_of_the_users_own_that_leaves_a_clip_out_is_refused(tmp_path, folder):
    row = '{{ row.texts[0] }}<input name="{{ field_name(row.number, 0) }}">'
    (tmp_path / "page.html").write_text(f"{{% for row in groups[0].rows %}}{row}{{% endfor %}}")
    audio = clip_folders(tmp_path / "audio")
    with pytest.raises(CrowdjuryError, match=r"does not show \w+/s\d\.wav"):
        crowdjury.init(folder, audio, task="mos", settings={"page.template": tmp_path / "page.html"})
