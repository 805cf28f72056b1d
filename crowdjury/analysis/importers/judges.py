"""Automatic judges' answers from elsewhere: a table of votes with a `judge` column in place of `worker`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury.analysis.importers import labels, layout, sets
from crowdjury.analysis.importers.mapping import SYSTEM_FIELDS
from crowdjury.analysis.importers.options import Options
from crowdjury.analysis.importers.unused import Unused, first_place
from crowdjury.analysis.judges.judge import Judge
from crowdjury.analysis.record import Measure
from crowdjury.analysis.scorers import Rules, scorer_for
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.outputs import split_headers
from crowdjury.files.tables import Source
from crowdjury.files.values import one_spelling, printable
from crowdjury.wording import listed

_JUDGE_HEADERS = ("judge", "judgemodel", "judgename", "evaluator", "annotator", "worker")
_NAMES = ("item", "test_set", "criterion", "document", *SYSTEM_FIELDS)
_COLUMNS = ("judge", *_NAMES, "output", "output_a", "output_b", *sets.SET_COLUMNS, "left", "label")


@dataclass(frozen=True, eq=False)
class JudgeAnswers:
    """Judges and their `answers`, which have the columns of `Record.votes` with `judge` in place of `worker`."""

    judges: tuple[Judge, ...] = ()
    answers: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["judge", "item", "criterion", "label"]))
    notes: tuple[str, ...] = ()


def joined(parts: Sequence[JudgeAnswers]) -> JudgeAnswers:
    """Put several sets of judges together. No two may share a name."""
    judges = tuple(judge for part in parts for judge in part.judges)
    names = [judge.name for judge in judges]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The judge {twice[0]!r} is given twice. Name its file once, or rename it in one of them.")
    frames = [part.answers for part in parts if len(part.answers)] or [JudgeAnswers().answers]
    notes = tuple(note for part in parts for note in part.notes)
    return JudgeAnswers(judges, pd.concat(frames, ignore_index=True), notes)


def read_judges(
    sources: Sequence[Source], questions: Mapping[str, Measure], options: Options | None = None
) -> JudgeAnswers:
    """Read each file's labels as answers to `questions`, which are keyed by criterion.

    A file with no `judge` column is one judge, named after the file. Of `options`, which are those of people's votes,
    each applies where the file has its columns.
    """
    found = []
    for source in sources:
        unused = Unused()
        name, answers = _read_answers(source, options or Options(), _set_scale(questions), unused)
        answers = _with_criteria(answers, questions, name, unused)
        given = answers["judge"].value_counts(sort=False)
        parts = [
            _labelled(own, questions[str(criterion)], options or Options(), unused)
            for criterion, own in answers.groupby("criterion", sort=False)
        ]
        answers = pd.concat(parts) if parts else answers
        if answers.empty:
            raise InputError(" ".join([f"{name} has no usable answer.", *unused.notes(), "Check the file."]))
        read = answers["judge"].value_counts().reindex(given.index, fill_value=0)
        judges = [Judge(str(judge), int(n), int(given[judge] - n), source=Path(name).name) for judge, n in read.items()]
        found.append(JudgeAnswers(tuple(judges), answers.filter(_COLUMNS), tuple(unused.notes())))
    return joined(found)


def _read_answers(source: Source, options: Options, set_scale: str | None, unused: Unused) -> tuple[str, pd.DataFrame]:
    headers = {plain(str(header)): str(header) for header in layout.read(source, ["judge"], options.encoding).frame}

    def present(header: str) -> bool:
        return plain(header) in headers or "{" in header

    judge = next((headers[name] for name in _JUDGE_HEADERS if name in headers), layout.FILE_NAME)
    columns = {key: header for key, header in options.columns.items() if key != "worker" and present(header)}
    own = Options(
        columns=columns | {"worker": judge},
        system=options.system if all(map(present, split_headers(options.system))) else (),
        criteria=options.criteria if all(map(present, split_headers(options.criteria))) else (),
        ignore=[header for header in options.ignore if present(header)],
        where=[condition for condition in options.where if present(condition.column)],
        encoding=options.encoding,
    )
    table = layout.lay_out([source], own, unused)
    answers = table.answers.rename(columns={"worker": "judge"})
    for column in ("judge", *_NAMES):
        if column in answers:
            cells = printable(one_spelling(answers[column]), keep="\t\n\r" if column == "item" else "")
            answers[column] = cells.astype("str")
    answers = unused.drop(answers, (answers["judge"] == "") | (answers["item"] == ""), "no judge or no item")
    dropped = answers.filter(SYSTEM_FIELDS).isin(options.controls).any(axis=1)
    answers = unused.drop(answers, dropped, "a dropped system")
    if set_scale:
        answers = sets.gathered(answers, table, replace(own, scale=set_scale), unused)
    return table.name, answers


def _set_scale(questions: Mapping[str, Measure]) -> str | None:
    """Return the scale of the questions, if they all have the same one for sets."""
    scale, *others = {question.scale for question in questions.values()}
    return scale if scale in sets.SET_SCALES and not others else None


def _with_criteria(answers: pd.DataFrame, questions: Mapping[str, Measure], name: str, unused: Unused) -> pd.DataFrame:
    asked = listed([repr(criterion) for criterion in questions])
    if "criterion" not in answers or (list(questions) == [""] and answers["criterion"].nunique() == 1):
        if len(questions) > 1:
            raise InputError(f"{name} does not say which question each row answers. Add a column 'criterion': {asked}.")
        return answers.assign(criterion=next(iter(questions)))
    if not (known := answers["criterion"].isin(list(questions))).any():
        found = listed([repr(criterion) for criterion in answers["criterion"].unique()])
        people = "name none" if list(questions) == [""] else f"are on {asked}"
        raise InputError(f"{name} has the criteria {found}, and people's votes {people}. Use the same names.")
    return unused.drop(answers, ~known, "a criterion that people were not asked")


def _labelled(answers: pd.DataFrame, question: Measure, options: Options, unused: Unused) -> pd.DataFrame:
    """Put the labels on the question's scale. A few that cannot be are left out, and many are refused."""
    scorer, place = scorer_for(question.scale), first_place(answers, np.ones(len(answers), bool)).rpartition(",")[0]
    paired = "system_a" in answers and bool(answers["system_a"].ne("").all())
    if paired != (question.about == "pair" or scorer.pairwise):
        needs = "no system_a and system_b" if paired else "the columns system_a and system_b"
        raise InputError(f"{place} does not fit the question, which is about each {question.about}. It needs {needs}.")
    if question.about == "set" and "systems" not in answers:
        raise InputError(f"{place} does not fit the question, which is about each set. It needs the column systems.")
    written = labels.Labels.of(answers["label"], options.relabel)
    converted = labels.convert(written, answers, question.scale, options.clip).astype(object)
    converted = converted.mask(labels.are_among(answers["label"], ["", *options.missing]))
    offered = {label.casefold(): label for label in question.labels}
    converted = converted.map(lambda label: offered.get(label.casefold(), label) if isinstance(label, str) else label)
    codes, found = pd.factorize(converted)
    allowed = scorer.read_labels(pd.Index(found, dtype=object), Rules(question))[0] >= 0
    missing = ~np.append(allowed, False)[codes]
    if question.rating_range:
        low, high = question.rating_range
        missing |= ~pd.to_numeric(converted, errors="coerce").between(low, high).to_numpy()
    if missing.any():
        blank = (written.texts == "").to_numpy()[written.codes] | labels.are_among(answers["label"], options.missing)
        _check_slips(written, missing & ~blank, question, first_place(answers, missing))
    return unused.drop(answers.assign(label=converted), missing, "the label is no answer to the question")


def _check_slips(written: labels.Labels, odd: np.ndarray, question: Measure, place: str) -> None:
    odd = odd & ~written.skipped.to_numpy()[written.codes]
    if odd.sum() > max(len(odd) / 5, 1):
        examples = listed([repr(text[:30]) for text in written.texts[np.unique(written.codes[odd])]], 3)
        expected = "on people's scale" if question.rating_range else scorer_for(question.scale).allowed
        raise InputError(
            f"{place}: {odd.sum():,} of {len(odd):,} labels, such as {examples}, are not {expected}. "
            "A judge is compared with people on their own scale, so convert its labels to that."
        )


def as_people_answered(question: Measure, given: pd.Index) -> Measure:
    """Return a file's question with what its labels show of the scale, against which a judge's labels are read."""
    if question.scale == "rating" and not question.rating_range and len(given):
        # People need not have used the scale's ends, so only a rating far outside theirs is on another scale.
        reach = max(given.max() - given.min(), 4)
        return replace(question, rating_range=(given.min() - reach, given.max() + reach))
    if question.scale == "categorical" and not question.labels:
        return replace(question, labels={label: "" for label in given if isinstance(label, str)})
    return question
