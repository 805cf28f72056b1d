"""From finished or unfinished runs to tables, the report and the data."""

import dataclasses
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from crowdjury.analysis.record import ClaimSetting, Record
from crowdjury.analysis.report.build import Report, build_report
from crowdjury.analysis.report.bundle import write_bundle
from crowdjury.analysis.report.judged import with_epsilon
from crowdjury.api.study.collection.collecting import up_to_date
from crowdjury.api.study.collection.recruiting import books_of
from crowdjury.errors import InputError
from crowdjury.files.outputs import Sources, listed_sources, read_references
from crowdjury.files.tables import Source
from crowdjury.hits.study import load_study, read_parts
from crowdjury.hits.study_file import read_settings
from crowdjury.judging.gathering import record_with_judges
from crowdjury.judging.store import setups
from crowdjury.orchestrator.freeze import refuse_changes
from crowdjury.orchestrator.record.history import record_of
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.units import stored_comparisons
from crowdjury.progress import Progress, silent

Folder = str | PathLike[str]


def record(
    folder: Folder, *, run: str | None = None, worker_ids: bool = False, judges: Sequence[Source] = ()
) -> Record:
    """Return what happened in a run, as DataFrames of outputs, votes and workers, with the accounts.

    The answers of the study's automatic judges, and of those in the files `judges`, stand apart from the votes.
    """
    return _record(Path(folder), run, worker_ids, judges, responses=True)


def _record(folder: Path, run: str | None, worker_ids: bool, judges: Sequence[Source], *, responses: bool) -> Record:
    with up_to_date(folder, run=run) as store:
        found = record_of(store, recruitment=books_of(store), worker_ids=worker_ids, responses=responses)
        return _with_study_files(found, folder, store, judges)


def _with_study_files(found: Record, folder: Path, store: Store, judges: Sequence[Source]) -> Record:
    """Add what the study's folder says today: its title, its judges' answers and its references."""
    settings = read_settings(folder)
    found = dataclasses.replace(
        found,
        title=settings.title,
        test_set=settings.test_set,
        claim=_claim(found, settings.report.claim),
        by=tuple(settings.report.by),
    )
    inputs = settings.inputs
    judged = bool(settings.collect.judge_scores or judges or setups(folder))
    if judged or (inputs.references and inputs.outputs):
        study = load_study(folder).as_of(store.run.additions)
        refuse_changes(store, study, only_items=True)  # the file must still hold the outputs that people judged
        if judged:
            found = record_with_judges(found, study, judges, stored_comparisons(store))
    if inputs.references and inputs.outputs:
        parts = read_parts(folder, settings)[: store.run.additions + 1]
        outputs = pd.concat([tables["outputs"] for tables in parts if "outputs" in tables], ignore_index=True)
        found = dataclasses.replace(
            found,
            all_outputs=outputs.rename(columns={"output": "text"})[["item", "system", "text"]],
            references=read_references(folder / inputs.references),
            metrics=tuple(inputs.metrics or ()),
        )
    return found


def _claim(found: Record, asked: ClaimSetting) -> ClaimSetting:
    """Colleagues are no sample of a crowd, however many they are."""
    return "these-raters" if asked == "auto" and found.lab else asked


def report(
    *folders: Folder,
    run: str | None = None,
    method: str | None = None,
    claim: ClaimSetting | None = None,
    by: Sequence[str] = (),
    judges: Sources = (),
    epsilon: float | None = None,
    worker_ids: bool = False,
    progress: Progress = silent,
) -> Report:
    """Return Tables 3 and 4 for one or more studies, each by its live run if it has one and else its latest.

    `claim` and `by` stand in for those of `[report]` in each study file. `judges` are tables of automatic judges'
    answers, and `epsilon` is how far a judge may trail an annotator and still stand in.
    """
    if not folders:
        raise InputError("Name at least one study's folder.")
    files = listed_sources(judges) if isinstance(judges, pd.DataFrame) or judges else []
    if files and len(folders) > 1:
        raise InputError("A file of judges belongs to one study. Report the studies one at a time.")
    records = [_record(Path(folder), run, worker_ids, files, responses=False) for folder in folders]
    records = [
        dataclasses.replace(each, claim=_claim(each, claim or each.claim), by=tuple(by) or each.by) for each in records
    ]
    return with_epsilon(build_report(records, method=method, progress=progress), epsilon)


def export(
    folder: Folder, out: Folder | None = None, *, run: str | None = None, worker_ids: bool = False
) -> list[Path]:
    """Write a bundle from which `analyze` rebuilds the tables, by default into the study's `export` folder."""
    return write_bundle(record(folder, run=run, worker_ids=worker_ids), Path(out or Path(folder) / "export"))
