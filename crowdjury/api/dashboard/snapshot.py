"""Everything that the dashboard shows of a run at one moment. Only the parts that have changed are read again."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from crowdjury.analysis.disputes import disputes_of
from crowdjury.analysis.record import Record
from crowdjury.analysis.report.build import build_report
from crowdjury.analysis.report.sheet import Sheet
from crowdjury.analysis.report.tables import quality, scales, scores
from crowdjury.analysis.scorers import Scorer
from crowdjury.api.dashboard.people import Member, invitations, members_of, why_not_invite
from crowdjury.api.study.results import record
from crowdjury.api.study.status import status
from crowdjury.errors import StudyError
from crowdjury.hits import study_file
from crowdjury.hits.design import Design
from crowdjury.market.people import Invite
from crowdjury.orchestrator.overview.browsing import Overview, overview_of
from crowdjury.orchestrator.overview.changes import fingerprint
from crowdjury.orchestrator.overview.finish import ExpectedFinish, expected_finish
from crowdjury.orchestrator.overview.index import index_of
from crowdjury.orchestrator.quality.adjudication import adjudication_frame, standing_adjudications
from crowdjury.orchestrator.status import Status
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Adjudication
from crowdjury.orchestrator.targets import open_run


@dataclass(frozen=True, eq=False)
class MainTables:
    """The report's findings and main tables, without the automatic metrics, which can take minutes."""

    findings: tuple[str, ...]
    sheets: tuple[Sheet, ...]
    notes: tuple[str, ...]
    roster: pd.DataFrame
    agreement_heading: str
    scorers: Mapping[str, Scorer]  # by the question's name


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A run as it was at `taken_at`. The last three fields tell the next snapshot what it need not read again."""

    taken_at: datetime
    run_uid: str
    design: Design
    status: Status
    finish: ExpectedFinish
    record: Record
    overview: Overview
    undecided: int  # split votes that have no verdict and can be settled
    tables: MainTables
    members: list[Member]
    names: Mapping[int | None, str]  # by the worker's row
    why_not_invite: str
    fingerprint: tuple[object, ...]
    adjudications: int  # rows read
    invites: list[Invite]

    @property
    def scores_would_mislead(self) -> bool:
        """Whether votes are still being collected for a study whose intervals assume that nobody stops on them."""
        return self.record.until == "all" and self.status.state not in ("done", "stopped")


@contextmanager
def reading(folder: Path, run: str | Snapshot) -> Iterator[Store]:
    """Open a run, or a snapshot's, for one reading. A kept connection would miss a file that `restore` has replaced."""
    store = open_run(folder, run=run if isinstance(run, str) else run.status.run, read_only=True)
    try:
        if isinstance(run, Snapshot) and run.run_uid != store.run.uid:
            raise StudyError("The run has been restarted, and is being read again. Reload in a moment.")
        yield store
    finally:
        store.database.engine.dispose()


def take_snapshot(folder: Path, run: str | None, earlier: Snapshot | None = None) -> Snapshot:
    """Read the run, taking from an `earlier` snapshot whatever still holds. A lab's new answers are fetched."""
    found = status(folder, run=run)
    with reading(folder, found.run) as store:
        taken_at, invites, adjudications = store.clock.now(), invitations(store), store.count(Adjudication)
        mark = (*fingerprint(store), (folder / study_file.NAME).read_bytes())
        if earlier is None or earlier.fingerprint != mark:
            recorded = record(folder, run=found.run)
            overview, tables = overview_of(index_of(store), disputes_of(recorded), store), _main_tables(recorded)
        elif earlier.adjudications != adjudications:
            recorded = replace(earlier.record, adjudications=adjudication_frame(store))
            overview, tables = earlier.overview, _main_tables(recorded)
        else:
            recorded, overview, tables = earlier.record, earlier.overview, earlier.tables
        if earlier and earlier.tables is tables and earlier.invites == invites:
            members = earlier.members
        else:
            members = members_of(store, tables.roster, invites)
        return Snapshot(
            taken_at=taken_at,
            run_uid=store.run.uid,
            design=store.design,
            status=found,
            finish=expected_finish(store, found),
            record=recorded,
            overview=overview,
            undecided=len(overview.queues(standing_adjudications(store))["undecided"]),
            tables=tables,
            members=members,
            names={member.row: member.name for member in members},
            why_not_invite=why_not_invite(store),
            fingerprint=mark,
            adjudications=adjudications,
            invites=invites,
        )


def _main_tables(recorded: Record) -> MainTables:
    report = build_report([replace(recorded, references=None)])
    (evaluation,) = report.evaluations
    return MainTables(
        findings=report.findings,
        sheets=(
            *report.scores,
            *scales.sheets(evaluation, only_printed=True),
            *scores.differences(evaluation),
            *quality.agreement(evaluation),
            *quality.exclusions(evaluation),
        ),
        notes=(evaluation.scope, *report.notes),
        roster=quality.roster(evaluation),
        agreement_heading=evaluation.results.scorer.agreement_heading,
        scorers={results.question.name: results.scorer for results in evaluation.questions},
    )
