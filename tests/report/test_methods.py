"""The methods text, the checklists and the cost table say what happened. `Claims` checks them against the export."""

import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

import crowdjury
from crowdjury.analysis.report import page
from crowdjury.analysis.report.build import build_report
from crowdjury.analysis.report.prose import document
from crowdjury.analysis.report.prose.checklists import acl_section_d, datasheet
from crowdjury.analysis.report.prose.sentences import methods
from crowdjury.rehearsal.person import Person
from tests.report.claims import MONEY, Claims
from tests.report.records import accept_record
from tests.study.conftest import folder, lab, poor_lab
from tests.study.lab import TEST, checks, new_study, outputs

__all__ = ["folder", "lab", "poor_lab"]


def rehearsed(folder, frame, task="accept", **settings):
    crowdjury.run(new_study(folder, frame, task, **settings), simulate=True)
    return Claims(folder)


def test_two_criteria_and_a_repeated_text_are_counted_as_the_export_has_them(folder):
    frame = outputs(4, each=1).drop(columns="label")
    frame.loc[1, "output"] = frame.loc[0, "output"]
    criteria = {"fluency": "Fluent?", "meaning": "Faithful?"}
    claims = rehearsed(folder, frame, "likert", likert__criteria=criteria)
    assert "48 votes" in claims.text and "3 for each output on each of fluency and meaning" in claims.text
    assert "correction" not in claims.text  # there is only one pair of systems
    assert "come from 42 answers" in claims.text and "none was excluded" in claims.text
    assert "not subsampled" in claims.answers["3.1.2"] and "at random" not in claims.answers["3.1.2"]


def test_a_thrifty_study_of_a_sample_has_pages_and_rewards_of_several_sizes(folder):
    settings = {"inputs__per_system": 4, "collect__sample": 6, "simulate__accuracy": [0.7, 0.8]}
    claims = rehearsed(folder, outputs(8), collect__way="thrifty", **settings)
    assert re.search(r"A page was about 1 to \d items", claims.answers["3.3.4"])
    assert "drew 6 of 8 items at random" in claims.text and "drew 4 at random" in claims.text
    assert "which left out 12" in claims.text and claims.table("outputs").shape[0] == 6 * 2 * 5 - 12
    least, most, mean = claims.figures(rf"earned {MONEY} to {MONEY} \(mean {MONEY}\) for each page judged")
    assert least < most and mean == round(claims.workers["paid"].sum() / claims.workers["pages"].sum())


def test_a_study_that_stops_early_counts_every_vote_that_it_bought(folder):
    frame = outputs(40, each=1)
    claims = rehearsed(folder, frame, collect__until="decided", simulate__accuracy=[1, 1])
    assert "It stopped early" in claims.text and claims.status.votes < 40 * 2 * 3


def test_each_question_of_a_mixed_form_is_described(folder):
    form = [
        {"name": "ok", "kind": "yes_no"},
        {"name": "why", "kind": "text", "when": {"ok": "no"}},
        {"name": "fluent", "kind": "rating", "low": 0, "high": 3, "optional": True},
        {"name": "better", "kind": "choice"},
        {"name": "smooth", "kind": "yes_no", "about": "page"},
    ]
    questions = [question | {"prompt": f"{question['name']}?"} for question in form]
    claims = rehearsed(folder, outputs(5, each=1).drop(columns="label"), questions=questions)
    asked = claims.answered["criterion"].value_counts()
    for fact in (
        "10 outputs and 5 pairs of outputs",
        f"3 for each output on ok; {asked['fluent']} on fluent; 3 for each pair on better; 3 for each page on smooth",
        f"{asked['why']} answers in free text",
        "The question why was asked only when ok was answered no. The question fluent was optional.",
    ):
        assert fact in claims.text
    assert claims.answers["4.3.3"] == "For ok and smooth: 2. For fluent: 4. For better: 3."
    assert all(question["prompt"] in claims.answers["D1"] for question in questions)


@dataclass(frozen=True)
class SecondTry(Person):
    tries: list[None] = field(default_factory=list)

    def answer_test(self, *, as_page):
        self.tries.append(None)
        return Person.answer_test(replace(self, fails_test=len(self.tries) == 1), as_page=as_page)


def test_retries_exclusions_and_overrules_are_told_as_they_happened(lab, folder):
    lab.publish(new_study(folder, outputs(6), workers__test=TEST, quality__checks=checks(6), pay__cap="9"))
    lab.hire(folder, "failer", fails_test=True)
    rusher, doubted = lab.hire(folder, "rusher", pace=0.01), lab.hire(folder, "doubted", SecondTry)
    lab.work(rusher, doubted)
    crowdjury.poll(folder)
    workers = crowdjury.record(folder).workers
    crowdjury.review(folder, exclude=workers.loc[~workers["excluded"], "worker"].tolist())
    lab.finish(folder, *(lab.hire(folder, name) for name in "abc"))
    claims = Claims(folder)
    assert (
        "Of the 6 people who completed it, 4 passed at the first try, 1 at a later try and 1 did not pass"
        in claims.text
    )
    assert (
        "5 workers took part, of whom 2 were excluded (" in claims.text
        and "180 votes, cast by 3 workers" in claims.text
    )
    assert "1 for implausible speed" in claims.text and "1 by the researchers' own decision" in claims.text

    crowdjury.review(folder, keep=workers["worker"].tolist())  # their places were refilled, so some votes are surplus
    assert Claims(folder).status.votes == 180


def test_writers_and_someone_who_withdrew_are_accounted_for(folder):
    crowdjury.run(new_study(folder, outputs(3, ["alpha"]), "write", simulate__workers=9), simulate=True)
    claims = Claims(folder)
    written = claims.table("references")
    assert f"{written['worker'].nunique()} workers wrote 9 texts for 3 items" in claims.text
    writing, judging = claims.figures(f"earned {MONEY} for each text written and {MONEY} for each page judged")
    assert 9 * writing + 9 * judging == claims.workers["paid"].sum()
    crowdjury.erase(folder, written["worker"][0])
    assert "1 withdrew and had their answers erased" in Claims(folder).text


def test_a_lab_study_says_how_pages_were_shared_and_nothing_of_pay(folder):
    claims = rehearsed(folder, outputs(10, each=1), live__recruiter="lab", lab__people_per_page=2)
    people = claims.responses.groupby("page")["worker"].nunique()
    everyone = len(claims.workers)
    assert f"{everyone} people shared 10 pages: {(people == everyone).sum()} were given to everyone" in claims.text
    assert "the rest to 2 people each" in claims.text and people.min() == 2
    said = re.sub(r"(?s)<style>.*</style>", "", page.render(claims.report, [], [])) + document.markdown(claims.report)
    assert not re.findall(r"(?i)\b(?:pay\w*|paid|costs?|wages?|rewards?|HITs?|assignments?|M?Turk|bought)\b|\$", said)


def test_a_bundle_of_the_first_release_claims_only_what_it_knows(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "releases" / "0.1.0-tasks.zip", tmp_path)
    record = crowdjury.analyze(tmp_path / "accept" / "export").evaluations[0].record
    counted = replace(record.protocol, recruiter="Prolific", test_questions=8, tests_passed=3, tests_failed=0)
    plain, recruited = (document.markdown(build_report([each])) for each in (record, replace(record, protocol=counted)))
    assert f"{record.accounts.rewards} in rewards" in plain and "Where a system had more than" in plain
    assert "3 passed in the end" in recruited and "for each page" not in recruited and "was fees" not in recruited


def test_the_prose_states_what_happened_rather_than_what_was_planned():
    record = accept_record({"x": 30, "y": 12}, 20, 2, amendments=("In study.toml, page.consent changed.",))
    votes, workers = record.votes, record.workers
    votes = votes.assign(excluded=votes["worker"] == "W1", nth=votes["nth"].where(votes["worker"] != "W1", 0))
    record = replace(record, votes=votes, workers=workers.assign(excluded=workers["worker"] == "W1"), finished=False)
    evaluation = build_report([record]).evaluations[0]
    for fact in (
        "not finished",
        f"{(~votes['excluded']).sum()} votes, cast by 11 workers between 2026-11-02 and 2026-11-03 (UTC): 2 to 3",
        "live in the US, Canada or the UK",
        "12 workers took part, of whom 1 was excluded",
        "The measured wage was $15.00 an hour",
        "page.consent changed.",
    ):
        assert fact in methods(evaluation)
    answers = {row[0]: row[2] for sheet in (acl_section_d(evaluation), datasheet(evaluation)) for row in sheet.rows}
    assert (answers["3.1.1"], answers["3.2.1"], answers["4.3.3"]) == ("40", "11", "2")
    assert "Taking part is voluntary." in answers["D3"] and "final wording" in answers["D3"]
    assert answers["D4"].startswith("[TO FILL IN")


def test_votes_from_a_file_leave_blank_what_only_the_researcher_knows():
    rows = [
        (item, system, worker, 1 + (item + worker) % 4) for item in range(6) for system in "ab" for worker in range(4)
    ]
    votes = pd.DataFrame(rows, columns=["item", "system", "worker", "fluency"]).assign(
        meaning=lambda v: 6 - v["fluency"]
    )
    text = methods(crowdjury.analyze(votes, criteria=["fluency", "meaning"], scale="rating").evaluations[0])
    assert "Workers judged 12 outputs" in text and "96 votes, cast by 4 workers: 4 for each output on each of" in text
    assert text.count("[TO FILL IN") == 3 and "random order" not in text
