"""Store a study, its market and its export as this release writes them: python -m tests.releases.store

Run it once for each release. A stored release is never changed.
"""

import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import crowdjury
from crowdjury.api import market
from tests.study.lab import TEST, checks, edit, new_study, outputs


def contents(study):
    """What must come out of a stored study in every later release."""
    status, record = crowdjury.status(study), crowdjury.record(study)
    votes = record.votes[["item", "system", "output", "worker", "label", "position", "excluded"]]
    owed = market.payouts(db=study / ".crowdjury" / "simulated" / "market.db")
    return {
        "counts": [status.hits, status.assignments, status.votes, status.written, status.excluded],
        "money": [str(amount) for amount in (status.spent, status.bonuses, status.promised, status.cap)],
        "votes": sorted(",".join(map(str, row)) for row in votes.to_numpy()),
        "written": sorted(record.written["text"]),
        "amendments": list(record.amendments),
        "owed": sorted(map(str, owed["owed"])),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # Written, topped up, and left part-way through judging for want of people.
        rules = {"workers__test": TEST, "quality__checks": checks(4), "pay__cap": "8.00", "write__reward": "0.05"}
        crowd = {"simulate__workers": 5}
        study = new_study(Path(scratch) / "study", outputs(4, ["alpha"], each=2), "write", **rules, **crowd)
        with suppress(crowdjury.CrowdjuryError):
            crowdjury.run(study, simulate=True)
        edit(study, '"8.00"', '"9.00"')
        crowdjury.top_up(study, confirm=True)
        crowdjury.export(study)
        (Path(scratch) / "expected.json").write_text(json.dumps(contents(study), indent=1))
        shutil.make_archive(str(Path(__file__).with_name(crowdjury.__version__)), "zip", scratch)
