"""From outputs to the paper's tables, through the real market."""

import json

import pandas as pd
import pytest

import crowdjury
from crowdjury.market import embedded, people
from crowdjury.market.store import open_market
from crowdjury.orchestrator.store.tables import Assignment
from crowdjury.orchestrator.targets import open_run
from crowdjury.rehearsal.person import Person
from tests.study.lab import TEST, new_study, outputs, scores, votes_per_output


def labelled(items, each, system, acceptable):
    """`each` outputs an item, of which the first `acceptable` in a scattered order are."""
    count = items * each
    good = set(sorted(range(count), key=lambda n: n * 37 % count)[:acceptable])
    rows = [(f"item {n // each}", system, f"text {n}", "yes" if n in good else "no") for n in range(count)]
    return pd.DataFrame(rows, columns=["item", "system", "output", "label"])


class Dissenter(Person):
    """Votes against the truth, so that every verdict is two to one."""

    def answer(self, stage, unit, number, draw):
        return not self.knowledge.right(stage, unit, number)[0]


def test_built_votes_give_the_papers_percentages_through_the_whole_path(lab, tmp_path):
    nci = new_study(tmp_path / "nci", labelled(5, 55, "first", 263), test_set="NCI", inputs__per_system="all")
    lab.publish(nci)
    status = lab.finish(nci, lab.hire(nci, "a"), lab.hire(nci, "b"), lab.hire(nci, "c", Dissenter))
    assert (status.hits, status.assignments, status.votes) == (5, 15, 825)

    class Writer(Person):
        def answer(self, stage, unit, number, draw):
            return f"{unit.item.name} by {self.name}"

    written = [(f"item {n // 3}", f"item {n // 3} by w{n % 3}", "yes" if n < 11 else "no") for n in range(15)]
    novel = labelled(5, 21, "first", 88)
    truth = pd.concat([novel, pd.DataFrame(written, columns=["item", "output", "label"])])
    ncc = new_study(tmp_path / "ncc", novel, "write", test_set="NCC", simulate__truth=truth, inputs__per_system="all")
    lab.publish(ncc)
    lab.work(*(lab.hire(ncc, f"w{n}", Writer) for n in range(3)), seconds=7200)
    lab.finish(ncc, lab.hire(ncc, "d"), lab.hire(ncc, "e"), lab.hire(ncc, "f", Dissenter))

    report = crowdjury.report(nci, ncc)
    found = {(row.system, row.test_set): (round(row.score, 2), row.n) for row in report.systems.itertuples()}
    assert found["first", "NCI"] == (95.64, 275)
    assert found["first", "NCC"] == (83.81, 105)
    assert found["human", "NCC"] == (73.33, 15)
    for table in (report.text(), report.markdown(), report.latex(), report.csv()):
        assert "95.64" in table and "SANDBOX" in table.upper()


@pytest.mark.slow
def test_demo_prints_both_tables_marked_simulated_and_leaves_no_process(cli, tmp_path):
    printed = cli("demo", cwd=tmp_path).stdout
    assert "Table 3" in printed and "Table 4" in printed and printed.count("SIMULATED") >= 2
    assert "GPT" not in printed and "T5" not in printed
    assert not any(map(embedded.is_running, tmp_path.glob("*/*/.crowdjury/*/")))
    assert cli("demo", cwd=tmp_path).stdout == printed


def test_real_paraphrases_cost_what_the_papers_did(cli, shared, tmp_path, folder):
    frame = pd.read_csv(shared / "data" / "compounds" / "llm_paraphrases.csv", keep_default_na=False)
    frame["system"] = frame["model"].str.extract(r"^(gpt|claude)-")
    frame.dropna()[["compound", "system", "paraphrase"]].to_csv(tmp_path / "real.csv", index=False)
    crowdjury.init(folder, tmp_path / "real.csv", settings={"workers.test": TEST})
    status = json.loads(cli("run", folder, "--simulate", "--json").stdout)
    assert [status[key] for key in ("hits", "assignments", "votes", "spent")] == [110, 330, 3300, "33.00"]
    assert status["reconciled"] and status["synthetic"]
    assert "synthetic" in crowdjury.report(folder).text()


def test_writing_and_judging_the_novel_compounds_is_planned_at_the_papers_prices(shared, folder):
    crowdjury.init(folder, shared / "data" / "compounds" / "NCC_set.csv", task="write")
    plan = crowdjury.plan(folder)
    assert (plan.hits, plan.assignments, str(plan.cost)) == (210, 630, "$69.30")


@pytest.mark.slow
def test_all_novel_compounds_are_written_then_judged_by_others(shared, folder):
    crowdjury.init(folder, shared / "data" / "compounds" / "NCC_set.csv", task="write")
    status = crowdjury.run(folder, simulate=True)
    assert (status.hits, status.written, status.votes, str(status.spent)) == (210, 315, 945, "$69.30")


def test_nobody_judges_a_page_with_their_own_text_and_the_texts_are_exported(folder):
    status = crowdjury.run(new_study(folder, outputs(4, ["alpha"]), "write", simulate__workers=6), simulate=True)
    assert (status.written, status.spent) == (12, crowdjury.plan(folder).cost)
    record = crowdjury.record(folder)
    assert votes_per_output(folder) == {3}
    assert record.votes.merge(record.written, on=["item", "worker"]).empty
    crowdjury.export(folder)
    assert sorted(pd.read_csv(folder / "export" / "references.csv")["reference"]) == sorted(record.written["text"])
    assert len(record.written) == 12


def test_a_repeated_text_is_shown_once_and_credited_to_each_occurrence(lab, folder):
    frame = outputs(1).assign(output=["same"] * 4 + ["good"] + ["same"] + list("abcd"))
    frame["label"] = (frame["output"] != "same").map({True: "yes", False: "no"})
    lab.publish(new_study(folder, frame))
    assert lab.hits()[0]["Question"].count(">same<") == 1
    lab.finish(folder, *(lab.hire(folder, name) for name in "abc"))
    assert scores(folder) == {"alpha": 20, "beta": 80}


def test_an_output_without_a_majority_is_undecided_and_not_a_no(lab, folder):
    lab.publish(new_study(folder, outputs(2, ["alpha"])))
    lab.work(lab.hire(folder, "a"))
    lab.work(lab.hire(folder, "b", quits_after=1))
    crowdjury.poll(folder)
    (row,) = crowdjury.report(folder).systems.itertuples()
    assert (row.score, row.n, row.undecided, row.floor, row.ceiling) == (100, 5, 5, 50, 100)


def test_each_filter_turns_its_simulated_worker_away(folder):
    crowdjury.run(
        new_study(folder, outputs(3), workers__test=TEST, workers__min_approved_hits=100, simulate__workers=3),
        simulate=True,
    )
    worked = set(crowdjury.record(folder, worker_ids=True).workers["worker"])
    with open_market(embedded.database(folder / ".crowdjury" / "simulated")) as market:
        idle = {invite.name for invite in people.invites(market) if invite.worker_id not in worked}
    assert idle == {"simulated-abroad", "simulated-rejected", "simulated-newcomer", "simulated-failing"}


def test_a_rehearsal_is_the_same_for_a_seed_on_either_database(tmp_path, postgres_url):
    tables = []
    for name, storage in (("here", {}), ("there", {"storage__database": postgres_url})):
        study = new_study(tmp_path / name, test_set="same", simulate__accuracy=[0.6, 0.8], **storage)
        assert crowdjury.run(study, simulate=True).reconciled
        tables.append(crowdjury.report(study).systems.round(6))
    pd.testing.assert_frame_equal(*tables)
    assert open_run(study).database.engine.dialect.name == "postgresql"
    assert len(open_run(study).rows(Assignment)) == 12


@pytest.mark.parametrize("high", [5, 100])
def test_ratings_land_on_their_outputs_and_criteria(folder, high):
    frame = outputs(5, each=1).drop(columns="label")
    truth = pd.concat(
        frame.assign(criterion=criterion, label=frame["system"].map(ratings))
        for criterion, ratings in (("fluent", {"alpha": 5, "beta": 2}), ("right", {"alpha": 1, "beta": 4}))
    )
    scale = {"likert__criteria": {"fluent": "Fluent?", "right": "Right?"}, "likert__high": high}
    new_study(folder, frame, "likert", simulate__truth=truth, simulate__accuracy=[1, 1], **scale)
    crowdjury.run(folder, simulate=True)
    found = {(row.criterion, row.system): round(row.score, 6) for row in crowdjury.report(folder).systems.itertuples()}
    assert found == {("fluent", "alpha"): 5, ("fluent", "beta"): 2, ("right", "alpha"): 1, ("right", "beta"): 4}


def test_preferences_land_on_their_systems_whichever_side_they_were_shown_on(folder):
    frame = outputs(6, ["best", "middle", "worst"], each=1).drop(columns="label")
    pairs = [
        (f"item {i}", f"text {i}.{a}", f"text {i}.{b}", "a") for i in range(6) for a, b in ((0, 1), (0, 2), (1, 2))
    ]
    truth = pd.DataFrame(pairs, columns=["item", "output_a", "output_b", "label"])
    crowdjury.run(new_study(folder, frame, "pairwise", simulate__truth=truth, simulate__accuracy=[1, 1]), simulate=True)
    assert scores(folder) == {"best": 100, "middle": 0, "worst": -100}
    assert set(crowdjury.record(folder).votes["left"]) == {"a", "b"}
