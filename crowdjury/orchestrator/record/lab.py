"""What a lab study adds to its `Record`."""

from dataclasses import replace

from crowdjury.analysis.conduct import LabFacts
from crowdjury.analysis.record import Record
from crowdjury.orchestrator.lab.team import coverage
from crowdjury.orchestrator.record.frames import Frames
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Revision


def with_lab_facts(store: Store, record: Record, frames: Frames) -> Record:
    covered = coverage(store)
    settings = store.design.settings
    each = settings.lab.people_per_page
    facts = LabFacts(
        people=len(record.workers),
        people_per_page=None if each == "all" else each,
        shared_pages=covered.shared,
        pages=covered.pages,
        revised_answers=store.count(Revision, Revision.raw != ""),
    )
    shown = {}
    for table, keys in record.settings.items():
        if isinstance(keys, dict):
            keys = {key: value for key, value in keys.items() if settings.applies(table, key)}
        if settings.applies(table, ""):
            shown[table] = keys
    return replace(
        record,
        lab=facts,
        votes_per_output=covered.fewest,
        revisions=frames.revisions(),
        notes=frames.notes(),
        protocol=replace(record.protocol, recruiter="personal invitations to colleagues"),
        settings=shown | {"lab": settings.lab.model_dump(exclude={"only"})},  # which names people
    )
