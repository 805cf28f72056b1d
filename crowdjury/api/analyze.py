"""Analyse votes that were collected anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from crowdjury.analysis.importers.collected import report_on
from crowdjury.analysis.importers.inspection import Inspection, inspect_source
from crowdjury.analysis.importers.options import Options, error_weights, row_filters
from crowdjury.analysis.importers.questions import reweighted
from crowdjury.analysis.record import ClaimSetting, Record
from crowdjury.analysis.report.build import Report, build_report
from crowdjury.analysis.report.bundle import MANIFEST, read_bundle
from crowdjury.analysis.report.judged import with_judges
from crowdjury.errors import InputError
from crowdjury.files.outputs import Sources, listed_sources
from crowdjury.files.tables import Source
from crowdjury.files.writing import spare_inputs, write_table
from crowdjury.progress import Tell, unheard


def analyze(
    votes: Sources,
    *,
    method: str | None = None,
    scale: str | None = None,
    columns: Mapping[str, str] | None = None,
    mapping: str | PathLike[str] | Mapping[str, object] | None = None,
    system: Sequence[str] = (),
    criteria: Sequence[str] = (),
    ignore: Sequence[str] = (),
    where: Mapping[str, object] | Sequence[str] = (),
    missing: Sequence[object] = (),
    rating_range: tuple[float, float] | None = None,
    lower_is_better: bool | None = None,
    by: Sequence[str] = (),
    claim: ClaimSetting = "auto",
    relabel: Mapping[str, str] | None = None,
    clip: tuple[float, float] | None = None,
    tie_label: object = None,
    quorum: int | None = None,
    repeats: str | None = None,
    drop_systems: Sequence[str] = (),
    trap: str | None = None,
    exclude_workers: Sequence[str] = (),
    hidden_reference: str | None = None,
    weights: Mapping[str, float | str] | None = None,
    encoding: str | None = None,
    worker_ids: bool = False,
    judges: Sources = (),
    epsilon: float | None = None,
    random_sample: bool = False,
    verdicts: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    tell: Tell = unheard,
) -> Report:
    """Score systems from tables of `item`, `worker` and `label`, other tools' exports, or exported bundles.

    - `method`: "majority", "plurality" or "model". `scale`: "binary", "categorical", "rating", "choice",
      "multiple", "ranking", "best_worst" or "spans".
    - `columns` gives a field's header, as in {"label": "Answer.q{n}"}; `mapping` is a TOML file or dict of the same.
    - `system` lists columns that together name a system, and `criteria` those that each hold one criterion.
    - `ignore` lists columns not to read. `where` keeps some rows, as in {"type": "TGT"} or ["type!=BAD"].
    - `missing` lists labels that mean no answer, and `rating_range` gives the ends of a rating scale.
    - `lower_is_better` turns the ranking round. By default it holds for ranks and penalties.
    - `by` lists columns to give scores by. `claim` is "auto", "these-raters" or "new-raters".
    - `relabel` replaces labels, `clip` bounds them, and `tie_label` decides outputs that have no majority.
    - `quorum` is how many votes each output should have; its majority must be one of that many.
    - `repeats` says which of a worker's votes on one output count: "first", "last" or "all". By default the
      first does, but repeats that differ in another column are refused.
    - `drop_systems` leaves systems out. `exclude_workers` leaves workers out, as does choosing the system `trap`.
    - `hidden_reference` names the system by whose ratings MUSHRA's screen removes listeners.
    - `weights` gives the penalty for errors of a severity, a category or both, as in {"minor/Fluency": 0.5}.
    - `judges` are tables with `judge` in place of `worker`, which are checked against the votes. `epsilon` is how
      far a judge may trail an annotator. With `random_sample`, people's items are a random sample of the judges',
      whose answers then narrow the intervals.
    - `tell` hears of each file in `out` that was edited, and so is kept.
    - `verdicts` is a table to write, and `out` a folder for the full report, which shows workers under
      pseudonyms unless `worker_ids` is set.
    """
    sources = listed_sources(votes)
    relabelled = {str(old): str(new) for old, new in (relabel or {}).items()}
    options = Options(
        columns=columns or {},
        mapping=mapping,
        system=system or (),
        criteria=criteria or (),
        ignore=_names(ignore),
        where=row_filters(where or ()),
        missing=_names(missing),
        rating_range=rating_range,
        lower_is_better=lower_is_better,
        by=_names(by),
        claim=claim,
        scale=scale,
        relabel=relabelled,
        clip=clip,
        tie_label=tie_label,
        quorum=quorum,
        repeats=repeats,
        drop_systems=_names(drop_systems),
        trap=trap,
        exclude_workers=_names(exclude_workers),
        hidden_reference=hidden_reference,
        weights=error_weights(weights or {}),
        encoding=encoding,
    )
    paths = [Path(source) for source in sources if not isinstance(source, pd.DataFrame)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("The same file is given twice, which would count its votes twice. Name it once.")
    judge_files = listed_sources(judges) if isinstance(judges, pd.DataFrame) or judges else []
    spare_inputs(verdicts, [*paths, *judge_files])
    bundles = [folder for path in paths if (folder := _bundle(path))]
    as_exported = replace(options, by=(), claim="auto", weights={}) in (Options(), Options(repeats="first"))
    if len(bundles) == len(sources) and as_exported:
        report = build_report([_exported_run(folder, options) for folder in bundles], method=method)
    elif folders := [path for path in paths if path.is_dir() and _bundle(path)]:
        raise InputError(
            f"{folders[0]} is a bundle, which is read as it was exported. For other options, name its votes.csv."
        )
    else:
        report = report_on(sources, options, method or "majority", worker_ids=worker_ids)
    if judge_files or epsilon is not None or random_sample:
        report = with_judges(report, judge_files, options, epsilon=epsilon, random_sample=random_sample)
    if verdicts:
        write_table(verdicts, report.verdicts)
    if out:
        from crowdjury.analysis.report.folder import write_report  # matplotlib is slow to import

        write_report(report, out, tell=tell)
    return report


def inspect(votes: Source, *, encoding: str | None = None) -> Inspection:
    """Name the format of a file of votes, count what it holds, and propose the command that analyses it."""
    return inspect_source(votes, encoding)


def _exported_run(folder: Path, options: Options) -> Record:
    """Read a bundle, with those options that need no other reading of its votes."""
    record = read_bundle(folder, responses=False)
    if options.claim != "auto":
        record = replace(record, claim=options.claim)
    if options.weights:
        record = replace(record, questions=reweighted(record.questions, options))
    return replace(record, by=tuple(options.by) or record.by)


def _names(given: Sequence[object] | float) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | int | float) else tuple(map(str, given))


def _bundle(path: Path) -> Path | None:
    """Return the bundle's folder, given that folder, its manifest or its votes."""
    folder = path.parent if path.name in (MANIFEST, "votes.csv", "votes.jsonl") else path
    return folder if (folder / MANIFEST).is_file() else None
