import pytest

import crowdjury
from crowdjury.analysis.report.folder import write_report
from crowdjury.market import embedded
from crowdjury.market.pay import accounts
from crowdjury.market.store import open_market
from crowdjury.rehearsal.person import Person
from tests.study.lab import new_study, outputs, pages_of, votes_per_output


def contents(*paths):
    return b"".join(file.read_bytes() for path in paths for file in (path, *path.rglob("*")) if file.is_file())


def test_exports_and_reports_hold_no_worker_id_and_no_key(folder):
    crowdjury.run(new_study(folder), simulate=True)
    crowdjury.export(folder)
    write_report(crowdjury.report(folder), folder / "report")
    with open_market(embedded.database(folder / ".crowdjury" / "simulated")) as market:
        key = accounts.current_key(market, embedded.REQUESTER, None)
    public = contents(folder / "export", folder / "report", folder / "study.toml")
    ids, pseudonyms = (crowdjury.record(folder, worker_ids=ids).workers["worker"] for ids in (True, False))
    assert all(name.encode() in public for name in pseudonyms)
    assert not any(secret.encode() in public for secret in (*ids, key.access_key_id, key.secret_access_key))


def test_one_worker_has_another_pseudonym_in_each_study(lab, tmp_path):
    studies = [new_study(tmp_path / name, outputs(1), collect__votes=1) for name in "ab"]
    for study in studies:
        lab.publish(study)
    lab.work(lab.hire(studies[0], "a"))
    for study in studies:
        crowdjury.poll(study)
    for ids, names in ((True, 1), (False, 2)):
        assert len({crowdjury.record(study, worker_ids=ids).workers["worker"].item() for study in studies}) == names


def test_erasing_a_worker_removes_their_id_and_texts_but_keeps_the_accounts(folder, monkeypatch):
    # Each simulated writer signs their text, so that it can be looked for.
    usual = Person.answer

    def answer(self, stage, unit, *rest):
        return f"{unit.item.name} in the words of <{self.name}>" if stage.system else usual(self, stage, unit, *rest)

    monkeypatch.setattr(Person, "answer", answer)
    before = crowdjury.run(
        new_study(folder, outputs(3, ["alpha"], each=2), "write", simulate__workers=8, inputs__per_system="all"),
        simulate=True,
    )
    worker, text = crowdjury.record(folder, worker_ids=True).written.iloc[0][["worker", "text"]]
    signature = text.partition("<")[2].rstrip(">").encode() + b"&gt;"
    assert signature in contents(folder / ".crowdjury")

    assert crowdjury.erase(folder, worker) == crowdjury.erase(folder, worker) == ["simulated"]
    assert signature not in contents(folder / ".crowdjury")
    assert worker.encode() not in contents(*(folder / ".crowdjury").glob("study.db*"))
    assert text not in set(crowdjury.record(folder).outputs["text"])
    after = crowdjury.poll(folder)
    assert (after.spent, after.reconciled) == (before.spent, True)
    assert crowdjury.run(folder, simulate=True).state == "done"
    assert votes_per_output(folder) == {3}


def test_a_worker_can_be_erased_after_a_remote_market_has_gone(lab, folder):
    lab.publish(new_study(folder, outputs(1), collect__votes=1))
    lab.finish(folder, lab.hire(folder, "a"))
    worker = crowdjury.record(folder, worker_ids=True).workers["worker"].item()
    lab.proxy.rule = lambda *_: "refuse"
    crowdjury.erase(folder, worker)
    assert worker.encode() not in contents(folder / ".crowdjury")


def test_erasing_a_labs_writer_gives_the_other_outputs_on_their_pages_out_again(folder, monkeypatch):
    new_study(folder, outputs(3, each=1).drop(columns="label"), "write", live__recruiter="lab", write__writers=1)

    def leave_once_judging_begins(self, hit_id, usual=Person.answer_page):
        if self.knowledge.page(hit_id).stage.system is None and self.name == "person-2":
            raise KeyboardInterrupt
        return usual(self, hit_id)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Person, "answer_page", leave_once_judging_begins)
        crowdjury.run(folder, simulate=True)
    crowdjury.erase(folder, "person-1")
    assert sorted(len(page.units) for page in pages_of(folder).values() if page.stage.system is None) == [3, 3, 3]
    assert crowdjury.run(folder, simulate=True).state == "done"

    record = crowdjury.record(folder)
    assert len(record.outputs) == 8 and 0 not in votes_per_output(folder)
    assert record.lab.pages == 3
    assert sorted(len(page.units) for page in pages_of(folder).values() if page.stage.system is None) == [2, 3, 3, 3]


def test_erasing_a_colleague_takes_their_name_out_of_the_study_file(folder):
    only = [{"where": {"item": "item 0"}, "people": ["Annabel", "bob"]}]
    new_study(folder, outputs(2, each=1).drop(columns="label"), live__recruiter="lab", lab__only=only)
    before = (folder / "study.toml").read_text(encoding="utf-8")
    crowdjury.run(folder, simulate=True)
    crowdjury.erase(folder, "annabel")
    assert b"Annabel" not in contents(folder)
    assert (folder / "study.toml").read_text(encoding="utf-8") == before.replace("Annabel", "(erased)")
    assert crowdjury.run(folder, simulate=True).state == "done"
