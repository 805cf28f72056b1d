"""The tables that quote texts: disputed outputs, comments, and the extra fields of a custom template."""

import json
from collections.abc import Iterator
from string import ascii_uppercase

import pandas as pd

from crowdjury.analysis.formatting import Column
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.report.sheet import Sheet, tabulate
from crowdjury.analysis.results import Results
from crowdjury.analysis.scorers import Scorer
from crowdjury.analysis.votes import Name

_MOST_CHARACTERS, _MOST_WRITTEN = 600, 5000
_MOST_ROWS = 500
_HEADINGS = {
    "criterion": "Criterion",
    "item": "Item",
    "input": "Input",
    "system": "System",
    "text": "Text",
    "system_a": "System A",
    "text_a": "Text A",
    "system_b": "System B",
    "text_b": "Text B",
    "systems": "Systems",
}


def disputed_rows(evaluation: Evaluation, results: Results) -> pd.DataFrame:
    return with_texts(evaluation, results.disputed)


def with_texts(evaluation: Evaluation, found: pd.DataFrame) -> pd.DataFrame:
    """Return some units with the input and the texts that a study's record has for them."""
    if evaluation.record is None or found.empty:
        return found
    outputs = evaluation.record.outputs[evaluation.record.outputs["item"].isin(found["item"])]
    if "input" in outputs and "input" not in found:
        found = found.merge(outputs[["item", "input"]].drop_duplicates("item"), on="item", how="left")
    for side in ("", "_a", "_b"):
        if f"system{side}" in found and f"text{side}" not in found:
            texts = outputs[["item", "system", "output", "text"]].set_index("item").add_suffix(side).reset_index()
            found = found.merge(texts, on=["item", f"system{side}", f"output{side}"], how="left")
    return found


def disputed(evaluation: Evaluation) -> Iterator[Sheet]:
    for results in evaluation.scored:
        if (found := disputed_rows(evaluation, results)).empty:
            continue
        for side in ("", "_a", "_b"):  # a file's output column holds the text itself, unless it only numbers it
            if f"text{side}" not in found and f"output{side}" in found and f"system{side}" in found:
                named = found[f"output{side}"].astype(str)
                if not named.str.fullmatch(r"\d+").all():
                    found = found.assign(**{f"text{side}": named})
        if "input" in found and (found["input"].astype(str) == found["item"].astype(str)).all():
            found = found.drop(columns="input")
        if results.question.name:
            found = found.drop(columns="criterion")
        columns = {heading: _quoted(name) for name, heading in _HEADINGS.items() if name in found}
        if "systems" in found:
            columns["Systems"] = _lettered_systems
        if "output" in found and "text" not in found and results.question.about == "output":
            columns["Output"] = _quoted("output")
        columns |= {"Votes": _quoted("tally"), "Verdict": _verdict(results.scorer)}
        where = ", ".join(filter(None, [evaluation.name, results.question.name]))
        title = f"The most disputed {results.scorer.noun}s ({where})"
        yield tabulate("disputed", title, found, columns, (), len(columns), evaluation.stamp)


def comment_rows(evaluation: Evaluation) -> pd.DataFrame:
    """Return the written answers, under the names by which the report knows their writers."""
    return evaluation.with_pseudonyms(evaluation.comments)


def comments(evaluation: Evaluation) -> Iterator[Sheet]:
    found = comment_rows(evaluation)
    prompts = {results.question.name: results.question.prompt for results in evaluation.questions}
    for name, rows in found.groupby(found.get("criterion", pd.Series("", found.index)), sort=False, observed=True):
        about = [column for column in ("item", "system", "system_a", "system_b", "systems") if column in rows]
        columns = {_HEADINGS[column]: _quoted(column) for column in about if rows[column].notna().any()}
        columns |= {"Worker": _quoted("worker"), "Answer": _quoted("answer", _MOST_WRITTEN)}
        notes = [f"Asked: “{prompts[name]}”"] if prompts.get(name) else []
        title = f"Written answers ({', '.join(filter(None, [evaluation.name, str(name)]))})"
        yield _first_rows(evaluation, "comments", title, rows, columns, notes)


def field_rows(evaluation: Evaluation) -> pd.DataFrame:
    """Return the extra fields that a custom template posted, each value as text."""
    if evaluation.record is None or (found := evaluation.record.fields) is None:
        return pd.DataFrame(columns=["page", "worker", "item", "field", "value"])
    return found.assign(value=found["value"].map(as_text))


def fields(evaluation: Evaluation) -> Iterator[Sheet]:
    found = field_rows(evaluation)
    if len(found := found[found["value"] != ""]):
        columns = {name.title(): _quoted(name, _MOST_WRITTEN) for name in ("item", "worker", "field", "value")}
        yield _first_rows(evaluation, "fields", f"Extra fields from the page ({evaluation.name})", found, columns, [])


def as_text(value: object) -> str:
    """Return text as it is, and any other JSON value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _first_rows(
    evaluation: Evaluation, key: str, title: str, rows: pd.DataFrame, columns: dict[str, Column], notes: list[str]
) -> Sheet:
    if len(rows) > _MOST_ROWS:
        notes = [*notes, f"These are the first {_MOST_ROWS} of {len(rows):,}; {key}.csv has all."]
    return tabulate(key, title, rows.head(_MOST_ROWS), columns, notes, len(columns), evaluation.stamp)


def _lettered_systems(row: Name) -> str:
    """Give a set's systems the letters by which its votes name them."""
    return ", ".join(
        f"{letter}: {name}" for letter, name in zip(ascii_uppercase, json.loads(row["systems"]), strict=False)
    )


def _verdict(scorer: Scorer) -> Column:
    return lambda row: "undecided" if pd.isna(row["label"]) else scorer.label_text(row["label"])


def _quoted(name: str, most: int = _MOST_CHARACTERS) -> Column:
    def cell(row: dict[str, object]) -> str:
        text = "" if pd.isna(row[name]) else str(row[name])
        return text if len(text) <= most else f"{text[:most]}…"

    return cell
