import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.cli.main import app
from crowdjury.hits.study import load_study
from crowdjury.orchestrator.mturk.collecting import stalled
from crowdjury.orchestrator.orders.packing import Need, pack
from crowdjury.orchestrator.quality.rules import PageDone, weigh
from crowdjury.orchestrator.targets import open_run
from crowdjury.rehearsal.person import Person
from tests.study.lab import checks, new_study, outputs, pages_of, scores, votes_per_output


def test_careless_workers_and_dropouts_leave_every_output_with_three_valid_votes(folder):
    crowd = {"simulate__workers": 8, "simulate__careless": 0.25, "simulate__dropout": 0.25}
    status = crowdjury.run(new_study(folder, outputs(30), quality__checks=checks(30), **crowd), simulate=True)
    assert (status.state, status.excluded, status.votes, votes_per_output(folder)) == ("done", 2, 900, {3})
    assert 1080 < status.spent.cents == 12 * status.assignments <= status.cap.cents  # two checks a page are paid for


@pytest.mark.thorough
@pytest.mark.parametrize("acceptability", [0.65, 0.96])
def test_in_the_papers_design_checks_catch_the_careless_and_spare_the_honest(tmp_path, acceptability):
    """Of 30 workers, the first 6 are careless and 6 others drop out."""
    found = Counter()
    for seed in range(5):
        draw, frame = random.Random(seed), outputs(110)
        frame["label"] = ["yes" if draw.random() < acceptability else "no" for _ in frame.index]
        crowd = {"workers": 30, "careless": 0.2, "dropout": 0.2, "seed": seed}
        study = new_study(tmp_path / str(seed), frame, quality__checks=checks(110), simulate=crowd)
        status = crowdjury.run(study, simulate=True)
        assert (status.state, votes_per_output(study)) == ("done", {3})
        found["most cents"] = max(found["most cents"], status.spent.cents)
        for worker in crowdjury.review(study).workers.itertuples():
            kind = "careless" if int(worker.name.removeprefix("simulated-")) <= 6 else "honest"
            found.update({kind: 1, f"{kind} excluded": worker.excluded})
    print(found, status.cap)
    assert found["careless excluded"] >= 0.9 * found["careless"] and found["honest excluded"] <= 0.03 * found["honest"]


@pytest.mark.parametrize(("error", "low", "high"), [(0.1, 0, 0.01), (0.5, 0.97, 1)])
def test_checks_catch_guessers_and_spare_the_honest(folder, error, low, high):
    design, draw = load_study(new_study(folder, quality__checks=checks(30))).design, random.Random(0)

    def page(check):
        return PageDone(9, 1, [(check, check.right[0] != (draw.random() < error))])

    failed = [bool(weigh(design, map(page, design.checks)).failure) for _ in range(1000)]
    assert low <= sum(failed) / len(failed) <= high


def test_saying_yes_throughout_or_disagreeing_excludes_nobody(lab, folder):
    lab.publish(new_study(folder, outputs(6, ["alpha"])))
    status = lab.finish(
        folder, lab.hire(folder, "a"), lab.hire(folder, "b"), lab.hire(folder, "contrary", accuracy=0.3)
    )
    assert (status.excluded, status.spent.cents) == (0, 180)
    assert sorted(crowdjury.review(folder).workers["flags"]) == ["", "one answer throughout", "one answer throughout"]


def test_copied_pasted_and_empty_texts_are_only_flagged(lab, folder):
    class Copier(Person):
        def answer_page(self, hit_id):
            fields, seconds = super().answer_page(hit_id)
            return fields | {"pasted": ["1"]}, seconds

        def answer(self, stage, unit, number, draw):
            return " " if unit.item.name == "item 0" else unit.item.name

    lab.publish(new_study(folder, outputs(2), "write", write__writers=1, write__judge=False))
    lab.work(lab.hire(folder, "copier", Copier))
    status = lab.finish(folder, lab.hire(folder, "b"))
    assert (status.written, status.excluded) == (2, 0)
    assert "1 empty, 1 copied, 1 pasted" in set(crowdjury.review(folder).workers["flags"])


def test_an_excluded_worker_is_paid_and_gets_no_more_work(lab, folder):
    lab.publish(new_study(folder, outputs(8)))
    rusher = lab.hire(folder, "rusher", pace=0.1)
    lab.work(rusher, seconds=10)
    status = crowdjury.poll(folder)
    assert (status.excluded, status.votes, status.spent.cents) == (1, 0, 10 * rusher.pages)
    rusher.submit()
    assert not rusher.accept(lab.clock.now())


def test_refills_go_past_the_limit_of_nine_assignments_to_new_people(lab, folder):
    lab.publish(new_study(folder, outputs(3), pay__cap="9.00"))
    early = lab.hire(folder, "early")
    lab.work(early)
    for n in range(4):
        lab.work(*(lab.hire(folder, f"rusher {n}{twin}", pace=0.1) for twin in "ab"), early)
        crowdjury.poll(folder)
        lab.publish(folder)
    lab.finish(folder, early, lab.hire(folder, "b"), lab.hire(folder, "c"))
    sizes = [hit["MaxAssignments"] for hit in lab.hits()]
    assert (max(sizes), sum(sizes), early.pages, votes_per_output(folder)) == (9, 33, 3, {3})


def test_run_says_why_the_people_at_hand_cannot_finish_and_expired_hits_are_reopened_for_more(folder):
    with pytest.raises(CrowdjuryError, match=r"4 of them need someone new: each of the 2 people"):
        crowdjury.run(new_study(folder, simulate__workers=2, collect__stall_minutes=1), simulate=True)
    crowdjury.stop(folder)
    (folder / "study.toml").write_text((folder / "study.toml").read_text().replace("workers = 2", "workers = 3"))
    assert crowdjury.run(folder, simulate=True).hits == 4
    assert votes_per_output(folder) == {3}


def test_publishing_again_does_not_put_off_a_stall_but_an_answer_or_a_stop_does(lab, folder):
    def stalled_after_an_hour_and_a_publish():
        with open_run(folder) as store:
            store.run.active_at -= timedelta(hours=1)
            store.save_run()
        lab.publish(folder)
        with open_run(folder) as store:
            return stalled(store)

    lab.publish(new_study(folder, outputs(1, each=1)))
    assert stalled_after_an_hour_and_a_publish()
    lab.work(lab.hire(folder, "ann"))
    assert not stalled_after_an_hour_and_a_publish()
    crowdjury.stop(folder)
    assert not stalled_after_an_hour_and_a_publish()


def test_an_overrule_changes_the_tables_and_is_on_the_record(lab, folder):
    lab.publish(new_study(folder, outputs(3), pay__cap="2.00", quality__pay_excluded=False))
    lab.work(lab.hire(folder, "quick", pace=0.1))
    crowd = [lab.hire(folder, name) for name in "abc"]
    assert lab.finish(folder, *crowd).spent.cents == 90
    workers = crowdjury.review(folder).workers
    quick, other = (
        workers.loc[workers["excluded"], "worker"].item(),
        workers.loc[~workers["excluded"], "worker"].iloc[0],
    )
    assert len(crowdjury.review(folder, worker=quick).pages) == 30

    assert crowdjury.review(folder, keep=[quick], reason="a known expert").state == "done"
    assert (lab.spent().cents, votes_per_output(folder)) == (120, {3})
    assert crowdjury.review(folder, exclude=[other]).state == "done"
    assert set(crowdjury.record(folder).votes.query("not excluded")["worker"]) == set(workers["worker"]) - {other}
    assert "a known expert" in crowdjury.report(folder).text()
    assert scores(folder) == {"alpha": 100, "beta": 80}


@given(st.lists(st.tuples(st.integers(1, 2), st.frozensets(st.integers(0, 7), max_size=3), st.booleans()), max_size=40))
def test_packing_places_each_unit_once_and_keeps_its_voters_off(wants):
    needs, active = [Need(unit, *want) for unit, want in enumerate(wants)], frozenset(range(8))
    pages = pack(needs, size=4, active=active)
    assert sorted(unit for page in pages for unit in page.units) == list(range(len(needs)))
    for page in pages:
        assert len(page.units) <= 4 and len(active - page.keep_off) > page.votes
        assert all(needs[n].seen_by <= page.keep_off and needs[n].votes == page.votes for n in page.units)


def test_checks_taken_from_the_outputs_appear_on_other_items_pages(lab, folder):
    lab.publish(new_study(folder, quality__checks=outputs().drop(columns="system")))
    assert [len(page.units) for page in pages_of(folder).values()] == [12] * 4


def test_an_overlong_text_is_replaced_and_blocks_nothing(lab, folder):
    class Rambler(Person):
        def answer(self, stage, unit, number, draw):
            return "& " * 20_000

    lab.publish(new_study(folder, outputs(1), "write", write__writers=1, collect__votes=1, pay__cap="1.00"))
    lab.work(lab.hire(folder, "rambler", Rambler))
    status = lab.finish(folder, lab.hire(folder, "b"), lab.hire(folder, "c"))
    assert (status.unreadable, status.written, status.votes) == (1, 1, 11)


@pytest.mark.parametrize("on", [True, False])
def test_a_guesser_at_a_normal_pace_is_paid_and_replaced_unless_the_rule_is_off(lab, folder, on):
    rules = {"quality__exclude_guessers": on, "quality__pay_excluded": False}
    lab.publish(new_study(folder, outputs(9, "abcdef"), **rules))
    honest = [lab.hire(folder, name, accuracy=0.97) for name in "abcde"]
    status = lab.finish(folder, lab.hire(folder, "guesser", careless=True), *honest)
    record = crowdjury.record(folder)
    assert (status.excluded, record.accounts.rejected, votes_per_output(folder)) == (on, 0, {3})
    assert len(crowdjury.report(folder).exclusions) == 6 * on
    assert any("guessing" in rule for rule in record.protocol.exclusion_rules) == on


def test_a_rehearsals_review_fits_a_terminal_and_its_overrule_has_todays_date(folder):
    frame = outputs(1, each=1)
    frame["output"] += " and so on" * 100
    crowdjury.run(new_study(folder, frame, simulate__workers=3), simulate=True)
    worker = crowdjury.review(folder).workers["worker"][0]
    before = datetime.now(UTC)
    shown = CliRunner().invoke(app, ["review", str(folder), "--worker", worker, "--keep", worker]).stdout
    assert max(map(len, shown.splitlines())) <= 100 and shown.count("answer: ") == shown.count("[...]") == 2
    assert crowdjury.record(folder).amendments[0][:10] in (f"{before:%Y-%m-%d}", f"{datetime.now(UTC):%Y-%m-%d}")
