"""A lab study from its first command to its last, with colleagues who work over HTTP."""

import json
import re
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import crowdjury
from crowdjury.analysis.report.folder import write_report
from crowdjury.errors import CrowdjuryError
from crowdjury.market import embedded
from tests.lab.colleagues import MARKET_WORDS, Colleague, market_of, new_lab, open_lab, pages_by_id, stop_serving
from tests.market.in_process import command
from tests.study.lab import checks, edit, outputs


def start(folder, *names, **options):
    return {name: Colleague(link) for name, link in open_lab(folder, *names, **options).items()}


def progress(folder):
    return {person.name: (person.done, person.pages) for person in crowdjury.status(folder).team}


def test_two_commands_lead_from_outputs_to_working_links(folder, tmp_path):
    outputs(3, each=1).drop(columns="label").to_csv(tmp_path / "outputs.csv", index=False)
    runs = [command("init", folder, tmp_path / "outputs.csv", "--lab"), command("lab", folder, "ann", "Björn", "cat")]
    links = {line.split()[0]: line.split()[-1] for line in runs[-1].stdout.splitlines() if "/join/" in line}
    people = [Colleague(link) for link in links.values()]
    assert list(links) == ["ann", "Björn", "cat"]
    ann = people[0]
    work = ann.answer(ann.pages()[0], "no")
    ann.post(f"/assignments/{work}/note", data={"comment": "Both are odd.", "flagged": "yes"})
    seen = [ann.get(path).text for path in ("/", f"/assignments/{work}", "/sign-in", "/sign-out", "/earnings")]
    seen.append(ann.get(ann.frame(f"/assignments/{work}")).text)
    seen = [re.sub(r"(?s)<script\b.*?</script>", "", source) for source in seen]
    for person in people:
        person.answer_all("yes")

    runs += [command("status", folder), command("review", folder)]
    assert "18 votes" in runs[-2].stdout and "ann flagged the page" in runs[-1].stdout
    answers = crowdjury.review(folder, worker="ANN").pages["answer"].tolist()
    assert answers == ["Not acceptable"] * 2 + ["Acceptable"] * 4
    said = [*seen, *(run.stdout + run.stderr for run in runs), str(crowdjury.plan(folder))]
    said.append((folder / "study.toml").read_text(encoding="utf-8"))
    assert not MARKET_WORDS.findall("".join(said).replace("/assignments/", ""))
    write_report(crowdjury.report(folder), tmp_path / "report")
    for path in (tmp_path / "report" / name for name in ("report.html", "methods.md")):
        assert not MARKET_WORDS.findall(re.sub(r"data:[^\"]+", "", path.read_text(encoding="utf-8"))), path.name
    exported = "".join(path.read_text(encoding="utf-8") for path in crowdjury.export(folder) if path.is_file())
    assert "Björn" not in exported and json.dumps("Björn")[1:-1] not in exported


def test_the_latest_answer_counts_until_the_study_closes_and_erasure_removes_them_all(folder, tmp_path):
    checks(2).to_csv(tmp_path / "checks.csv", index=False)
    new_lab(folder, 2, quality__checks=tmp_path / "checks.csv")
    ann, bob = start(folder, "ann", "bob").values()
    first = ann.pages()[0]
    for person in (ann, bob):
        person.answer_all("no", rows=4)  # at once, and failing half of the checks
    assert (crowdjury.status(folder).state, crowdjury.status(folder).excluded) == ("done", 0)
    work = ann.answer(first, "yes", rows=4)
    ann.post(f"/assignments/{work}/note", data={"comment": "a private remark"})

    stop_serving(folder)  # as after a reboot
    record = crowdjury.record(folder)
    assert not embedded.is_running(market_of(folder))
    assert (record.votes["label"].sum(), len(record.votes), record.claim) == (2, 8, "these-raters")
    assert record.protocol.exclusion_rules == ()

    assert crowdjury.lab(folder).links["ann"] == ann.link
    ann.answer(first, "no", rows=4)
    ann.answer(first, "yes", rows=4)
    assert crowdjury.stop(folder).closed and not embedded.is_running(market_of(folder))
    embedded.ensure(market_of(folder), sandbox=False)
    assert ann.submit(work, r0f0="no").status_code == 409
    record = crowdjury.record(folder)
    assert (record.votes["label"].sum(), record.lab.revised_answers) == (2, 3)
    assert record.revisions["value"].tolist() == [False] * 4 + [True] * 4 + [False] * 4

    crowdjury.erase(folder, "ann")
    assert (crowdjury.record(folder).votes["label"].tolist(), list(progress(folder))) == ([0] * 4, ["bob"])
    for path in (folder / ".crowdjury" / "study.db", market_of(folder) / "market.db"):
        with sqlite3.connect(path) as database:
            dump = "\n".join(database.iterdump())
        assert not [left for left in ("private remark", "<FreeText>yes", "'ann'") if left in dump]


def test_split_work_is_kept_to_named_people_and_moves_when_one_drops_out(folder):
    frame = outputs(12, each=1).drop(columns="label")
    frame["language"] = ["de" if item in ("item 0", "item 1") else "en" for item in frame["item"]]
    only = [{"where": {"language": "de"}, "people": ["Bob"]}]
    new_lab(folder, frame=frame, lab__people_per_page=1, lab__shared=0.25, lab__only=only, workers__max_share=0.6)
    with pytest.raises(CrowdjuryError, match=r"bob would do 100\.0% of the pages"):
        open_lab(folder, "bob")
    ann, bob, cat = start(folder, "ann", "bob", "cat").values()
    german = {page for page, units in pages_by_id(folder).items() if units[0].item.name in ("item 0", "item 1")}
    theirs = [set(person.pages()) for person in (ann, bob, cat)]
    assert german <= theirs[1] - theirs[0] - theirs[2] and len(set.union(*theirs)) == 12
    assert max(map(len, theirs)) - min(map(len, theirs)) <= 1 and set.intersection(*theirs)

    cat.answer(done := next(iter(theirs[2] - theirs[0])), "yes")
    dan = start(folder, drop=["cat"], to="dan")["dan"]
    assert (cat.pages(), set(dan.pages())) == ([done], theirs[2] - {done})
    assert set(ann.pages()) == theirs[0]
    assert "2 of the pages have too few people" in crowdjury.lab(folder, drop=["bob"]).status.note
    crowdjury.lab(folder, "bob")
    for person in (ann, bob, dan):
        person.answer_all("yes")
    assert crowdjury.status(folder).state == "done"
    assert crowdjury.record(folder).votes["item"].nunique() == 12

    crowdjury.review(folder, exclude=["cat"])
    assert sum(pages - done for name, (done, pages) in progress(folder).items() if name != "cat") == 1


def test_colleagues_write_and_then_judge_only_what_others_wrote(folder):
    new_lab(folder, 4, task="write")
    people = start(folder, "ann", "bob")
    wrote = {}
    for name, person in people.items():
        wrote[name] = {pages_by_id(folder)[page][0].item.name for page in person.pages()}
        work = person.answer(person.pages()[0], "a first try", rows=1)
        person.answer_all(f"by {name}", rows=1)
        person.submit(work, r0f0=f"by {name}")
    assert progress(folder) == {"ann": (2, 4), "bob": (2, 4)}
    assert person.submit(work, r0f0="too late").status_code == 409
    pages = pages_by_id(folder)
    assert {pages[page][0].item.name for page in people["ann"].pages()[2:]} == wrote["bob"]
    assert set(crowdjury.record(folder).written["text"]) == {"by ann", "by bob"}


def test_an_older_copy_of_the_study_fetches_answers_again_but_cannot_undo_a_decision(folder, tmp_path):
    def copy(source, destination):
        with closing(sqlite3.connect(source)) as origin, closing(sqlite3.connect(destination)) as target:
            origin.backup(target)

    ann, _ = start(new_lab(folder, 2), "ann", "bob").values()
    copy(database := folder / ".crowdjury" / "study.db", tmp_path / "older.db")
    ann.answer_all("no")
    ann.answer(ann.pages()[0], "yes")
    assert crowdjury.record(folder).votes["label"].sum() == 2
    copy(tmp_path / "older.db", database)
    assert crowdjury.record(folder).votes["label"].sum() == 2

    crowdjury.stop(folder)  # bob never began, so one vote is all that an output was given
    assert crowdjury.record(folder).votes_per_output == 1
    open_lab(folder, drop=["bob"])
    copy(tmp_path / "older.db", database)
    with pytest.raises(CrowdjuryError, match="out of step"):
        crowdjury.lab(folder)


def test_a_lab_study_can_be_rehearsed(folder, database):
    storage = {"storage__database": database} if "://" in database else {}
    status = crowdjury.run(new_lab(folder, 3, **storage), simulate=True)
    assert (status.state, status.votes, len(status.team), status.next_command) == ("done", 18, 3, "")
    assert crowdjury.record(folder).lab.shared_pages == 3


def test_what_makes_no_sense_is_refused_before_anything_starts(folder, tmp_path):
    for settings, why in (
        ({"pay__reward": "0.10"}, "pay.reward has no place in a lab study"),
        ({"collect__way": "thrifty"}, "collect.way has no place"),
        ({"lab__only": [{"where": {"tongue": "de"}, "people": ["ann"]}]}, "no item has"),
    ):
        with pytest.raises(CrowdjuryError, match=why):
            new_lab(folder, **settings)
    new_lab(folder)
    for names, options, why in (
        ((), {}, "Name the people"),
        (("ann", "Ann"), {}, "given twice"),
        (("ann,bob",), {}, "cannot be a name"),
        (("ann",), {"drop": ["bob"]}, "Nobody in this study is called 'bob'"),
        (("ann",), {"to": "bob"}, "--drop"),
    ):
        with pytest.raises(CrowdjuryError, match=why):
            crowdjury.lab(folder, *names, **options)
    assert not market_of(folder).exists()
    crowdjury.init(tmp_path / "paid", pd.read_csv(folder / "outputs.csv"))
    with pytest.raises(CrowdjuryError, match="is not a lab study"):
        crowdjury.lab(tmp_path / "paid", "ann")
    edit(tmp_path / "paid", "[pay]", "[lab]\nshared = 0.5\n[pay]")
    with pytest.raises(CrowdjuryError, match="no effect unless"):
        crowdjury.plan(tmp_path / "paid")


def test_a_text_that_two_systems_share_counts_as_a_vote_for_each(tmp_path, database):
    rows = [(f"item {n}", system, "same" if n < 2 else f"text {n}{system}") for n in range(4) for system in "ab"]
    settings = {"storage.database": database} if "://" in database else {}
    crowdjury.init(
        tmp_path / "study", pd.DataFrame(rows, columns=["item", "system", "output"]), lab=True, settings=settings
    )
    assert (
        crowdjury.run(tmp_path / "study", simulate=True).votes == len(crowdjury.record(tmp_path / "study").votes) == 24
    )
