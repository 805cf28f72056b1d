"""The analysis of votes that were collected elsewhere: from their files to a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury.analysis.importers import hints, labels, layout, screening, sets
from crowdjury.analysis.importers.layout import AnswerTable
from crowdjury.analysis.importers.mapping import FIELDS, SYSTEM_FIELDS
from crowdjury.analysis.importers.options import Options
from crowdjury.analysis.importers.questions import QuestionVotes, spans_beside, split_by_scale
from crowdjury.analysis.importers.unused import Unused, first_place
from crowdjury.analysis.report.build import Report
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.results import Results, evaluate
from crowdjury.errors import InputError
from crowdjury.files import remarks
from crowdjury.files.oddities import remark_on_lookalikes
from crowdjury.files.tables import Source, Table
from crowdjury.files.values import one_spelling, printable, to_numbers, to_yes_no
from crowdjury.wording import listed

_REQUIRED = ("label", "item", "worker", "criterion", *SYSTEM_FIELDS)  # a vote needs each of these that the table has


@dataclass(frozen=True)
class _Analysed:
    """One question's results, then those of any spans that go with its votes, and what is to be said of them."""

    results: list[Results]
    notes: list[str]
    hint: str
    other_answers: pd.DataFrame  # people's words in place of yes or no


def report_on(
    sources: Sequence[Source], options: Options, method: str, *, worker_ids: bool, tables: Sequence[Table] = ()
) -> Report:
    """Read files of one format, and analyse them together. The report's hints say how they were read.

    `tables` are the same files, if they have been read already.
    """
    unused = Unused()
    with remarks.collected() as remarked:
        table = layout.lay_out(sources, options, unused, tables)
        votes = _with_clean_names(table.answers, unused)
        votes = unused.drop(votes, labels.are_among(votes["label"], options.missing), "a missing-value code")
        votes = sets.gathered(votes, table, options, unused)
        _refuse_if_empty(votes, table.name, unused)
        screening.check_names(votes, options)
        origin, synthetic = _origin(votes, table.name)
        questions = split_by_scale(votes, table, options, method)
        analysed = [_analyse(question, table, options, method, unused) for question in questions]

    results = tuple(each for question in analysed for each in question.results)
    notes = [*table.imported.notes, *(note for question in analysed for note in question.notes)]
    if options.clip:
        notes.append("Labels were clipped to the range {:g} to {:g}.".format(*options.clip))
    other_answers = pd.concat([question.other_answers for question in analysed])
    title = listed(["The DataFrame" if isinstance(each, pd.DataFrame) else Path(each).name for each in sources], 3)
    evaluation = Evaluation(
        title,
        origin,
        results[0] if len(results) == 1 else results,
        synthetic=synthetic,
        notes=(*notes, *unused.notes()),
        facts=table.imported.facts,
        hide_workers=not worker_ids,
        other_answers=other_answers if len(other_answers) else None,
    )
    left_out = unused.frame()
    reading = (
        hints.on_columns(title, table),
        *(question.hint for question in analysed),
        hints.on_counts(results, len(left_out)),
    )
    return Report((evaluation,), left_out, (*reading, *table.hints, *remarked))


def _analyse(question: QuestionVotes, table: AnswerTable, options: Options, method: str, unused: Unused) -> _Analysed:
    scale = question.measure.scale
    votes = _with_typed_labels(question, table, options, unused)
    other_answers = votes.iloc[:0]
    if scale == "binary" and len(votes) < len(question.votes):
        other_answers = labels.other_words(question.votes, options.relabel)
    votes = screening.screened(votes, scale, options, unused)
    _refuse_if_empty(votes, table.name, unused)

    results = [_evaluate(replace(question, votes=votes), table, options, method)]
    if spans := spans_beside(votes, table, options):
        results.append(_evaluate(spans, table, options, "majority"))
    repeated, notes = screening.find_repeats(results[0].coded, votes, table, options.repeats or table.imported.repeats)
    unused.drop(votes, repeated, "a repeated vote")
    if np.any(repeated):
        results = [replace(each, coded=each.coded.where(~repeated)) for each in results]
    return _Analysed(results, notes, hints.on_scale(question, results[0], table, options, method), other_answers)


def _with_clean_names(votes: pd.DataFrame, unused: Unused) -> pd.DataFrame:
    """Drop the votes that lack a name, and give each name one printable spelling."""
    for key in votes.columns.intersection([*_REQUIRED, "test_set", "document"]):
        if key in _REQUIRED:
            votes = unused.drop(votes, votes[key] == "", f"no {key}")
        votes = votes.assign(**{key: printable(one_spelling(votes[key]), keep="\t\n\r" if key == "item" else "")})
    if "document" in votes and (alone := votes["document"] == "").any():  # such an item is a document of its own
        own_document = "item " + votes["item"].astype("str")
        votes = votes.assign(document=votes["document"].astype("str").mask(alone, own_document))
    if sides := [pd.Series(votes[side].unique(), dtype="str") for side in SYSTEM_FIELDS if side in votes]:
        remark_on_lookalikes(pd.concat(sides), "systems")
    for key, kind in (("item", "items"), ("worker", "workers"), ("criterion", "criteria")):
        if key in votes:
            remark_on_lookalikes(votes[key], kind)
    return votes


def _refuse_if_empty(votes: pd.DataFrame, name: str, unused: Unused) -> None:
    if votes.empty:
        raise InputError(" ".join([f"{name} has no usable vote.", *unused.notes(), "Check the file and the options."]))


def _with_typed_labels(question: QuestionVotes, table: AnswerTable, options: Options, unused: Unused) -> pd.DataFrame:
    """Put the labels on the question's scale, and drop the few that cannot be read on it."""
    votes, scale = question.votes, question.measure.scale
    written = labels.Labels.of(votes["label"], options.relabel)
    if scale == "choice" and "system_a" not in votes:
        raise InputError("Pairwise choices need system_a and system_b. Name their columns with --column.")
    if scale == "rating" or (scale == "categorical" and not options.scale):
        ends = options.rating_range or table.imported.rating_range
        if ends and not options.clip:
            labels.check_within(written, votes, ends)
        elif not options.rating_range:
            labels.check_for_codes(written, votes, rating=scale == "rating")
    converted = labels.convert(written, votes, scale, options.clip)
    votes = votes.assign(label=converted)
    if (missing := converted.isna().to_numpy()).any():
        votes = unused.drop(votes, missing, labels.unreadable(written, missing, scale, first_place(votes, missing)))
    return votes


def _evaluate(question: QuestionVotes, table: AnswerTable, options: Options, method: str) -> Results:
    votes, scale = question.votes, question.measure.scale
    counts = {name: to_numbers(votes[name].astype("str")) for name in ("position", "page_size", "nth") if name in votes}
    if "nth" in counts:
        counts["nth"] = counts["nth"].fillna(0)
    kept = dict.fromkeys([*FIELDS, *sets.SET_COLUMNS, "entry", "unit", "left", "text_a", "text_b", *options.by])
    way = next((way for way in ("adaptive", "thrifty") if "way" in votes and votes["way"].eq(way).any()), "fixed")
    try:
        return evaluate(
            votes.filter(list(kept)).assign(**counts),
            scale,
            method=method,
            quorum=options.quorum,
            tie_label=labels.tie(options.tie_label, scale, votes["label"]),
            way=way,
            claim=options.claim,
            by=tuple(options.by),
            question=question.measure,
        )
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None


def _origin(votes: pd.DataFrame, name: str) -> tuple[str, bool]:
    """Return where an exported table says that its votes come from, and whether their truth was made up."""
    origins = set(votes["origin"].unique()) if "origin" in votes else set()
    synthetic = "synthetic" in votes and bool((to_yes_no(votes["synthetic"].astype("str")) == 1).any())
    rehearsed = sorted(origins & {"simulated", "sandbox"})
    if not rehearsed:
        return "live" if origins == {"live"} else "file", synthetic
    if origins - set(rehearsed):
        raise InputError(f"{name} mixes {rehearsed[0]} votes with real ones, which never share a table. Separate them.")
    return rehearsed[-1], synthetic
