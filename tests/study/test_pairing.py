"""A study and its market that have fallen out of step, copies, backups, and what `status` says of them."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.api import market
from crowdjury.market import embedded
from tests.market.in_process import command, serve_in_thread
from tests.study.lab import edit, new_study, outputs, scores, votes_per_output, work_live

LIVE = {"workers__test": False, "quality__min_seconds_per_answer": 0}


def go_live(folder, frame=None, **settings):
    new_study(folder, frame, **LIVE, **settings)
    live = serve_in_thread(folder / ".crowdjury" / "live")
    crowdjury.publish(folder, live=True, confirm=True)
    return live


def copy_database(source, destination):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(destination)) as new:
        old.backup(new)


def every_command(folder):
    yield lambda: crowdjury.stop(folder)
    yield lambda: crowdjury.poll(folder)
    yield lambda: crowdjury.review(folder)
    yield lambda: crowdjury.publish(folder, live=True, confirm=True)
    yield lambda: crowdjury.top_up(folder, live=True, confirm=True)


def test_a_missing_market_is_refused_and_nothing_is_lost_or_bought_again(folder, tmp_path, database):
    live = go_live(folder, **({"storage__database": database} if "://" in database else {}))
    work_live(folder, "a", "b")
    embedded.stop(live)
    live.rename(tmp_path / "away")
    for run in every_command(folder):
        with pytest.raises(CrowdjuryError, match=r"out of step: its market is not in.*Nothing was changed"):
            run()
    status = crowdjury.status(folder)
    assert (status.state, status.can_work, status.reconciled, live.exists()) == ("halted", False, False, False)

    serve_in_thread((tmp_path / "away").rename(live))
    status = crowdjury.poll(folder)
    assert (status.assignments, status.awaited, str(status.spent), status.fees.cents) == (8, 4, "$0.80", 0)


def test_an_older_study_database_is_refused_once_it_lacks_orders_and_catches_up_before_that(lab, folder, tmp_path):
    database = folder / ".crowdjury" / "study.db"
    lab.publish(new_study(folder, outputs(6), collect__way="thrifty"))
    copy_database(database, tmp_path / "old.db")
    crowd = [lab.hire(folder, name, accuracy=0.7) for name in "abc"]
    lab.work(*crowd)
    before = crowdjury.poll(folder)
    copy_database(tmp_path / "old.db", database)
    after = crowdjury.poll(folder)
    assert (after.assignments, after.spent, after.reconciled) == (before.assignments, before.spent, True)

    lab.publish(folder)
    lab.finish(folder, *crowd)
    finished, hits = scores(folder), len(lab.hits())
    copy_database(database, tmp_path / "new.db")
    copy_database(tmp_path / "old.db", database)
    for run in (crowdjury.poll, lab.publish):
        with pytest.raises(
            CrowdjuryError, match=r"orders that the study does not know of.*Put the newest study\.db back"
        ):
            run(folder)
    copy_database(tmp_path / "new.db", database)
    assert (lab.publish(folder).state, scores(folder), len(lab.hits())) == ("done", finished, hits)


@pytest.mark.parametrize("whole_folder", [False, True])
def test_an_older_market_is_reported_and_nobodys_pay_is_lost(folder, tmp_path, whole_folder):
    live = go_live(folder)
    work_live(folder, "a")
    crowdjury.poll(folder)
    market.backup(tmp_path / "old.db", study=folder, live=True)
    (late,) = work_live(folder, "late")
    crowdjury.poll(folder)
    embedded.stop(live)
    for file in live.glob("*" if whole_folder else "market.db"):
        file.unlink()
    shutil.copy(tmp_path / "old.db", live / "market.db")

    for run in every_command(folder):
        with pytest.raises(CrowdjuryError, match=r"older copy.*Put the newe\w+ (file|market\.db) back"):
            run()
    status = crowdjury.status(folder)
    assert (status.state, status.reconciled, str(status.promised)) == ("halted", False, "$0.40")
    owed = market.payouts(study=folder, live=True)
    assert str(owed.loc[owed["worker_id"] == late, "owed"].item()).lstrip("$") == "0.40"


def test_a_copy_without_the_data_says_that_it_is_one(folder, tmp_path):
    go_live(folder)
    clone = shutil.copytree(folder, tmp_path / "clone", ignore=shutil.ignore_patterns(".crowdjury"))
    for run in (*every_command(clone), lambda: crowdjury.status(clone), lambda: crowdjury.report(clone)):
        with pytest.raises(CrowdjuryError, match="is a copy of a study that has gone live"):
            run()
    assert not (clone / ".crowdjury").exists()

    (folder / "published.json").unlink()
    for file in (folder / ".crowdjury").glob("study.db*"):
        file.unlink()
    with pytest.raises(CrowdjuryError, match="has HITs, but the study's database has no live run"):
        crowdjury.publish(folder, live=True, confirm=True)


def test_a_backup_of_a_running_study_restores_whole_and_can_be_finished(folder, tmp_path, database):
    live = go_live(folder, **({"storage__database": database} if "://" in database else {}))
    (tmp_path / "outside.csv").write_text("item,reference\nitem 0,a text\n")
    edit(folder, '# references = "refs.csv"', 'references = "../outside.csv"')
    work_live(folder, "a")
    crowdjury.poll(folder)
    work_live(folder, "b")
    assert "its runs: live" in command("backup", folder, tmp_path / "study.zip").stdout
    embedded.stop(live)
    with pytest.raises(CrowdjuryError, match="not empty"):
        crowdjury.restore(tmp_path / "study.zip", folder)
    shutil.rmtree(folder)
    (tmp_path / "outside.csv").unlink()

    assert crowdjury.restore(tmp_path / "study.zip", folder) == ["live"]
    serve_in_thread(live)
    assert crowdjury.publish(folder, live=True, confirm=True).hits == 4
    work_live(folder, "a", "b", "c")
    status = crowdjury.poll(folder)
    assert (status.state, str(status.spent), status.reconciled, votes_per_output(folder)) == (
        "done",
        "$1.20",
        True,
        {3},
    )
    with pytest.raises(CrowdjuryError, match="no backup"):
        crowdjury.restore(folder / "study.toml", tmp_path / "other")


def test_status_says_whether_people_can_work_and_what_to_run(folder, tmp_path):
    live = go_live(folder)
    assert "running. People can work now." in command("status", folder).stdout
    renamed = folder.rename(tmp_path / "renamed")
    status = crowdjury.status(renamed)
    assert (status.state, status.can_work) == ("halted", False)
    assert (status.note, status.next_command) == ("Its market is not running.", f"crowdjury run {renamed} --live")
    while embedded.is_running(renamed / ".crowdjury" / "live"):  # it ends by itself
        time.sleep(0.01)
    renamed.rename(folder)
    assert crowdjury.publish(folder, live=True, confirm=True).can_work
    with closing(sqlite3.connect(folder / ".crowdjury" / "study.db")) as connection, connection:
        connection.execute("UPDATE study_hit SET expires_at = '2020-01-01 00:00:00'")
    status = json.loads(command("status", folder, "--json").stdout)
    assert (status["state"], status["note"], embedded.is_running(live)) == (
        "halted",
        "Every open HIT has expired.",
        True,
    )


def test_status_and_report_write_nothing(folder):
    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "db-" not in path.name}

    crowdjury.run(new_study(folder, outputs(2)), simulate=True)
    before = files()
    assert (crowdjury.status(folder).state, crowdjury.report(folder).votes) == ("done", 60)
    assert files() == before


def test_someone_who_is_owed_money_is_erased_only_after_asking(folder):
    go_live(folder)
    (worker,) = work_live(folder, "a")
    crowdjury.poll(folder)
    with pytest.raises(CrowdjuryError, match=r"(?s)\$0\.40.*not confirmed"):
        crowdjury.erase(folder, worker)
    assert crowdjury.status(folder).votes == 40
    assert crowdjury.erase(folder, worker, confirm=True) == ["live"]
    assert crowdjury.status(folder).votes == 0
