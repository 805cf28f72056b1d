"""Qualtrics and Google Forms: a row for each respondent, and a column for each question."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from crowdjury.analysis.importers.fields import usual
from crowdjury.analysis.importers.formats.imported import (
    Format,
    Imported,
    first_filled,
    headers,
    is_closed,
    is_numeric,
)
from crowdjury.analysis.importers.mapping import Answers
from crowdjury.analysis.importers.unused import Unused
from crowdjury.files.names import Wanted
from crowdjury.files.values import to_numbers, to_yes_no
from crowdjury.wording import counted, listed

_IMPORT_ID = re.compile(r'\{\s*"ImportId"\s*:\s*"([^"]*)"')
_NO_ANSWER = re.compile(r"_TEXT$|_DO(_|$)|(FIRST|LAST)[_ ]CLICK|PAGE[_ ]SUBMIT|CLICK[_ ]COUNT", re.IGNORECASE)
_RESPONSE_FACTS = re.compile(
    r"(StartDate|EndDate|Status|IPAddress|Progress|Finished|RecordedDate|ResponseId|ExternalReference|UserLanguage"
    r"|DistributionChannel)$|Duration \(|Recipient[A-Z]|LocationL|Q_"
)
_NOT_REAL = ("1", "2", "8", "9", "12", "17")  # Qualtrics's status codes for previews, tests and spam
_TIMESTAMPS = ("Timestamp", "Zeitstempel", "Horodateur", "Marca temporal", "Carimbo de data/hora", "タイムスタンプ")
_ADDRESSES = ("Username", "Email Address", "Email address")


def _is_qualtrics(rows: pd.DataFrame) -> bool:
    """Whether the questions' wording and, except in xlsx, their internal ids stand under the header."""
    if "ResponseId" in rows and len(rows) and rows["ResponseId"].iloc[0] == "Response ID":
        return True
    return len(rows) > 1 and _IMPORT_ID.match(str(rows.iloc[1, 0])) is not None


def _read_qualtrics(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    first = rows.iloc[:, 0]
    ids = first.str.match(_IMPORT_ID).to_numpy()
    if ids.any():
        found = {header: _IMPORT_ID.match(rows[header][ids].iloc[0]) for header in headers(rows)}
        questions = [h for h, id_ in found.items() if id_ and "QID" in id_[1] and not _NO_ANSWER.search(id_[1])]
    else:
        questions = [header for header in headers(rows) if not _RESPONSE_FACTS.match(header)]
    rows = rows[~ids & (first != first.iloc[0]).to_numpy()]
    if "Status" in rows:
        trial = rows["Status"].isin(_NOT_REAL) | rows["Status"].str.contains("preview|test|spam", case=False)
        rows = unused.drop(rows, trial, "a preview, test or spam response")
    if "DistributionChannel" in rows:
        rows = unused.drop(rows, rows["DistributionChannel"].isin(["preview", "test"]), "a preview or test response")
    hints: tuple[str, ...] = ()
    if "Finished" in rows and (unfinished := rows["Finished"][(to_yes_no(rows["Finished"]) == 0).to_numpy()]).size:
        option = f"--where 'Finished!={unfinished.iloc[0]}'"
        hints = (f"The answers in {counted(len(unfinished), 'unfinished response')} count; {option} leaves them out.",)
    questions = [header for header in questions if not _NO_ANSWER.search(header)]
    imported = _by_respondent(rows, "ResponseId" if "ResponseId" in rows else None, questions, hints)
    if any(re.match(r"\d+_", header) for header in questions):
        return replace(imported, question="Its questions are looped. Name them, as in --column 'label={item}_Q1'.")
    stems = {header.rpartition("_")[0] for header in questions if re.search(r"_\d+$", header)}
    if len(stems) > 1 and len(questions) > len(stems):
        return replace(imported, question=_grid_question("{item}_{system}"))
    return _questions_as_items(imported, questions, "Q{item}")


def _is_form(rows: pd.DataFrame) -> bool:
    names = headers(rows)
    if not names or names[0] not in _TIMESTAMPS or Wanted(["item", "system_a", "input"]).candidates(names):
        return False
    people = usual(names, "worker")
    if people and rows[people[0]].nunique() < 0.8 * len(rows):  # a row for each vote, not for each person
        return False
    return re.match(r"\d+[/.-]\d+[/.-]\d+ ", first_filled(rows[names[0]])) is not None


def _read_form(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    names = headers(rows)[1:]
    own = usual(names, "worker")
    people = [*own, *(header for header in _ADDRESSES if header in rows)]
    worker = next((header for header in people if rows[header].ne("").all()), None)
    # A quiz adds a total, and two columns for each question.
    quiz = re.compile(r"(Total )?[Ss]core$|.* \[(Score|Feedback)\]$")
    questions = [header for header in names if header not in people and not quiz.match(header)]
    imported = _by_respondent(rows, worker, questions, ())
    if any(re.search(r" \[.+\]$", header) for header in questions):
        return replace(imported, question=_grid_question("{item} [{system}]"))
    return _questions_as_items(imported, questions, "Sentence {item}")


def _by_respondent(
    rows: pd.DataFrame, worker: str | None, questions: Sequence[str], hints: tuple[str, ...]
) -> Imported:
    if worker is None:
        worker, rows = "respondent", rows.assign(respondent=[str(n) for n in range(1, len(rows) + 1)])
    others = [header for header in headers(rows) if header not in questions]
    return Imported(rows, {"worker": worker}, not_votes=others, exact=True, sets=True, hints=hints)


def _grid_question(pattern: str) -> str:
    return (
        f"Its questions are grids, and it does not say what their rows are. If they are systems, pass "
        f"--column 'label={pattern}'; if criteria, put {{criterion}} in place of {{system}}."
    )


def _questions_as_items(imported: Imported, questions: Sequence[str], example: str) -> Imported:
    """Make each question an item, provided that they all ask the same kind of thing."""
    rows = imported.rows
    given = {header: set(rows[header]) - {""} for header in questions}
    uses = Counter(answer for answers in given.values() for answer in answers)
    numeric = [header for header in questions if is_numeric(rows[header])]
    shared = [h for h in questions if h not in numeric and any(uses[answer] > 1 for answer in given[h])]
    lone = [h for h in questions if h not in numeric and h not in shared and is_closed(rows[h])]
    alike = (numeric and not shared) or (shared and not numeric and not lone)
    if not alike or len(numeric or shared) < 2 or _ranges_differ([rows[header] for header in numeric]):
        question = (
            f"Its questions are not all of one kind. Name those that are votes, as in --column 'label={example}', "
            "or leave the others out with --ignore COLUMN."
        )
        return replace(imported, question=question)
    votes = numeric or shared
    others = [repr(header[:40]) for header in questions if header not in votes and given[header]]
    hints = (f"Not read, since they are another kind of question: {listed(others, 8)}.",) if others else ()
    answers = [Answers({"label": header}, names={"item": header}) for header in votes]
    return replace(imported, answers=answers, hints=(*imported.hints, *hints))


def _ranges_differ(columns: Sequence[pd.Series]) -> bool:
    """Whether some questions are on a short scale and another, such as age, lies wholly beyond it."""
    numbers = [to_numbers(cells, small=True) for cells in columns]
    return any(each.max() <= 10 for each in numbers) and any(each.min() > 10 for each in numbers)


QUALTRICS = Format("a Qualtrics export", _is_qualtrics, _read_qualtrics)
GOOGLE_FORMS = Format("a Google Forms export", _is_form, _read_form)
