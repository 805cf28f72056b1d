"""Label Studio's exports: JSON with a task's annotations in a list, and JSON-MIN or CSV with a row for each."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd

from crowdjury.analysis.importers.fields import usual
from crowdjury.analysis.importers.formats.imported import (
    Format,
    Imported,
    expanded,
    first_filled,
    headers,
    is_closed,
    parsed_list,
    with_questions,
)
from crowdjury.analysis.importers.unused import FILE, Unused
from crowdjury.files.values import each_distinct, to_literal, to_text

_ANSWER_KEYS = ("rating", "number", "choices", "selected")  # of the tags Rating, Number, Choices and Pairwise
_TYPED_CELL = re.compile(r'\[?\{"(rating|number|choices|selected)":')
_OWN_COLUMNS = ("annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history")


def _is_full(rows: pd.DataFrame) -> bool:
    return "annotations" in rows and re.search(r"""["']result["']:""", first_filled(rows["annotations"])) is not None


def _read_full(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    questions: dict[str, None] = {}
    data = [header for header in headers(rows) if header.startswith("data.")]

    def annotations() -> Iterator[tuple[int, Mapping[str, object]]]:
        for place, (line, cell) in enumerate(rows["annotations"].items()):
            for each in parsed_list(cell, "annotations", f"{name}, record {line}"):
                if isinstance(each, dict):
                    given = each["result"] if isinstance(each.get("result"), list) else []
                    results = [r for r in given if isinstance(r, dict) and "from_name" in r]
                    answers = {str(result["from_name"]): _answer(result.get("value")) for result in results}
                    questions.update(dict.fromkeys(answers))
                    who = each.get("completed_by")
                    who = (who.get("email") or who.get("id")) if isinstance(who, dict) else who
                    yield place, {**answers, "annotator": who, "was_cancelled": each.get("was_cancelled")}

    tasks = rows.filter(["id", *data, FILE])
    found = expanded(tasks, annotations(), name)
    found = unused.drop(found, found.pop("was_cancelled") == "true", "a skipped task")
    found = found.rename(columns={header: header[5:] for header in data if header[5:] not in found})
    if "data.id" in found:  # the user's own id says more than the task's
        found = found.rename(columns={"id": "task number"}).rename(columns={"data.id": "id"})
    return with_questions(Imported(found, {"worker": "annotator"}, {"item": "id"}, sets=True), list(questions))


def _answer(value: object) -> object:
    """Return the answer in a result's value. Spans, regions and free text stay objects, and so are not votes."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _ANSWER_KEYS:
        answer = next(iter(value.values()))
        return answer[0] if isinstance(answer, list) and len(answer) == 1 else answer
    return value


def _is_flat(rows: pd.DataFrame) -> bool:
    if "annotator" not in rows:
        return False
    return {"annotation_id", "lead_time"} <= set(rows) or any(
        _TYPED_CELL.match(first_filled(rows[header])) for header in headers(rows)
    )


def _read_flat(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    """Read JSON-MIN or CSV. A single choice looks like the task's data, so it is known by its name or by varying."""
    rows, typed = rows.drop(columns=list(_OWN_COLUMNS), errors="ignore"), []
    for header in headers(rows):
        if header.endswith(".choices"):  # several choices, in JSON
            question, several = header.removesuffix(".choices"), rows.pop(header)
            rows[question] = several.where(several != "", rows.get(question, ""))
            typed.append(question)
        elif rows[header].str.match(_TYPED_CELL).any():
            rows[header] = each_distinct(rows[header], _plain_answer, "str")
            typed.append(header)
    rest = [header for header in headers(rows) if header not in (*typed, "id", "annotator")]
    named = {header for header in usual(rest, "label") if is_closed(rows[header])}
    keys = usual(rest, "system")[:1]
    tasks = rows.groupby([rows[key].to_numpy() for key in (FILE, "id", *keys) if key in rows])
    varying = {h for h in rest if "id" in rows and tasks[h].nunique().max() > 1}
    # The task's data may hold a `label` or `score` of its own, so a name counts only where nothing else is an answer.
    questions = [header for header in headers(rows) if header in typed or header in varying] or sorted(named)
    return with_questions(Imported(rows, {"worker": "annotator"}, {"item": "id"}, sets=True), questions)


def _plain_answer(cell: str) -> str:
    return to_text(_answer(to_literal(cell))) if _TYPED_CELL.match(cell) else cell


FULL = Format("a Label Studio export", _is_full, _read_full)
FLAT = Format("a Label Studio export", _is_flat, _read_flat)
