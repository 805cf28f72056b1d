import json
import shutil
from pathlib import Path

import pytest

import crowdjury
from tests.releases.store import contents
from tests.study.lab import edit, votes_per_output

STORED = sorted(Path(__file__).parent.glob("*.zip"))


def test_this_release_is_stored():
    assert crowdjury.__version__ in [archive.stem for archive in STORED], "run: python -m tests.releases.store"


@pytest.mark.parametrize("archive", STORED, ids=lambda archive: archive.stem)
def test_what_a_release_stored_opens_whole_and_can_be_finished(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    study = tmp_path / "study"
    assert contents(study) == json.loads((tmp_path / "expected.json").read_text())
    scores = [
        list(report.systems["score"]) for report in (crowdjury.analyze(study / "export"), crowdjury.report(study))
    ]
    assert scores[0] == scores[1]

    assert crowdjury.status(study).awaited > 0
    edit(study, "workers = 5", "workers = 8")
    status = crowdjury.run(study, simulate=True)
    assert (status.state, status.reconciled, votes_per_output(study)) == ("done", True, {3})
